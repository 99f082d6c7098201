//! AG-UI's events, as protocol 1.0 spells them.

use std::fmt;

use serde::Serialize;
use serde_json::value::RawValue;

use crate::ui::encoder::write_json;
use crate::ui::patch::PatchOp;

#[derive(Clone, Debug, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub(super) enum Body {
    Run {
        thread_id: String,
        run_id: String,
    },
    Error {
        message: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        code: Option<&'static str>,
    },
    Message {
        message_id: String,
    },
    MessageStart {
        message_id: String,
        role: &'static str,
    },
    Content {
        message_id: String,
        delta: String,
    },
    Call {
        tool_call_id: String,
    },
    CallStart {
        tool_call_id: String,
        tool_call_name: String,
        parent_message_id: String,
    },
    CallArgs {
        tool_call_id: String,
        delta: String,
    },
    CallResult {
        message_id: String,
        tool_call_id: String,
        content: String,
        role: &'static str,
    },
    Snapshot {
        snapshot: Box<RawValue>,
    },
    Patch {
        delta: Vec<PatchOp>,
    },
    Custom {
        name: &'static str,
        value: Box<RawValue>,
    },
}

/// One AG-UI event. It displays as the protocol's JSON, and serializes as that through serde_json.
#[derive(Clone, Debug, Serialize)]
pub struct AgUiEvent {
    #[serde(rename = "type")]
    kind: &'static str,
    #[serde(flatten)]
    body: Body,
}

impl AgUiEvent {
    /// Its `type`, such as `STATE_DELTA`.
    pub fn kind(&self) -> &str {
        self.kind
    }

    /// The event as an SSE frame, with its blank line.
    pub fn to_sse(&self) -> String {
        format!("data: {self}\n\n")
    }
}

impl fmt::Display for AgUiEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_json(f, self)
    }
}

#[derive(Debug, Default)]
pub(super) struct Events(pub Vec<AgUiEvent>);

impl Events {
    pub fn push(&mut self, kind: &'static str, body: Body) {
        self.0.push(AgUiEvent { kind, body });
    }

    pub fn custom(&mut self, name: &'static str, value: &impl Serialize) {
        self.push(
            "CUSTOM",
            Body::Custom { name, value: serde_json::value::to_raw_value(value).unwrap_or_default() },
        );
    }
}

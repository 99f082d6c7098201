//! One entry of a chat UI's list of steps.

use std::fmt::{self, Write};

use serde::{Serialize, Serializer};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub(super) struct Fields {
    pub id: String,
    pub index: usize,
    #[serde(rename = "type")]
    pub kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id_ref: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub success: Option<bool>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub run_by_provider: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// A step as it stands, which replaces any earlier event with its id.
///
/// It serializes and displays as `{"step": {"id": "step-N", "index": N, "type": ...}}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StepEvent(pub(super) Fields);

impl StepEvent {
    /// `step-` and the index.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// Its place in the list, from 0.
    pub fn index(&self) -> usize {
        self.0.index
    }

    /// `thinking`, `text`, `tool_call`, `tool_result`, `refusal` or `unsupported`.
    pub fn kind(&self) -> &str {
        self.0.kind
    }

    /// For a call, its id; for a result, the id of the call's step.
    pub fn id_ref(&self) -> Option<&str> {
        self.0.id_ref.as_deref()
    }

    /// The tool of a call or a result.
    pub fn name(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    /// A call's argument text so far.
    pub fn arguments(&self) -> Option<&str> {
        self.0.arguments.as_deref()
    }

    /// The content so far of any step but a call.
    pub fn content(&self) -> Option<&str> {
        self.0.content.as_deref()
    }

    /// For a result, false if its content is a JSON object that says `"success": false`.
    pub fn success(&self) -> Option<bool> {
        self.0.success
    }

    /// Whether this is a call that the provider runs itself.
    pub fn is_run_by_provider(&self) -> bool {
        self.0.run_by_provider
    }

    /// Why a call was refused.
    pub fn error(&self) -> Option<&str> {
        self.0.error.as_deref()
    }

    /// The event as an SSE frame named `process_step`, with its blank line.
    pub fn to_sse(&self) -> String {
        let mut frame = String::new();
        self.write_sse(&mut frame);
        frame
    }

    /// Adds that frame to a buffer of the caller's.
    pub fn write_sse(&self, out: &mut String) {
        // A `String` takes whatever is written to it.
        let _ = write!(out, "event: process_step\ndata: {self}\n\n");
    }
}

impl Serialize for StepEvent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([("step", &self.0)])
    }
}

impl fmt::Display for StepEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

//! The steps of a turn.

use serde::{Deserialize, Serialize};

use crate::gate::named;
use crate::predict::ToolCall;

named! {
    /// What a [`Step`] is.
    StepKind {
        /// The model's thinking, or a summary of it.
        Thinking = "thinking",
        /// Thinking that the provider sent only as opaque data, which is in the signature.
        RedactedThinking = "redacted_thinking",
        /// The answer's text.
        Text = "text",
        /// A call for the client to run.
        Call = "tool_call",
        /// A call that the provider runs.
        ProviderCall = "provider_call",
        /// An item for the client to run that is no function call, custom call or patch. The content is its raw JSON.
        Unsupported = "unsupported",
    }
}

/// A kind of call whose input is free text, not JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::stream) enum FreeForm {
    Custom,
    Patch,
}

impl FreeForm {
    /// The member of the arguments that holds the text.
    pub fn member(self) -> &'static str {
        match self {
            Self::Custom => "input",
            Self::Patch => "diff",
        }
    }
}

/// One stretch of thinking or text, or one call. Its index never changes.
#[derive(Clone, Debug)]
pub struct Step {
    pub(in crate::stream) index: usize,
    pub(in crate::stream) kind: StepKind,
    pub(in crate::stream) content: String,
    pub(in crate::stream) signature: Option<String>,
    /// Objects whose members the provider wants back with the call, each on a line.
    pub(in crate::stream) extras: String,
    pub(in crate::stream) free_form: Option<FreeForm>,
    pub(in crate::stream) call: Option<Box<ToolCall>>,
}

impl Step {
    pub(in crate::stream) fn new(index: usize, kind: StepKind) -> Self {
        Self {
            index,
            kind,
            content: String::new(),
            signature: None,
            extras: String::new(),
            free_form: None,
            call: None,
        }
    }

    /// Its place in the turn, from 0.
    pub fn index(&self) -> usize {
        self.index
    }

    /// What it is.
    pub fn kind(&self) -> StepKind {
        self.kind
    }

    /// The thinking or text so far, or an unsupported item's JSON; empty for a call.
    pub fn content(&self) -> &str {
        &self.content
    }

    /// The signature or encrypted content that the provider wants back with this step.
    pub fn signature(&self) -> Option<&str> {
        self.signature.as_deref()
    }

    /// The call, if this step is one.
    pub fn call(&self) -> Option<&ToolCall> {
        self.call.as_deref()
    }
}

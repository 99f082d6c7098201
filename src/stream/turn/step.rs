//! The steps of a turn.

use crate::gate::{Issue, Issues, named};
use crate::json::{Document, Partial};
use crate::predict::CallStatus;
use crate::stream::assembly::Draft;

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
        /// An item for the client to run that is no function call. The content is its raw JSON.
        Unsupported = "unsupported",
    }
}

/// One stretch of thinking or text, or one call. Its index and id never change.
#[derive(Clone, Debug)]
pub struct Step {
    pub(in crate::stream) index: usize,
    pub(in crate::stream) kind: StepKind,
    pub(in crate::stream) content: String,
    pub(in crate::stream) signature: Option<String>,
    pub(in crate::stream) item_id: Option<String>,
    pub(in crate::stream) call: Option<Box<ToolCall>>,
}

impl Step {
    pub(in crate::stream) fn new(index: usize, kind: StepKind) -> Self {
        Self { index, kind, content: String::new(), signature: None, item_id: None, call: None }
    }

    /// Its place in the turn, from 0.
    pub fn index(&self) -> usize {
        self.index
    }

    /// `step-` and the index. A [`StepLog`](crate::StepLog) numbers its own steps, across responses.
    pub fn id(&self) -> String {
        format!("step-{}", self.index)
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

    /// The id of a Responses reasoning item, which goes back with its encrypted content.
    pub fn item_id(&self) -> Option<&str> {
        self.item_id.as_deref()
    }

    /// The call, if this step is one.
    pub fn call(&self) -> Option<&ToolCall> {
        self.call.as_deref()
    }
}

/// A call in a turn. [`arguments`](Self::arguments) gives a value only when it may be run.
#[derive(Clone, Debug)]
pub struct ToolCall {
    pub(in crate::stream) index: usize,
    pub(in crate::stream) step: usize,
    pub(in crate::stream) id: String,
    pub(in crate::stream) name: String,
    pub(in crate::stream) namespace: Option<String>,
    pub(in crate::stream) raw: String,
    /// What to run it with, where that is not the raw text.
    pub(in crate::stream) strict_text: Option<String>,
    /// JSON that the provider wants back with it.
    pub(in crate::stream) extra: Option<String>,
    pub(in crate::stream) value: Option<Document>,
    pub(in crate::stream) status: CallStatus,
    pub(in crate::stream) issues: Issues,
    pub(in crate::stream) verdict: Option<Issue>,
    pub(in crate::stream) draft: Draft,
    pub(crate) name_is_settled: bool,
    /// How many raw texts came before this one.
    pub(crate) generation: u32,
    /// How much of the raw text is an object that is still open, and so cannot be run by mistake.
    pub(crate) open_len: usize,
}

impl ToolCall {
    pub(in crate::stream) fn new(index: usize, step: usize, id: String) -> Self {
        Self {
            index,
            step,
            id,
            name: String::new(),
            namespace: None,
            raw: String::new(),
            strict_text: None,
            extra: None,
            value: None,
            status: CallStatus::Streaming,
            issues: Issues::default(),
            verdict: None,
            draft: Draft::default(),
            name_is_settled: false,
            generation: 0,
            open_len: 0,
        }
    }

    /// The index of its step in the turn.
    pub fn step(&self) -> usize {
        self.step
    }

    /// Its place among the turn's calls of its kind, from 0, whatever index the provider sent. In a
    /// stream that was joined midway, the final list of calls may still move it.
    pub fn index(&self) -> usize {
        self.index
    }

    /// The id to answer. Where the provider sent none, it derives from the response and the step.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub(in crate::stream) fn own_id(&self) -> Option<&str> {
        self.draft.has_own_id().then_some(&self.id)
    }

    /// The tool's name; empty if none came.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The Responses namespace or the Anthropic toolset of its tool, if the provider gave one.
    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    /// How far it has come.
    pub fn status(&self) -> CallStatus {
        self.status
    }

    pub(crate) fn is_declined(&self) -> bool {
        self.draft.is_refused_by_caller
    }

    /// The arguments to run it with; `None` unless it is [`CallStatus::Ready`]. That speaks of this
    /// call alone, and [`Turn::issues`](crate::Turn::issues) of the whole turn.
    pub fn arguments(&self) -> Option<Partial<'_>> {
        self.value.as_ref().map(Document::value)
    }

    /// For a ready call, strict JSON text to run it with; otherwise what has arrived.
    pub fn arguments_text(&self) -> &str {
        self.draft.released_text().or(self.strict_text.as_deref()).unwrap_or(&self.raw)
    }

    /// The text as it arrived; where the provider replaced it, the latest one.
    pub fn raw_arguments(&self) -> &str {
        &self.raw
    }

    /// Why it was refused.
    pub fn issues(&self) -> &Issues {
        &self.issues
    }

    /// While it streams, the first reason for which its text so far is certain to be refused.
    pub fn verdict(&self) -> Option<&Issue> {
        self.verdict.as_ref()
    }
}

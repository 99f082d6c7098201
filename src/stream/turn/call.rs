//! The one record of a call in a turn.

use crate::gate::{Code, Evidence, Issue, Issues};
use crate::json::{Document, Partial};
use crate::predict::CallStatus;
use crate::stream::assembly::{Joining, Origin, PathWriter, Stage};
use crate::stream::payload::Stitcher;

/// A call in a turn. [`arguments`](Self::arguments) gives a value only when it may be run.
#[derive(Clone, Debug)]
pub struct ToolCall {
    pub(in crate::stream) index: usize,
    pub(in crate::stream) step: usize,
    pub(in crate::stream) id: String,
    /// The provider's id, where an earlier call has that already.
    pub(in crate::stream) shared_id: Option<String>,
    pub(in crate::stream) name: String,
    pub(in crate::stream) namespace: Option<String>,
    pub(in crate::stream) raw: String,
    /// What to run it with, where that is not the raw text.
    pub(in crate::stream) strict_text: Option<String>,
    /// Objects whose members the provider wants back with it, each on a line.
    pub(in crate::stream) extras: String,
    pub(in crate::stream) value: Option<Document>,
    pub(in crate::stream) status: CallStatus,
    pub(in crate::stream) issues: Issues,
    pub(in crate::stream) verdict: Option<Issue>,
    pub(in crate::stream) warnings: Vec<Issue>,
    pub(in crate::stream) evidence: Evidence,
    pub(in crate::stream) origin: Origin,
    pub(in crate::stream) joining: Joining,
    pub(in crate::stream) stitcher: Stitcher,
    pub(in crate::stream) paths: Option<Box<PathWriter>>,
    /// Its place in the provider's final list.
    pub(in crate::stream) position: Option<usize>,
    pub(in crate::stream) stage: Stage,
    /// The caller refused it. Its text is still read, so that later events find their own calls.
    pub(crate) is_declined: bool,
    pub(crate) name_is_settled: bool,
    /// How many raw texts came before this one.
    pub(crate) generation: u32,
    /// How much of the raw text is an object that is still open, and so cannot be run by mistake.
    pub(crate) open_len: usize,
}

impl ToolCall {
    pub(in crate::stream) fn new(index: usize, step: usize, id: String, origin: Origin) -> Self {
        Self {
            index,
            step,
            id,
            shared_id: None,
            name: String::new(),
            namespace: None,
            raw: String::new(),
            strict_text: None,
            extras: String::new(),
            value: None,
            status: CallStatus::Streaming,
            issues: Issues::default(),
            verdict: None,
            warnings: Vec::new(),
            evidence: Evidence::default(),
            origin,
            joining: Joining::Plain,
            stitcher: Stitcher::default(),
            paths: None,
            position: None,
            stage: Stage::Open,
            is_declined: false,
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
    /// Where an earlier call has the same one, it ends in the step, except in a framework's stream.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The id as the provider sent it.
    pub(in crate::stream) fn own_id(&self) -> Option<&str> {
        self.origin.has_own_id().then(|| self.shared_id.as_deref().unwrap_or(&self.id))
    }

    /// For a dialect in which ids are optional.
    pub(in crate::stream) fn id_if_sent(&self) -> Option<&str> {
        self.own_id().and(Some(&self.id))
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

    pub(in crate::stream) fn is_withdrawn(&self) -> bool {
        self.evidence.fault.as_ref().is_some_and(|fault| fault.code() == Code::CallWithdrawn)
    }

    pub(in crate::stream) fn has_warning(&self, code: Code) -> bool {
        self.warnings.iter().any(|warning| warning.code() == code)
    }

    /// The arguments to run it with; `None` unless it is [`CallStatus::Ready`]. That speaks of this
    /// call alone, and [`Turn::issues`](crate::Turn::issues) of the whole turn.
    pub fn arguments(&self) -> Option<Partial<'_>> {
        self.value.as_ref().map(Document::value)
    }

    /// For a ready call, strict JSON text to run it with; otherwise what has arrived.
    pub fn arguments_text(&self) -> &str {
        match &self.stage {
            Stage::Released { text, .. } => text,
            _ => self.strict_text.as_deref().unwrap_or(&self.raw),
        }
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

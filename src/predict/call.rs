//! One call as a predictor knows it, and what finishing it gives.

use std::sync::{Arc, LazyLock};

use super::arguments::{Arguments, Role, is_blank};
use crate::gate::{Issue, Issues, Judge, Text, ToolName, Watch, named};
use crate::json::{Document, Kind, Leniency, Parser, Partial};

/// Which of two calls started later. Rules of one call are told apart by the second number.
pub(super) type Rank = (u64, usize);

/// One rule of the mapping, applied to one call.
#[derive(Clone, Debug)]
pub(super) struct Binding {
    pub slot: usize,
    pub pointer: String,
    pub rank: Rank,
    /// The size of the arguments when the pointer was last looked up.
    pub looked_at: Option<u32>,
    /// Whether that found a value.
    pub is_found: bool,
}

impl Binding {
    pub fn new(slot: usize, pointer: &str, rank: Rank) -> Self {
        Self { slot, pointer: pointer.to_owned(), rank, looked_at: None, is_found: false }
    }
}

/// What a call's state keys hold. A call that is released early commits them while it is still open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Keys {
    Following,
    Committed,
    RolledBack,
}

#[derive(Clone, Debug)]
pub(super) enum Phase {
    Open,
    /// Malformed so far. It stays open, since a new text may still replace this one.
    Broken(Issues),
    Committed(Document),
    Refused(Issues),
}

named! {
    /// How far a [`Call`] or a [`ToolCall`](crate::ToolCall) has come.
    CallStatus {
        /// Its arguments are not yet known to be over.
        Streaming = "streaming",
        /// It is whole and valid.
        Ready = "ready",
        /// It must not be run.
        Refused = "refused",
    }
}

/// A call in a [`Predictor`](crate::Predictor). It stays readable after it ends, until its key is
/// used again or the predictor needs the room.
#[derive(Clone, Debug)]
pub struct Call {
    pub(super) sequence: u64,
    pub(super) name: Option<String>,
    /// What its own state keys end with, if the mapping gives it any.
    pub(super) id: String,
    pub(super) namespace: Option<String>,
    pub(super) arguments: Arguments,
    pub(super) phase: Phase,
    pub(super) bindings: Vec<Binding>,
    pub(super) keys: Keys,
    /// An answer's schema, which stands in for the tools.
    pub(super) own_judge: Option<Arc<dyn Judge>>,
    pub(super) watch: Option<Box<dyn Watch>>,
    pub(super) verdict: Option<Issue>,
    /// What it counts for against the limit on values.
    pub(super) values: usize,
}

impl Call {
    /// The tool's name, once it is known.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// How far it has come. It streams until it is finished, abandoned or rejected.
    pub fn status(&self) -> CallStatus {
        match self.phase {
            Phase::Open | Phase::Broken(_) => CallStatus::Streaming,
            Phase::Committed(_) => CallStatus::Ready,
            Phase::Refused(_) => CallStatus::Refused,
        }
    }

    /// The arguments to run it with; `None` unless it is [`CallStatus::Ready`].
    pub fn arguments(&self) -> Option<Partial<'_>> {
        match &self.phase {
            Phase::Committed(document) => Some(document.value()),
            _ => None,
        }
    }

    /// The arguments so far, to show but never to run: `{}` before they begin, and the last good
    /// value after an error.
    #[inline]
    pub fn arguments_so_far(&self) -> Partial<'_> {
        self.value_so_far().unwrap_or_else(Partial::placeholder)
    }

    #[inline]
    pub(crate) fn value_so_far(&self) -> Option<Partial<'_>> {
        match (&self.phase, &self.arguments.refused_value) {
            (Phase::Committed(document), _) | (_, Some(document)) => Some(document.value()),
            _ => self.arguments.value(),
        }
    }

    /// The text as it arrived, even if it is malformed.
    pub fn raw_arguments(&self) -> &str {
        &self.arguments.text
    }

    /// Why it was refused, or why its text is malformed so far.
    pub fn issues(&self) -> &Issues {
        static NONE: LazyLock<Issues> = LazyLock::new(Issues::default);
        match &self.phase {
            Phase::Broken(issues) | Phase::Refused(issues) => issues,
            _ => &NONE,
        }
    }

    /// The first reason for which the text so far is certain to be refused.
    pub fn verdict(&self) -> Option<&Issue> {
        self.verdict.as_ref().or_else(|| self.issues().first())
    }

    #[inline]
    pub(super) fn is_open(&self) -> bool {
        self.status() == CallStatus::Streaming
    }

    /// Whether it has no issues.
    #[inline]
    pub(crate) fn is_sound(&self) -> bool {
        matches!(self.phase, Phase::Open | Phase::Committed(_))
    }

    /// What `raw`, the text that it has been given, would mean if it ended here.
    pub(crate) fn text(&self, raw: &str) -> Text {
        let parsed = self.parser().value().filter(|_| self.parser().is_complete());
        match self.arguments().or(parsed) {
            _ if is_blank(raw) => Text::Blank,
            Some(root) if root.kind() == Kind::Object && root.is_empty() => Text::EmptyObject,
            Some(_) => Text::Whole,
            None => Text::CutOrMalformed,
        }
    }

    pub(super) fn tool(&self) -> Option<ToolName<'_>> {
        Some(ToolName { namespace: self.namespace.as_deref(), name: self.name()? })
    }

    pub(super) fn judge<'a>(&'a self, tools: Option<&'a dyn Judge>) -> Option<&'a dyn Judge> {
        if self.arguments.role == Role::Answer { self.own_judge.as_deref() } else { tools }
    }

    pub(crate) fn parser(&self) -> &Parser {
        &self.arguments.parser
    }

    /// Takes early verdicts afresh, for a new name or a new text.
    pub(super) fn start_watch(&mut self, tools: Option<&dyn Judge>) {
        let judge = self.judge(tools);
        (self.watch, self.verdict) = match judge.zip(self.tool()).map(|(judge, tool)| judge.watch(tool)) {
            Some(Err(unknown)) => (None, Some(unknown.in_call(self.name()))),
            Some(Ok(watch)) => (watch, None),
            None => (None, None),
        };
    }

    /// Looks for a certain violation, and says whether one has just appeared.
    #[inline]
    pub(super) fn find_verdict(&mut self) -> bool {
        let parser = &self.arguments.parser;
        let Some(root) = parser.value().filter(|_| self.verdict.is_none()) else { return false };
        let found = match (root.kind(), &mut self.watch) {
            (_, watch) if self.arguments.role == Role::Answer => {
                watch.as_mut().and_then(|watch| watch.advance(parser)).cloned()
            }
            (Kind::Object, None) => return false,
            // An empty object may be a placeholder, and a string may hold the real object.
            (Kind::Object, Some(_))
                if root.is_empty() && (root.is_complete() || !parser.has_begun_a_member()) =>
            {
                return false;
            }
            (Kind::String | Kind::Null, _) => return false,
            (Kind::Object, Some(watch)) => watch.advance(parser).cloned(),
            (other, _) => Some(Issue::not_an_object(other)),
        };
        self.verdict = found.map(|issue| issue.in_call(self.name.as_deref()));
        self.verdict.is_some()
    }
}

/// A call that is whole and valid, and so may be run.
#[derive(Clone, Debug)]
pub struct Committed {
    pub(super) name: String,
    pub(super) document: Document,
    pub(super) revised_at: Option<String>,
    pub(super) leniencies: Vec<Leniency>,
}

impl Committed {
    /// The tool's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The arguments: always an object, with its key order and digits.
    pub fn arguments(&self) -> Partial<'_> {
        self.document.value()
    }

    /// The JSON Pointer at which the final value took back something that had been shown. `None`
    /// says that every partial was a prefix of it.
    pub fn revised_at(&self) -> Option<&str> {
        self.revised_at.as_deref()
    }

    /// Each use of [`Options::lenient`](crate::Options::lenient) in the text.
    pub fn leniencies(&self) -> &[Leniency] {
        &self.leniencies
    }

    /// Keeps the arguments alone, without copying them.
    pub fn into_document(self) -> Document {
        self.document
    }
}

//! What is known of one call's text while it streams.

use smallvec::SmallVec;
use smol_str::SmolStr;

use super::arguments::{Arguments, Role, is_blank};
use crate::gate::{Issue, Judge, Text, ToolName, Watch};
use crate::json::{Document, Kind, Parser, Partial};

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

/// What a call's state keys hold. A call that is released early is still parsed after they have settled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Keys {
    Following,
    Settled,
    RolledBack,
}

#[derive(Clone, Debug)]
pub(super) enum Phase {
    Open,
    /// Malformed so far, but a new text may still replace this one.
    Broken(Box<Issue>),
    /// The parser has given its value away.
    Finished(Document),
}

/// The parse of a call or an answer, and the state keys that show it. It holds no verdict.
#[derive(Clone, Debug)]
pub(crate) struct Draft {
    pub(super) sequence: u64,
    pub(super) name: Option<SmolStr>,
    pub(super) namespace: Option<String>,
    pub(super) arguments: Arguments,
    pub(super) phase: Phase,
    pub(super) bindings: SmallVec<[Binding; 1]>,
    /// The call's id, if it gets a key of its own once it is displaced. That is then its second binding.
    pub(super) id: Option<SmolStr>,
    pub(super) keys: Keys,
    pub(super) watch: Option<Box<dyn Watch>>,
    pub(super) verdict: Option<Issue>,
    /// What it counts for against the limit on values.
    pub(super) values: usize,
}

impl Draft {
    pub(super) fn new(sequence: u64, arguments: Arguments) -> Self {
        Self {
            sequence,
            name: None,
            namespace: None,
            arguments,
            phase: Phase::Open,
            bindings: SmallVec::new(),
            id: None,
            keys: Keys::Following,
            watch: None,
            verdict: None,
            values: 0,
        }
    }

    /// `{}` before the arguments begin, and the last good value after an error.
    #[inline]
    pub fn arguments_so_far(&self) -> Partial<'_> {
        match &self.phase {
            Phase::Finished(document) => document.value(),
            _ => self.arguments.shown(),
        }
    }

    /// Why its text is malformed so far.
    #[inline]
    pub fn fault(&self) -> Option<&Issue> {
        if let Phase::Broken(issue) = &self.phase { Some(issue) } else { None }
    }

    /// The first reason for which the text so far is certain to be refused.
    #[inline]
    pub fn verdict(&self) -> Option<&Issue> {
        self.verdict.as_ref().or(self.fault())
    }

    #[inline]
    pub fn is_sound(&self) -> bool {
        self.fault().is_none()
    }

    /// Whether the text so far is one whole value.
    pub fn is_complete(&self) -> bool {
        matches!(self.phase, Phase::Finished(_)) || self.parser().is_complete()
    }

    /// What `raw`, the text that it has been given, would mean if it ended here.
    pub fn text(&self, raw: &str) -> Text {
        let value = match &self.phase {
            Phase::Finished(document) => Some(document.value()),
            _ => self.parser().value().filter(|_| self.parser().is_complete()),
        };
        match value {
            _ if is_blank(raw) => Text::Blank,
            Some(root) if root.kind() == Kind::Object && root.is_empty() => Text::EmptyObject,
            Some(_) => Text::Whole,
            None => Text::CutOrMalformed,
        }
    }

    pub(super) fn tool(&self) -> Option<ToolName<'_>> {
        Some(ToolName { namespace: self.namespace.as_deref(), name: self.name.as_deref()? })
    }

    pub fn parser(&self) -> &Parser {
        &self.arguments.parser
    }

    /// Takes early verdicts afresh, for a new name or a new text.
    pub(super) fn start_watch(&mut self, judge: Option<&dyn Judge>) {
        (self.watch, self.verdict) = match judge.zip(self.tool()).map(|(judge, tool)| judge.watch(tool)) {
            Some(Err(unknown)) => (None, Some(unknown.in_call(self.name.as_deref()))),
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

//! What the wire has said of a call, beside its name and its text. It is part of the call's record.

use super::joining::Joining;
use super::paths::PathWriter;
use super::routing::Origin;
use crate::gate::{Code, Issue};
use crate::stream::event::{Caveat, NoArguments};
use crate::stream::payload::Stitcher;

#[derive(Clone, Debug, Default)]
pub(in crate::stream) struct Draft {
    pub(super) origin: Origin,
    pub(super) joining: Joining,
    pub(super) stitcher: Stitcher,
    pub(super) paths: Option<Box<PathWriter>>,
    pub(super) closure: Closure,
    pub(super) caveat: Caveat,
    pub(super) no_arguments: NoArguments,
    pub(super) loss: Loss,
    /// Its place in the provider's final list.
    pub(super) position: Option<usize>,
    /// The first reason to refuse it that its text does not show.
    pub(super) fault: Option<Issue>,
    pub(super) warnings: Vec<Issue>,
    pub(super) stage: Stage,
    /// Its text is then still read, so that later events find their own calls, but its verdict stands.
    pub is_refused_by_caller: bool,
}

/// How near a call is to its last verdict.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Stage {
    #[default]
    Open,
    /// It will not be released early.
    HeldBack,
    /// It is ready with this text, which was of this generation. The stream may still contradict it.
    Released {
        text: String,
        generation: u32,
        digest: u64,
    },
    Settled,
}

/// What says that a call's arguments are over. A further fragment takes it back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Closure {
    #[default]
    Open,
    /// A finish reason, or the response's last event.
    ByResponse,
    ByOwnEvent,
}

/// Whether an event has been lost since the call began, or since its final text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Loss {
    #[default]
    None,
    AfterItsEnd,
    WhileOpen,
}

impl Loss {
    pub fn befall(draft: &mut Draft) {
        draft.loss =
            draft.loss.max(if draft.closure == Closure::Open { Self::WhileOpen } else { Self::AfterItsEnd });
    }
}

impl Draft {
    pub fn released_text(&self) -> Option<&str> {
        if let Stage::Released { text, .. } = &self.stage { Some(text) } else { None }
    }

    pub fn has_own_id(&self) -> bool {
        self.origin.has_own_id()
    }

    pub(super) fn is_settled(&self) -> bool {
        matches!(self.stage, Stage::Settled)
    }

    pub(super) fn refuse(&mut self, issue: Issue) {
        self.fault.get_or_insert(issue);
    }

    /// Refuses a call whose events could be read in more than one way.
    pub(super) fn doubt(&mut self, detail: impl Into<String>) {
        self.refuse(Issue::new(Code::CallAmbiguous, detail));
    }

    /// Warns once for each code.
    pub(super) fn warn(&mut self, code: Code, detail: &str) {
        if !self.has_warning(code) {
            self.warnings.push(Issue::new(code, detail));
        }
    }

    pub(super) fn has_warning(&self, code: Code) -> bool {
        self.warnings.iter().any(|warning| warning.code() == code)
    }

    pub(super) fn is_withdrawn(&self) -> bool {
        self.fault.as_ref().is_some_and(|fault| fault.code() == Code::CallWithdrawn)
    }
}

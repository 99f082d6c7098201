//! What the assembly notes about a call while it puts that together. No user sees it.

use std::ops::Range;

use super::free_text::FreeText;
use super::paths::PathWriter;
use crate::gate::{Evidence, Issue};
use crate::stream::payload::{Label, Stitcher};

#[derive(Clone, Debug, Default)]
pub(super) struct Record {
    /// The place of its draft.
    pub draft: usize,
    pub origin: Origin,
    pub evidence: Evidence,
    pub joining: Joining,
    /// Part of its fragments was dropped as a resend or a placeholder.
    pub was_rejoined: bool,
    pub stitcher: Stitcher,
    pub paths: Option<Box<PathWriter>>,
    pub free_text: Option<Box<FreeText>>,
    /// The object that its raw text held as a string.
    pub inner_text: Option<String>,
    /// Its place in the provider's final list.
    pub position: Option<usize>,
    pub stage: Stage,
    pub is_withdrawn: bool,
    pub growth: Growth,
    /// Output only. They join the turn's once the call is settled.
    pub warnings: Vec<Issue>,
}

/// What an encoder needs in order to pass a call's raw text on in pieces.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Growth {
    pub name_is_settled: bool,
    /// How many raw texts came before this one.
    pub generation: u32,
    /// How much of the raw text is an object that is still open, and so cannot be run by mistake.
    pub open_len: usize,
}

/// How a call began.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Origin {
    pub index: Option<Label>,
    /// Its index was missing, reused or out of sequence.
    pub has_odd_index: bool,
    /// Its id has changed beside its name, so the two prove nothing.
    pub ids_rotate: bool,
    pub start: Start,
}

/// What showed that a call began. The steps are those of a call whose index it took over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Start {
    #[default]
    OwnEvent,
    Fragment,
    OverEmptyCallOfItsName(usize),
    OverUnfinishedCall(usize),
    /// Its first fragment would also fit that unfinished call.
    PerhapsWithin(usize),
}

impl Origin {
    /// An earlier call, of which this one may be the rest unless that gets whole by itself.
    pub fn possible_beginning(self) -> Option<usize> {
        if let Start::PerhapsWithin(step) = self.start { Some(step) } else { None }
    }

    pub fn unfinished_call(self) -> Option<usize> {
        if let Start::OverUnfinishedCall(step) = self.start { Some(step) } else { self.possible_beginning() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Joining {
    #[default]
    Plain,
    /// The last fragment, which starts here, repeated all that came before it.
    MayRestart(usize),
    /// Joining has failed once, and the fragments proved to be the text so far.
    Cumulative,
    /// Another object starts `at` the end of a whole one, and is kept from the parser until the end.
    /// It may have been meant for a call at one of these `steps`.
    SecondObject { at: usize, steps: Range<usize> },
}

/// How far the reading of a call has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Stage {
    #[default]
    Open,
    /// It will not be released early.
    HeldBack,
    /// It was taken as whole with a value of this digest, which the stream may still contradict. The text of
    /// the generation `agreed` is known to have that value.
    Released {
        digest: u64,
        agreed: Option<u32>,
    },
    Settled,
}

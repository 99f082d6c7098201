//! What can be said of a call before its reply has ended, for those who only show it.

use super::builder::TurnBuilder;
use crate::gate::{Closure, Text};
use crate::predict::CallStatus;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outlook {
    Growing,
    Whole,
    /// Nothing that may still come can make it ready.
    Doomed,
}

impl TurnBuilder {
    pub fn outlook(&self, step: usize) -> Outlook {
        let (evidence, draft) = (&self.record(step).evidence, self.draft(step));
        let has_ended = evidence.closure != Closure::Open;
        let is_refused = self.call(step).status() == CallStatus::Refused
            || evidence.fault.is_some()
            || evidence.objection.is_some();
        match self.text(step) {
            _ if is_refused || (has_ended && draft.verdict().is_some()) => Outlook::Doomed,
            Text::CutOrMalformed if has_ended => Outlook::Doomed,
            Text::Whole => Outlook::Whole,
            _ if has_ended => Outlook::Whole,
            _ => Outlook::Growing,
        }
    }

    pub fn place_of(&self, step: usize) -> Option<usize> {
        Some(self.records.get(step)?.as_ref()?.draft)
    }
}

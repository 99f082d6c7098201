//! The error for an id that names no call in the right state.

use crate::json::Printable;

/// A call was answered or rejected by an id that no call in the right state has, or with a result that
/// its dialect has no form for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the call id {} cannot be used: {reason}", Printable(.id))]
pub struct UnknownCall {
    id: String,
    reason: String,
}

impl UnknownCall {
    pub(crate) fn new(id: &str, reason: impl Into<String>) -> Self {
        Self { id: id.to_owned(), reason: reason.into() }
    }

    pub(crate) fn not_waiting(id: &str) -> Self {
        Self::new(id, "no ended call of the latest response waits for a result under it")
    }
}

//! When to send a growing text to a client that can only have it replaced.

use crate::predict::{State, StateMark};

/// Up to this many bytes, every change is sent.
const SHORT: usize = 128;
/// A longer text is sent at each twentieth of growth, which totals about 21 times its size.
const GROWTH_SHARE: usize = 20;

pub(super) fn is_due(sent: usize, now: usize) -> bool {
    now <= SHORT || now.saturating_sub(sent) * GROWTH_SHARE >= sent
}

/// Paces a client that can only be sent the whole state, as if that were one text.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct StatePace {
    sent: StateMark,
    weight: usize,
}

impl StatePace {
    /// For a client that has `state`.
    pub fn new(state: State<'_>) -> Self {
        Self { sent: state.mark(), weight: weight_of(state) }
    }

    /// Whether to send the state now. A rollback is due at once, and with `flush` any change is.
    pub fn sends(&mut self, state: State<'_>, flush: bool) -> bool {
        if state.mark() == self.sent {
            return false;
        }
        let weight = weight_of(state);
        let sends = flush || weight < self.weight || is_due(self.weight, weight);
        if sends {
            *self = Self { sent: state.mark(), weight };
        }
        sends
    }
}

pub(super) fn weight_of(state: State<'_>) -> usize {
    state.entries().map(|(key, value)| key.len() + value.weight()).sum()
}

//! When to send a growing text to a client that can only have it replaced.

/// Up to this many bytes, every change is sent.
const SHORT: usize = 128;
/// A longer text is sent at each twentieth of growth, which totals about 21 times its size.
const GROWTH_SHARE: usize = 20;

pub(super) fn is_due(sent: usize, now: usize) -> bool {
    now <= SHORT || now.saturating_sub(sent) * GROWTH_SHARE >= sent
}

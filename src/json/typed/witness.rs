//! What a type did with a probe, as seen from inside serde's buffers.
//!
//! For a tagged, untagged or flattened type, serde copies the input and reads the copy. No state of ours
//! reaches that second reading, and an untagged type swallows its errors. Only the thread is shared.

use std::cell::Cell;

use serde::de::{Expected, Unexpected};

/// Stands in for the unfinished string. It is no UTF-8, so only a catch-all takes it, and each type
/// that refuses it shows what it wanted.
pub(super) const PROBE: &[u8] = b"\xff";

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Signs {
    pub was_probed: bool,
    pub wanted_text: bool,
    pub wanted_a_name: bool,
    /// A `Complete` or a `SoFar` was read from a buffer.
    pub has_buffered_wrappers: bool,
    /// The last value whose label as open such a wrapper has read.
    pub label_read: Option<u32>,
}

thread_local! {
    static SIGNS: Cell<Option<Signs>> = const { Cell::new(None) };
}

pub(super) fn observe<T>(read: impl FnOnce() -> T) -> (T, Signs) {
    let outer = SIGNS.replace(Some(Signs::default()));
    (read(), SIGNS.replace(outer).unwrap_or_default())
}

/// Says whether anyone is observing.
pub(super) fn note(sign: impl FnOnce(&mut Signs)) -> bool {
    let Some(mut signs) = SIGNS.get() else { return false };
    sign(&mut signs);
    SIGNS.set(Some(signs));
    true
}

pub(super) fn note_refusal(unexpected: Unexpected<'_>, expected: &dyn Expected) {
    /// What serde's buffers expect for an enum.
    const AN_ENUM: &str = "string or map";
    if unexpected == Unexpected::Bytes(PROBE) {
        let is_enum = expected.to_string() == AN_ENUM;
        note(|signs| *(if is_enum { &mut signs.wanted_a_name } else { &mut signs.wanted_text }) = true);
    }
}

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
pub(super) struct Reaction {
    pub was_probed: bool,
    pub wanted_text: bool,
    pub wanted_a_name: bool,
    /// A `Complete` or a `SoFar` was read from a buffer.
    pub has_buffered_wrappers: bool,
    /// The last value whose label as open such a wrapper has read.
    pub label_read: Option<u32>,
}

thread_local! {
    static REACTION: Cell<Option<Reaction>> = const { Cell::new(None) };
}

pub(super) fn observe<T>(read: impl FnOnce() -> T) -> (T, Reaction) {
    let outer = REACTION.replace(Some(Reaction::default()));
    (read(), REACTION.replace(outer).unwrap_or_default())
}

/// Says whether anyone is observing.
pub(super) fn note(change: impl FnOnce(&mut Reaction)) -> bool {
    let Some(mut reaction) = REACTION.get() else { return false };
    change(&mut reaction);
    REACTION.set(Some(reaction));
    true
}

/// What serde's buffers say that they expect for an enum. A test below fails if serde rewords it.
const AN_ENUM: &str = "string or map";

pub(super) fn note_refusal(unexpected: Unexpected<'_>, expected: &dyn Expected) {
    if unexpected == Unexpected::Bytes(PROBE) {
        let is_enum = expected.to_string() == AN_ENUM;
        note(|reaction| {
            *(if is_enum { &mut reaction.wanted_a_name } else { &mut reaction.wanted_text }) = true
        });
    }
}

#[cfg(test)]
mod tests {
    #[derive(Debug, serde::Deserialize)]
    enum Name {}

    #[derive(Debug, serde::Deserialize)]
    #[serde(tag = "type")]
    enum Buffered {
        Card {
            #[serde(rename = "name")]
            _name: Name,
        },
    }

    #[test]
    fn serde_still_expects_a_string_or_map_for_a_buffered_enum() {
        let error =
            serde_json::from_str::<Buffered>(r#"{"type": "Card", "name": 1}"#).unwrap_err().to_string();
        assert!(error.contains(&format!("expected {}", super::AN_ENUM)), "update AN_ENUM from: {error}");
    }
}

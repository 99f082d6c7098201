//! The crate's only `unsafe`: appending up to eight ASCII bytes to a `String` with one store.
//!
//! The fastest safe form, eight pushes and a truncation, makes the parser take 1.7 times as long on a
//! long string in short deltas. The fuzz target `short_deltas` holds its users against serde_json.

/// A short call then needs one allocation, and not five.
const LEAST_GROWTH: usize = 256;

/// Appends the low `len` bytes of `word`, lowest first, each without its top bit.
#[inline(always)]
#[allow(unsafe_code)]
pub(super) fn append(text: &mut String, word: u64, len: usize) {
    if text.capacity() - text.len() < 8 {
        grow(text);
    }
    let end = text.len() + len.min(8);
    // SAFETY: the mask makes all eight bytes ASCII, and `end` lies among them or at their edge. So
    // the buffer is valid UTF-8 after each of the two steps, whatever the arguments are.
    let bytes = unsafe { text.as_mut_vec() };
    bytes.extend_from_slice(&(word & 0x7f7f_7f7f_7f7f_7f7f).to_le_bytes());
    bytes.truncate(end);
}

#[cold]
fn grow(text: &mut String) {
    text.reserve(LEAST_GROWTH);
}

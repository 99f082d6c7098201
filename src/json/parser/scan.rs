//! Finding the bytes that end a plain run in a string: a quote, a backslash or a control character.

use super::word::Word;

pub(super) const ONES: u64 = u64::MAX / 0xff;
pub(super) const TOP_BITS: u64 = ONES * 0x80;

/// Sets the top bit of the first special byte. Later bytes may be flagged wrongly, earlier ones never.
#[inline]
pub(super) fn special_bits(word: u64) -> u64 {
    // Flipping bit 1 moves the quote to 0x20, right after the control characters.
    let control_or_quote = (word ^ (ONES * 0x02)).wrapping_sub(ONES * 0x21);
    let backslash = (word ^ (ONES * u64::from(b'\\'))).wrapping_sub(ONES);
    (control_or_quote | backslash) & !word & TOP_BITS
}

/// How many bytes come before the first special one.
#[inline]
pub(crate) fn plain_run(bytes: &[u8]) -> usize {
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let bits = special_bits(u64::from_le_bytes(*word));
        if bits != 0 {
            return index * 8 + bits.trailing_zeros() as usize / 8;
        }
    }
    // The zeros after the tail are special too.
    words.len() * 8 + Word::load(tail).map_or(0, |word| special_bits(word.0).trailing_zeros() as usize / 8)
}

//! Up to eight bytes in a register.
//!
//! The length of a delta is as good as random, so any branch on it is mispredicted, and one such
//! branch costs more than all the rest of a push. Nothing here branches on a length or on a byte.

use std::hint::select_unpredictable;

use super::scan::{ONES, TOP_BITS, special_bits};
use super::short;
use super::string::UNESCAPED;

/// The first byte is the lowest, and the unused ones are zero.
#[derive(Clone, Copy)]
pub(super) struct Word(pub u64);

pub(super) struct Decoded {
    pub word: Word,
    pub len: usize,
    pub ends_in_backslash: bool,
}

impl Word {
    /// `None` unless there are 1 to 8 bytes.
    #[inline(always)]
    pub fn load(bytes: &[u8]) -> Option<Self> {
        let last = bytes.len().wrapping_sub(1);
        if last >= 8 {
            return None;
        }
        let byte = |index: usize| u64::from(bytes[index]) << (8 * index);
        // Three bytes cover a delta of up to three, and two overlapping quads a longer one.
        let long = select_unpredictable(last >= 3, bytes, &[0; 4]);
        let quad = |quad: &[u8; 4]| u64::from(u32::from_le_bytes(*quad));
        let quads = quad(long.first_chunk()?) | quad(long.last_chunk()?) << (8 * (long.len() - 4));
        Some(Self(byte(0) | byte(last / 2) | byte(last) | quads))
    }

    #[inline(always)]
    pub fn is_ascii(self) -> bool {
        self.0 & TOP_BITS == 0
    }

    /// How many leading bytes are ASCII that a string takes as it is.
    #[inline(always)]
    pub fn plain_len(self) -> usize {
        (special_bits(self.0) | (self.0 & TOP_BITS)).trailing_zeros() as usize / 8
    }

    /// Decodes `len` bytes from inside a string, if they are ASCII and hold at most one backslash,
    /// which starts a one-letter escape. `after_backslash` says that the first byte ends one too.
    #[inline(always)]
    pub fn decode(self, len: usize, after_backslash: bool) -> Option<Decoded> {
        let unescaped = |word: u64| u64::from(UNESCAPED[usize::from(word as u8)]);
        let with_first = |first: u64| select_unpredictable(after_backslash, self.0 & !0xff | first, self.0);
        let first = unescaped(self.0);
        let plain = Self(with_first(u64::from(b'a'))).plain_len();
        let (word, has_escape) = (with_first(first), plain < len);
        // With eight plain bytes the shift wraps, and then `has_escape` discards what follows.
        let shift = 8 * (plain as u32 % 8);
        let (stopper, letter, tail) =
            ((word >> shift) as u8, unescaped(word >> shift >> 8), word >> shift >> 16);
        let ends_in_backslash = plain + 1 == len;
        let is_simple = (stopper == b'\\')
            & (ends_in_backslash | ((letter != 0) & (plain + 2 + Self(tail).plain_len() == len)));
        let without_backslash = (word & ((1 << shift) - 1)) | (letter | tail << 8) << shift;
        ((!has_escape | is_simple) & (!after_backslash | (first != 0))).then_some(Decoded {
            word: Self(select_unpredictable(has_escape, without_backslash, word)),
            len: len - usize::from(has_escape),
            ends_in_backslash,
        })
    }

    /// How many leading bytes are digits.
    #[inline(always)]
    pub fn digits_len(self) -> usize {
        let values = self.0 ^ (ONES * u64::from(b'0'));
        ((values | values.wrapping_add(ONES * (0x80 - 10))) & TOP_BITS).trailing_zeros() as usize / 8
    }

    /// Appends the first `len` bytes, which must be ASCII. Writing all eight and taking some back is
    /// faster than a `memcpy` of the right length.
    #[inline(always)]
    pub fn append_to(self, text: &mut String, len: usize) {
        short::append_ascii(text, self.0, len);
    }
}

/// A text of 1 to 8 bytes as a number.
#[cfg(feature = "schema")]
#[inline(always)]
pub(crate) fn short_word(text: &str) -> Option<u64> {
    Word::load(text.as_bytes()).map(|word| word.0)
}

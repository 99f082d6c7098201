//! The crate's only `unsafe`: appending a few bytes to a `String` with stores of a fixed size.
//!
//! The fastest safe form, a push for each byte and a truncation, makes the parser take 1.7 times as long on a
//! long string in short deltas. The fuzz target `short_deltas` holds its users against serde_json.

#![allow(unsafe_code)]

use std::hint::select_unpredictable;

/// A short call then needs one allocation, and not five.
const LEAST_GROWTH: usize = 256;

/// A whole text of 1 to 15 bytes in any script, as four pieces of four bytes that may overlap. Nothing branches on
/// its length.
#[derive(Clone, Copy)]
pub(super) struct Short {
    /// Whatever lies beyond a text of under four bytes repeats its bytes, or is a letter.
    pieces: [u32; 4],
    places: [usize; 4],
    len: usize,
}

/// Where the pieces lie in a text of 4 to 15 bytes, which they cover.
#[inline(always)]
fn places(len: usize) -> [usize; 4] {
    let (last, step) = (len - 4, len >> 1 & 4);
    [last, last - step, step, 0]
}

impl Short {
    #[inline(always)]
    pub fn of(text: &str) -> Option<Self> {
        let (bytes, len) = (text.as_bytes(), text.len());
        if len.wrapping_sub(1) >= 15 {
            return None;
        }
        let tiny = u32::from_le_bytes([bytes[0], bytes[len / 2], bytes[len - 1], b'a']);
        let long = select_unpredictable(len >= 4, bytes, b"aaaa");
        let places = places(long.len());
        // SAFETY: `long` has 4 to 15 bytes, so each place has four bytes behind it.
        let [a, b, c, first] =
            places.map(|at| u32::from_le_bytes(unsafe { long.as_ptr().add(at).cast::<[u8; 4]>().read() }));
        Some(Self { pieces: [a, b, c, select_unpredictable(len >= 4, first, tiny)], places, len })
    }

    /// Whether a JSON string takes it as it is.
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    #[inline(always)]
    pub fn is_plain(self) -> bool {
        use std::arch::x86_64::*;

        let [a, b, c, d] = self.pieces.map(u32::cast_signed);
        // SAFETY: these touch no memory, and need only SSE2, which this is compiled for.
        unsafe {
            let bytes = _mm_set_epi32(a, b, c, d);
            let is = |byte: u8| _mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte.cast_signed()));
            let is_control = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(0x1f)), bytes);
            _mm_movemask_epi8(_mm_or_si128(is_control, _mm_or_si128(is(b'"'), is(b'\\')))) == 0
        }
    }

    #[cfg(not(all(target_arch = "x86_64", target_feature = "sse2")))]
    #[inline(always)]
    pub fn is_plain(self) -> bool {
        use super::scan::special_bits;

        let [a, b, c, d] = self.pieces.map(u64::from);
        special_bits(a << 32 | b) | special_bits(c << 32 | d) == 0
    }

    #[inline(always)]
    pub fn append_to(self, text: &mut String) {
        make_room(text, 16);
        // SAFETY: there is room for 16 bytes, and no store goes beyond them. The pieces cover the `str` that
        // this was made of, and the first one is written last. So the next `len` bytes are that `str`.
        unsafe {
            let bytes = text.as_mut_vec();
            let (end, len) = (bytes.as_mut_ptr().add(bytes.len()), bytes.len() + self.len);
            for (at, piece) in self.places.into_iter().zip(self.pieces) {
                end.add(at).cast::<[u8; 4]>().write(piece.to_le_bytes());
            }
            bytes.set_len(len);
        }
    }
}

/// Appends the low `len` bytes of `word`, lowest first, each without its top bit.
#[inline(always)]
pub(super) fn append_ascii(text: &mut String, word: u64, len: usize) {
    make_room(text, 8);
    // SAFETY: there is room for eight bytes, the mask makes them all ASCII, and no more than those are kept.
    unsafe {
        let bytes = text.as_mut_vec();
        bytes
            .as_mut_ptr()
            .add(bytes.len())
            .cast::<[u8; 8]>()
            .write((word & 0x7f7f_7f7f_7f7f_7f7f).to_le_bytes());
        bytes.set_len(bytes.len() + len.min(8));
    }
}

/// As `push_str`, but faster for a short piece of a text that will grow long.
#[inline(always)]
pub(crate) fn push_piece(text: &mut String, piece: &str) {
    match Short::of(piece).filter(|_| text.capacity() - text.len() >= 16) {
        Some(short) => short.append_to(text),
        None => text.push_str(piece),
    }
}

#[inline(always)]
fn make_room(text: &mut String, bytes: usize) {
    if text.capacity() - text.len() < bytes {
        grow(text);
    }
}

#[cold]
fn grow(text: &mut String) {
    text.reserve(LEAST_GROWTH);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_character_at_any_place_of_any_length_is_copied_and_seen() {
        let characters = (0..=0x7f_u8).map(char::from).chain(['é', '¢', '語', '🎨']);
        for (character, len) in characters.flat_map(|character| (0..17).map(move |len| (character, len))) {
            for at in 0..=len {
                let (mut text, mut copy) = ("0123456789abcdef"[..len].to_owned(), "é".to_owned());
                text.insert(at, character);
                let Some(short) = Short::of(&text) else {
                    assert!(text.len() > 15);
                    continue;
                };
                short.append_to(&mut copy);
                assert_eq!(copy.as_bytes(), format!("é{text}").as_bytes());
                assert_eq!(short.is_plain(), !matches!(character, '\0'..' ' | '"' | '\\'), "{text:?}");
            }
        }
    }
}

//! Text from an event, which may start or end with half of a surrogate pair.

use std::borrow::Cow;

#[derive(Clone, Debug)]
pub(in crate::stream) enum Piece<'a> {
    Whole(Cow<'a, str>),
    /// UTF-8 but for lone surrogates, each encoded as if it were a character.
    WithHalves(Vec<u8>),
}

impl Piece<'_> {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Whole(text) => text.as_bytes(),
            Self::WithHalves(bytes) => bytes,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.bytes().is_empty()
    }
}

impl<'a> From<&'a str> for Piece<'a> {
    fn from(text: &'a str) -> Self {
        Self::Whole(Cow::Borrowed(text))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Seam {
    None,
    Joined,
    /// A half had no partner, and became U+FFFD.
    Broken,
}

/// Holds a piece's trailing high surrogate until the next piece brings the low one.
#[derive(Debug, Default)]
pub(super) struct Stitcher {
    high: Option<u16>,
}

impl Stitcher {
    #[inline]
    pub fn stitch<'a>(&mut self, piece: Piece<'a>) -> (Cow<'a, str>, Seam) {
        match piece {
            Piece::Whole(text) if self.high.is_none() || text.is_empty() => (text, Seam::None),
            piece => self.stitch_halves(piece.bytes()),
        }
    }

    #[cold]
    fn stitch_halves<'a>(&mut self, mut bytes: &[u8]) -> (Cow<'a, str>, Seam) {
        let mut seam = if self.high.is_some() { Seam::Joined } else { Seam::None };
        let mut units: Vec<u16> = self.high.take().into_iter().collect();
        while let Some(chunk) = bytes.utf8_chunks().next() {
            units.extend(chunk.valid().encode_utf16());
            let [_, second, third, rest @ ..] = &bytes[chunk.valid().len()..] else { break };
            units.push(0xd000 | u16::from(second & 0x3f) << 6 | u16::from(third & 0x3f));
            bytes = rest;
        }
        self.high = units.pop_if(|unit| matches!(unit, 0xd800..=0xdbff));
        let text = char::decode_utf16(units).map(|decoded| {
            decoded.unwrap_or_else(|_| {
                seam = Seam::Broken;
                char::REPLACEMENT_CHARACTER
            })
        });
        (Cow::Owned(text.collect()), seam)
    }

    /// Whether half of a pair is still waiting. It is dropped.
    pub fn take_half(&mut self) -> bool {
        self.high.take().is_some()
    }
}

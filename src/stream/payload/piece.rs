//! Text from an event, which may start or end with half of a surrogate pair.

use std::borrow::Cow;

use crate::json::{plain_run, push_piece, unescape};

#[derive(Clone, Copy, Debug)]
pub(in crate::stream) enum Piece<'a> {
    Plain(&'a str),
    /// The inside of a JSON string whose escapes are well formed.
    Escaped(&'a str),
}

impl<'a> Piece<'a> {
    #[inline]
    pub fn new(spelling: &'a str, has_escapes: bool) -> Self {
        if has_escapes { Self::Escaped(spelling) } else { Self::Plain(spelling) }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        matches!(self, Self::Plain(""))
    }

    /// Its UTF-16 length, which is the same however a text is cut.
    pub fn units(self) -> usize {
        let (Self::Plain(spelling) | Self::Escaped(spelling)) = self;
        let (mut units, mut bytes) = (0, spelling.bytes());
        while let Some(byte) = bytes.next() {
            units += usize::from(byte & 0xc0 != 0x80) + usize::from(byte >= 0xf0);
            if byte == b'\\' && matches!(self, Self::Escaped(_)) && bytes.next() == Some(b'u') {
                bytes.nth(3);
            }
        }
        units
    }

    /// The text alone, with U+FFFD for each half of a pair.
    #[inline]
    pub fn lossy(self) -> Cow<'a, str> {
        match self {
            Self::Plain(text) => text.into(),
            Self::Escaped(_) => {
                let (mut stitcher, mut text) = (Stitcher::default(), String::new());
                stitcher.decode(self, &mut text);
                text.extend(stitcher.take_half().then_some(char::REPLACEMENT_CHARACTER));
                text.into()
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::stream) enum Seam {
    None,
    Joined,
    /// A half had no partner, and became U+FFFD.
    Broken,
}

/// Holds a piece's trailing high surrogate until the next piece brings the low one.
#[derive(Clone, Debug, Default)]
pub(in crate::stream) struct Stitcher {
    high: Option<u16>,
}

impl Stitcher {
    #[inline]
    pub fn stitch<'a>(&mut self, piece: Piece<'a>, buffer: &'a mut String) -> (&'a str, Seam) {
        match piece {
            Piece::Plain(text) if self.high.is_none() || text.is_empty() => (text, Seam::None),
            piece => {
                buffer.clear();
                let seam = self.decode(piece, buffer);
                (buffer, seam)
            }
        }
    }

    fn decode(&mut self, piece: Piece<'_>, text: &mut String) -> Seam {
        let mut seam = if self.high.is_some() { Seam::Joined } else { Seam::None };
        let (Piece::Plain(mut rest) | Piece::Escaped(mut rest)) = piece;
        while !rest.is_empty() {
            let (unit, len) = match (piece, rest.as_bytes()) {
                (Piece::Plain(_), _) => (None, rest.len()),
                (_, [b'\\', b'u', ..]) => {
                    (rest.get(2..6).and_then(|hex| u16::from_str_radix(hex, 16).ok()), 6)
                }
                (_, [b'\\', letter, ..]) => (unescape(*letter).map(|meaning| meaning as u16), 2),
                (_, bytes) => (None, plain_run(bytes).max(1)),
            };
            match (self.high.take(), unit) {
                (Some(high), Some(low @ 0xdc00..=0xdfff)) => {
                    text.extend(char::decode_utf16([high, low]).flatten())
                }
                (high, _) => {
                    if high.is_some() {
                        text.push(char::REPLACEMENT_CHARACTER);
                        seam = Seam::Broken;
                    }
                    match unit {
                        None => push_piece(text, rest.get(..len).unwrap_or_default()),
                        Some(0xd800..=0xdbff) => self.high = unit,
                        Some(unit) => text.push(char::from_u32(unit.into()).unwrap_or_else(|| {
                            seam = Seam::Broken;
                            char::REPLACEMENT_CHARACTER
                        })),
                    }
                }
            }
            rest = rest.get(len..).unwrap_or_default();
        }
        seam
    }

    /// Whether half of a pair is still waiting. It is dropped.
    pub fn take_half(&mut self) -> bool {
        self.high.take().is_some()
    }
}

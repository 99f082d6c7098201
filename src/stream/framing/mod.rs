//! Cutting a body into events, whether it is SSE or bare JSON. No cut of the bytes changes them.

mod json_values;
mod sse;

use json_values::JsonValues;
use sse::Sse;

const BOM: &[u8] = b"\xef\xbb\xbf";

#[derive(Clone, Copy, Debug)]
pub(super) struct Frame<'a> {
    /// The SSE event name; empty if there is none.
    pub name: &'a [u8],
    pub data: &'a [u8],
    /// The body stopped before the format's own end of an event.
    pub unterminated: bool,
}

#[derive(Debug)]
pub(super) struct EventTooLarge;

#[derive(Debug)]
enum Format {
    /// Before the first byte that tells, with how much of a byte order mark has come.
    Unknown(usize),
    Sse(Sse),
    Json(JsonValues),
}

#[derive(Debug)]
pub(super) struct Framer {
    format: Format,
    max_event_bytes: usize,
}

impl Framer {
    pub fn new(max_event_bytes: usize) -> Self {
        Self { format: Format::Unknown(0), max_event_bytes }
    }

    pub fn push(&mut self, mut bytes: &[u8], sink: &mut impl FnMut(Frame<'_>)) -> Result<(), EventTooLarge> {
        loop {
            self.format = match (&mut self.format, bytes) {
                (Format::Sse(sse), _) => return sse.push(bytes, self.max_event_bytes, sink),
                (Format::Json(values), _) => return values.push(bytes, self.max_event_bytes, sink),
                (Format::Unknown(_), []) => return Ok(()),
                (&mut Format::Unknown(seen), [byte, rest @ ..]) if BOM.get(seen) == Some(byte) => {
                    bytes = rest;
                    Format::Unknown(seen + 1)
                }
                (Format::Unknown(_), [byte, rest @ ..]) if byte.is_ascii_whitespace() => {
                    bytes = rest;
                    Format::Unknown(BOM.len())
                }
                (Format::Unknown(_), [b'{' | b'[', ..]) => Format::Json(JsonValues::default()),
                (Format::Unknown(_), _) => Format::Sse(Sse::default()),
            };
        }
    }

    pub fn finish(&mut self, sink: &mut impl FnMut(Frame<'_>)) {
        match &mut self.format {
            Format::Sse(sse) => sse.finish(sink),
            Format::Json(values) => values.finish(sink),
            Format::Unknown(_) => {}
        }
    }
}

//! Cutting a body into events, whether it is SSE, bare JSON or AWS's binary frames. No cut of the
//! bytes changes them.

mod aws;
mod aws_event;
mod glued;
mod json_values;
mod sse;

use aws::AwsFrames;
pub(super) use glued::split_glued;
use json_values::JsonValues;
use sse::Sse;

const BOM: &[u8] = b"\xef\xbb\xbf";

#[derive(Clone, Copy, Debug)]
pub(super) struct Frame<'a> {
    /// The SSE event name; empty if there is none.
    pub name: &'a [u8],
    /// The SSE event id; empty if there is none.
    pub id: &'a [u8],
    pub data: &'a [u8],
    pub condition: Condition,
}

impl<'a> Frame<'a> {
    #[inline]
    pub fn whole(name: &'a [u8], data: &'a [u8]) -> Self {
        Self { name, id: b"", data, condition: Condition::Whole }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Condition {
    Whole,
    /// The body stopped before the format's own end of an event, so the data may be whole or not.
    Unterminated,
    /// The body stopped within the data.
    Torn,
    /// The data cannot be trusted, for this reason.
    Damaged(&'static str),
}

#[derive(Clone, Debug)]
pub(super) struct EventTooLarge;

#[derive(Clone, Debug)]
enum Format {
    /// The first bytes, until there are enough to tell binary frames from text.
    Unknown(Vec<u8>),
    /// Before the first byte that tells, with how much of a byte order mark has come.
    Text(usize),
    Sse(Sse),
    Json(JsonValues),
    Aws(AwsFrames),
}

#[derive(Clone, Debug)]
pub(super) struct Framer {
    format: Format,
    max_event_bytes: usize,
    /// Holds the event that another one wraps.
    unwrapped: Vec<u8>,
}

impl Framer {
    pub fn new(max_event_bytes: usize) -> Self {
        Self { format: Format::Unknown(Vec::new()), max_event_bytes, unwrapped: Vec::new() }
    }

    pub fn push(&mut self, mut bytes: &[u8], sink: &mut impl FnMut(Frame<'_>)) -> Result<(), EventTooLarge> {
        let limit = self.max_event_bytes;
        loop {
            let mut unwrapping = |frame: Frame<'_>| sink(aws_event::unwrap(frame, &mut self.unwrapped));
            self.format = match (&mut self.format, bytes) {
                (Format::Sse(sse), _) => return sse.push(bytes, limit, &mut unwrapping),
                (Format::Json(values), _) => return values.push(bytes, limit, &mut unwrapping),
                (Format::Aws(frames), _) => return frames.push(bytes, limit, &mut unwrapping),
                (_, []) => return Ok(()),
                (Format::Unknown(head), [byte, rest @ ..]) => {
                    head.push(*byte);
                    bytes = rest;
                    if head.len() == aws::TELLING_BYTES {
                        self.choose_by_head(sink)?;
                    }
                    continue;
                }
                (&mut Format::Text(seen), [byte, rest @ ..]) if BOM.get(seen) == Some(byte) => {
                    bytes = rest;
                    Format::Text(seen + 1)
                }
                (Format::Text(_), [byte, rest @ ..]) if byte.is_ascii_whitespace() => {
                    bytes = rest;
                    Format::Text(BOM.len())
                }
                (Format::Text(_), [b'{' | b'[', ..]) => Format::Json(JsonValues::default()),
                (Format::Text(_), _) => Format::Sse(Sse::default()),
            };
        }
    }

    /// The length of a beginning of `bytes`, not empty, in which an event can end only at the end.
    #[inline]
    pub fn next_possible_end(&self, bytes: &[u8]) -> usize {
        let end = match &self.format {
            Format::Sse(sse) => sse.next_possible_end(bytes),
            Format::Json(_) => memchr::memchr(b'\n', bytes).map(|at| at + 1),
            Format::Aws(frames) => frames.missing_bytes(),
            Format::Unknown(_) | Format::Text(_) => Some(1),
        };
        end.map_or(bytes.len(), |end| end.min(bytes.len()))
    }

    #[inline]
    pub fn is_between_events(&self) -> bool {
        match &self.format {
            Format::Sse(sse) => sse.is_between_events(),
            Format::Json(values) => values.is_between_events(),
            Format::Aws(frames) => frames.is_between_events(),
            Format::Unknown(_) | Format::Text(_) => false,
        }
    }

    fn choose_by_head(&mut self, sink: &mut impl FnMut(Frame<'_>)) -> Result<(), EventTooLarge> {
        let Format::Unknown(head) = &mut self.format else { return Ok(()) };
        let head = std::mem::take(head);
        self.format = if aws::begins(&head) { Format::Aws(AwsFrames::default()) } else { Format::Text(0) };
        self.push(&head, sink)
    }

    /// One event, from a client that has done the framing.
    pub fn push_event(&mut self, data: &[u8], sink: &mut impl FnMut(Frame<'_>)) -> Result<(), EventTooLarge> {
        if data.len() > self.max_event_bytes {
            return Err(EventTooLarge);
        }
        sink(aws_event::unwrap(Frame::whole(b"", data), &mut self.unwrapped));
        Ok(())
    }

    pub fn finish(&mut self, sink: &mut impl FnMut(Frame<'_>)) -> Result<(), EventTooLarge> {
        self.choose_by_head(sink)?;
        let sink = &mut |frame: Frame<'_>| sink(aws_event::unwrap(frame, &mut self.unwrapped));
        match &mut self.format {
            Format::Sse(sse) => sse.finish(sink),
            Format::Json(values) => values.finish(sink),
            Format::Aws(frames) => frames.finish(sink),
            Format::Unknown(_) | Format::Text(_) => {}
        }
        Ok(())
    }
}

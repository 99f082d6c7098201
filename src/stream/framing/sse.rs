//! Server-sent events, with any line ending.

use nom::bytes::complete::{tag, take_while};
use nom::combinator::{eof, opt, rest};
use nom::sequence::preceded;
use nom::{IResult, Parser as _, branch::alt};

use super::{Condition, EventTooLarge, Frame};

#[derive(Clone, Debug, Default)]
pub(super) struct Sse {
    /// The start of a line whose end has not come. It is never searched again.
    line: Vec<u8>,
    after_carriage_return: bool,
    name: Vec<u8>,
    id: Vec<u8>,
    /// Each data line, followed by a line feed.
    data: Vec<u8>,
    /// Lines that are no fields but look like JSON: a bare error, or the remains of a damaged event.
    stray: Vec<u8>,
}

fn field(line: &[u8]) -> IResult<&[u8], (&[u8], &[u8])> {
    let name = take_while(|byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.'));
    (name, alt((preceded((tag(":"), opt(tag(" "))), rest), eof))).parse(line)
}

/// Skipping a `data` line that lost its first bytes, or follows a torn one, would drop a delta in silence.
fn is_damaged_data(name: &[u8]) -> bool {
    let torn = name.strip_suffix(b"data").unwrap_or(b"?");
    !name.is_empty() && (b"data".ends_with(name) || b"data".starts_with(torn) || b"event".starts_with(torn))
}

/// A line that is all there, and what follows it.
#[inline]
fn whole_line(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (line, rest) = bytes.split_at(memchr::memchr2(b'\n', b'\r', bytes)?);
    Some((line, after_line_end(rest)?))
}

#[inline]
fn after_line_end(bytes: &[u8]) -> Option<&[u8]> {
    if let [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] = bytes { Some(rest) } else { None }
}

/// An event in its usual form that is all there, and so needs no copy, and what follows it.
#[inline]
fn whole_event(bytes: &[u8]) -> Option<(Frame<'_>, &[u8])> {
    let (name, rest) = bytes.strip_prefix(b"event: ").map_or(Some((&b""[..], bytes)), whole_line)?;
    let (data, rest) = whole_line(rest.strip_prefix(b"data: ")?)?;
    Some((Frame::whole(name.trim_ascii(), data), after_line_end(rest)?))
}

impl Sse {
    pub fn push(
        &mut self,
        mut bytes: &[u8],
        limit: usize,
        sink: &mut impl FnMut(Frame<'_>),
    ) -> Result<(), EventTooLarge> {
        while let Some((&first, after_first)) = bytes.split_first() {
            if std::mem::take(&mut self.after_carriage_return) && first == b'\n' {
                bytes = after_first;
                continue;
            }
            if self.is_between_events()
                && let Some((frame, rest)) =
                    whole_event(bytes).filter(|(_, rest)| bytes.len() - rest.len() <= limit)
            {
                sink(frame);
                bytes = rest;
                continue;
            }
            let end = if first == b'\n' { Some(0) } else { memchr::memchr2(b'\n', b'\r', bytes) };
            let (piece, ending) = bytes.split_at(end.unwrap_or(bytes.len()));
            if self.data.len() + self.stray.len() + self.line.len() + piece.len() > limit {
                return Err(EventTooLarge);
            }
            let Some((&line_end, after)) = ending.split_first() else {
                self.line.extend_from_slice(piece);
                break;
            };
            self.end_line(piece, sink);
            (self.after_carriage_return, bytes) = (line_end == b'\r', after);
        }
        Ok(())
    }

    #[inline]
    pub fn is_between_events(&self) -> bool {
        self.line.len() + self.name.len() + self.id.len() + self.data.len() + self.stray.len() == 0
    }

    #[inline]
    pub fn next_possible_end(&self, bytes: &[u8]) -> Option<usize> {
        let event = whole_event(bytes).filter(|_| self.is_between_events()).map(|(_, rest)| rest);
        let line = || whole_line(bytes).map(|(_, rest)| bytes.len() - rest.len());
        let lone_return = || memchr::memchr(b'\r', bytes).map(|at| at + 1);
        event.map(|rest| bytes.len() - rest.len()).or_else(line).or_else(lone_return)
    }

    pub fn finish(&mut self, sink: &mut impl FnMut(Frame<'_>)) {
        if !self.line.is_empty() {
            self.end_line(b"", sink);
        }
        self.dispatch(Condition::Unterminated, sink);
    }

    fn end_line(&mut self, last_piece: &[u8], sink: &mut impl FnMut(Frame<'_>)) {
        if self.line.is_empty() {
            return self.read_line(last_piece, sink);
        }
        let mut line = std::mem::take(&mut self.line);
        line.extend_from_slice(last_piece);
        self.read_line(&line, sink);
        line.clear();
        self.line = line;
    }

    fn read_line(&mut self, line: &[u8], sink: &mut impl FnMut(Frame<'_>)) {
        let line = line.trim_ascii_start();
        if line.is_empty() {
            return self.dispatch(Condition::Whole, sink);
        }
        match field(line) {
            Ok((_, (b"data", value))) => {
                self.data.extend_from_slice(value);
                self.data.push(b'\n');
            }
            // llama.cpp reports a failure so.
            Ok((_, (b"error", value))) if !value.is_empty() => {
                sink(Frame::whole(b"error", value));
            }
            Ok((_, (b"event", value))) => value.trim_ascii().clone_into(&mut self.name),
            Ok((_, (b"id", value))) => value.clone_into(&mut self.id),
            Ok((_, (name, _))) if !is_damaged_data(name) => {}
            _ if self.stray.is_empty() && !line.iter().any(|byte| matches!(byte, b'{' | b'}' | b'[')) => {}
            _ => {
                self.stray.extend_from_slice(line);
                self.stray.push(b'\n');
            }
        }
    }

    fn dispatch(&mut self, condition: Condition, sink: &mut impl FnMut(Frame<'_>)) {
        if !self.stray.is_empty() {
            sink(Frame { condition, ..Frame::whole(b"", &self.stray) });
        }
        if !self.data.is_empty() || !self.id.is_empty() {
            sink(Frame { name: &self.name, id: &self.id, data: &self.data, condition });
        }
        self.name.clear();
        self.id.clear();
        self.data.clear();
        self.stray.clear();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const PIECES: [&str; 10] =
        ["data: ", "data:", "event: ", "x ", "{}", ": c", "\n", "\n\n", "\r\n\r\n", "\r"];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn events_that_are_not_copied_are_those_that_are(pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..12), limit in 24..60usize) {
            let body = format!("event: a\ndata: 1\n\n{}", pieces.concat()).into_bytes();
            let read = |size| {
                let (mut sse, mut frames, mut borrowed) = (Sse::default(), Vec::new(), 0);
                let mut sink = |frame: Frame<'_>| {
                    borrowed += usize::from(body.as_ptr_range().contains(&frame.data.as_ptr()));
                    frames.push((frame.name.to_vec(), frame.data.trim_ascii().to_vec()));
                };
                let fits = body.chunks(size).all(|chunk| sse.push(chunk, limit, &mut sink).is_ok());
                ((fits, frames), borrowed)
            };
            let ((fast, borrowed), (plain, none)) = (read(body.len()), read(1));
            prop_assert!(borrowed > 0 && none == 0);
            prop_assert_eq!(fast, plain);
        }
    }
}

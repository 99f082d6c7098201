//! AWS's binary event stream. Each event is handed on as the AWS SDKs yield it: `{"<type>": payload}`.
//!
//! A frame is its length, its headers' length, a CRC-32 of those two, the headers, the payload, and a
//! CRC-32 of all before it.

use nom::multi::length_data;
use nom::number::complete::{be_u8, be_u16};
use nom::{IResult, Parser as _, bytes::complete::take, combinator::fail};

use super::{Condition, EventTooLarge, Frame, aws_event};
use crate::stream::checksum::crc32;

const PRELUDE_BYTES: usize = 12;
const CHECKSUM_BYTES: usize = 4;
pub(super) const TELLING_BYTES: usize = 6;

/// Headers are at most 128 KiB, so their length begins with two bytes that no text has.
pub(super) fn begins(head: &[u8]) -> bool {
    matches!(head, [_, _, _, _, 0, 0..=2])
}

#[derive(Clone, Debug, Default)]
pub(super) struct AwsFrames {
    /// The start of a frame whose end has not come.
    held: Vec<u8>,
    /// A length was damaged, so no later frame can be found.
    is_lost: bool,
    event: Vec<u8>,
}

fn number_at(bytes: &[u8], at: usize) -> usize {
    bytes[at..at + 4].iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

/// Whether the bytes end in the checksum of the rest.
fn is_intact(bytes: &[u8]) -> bool {
    let end = bytes.len() - CHECKSUM_BYTES;
    crc32(&bytes[..end]) as usize == number_at(bytes, end)
}

/// A header's name and value.
fn header(bytes: &[u8]) -> IResult<&[u8], (&[u8], &[u8])> {
    let (rest, (name, kind)) = (length_data(be_u8), be_u8).parse(bytes)?;
    let (rest, value) = match (kind, [0usize, 0, 1, 2, 4, 8, 0, 0, 8, 16].get(usize::from(kind))) {
        (6 | 7, _) => length_data(be_u16).parse(rest),
        (_, Some(&len)) => take(len).parse(rest),
        (_, None) => fail().parse(rest),
    }?;
    Ok((rest, (name, value)))
}

fn find_headers<'a, const N: usize>(mut bytes: &'a [u8], names: [&str; N]) -> Option<[&'a [u8]; N]> {
    let mut values = [&bytes[..0]; N];
    while !bytes.is_empty() {
        let (rest, (name, value)) = header(bytes).ok()?;
        if let Some(at) = names.iter().position(|wanted| wanted.as_bytes() == name) {
            values[at] = value;
        }
        bytes = rest;
    }
    Some(values)
}

fn damaged<'a>(data: &'a [u8], reason: &'static str) -> Frame<'a> {
    Frame { condition: Condition::Damaged(reason), ..Frame::whole(b"", data) }
}

impl AwsFrames {
    pub fn push(
        &mut self,
        mut bytes: &[u8],
        limit: usize,
        sink: &mut impl FnMut(Frame<'_>),
    ) -> Result<(), EventTooLarge> {
        while !bytes.is_empty() && !self.is_lost {
            let had_its_prelude = self.held.len() >= PRELUDE_BYTES;
            let wanted = self.wanted();
            let (piece, rest) = bytes.split_at(bytes.len().min(wanted - self.held.len()));
            self.held.extend_from_slice(piece);
            bytes = rest;
            if self.held.len() == wanted && had_its_prelude {
                sink(read(&self.held, &mut self.event));
                self.held.clear();
            } else if self.held.len() == wanted {
                self.check_prelude(limit, sink)?;
            }
        }
        Ok(())
    }

    fn check_prelude(&mut self, limit: usize, sink: &mut impl FnMut(Frame<'_>)) -> Result<(), EventTooLarge> {
        let (len, headers_len) = (number_at(&self.held, 0), number_at(&self.held, 4));
        let fault = match len.checked_sub(PRELUDE_BYTES + CHECKSUM_BYTES) {
            _ if !is_intact(&self.held) => "the checksum of its length is wrong, so no more can be read",
            _ if len > limit => return Err(EventTooLarge),
            Some(room) if headers_len <= room => return Ok(()),
            _ => "its lengths contradict each other, so no more can be read",
        };
        self.is_lost = true;
        sink(damaged(&std::mem::take(&mut self.held), fault));
        Ok(())
    }

    pub fn is_between_events(&self) -> bool {
        self.held.is_empty()
    }

    /// Those of the prelude, or else of the frame.
    pub fn missing_bytes(&self) -> Option<usize> {
        (!self.is_lost).then(|| self.wanted() - self.held.len())
    }

    fn wanted(&self) -> usize {
        if self.held.len() >= PRELUDE_BYTES { number_at(&self.held, 0) } else { PRELUDE_BYTES }
    }

    pub fn finish(&mut self, sink: &mut impl FnMut(Frame<'_>)) {
        if !self.held.is_empty() {
            sink(Frame { condition: Condition::Torn, ..Frame::whole(b"", &std::mem::take(&mut self.held)) });
        }
    }
}

/// `frame` is whole, and its prelude has been checked.
fn read<'a>(frame: &'a [u8], event: &'a mut Vec<u8>) -> Frame<'a> {
    let (headers, payload) = frame[PRELUDE_BYTES..frame.len() - CHECKSUM_BYTES].split_at(number_at(frame, 4));
    let names = [":message-type", ":event-type", ":exception-type", ":error-code", ":error-message"];
    match find_headers(headers, names) {
        _ if !is_intact(frame) => damaged(payload, "its checksum is wrong"),
        Some([b"exception", _, kind, ..]) => aws_event::failure(kind, payload, event),
        Some([b"error", _, _, code, message]) => aws_event::failure(code, message, event),
        Some([b"event" | b"", kind @ [_, ..], ..]) if !kind.contains(&b'"') => {
            let payload = if payload.is_empty() { b"{}" } else { payload };
            event.clear();
            [b"{\"", kind, b"\":", payload, b"}"].iter().for_each(|piece| event.extend_from_slice(piece));
            Frame::whole(b"", event)
        }
        _ => damaged(payload, "its headers name no event"),
    }
}

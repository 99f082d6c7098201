//! The fast path: a payload that is an earlier one, byte for byte, but for its piece of text.
//!
//! A long call or answer is thousands of such payloads. Once one has been decoded in full, and was
//! nothing but a delta, the next is compared with it instead. Any surprise falls back to decoding.

use std::ops::Range;

use smallvec::SmallVec;

use super::dialect::{Channel, Delta, Repeatable};
use super::event::Key;
use super::framing::Frame;
use super::payload::{Label, Piece, string_end};

/// These bound the templates' memory at a few megabytes. Real deltas are under 1 KB.
const LONGEST_PAYLOAD: usize = 2048;
const MOST_TEMPLATES: usize = 2048;
/// Calls that take turns come in the order in which they were first seen, so few need trying.
const TRIES: usize = 4;

#[derive(Clone, Copy, Debug)]
enum Hole {
    Text,
    Sequence,
    Noise,
}

#[derive(Clone, Debug, Default)]
struct Template {
    name: Vec<u8>,
    payload: Vec<u8>,
    holes: SmallVec<[(Range<usize>, Hole); 4]>,
    channel: Channel,
    index: Option<Label>,
    call_id: String,
    call_name: String,
}

/// One template for each call, and one each for text and thinking.
#[derive(Clone, Debug, Default)]
pub(super) struct Templates {
    /// Those beyond `known` only keep their buffers.
    templates: Vec<Template>,
    known: usize,
    last_used: usize,
    window: Window,
}

/// What a payload has in a template's holes.
#[derive(Default)]
struct Filling {
    text: Range<usize>,
    has_escapes: bool,
    sequence: Option<u64>,
}

/// Anthropic pads each event with a varying number of spaces before its last brace.
#[inline]
fn without_last_brace(payload: &[u8]) -> Option<&[u8]> {
    let payload = payload.strip_suffix(b"}")?;
    // Counting them in one step spares a loop whose end cannot be predicted.
    let spaces =
        |last: &[u8; 16]| (u128::from_le_bytes(*last) ^ u128::from_le_bytes([b' '; 16])).leading_zeros() / 8;
    Some(payload[..payload.len() - payload.last_chunk().map_or(0, spaces) as usize].trim_ascii_end())
}

impl Templates {
    /// Any payload but a delta may change what the dialect makes of the next.
    #[inline]
    pub fn forget(&mut self) {
        (self.known, self.last_used) = (0, 0);
    }

    /// `delta` must come from `frame`.
    pub fn learn(&mut self, frame: Frame<'_>, delta: &Repeatable<'_>) {
        let payload = without_last_brace(frame.data).unwrap_or_default();
        if payload.len() + frame.name.len() > LONGEST_PAYLOAD || self.known == MOST_TEMPLATES {
            return self.forget();
        }
        let is_its_own =
            |template: &Template| (template.channel, template.index) == (delta.channel, delta.index);
        self.last_used = self.templates[..self.known].iter().position(is_its_own).unwrap_or(self.known);
        self.known = self.known.max(self.last_used + 1);
        if self.last_used == self.templates.len() {
            self.templates.push(Template::default());
        }
        let template = &mut self.templates[self.last_used];
        let [first, second] = delta.noise;
        let holes = [
            (first, Hole::Noise),
            (delta.sequence, Hole::Sequence),
            (delta.text, Hole::Text),
            (second, Hole::Noise),
        ];
        template.holes.clear();
        for (field, hole) in holes.into_iter().filter(|(field, _)| field.is_some()) {
            let place = template.holes.partition_point(|(span, _)| span.start < field.span().start);
            template.holes.insert(place, (field.span(), hole));
        }
        frame.name.clone_into(&mut template.name);
        payload.clone_into(&mut template.payload);
        (template.channel, template.index) = (delta.channel, delta.index);
        for (kept, word) in
            [(&mut template.call_id, delta.call_id.id()), (&mut template.call_name, delta.call_name.word())]
        {
            kept.clear();
            kept.extend(word);
        }
    }

    #[inline]
    pub fn apply<'a>(&'a mut self, frame: Frame<'a>) -> Option<Delta<'a>> {
        let (payload, known) = (without_last_brace(frame.data)?, &self.templates[..self.known]);
        let mut place = self.last_used;
        for _ in 0..known.len().min(TRIES) {
            let template = &known[place];
            if let Some(Filling { text, has_escapes, sequence }) = template.fit(frame.name, payload) {
                self.last_used = place;
                let text = Piece::new(self.window.utf8(payload, text)?, has_escapes);
                let word = |kept: &'a String| Some(kept.as_str()).filter(|kept| !kept.is_empty());
                let key = Key {
                    index: template.index,
                    id: word(&template.call_id),
                    name: word(&template.call_name),
                };
                return Some(Delta { channel: template.channel, key, text, sequence });
            }
            place = if place + 1 == known.len() { 0 } else { place + 1 };
        }
        None
    }
}

impl Template {
    #[inline]
    fn fit(&self, name: &[u8], payload: &[u8]) -> Option<Filling> {
        // glibc's AVX-512 `memcmp` takes a hundred nanoseconds on the dangling pointer of an empty name.
        if !(name.is_empty() && self.name.is_empty()) && name != self.name {
            return None;
        }
        let (mut filling, mut rest, mut matched) = (Filling::default(), payload, 0);
        for (span, hole) in &self.holes {
            rest = rest.strip_prefix(self.payload.get(matched..span.start)?)?;
            let len = match (hole, rest) {
                (Hole::Text, [b'"', ..]) => {
                    let (start, (len, has_escapes)) = (payload.len() - rest.len(), string_end(rest, 1)?);
                    (filling.text, filling.has_escapes) = (start + 1..start + len - 1, has_escapes);
                    len
                }
                (Hole::Noise, [b'"', ..]) => {
                    string_end(rest, 1).filter(|(end, _)| rest[..*end].is_ascii())?.0
                }
                (Hole::Noise, [b'1'..=b'9', ..]) => whole_number(rest).1,
                (Hole::Sequence, [b'1'..=b'9', ..]) => {
                    let (number, len) = whole_number(rest);
                    filling.sequence = Some(number);
                    len
                }
                _ => return None,
            };
            (rest, matched) = (&rest[len..], span.end);
        }
        // It is a brace or nothing after a padded delta, which is not worth a call of `memcmp`.
        let tail = self.payload.get(matched..)?;
        let ends_alike = if tail.len() < 2 { rest.iter().eq(tail) } else { rest == tail };
        (ends_alike && !filling.text.is_empty()).then_some(filling)
    }
}

/// `str::from_utf8` reads 16 aligned bytes in one step, but fewer one by one, and then mispredicts their end.
#[derive(Clone, Debug, Default)]
#[repr(align(8))]
struct Window([u8; 16]);

impl Window {
    #[inline]
    fn utf8<'a>(&'a mut self, payload: &'a [u8], text: Range<usize>) -> Option<&'a str> {
        match (payload[..text.end].last_chunk(), self.0.len().checked_sub(text.len())) {
            (Some(last), Some(start)) if last.is_ascii() => {
                self.0 = *last;
                std::str::from_utf8(&self.0).ok()?.get(start..)
            }
            _ => std::str::from_utf8(&payload[text]).ok(),
        }
    }
}

/// The number that the bytes start with, and its length. It stops at the digits that always fit.
#[inline]
fn whole_number(bytes: &[u8]) -> (u64, usize) {
    let digits = bytes.iter().take(19).take_while(|byte| byte.is_ascii_digit());
    digits.fold((0, 0), |(number, len), digit| (number * 10 + u64::from(digit - b'0'), len + 1))
}

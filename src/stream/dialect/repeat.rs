//! The fast path: an event that is the one before it, byte for byte, but for its fragment.
//!
//! A long call is thousands of such events. Once one has been decoded in full, and did nothing but
//! add a fragment, the next is compared with it instead. Any surprise falls back to full decoding.

use std::ops::Range;

use smallvec::SmallVec;

use super::field::Field;
use crate::json::{plain_run, unescape};
use crate::stream::assembly::CallRef;
use crate::stream::framing::Frame;

/// A dialect's word that the same event with another fragment would go to the same call.
pub(super) struct Repeatable<'a> {
    pub call: CallRef,
    pub fragment: Field<'a>,
    /// Fields that differ from event to event, and that nothing reads.
    pub noise: [Field<'a>; 2],
}

#[derive(Clone, Copy, Debug)]
enum Hole {
    Fragment,
    Noise,
}

#[derive(Debug, Default)]
pub(super) struct Template {
    call: Option<CallRef>,
    name: Vec<u8>,
    payload: Vec<u8>,
    holes: SmallVec<[(Range<usize>, Hole); 3]>,
    fragment: Vec<u8>,
}

/// Anthropic pads each event with a varying number of spaces before its last brace.
fn without_last_brace(payload: &[u8]) -> Option<&[u8]> {
    payload.strip_suffix(b"}").map(<[u8]>::trim_ascii_end)
}

impl Template {
    /// `event` must borrow from `frame`.
    pub fn learn(&mut self, frame: Frame<'_>, event: Option<Repeatable<'_>>) {
        self.call = None;
        let Some((event, payload)) =
            event.filter(|event| event.fragment.starts_with('"')).zip(without_last_brace(frame.data))
        else {
            return;
        };
        let hole = |field: Field<'_>, hole| {
            let start = field.raw()?.as_ptr().addr().checked_sub(payload.as_ptr().addr())?;
            Some((start..start + field.raw()?.len(), hole))
        };
        self.holes.clear();
        self.holes.extend(
            event
                .noise
                .into_iter()
                .filter_map(|field| hole(field, Hole::Noise))
                .chain(hole(event.fragment, Hole::Fragment)),
        );
        self.holes.sort_unstable_by_key(|(span, _)| span.start);
        frame.name.clone_into(&mut self.name);
        payload.clone_into(&mut self.payload);
        self.call = Some(event.call);
    }

    #[inline]
    pub fn apply(&mut self, frame: Frame<'_>) -> Option<(CallRef, &str)> {
        // glibc's AVX-512 `memcmp` takes a hundred nanoseconds on the dangling pointer of an empty name.
        let call = self
            .call
            .filter(|_| (frame.name.is_empty() && self.name.is_empty()) || frame.name == self.name)?;
        let (mut rest, mut matched) = (without_last_brace(frame.data)?, 0);
        for (span, hole) in &self.holes {
            rest = rest.strip_prefix(self.payload.get(matched..span.start)?)?;
            rest = match hole {
                Hole::Fragment => read_string(rest, &mut self.fragment)?,
                Hole::Noise => skip_noise(rest)?,
            };
            matched = span.end;
        }
        let fragment = std::str::from_utf8(&self.fragment).ok().filter(|fragment| !fragment.is_empty())?;
        (Some(rest) == self.payload.get(matched..)).then_some((call, fragment))
    }
}

/// Decodes a string, and returns what follows it.
#[inline]
fn read_string<'a>(bytes: &'a [u8], text: &mut Vec<u8>) -> Option<&'a [u8]> {
    let mut rest = bytes.strip_prefix(b"\"")?;
    text.clear();
    loop {
        let (run, after) = rest.split_at(plain_run(rest));
        text.extend_from_slice(run);
        match after {
            [b'"', after @ ..] => return Some(after),
            [b'\\', b'u', ..] => return read_string_by_serde(bytes, text),
            [b'\\', letter, after @ ..] => {
                text.push(unescape(*letter)? as u8);
                rest = after;
            }
            _ => return None,
        }
    }
}

/// Half of a surrogate pair fails here, and so is left to full decoding.
#[cold]
fn read_string_by_serde<'a>(bytes: &'a [u8], text: &mut Vec<u8>) -> Option<&'a [u8]> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<String>();
    *text = values.next()?.ok()?.into_bytes();
    bytes.get(values.byte_offset()..)
}

/// Skips a whole number or a plain ASCII string.
#[inline]
fn skip_noise(bytes: &[u8]) -> Option<&[u8]> {
    match bytes {
        [b'"', rest @ ..] => {
            let (run, after) = rest.split_at(plain_run(rest));
            after.strip_prefix(b"\"").filter(|_| run.is_ascii())
        }
        [b'1'..=b'9', rest @ ..] => {
            Some(&rest[rest.iter().take_while(|byte| byte.is_ascii_digit()).count()..])
        }
        _ => None,
    }
}

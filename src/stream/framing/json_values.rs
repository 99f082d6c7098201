//! Bare JSON objects: JSON Lines, one whole response, or Gemini's array of chunks.
//!
//! It only counts brackets to find where each object ends; the dialect judges what is inside.

use super::{Condition, EventTooLarge, Frame};
use crate::stream::payload::string_end;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Place {
    #[default]
    Between,
    Object,
    String,
    Escape,
    /// A line that is no object, such as `[DONE]` or a damaged one.
    OtherLine,
}

#[derive(Clone, Debug, Default)]
pub(super) struct JsonValues {
    place: Place,
    depth: usize,
    value: Vec<u8>,
    /// Whether the object's first line held its brace alone, as indented JSON does.
    is_indented: Option<bool>,
    has_dispatched: bool,
}

/// An object on one line that is all there, and so needs no copy, and what follows it.
#[inline]
fn whole_line(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (mut at, mut depth) = (1, usize::from(bytes.starts_with(b"{")));
    while depth > 0 {
        at += 1;
        match bytes.get(at - 1)? {
            b'"' => at = string_end(bytes, at)?.0,
            b'{' => depth += 1,
            b'}' if depth == 1 => return Some(bytes.split_at(at)),
            b'}' => depth -= 1,
            b'\n' | b'\r' => return None,
            _ => {}
        }
    }
    None
}

impl JsonValues {
    pub fn push(
        &mut self,
        mut bytes: &[u8],
        limit: usize,
        sink: &mut impl FnMut(Frame<'_>),
    ) -> Result<(), EventTooLarge> {
        while let Some((&byte, rest)) = bytes.split_first() {
            if self.place == Place::Between
                && let Some((object, rest)) = whole_line(bytes).filter(|(object, _)| object.len() <= limit)
            {
                sink(Frame::whole(b"", object));
                (self.has_dispatched, bytes) = (true, rest);
                continue;
            }
            self.read(byte, sink);
            bytes = rest;
            if self.value.len() > limit {
                return Err(EventTooLarge);
            }
        }
        Ok(())
    }

    pub fn is_between_events(&self) -> bool {
        self.place == Place::Between
    }

    pub fn finish(&mut self, sink: &mut impl FnMut(Frame<'_>)) {
        let is_whole = self.place == Place::OtherLine;
        self.dispatch(if is_whole { Condition::Whole } else { Condition::Unterminated }, sink);
    }

    #[inline]
    fn read(&mut self, byte: u8, sink: &mut impl FnMut(Frame<'_>)) {
        let is_line_end = matches!(byte, b'\n' | b'\r');
        match (self.place, byte) {
            (Place::Between, b'{') => (self.place, self.depth) = (Place::Object, 1),
            (Place::Between, b'[' | b']' | b',' | b' ' | b'\t' | b'\n' | b'\r') => return,
            (Place::Between, _) => self.place = Place::OtherLine,
            // No string spans lines, so a damaged line costs only itself.
            (Place::OtherLine | Place::String | Place::Escape, _) if is_line_end => {
                return self.dispatch(Condition::Whole, sink);
            }
            (Place::String, b'"') => self.place = Place::Object,
            (Place::String, b'\\') => self.place = Place::Escape,
            (Place::Escape, _) | (Place::Object, b'"') => self.place = Place::String,
            (Place::Object, b'{') if self.starts_the_next_line() => {
                self.dispatch(Condition::Whole, sink);
                (self.place, self.depth) = (Place::Object, 1);
            }
            (Place::Object, b'{') => self.depth += 1,
            (Place::Object, b'}') if self.depth == 1 => {
                self.value.push(byte);
                return self.dispatch(Condition::Whole, sink);
            }
            (Place::Object, b'}') => self.depth -= 1,
            (Place::Object, _) if is_line_end && self.is_indented.is_none() => {
                self.is_indented = Some(self.value.trim_ascii_end() == b"{");
            }
            _ => {}
        }
        self.value.push(byte);
    }

    fn starts_the_next_line(&self) -> bool {
        // A body's first value may be a whole response, with its lines broken anywhere.
        let may_be_nested =
            || !self.has_dispatched && matches!(self.value.trim_ascii_end().last(), Some(b'[' | b',' | b':'));
        self.is_indented == Some(false)
            && matches!(self.value.last(), Some(b'\n' | b'\r'))
            && !may_be_nested()
    }

    fn dispatch(&mut self, condition: Condition, sink: &mut impl FnMut(Frame<'_>)) {
        // The sentinel's bracket was passed over as the start of an array.
        let data = if self.value.trim_ascii_end() == b"DONE]" { b"[DONE]" } else { &self.value[..] };
        if !data.is_empty() {
            sink(Frame { condition, ..Frame::whole(b"", data) });
        }
        self.value.clear();
        (self.place, self.is_indented, self.has_dispatched) = (Place::Between, None, true);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const PIECES: [&str; 10] = ["{", "}", "\"", "\\", "n", ":", "[", "\n", "{\"a\":{}}", "é"];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn objects_that_are_not_copied_are_those_that_are(pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..14), limit in 2..20usize) {
            let body = format!("{{}}{}", pieces.concat()).into_bytes();
            let read = |size| {
                let (mut values, mut frames, mut borrowed) = (JsonValues::default(), Vec::new(), 0);
                let mut sink = |frame: Frame<'_>| {
                    borrowed += usize::from(body.as_ptr_range().contains(&frame.data.as_ptr()));
                    frames.push(frame.data.to_vec());
                };
                let fits = body.chunks(size).all(|chunk| values.push(chunk, limit, &mut sink).is_ok());
                ((fits, frames), borrowed)
            };
            let ((fast, borrowed), (plain, none)) = (read(body.len()), read(1));
            prop_assert!(borrowed > 0 && none == 0);
            prop_assert_eq!(fast, plain);
        }
    }
}

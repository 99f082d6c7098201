//! Bare JSON objects: JSON Lines, one whole response, or Gemini's array of chunks.
//!
//! It only counts brackets to find where each object ends; the dialect judges what is inside.

use super::{EventTooLarge, Frame};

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

#[derive(Debug, Default)]
pub(super) struct JsonValues {
    place: Place,
    depth: usize,
    value: Vec<u8>,
    /// Whether the object's first line held its brace alone, as indented JSON does.
    is_indented: Option<bool>,
    has_dispatched: bool,
}

impl JsonValues {
    pub fn push(
        &mut self,
        bytes: &[u8],
        limit: usize,
        sink: &mut impl FnMut(Frame<'_>),
    ) -> Result<(), EventTooLarge> {
        for &byte in bytes {
            self.read(byte, sink);
            if self.value.len() > limit {
                return Err(EventTooLarge);
            }
        }
        Ok(())
    }

    pub fn finish(&mut self, sink: &mut impl FnMut(Frame<'_>)) {
        self.dispatch(self.place != Place::OtherLine, sink);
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
                return self.dispatch(false, sink);
            }
            (Place::String, b'"') => self.place = Place::Object,
            (Place::String, b'\\') => self.place = Place::Escape,
            (Place::Escape, _) | (Place::Object, b'"') => self.place = Place::String,
            (Place::Object, b'{') if self.starts_the_next_line() => {
                self.dispatch(false, sink);
                (self.place, self.depth) = (Place::Object, 1);
            }
            (Place::Object, b'{') => self.depth += 1,
            (Place::Object, b'}') if self.depth == 1 => {
                self.value.push(byte);
                return self.dispatch(false, sink);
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

    fn dispatch(&mut self, unterminated: bool, sink: &mut impl FnMut(Frame<'_>)) {
        // The sentinel's bracket was passed over as the start of an array.
        let data = if self.value.trim_ascii_end() == b"DONE]" { b"[DONE]" } else { &self.value[..] };
        if !data.is_empty() {
            sink(Frame { name: b"", data, unterminated });
        }
        self.value.clear();
        (self.place, self.is_indented, self.has_dispatched) = (Place::Between, None, true);
    }
}

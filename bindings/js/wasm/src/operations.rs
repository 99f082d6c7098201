//! A value's changes as 16-bit words, which `src/reader/operations.ts` applies.
//!
//! A word has an operation in its low four bits. A text follows as its length in two words and its units.
//! So does a number, which the parser keeps as text.

use jsofar::{Change, Kind, Mark, Partial, Segment};

use crate::protocol::{KEY_SLOTS, OPEN, Op};

const LONGEST_KEY_KEPT: usize = 64;

pub struct Output {
    pub words: Vec<u16>,
    keys: Vec<String>,
}

impl Output {
    pub const fn new() -> Self {
        Self { words: Vec::new(), keys: Vec::new() }
    }

    #[inline]
    pub fn op(&mut self, op: Op, detail: u16) {
        self.words.push(op as u16 | detail);
    }

    pub fn text(&mut self, text: &str) {
        let start = self.words.len();
        self.words.extend([0, 0]);
        match text.is_ascii() {
            true => self.words.extend(text.bytes().map(u16::from)),
            false => self.words.extend(text.encode_utf16()),
        }
        let len = self.words.len() - start - 2;
        (self.words[start], self.words[start + 1]) = (len as u16, (len >> 16) as u16);
    }

    /// Slot 0 is for keys that are not worth keeping.
    pub fn key(&mut self, key: &str) {
        self.keys.resize_with(KEY_SLOTS, String::new);
        let hash = || key.bytes().fold(0_usize, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
        let slot = if (1..=LONGEST_KEY_KEPT).contains(&key.len()) { 1 + hash() % (KEY_SLOTS - 1) } else { 0 };
        if slot > 0 && self.keys[slot] == key {
            return self.op(Op::Key, (slot as u16) << 4);
        } else if slot > 0 {
            key.clone_into(&mut self.keys[slot]);
        }
        self.op(Op::NewKey, (slot as u16) << 4);
        self.text(key);
    }

    /// Gives how many values it leaves open.
    fn value(&mut self, value: Partial<'_>) -> usize {
        let open = if value.is_complete() { 0 } else { OPEN as u16 };
        let mut open_inside = 0;
        match value.kind() {
            Kind::Bool => self.op(if value.as_bool() == Some(true) { Op::True } else { Op::False }, open),
            Kind::Number => {
                self.op(Op::Number, 0);
                self.text(value.as_number_str().unwrap_or_default());
            }
            Kind::String => {
                self.op(Op::String, open);
                self.text(value.as_str().unwrap_or_default());
            }
            Kind::Array => {
                self.op(Op::Array, 0);
                open_inside = value.elements().map(|element| self.value(element)).sum();
            }
            Kind::Object => {
                self.op(Op::Object, 0);
                open_inside = self.members(value);
            }
            _ => self.op(Op::Null, open),
        }
        if value.is_complete() && matches!(value.kind(), Kind::Array | Kind::Object) {
            self.op(Op::Close, 0);
        }
        open_inside + usize::from(!value.is_complete())
    }

    /// A repeated key's open value has the place of the first, but must come last.
    fn members(&mut self, object: Partial<'_>) -> usize {
        let mut open = None;
        for (index, (key, member)) in object.entries().enumerate() {
            if member.is_complete() {
                self.key(key);
                self.value(member);
            } else if open.replace((key, member)).is_none() && index + 1 < object.len() {
                self.key(key);
                self.op(Op::Null, 0);
            }
        }
        open.map_or(0, |(key, member)| {
            self.key(key);
            self.value(member)
        })
    }
}

/// How much of one value JavaScript has been told.
#[derive(Default)]
pub struct Told {
    mark: Mark,
    open: usize,
}

impl Told {
    pub fn catch_up(&mut self, value: Partial<'_>, out: &mut Output) {
        let mut has_completions = false;
        for change in value.changes_since(std::mem::replace(&mut self.mark, value.mark())) {
            match change {
                Change::Appended { text, .. } => {
                    out.op(Op::Append, 0);
                    out.text(text);
                }
                Change::Added { path, value, .. } | Change::Replaced { path, value, .. } => {
                    self.close_down_to(path.segments().len(), out);
                    if let Some(Segment::Key(key)) = path.last() {
                        out.key(key);
                    }
                    self.open += out.value(value);
                }
                _ => has_completions = true,
            }
        }
        if has_completions {
            self.close_down_to(value.open_paths().count(), out);
        }
        out.op(Op::End, 0);
    }

    fn close_down_to(&mut self, depth: usize, out: &mut Output) {
        (depth..std::mem::replace(&mut self.open, depth)).for_each(|_| out.op(Op::Close, 0));
    }
}

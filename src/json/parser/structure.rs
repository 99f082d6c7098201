//! Containers, keys, separators and the three literals.

use super::leniency::{Fence, LeniencyKind};
use super::{Frame, Parser, State};
use crate::json::error::{ErrorKind, Printable, clip};
use crate::json::members::{NARROW, cheap_key_hash};
use crate::json::tape::{Kind, Node};
use crate::options::DuplicateKeys;

#[inline]
pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\t' | b'\r')
}

impl Parser {
    #[inline]
    pub(super) fn before_value(&mut self, delta: &str, byte: u8, at: usize) -> usize {
        match byte {
            b' ' | b'\n' | b'\t' | b'\r' => at + 1,
            b'"' => {
                self.string_start = self.tape.text_len();
                self.add_node(Kind::String, self.string_start);
                self.state = State::String;
                self.string(delta, at + 1)
            }
            b'-' | b'0'..=b'9' => self.start_number(delta, byte, at),
            b'{' => self.open(Kind::Object, State::FirstKey, State::AfterMember, at),
            b'[' => self.open(Kind::Array, State::FirstElement, State::AfterElement, at),
            b't' => self.start_literal(Kind::Bool, b"true", delta, at),
            b'f' => self.start_literal(Kind::Bool, b"false", delta, at),
            b'n' => self.start_literal(Kind::Null, b"null", delta, at),
            b']' if self.state == State::FirstElement => self.close(at),
            b']' if self.state == State::NextElement => self.close_after_comma(byte, at),
            b'`' if self.state == State::Root && self.options.lenient && self.fence == Fence::None => {
                self.open_fence(at)
            }
            _ => self.fail_unexpected(byte, at),
        }
    }

    #[inline]
    pub(super) fn before_key(&mut self, delta: &str, byte: u8, at: usize) -> usize {
        match byte {
            b'"' => {
                self.key_start = self.tape.text_len();
                self.in_key = true;
                self.state = State::String;
                self.string(delta, at + 1)
            }
            b' ' | b'\n' | b'\t' | b'\r' => at + 1,
            b'}' if self.state == State::FirstKey => self.close(at),
            b'}' => self.close_after_comma(byte, at),
            _ => self.fail_unexpected(byte, at),
        }
    }

    #[inline]
    pub(super) fn end_key(&mut self, at: usize) -> usize {
        self.in_key = false;
        self.state = State::Colon;
        self.value_start = self.tape.text_len();
        let bit = 1 << cheap_key_hash(&self.tape.text.as_bytes()[self.key_start as usize..]);
        let may_repeat = self.frame.key_filter & bit != 0;
        self.frame.key_filter |= bit;
        if may_repeat { self.check_repeat(at) } else { at + 1 }
    }

    #[inline(never)]
    fn check_repeat(&mut self, at: usize) -> usize {
        let key = self.newest_key();
        if self.options.duplicate_keys == DuplicateKeys::Last
            || self.tape.find_member(self.tape.open, key).is_none()
        {
            return at + 1;
        }
        let reason = format!("the key \"{}\" is repeated", Printable(&clip(key, 80)));
        self.fail(ErrorKind::DuplicateKey, reason, at)
    }

    #[inline]
    pub(super) fn newest_key(&self) -> &str {
        &self.tape.text[self.key_start as usize..self.value_start as usize]
    }

    #[inline]
    pub(super) fn colon(&mut self, byte: u8, at: usize) -> usize {
        if byte == b':' {
            self.state = State::MemberValue;
        } else if !is_space(byte) {
            return self.fail_unexpected(byte, at);
        }
        at + 1
    }

    #[inline]
    pub(super) fn after_child(&mut self, byte: u8, at: usize, next: State, closer: u8) -> usize {
        if byte == b',' {
            self.state = next;
        } else if byte == closer {
            return self.close(at);
        } else if !is_space(byte) {
            return self.fail_unexpected(byte, at);
        }
        at + 1
    }

    pub(super) fn after_root(&mut self, byte: u8, at: usize) -> usize {
        match byte {
            _ if is_space(byte) => at + 1,
            b'`' if self.fence == Fence::Inside => self.close_fence(at),
            _ => self.fail_byte(ErrorKind::TrailingText, byte, at),
        }
    }

    /// Makes a value appear in the open container, and leaves it open.
    #[inline(always)]
    pub(super) fn add_node(&mut self, kind: Kind, start: u32) {
        let parent = self.tape.open;
        let siblings = self.tape.nodes.get_mut(parent as usize).map_or(0, |container| {
            container.len += 1;
            container.len - 1
        });
        let is_member = self.frame.after_child == State::AfterMember;
        self.tape.push(Node::open(kind, parent, if is_member { self.key_start } else { siblings }, start));
        if is_member & ((siblings >= NARROW) | (self.options.duplicate_keys == DuplicateKeys::Last)) {
            self.tape.index_newest_member();
        }
    }

    #[inline]
    pub(super) fn end_scalar(&mut self) {
        self.tape.close_scalar();
        self.state = self.frame.after_child;
    }

    #[inline]
    fn open(&mut self, kind: Kind, first: State, after_child: State, at: usize) -> usize {
        if self.outer_frames.len() >= self.options.max_depth {
            let reason = format!("nesting is over the limit of {} (max_depth)", self.options.max_depth);
            return self.fail(ErrorKind::DepthLimit, reason, at);
        }
        self.add_node(kind, self.tape.text_len());
        self.outer_frames.push(self.frame);
        self.frame = Frame { after_child, key_filter: 0 };
        self.state = first;
        at + 1
    }

    #[inline]
    fn close(&mut self, at: usize) -> usize {
        self.tape.close_container();
        self.frame = self.outer_frames.pop().unwrap_or(self.frame);
        self.state = self.frame.after_child;
        at + 1
    }

    #[cold]
    fn close_after_comma(&mut self, closer: u8, at: usize) -> usize {
        if !self.options.lenient {
            let reason = format!("a trailing comma before '{}'", char::from(closer));
            return self.fail(ErrorKind::UnexpectedByte, reason, at);
        }
        self.note_leniency(LeniencyKind::TrailingComma, at);
        self.close(at)
    }

    #[inline]
    fn start_literal(&mut self, kind: Kind, word: &'static [u8], delta: &str, at: usize) -> usize {
        self.add_node(kind, self.tape.text_len());
        self.tape.nodes[self.tape.open as usize].len = u32::from(word[0] == b't');
        self.literal_rest = &word[1..];
        self.state = State::Literal;
        self.literal(delta, at + 1)
    }

    #[inline]
    pub(super) fn literal(&mut self, delta: &str, mut at: usize) -> usize {
        while let Some((&expected, rest)) = self.literal_rest.split_first() {
            match delta.as_bytes().get(at) {
                Some(&byte) if byte == expected => (self.literal_rest, at) = (rest, at + 1),
                Some(&byte) => return self.fail_unexpected(byte, at),
                None => return at,
            }
        }
        self.end_scalar();
        at
    }
}

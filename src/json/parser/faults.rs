//! Wording an error, and finding its place.

use super::leniency::Fence;
use super::{Parser, State};
use crate::json::error::{Error, ErrorKind};
use crate::json::path::{Path, push_pointer_key};
use crate::json::tape::NO_NODE;

impl Parser {
    /// Stops the parser at `at` in the current delta, and returns an offset past any delta.
    #[cold]
    #[inline(never)]
    pub(super) fn fail(&mut self, kind: ErrorKind, reason: String, at: usize) -> usize {
        self.error = Some(Error::new(kind, reason, self.offset + at, self.pointer()));
        self.state = State::Failed;
        usize::MAX
    }

    #[cold]
    pub(super) fn fail_unexpected(&mut self, byte: u8, at: usize) -> usize {
        self.fail_byte(ErrorKind::UnexpectedByte, byte, at)
    }

    #[cold]
    #[inline(never)]
    pub(super) fn fail_byte(&mut self, kind: ErrorKind, byte: u8, at: usize) -> usize {
        let found = match byte {
            b'`' if self.state == State::Root => "a Markdown code fence ('`')".to_owned(),
            b' '..=b'~' => format!("'{}'", char::from(byte)),
            0x80.. => "a non-ASCII byte".to_owned(),
            _ => format!("U+{byte:04X}"),
        };
        let reason = match kind {
            ErrorKind::TrailingText => format!("{found} after the end of the value"),
            ErrorKind::InvalidEscape => format!("an invalid escape with {found}"),
            ErrorKind::InvalidNumber => format!("an invalid number with {found}"),
            _ => format!("expected {}, found {found}", self.expectation()),
        };
        self.fail(kind, reason, at)
    }

    pub(super) fn expectation(&self) -> &'static str {
        match self.state {
            State::String | State::Backslash | State::UnicodeEscape | State::SplitCharacter
                if self.in_key =>
            {
                "the rest of a key"
            }
            State::String | State::Backslash | State::UnicodeEscape | State::SplitCharacter => {
                "the rest of a string"
            }
            State::Number => "the rest of a number, or what follows it",
            State::Literal => "the rest of true, false or null",
            State::Root | State::NextElement | State::MemberValue => "a value",
            State::FirstElement => "a value or ']'",
            State::AfterElement => "',' or ']'",
            State::FirstKey => "a key in double quotes or '}'",
            State::NextKey => "a key in double quotes",
            State::Colon => "':'",
            State::AfterMember => "',' or '}'",
            State::Fence if matches!(self.fence, Fence::Opening(_)) => "``` or ```json, then a value",
            State::Fence | State::AfterRoot => "a closing ```",
            State::Failed => "nothing",
        }
    }

    /// The open value's pointer, with one more step for a child that is due but has no node yet.
    fn pointer(&self) -> String {
        let open = self.tape.open;
        if open == NO_NODE {
            return String::new();
        }
        let mut pointer = Path::new(&self.tape, 0, open).to_string();
        let in_object = self.frame.after_child == State::AfterMember;
        match self.state {
            State::Colon | State::MemberValue | State::Number if in_object => {
                push_pointer_key(&mut pointer, self.newest_key());
            }
            State::FirstElement | State::NextElement | State::Number => {
                pointer += &format!("/{}", self.tape.node(open).len);
            }
            _ => {}
        }
        pointer
    }
}

//! What the parser knows before the tape does, for early verdicts.

use super::{Parser, State};
use crate::json::path::Segment;
use crate::options::DuplicateKeys;

/// A value that is certain to come: its key is whole, a comma has called for it, or it is a number
/// that has begun.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pending<'a> {
    /// `None` for the root.
    pub segment: Option<Segment<'a>>,
    pub is_number: bool,
}

/// Changes when a value appears or a container closes, and at the events of the constants.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Milestone {
    text: u64,
    /// Packed, to compare without branching.
    progress: u64,
}

impl Milestone {
    pub const VALUE_PENDING: u64 = 1;
    pub const NUMBER_PENDING: u64 = 2;
    pub const SCALAR_ENDED: u64 = 4;

    #[inline]
    pub fn differs_from(self, other: Self, ignored: u64) -> bool {
        (self.text ^ other.text) | ((self.progress ^ other.progress) & !ignored) != 0
    }

    #[inline]
    pub fn is_of_the_same_text_as(self, other: Self) -> bool {
        self.text == other.text
    }
}

impl Parser {
    #[inline]
    fn events(&self) -> u64 {
        let events = match self.state {
            State::Number => Milestone::VALUE_PENDING | Milestone::NUMBER_PENDING | Milestone::SCALAR_ENDED,
            State::Colon | State::MemberValue | State::NextElement => {
                Milestone::VALUE_PENDING | Milestone::SCALAR_ENDED
            }
            State::String
            | State::Backslash
            | State::UnicodeEscape
            | State::SplitCharacter
            | State::Literal => 0,
            _ => Milestone::SCALAR_ENDED,
        };
        events | (u64::from(self.in_key) * Milestone::SCALAR_ENDED)
    }

    #[inline]
    pub(crate) fn milestone(&self) -> Milestone {
        let progress =
            u64::from(self.tape.node_count()) << 32 | (self.outer_frames.len() as u64) << 3 | self.events();
        Milestone { text: self.tape.identity.0, progress }
    }

    /// Grows with every character of a string.
    #[inline]
    pub(crate) fn decoded_len(&self) -> usize {
        self.tape.text.len()
    }

    #[inline]
    pub(crate) fn pending(&self) -> Option<Pending<'_>> {
        let may_be_trailing_comma = self.options.lenient && self.state == State::NextElement;
        (self.events() & Milestone::VALUE_PENDING != 0 && !may_be_trailing_comma).then(|| Pending {
            segment: match self.frame.after_child {
                State::AfterMember => Some(Segment::Key(self.newest_key())),
                State::AfterElement => Some(Segment::Index(self.tape.node(self.tape.open).len as usize)),
                _ => None,
            },
            is_number: self.state == State::Number,
        })
    }

    /// Inside an object, the key of the value that is to come.
    #[inline]
    pub(crate) fn pending_key(&self) -> Option<&str> {
        matches!(self.state, State::Colon | State::MemberValue | State::Number).then(|| self.newest_key())
    }

    #[inline]
    pub(crate) fn is_in_a_number(&self) -> bool {
        self.state == State::Number
    }

    #[inline]
    pub(crate) fn lets_keys_repeat(&self) -> bool {
        self.options.duplicate_keys == DuplicateKeys::Last
    }
}

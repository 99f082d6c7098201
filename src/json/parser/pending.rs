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

/// Changes whenever a value appears or completes, or another becomes pending.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Milestone {
    text: u64,
    nodes: u32,
    open: u32,
    pending: u8,
}

impl Milestone {
    pub fn is_of_the_same_text_as(self, other: Self) -> bool {
        self.text == other.text
    }
}

impl Parser {
    /// 0 for nothing pending, 1 for a value of any kind, and 2 for a number.
    #[inline]
    fn pending_level(&self) -> u8 {
        let after_comma = (self.state == State::NextElement) & !self.options.lenient;
        u8::from(matches!(self.state, State::Colon | State::MemberValue) | after_comma)
            + 2 * u8::from(self.state == State::Number)
    }

    #[inline]
    pub(crate) fn milestone(&self) -> Milestone {
        Milestone {
            text: self.tape.identity.0,
            nodes: self.tape.node_count(),
            open: self.tape.open,
            pending: self.pending_level(),
        }
    }

    #[inline]
    pub(crate) fn pending(&self) -> Option<Pending<'_>> {
        let level = self.pending_level();
        (level > 0).then(|| Pending {
            segment: match self.frame.after_child {
                State::AfterMember => Some(Segment::Key(self.newest_key())),
                State::AfterElement => Some(Segment::Index(self.tape.node(self.tape.open).len as usize)),
                _ => None,
            },
            is_number: level == 2,
        })
    }

    pub(crate) fn lets_keys_repeat(&self) -> bool {
        self.options.duplicate_keys == DuplicateKeys::Last
    }
}

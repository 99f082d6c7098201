//! The record of lenient readings, and the code fence.

use std::fmt;

use super::structure::is_space;
use super::{Parser, State};

/// A departure from JSON that [`Options::lenient`](crate::Options::lenient) accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LeniencyKind {
    /// A raw newline, carriage return or tab in a string.
    RawWhitespace,
    /// A comma before `]` or `}`.
    TrailingComma,
    /// Three backticks, with or without `json`, around the value.
    CodeFence,
}

impl fmt::Display for LeniencyKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::RawWhitespace => "a raw newline or tab in a string",
            Self::TrailingComma => "a trailing comma",
            Self::CodeFence => "a code fence",
        })
    }
}

/// One use of leniency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Leniency {
    kind: LeniencyKind,
    offset: u32,
}

impl Leniency {
    /// What was accepted.
    pub fn kind(self) -> LeniencyKind {
        self.kind
    }

    /// The byte at which a strict parser would have failed.
    pub fn offset(self) -> usize {
        self.offset as usize
    }
}

const OPENING: &[u8] = b"```json";
const TICKS: u8 = 3;

/// How far a code fence has come, with the bytes of it that have been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fence {
    None,
    Opening(u8),
    Inside,
    Closing(u8),
    Closed,
}

impl Parser {
    #[cold]
    pub(super) fn note_leniency(&mut self, kind: LeniencyKind, at: usize) {
        self.leniencies.push(Leniency { kind, offset: (self.offset + at) as u32 });
    }

    #[cold]
    pub(super) fn open_fence(&mut self, at: usize) -> usize {
        self.note_leniency(LeniencyKind::CodeFence, at);
        (self.state, self.fence) = (State::Fence, Fence::Opening(0));
        at
    }

    #[cold]
    pub(super) fn close_fence(&mut self, at: usize) -> usize {
        (self.state, self.fence) = (State::Fence, Fence::Closing(0));
        at
    }

    #[cold]
    pub(super) fn fence(&mut self, byte: u8, at: usize) -> usize {
        match self.fence {
            Fence::Opening(read) if OPENING.get(usize::from(read)) == Some(&byte.to_ascii_lowercase()) => {
                self.fence = Fence::Opening(read + 1);
            }
            // Any other letter or digit could as well belong to the name of a language.
            Fence::Opening(read)
                if (read == TICKS || usize::from(read) == OPENING.len())
                    && (is_space(byte) || matches!(byte, b'{' | b'[' | b'"')) =>
            {
                (self.state, self.fence) = (State::Root, Fence::Inside);
                return at;
            }
            Fence::Closing(read) if byte == b'`' && read + 1 == TICKS => {
                (self.state, self.fence) = (State::AfterRoot, Fence::Closed);
            }
            Fence::Closing(read) if byte == b'`' => self.fence = Fence::Closing(read + 1),
            _ => return self.fail_unexpected(byte, at),
        }
        at + 1
    }
}

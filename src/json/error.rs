//! Why a text was refused, and where.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::sync::Arc;

/// The cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text ended before its value did. More text could have made it valid.
    CutOff,
    /// A byte that the grammar does not allow there.
    UnexpectedByte,
    /// Something other than white space after the value.
    TrailingText,
    /// A malformed number, such as `01` or `1.e3`.
    InvalidNumber,
    /// A number beyond the range of `f64`.
    NumberOutOfRange,
    /// A backslash that starts no JSON escape.
    InvalidEscape,
    /// Half of a UTF-16 surrogate pair.
    LoneSurrogate,
    /// A raw control character in a string.
    ControlCharacter,
    /// Bytes that are not UTF-8.
    InvalidUtf8,
    /// A key that its object already has.
    DuplicateKey,
    /// Nesting beyond [`Options::max_depth`](crate::Options::max_depth).
    DepthLimit,
    /// Text beyond [`Options::max_text_bytes`](crate::Options::max_text_bytes).
    SizeLimit,
}

impl ErrorKind {
    /// Its stable name, such as `cut_off`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::CutOff => "cut_off",
            Self::UnexpectedByte => "unexpected_byte",
            Self::TrailingText => "trailing_text",
            Self::InvalidNumber => "invalid_number",
            Self::NumberOutOfRange => "number_out_of_range",
            Self::InvalidEscape => "invalid_escape",
            Self::LoneSurrogate => "lone_surrogate",
            Self::ControlCharacter => "control_character",
            Self::InvalidUtf8 => "invalid_utf8",
            Self::DuplicateKey => "duplicate_key",
            Self::DepthLimit => "depth_limit",
            Self::SizeLimit => "size_limit",
        }
    }
}

/// A refused text: the kind of fault, its byte offset and its JSON Pointer.
///
/// All three depend on the bytes alone, not on how they were cut. Cloning is cheap.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct Error(Arc<Fault>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason} at byte {offset}{}", Place(.pointer))]
struct Fault {
    kind: ErrorKind,
    reason: String,
    offset: usize,
    pointer: String,
}

impl Error {
    pub(super) fn new(kind: ErrorKind, reason: String, offset: usize, pointer: String) -> Self {
        Self(Arc::new(Fault { kind, reason, offset, pointer }))
    }

    /// The cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The offset of the first impossible byte, from 0; for cut-off text, its length.
    pub fn offset(&self) -> usize {
        self.0.offset
    }

    /// The JSON Pointer of the value that was being read; empty for the root.
    pub fn pointer(&self) -> &str {
        &self.0.pointer
    }

    pub(crate) fn reason(&self) -> &str {
        &self.0.reason
    }
}

pub(super) struct Place<'a>(pub &'a str);

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() { Ok(()) } else { write!(f, ", in {}", Printable(&clip(self.0, 200))) }
    }
}

/// A model's text with its control characters escaped, since messages end up on terminals.
pub(crate) struct Printable<'a>(pub &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '\n' => f.write_str("\\n"),
            c if c.is_control() => write!(f, "\\u{:04x}", u32::from(c)),
            c => f.write_char(c),
        })
    }
}

/// At most `max_chars` of a text, for a message.
pub(crate) fn clip(text: &str, max_chars: usize) -> Cow<'_, str> {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => Cow::Owned(format!("{}…", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

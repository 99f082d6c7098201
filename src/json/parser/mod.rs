//! The resumable state machine.
//!
//! [`State`] carries the position between pushes. Each state has a handler that takes the offset of
//! the next byte in the delta, consumes what it can, and returns the new offset. A handler that
//! meets an impossible byte calls `fail`, which records the error and returns an offset past any
//! delta, so the loop needs no `Result`. The machine reads whole characters only; `utf8` feeds it
//! from bytes. A new state needs an arm in `run`, in `expectation` and in `pointer`.

mod faults;
mod leniency;
mod number;
#[cfg(feature = "schema")]
mod pending;
mod scan;
mod short;
mod string;
mod structure;
mod utf8;
mod word;

use std::hint::select_unpredictable;

use smallvec::SmallVec;

pub use leniency::{Leniency, LeniencyKind};
#[cfg(feature = "schema")]
pub(crate) use pending::Milestone;
pub(crate) use scan::plain_run;
pub(crate) use short::push_piece;
pub(crate) use string::unescape;
#[cfg(feature = "schema")]
pub(crate) use word::short_word;

use super::changes::{Changes, Mark, Moment};
use super::document::Document;
use super::error::{Error, ErrorKind};
use super::members::MemberIndex;
use super::partial::Partial;
use super::tape::Tape;
use crate::options::{DuplicateKeys, Options};
use leniency::Fence;
use number::NumberPart;
use short::Short;
use string::Escape;
use utf8::SplitCharacter;
use word::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    /// Inside a string or a key, between characters.
    String,
    Backslash,
    UnicodeEscape,
    /// Inside a string or a key, with the first bytes of a character held back.
    SplitCharacter,
    Number,
    Literal,
    Root,
    FirstElement,
    NextElement,
    AfterElement,
    FirstKey,
    NextKey,
    Colon,
    MemberValue,
    AfterMember,
    AfterRoot,
    Fence,
    Failed,
}

/// What the machine keeps about one open container, or about the top level.
#[derive(Clone, Copy, Debug)]
struct Frame {
    /// The state that follows each child.
    after_child: State,
    /// One bit for each key so far. A clear bit proves a key new without a search.
    key_filter: u64,
}

/// Parses one JSON text a delta at a time. Each value is a prefix of the next.
///
/// ```
/// let mut parser = jsofar::Parser::new();
/// let mut shown = Vec::new();
/// for delta in [r#"{"ta"#, r#"sk": "wri"#, r#"te", "n": 12"#, "5}"] {
///     parser.push(delta)?;
///     shown.extend(parser.value().map(|value| value.to_string()));
/// }
/// assert_eq!(shown, [
///     r#"{}"#,
///     r#"{"task":"wri"}"#,
///     r#"{"task":"write"}"#,
///     r#"{"task":"write","n":125}"#,
/// ]);
/// let arguments: serde_json::Value = parser.finish()?.to_value();
/// # assert_eq!(arguments["n"], 125);
/// # Ok::<(), jsofar::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Parser {
    state: State,
    tape: Tape,
    /// The bytes before the delta that is being read.
    offset: usize,
    options: Options,
    frame: Frame,
    outer_frames: SmallVec<[Frame; 8]>,
    in_key: bool,
    /// Where the newest key starts in the tape's text.
    key_start: u32,
    /// Where the newest key ends, or the number that is being read starts.
    value_start: u32,
    /// Where the open string starts. Beyond the text, if no string is open or it is a key.
    string_start: u32,
    escape: Escape,
    number: NumberPart,
    /// What is still to come of `true`, `false` or `null`.
    literal_rest: &'static [u8],
    split: SplitCharacter,
    fence: Fence,
    leniencies: Vec<Leniency>,
    error: Option<Error>,
}

impl Parser {
    /// A strict parser with the default limits.
    #[inline]
    pub fn new() -> Self {
        Self::with_options(Options::new())
    }

    /// A parser with the given limits and leniencies.
    #[inline]
    pub fn with_options(options: Options) -> Self {
        let mut tape = Tape::new();
        if options.duplicate_keys == DuplicateKeys::Last {
            tape.index = Some(Box::new(MemberIndex::covering_all()));
        }
        Self {
            state: State::Root,
            tape,
            offset: 0,
            options,
            frame: Frame { after_child: State::AfterRoot, key_filter: 0 },
            outer_frames: SmallVec::new(),
            in_key: false,
            key_start: 0,
            value_start: 0,
            string_start: u32::MAX,
            escape: Escape::START,
            number: NumberPart::Minus,
            literal_rest: b"",
            split: SplitCharacter::default(),
            fence: Fence::None,
            leniencies: Vec::new(),
            error: None,
        }
    }

    /// Reads the next delta, at the cost of its own length.
    ///
    /// # Errors
    ///
    /// When the delta holds the first byte that no valid text could have there, or passes a limit.
    /// Every later call returns the same error, and the last good value stays readable.
    #[inline(always)]
    pub fn push(&mut self, delta: &str) -> Result<(), Error> {
        if delta.len() > self.room() {
            return self.push_bytes(delta.as_bytes());
        }
        if (self.state == State::String && self.push_plain(delta, None)) || self.push_irregular(delta) {
            Ok(())
        } else {
            self.outcome()
        }
    }

    /// Reads a short delta that stays inside a string or a key and has no escape, as most do, and says whether it
    /// was one. Any delta is added to `copy`. There must be [`room`](Self::room) for it.
    #[inline(always)]
    pub(crate) fn push_plain(&mut self, delta: &str, copy: Option<&mut String>) -> bool {
        let Some(short) = Short::of(delta) else {
            copy.into_iter().for_each(|copy| copy.push_str(delta));
            return false;
        };
        copy.into_iter().for_each(|copy| short.append_to(copy));
        let is_plain = self.state == State::String && short.is_plain();
        if is_plain {
            short.append_to(&mut self.tape.text);
            self.offset += delta.len();
        }
        is_plain
    }

    /// Reads a delta that [`push_plain`](Self::push_plain) has not. Says whether the text may still be valid.
    #[inline(always)]
    pub(crate) fn push_irregular(&mut self, delta: &str) -> bool {
        if matches!(self.state, State::String | State::Backslash) {
            self.push_escaped(delta)
        } else {
            self.run(delta)
        }
    }

    #[inline(never)]
    fn push_escaped(&mut self, delta: &str) -> bool {
        let word = Word::load(delta.as_bytes());
        let Some(decoded) = word.and_then(|word| word.decode(delta.len(), self.state == State::Backslash))
        else {
            return self.run(delta);
        };
        decoded.word.append_to(&mut self.tape.text, decoded.len);
        self.state = select_unpredictable(decoded.ends_in_backslash, State::Backslash, State::String);
        self.offset += delta.len();
        true
    }

    #[inline]
    pub(crate) fn room(&self) -> usize {
        self.options.max_text_bytes - self.offset
    }

    fn run(&mut self, delta: &str) -> bool {
        let mut at = 0;
        while let Some(&byte) = delta.as_bytes().get(at) {
            at = match self.state {
                State::String => self.string(delta, at),
                State::Backslash => self.escape(byte, at),
                State::UnicodeEscape => self.unicode_escape(byte, at),
                State::Number => self.number(delta, at),
                State::Literal => self.literal(delta, at),
                State::Root | State::FirstElement | State::NextElement | State::MemberValue => {
                    self.before_value(delta, byte, at)
                }
                State::FirstKey | State::NextKey => self.before_key(delta, byte, at),
                State::Colon => self.colon(byte, at),
                State::AfterElement => self.after_child(byte, at, State::NextElement, b']'),
                State::AfterMember => self.after_child(byte, at, State::NextKey, b'}'),
                State::AfterRoot => self.after_root(byte, at),
                State::Fence => self.fence(byte, at),
                State::SplitCharacter => self.fail_utf8(at),
                State::Failed => break,
            };
        }
        let is_sound = self.state != State::Failed;
        self.offset += if is_sound { delta.len() } else { 0 };
        is_sound
    }

    #[inline]
    fn outcome(&self) -> Result<(), Error> {
        self.error.as_ref().map_or(Ok(()), |error| Err(error.clone()))
    }

    /// The value so far; `None` until its first byte, or for a number until its end. O(1).
    #[inline]
    pub fn value(&self) -> Option<Partial<'_>> {
        Partial::root_of(&self.tape)
    }

    /// Whether the text is whole, so that only white space may follow.
    ///
    /// A bare number such as `12` still needs more, or [`finish`](Self::finish).
    #[inline]
    pub fn is_complete(&self) -> bool {
        self.state == State::AfterRoot && self.fence != Fence::Inside
    }

    /// Declares the text over, and lends the final value. It never repairs.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::CutOff`] if the text is not whole, or the error of an earlier push.
    pub fn finish(&mut self) -> Result<Partial<'_>, Error> {
        if self.state == State::Number && self.outer_frames.is_empty() && self.number.may_end() {
            self.end_number(0);
        }
        if self.state != State::Failed && !self.is_complete() {
            let reason = format!("the text is cut off (expected {})", self.expectation());
            self.fail(ErrorKind::CutOff, reason, 0);
        }
        self.outcome()?;
        Ok(Partial { tape: &self.tape, id: 0, limit: super::tape::NO_NODE })
    }

    /// Finishes, and keeps the value without copying it.
    ///
    /// # Errors
    ///
    /// As [`finish`](Self::finish).
    pub fn into_document(mut self) -> Result<Document, Error> {
        self.finish()?;
        Ok(Document::from_finished(self.tape))
    }

    /// Whether an object can no longer turn out to be empty.
    pub(crate) fn has_begun_a_member(&self) -> bool {
        self.state != State::FirstKey
    }

    /// How many values and leniencies it keeps a record of.
    #[inline]
    pub(crate) fn records(&self) -> usize {
        self.tape.nodes.len() + self.leniencies.len()
    }

    /// The error that stopped the parser, if any.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// Each use of [`Options::lenient`] so far, in order.
    pub fn leniencies(&self) -> &[Leniency] {
        &self.leniencies
    }

    /// This moment, for a later [`changes_since`](Self::changes_since). O(1).
    #[inline(always)]
    pub fn mark(&self) -> Mark {
        match self.value() {
            Some(value) => value.mark(),
            None => Mark::before_any_value(&self.tape),
        }
    }

    /// The part of the [`mark`](Self::mark) that a push can move.
    #[inline(always)]
    pub(crate) fn moment(&self) -> Moment {
        let len = self.tape.text_len();
        let string_len = len - select_unpredictable(self.string_start < len, self.string_start, len);
        Moment::new(self.tape.node_count(), self.tape.open, string_len)
    }

    /// What happened since any earlier mark. O(1) for each change.
    ///
    /// ```
    /// use jsofar::{Change, Parser};
    ///
    /// let mut parser = Parser::new();
    /// parser.push(r#"{"path": "a.t"#)?;
    /// let mark = parser.mark();
    /// parser.push(r#"xt", "body": "#)?;
    /// let finished = parser.changes_since(mark).find_map(|change| match change {
    ///     Change::Completed { path, value, .. } if path == "/path" => value.as_str(),
    ///     _ => None,
    /// });
    /// assert_eq!(finished, Some("a.txt"));
    /// # Ok::<(), jsofar::Error>(())
    /// ```
    #[inline]
    pub fn changes_since(&self, mark: Mark) -> Changes<'_> {
        match self.value() {
            Some(value) => value.changes_since(mark),
            None => Changes::new(None, None, mark != self.mark() && mark != Mark::BEGINNING),
        }
    }
}

impl Default for Parser {
    fn default() -> Self {
        Self::new()
    }
}

//! Number literals. Their text goes onto the tape as it comes; the node appears when they end.

use super::word::Word;
use super::{Parser, State};
use crate::json::error::ErrorKind;
use crate::json::tape::Kind;

/// A literal of this length with no positive exponent is well within `f64`.
const SURELY_IN_RANGE: usize = 300;

/// What the last byte of a number was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NumberPart {
    Minus,
    Zero,
    Integer,
    Point,
    Fraction,
    E,
    ExponentMinus,
    NegativeExponent,
    ExponentPlus,
    /// With its value so far, which saturates.
    PositiveExponent(u32),
}

impl NumberPart {
    #[inline]
    pub fn may_end(self) -> bool {
        use NumberPart::*;
        matches!(self, Zero | Integer | Fraction | NegativeExponent | PositiveExponent(_))
    }

    #[inline]
    fn then(self, byte: u8) -> Option<Self> {
        use NumberPart::*;
        Some(match (self, byte) {
            (Minus, b'0') => Zero,
            (Minus | Integer, b'0'..=b'9') => Integer,
            (Zero | Integer, b'.') => Point,
            (Point | Fraction, b'0'..=b'9') => Fraction,
            (Zero | Integer | Fraction, b'e' | b'E') => E,
            (E, b'-') => ExponentMinus,
            (E, b'+') => ExponentPlus,
            (ExponentMinus | NegativeExponent, b'0'..=b'9') => NegativeExponent,
            (E | ExponentPlus, b'0'..=b'9') => PositiveExponent(u32::from(byte - b'0')),
            (PositiveExponent(value), b'0'..=b'9') => {
                PositiveExponent(value.saturating_mul(10).saturating_add(u32::from(byte - b'0')))
            }
            _ => return None,
        })
    }
}

impl Parser {
    #[inline]
    pub(super) fn start_number(&mut self, delta: &str, first: u8, at: usize) -> usize {
        self.value_start = self.tape.text_len();
        self.tape.text.push(char::from(first & 0x7f));
        self.number = NumberPart::Minus.then(first).unwrap_or(NumberPart::Minus);
        self.state = State::Number;
        self.number(delta, at + 1)
    }

    #[inline]
    pub(super) fn number(&mut self, delta: &str, mut at: usize) -> usize {
        let bytes = delta.as_bytes();
        loop {
            if matches!(self.number, NumberPart::Integer | NumberPart::Fraction) {
                let word = Word::load(&bytes[at..bytes.len().min(at + 8)]).unwrap_or(Word(0));
                word.append_to(&mut self.tape.text, word.digits_len());
                at += word.digits_len();
            }
            let Some(&byte) = bytes.get(at) else { return at };
            let Some(next) = self.number.then(byte) else {
                return self.after_number(byte, at);
            };
            self.tape.text.push(char::from(byte & 0x7f));
            let previous = std::mem::replace(&mut self.number, next);
            if matches!(next, NumberPart::ExponentPlus | NumberPart::PositiveExponent(_))
                && next != previous
                && self.exponent_overflows()
            {
                return self.fail_range(at);
            }
            at += 1;
        }
    }

    /// A number shows only once a byte that may follow it proves it over: `1x` never shows 1.
    #[inline]
    fn after_number(&mut self, byte: u8, at: usize) -> usize {
        let may_follow = match byte {
            b',' => self.frame.after_child != State::AfterRoot,
            b']' => self.frame.after_child == State::AfterElement,
            b'}' => self.frame.after_child == State::AfterMember,
            b'`' => self.frame.after_child == State::AfterRoot && self.fence == super::Fence::Inside,
            _ => super::structure::is_space(byte),
        };
        if may_follow && self.number.may_end() {
            self.end_number(at)
        } else {
            self.fail_byte(ErrorKind::InvalidNumber, byte, at)
        }
    }

    #[inline]
    pub(super) fn end_number(&mut self, at: usize) -> usize {
        if self.tape.text.len() - self.value_start as usize > SURELY_IN_RANGE
            && overflows(self.literal_so_far())
        {
            return self.fail_range(at);
        }
        self.add_node(Kind::Number, self.value_start);
        self.end_scalar();
        at
    }

    fn literal_so_far(&self) -> &str {
        &self.tape.text[self.value_start as usize..]
    }

    /// More digits can only raise a positive exponent, so an overflow is already certain. The
    /// exponent changes at most a dozen times before it saturates, which keeps this linear.
    #[cold]
    fn exponent_overflows(&self) -> bool {
        let literal = self.literal_so_far();
        match self.number {
            NumberPart::PositiveExponent(value) => {
                literal.len().saturating_add(value as usize) > SURELY_IN_RANGE && overflows(literal)
            }
            _ => literal.len() > SURELY_IN_RANGE && overflows(&format!("{literal}0")),
        }
    }

    #[cold]
    fn fail_range(&mut self, at: usize) -> usize {
        self.fail(ErrorKind::NumberOutOfRange, "a number beyond the range of f64".to_owned(), at)
    }
}

/// serde_json decides, so that the two agree at the edge of the range.
#[cold]
fn overflows(literal: &str) -> bool {
    literal.parse::<serde_json::Number>().ok().and_then(|number| number.as_f64()).is_none()
}

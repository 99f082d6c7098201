//! Strings and their escapes.

use super::leniency::LeniencyKind;
use super::scan::plain_run;
use super::word::Word;
use super::{Parser, State};
use crate::json::error::ErrorKind;

/// How far a `\u` escape has come. `high` is the first half of a surrogate pair.
#[derive(Clone, Copy, Debug)]
pub(super) enum Escape {
    Hex { high: Option<u16>, code: u16, digits: u8 },
    BeforeLowBackslash { high: u16 },
    BeforeLowU { high: u16 },
}

impl Escape {
    pub const START: Self = Self::Hex { high: None, code: 0, digits: 0 };
}

/// What each one-letter escape stands for; 0 where there is none.
pub(super) const UNESCAPED: [u8; 256] = {
    let (letters, meanings) = (b"\"\\/bfnrt", b"\"\\/\x08\x0c\n\r\t");
    let mut table = [0; 256];
    let mut index = 0;
    while index < letters.len() {
        table[letters[index] as usize] = meanings[index];
        index += 1;
    }
    table
};

#[inline]
pub(crate) fn unescape(letter: u8) -> Option<char> {
    // The mask tells the compiler that the character takes one byte.
    let meaning = UNESCAPED[usize::from(letter)] & 0x7f;
    (meaning != 0).then_some(char::from(meaning))
}

impl Parser {
    #[inline]
    pub(super) fn string(&mut self, delta: &str, mut at: usize) -> usize {
        let bytes = delta.as_bytes();
        loop {
            let end = at + self.take_plain_run(delta, at);
            match bytes.get(end) {
                None => return end,
                Some(b'"') if self.in_key => return self.end_key(end),
                Some(b'"') => {
                    self.string_start = u32::MAX;
                    self.end_scalar();
                    return end + 1;
                }
                Some(b'\\') => {
                    let Some(character) = bytes.get(end + 1).copied().and_then(unescape) else {
                        self.state = State::Backslash;
                        return end + 1;
                    };
                    self.tape.text.push(character);
                    at = end + 2;
                }
                Some(&control) => return self.control_character(control, end),
            }
        }
    }

    #[inline(always)]
    fn take_plain_run(&mut self, delta: &str, at: usize) -> usize {
        let rest = &delta.as_bytes()[at..];
        if let Some(word) = Word::load(rest).filter(|word| word.is_ascii()) {
            word.append_to(&mut self.tape.text, word.plain_len());
            return word.plain_len();
        }
        let len = plain_run(rest);
        self.tape.text.push_str(&delta[at..at + len]);
        len
    }

    #[cold]
    fn control_character(&mut self, byte: u8, at: usize) -> usize {
        if self.options.lenient && matches!(byte, b'\n' | b'\r' | b'\t') {
            self.note_leniency(LeniencyKind::RawWhitespace, at);
            self.tape.text.push(char::from(byte));
            return at + 1;
        }
        let name = match byte {
            b'\n' => "newline",
            b'\t' => "tab",
            _ => "control character",
        };
        self.fail(ErrorKind::ControlCharacter, format!("a raw {name} (U+{byte:04X}) in a string"), at)
    }

    #[inline]
    pub(super) fn escape(&mut self, byte: u8, at: usize) -> usize {
        match unescape(byte) {
            Some(character) => self.end_escape(character, at),
            None if byte == b'u' => {
                (self.state, self.escape) = (State::UnicodeEscape, Escape::START);
                at + 1
            }
            None => self.fail_byte(ErrorKind::InvalidEscape, byte, at),
        }
    }

    #[inline]
    fn end_escape(&mut self, character: char, at: usize) -> usize {
        self.tape.text.push(character);
        self.state = State::String;
        at + 1
    }

    #[inline(never)]
    pub(super) fn unicode_escape(&mut self, byte: u8, at: usize) -> usize {
        self.escape = match (self.escape, byte) {
            (Escape::BeforeLowBackslash { high }, b'\\') => Escape::BeforeLowU { high },
            (Escape::BeforeLowU { high }, b'u') => Escape::Hex { high: Some(high), code: 0, digits: 0 },
            (Escape::BeforeLowBackslash { .. } | Escape::BeforeLowU { .. }, _) => {
                return self.fail_surrogate(at);
            }
            (Escape::Hex { high, code, digits }, _) => {
                let Some(digit) = char::from(byte).to_digit(16) else {
                    return self.fail_byte(ErrorKind::InvalidEscape, byte, at);
                };
                let (code, digits) = (code << 4 | digit as u16, digits + 1);
                // The first two digits decide whether this is the low half of a pair.
                let is_impossible = match digits {
                    1 => high.is_some() && code != 0xd,
                    2 => high.is_some() != matches!(code, 0xdc..=0xdf),
                    _ => false,
                };
                if is_impossible {
                    return self.fail_surrogate(at);
                } else if digits < 4 {
                    Escape::Hex { high, code, digits }
                } else if let Some(Ok(character)) = char::decode_utf16(high.into_iter().chain([code])).next()
                {
                    return self.end_escape(character, at);
                } else {
                    Escape::BeforeLowBackslash { high: code }
                }
            }
        };
        at + 1
    }

    fn fail_surrogate(&mut self, at: usize) -> usize {
        self.fail(ErrorKind::LoneSurrogate, "half of a surrogate pair".to_owned(), at)
    }
}

//! Turning bytes that may be cut anywhere into whole characters for the machine.

use super::{Parser, State};
use crate::json::error::{Error, ErrorKind};

/// The first bytes of a character whose rest has not arrived.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SplitCharacter {
    bytes: [u8; 4],
    len: u8,
}

impl Parser {
    /// As [`push`](Self::push), for a delta that may start or end inside a character.
    ///
    /// # Errors
    ///
    /// As [`push`](Self::push), and for bytes that are not UTF-8.
    pub fn push_bytes(&mut self, delta: &[u8]) -> Result<(), Error> {
        self.outcome()?;
        let (mut rest, excess) = delta.split_at(delta.len().min(self.room()));
        while let Some((&byte, after)) = rest.split_first() {
            let whole = match std::str::from_utf8(rest) {
                _ if self.state == State::SplitCharacter => "",
                Ok(text) => text,
                Err(_) => rest.utf8_chunks().next().map_or("", |chunk| chunk.valid()),
            };
            if whole.is_empty() {
                self.push_part_of_character(byte)?;
                rest = after;
            } else {
                self.push(whole)?;
                rest = &rest[whole.len()..];
            }
        }
        if !excess.is_empty() {
            let reason = format!(
                "the text is over the limit of {} bytes (max_text_bytes)",
                self.options.max_text_bytes
            );
            self.fail(ErrorKind::SizeLimit, reason, 0);
        }
        self.outcome()
    }

    fn push_part_of_character(&mut self, byte: u8) -> Result<(), Error> {
        match self.state {
            State::String => (self.state, self.split.len) = (State::SplitCharacter, 0),
            State::SplitCharacter => {}
            // Only a string takes non-ASCII text, and the machine refuses all of it alike.
            _ => {
                self.run("\u{fffd}");
                return self.outcome();
            }
        }
        self.split.bytes[usize::from(self.split.len)] = byte;
        self.split.len += 1;
        match std::str::from_utf8(&self.split.bytes[..usize::from(self.split.len)]) {
            Ok(character) => {
                self.tape.text.push_str(character);
                self.state = State::String;
            }
            Err(error) if error.error_len().is_none() => {}
            Err(_) => {
                self.fail_utf8(0);
            }
        }
        self.offset += 1;
        self.outcome()
    }

    #[cold]
    pub(super) fn fail_utf8(&mut self, at: usize) -> usize {
        self.fail(ErrorKind::InvalidUtf8, "invalid UTF-8".to_owned(), at)
    }
}

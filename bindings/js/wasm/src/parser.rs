//! The native half of `Parser`.

use jsofar::{Change, Error, Options};

use crate::input::{decode, units_before};
use crate::operations::{Op, Output, Told};

/// What a step gives back.
pub const NOTHING: u32 = 0;
pub const APPEND_THE_DELTA: u32 = 1;
pub const OPERATIONS: u32 = 2;
/// After the operations come the error's kind, message, path and offset, as texts.
pub const FAILED: u32 = 3;

pub struct Parser {
    pub core: jsofar::Parser,
    told: Told,
    /// How much has been accepted: in bytes, and in the caller's units.
    accepted: (usize, usize),
}

impl Parser {
    pub fn new(options: Options) -> Self {
        Self { core: jsofar::Parser::with_options(options), told: Told::default(), accepted: (0, 0) }
    }

    #[inline]
    pub fn push_units(&mut self, units: &[u16], text: &mut String, out: &mut Output) -> u32 {
        text.clear();
        decode(units, text);
        if let Err(error) = self.core.push(text) {
            return self.fail(&error, &|bytes| units_before(units, bytes), out);
        }
        self.accepted = (self.accepted.0 + text.len(), self.accepted.1 + units.len());
        let mut changes = self.core.changes_since(self.told.mark);
        match changes.next() {
            None => NOTHING,
            Some(Change::Appended { text: new, .. })
                if new.len() == text.len() && new.bytes().eq(text.bytes()) =>
            {
                self.told.mark = self.core.mark();
                APPEND_THE_DELTA
            }
            Some(_) => self.tell(out),
        }
    }

    pub fn push_bytes(&mut self, units: &[u16], out: &mut Output) -> u32 {
        let pushed = self.core.push_bytes(&units.iter().map(|&byte| byte as u8).collect::<Vec<_>>());
        if let Err(error) = pushed {
            return self.fail(&error, &|bytes| bytes, out);
        }
        self.accepted = (self.accepted.0 + units.len(), self.accepted.1 + units.len());
        self.tell(out)
    }

    /// After the operations comes the final value, as JSON text.
    pub fn finish(&mut self, out: &mut Output) -> u32 {
        match self.core.finish().map(|value| value.to_string()) {
            Ok(json) => {
                self.tell(out);
                out.text(&json);
                OPERATIONS
            }
            Err(error) => self.fail(&error, &|bytes| bytes, out),
        }
    }

    fn tell(&mut self, out: &mut Output) -> u32 {
        out.words.clear();
        match self.core.value() {
            Some(value) => self.told.catch_up(value, out),
            None => out.op(Op::End, 0),
        }
        OPERATIONS
    }

    /// `units` counts the first bytes of the delta that failed.
    #[cold]
    fn fail(&mut self, error: &Error, units: &dyn Fn(usize) -> usize, out: &mut Output) -> u32 {
        let offset = self.accepted.1 + units(error.offset().saturating_sub(self.accepted.0));
        self.tell(out);
        [error.kind().as_str(), &error.to_string(), error.pointer(), &offset.to_string()]
            .iter()
            .for_each(|text| out.text(text));
        FAILED
    }
}

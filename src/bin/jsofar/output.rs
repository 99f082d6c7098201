//! Standard output and standard error. No control character from a model reaches either raw.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};

use crate::failure::{Failure, Outcome};

/// Spells control characters, but for line feeds, as JSON escapes. JSON leaves DEL, the C1 range and
/// the bidirectional overrides raw; there they occur only in strings, where this changes no value.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) { safe += &format!("\\u{:04x}", u32::from(c)) } else { safe.push(c) }
    }
    safe.into()
}

fn is_unsafe(c: char) -> bool {
    (c.is_control() && c != '\n') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Writes and flushes text that the command itself composed, terminal codes included.
pub fn write_raw(text: &str) -> Outcome {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes()).and_then(|()| out.flush()).map_err(Failure::writing)
}

pub fn write(text: &str) -> Outcome {
    if text.is_empty() { Ok(()) } else { write_raw(&printable(text)) }
}

pub fn line(text: impl Display) -> Outcome {
    write(&format!("{text}\n"))
}

/// A report can be six times as long as the text in it, so it is not held in memory.
pub fn json_line(value: &impl serde::Serialize) -> Outcome {
    let mut out = io::BufWriter::new(io::stdout().lock());
    let written = value.serialize(&mut serde_json::Serializer::with_formatter(&mut out, PrintableJson));
    written
        .map_err(io::Error::from)
        .and_then(|()| writeln!(out))
        .and_then(|()| out.flush())
        .map_err(Failure::writing)
}

struct PrintableJson;

impl serde_json::ser::Formatter for PrintableJson {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        text.split_inclusive(is_unsafe).try_for_each(|piece| out.write_all(printable(piece).as_bytes()))
    }

    fn write_raw_fragment<W: ?Sized + Write>(&mut self, out: &mut W, json: &str) -> io::Result<()> {
        self.write_string_fragment(out, json)
    }
}

/// There is nowhere to report a failure to write a diagnostic.
pub fn diagnose(message: impl Display) {
    let _ = writeln!(io::stderr(), "{}", printable(&message.to_string()));
}

/// Prints a line only if it differs from the one before.
#[derive(Default)]
pub struct DistinctLines {
    last: String,
}

impl DistinctLines {
    pub fn print(&mut self, text: impl Display) -> Outcome {
        let text = format!("{text}\n");
        if text != self.last {
            write(&text)?;
            self.last = text;
        }
        Ok(())
    }
}

//! Writing a value out: as JSON text, and through serde.

use std::fmt::{self, Write};

use serde::{Serialize, Serializer};

use super::parser::plain_run;
use super::partial::Partial;
use super::tape::Kind;

impl fmt::Display for Partial<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let indent = f.alternate().then_some(0);
        write_value(f, *self, indent)
    }
}

pub(crate) fn write_value(out: &mut impl Write, value: Partial<'_>, indent: Option<usize>) -> fmt::Result {
    match value.kind() {
        Kind::Null => out.write_str("null"),
        Kind::Bool => out.write_str(if value.as_bool() == Some(true) { "true" } else { "false" }),
        Kind::Number => out.write_str(value.tape.scalar_text(value.id)),
        Kind::String => write_string(out, value.tape.scalar_text(value.id)),
        Kind::Array => write_container(out, ['[', ']'], value.elements().map(|item| (None, item)), indent),
        Kind::Object => write_object(out, value.entries(), indent),
    }
}

pub(crate) fn write_object<'a>(
    out: &mut impl Write,
    members: impl Iterator<Item = (&'a str, Partial<'a>)>,
    indent: Option<usize>,
) -> fmt::Result {
    write_container(out, ['{', '}'], members.map(|(key, value)| (Some(key), value)), indent)
}

fn write_container<'a>(
    out: &mut impl Write,
    [open, close]: [char; 2],
    children: impl Iterator<Item = (Option<&'a str>, Partial<'a>)>,
    indent: Option<usize>,
) -> fmt::Result {
    let inner = indent.map(|width| width + 2);
    let mut is_empty = true;
    out.write_char(open)?;
    for (key, child) in children {
        if !std::mem::take(&mut is_empty) {
            out.write_char(',')?;
        }
        break_line(out, inner)?;
        if let Some(key) = key {
            write_string(out, key)?;
            out.write_str(if indent.is_some() { ": " } else { ":" })?;
        }
        write_value(out, child, inner)?;
    }
    break_line(out, indent.filter(|_| !is_empty))?;
    out.write_char(close)
}

fn break_line(out: &mut impl Write, indent: Option<usize>) -> fmt::Result {
    if let Some(width) = indent {
        write!(out, "\n{:width$}", "")?;
    }
    Ok(())
}

#[inline]
pub(crate) fn write_string(out: &mut impl Write, text: &str) -> fmt::Result {
    out.write_char('"')?;
    write_escaped(out, text)?;
    out.write_char('"')
}

/// A string's JSON spelling, without its quotes.
pub(crate) fn write_escaped(out: &mut impl Write, mut text: &str) -> fmt::Result {
    loop {
        let (run, rest) = text.split_at(plain_run(text.as_bytes()));
        out.write_str(run)?;
        match rest.as_bytes().first() {
            None => return Ok(()),
            Some(b'"') => out.write_str("\\\""),
            Some(b'\\') => out.write_str("\\\\"),
            Some(b'\n') => out.write_str("\\n"),
            Some(b'\r') => out.write_str("\\r"),
            Some(b'\t') => out.write_str("\\t"),
            Some(0x08) => out.write_str("\\b"),
            Some(0x0c) => out.write_str("\\f"),
            Some(control) => write!(out, "\\u{control:04x}"),
        }?;
        text = &rest[1..];
    }
}

impl Serialize for Partial<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::{SerializeMap, SerializeSeq};

        match self.kind() {
            Kind::Null => serializer.serialize_unit(),
            Kind::Bool => serializer.serialize_bool(self.as_bool() == Some(true)),
            Kind::Number => {
                self.to_number().map(serde_json::Value::Number).unwrap_or_default().serialize(serializer)
            }
            Kind::String => serializer.serialize_str(self.tape.scalar_text(self.id)),
            Kind::Array => {
                let mut array = serializer.serialize_seq(Some(self.len()))?;
                self.elements().try_for_each(|element| array.serialize_element(&element))?;
                array.end()
            }
            Kind::Object => {
                let mut object = serializer.serialize_map(Some(self.len()))?;
                self.entries().try_for_each(|(key, value)| object.serialize_entry(key, &value))?;
                object.end()
            }
        }
    }
}

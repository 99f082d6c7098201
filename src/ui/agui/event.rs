//! AG-UI's events, written as protocol 1.0 spells them.

use std::fmt::{self, Display, Write};

use serde::ser::{Error, SerializeMap};
use serde::{Serialize, Serializer};

use crate::json::{RawObject, write_string};

/// The stock client refuses an event over 10 MB. This leaves room for the fields beside the largest.
pub(super) const LARGEST_VALUE: usize = 9_000_000;
const LONGEST_ESCAPE: usize = 6;
const FRAME_START: &str = "data: ";
const FRAME_END: &str = "\n\n";
const EVENT_START: &str = r#"{"type":""#;

/// One AG-UI event. It displays as the protocol's JSON, and serializes as that through serde_json.
#[derive(Clone, Debug)]
pub struct AgUiEvent {
    frame: String,
}

impl AgUiEvent {
    /// Its `type`, such as `STATE_DELTA`.
    pub fn kind(&self) -> &str {
        self.json()[EVENT_START.len()..].split('"').next().unwrap_or_default()
    }

    /// The event as an SSE frame, with its blank line.
    pub fn to_sse(&self) -> String {
        self.frame.clone()
    }

    /// Adds that frame to a buffer of the caller's.
    pub fn write_sse(&self, out: &mut String) {
        out.push_str(&self.frame);
    }

    fn json(&self) -> &str {
        &self.frame[FRAME_START.len()..self.frame.len() - FRAME_END.len()]
    }
}

impl Display for AgUiEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.json())
    }
}

impl Serialize for AgUiEvent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let RawObject(fields) = RawObject::parse(self.json());
        let mut event = serializer.serialize_map(Some(fields.len()))?;
        for (name, json) in &fields {
            match json.get().starts_with('"').then(|| serde_json::from_str::<String>(json.get())) {
                Some(text) => event.serialize_entry(name, &text.map_err(Error::custom)?)?,
                // Written as it is, keys keep their order and numbers their digits.
                None => event.serialize_entry(name, json)?,
            }
        }
        event.end()
    }
}

/// As much of a text as fits into one event once it is escaped.
#[inline]
pub(super) fn fitting(text: &str) -> &str {
    if text.len() * LONGEST_ESCAPE <= LARGEST_VALUE {
        return text;
    }
    let mut size = 0;
    let is_too_much = |c: char| {
        size += if c < ' ' { LONGEST_ESCAPE } else { c.len_utf8() + usize::from(matches!(c, '"' | '\\')) };
        size > LARGEST_VALUE
    };
    &text[..text.find(is_too_much).unwrap_or(text.len())]
}

/// Events, as SSE frames at the end of a buffer.
#[derive(Debug)]
pub(super) struct Events<'o>(pub &'o mut String);

impl Events<'_> {
    /// Each of the events that `write` writes, by itself.
    pub fn collect(write: impl FnOnce(&mut Events<'_>)) -> Vec<AgUiEvent> {
        let mut frames = String::with_capacity(512);
        write(&mut Events(&mut frames));
        let (mut events, mut rest) = (Vec::new(), &*frames);
        while let Some(line_len) = memchr::memchr(b'\n', rest.as_bytes()) {
            let (frame, after) = rest.split_at(line_len + FRAME_END.len());
            events.push(AgUiEvent { frame: frame.to_owned() });
            rest = after;
        }
        events
    }

    /// An event whose fields are all strings. One that is too long is cut.
    #[inline(always)]
    pub fn push<const N: usize>(&mut self, kind: &'static str, fields: [(&'static str, &str); N]) {
        self.begin(kind, fields);
        self.end();
    }

    /// As many events as it takes to send a `delta`.
    #[inline(always)]
    pub fn push_delta(&mut self, kind: &'static str, id: (&'static str, &str), mut delta: &str) {
        while !delta.is_empty() {
            let piece = fitting(delta);
            self.push(kind, [id, ("delta", piece)]);
            delta = &delta[piece.len()..];
        }
    }

    /// Has the client keep a value, and send it back. Half of one would be of no use.
    pub fn encrypted_value(&mut self, subtype: &str, id: &str, value: Option<&str>) {
        if let Some(value) = value.filter(|value| fitting(value).len() == value.len()) {
            self.push(
                "REASONING_ENCRYPTED_VALUE",
                [("subtype", subtype), ("entityId", id), ("encryptedValue", value)],
            );
        }
    }

    /// An event with one more field, whose JSON `write` writes.
    #[inline(always)]
    pub fn push_with<const N: usize>(
        &mut self,
        kind: &'static str,
        fields: [(&'static str, &str); N],
        name: &'static str,
        write: impl FnOnce(&mut String) -> fmt::Result,
    ) {
        self.begin(kind, fields);
        self.field(name, write);
        self.end();
    }

    /// Adds an element to the array with which the last event ends.
    pub fn extend_last(&mut self, write: impl FnOnce(&mut String) -> fmt::Result) {
        self.0.truncate(self.0.len() - "]}".len() - FRAME_END.len());
        self.0.push(',');
        let _ = write(self.0);
        self.0.push(']');
        self.end();
    }

    /// Adds a field to the last event.
    pub fn add_to_last(&mut self, name: &'static str, json: impl Display) {
        self.0.truncate(self.0.len() - "}".len() - FRAME_END.len());
        self.field(name, |out| write!(out, "{json}"));
        self.end();
    }

    pub fn custom(&mut self, name: &str, value: impl Display) {
        self.push_with("CUSTOM", [("name", name)], "value", |out| write!(out, "{value}"));
    }

    #[inline(always)]
    fn begin<const N: usize>(&mut self, kind: &'static str, fields: [(&'static str, &str); N]) {
        self.0.push_str(FRAME_START);
        self.0.push_str(EVENT_START);
        self.0.push_str(kind);
        self.0.push('"');
        for (name, text) in fields {
            self.field(name, |out| write_string(out, fitting(text)));
        }
    }

    #[inline(always)]
    fn field(&mut self, name: &'static str, write: impl FnOnce(&mut String) -> fmt::Result) {
        self.0.push_str(",\"");
        self.0.push_str(name);
        self.0.push_str("\":");
        // A `String` takes whatever is written to it.
        let _ = write(self.0);
    }

    #[inline(always)]
    fn end(&mut self) {
        self.0.push('}');
        self.0.push_str(FRAME_END);
    }
}

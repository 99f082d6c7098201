//! AG-UI's events, written as protocol 1.0 spells them.

use std::fmt::{self, Display, Write};

use serde::de::{MapAccess, Visitor};
use serde::ser::{Error, SerializeMap};
use serde::{Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::json::write_string;

const FRAME_START: &str = "data: ";
const FRAME_END: &str = "\n\n";
const EVENT_START: &str = r#"{"type":""#;

/// One AG-UI event. It displays as the protocol's JSON, and serializes as that through serde_json.
#[derive(Clone, Debug)]
pub struct AgUiEvent {
    json: String,
}

impl AgUiEvent {
    /// Its `type`, such as `STATE_DELTA`.
    pub fn kind(&self) -> &str {
        self.json[EVENT_START.len()..].split('"').next().unwrap_or_default()
    }

    /// The event as an SSE frame, with its blank line.
    pub fn to_sse(&self) -> String {
        [FRAME_START, &self.json, FRAME_END].concat()
    }

    /// Adds that frame to a buffer of the caller's.
    pub fn write_sse(&self, out: &mut String) {
        out.extend([FRAME_START, &self.json, FRAME_END]);
    }
}

impl Display for AgUiEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.json)
    }
}

impl Serialize for AgUiEvent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = serde_json::Deserializer::from_str(&self.json)
            .deserialize_map(RawFields)
            .map_err(Error::custom)?;
        let mut event = serializer.serialize_map(Some(fields.len()))?;
        for (name, json) in fields {
            match json.get().starts_with('"').then(|| serde_json::from_str::<String>(json.get())) {
                Some(text) => event.serialize_entry(name, &text.map_err(Error::custom)?)?,
                // Written as it is, keys keep their order and numbers their digits.
                None => event.serialize_entry(name, json)?,
            }
        }
        event.end()
    }
}

struct RawFields;

impl<'de> Visitor<'de> for RawFields {
    type Value = Vec<(&'de str, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an event")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| fields.next_entry().transpose()).collect()
    }
}

/// Events, as SSE frames at the end of a buffer.
#[derive(Debug)]
pub(super) struct Events<'o>(pub &'o mut String);

impl Events<'_> {
    /// Each of the events that `write` writes, by itself.
    pub fn collect(write: impl FnOnce(&mut Events<'_>)) -> Vec<AgUiEvent> {
        let mut frames = String::with_capacity(512);
        write(&mut Events(&mut frames));
        let events = frames.lines().filter_map(|line| line.strip_prefix(FRAME_START));
        events.map(|json| AgUiEvent { json: json.to_owned() }).collect()
    }

    /// An event whose fields are all strings.
    #[inline(always)]
    pub fn push<const N: usize>(&mut self, kind: &'static str, fields: [(&'static str, &str); N]) {
        self.begin(kind, fields);
        self.end();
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
            self.field(name, |out| write_string(out, text));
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

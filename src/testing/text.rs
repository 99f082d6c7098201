//! Generated JSON texts with their cuts.

use std::fmt;

use arbitrary::{Arbitrary, Result, Unstructured};
use proptest::prelude::Strategy;
use serde_json::Value;

use super::cuts::Cuts;
use super::spelling::{Shape, Spelled};
use super::{from_bytes, one_in};

/// A valid JSON text, cut into deltas. It has escapes, white space and numbers in every spelling.
#[derive(Clone)]
pub struct JsonText {
    spelled: Spelled,
    text: String,
    cuts: Cuts,
}

impl JsonText {
    fn new(cuts: Cuts, spelled: Spelled) -> Self {
        Self { text: spelled.text(), spelled, cuts }
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The text cut between characters, even inside an escape.
    pub fn deltas(&self) -> Vec<&str> {
        self.cuts.of_text(&self.text)
    }

    /// The text cut between any two bytes.
    pub fn chunks(&self) -> Vec<&[u8]> {
        self.cuts.of_bytes(self.text.as_bytes())
    }

    /// The final value, as serde_json reads it.
    pub fn value(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }

    /// All that is certain after each byte, as compact JSON; empty where there is no value yet.
    pub fn certain_after_each_byte(&self) -> Vec<String> {
        self.spelled.certain_after_each_byte()
    }
}

impl Arbitrary<'_> for JsonText {
    fn arbitrary(bytes: &mut Unstructured<'_>) -> Result<Self> {
        Ok(Self::new(bytes.arbitrary()?, Shape::VALID.value(bytes)?))
    }
}

impl fmt::Debug for JsonText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JsonText({:?}, {:?})", self.text, self.cuts)
    }
}

/// A text that may be cut off, fenced, have a repeated key, or have a few bytes changed. Some are valid.
#[derive(Clone)]
pub struct DamagedText {
    bytes: Vec<u8>,
    cuts: Cuts,
}

impl DamagedText {
    /// The whole text, which need not be UTF-8.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The text cut between any two bytes.
    pub fn chunks(&self) -> Vec<&[u8]> {
        self.cuts.of_bytes(&self.bytes)
    }

    /// The value as serde_json reads it, with the last of a repeated key; `None` if it is no JSON.
    pub fn value(&self) -> Option<Value> {
        serde_json::from_slice(&self.bytes).ok()
    }
}

impl Arbitrary<'_> for DamagedText {
    fn arbitrary(bytes: &mut Unstructured<'_>) -> Result<Self> {
        let (cuts, is_fenced, count) = (bytes.arbitrary()?, one_in(bytes, 8)?, bytes.int_in_range(0..=2)?);
        let edits = (0..count).map(|_| bytes.arbitrary()).collect::<Result<Vec<(u16, u8, u8)>>>()?;
        let text = Shape { may_repeat_keys: true, ..Shape::VALID }.value(bytes)?.text();
        let mut text = if is_fenced { format!("```json\n{text}\n```") } else { text }.into_bytes();
        for (place, edit, byte) in edits {
            const MEANINGFUL: &[u8] = b"{}[],:\"\\u`de0-.+ \n";
            let byte = if edit < 128 { MEANINGFUL[usize::from(byte) % MEANINGFUL.len()] } else { byte };
            let at = usize::from(place) % (text.len() + 1);
            match edit % 4 {
                0 => text.truncate(at),
                1 if at < text.len() => text[at] = byte,
                2 if at < text.len() => drop(text.remove(at)),
                _ => text.insert(at, byte),
            }
        }
        Ok(Self { bytes: text, cuts })
    }
}

impl fmt::Debug for DamagedText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DamagedText({}, {:?})", self.bytes.escape_ascii(), self.cuts)
    }
}

/// Valid texts of any kind of value.
pub fn json_texts() -> impl Strategy<Value = JsonText> {
    from_bytes(|bytes| bytes.arbitrary())
}

/// Valid texts that are objects, as a call's arguments are.
pub fn json_objects() -> impl Strategy<Value = JsonText> {
    from_bytes(|bytes| Ok(JsonText::new(bytes.arbitrary()?, Shape::VALID.container(bytes, true, 0)?)))
}

/// Texts that may be no JSON.
pub fn damaged_texts() -> impl Strategy<Value = DamagedText> {
    from_bytes(|bytes| bytes.arbitrary())
}

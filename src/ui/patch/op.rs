//! The operations of a JSON Patch.

use std::fmt::{self, Display};
use std::ops::Range;

use serde::ser::{Error, SerializeStruct};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::json::write_string;

/// An RFC 6902 `add`, `replace` or `remove`, or our own `append` or `progress`. It displays as JSON, and serializes
/// as that through serde_json.
#[derive(Clone, Debug)]
pub struct PatchOp {
    op: &'static str,
    path: String,
    value: Option<String>,
}

impl Display for PatchOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Op { op: self.op, path: &self.path, value: self.value.as_deref() }.write(f)
    }
}

impl Serialize for PatchOp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut op = serializer.serialize_struct("PatchOp", 2 + usize::from(self.value.is_some()))?;
        op.serialize_field("op", self.op)?;
        op.serialize_field("path", &self.path)?;
        if let Some(json) = &self.value {
            // Written as it is, keys keep their order and numbers their digits.
            op.serialize_field("value", serde_json::from_str::<&RawValue>(json).map_err(Error::custom)?)?;
        }
        op.end()
    }
}

/// An operation that lies in [`Ops`].
#[derive(Clone, Copy)]
pub(in crate::ui) struct Op<'a> {
    pub op: &'static str,
    pub path: &'a str,
    /// As JSON. For a `move`, it is the path to move from.
    pub value: Option<&'a str>,
}

impl Op<'_> {
    /// Whether RFC 6902 has it.
    #[inline]
    pub fn is_standard(self) -> bool {
        !matches!(self.op, "append" | "progress")
    }

    /// No less than the length of its JSON.
    #[inline]
    pub fn size(self) -> usize {
        40 + 6 * self.path.len() + self.value.map_or(0, str::len)
    }

    pub fn write(self, out: &mut impl fmt::Write) -> fmt::Result {
        [r#"{"op":""#, self.op, r#"","path":"#].iter().try_for_each(|text| out.write_str(text))?;
        write_string(out, self.path)?;
        if let Some(value) = self.value {
            out.write_str(if self.op == "move" { r#","from":"# } else { r#","value":"# })?;
            out.write_str(value)?;
        }
        out.write_char('}')
    }

    pub fn to_owned(self) -> PatchOp {
        PatchOp { op: self.op, path: self.path.to_owned(), value: self.value.map(str::to_owned) }
    }
}

/// The operations of one update, in buffers that the next one uses again.
#[derive(Clone, Debug, Default)]
pub(in crate::ui) struct Ops {
    text: String,
    /// Each operation, and where its path and its value lie.
    spans: Vec<(&'static str, Range<usize>, Range<usize>)>,
}

impl Ops {
    /// Gives the length of the value's JSON. An operation has no value if `write_value` writes none.
    pub fn push(
        &mut self,
        op: &'static str,
        path: &str,
        write_value: impl FnOnce(&mut String) -> fmt::Result,
    ) -> usize {
        let (start, middle) = (self.text.len(), self.text.len() + path.len());
        self.text.push_str(path);
        // A `String` takes whatever is written to it.
        let _ = write_value(&mut self.text);
        self.spans.push((op, start..middle, middle..self.text.len()));
        self.text.len() - middle
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    #[inline]
    pub fn truncate(&mut self, len: usize) {
        if let Some((_, path, _)) = self.spans.get(len) {
            self.text.truncate(path.start);
            self.spans.truncate(len);
        }
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Op<'_>> {
        self.spans.iter().map(|(op, path, value)| Op {
            op,
            path: &self.text[path.clone()],
            value: Some(&self.text[value.clone()]).filter(|value| !value.is_empty()),
        })
    }
}

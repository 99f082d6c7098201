//! One operation of a JSON Patch.

use std::fmt::{self, Display};

use serde::Serialize;
use serde_json::value::RawValue;

use crate::ui::encoder::write_json;

/// JSON that is written out as it is, so that keys keep their order and numbers their digits.
pub(in crate::ui) fn raw_json(json: impl Display) -> Box<RawValue> {
    RawValue::from_string(json.to_string()).unwrap_or_default()
}

/// An RFC 6902 `add`, `replace` or `remove`, or our own `append`. It displays as JSON, and serializes
/// as that through serde_json.
#[derive(Clone, Debug, Serialize)]
pub struct PatchOp {
    op: &'static str,
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Box<RawValue>>,
}

impl PatchOp {
    pub(super) fn new(op: &'static str, path: String, value: Option<impl Display>) -> Self {
        Self { op, path, value: value.map(raw_json) }
    }

    /// `add`, `replace`, `remove` or `append`.
    pub fn op(&self) -> &str {
        self.op
    }

    /// The JSON Pointer of its target in the state.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// Its value as JSON text; `None` for `remove`.
    pub fn value_json(&self) -> Option<&str> {
        self.value.as_deref().map(RawValue::get)
    }
}

impl Display for PatchOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_json(f, self)
    }
}

//! One entry of a chat UI's list of steps.

use std::fmt;

use serde::{Serialize, Serializer};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub(super) struct Fields {
    pub id: String,
    pub index: usize,
    #[serde(rename = "type")]
    pub kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id_ref: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub success: Option<bool>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub run_by_provider: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// A step as it stands, which replaces any earlier event with its id.
///
/// It serializes and displays as `{"step": {"id": "step-N", "index": N, "type": ...}}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StepEvent(pub(super) Fields);

impl StepEvent {
    /// The event as an SSE frame named `process_step`, with its blank line.
    pub fn to_sse(&self) -> String {
        format!("event: process_step\ndata: {self}\n\n")
    }
}

impl Serialize for StepEvent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([("step", &self.0)])
    }
}

impl fmt::Display for StepEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

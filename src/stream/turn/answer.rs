//! A JSON value in a response's text.

use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::gate::{Issue, Issues};
use crate::json::Partial;
use crate::predict::{CallStatus, ToolCall};

/// The JSON value that a response's text holds, for a reader [`with_answer`](crate::Reader::with_answer).
/// [`value`](Self::value) gives it only once it is whole and valid.
#[derive(Clone, Debug, Default)]
pub struct Answer(pub(in crate::stream) ToolCall);

impl Answer {
    /// How far it has come.
    pub fn status(&self) -> CallStatus {
        self.0.status()
    }

    /// The value to act on; `None` unless it is [`CallStatus::Ready`].
    pub fn value(&self) -> Option<Partial<'_>> {
        self.0.arguments()
    }

    /// Strict JSON text once it is ready; otherwise what has arrived. The prose around it is in
    /// [`Turn::text`](crate::Turn::text).
    pub fn text(&self) -> &str {
        self.0.arguments_text().trim_ascii_end()
    }

    /// Why it was refused.
    pub fn issues(&self) -> &Issues {
        self.0.issues()
    }

    /// While it streams, the first reason for which it is certain to be refused.
    pub fn verdict(&self) -> Option<&Issue> {
        self.0.verdict()
    }
}

impl Serialize for Answer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut answer = serializer.serialize_struct("Answer", 2)?;
        answer.serialize_field("value", self.text())?;
        answer.serialize_field("valid", &self.value().is_some())?;
        answer.end()
    }
}

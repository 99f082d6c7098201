//! A JSON value in a response's text.

use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::gate::{Issue, Issues};
use crate::json::{Document, Partial};
use crate::predict::CallStatus;

/// The JSON value that a response's text holds, for a reader [`with_answer`](crate::Reader::with_answer).
/// [`value`](Self::value) gives it only once it is whole and valid.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub(in crate::stream) text: String,
    pub(in crate::stream) value: Option<Document>,
    pub(in crate::stream) issues: Issues,
    pub(in crate::stream) verdict: Option<Issue>,
}

impl Answer {
    /// How far it has come.
    pub fn status(&self) -> CallStatus {
        match self.value {
            Some(_) => CallStatus::Ready,
            None if self.issues.is_empty() => CallStatus::Streaming,
            None => CallStatus::Refused,
        }
    }

    /// The value to act on; `None` unless it is [`CallStatus::Ready`].
    pub fn value(&self) -> Option<Partial<'_>> {
        self.value.as_ref().map(Document::value)
    }

    /// Strict JSON text once it is ready; otherwise what has arrived. The prose around it is in
    /// [`Turn::text`](crate::Turn::text).
    pub fn text(&self) -> &str {
        self.text.trim_ascii_end()
    }

    /// Why it was refused.
    pub fn issues(&self) -> &Issues {
        &self.issues
    }

    /// While it streams, the first reason for which it is certain to be refused.
    pub fn verdict(&self) -> Option<&Issue> {
        self.verdict.as_ref()
    }
}

impl Serialize for Answer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut answer = serializer.serialize_struct("Answer", 2)?;
        answer.serialize_field("value", self.text())?;
        answer.serialize_field("valid", &self.value.is_some())?;
        answer.end()
    }
}

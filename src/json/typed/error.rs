//! A value that does not fit a type.

use std::fmt::Display;

use serde::de::{Expected, Unexpected, value};

use super::witness;
use crate::json::error::{Place, Printable, clip};
use crate::json::partial::Partial;
use crate::json::tape::NodeId;

/// A value that does not fit the type that it was read into.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{}", Printable(.message), Place(self.pointer()))]
pub struct TypeError {
    message: String,
    /// The innermost value that the error passed through.
    place: Option<Culprit>,
    missing_field: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Culprit {
    pointer: String,
    node: NodeId,
    is_finished: bool,
}

impl TypeError {
    /// The JSON Pointer of the value, from the one that was read.
    pub fn pointer(&self) -> &str {
        self.place.as_ref().map_or("", |place| &place.pointer)
    }

    #[cfg(feature = "schema")]
    pub(crate) fn message(&self) -> &str {
        &self.message
    }

    /// The open object that lacks a field, and the field.
    pub(super) fn field_to_come(&self, root: NodeId) -> Option<(NodeId, &'static str)> {
        let field = self.missing_field.filter(|_| !self.is_in_finished_value())?;
        Some((self.place.as_ref().map_or(root, |place| place.node), field))
    }

    pub(super) fn or_at(mut self, root: NodeId, value: Partial<'_>) -> Self {
        self.place.get_or_insert_with(|| Culprit {
            pointer: value.with_id(root).path_to(value).to_string(),
            node: value.id(),
            is_finished: value.is_complete(),
        });
        self
    }

    pub(super) fn is_in_finished_value(&self) -> bool {
        self.place.as_ref().is_some_and(|place| place.is_finished)
    }

    /// serde_json's line and column would be those of a lone literal.
    pub(super) fn from_serde_json(error: serde_json::Error) -> Self {
        let message = error.to_string();
        serde::de::Error::custom(message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message))
    }
}

impl serde::de::Error for TypeError {
    fn custom<T: Display>(message: T) -> Self {
        Self { message: clip(&message.to_string(), 400).into_owned(), place: None, missing_field: None }
    }

    fn missing_field(field: &'static str) -> Self {
        Self { missing_field: Some(field), ..Self::custom(value::Error::missing_field(field)) }
    }

    fn invalid_type(unexpected: Unexpected<'_>, expected: &dyn Expected) -> Self {
        witness::note_refusal(unexpected, expected);
        Self::custom(value::Error::invalid_type(unexpected, expected))
    }

    fn invalid_value(unexpected: Unexpected<'_>, expected: &dyn Expected) -> Self {
        witness::note_refusal(unexpected, expected);
        Self::custom(value::Error::invalid_value(unexpected, expected))
    }

    fn unknown_variant(name: &str, expected: &'static [&'static str]) -> Self {
        witness::note(|reaction| reaction.wanted_a_name |= name == String::from_utf8_lossy(witness::PROBE));
        Self::custom(value::Error::unknown_variant(name, expected))
    }
}

//! Calls and their results, as a dialect is given them to write the next request.

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

use super::parts::{Content, Part, on_one_line};
use super::{FreeForm, Step, Turn};
use crate::json::{Document, Kind, Parser, Raw, RawObject};
use crate::options::Options;
use crate::predict::ToolCall;

impl Turn {
    pub(in crate::stream) fn step_of(&self, part: &Part) -> Option<&Step> {
        if let Content::Step(step) = part.content { self.steps.get(step) } else { None }
    }

    pub(in crate::stream) fn call_of(&self, part: &Part) -> Option<&ToolCall> {
        self.step_of(part)?.call()
    }
}

/// Servers reject a history with arguments that are no object, or a name that no tool could have.
impl ToolCall {
    /// The tool result that tells a model why its call was not run.
    #[doc(hidden)]
    pub fn failure_json(&self) -> String {
        failure_json(&self.issues().to_string())
    }

    /// For a dialect in which ids are optional.
    pub(in crate::stream) fn id_if_sent(&self) -> Option<&str> {
        self.own_id().and(Some(&self.id))
    }

    pub(in crate::stream) fn sendable_text(&self) -> &str {
        let is_object = self.whole().is_some()
            || self.raw.parse::<Document>().is_ok_and(|raw| raw.value().kind() == Kind::Object);
        if is_object { self.arguments_text() } else { "{}" }
    }

    pub(in crate::stream) fn sendable_object(&self) -> Raw {
        RawValue::from_string(on_one_line(self.sendable_text())).unwrap_or_default()
    }

    /// The members of a free-text call, with as much of the text as came.
    pub(in crate::stream) fn members_so_far(&self) -> RawObject {
        let mut parser = Parser::with_options(Options::widest());
        // The last good value outlasts an error.
        let _ = parser.push(&self.raw);
        parser.value().map(|value| RawObject::parse(&value.to_string())).unwrap_or_default()
    }

    pub(in crate::stream) fn sendable_name(&self) -> String {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '-';
        match self.whole() {
            _ if self.name.is_empty() => "unnamed".to_owned(),
            Some(_) => self.name.clone(),
            None => self.name.chars().take(64).map(|c| if is_allowed(c) { c } else { '_' }).collect(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::stream) struct Image {
    pub media_type: String,
    pub base64: String,
}

impl Image {
    pub fn format(&self) -> Option<&str> {
        self.media_type.strip_prefix("image/")
    }
}

/// What a result has to say of the call that it answers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::stream) struct Asked {
    pub id: String,
    pub has_own_id: bool,
    pub name: String,
    pub free_form: Option<FreeForm>,
    pub namespace: Option<String>,
    pub caller: Option<Raw>,
}

impl Asked {
    /// For a dialect in which ids are optional.
    pub fn id_if_sent(&self) -> Option<&str> {
        self.has_own_id.then_some(&self.id)
    }
}

/// A call with its result.
pub(in crate::stream) struct Answered<'a> {
    pub call: &'a Asked,
    pub content: String,
    pub images: Vec<Image>,
    pub is_error: bool,
}

impl Answered<'_> {
    /// For a provider that has no mark for errors.
    pub fn text(&self) -> String {
        if self.is_error { failure_json(&self.content) } else { self.content.clone() }
    }

    /// Any text and then the images, in the dialect's forms; `None` if there is no image.
    pub fn blocks(
        &self,
        text: impl Fn(String) -> RawObject,
        image: impl Fn(&Image) -> RawObject,
    ) -> Option<Vec<RawObject>> {
        let text = Some(self.text()).filter(|text| !text.trim().is_empty()).map(text);
        (!self.images.is_empty()).then(|| text.into_iter().chain(self.images.iter().map(image)).collect())
    }
}

pub(crate) fn failure_json(error: &str) -> String {
    json!({"success": false, "error": error}).to_string()
}

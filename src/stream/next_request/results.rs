//! What tools gave, as the next request needs it.

use std::collections::{HashMap, VecDeque};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::history::spelled;
use crate::json::Printable;
use crate::predict::{CallStatus, ToolCall};
use crate::stream::dialect_name::Dialect;
use crate::stream::turn::{Answered, Asked, Content, FreeForm, Image, Part, Turn};
use crate::stream::unknown_call::UnknownCall;

/// What a tool gave for one call, for [`Turn::tool_results`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolResult {
    call_id: String,
    content: String,
    images: Vec<Image>,
    is_error: bool,
}

impl ToolResult {
    /// The result of a tool that worked.
    pub fn new(call_id: impl Into<String>, content: impl Into<String>) -> Self {
        Self { call_id: call_id.into(), content: content.into(), images: Vec::new(), is_error: false }
    }

    /// The result of a tool that failed. It is marked as the provider marks errors.
    pub fn error(call_id: impl Into<String>, message: impl Into<String>) -> Self {
        // Providers refuse an error that says nothing.
        let message = Some(message.into()).filter(|message| !message.trim().is_empty());
        Self { is_error: true, ..Self::new(call_id, message.unwrap_or_else(|| "the tool failed".to_owned())) }
    }

    /// Adds an image after the text: the bytes of its file, and a media type such as `image/png`.
    /// OpenAI's chat and Cohere take no image in a result.
    #[must_use]
    pub fn with_image(mut self, bytes: impl AsRef<[u8]>, media_type: &str) -> Self {
        let media_type = media_type.trim().to_ascii_lowercase().replace("/jpg", "/jpeg");
        self.images.push(Image { media_type, base64: BASE64_STANDARD.encode(bytes) });
        self
    }

    fn demand_a_form_in(&self, dialect: Dialect) -> Result<(), UnknownCall> {
        let formats = dialect.image_formats();
        let has_no_form = |image: &&Image| !image.format().is_some_and(|format| formats.contains(&format));
        let Some(image) = self.images.iter().find(has_no_form) else { return Ok(()) };
        let taken = if formats.is_empty() {
            "no image".to_owned()
        } else {
            format!("only image/{}", formats.join(", image/"))
        };
        let media_type = Printable(&image.media_type);
        Err(UnknownCall::new(
            &self.call_id,
            format!("its result has an image ({media_type}), and {dialect} takes {taken} in a result"),
        ))
    }
}

impl Turn {
    /// The messages or items that follow the [`history`](Self::history): a result for each call in it, in the
    /// calls' order and the dialect's own form. A refused call that is given none is answered with its
    /// issues, so that the model can correct itself.
    ///
    /// # Errors
    ///
    /// If a call is pending, any other call is given no result, a result is for no call, or the dialect has no form for an image.
    pub fn tool_results(
        &self,
        results: impl IntoIterator<Item = ToolResult>,
    ) -> Result<Vec<Box<RawValue>>, UnknownCall> {
        self.questions().answer(results)
    }

    /// All that [`tool_results`](Self::tool_results) needs, for a host that cannot keep the turn.
    #[doc(hidden)]
    pub fn questions(&self) -> Questions {
        let step_of = |part: &Part| if let Content::Step(step) = part.content { Some(step) } else { None };
        let sent: HashMap<usize, &Part> =
            self.sendable_parts().into_iter().filter_map(|part| Some((step_of(part)?, part))).collect();
        let question = |call: &ToolCall| {
            let part = sent.get(&call.step);
            Question {
                call: Asked {
                    id: call.id().to_owned(),
                    has_own_id: call.own_id().is_some(),
                    name: call.sendable_name(),
                    free_form: self.steps[call.step].free_form,
                    namespace: call.namespace.clone(),
                    caller: part.and_then(|part| part.object().get("caller")),
                },
                is_pending: call.status() == CallStatus::Pending,
                refusal: (call.status() == CallStatus::Refused).then(|| call.issues().to_string()),
                is_in_the_history: part.is_some(),
            }
        };
        Questions {
            dialect: self.dialect.map(|dialect| dialect.as_str().to_owned()),
            is_in_camel_case: self.is_in_camel_case,
            calls: self.calls().map(question).collect(),
        }
    }
}

/// The calls that a turn wants answered, as plain data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Questions {
    dialect: Option<String>,
    is_in_camel_case: bool,
    calls: Vec<Question>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Question {
    call: Asked,
    is_pending: bool,
    refusal: Option<String>,
    is_in_the_history: bool,
}

impl Questions {
    /// That of their turn.
    pub fn dialect(&self) -> Option<Dialect> {
        self.dialect.as_ref()?.parse().ok()
    }

    /// As [`Turn::tool_results`].
    ///
    /// # Errors
    ///
    /// As there.
    pub fn answer(
        &self,
        results: impl IntoIterator<Item = ToolResult>,
    ) -> Result<Vec<Box<RawValue>>, UnknownCall> {
        let mut by_id: HashMap<String, VecDeque<ToolResult>> = HashMap::new();
        for result in results {
            self.dialect().map_or(Ok(()), |dialect| result.demand_a_form_in(dialect))?;
            by_id.entry(result.call_id.clone()).or_default().push_back(result);
        }
        let mut answered = Vec::new();
        for Question { call, is_pending, refusal, is_in_the_history } in &self.calls {
            if *is_pending {
                return Err(UnknownCall::new(&call.id, "its call still waits for its validator"));
            }
            let ToolResult { content, images, is_error, .. } = (by_id
                .get_mut(&call.id)
                .and_then(VecDeque::pop_front))
            .or_else(|| refusal.as_ref().map(|issues| ToolResult::error(&call.id, issues)))
            .ok_or_else(|| UnknownCall::new(&call.id, "its call needs a result, and was given none"))?;
            if call.free_form == Some(FreeForm::Patch) && !images.is_empty() {
                return Err(UnknownCall::new(
                    &call.id,
                    "its result has an image, and that of a patch takes none",
                ));
            }
            answered.extend(is_in_the_history.then_some(Answered { call, content, images, is_error }));
        }
        if let Some(id) = by_id.iter().filter(|(_, left)| !left.is_empty()).map(|(id, _)| id).min() {
            return Err(UnknownCall::new(id, "no call of the turn waits for a result under it"));
        }
        let dialect = self.dialect().filter(|_| !answered.is_empty());
        Ok(spelled(
            dialect.map_or_else(Vec::new, |dialect| dialect.results(&answered)),
            self.is_in_camel_case,
        ))
    }
}

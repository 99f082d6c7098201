//! A turn and its results as the next request needs them, in the dialect's own form.

use std::collections::{HashMap, VecDeque};

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::parts::{Content, Part, on_one_line};
use super::{Step, StepKind, ToolCall, Turn};
use crate::json::{Document, Kind, Raw, RawObject};
use crate::predict::CallStatus;
use crate::stream::{Dialect, UnknownCall};

/// What a tool gave for one call, for [`Turn::tool_results`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolResult {
    call_id: String,
    content: String,
    is_error: bool,
}

impl ToolResult {
    /// The result of a tool that worked.
    pub fn new(call_id: impl Into<String>, content: impl Into<String>) -> Self {
        Self { call_id: call_id.into(), content: content.into(), is_error: false }
    }

    /// The result of a tool that failed. It is marked as the provider marks errors.
    pub fn error(call_id: impl Into<String>, message: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::new(call_id, message) }
    }
}

/// A call or a custom call, with its result.
pub(in crate::stream) struct Answered<'a> {
    /// `None` for a custom call, which takes free text.
    pub call: Option<&'a ToolCall>,
    pub id: String,
    pub content: String,
    pub is_error: bool,
}

impl Answered<'_> {
    /// For a provider that has no mark for errors.
    pub fn text(&self) -> String {
        if self.is_error { failure_json(&self.content) } else { self.content.clone() }
    }
}

pub(crate) fn failure_json(error: &str) -> String {
    json!({"success": false, "error": error}).to_string()
}

impl Turn {
    /// The messages or items to append to the conversation, in the dialect's own form: all that the
    /// provider wants back, in order, with signatures and arguments as they came.
    ///
    /// A refused call is written so that the request is still accepted. The list is empty for a
    /// response that said nothing, and in a dialect that [has no history](Dialect::has_history).
    ///
    /// ```
    /// let mut reader = jsofar::Reader::new();
    /// reader.push(r#"{"type": "message", "stop_reason": "tool_use", "content": [
    ///     {"type": "tool_use", "id": "a", "name": "now", "input": {}}]}"#)?;
    /// let turn = reader.finish();
    /// let mut messages = turn.history();
    /// messages.extend(turn.tool_results([jsofar::ToolResult::new("a", "noon")])?);
    /// assert_eq!(
    ///     messages[1].get(),
    ///     r#"{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"noon"}]}"#,
    /// );
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn history(&self) -> Vec<Box<RawValue>> {
        let mut parts = self.parts.in_order();
        parts.retain(|part| !part.is_void);
        // Providers reject thinking, or a call of their own, that was cut off from what belongs after it.
        let dangles = |part: &Part| match part.content {
            Content::Thinking => true,
            Content::Step(step) => self.steps[step].kind == StepKind::ProviderCall,
            Content::Text => false,
            Content::Opaque => !part.has_ended && part.json.is_empty(),
        };
        let was_cut = self.issues.iter().any(|issue| issue.call().is_none());
        while was_cut && parts.pop_if(|part| dangles(part)).is_some() {}
        self.dialect.map(|dialect| dialect.history(self, &parts)).unwrap_or_default()
    }

    /// The [`history`](Self::history) as a message of OpenAI's chat, whatever the response's dialect. From
    /// another dialect, only the text, the refusal and the calls carry over.
    pub fn assistant_message(&self) -> Value {
        let mut messages = if self.dialect == Some(Dialect::OpenAiChat) {
            self.history()
        } else {
            let calls = self.calls().map(|call| Part::new(Content::Step(call.step), String::new()));
            let parts: Vec<Part> = calls.chain([Part::new(Content::Text, self.text())]).collect();
            Dialect::OpenAiChat.history(self, &parts.iter().collect::<Vec<_>>())
        };
        let message = messages.pop().and_then(|message| serde_json::from_str(message.get()).ok());
        let mut message = message.unwrap_or_else(|| json!({"role": "assistant"}));
        // This one is sent even if the response said nothing, and a message needs calls or a text.
        if message["content"].is_null() && message["tool_calls"].is_null() {
            message["content"] = "".into();
        }
        message
    }

    /// The messages or items that follow the [`history`](Self::history): a result for each call, in the
    /// calls' order and the dialect's own form. A refused call that is given none is answered with its
    /// issues, so that the model can correct itself.
    ///
    /// # Errors
    ///
    /// If any other call is given no result, or a result is for no call.
    pub fn tool_results(
        &self,
        results: impl IntoIterator<Item = ToolResult>,
    ) -> Result<Vec<Box<RawValue>>, UnknownCall> {
        let mut by_id: HashMap<String, VecDeque<ToolResult>> = HashMap::new();
        results
            .into_iter()
            .for_each(|result| by_id.entry(result.call_id.clone()).or_default().push_back(result));
        let calls = self.calls().map(|call| (Some(call), call.id().to_owned()));
        let custom_calls = self.steps.iter().filter_map(custom_call_id).map(|id| (None, id));
        let mut answered = Vec::new();
        for (call, id) in calls.chain(custom_calls) {
            let refusal = call.filter(|call| call.status() == CallStatus::Refused);
            let ToolResult { content, is_error, .. } = (by_id.get_mut(&id).and_then(VecDeque::pop_front))
                .or_else(|| refusal.map(|call| ToolResult::error(&id, call.issues().to_string())))
                .ok_or_else(|| UnknownCall::new(&id, "its call needs a result, and was given none"))?;
            if !call.is_some_and(|call| self.parts.is_void(call.step)) {
                answered.push(Answered { call, id, content, is_error });
            }
        }
        match by_id.iter().filter(|(_, left)| !left.is_empty()).map(|(id, _)| id).min() {
            Some(id) => Err(UnknownCall::new(id, "no call of the turn waits for a result under it")),
            None => Ok(self
                .dialect
                .filter(|_| !answered.is_empty())
                .map_or_else(Vec::new, |dialect| dialect.results(&answered))),
        }
    }

    pub(in crate::stream) fn step_of(&self, part: &Part) -> Option<&Step> {
        if let Content::Step(step) = part.content { self.steps.get(step) } else { None }
    }

    pub(in crate::stream) fn call_of(&self, part: &Part) -> Option<&ToolCall> {
        self.step_of(part)?.call()
    }
}

fn custom_call_id(step: &Step) -> Option<String> {
    let item = RawObject::parse(Some(step).filter(|step| step.kind == StepKind::Unsupported)?.content());
    matches!(&*item.text("type"), "custom" | "custom_tool_call")
        .then(|| item.get("call_id").or(item.get("id")))?
}

/// Servers reject a history with arguments that are no object, or a name that no tool could have.
impl ToolCall {
    /// The tool result that tells a model why its call was not run.
    pub(crate) fn failure_json(&self) -> String {
        failure_json(&self.issues.to_string())
    }

    pub(in crate::stream) fn sendable_text(&self) -> &str {
        let is_object = self.arguments().is_some()
            || self.raw.parse::<Document>().is_ok_and(|raw| raw.value().kind() == Kind::Object);
        if is_object { self.arguments_text() } else { "{}" }
    }

    pub(in crate::stream) fn sendable_object(&self) -> Raw {
        RawValue::from_string(on_one_line(self.sendable_text())).unwrap_or_default()
    }

    pub(in crate::stream) fn sendable_name(&self) -> String {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '-';
        match self.status() {
            _ if self.name.is_empty() => "unnamed".to_owned(),
            CallStatus::Ready => self.name.clone(),
            _ => self.name.chars().take(64).map(|c| if is_allowed(c) { c } else { '_' }).collect(),
        }
    }
}

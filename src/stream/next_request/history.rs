//! A turn as the next request needs it, in the dialect's own form.

use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::json::{Raw, RawObject, raw};
use crate::stream::dialect_name::Dialect;
use crate::stream::turn::{Content, Part, StepKind, Turn};

const CAMEL_CASE: [(&str, &str); 3] =
    [("tool_calls", "toolCalls"), ("tool_plan", "toolPlan"), ("tool_call_id", "toolCallId")];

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
        spelled(self.messages(), self.is_in_camel_case)
    }

    fn messages(&self) -> Vec<Raw> {
        let Some(dialect) = self.dialect else { return Vec::new() };
        let accepted = |message| {
            dialect.refuses().iter().fold(message, |message, refused| refused.leave_out_members(message))
        };
        dialect.history(self, &self.sendable_parts()).into_iter().map(accepted).collect()
    }

    pub(super) fn sendable_parts(&self) -> Vec<&Part> {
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
        for refused in self.dialect.map_or(&[][..], Dialect::refuses) {
            refused.leave_out_parts(self, &mut parts);
        }
        parts
    }

    /// The [`history`](Self::history) as a message of OpenAI's chat, whatever the response's dialect. From
    /// another dialect, only the text, the refusal and the calls carry over.
    pub(crate) fn assistant_message(&self) -> Value {
        let mut messages = if self.dialect == Some(Dialect::OpenAiChat) {
            self.messages()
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
}

/// An SDK that renames keys drops those that it does not know.
pub(super) fn spelled(messages: Vec<Raw>, is_in_camel_case: bool) -> Vec<Raw> {
    let respelled = |message: Raw| {
        let mut message = RawObject::parse(message.get());
        for (key, _) in &mut message.0 {
            if let Some((_, camel)) = CAMEL_CASE.iter().find(|(snake, _)| snake == key) {
                *key = (*camel).to_owned();
            }
        }
        raw(message)
    };
    if is_in_camel_case { messages.into_iter().map(respelled).collect() } else { messages }
}

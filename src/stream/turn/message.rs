//! A turn of any dialect as an OpenAI-style message.

use serde_json::{Value, json};

use super::history::failure_json;
use super::{Step, StepKind, ToolCall, Turn};

impl Turn {
    /// The response as an OpenAI-style assistant message, whatever its dialect.
    /// [`history`](Self::history) gives the provider's own form, and loses nothing.
    ///
    /// A refused call whose text is no JSON object has `{}` here, since servers reject a history
    /// that holds one. Thinking that came as `reasoning_content` goes back with the calls, as
    /// DeepSeek demands; any other is only on the [`steps`](Self::steps).
    pub fn assistant_message(&self) -> Value {
        let calls: Vec<Value> = self.call_steps_of(StepKind::Call).filter_map(call_entry).collect();
        let text = Some(self.text()).filter(|text| !text.is_empty() || calls.is_empty());
        let mut message = json!({"role": "assistant", "content": text});
        if !calls.is_empty() {
            message["tool_calls"] = calls.into();
            if self.has_reasoning_content {
                message["reasoning_content"] = self.thinking().into();
            }
        }
        if let Some(refusal) = self.refusal() {
            message["refusal"] = refusal.into();
        }
        message
    }
}

fn call_entry(step: &Step) -> Option<Value> {
    let call = step.call()?;
    let name = if call.name().is_empty() { "unnamed" } else { call.name() };
    let function = json!({"name": name, "arguments": call.sendable_text()});
    let mut entry = json!({"id": call.id(), "type": "function", "function": function});
    if let Some(namespace) = call.namespace() {
        entry["namespace"] = namespace.into();
    }
    if let Some(signature) = step.signature() {
        entry["extra_content"] = json!({"google": {"thought_signature": signature}});
    }
    Some(entry)
}

impl ToolCall {
    /// The tool result that tells a model why its call was not run.
    pub(crate) fn failure_json(&self) -> String {
        failure_json(&self.issues.to_string())
    }
}

//! Ollama's `/api/chat`. Each call comes whole, so this counts them itself.

use super::common::{read_error, read_finish, read_name, read_usage, read_whole_arguments};
use super::writing::{joined, unless_empty};
use super::{Decode, Format, Repeatable};
use crate::json::{Raw, object, raw};
use crate::predict::ToolCall;
use crate::stream::event::{CallEvent, Event, Key, Prose, Sink};
use crate::stream::payload::{Field, Shape};
use crate::stream::turn::{Answered, Content, Part, StepKind, Turn};

#[derive(Clone, Debug, Default)]
pub(super) struct Ollama {
    calls: u64,
}

impl Format for Ollama {
    const HAS_A_REASON_FOR_CALLS: bool = false;
    const IMAGE_FORMATS: &'static [&'static str] = &["png", "jpeg", "webp"];

    fn recognises(payload: Field<'_>) -> bool {
        let [message, done] = payload.optional(["message", "done"]);
        message.is_object() && done.is_some()
    }

    fn history(turn: &Turn, parts: &[&Part]) -> Vec<Raw> {
        let entry = |call: &ToolCall| {
            let function = object! {"name": call.sendable_name(), "arguments": call.sendable_object()};
            object! {"function": function}.with_some("id", call.id_if_sent())
        };
        let (text, calls) = (joined(parts, Content::Text), unless_empty(turn.calls().map(entry).collect()));
        if text.is_none() && calls.is_none() {
            return Vec::new();
        }
        let message = object! {"role": "assistant", "content": text.unwrap_or_default()};
        vec![raw(message
            .with_some("thinking", joined(parts, Content::Thinking))
            .with_some("tool_calls", calls))]
    }

    fn results(results: &[Answered<'_>]) -> Vec<Raw> {
        let message = |result: &Answered<'_>| {
            let message = object! {"role": "tool", "tool_name": &result.call.name, "content": result.text()};
            let images = unless_empty(result.images.iter().map(|image| &image.base64).collect());
            raw(message.with_some("tool_call_id", result.call.id_if_sent()).with_some("images", images))
        };
        results.iter().map(message).collect()
    }
}

impl Decode for Ollama {
    fn read<'a>(
        &mut self,
        payload: Field<'a>,
        _: &[u8],
        out: &mut dyn Sink,
    ) -> Shape<Option<Repeatable<'a>>> {
        let [created, message, done, reason, error] =
            payload.fields(["created_at", "message", "done", "done_reason", "error"])?;
        let [text, thinking, calls] = message.fields(["content", "thinking", "tool_calls"])?;
        let prose =
            Repeatable::prose(Prose::Thinking, thinking, out).or(Repeatable::prose(Prose::Text, text, out));
        for entry in calls.items()? {
            let [id, function] = entry.fields(["id", "function"])?;
            let [name, arguments] = function.fields(["name", "arguments"])?;
            out.call(
                Key { index: Some(self.calls), id: id.id().as_deref(), name: None },
                CallEvent::Open(StepKind::Call),
            );
            self.calls += 1;
            read_name(Key::SAME, name, name.absent(), None, out);
            read_whole_arguments(Key::SAME, arguments, out);
        }
        read_error(error, out);
        read_finish(reason, out);
        if done.is_true() {
            read_usage(payload, ["promptEvalCount"], ["evalCount"], out);
            out.emit(Event::END);
        }
        Ok(prose.map(|delta| Repeatable { noise: [created, created.absent()], ..delta }))
    }
}

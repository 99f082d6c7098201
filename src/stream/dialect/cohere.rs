//! Cohere's chat, version 2.

use super::common::{
    Beginning, CurrentPart, note_object, read_error, read_finish, read_id, read_name, read_usage,
};
use super::writing::{function_call, tool_messages, unless_empty};
use super::{Channel, Decode, Format, Repeatable};
use crate::gate::NoArguments;
use crate::json::{Raw, object, raw};
use crate::stream::event::{CallEvent, Event, Key, Opaque, Prose, Sink, Start};
use crate::stream::payload::{Field, Label, Shape};
use crate::stream::turn::{Answered, Content, Part, StepKind, Turn};

/// The plan before the calls is thinking that goes back in a field of its own.
const PLAN: &str = r#""tool_plan""#;
const PLAN_LABEL: Label = Label::MAX;

#[derive(Clone, Debug, Default)]
pub(super) struct Cohere {
    beginning: Beginning,
    part: CurrentPart,
}

fn is_within_a_message(kind: &[u8]) -> bool {
    [&b"content-"[..], b"tool-call-", b"tool-plan-", b"citation-", b"message-end"]
        .iter()
        .any(|start| kind.starts_with(start))
}

impl Format for Cohere {
    const HAS_A_REASON_FOR_CALLS: bool = true;

    fn recognises(payload: Field<'_>) -> bool {
        let [kind, message, reason, delta] = payload.optional(["type", "message", "finishReason", "delta"]);
        kind.tag() == "message-start"
            || (is_within_a_message(kind.tag().as_bytes()) && delta.is_object())
            || (message.is_object() && reason.is_some())
    }

    fn history(turn: &Turn, parts: &[&Part]) -> Vec<Raw> {
        let calls = unless_empty(turn.calls().map(function_call).collect());
        let has_thinking = parts.iter().any(|part| part.content == Content::Thinking && part.json != PLAN);
        // Cohere refuses text beside calls, and takes it as the plan or, from a model that thinks, as thinking.
        let is_plan = |part: &&Part| {
            part.json == PLAN || (part.content == Content::Text && calls.is_some() && !has_thinking)
        };
        let (plan, blocks): (Vec<&Part>, Vec<&Part>) = parts.iter().copied().partition(is_plan);
        let plan: String = plan.iter().map(|part| &*part.prose).collect();
        let block = |part: &Part| match part.content {
            Content::Text if calls.is_none() => Some(object! {"type": "text", "text": &part.prose}),
            Content::Text | Content::Thinking => Some(object! {"type": "thinking", "thinking": &part.prose}),
            _ => None,
        };
        let content = unless_empty(blocks.into_iter().filter_map(block).collect());
        if content.is_none() && calls.is_none() {
            return Vec::new();
        }
        let message = object! {"role": "assistant"}
            .with_some("content", content)
            .with_some("tool_plan", Some(plan).filter(|plan| !plan.is_empty()))
            .with_some("tool_calls", calls)
            .with_some(
                "citations",
                unless_empty(parts.iter().flat_map(|part| part.raw_additions()).collect()),
            );
        vec![raw(message)]
    }

    fn results(results: &[Answered<'_>]) -> Vec<Raw> {
        tool_messages(results)
    }
}

impl Decode for Cohere {
    fn read<'a>(
        &mut self,
        payload: Field<'a>,
        name: &[u8],
        out: &mut dyn Sink,
    ) -> Shape<Option<Repeatable<'a>>> {
        let [kind, index, delta, id, whole, error] =
            payload.fields(["type", "index", "delta", "id", "message", "error"])?;
        let (kind, index) = (if kind.is_some() { kind.tag().as_bytes() } else { name }, index.label());
        let message = if whole.is_object() { whole } else { delta.get("message") };
        let [calls, content, plan, citations] =
            message.proto_fields(["toolCalls", "content", "toolPlan", "citations"])?;
        if is_within_a_message(kind) {
            self.beginning.go_on(out);
        }
        if id.is_some() && kind != b"message-start" {
            read_id(id, Start::No, out);
        }
        match kind {
            b"tool-call-delta" => {
                let [arguments] = calls.fields(["function"])?[0].fields(["arguments"])?;
                out.call(Key::at(index), CallEvent::Fragment(arguments.arguments()));
                return Ok(Some(Repeatable::new(Channel::Arguments, index, arguments)));
            }
            b"content-start" | b"content-delta" => return self.read_content(index, content, out),
            b"tool-plan-delta" => return Ok(self.read_plan(plan, out)),
            b"tool-call-start" => {
                note_spelling(message, out);
                open_call(index, calls, out)?;
            }
            b"tool-call-end" => out.call(Key::at(index), CallEvent::Close),
            b"citation-start" if citations.is_some() => out.keep(Opaque::Addition(citations.json())),
            b"message-start" => self.beginning.start(id, out),
            b"message-end" => read_end(delta, out)?,
            _ if whole.is_object() => {
                note_spelling(message, out);
                self.read_plan(plan, out);
                for (block, index) in content.items()?.zip(0..) {
                    self.read_content(Some(index), block, out)?;
                }
                for (call, index) in calls.items()?.zip(0..) {
                    open_call(Some(index), call, out)?;
                    out.call(Key::SAME, CallEvent::Close);
                }
                citations.optional_items().for_each(|citation| out.keep(Opaque::Addition(citation.json())));
                read_end(payload, out)?;
            }
            _ => read_error(error, out),
        }
        Ok(None)
    }
}

impl Cohere {
    #[inline]
    fn read_content<'a>(
        &mut self,
        index: Option<Label>,
        content: Field<'a>,
        out: &mut dyn Sink,
    ) -> Shape<Option<Repeatable<'a>>> {
        let [text, thinking] = content.fields(["text", "thinking"])?;
        self.part.move_to(index, out);
        Ok(Repeatable::prose(Prose::Thinking, thinking, out).or(Repeatable::prose(Prose::Text, text, out)))
    }

    fn read_plan<'a>(&mut self, plan: Field<'a>, out: &mut dyn Sink) -> Option<Repeatable<'a>> {
        if self.part.move_to(Some(PLAN_LABEL), out) {
            out.keep(Opaque::PartBegan(PLAN));
        }
        Repeatable::prose(Prose::Thinking, plan, out)
    }
}

fn note_spelling(message: Field<'_>, out: &mut dyn Sink) {
    if message.members().any(|(key, _)| *key == *b"toolCalls") {
        out.keep(Opaque::CamelCase);
    }
}

fn open_call(index: Option<Label>, call: Field<'_>, out: &mut dyn Sink) -> Shape {
    let [id, function] = call.fields(["id", "function"])?;
    let [name, arguments] = function.fields(["name", "arguments"])?;
    out.call(Key { index, id: id.id().as_deref(), name: None }, CallEvent::Open(StepKind::Call));
    read_name(Key::SAME, name, name.absent(), None, out);
    out.call(Key::SAME, CallEvent::NoArguments(NoArguments::SoFar));
    note_object(Key::SAME, arguments, out);
    if !arguments.arguments().is_empty() {
        out.call(Key::at(index), CallEvent::Fragment(arguments.arguments()));
    }
    Ok(())
}

fn read_end(end: Field<'_>, out: &mut dyn Sink) -> Shape {
    let [reason, usage, error] = end.proto_fields(["finishReason", "usage", "error"])?;
    read_usage(usage.get("tokens").or(usage.get("billedUnits")), ["inputTokens"], ["outputTokens"], out);
    read_error(error, out);
    read_finish(reason, out);
    out.emit(Event::END);
    Ok(())
}

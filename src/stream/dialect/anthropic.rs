//! Anthropic's Messages.

use std::collections::HashSet;

use super::common::{
    Beginning, BlockCount, CurrentPart, failure_of, read_common_usage, read_error, read_finish,
    read_first_arguments, read_name, read_signature,
};
use super::writing::{WEB_IMAGES, merged, message};
use super::{Channel, Decode, Format, Repeatable};
use crate::gate::{CutRisk, ToolName};
use crate::json::{Raw, RawObject, object};
use crate::stream::event::{CallEvent, Event, Key, Opaque, Prose, Sink};
use crate::stream::payload::{Field, Label, Shape};
use crate::stream::turn::{Answered, Content, Image, Part, Refused, StepKind, Turn, on_one_line};

#[derive(Clone, Debug, Default)]
pub(super) struct Anthropic {
    beginning: Beginning,
    blocks: BlockCount,
    /// Blocks of unknown types, whose deltas are their own.
    unknown_blocks: HashSet<Label>,
    part: CurrentPart,
}

impl Format for Anthropic {
    const HAS_A_REASON_FOR_CALLS: bool = true;
    const REFUSES: &'static [Refused] = &[
        Refused::WorkBeforeAFallback,
        Refused::BlankText,
        Refused::TrailingThinking,
        Refused::Member(&["content", "parsed_output"]),
    ];
    const IMAGE_FORMATS: &'static [&'static str] = WEB_IMAGES;

    fn recognises(payload: Field<'_>) -> bool {
        let [kind, content, role, error] = payload.optional(["type", "content", "role", "error"]);
        match kind.tag() {
            "message" => content.or(role).is_some(),
            "error" => error.is_some(),
            kind => is_part_of_a_message(kind.as_bytes()) || kind == "message_start",
        }
    }

    fn history(turn: &Turn, parts: &[&Part]) -> Vec<Raw> {
        message("assistant", "content", parts.iter().filter_map(|part| block(turn, part)))
    }

    fn results(results: &[Answered<'_>]) -> Vec<Raw> {
        let image = |image: &Image| {
            let source = object! {"type": "base64", "media_type": &image.media_type, "data": &image.base64};
            object! {"type": "image", "source": source}
        };
        let block = |result: &Answered<'_>| {
            // A result that is marked as an error may hold only text.
            let blocks = result.blocks(|text| object! {"type": "text", "text": text}, image);
            object! {"type": "tool_result", "tool_use_id": &result.call.id, "content": &result.content}
                .with_some("is_error", (result.is_error && blocks.is_none()).then_some(true))
                .with_some("content", blocks)
                .with_some("toolset_name", result.call.namespace.as_ref())
        };
        message("user", "content", results.iter().map(block))
    }
}

fn block(turn: &Turn, part: &Part) -> Option<RawObject> {
    let start = part.object();
    let typed =
        |start: RawObject, kind| if start.json("type").is_some() { start } else { start.with("type", kind) };
    if let Some(call) = turn.call_of(part) {
        let block = typed(start, "tool_use").with("id", call.id()).with("name", call.sendable_name());
        return Some(block.with("input", call.sendable_object()));
    }
    match (part.content, &*start.text("type")) {
        (Content::Thinking, _) | (_, "thinking") => {
            Some(typed(start, "thinking").with("thinking", &part.prose).with("signature", &part.signature))
        }
        (Content::Opaque, "") => None,
        (Content::Text, _) => {
            let mut citations: Vec<Raw> = start.get("citations").unwrap_or_default();
            citations
                .extend(part.additions().filter_map(|delta| RawObject::parse(delta).get::<Raw>("citation")));
            let citations = Some(citations).filter(|citations| !citations.is_empty());
            let mut block = typed(start, "text").with("text", &part.prose);
            block.0.retain(|(key, _)| key != "citations");
            Some(block.with_some("citations", citations))
        }
        _ => Some(other_block(start, part)),
    }
}

/// A block of another type, such as `compaction`, with whatever its deltas gave it.
fn other_block(start: RawObject, part: &Part) -> RawObject {
    let kind = start.text("type");
    let mut block = merged(start, part.additions().map(RawObject::parse), &["content", "partial_json"])
        .with("type", kind);
    let input = serde_json::from_str::<Raw>(&on_one_line(&block.text("partial_json"))).ok();
    block.0.retain(|(key, _)| key != "partial_json");
    block.with_some("input", input)
}

#[inline]
fn is_part_of_a_message(kind: &[u8]) -> bool {
    kind.starts_with(b"content_block_") || matches!(kind, b"message_delta" | b"message_stop")
}

impl Decode for Anthropic {
    fn read<'a>(
        &mut self,
        payload: Field<'a>,
        name: &[u8],
        out: &mut dyn Sink,
    ) -> Shape<Option<Repeatable<'a>>> {
        let [kind, index, delta, block, message, usage, error] =
            payload.fields(["type", "index", "delta", "content_block", "message", "usage", "error"])?;
        let kind = if kind.is_some() { kind.tag().as_bytes() } else { name };
        if is_part_of_a_message(kind) {
            self.beginning.go_on(out);
        }
        match kind {
            b"content_block_delta" => return self.read_delta(index.label(), delta, out),
            b"content_block_start" => {
                self.blocks.reach(index.count(), 0, out);
                self.read_block(index.label(), block, true, out)?;
            }
            b"content_block_stop" => {
                self.blocks.reach(index.count(), 1, out);
                if payload.get("incomplete").is_true() {
                    self.part.move_to(index.label(), out);
                    out.keep(Opaque::PartVoid);
                    out.call(Key::at(index.label()), CallEvent::CutRisk(CutRisk::MarkedIncomplete));
                }
                out.call(Key::at(index.label()), CallEvent::Close);
            }
            b"message_start" => self.read_message(message, true, out)?,
            b"message_delta" => {
                read_ending(delta, out)?;
                read_common_usage(usage, out);
            }
            b"message_stop" => out.emit(Event::END),
            b"message" => {
                self.read_message(payload, false, out)?;
                out.emit(Event::END);
            }
            b"error" if !error.is_some() => out.emit(Event::Failed(
                message.word().as_deref().unwrap_or(payload.json()),
                failure_of(payload),
            )),
            _ => read_error(error, out),
        }
        Ok(None)
    }
}

impl Anthropic {
    fn read_message(&mut self, message: Field<'_>, is_streamed: bool, out: &mut dyn Sink) -> Shape {
        let [id, usage, content] = message.fields(["id", "usage", "content"])?;
        self.beginning.start(id, out);
        read_common_usage(usage, out);
        for (block, index) in content.items()?.zip(0..) {
            self.blocks.reach(Some(index), 0, out);
            self.read_block(Some(index), block, is_streamed, out)?;
            out.call(Key::at(Some(index)), CallEvent::Close);
        }
        read_ending(message, out)
    }

    fn read_block(
        &mut self,
        index: Option<Label>,
        block: Field<'_>,
        is_streamed: bool,
        out: &mut dyn Sink,
    ) -> Shape {
        let [kind, text, thinking, signature, data] =
            block.fields(["type", "text", "thinking", "signature", "data"])?;
        if let Some(index) = index {
            self.unknown_blocks.remove(&index);
        }
        self.part.begin(index, out);
        out.keep(Opaque::PartBegan(block.json()));
        if block.get("type").tag() == "tool_search_tool_result" {
            let references = block.get("content").get("tool_references").optional_items();
            // A reference has no schema: that is in the request.
            for name in references.filter_map(|reference| reference.get("tool_name").word()) {
                let declaration = serde_json::json!({"name": name}).to_string();
                out.emit(Event::ToolFound(ToolName { namespace: None, name: &name }, &declaration));
            }
        }
        match kind.tag() {
            "tool_use" => read_call(index, block, StepKind::Call, is_streamed, out)?,
            "server_tool_use" | "mcp_tool_use" => {
                read_call(index, block, StepKind::ProviderCall, is_streamed, out)?
            }
            "text" => drop(out.prose(Prose::Text, text)),
            "thinking" => {
                out.emit(Event::ThinkingBlock);
                out.prose(Prose::Thinking, thinking);
                read_signature(signature, out);
            }
            "redacted_thinking" => {
                out.emit(Event::Opaque(Opaque::RedactedThinking(&data.word().unwrap_or_default())))
            }
            "fallback" => {
                out.emit(Event::Withdrawn("the model declined after this call, and a fallback took over"))
            }
            _ => {
                self.unknown_blocks.extend(index);
                out.emit(Event::Remembered(size_of::<Label>()));
            }
        }
        Ok(())
    }

    #[inline]
    fn read_delta<'a>(
        &mut self,
        index: Option<Label>,
        delta: Field<'a>,
        out: &mut dyn Sink,
    ) -> Shape<Option<Repeatable<'a>>> {
        let [json, text, thinking, signature] =
            delta.fields(["partial_json", "text", "thinking", "signature"])?;
        let is_unknown = index.is_some_and(|index| self.unknown_blocks.contains(&index));
        if !json.is_some() || is_unknown {
            self.part.move_to(index, out);
            if delta.is_some() && !text.or(thinking).or(signature).is_some() {
                out.keep(Opaque::Addition(delta.json()));
            }
        }
        let prose =
            Repeatable::prose(Prose::Text, text, out).or(Repeatable::prose(Prose::Thinking, thinking, out));
        read_signature(signature, out);
        let piece = json.arguments();
        if piece.is_empty() || is_unknown {
            return Ok(prose);
        }
        out.call(Key::at(index), CallEvent::Fragment(piece));
        Ok(Some(Repeatable::new(Channel::Arguments, index, json)))
    }
}

fn read_ending(ending: Field<'_>, out: &mut dyn Sink) -> Shape {
    let [reason, details] = ending.fields(["stop_reason", "stop_details"])?;
    out.prose(Prose::Refusal, details.get("explanation"));
    read_finish(reason, out);
    Ok(())
}

fn read_call(
    index: Option<Label>,
    block: Field<'_>,
    kind: StepKind,
    is_streamed: bool,
    out: &mut dyn Sink,
) -> Shape {
    let [id, name, toolset, input] = block.fields(["id", "name", "toolset_name", "input"])?;
    out.call(Key { index, id: id.id().as_deref(), name: None }, CallEvent::Open(kind));
    read_name(Key::SAME, name, toolset, None, out);
    read_first_arguments(Key::at(index), input, is_streamed, out);
    Ok(())
}

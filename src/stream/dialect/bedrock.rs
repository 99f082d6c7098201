//! Amazon Bedrock's Converse and ConverseStream. An event is `{"<its type>": payload}`.

use super::common::{
    Beginning, CurrentPart, read_finish, read_name, read_signature, read_usage, read_whole_arguments,
};
use super::writing::{WEB_IMAGES, message, unless_empty};
use super::{Channel, Decode, Format, Repeatable};
use crate::gate::NoArguments;
use crate::json::{Raw, RawObject, object};
use crate::stream::event::{CallEvent, Event, Key, Opaque, Prose, Sink};
use crate::stream::payload::{Field, Label, Shape};
use crate::stream::turn::{Answered, Content, Image, Part, Refused, StepKind, Turn};

const EVENTS: [&str; 7] = [
    "contentBlockDelta",
    "contentBlockStart",
    "contentBlockStop",
    "messageStart",
    "messageStop",
    "metadata",
    "output",
];

#[derive(Clone, Debug, Default)]
pub(super) struct Bedrock {
    beginning: Beginning,
    part: CurrentPart,
    has_stopped: bool,
}

impl Format for Bedrock {
    const HAS_A_REASON_FOR_CALLS: bool = true;
    const REFUSES: &'static [Refused] =
        &[Refused::BlankText, Refused::UnsignedThinking, Refused::TrailingThinking, Refused::EmptyKeys];
    const IMAGE_FORMATS: &'static [&'static str] = WEB_IMAGES;

    fn recognises(payload: Field<'_>) -> bool {
        let [events @ .., _, output] = payload.optional(EVENTS);
        events.iter().any(|event| event.is_object())
            || (output.is_object() && payload.get("stopReason").is_some())
    }

    fn history(turn: &Turn, parts: &[&Part]) -> Vec<Raw> {
        message("assistant", "content", parts.iter().filter_map(|part| block(turn, part)))
    }

    fn results(results: &[Answered<'_>]) -> Vec<Raw> {
        let image = |image: &Image| {
            object! {"image": object! {"format": image.format(), "source": object! {"bytes": &image.base64}}}
        };
        let block = |result: &Answered<'_>| {
            // Bedrock rejects a blank text, and some of its models any `status`.
            let text =
                |text: String| object! {"text": if text.trim().is_empty() { "(empty)" } else { &text }};
            let content = result.blocks(text, image).unwrap_or_else(|| vec![text(result.text())]);
            object! {"toolResult": object! {"toolUseId": &result.call.id, "content": content}}
        };
        message("user", "content", results.iter().map(block))
    }
}

fn block(turn: &Turn, part: &Part) -> Option<RawObject> {
    let start = part.object();
    if let Some(call) = turn.call_of(part) {
        let tool = RawObject::parse(start.json("toolUse").unwrap_or_default()).with("toolUseId", call.id());
        return Some(
            object! {"toolUse": tool.with("name", call.sendable_name()).with("input", call.sendable_object())},
        );
    }
    match (part.content, start.json("toolResult")) {
        _ if part.has_ended => Some(start),
        (Content::Text, _) => {
            let text = object! {"text": &part.prose};
            Some(match unless_empty(part.raw_additions().collect()) {
                Some(citations) => {
                    object! {"citationsContent": object! {"content": [text], "citations": citations}}
                }
                None => text,
            })
        }
        (Content::Thinking, _) => {
            let reasoning = object! {"text": &part.prose, "signature": &part.signature};
            Some(object! {"reasoningContent": object! {"reasoningText": reasoning}})
        }
        (_, Some(result)) => Some(
            object! {"toolResult": RawObject::parse(result).with("content", part.raw_additions().collect::<Vec<_>>())},
        ),
        _ => redacted_block(part),
    }
}

/// Each piece is base64 by itself, so their texts cannot just be joined.
fn redacted_block(part: &Part) -> Option<RawObject> {
    use base64::prelude::{BASE64_STANDARD, Engine};

    let pieces: Vec<String> = part.additions().filter_map(|json| serde_json::from_str(json).ok()).collect();
    let data = match &pieces[..] {
        [] => return None,
        [only] => only.clone(),
        _ => BASE64_STANDARD.encode(
            pieces.iter().filter_map(|piece| BASE64_STANDARD.decode(piece).ok()).collect::<Vec<_>>().concat(),
        ),
    };
    Some(object! {"reasoningContent": object! {"redactedContent": data}})
}

impl Decode for Bedrock {
    fn read<'a>(
        &mut self,
        payload: Field<'a>,
        _: &[u8],
        out: &mut dyn Sink,
    ) -> Shape<Option<Repeatable<'a>>> {
        let [delta, start, stop, message_start, message_stop, metadata, output] = payload.fields(EVENTS)?;
        if delta.or(start).or(stop).or(message_stop).is_some() {
            self.beginning.go_on(out);
        }
        let [index, change, opening, padding] =
            delta.or(start).or(stop).fields(["contentBlockIndex", "delta", "start", "p"])?;
        let index = index.label();
        if delta.is_some() {
            let repeatable = self.read_delta(index, change, out)?;
            return Ok(repeatable.map(|delta| Repeatable { noise: [padding.absent(), padding], ..delta }));
        } else if start.is_some() {
            self.part.begin(index, out);
            out.emit(Event::ThinkingBlock);
            out.keep(Opaque::PartBegan(opening.json()));
            open_call(index, opening.get("toolUse"), out)?;
        } else if stop.is_some() {
            out.call(Key::at(index), CallEvent::Close);
        } else if message_start.is_some() {
            self.beginning.start(message_start.absent(), out);
        } else if message_stop.is_some() {
            self.has_stopped = true;
            read_finish(message_stop.get("stopReason"), out);
        } else if output.is_some() {
            for (block, index) in output.get("message").get("content").items()?.zip(0..) {
                self.read_whole_block(index, block, out)?;
            }
            read_finish(payload.get("stopReason"), out);
            read_end(payload, true, out);
        } else if metadata.is_some() {
            read_end(metadata, self.has_stopped, out);
        }
        Ok(None)
    }
}

fn read_end(metadata: Field<'_>, is_last: bool, out: &mut dyn Sink) {
    let input = ["inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"];
    read_usage(metadata.get("usage"), input, ["outputTokens"], out);
    if is_last {
        out.emit(Event::END);
    }
}

fn open_call(index: Option<Label>, tool: Field<'_>, out: &mut dyn Sink) -> Shape {
    let [id, name, kind] = tool.fields(["toolUseId", "name", "type"])?;
    if tool.is_some() {
        let runner = if kind.tag() == "server_tool_use" { StepKind::ProviderCall } else { StepKind::Call };
        out.call(Key { index, id: id.id().as_deref(), name: None }, CallEvent::Open(runner));
        read_name(Key::SAME, name, name.absent(), None, out);
        out.call(Key::SAME, CallEvent::NoArguments(NoArguments::SoFar));
    }
    Ok(())
}

fn read_reasoning<'a>(
    text: Field<'a>,
    signature: Field<'_>,
    redacted: Field<'_>,
    out: &mut dyn Sink,
) -> Option<Repeatable<'a>> {
    let thinking = Repeatable::prose(Prose::Thinking, text, out);
    read_signature(signature, out);
    if let Some(data) = redacted.word() {
        out.keep(Opaque::RedactedThinking(&data));
        out.keep(Opaque::Addition(redacted.json()));
    }
    thinking
}

impl Bedrock {
    /// Only calls and results have a start event, so a new index is all that begins another block.
    #[inline]
    fn move_to(&mut self, index: Option<Label>, out: &mut dyn Sink) {
        if self.part.move_to(index, out) {
            out.emit(Event::ThinkingBlock);
        }
    }

    #[inline]
    fn read_delta<'a>(
        &mut self,
        index: Option<Label>,
        delta: Field<'a>,
        out: &mut dyn Sink,
    ) -> Shape<Option<Repeatable<'a>>> {
        let [tool, text, reasoning, result, citation] =
            delta.fields(["toolUse", "text", "reasoningContent", "toolResult", "citation"])?;
        if tool.is_some() {
            let [input] = tool.fields(["input"])?;
            out.call(Key::at(index), CallEvent::Fragment(input.arguments()));
            return Ok(Some(Repeatable::new(Channel::Arguments, index, input)));
        }
        self.move_to(index, out);
        for addition in result.optional_items().chain(citation.is_object().then_some(citation)) {
            out.keep(Opaque::Addition(addition.json()));
        }
        let [thinking, signature, redacted] = reasoning.fields(["text", "signature", "redactedContent"])?;
        Ok(Repeatable::prose(Prose::Text, text, out).or(read_reasoning(thinking, signature, redacted, out)))
    }

    fn read_whole_block(&mut self, index: Label, block: Field<'_>, out: &mut dyn Sink) -> Shape {
        let [tool, text, reasoning, cited] =
            block.fields(["toolUse", "text", "reasoningContent", "citationsContent"])?;
        self.move_to(Some(index), out);
        if tool.is_some() {
            out.keep(Opaque::PartBegan(block.json()));
            open_call(Some(index), tool, out)?;
            read_whole_arguments(Key::SAME, tool.get("input"), out);
            return Ok(());
        }
        for text in cited.get("content").optional_items().map(|part| part.get("text")).chain([text]) {
            out.prose(Prose::Text, text);
        }
        let [thinking, signature] = reasoning.get("reasoningText").optional(["text", "signature"]);
        read_reasoning(thinking, signature, reasoning.get("redactedContent"), out);
        if !text.is_some() {
            out.keep(Opaque::PartEnded(block.json()));
        }
        Ok(())
    }
}

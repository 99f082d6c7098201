//! LangChain's messages and their chunks. Each message id is one reply.
//!
//! `tool_calls` holds repaired guesses, so it is read only from a message that has no text for them.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::common::{
    RunningUsage, finish_word, free_form_of, note_object, read_custom, read_error, read_free_item, read_id,
    read_item_status, read_name,
};
use super::{Channel, Decode, Format, Repeatable};
use crate::gate::{CutRisk, NoArguments};
use crate::stream::event::{CallEvent, Event, Key, Prose, Sink, Start};
use crate::stream::payload::{Field, Label, Piece, Shape};
use crate::stream::turn::{FreeForm, StepKind};

#[derive(Clone, Debug, Default)]
pub(super) struct LangChain {
    message: Option<Label>,
    /// The calls of each message, by their indexes, which may be those of its content blocks.
    numbers: HashMap<Option<Label>, BTreeMap<Label, Label>>,
    /// The message and index of the latest block that the provider runs itself.
    server_block: Option<(Option<Label>, Label)>,
    /// The message and index of the latest content block of Anthropic's, which numbers them all.
    anthropic_block: Option<(Option<Label>, Label)>,
    /// The message and number of each call whose text is in its content blocks.
    custom_calls: HashSet<(Option<Label>, Option<Label>)>,
    usage: RunningUsage,
}

/// A message's fields and its type, however it was serialized.
fn opened(payload: Field<'_>) -> (Field<'_>, &str) {
    let [kind, id, kwargs, data] = payload.optional(["type", "id", "kwargs", "data"]);
    let class = id.optional_items().last().filter(|_| kind.tag() == "constructor");
    (
        [kwargs, data].into_iter().find(|inner| inner.is_object()).unwrap_or(payload),
        class.unwrap_or(kind).tag(),
    )
}

impl Format for LangChain {
    const HAS_A_REASON_FOR_CALLS: bool = false;
    const IS_A_FRAMEWORK: bool = true;

    fn recognises(payload: Field<'_>) -> bool {
        let (message, kind) = opened(payload);
        let is_a_message = matches!(kind, "ai" | "human" | "system" | "tool") || kind.ends_with("Message");
        kind.ends_with("MessageChunk") || (is_a_message && message.get("content").is_some())
    }
}

impl Decode for LangChain {
    fn read<'a>(
        &mut self,
        payload: Field<'a>,
        _: &[u8],
        out: &mut dyn Sink,
    ) -> Shape<Option<Repeatable<'a>>> {
        let (message, kind) = opened(payload);
        if !matches!(kind, "AIMessageChunk" | "AIMessage" | "ai") {
            read_error(payload.get("error"), out);
            let [status, id, content] = message.optional(["status", "toolCallId", "content"]);
            if let Some(id) = id.id().filter(|_| status.tag() == "error") {
                let words = content.word().unwrap_or(content.json().into());
                out.call(Key { id: Some(&id), ..Key::SAME }, CallEvent::Objection(&words));
            }
            return Ok(None);
        }
        let [id, content, chunks, parsed, unparsed, extras, metadata, usage, position] = message.fields([
            "id",
            "content",
            "tool_call_chunks",
            "tool_calls",
            "invalid_tool_calls",
            "additional_kwargs",
            "response_metadata",
            "usage_metadata",
            "chunk_position",
        ])?;
        let (reasons, is_whole) = (reasons_of(metadata), kind != "AIMessageChunk" && !chunks.is_some());
        let items = FreeItem::all_in(content, extras);
        let has_calls = !items.is_empty()
            || [chunks, parsed, unparsed].iter().any(|calls| calls.optional_items().next().is_some());
        if is_whole && self.numbers.contains_key(&id.label().or(self.message)) {
            // It is the sum of chunks that have been read.
            return Ok(None);
        }
        self.usage.add(usage, out);
        // The chunk that opens a response is known only by being empty.
        if !is_whole && !has_calls && reasons.is_empty() && matches!(content.tag(), "" | "[]") {
            out.emit(Event::Response(None, Start::Perhaps));
        }
        // A node's own words, or what trails a reply.
        let is_no_reply = is_whole || (position.or(usage).is_some() && matches!(content.tag(), "" | "[]"));
        if is_no_reply && !has_calls && reasons.is_empty() {
            return Ok(None);
        }
        if let Some(label) = id.label().filter(|&label| self.message != Some(label)) {
            self.message = Some(label);
            out.emit(Event::Reply { label, may_be_a_retry: true });
            out.emit(Event::Remembered(size_of::<Label>()));
            read_id(id, Start::No, out);
        }
        let has_streamed_calls = !self.numbers.entry(self.message).or_default().is_empty();
        let mut repeatable = read_prose(content, extras, out);
        for block in content.optional_items() {
            if self.follows_a_lost_block(block, metadata) && has_streamed_calls {
                out.emit(Event::Withdrawn(
                    "LangChain dropped a block after this call, which may be the fallback that withdraws it; \
                     the guard on an HTTP client can tell",
                ));
            }
            if is_server_side(block) {
                self.server_block = block.get("index").label().map(|index| (self.message, index));
            } else if is_fallback(block) && has_streamed_calls {
                out.emit(WITHDRAWN);
            }
        }
        let custom_items: HashMap<Label, Field<'_>> = (items.iter().filter(|it| it.form == FreeForm::Custom))
            .filter_map(|it| Some((it.item.get("call_id").label().or(it.index)?, it.item)))
            .collect();
        for chunk in chunks.items()? {
            if self.read_custom_chunk(chunk, &custom_items, out)? {
                repeatable = None;
                continue;
            }
            repeatable = self.read_chunk(chunk, out)?.map(|delta| {
                // Both repeat the piece of text.
                let [block, guess] =
                    [content, unparsed].map(|list| list.optional_items().next().unwrap_or(list.absent()));
                let [json, arguments] = block.optional(["partialJson", "arguments"]);
                Repeatable { noise: [json.or(arguments), guess.get("args")], ..delta }
            });
        }
        if has_calls && !has_streamed_calls && chunks.items()?.next().is_none() {
            read_whole_calls(parsed, unparsed, extras.get("toolCalls"), content, &custom_items, out)?;
        }
        for (item, place) in items.iter().zip(0..) {
            self.read_free_block(item, place, reasons.is_empty(), out)?;
        }
        if let [reason, others @ ..] = &reasons[..] {
            out.emit(Event::Finish { reason, others, message: None });
        }
        Ok(repeatable.filter(|_| items.is_empty()))
    }
}

/// An item of Responses with free text, which Python's package keeps as a content block.
struct FreeItem<'a> {
    form: FreeForm,
    item: Field<'a>,
    index: Option<Label>,
}

impl<'a> FreeItem<'a> {
    /// Standard content wraps it as a `value`, and the oldest form keeps it beside the content.
    fn all_in(content: Field<'a>, extras: Field<'a>) -> Vec<Self> {
        let blocks = content.optional_items().chain(extras.get("toolOutputs").optional_items());
        let read = |block: Field<'a>| {
            let item = block.get("value").or(block);
            let form = free_form_of(item)?;
            Some(Self {
                form,
                item,
                index: block.get("index").tag().trim_start_matches("lc_ns_").parse().ok(),
            })
        };
        blocks.filter_map(read).collect()
    }
}

impl LangChain {
    fn number_of(&mut self, index: Label, out: &mut dyn Sink) -> Label {
        let numbers = self.numbers.entry(self.message).or_default();
        let next = numbers.len() as Label;
        *numbers.entry(index).or_insert_with(|| {
            out.emit(Event::Remembered(size_of_val(&self.message)));
            next
        })
    }

    /// JavaScript marks the chunks of a custom call. Python wraps their text in JSON of its own, and has the
    /// bare text in a block, which `items` has by its call's id or else its index. Says whether it was read.
    fn read_custom_chunk(
        &mut self,
        chunk: Field<'_>,
        items: &HashMap<Label, Field<'_>>,
        out: &mut dyn Sink,
    ) -> Shape<bool> {
        let [index, id, name, arguments, mark] =
            chunk.fields(["index", "id", "name", "args", "isCustomTool"])?;
        let item = [id, index].iter().find_map(|label| items.get(&label.label()?));
        let known = index.label().and_then(|index| self.numbers.get(&self.message)?.get(&index).copied());
        let is_known = known.is_some() && self.custom_calls.contains(&(self.message, known));
        if item.is_none() && !is_known && !mark.is_true() {
            return Ok(false);
        }
        let number = index.label().map(|index| self.number_of(index, out));
        let (id, name) = (id.id(), name.word());
        let key = Key { index: number, id: id.as_deref(), name: name.as_deref() };
        let text = match item {
            Some(item) => item.get("input"),
            None if mark.is_true() => arguments,
            None => arguments.absent(),
        };
        if key.name.is_some() {
            self.custom_calls.extend(item.map(|_| (self.message, number)));
            out.call(key, CallEvent::Fragment(Piece::Plain("")));
            read_custom(Key::SAME, text, out);
        }
        out.call(Key { name: None, ..key }, CallEvent::Fragment(text.arguments()));
        if !text.is_some() && !matches!(arguments.tag(), "" | r#"\"}"#) {
            out.call(Key::at(number), CallEvent::Unproven(THE_TEXT));
        }
        Ok(true)
    }

    /// A patch is in its block alone. Beside the reply's reason, an item's end says nothing of what came after it.
    fn read_free_block(
        &mut self,
        block: &FreeItem<'_>,
        place: Label,
        may_end: bool,
        out: &mut dyn Sink,
    ) -> Shape {
        let [id, status] = block.item.optional(["call_id", "status"]);
        let number = match (block.form, block.index) {
            (FreeForm::Patch, Some(index)) => Some(self.number_of(index, out)),
            (FreeForm::Patch, None) => Some(Label::MAX - place),
            (_, index) => index.and_then(|index| self.numbers.get(&self.message)?.get(&index).copied()),
        };
        let Some(key) = number.map(|number| Key::at(Some(number))) else { return Ok(()) };
        if block.form == FreeForm::Patch {
            out.call(Key { id: id.id().as_deref(), ..key }, CallEvent::Open(StepKind::Call));
            let diff = read_free_item(key, block.form, block.item, out)?;
            diff.piece().into_iter().for_each(|diff| out.call(key, CallEvent::FinalText(diff)));
        }
        read_item_status(key, status, out);
        if may_end && status.is_some() {
            out.call(key, CallEvent::Close);
        }
        Ok(())
    }

    /// `ChatAnthropic` streams no chunk for a `fallback` block, so only a gap in the indexes is left of it.
    fn follows_a_lost_block(&mut self, block: Field<'_>, metadata: Field<'_>) -> bool {
        let is_anthropics = metadata.get("modelProvider").tag() == "anthropic";
        let Some(index) = block.get("index").label().filter(|_| is_anthropics) else { return false };
        let before = self.anthropic_block.replace((self.message, index));
        before.is_some_and(|(message, last)| message == self.message && index.saturating_sub(last) > 1)
    }

    fn read_chunk<'a>(&mut self, chunk: Field<'a>, out: &mut dyn Sink) -> Shape<Option<Repeatable<'a>>> {
        let [index, id, name, arguments, renamed] =
            chunk.fields(["index", "id", "name", "args", "args_json"])?;
        let arguments = arguments.or(renamed);
        let numbers = self.numbers.entry(self.message).or_default();
        // Some packages also pass a server tool's input on as a call without a name.
        let is_the_servers =
            |index| self.server_block == Some((self.message, index)) && !numbers.contains_key(&index);
        if name.word().is_none() && index.label().is_some_and(is_the_servers) {
            return Ok(None);
        }
        let index = index.label().map(|index| self.number_of(index, out));
        let (own_id, own_name) = (id.id(), name.word());
        let key = Key { index, id: own_id.as_deref(), name: own_name.as_deref() };
        out.call(key, CallEvent::Fragment(arguments.arguments()));
        if key.name.is_some() {
            out.call(Key::SAME, CallEvent::NoArguments(NoArguments::SoFar));
        }
        // This is how LangChain writes out a call that it was given parsed, as by Ollama.
        if index.is_none() && key.name.is_some() && arguments.tag().ends_with('}') {
            out.call(Key::SAME, CallEvent::CutRisk(CutRisk::ClosedByServer));
        }
        note_object(Key::SAME, arguments, out);
        if !arguments.is_some()
            && chunk.members().any(|(key, value)| value.is_some() && may_be_arguments(&key))
        {
            out.call(
                if key.id.or(key.name).is_some() { Key::SAME } else { key },
                CallEvent::Unproven(THE_TEXT),
            );
        }
        let delta = Repeatable::new(Channel::Arguments, index, arguments);
        Ok(Some(Repeatable { call_id: id, call_name: name, ..delta }))
    }
}

const THE_TEXT: &str = "the model's text for the arguments";

fn may_be_arguments(key: &[u8]) -> bool {
    ["arg", "input", "json", "param", "delta"]
        .iter()
        .any(|word| String::from_utf8_lossy(key).to_lowercase().contains(word))
}

/// Each provider's package has its own place for the reason. The most exact word comes first.
fn reasons_of(metadata: Field<'_>) -> Vec<&str> {
    let [details, stop, finish, done, native, normalized, status] = metadata.optional([
        "incompleteDetails",
        "stopReason",
        "finishReason",
        "doneReason",
        "nativeFinishReason",
        "normalizedFinishReason",
        "status",
    ]);
    let words = [details.get("reason"), stop, finish, done, native, normalized, status]
        .into_iter()
        .filter_map(finish_word);
    words.filter(|word| !matches!(*word, "FINISH_REASON_UNSPECIFIED" | "in_progress" | "queued")).collect()
}

fn is_server_side(block: Field<'_>) -> bool {
    let kind = block.get("type").tag();
    kind.starts_with("server_tool_") || kind.starts_with("mcp_") || kind.ends_with("search_call")
}

const WITHDRAWN: Event<'static> =
    Event::Withdrawn("the model declined after this call, and a fallback took over");

/// Anthropic's block, which LangChain's standard content wraps as a `value`.
fn is_fallback(block: Field<'_>) -> bool {
    block.get("value").or(block).get("type").tag() == "fallback"
}

/// The ids of the blocks that a fallback follows.
fn withdrawn_ids(content: Field<'_>) -> HashSet<Label> {
    let last = content.optional_items().enumerate().filter(|(_, block)| is_fallback(*block)).last();
    let before = content.optional_items().take(last.map_or(0, |(place, _)| place));
    before.filter_map(|block| block.get("id").label()).collect()
}

fn read_prose<'a>(content: Field<'a>, extras: Field<'a>, out: &mut dyn Sink) -> Option<Repeatable<'a>> {
    let [thinking, refusal] = extras.optional(["reasoningContent", "refusal"]);
    out.prose(Prose::Refusal, refusal);
    let mut last =
        Repeatable::prose(Prose::Thinking, thinking, out).or(Repeatable::prose(Prose::Text, content, out));
    for block in content.optional_items() {
        let [kind, text, thinking, reasoning, bedrock, summary, refusal] = block.optional([
            "type",
            "text",
            "thinking",
            "reasoning",
            "reasoningContent",
            "summary",
            "refusal",
        ]);
        out.prose(Prose::Refusal, refusal);
        if is_server_side(block) {
            out.emit(Event::Narrated);
        }
        let summary = summary.optional_items().map(|part| part.get("text"));
        for thought in [thinking, reasoning, bedrock.get("text")].into_iter().chain(summary) {
            last = Repeatable::prose(Prose::Thinking, thought, out).or(last);
        }
        if matches!(kind.tag(), "" | "text") {
            last = Repeatable::prose(Prose::Text, text.or(block), out).or(last);
        }
    }
    last
}

/// `originals` are OpenAI's own entries, which some packages keep beside their guesses.
fn read_whole_calls(
    parsed: Field<'_>,
    unparsed: Field<'_>,
    originals: Field<'_>,
    content: Field<'_>,
    custom_items: &HashMap<Label, Field<'_>>,
    out: &mut dyn Sink,
) -> Shape {
    let mut originals: HashMap<Label, Field<'_>> = originals
        .optional_items()
        .filter_map(|entry| Some((entry.get("id").label()?, entry.get("function").get("arguments"))))
        .collect();
    let withdrawn = withdrawn_ids(content);
    let (before, after): (Vec<_>, Vec<_>) = (parsed.items()?.chain(unparsed.items()?))
        .partition(|call| call.get("id").label().is_some_and(|id| withdrawn.contains(&id)));
    for (&call, index) in before.iter().chain(&after).zip(0..) {
        let [id, name, guess] = call.fields(["id", "name", "args"])?;
        let item = id.label().and_then(|id| custom_items.get(&id).copied());
        let custom = item.or(call.get("isCustomTool").is_true().then_some(guess));
        let arguments = id.label().and_then(|id| originals.remove(&id)).unwrap_or(guess);
        let arguments = custom.map_or(arguments, |custom| custom.get("input"));
        out.call(
            Key { index: Some(index), id: id.id().as_deref(), name: None },
            CallEvent::Open(StepKind::Call),
        );
        read_name(Key::SAME, name, name.absent(), None, out);
        if let Some(custom) = custom {
            read_custom(Key::SAME, arguments, out);
            read_item_status(Key::SAME, item.map_or(custom.absent(), |item| item.get("status")), out);
        }
        note_object(Key::SAME, arguments, out);
        out.call(Key::at(Some(index)), CallEvent::Fragment(arguments.arguments()));
        if arguments.json().is_empty() {
            out.call(Key::SAME, CallEvent::Unproven(THE_TEXT));
        }
        if index + 1 == before.len() as Label {
            out.emit(WITHDRAWN);
        }
    }
    Ok(())
}

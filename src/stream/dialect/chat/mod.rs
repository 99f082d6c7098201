//! OpenAI's chat completions, and their imitators.

mod carried;

use super::common::{
    error_message, failure_of, finish_word, note_object, read_common_usage, read_custom, read_error, read_id,
    read_name,
};
use super::writing::tool_messages;
use super::{Channel, Decode, Format, Repeatable};
use crate::json::Raw;
use crate::stream::event::{CallEvent, Event, Key, Opaque, Prose, Sink, Start};
use crate::stream::payload::{Field, Items, Label, Piece, Shape};
use crate::stream::turn::{Answered, Part, Turn};

#[derive(Clone, Debug, Default)]
pub(super) struct Chat {
    choice: u64,
    /// A delta has had content, so a whole message only repeats it.
    has_streamed: bool,
    has_reasoning_content: bool,
    is_in_camel_case: bool,
}

impl Format for Chat {
    const HAS_A_REASON_FOR_CALLS: bool = true;
    const CALLS_END_WHEN_THEY_PARSE: bool = true;

    fn recognises(payload: Field<'_>) -> bool {
        let [choices, object] = payload.optional(["choices", "object"]);
        let has = |name| choices.optional_items().any(|choice| choice.get(name).is_some());
        // The older completions have choices too.
        let is_text_completion =
            (object.tag() == "text_completion" || has("text")) && !has("delta") && !has("message");
        object.tag().starts_with("chat.completion") || (choices.is_some() && !is_text_completion)
    }

    fn new(choice: u64) -> Self {
        Self { choice, ..Self::default() }
    }

    fn history(turn: &Turn, parts: &[&Part]) -> Vec<Raw> {
        carried::message(turn, parts).into_iter().collect()
    }

    fn results(results: &[Answered<'_>]) -> Vec<Raw> {
        tool_messages(results)
    }
}

impl Decode for Chat {
    fn read<'a>(
        &mut self,
        payload: Field<'a>,
        _: &[u8],
        out: &mut dyn Sink,
    ) -> Shape<Option<Repeatable<'a>>> {
        let [id, object, created, choices, obfuscation, usage, groq, kind, error, message, code] = payload
            .fields([
                "id",
                "object",
                "created",
                "choices",
                "obfuscation",
                "usage",
                "x_groq",
                "type",
                "error",
                "message",
                "code",
            ])?;
        let has_role = |choice: Field<'_>| choice.get("delta").get("role").is_string();
        read_id(id, if choices.optional_items().any(has_role) { Start::Perhaps } else { Start::No }, out);
        read_common_usage(if groq.is_some() { usage.or(groq.get("usage")) } else { usage }, out);
        let mut repeatable = None;
        for choice in choices.items()? {
            repeatable = repeatable.or(self.read_choice(choice, object.tag() == "chat.completion", out)?);
        }
        let is_flat_error = object.tag() == "error"
            || kind.tag() == "error"
            || (!choices.is_some() && code.count().is_some_and(|status| status >= 400));
        let error = if is_flat_error { error.or(message).or(payload) } else { error };
        if let Some(message) = error.is_some().then(|| error_message(error)).flatten() {
            out.emit(Event::Failed(&message, failure_of(payload)));
        }
        if groq.is_some() {
            read_error(groq.get("error"), out);
        }
        Ok(repeatable.map(|delta| Repeatable { noise: [created, obfuscation], ..delta }))
    }
}

impl Chat {
    #[inline]
    fn read_choice<'a>(
        &mut self,
        choice: Field<'a>,
        is_whole: bool,
        out: &mut dyn Sink,
    ) -> Shape<Option<Repeatable<'a>>> {
        let [index, delta, reason, native_reason, message, error, camel_reason] = choice.fields([
            "index",
            "delta",
            "finish_reason",
            "native_finish_reason",
            "message",
            "error",
            "finishReason",
        ])?;
        let reason = reason.or(camel_reason);
        if index.count().unwrap_or(0) != self.choice {
            out.emit(Event::OtherChoice);
            return Ok(None);
        }
        let (prose, (entries, index)) = self.read_prose(delta, out)?;
        let mut fragment = None;
        for entry in entries {
            fragment = self.read_entry(index, entry, out)?.or(fragment);
        }
        self.has_streamed |= prose.is_some() || fragment.is_some();
        // Beside a fragment, a message may be a copy of that fragment alone.
        let has_fragment = fragment.is_some_and(|fragment| !fragment.text.arguments().is_empty());
        if message.is_some()
            && (!delta.is_some() || (message.is_object() && finish_word(reason).is_some() && !has_fragment))
        {
            self.read_message(message, out)?;
        }
        read_error(error, out);
        let [reason, native_reason] =
            [reason, native_reason].map(|word| finish_word(word).unwrap_or_default());
        if !(reason.is_empty() && native_reason.is_empty()) {
            out.emit(Event::Finish { reason, others: &[native_reason], message: None });
        }
        if is_whole && !self.has_streamed && !delta.is_some() && message.is_some() {
            out.emit(Event::END);
        }
        Ok(fragment.or(prose).filter(|_| !message.is_some()))
    }

    #[inline]
    fn read_entry<'a>(
        &mut self,
        index: Option<Label>,
        entry: Field<'a>,
        out: &mut dyn Sink,
    ) -> Shape<Option<Repeatable<'a>>> {
        let entry = Entry::read(entry)?;
        let index = entry.index.label().or(index);
        let (id, name) = (entry.id.id(), entry.name.word());
        let key = Key { index, id: id.as_deref(), name: name.as_deref() };
        if entry.is_custom && key.name.is_some() {
            // The text says nothing of which call is meant.
            out.call(key, CallEvent::Fragment(Piece::Plain("")));
            read_custom(Key::SAME, entry.arguments, out);
            entry.annotate(out);
            out.call(Key { name: None, ..key }, CallEvent::Fragment(entry.arguments.arguments()));
        } else {
            out.call(key, CallEvent::Fragment(entry.arguments.arguments()));
            entry.annotate(out);
        }
        let delta = Repeatable::new(Channel::Arguments, index, entry.arguments);
        Ok(Some(Repeatable { call_id: entry.id, call_name: entry.name, ..delta }))
    }

    /// In a whole message each entry is a call of its own, or the final form of one that streamed.
    fn read_message(&mut self, message: Field<'_>, out: &mut dyn Sink) -> Shape {
        let calls = if self.has_streamed {
            calls_of(message.fields(["tool_calls", "function_call"])?)?
        } else {
            self.read_prose(message, out)?.1
        };
        for (position, entry) in calls.0.enumerate() {
            let entry = Entry::read(entry)?;
            if entry.id.id().is_some() || entry.name.or(entry.arguments).is_some() {
                out.call(Key { id: entry.id.id().as_deref(), ..Key::SAME }, CallEvent::Restated(position));
                read_name(Key::SAME, entry.name, message.absent(), None, out);
                if entry.is_custom {
                    read_custom(Key::SAME, entry.arguments, out);
                }
                entry.annotate(out);
                out.call(Key::SAME, CallEvent::FinalText(entry.arguments.arguments()));
            }
        }
        Ok(())
    }

    /// Emits the prose of a delta or a message, and gives its calls.
    #[inline]
    fn read_prose<'a>(
        &mut self,
        delta: Field<'a>,
        out: &mut dyn Sink,
    ) -> Shape<(Option<Repeatable<'a>>, Calls<'a>)> {
        let [content, listed, reasoning_content, reasoning, details, refusal, audio, legacy, camel] =
            delta.fields([
                "content",
                "tool_calls",
                "reasoning_content",
                "reasoning",
                "reasoning_details",
                "refusal",
                "audio",
                "function_call",
                "toolCalls",
            ])?;
        if let Some(members) = carried::of_message(delta) {
            out.keep(Opaque::Addition(&members));
        }
        if camel.is_some() && !listed.is_some() && !std::mem::replace(&mut self.is_in_camel_case, true) {
            out.keep(Opaque::CamelCase);
        }
        if reasoning_content.is_some() && !std::mem::replace(&mut self.has_reasoning_content, true) {
            out.emit(Event::Opaque(Opaque::ReasoningContent));
        }
        // Gateways repeat the same thinking in several of these fields.
        let mut thinking = Repeatable::prose(Prose::Thinking, reasoning_content, out)
            .or_else(|| Repeatable::prose(Prose::Thinking, reasoning, out));
        let details_repeat_it = thinking.is_some();
        for detail in details.optional_items() {
            let [text, summary, signature, data] = detail.optional(["text", "summary", "signature", "data"]);
            if !details_repeat_it {
                thinking = Repeatable::prose(Prose::Thinking, text.or(summary), out).or(thinking);
            }
            if let Some(signature) = signature.word() {
                out.emit(Event::Opaque(Opaque::ThinkingSignature(&signature)));
                out.emit(Event::ThinkingBlock);
            }
            out.word(data, |data| Event::Opaque(Opaque::RedactedThinking(data)));
        }
        let mut text = Repeatable::prose(Prose::Text, content, out);
        for part in content.optional_items() {
            text = read_part(part, Prose::Text, out).or(text);
        }
        if audio.is_some() && text.is_none() {
            text = Repeatable::prose(Prose::Text, audio.get("transcript"), out);
        }
        let refusal = Repeatable::prose(Prose::Refusal, refusal, out);
        Ok((text.or(thinking).or(refusal), calls_of([listed.or(camel), legacy])?))
    }
}

/// The entries, and the index that they have unless they say otherwise.
type Calls<'a> = (Items<'a>, Option<Label>);

/// The old form has one call, with no index.
#[inline]
fn calls_of([listed, legacy]: [Field<'_>; 2]) -> Shape<Calls<'_>> {
    let is_legacy = !legacy.tag().is_empty() && listed.items()?.next().is_none();
    Ok(if is_legacy { (legacy.alone(), Some(0)) } else { (listed.items()?, None) })
}

/// A part of `content`, where thinking may be a list of parts in turn.
fn read_part<'a>(part: Field<'a>, prose: Prose, out: &mut dyn Sink) -> Option<Repeatable<'a>> {
    let [kind, text, thinking, refusal] = part.optional(["type", "text", "thinking", "refusal"]);
    out.prose(Prose::Refusal, refusal);
    if prose == Prose::Thinking || !matches!(kind.tag(), "thinking" | "reasoning") {
        return Repeatable::prose(prose, text, out);
    }
    let nested = thinking
        .or(text)
        .optional_items()
        .fold(None, |last, part| read_part(part, Prose::Thinking, out).or(last));
    nested.or_else(|| Repeatable::prose(Prose::Thinking, thinking.or(text), out))
}

/// One entry of `tool_calls`.
struct Entry<'a> {
    index: Field<'a>,
    id: Field<'a>,
    name: Field<'a>,
    arguments: Field<'a>,
    /// Its arguments are the free text of a custom tool.
    is_custom: bool,
    whole: Field<'a>,
    function: Field<'a>,
}

impl<'a> Entry<'a> {
    #[inline]
    fn read(entry: Field<'a>) -> Shape<Self> {
        let [index, function, id, custom] = entry.fields(["index", "function", "id", "custom"])?;
        // Some servers put the name and the arguments on the entry itself.
        let [arguments, name] = function.or(entry).fields(["arguments", "name"])?;
        let [input, custom_name] =
            if custom.is_object() { custom } else { custom.absent() }.fields(["input", "name"])?;
        // Some put an empty `custom` beside a function.
        let is_custom = !(input.tag().is_empty() && custom_name.tag().is_empty());
        let (name, arguments) = if is_custom { (custom_name.or(name), input) } else { (name, arguments) };
        Ok(Self { index, id, name, arguments, is_custom, whole: entry, function })
    }

    #[inline]
    fn annotate(&self, out: &mut dyn Sink) {
        note_object(Key::SAME, self.arguments, out);
        carried::keep_with_call(self.whole, self.function, out);
    }
}

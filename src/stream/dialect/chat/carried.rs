//! The assistant's message, with what gateways add to it and want back as it came.

use super::super::writing::{function_call, joined, merged, unless_empty};
use crate::json::{Raw, RawObject, object, raw};
use crate::stream::event::{CallEvent, Event, Key, Sink};
use crate::stream::payload::Field;
use crate::stream::turn::{Content, FreeForm, Part, Step, Turn};

/// How the fragments of a member make the whole.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Joining {
    Last,
    Text,
    Blocks,
}

/// Beside these, any member that holds a thought signature is carried, on the message or on a call.
const CARRIED: [(&str, Joining); 5] = [
    ("reasoning_details", Joining::Blocks),
    ("thinking_blocks", Joining::Blocks),
    ("reasoning_text", Joining::Text),
    ("reasoning_opaque", Joining::Last),
    ("extra_content", Joining::Last),
];
/// The model writes what is under these, so none of their keys is a gateway's.
const THE_MODELS: [&[u8]; 4] = [b"function", b"function_call", b"arguments", b"custom"];

/// The first thought signature at a member, or a few levels below it.
fn signature_in<'a>(key: &[u8], value: Field<'a>, levels: u8) -> Option<Field<'a>> {
    if matches!(key, b"thought_signature" | b"thoughtSignature" | b"thought_signatures") {
        return Some(value).filter(|value| !matches!(value.tag(), "" | "[]"));
    }
    value
        .members()
        .take_while(|_| levels > 0 && !THE_MODELS.contains(&key))
        .find_map(|(key, value)| signature_in(&key, value, levels - 1))
}

/// An object of the members that are carried back; `None` if there is none.
#[inline]
pub(super) fn of_message(message: Field<'_>) -> Option<String> {
    let mut carried = String::new();
    for (key, value) in message.members().filter(|(_, value)| !matches!(value.tag(), "" | "[]")) {
        if CARRIED.iter().any(|(name, _)| *key == *name.as_bytes()) || signature_in(&key, value, 2).is_some()
        {
            let key = raw(String::from_utf8_lossy(&key));
            carried.extend([if carried.is_empty() { "{" } else { "," }, key.get(), ":", value.json()]);
        }
    }
    (!carried.is_empty()).then(|| carried + "}")
}

#[inline]
pub(super) fn keep_with_call(entry: Field<'_>, function: Field<'_>, out: &mut dyn Sink) {
    let within = of_message(function).map(|members| format!(r#"{{"function":{members}}}"#));
    for members in [of_message(entry), within].into_iter().flatten() {
        out.call(Key::SAME, CallEvent::Extra(&members));
        let mut all = entry.members().chain(function.members());
        if let Some(signature) = all.find_map(|(key, value)| signature_in(&key, value, 2)) {
            out.word(signature, |signature| Event::Call(Key::SAME, CallEvent::Signature(signature)));
        }
    }
}

pub(super) fn message(turn: &Turn, parts: &[&Part]) -> Option<Raw> {
    let calls = unless_empty(parts.iter().filter_map(|part| turn.step_of(part)).filter_map(entry).collect());
    let text = joined(parts, Content::Text);
    if text.is_none() && calls.is_none() && turn.refusal().is_none() {
        return None;
    }
    let thinking = turn.has_reasoning_content.then(|| joined(parts, Content::Thinking).unwrap_or_default());
    let message = object! {"role": "assistant", "content": text}
        .with_some("refusal", turn.refusal())
        .with_some("reasoning_content", thinking);
    let fragments = || parts.iter().flat_map(|part| part.additions()).map(RawObject::parse);
    let named = |joining| CARRIED.iter().filter(move |(_, own)| *own == joining).map(|(name, _)| *name);
    let mut message = merged(message, fragments(), &named(Joining::Text).collect::<Vec<_>>());
    for name in named(Joining::Blocks) {
        let pieces = fragments().flat_map(|fragment| fragment.get::<Vec<Raw>>(name).unwrap_or_default());
        message.0.retain(|(key, _)| key != name);
        message = message.with_some(name, unless_empty(whole_blocks(pieces)));
    }
    Some(raw(message.with_some("tool_calls", calls)))
}

fn entry(step: &Step) -> Option<RawObject> {
    let members_of =
        |key| move |fragment: RawObject| RawObject::parse(fragment.json(key).unwrap_or_default());
    let call = step.call()?;
    let (kind, bare) = if step.free_form == Some(FreeForm::Custom) {
        let custom = object! {"name": call.sendable_name(), "input": call.members_so_far().text("input")};
        ("custom", object! {"id": call.id(), "type": "custom", "custom": custom})
    } else {
        ("function", function_call(call))
    };
    let extras = || step.extras.lines().map(RawObject::parse);
    let own = RawObject::parse(bare.json(kind).unwrap_or_default());
    let own = merged(own, extras().map(members_of(kind)), &[]);
    let entry = merged(bare.with_some("namespace", call.namespace()), extras(), &[]);
    // A signature from another dialect goes where Gemini's own endpoint has it.
    let signature = step.signature().filter(|_| step.extras.is_empty());
    let extra = signature.map(|signature| object! {"google": object! {"thought_signature": signature}});
    Some(entry.with(kind, own).with_some("extra_content", extra))
}

/// A block's text streams in fragments, up to its signature. Encrypted ones come whole.
fn whole_blocks(pieces: impl Iterator<Item = Raw>) -> Vec<RawObject> {
    let (mut fragments, mut blocks) =
        (pieces.map(|piece| RawObject::parse(piece.get())).peekable(), Vec::new());
    let identity = |block: &RawObject| (block.text("type"), block.get::<u64>("index"));
    let is_last = |block: &RawObject| block.json("data").is_some() || !block.text("signature").is_empty();
    while let Some(first) = fragments.next() {
        let (own, mut is_over) = (identity(&first), is_last(&first));
        let rest = std::iter::from_fn(|| {
            fragments
                .next_if(|next| !is_over && identity(next) == own)
                .inspect(|next| is_over = is_last(next))
        });
        blocks.push(merged(first, rest, &["text", "summary", "thinking"]));
    }
    // Anthropic, whose blocks these are, refuses one that was cut off before its signature.
    blocks.retain(|block| block.text("type") != "thinking" || is_last(block));
    blocks
}

//! What providers refuse in a request although a response of theirs had it. Each dialect lists its own.

use std::collections::HashSet;

use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{Content, Part, StepKind, Turn};
use crate::json::{Raw, RawObject, raw};

#[derive(Clone, Copy, Debug)]
pub(in crate::stream) enum Refused {
    BlankText,
    UnsignedThinking,
    /// Thinking with nothing after it, once what is earlier in the list has been left out.
    TrailingThinking,
    /// What a model wrote before a `fallback` block, but for its text and the tools that have run.
    WorkBeforeAFallback,
    /// A message or a reasoning item with the id and the content of an earlier one.
    RepeatedItem,
    /// The member at this path, which goes through lists. An SDK has added it.
    Member(&'static [&'static str]),
    EmptyKeys,
}

impl Refused {
    pub fn leave_out_parts(self, turn: &Turn, parts: &mut Vec<&Part>) {
        match self {
            Self::BlankText => parts.retain(|part| {
                let is_text = match part.content {
                    Content::Opaque => part.object().text("type") == "text",
                    content => content == Content::Text && !part.has_ended,
                };
                !(is_text && part.prose.trim().is_empty())
            }),
            Self::UnsignedThinking => {
                parts.retain(|part| part.content != Content::Thinking || !part.signature.is_empty())
            }
            Self::TrailingThinking => {
                let is_unwritten = |part: &Part| {
                    part.content == Content::Opaque
                        && !part.has_ended
                        && match &*part.object().text("type") {
                            "message" => true,
                            _ => part.json.is_empty() && part.additions().next().is_none(),
                        }
                };
                while parts.pop_if(|part| is_thinking(part) || is_unwritten(part)).is_some() {}
            }
            Self::WorkBeforeAFallback => {
                let fallback = parts.iter().rposition(|part| part.object().text("type") == "fallback");
                let answered: HashSet<String> =
                    parts.iter().map(|part| part.object().text("tool_use_id")).collect();
                let stands = |part: &&Part| match turn
                    .step_of(part)
                    .and_then(|step| Some((step.kind, step.call()?)))
                {
                    Some((kind, call)) => kind == StepKind::ProviderCall && answered.contains(call.id()),
                    None => !is_thinking(part) && part.object().text("type") != "connector_text",
                };
                let kept: Vec<&Part> = parts.drain(..fallback.unwrap_or(0)).filter(stands).collect();
                parts.splice(..0, kept);
            }
            Self::RepeatedItem => {
                let mut seen = HashSet::new();
                parts.retain(|part| {
                    let item = part.object();
                    let identity = ["id", "content", "summary"].map(|key| item.json(key).map(str::to_owned));
                    let is_prose = matches!(&*item.text("type"), "message" | "reasoning");
                    !(is_prose && part.has_ended && identity[0].is_some()) || seen.insert(identity)
                });
            }
            Self::Member(_) | Self::EmptyKeys => {}
        }
    }

    pub fn leave_out_members(self, message: Raw) -> Raw {
        match self {
            Self::Member(path) => without_member(message, path),
            Self::EmptyKeys => RawValue::from_string(without_empty_keys(message.get())).unwrap_or(message),
            _ => message,
        }
    }
}

fn is_thinking(part: &Part) -> bool {
    part.content == Content::Thinking
        || matches!(&*part.object().text("type"), "thinking" | "redacted_thinking" | "reasoning")
}

fn without_member(value: Raw, path: &[&str]) -> Raw {
    let (Some((first, rest)), Some(last)) = (path.split_first(), path.last()) else { return value };
    if !value.get().contains(last) || !value.get().starts_with('{') {
        return value;
    }
    let mut object = RawObject::parse(value.get());
    if rest.is_empty() {
        object.0.retain(|(key, _)| key != first);
    } else if let Some(list) = object.get::<Vec<Raw>>(first) {
        object =
            object.with(first, list.into_iter().map(|item| without_member(item, rest)).collect::<Vec<_>>());
    }
    raw(object)
}

/// It works on the text, which keeps the order and the digits of the rest, at any depth.
fn without_empty_keys(json: &str) -> String {
    let (mut kept, mut rest) = (String::new(), json);
    while let Some(at) = rest.find('"') {
        kept += &rest[..at];
        let string;
        (string, rest) = split_after_value(&rest[at..]);
        let Some(value) = rest.trim_start().strip_prefix(':').filter(|_| string == r#""""#) else {
            kept += string;
            continue;
        };
        rest = split_after_value(value).1.trim_start();
        match rest.strip_prefix(',') {
            Some(after) => rest = after,
            None => kept.truncate(kept.trim_end().trim_end_matches(',').len()),
        }
    }
    kept + rest
}

fn split_after_value(json: &str) -> (&str, &str) {
    let mut values = serde_json::Deserializer::from_str(json).into_iter::<IgnoredAny>();
    json.split_at(values.next().and_then(Result::ok).map_or(json.len(), |_| values.byte_offset()))
}

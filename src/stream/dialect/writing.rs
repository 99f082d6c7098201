//! What dialects write nearly alike in the next request.

use std::collections::HashMap;

use crate::json::{Raw, RawObject, object, raw};
use crate::predict::ToolCall;
use crate::stream::turn::{Answered, Content, Part};

pub(super) const WEB_IMAGES: &[&str] = &["png", "jpeg", "gif", "webp"];

/// All the prose of one kind; `None` if there is none.
pub(super) fn joined(parts: &[&Part], content: Content) -> Option<String> {
    let prose: String =
        parts.iter().filter(|part| part.content == content).map(|part| &*part.prose).collect();
    Some(prose).filter(|prose| !prose.is_empty())
}

pub(super) fn unless_empty<T>(list: Vec<T>) -> Option<Vec<T>> {
    Some(list).filter(|list| !list.is_empty())
}

/// One message that holds a list; none if the list is empty, since providers reject that.
pub(super) fn message(role: &str, key: &str, list: impl Iterator<Item = RawObject>) -> Vec<Raw> {
    unless_empty(list.collect()).map(|list| raw(object! {"role": role}.with(key, list))).into_iter().collect()
}

/// An entry of `tool_calls`, as OpenAI has it.
pub(super) fn function_call(call: &ToolCall) -> RawObject {
    let function = object! {"name": call.sendable_name(), "arguments": call.sendable_text()};
    object! {"id": call.id(), "type": "function", "function": function}
}

/// Results as OpenAI's messages of the role `tool`.
pub(super) fn tool_messages(results: &[Answered<'_>]) -> Vec<Raw> {
    results
        .iter()
        .map(|result| {
            raw(object! {"role": "tool", "tool_call_id": &result.call.id, "content": result.text()})
        })
        .collect()
}

/// Adds fragments to an object: the strings at `growing` keys grow, and any other member is replaced.
/// A null stands where nothing else came, since it may have a meaning.
pub(super) fn merged(
    first: RawObject,
    fragments: impl Iterator<Item = RawObject>,
    growing: &[&str],
) -> RawObject {
    let mut texts = vec![String::new(); growing.len()];
    let (mut members, mut places) = (Vec::<(String, Raw)>::new(), HashMap::new());
    for (key, value) in first.0.into_iter().chain(fragments.flat_map(|fragment| fragment.0)) {
        if let Some(at) = growing.iter().position(|growing| *growing == key) {
            texts[at].extend(serde_json::from_str::<String>(value.get()));
        }
        let at = *places.entry(key.clone()).or_insert(members.len());
        match members.get_mut(at) {
            Some((_, held)) if value.get() == "null" && held.get() != r#""""# => {}
            Some((_, held)) => *held = value,
            None => members.push((key, value)),
        }
    }
    let grown = growing.iter().zip(texts).filter(|(_, text)| !text.is_empty());
    grown.fold(RawObject(members), |object, (key, text)| object.with(key, text))
}

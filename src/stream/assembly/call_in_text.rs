//! A server that fails to parse a call leaves it in the text. That is worth a warning, and never run.

use super::builder::TurnBuilder;
use crate::gate::Code;
use crate::json::{Document, Partial};

/// How the chat templates of open models begin a call.
const MARKERS: [&str; 4] = ["<tool_call>", "<function=", "[TOOL_CALLS]", "to=functions."];
/// A longer text is not parsed just to be warned of.
const LONGEST_JSON: usize = 1 << 20;

pub(super) fn warn_of(builder: &mut TurnBuilder) {
    for (place, prose) in [("text", builder.turn.text()), ("thinking", builder.turn.thinking())] {
        let marker = MARKERS
            .into_iter()
            .find(|marker| memchr::memmem::find(prose.as_bytes(), marker.as_bytes()).is_some());
        if let Some(sign) = marker.map(str::to_owned).or_else(|| json_call(&prose, builder)) {
            builder.warn(
                Code::CallInText,
                &format!("the {place} seems to hold a call ({sign}), which is not run"),
            );
        }
    }
}

/// The tool that a whole text calls, as bare or fenced JSON.
fn json_call(text: &str, builder: &TurnBuilder) -> Option<String> {
    let json = text.trim().trim_matches('`').trim_start_matches("json").trim_start();
    let is_candidate = json.starts_with(['{', '[']) && json.len() <= LONGEST_JSON;
    let document: Document = is_candidate.then(|| json.parse().ok())??;
    let root = document.value();
    let first = |value: Partial<'_>| {
        let call = ["function", "function_call", "tool_call"]
            .iter()
            .find_map(|key| value.get(key).filter(|inner| inner.get("name").is_some()));
        let call = call.unwrap_or(value);
        let has_arguments = call.len() == 1
            || ["arguments", "parameters", "args", "input"].iter().any(|key| call.get(key).is_some());
        let name = ["name", "tool", "function"].iter().find_map(|key| call.get(key)?.as_str());
        name.filter(|name| {
            has_arguments && builder.drafts.checks.tools().is_some_and(|tools| tools.declares(name))
        })
        .map(str::to_owned)
    };
    first(root).or_else(|| root.get("tool_calls").unwrap_or(root).elements().find_map(first))
}

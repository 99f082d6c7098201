//! LangGraph's partial messages, each of which repeats the message so far.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::Content;
use crate::stream::event::{Event, Sink};
use crate::stream::payload::{Field, Label};

#[derive(Clone, Debug, Default)]
pub(super) struct Sums(HashMap<Option<Label>, SoFar>);

#[derive(Clone, Debug, Default)]
struct SoFar {
    text: String,
    /// The name and the text of each call.
    calls: Vec<[String; 2]>,
    tokens: [u64; 2],
}

impl Sums {
    pub fn has_had(&self, message: Field<'_>) -> bool {
        self.0.contains_key(&message.get("id").label())
    }

    /// The chunk that leads from the last sum to this one.
    pub fn news<'a>(&mut self, message: Field<'a>, out: &mut dyn Sink) -> Content<'a> {
        if !matches!(message.get("type").tag(), "ai" | "AIMessage" | "AIMessageChunk") {
            return Content::Event(message);
        }
        let so_far = self.0.entry(message.get("id").label()).or_insert_with(|| {
            out.emit(Event::Remembered(size_of::<SoFar>()));
            SoFar::default()
        });
        so_far.chunk_up_to(message, out).map_or_else(
            || {
                out.emit(Event::Lost("a partial message does not continue the one before it"));
                Content::Nothing
            },
            |chunk| Content::Rewritten(chunk.to_string()),
        )
    }
}

impl SoFar {
    fn chunk_up_to(&mut self, message: Field<'_>, out: &mut dyn Sink) -> Option<Value> {
        let [id, content, metadata, usage] =
            message.optional(["id", "content", "responseMetadata", "usageMetadata"]);
        let blocks = content.optional_items().filter(|block| matches!(block.get("type").tag(), "" | "text"));
        let texts = blocks.map(|block| block.get("text").or(block)).chain([content]);
        let text: String = texts.filter_map(Field::piece).map(|piece| piece.lossy()).collect();
        let mut chunks = Vec::new();
        for (index, (call, arguments)) in calls_of(message).into_iter().enumerate() {
            let is_new = index == self.calls.len();
            self.calls.extend(is_new.then(Default::default));
            let [name_so_far, text_so_far] = &mut self.calls[index];
            let name = call.get("name").word().filter(|name| name != name_so_far);
            let rest = rest_of(&arguments.arguments().lossy(), text_so_far, out)?;
            if is_new || name.is_some() || !rest.is_empty() {
                let id = call.get("id").id().filter(|_| is_new || name.is_some());
                let key =
                    if arguments.is_some() || call.get("index").is_some() { "args" } else { "parsed_args" };
                chunks.push(json!({"index": index, "id": id, "name": name, key: rest}));
                name.into_iter().for_each(|name| *name_so_far = name.into_owned());
            }
        }
        let totals = usage.optional(["inputTokens", "outputTokens"]).map(|count| count.count().unwrap_or(0));
        let before = std::mem::replace(&mut self.tokens, totals);
        let [input, output] = [0, 1].map(|at| totals[at].saturating_sub(before[at]));
        Some(json!({
            "type": "AIMessageChunk",
            "id": id.id(),
            "content": rest_of(&text, &mut self.text, out)?,
            "tool_call_chunks": chunks,
            "response_metadata": serde_json::from_str::<Value>(metadata.json()).ok(),
            "usage_metadata": (totals != before).then(|| json!({"input_tokens": input, "output_tokens": output})),
        }))
    }
}

/// Each call with the model's own text, which is absent where the server has kept only its guess.
fn calls_of(message: Field<'_>) -> Vec<(Field<'_>, Field<'_>)> {
    let [chunks, extras, parsed, unparsed] =
        message.optional(["toolCallChunks", "additionalKwargs", "toolCalls", "invalidToolCalls"]);
    let has_any = |list: Field<'_>| list.optional_items().next().is_some();
    if has_any(chunks) {
        return chunks
            .optional_items()
            .map(|chunk| (chunk, chunk.get("args").or(chunk.get("argsJson"))))
            .collect();
    }
    let original = |call: Field<'_>| {
        let is_its_own = |entry: &Field<'_>| entry.get("id").label() == call.get("id").label();
        let entry = extras.get("toolCalls").optional_items().find(is_its_own);
        entry.map_or(message.absent(), |entry| entry.get("function").get("arguments"))
    };
    parsed.optional_items().chain(unparsed.optional_items()).map(|call| (call, original(call))).collect()
}

/// What `text` adds to `so_far`, which then has it too.
fn rest_of(text: &str, so_far: &mut String, out: &mut dyn Sink) -> Option<String> {
    let rest = text.strip_prefix(so_far.as_str())?;
    out.emit(Event::Remembered(rest.len()));
    so_far.push_str(rest);
    Some(rest.to_owned())
}

//! Streams in each dialect, built from a description of their calls.

use jsofar::{CallStatus, Code, Dialect, Reader, Turn};
use serde_json::{Value, json};

pub const DIALECTS: [Dialect; 4] =
    [Dialect::OpenAiChat, Dialect::OpenAiResponses, Dialect::Anthropic, Dialect::Gemini];
/// The dialects that send arguments as fragments of text.
pub const TEXT_DIALECTS: [Dialect; 3] = [Dialect::OpenAiChat, Dialect::OpenAiResponses, Dialect::Anthropic];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Clean,
    TokenLimit,
    Error,
    Dropped,
}

pub fn chat(delta: Value) -> Value {
    json!({"id": "r1", "choices": [{"index": 0, "delta": delta}]})
}

pub fn chat_call(entry: Value) -> Value {
    chat(json!({"tool_calls": [entry]}))
}

pub fn chat_finish(reason: &str) -> Value {
    json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
}

pub fn gemini(part: Value) -> Value {
    json!({"responseId": "r1", "candidates": [{"content": {"parts": [part]}}]})
}

pub fn start(dialect: Dialect, index: i64, name: &str) -> Value {
    let id = format!("id_{name}");
    match dialect {
        Dialect::OpenAiChat => {
            chat_call(json!({"index": index, "id": id, "function": {"name": name, "arguments": ""}}))
        }
        Dialect::OpenAiResponses => json!({"type": "response.output_item.added", "output_index": index,
            "item": {"type": "function_call", "call_id": id, "name": name, "arguments": ""}}),
        Dialect::Anthropic => json!({"type": "content_block_start", "index": index,
            "content_block": {"type": "tool_use", "id": id, "name": name, "input": {}}}),
        _ => gemini(json!({"functionCall": {"id": id, "name": name, "willContinue": true}})),
    }
}

/// For Gemini, the text is a piece of the string at `$.text`.
pub fn delta(dialect: Dialect, index: i64, text: &str) -> Value {
    match dialect {
        Dialect::OpenAiChat => chat_call(json!({"index": index, "function": {"arguments": text}})),
        Dialect::OpenAiResponses => {
            json!({"type": "response.function_call_arguments.delta", "output_index": index, "delta": text})
        }
        Dialect::Anthropic => {
            json!({"type": "content_block_delta", "index": index, "delta": {"type": "input_json_delta", "partial_json": text}})
        }
        _ => gemini(json!({"functionCall": {"willContinue": true,
            "partialArgs": [{"jsonPath": "$.text", "stringValue": text, "willContinue": true}]}})),
    }
}

pub fn stop(dialect: Dialect, index: i64) -> Value {
    match dialect {
        Dialect::OpenAiChat => chat(json!({})),
        Dialect::OpenAiResponses => {
            json!({"type": "response.function_call_arguments.done", "output_index": index})
        }
        Dialect::Anthropic => json!({"type": "content_block_stop", "index": index}),
        _ => gemini(json!({"functionCall": {}})),
    }
}

pub fn text(dialect: Dialect, text: &str, is_thinking: bool) -> Value {
    match (dialect, is_thinking) {
        (Dialect::OpenAiChat, false) => chat(json!({"content": text})),
        (Dialect::OpenAiChat, true) => chat(json!({"reasoning_content": text})),
        (Dialect::OpenAiResponses, false) => {
            json!({"type": "response.output_text.delta", "output_index": 90, "delta": text})
        }
        (Dialect::OpenAiResponses, true) => {
            json!({"type": "response.reasoning_text.delta", "output_index": 91, "delta": text})
        }
        (Dialect::Anthropic, false) => {
            json!({"type": "content_block_delta", "index": 90, "delta": {"type": "text_delta", "text": text}})
        }
        (Dialect::Anthropic, true) => {
            json!({"type": "content_block_delta", "index": 91, "delta": {"type": "thinking_delta", "thinking": text}})
        }
        _ => gemini(json!({"text": text, "thought": is_thinking})),
    }
}

pub fn ending(dialect: Dialect, end: End) -> Vec<Value> {
    let pick = |clean, cut| if end == End::Clean { clean } else { cut };
    let error = json!({"message": "Too busy"});
    match (dialect, end) {
        (_, End::Dropped) => vec![],
        (Dialect::OpenAiChat | Dialect::Gemini, End::Error) => vec![json!({"error": error})],
        (_, End::Error) => vec![json!({"type": "error", "error": error})],
        (Dialect::OpenAiChat, _) => {
            vec![
                chat_finish(pick("tool_calls", "length")),
                json!({"choices": [], "usage": {"prompt_tokens": 3, "completion_tokens": 5}}),
                json!("[DONE]"),
            ]
        }
        (Dialect::OpenAiResponses, _) => {
            vec![json!({"type": pick("response.completed", "response.incomplete"), "response": {
            "id": "r1", "output": [], "usage": {"input_tokens": 3, "output_tokens": 5},
            "incomplete_details": (end != End::Clean).then(|| json!({"reason": "max_output_tokens"}))}})]
        }
        (Dialect::Anthropic, _) => vec![
            json!({"type": "message_delta", "delta": {"stop_reason": pick("tool_use", "max_tokens")}, "usage": {"input_tokens": 3, "output_tokens": 5}}),
            json!({"type": "message_stop"}),
        ],
        _ => vec![json!({"candidates": [{"finishReason": pick("STOP", "MAX_TOKENS")}],
            "usageMetadata": {"promptTokenCount": 3, "candidatesTokenCount": 4, "thoughtsTokenCount": 1}})],
    }
}

/// A start and its deltas, with no end.
pub fn open_call(dialect: Dialect, index: i64, name: &str, fragments: &[&str]) -> Vec<Value> {
    [start(dialect, index, name)]
        .into_iter()
        .chain(fragments.iter().map(|text| delta(dialect, index, text)))
        .collect()
}

pub fn call(dialect: Dialect, index: i64, name: &str, fragments: &[&str]) -> Vec<Value> {
    let mut events = open_call(dialect, index, name, fragments);
    // Gemini's last piece of a string promises no other.
    let promise = "/candidates/0/content/parts/0/functionCall/partialArgs/0/willContinue";
    events.last_mut().and_then(|last| last.pointer_mut(promise)).map(Value::take);
    [events, vec![stop(dialect, index)]].concat()
}

/// A call with the arguments `{"text": "ab"}`, in any dialect. Its second delta is the fourth event from its start.
pub fn text_call(dialect: Dialect, index: i64, name: &str) -> Vec<Value> {
    call(
        dialect,
        index,
        name,
        if dialect == Dialect::Gemini { &["", "a", "b", ""] } else { &["{\"text\":\"", "a", "b", "\"}"] },
    )
}

/// A string stands for itself, so that an event can be `[DONE]` or garbage.
pub fn payload(event: &Value) -> String {
    event.as_str().map_or_else(|| event.to_string(), str::to_owned)
}

/// The events, after the `message_start` that Anthropic's cannot do without.
pub fn started(events: &[Value]) -> Vec<Value> {
    let kind = events.first().and_then(|event| event["type"].as_str()).unwrap_or_default();
    let needs_start = kind.starts_with("content_block_") || kind == "message_delta";
    let start = needs_start.then(|| json!({"type": "message_start", "message": {}}));
    start.into_iter().chain(events.iter().cloned()).collect()
}

pub fn sse(events: &[Value]) -> String {
    started(events).iter().map(|event| format!("data: {}\n\n", payload(event))).collect()
}

/// One clean chat call, cut into deltas of `size` characters.
pub fn chat_events(name: &str, arguments: &str, size: usize, end: End) -> Vec<Value> {
    let characters: Vec<char> = arguments.chars().collect();
    let deltas =
        characters.chunks(size).map(|piece| delta(Dialect::OpenAiChat, 0, &String::from_iter(piece)));
    [start(Dialect::OpenAiChat, 0, name)]
        .into_iter()
        .chain(deltas)
        .chain(ending(Dialect::OpenAiChat, end))
        .collect()
}

/// Reads a body whole and byte by byte, and demands the same report and state from both.
pub fn read_with(body: impl AsRef<[u8]>, make: impl Fn() -> Reader) -> Turn {
    let [whole, cut] = [usize::MAX, 1].map(|size| {
        let mut reader = make();
        let _ = body.as_ref().chunks(size).try_for_each(|chunk| reader.push(chunk));
        reader.finish();
        (reader.state().to_string(), reader.into_turn())
    });
    assert_eq!((&whole.0, json!(whole.1)), (&cut.0, json!(cut.1)));
    whole.1
}

pub fn read(events: &[Value]) -> Turn {
    read_with(sse(events), Reader::new)
}

pub fn read_ended(dialect: Dialect, events: Vec<Value>, end: End) -> Turn {
    read(&[events, ending(dialect, end)].concat())
}

/// Each call as `name arguments`, or as `name CODE` if it was refused.
pub fn outcomes(turn: &Turn) -> Vec<String> {
    let describe = |call: &jsofar::ToolCall| match call.arguments() {
        Some(arguments) => {
            assert_eq!(call.status(), CallStatus::Ready);
            assert_eq!(
                call.arguments_text().parse::<jsofar::Document>().unwrap().to_string(),
                arguments.to_string()
            );
            format!("{} {arguments}", call.name())
        }
        None => {
            assert!(call.status() == CallStatus::Refused && turn.issues().contains(&call.issues()[0]));
            format!("{} {}", call.name(), call.issues()[0].code())
        }
    };
    turn.calls().map(describe).collect()
}

pub fn codes(issues: &[jsofar::Issue]) -> Vec<Code> {
    issues.iter().map(jsofar::Issue::code).collect()
}

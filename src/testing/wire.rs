//! The events of each dialect, and their framings.

use serde_json::{Value, json};

use crate::stream::Dialect;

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

pub fn bedrock(index: i64, delta: Value) -> Value {
    json!({"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}})
}

pub fn cohere(kind: &str, index: i64, message: Value) -> Value {
    json!({"type": kind, "index": index, "delta": {"message": message}})
}

pub fn ollama(message: Value) -> Value {
    json!({"message": message, "done": false})
}

pub fn interaction(index: i64, delta: Value) -> Value {
    json!({"event_type": "step.delta", "index": index, "delta": delta})
}

pub fn langchain(mut chunk: Value) -> Value {
    (chunk["type"], chunk["id"]) = (json!("AIMessageChunk"), json!("r1"));
    chunk
}

/// Where a delta names its call by the id alone, that comes from the index.
pub fn call_id(dialect: Dialect, index: i64, name: &str) -> String {
    if matches!(dialect, Dialect::AiSdk | Dialect::AgUi) {
        format!("id_{index}")
    } else {
        format!("id_{name}")
    }
}

/// The event that a response with this id begins with.
pub fn opening(dialect: Dialect, id: &str) -> Value {
    match dialect {
        Dialect::OpenAiChat => json!({"id": id, "choices": [{"index": 0, "delta": {"role": "assistant"}}]}),
        Dialect::OpenAiResponses => json!({"type": "response.created", "response": {"id": id}}),
        Dialect::Anthropic => json!({"type": "message_start", "message": {"id": id}}),
        Dialect::Gemini => json!({"responseId": id, "candidates": [{"content": {"role": "model"}}]}),
        Dialect::GeminiInteractions => {
            json!({"event_type": "interaction.created", "interaction": {"id": id}})
        }
        Dialect::Bedrock => json!({"messageStart": {}}),
        Dialect::Ollama => ollama(json!({"role": "assistant"})),
        Dialect::Cohere => json!({"type": "message-start", "id": id}),
        Dialect::LangChain => json!({"type": "AIMessageChunk", "id": id, "content": ""}),
        Dialect::AiSdk => json!({"type": "start"}),
        Dialect::AgUi => json!({"type": "RUN_STARTED", "threadId": "t", "runId": id}),
    }
}

/// The event as a second attempt has it: with other ids for the response and the calls.
pub fn in_a_retry(event: &Value) -> Value {
    let member = |(key, value): (&String, &Value)| match (key.as_str(), value) {
        ("args", _) => (key.clone(), value.clone()),
        (_, Value::String(id)) if key.to_lowercase().ends_with("id") => {
            (key.clone(), json!(format!("{id}_again")))
        }
        _ => (key.clone(), in_a_retry(value)),
    };
    match event {
        Value::Object(members) => Value::Object(members.iter().map(member).collect()),
        Value::Array(elements) => elements.iter().map(in_a_retry).collect(),
        scalar => scalar.clone(),
    }
}

/// A frame of AWS's event stream, with string headers.
pub fn aws_frame(headers: &[(&str, &str)], payload: &str) -> Vec<u8> {
    let header = |(name, value): &(&str, &str)| {
        [&[name.len() as u8], name.as_bytes(), &[7], &(value.len() as u16).to_be_bytes(), value.as_bytes()]
            .concat()
    };
    let headers: Vec<u8> = headers.iter().flat_map(header).collect();
    with_checksum(
        [aws_prelude(16 + headers.len() + payload.len(), headers.len()), headers, payload.into()].concat(),
    )
}

pub fn aws_prelude(len: usize, headers_len: usize) -> Vec<u8> {
    with_checksum([len, headers_len].map(|len| (len as u32).to_be_bytes()).concat())
}

fn with_checksum(bytes: Vec<u8>) -> Vec<u8> {
    [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat()
}

/// Converse's events as frames. Those of any other dialect are wrapped, as InvokeModel has them.
pub fn aws(events: &[Value]) -> Vec<u8> {
    use base64::prelude::{BASE64_STANDARD, Engine};

    let frame = |event: &Value| {
        let only = event.as_object().filter(|event| event.len() == 1).and_then(|event| event.iter().next());
        match only.filter(|(kind, _)| *kind != "type" && *kind != "choices" && *kind != "error") {
            Some((kind, body)) if kind.ends_with("Exception") => {
                aws_frame(&[(":message-type", "exception"), (":exception-type", kind)], &body.to_string())
            }
            Some((kind, body)) => {
                aws_frame(&[(":message-type", "event"), (":event-type", kind)], &body.to_string())
            }
            None => aws_frame(
                &[(":event-type", "chunk")],
                &json!({"bytes": BASE64_STANDARD.encode(payload(event))}).to_string(),
            ),
        }
    };
    started(events).iter().flat_map(frame).collect()
}

pub fn start(dialect: Dialect, index: i64, name: &str) -> Value {
    let id = call_id(dialect, index, name);
    match dialect {
        Dialect::LangChain => {
            langchain(json!({"tool_call_chunks": [{"index": index, "id": id, "name": name, "args": ""}]}))
        }
        Dialect::AiSdk => json!({"type": "tool-input-start", "toolCallId": id, "toolName": name}),
        Dialect::AgUi => json!({"type": "TOOL_CALL_START", "toolCallId": id, "toolCallName": name}),
        Dialect::OpenAiChat => {
            chat_call(json!({"index": index, "id": id, "function": {"name": name, "arguments": ""}}))
        }
        Dialect::OpenAiResponses => json!({"type": "response.output_item.added", "output_index": index,
            "item": {"type": "function_call", "call_id": id, "name": name, "arguments": ""}}),
        Dialect::Anthropic => json!({"type": "content_block_start", "index": index,
            "content_block": {"type": "tool_use", "id": id, "name": name, "input": {}}}),
        Dialect::GeminiInteractions => json!({"event_type": "step.start", "index": index,
            "step": {"type": "function_call", "id": id, "name": name, "arguments": {}}}),
        Dialect::Bedrock => json!({"contentBlockStart": {"contentBlockIndex": index,
            "start": {"toolUse": {"toolUseId": id, "name": name}}}}),
        Dialect::Cohere => {
            cohere("tool-call-start", index, json!({"tool_calls": {"id": id, "function": {"name": name}}}))
        }
        Dialect::Ollama => {
            ollama(json!({"tool_calls": [{"id": id, "function": {"name": name, "arguments": {"n": index}}}]}))
        }
        _ => gemini(json!({"functionCall": {"id": id, "name": name, "willContinue": true}})),
    }
}

/// For Gemini, the text is a piece of the string at `$.text`.
pub fn delta(dialect: Dialect, index: i64, text: &str) -> Value {
    let id = call_id(dialect, index, "");
    match dialect {
        Dialect::LangChain => langchain(
            json!({"tool_call_chunks": [{"index": index, "args": text}], "invalid_tool_calls": [{"args": text}]}),
        ),
        Dialect::AiSdk => json!({"type": "tool-input-delta", "toolCallId": id, "inputTextDelta": text}),
        Dialect::AgUi => json!({"type": "TOOL_CALL_ARGS", "toolCallId": id, "delta": text}),
        Dialect::OpenAiChat => chat_call(json!({"index": index, "function": {"arguments": text}})),
        Dialect::OpenAiResponses => {
            json!({"type": "response.function_call_arguments.delta", "output_index": index, "delta": text})
        }
        Dialect::Anthropic => {
            json!({"type": "content_block_delta", "index": index, "delta": {"type": "input_json_delta", "partial_json": text}})
        }
        Dialect::GeminiInteractions => {
            interaction(index, json!({"type": "arguments_delta", "arguments": text}))
        }
        Dialect::Bedrock => bedrock(index, json!({"toolUse": {"input": text}})),
        Dialect::Cohere => {
            cohere("tool-call-delta", index, json!({"tool_calls": {"function": {"arguments": text}}}))
        }
        Dialect::Ollama => ollama(json!({"content": text})),
        _ => gemini(json!({"functionCall": {"willContinue": true,
            "partialArgs": [{"jsonPath": "$.text", "stringValue": text, "willContinue": true}]}})),
    }
}

pub fn stop(dialect: Dialect, index: i64) -> Value {
    match dialect {
        Dialect::LangChain => langchain(json!({})),
        Dialect::AiSdk => json!({"type": "tool-input-end", "id": call_id(dialect, index, "")}),
        Dialect::AgUi => json!({"type": "TOOL_CALL_END", "toolCallId": call_id(dialect, index, "")}),
        Dialect::OpenAiChat => chat(json!({})),
        Dialect::OpenAiResponses => {
            json!({"type": "response.function_call_arguments.done", "output_index": index})
        }
        Dialect::Anthropic => json!({"type": "content_block_stop", "index": index}),
        Dialect::GeminiInteractions => json!({"event_type": "step.stop", "index": index}),
        Dialect::Bedrock => json!({"contentBlockStop": {"contentBlockIndex": index}}),
        Dialect::Cohere => json!({"type": "tool-call-end", "index": index}),
        Dialect::Ollama => ollama(json!({})),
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
        (Dialect::GeminiInteractions, false) => interaction(90, json!({"type": "text", "text": text})),
        (Dialect::GeminiInteractions, true) => {
            interaction(91, json!({"type": "thought_summary", "content": {"text": text}}))
        }
        (Dialect::Bedrock, false) => bedrock(90, json!({"text": text})),
        (Dialect::Bedrock, true) => bedrock(91, json!({"reasoningContent": {"text": text}})),
        (Dialect::Cohere, false) => cohere("content-delta", 90, json!({"content": {"text": text}})),
        (Dialect::Cohere, true) => cohere("content-delta", 91, json!({"content": {"thinking": text}})),
        (Dialect::Ollama, false) => ollama(json!({"content": text})),
        (Dialect::Ollama, true) => ollama(json!({"thinking": text})),
        (Dialect::LangChain, false) => langchain(json!({"content": text})),
        (Dialect::LangChain, true) => langchain(json!({"content": [{"type": "thinking", "thinking": text}]})),
        (Dialect::AiSdk, false) => json!({"type": "text-delta", "id": "t", "delta": text}),
        (Dialect::AiSdk, true) => json!({"type": "reasoning-delta", "id": "r", "delta": text}),
        (Dialect::AgUi, false) => json!({"type": "TEXT_MESSAGE_CONTENT", "messageId": "t", "delta": text}),
        (Dialect::AgUi, true) => {
            json!({"type": "REASONING_MESSAGE_CONTENT", "messageId": "r", "delta": text})
        }
        _ => gemini(json!({"text": text, "thought": is_thinking})),
    }
}

pub fn ending(dialect: Dialect, end: End) -> Vec<Value> {
    let pick = |clean, cut| if end == End::Clean { clean } else { cut };
    let error = json!({"message": "Too busy"});
    match (dialect, end) {
        (_, End::Dropped) => vec![],
        (Dialect::Bedrock, End::Error) => vec![json!({"throttlingException": error})],
        (Dialect::OpenAiChat | Dialect::Gemini | Dialect::Ollama | Dialect::LangChain, End::Error) => {
            vec![json!({"error": error})]
        }
        (Dialect::AiSdk, End::Error) => vec![json!({"type": "error", "errorText": "Too busy"})],
        (Dialect::AgUi, End::Error) => vec![json!({"type": "RUN_ERROR", "message": "Too busy"})],
        (Dialect::GeminiInteractions, End::Error) => vec![json!({"event_type": "error", "error": error})],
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
        (Dialect::GeminiInteractions, _) => {
            vec![json!({"event_type": "interaction.completed", "interaction": {
            "status": pick("requires_action", "requires_continuation"),
            "usage": {"total_input_tokens": 3, "total_output_tokens": 4, "total_thought_tokens": 1}}})]
        }
        (Dialect::Bedrock, _) => vec![
            json!({"messageStop": {"stopReason": pick("tool_use", "max_tokens")}}),
            json!({"metadata": {"usage": {"inputTokens": 3, "outputTokens": 5}}}),
        ],
        (Dialect::Cohere, _) => {
            vec![json!({"type": "message-end", "delta": {"finish_reason": pick("TOOL_CALL", "MAX_TOKENS"),
            "usage": {"tokens": {"input_tokens": 3, "output_tokens": 5.0}}}})]
        }
        (Dialect::Ollama, _) => {
            vec![json!({"message": {}, "done": true, "done_reason": pick("stop", "length"),
            "prompt_eval_count": 3, "eval_count": 5})]
        }
        (Dialect::LangChain, _) => vec![
            langchain(json!({"response_metadata": {"finish_reason": pick("tool_calls", "length")}})),
            langchain(
                json!({"usage_metadata": {"input_tokens": 3, "output_tokens": 5}, "chunk_position": "last"}),
            ),
        ],
        (Dialect::AiSdk, _) => vec![
            json!({"type": "finish-step", "usage": {"inputTokens": 3, "outputTokens": 5}}),
            json!({"type": "finish", "finishReason": pick("tool-calls", "length")}),
        ],
        // It has no word for a token limit.
        (Dialect::AgUi, _) => {
            vec![json!({"type": "RUN_FINISHED", "outcome": {"type": pick("success", "cancelled")},
            "usage": [{"inputTokens": 3, "outputTokens": 5}]})]
        }
        _ => vec![json!({"candidates": [{"finishReason": pick("STOP", "MAX_TOKENS")}],
            "usageMetadata": {"promptTokenCount": 3, "candidatesTokenCount": 4, "thoughtsTokenCount": 1}})],
    }
}

/// A string stands for itself, so that an event can be `[DONE]` or garbage.
pub fn payload(event: &Value) -> String {
    event.as_str().map_or_else(|| event.to_string(), str::to_owned)
}

/// The events, after the start event that some dialects cannot do without.
pub fn started(events: &[Value]) -> Vec<Value> {
    let kind = events.first().and_then(|event| event["type"].as_str()).unwrap_or_default();
    let start = match events.first().map(Value::to_string).unwrap_or_default() {
        _ if kind.starts_with("content_block_") || kind == "message_delta" => {
            Some(json!({"type": "message_start", "message": {}}))
        }
        _ if ["content-", "tool-call-", "tool-plan-", "citation-", "message-end"]
            .iter()
            .any(|start| kind.starts_with(start)) =>
        {
            Some(json!({"type": "message-start"}))
        }
        first if first.contains(r#""event_type":"step."#) => Some(opening(Dialect::GeminiInteractions, "r1")),
        first if first.starts_with("{\"contentBlock") || first.starts_with("{\"messageStop") => {
            Some(json!({"messageStart": {}}))
        }
        _ => None,
    };
    start.into_iter().chain(events.iter().cloned()).collect()
}

pub fn sse(events: &[Value]) -> String {
    started(events).iter().map(|event| format!("data: {}\n\n", payload(event))).collect()
}

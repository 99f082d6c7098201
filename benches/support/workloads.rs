//! The texts that speed is measured on, and how they are cut.

use serde_json::json;

pub const DOCUMENT: &str = include_str!("../workloads/document.json");
pub const RECORDS: &str = include_str!("../workloads/records.json");
pub const SMALL: &str = include_str!("../workloads/small.json");
pub const CHINESE_RUSSIAN: &str = include_str!("../workloads/chinese_russian.json");
/// The document, with one word in 30 not ASCII.
pub const ACCENTED: &str = include_str!("../workloads/accented.json");

/// The same JSON with `\uXXXX` for all that is not ASCII, as some servers send it.
pub fn escaped(text: &str) -> String {
    let spell = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    text.encode_utf16().map(spell).collect()
}

/// Seeded pieces of 1 to 8 bytes, each stretched to the end of a character.
pub fn cut(text: &str) -> Vec<&str> {
    cut_up_to(8, text)
}

/// Seeded pieces of 1 to `longest` bytes, each stretched to the end of a character.
pub fn cut_up_to(longest: u64, mut text: &str) -> Vec<&str> {
    let (mut state, mut pieces) = (0x9e37_79b9_7f4a_7c15_u64, Vec::new());
    while !text.is_empty() {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let wanted = 1 + (((state >> 32) * longest) >> 32) as usize;
        let end = (wanted..text.len()).find(|&end| text.is_char_boundary(end)).unwrap_or(text.len());
        let (piece, rest) = text.split_at(end);
        pieces.push(piece);
        text = rest;
    }
    pieces
}

/// The document or the records at about `bytes` in size, by repeating or shortening its long value.
pub fn resized(text: &str, bytes: usize) -> String {
    let (head, units, separator, tail): (_, Vec<&str>, _, _) = if text == DOCUMENT {
        let (head, body) = text.split_at(text.find("\"content\": \"").unwrap() + 12);
        (head, body.trim_end().strip_suffix("\"}").unwrap().split(' ').collect(), " ", "\"}")
    } else {
        let (head, body) = text.split_at(text.find("[{").unwrap() + 2);
        (head, body.trim_end().strip_suffix("}]}").unwrap().split("}, {").collect(), "}, {", "}]}")
    };
    let count = (units.len() * bytes).div_ceil(text.len());
    [head, &units.iter().copied().cycle().take(count).collect::<Vec<_>>().join(separator), tail].concat()
}

/// The payloads of an OpenAI chat stream that sends the pieces, with a real envelope around each.
pub fn chat_payloads(pieces: &[&str]) -> Vec<String> {
    calls_in_turns(1, pieces)
}

/// As [`chat_payloads`], with each piece sent to each of `count` calls in turn.
pub fn calls_in_turns(count: usize, pieces: &[&str]) -> Vec<String> {
    let start = |index| json!({"tool_calls": [{"index": index, "id": format!("call_{index}"), "type": "function", "function": {"name": "write", "arguments": ""}}]});
    let delta = |index, piece| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]});
    let deltas = pieces.iter().flat_map(|piece| (0..count).map(move |index| delta(index, piece)));
    chat_chunks((0..count).map(start).chain(deltas), "tool_calls")
}

/// The payloads of an OpenAI chat stream that sends the pieces as its text.
pub fn text_payloads(pieces: &[&str]) -> Vec<String> {
    chat_chunks(pieces.iter().map(|piece| json!({"content": piece})), "stop")
}

fn chat_chunks(deltas: impl Iterator<Item = serde_json::Value>, reason: &str) -> Vec<String> {
    let chunk = |delta: serde_json::Value, reason: Option<&str>| {
        let choice = json!({"index": 0, "delta": delta, "logprobs": null, "finish_reason": reason});
        format!(
            r#"{{"id":"chatcmpl-rPYZ32jTPUEPuXfUL6HTLQXrtPmW","object":"chat.completion.chunk","created":1798175526,"model":"demo-2026","system_fingerprint":"fp_3c585b3","choices":[{choice}]}}"#
        )
    };
    deltas.map(|delta| chunk(delta, None)).chain([chunk(json!({}), Some(reason))]).collect()
}

/// The payloads of an Anthropic stream that sends the pieces, with its padding.
pub fn anthropic_payloads(pieces: &[&str]) -> Vec<String> {
    let start = r#"{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"a","name":"write","input":{}}}"#;
    let delta = |piece: &&str| {
        format!(
            r#"{{"type":"content_block_delta","index":0,"delta":{{"type":"input_json_delta","partial_json":{}}}{}}}"#,
            json!(piece),
            " ".repeat(piece.bytes().map(usize::from).sum::<usize>() % 16)
        )
    };
    let end = r#"{"type":"message_delta","delta":{"stop_reason":"tool_use"}}"#;
    let head = [r#"{"type":"message_start","message":{"id":"msg_01"}}"#, start].map(str::to_owned);
    head.into_iter().chain(pieces.iter().map(delta)).chain([end.to_owned()]).collect()
}

/// The payloads of a Responses stream that sends the pieces, with its counter and its padding.
pub fn responses_payloads(pieces: &[&str]) -> Vec<String> {
    let start = r#"{"type":"response.output_item.added","output_index":0,"item":{"id":"fc_0ca3f598125653cf01693","type":"function_call","call_id":"a","name":"write"}}"#;
    let delta = |(number, piece): (usize, &&str)| {
        let padding = &"q3ZkLw8Hn2VbXc7T"[piece.len()..];
        format!(
            r#"{{"type":"response.function_call_arguments.delta","sequence_number":{number},"item_id":"fc_0ca3f598125653cf01693","output_index":0,"delta":{},"obfuscation":"{padding}"}}"#,
            json!(piece)
        )
    };
    let end = r#"{"type":"response.completed","response":{"status":"completed"}}"#;
    [start.to_owned()]
        .into_iter()
        .chain(pieces.iter().enumerate().map(delta))
        .chain([end.to_owned()])
        .collect()
}

/// The payloads of a Vertex stream that sends the pieces as those of one string.
pub fn gemini_payloads(pieces: &[&str]) -> Vec<String> {
    let chunk = |call: serde_json::Value| {
        format!(
            r#"{{"candidates":[{{"content":{{"role":"model","parts":[{{"functionCall":{call}}}]}}}}],"usageMetadata":{{"trafficType":"ON_DEMAND"}},"modelVersion":"demo-2026","createTime":"2026-04-07T20:17:28.361515Z","responseId":"tjXVaYaxFISTq8YP_MWiyAo"}}"#
        )
    };
    let delta = |piece: &&str| json!({"partialArgs": [{"jsonPath": "$.content", "stringValue": piece, "willContinue": true}], "willContinue": true});
    let calls = [json!({"name": "write", "willContinue": true})]
        .into_iter()
        .chain(pieces.iter().map(delta))
        .chain([json!({"partialArgs": [{"jsonPath": "$.content", "stringValue": ""}]})]);
    calls.map(chunk).chain([r#"{"candidates":[{"finishReason":"STOP"}]}"#.to_owned()]).collect()
}

/// The events of a Converse stream that sends the pieces, with their padding, as the AWS SDKs yield them.
pub fn bedrock_payloads(pieces: &[&str]) -> Vec<String> {
    let delta = |piece: &&str| {
        let padding = &"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMN"[piece.len() * 3..];
        json!({"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"toolUse": {"input": piece}}, "p": padding}})
    };
    let start = json!({"contentBlockStart": {"contentBlockIndex": 0, "start": {"toolUse": {"name": "write", "toolUseId": "a"}}}});
    let events =
        [json!({"messageStart": {"role": "assistant"}}), start].into_iter().chain(pieces.iter().map(delta));
    events
        .chain([json!({"messageStop": {"stopReason": "tool_use"}})])
        .map(|event| event.to_string())
        .collect()
}

/// An AWS frame around an event of [`bedrock_payloads`].
pub fn aws_frame(event: &str) -> Vec<u8> {
    let (kind, payload) = event[2..event.len() - 1].split_once("\":").unwrap();
    let other_headers = b"\r:content-type\x07\0\x10application/json\r:message-type\x07\0\x05event";
    let headers =
        [b"\x0b:event-type\x07\0", &[kind.len() as u8][..], kind.as_bytes(), other_headers].concat();
    let with_checksum = |bytes: Vec<u8>| [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat();
    let lengths = [16 + headers.len() + payload.len(), headers.len()].map(|len| (len as u32).to_be_bytes());
    with_checksum([with_checksum(lengths.concat()), headers, payload.into()].concat())
}

/// The payloads of a Cohere stream that sends the pieces.
pub fn cohere_payloads(pieces: &[&str]) -> Vec<String> {
    let event = |kind, call| {
        format!(r#"{{"type":"{kind}","index":0,"delta":{{"message":{{"tool_calls":{call}}}}}}}"#)
    };
    let start = event("tool-call-start", json!({"id": "a", "function": {"name": "write"}}));
    let deltas =
        pieces.iter().map(|piece| event("tool-call-delta", json!({"function": {"arguments": piece}})));
    let end = r#"{"type":"message-end","delta":{"finish_reason":"TOOL_CALL"}}"#.to_owned();
    [r#"{"type":"message-start"}"#.to_owned(), start].into_iter().chain(deltas).chain([end]).collect()
}

/// The payloads of an Ollama stream that sends the pieces as its text, since its calls come whole.
pub fn ollama_payloads(pieces: &[&str]) -> Vec<String> {
    let line = |(piece, micros): (&&str, u32)| {
        format!(
            r#"{{"model":"demo:2b","created_at":"2026-05-04T22:47:29.{micros:06}Z","message":{{"role":"assistant","content":{}}},"done":false}}"#,
            json!(piece)
        )
    };
    pieces
        .iter()
        .zip(0..)
        .map(line)
        .chain([r#"{"message":{},"done":true,"done_reason":"stop"}"#.to_owned()])
        .collect()
}

/// The payloads of the AI SDK's UI message stream that sends the pieces, and then the parsed input.
pub fn ai_sdk_payloads(pieces: &[&str]) -> Vec<String> {
    let call = r#""toolCallId":"call_rPYZ32jTPUEPuXfUL6HTLQXr""#;
    let start = format!(r#"{{"type":"tool-input-start",{call},"toolName":"write"}}"#);
    let delta =
        |piece: &&str| format!(r#"{{"type":"tool-input-delta",{call},"inputTextDelta":{}}}"#, json!(piece));
    let input = pieces.concat().parse::<jsofar::Document>().unwrap();
    let available = format!(r#"{{"type":"tool-input-available",{call},"toolName":"write","input":{input}}}"#);
    let end =
        [r#"{"type":"finish-step"}"#, r#"{"type":"finish","finishReason":"tool-calls"}"#].map(str::to_owned);
    let head = [r#"{"type":"start"}"#, r#"{"type":"start-step"}"#, &start].map(str::to_owned);
    head.into_iter().chain(pieces.iter().map(delta)).chain([available]).chain(end).collect()
}

/// The payloads of an AG-UI run that sends the pieces.
pub fn ag_ui_payloads(pieces: &[&str]) -> Vec<String> {
    let event = |kind: &str, rest: &str| {
        format!(r#"{{"type":"TOOL_CALL_{kind}","toolCallId":"call_rPYZ32jTPUEPuXfUL6HTLQXr"{rest}}}"#)
    };
    let run = |kind: &str| format!(r#"{{"type":"RUN_{kind}","threadId":"t","runId":"r"}}"#);
    let deltas = pieces.iter().map(|piece| event("ARGS", &format!(r#","delta":{}"#, json!(piece))));
    let head = [run("STARTED"), event("START", r#","toolCallName":"write""#)];
    head.into_iter().chain(deltas).chain([event("END", ""), run("FINISHED")]).collect()
}

/// Gives each payload a field that no other has, so that all are decoded in full.
pub fn numbered(payloads: Vec<String>) -> Vec<String> {
    payloads.iter().zip(0..).map(|(payload, n)| format!("{{\"n\":{n},{}", &payload[1..])).collect()
}

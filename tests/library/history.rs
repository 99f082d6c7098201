use jsofar::Dialect::{Anthropic, Bedrock, Cohere, Gemini, Ollama, OpenAiChat, OpenAiResponses};
use jsofar::{AgUi, Reader, ToolResult, Turn};
use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::wire::*;

fn history(turn: &Turn) -> Value {
    json!(turn.history())
}

#[test]
fn anthropics_blocks_go_back_in_order_with_all_that_they_had() {
    let block = |index: i64, start: Value, deltas: Vec<Value>| {
        let deltas = deltas
            .into_iter()
            .map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta}));
        [json!({"type": "content_block_start", "index": index, "content_block": start})]
            .into_iter()
            .chain(deltas)
            .collect::<Vec<_>>()
    };
    let (redacted, result) = (
        json!({"type": "redacted_thinking", "data": "R"}),
        json!({"type": "web_search_tool_result", "tool_use_id": "s", "content": []}),
    );
    let events = [
        block(
            0,
            json!({"type": "thinking", "thinking": ""}),
            vec![json!({"thinking": "Hm"}), json!({"signature": "S1"}), json!({"signature": "S2"})],
        ),
        block(1, redacted.clone(), vec![]),
        block(
            2,
            json!({"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}),
            vec![json!({"partial_json": "{\"q\":1}"})],
        ),
        block(3, result.clone(), vec![]),
        block(
            4,
            json!({"type": "text", "text": "", "citations": []}),
            vec![json!({"citation": {"url": "u"}}), json!({"text": "a"})],
        ),
        block(5, json!({"type": "text", "text": ""}), vec![json!({"text": "b"})]),
        block(6, json!({"type": "text", "text": ""}), vec![]),
        block(
            7,
            json!({"type": "compaction", "content": null}),
            vec![json!({"type": "compaction_delta", "content": "c"})],
        ),
        block(
            8,
            json!({"type": "tool_use", "id": "t", "name": "f", "input": {}, "caller": {"type": "direct"}}),
            vec![json!({"partial_json": "{\"z\": 1.10,\n\"a\": 2}"})],
        ),
    ];
    let turn = read_ended(Anthropic, events.concat(), End::Clean);
    assert_eq!(
        history(&turn),
        json!([{"role": "assistant", "content": [
        {"type": "thinking", "thinking": "Hm", "signature": "S1S2"}, redacted,
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"q": 1}}, result,
        {"type": "text", "text": "a", "citations": [{"url": "u"}]}, {"type": "text", "text": "b"}, {"type": "compaction", "content": "c"},
        {"type": "tool_use", "id": "t", "name": "f", "input": "{\"z\": 1.10, \"a\": 2}".parse::<Value>().unwrap(), "caller": {"type": "direct"}}]}])
    );
    assert!(turn.history()[0].get().contains(r#"{"z": 1.10,"a": 2}"#));
}

#[test]
fn responses_items_go_back_as_their_done_events_have_them() {
    let items = json!([
        {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "E"},
        {"type": "message", "id": "m", "phase": "commentary", "content": [{"type": "output_text", "text": "Hi"}]},
        {"type": "tool_search_call", "id": "ts", "execution": "server", "arguments": {"paths": ["crm"]}},
        {"type": "function_call", "id": "fc", "call_id": "a", "name": "f", "namespace": "crm", "arguments": "{\"n\": 1}"},
        {"type": "custom_tool_call", "id": "ct", "call_id": "b", "name": "sql", "input": "SELECT 1"}]);
    let done =
        |(index, item)| json!({"type": "response.output_item.done", "output_index": index, "item": item});
    let last = json!({"type": "response.completed", "response": {"output": items.to_string().replace("\"E\"", "\"afresh\"").parse::<Value>().unwrap()}});
    let events: Vec<Value> = items.as_array().unwrap().iter().enumerate().map(done).chain([last]).collect();
    let turn = read(&events);
    assert_eq!(history(&turn), items);
    assert_eq!(history(&read(&events[3..])).to_string(), items.to_string().replace("\"E\"", "\"afresh\""));
    let results = turn.tool_results([ToolResult::new("b", "1"), ToolResult::new("a", "ok")]).unwrap();
    assert_eq!(
        json!(results),
        json!([{"type": "function_call_output", "call_id": "a", "output": "ok"}, {"type": "custom_tool_call_output", "call_id": "b", "output": "1"}])
    );
    assert!(
        turn.tool_results([ToolResult::new("a", "ok")]).unwrap_err().to_string().contains("needs a result")
    );
    assert!(turn.tool_results(["a", "b", "c"].map(|id| ToolResult::new(id, ""))).is_err());
}

#[test]
fn chat_keeps_its_reasoning_and_its_extras() {
    let detail = |fields: Value| chat(json!({"reasoning_details": [fields]}));
    let extra = json!({"vertex": {"thought_signature": "V"}});
    let events = vec![
        detail(json!({"type": "reasoning.text", "index": 0, "text": "H"})),
        detail(json!({"type": "reasoning.text", "index": 0, "text": "m"})),
        detail(json!({"type": "reasoning.text", "index": 0, "signature": "S"})),
        detail(json!({"type": "reasoning.encrypted", "data": "D1"})),
        detail(json!({"type": "reasoning.encrypted", "data": "D2"})),
        text(OpenAiChat, "<think>x</think>Hi", false),
        chat_call(
            json!({"index": 0, "id": "a", "function": {"name": "f", "arguments": "{}"}, "extra_content": extra}),
        ),
        chat_call(json!({"index": 1, "id": "b", "custom": {"name": "sql", "input": "SELECT"}})),
        chat_call(json!({"index": 1, "custom": {"input": " 1"}})),
        chat_finish("tool_calls"),
    ];
    assert_eq!(
        history(&read_with(sse(&events), || Reader::new().with_think_tags(true))),
        json!([{"role": "assistant", "content": "<think>x</think>Hi",
        "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "Hm", "signature": "S"},
            {"type": "reasoning.encrypted", "data": "D1"}, {"type": "reasoning.encrypted", "data": "D2"}],
        "tool_calls": [{"id": "a", "type": "function", "function": {"name": "f", "arguments": "{}"}, "extra_content": extra},
            {"id": "b", "type": "custom", "custom": {"name": "sql", "input": "SELECT 1"}}]}])
    );
}

#[test]
fn geminis_signed_parts_stay_apart() {
    let alone = [
        json!({"text": "c", "thoughtSignature": "S"}),
        json!({"executableCode": {"code": "1"}}),
        json!({"functionCall": {"name": "f", "args": {}}, "thoughtSignature": "T"}),
    ];
    let parts = [json!({"text": "a"}), json!({"text": "b"})]
        .into_iter()
        .chain(alone.clone())
        .chain([json!({"text": ""})]);
    let turn = read_ended(Gemini, parts.map(gemini).collect(), End::Clean);
    assert_eq!(
        history(&turn),
        json!([{"role": "model", "parts": [{"text": "ab"}, alone[0], alone[1], alone[2]]}])
    );
}

#[test]
fn a_refused_call_is_acceptable_and_answered_as_an_error() {
    for (dialect, call, mark) in [
        (OpenAiChat, r#"{"name":"a_b","arguments":"{}"}"#, r#"\"success\":false"#),
        (OpenAiResponses, r#""arguments":"{}""#, r#"\"success\":false"#),
        (Anthropic, r#""input":{}"#, r#""is_error":true"#),
        (Gemini, r#""name":"a_b""#, r#""response":{"error":"ARGUMENTS_NOT_JSON"#),
        (Bedrock, r#""input":{}"#, r#"\"success\":false"#),
        (Cohere, r#""arguments":"{}""#, r#"\"success\":false"#),
    ] {
        let turn = read_ended(dialect, open_call(dialect, 0, "a b", &["{\"cut"]), End::TokenLimit);
        let results = turn.tool_results([]).unwrap();
        assert!(
            turn.history()[0].get().contains(call) && results[0].get().contains(mark),
            "{} {}",
            history(&turn),
            results[0]
        );
    }
    for dialect in [OpenAiChat, OpenAiResponses, Anthropic, Gemini, Bedrock, Cohere, Ollama] {
        assert_eq!(
            history(&read_ended(dialect, vec![text(dialect, "Hm", true)], End::TokenLimit)),
            json!([])
        );
    }
}

#[test]
fn no_event_is_too_large_for_the_stock_client() {
    let (long, half) = ("\"".repeat(5_000_000), "x".repeat(5_000_000));
    let arguments = json!({"a": [half, half], "b": "y".repeat(10_500_000)}).to_string();
    let mut reader = Reader::with_options(jsofar::Options::new().max_text_bytes(30 << 20));
    let (mut agui, mut client) = (AgUi::new("t", "r"), Client::default());
    client.knows_append = true;
    client.receive_all(agui.update(&reader));
    reader
        .push(sse(&[
            vec![text(OpenAiChat, &long, false)],
            call(OpenAiChat, 0, "f", &[&arguments]),
            ending(OpenAiChat, End::Clean),
        ]
        .concat()))
        .unwrap();
    let (events, late) = (agui.finish(&mut reader), AgUi::new("t", "r").finish(&mut reader));
    assert!(events.iter().chain(&late).all(|event| event.to_sse().len() < 10_000_000));
    client.receive_all(events);
    assert!(
        client.state == reader.state().to_value()
            && client.calls[0].1 == arguments
            && client.messages[0].ends_with(&long)
    );
}

//! What each provider wants back in the next request, and what it refuses.

use jsofar::Dialect::{self, *};
use jsofar::{Reader, ToolResult, Turn};
use serde_json::{Value, json};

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

fn answered(turn: &Turn) -> Value {
    json!(turn.tool_results(turn.calls().map(|call| ToolResult::new(call.id(), "ok"))).unwrap())
}

fn claude(content: Value) -> Turn {
    read(&[json!({"type": "message", "stop_reason": "tool_use", "content": content})])
}

fn tool_use(id: &str, n: u8) -> Value {
    json!({"type": "tool_use", "id": id, "name": "f", "input": {"parsed_output": n}})
}

#[test]
fn anthropic_gets_no_blank_text_trailing_thinking_or_withdrawn_work() {
    let thinking = json!({"type": "thinking", "thinking": "Hm", "signature": "S"});
    let (redacted, fallback) =
        (json!({"type": "redacted_thinking", "data": "R"}), json!({"type": "fallback"}));
    let search = |id| json!({"type": "server_tool_use", "id": id, "name": "web_search", "input": {}});
    let found = json!({"type": "web_search_tool_result", "tool_use_id": "s", "content": []});
    let turn = claude(json!([
        thinking, {"type": "text", "text": "Hi", "parsed_output": {}}, search("s"), found, search("lost"), tool_use("a", 1),
        fallback, thinking, {"type": "text", "text": " \n"}, tool_use("b", 2), thinking, redacted, {"type": "text", "text": ""},
    ]));
    assert_eq!(
        history(&turn)[0]["content"],
        json!([{"type": "text", "text": "Hi"}, search("s"), found, fallback, thinking, tool_use("b", 2)])
    );
    assert_eq!(
        answered(&turn)[0]["content"],
        json!([{"type": "tool_result", "tool_use_id": "b", "content": "ok"}])
    );
}

#[test]
fn a_null_with_a_meaning_stays() {
    let block = json!({"type": "compaction", "content": ""});
    let delta = json!({"type": "compaction_delta", "content": null, "encrypted_content": null});
    let events = vec![
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
    ];
    assert_eq!(
        history(&read_ended(Anthropic, events, End::Clean))[0]["content"],
        json!([{"type": "compaction", "content": null, "encrypted_content": null}])
    );
}

#[test]
fn a_result_names_its_calls_toolset_or_caller() {
    let turn =
        claude(json!([{"type": "tool_use", "id": "a", "name": "f", "input": {}, "toolset_name": "browser"}]));
    assert_eq!(answered(&turn)[0]["content"][0]["toolset_name"], "browser");
    let caller = json!({"type": "program", "caller_id": "p"});
    let call =
        json!({"type": "function_call", "call_id": "a", "name": "f", "arguments": "{}", "caller": caller});
    let turn = read(&[json!({"object": "response", "status": "completed", "output": [call]})]);
    assert_eq!(answered(&turn)[0]["caller"], caller);
}

#[test]
fn responses_gets_no_trailing_reasoning_and_nothing_of_an_sdks() {
    let reasoning = |id| json!({"type": "reasoning", "id": id, "summary": []});
    let message = |text| json!({"type": "message", "id": "m", "content": [text]});
    let output = json!([reasoning("a"), message(json!({"text": "1", "parsed": 1})), reasoning("b")]);
    let turn = read(&[json!({"object": "response", "status": "completed", "output": output})]);
    assert_eq!(history(&turn), json!([reasoning("a"), message(json!({"text": "1"}))]));
}

#[test]
fn bedrock_gets_its_citations_and_no_unsigned_reasoning_or_empty_key() {
    let citation = json!({"title": "T", "location": {"web": {"url": "u"}}});
    let events = [
        vec![
            text(Bedrock, "Hm", true),
            bedrock(1, json!({"citation": citation})),
            bedrock(1, json!({"text": "So"})),
        ],
        call(Bedrock, 2, "f", &[r#"{"": [1], "a": [{"b": "", "": {}}, {"" : 2.50 }], "c": "\"\": 1"}"#]),
    ];
    let turn = read_ended(Bedrock, events.concat(), End::Clean);
    assert_eq!(
        history(&turn)[0]["content"],
        json!([{"citationsContent": {"content": [{"text": "So"}], "citations": [citation]}},
            {"toolUse": {"toolUseId": "id_f", "name": "f", "input": {"a": [{"b": ""}, {}], "c": "\"\": 1"}}}])
    );
    let failed = json!(turn.tool_results([ToolResult::error("id_f", " ")]).unwrap());
    let result = &failed[0]["content"][0]["toolResult"];
    assert!(
        result.get("status").is_none()
            && result["content"][0]["text"].as_str().unwrap().contains("the tool failed")
    );
}

#[test]
fn a_gateways_signatures_go_back_where_they_came() {
    let block = |thinking, signature| {
        chat(json!({"thinking_blocks": [{"type": "thinking", "thinking": thinking, "signature": signature}]}))
    };
    let fields = json!({"thought_signatures": ["M"]});
    let function = json!({"name": "f", "arguments": "{}", "thought_signature": "F"});
    let entry =
        json!({"id": "a", "type": "function", "function": function, "vendor": {"thoughtSignature": "V"}});
    let events = vec![
        block("H", ""),
        block("m", ""),
        block("", "S"),
        block("cut", ""),
        chat(json!({"reasoning_opaque": "O", "provider_specific_fields": fields, "vendor": {"cost": 1}})),
        chat_call(entry.clone()),
        chat_call(json!({"vendor": {"thoughtSignature": null}})),
    ];
    assert_eq!(
        history(&read_ended(OpenAiChat, events, End::Clean)),
        json!([{"role": "assistant", "content": null, "reasoning_opaque": "O", "provider_specific_fields": fields,
            "thinking_blocks": [{"type": "thinking", "thinking": "Hm", "signature": "S"}], "tool_calls": [entry]}])
    );
}

#[test]
fn coheres_text_beside_its_calls_is_the_plan() {
    let events = [vec![text(Cohere, "I look.", false)], text_call(Cohere, 0, "f")].concat();
    let message = &history(&read_ended(Cohere, events, End::Clean))[0];
    assert_eq!((&message["tool_plan"], message.get("content")), (&json!("I look."), None));
}

#[test]
fn an_sdks_camel_case_is_read_and_written() {
    let call = json!({"id": "a", "function": {"name": "f", "arguments": "{\"n\":1}"}});
    let cohere = vec![
        cohere("tool-call-start", 0, json!({"toolCalls": call})),
        json!({"type": "message-end", "delta": {"finishReason": "TOOL_CALL"}}),
    ];
    let mistral =
        vec![json!({"data": {"choices": [{"delta": {"toolCalls": [call]}, "finishReason": "tool_calls"}]}})];
    for events in [cohere, mistral] {
        let (turn, mut reader) = (read(&events), Reader::new());
        reader.push(sse(&events)).unwrap();
        assert_eq!((outcomes(&turn), turn.issues().len()), (vec![r#"f {"n":1}"#.to_owned()], 0));
        assert_eq!(
            (&history(&turn)[0]["toolCalls"][0]["id"], &answered(&turn)[0]["toolCallId"]),
            (&json!("a"), &json!("a"))
        );
        let mut log = jsofar::StepLog::new();
        log.finish(&mut reader);
        assert_eq!(log.messages()[0]["tool_calls"][0]["id"], "a");
    }
}

fn calls(dialect: Dialect, count: i64) -> Turn {
    let one = |index| match dialect {
        Ollama => vec![start(dialect, index, "f")],
        Gemini => vec![gemini(json!({"functionCall": {"id": "id_f", "name": "f", "args": {"n": index}}}))],
        _ => call(dialect, index, "f", &[&format!("{{\"n\": {index}}}")]),
    };
    read_ended(dialect, (0..count).flat_map(one).collect(), End::Clean)
}

#[test]
fn calls_that_share_an_id_get_their_own() {
    for &dialect in Dialect::ALL.iter().filter(|dialect| dialect.has_history()) {
        let turn = calls(dialect, 3);
        assert_eq!(turn.issues().len(), 0, "{dialect}");
        let ids: Vec<&str> = turn.calls().map(|call| call.id()).collect();
        assert_eq!(ids, ["id_f", "id_f-1", "id_f-2"], "{dialect}");
        for sent in [history(&turn), answered(&turn)].map(|sent| sent.to_string()) {
            assert!(ids.iter().all(|id| sent.matches(&format!("\"{id}\"")).count() == 1), "{sent}");
        }
    }
}

#[test]
fn an_image_has_each_dialects_form_or_is_an_error() {
    let with = |dialect, media_type| {
        let result = ToolResult::new("id_f", "Look").with_image(b"PNG", media_type);
        calls(dialect, 1)
            .tool_results([result])
            .map(|results| json!(results))
            .map_err(|error| error.to_string())
    };
    for (dialect, place, image) in [
        (
            Anthropic,
            "/0/content/0/content/1/source",
            json!({"type": "base64", "media_type": "image/png", "data": "UE5H"}),
        ),
        (OpenAiResponses, "/0/output/1/image_url", json!("data:image/png;base64,UE5H")),
        (
            Gemini,
            "/0/parts/0/functionResponse/parts/0/inlineData",
            json!({"mimeType": "image/png", "data": "UE5H"}),
        ),
        (
            GeminiInteractions,
            "/0/result/1",
            json!({"type": "image", "mime_type": "image/png", "data": "UE5H"}),
        ),
        (
            Bedrock,
            "/0/content/0/toolResult/content/1/image",
            json!({"format": "png", "source": {"bytes": "UE5H"}}),
        ),
        (Ollama, "/0/images", json!(["UE5H"])),
    ] {
        let results = with(dialect, "image/PNG").unwrap();
        assert!(results.pointer(place) == Some(&image) && results.to_string().contains("Look"), "{results}");
        assert!(with(dialect, "image/svg+xml").unwrap_err().contains("only image/png"));
    }
    for dialect in [OpenAiChat, Cohere] {
        assert!(with(dialect, "image/png").unwrap_err().contains(&format!("{dialect} takes no image")));
    }
}

#[test]
fn a_whole_number_from_geminis_sdk_is_an_integer() {
    let entries =
        json!([{"json_path": "$.n", "number_value": 3.0}, {"json_path": "$.x", "number_value": 3.05}]);
    let events = vec![gemini(json!({"function_call": {"name": "f", "partial_args": entries}}))];
    assert_eq!(outcomes(&read_ended(Gemini, events, End::Clean)), [r#"f {"n":3,"x":3.05}"#]);
}

#[test]
fn an_interaction_goes_back_as_its_steps_whether_it_streamed_or_not() {
    let steps = json!([
        {"type": "thought", "signature": "S", "summary": [{"type": "text", "text": "Hm"}]},
        {"type": "google_search_call", "id": "g", "arguments": {"queries": ["q"]}},
        {"type": "model_output", "content": [{"type": "text", "text": "Hi", "annotations": [{"url": "u"}]}]},
        {"type": "function_call", "id": "id_f", "name": "f", "arguments": {"text": "ab"}},
    ]);
    let begin = |index: i64, step| json!({"event_type": "step.start", "index": index, "step": step});
    let events = vec![
        begin(0, json!({"type": "thought"})),
        interaction(0, json!({"type": "thought_summary", "content": {"type": "text", "text": "Hm"}})),
        interaction(0, json!({"type": "thought_signature", "signature": "S"})),
        begin(1, json!({"type": "google_search_call", "id": "g"})),
        interaction(1, json!({"type": "google_search_call", "arguments": {"queries": ["q"]}})),
        begin(2, json!({"type": "model_output"})),
        interaction(2, json!({"type": "text", "text": "Hi"})),
        interaction(2, json!({"type": "text_annotation_delta", "annotations": [{"url": "u"}]})),
    ];
    let streamed =
        read_ended(GeminiInteractions, [events, text_call(GeminiInteractions, 3, "f")].concat(), End::Clean);
    let earlier =
        [json!({"type": "function_call", "id": "old", "name": "f"}), json!({"type": "function_result"})];
    let whole = |status| {
        read(&[json!({"status": status, "steps": ([&earlier, &steps.as_array().unwrap()[..]].concat())})])
    };
    for turn in [streamed, whole("requires_action")] {
        assert_eq!((history(&turn), &*turn.thinking(), &*turn.text()), (steps.clone(), "Hm", "Hi"));
        assert_eq!(
            answered(&turn),
            json!([{"type": "function_result", "call_id": "id_f", "name": "f", "result": "ok"}])
        );
    }
    for status in ["in_progress", "incomplete", "failed", "cancelled"] {
        assert!(whole(status).calls().all(|call| call.arguments().is_none()), "{status}");
    }
}

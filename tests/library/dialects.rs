//! What each dialect has of its own, and the record of a turn.

use jsofar::Dialect::*;
use jsofar::{Code, FinishReason, Reader, StepKind, Turn};
use serde_json::{Value, json};

use crate::support::wire::*;

fn steps(turn: &Turn) -> Vec<(StepKind, &str, Option<&str>)> {
    turn.steps().iter().map(|step| (step.kind(), step.content(), step.signature())).collect()
}

#[test]
fn a_turn_is_an_ordered_record() {
    for dialect in DIALECTS {
        let prose =
            vec![text(dialect, "Hm", true), text(dialect, "m.", true), text(dialect, "On it.", false)];
        let turn = read_ended(
            dialect,
            [prose, text_call(dialect, 0, "f"), vec![text(dialect, " Done.", false)]].concat(),
            End::Clean,
        );
        let kinds: Vec<_> =
            turn.steps().iter().map(|step| format!("{} {}", step.index(), step.kind())).collect();
        assert_eq!(kinds, ["0 thinking", "1 text", "2 tool_call", "3 text"]);
        assert_eq!(
            (turn.thinking(), turn.text(), turn.finish_reason()),
            ("Hmm.".into(), "On it. Done.".into(), FinishReason::ToolCalls)
        );
        assert_eq!(turn.usage().map(|usage| (usage.input_tokens(), usage.output_tokens())), Some((3, 5)));
    }
}

#[test]
fn a_response_that_was_not_streamed_gives_the_same_calls() {
    let arguments = r#"{"n":1.50}"#;
    for body in [
        json!({"id": "r1", "object": "chat.completion", "choices": [{"finish_reason": "tool_calls", "message": {"content": "Hi",
            "tool_calls": [{"id": "a", "function": {"name": "f", "arguments": arguments}}, {"id": "b", "function": {"name": "f", "arguments": arguments}}]}}]}),
        json!({"id": "r1", "object": "response", "status": "completed", "error": null, "output": [
            {"type": "message", "content": [{"type": "output_text", "text": "H"}, {"type": "output_text", "text": "i"}]},
            {"type": "function_call", "call_id": "a", "name": "f", "arguments": arguments},
            {"type": "function_call", "call_id": "b", "name": "f", "arguments": arguments}]}),
        json!({"id": "r1", "type": "message", "stop_reason": "tool_use", "content": [{"type": "text", "text": "Hi"},
            {"type": "tool_use", "id": "a", "name": "f", "input": "OBJECT"}, {"type": "tool_use", "id": "b", "name": "f", "input": "OBJECT"}]}),
        json!({"responseId": "r1", "candidates": [{"finishReason": "STOP", "content": {"parts": [{"text": "Hi"},
            {"functionCall": {"name": "f", "args": "OBJECT"}}, {"functionCall": {"name": "f", "args": "OBJECT"}}]}}]}),
    ] {
        let turn = read_with(format!("{body:#}").replace("\"OBJECT\"", arguments), Reader::new);
        assert_eq!(outcomes(&turn), [r#"f {"n":1.50}"#; 2], "{body}");
        assert_eq!(
            (turn.text(), turn.id(), turn.finish_reason()),
            ("Hi".into(), Some("r1"), FinishReason::ToolCalls)
        );
        assert_eq!((turn.issues().len(), turn.warnings()), (0, &[][..]));
    }
}

#[test]
fn chat_thinking_is_read_once_wherever_it_is() {
    let turn = read(&[
        chat(json!({"reasoning": "a", "reasoning_details": [{"text": "a"}]})),
        chat(
            json!({"reasoning_content": "", "reasoning_details": [{"text": "b"}, {"signature": "s"}, {"data": "d"}]}),
        ),
        chat(
            json!({"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "c"}]}, {"type": "text", "text": "t"}]}),
        ),
        chat(json!({"refusal": "No."})),
        chat_call(
            json!({"id": 5, "function": {"name": "f"}, "extra_content": {"google": {"thought_signature": "g"}}}),
        ),
        chat_finish("tool_calls"),
    ]);
    use StepKind::*;
    assert_eq!(
        steps(&turn),
        [
            (Thinking, "ab", Some("s")),
            (RedactedThinking, "", Some("d")),
            (Thinking, "c", None),
            (Text, "t", None),
            (Call, "", Some("g"))
        ]
    );
    assert_eq!((turn.refusal(), turn.calls().next().unwrap().id()), (Some("No."), "5"));
}

#[test]
fn chat_has_an_old_form() {
    let old = [json!({"name": "f", "arguments": "{"}), json!({"arguments": "}"})]
        .map(|call| chat(json!({"function_call": call})));
    assert_eq!(outcomes(&read(&[&old[..], &[chat_finish("function_call")]].concat())), ["f {}"]);
}

#[test]
fn a_closing_chat_message_is_a_final_text() {
    let message = json!({"content": "Hi", "tool_calls": [{"id": "id_f", "function": {"name": "f", "arguments": r#"{"text":"ax"}"#}}]});
    let closing = json!({"choices": [{"message": message, "finish_reason": "tool_calls"}]});
    let turn =
        read(&[vec![text(OpenAiChat, "Hi", false)], text_call(OpenAiChat, 0, "f"), vec![closing]].concat());
    assert_eq!((outcomes(&turn), turn.text()), (vec![r#"f {"text":"ax"}"#.to_owned()], "Hi".to_owned()));
}

#[test]
fn a_chunk_that_calls_itself_a_completion_does_not_end_the_stream() {
    let chunk = |text: &str| json!({"object": "chat.completion", "choices": [{"delta": {"content": text}, "message": {"content": text}}]});
    let turn = read(&[chunk(""), chunk("a"), chunk("b"), chat_finish("stop")]);
    assert_eq!((turn.text().as_str(), turn.issues().len()), ("ab", 0));
}

#[test]
fn the_caller_picks_the_choice() {
    let chat = |index: u64| json!({"choices": [{"index": index, "delta": {"content": index.to_string()}, "finish_reason": "stop"}]});
    let gemini = |index: u64| json!({"candidates": [{"index": index, "content": {"parts": [{"text": index.to_string()}]}, "finishReason": "STOP"}]});
    for body in [sse(&[chat(1), chat(0)]), sse(&[gemini(1), gemini(0)])] {
        assert_eq!(read_with(&body, Reader::new).text(), "0");
        assert_eq!(read_with(&body, || Reader::new().with_choice(1)).text(), "1");
    }
}

fn item_done(index: u64, item: Value) -> Value {
    json!({"type": "response.output_item.done", "output_index": index, "item": item})
}

fn completed(output: Value) -> Value {
    json!({"type": "response.completed", "response": {"status": "completed", "output": output}})
}

#[test]
fn responses_final_texts_win_and_never_double_a_call() {
    let item = |id: &str, arguments: &str| json!({"type": "function_call", "id": "rotated", "call_id": id, "name": "f", "arguments": arguments});
    let streamed = open_call(OpenAiResponses, 1, "f", &[r#"{"heat":18}"#]);
    let good = r#"{"heat":180}"#;
    for (events, warning) in [
        (
            [
                streamed.clone(),
                vec![item_done(1, item("id_f", good)), completed(json!([item("id_f", good)]))],
            ]
            .concat(),
            Code::PredictionRevised,
        ),
        ([streamed.clone(), vec![completed(json!([item("other", good)]))]].concat(), Code::PredictionRevised),
        (
            vec![start(OpenAiResponses, 1, "f"), item_done(1, item("id_f", good)), completed(json!([]))],
            Code::ArgumentsWithoutDeltas,
        ),
        (vec![completed(json!([item("id_f", good)]))], Code::ArgumentsWithoutDeltas),
        (
            vec![delta(OpenAiResponses, 1, "80}"), item_done(1, item("id_f", good)), completed(json!([]))],
            Code::FinishIrregular,
        ),
    ] {
        let turn = read(&events);
        assert_eq!(
            (outcomes(&turn), turn.calls().next().unwrap().id()),
            (vec![format!("f {good}")], "id_f"),
            "{events:?}"
        );
        assert!(codes(turn.warnings()).iter().all(|code| *code == warning) && turn.issues().is_empty());
    }
    let mut cut = item("id_f", r#"{"heat":18}"#);
    cut["status"] = json!("incomplete");
    assert_eq!(
        outcomes(&read_ended(OpenAiResponses, [streamed, vec![item_done(1, cut)]].concat(), End::TokenLimit)),
        ["f STREAM_INCOMPLETE"]
    );
}

#[test]
fn responses_items_are_kept_for_what_they_are() {
    let shell = json!({"type": "local_shell_call", "call_id": "p", "action": {"command": ["ls"]}});
    let items = [
        json!({"type": "reasoning", "id": "rs", "encrypted_content": "secret", "summary": [{"type": "summary_text", "text": "Hm"}]}),
        json!({"type": "message", "content": [{"type": "output_text", "text": "Hi"}, {"type": "refusal", "refusal": "No"}]}),
        json!({"type": "web_search_call", "id": "ws"}),
        json!({"type": "mcp_call", "id": "m", "name": "remote", "arguments": "{}"}),
        shell.clone(),
    ];
    let mut events: Vec<_> =
        items.iter().zip(0..).map(|(item, index)| item_done(index, item.clone())).collect();
    let part = |kind: &str, field: &str| json!({"type": format!("response.output_text.{kind}"), "output_index": 1, field: "Hi"});
    events.splice(1..1, [part("delta", "delta"), part("done", "text")]);
    let turn = read(&[events, vec![completed(json!(items))]].concat());
    use StepKind::*;
    assert_eq!(
        steps(&turn),
        [
            (Thinking, "Hm", Some("secret")),
            (Text, "Hi", None),
            (ProviderCall, "", None),
            (Unsupported, &shell.to_string(), None)
        ]
    );
    assert_eq!(
        (json!(turn.history())[0]["id"].as_str(), turn.refusal(), turn.finish_reason()),
        (Some("rs"), Some("No"), FinishReason::Stop)
    );
    assert!(turn.provider_calls().map(|call| (call.id(), call.arguments().is_some())).eq([("m", true)]));
    assert!(codes(turn.warnings()).contains(&Code::UnsupportedCall) && turn.issues().is_empty());
}

#[test]
fn anthropic_blocks_keep_their_signatures_and_their_runner() {
    let block = |index: u64, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let signature = |text: &str| json!({"type": "content_block_delta", "index": 0, "delta": {"type": "signature_delta", "signature": text}});
    let events = vec![
        json!({"type": "message_start", "message": {"id": "m", "content": [{"type": "tool_use", "id": "a", "name": "early", "input": {"n": 1}}]}}),
        block(1, json!({"type": "thinking", "thinking": "one"})),
        signature("s1"),
        block(2, json!({"type": "thinking", "thinking": ""})),
        signature("s2"),
        block(3, json!({"type": "redacted_thinking", "data": "d"})),
        block(4, json!({"type": "server_tool_use", "id": "s", "name": "search", "input": {}})),
        delta(Anthropic, 4, r#"{"cut"#),
        block(5, json!({"type": "tool_use", "id": "b", "name": "f", "input": {"n": 2}})),
    ];
    let mut reader = Reader::new();
    reader.push(sse(&[events, ending(Anthropic, End::Clean)].concat())).unwrap();
    assert_eq!(reader.state().to_string(), r#"{"early":{"n":1},"f":{"n":2}}"#);
    let turn = reader.finish().clone();
    use StepKind::*;
    assert_eq!(
        steps(&turn)[1..4],
        [(Thinking, "one", Some("s1")), (Thinking, "", Some("s2")), (RedactedThinking, "", Some("d"))]
    );
    assert!(turn.issues().is_empty() && turn.provider_calls().all(|call| call.arguments().is_none()));
    assert_eq!(
        codes(turn.warnings()),
        [Code::ArgumentsWithoutDeltas, Code::ArgumentsNotJson, Code::ArgumentsWithoutDeltas]
    );
}

fn partial_args(entries: &[(&str, Value)]) -> Vec<String> {
    let entry = |(path, value): &(&str, Value)| {
        let field = match value {
            Value::String(_) => "stringValue",
            Value::Bool(_) => "boolValue",
            Value::Null => "nullValue",
            _ => "numberValue",
        };
        gemini(
            json!({"functionCall": {"willContinue": true, "partialArgs": [{"jsonPath": path, field: value}]}}),
        )
    };
    let events = [vec![start(Gemini, 0, "f")], entries.iter().map(entry).collect(), vec![stop(Gemini, 0)]];
    outcomes(&read_ended(Gemini, events.concat(), End::Clean))
}

#[test]
fn gemini_paths_become_json() {
    let nested = [
        ("$.z.b[0][0]", json!(1.5)),
        ("$.z.b[1].c", json!("x\"")),
        ("$.z.b[1].c", json!("\n")),
        ("$.z['a.\\'\"']", json!(null)),
        ("$[\"é\"]", json!(true)),
    ];
    assert_eq!(partial_args(&nested), [r#"f {"z":{"b":[[1.5],{"c":"x\"\n"}],"a.'\"":null},"é":true}"#]);
    let returning = [
        ("$.a[0].s", json!("x")),
        ("$.b", json!(1)),
        ("$.a[0].s", json!("y")),
        ("$.a[1]", json!(2)),
        ("$.b", json!(1)),
    ];
    assert_eq!(partial_args(&returning), [r#"f {"a":[{"s":"xy"},2],"b":1}"#]);
    for entries in [
        vec![("$.a[1]", json!(1))],
        vec![("$.a[0]", json!(1)), ("$.a[2]", json!(1))],
        vec![("$.a", json!(1)), ("$.a", json!(2))],
        vec![("$.a", json!("x")), ("$.a.b", json!(2))],
        vec![("$.a[0]", json!(1)), ("$.a.b", json!(2))],
        vec![("$[0]", json!(1))],
        vec![("a", json!(1))],
        vec![("$.a", json!([1]))],
    ] {
        assert_eq!(partial_args(&entries), ["f CALL_AMBIGUOUS"], "{entries:?}");
    }
}

#[test]
fn gemini_never_closes_a_cut_call() {
    let mut closing = stop(Gemini, 0);
    closing["candidates"][0]["finishReason"] = json!("MAX_TOKENS");
    assert_eq!(
        outcomes(&read(&[open_call(Gemini, 0, "f", &["a"]), vec![closing]].concat())),
        ["f ARGUMENTS_NOT_JSON"]
    );
    assert_eq!(
        outcomes(&read_ended(Gemini, call(Gemini, 0, "f", &["a"]), End::TokenLimit)),
        ["f STREAM_INCOMPLETE"]
    );
    let unclosed = [open_call(Gemini, 0, "f", &["a"]), text_call(Gemini, 0, "g")].concat();
    assert_eq!(
        outcomes(&read_ended(Gemini, unclosed, End::Clean)),
        ["f ARGUMENTS_NOT_JSON", r#"g {"text":"ab"}"#]
    );
    let blocked = json!({"promptFeedback": {"blockReason": "SAFETY"}});
    assert_eq!(codes(read(&[blocked]).issues()), [Code::ProviderError]);
}

#[test]
fn gemini_calls_get_ids_and_keep_signatures() {
    let parts = [
        json!({"text": "Hi", "thoughtSignature": "t"}),
        json!({"functionCall": {"name": "f"}, "thoughtSignature": "s"}),
    ];
    let turn = read_ended(Gemini, parts.map(gemini).to_vec(), End::Clean);
    assert_eq!(steps(&turn), [(StepKind::Text, "Hi", Some("t")), (StepKind::Call, "", Some("s"))]);
    assert_eq!(
        (outcomes(&turn), turn.calls().next().unwrap().id(), turn.warnings().len()),
        (vec!["f {}".to_owned()], "call_r1_1", 0)
    );
}

#[test]
fn cached_tokens_count_as_input_once() {
    let cached =
        json!({"input_tokens": 3, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 20});
    for events in [
        vec![
            json!({"type": "message_start", "message": {"usage": cached}}),
            json!({"type": "message_delta", "usage": {"input_tokens": 3, "output_tokens": 5}}),
        ],
        vec![json!({"choices": [], "usage": {"prompt_tokens": 1023, "cache_read_input_tokens": 1000}})],
    ] {
        assert_eq!(read_with(sse(&events), Reader::new).usage().unwrap().input_tokens(), 1023);
    }
}

#[test]
fn items_that_the_provider_runs_are_not_the_clients() {
    let shell = |environment: &str| json!({"type": "shell_call", "call_id": environment, "environment": {"type": environment}});
    let output = json!([{"type": "program", "call_id": "p"}, {"type": "clock_call", "call_id": "c"}, shell("container_reference"), shell("local")]);
    let turn = read(&[json!({"type": "response.completed", "response": {"output": output}})]);
    assert!(turn.steps().iter().map(|step| step.content()).eq([shell("local").to_string()]));
}

#[test]
fn bedrock_cohere_and_ollama_give_their_prose_calls_and_usage() {
    for (dialect, call, expected) in [
        (Bedrock, text_call(Bedrock, 0, "f"), r#"f {"text":"ab"}"#),
        (Cohere, text_call(Cohere, 0, "f"), r#"f {"text":"ab"}"#),
        (Cohere, call(Cohere, 0, "f", &[]), "f {}"),
        (Bedrock, call(Bedrock, 0, "f", &[""]), "f {}"),
        (Ollama, vec![start(Ollama, 7, "f")], r#"f {"n":7}"#),
    ] {
        let turn = read_ended(
            dialect,
            [vec![text(dialect, "Hm", true), text(dialect, "Hi", false)], call].concat(),
            End::Clean,
        );
        assert_eq!((turn.dialect(), turn.thinking(), turn.text()), (Some(dialect), "Hm".into(), "Hi".into()));
        assert_eq!(
            (outcomes(&turn), turn.finish_reason()),
            (vec![expected.to_owned()], FinishReason::ToolCalls)
        );
        assert_eq!(
            json!([turn.usage(), turn.issues(), turn.warnings()]),
            json!([{"input_tokens": 3, "output_tokens": 5}, [], []])
        );
    }
}

#[test]
fn a_response_of_bedrock_ollama_or_cohere_that_was_not_streamed_is_detected() {
    let function = |arguments| json!([{"id": "a", "function": {"name": "f", "arguments": arguments}}]);
    for (dialect, body) in [
        (
            Bedrock,
            json!({"stopReason": "tool_use", "output": {"message": {"content": [{"text": "Hi"},
            {"toolUse": {"toolUseId": "a", "name": "f", "input": {"n": 1}}}]}}}),
        ),
        (
            Ollama,
            json!({"done": true, "done_reason": "stop", "message": {"content": "Hi", "tool_calls": function(json!({"n": 1}))}}),
        ),
        (
            Cohere,
            json!({"finish_reason": "TOOL_CALL", "message": {"content": [{"type": "text", "text": "Hi"}], "tool_calls": function(json!("{\"n\":1}"))}}),
        ),
    ] {
        let turn = read_with(format!("{body:#}"), Reader::new);
        assert_eq!(
            (turn.dialect(), turn.text(), outcomes(&turn)),
            (Some(dialect), "Hi".into(), vec![r#"f {"n":1}"#.into()])
        );
        assert!(turn.issues().is_empty() && turn.warnings().is_empty(), "{}", json!(turn));
    }
}

#[test]
fn a_cut_or_a_failure_refuses_the_open_call_and_keeps_its_text() {
    for (end, code) in [
        (End::TokenLimit, Code::StreamIncomplete),
        (End::Dropped, Code::StreamIncomplete),
        (End::Error, Code::ProviderError),
    ] {
        for dialect in [Bedrock, Cohere] {
            let turn = read_ended(dialect, open_call(dialect, 0, "f", &["{\"a\":"]), end);
            assert_eq!(
                (outcomes(&turn), turn.calls().next().unwrap().raw_arguments()),
                (vec!["f ARGUMENTS_NOT_JSON".into()], "{\"a\":")
            );
            assert!(codes(turn.issues()).contains(&code), "{dialect} {end:?}");
        }
        assert_eq!(codes(read_ended(Ollama, vec![text(Ollama, "Hi", false)], end).issues()), [code]);
    }
    let turn = read_ended(Ollama, vec![start(Ollama, 0, "f")], End::TokenLimit);
    assert_eq!(outcomes(&turn), ["f STREAM_INCOMPLETE"]);
}

#[test]
fn a_missing_beginning_is_an_issue() {
    for dialect in [Bedrock, Cohere] {
        let body: String = [vec![text(dialect, "end", false)], ending(dialect, End::Clean)]
            .concat()
            .iter()
            .map(|event| format!("{event}\n"))
            .collect();
        assert_eq!(codes(read_with(body, Reader::new).issues()), [Code::EventUnreadable]);
    }
}

//! Unknown outcomes, disowned turns and visible loss: none of them passes for a success.

use jsofar::Dialect::*;
use jsofar::{Code, Dialect, Reader, Turn};
use serde_json::{Value, json};

use crate::support::wire::*;

const WHOLE: &str = r#"f {"text":"ab"}"#;

fn ended_by(dialect: Dialect, events: Vec<Value>, word: &str) -> Turn {
    let end = match dialect {
        OpenAiChat => chat_finish(word),
        OpenAiResponses => {
            json!({"type": "response.completed", "response": {"incomplete_details": {"reason": word}}})
        }
        Anthropic => json!({"type": "message_delta", "delta": {"stop_reason": word}}),
        _ => json!({"candidates": [{"finishReason": word}]}),
    };
    read(&[events, vec![end]].concat())
}

#[test]
fn only_a_reason_known_to_be_clean_is_one_in_any_dialect_and_case() {
    for dialect in DIALECTS {
        for word in ["stop", "END_TURN", "Eos", "COMPLETE", "tool_use", "pause_turn", "compaction"] {
            let turn = ended_by(dialect, call(dialect, 0, "f", &[]), word);
            assert_eq!(
                (outcomes(&turn), codes(turn.issues())),
                (vec!["f {}".to_owned()], vec![]),
                "{dialect} {word}"
            );
        }
        for word in ["network_error", "CONTINUATION", "OTHER", "steered", "stopped"] {
            let turn =
                ended_by(dialect, [text_call(dialect, 0, "f"), call(dialect, 1, "g", &[])].concat(), word);
            assert_eq!(outcomes(&turn), [WHOLE, "g ARGUMENTS_NOT_JSON"], "{dialect} {word}");
            let last = turn.issues().last().unwrap();
            assert!(last.code() == Code::StreamIncomplete && last.detail().contains(word), "{last}");
        }
    }
    let numbered = json!({"choices": [{"finish_reason": 7}]});
    assert_eq!(codes(read(&[numbered, json!("[DONE]")]).issues()), [Code::StreamIncomplete]);
    assert_eq!(codes(read(&[chat_finish("abort"), chat_finish("stop")]).issues()), [Code::StreamIncomplete]);
}

#[test]
fn no_call_of_a_disowned_turn_is_valid() {
    for dialect in DIALECTS {
        let two = [text_call(dialect, 0, "f"), text_call(dialect, 1, "g")].concat();
        for word in
            ["refusal", "SAFETY", "malformed_tool_use", "function_call_filter: MALFORMED_FUNCTION_CALL"]
        {
            let turn = ended_by(dialect, two.clone(), word);
            assert_eq!(outcomes(&turn), ["f TURN_DISOWNED", "g TURN_DISOWNED"], "{dialect} {word}");
        }
        let prose = vec![text(dialect, "No.", false)];
        assert!(ended_by(dialect, prose.clone(), "refusal").issues().is_empty());
        assert_eq!(codes(ended_by(dialect, prose, "content_filter").issues()), [Code::TurnDisowned]);
    }
    for between in [chat(json!({"refusal": "No."})), chat_finish("content_filter")] {
        let events = [text_call(OpenAiChat, 0, "f"), vec![between, text(OpenAiChat, "Hm", false)]].concat();
        assert_eq!(outcomes(&read_ended(OpenAiChat, events, End::Clean)), ["f TURN_DISOWNED"]);
    }
}

#[test]
fn a_fallback_withdraws_the_calls_before_it_at_once() {
    let fallback = json!({"type": "content_block_start", "index": 1, "content_block": {"type": "fallback"}});
    let mut reader = Reader::new().with_expected_calls(1);
    reader.push(sse(&[text_call(Anthropic, 0, "f"), vec![fallback]].concat())).unwrap();
    assert_eq!(reader.state().to_string(), "{}");
    reader.push(sse(&[text_call(Anthropic, 2, "f"), ending(Anthropic, End::Clean)].concat())).unwrap();
    assert_eq!(outcomes(reader.finish()), ["f CALL_WITHDRAWN", WHOLE]);
    assert_eq!(codes(reader.turn().issues()), [Code::CallWithdrawn]);
}

#[test]
fn a_body_of_another_format_says_so_and_how_it_began() {
    for (body, began) in [
        (&b"data: {\"token\": \"Hi\"}\n\ndata: [DONE]\n\n"[..], "token"),
        (b"data: [DONE]\n\n", "[DONE]"),
        (b"{\"event_type\": \"text\", \"message\": \"Hi\"}\n{\"event_type\": \"end\"}\n", "event_type"),
        (
            b"data: {\"choices\": [{\"text\": \"Hi\", \"finish_reason\": \"stop\"}]}\n\ndata: [DONE]\n\n",
            "choices",
        ),
        (b"{\"output\": [\"Hi\"], \"status\": \"completed\"}", "output"),
        (b"\0\x01ftyp", "ftyp"),
    ] {
        let turn = read_with(body, Reader::new);
        assert_eq!(codes(turn.issues()), [Code::NothingRead], "{began}");
        assert!(turn.issues()[0].detail().contains(began));
    }
}

/// A Responses stream of a message and two calls to one tool, as the real API numbers and ends it.
fn numbered_response(lists_its_output: bool) -> Vec<Value> {
    let mut events = vec![json!({"type": "response.created", "response": {"id": "r1"}})];
    let mut output = Vec::new();
    for (index, pieces) in
        [["Two", " calls"], [r#"{"n":1"#, "0}"], [r#"{"n":2"#, "0}"]].into_iter().enumerate()
    {
        let item = |text: &str| match index {
            0 => json!({"type": "message", "id": "i0", "content": [{"type": "output_text", "text": text}]}),
            _ => {
                json!({"type": "function_call", "id": format!("i{index}"), "call_id": format!("c{index}"), "name": "f", "arguments": text})
            }
        };
        let kind =
            if index == 0 { "response.output_text.delta" } else { "response.function_call_arguments.delta" };
        events.push(json!({"type": "response.output_item.added", "output_index": index, "item": item("")}));
        events.extend(pieces.map(|piece| json!({"type": kind, "output_index": index, "item_id": format!("i{index}"), "delta": piece})));
        events.push(json!({"type": "response.output_item.done", "output_index": index, "item": item(&pieces.concat())}));
        output.extend(lists_its_output.then(|| item(&pieces.concat())));
    }
    events.push(json!({"type": "response.completed", "response": {"output": output}}));
    events.iter_mut().zip(0..).for_each(|(event, number)| event["sequence_number"] = json!(number));
    events
}

#[test]
fn a_responses_stream_with_any_stretch_missing_is_right_or_has_an_issue() {
    for lists_its_output in [true, false] {
        let events = numbered_response(lists_its_output);
        for (from, to) in (0..events.len()).flat_map(|from| (from..events.len()).map(move |to| (from, to))) {
            let mut reader = Reader::new();
            reader.push(sse(&[&events[..from], &events[to..]].concat())).unwrap();
            let turn = reader.finish().clone();
            let ready = turn.calls().filter(|call| call.arguments().is_some());
            let ready: Vec<_> = ready.map(|call| (call.id(), call.arguments_text())).collect();
            let both = [("c1", r#"{"n":10}"#), ("c2", r#"{"n":20}"#)];
            assert!(ready.iter().all(|call| both.contains(call)), "{from}..{to}: {ready:?}");
            let is_right = ready == both && turn.text() == "Two calls";
            assert!(is_right || !turn.issues().is_empty(), "{from}..{to}");
            if lists_its_output {
                assert_eq!((&ready[..], turn.issues().is_empty()), (&both[..], is_right), "{from}..{to}");
                assert!(turn.calls().map(|call| call.index()).eq([0, 1]));
                assert_eq!(reader.state().to_string(), r#"{"f":{"n":20}}"#);
            }
        }
    }
    let mut mended = numbered_response(false);
    mended.remove(6);
    assert!(read(&mended).issues().is_empty());
}

#[test]
fn anthropic_blocks_that_are_missing_are_an_issue() {
    let whole = started(
        &[text_call(Anthropic, 0, "f"), text_call(Anthropic, 1, "g"), ending(Anthropic, End::Clean)].concat(),
    );
    for (missing, expected) in
        [(0..1, vec![WHOLE, r#"g {"text":"ab"}"#]), (1..7, vec![r#"g {"text":"ab"}"#]), (7..12, vec![WHOLE])]
    {
        let mut events: Vec<String> = whole.iter().map(|event| format!("{event}\n")).collect();
        events.drain(missing);
        let turn = read_with(events.concat(), Reader::new);
        assert_eq!(
            (outcomes(&turn), codes(turn.issues())),
            (expected.into_iter().map(String::from).collect(), vec![Code::EventUnreadable])
        );
    }
    let skipping = [open_call(Anthropic, 0, "f", &["{}"]), text_call(Anthropic, 2, "g")].concat();
    assert_eq!(outcomes(&read_ended(Anthropic, skipping, End::Clean))[0], "f EVENT_UNREADABLE");
}

#[test]
fn a_gemini_string_that_is_left_while_it_promises_more_must_be_returned_to() {
    let entry = |path: &str, more: bool| json!({"jsonPath": path, "stringValue": "x", "willContinue": more});
    let outcome = |entries: Value| {
        outcomes(&read_ended(
            Gemini,
            vec![gemini(json!({"functionCall": {"name": "f", "partialArgs": entries}}))],
            End::Clean,
        ))
    };
    assert_eq!(outcome(json!([entry("$.a", true), entry("$.b", false)])), ["f STREAM_INCOMPLETE"]);
    assert_eq!(
        outcome(json!([entry("$.a", true), entry("$.b", false), entry("$.a", false)])),
        [r#"f {"a":"xx","b":"x"}"#]
    );
}

#[test]
fn gemini_calls_that_come_again_under_their_signature_run_once() {
    let call = |name: &str| json!({"functionCall": {"name": name, "args": {"n": 1}}});
    let chunk = |signature: &str| {
        let mut first = call("f");
        first["thoughtSignature"] = json!(signature);
        json!({"candidates": [{"content": {"parts": [first, call("g")]}}]})
    };
    let (f, g) = (r#"f {"n":1}"#, r#"g {"n":1}"#);
    assert_eq!(
        outcomes(&read_ended(Gemini, vec![chunk("s"), chunk("s")], End::Clean)),
        [f, g, "f CALL_AMBIGUOUS", "g CALL_AMBIGUOUS"]
    );
    assert_eq!(outcomes(&read_ended(Gemini, vec![chunk("s"), chunk("t")], End::Clean)), [f, g, f, g]);
}

#[test]
fn a_closing_chat_message_loses_no_call_of_a_stream_joined_midway() {
    let entry =
        |id: &str, n: u8| json!({"id": id, "function": {"name": "f", "arguments": format!("{{\"n\":{n}}}")}});
    let closing = json!({"choices": [{"finish_reason": "tool_calls", "message": {"tool_calls": [entry("a", 1), entry("b", 2)]}}]});
    assert_eq!(outcomes(&read(&[chat_call(entry("b", 2)), closing])), ["f CALL_AMBIGUOUS"]);
}

#[test]
fn small_quirks_of_servers_are_read_for_what_they_mean() {
    let failed = sse(&[start(OpenAiChat, 0, "f")]) + "error: {\"message\": \"Full\"}\n\ndata: [DONE]\n\n";
    let turn = read_with(failed, Reader::new);
    assert_eq!(
        (outcomes(&turn), turn.issues()[0].detail()),
        (vec!["f ARGUMENTS_NOT_JSON".to_owned()], "Full")
    );
    for custom in [json!({}), json!({"name": "", "input": null})] {
        let entry =
            json!({"index": 0, "id": "a", "function": {"name": "f", "arguments": "{}"}, "custom": custom});
        assert_eq!(outcomes(&read_ended(OpenAiChat, vec![chat_call(entry)], End::Clean)), ["f {}"]);
    }
    for dialect in DIALECTS {
        let turn = read_ended(dialect, text_call(dialect, 0, " f\n"), End::Clean);
        assert_eq!(
            (outcomes(&turn), codes(turn.warnings())),
            (vec![WHOLE.to_owned()], vec![Code::NameIrregular])
        );
    }
    let twice = r#"{"choices": [{"delta": {"content": "a", "c\u006fntent": "b"}, "finish_reason": "stop"}]}"#;
    assert_eq!(codes(read_with(twice, Reader::new).issues())[0], Code::EventUnreadable);
}

#[test]
fn items_that_the_provider_runs_are_not_the_clients() {
    let shell = |environment: &str| json!({"type": "shell_call", "call_id": environment, "environment": {"type": environment}});
    let output = json!([{"type": "program", "call_id": "p"}, {"type": "clock_call", "call_id": "c"}, shell("container_reference"), shell("local")]);
    let turn = read(&[json!({"type": "response.completed", "response": {"output": output}})]);
    assert!(turn.steps().iter().map(|step| step.content()).eq([shell("local").to_string()]));
}

#[cfg(feature = "schema")]
#[test]
fn a_call_is_checked_against_its_own_namespace_which_it_keeps() {
    let space = |name: &str, key: &str| json!({"type": "namespace", "name": name, "tools": [{"name": "f", "parameters": {"required": [key]}}]});
    let tools = jsofar::Tools::new(&json!([space("a", "x"), space("b", "y")])).unwrap();
    let item = |namespace: &str| json!({"type": "function_call", "call_id": namespace, "name": "f", "namespace": namespace, "arguments": r#"{"x":1}"#});
    let body = sse(&[
        json!({"type": "response.completed", "response": {"output": [item("a"), item("b"), item("c")]}}),
    ]);
    let turn = read_with(body, || Reader::new().with_tools(tools.clone()));
    assert_eq!(outcomes(&turn), [r#"f {"x":1}"#, "f MISSING_REQUIRED", "f UNKNOWN_FUNCTION"]);
    assert_eq!(turn.calls().next().unwrap().namespace(), Some("a"));
    assert_eq!(json!(turn)["calls"][1]["namespace"], "b");
    assert_eq!(turn.assistant_message()["tool_calls"][2]["namespace"], "c");
}

#[cfg(feature = "schema")]
#[test]
fn a_call_left_in_the_text_or_the_thinking_is_only_a_warning() {
    let tools: jsofar::Tools = r#"{"dock": {}}"#.parse().unwrap();
    for (prose, is_call) in [
        ("So: <tool_call>{}", true),
        ("<|channel|>commentary to=functions.dock", true),
        ("```json\n{\"name\": \"dock\", \"parameters\": {}}\n```", true),
        (r#"[{"type": "function", "function": {"name": "dock", "arguments": "{}"}}]"#, true),
        (r#"{"name": "Ada", "arguments": {}}"#, false),
        (r#"{"name": "dock", "length": 40}"#, false),
    ] {
        for (dialect, is_thinking) in DIALECTS.into_iter().zip([false, true, false, true]) {
            let events =
                prose.chars().map(|letter| text(dialect, &letter.to_string(), is_thinking)).collect();
            let turn = read_with(sse(&[events, ending(dialect, End::Clean)].concat()), || {
                Reader::new().with_tools(tools.clone())
            });
            assert_eq!(
                (codes(turn.warnings()).contains(&Code::CallInText), turn.calls().count()),
                (is_call, 0),
                "{prose}"
            );
        }
    }
}

#[test]
fn only_a_leading_think_block_is_thinking_however_it_is_cut() {
    for (whole, thinking, rest) in [
        ("\n<think>a<b</t</think>c<think>", "a<b</t", "c<think>"),
        ("<think>é</thi", "é</thi", ""),
        (" <thinker>", "", " <thinker>"),
        ("a<think>b</think>", "", "a<think>b</think>"),
        (" <thi", "", " <thi"),
    ] {
        for size in 1..=whole.len() {
            let letters: Vec<char> = whole.chars().collect();
            let events: Vec<_> = letters
                .chunks(size)
                .map(|piece| text(OpenAiChat, &String::from_iter(piece), false))
                .collect();
            let turn = read_with(sse(&[events, vec![chat_finish("stop")]].concat()), || {
                Reader::new().with_think_tags(true)
            });
            assert_eq!(
                (turn.thinking(), turn.text(), turn.warnings().len()),
                (thinking.to_owned(), rest.to_owned(), 0)
            );
        }
    }
}

#[test]
fn what_the_provider_said_beside_the_usual_fields_is_kept() {
    let details = json!({"stop_reason": "refusal", "stop_details": {"explanation": "Not that."}});
    let turn = read(&[json!({"type": "message_delta", "delta": details})]);
    assert_eq!((turn.refusal(), turn.issues().len()), (Some("Not that."), 0));
    let signed = json!({"id": "a", "function": {"name": "f"}, "extra_content": {"vertex": {"thought_signature": "s"}}});
    let usage = json!({"choices": [], "x_groq": {"usage": {"prompt_tokens": 7, "completion_tokens": 2}}});
    let turn = read(&[chat(json!({"audio": {"transcript": "Hi"}})), chat_call(signed), usage]);
    assert_eq!((turn.text().as_str(), turn.steps()[1].signature()), ("Hi", Some("s")));
    assert_eq!(turn.usage().map(|usage| (usage.input_tokens(), usage.output_tokens())), Some((7, 2)));
}

#[test]
fn values_are_limited_over_all_calls_and_in_one_event() {
    let numbers = format!("{{\"a\":{:?}}}", [0; 20]);
    let limited = || Reader::with_options(jsofar::Options::new().max_values(30));
    let calls = [
        call(OpenAiChat, 0, "f", &[&numbers]),
        call(OpenAiChat, 1, "g", &[&numbers]),
        ending(OpenAiChat, End::Clean),
    ];
    let turn = read_with(sse(&calls.concat()), limited);
    assert!(turn.calls().map(|call| call.arguments().is_some()).eq([true, false]));
    for turn in [turn, read_with(sse(&[chat(json!({"extra": vec![0; 30]}))]), limited)] {
        assert!(
            codes(turn.issues()) == [Code::LimitExceeded] && turn.issues().to_string().contains("max_values")
        );
    }
    let mut predictor = jsofar::Predictor::with_options(jsofar::Options::new().max_values(30));
    for key in 0..3 {
        predictor.start(key, "f").unwrap();
        assert!(predictor.finish_with(key, &numbers).is_ok(), "calls that have ended make room");
    }
}

#[cfg(feature = "schema")]
#[test]
fn the_tree_for_a_schema_is_limited() {
    let tools: jsofar::Tools = r#"{"f": {"type": "object"}}"#.parse().unwrap();
    let body = sse(&chat_events("f", r#"{"a": {"b": {}}}"#, 99, End::Clean));
    let within = |bytes| {
        read_with(&body, || {
            Reader::with_options(jsofar::Options::new().max_tree_bytes(bytes)).with_tools(tools.clone())
        })
    };
    assert!(within(2000).issues().is_empty());
    assert!(within(1000).issues().to_string().contains("LIMIT_EXCEEDED in f: as a tree for the schema"));
}

#[test]
fn the_quote_of_a_foreign_body_does_not_depend_on_the_cuts() {
    let body = b"data: {\"kind\":1}\n\ndata: [DONE]\n\n: and more";
    crate::support::stream_promises::any_bytes_give_a_sound_turn(body, &[1], 0);
}

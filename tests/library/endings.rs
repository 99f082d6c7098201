//! How a response ends. No cut, restart, unknown outcome or visible loss passes for a success.

use jsofar::Dialect::*;
use jsofar::{Code, Dialect, Predictor, Reader, Turn};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::support::generate::seeded;
use crate::support::wire::*;

const WHOLE: &str = r#"{"amount": 150}"#;
const CUT: &str = r#"{"amount": 15"#;

/// The calls' texts, of which the last has no end event; how the response ends; and which are ready.
#[rustfmt::skip]
const TABLE: &[(&[&str], Option<&str>, &[bool])] = &[
    (&[WHOLE], Some("tool_use"), &[true]),
    (&["{}"], Some("tool_use"), &[true]),
    (&[""], Some("tool_use"), &[true]),
    (&[CUT], Some("tool_use"), &[false]),
    (&[CUT], Some("max_tokens"), &[false]),
    (&[""], Some("max_tokens"), &[false]),
    (&["{}"], Some("max_tokens"), &[false]),
    (&[WHOLE], Some("max_tokens"), &[true]),
    (&[WHOLE, CUT], Some("max_tokens"), &[true, false]),
    (&["{}", CUT], Some("max_tokens"), &[true, false]),
    (&[WHOLE, WHOLE], Some("content-filter"), &[false, false]),
    (&[""], Some("a_new_word"), &[false]),
    (&["{}"], Some("a_new_word"), &[false]),
    (&[WHOLE, WHOLE], Some("interrupted"), &[true, false]),
    (&[WHOLE], None, &[false]),
    (&[""], None, &[false]),
    (&[WHOLE, CUT], None, &[true, false]),
];

/// Those that pass on the model's own text, a piece at a time.
fn streaming_dialects() -> impl Iterator<Item = Dialect> {
    Dialect::ALL.iter().copied().filter(|dialect| !matches!(dialect, Dialect::Gemini | Dialect::Ollama))
}

fn ending_with(dialect: Dialect, reason: Option<&str>) -> Vec<Value> {
    let Some(reason) = reason else { return Vec::new() };
    let mut text = json!(ending(dialect, End::TokenLimit)).to_string();
    if reason == "tool_use" {
        return ending(dialect, End::Clean);
    }
    for word in
        ["length", "max_tokens", "max_output_tokens", "MAX_TOKENS", "cancelled", "requires_continuation"]
    {
        text = text.replace(&format!("\"{word}\""), "@");
    }
    serde_json::from_str(&text.replace('@', &json!(reason).to_string())).unwrap()
}

fn ready(turn: &jsofar::Turn) -> Vec<bool> {
    turn.calls().map(|call| call.arguments().is_some()).collect()
}

#[test]
fn every_dialect_and_the_predictor_judge_an_ending_alike() {
    for &(texts, reason, expected) in TABLE {
        let calls =
            || texts.iter().zip(0..).zip(["f", "g"]).map(|((text, index), name)| (index, name, *text));
        for dialect in streaming_dialects() {
            let mut events: Vec<Value> =
                calls().flat_map(|(index, name, text)| call(dialect, index, name, &[text])).collect();
            events.pop();
            let turn = read(&[events, ending_with(dialect, reason)].concat());
            assert_eq!(ready(&turn), expected, "{dialect} {texts:?} {reason:?}");
            assert_eq!(
                turn.issues().is_empty(),
                reason == Some("tool_use") && expected[0],
                "{dialect} {texts:?} {reason:?}"
            );
        }
        let mut predictor = Predictor::new();
        for (index, name, text) in calls() {
            predictor.start(index, name).unwrap();
            predictor.push(index, text).unwrap();
        }
        let outcomes: Vec<bool> = predictor.end(reason).iter().map(|(_, outcome)| outcome.is_ok()).collect();
        assert_eq!(outcomes, expected, "{texts:?} {reason:?}");
        assert_eq!(
            predictor.state().to_value().as_object().unwrap().len(),
            expected.iter().filter(|ready| **ready).count()
        );
    }
}

#[test]
fn the_predictor_refuses_what_a_server_parsed_where_the_token_limit_struck() {
    for (reason, expected) in [("tool_calls", [true, true]), ("length", [true, false])] {
        let mut predictor = Predictor::new();
        for key in 0..2 {
            predictor.start(key, "pay").unwrap();
            predictor.push_parsed(key, WHOLE).unwrap();
        }
        assert!(
            predictor.end(Some(reason)).iter().map(|(_, outcome)| outcome.is_ok()).eq(expected),
            "{reason}"
        );
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn the_predictor_ends_with_the_issues_of_a_reader(
        texts in prop::collection::vec(select(vec![&[][..], &["{}"], &["null"], &["{", "}"], &["{\"a\":", "1}"], &["{\"a\":1"], &["[1]"], &["{,"]]), 1..4),
        parsed in prop::array::uniform3(prop::option::weighted(0.3, select(vec![json!({}), json!({"a": 15})]))),
        takes_turns: bool,
        reason in prop::option::of(select(&["stop", "length", "SAFETY", "error", "interrupted", "odd", " "][..])),
    ) {
        let (mut predictor, mut events, mut deltas) = (Predictor::new(), Vec::new(), Vec::new());
        for ((pieces, parsed), index) in texts.iter().zip(parsed).zip(0..) {
            predictor.start(index, ["f", "g", "h"][index as usize]).unwrap();
            events.push(start(Dialect::OpenAiChat, index, ["f", "g", "h"][index as usize]));
            let pieces = parsed.map_or_else(|| pieces.iter().map(|piece| json!(piece)).collect(), |object| vec![object]);
            deltas.extend(pieces.into_iter().enumerate().map(|(round, piece)| (if takes_turns { round } else { 0 }, index, piece)));
        }
        deltas.sort_by_key(|(round, ..)| *round);
        for (_, index, piece) in deltas {
            match piece.as_str() {
                Some(text) => drop(predictor.push(index, text)),
                None => drop(predictor.push_parsed(index, &piece.to_string())?),
            }
            events.push(chat_call(json!({"index": index, "function": {"arguments": piece}})));
        }
        let turn = read(&[events, reason.map(chat_finish).into_iter().collect()].concat());
        predictor.end(reason);
        for (index, call) in turn.calls().enumerate() {
            let describe = |issues: &jsofar::Issues| issues.iter().map(|issue| (issue.code(), issue.detail().to_owned())).collect::<Vec<_>>();
            let own = predictor.call(index).unwrap();
            prop_assert_eq!((own.status(), describe(own.issues())), (call.status(), describe(call.issues())));
        }
    }
}

fn attempt(dialect: Dialect) -> Vec<Value> {
    [vec![opening(dialect, "r1")], text_call(dialect, 0, "pay"), text_call(dialect, 1, "mail")].concat()
}

#[test]
fn a_restart_at_any_point_refuses_the_calls_of_both_attempts() {
    for &dialect in Dialect::ALL.iter().filter(|&&dialect| dialect != Dialect::Ollama) {
        let first = attempt(dialect);
        let second: Vec<Value> = first.iter().chain(&ending(dialect, End::Clean)).map(in_a_retry).collect();
        assert_eq!(
            ready(&read(&[&first[..1], &second].concat())),
            [true, true],
            "{dialect}: nothing was said yet"
        );
        for (cut, is_early) in (2..=first.len()).flat_map(|cut| [(cut, false), (cut, true)]) {
            let turn = read_with(sse(&[&first[..cut], &second].concat()), || {
                Reader::new().with_early_release(is_early)
            });
            assert!(!ready(&turn).contains(&true), "{dialect} after {cut} events");
            assert_eq!(turn.issues()[0].code(), Code::ResponseRestarted, "{dialect} after {cut} events");
        }
    }
}

#[test]
fn a_restart_in_the_middle_of_an_event_releases_nothing() {
    for &dialect in Dialect::ALL.iter().filter(|&&dialect| dialect != Dialect::Ollama) {
        let named = |event: &Value| {
            let name = event["type"].as_str().filter(|_| dialect.has_history());
            name.map_or_else(String::new, |name| format!("event: {name}\n"))
                + &format!("data: {}\n\n", payload(event))
        };
        let events = attempt(dialect);
        let second: String = events
            .iter()
            .chain(&ending(dialect, End::Clean))
            .map(|event| named(&in_a_retry(event)))
            .collect();
        let first: String = events.iter().map(named).collect();
        for cut in events[..2].iter().map(|event| named(event).len()).sum()..first.len() {
            let mut reader = Reader::new();
            reader.push(first[..cut].to_owned() + &second).unwrap();
            let turn = reader.finish();
            assert!(!ready(turn).contains(&true) && !turn.issues().is_empty(), "{}", &first[..cut]);
        }
    }
}

#[test]
fn ids_that_rotate_or_differ_at_the_end_are_no_restart() {
    for (dialect, id) in [(Dialect::OpenAiChat, "id"), (Dialect::Gemini, "responseId")] {
        let events = [attempt(dialect), ending(dialect, End::Clean)].concat();
        for first_to_differ in [0, attempt(dialect).len()] {
            let mut events = events.clone();
            for (number, event) in events.iter_mut().enumerate().filter(|(_, event)| event.is_object()) {
                event[id] = json!(format!("r{}", if number >= first_to_differ { number } else { 1 }));
                if let Some(delta) = event.pointer_mut("/choices/0/delta") {
                    delta["role"] = json!("assistant");
                }
            }
            let turn = read(&events);
            assert_eq!((ready(&turn), codes(turn.issues())), (vec![true, true], vec![]), "{dialect}");
        }
    }
}

#[test]
fn a_block_marked_incomplete_is_neither_run_nor_sent_back() {
    let dialect = Dialect::Anthropic;
    let mut events = [text_call(dialect, 0, "pay"), text_call(dialect, 1, "mail")].concat();
    events.last_mut().unwrap()["incomplete"] = json!(true);
    let turn = read_ended(dialect, events, End::Clean);
    assert_eq!(ready(&turn), [true, false]);
    let sent =
        json!([turn.history(), turn.tool_results([jsofar::ToolResult::new("id_pay", "paid")]).unwrap()])
            .to_string();
    assert!(sent.contains("id_pay") && !sent.contains("id_mail"), "{sent}");
}

#[test]
fn realtime_gives_its_error_in_status_details() {
    let details = json!({"type": "failed", "error": {"message": "No quota"}});
    let done = json!({"type": "response.done", "response": {"status": "failed", "status_details": details}});
    let failed = read(&[text_call(OpenAiResponses, 0, "pay"), vec![done]].concat());
    assert_eq!(failed.issues()[0].detail(), "No quota");
}

const READY: &str = r#"f {"text":"ab"}"#;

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
            assert_eq!(outcomes(&turn), [READY, "g ARGUMENTS_NOT_JSON"], "{dialect} {word}");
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
    assert_eq!(outcomes(reader.finish()), ["f CALL_WITHDRAWN", READY]);
    assert_eq!(codes(reader.turn().issues()), [Code::CallWithdrawn]);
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
                assert!(turn.calls().map(|call| json!(call)["index"].take()).eq([0, 1]));
                assert_eq!(reader.state().to_string(), r#"{"f":{"n":20},"f:c1":{"n":10}}"#);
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
        [(0..1, vec![READY, r#"g {"text":"ab"}"#]), (1..7, vec![r#"g {"text":"ab"}"#]), (7..12, vec![READY])]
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
    let custom = json!({"name": "", "input": null});
    let entry =
        json!({"index": 0, "id": "a", "function": {"name": "f", "arguments": "{}"}, "custom": custom});
    assert_eq!(outcomes(&read_ended(OpenAiChat, vec![chat_call(entry)], End::Clean)), ["f {}"]);
    for dialect in DIALECTS {
        let turn = read_ended(dialect, text_call(dialect, 0, " f\n"), End::Clean);
        assert_eq!(
            (outcomes(&turn), codes(turn.warnings())),
            (vec![READY.to_owned()], vec![Code::NameIrregular])
        );
    }
    let twice = r#"{"choices": [{"delta": {"content": "a", "c\u006fntent": "b"}, "finish_reason": "stop"}]}"#;
    assert_eq!(codes(read_with(twice, Reader::new).issues())[0], Code::EventUnreadable);
}

//! One table of endings and faults, over every dialect and over `Predictor::end`.

use jsofar::{Code, Dialect, Predictor, Reader};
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

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn the_predictor_ends_with_the_issues_of_a_reader(
        texts in prop::collection::vec(select(vec![&[][..], &["{}"], &["null"], &["{", "}"], &["{\"a\":", "1}"], &["{\"a\":1"], &["[1]"], &["{,"]]), 1..4),
        takes_turns: bool,
        reason in prop::option::of(select(&["stop", "length", "SAFETY", "error", "interrupted", "odd", " "][..])),
    ) {
        let (mut predictor, mut events, mut deltas) = (Predictor::new(), Vec::new(), Vec::new());
        for (pieces, index) in texts.iter().zip(0..) {
            predictor.start(index, ["f", "g", "h"][index as usize]).unwrap();
            events.push(start(Dialect::OpenAiChat, index, ["f", "g", "h"][index as usize]));
            deltas.extend(pieces.iter().enumerate().map(|(round, piece)| (if takes_turns { round } else { 0 }, index, *piece)));
        }
        deltas.sort_by_key(|(round, ..)| *round);
        for (_, index, piece) in deltas {
            let _ = predictor.push(index, piece);
            events.push(delta(Dialect::OpenAiChat, index, piece));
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
fn realtime_gives_its_reason_and_its_error_in_status_details() {
    let ended = |status: &str, details: Value| {
        let done =
            json!({"type": "response.done", "response": {"status": status, "status_details": details}});
        read(&[text_call(Dialect::OpenAiResponses, 0, "pay"), vec![done]].concat())
    };
    assert_eq!(outcomes(&ended("incomplete", json!({"reason": "content_filter"}))), ["pay TURN_DISOWNED"]);
    let failed = ended("failed", json!({"type": "failed", "error": {"message": "No quota"}}));
    assert_eq!(failed.issues()[0].detail(), "No quota");
}

#[cfg(feature = "schema")]
#[test]
fn tool_names_leave_the_schemas_on_in_either_order() {
    let tools = || r#"{"pay": {"required": ["amount"]}, "hidden": {}}"#.parse::<jsofar::Tools>().unwrap();
    let names = ["pay", "own"];
    let dialect = Dialect::OpenAiChat;
    let calls = ["pay", "own", "hidden"]
        .into_iter()
        .zip(0..)
        .flat_map(|(name, index)| text_call(dialect, index, name));
    let body = sse(&[calls.collect(), ending(dialect, End::Clean)].concat());
    for turn in [
        read_with(&body, || Reader::new().with_tools(tools()).with_tool_names(names)),
        read_with(&body, || Reader::new().with_tool_names(names).with_tools(tools())),
    ] {
        assert_eq!(
            outcomes(&turn),
            ["pay MISSING_REQUIRED", r#"own {"text":"ab"}"#, "hidden UNKNOWN_FUNCTION"]
        );
    }
}

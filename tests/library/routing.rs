//! Quirks of indices, ids, names and finish reasons.

use jsofar::Dialect::*;
use jsofar::{Cause, Code, FinishReason};
use serde_json::{Value, json};

use crate::support::wire::*;

const TWO: [&str; 2] = [r#"f {"text":"ab"}"#, r#"g {"text":"ab"}"#];

#[test]
fn an_index_is_only_a_key() {
    for dialect in TEXT_DIALECTS {
        for (first, second) in [(1, 2), (-1, -2), (0, 0), (i64::MAX, 3)] {
            let turn = read_ended(
                dialect,
                [text_call(dialect, first, "f"), text_call(dialect, second, "g")].concat(),
                End::Clean,
            );
            assert_eq!(outcomes(&turn), TWO, "{dialect} {first} {second}");
            assert!(turn.calls().map(|call| (call.index(), call.id())).eq([(0, "id_f"), (1, "id_g")]));
        }
        let body =
            sse(&[text_call(dialect, 7, "f"), text_call(dialect, 7, "g"), ending(dialect, End::Clean)]
                .concat());
        for index in ["null", "1e30", "\"7\""] {
            let turn = read_with(body.replace(":7", &format!(":{index}")), jsofar::Reader::new);
            assert_eq!(outcomes(&turn), TWO, "{dialect} {index}");
            assert!(codes(turn.warnings()).contains(&Code::IndexIrregular));
        }
    }
}

#[test]
fn interleaved_calls_never_mix() {
    for dialect in TEXT_DIALECTS {
        let pairs = text_call(dialect, 0, "f").into_iter().zip(text_call(dialect, 1, "g"));
        let turn = read_ended(dialect, pairs.flat_map(|(a, b)| [a, b]).collect(), End::Clean);
        assert_eq!((outcomes(&turn), turn.warnings().len()), (TWO.map(String::from).to_vec(), 0));
    }
}

#[test]
fn deltas_under_a_stray_index_never_leave_an_empty_call_to_run() {
    for dialect in TEXT_DIALECTS {
        let turn = read_ended(
            dialect,
            vec![start(dialect, 0, "f"), delta(dialect, 1, r#"{"a":"#), delta(dialect, 1, "1}")],
            End::Clean,
        );
        let expected: &[&str] = if dialect == OpenAiResponses {
            &["f CALL_AMBIGUOUS", " UNKNOWN_FUNCTION"]
        } else {
            &[r#"f {"a":1}"#]
        };
        assert_eq!(outcomes(&turn), expected);
    }
}

/// Each entry is `index|id|name|arguments`, with `-` for absent.
fn chat_turn(entries: &[&str]) -> jsofar::Turn {
    let entry = |text: &&str| {
        let field: Vec<Value> =
            text.split('|').map(|field| json!(Some(field).filter(|field| *field != "-"))).collect();
        chat_call(
            json!({"index": field[0], "id": field[1], "function": {"name": field[2], "arguments": field[3]}}),
        )
    };
    read_ended(OpenAiChat, entries.iter().map(entry).collect(), End::Clean)
}

#[test]
fn chat_fragments_find_their_call() {
    let one: &[&str] = &[r#"f {"a":1}"#];
    let two: &[&str] = &[r#"f {"a":1}"#, r#"f {"a":2}"#];
    let cases: &[(&[&str], &[&str], Option<Code>)] = &[
        (&[r#"0|x|f|{"a":"#, "0|||1}"], one, None),
        (&["0|x|f|", r#"0|y|-|{"a":"#, "0|z|-|1}"], one, Some(Code::IdIrregular)),
        (&["0|w|f|", r#"0|x|f|{"a":"#, "0|y|f|1}", "0|z|f|"], one, Some(Code::IdIrregular)),
        (&[r#"0|x|f|{"a":"#, "0|y|f|1}"], one, Some(Code::IdIrregular)),
        (&[r#"0|x|f|{"a":"#, "0|x|f|1}", "0|-|f|"], one, Some(Code::NameIrregular)),
        (&[r#"0|x|-|{"a":"#, "0|-|f|1}"], one, Some(Code::NameIrregular)),
        (&["0|x|get_|", "0|-|it|", "0|-|-|{}"], &["get_it {}"], Some(Code::NameIrregular)),
        (&["0|x|get_|", "0|x|get_it|{}"], &["get_it {}"], Some(Code::NameIrregular)),
        (&["0|x|f|", r#"1|x|-|{"a":"#, "2|-|-|1}"], one, Some(Code::IndexIrregular)),
        (&[r#"0|x|f|{"a":1}"#, r#"0|y|f|{"a":2}"#], two, Some(Code::IndexIrregular)),
        (&[r#"-|-|f|{"a":1}"#, r#"-|-|f|{"a":2}"#], two, Some(Code::IdIrregular)),
        (&[r#"0|x|f|{"a":"#, r#"1|x|f|{"a":"#, "0|x|-|1}", "1|x|-|2}"], two, Some(Code::IdIrregular)),
        (&[r#"0|x|f|{"a":"#, r#"0|y|f|{"a":"#, "0|x|-|1}", "0|y|-|2}"], two, Some(Code::IndexIrregular)),
        (&[r#"0|x|f|{"o":"#, r#"0|y|f|{"a":1}"#], &["f ARGUMENTS_NOT_JSON", "f CALL_AMBIGUOUS"], None),
        (&[r#"0|x|f|{"a"#, r#"0|y|f|{"a":1}"#], &["f ARGUMENTS_NOT_JSON", "f CALL_AMBIGUOUS"], None),
        (&[r#"0|x|f|{"o":"x"#, r#"0|y|f|{"a":1}"#], &["f ARGUMENTS_NOT_JSON", one[0]], None),
        (&["0|w|f|", r#"0|x|-|{"a":1}"#, "0|y|f|", r#"0|z|-|{"a":2}"#], two, Some(Code::IdIrregular)),
        (&["0|w|f|", "0|x|f|", r#"0|y|f|{"a":1}"#], &["f CALL_AMBIGUOUS", one[0]], None),
        (&[r#"0|-|f|{"a":1}"#, r#"0|-|f|{ "a": 1 }"#], one, Some(Code::ArgumentsResent)),
        (&["0|x|get_|{}", "0|-|it|"], &["get_ CALL_AMBIGUOUS"], None),
        (&["0|x|f|", "0|y|f|"], &["f {}", "f {}"], Some(Code::IndexIrregular)),
        (&["0|x|f|", "0|y|g|{}"], &["f {}", "g {}"], Some(Code::IndexIrregular)),
        (&["0|x|f|{}", "0|x|g|{}"], &["f {}", "g {}"], Some(Code::IdIrregular)),
        (&["0|-|f|{}", r#"0|-|f|{"a":1}"#], one, Some(Code::ArgumentsAfterPlaceholder)),
        (&[r#"0|x|f|{"a":1}"#, r#"0|x|f|{"a":2}"#], &["f ARGUMENTS_NOT_JSON"], None),
        (&[r#"0|x|f|{"a":"#, "0|-|g|1}"], &["f CALL_AMBIGUOUS"], None),
        (&[r#"0|x|f|{"a":"#, r#"1|y|g|{"a":"#, "-|-|-|1}"], &["f CALL_AMBIGUOUS", "g CALL_AMBIGUOUS"], None),
        (&[r#"0|x|f|{"a":"#, r#"0|y|g|{"a":"#, "0|-|-|1}"], &["f CALL_AMBIGUOUS", "g CALL_AMBIGUOUS"], None),
        (&["0|x|-|{}"], &[" UNKNOWN_FUNCTION"], None),
    ];
    for &(entries, expected, warning) in cases {
        let turn = chat_turn(entries);
        assert_eq!(outcomes(&turn), expected, "{entries:?}");
        assert!(
            warning.is_none_or(|code| codes(turn.warnings()).contains(&code)),
            "{entries:?}: {:?}",
            turn.warnings()
        );
    }
    assert_eq!(chat_turn(&["0|-|f|", "0|late|-|{}"]).calls().next().unwrap().id(), "late");
    assert_eq!(chat_turn(&["0|-|f|{}"]).calls().next().unwrap().id(), "call_r1_0");
}

#[test]
fn identical_calls_in_one_chunk_are_two_calls() {
    let entry = json!({"function": {"name": "f", "arguments": {"n": 1}}});
    let turn = read_ended(OpenAiChat, vec![chat(json!({"tool_calls": [entry, entry]}))], End::Clean);
    assert_eq!(outcomes(&turn), [r#"f {"n":1}"#; 2]);
    assert!(codes(turn.warnings()).contains(&Code::ArgumentsAsObject));
}

#[test]
fn entries_of_one_chunk_with_one_id_or_none_are_told_apart_by_their_arguments() {
    let outcome = |id: &str, texts: [&str; 2]| {
        let entries =
            texts.map(|text| json!({"index": 0, "id": id, "function": {"name": "f", "arguments": text}}));
        outcomes(&read_ended(OpenAiChat, vec![chat(json!({"tool_calls": entries}))], End::Clean))
    };
    assert_eq!(outcome("x", [r#"{"n":1}"#, r#"{"n":2}"#]), [r#"f {"n":1}"#, r#"f {"n":2}"#]);
    assert_eq!(outcome("", ["", r#"{"n":1}"#]), [r#"f {"n":1}"#]);
}

#[test]
fn finish_reasons_may_be_early_repeated_wrong_or_absent() {
    let events = text_call(OpenAiChat, 0, "f");
    let (head, tail, done) = (&events[..2], &events[2..], &[json!("[DONE]")][..]);
    let reason = |word| vec![chat_finish(word)];
    for (events, finish, warnings) in [
        ([head, &reason("length"), tail, &reason("tool_calls")].concat(), FinishReason::ToolCalls, 1),
        (
            [head, tail, &reason("tool_calls"), &reason("tool_calls"), done].concat(),
            FinishReason::ToolCalls,
            0,
        ),
        ([head, tail, &reason("stop")].concat(), FinishReason::Stop, 1),
        ([head, tail, &reason(""), done].concat(), FinishReason::None, 1),
    ] {
        let turn = read(&events);
        assert_eq!(
            (outcomes(&turn), turn.finish_reason(), turn.issues().len()),
            (vec![TWO[0].to_owned()], finish, 0)
        );
        assert_eq!(codes(turn.warnings()), vec![Code::FinishIrregular; warnings]);
    }
    assert_eq!(outcomes(&read(&[head, &reason("stop"), tail].concat())), ["f STREAM_INCOMPLETE"]);
    assert_eq!(
        outcomes(&read(&[&events[..1], &reason("content_filter"), done].concat())),
        ["f ARGUMENTS_NOT_JSON"]
    );
    for dialect in [Anthropic, Gemini] {
        let early = ending(dialect, End::Clean)[..1].to_vec();
        let turn = read_ended(
            dialect,
            [text_call(dialect, 0, "f"), early, text_call(dialect, 1, "g")].concat(),
            End::Clean,
        );
        assert_eq!(
            (outcomes(&turn), codes(turn.warnings())),
            (TWO.map(String::from).to_vec(), vec![Code::FinishIrregular])
        );
    }
}

#[test]
fn a_gateways_native_reason_reveals_a_cut() {
    let mut finish = chat_finish("tool_calls");
    finish["choices"][0]["native_finish_reason"] = json!("MAX_TOKENS");
    let turn = read(&[start(OpenAiChat, 0, "f"), finish]);
    assert_eq!(
        (turn.finish_reason(), turn.issues()[0].cause()),
        (FinishReason::ToolCalls, Some(Cause::TokenLimit))
    );
    assert_eq!(codes(turn.issues()), [Code::ArgumentsNotJson, Code::StreamIncomplete]);
}

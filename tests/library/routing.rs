//! Which call a fragment belongs to, and the calls that are refused because that is in doubt.

use jsofar::Dialect::*;
use jsofar::{Cause, Code, Dialect, FinishReason, Reader};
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
            let numbered = turn.calls().map(|call| format!("{} {}", json!(call)["index"], call.id()));
            assert!(numbered.eq(["0 id_f", "1 id_g"]));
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
        (&["0|x|f|", r#"0|y|-|{"a":"#, "0|z|-|1}"], one, Some(Code::IdIrregular)),
        (&["0|w|f|", r#"0|x|f|{"a":"#, "0|y|f|1}", "0|z|f|"], one, Some(Code::IdIrregular)),
        (&[r#"0|x|f|{"a":"#, "0|y|f|1}"], one, Some(Code::IdIrregular)),
        (&[r#"0|x|f|{"a":"#, "0|x|f|1}", "0|-|f|"], one, Some(Code::NameIrregular)),
        (&["0|x|get_|", "0|x|get_it|{}"], &["get_it {}"], Some(Code::NameIrregular)),
        (&["0|x|f|", r#"1|x|-|{"a":"#, "2|-|-|1}"], one, Some(Code::IndexIrregular)),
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

const A: &str = r#"{"path":"a"}"#;
const B: &str = r#"{"path":"b"}"#;
const VALID_A: &str = r#"f {"path":"a"}"#;
const VALID_B: &str = r#"f {"path":"b"}"#;

fn clean(dialect: Dialect, events: &[Vec<Value>]) -> Vec<String> {
    outcomes(&read_ended(dialect, events.concat(), End::Clean))
}

fn function(call: Value) -> Vec<Value> {
    vec![gemini(json!({"functionCall": call}))]
}

/// A call to `f` under the id `id_f`, in any dialect.
fn whole(dialect: Dialect, index: i64, arguments: &str) -> Vec<Value> {
    match dialect {
        Gemini => function(json!({"id": "id_f", "name": "f", "args": arguments.parse::<Value>().unwrap()})),
        _ => call(dialect, index, "f", &[arguments]),
    }
}

#[test]
fn calls_with_one_id_and_name_are_distinct_only_by_their_arguments() {
    for dialect in DIALECTS {
        for (first, second, expected) in [
            (A, B, [VALID_A, VALID_B]),
            (A, r#"{ "path": "a" }"#, [VALID_A, "f CALL_AMBIGUOUS"]),
            (A, "{}", [VALID_A, "f CALL_AMBIGUOUS"]),
            ("{}", A, ["f CALL_AMBIGUOUS", VALID_A]),
            ("{}", "{}", ["f {}", "f CALL_AMBIGUOUS"]),
        ] {
            assert_eq!(
                clean(dialect, &[whole(dialect, 0, first), whole(dialect, 1, second)]),
                expected,
                "{dialect}"
            );
        }
    }
}

#[test]
fn every_echo_among_many_calls_is_refused() {
    let calls =
        [A, B, A, B].into_iter().zip(0..).map(|(arguments, index)| whole(OpenAiChat, index, arguments));
    assert_eq!(
        clean(OpenAiChat, &calls.collect::<Vec<_>>()),
        [VALID_A, VALID_B, "f CALL_AMBIGUOUS", "f CALL_AMBIGUOUS"]
    );
}

#[test]
fn an_unreadable_event_may_have_held_the_arguments_of_an_empty_call_that_did_not_end_itself() {
    for (dialect, expected) in [(OpenAiChat, "f EVENT_UNREADABLE"), (Anthropic, "f {}")] {
        let early_finish = ending(dialect, End::Clean)[..1].to_vec();
        assert_eq!(
            clean(dialect, &[call(dialect, 0, "f", &[]), early_finish, vec![json!("{\"cut")]]),
            [expected]
        );
    }
}

#[test]
fn a_repeated_start_is_one_call_under_its_index_and_another_under_a_new_one() {
    for dialect in TEXT_DIALECTS {
        let mut again = call(dialect, 0, "f", &[A]);
        if dialect == OpenAiResponses {
            again[0]["item"]["id"] = json!("rotated");
        }
        assert_eq!(clean(dialect, &[vec![start(dialect, 0, "f")], again]), [VALID_A], "{dialect}");
        let heads = vec![start(dialect, 0, "f"), start(dialect, 1, "f")];
        assert_eq!(
            clean(dialect, &[heads, vec![delta(dialect, 0, A), delta(dialect, 1, B)]]),
            [VALID_A, VALID_B]
        );
    }
}

#[test]
fn calls_without_arguments_are_unharmed_by_a_later_cut_or_an_unknown_reason() {
    let events = [
        whole(OpenAiChat, 0, "{}"),
        call(OpenAiChat, 1, "g", &["{}"]),
        open_call(OpenAiChat, 2, "h", &["{"]),
    ];
    assert_eq!(
        outcomes(&read_ended(OpenAiChat, events.concat(), End::TokenLimit)),
        ["f {}", "g {}", "h ARGUMENTS_NOT_JSON"]
    );
    let bare = function(json!({"name": "f"}));
    assert_eq!(outcomes(&read_ended(Gemini, bare.clone(), End::TokenLimit)), ["f ARGUMENTS_NOT_JSON"]);
    assert_eq!(
        outcomes(&read_ended(Gemini, [bare, vec![text(Gemini, "Hi", false)]].concat(), End::TokenLimit)),
        ["f {}"]
    );
    let object = chat_call(json!({"id": "a", "function": {"name": "f", "arguments": {"path": "a"}}}));
    assert_eq!(outcomes(&read(&[object, chat_finish("COMPLETE")])), [VALID_A]);
}

#[test]
fn an_empty_call_is_refused_when_a_neighbour_may_hold_its_arguments() {
    for dialect in TEXT_DIALECTS {
        let (first, empty) = (open_call(dialect, 0, "f", &[A]), vec![start(dialect, 1, "g")]);
        let then = |text| vec![delta(dialect, 0, text)];
        assert_eq!(
            clean(dialect, &[first.clone(), empty.clone(), then(B)]),
            ["f ARGUMENTS_NOT_JSON", "g CALL_AMBIGUOUS"]
        );
        assert_eq!(
            clean(dialect, &[first.clone(), then(B), empty.clone()]),
            ["f ARGUMENTS_NOT_JSON", "g {}"]
        );
        assert_eq!(clean(dialect, &[first, empty, then(A)]), [VALID_A, "g {}"]);
        let merged = |index| open_call(dialect, index, "f", &[A, B]);
        assert_eq!(
            clean(dialect, &[vec![start(dialect, 0, "g")], merged(0)]),
            ["g CALL_AMBIGUOUS", "f ARGUMENTS_NOT_JSON"]
        );
        assert_eq!(
            clean(dialect, &[vec![start(dialect, 0, "g")], merged(1)]),
            ["g {}", "f ARGUMENTS_NOT_JSON"]
        );
    }
}

#[test]
fn an_empty_object_is_not_run_where_the_token_limit_struck() {
    for dialect in DIALECTS {
        let cut = |events: &[Vec<Value>]| outcomes(&read_ended(dialect, events.concat(), End::TokenLimit));
        assert_eq!(cut(&[whole(dialect, 0, "{}")]), ["f STREAM_INCOMPLETE"], "{dialect}");
        assert_eq!(cut(&[whole(dialect, 0, "{}"), text_call(dialect, 1, "g")[..2].to_vec()])[0], "f {}");
    }
    let placeholders = [open_call(OpenAiChat, 0, "f", &["{}"]), open_call(OpenAiChat, 1, "g", &["{}"])];
    assert_eq!(
        outcomes(&read_ended(OpenAiChat, placeholders.concat(), End::TokenLimit)),
        ["f STREAM_INCOMPLETE", "g STREAM_INCOMPLETE"]
    );
}

#[test]
fn an_object_that_the_server_closed_is_not_run_where_the_token_limit_struck() {
    let block = |id: &str| json!({"type": "tool_use", "id": id, "name": "f", "input": {"path": "a"}});
    let entry = |id: &str| json!({"id": id, "function": {"name": "f", "arguments": {"path": "a"}}});
    for body in [
        json!({"type": "message", "stop_reason": "max_tokens", "content": [block("a"), block("b")]}),
        json!({"choices": [{"finish_reason": "length", "message": {"tool_calls": [entry("a"), entry("b")]}}]}),
    ] {
        let turn = read_with(body.to_string(), Reader::new);
        assert_eq!(outcomes(&turn), [VALID_A, "f STREAM_INCOMPLETE"]);
        assert_eq!(turn.issues()[0].cause(), Some(Cause::TokenLimit));
    }
}

#[test]
fn a_resend_that_is_cut_names_the_cut() {
    for dialect in TEXT_DIALECTS {
        for (again, cause) in [(r#"{"pa"#, Cause::TokenLimit), (r#"{"path":"b"#, Cause::Malformed)] {
            let turn = read_ended(dialect, open_call(dialect, 0, "f", &[A, again]), End::TokenLimit);
            assert_eq!(
                (turn.issues()[0].code(), turn.issues()[0].cause()),
                (Code::ArgumentsNotJson, Some(cause))
            );
        }
    }
}

#[test]
fn blank_arguments_are_not_run_after_any_sign_of_a_cut() {
    let native =
        |word: &str| json!({"choices": [{"finish_reason": "tool_calls", "native_finish_reason": word}]});
    let turn = |end: &[Value]| read(&[&[start(OpenAiChat, 0, "f")], end, &[json!("[DONE]")]].concat());
    for (end, code) in [
        (vec![chat_finish("length"), text(OpenAiChat, "\n", false)], Code::StreamIncomplete),
        (vec![chat_finish("abort")], Code::StreamIncomplete),
        (vec![], Code::ArgumentsNotJson),
        (vec![native("a_new_word")], Code::StreamIncomplete),
        (vec![native("content_filter")], Code::ArgumentsNotJson),
        (vec![native("MALFORMED_FUNCTION_CALL")], Code::ProviderError),
        (vec![json!({"type": "error", "message": "boom"})], Code::ProviderError),
        (vec![json!({"code": 500, "message": "boom"})], Code::ProviderError),
    ] {
        let turn = turn(&end);
        assert!(
            outcomes(&turn) == ["f ARGUMENTS_NOT_JSON"] && codes(turn.issues()).contains(&code),
            "{end:?}"
        );
    }
    for harmless in [
        native("END_TURN"),
        json!({"code": 200, "message": "ok"}),
        json!({"error": {"message": "", "code": null}}),
    ] {
        assert_eq!(outcomes(&turn(&[harmless, chat_finish("tool_calls")])), ["f {}"]);
    }
    assert_eq!(outcomes(&read(&[start(Anthropic, 0, "f"), json!("[DONE]")])), ["f ARGUMENTS_NOT_JSON"]);
}

#[test]
fn anthropic_arguments_are_never_dropped_under_a_text_block() {
    let block = |index: u64, kind: &str| {
        vec![json!({"type": "content_block_start", "index": index, "content_block": {"type": kind}})]
    };
    let (header, arguments) = (vec![start(Anthropic, 1, "f")], |index| vec![delta(Anthropic, index, A)]);
    assert_eq!(clean(Anthropic, &[block(0, "text"), header.clone(), arguments(0)]), [VALID_A]);
    assert_eq!(clean(Anthropic, &[header.clone(), block(1, "thinking"), arguments(1)]), [VALID_A]);
    assert_eq!(clean(Anthropic, &[block(0, "text"), arguments(0)]), [" UNKNOWN_FUNCTION"]);
    assert_eq!(clean(Anthropic, &[header.clone(), block(2, "future_tool_use"), arguments(2)]), ["f {}"]);

    let message = |id: &str| vec![json!({"type": "message_start", "message": {"id": id}})];
    assert_eq!(clean(Anthropic, &[message("m"), header.clone(), message("m")]), ["f {}"]);
    assert_eq!(clean(Anthropic, &[message("m"), header, message("other")]), ["f RESPONSE_RESTARTED"]);
}

#[test]
fn gemini_never_runs_a_string_that_promised_more() {
    let closed = [open_call(Gemini, 0, "f", &["rm /tm"]), vec![stop(Gemini, 0)]].concat();
    for end in [End::Clean, End::Dropped, End::Error] {
        assert_eq!(outcomes(&read_ended(Gemini, closed.clone(), end)), ["f STREAM_INCOMPLETE"]);
    }
    let closed = call(Gemini, 0, "f", &["rm /tm"]);
    let rest = function(json!({"partialArgs": [{"jsonPath": "$.text", "stringValue": "p"}]}));
    assert_eq!(clean(Gemini, &[closed, rest]), ["f CALL_AMBIGUOUS", " UNKNOWN_FUNCTION"]);
}

#[test]
fn gemini_parts_find_their_call_or_spoil_it() {
    let piece = |text: &str| json!([{"jsonPath": "$.path", "stringValue": text}]);
    let named = |arguments: Value, more: bool| {
        function(json!({"name": "f", "partialArgs": arguments, "willContinue": more}))
    };
    assert_eq!(
        clean(Gemini, &[named(json!(null), true), named(piece("a"), true), named(json!(null), false)]),
        [VALID_A]
    );
    for header in [vec![], named(json!(null), true)] {
        let two = clean(Gemini, &[header, named(piece("a"), true), named(piece("b"), false)]);
        assert_eq!(two, ["f ARGUMENTS_NOT_JSON", "f CALL_AMBIGUOUS"]);
    }
    let unnamed_piece = vec![delta(Gemini, 0, "a")];
    let two = clean(Gemini, &[named(json!(null), true), unnamed_piece, named(piece("b"), false)]);
    assert_eq!(two, ["f ARGUMENTS_NOT_JSON", "f CALL_AMBIGUOUS"]);
    let for_the_first = function(json!({"id": "id_f", "partialArgs": piece("a")}));
    assert_eq!(
        clean(Gemini, &[vec![start(Gemini, 0, "f"), start(Gemini, 0, "g")], for_the_first]),
        ["f ARGUMENTS_NOT_JSON", "g CALL_AMBIGUOUS"]
    );
    let first = function(json!({"name": "f", "args": {"path": ""}, "willContinue": true}));
    assert_eq!(clean(Gemini, &[first.clone(), function(json!({"args": {"path": "a"}}))]), [VALID_A]);
    let namesake = function(json!({"name": "f", "args": {"path": "a"}}));
    assert_eq!(clean(Gemini, &[first.clone(), namesake]), ["f STREAM_INCOMPLETE", "f CALL_AMBIGUOUS"]);
    assert_eq!(clean(Gemini, &[first, function(json!({"args": {"other": 1}}))]), ["f CALL_AMBIGUOUS"]);

    let halves =
        json!([{"jsonPath": "$.a", "stringValue": "HIGH"}, {"jsonPath": "$.b", "stringValue": "LOW"}]);
    let body = sse(&[named(halves, false), vec![json!({"candidates": [{"finishReason": 1}]})]].concat());
    let turn = read_with(body.replace("HIGH", "\\ud83c").replace("LOW", "\\udf0a"), Reader::new);
    assert_eq!(
        (codes(turn.issues()), turn.raw_finish_reason()),
        (vec![Code::ArgumentsNotJson], Some("STOP"))
    );
}

#[test]
fn responses_items_are_not_taken_for_each_other() {
    let item = |id: &str, arguments: &str| json!({"type": "function_call", "call_id": id, "name": "f", "arguments": arguments});
    let done = |index: u64, item: Value| {
        vec![json!({"type": "response.output_item.done", "output_index": index, "item": item})]
    };
    let streamed = open_call(OpenAiResponses, 0, "f", &[B]);
    let listed =
        json!({"type": "response.completed", "response": {"output": [item("unseen", A), item("id_f", B)]}});
    let turn = read(&[streamed.clone(), vec![listed]].concat());
    assert!(turn.calls().map(|call| (call.id(), call.arguments_text())).eq([("unseen", A), ("id_f", B)]));

    assert_eq!(clean(OpenAiResponses, &[streamed.clone(), done(1, item("id_f", B))]), [VALID_B]);
    assert_eq!(clean(OpenAiResponses, &[streamed.clone(), done(0, item("id_f", "null"))]), [VALID_B]);
    assert_eq!(clean(OpenAiResponses, &[done(0, item("", A)), done(0, item("", A))]), [VALID_A]);
    assert_eq!(clean(OpenAiResponses, &[done(0, item("", A)), done(0, item("", B))]), ["f CALL_AMBIGUOUS"]);

    let mut unfinished = item("id_f", B);
    unfinished["status"] = json!("in_progress");
    for (end, expected) in [(End::Clean, VALID_B), (End::Error, "f STREAM_INCOMPLETE")] {
        assert_eq!(outcomes(&read_ended(OpenAiResponses, done(0, unfinished.clone()), end)), [expected]);
    }
}

#[test]
fn no_call_is_lost_in_silence() {
    let entry = json!({"id": "a", "name": "f", "arguments": A});
    let closing = json!({"choices": [{"delta": {}, "finish_reason": "tool_calls", "message": {"tool_calls": [entry]}}]});
    for events in [
        vec![chat(json!({"function_call": entry, "tool_calls": []}))],
        vec![chat_call(entry.clone())],
        vec![text(OpenAiChat, "Hi", false), closing.clone()],
        vec![
            json!({"type": "message", "data": "hi"}),
            json!({"type": "ping", "sequence_number": 0}),
            chat_call(entry.clone()),
        ],
    ] {
        assert_eq!(clean(OpenAiChat, &[events]), [VALID_A]);
    }
    assert_eq!(outcomes(&read_with(closing.to_string().replace('[', "[\n"), Reader::new)), [VALID_A]);

    let body = sse(&[chat_call(entry), json!("[DONE]")]);
    assert_eq!(codes(read_with(&body, || Reader::new().with_choice(1)).issues()), [Code::StreamIncomplete]);
    assert_eq!(
        codes(read_with(&body, || Reader::new().with_dialect(Anthropic)).issues()),
        [Code::EventUnreadable]
    );
}

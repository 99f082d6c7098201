//! Quirks and faults of argument text, in every dialect that sends text.

use jsofar::Dialect::*;
use jsofar::{Cause, Code, DuplicateKeys, FinishReason, Options, Reader};
use serde_json::json;

use crate::support::wire::*;

#[test]
fn quirks_with_one_meaning_give_the_clean_result() {
    let expected = r#"{"a":"xy"}"#;
    let cases: &[(&[&str], _, &[Code])] = &[
        (&[r#"{"a":"#, r#""xy"}"#], expected, &[]),
        (&[r#"{"a":"x"#, r#"{"a":"xy"#, r#"{"a":"xy""#, expected], expected, &[Code::ArgumentsResent]),
        (&[r#"{"a":"#, r#"{"a":"x"#, expected], expected, &[Code::ArgumentsResent, Code::PredictionRevised]),
        (&[r#"{"a":"#, expected], expected, &[Code::ArgumentsResent, Code::PredictionRevised]),
        (&[expected, expected, expected], expected, &[Code::ArgumentsResent]),
        (&[r#"{"a":"#, r#""xy"}"#, expected], expected, &[Code::ArgumentsResent]),
        (&[r#"{"a":"#, r#""x"#, expected], expected, &[Code::ArgumentsResent]),
        (&[expected, r#"{ "a"#, r#"": "xy" }"#], expected, &[Code::ArgumentsResent]),
        (&[r#"{"a":"xy"}{"a":"xy"}"#], expected, &[Code::ArgumentsResent]),
        (&["{}", r#"{"a":"#, r#""xy"}"#], expected, &[Code::ArgumentsAfterPlaceholder]),
        (&["{", r#"} {}{"a":"xy"}"#], expected, &[Code::ArgumentsAfterPlaceholder]),
        (&["null", expected], expected, &[Code::ArgumentsAfterPlaceholder]),
        (&[r#""{\"a\":"#, r#"\"xy\"}""#], expected, &[Code::ArgumentsEncodedTwice]),
        (&[r#"{"a":"#, r#"{"a":"#, r#""}{"}"#, "}"], r#"{"a":{"a":"}{"}}"#, &[]),
        (&[r#"{"n": 482117300596641280077391}"#], r#"{"n":482117300596641280077391}"#, &[]),
    ];
    for dialect in TEXT_DIALECTS {
        for &(fragments, arguments, warnings) in cases {
            let turn = read_ended(dialect, call(dialect, 0, "f", fragments), End::Clean);
            assert_eq!(outcomes(&turn), [format!("f {arguments}")], "{dialect} {fragments:?}");
            assert_eq!(
                (codes(turn.issues()), &codes(turn.warnings())[..]),
                (vec![], warnings),
                "{dialect} {fragments:?}"
            );
        }
    }
}

#[test]
fn everything_else_is_refused_by_name_with_its_text_and_harms_no_other_call() {
    let malformed = (Code::ArgumentsNotJson, Some(Cause::Malformed));
    let cases: &[(&[&str], _)] = &[
        (&[r#"{"a":"e4"}"#, r#"{"a":"d4"}"#], malformed),
        (&[r#"{"a":"e4"}"#, r#"{"a":"e4", "b":1}"#], malformed),
        (&[r#"{"a":"e4"}"#, "{}"], malformed),
        (&[r#"{"a":1}"#, "}"], malformed),
        (&[r#"{"a":1,"a":2}"#], malformed),
        (&["{\"a\":\"x\n\"}"], malformed),
        (&["```json\n{}", "\n```"], malformed),
        (&[r#"{"a":"x"#], (Code::ArgumentsNotJson, Some(Cause::CutOff))),
        (&[r#"{"a":"#, r#"{"a":"#, "1}"], (Code::ArgumentsNotJson, Some(Cause::CutOff))),
        (&["[1]"], (Code::ArgumentsNotObject, None)),
        (&[r#""[1]""#], (Code::ArgumentsNotObject, None)),
        (&["12"], (Code::ArgumentsNotObject, None)),
    ];
    for dialect in TEXT_DIALECTS {
        for &(fragments, fault) in cases {
            let turn = read_ended(
                dialect,
                [call(dialect, 0, "f", fragments), text_call(dialect, 1, "g")].concat(),
                End::Clean,
            );
            assert_eq!(
                outcomes(&turn),
                [format!("f {}", fault.0), r#"g {"text":"ab"}"#.to_owned()],
                "{dialect} {fragments:?}"
            );
            assert_eq!((turn.issues().len(), turn.issues()[0].cause()), (1, fault.1));
            assert_eq!(turn.calls().next().unwrap().arguments_text(), fragments.concat());
        }
    }
}

#[test]
fn blank_arguments_mean_an_empty_object_only_after_a_clean_finish() {
    for dialect in DIALECTS {
        let blanks: &[&[&str]] = if dialect == Gemini { &[&[]] } else { &[&[], &[" \n"], &["nu", "ll"]] };
        for fragments in blanks {
            assert_eq!(
                outcomes(&read_ended(dialect, call(dialect, 0, "f", fragments), End::Clean)),
                ["f {}"]
            );
            for end in [End::TokenLimit, End::Error, End::Dropped] {
                let events = if dialect == Gemini {
                    open_call(dialect, 0, "f", fragments)
                } else {
                    call(dialect, 0, "f", fragments)
                };
                assert_eq!(
                    outcomes(&read_ended(dialect, events, end)),
                    ["f ARGUMENTS_NOT_JSON"],
                    "{dialect} {end:?}"
                );
            }
        }
    }
}

#[test]
fn a_cut_names_its_cause_and_spares_the_calls_before_it() {
    for dialect in DIALECTS {
        for (end, finish, cause, words, code) in [
            (
                End::TokenLimit,
                FinishReason::Length,
                Cause::TokenLimit,
                "cut off by the token limit after 10 bytes",
                Code::StreamIncomplete,
            ),
            (
                End::Dropped,
                FinishReason::None,
                Cause::CutOff,
                "cut off by the end of the stream after 10 bytes",
                Code::StreamIncomplete,
            ),
            (
                End::Error,
                FinishReason::Error,
                Cause::CutOff,
                "cut off by the provider's error after 10 bytes",
                Code::ProviderError,
            ),
        ] {
            let turn = read_ended(
                dialect,
                [text_call(dialect, 0, "f"), text_call(dialect, 1, "g")[..3].to_vec()].concat(),
                end,
            );
            assert_eq!(outcomes(&turn), [r#"f {"text":"ab"}"#, "g ARGUMENTS_NOT_JSON"]);
            let issue = &turn.calls().nth(1).unwrap().issues()[0];
            assert_eq!(
                (issue.cause(), issue.detail(), issue.call(), &json!(turn.calls().nth(1))["index"]),
                (Some(cause), words, Some("g"), &json!(1))
            );
            assert!(
                turn.finish_reason() == finish
                    && codes(turn.issues()).contains(&code)
                    && turn.issues().len() == 2
            );
        }
    }
}

#[test]
fn whole_json_is_not_enough_while_more_may_follow() {
    for dialect in TEXT_DIALECTS {
        let outcome = |fragments: &[&str], end| {
            outcomes(&read_ended(dialect, open_call(dialect, 0, "f", fragments), end))
        };
        assert_eq!(outcome(&[r#"{"a":1}"#], End::Dropped), ["f STREAM_INCOMPLETE"]);
        assert_eq!(outcome(&[r#"{"a":1}"#], End::TokenLimit), [r#"f {"a":1}"#]);
        assert_eq!(outcome(&["{}"], End::TokenLimit), ["f STREAM_INCOMPLETE"]);
        assert_eq!(outcome(&[r#"{"a":"#, r#"{"a":1}"#], End::TokenLimit), ["f ARGUMENTS_NOT_JSON"]);
    }
}

#[test]
fn no_call_is_released_before_the_response_ends() {
    for dialect in DIALECTS {
        let mut reader = Reader::new();
        reader.push(sse(&text_call(dialect, 0, "f"))).unwrap();
        let call = reader.turn().calls().next().unwrap();
        assert!(call.arguments().is_none() && !reader.turn().is_over());
        assert_eq!(reader.arguments_so_far(call.step()).unwrap().to_string(), r#"{"text":"ab"}"#);
        assert_eq!(reader.state().status("f"), Some(jsofar::KeyStatus::Predicted));
    }
}

#[test]
fn a_surrogate_pair_may_be_split_over_two_events() {
    for dialect in DIALECTS {
        let prose = vec![text(dialect, "<a>", false), text(dialect, "<b>", false)];
        let body = sse(&[prose, text_call(dialect, 0, "f"), ending(dialect, End::Clean)].concat());
        let body = body.replace("\"a\"", r#""x\ud83c""#).replace("<a>", r"\ud83c").replace("<b>", r"\udf0a");
        let turn = read_with(body.replace("\"b\"", r#""\udf0ay""#), Reader::new);
        assert_eq!(
            (outcomes(&turn), turn.text()),
            (vec![r#"f {"text":"x🌊y"}"#.to_owned()], "🌊".to_owned())
        );
        assert_eq!(codes(turn.warnings()), [Code::SurrogateIrregular; 2]);
        let turn = read_with(body.replace(r"\udf0a", "z"), Reader::new);
        assert_eq!(
            (outcomes(&turn), turn.text()),
            (vec!["f ARGUMENTS_NOT_JSON".to_owned()], "\u{fffd}z".to_owned())
        );
    }
}

#[test]
fn lenient_arguments_are_reported_and_run_as_strict_json() {
    let options = Options::new().lenient(true).duplicate_keys(DuplicateKeys::Last);
    for dialect in TEXT_DIALECTS {
        let read = |text: &str| {
            read_with(sse(&[call(dialect, 0, "f", &[text]), ending(dialect, End::Clean)].concat()), || {
                Reader::with_options(options)
            })
        };
        let turn = read("```json\n{\"a\": \"x\ny\",}\n```");
        assert_eq!(turn.calls().next().unwrap().arguments_text(), r#"{"a":"x\ny"}"#);
        assert_eq!(codes(turn.warnings()), [Code::LeniencyUsed; 3]);
        assert_eq!(turn.warnings()[2].detail(), "accepted a trailing comma at byte 20");
        let turn = read(r#"{"a": 1, "a": 2}"#);
        assert_eq!(
            (turn.calls().next().unwrap().arguments_text(), codes(turn.warnings())),
            (r#"{"a":2}"#, vec![Code::PredictionRevised])
        );
        assert_eq!(outcomes(&read("```json\n{\"a\": 1}")), ["f ARGUMENTS_NOT_JSON"]);
    }
}

#[test]
fn strict_refuses_a_call_with_a_warning_and_rolls_it_back() {
    let mut reader = Reader::new().with_strict(true).with_expected_calls(1);
    let events = [
        call(OpenAiChat, 0, "f", &["{}", r#"{"a":1}"#]),
        text_call(OpenAiChat, 1, "g"),
        vec![json!("[DONE]")],
    ];
    reader.push(sse(&events.concat())).unwrap();
    assert_eq!(
        codes(reader.finish().issues()),
        [Code::ArgumentsAfterPlaceholder, Code::FinishIrregular, Code::CallCountMismatch]
    );
    assert_eq!(
        (reader.state().to_string(), reader.turn().warnings().len()),
        (r#"{"g":{"text":"ab"}}"#.to_owned(), 0)
    );
}

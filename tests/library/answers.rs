use jsofar::Dialect::OpenAiChat;
use jsofar::{Cause, Code, Dialect, KeyStatus, Options, Reader, check_prefix};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::generate::seeded;
use crate::support::wire::*;

fn answering() -> Reader {
    Reader::new().with_answer("plan")
}

/// The states after each piece of `size` characters, and the finished reader.
fn write(mut reader: Reader, said: &str, size: usize, end: End) -> (Vec<Value>, Reader) {
    let characters: Vec<char> = said.chars().collect();
    let mut states = Vec::new();
    for piece in characters.chunks(size) {
        reader.push(sse(&[text(OpenAiChat, &String::from_iter(piece), false)])).unwrap();
        states.push(reader.state().to_value());
    }
    reader.push(sse(&ending(OpenAiChat, end)).replace("tool_calls", "stop")).unwrap();
    assert_eq!(reader.finish().text(), said);
    (states, reader)
}

fn outcome(said: &str, end: End) -> String {
    let [one, whole] = [1, 1000].map(|size| {
        let reader = write(answering(), said, size, end).1;
        let answer = reader.turn().answer().unwrap();
        assert_eq!(
            reader.state().get("plan").map(|value| value.to_value()),
            answer.value().map(|value| value.to_value())
        );
        assert!(answer.issues().iter().all(|issue| reader.turn().issues().contains(issue)));
        answer.value().map_or_else(|| answer.issues()[0].code().to_string(), |value| value.to_string())
    });
    assert_eq!(one, whole, "{said}");
    one
}

#[test]
fn the_answer_is_all_of_the_text_or_its_one_fence() {
    for (said, expected) in [
        ("\u{feff} {\"a\": 1.10}\n", r#"{"a":1.10}"#),
        ("12", "12"),
        ("null", "null"),
        ("[ true]", "[true]"),
        (r#""a ```json\n{}``` b""#, r#""a ```json\n{}``` b""#),
        ("Here:\r\n```JSON\r\n[1]\r\n```\r\nBye", "[1]"),
        ("Here: ```json{\"a\": \"```\"}``` ok", r#"{"a":"```"}"#),
        ("```\n7\n```", "7"),
        ("````json\n[1]", "[1]"),
        ("Use `x` or ``` as a fence.\n```python\nprint({})\n```\n```json\n[1]\n```", "[1]"),
        ("[A link](x) and \"a quote:\n```json\n[1]\n```", "[1]"),
        ("{name} is set:\n```json\n[1]\n```", "[1]"),
        ("", "ANSWER_MISSING"),
        ("true story", "ANSWER_MISSING"),
        ("It is {\"a\": 1}", "ANSWER_MISSING"),
        ("{\"a\": 1} ok", "ANSWER_NOT_JSON"),
        ("{\"a\": 1}`", "ANSWER_NOT_JSON"),
        ("{\"a\": 1}{\"a\": 1}", "ANSWER_NOT_JSON"),
        ("```json\n{\"a\": 1\n```", "ANSWER_NOT_JSON"),
        ("```json\n[1]` x\n```", "ANSWER_NOT_JSON"),
        ("```json\n```", "ANSWER_NOT_JSON"),
        ("[1]\n```json\n[2]\n```", "ANSWER_AMBIGUOUS"),
        ("```json\n[1]\n```\n```\n[1]\n```", "ANSWER_AMBIGUOUS"),
    ] {
        assert_eq!(outcome(said, End::Clean), expected, "{said}");
    }
}

#[test]
fn an_answer_that_may_have_been_cut_is_refused() {
    for (said, end) in
        [("12", End::TokenLimit), ("```json\n12", End::TokenLimit), ("[1]", End::Dropped), ("[1", End::Error)]
    {
        assert_eq!(outcome(said, end), "ANSWER_NOT_JSON", "{said}");
    }
    let reader = write(answering(), "{\"a\": \"b", 2, End::TokenLimit).1;
    let answer = reader.turn().answer().unwrap();
    assert_eq!((answer.issues()[0].cause(), answer.text()), (Some(Cause::TokenLimit), "{\"a\": \"b"));
    assert_eq!(reader.answer_so_far().unwrap().to_string(), r#"{"a":"b"}"#);

    let lost =
        [text(OpenAiChat, "[1", false), json!("{oops"), text(OpenAiChat, "]", false), chat_finish("stop")];
    assert_eq!(codes(read_with(sse(&lost), answering).answer().unwrap().issues()), [Code::EventUnreadable]);
    let filtered = [text(OpenAiChat, "[1]", false), chat_finish("content_filter")];
    assert_eq!(codes(read_with(sse(&filtered), answering).issues()), [Code::TurnDisowned]);
}

#[test]
fn a_turn_that_only_calls_tools_has_no_answer_and_no_issue() {
    for said in ["", "Let me look.", "{hm}"] {
        let events = [
            vec![text(OpenAiChat, said, false)],
            text_call(OpenAiChat, 0, "f"),
            ending(OpenAiChat, End::Clean),
        ];
        let turn = read_with(sse(&events.concat()), answering);
        assert!(turn.answer().is_none() && turn.issues().is_empty(), "{said}");
    }
}

#[test]
fn every_dialect_has_answers_and_thinking_is_no_part_of_them() {
    for &dialect in Dialect::ALL {
        let events = vec![
            text(dialect, "[0]", true),
            text(dialect, "<think>{</think>[1", false),
            text(dialect, "]", false),
        ];
        let turn = read_with(sse(&[events, ending(dialect, End::Clean)].concat()), || {
            answering().with_think_tags(true)
        });
        assert_eq!(json!(turn)["answer"], json!({"value": "[1]", "valid": true}), "{dialect}");
    }
}

#[test]
fn a_leniency_is_reported_and_respelled() {
    let lenient = || Reader::with_options(Options::new().lenient(true)).with_answer("plan");
    let turn = write(lenient(), "[1,]", 1, End::Clean).1.into_turn();
    assert_eq!((turn.answer().unwrap().text(), codes(turn.warnings())), ("[1]", vec![Code::LeniencyUsed]));
    assert_eq!(write(lenient().with_strict(true), "[1,]", 1, End::Clean).1.state().to_string(), "{}");
}

#[cfg(feature = "schema")]
#[test]
fn a_schema_gives_an_early_verdict_and_a_final_one() {
    let checked = || {
        Reader::new().with_answer_schema(r#"{"items": {"type": "integer"}, "minItems": 2}"#.parse().unwrap())
    };
    let mut reader = checked();
    reader.push(sse(&[text(OpenAiChat, "[1, \"", false)])).unwrap();
    assert_eq!(reader.state().to_string(), r#"{"answer":[1,""]}"#);
    assert!(
        jsofar::TurnEvents::new()
            .update(&reader)
            .iter()
            .any(|event| matches!(event, jsofar::TurnEvent::AnswerVerdict { .. }))
    );
    assert_eq!(
        reader.cancel().answer().unwrap().issues().to_string().lines().next().unwrap().split(':').next(),
        Some("TYPE_MISMATCH at /1")
    );
    assert_eq!(codes(write(checked(), "[1]", 1, End::Clean).1.turn().issues()), [Code::SchemaViolation]);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn an_answer_only_grows_and_then_commits(value in jsofar::testing::json_texts(), size in 1..9usize, form in 0..3usize) {
        let said = ["@", "the answer:\n```json\n@\n```\n\"Done", "[x] ```json @ ```"][form].replace('@', value.text());
        let (states, reader) = write(answering(), &said, size, End::Clean);
        let last = json!({"plan": value.text().parse::<Value>().unwrap()});
        for (earlier, later) in states.iter().zip(states.iter().skip(1).chain([&last])) {
            prop_assert!(check_prefix(earlier, later).is_ok(), "{earlier} and {later}");
        }
        prop_assert_eq!((reader.state().to_value(), reader.state().status("plan")), (last, Some(KeyStatus::Committed)));
    }
}

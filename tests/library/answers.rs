use jsofar::Dialect::OpenAiChat;
use jsofar::{Cause, Code, Dialect, KeyStatus, Options, Reader, check_prefix};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::client::steps_of;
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
fn one_value_that_ends_the_text_is_the_answer_with_a_warning() {
    for (said, expected) in [
        ("It is {\"a\": 1}", r#"{"a":1}"#),
        ("Fill {name} in [here](x):\n\n[ {\"a\": \"```json]\"} ]\n", r#"[{"a":"```json]"}]"#),
        ("Flags: [true, null]", "[true,null]"),
        ("```python\nf([1])\n```\n{}", "{}"),
        ("Like {\"a\": 0}:\n```json\n[1]\n```\nSource: [2]", "[1]"),
        ("It is\n{\"a\": 1}\nI think", "ANSWER_MISSING"),
        ("Take rows[0]", "ANSWER_MISSING"),
        ("It is {\"a\": [1]", "ANSWER_NOT_JSON"),
        ("It is {a: [1]", "ANSWER_AMBIGUOUS"),
        ("Either\n{\"a\": 1}\n{\"a\": 2}", "ANSWER_AMBIGUOUS"),
        ("```json\n[1]\n```\nNo: {\"a\": 2}", "ANSWER_AMBIGUOUS"),
    ] {
        assert_eq!(outcome(said, End::Clean), expected, "{said}");
    }
    let (states, reader) = write(answering(), "Sure:\n{\"a\": \"bc\"}", 1, End::Clean);
    assert!(states.contains(&json!({"plan": {"a": "b"}})));
    assert_eq!(codes(reader.turn().warnings()), [Code::AnswerAfterPreamble]);
    assert_eq!(outcome("Maybe {\"a\": 1}", End::TokenLimit), "ANSWER_NOT_JSON");
}

fn answer_of(turn: &jsofar::Turn) -> Option<String> {
    turn.answer()?.value().map(|value| value.to_string())
}

fn said_to(reader: impl Fn() -> Reader, said: &str) -> jsofar::Turn {
    let [one, whole] = [1, said.len()].map(|size| {
        let characters: Vec<char> = said.chars().collect();
        let pieces = characters.chunks(size).map(|piece| text(OpenAiChat, &String::from_iter(piece), false));
        read_with(sse(&pieces.chain([chat_finish("stop")]).collect::<Vec<_>>()), &reader)
    });
    assert_eq!(json!(one), json!(whole), "{said}");
    one
}

#[test]
fn what_think_tags_mark_is_no_answer() {
    let tagged = || answering().with_think_tags(true);
    for (said, thinking, answer) in [
        ("<thinking>[0]</think></thinking>[1]", "[0]</think>", "[1]"),
        (" <thought>é<</thought>[1]", "é<", "[1]"),
        ("a</think>b</think>[1]", "ab", "[1]"),
        ("[\"</think>\"]", "", "[\"</think>\"]"),
        ("\"</think>\"", "", "\"</think>\""),
        ("Hm <think>```json\n[0]\n```</think> [1]", "", "[1]"),
    ] {
        let turn = said_to(tagged, said);
        assert_eq!((&*turn.thinking(), answer_of(&turn).as_deref()), (thinking, Some(answer)), "{said}");
    }
    let turn = said_to(tagged, "```json\n[0]\n```</think>[1]");
    assert_eq!((&*turn.text(), codes(turn.warnings())), ("[1]", vec![Code::PredictionRevised]));
    assert_eq!(answer_of(&said_to(tagged, "[0]</think>No.")), None);
}

#[test]
fn a_prefill_begins_the_answer_and_not_the_text() {
    let turn = said_to(|| answering().with_prefill("{"), "\"a\": 1}");
    assert_eq!((&*turn.text(), answer_of(&turn).as_deref()), ("\"a\": 1}", Some(r#"{"a":1}"#)));
    let turn = said_to(|| answering().with_prefill("<think>").with_think_tags(true), "[0]</think>[1]");
    assert_eq!((&*turn.thinking(), answer_of(&turn).as_deref()), ("[0]", Some("[1]")));
    assert_eq!(turn.warnings(), []);
}

fn message(id: &str, phase: Option<&str>, said: &str) -> Value {
    json!({"type": "message", "id": id, "phase": phase, "content": [{"type": "output_text", "text": said}]})
}

/// The items as a whole response, and as a stream whose start events know no phase.
fn responses(items: &[Value]) -> [jsofar::Turn; 2] {
    let events = items.iter().zip(0..).flat_map(|(item, index)| {
        let start = json!({"type": item["type"], "id": item["id"]});
        let pieces = item["content"][0]["text"].as_str().unwrap_or_default().chars();
        let deltas = pieces
            .map(move |c| json!({"type": "response.output_text.delta", "output_index": index, "delta": c}));
        [json!({"type": "response.output_item.added", "output_index": index, "item": start})]
            .into_iter()
            .chain(deltas)
            .chain([json!({"type": "response.output_item.done", "output_index": index, "item": item})])
    });
    let whole = json!({"object": "response", "status": "completed", "output": items});
    let events: Vec<Value> =
        events.chain([json!({"type": "response.completed", "response": whole})]).collect();
    [whole.to_string(), sse(&events)].map(|body| read_with(body, answering))
}

#[test]
fn commentary_narration_and_a_repeated_item_do_not_count() {
    let (last, search) = (message("b", None, "[1]"), json!({"type": "web_search_call", "id": "w"}));
    for (items, said, answer) in [
        (vec![message("a", Some("commentary"), "[0]"), last.clone()], "[0][1]", Some("[1]")),
        (vec![message("a", Some("a later phase"), "[0]")], "[0]", None),
        (vec![message("a", None, "[0]"), search.clone(), last.clone()], "[0][1]", Some("[1]")),
        (vec![last.clone(), search], "[1]", None),
        (vec![last.clone(), last.clone()], "[1]", Some("[1]")),
        (vec![last.clone(), message("b", None, "[12]")], "[1][12]", None),
    ] {
        for turn in responses(&items) {
            assert_eq!((&*turn.text(), answer_of(&turn).as_deref()), (said, answer), "{items:?}");
        }
    }
    assert!(responses(&[last.clone(), last]).iter().all(|turn| turn.history().len() == 1));
}

#[test]
fn only_a_frameworks_last_step_holds_the_answer() {
    let step = |said| {
        [json!({"type": "start-step"}), text(Dialect::AiSdk, said, false), json!({"type": "finish-step"})]
    };
    for (last, answer) in [("[1]", Some("[1]")), ("Sorry.", None)] {
        let events = [&step("[0]")[..], &step(last), &ending(Dialect::AiSdk, End::Clean)[1..]].concat();
        assert_eq!(answer_of(&read_with(sse(&events), answering)).as_deref(), answer);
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
    let turn = write(lenient(), "[1,]", 1, End::Clean).1.turn().clone();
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

#[test]
fn a_step_that_turns_out_to_be_thinking_is_sent_again() {
    let (mut reader, mut log) = (jsofar::Reader::new().with_think_tags(true), jsofar::StepLog::new());
    let mut kinds = Vec::new();
    for text in ["A draft", "</think>"] {
        reader
            .push_event(&serde_json::json!({"choices": [{"delta": {"content": text}}]}).to_string())
            .unwrap();
        kinds.extend(steps_of(log.update(&reader)).iter().map(|step| json!([step["index"], step["type"]])));
    }
    assert_eq!(kinds, [json!([0, "text"]), json!([0, "thinking"])]);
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

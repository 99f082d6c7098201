//! Shapes that tempt each layer into quadratic work.

use std::hint::black_box;

use jsofar::{AgUi, Mirror, Parser, Reader, StepLog};
use serde_json::json;

use super::workloads::chat_payloads;

pub type Shape = fn(usize) -> String;

fn joined(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(",")
}

/// Each gives a text whose size is in proportion to its argument.
pub const SHAPES: [(&str, Shape); 6] = [
    ("a wide object", |n| format!("{{{}}}", joined(n, |n| format!("\"key{n:07}\":1")))),
    ("a long array", |n| format!("{{\"a\":[{}]}}", joined(n, |_| "[1,\"x\"]".to_owned()))),
    ("long keys", |n| {
        format!("{{{}}}", joined(4, |key| format!("\"{}{key}\":[1,\"x\"]", "k".repeat(3 * n))))
    }),
    ("a long number", |n| format!("{{\"a\":0.{0}e+{0}1}}", "0".repeat(6 * n))),
    ("a deep string", |n| {
        format!("{{\"a\":{}\"{}\"{}}}", "[".repeat(120), "x".repeat(6 * n), "]".repeat(120))
    }),
    ("deep nesting", |n| {
        format!("{{\"a\":{}{}{}}}", "[".repeat(120), joined(n, |_| "\"x\"".to_owned()), "]".repeat(120))
    }),
];

/// One byte at a time, with a mirror, the changes and some lookups after each.
pub fn parser(text: &str) {
    let (mut parser, mut mirror) = (Parser::new(), Mirror::new());
    for at in 0..text.len() {
        let mark = parser.mark();
        parser.push(&text[at..=at]).unwrap();
        let lookups = parser
            .value()
            .map(|value| (value.len(), value.get("absent"), value.get("a").and_then(|list| list.last())));
        black_box((mirror.update(&parser), parser.changes_since(mark).count(), lookups));
    }
}

pub fn one_call(text: &str) -> Vec<String> {
    chat_payloads(&(0..text.len()).map(|at| &text[at..=at]).collect::<Vec<_>>())
}

/// Interleaved calls, each to a tool of its own.
pub fn many_calls(count: usize) -> Vec<String> {
    let text = r#"{"text":"a few words"}"#;
    let entry = |index: usize, at: usize| {
        let name = (at == 0).then(|| format!("f{index}"));
        json!({"choices": [{"delta": {"tool_calls": [{"index": index, "id": name, "function": {"name": name, "arguments": &text[at..=at]}}]}}]}).to_string()
    };
    (0..text.len())
        .flat_map(|at| (0..count).map(move |index| entry(index, at)))
        .chain(["[DONE]".to_owned()])
        .collect()
}

/// Through the reader, the predictor and both UI encoders.
pub fn every_layer(payloads: &[String]) {
    let (mut reader, mut agui, mut log) = (Reader::new(), AgUi::new("t", "r"), StepLog::new());
    for payload in payloads {
        reader.push_event(payload).unwrap();
        black_box((agui.update(&reader), log.update(&reader)));
    }
    black_box((agui.finish(&mut reader), log.finish(&mut reader)));
    assert!(reader.turn().issues().is_empty());
}

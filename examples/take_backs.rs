//! Points the test kit's checker at three parsers, and prints the shortest input that it finds on which
//! each takes a value back.

use jsofar::testing::{BrokenPromise, Checker, json_texts};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use serde_json::Value;

type Parse = fn(&str) -> Option<Value>;

fn by_jiter(text: &str) -> Option<Value> {
    fn convert(value: &jiter::JsonValue<'_>) -> Value {
        match value {
            jiter::JsonValue::Null => Value::Null,
            jiter::JsonValue::Bool(boolean) => (*boolean).into(),
            jiter::JsonValue::Int(integer) => (*integer).into(),
            jiter::JsonValue::Float(float) => (*float).into(),
            jiter::JsonValue::Str(text) => text.as_ref().into(),
            jiter::JsonValue::Array(elements) => elements.iter().map(convert).collect(),
            jiter::JsonValue::Object(members) => {
                members.iter().map(|(key, value)| (key.clone(), convert(value))).collect()
            }
        }
    }
    let parsed =
        jiter::JsonValue::parse_with_config(text.as_bytes(), false, jiter::PartialMode::TrailingStrings);
    parsed.ok().as_ref().map(convert)
}

fn by_fixer(text: &str) -> Option<Value> {
    serde_json::from_str(&partial_json_fixer::fix_json(text)).ok()
}

fn by_jsofar(text: &str) -> Option<Value> {
    let mut parser = jsofar::Parser::new();
    parser.push(text).ok().and(parser.value()).map(|value| value.to_value())
}

/// The shortest start of `text` that breaks a promise, when it comes a character at a time.
fn first_break(text: &str, parse: Parse) -> Option<(String, BrokenPromise)> {
    let (mut checker, mut so_far, mut shown) = (Checker::new(), String::new(), None);
    text.chars().find_map(|delta| {
        so_far.push(delta);
        // Where a parser gives up, a UI keeps the last value.
        shown = parse(&so_far).or(shown.take());
        Some((so_far.clone(), checker.see(delta.to_string(), shown.as_ref()).err()?))
    })
}

fn main() {
    let mut runner = TestRunner::deterministic();
    let texts: Vec<_> =
        (0..500).filter_map(|_| Some(json_texts().new_tree(&mut runner).ok()?.current())).collect();
    for (name, parse) in
        [("jiter", by_jiter as Parse), ("partial-json-fixer", by_fixer), ("jsofar", by_jsofar)]
    {
        let starts = texts.iter().map(|json| json.text().chars().take(60).collect::<String>());
        match starts.filter_map(|text| first_break(&text, parse)).min_by_key(|(text, _)| text.len()) {
            Some((text, broken)) => println!("{name}: on {text:?}, {broken}"),
            None => println!("{name}: nothing was taken back in {} texts", texts.len()),
        }
    }
}

use jsofar::Dialect::*;
use jsofar::{Code, Document, ErrorKind, Mirror, Options, Parser, Patcher, Predictor, Reader};
use serde_json::{Value, json};

use crate::support::wire::*;

/// A test's thread has the 2 MiB stack that the ceiling on nesting is chosen for.
#[test]
fn the_deepest_value_that_any_option_allows_fits_the_stack() {
    let options = Options::new().max_depth(usize::MAX);
    let error = Parser::with_options(options).push(&"[".repeat(1_000_000)).unwrap_err();
    assert_eq!((error.kind(), error.offset()), (ErrorKind::DepthLimit, 512));

    let text = format!("{}1{}", r#"{"a":["#.repeat(256), "]}".repeat(256));
    let (mut predictor, mut mirror, mut patcher) =
        (Predictor::with_options(options), Mirror::new(), Patcher::new());
    #[cfg(feature = "schema")]
    {
        let schema = r##"{"f": {"anyOf": [{"type": "object", "additionalProperties": {"$ref": "#"}}, {"type": "array", "items": {"$ref": "#"}}, {"type": "integer"}]}}"##;
        let tools: jsofar::Tools = schema.parse().unwrap();
        predictor = predictor.with_tools(tools);
        predictor.start(0, "f").unwrap();
        predictor.push(0, &text.replace('1', "null")).unwrap();
        assert!(predictor.finish(0).is_err());
        assert_eq!(predictor.call(0).unwrap().issues()[0].code(), Code::TypeMismatch);
    }
    predictor.start(0, "f").unwrap();
    for at in 0..text.len() {
        mirror.follow(predictor.push(0, &text[at..=at]).unwrap().state().get("f").unwrap());
        drop(patcher.update(predictor.state()));
    }
    let call = predictor.finish(0).unwrap();
    assert_eq!(serde_json::to_string(&call.arguments()).unwrap(), text);
    let mirrored = mirror.follow(predictor.state().get("f").unwrap());
    assert_eq!(call.arguments().read_so_far::<Value>().unwrap().as_ref(), Some(mirrored));
    assert!(jsofar::check_prefix(&call.arguments().to_value(), mirrored).is_ok());
    assert_eq!(
        predictor.state().to_document().value().get("f").unwrap().to_string(),
        text.parse::<Document>().unwrap().to_string()
    );
}

#[test]
fn public_types_cross_threads() {
    fn shared<T: Send + Sync + 'static>() {}
    shared::<(
        Parser,
        Mirror,
        Predictor,
        Document,
        jsofar::Reader,
        jsofar::Turn,
        jsofar::AgUi,
        jsofar::StepLog,
        jsofar::Error,
        jsofar::PredictError,
    )>();
    let parser = std::thread::spawn(|| Parser::new().clone()).join().unwrap();
    assert!(parser.value().is_none());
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
        predictor.push(key, &numbers).unwrap();
        assert!(predictor.finish(key).is_ok(), "calls that have ended make room");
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

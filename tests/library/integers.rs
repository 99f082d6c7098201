//! Where the schema says integer, the tool gets one.

use jsofar::{Change, Code, Predictor, Reader, Tools};
use serde_json::{Value, json};

fn judged(schema: Value, text: &str) -> Result<String, Code> {
    let tools = Tools::new(&json!([{"name": "t", "input_schema": schema}])).unwrap();
    let call = json!({"index": 0, "id": "a", "function": {"name": "t", "arguments": text}});
    let mut outcomes = [false, true].map(|early| {
        let mut reader = Reader::new().with_tools(tools.clone()).with_early_release(early);
        let next = json!({"index": 1, "id": "b", "function": {"name": "t", "arguments": text}});
        for call in [&call, &next] {
            reader.push_event(&json!({"choices": [{"delta": {"tool_calls": [call]}}]}).to_string()).unwrap();
        }
        reader.push_event(r#"{"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}"#).unwrap();
        let call = reader.finish().calls().next().unwrap();
        let arguments = call.arguments().ok_or_else(|| call.issues()[0].code())?.to_string();
        assert_eq!(call.arguments_text().replace(' ', ""), arguments);
        Ok(arguments)
    });
    assert_eq!(outcomes[0], outcomes[1]);
    let mut predictor = Predictor::new().with_tools(tools);
    predictor.start(0, "t").unwrap();
    predictor.push(0, text).unwrap();
    assert_eq!(predictor.finish(0).ok().map(|call| call.arguments().to_string()), outcomes[0].clone().ok());
    std::mem::replace(&mut outcomes[0], Ok(String::new()))
}

#[test]
fn a_whole_float_is_respelled_only_where_an_integer_is_wanted() {
    let integer = json!({"type": "integer"});
    let tagged = |tag: &str, kind: &str| json!({"properties": {"k": {"const": tag}, "n": {"type": kind}}});
    let union = json!({"oneOf": [tagged("a", "integer"), tagged("b", "number")]});
    for (schema, sent, run) in [
        (integer.clone(), "5000.0", "5000"),
        (integer.clone(), "-5e3", "-5000"),
        (integer.clone(), "-0", "0"),
        (integer.clone(), "9007199254740993.0", "9007199254740993"),
        (json!({"type": "number"}), "5000.0", "5000.0"),
        (json!({}), "5000.0", "5000.0"),
        (json!({"type": ["integer", "null"]}), "1.0", "1"),
        (json!({"anyOf": [integer, {"type": "null"}]}), "1.0", "1"),
        (json!({"anyOf": [integer, {"type": "number"}]}), "1.0", "1.0"),
        (json!({"enum": [1, 2]}), "2.0", "2"),
        (json!({"prefixItems": [{"type": "number"}], "items": integer}), "[1.0,2.0,3]", "[1.0,2,3]"),
        (json!({"patternProperties": {"^a": integer}}), r#"{"a/~":1.0,"b":1.0}"#, r#"{"a/~":1,"b":1.0}"#),
        (union.clone(), r#"{"n":1.0,"k":"a"}"#, r#"{"n":1,"k":"a"}"#),
        (union, r#"{"n":1.0,"k":"b"}"#, r#"{"n":1.0,"k":"b"}"#),
    ] {
        let outcome = judged(json!({"properties": {"v": schema}}), &format!(r#"{{"v": {sent}}}"#));
        assert_eq!(outcome, Ok(format!(r#"{{"v":{run}}}"#)), "{schema} {sent}");
    }
}

#[test]
fn a_fraction_that_only_rounds_to_an_integer_is_refused() {
    let schema = json!({"properties": {"v": {"type": "integer"}}});
    assert_eq!(judged(schema, r#"{"v": 5000.00000000000000000001}"#), Err(Code::TypeMismatch));
}

#[test]
fn the_state_keeps_the_digits_that_it_has_shown() {
    let tools: Tools = r#"{"t": {"properties": {"v": {"type": "integer"}}}}"#.parse().unwrap();
    let mut predictor = Predictor::new().with_tools(tools);
    predictor.start(0, "t").unwrap();
    predictor.push(0, r#"{"v": 5.0}"#).unwrap();
    assert_eq!(predictor.finish(0).unwrap().revised_at(), None);
    assert_eq!(predictor.state().to_string(), r#"{"t":{"v":5.0}}"#);
    assert!(
        !predictor
            .last_update()
            .keys()
            .flat_map(|key| key.changes())
            .any(|change| matches!(change, Change::Restarted))
    );
}

use jsofar::Code::*;
use jsofar::{Dialect, DuplicateKeys, Options, Parser, Predictor, Reader, Schema, Tools};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::support::generate::{cuts, seeded};
use crate::support::schemas::early_verdicts_raise_no_false_alarm;
use crate::support::wire::*;

/// The text up to the byte that brought the verdict, and the verdict.
fn first_verdict(schema: &Value, text: &str, options: Options) -> Option<(String, jsofar::Issue)> {
    let (mut parser, mut watch) = (Parser::with_options(options), Schema::new(schema).unwrap().watch());
    text.char_indices().find_map(|(at, character)| {
        parser.push(character.encode_utf8(&mut [0; 4])).unwrap();
        Some((text[..at + character.len_utf8()].to_owned(), watch.update(&parser)?.clone()))
    })
}

#[test]
fn each_verdict_comes_at_the_byte_that_makes_it_certain() {
    let pet = |kind: &str, field: &str| json!({"properties": {"kind": {"const": kind}, field: {"type": "integer"}}, "required": [field]});
    let pets = json!({"oneOf": [pet("cat", "lives"), pet("dog", "tricks")]});
    for (schema, text, code, path, detail) in [
        (json!({"type": "array"}), "\"", TypeMismatch, "", "expected array, got a string"),
        (json!({"type": "string"}), "-", TypeMismatch, "", "expected string, got a number"),
        (json!({"type": "integer"}), "1.5 ", TypeMismatch, "", "expected integer, got the number 1.5"),
        (
            json!({"anyOf": [{"type": "number"}, {"type": "null"}]}),
            "t",
            TypeMismatch,
            "",
            "expected number or null, got true",
        ),
        (
            json!({"enum": ["kelvin", "celsius"]}),
            "\"cex",
            EnumMismatch,
            "",
            r#"expected one of "kelvin", "celsius", got a string that starts "cex""#,
        ),
        (json!({"const": "cel"}), "\"ce\"", EnumMismatch, "", r#"expected "cel", got the string "ce""#),
        (json!({"enum": [1, true]}), "f", EnumMismatch, "", "expected one of 1, true, got false"),
        (json!({"enum": [1]}), "2 ", EnumMismatch, "", "expected 1, got the number 2"),
        (json!({"enum": [1]}), "[", EnumMismatch, "", "expected 1, got an array"),
        (json!({"maxLength": 2}), "\"🎨éx", SchemaViolation, "", "expected at most 2 characters, got more"),
        (
            json!({"items": {"maxLength": 5}}),
            r#"["abcde", "abcdef"#,
            SchemaViolation,
            "/1",
            "expected at most 5 characters, got more",
        ),
        (
            json!({"properties": {"abc": {}}, "additionalProperties": false}),
            r#"{"axc""#,
            SchemaViolation,
            "/axc",
            r#"the key "axc" is not allowed"#,
        ),
        (json!({"minLength": 2}), "\"🎨\"", SchemaViolation, "", "expected at least 2 characters, got fewer"),
        (json!({"maxItems": 2}), "[1, [2],", SchemaViolation, "", "expected at most 2 items, got more"),
        (json!({"maxProperties": 0}), "{\"a\"", SchemaViolation, "", "expected at most 0 keys, got more"),
        (
            json!({"items": {"maximum": 5}}),
            "[5, 5.5]",
            SchemaViolation,
            "/1",
            "expected at most 5, got the number 5.5",
        ),
        (json!({"exclusiveMinimum": 0}), "0 ", SchemaViolation, "", "expected more than 0, got the number 0"),
        (
            json!({"prefixItems": [{}], "items": false}),
            "[1,",
            SchemaViolation,
            "/1",
            "no value is allowed here",
        ),
        (
            json!({"properties": {"a": {}}, "additionalProperties": false}),
            r#"{"a": {"x": 1}, "b/""#,
            SchemaViolation,
            "/b~1",
            r#"the key "b/" is not allowed"#,
        ),
        (
            json!({"items": {"required": ["a", "b"]}}),
            r#"[{"a": 1}"#,
            MissingRequired,
            "/0/b",
            r#"the required key "b" is missing"#,
        ),
        (
            json!({"allOf": [{"items": {"minimum": 1}}, {"items": {"type": "integer"}}]}),
            "[1, n",
            TypeMismatch,
            "/1",
            "expected integer, got null",
        ),
        (
            json!({"type": "array", "items": {"$ref": "#"}}),
            "[[], [[{",
            TypeMismatch,
            "/1/0/0",
            "expected array, got an object",
        ),
        (
            pets.clone(),
            r#"{"kind": "dog", "lives": "x", "tricks": ""#,
            TypeMismatch,
            "/tricks",
            "expected integer, got a string",
        ),
        (
            pets,
            r#"{"kind": "cat", "tricks": 1}"#,
            MissingRequired,
            "/lives",
            r#"the required key "lives" is missing"#,
        ),
    ] {
        let (read, issue) = first_verdict(&schema, text, Options::new()).expect(text);
        assert_eq!(
            (read.as_str(), issue.code(), issue.path(), issue.detail()),
            (text, code, Some(path), detail)
        );
    }
}

#[test]
fn a_string_that_begins_with_a_long_delta_is_still_stopped_at_its_limit() {
    let (mut parser, mut watch) =
        (Parser::new(), Schema::new(&json!({"items": {"maxLength": 5}})).unwrap().watch());
    let verdicts = ["[", "\"abc", "de", "f"].map(|delta| {
        parser.push(delta).unwrap();
        watch.update(&parser).is_some()
    });
    assert_eq!(verdicts, [false, false, false, true]);
}

#[test]
fn where_unsure_it_waits() {
    let draft7 = "http://json-schema.org/draft-07/schema#";
    for (schema, text) in [
        (json!({"prefixItems": [{"items": {"type": "string"}}, {"type": "null"}]}), r#"[["a"], null]"#),
        (json!({"patternProperties": {"^x": {}}, "additionalProperties": false}), r#"{"x1": 1}"#),
        (
            json!({"$schema": draft7, "$ref": "#/definitions/any", "type": "null", "definitions": {"any": {}}}),
            "[]",
        ),
        (json!({"$schema": draft7, "prefixItems": [false]}), "[1]"),
        (
            json!({"$defs": {"n": {"type": "null"}}, "items": {"$id": "urn:inner", "$defs": {"n": {}}, "$ref": "#/$defs/n"}}),
            "[1]",
        ),
        (json!({"type": "integer", "exclusiveMaximum": 9007199254740993_u64}), "9007199254740992 "),
    ] {
        assert_eq!(first_verdict(&schema, text, Options::new()), None, "{schema}");
    }
    let last_wins = Options::new().duplicate_keys(DuplicateKeys::Last);
    assert_eq!(
        first_verdict(&json!({"properties": {"a": {"type": "null"}}}), r#"{"a": 1, "a": null}"#, last_wins),
        None
    );
    assert_eq!(first_verdict(&json!({"maxItems": 1}), "[1,]", Options::new().lenient(true)), None);
}

#[test]
fn a_schema_with_exponentially_many_shapes_compiles_and_still_judges() {
    let union = |n: usize| json!({"anyOf": [{"properties": {format!("a{n}"): {"$ref": "#"}}}, {"required": [format!("b{n}")]}]});
    let schema = json!({"type": "object", "allOf": (0..40).map(union).collect::<Vec<_>>()});
    assert_eq!(first_verdict(&schema, r#"{"a0": {"a1": {"a2": {}}}}"#, Options::new()), None);
    assert!(first_verdict(&schema, "[", Options::new()).is_some());
}

#[test]
fn a_watch_starts_over_on_another_parser() {
    let mut watch = Schema::new(&json!({"type": "array"})).unwrap().watch();
    let verdicts = ["{", "["].map(|text| {
        let mut parser = Parser::new();
        parser.push(text).unwrap();
        watch.update(&parser).is_some()
    });
    assert_eq!(verdicts, [true, false]);
}

fn tools() -> Tools {
    Tools::new(&json!({"f": {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"]}}))
        .unwrap()
}

#[test]
fn a_predictor_reports_a_verdict_once_and_takes_it_afresh_for_a_new_text() {
    let mut predictor = Predictor::new().with_tools(tools());
    assert_eq!(predictor.start(0, "g").unwrap().verdict().map(|issue| issue.code()), Some(UnknownFunction));
    assert!(predictor.set_name(0, "f").unwrap().verdict().is_none());
    assert_eq!(predictor.push(0, r#"{"a": ["#).unwrap().verdict().unwrap().call(), Some("f"));
    assert!(
        predictor.push(0, "1").unwrap().verdict().is_none() && predictor.call(0).unwrap().verdict().is_some()
    );
    predictor.push_so_far(0, r#"{"a": "x"}"#).unwrap();
    assert!(predictor.call(0).unwrap().verdict().is_none() && predictor.finish(0).is_ok());
}

#[test]
fn a_providers_quirk_is_no_early_verdict() {
    let good = r#"{"a":"x"}"#;
    for dialect in TEXT_DIALECTS {
        for fragments in [
            &["{", "}", good][..],
            &["nu", "ll", good],
            &[r#""{\"a\":"#, r#"\"x\"}""#],
            &[r#"{"a":"#, r#"{"a":"x"#, good],
        ] {
            let mut reader = Reader::new().with_tools(tools());
            for event in [call(dialect, 0, "f", fragments), ending(dialect, End::Clean)].concat() {
                reader.push_event(&payload(&event)).unwrap();
                assert_eq!(reader.turn().calls().find_map(|call| call.verdict()), None, "{fragments:?}");
            }
            assert_eq!(outcomes(reader.finish()), [format!("f {good}")]);
        }
    }
    let mut reader = Reader::new().with_tools(tools());
    reader.push(sse(&[start(Dialect::OpenAiChat, 0, "unsettled")])).unwrap();
    assert!(reader.turn().calls().all(|call| call.verdict().is_none()));
    reader.push(sse(&[delta(Dialect::OpenAiChat, 0, "{")])).unwrap();
    assert_eq!(
        reader.turn().calls().find_map(|call| call.verdict()).map(|issue| issue.code()),
        Some(UnknownFunction)
    );
}

#[test]
fn never_a_false_alarm_against_jsonschema() {
    let tried = std::cell::RefCell::new(Vec::new());
    let run = TestRunner::new(seeded(1500)).run(
        &(prop::collection::vec(any::<u8>(), 300), cuts()),
        |(entropy, sizes)| {
            tried.borrow_mut().extend(early_verdicts_raise_no_false_alarm(&entropy, &sizes));
            Ok(())
        },
    );
    run.unwrap();
    let count = |outcome| tried.borrow().iter().filter(|&&tried| tried == outcome).count();
    let (valid, caught, missed) = (count((true, false)), count((false, true)), count((false, false)));
    assert!(valid > 2000 && caught > 2000 && caught > 5 * missed, "{valid} {caught} {missed}");
}

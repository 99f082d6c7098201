//! Schemas as servers declare them: old forms, JavaScript's patterns, tagged unions and tool search.

use jsofar::Code::*;
use jsofar::{Document, Parser, Reader, Schema, Tools};
use serde_json::{Value, json};

use crate::support::wire::codes;

fn compiled(schema: &Value) -> Schema {
    Schema::new(schema).unwrap_or_else(|error| panic!("{schema}: {error}"))
}

/// The final verdict's text, which is empty for a valid value.
fn complaint(schema: &Schema, text: &str) -> String {
    schema
        .check(text.parse::<Document>().unwrap().value())
        .err()
        .map(|issues| issues.to_string())
        .unwrap_or_default()
}

fn early_complaint(schema: &Schema, text: &str) -> Option<String> {
    let (mut parser, mut watch) = (Parser::new(), schema.watch());
    text.bytes().find_map(|byte| {
        parser.push_bytes(&[byte]).unwrap();
        watch.update(&parser).map(ToString::to_string)
    })
}

fn assert_separates(schema: &Value, good: &str, bad: &str) {
    let ready = compiled(schema);
    assert_eq!((complaint(&ready, good), early_complaint(&ready, good)), (String::new(), None), "{schema}");
    assert_ne!(complaint(&ready, bad), "", "{schema}");
}

#[test]
fn old_forms_keep_their_meaning_under_any_draft() {
    let cases = [
        (r#"{"minimum": 0, "exclusiveMinimum": true}"#, "1", "0"),
        (r#"{"maximum": 5, "exclusiveMaximum": false}"#, "5", "6"),
        (r#"{"exclusiveMaximum": 5, "required": []}"#, "4", "5"),
        (
            r#"{"required": ["a"], "properties": {"a": {"required": true}, "b": {"required": true}, "c": {"required": false}}}"#,
            r#"{"a": 1, "b": 1}"#,
            r#"{"a": 1}"#,
        ),
        (
            r#"{"properties": {"a": {"required": true, "properties": {"b": {"required": true}}}}}"#,
            r#"{"a": {"b": 1}}"#,
            r#"{"a": {}}"#,
        ),
        (
            r#"{"properties": {"required": true, "id": {"const": {"required": true}}}}"#,
            r#"{"id": {"required": true}}"#,
            r#"{"id": {}}"#,
        ),
        (r#"{"items": [{"type": "string"}], "additionalItems": false}"#, r#"["a"]"#, r#"["a", "b"]"#),
        (r##"{"items": [{"type": "string"}, {"$ref": "#/items/0"}]}"##, r#"["a", "b", 1]"#, r#"["a", 1]"#),
        (
            r##"{"definitions": {"n": {"id": "#n", "type": "integer"}}, "items": {"$ref": "#n"}}"##,
            "[1]",
            "[null]",
        ),
        (
            r##"{"properties": {"a": {"$id": "#/properties/a", "type": "null"}}}"##,
            r#"{"a": null}"#,
            r#"{"a": 1}"#,
        ),
        (r#"{"dependencies": {"a": ["b"], "b": "c"}}"#, r#"{"a": 1, "b": 1, "c": 1}"#, r#"{"a": 1, "b": 1}"#),
        (
            r#"{"type": "String", "maxLength": "1", "enum": null, "description": null, "examples": "a"}"#,
            r#""a""#,
            r#""ab""#,
        ),
        (r#"{"type": "any", "properties": [], "extends": {"divisibleBy": 2}}"#, "4", "3"),
    ];
    let drafts = [
        None,
        Some("http://json-schema.org/draft-03/schema#"),
        Some("http://json-schema.org/draft-04/schema#"),
        Some("https://json-schema.org/draft-07/schema"),
        Some("http://json-schema.org/draft/2019-09/schema#"),
        Some("http://json-schema.org/schema#"),
        Some("https://example.com/our-own"),
    ];
    for ((schema, good, bad), draft) in cases.iter().flat_map(|case| drafts.map(|draft| (case, draft))) {
        let mut schema: Value = serde_json::from_str(schema).unwrap();
        schema["$schema"] = json!(draft);
        assert_separates(&schema, good, bad);
    }
    assert!(Schema::new(&json!({"exclusiveMinimum": true})).is_err());
}

#[test]
fn a_pattern_means_what_it_does_in_javascript() {
    for (pattern, good, bad) in [
        (r"^[\w-.]+$", "a-1.b", "a,b"),
        (r"^a[^]z$|[]", "a\nz", "az"),
        (r"^{\d+}a{,2}]$", "{12}a{,2}]", "{١}a{,2}]"),
        (r"^\<\w+\>$", "<b>", "<é>"),
        (r"^(a|[\ud800-\udbff][\udc00-\udfff])+$", "a😀", "aé"),
        (r"^\ud83d[\ude00-\ude4f]\ud83d\udc32$", "😀🐲", "🐲🐲"),
        (r"^[^\ud800-\udfff]*$", "é", "😀"),
        (r"^\p{L}.$", "é😀", "1a"),
        (r"^(?=b)?(?!c){2}.$", "a", "c"),
        (r"^\12\1$", "\n\u{1}", "\u{1}\u{1}"),
        (r"\bx\B", "éxa", "xé"),
        (r"^(?<q>['_])(?!-).*(?<!-)\k<q>\1$", "'a''", "'a'_"),
        (r"^\101\8\cJ\c\z[\b&&[]$", "A8\n\\cz[", "A8\n\\czb"),
    ] {
        let [good_text, bad_text] = [good, bad].map(|text| json!(text).to_string());
        assert_separates(&json!({"pattern": pattern}), &good_text, &bad_text);
        assert!(complaint(&compiled(&json!({"pattern": pattern})), &bad_text).contains(pattern), "{pattern}");
        let [good, bad] = [good, bad].map(|key| json!({key: 1}).to_string());
        assert_separates(&json!({"propertyNames": {"pattern": pattern}}), &good, &bad);
        assert_separates(
            &json!({"patternProperties": {pattern: {}}, "additionalProperties": false}),
            &good,
            &bad,
        );
    }
    for pattern in ["(", "[a", "[z-a]", "a\\", "*"] {
        assert!(Schema::new(&json!({"pattern": pattern})).is_err(), "{pattern}");
    }
}

#[test]
fn a_match_that_cannot_be_finished_is_never_a_pass() {
    let (pattern, text) = (json!({"pattern": r"^(a|aa)+\1(?<!a)$"}), "a".repeat(60));
    for schema in [json!({"items": pattern}), json!({"items": {"not": pattern}})] {
        assert_ne!(complaint(&compiled(&schema), &json!(vec![&text; 3000]).to_string()), "", "{schema}");
    }
}

#[test]
fn a_bad_tag_is_answered_with_all_the_allowed_tags() {
    let shape = |tag: &str| json!({"properties": {"kind": {"type": "string", "const": tag}, tag: {}}, "additionalProperties": false});
    let [circle, square, line] = ["circle", "square", "line"].map(shape);
    for union in [
        json!({"oneOf": [circle, square, line]}),
        json!({"anyOf": [{"oneOf": [circle, square]}, line, {"type": "null"}]}),
    ] {
        let schema = compiled(&json!({"items": union}));
        for text in [
            r#"[{"kind": "box"}]"#,
            r#"[{"kind": "cirque"}]"#,
            r#"[{"line": 1, "kind": "box"}]"#,
            r#"[{"kind": 1}]"#,
        ] {
            for told in [complaint(&schema, text), early_complaint(&schema, text).unwrap()] {
                assert!(
                    told.contains(r#"/0/kind: expected one of "circle", "square", "line", got"#),
                    "{text}: {told}"
                );
            }
        }
    }
}

#[test]
fn a_good_tag_narrows_what_is_offered() {
    let shape = |tag: &str, units: [&str; 2]| json!({"properties": {"kind": {"const": tag}, "unit": {"enum": units}}});
    let schema = compiled(&json!({"oneOf": [shape("mass", ["g", "kg"]), shape("time", ["s", "h"])]}));
    let text = r#"{"kind": "time", "unit": "x"}"#;
    for told in [complaint(&schema, text), early_complaint(&schema, text).unwrap()] {
        assert!(told.contains(r#"expected one of "s", "h", got"#), "{told}");
    }
}

#[test]
fn a_tool_that_the_response_found_is_known_and_replaces_none() {
    let tool = |name: &str, kind: &str| json!({"type": "function", "name": name, "parameters": {"properties": {"n": {"type": kind}}}});
    let tools = Tools::new(&json!([{"type": "tool_search"}, tool("pay", "integer")])).unwrap();
    let verdict = |response: Value| {
        let mut reader = Reader::new().with_tools(tools.clone());
        reader.push(response.to_string()).unwrap();
        codes(reader.finish().issues())
    };
    let crm = json!({"type": "namespace", "name": "crm", "tools": [tool("list", "integer")]});
    let found = json!({"type": "tool_search_output", "execution": "server", "tools": [tool("clock", "integer"), tool("pay", "string"), tool("odd", "dict"), crm]});
    for (namespace, name, n, expected) in [
        (None, "clock", json!(1), vec![]),
        (Some("clock"), "clock", json!("1"), vec![TypeMismatch]),
        (Some("crm"), "list", json!(1), vec![]),
        (Some("crm"), "clock", json!(1), vec![UnknownFunction]),
        (None, "pay", json!("1"), vec![TypeMismatch]),
        (None, "odd", json!(1), vec![ToolBroken]),
        (None, "other", json!(1), vec![UnknownFunction]),
    ] {
        let call = json!({"type": "function_call", "call_id": "c", "namespace": namespace, "name": name, "arguments": json!({"n": n}).to_string()});
        assert_eq!(
            verdict(json!({"object": "response", "status": "completed", "output": [found, call]})),
            expected,
            "{call}"
        );
    }
    let found = json!({"type": "tool_search_tool_result", "content": {"tool_references": [{"tool_name": "clock"}, {"tool_name": "pay"}]}});
    for (name, expected) in [("clock", vec![]), ("pay", vec![TypeMismatch]), ("other", vec![UnknownFunction])]
    {
        let call = json!({"type": "tool_use", "id": "c", "name": name, "input": {"n": "1"}});
        assert_eq!(
            verdict(
                json!({"type": "message", "role": "assistant", "stop_reason": "tool_use", "content": [found, call]})
            ),
            expected,
            "{name}"
        );
    }
}

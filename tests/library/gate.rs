use jsofar::Code::*;
use jsofar::{Dialect, Document, Reader, Schema, Tools};
use serde_json::{Value, json};

use crate::support::schemas::names_of;
use crate::support::wire::*;

fn booking() -> Value {
    json!({"type": "object", "required": ["room"], "additionalProperties": false, "properties": {
        "room": {"type": "string", "enum": ["attic", "cellar"]},
        "nights": {"anyOf": [{"type": "integer", "minimum": 1}, {"type": "null"}]},
        "view": {"anyOf": [{"const": "sea"}, {"const": "yard"}]},
        "code": {"pattern": "^[A-Z]+$"}}})
}

fn issues(tools: &Tools, name: &str, text: &str) -> Vec<String> {
    let mut reader = Reader::new().with_tools(tools.clone());
    reader.push(sse(&chat_events(name, text, 3, End::Clean))).unwrap();
    let mut issues: Vec<String> = reader.finish().issues().iter().map(ToString::to_string).collect();
    assert_eq!(reader.state().get(name).is_some(), issues.is_empty(), "a refused call is rolled back");
    issues.sort();
    issues
}

#[test]
fn every_issue_is_listed_with_its_call_path_and_detail() {
    let tools = Tools::new(&json!({"book": booking(), "rest": {}})).unwrap();
    let cases: &[(_, _, &[&str])] = &[
        ("book", r#"{"room": "attic", "nights": 2.0}"#, &[]),
        ("rest", " ", &[]),
        ("cook", "{}", &["UNKNOWN_FUNCTION in cook: there is no such tool; the tools are: book, rest"]),
        ("book", " ", &[r#"EMPTY_ARGUMENTS in book: no arguments came: the required key "room" is missing"#]),
        ("book", "[]", &["ARGUMENTS_NOT_OBJECT in book: expected a JSON object, got an array"]),
        (
            "book",
            r#"{"nights": "2", "pets": 1}"#,
            &[
                r#"MISSING_REQUIRED in book at /room: the required key "room" is missing"#,
                r#"SCHEMA_VIOLATION in book at /pets: the key "pets" is not allowed"#,
                r#"TYPE_MISMATCH in book at /nights: expected integer or null, got the string "2""#,
            ],
        ),
        (
            "book",
            r#"{"room": "porch\u001b", "nights": 0, "view": "sky", "code": "x"}"#,
            &[
                r#"ENUM_MISMATCH in book at /room: expected one of "attic", "cellar", got the string "porch\u001b""#,
                r#"ENUM_MISMATCH in book at /view: expected one of "sea", "yard", got the string "sky""#,
                r#"SCHEMA_VIOLATION in book at /code: the string "x" does not match "^[A-Z]+$""#,
                "SCHEMA_VIOLATION in book at /nights: the number 0 is less than the minimum of 1",
            ],
        ),
    ];
    for (name, text, expected) in cases {
        assert_eq!(issues(&tools, name, text), *expected);
    }
    assert_eq!(issues(&tools, "cook", "{x").len(), 2);
}

#[test]
fn merged_calls_look_like_one_too_few() {
    let body = sse(&[
        call(Dialect::OpenAiChat, 0, "f", &[r#"{"a":1}"#, r#"{"a":2}"#]),
        ending(Dialect::OpenAiChat, End::Clean),
    ]
    .concat());
    assert_eq!(
        codes(read_with(body, || Reader::new().with_expected_calls(2)).issues()),
        [ArgumentsNotJson, CallCountMismatch]
    );
}

#[test]
fn the_message_for_a_model_stays_short() {
    let schema = Schema::new(&json!({"items": {"type": "null"}})).unwrap();
    let value = Document::try_from(&json!(vec!["x".repeat(5000); 100])).unwrap();
    let issues = schema.check(value.value()).unwrap_err();
    let message = issues.to_string();
    assert!(issues.len() == 100 && message.len() < 3000 && message.ends_with("\nand 80 more"), "{message}");
}

#[test]
fn tools_are_read_as_users_have_them() {
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    let chat = json!([{"type": "function", "function": {"name": "f", "parameters": schema}}]);
    let mcp = json!({"tools": [{"name": "f", "inputSchema": schema}]});
    let gemini = json!({"type": "OBJECT", "properties": {"n": {"type": "INTEGER"}}});
    for declaration in [
        json!({"f": schema}),
        json!({"f": schema, "tools": {}, "name": {}, "type": true}),
        json!({"model": "m", "messages": [], "tools": chat}),
        json!({"model": "m", "functions": [{"name": "f", "parameters": schema}]}),
        json!([{"type": "function", "name": "f", "parameters": schema}, {"type": "web_search"}]),
        json!([{"type": "namespace", "name": "n", "tools": [{"type": "function", "name": "f", "parameters": schema}]}]),
        json!([{"name": "f", "input_schema": schema}, {"type": "bash_20250124", "name": "bash"}]),
        json!([{"functionDeclarations": [{"name": "f", "parameters": gemini}], "codeExecution": null}, {"googleSearch": {}}]),
        json!({"contents": [], "config": {"tools": [{"function_declarations": [{"name": "f", "parameters_json_schema": schema}]}]}}),
        json!({"name": "f", "parameters": gemini}),
        json!({"jsonrpc": "2.0", "id": 1, "result": mcp}),
        mcp,
        chat,
    ] {
        let tools = Tools::new(&declaration).unwrap();
        assert_eq!(
            (issues(&tools, "f", r#"{"n": 1}"#).len(), issues(&tools, "f", r#"{"n": "1"}"#).len()),
            (0, 1),
            "{declaration}"
        );
    }
    let built_in = Tools::new(
        &json!([{"type": "bash_20250124", "name": "bash"}, {"type": "web_search"}, {"googleSearch": {}}]),
    )
    .unwrap();
    assert_eq!(names_of(&built_in), "bash, googleSearch, web_search");
    assert!(issues(&built_in, "bash", r#"{"any": 1}"#).is_empty());
    assert_eq!(names_of(&Tools::new(&json!({"model": "m", "messages": []})).unwrap()), "none");
}

#[test]
fn geminis_schemas_mean_what_gemini_means() {
    let parameters = json!({"type": "object", "required": null, "defs": {"id": {"type": "INTEGER", "enum": ["101"]}}, "properties": {
        "max_items": {"type": "ARRAY", "max_items": "1", "items": {"type": "STRING", "enum": ["a"], "nullable": true}},
        "either": {"type": "TYPE_UNSPECIFIED", "any_of": [{"ref": "#/defs/id"}, {"type": "BOOLEAN"}]}}});
    let tools =
        Tools::new(&json!([{"functionDeclarations": [{"name": "f", "parameters": parameters}]}])).unwrap();
    let fits = |text: &str| issues(&tools, "f", text).is_empty();
    assert!(
        fits(r#"{"max_items": [null], "either": 101}"#) && fits(r#"{"max_items": ["a"], "either": true}"#)
    );
    assert!(
        ![r#"{"max_items": ["a", "a"]}"#, r#"{"max_items": ["b"]}"#, r#"{"either": 102}"#, "[]"]
            .into_iter()
            .any(fits)
    );
}

#[test]
fn a_broken_declaration_names_its_tool() {
    for declaration in [
        json!({"f": {"type": "strng"}}),
        json!({"f": {"$ref": "#/missing"}}),
        json!([{"name": "f", "parameters": {}}, {"name": "f", "parameters": {"type": "object"}}]),
    ] {
        let error = Tools::new(&declaration).unwrap().broken()[0].clone();
        assert!(error.to_string().starts_with("tool \"f\": "), "{error}");
    }
    for text in ["3", "[1]", r#"[{"type": "function"}]"#, r#"[{"description": "x"}]"#, "{"] {
        assert!(text.parse::<Tools>().is_err(), "{text}");
    }
}

#[test]
fn a_reference_reaches_neither_disk_nor_network() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let file = concat!("file://", env!("CARGO_MANIFEST_DIR"), "/benches/workloads/small.json");
    for target in [file.to_owned(), format!("http://{}/schema", listener.local_addr().unwrap())] {
        assert!(Schema::new(&json!({"$ref": target})).is_err());
    }
    assert!(listener.accept().is_err());
}

#[test]
fn compiled_tools_are_shared_between_threads() {
    let tools = Tools::new(&json!({"book": booking()})).unwrap();
    std::thread::scope(|scope| {
        let threads =
            ["{}", r#"{"room": "attic"}"#].map(|text| scope.spawn(|| issues(&tools, "book", text).len()));
        assert_eq!(threads.map(|thread| thread.join().unwrap()), [1, 0]);
    });
}

#[test]
fn a_schema_passes_no_value_that_is_cut_off() {
    let mut parser = jsofar::Parser::new();
    parser.push(r#"{"path": "/home/u"#).unwrap();
    let issues = jsofar::Schema::new(&json!({})).unwrap().check(parser.value().unwrap()).unwrap_err();
    assert_eq!(issues[0].cause(), Some(jsofar::Cause::CutOff));
}

#[test]
fn a_union_names_the_faults_under_the_alternative_whose_tag_fits() {
    let variant =
        |tag: &str, required: &[&str]| json!({"properties": {"k": {"const": tag}}, "required": required});
    let schema =
        jsofar::Schema::new(&json!({"items": {"oneOf": [variant("a", &[]), variant("b", &["x", "y"])]}}))
            .unwrap();
    let value: jsofar::Document = r#"[{"k": "b"}]"#.parse().unwrap();
    assert_eq!(
        schema.check(value.value()).unwrap_err().to_string(),
        "SCHEMA_VIOLATION at /0: it fits no alternative; for the nearest one: \
         at /0/x, the required key \"x\" is missing; at /0/y, the required key \"y\" is missing"
    );
}

#[test]
fn a_call_with_no_arguments_is_empty_in_every_dialect() {
    for dialect in DIALECTS {
        let tools = jsofar::Tools::new(&json!({"f": {"required": ["a"]}})).unwrap();
        let body = sse(&[call(dialect, 0, "f", &[]), ending(dialect, End::Clean)].concat());
        assert_eq!(
            outcomes(&read_with(body, || Reader::new().with_tools(tools.clone()))),
            ["f EMPTY_ARGUMENTS"]
        );
    }
}

#[test]
fn a_call_is_checked_against_its_own_namespace_which_it_keeps() {
    let space = |name: &str, key: &str| json!({"type": "namespace", "name": name, "tools": [{"name": "f", "parameters": {"required": [key]}}]});
    let tools = Tools::new(&json!([space("a", "x"), space("b", "y")])).unwrap();
    let item = |namespace: &str| json!({"type": "function_call", "call_id": namespace, "name": "f", "namespace": namespace, "arguments": r#"{"x":1}"#});
    let body = sse(&[
        json!({"type": "response.completed", "response": {"output": [item("a"), item("b"), item("c")]}}),
    ]);
    let turn = read_with(body, || Reader::new().with_tools(tools.clone()));
    assert_eq!(outcomes(&turn), [r#"f {"x":1}"#, "f MISSING_REQUIRED", "f UNKNOWN_FUNCTION"]);
    assert_eq!(turn.calls().next().unwrap().namespace(), Some("a"));
    assert_eq!(json!(turn)["calls"][1]["namespace"], "b");
    assert_eq!(json!(turn.history())[2]["namespace"], "c");
}

#[test]
fn a_call_left_in_the_text_or_the_thinking_is_only_a_warning() {
    let tools: Tools = r#"{"dock": {}}"#.parse().unwrap();
    for (prose, is_call) in [
        ("So: <tool_call>{}", true),
        ("<|channel|>commentary to=functions.dock", true),
        ("```json\n{\"name\": \"dock\", \"parameters\": {}}\n```", true),
        (r#"[{"type": "function", "function": {"name": "dock", "arguments": "{}"}}]"#, true),
        (r#"{"name": "Ada", "arguments": {}}"#, false),
        (r#"{"name": "dock", "length": 40}"#, false),
    ] {
        for (dialect, is_thinking) in DIALECTS.into_iter().zip([false, true, false, true]) {
            let events =
                prose.chars().map(|letter| text(dialect, &letter.to_string(), is_thinking)).collect();
            let turn = read_with(sse(&[events, ending(dialect, End::Clean)].concat()), || {
                Reader::new().with_tools(tools.clone())
            });
            assert_eq!(
                (codes(turn.warnings()).contains(&CallInText), turn.calls().count()),
                (is_call, 0),
                "{prose}"
            );
        }
    }
}

#[test]
fn tool_names_leave_the_schemas_on_in_either_order() {
    let tools = || r#"{"pay": {"required": ["amount"]}, "hidden": {}}"#.parse::<Tools>().unwrap();
    let names = ["pay", "own"];
    let dialect = Dialect::OpenAiChat;
    let calls = ["pay", "own", "hidden"]
        .into_iter()
        .zip(0..)
        .flat_map(|(name, index)| text_call(dialect, index, name));
    let body = sse(&[calls.collect(), ending(dialect, End::Clean)].concat());
    for turn in [
        read_with(&body, || Reader::new().with_tools(tools()).with_tool_names(names)),
        read_with(&body, || Reader::new().with_tool_names(names).with_tools(tools())),
    ] {
        assert_eq!(
            outcomes(&turn),
            ["pay MISSING_REQUIRED", r#"own {"text":"ab"}"#, "hidden UNKNOWN_FUNCTION"]
        );
    }
}

#[test]
fn hugging_faces_and_interactions_declarations_are_read() {
    let schema = json!({"type": "object", "required": ["n"]});
    for tools in [
        json!([{"type": "function", "function": {"name": "f", "arguments": schema}}]),
        json!({"agent": "a", "input": "Hi", "tools": [{"type": "google_search"}, {"type": "function", "name": "f", "parameters": schema}]}),
    ] {
        let body = sse(&chat_events("f", "{\"m\": 1}", 9, End::Clean));
        let turn = read_with(body, || Reader::new().with_tools(Tools::new(&tools).unwrap()));
        assert_eq!(outcomes(&turn), ["f MISSING_REQUIRED"]);
    }
}

use jsofar::{Change, DuplicateKeys, Mirror, Options, Parser, Segment, check_prefix};
use serde_json::json;

fn parser(text: &str) -> Parser {
    let mut parser = Parser::with_options(Options::new().duplicate_keys(DuplicateKeys::Last));
    parser.push(text).unwrap();
    parser
}

fn describe(change: Change<'_>) -> String {
    match change {
        Change::Added { path, value, .. } => format!("add {path} {value}"),
        Change::Replaced { path, value, .. } => format!("replace {path} {value}"),
        Change::Appended { path, text, .. } => format!("append {path} {text}"),
        Change::Completed { path, .. } => format!("complete {path}"),
        other => format!("{other:?}"),
    }
}

#[test]
fn lookups_by_key_index_and_pointer() {
    let parser = parser(r#"{"a/b": {"~1": [10, [-2], 1.50]}, "": null, "ok": true, "s": "hé"#);
    let root = parser.value().unwrap();
    let list = root.pointer("/a~1b/~01").unwrap();
    assert_eq!(list.at(0).unwrap().as_u64(), Some(10));
    assert_eq!(list.pointer("/1/0").unwrap().as_i64(), Some(-2));
    let last = list.last().unwrap();
    assert_eq!(
        (last.as_number_str(), last.as_f64(), last.as_i64(), last.as_str()),
        (Some("1.50"), Some(1.5), None, None)
    );
    assert!(root.pointer("/").unwrap().is_null() && !root.is_null());
    assert_eq!((root.get("ok").unwrap().as_bool(), root.as_bool()), (Some(true), None));
    assert_eq!((root.get("s").unwrap().len(), root.get("s").unwrap().is_complete()), (3, false));
    for missing in ["/01", "/+1", "/-", "/3", "0", "/0/0"] {
        assert!(list.pointer(missing).is_none(), "{missing}");
    }
    assert!(list.get("0").is_none() && root.at(0).is_none() && !root.is_empty());
    assert_eq!(root.entries().map(|(key, _)| key).collect::<Vec<_>>(), ["a/b", "", "ok", "s"]);
}

#[test]
fn the_alternate_form_indents() {
    let parser = parser(r#"{"z": [1, {}], "a": []"#);
    assert_eq!(
        format!("{:#}", parser.value().unwrap()),
        "{\n  \"z\": [\n    1,\n    {}\n  ],\n  \"a\": []\n}"
    );
}

#[test]
fn changes_come_in_document_order() {
    let mut parser = parser(r#"{"a": ["x"#);
    let mark = parser.mark();
    parser.push(r#"y", {"b": 1}], "a": t"#).unwrap();
    let changes: Vec<_> = parser.changes_since(mark).map(describe).collect();
    let expected = [
        "append /a/0 y",
        "complete /a/0",
        r#"add /a/1 {"b":1}"#,
        "complete /a/1/b",
        "complete /a/1",
        "complete /a",
        "replace /a true",
    ];
    assert_eq!(changes, expected);
}

#[test]
fn a_field_has_changes_of_its_own() {
    let mut parser = parser(r#"{"a": ["x"#);
    let mark = parser.value().unwrap().get("a").unwrap().mark();
    parser.push(r#""], "b": [2]"#).unwrap();
    let root = parser.value().unwrap();
    let changes = |key| root.get(key).unwrap().changes_since(mark).map(describe).collect::<Vec<_>>();
    assert_eq!(changes("a"), ["complete /0", "complete "]);
    assert_eq!(changes("b"), ["Restarted", "add  [2]", "complete /0", "complete "]);
}

#[test]
fn a_path_compares_with_a_pointer() {
    let mut parser = parser(r#"{"a/b": ["#);
    let mark = parser.mark();
    parser.push("[").unwrap();
    let Some(Change::Added { path, .. }) = parser.changes_since(mark).next() else { panic!() };
    assert!(path == "/a~1b/0" && path != "/a~1b" && path != "/a~1b/00" && path != "/a/b/0");
    assert_eq!(path.last(), Some(Segment::Index(0)));
}

#[test]
fn marks_and_mirrors_start_over_on_another_parser_or_a_diverged_clone() {
    let mut original = parser(r#"["a"#);
    let mut clone = original.clone();
    original.push("b").unwrap();
    clone.push("cd").unwrap();
    let mut mirror = Mirror::new();
    mirror.update(&original);
    assert_eq!(mirror.update(&clone), Some(&json!(["acd"])));
    assert_eq!(
        clone.changes_since(original.mark()).map(describe).collect::<Vec<_>>(),
        ["Restarted", r#"add  ["acd"]"#]
    );
    assert_eq!(mirror.update(&Parser::new()), None);
    assert_eq!(Parser::new().changes_since(original.mark()).map(describe).collect::<Vec<_>>(), ["Restarted"]);
}

#[test]
fn the_completed_view_leaves_out_the_open_tail() {
    for (text, expected) in [
        (r#"{"a": ["x", "y"#, Some(r#"{"a":["x"]}"#)),
        (r#"{"a": 1, "b": [{"c": tr"#, Some(r#"{"a":1}"#)),
        (r#"{"a": [], "b": {"#, Some(r#"{"a":[]}"#)),
        (r#"{"a": "old", "a": "ne"#, Some(r#"{"a":"old"}"#)),
        ("[", Some("[]")),
        (r#""x"#, None),
    ] {
        assert_eq!(
            parser(text).value().unwrap().completed().map(|value| value.to_string()).as_deref(),
            expected
        );
    }
}

#[test]
fn the_prefix_check_names_the_first_difference() {
    for (earlier, later, expected) in [
        (json!({"a": "x", "b": []}), json!({"a": "xy", "b": [1], "c": 2}), None),
        (json!([{"a": "x"}]), json!([{"a": "xy", "b": 1}, 2]), None),
        (json!({"a/b": "xy"}), json!({"a/b": "x"}), Some("/a~1b")),
        (json!({"a": 1}), json!({}), Some("/a")),
        (json!(["x", "y"]), json!(["xx", "y"]), Some("/0")),
        (json!([[1], 2]), json!([[1, 1], 2]), Some("/0/1")),
        (json!([{}, 2]), json!([{"k": 1}, 2]), Some("/0/k")),
        (json!([1, 2]), json!([1]), Some("/1")),
        (json!(null), json!({}), Some("")),
    ] {
        assert_eq!(
            check_prefix(&earlier, &later).err().as_ref().map(|error| error.pointer()),
            expected,
            "{earlier}"
        );
    }
}

#[test]
fn a_finished_array_is_a_prefix_of_itself() {
    assert!(jsofar::check_prefix(&json!([[1], 2]), &json!([[1], 2, 3])).is_ok());
}

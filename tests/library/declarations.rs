use jsofar::Code::{self, *};
use jsofar::{SchemaError, Tools};
use serde_json::{Value, json};

use crate::support::schemas::{issues_of_call, names_of};
use crate::support::wire::codes;

fn counted() -> Value {
    json!({"type": "object", "properties": {"n": {"type": "integer"}}})
}

/// The codes of a call to `name` or `namespace.name`.
fn verdict(tools: &Tools, called: &str, arguments: Value) -> Vec<Code> {
    let (namespace, name) =
        called.split_once('.').map_or((None, called), |(space, name)| (Some(space), name));
    codes(&issues_of_call(tools, namespace, name, &arguments.to_string()))
}

fn tool_of(error: &SchemaError) -> Option<String> {
    Some(error.to_string().strip_prefix("tool \"")?.split_once('"')?.0.to_owned())
}

#[test]
fn the_schema_is_read_where_frameworks_put_it() {
    let schema = counted();
    let bedrock = json!({"tools": [
        {"toolSpec": {"name": "f", "inputSchema": {"json": schema}}},
        {"cachePoint": {"type": "default"}},
        {"systemTool": {"name": "grounding"}}]});
    let loading = |kind: &str| {
        json!({"model": "m", "tools": [{"type": "function", "name": "f", "parameters": {"required": ["old"]}}],
            "input": [{"role": "user"}, {"type": kind, "tools": [{"type": "function", "name": "f", "parameters": schema}]}]})
    };
    for declaration in [
        json!({"f": {"description": "d", "inputSchema": schema, "outputSchema": {"type": "string"}}}),
        json!({"f": {"type": "function", "inputSchema": {"jsonSchema": schema}}}),
        json!({"f": {"parameters": schema}}),
        json!({"f": {"type": "function", "function": {"name": "f", "parameters": schema}}}),
        json!({"f": {"properties": {"n": {"type": "integer"}, "parameters": {"type": "string"}}}}),
        json!({"tools": {"f": {"inputSchema": schema}}}),
        json!([{"f": schema}]),
        json!([{"name": "f", "schema": schema}]),
        json!([{"name": "f", "params_json_schema": schema}]),
        json!([{"name": "f", "args_schema": schema}]),
        json!([{"name": "f", "parameters": {}, "inputSchema": schema}]),
        json!([{"type": "function", "function": {"name": "f"}, "parameters": schema}]),
        json!([{"name": "f", "parameter_definitions": {"n": {"type": "int", "required": true}}}]),
        json!({"modelId": "m", "messages": [], "toolConfig": bedrock}),
        json!({"toolConfig": bedrock}),
        bedrock["tools"][0].clone(),
        loading("additional_tools"),
        loading("tool_search_output"),
        json!({"messages": [{"content": [{"type": "tool_addition", "tool": {"definition": {"name": "f", "input_schema": schema}}}]}]}),
    ] {
        let tools = Tools::new(&declaration).unwrap_or_else(|error| panic!("{declaration}: {error}"));
        assert_eq!(verdict(&tools, "f", json!({"n": 1})), [], "{declaration}");
        assert_eq!(verdict(&tools, "f", json!({"n": "1"})), [TypeMismatch], "{declaration}");
    }
    assert_eq!(names_of(&Tools::new(&bedrock).unwrap()), "f, grounding");
}

#[test]
fn a_schema_that_is_not_read_is_an_error_that_names_the_tool() {
    let schema = counted();
    for mut entry in [
        json!({"shape": schema}),
        json!({"shape": schema.to_string()}),
        json!({"spec": {"versions": [{"input": {"required": ["n"]}}]}}),
        json!({"args": {"n": {"type": "integer"}}}),
        json!({"args": {"n": "int"}}),
        json!({"parameters": {"type": "object", "properties": {}}, "shape": schema}),
        json!({"parameters": schema.to_string()}),
        json!({"parameters": [{"name": "n", "type": "number"}]}),
        json!({"parameters": {"name": {"type": "string"}}}),
        json!({"parameters": {"id": {"type": "integer"}}}),
        json!({"parameters": {"type": "object", "shape": schema}}),
        json!({"inputSchema": {"json": schema.to_string()}}),
        json!({"inputSchema": {"_def": {"typeName": "ZodObject"}}}),
        json!({"parameter_definitions": {"n": {"type": "Decimal"}}}),
    ] {
        let map = json!({"f": entry});
        entry["name"] = json!("f");
        for declaration in [map, json!([entry]), json!([{"type": "function", "function": entry}])] {
            let tools = Tools::new(&declaration).unwrap();
            assert_eq!(tool_of(&tools.broken()[0]).unwrap(), "f", "{declaration}");
            assert_eq!(verdict(&tools, "f", json!({})), [ToolBroken]);
        }
    }
    for declaration in [
        json!([{"name": "f", "type": "object", "properties": {"n": {}}}]),
        json!({"f": {"name": {"type": "string"}}}),
        json!({"f": {"title": {"type": "string"}}}),
    ] {
        assert_eq!(tool_of(&Tools::new(&declaration).unwrap().broken()[0]).unwrap(), "f");
    }
    let request = json!({"model": "m", "extra": {"skills": [{"name": "f", "parameters": schema}]}});
    let error = Tools::new(&request).unwrap_err().to_string();
    assert!(error.starts_with("the schema of \"f\" at /extra/skills/0/parameters is not read"), "{error}");
    assert!(Tools::new(&schema).is_err());
}

#[test]
fn what_is_no_schema_for_arguments_raises_no_alarm() {
    let schema = counted();
    for mut entry in [
        json!({"description": "string", "strict": true, "tags": ["object"]}),
        json!({"outputSchema": schema, "output_schema": schema, "response": schema, "responseJsonSchema": schema}),
        json!({"input_examples": [{"type": "object"}], "annotations": {"type": "string"}, "_meta": {"ui": schema}}),
        json!({"type": "custom", "format": {"type": "grammar", "syntax": "lark", "definition": "start: INT"}}),
        json!({"parameters": {"type": "object", "properties": {}, "title": "F", "x-order": []}}),
        json!({"parameters": null, "cache_control": {"type": "ephemeral"}}),
    ] {
        let map = json!({"f": entry});
        entry["name"] = json!("f");
        for declaration in [map, json!([entry])] {
            let tools = Tools::new(&declaration).unwrap_or_else(|error| panic!("{declaration}: {error}"));
            assert_eq!(verdict(&tools, "f", json!({"n": "1"})), []);
        }
    }
    for declaration in [
        json!({"model": "m", "messages": [{"content": schema.to_string()}], "response_format": {"json_schema": {"schema": schema}}}),
        json!({"model": "m", "input": "hi", "text": {"format": {"schema": schema}}}),
        json!({"contents": [], "generationConfig": {"responseSchema": schema}, "toolConfig": {"functionCallingConfig": {}}}),
        json!([{"type": "web_search", "parameters": {"engine": "any"}}]),
        json!([{"type": "file_search", "filters": {"type": "eq", "key": "kind", "value": "object"}}]),
        json!([{"googleSearch": {"timeRangeFilter": {"startTime": "2020"}}}]),
    ] {
        assert_eq!(Tools::new(&declaration).unwrap().broken(), [], "{declaration}");
    }
}

#[test]
fn nullable_allows_null_and_nothing_else() {
    for (mut property, fitting) in [
        (json!({"type": "integer"}), json!(1)),
        (json!({"type": ["integer", "null"]}), json!(1)),
        (json!({"type": "string", "enum": ["a"]}), json!("a")),
        (json!({"const": 1}), json!(1)),
        (json!({"$ref": "#/$defs/count"}), json!(1)),
        (json!({"allOf": [{"$ref": "#/$defs/count"}]}), json!(1)),
        (json!({"anyOf": [{"type": "integer"}]}), json!(1)),
        (json!({"oneOf": [{"type": "integer"}, {"type": "array"}]}), json!(1)),
    ] {
        property["nullable"] = json!(true);
        let parameters =
            json!({"$defs": {"count": {"type": "integer"}}, "properties": {"default": {"items": property}}});
        let tools = Tools::new(&json!([{"name": "f", "parameters": parameters}])).unwrap();
        assert_eq!(verdict(&tools, "f", json!({"default": [null, fitting]})), [], "{property}");
        assert_ne!(verdict(&tools, "f", json!({"default": ["b"]})), [], "{property}");
    }
    let tools = Tools::new(&json!({"f": {"properties": {
        "nullable": true,
        "never": {"type": "integer", "nullable": false},
        "data": {"const": {"type": "a", "nullable": true}},
        "outer": {"type": "object", "nullable": true, "properties": {"n": {"type": "integer"}}},
        "inner": {"$ref": "#/properties/outer/properties/n"}}}}))
    .unwrap();
    assert_eq!(verdict(&tools, "f", json!({"data": {"type": "a", "nullable": true}, "outer": null})), []);
    assert_eq!(verdict(&tools, "f", json!({"never": null, "inner": null})), [TypeMismatch, TypeMismatch]);
}

#[test]
fn a_broken_declaration_costs_only_its_own_tool() {
    let tools = Tools::new(&json!([
        {"name": "f", "parameters": counted()},
        {"name": "g", "parameters": {"type": "dict"}},
        {"name": "h", "parameters": counted()},
        {"name": "h"},
        {"description": "no name"},
        7]))
    .unwrap();
    let broken: Vec<_> = tools.broken().iter().map(tool_of).collect();
    assert_eq!(broken, [None, None, Some("g".into()), Some("h".into())]);
    let verdicts = ["f", "g", "h"].map(|name| verdict(&tools, name, json!({"n": 1})));
    assert_eq!(verdicts, [vec![], vec![ToolBroken], vec![ToolBroken]]);
    assert_eq!(verdict(&tools, "f", json!({"n": "1"})), [TypeMismatch]);
    let message = issues_of_call(&tools, None, "g", "{}").to_string();
    assert!(message.starts_with("TOOL_BROKEN in g: ") && message.contains("dict"), "{message}");
}

#[test]
fn a_call_is_checked_against_the_tool_of_its_own_namespace() {
    let needing =
        |name: &str, key: &str| json!({"type": "function", "name": name, "parameters": {"required": [key]}});
    let tools = Tools::new(&json!([
        {"type": "namespace", "name": "a", "tools": [needing("f", "a"), needing("g", "a"), needing("h", "a")]},
        {"type": "namespace", "name": "b", "tools": [needing("f", "b")]},
        needing("h", "top")]))
    .unwrap();
    assert_eq!(names_of(&tools), "a.f, b.f, a.g, h, a.h");
    for (called, key) in [("a.f", "a"), ("b.f", "b"), ("g", "a"), ("a.h", "a"), ("h", "top"), ("h.h", "top")]
    {
        assert_eq!(verdict(&tools, called, json!({key: 1})), [], "{called}");
        assert_eq!(verdict(&tools, called, json!({"other": 1})), [MissingRequired], "{called}");
    }
    for called in ["f", "c.f", "b.g", "b.h", "g.g"] {
        assert_eq!(verdict(&tools, called, json!({"a": 1, "b": 1, "top": 1})), [UnknownFunction], "{called}");
    }
}

#[test]
fn built_in_tools_declare_their_enabled_members() {
    let anthropic = json!([
        {"type": "computer_toolset_20260801", "configs": {"zoom": {"enabled": false}}},
        {"type": "browser_toolset_20260801", "configs": {"read_console": {"enabled": true}}}]);
    let gemini = json!([{
        "computer_use": {"environment": "ENVIRONMENT_BROWSER", "excluded_predefined_functions": ["drag_and_drop"]},
        "function_declarations": [{"name": "search", "parameters": counted()}]}]);
    let cases: [(_, &[_], &[_]); 3] = [
        (
            &anthropic,
            &["computer.left_click", "browser.zoom", "browser.read_console", "navigate"],
            &["computer.zoom", "computer.navigate", "browser.javascript_exec", "left_click"],
        ),
        (&gemini, &["click_at", "take_screenshot"], &["drag_and_drop", "open_app", "fly"]),
        (&json!([{"computerUse": {"environment": "ENVIRONMENT_MOBILE"}}]), &["open_app"], &[]),
    ];
    for (declaration, known, unknown) in cases {
        let tools = Tools::new(declaration).unwrap();
        known.iter().for_each(|name| assert_eq!(verdict(&tools, name, json!({})), [], "{name}"));
        unknown
            .iter()
            .for_each(|name| assert_eq!(verdict(&tools, name, json!({})), [UnknownFunction], "{name}"));
    }
    assert_eq!(verdict(&Tools::new(&gemini).unwrap(), "search", json!({"n": "1"})), [TypeMismatch]);
}

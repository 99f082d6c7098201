//! OpenAPI's `nullable` as JSON Schema.

use serde_json::{Map, Value, json};

/// Their values are instances, in which `nullable` is a key like any other.
const DATA: [&str; 5] = ["const", "default", "enum", "example", "examples"];
/// Their keys are names, not keywords.
const SCHEMAS_BY_NAME: [&str; 6] =
    ["$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"];
/// They can refuse `null`, and have no list to add it to.
const CLOSED_TO_NULL: [&str; 10] =
    ["$dynamicRef", "$recursiveRef", "$ref", "allOf", "const", "else", "if", "not", "oneOf", "then"];

/// Unknown keywords are entered too, since a `$ref` may point into them.
pub(super) fn to_json_schema(schema: &mut Value) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(to_json_schema),
        Value::Object(keywords) => {
            for (key, value) in keywords.iter_mut().filter(|(key, _)| !DATA.contains(&key.as_str())) {
                match value {
                    Value::Object(named) if SCHEMAS_BY_NAME.contains(&key.as_str()) => {
                        named.values_mut().for_each(to_json_schema)
                    }
                    other => to_json_schema(other),
                }
            }
            if keywords.get("nullable") == Some(&Value::Bool(true)) {
                keywords.remove("nullable");
                allow_null(keywords);
            }
        }
        _ => {}
    }
}

/// Moves as little as it can, so that a `$ref` into the schema still finds its target.
fn allow_null(keywords: &mut Map<String, Value>) {
    if let Some(name @ Value::String(_)) = keywords.get_mut("type") {
        *name = json!([name.take()]);
    }
    for (key, null) in [("type", json!("null")), ("enum", Value::Null), ("anyOf", json!({"type": "null"}))] {
        if let Some(list) =
            keywords.get_mut(key).and_then(Value::as_array_mut).filter(|list| !list.contains(&null))
        {
            list.push(null);
        }
    }
    let closed: Map<_, _> = CLOSED_TO_NULL.iter().filter_map(|key| keywords.remove_entry(*key)).collect();
    if !closed.is_empty() {
        keywords.insert("allOf".to_owned(), json!([{"anyOf": [closed, {"type": "null"}]}]));
    }
}

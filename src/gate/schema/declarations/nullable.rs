//! OpenAPI's `nullable` as JSON Schema.

use serde_json::{Map, Value, json};

use crate::gate::schema::subschemas;

/// They can refuse `null`, and have no list to add it to.
const CLOSED_TO_NULL: [&str; 10] =
    ["$dynamicRef", "$recursiveRef", "$ref", "allOf", "const", "else", "if", "not", "oneOf", "then"];

pub(super) fn to_json_schema(schema: &mut Value) {
    let Value::Object(root) = schema else { return };
    subschemas::for_all(root, &mut |keywords| {
        if keywords.get("nullable") == Some(&Value::Bool(true)) {
            keywords.remove("nullable");
            allow_null(keywords);
        }
    });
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

//! What the keywords at the root of a schema can do to a call, whose arguments are an object.

use serde_json::Value;

/// Those that can refuse an object, besides `type`.
const ASSERTIONS: [&str; 21] = [
    "$dynamicRef",
    "$recursiveRef",
    "$ref",
    "additionalProperties",
    "allOf",
    "anyOf",
    "const",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "enum",
    "if",
    "maxProperties",
    "minProperties",
    "not",
    "oneOf",
    "patternProperties",
    "properties",
    "propertyNames",
    "required",
    "unevaluatedProperties",
];

/// Those that describe, or that concern other types, and can hold a string or a container.
const OTHERS: [&str; 26] = [
    "$anchor",
    "$comment",
    "$defs",
    "$dynamicAnchor",
    "$id",
    "$schema",
    "$vocabulary",
    "additionalItems",
    "contains",
    "contentEncoding",
    "contentMediaType",
    "contentSchema",
    "default",
    "definitions",
    "description",
    "else",
    "examples",
    "format",
    "items",
    "pattern",
    "prefixItems",
    "propertyOrdering",
    "then",
    "title",
    "type",
    "unevaluatedItems",
];

pub(super) fn is_keyword(key: &str) -> bool {
    ASSERTIONS.contains(&key) || OTHERS.contains(&key)
}

/// Whether a keyword other than `type` asks anything of an object.
pub(super) fn asserts(key: &str, value: &Value) -> bool {
    let asks_nothing = match key {
        "additionalProperties" | "unevaluatedProperties" => *value == true || is_empty_object(value),
        "properties" => is_empty_object(value),
        "required" => value.as_array().is_some_and(Vec::is_empty),
        _ => false,
    };
    ASSERTIONS.contains(&key) && !asks_nothing
}

/// What is no schema at all counts too, so that it gets as far as the compiler's error.
pub(super) fn can_refuse(schema: &Value) -> bool {
    match schema {
        Value::Object(members) => {
            members.get("type").is_some_and(|kind| kind != "object")
                || members.iter().any(|(key, value)| asserts(key, value))
        }
        other => *other != true,
    }
}

fn is_empty_object(value: &Value) -> bool {
    value.as_object().is_some_and(|members| members.is_empty())
}

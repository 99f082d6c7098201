//! Gemini's OpenAPI-style schemas as JSON Schema.

use serde_json::{Map, Value};

/// Protobuf's JSON writes these 64-bit integers as strings.
const COUNTS: [&str; 6] =
    ["minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties"];

pub(super) fn to_json_schema(schema: &Value) -> Value {
    let Some(fields) = schema.as_object() else { return schema.clone() };
    let set_fields = fields.iter().filter(|(key, value)| !value.is_null() || *key == "const");
    let mut converted: Map<String, Value> =
        set_fields.filter_map(|(key, value)| convert_field(camel_case(key), value)).collect();
    // An enum of integers is declared with strings.
    if converted.get("type").is_some_and(|kind| kind == "integer" || kind == "number")
        && let Some(Value::Array(members)) = converted.get_mut("enum")
    {
        members.iter_mut().for_each(|member| *member = as_number(member));
    }
    Value::Object(converted)
}

fn convert_field(key: String, value: &Value) -> Option<(String, Value)> {
    let each_member = |members: &Map<String, Value>| {
        members.iter().map(|(name, schema)| (name.clone(), to_json_schema(schema))).collect()
    };
    Some(match (key.as_str(), value) {
        ("type", Value::String(name)) if name.eq_ignore_ascii_case("type_unspecified") => return None,
        ("type", Value::String(name)) => (key, name.to_ascii_lowercase().into()),
        ("properties", Value::Object(members)) => (key, each_member(members)),
        ("defs" | "$defs", Value::Object(members)) => ("$defs".to_owned(), each_member(members)),
        ("ref" | "$ref", Value::String(target)) => {
            ("$ref".to_owned(), target.replacen("#/defs/", "#/$defs/", 1).into())
        }
        ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(schemas)) => {
            (key, schemas.iter().map(to_json_schema).collect())
        }
        ("items" | "additionalProperties", _) => (key, to_json_schema(value)),
        (name, _) if COUNTS.contains(&name) => (key, as_number(value)),
        _ => (key, value.clone()),
    })
}

fn as_number(value: &Value) -> Value {
    value.as_str().and_then(|text| text.parse().ok()).map_or_else(|| value.clone(), Value::Number)
}

fn camel_case(key: &str) -> String {
    let mut words = key.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |mut joined, word| {
        let mut letters = word.chars();
        joined.extend(letters.next().map(|initial| initial.to_ascii_uppercase()).into_iter().chain(letters));
        joined
    })
}

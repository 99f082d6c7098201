//! Cohere's `parameter_definitions`, whose types are Python's, as JSON Schema.

use serde_json::{Map, Value, json};

use super::SchemaError;

pub(super) fn to_json_schema(definitions: &Value) -> Result<Value, SchemaError> {
    let definitions =
        definitions.as_object().ok_or_else(|| SchemaError::new("its parameter definitions are no object"))?;
    let mut properties = Map::new();
    for (name, definition) in definitions {
        let schema = definition["type"].as_str().and_then(schema_of_type).ok_or_else(|| {
            SchemaError::new(format!("the parameter \"{name}\" has the unknown type {}", definition["type"]))
        })?;
        properties.insert(name.clone(), schema);
    }
    let required: Vec<&String> =
        definitions.keys().filter(|name| definitions[*name]["required"] == true).collect();
    Ok(json!({"type": "object", "properties": properties, "required": required}))
}

/// Of a type such as `List[str]`, only the outer part is checked.
fn schema_of_type(python: &str) -> Option<Value> {
    let name = match python.split('[').next()?.trim().to_ascii_lowercase().as_str() {
        "str" | "string" => "string",
        "int" | "integer" => "integer",
        "float" | "number" => "number",
        "bool" | "boolean" => "boolean",
        "list" | "tuple" | "set" | "array" => "array",
        "dict" | "object" => "object",
        "any" => return Some(json!({})),
        _ => return None,
    };
    Some(json!({"type": name}))
}

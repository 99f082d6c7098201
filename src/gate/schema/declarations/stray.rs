//! Noticing a schema where none is read, which would leave calls unchecked in silence.

use serde_json::Value;

use super::{SchemaError, keywords};
use crate::json::push_pointer_key;

const TYPE_NAMES: [&str; 11] =
    ["object", "array", "string", "number", "integer", "boolean", "dict", "str", "int", "float", "bool"];
/// A key with one of these words in it holds no schema for arguments.
const UNRELATED_WORDS: [&str; 7] =
    ["output", "response", "result", "return", "example", "guided", "annotation"];
const UNRELATED_KEYS: [&str; 2] = ["format", "_meta"];

/// Fails if one of the fields of a declaration or a request is, or holds, a schema.
pub(super) fn refuse<'v>(fields: impl Iterator<Item = (&'v String, &'v Value)>) -> Result<(), SchemaError> {
    let mut found = fields.filter_map(|(key, value)| match value {
        _ if is_assertion(key, value) => Some(Stray::default().under(key)),
        _ if keywords::is_keyword(key) || is_unrelated(key) || is_label(key, value) => None,
        _ if is_type_name(value) => Some(Stray::default().under(key)),
        _ => Some(find(value)?.under(key)),
    });
    let Some(Stray { pointer, owner }) = found.next() else { return Ok(()) };
    let of_owner = owner.map(|name| format!(" of \"{name}\"")).unwrap_or_default();
    Err(SchemaError::new(format!(
        "the schema{of_owner} at {pointer} is not read there; declare the tool with \"name\" and \"parameters\""
    )))
}

pub(super) fn holds_schema(value: &Value) -> bool {
    find(value).is_some()
}

/// Whether a member of a schema is no keyword, and yet has something to say.
pub(super) fn may_describe_arguments(key: &str, value: &Value) -> bool {
    let is_extension = key.starts_with("x-") || key == "example" || is_label(key, value);
    (value.is_object() || value.is_array() || value.is_string())
        && !keywords::is_keyword(key)
        && !is_extension
}

#[derive(Default)]
struct Stray {
    pointer: String,
    /// The nearest `name` around it.
    owner: Option<String>,
}

impl Stray {
    fn under(self, key: &str) -> Self {
        let mut pointer = String::new();
        push_pointer_key(&mut pointer, key);
        Self { pointer: pointer + &self.pointer, ..self }
    }
}

fn find(value: &Value) -> Option<Stray> {
    match value {
        Value::Object(members) => {
            let is_schema = is_type_name(&value["type"])
                || members.iter().any(|(key, value)| is_assertion(key, value))
                || (!members.is_empty() && members.values().all(is_type_name))
                // What is left of a Zod schema that was written out as JSON.
                || members.contains_key("_def");
            if is_schema {
                return Some(Stray::default());
            }
            let mut related = members.iter().filter(|(key, _)| !is_unrelated(key));
            let stray = related.find_map(|(key, value)| Some(find(value)?.under(key)))?;
            Some(Stray { owner: stray.owner.or_else(|| value["name"].as_str().map(str::to_owned)), ..stray })
        }
        Value::Array(elements) => {
            elements.iter().enumerate().find_map(|(at, value)| Some(find(value)?.under(&at.to_string())))
        }
        Value::String(text) => find(&serde_json::from_str(text).ok()?).map(|_| Stray::default()),
        _ => None,
    }
}

/// Settings use some of the same words, as in `"required": true` or a list of `dependencies`.
fn is_assertion(key: &str, value: &Value) -> bool {
    keywords::asserts(key, value)
        && match key {
            "properties" | "patternProperties" => {
                value.as_object().is_some_and(|members| members.values().all(Value::is_object))
            }
            "required" | "enum" | "allOf" | "anyOf" | "oneOf" => value.is_array(),
            _ => matches!(key, "$ref" | "additionalProperties"),
        }
}

fn is_label(key: &str, value: &Value) -> bool {
    matches!(key, "name" | "id") && value.is_string()
}

fn is_type_name(value: &Value) -> bool {
    value.as_str().is_some_and(|text| TYPE_NAMES.iter().any(|name| text.eq_ignore_ascii_case(name)))
}

fn is_unrelated(key: &str) -> bool {
    let lower_case = key.to_ascii_lowercase();
    UNRELATED_KEYS.contains(&key) || UNRELATED_WORDS.iter().any(|word| lower_case.contains(word))
}

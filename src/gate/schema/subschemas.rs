//! Where a schema has other schemas.

use serde_json::{Map, Value};

pub(super) type Keywords = Map<String, Value>;

/// Their values are instances, whose keys are no keywords.
pub(super) const DATA: [&str; 5] = ["const", "default", "enum", "example", "examples"];
/// Their keys are names, not keywords.
const BY_NAME: [&str; 7] = [
    "$defs",
    "definitions",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "patternProperties",
    "properties",
];

/// Visits the schemas one level down. Unknown keywords count too, since a `$ref` may point into them.
pub(super) fn for_each(keywords: &mut Keywords, visit: &mut dyn FnMut(&mut Keywords)) {
    for (key, value) in keywords.iter_mut().filter(|(key, _)| !DATA.contains(&key.as_str())) {
        match value {
            Value::Object(named) if BY_NAME.contains(&key.as_str()) => {
                named.values_mut().filter_map(Value::as_object_mut).for_each(&mut *visit)
            }
            Value::Object(schema) => visit(schema),
            Value::Array(list) => list.iter_mut().filter_map(Value::as_object_mut).for_each(&mut *visit),
            _ => {}
        }
    }
}

/// Visits a schema and all that are in it, the inner ones first.
pub(super) fn for_all(keywords: &mut Keywords, visit: &mut dyn FnMut(&mut Keywords)) {
    for_each(keywords, &mut |inner| for_all(inner, visit));
    visit(keywords);
}

//! Forms that a schema's draft does not allow but that have one clear meaning, rewritten in that draft.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::subschemas::{self, DATA, Keywords};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Draft {
    /// Read as draft 7, since schemas that name them freely use later keywords.
    ThreeOrFour,
    SixOrSeven,
    Of2019,
    Of2020,
}

impl Draft {
    /// The draft that `$schema` names, however its address is spelled. An unknown one is the latest.
    pub fn of(address: &str) -> Self {
        let names = |names: &[&str]| names.iter().any(|name| address.contains(name));
        match () {
            () if names(&["draft-03", "draft-04", "draft-05"]) => Self::ThreeOrFour,
            () if names(&["draft-06", "draft-07"]) => Self::SixOrSeven,
            () if names(&["2019-09"]) => Self::Of2019,
            () => Self::Of2020,
        }
    }

    fn address(self) -> &'static str {
        match self {
            Self::ThreeOrFour | Self::SixOrSeven => "http://json-schema.org/draft-07/schema#",
            Self::Of2019 => "https://json-schema.org/draft/2019-09/schema",
            Self::Of2020 => "https://json-schema.org/draft/2020-12/schema",
        }
    }
}

pub(super) fn rewrite(root: &mut Keywords) {
    let mut referred = HashSet::new();
    subschemas::for_all(root, &mut |keywords| {
        if let Some(Value::String(target)) = keywords.get("$ref") {
            referred.extend([target, target.split('#').next().unwrap_or_default()].map(str::to_owned));
        }
    });
    rewrite_under(Draft::Of2020, root, &referred);
}

fn rewrite_under(mut draft: Draft, keywords: &mut Keywords, referred: &HashSet<String>) {
    if let Some(Value::String(address)) = keywords.get_mut("$schema") {
        draft = Draft::of(address);
        *address = draft.address().to_owned();
    }
    keywords.retain(|key, value| !says_nothing(key, value));
    identifier(keywords, draft, referred);
    required(keywords);
    bounds(keywords);
    types(keywords);
    draft_3_keywords(keywords);
    tuple(keywords, draft);
    subschemas::for_each(keywords, &mut |inner| rewrite_under(draft, inner, referred));
}

/// Serializers write `null` for a field that is not set, and PHP writes `[]` for an empty object. A
/// malformed annotation changes no verdict.
fn says_nothing(key: &str, value: &Value) -> bool {
    match key {
        "title" | "description" | "$comment" => {
            value.is_number() || !(value.is_string() || value.is_object())
        }
        "deprecated" | "readOnly" | "writeOnly" => value.is_string() || value.is_null(),
        "examples" => !value.is_array(),
        "enum" => value.is_null(),
        // In YAML, `type: null` is an easy slip for the type "null".
        "type" => *value == "any",
        "properties" | "patternProperties" | "definitions" | "$defs" if *value == json!([]) => true,
        _ => value.is_null() && !DATA.contains(&key),
    }
}

fn identifier(keywords: &mut Keywords, draft: Draft, referred: &HashSet<String>) {
    // Outside draft 4 an `id` may be a mere label, which must not move the base of references.
    let is_identifier = |id: &str| {
        draft == Draft::ThreeOrFour || (!id.is_empty() && referred.contains(id.trim_end_matches('#')))
    };
    if keywords.get("id").and_then(Value::as_str).is_some_and(is_identifier) {
        rename(keywords, "id", "$id");
    }
    let fragment = keywords.get("$id").and_then(|id| id.as_str()?.strip_prefix('#').map(str::to_owned));
    if let Some(fragment) = fragment.filter(|_| draft >= Draft::Of2019) {
        keywords.remove("$id");
        if !fragment.starts_with('/') && !fragment.is_empty() && referred.contains(&format!("#{fragment}")) {
            keywords.entry("$anchor").or_insert(fragment.into());
        }
    }
}

/// Draft 3 says on a property whether it is required.
fn required(keywords: &mut Keywords) {
    if keywords.get("required").is_some_and(Value::is_boolean) {
        keywords.remove("required");
    }
    let properties = keywords.get("properties").and_then(Value::as_object).into_iter().flatten();
    let marked: Vec<Value> =
        properties.filter(|(_, schema)| schema["required"] == true).map(|(key, _)| json!(key)).collect();
    if !marked.is_empty() {
        keywords.entry("required").or_insert(json!([]));
    }
    if let Some(Value::Array(names)) = keywords.get_mut("required") {
        names.extend(marked);
        drop_repeats(names);
    }
}

/// Draft 4 marks a bound as exclusive with a flag beside it. Protocol Buffers write numbers as strings.
fn bounds(keywords: &mut Keywords) {
    for side in ["min", "max"] {
        for noun in ["imum", "Length", "Items", "Properties"] {
            if let Some(bound) = keywords.get_mut(&format!("{side}{noun}"))
                && let Some(number) = bound.as_str().and_then(|text| text.parse().ok())
            {
                *bound = Value::Number(number);
            }
        }
    }
    for (inclusive, exclusive) in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")] {
        match keywords.get(exclusive).and_then(Value::as_bool) {
            Some(false) => drop(keywords.remove(exclusive)),
            Some(true) if keywords.contains_key(inclusive) => {
                keywords.remove(exclusive);
                rename(keywords, inclusive, exclusive);
            }
            _ => {}
        }
    }
}

fn types(keywords: &mut Keywords) {
    let lower = |name: &mut Value| {
        if let Value::String(name) = name {
            name.make_ascii_lowercase();
        }
    };
    match keywords.get_mut("type") {
        Some(Value::Array(names)) => {
            names.iter_mut().for_each(lower);
            drop_repeats(names);
        }
        name => name.into_iter().for_each(lower),
    }
}

fn draft_3_keywords(keywords: &mut Keywords) {
    rename(keywords, "divisibleBy", "multipleOf");
    if let Some(base @ Value::Object(_)) = keywords.get_mut("extends") {
        *base = json!([base.take()]);
    }
    if keywords.get("extends").and_then(|bases| bases.get(0)).is_some_and(Value::is_object) {
        rename(keywords, "extends", "allOf");
    }
    if !keywords.contains_key("not")
        && let Some(types) = keywords.remove("disallow")
    {
        keywords.insert("not".to_owned(), json!({"type": types}));
    }
    let dependencies = keywords.get_mut("dependencies").and_then(Value::as_object_mut);
    for needed in dependencies.into_iter().flat_map(Keywords::values_mut).filter(|needed| needed.is_string())
    {
        *needed = json!([needed.take()]);
    }
}

/// Before draft 2020-12, a list under `items` is what `prefixItems` is now.
fn tuple(keywords: &mut Keywords, draft: Draft) {
    if keywords.get("items") == Some(&json!([])) {
        keywords.remove("items");
        rename(keywords, "additionalItems", "items");
    }
    if draft < Draft::Of2020 {
        return;
    }
    if keywords.get("items").is_some_and(Value::is_array) {
        rename(keywords, "items", "prefixItems");
        rename(keywords, "additionalItems", "items");
    }
    if let Some(Value::String(target)) = keywords
        .get_mut("$ref")
        .filter(|target| target.as_str().is_some_and(|target| target.starts_with("#/")))
    {
        let mut segments: Vec<&str> = target.split('/').collect();
        for at in 1..segments.len() {
            if segments[at - 1] == "items" && segments[at].parse::<usize>().is_ok() {
                segments[at - 1] = "prefixItems";
            }
        }
        *target = segments.join("/");
    }
}

/// Does nothing if the new name is taken.
fn rename(keywords: &mut Keywords, old: &str, new: &str) {
    if !keywords.contains_key(new)
        && let Some(value) = keywords.remove(old)
    {
        keywords.insert(new.to_owned(), value);
    }
}

fn drop_repeats(list: &mut Vec<Value>) {
    let mut seen = HashSet::new();
    list.retain(|item| seen.insert(item.to_string()));
}

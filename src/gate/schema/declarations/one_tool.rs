//! Finding the schema in the declaration of one tool.

use serde_json::{Map, Value};

use super::{Reading, SchemaError, cohere, field, gemini, keywords, nullable, stray};

/// The keys under which a declaration goes on, one level down.
const ENVELOPES: [&str; 5] = ["function", "custom", "toolSpec", "tool_spec", "systemTool"];
const SCHEMA_KEYS: [&str; 13] = [
    "parameters",
    "input_schema",
    "inputSchema",
    "parametersJsonSchema",
    "parameters_json_schema",
    "paramsJsonSchema",
    "params_json_schema",
    "argsSchema",
    "args_schema",
    "jsonSchema",
    "json_schema",
    "schema",
    "arguments",
];
const COHERE_KEYS: [&str; 2] = ["parameter_definitions", "parameterDefinitions"];
/// Bedrock and the Vercel AI SDK put an object around the schema.
const SCHEMA_WRAPPERS: [&str; 2] = ["json", "jsonSchema"];
/// The values of `type` that mark a declaration, where a schema could stand too.
const TOOL_TYPES: [&str; 5] = ["function", "custom", "dynamic", "provider", "provider-defined"];

/// The fields that a declaration sets: first those in its envelope, then those beside it.
pub(super) struct Fields<'v>(Vec<(&'v String, &'v Value)>);

impl<'v> Fields<'v> {
    pub fn of(tool: &'v Map<String, Value>) -> Self {
        let envelope = ENVELOPES
            .iter()
            .filter_map(|key| Some((*key, tool.get(*key)?.as_object()?)))
            .find(|(_, inner)| !inner.is_empty());
        let inner = envelope.into_iter().flat_map(|(_, inner)| inner);
        let outer = tool.iter().filter(|(key, _)| envelope.is_none_or(|(envelope, _)| envelope != *key));
        Self(inner.chain(outer).filter(|(_, value)| !value.is_null()).collect())
    }

    fn values(&self, keys: &'static [&str]) -> impl Iterator<Item = &'v Value> {
        keys.iter()
            .flat_map(|wanted| self.0.iter().filter(move |(key, _)| key == wanted))
            .map(|field| field.1)
    }

    pub fn text(&self, wanted: &str) -> Option<&'v str> {
        self.0.iter().find(|(key, _)| *key == wanted)?.1.as_str()
    }

    pub fn describe_a_function(&self) -> bool {
        self.values(&["name", "description"]).chain(self.values(&SCHEMA_KEYS)).next().is_some()
    }

    /// The first schema that can refuse a call. Without one, no schema may be left anywhere else.
    pub fn schema(&self) -> Reading {
        // The AI SDK's schema for a custom tool is that of the bare text.
        if self.text("id").is_some_and(|id| id == "openai.custom") {
            return Ok(None);
        }
        let schemas = self.values(&SCHEMA_KEYS).map(read_schema);
        let mut permissive = None;
        for schema in schemas.chain(self.values(&COHERE_KEYS).map(cohere::to_json_schema)) {
            let schema = schema?;
            if keywords::can_refuse(&schema) {
                return Ok(Some(schema));
            }
            permissive.get_or_insert(schema);
        }
        let is_read = |key: &str| SCHEMA_KEYS.contains(&key) || COHERE_KEYS.contains(&key);
        stray::refuse(self.0.iter().copied().filter(|(key, _)| !is_read(key)))?;
        Ok(permissive)
    }

    /// A built-in tool's `parameters` may be its settings.
    pub fn schema_of_built_in(&self) -> Reading {
        if stray::refuse(self.0.iter().copied()).is_ok() { Ok(None) } else { self.schema() }
    }
}

/// What a map has under a tool's name: a schema, or a declaration.
pub(super) fn read_map_entry(entry: &Value) -> Reading {
    let has_tool_type = TOOL_TYPES.iter().any(|kind| entry["type"] == *kind);
    match entry {
        Value::Null => Ok(None),
        Value::Object(tool) if has_tool_type => Fields::of(tool).schema(),
        // If it holds no schema it is one, which can still be broken.
        Value::Object(tool) if !keywords::can_refuse(entry) => {
            Ok(Fields::of(tool).schema()?.or_else(|| Some(entry.clone())))
        }
        schema => read_schema(schema).map(Some),
    }
}

/// Whether its keys can only be the names of tools.
pub(super) fn is_map_of_tools(map: &Map<String, Value>) -> bool {
    let is_reserved = |key: &str| {
        keywords::is_keyword(key) || [&ENVELOPES[..], &SCHEMA_KEYS, &COHERE_KEYS].concat().contains(&key)
    };
    !map.is_empty() && map.iter().all(|(key, entry)| entry.is_object() && !is_reserved(key))
}

/// Reads what stands in a schema's position. JSON Schema ignores unknown keywords, so any other
/// object would compile, and pass every call.
fn read_schema(written: &Value) -> Result<Value, SchemaError> {
    // Upper-case types mark Gemini's form wherever it turns up.
    let mut schema =
        if written["type"] == "OBJECT" { gemini::to_json_schema(written) } else { written.clone() };
    if let Some(members) = schema.as_object().filter(|_| !keywords::can_refuse(&schema)) {
        if let Some(wrapped) = field(members, &SCHEMA_WRAPPERS) {
            return read_schema(wrapped);
        }
        if let Some((key, _)) = members.iter().find(|(key, value)| stray::may_describe_arguments(key, value))
        {
            return Err(SchemaError::new(format!(
                "its schema would pass every call, since \"{key}\" is no keyword of JSON Schema"
            )));
        }
    }
    nullable::to_json_schema(&mut schema);
    Ok(schema)
}

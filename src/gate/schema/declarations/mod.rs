//! Finding the tools in the shapes that users have them in: a request body, a list or a map.

mod cohere;
mod gemini;
mod keywords;
mod nullable;
mod one_tool;
mod predefined;
mod stray;

use serde_json::{Map, Value};

use super::SchemaError;
use one_tool::Fields;

/// A tool's schema as JSON Schema; `None` if it has none.
pub(super) type Reading = Result<Option<Value>, SchemaError>;

/// Of two declarations of one tool, the one from the later origin holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    /// Implied by a built-in tool.
    Predefined,
    Listed,
    /// Added in the course of the conversation.
    Loaded,
}

pub(super) struct Declaration {
    pub namespace: Option<String>,
    pub name: String,
    pub origin: Origin,
    pub schema: Reading,
}

#[derive(Default)]
pub(super) struct Declarations {
    pub named: Vec<Declaration>,
    /// The entries that no call can name.
    pub nameless: Vec<SchemaError>,
}

/// Where an entry stands.
#[derive(Clone, Copy)]
struct Scope<'v> {
    namespace: Option<&'v str>,
    origin: Origin,
}

const LISTED: Scope<'static> = Scope { namespace: None, origin: Origin::Listed };

/// Where a request body, the settings of an SDK or an MCP reply has its tools.
const TOOL_LISTS: [&str; 6] =
    ["/tools", "/functions", "/toolConfig/tools", "/tool_config/tools", "/config/tools", "/result/tools"];
const CONVERSATIONS: [&str; 3] = ["messages", "contents", "input"];
/// A prompt may quote a schema.
const PROMPTS: [&str; 5] = ["system", "instructions", "prompt", "systemInstruction", "system_instruction"];

pub(super) fn read(root: &Value) -> Result<Declarations, SchemaError> {
    let mut declarations = Declarations::default();
    declarations.read_any(root)?;
    Ok(declarations)
}

impl Declarations {
    fn read_any(&mut self, root: &Value) -> Result<(), SchemaError> {
        match root {
            Value::Array(tools) => self.read_list(tools, LISTED),
            Value::Object(_) if is_request(root) => return self.read_request(root),
            Value::Object(tool) if is_one_tool(tool) => self.read_tool(root, LISTED),
            Value::Object(map) => {
                map.iter().for_each(|(name, entry)| self.add(name, one_tool::read_map_entry(entry), LISTED))
            }
            _ => {
                return Err(SchemaError::new(
                    "expected a list of tools, a map from names to schemas, or a request body",
                ));
            }
        }
        Ok(())
    }

    fn read_request(&mut self, request: &Value) -> Result<(), SchemaError> {
        let lists = TOOL_LISTS.iter().filter_map(|pointer| request.pointer(pointer));
        lists.filter(|tools| !tools.is_null()).try_for_each(|tools| self.read_any(tools))?;
        for tool in loaded_tools(request) {
            self.read_tool(tool, Scope { origin: Origin::Loaded, ..LISTED });
        }
        if !self.named.is_empty() || !self.nameless.is_empty() {
            return Ok(());
        }
        let is_prose = |key: &str| CONVERSATIONS.contains(&key) || PROMPTS.contains(&key);
        let settings = request.as_object().into_iter().flatten();
        stray::refuse(settings.filter(|(key, _)| !is_prose(key)))
    }

    fn read_list(&mut self, tools: &[Value], scope: Scope<'_>) {
        tools.iter().for_each(|tool| self.read_tool(tool, scope));
    }

    fn read_tool(&mut self, tool: &Value, scope: Scope<'_>) {
        let Some(object) = tool.as_object() else {
            return self.nameless.push(SchemaError::new("each tool must be an object"));
        };
        for (namespace, name) in predefined::functions(object) {
            self.add(name, Ok(None), Scope { namespace, origin: Origin::Predefined });
        }
        if let Some(functions) = function_declarations(object) {
            let mut functions = functions.clone();
            for parameters in functions.iter_mut().filter_map(|function| function.get_mut("parameters")) {
                *parameters = gemini::to_json_schema(parameters);
            }
            self.read_list(&functions, scope);
        } else if let Some(members) = tool["tools"].as_array() {
            let namespace = tool["name"].as_str().filter(|_| tool["type"] == "namespace");
            self.read_list(members, Scope { namespace: namespace.or(scope.namespace), ..scope });
        } else {
            self.read_function(object, scope);
        }
    }

    fn read_function(&mut self, tool: &Map<String, Value>, scope: Scope<'_>) {
        let fields = Fields::of(tool);
        match (fields.text("name"), fields.text("type")) {
            (Some(name), _) => self.add(name, fields.schema(), scope),
            (None, Some(built_in)) if !matches!(built_in, "function" | "object") => {
                self.add(built_in, fields.schema_of_built_in(), scope)
            }
            (None, None) if !fields.describe_a_function() => {
                // Gemini names a built-in tool by its key. Bedrock's `cachePoint` only marks a position.
                for (name, settings) in tool.iter().filter(|(name, _)| *name != "cachePoint") {
                    if settings.is_object() || stray::holds_schema(settings) {
                        self.add(name, one_tool::read_map_entry(settings), scope);
                    }
                }
            }
            _ => self.nameless.push(SchemaError::new("a function has no name")),
        }
    }

    fn add(&mut self, name: &str, schema: Reading, Scope { namespace, origin }: Scope<'_>) {
        let namespace = namespace.map(str::to_owned);
        self.named.push(Declaration { namespace, name: name.to_owned(), origin, schema });
    }
}

/// A map may have a tool called `tools` or `model`, but no schema is a list or a string.
fn is_request(root: &Value) -> bool {
    let has_list = TOOL_LISTS.iter().any(|pointer| root.pointer(pointer).is_some_and(Value::is_array));
    (has_list && root["type"] != "namespace")
        || CONVERSATIONS.iter().any(|key| root[key].is_array())
        || ["model", "modelId"].iter().any(|key| root[key].is_string())
        || root["tools"].as_object().is_some_and(one_tool::is_map_of_tools)
}

fn is_one_tool(root: &Map<String, Value>) -> bool {
    let fields = Fields::of(root);
    fields.text("name").is_some()
        || root.get("type").is_some_and(Value::is_string)
        || function_declarations(root).is_some()
}

/// The tools of Responses' input items and of Anthropic's `tool_addition` blocks, in order.
fn loaded_tools(request: &Value) -> impl Iterator<Item = &Value> {
    let items = elements(&request["input"])
        .filter(|item| item["type"] == "additional_tools" || item["type"] == "tool_search_output");
    let blocks = elements(&request["messages"])
        .flat_map(|message| elements(&message["content"]))
        .filter(|block| block["type"] == "tool_addition");
    items
        .flat_map(|item| elements(&item["tools"]))
        .chain(blocks.filter_map(|block| block["tool"].get("definition")))
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn field<'v>(object: &'v Map<String, Value>, spellings: &[&str]) -> Option<&'v Value> {
    spellings.iter().find_map(|key| object.get(*key).filter(|value| !value.is_null()))
}

fn function_declarations(tool: &Map<String, Value>) -> Option<&Vec<Value>> {
    field(tool, &["functionDeclarations", "function_declarations"])?.as_array()
}

//! Finding the tools' names and schemas in the shapes that users have them in.

use serde_json::{Map, Value};

use super::{SchemaError, gemini};

type Declared = Vec<(String, Option<Value>)>;

/// What only a request body or a result has. No schema is a list or a string.
fn is_wrapper(root: &Map<String, Value>) -> bool {
    let lists = ["tools", "functions", "messages", "contents", "input"];
    lists.iter().any(|key| root.get(*key).is_some_and(Value::is_array))
        || root.get("model").is_some_and(Value::is_string)
}

fn is_one_tool(root: &Map<String, Value>) -> bool {
    ["name", "type"].iter().any(|key| root.get(*key).is_some_and(Value::is_string))
        || function_declarations(root).is_some()
}

pub(super) fn read(root: &Value) -> Result<Declared, SchemaError> {
    let mut declared = Vec::new();
    // An MCP reply, and the settings of Gemini's SDKs, hold the list one level down.
    let nested =
        ["result", "config"].iter().filter_map(|key| root.get(key)).find(|inner| inner["tools"].is_array());
    match nested.unwrap_or(root) {
        Value::Array(tools) => read_list(tools, &mut declared)?,
        Value::Object(body) if is_wrapper(body) => {
            for tools in ["tools", "functions"]
                .iter()
                .filter_map(|key| body.get(*key))
                .filter(|tools| !tools.is_null())
            {
                declared.extend(read(tools)?);
            }
        }
        Value::Object(tool) if is_one_tool(tool) => read_tool(tool, &mut declared)?,
        Value::Object(map) => {
            declared.extend(map.iter().map(|(name, schema)| (name.clone(), standard(Some(schema)))))
        }
        _ => {
            return Err(SchemaError::new(
                "expected a list of tools, a map from names to schemas, or a request body",
            ));
        }
    }
    Ok(declared)
}

fn read_list(tools: &[Value], declared: &mut Declared) -> Result<(), SchemaError> {
    tools.iter().try_for_each(|tool| {
        read_tool(tool.as_object().ok_or_else(|| SchemaError::new("each tool must be an object"))?, declared)
    })
}

fn field<'v>(object: &'v Map<String, Value>, names: &[&str]) -> Option<&'v Value> {
    names.iter().find_map(|name| object.get(*name).filter(|value| !value.is_null()))
}

fn function_declarations(tool: &Map<String, Value>) -> Option<&Vec<Value>> {
    field(tool, &["functionDeclarations", "function_declarations"])?.as_array()
}

/// Upper-case types mark Gemini's form wherever it turns up.
fn standard(schema: Option<&Value>) -> Option<Value> {
    let schema = schema.filter(|schema| !schema.is_null())?;
    Some(if schema["type"] == "OBJECT" { gemini::to_json_schema(schema) } else { schema.clone() })
}

fn read_tool(tool: &Map<String, Value>, declared: &mut Declared) -> Result<(), SchemaError> {
    if let Some(functions) = function_declarations(tool) {
        let mut functions = functions.clone();
        for parameters in functions.iter_mut().filter_map(|function| function.get_mut("parameters")) {
            *parameters = gemini::to_json_schema(parameters);
        }
        return read_list(&functions, declared);
    }
    if let Some(members) = tool.get("tools").and_then(Value::as_array) {
        return read_list(members, declared);
    }
    let tool = field(tool, &["function", "custom"]).and_then(Value::as_object).unwrap_or(tool);
    let schema = field(
        tool,
        &["parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema"],
    );
    match (field(tool, &["name"]).and_then(Value::as_str), field(tool, &["type"]).and_then(Value::as_str)) {
        (Some(name), _) => declared.push((name.to_owned(), standard(schema))),
        (None, Some(built_in)) if built_in != "function" => declared.push((built_in.to_owned(), None)),
        (None, None)
            if schema.is_none() && !tool.contains_key("name") && !tool.contains_key("description") =>
        {
            // Gemini names a built-in tool by its key.
            declared.extend(
                tool.iter()
                    .filter(|(_, settings)| settings.is_object())
                    .map(|(name, _)| (name.clone(), None)),
            );
        }
        _ => return Err(SchemaError::new("a function has no name")),
    }
    Ok(())
}

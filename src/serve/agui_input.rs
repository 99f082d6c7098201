//! AG-UI's `RunAgentInput` as a chat request.

use serde_json::{Value, json};

use super::carried;
use super::fixtures::{Fixture, PLAN_TOOL, PLAN_TOOL_NAME};
use super::refusal::Refusal;
use crate::{Document, Kind, Partial};

pub(super) struct RunInput(Document);

fn text<'a>(value: Partial<'a>, pointer: &str) -> Option<&'a str> {
    value.pointer(pointer)?.as_str()
}

fn list<'a>(value: Partial<'a>, key: &str) -> impl Iterator<Item = Partial<'a>> + use<'a> {
    value.get(key).into_iter().flat_map(Partial::elements)
}

impl RunInput {
    pub fn parse(body: &[u8]) -> Result<Self, Refusal> {
        let input: Document =
            std::str::from_utf8(body).map_err(Refusal::bad_request)?.parse().map_err(Refusal::bad_request)?;
        let kind = |key: &str| input.value().get(key).map_or(Kind::Null, Partial::kind);
        match (kind("messages"), kind("tools")) {
            (Kind::Array, Kind::Array | Kind::Null) => Ok(Self(input)),
            _ => Err(Refusal::bad_request(
                "a RunAgentInput needs a list of messages, and its tools must be a list",
            )),
        }
    }

    pub fn id(&self, key: &str) -> Result<&str, Refusal> {
        self.0
            .value()
            .get(key)
            .and_then(Partial::as_str)
            .ok_or_else(|| Refusal::bad_request(format!("a RunAgentInput needs a string {key}")))
    }

    pub fn model(&self) -> Option<&str> {
        text(self.0.value(), "/forwardedProps/model")
    }

    pub fn state(&self) -> Result<Option<Document>, Refusal> {
        let state = self.0.value().get("state").filter(|state| !state.is_null());
        state.map(|state| state.to_string().parse().map_err(Refusal::bad_request)).transpose()
    }

    pub fn call_ids(&self) -> impl Iterator<Item = &str> {
        list(self.0.value(), "messages")
            .flat_map(|message| list(message, "toolCalls"))
            .filter_map(|call| text(call, "/id"))
    }

    /// Schemas are copied as text, since a model writes arguments in the order of their properties.
    pub fn chat_request(&self, model: &str) -> Result<String, Refusal> {
        let root = self.0.value();
        let context: Vec<String> = list(root, "context")
            .filter_map(|entry| Some(format!("{}: {}", text(entry, "/description")?, text(entry, "/value")?)))
            .collect();
        let mut messages: Vec<Value> = (!context.is_empty())
            .then(|| json!({"role": "system", "content": context.join("\n")}))
            .into_iter()
            .collect();
        for message in list(root, "messages") {
            let Some(mut chat) = chat_message(message)? else { continue };
            if let Some(carried) = text(message, "/encryptedValue").filter(|_| chat["role"] == "assistant") {
                carried::restore(&mut chat, carried);
            }
            messages.push(chat);
        }
        let mut tools: Vec<String> = list(root, "tools").map(chat_tool).collect::<Result<_, _>>()?;
        if model == Fixture::Plan.name()
            && list(root, "tools").all(|tool| text(tool, "/name") != Some(PLAN_TOOL_NAME))
        {
            tools.push(format!(r#"{{"type":"function","function":{PLAN_TOOL}}}"#));
        }
        let tools =
            if tools.is_empty() { String::new() } else { format!(r#","tools":[{}]"#, tools.join(",")) };
        Ok(format!(
            r#"{{"model":{},"stream":true,"stream_options":{{"include_usage":true}},"messages":{}{tools}}}"#,
            json!(model),
            json!(messages)
        ))
    }
}

fn chat_tool(tool: Partial<'_>) -> Result<String, Refusal> {
    let name = text(tool, "/name").ok_or_else(|| Refusal::bad_request("each tool needs a name"))?;
    let parameters = tool
        .get("parameters")
        .filter(|schema| !schema.is_null())
        .map_or_else(String::new, |schema| format!(r#","parameters":{schema}"#));
    let description = json!(text(tool, "/description").unwrap_or_default());
    Ok(format!(
        r#"{{"type":"function","function":{{"name":{},"description":{description}{parameters}}}}}"#,
        json!(name)
    ))
}

/// `None` for the messages that only a UI keeps.
fn chat_message(message: Partial<'_>) -> Result<Option<Value>, Refusal> {
    let content = match message.get("content") {
        Some(parts) if parts.kind() == Kind::Array => {
            parts.elements().map(chat_part).collect::<Result<_, _>>()?
        }
        content => json!(content.and_then(Partial::as_str).unwrap_or_default()),
    };
    let calls: Vec<Value> = list(message, "toolCalls").map(chat_call).collect();
    Ok(Some(match text(message, "/role") {
        Some("reasoning" | "activity") => return Ok(None),
        Some("system" | "developer") => json!({"role": "system", "content": content}),
        Some("assistant") if !calls.is_empty() => {
            json!({"role": "assistant", "content": (content != "").then_some(content), "tool_calls": calls})
        }
        Some(role @ ("user" | "assistant")) => json!({"role": role, "content": content}),
        Some("tool") => {
            let content = match text(message, "/error").filter(|error| !error.is_empty()) {
                Some(error) if content == "" => error.into(),
                Some(error) => {
                    json!({"success": false, "error": error, "content": content}).to_string().into()
                }
                None => content,
            };
            json!({"role": "tool", "tool_call_id": text(message, "/toolCallId"), "content": content})
        }
        role => {
            return Err(Refusal::bad_request(format!(
                "a message has the unknown role {:?}",
                role.unwrap_or_default()
            )));
        }
    }))
}

/// A client keeps the cut-off text of a refused call, and servers reject a history that holds one.
fn chat_call(call: Partial<'_>) -> Value {
    let arguments =
        text(call, "/function/arguments").filter(|arguments| arguments.parse::<Document>().is_ok());
    let mut entry = json!({"id": text(call, "/id"), "type": "function", "function": {"name": text(call, "/function/name"), "arguments": arguments.unwrap_or("{}")}});
    if let Some(signature) = text(call, "/encryptedValue") {
        entry["extra_content"] = json!({"google": {"thought_signature": signature}});
    }
    entry
}

fn chat_part(part: Partial<'_>) -> Result<Value, Refusal> {
    let image = |url: String| json!({"type": "image_url", "image_url": {"url": url}});
    Ok(match (text(part, "/type"), text(part, "/source/type"), text(part, "/source/value")) {
        (Some("text"), ..) => json!({"type": "text", "text": text(part, "/text")}),
        (Some("image"), Some("url"), Some(url)) => image(url.to_owned()),
        (Some("image"), Some("data"), Some(data)) => {
            image(format!("data:{};base64,{data}", text(part, "/source/mimeType").unwrap_or_default()))
        }
        (kind, ..) => {
            return Err(Refusal::bad_request(format!(
                "a content part of type {:?} cannot be sent to a chat model",
                kind.unwrap_or_default()
            )));
        }
    })
}

//! A request as hooks see it.

use axum::body::Bytes;
use serde_json::Value;

use crate::serve::model::Backend;
use crate::serve::refusal::Refusal;
use crate::{Document, Partial, SchemaError, Tools};

/// The request of one turn, in OpenAI's chat shape.
///
/// What no hook changes goes to the model with its key order and digits.
#[derive(Clone, Debug)]
pub struct RequestContext {
    provider: String,
    model: String,
    is_streamed: bool,
    messages: Vec<Value>,
    tools: Vec<Value>,
    bytes: Bytes,
    original: Document,
}

fn elements<'a>(request: &'a Document, key: &str) -> Vec<Partial<'a>> {
    request.value().get(key).into_iter().flat_map(Partial::elements).collect()
}

impl RequestContext {
    pub(in crate::serve) fn new(
        backend: &Backend,
        model: &str,
        is_streamed: bool,
        bytes: Bytes,
    ) -> Result<Self, Refusal> {
        let original: Document = std::str::from_utf8(&bytes)
            .map_err(Refusal::bad_request)?
            .parse()
            .map_err(Refusal::bad_request)?;
        let [messages, tools] = ["messages", "tools"]
            .map(|key| elements(&original, key).into_iter().map(Partial::to_value).collect());
        Ok(Self {
            provider: backend.provider(model).to_owned(),
            model: model.to_owned(),
            is_streamed,
            messages,
            tools,
            bytes,
            original,
        })
    }

    /// `fixture`, or the upstream's host name.
    pub fn provider(&self) -> &str {
        &self.provider
    }

    /// The model that is asked.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// Whether the response will be streamed.
    pub fn is_streamed(&self) -> bool {
        self.is_streamed
    }

    /// The messages.
    pub fn messages(&self) -> &[Value] {
        &self.messages
    }

    /// The messages, to change.
    pub fn messages_mut(&mut self) -> &mut Vec<Value> {
        &mut self.messages
    }

    /// The tools, which calls are then gated against.
    pub fn tools(&self) -> &[Value] {
        &self.tools
    }

    /// The tools, to change.
    pub fn tools_mut(&mut self) -> &mut Vec<Value> {
        &mut self.tools
    }

    pub(in crate::serve) fn declared_tools(&self) -> Result<Tools, SchemaError> {
        let old_form = elements(&self.original, "functions").into_iter().map(Partial::to_value);
        Tools::new(&self.tools.iter().cloned().chain(old_form).collect())
    }

    pub(in crate::serve) fn body(&self) -> Bytes {
        let changed: Vec<(&str, Option<String>)> = [("messages", &self.messages), ("tools", &self.tools)]
            .into_iter()
            .filter_map(|(key, list)| Some((key, self.rewritten(key, list)?)))
            .collect();
        if changed.is_empty() {
            return self.bytes.clone();
        }
        // Servers reject an empty list of tools, and settings for tools that are not there.
        let is_dropped = |key: &str| {
            changed.iter().any(|(changed, list)| {
                *changed == key || (list.is_none() && matches!(key, "tool_choice" | "parallel_tool_calls"))
            })
        };
        let kept = self
            .original
            .value()
            .entries()
            .filter(|(key, _)| !is_dropped(key))
            .map(|(key, value)| format!("{}:{value}", Value::from(key)));
        let fields: Vec<String> = kept
            .chain(changed.iter().filter_map(|(key, list)| Some(format!("\"{key}\":{}", list.as_ref()?))))
            .collect();
        format!("{{{}}}", fields.join(",")).into()
    }

    /// `None` if the list is as it came; else its JSON, or nothing for tools that are all gone.
    fn rewritten(&self, key: &str, list: &[Value]) -> Option<Option<String>> {
        let originals: Vec<(Value, Partial<'_>)> =
            elements(&self.original, key).into_iter().map(|element| (element.to_value(), element)).collect();
        if originals.iter().map(|(value, _)| value).eq(list) {
            return None;
        }
        let as_it_came: std::collections::HashMap<&Value, Partial<'_>> =
            originals.iter().map(|(value, text)| (value, *text)).collect();
        let texts: Vec<String> = list
            .iter()
            .map(|value| as_it_came.get(value).map_or_else(|| value.to_string(), ToString::to_string))
            .collect();
        Some((key != "tools" || !texts.is_empty()).then(|| format!("[{}]", texts.join(","))))
    }
}

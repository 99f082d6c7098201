//! A response as hooks see it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{HookError, RequestContext};
use crate::serve::model::{Backend, ReplyBody};
use crate::serve::refusal::Refusal;
use crate::{Reader, SchemaError, Turn};

/// The response of a turn, in OpenAI's chat shape.
#[derive(Clone, Debug)]
pub struct ResponseContext {
    backend: Arc<Backend>,
    request: RequestContext,
    response: Value,
    /// The turn that a streamed response was read into, since `response` does not show its faults.
    streamed: Option<Turn>,
    is_replaced: bool,
    /// The error that the client gets in place of the response.
    refusal: Option<Refusal>,
    /// The sum over every call to the model.
    usage: Value,
    called_again: bool,
}

impl ResponseContext {
    pub(in crate::serve) fn new(backend: Arc<Backend>, request: RequestContext, response: Value) -> Self {
        Self {
            backend,
            request,
            usage: response["usage"].clone(),
            response,
            streamed: None,
            is_replaced: false,
            refusal: None,
            called_again: false,
        }
    }

    pub(in crate::serve) fn of_stream(backend: Arc<Backend>, request: RequestContext, turn: Turn) -> Self {
        let usage = turn.usage().map(|usage| {
            let (input, output) = (usage.input_tokens(), usage.output_tokens());
            json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": input.saturating_add(output)})
        });
        let choice =
            json!({"index": 0, "message": turn.history().first(), "finish_reason": turn.raw_finish_reason()});
        let response = json!({"id": turn.id(), "object": "chat.completion", "model": request.model(), "choices": [choice], "usage": usage});
        Self { streamed: Some(turn), ..Self::new(backend, request, response) }
    }

    /// The request, as the hooks left it.
    pub fn request(&self) -> &RequestContext {
        &self.request
    }

    /// The response, or what an earlier hook replaced it with.
    pub fn response(&self) -> &Value {
        &self.response
    }

    /// Replaces the response.
    pub fn replace(&mut self, response: Value) {
        (self.response, self.is_replaced) = (response, true);
        (self.streamed, self.refusal) = (None, None);
    }

    pub(super) fn refuse(&mut self, refusal: Refusal) {
        self.refusal = Some(refusal);
    }

    /// The response's first choice, gated against the request's tools.
    ///
    /// # Errors
    ///
    /// If the request has tools, and none of them has a name.
    pub fn turn(&self) -> Result<Turn, SchemaError> {
        if let Some(turn) = &self.streamed {
            return Ok(turn.clone());
        }
        let mut reader =
            Reader::with_options(self.backend.config.options).with_tools(self.request.declared_tools()?);
        // A limit shows among the turn's issues.
        let _ = reader.push_event(&self.response.to_string());
        Ok(reader.finish().clone())
    }

    /// Calls the same model with other messages, and no hooks. Its usage is added to that of the
    /// response that the client gets.
    ///
    /// # Errors
    ///
    /// If the model cannot be reached, or answers with an error.
    pub async fn call_model(&mut self, messages: Vec<Value>) -> Result<Value, HookError> {
        let mut request = self.request.clone();
        *request.messages_mut() = messages;
        let mut body = request.body();
        if request.is_streamed() {
            let mut fields: BTreeMap<String, &RawValue> = serde_json::from_slice(&body)?;
            fields.retain(|key, _| !matches!(&**key, "stream" | "stream_options"));
            body = serde_json::to_vec(&fields)?.into();
        }
        let ReplyBody::Whole(body) = self.backend.ask(request.model(), false, body).await?.accepted()? else {
            return Err("the model streamed a response that it was not asked to".into());
        };
        let response: Value = serde_json::from_slice(&body)?;
        add_counts(&mut self.usage, &response["usage"]);
        self.called_again = true;
        if response["choices"].is_null() {
            return Err(format!("the model answered without choices: {}", response["error"]).into());
        }
        Ok(response)
    }

    /// Tokens that a failed hook spent cannot be undone.
    pub(super) fn keep_usage_of(&mut self, failed: Self) {
        (self.usage, self.called_again) = (failed.usage, failed.called_again);
    }

    pub(super) fn into_outcome(mut self) -> Result<Option<Value>, Refusal> {
        if let Some(refusal) = self.refusal {
            return Err(refusal.with("usage", self.usage));
        }
        if let Some(response) =
            self.response.as_object_mut().filter(|_| self.called_again && !self.usage.is_null())
        {
            response.insert("usage".to_owned(), self.usage);
            self.is_replaced = true;
        }
        Ok(self.is_replaced.then_some(self.response))
    }
}

fn add_counts(total: &mut Value, more: &Value) {
    match (&mut *total, more) {
        (Value::Object(totals), Value::Object(more)) => {
            more.iter().for_each(|(key, more)| add_counts(totals.entry(key).or_insert(Value::Null), more))
        }
        (Value::Number(a), Value::Number(b)) => {
            let whole = a.as_u64().zip(b.as_u64()).map(|(a, b)| Value::from(a.saturating_add(b)));
            *total = whole.unwrap_or_else(|| (a.as_f64().unwrap_or(0.0) + b.as_f64().unwrap_or(0.0)).into());
        }
        (Value::Null, _) => *total = more.clone(),
        _ => {}
    }
}

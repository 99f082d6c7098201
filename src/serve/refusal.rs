//! Errors in OpenAI's shape.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Map, Value, json};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct Refusal {
    status: StatusCode,
    code: &'static str,
    message: String,
    /// Further members of the error.
    details: Map<String, Value>,
}

impl Refusal {
    pub fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into(), details: Map::new() }
    }

    pub fn with(mut self, key: &str, detail: Value) -> Self {
        self.details.insert(key.to_owned(), detail);
        self
    }

    pub fn bad_request(message: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", message.to_string())
    }

    pub fn upstream(status: StatusCode, message: String) -> Self {
        tracing::warn!(reason = ?message, "the upstream failed");
        Self::new(status, "upstream_failed", message).with("status", status.as_u16().into())
    }

    pub fn body(&self) -> Value {
        let kind = if self.status.is_server_error() { "server_error" } else { "invalid_request_error" };
        let mut error = json!({"message": self.message, "type": kind, "param": null, "code": self.code});
        self.details.iter().for_each(|(key, detail)| error[key] = detail.clone());
        json!({"error": error})
    }
}

pub(super) fn json_response(body: &Value) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], body.to_string()).into_response()
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let challenge =
            (self.status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (self.status, challenge, json_response(&self.body())).into_response()
    }
}

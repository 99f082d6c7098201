//! The built-in hook behind `--retry-invalid`.

use axum::http::StatusCode;
use serde_json::{Value, json};

use super::{Hook, HookError, ResponseContext};
use crate::serve::refusal::Refusal;
use crate::{CallStatus, ToolCall, Turn};

/// When the gate refuses a call, gives the model the issues as tool results and asks again.
///
/// The first valid answer goes to the client, with the usage of all attempts. If none comes, the
/// client gets an error with the issues, and no call.
#[derive(Clone, Copy, Debug)]
pub struct RetryInvalid {
    retries: u32,
}

impl RetryInvalid {
    /// Asks again at most this many times.
    pub fn new(retries: u32) -> Self {
        Self { retries }
    }
}

impl Hook for RetryInvalid {
    fn holds_calls(&self) -> bool {
        true
    }

    async fn on_response(&self, context: &mut ResponseContext) -> Result<(), HookError> {
        let mut messages = context.request().messages().to_vec();
        let mut retries = 0;
        let refusal = loop {
            let turn = context.turn()?;
            if turn.calls().all(|call| call.status() == CallStatus::Ready) {
                return Ok(());
            }
            if retries == self.retries {
                break refusal(&turn, "no retry is left");
            }
            retries += 1;
            messages.extend(turn.history().iter().map(|message| json!(message)));
            messages.extend(turn.calls().map(result));
            match context.call_model(messages.clone()).await {
                Ok(response) => context.replace(response),
                Err(error) => break refusal(&turn, &format!("asking again failed ({error})")),
            }
        };
        context.refuse(refusal);
        Ok(())
    }
}

/// SDKs repeat a request after a status of 500 or more, which would multiply the retries.
fn refusal(turn: &Turn, why_it_is_final: &str) -> Refusal {
    let message = format!("the model's tool calls are invalid, and {why_it_is_final}: {}", turn.issues());
    Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_tool_calls", message)
        .with("issues", json!(turn.issues()))
}

/// Every call needs an answer, and the valid ones were not run either.
fn result(call: &ToolCall) -> Value {
    let error = match call.status() {
        CallStatus::Ready => {
            "This call was valid, but was not run because another was not. Send it again.".to_owned()
        }
        _ => call.issues().to_string(),
    };
    json!({"role": "tool", "tool_call_id": call.id(), "content": json!({"success": false, "error": error}).to_string()})
}

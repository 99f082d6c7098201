//! The built-in hook behind `--retry-invalid`.

use serde_json::{Value, json};

use super::{Hook, HookError, ResponseContext};
use crate::{CallStatus, ToolCall};

/// When the gate refuses a call, gives the model the issues as tool results and asks again.
///
/// The last answer goes to the client, valid or not, with the usage of all attempts.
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
    async fn on_response(&self, context: &mut ResponseContext) -> Result<(), HookError> {
        let mut messages = context.request().messages().to_vec();
        for _ in 0..self.retries {
            let turn = context.turn()?;
            if turn.calls().all(|call| call.status() == CallStatus::Ready) {
                break;
            }
            messages.extend(turn.history().iter().map(|message| json!(message)));
            messages.extend(turn.calls().map(result));
            let response = context.call_model(messages.clone()).await?;
            context.replace(response);
        }
        Ok(())
    }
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

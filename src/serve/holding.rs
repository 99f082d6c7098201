//! Holding back the calls of a streamed turn, for a hook that may replace them.

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::StatusCode;
use futures_util::{Stream, StreamExt, stream};
use serde_json::{Value, json};

use super::hooks::{RequestContext, ResponseContext};
use super::model::Backend;
use super::refusal::Refusal;
use crate::Reader;

struct Holding {
    backend: Arc<Backend>,
    request: RequestContext,
    reader: Reader,
    held: Vec<u8>,
}

/// Passes events on until the first call. The rest follows at the end, as it came or as the hooks replace it.
pub(super) fn hold_calls(
    chunks: impl Stream<Item = Bytes> + Send + 'static,
    backend: Arc<Backend>,
    request: RequestContext,
    reader: Reader,
) -> impl Stream<Item = Bytes> {
    let holding = Box::new(Holding { backend, request, reader, held: Vec::new() });
    stream::unfold(Some((chunks.boxed(), holding)), async |state| {
        let (mut chunks, mut holding) = state?;
        let last = loop {
            let Some(chunk) = chunks.next().await else { break holding.end().await };
            match holding.take(&chunk) {
                Ok(passed) if passed.is_empty() => {}
                Ok(passed) => return Some((passed, Some((chunks, holding)))),
                Err(refusal) => break Err(refusal),
            }
        };
        Some((last.unwrap_or_else(|refusal| format!("data: {}\n\n", refusal.body()).into()), None))
    })
}

impl Holding {
    /// Gives the events that may go on now.
    fn take(&mut self, chunk: &[u8]) -> Result<Bytes, Refusal> {
        let mut free = 0;
        for line in chunk.split_inclusive(|&byte| byte == b'\n') {
            // A limit shows among the turn's issues.
            let _ = self.reader.push(line);
            self.held.extend_from_slice(line);
            let turn = self.reader.turn();
            // Only at an event's end has the reader seen all of it. An unreadable one may hold a call.
            let ends_an_event = self.held.ends_with(b"\n\n") || self.held.ends_with(b"\n\r\n");
            if ends_an_event && turn.calls().next().is_none() && turn.issues().is_empty() && !turn.is_over() {
                free = self.held.len();
            }
        }
        let limit = self.backend.config.max_body_bytes;
        if self.held.len() - free > limit {
            let message =
                format!("the upstream's calls are over the limit of {limit} bytes (--max-body-bytes)");
            return Err(Refusal::upstream(StatusCode::BAD_GATEWAY, message));
        }
        Ok(self.held.drain(..free).collect())
    }

    async fn end(mut self) -> Result<Bytes, Refusal> {
        let turn = self.reader.finish().clone();
        let context = ResponseContext::of_stream(Arc::clone(&self.backend), self.request, turn);
        let changed = self.backend.config.hooks.on_response(context).await?;
        Ok(changed.map_or(self.held.into(), as_a_stream))
    }
}

/// A whole completion as one chunk, and the last event.
fn as_a_stream(mut response: Value) -> Bytes {
    let choices = response.get_mut("choices").and_then(Value::as_array_mut);
    for choice in choices.into_iter().flatten().filter_map(Value::as_object_mut) {
        let mut delta = choice.remove("message").unwrap_or_else(|| json!({}));
        let calls = delta.get_mut("tool_calls").and_then(Value::as_array_mut);
        for (index, call) in calls.into_iter().flatten().filter_map(Value::as_object_mut).enumerate() {
            call.insert("index".to_owned(), index.into());
        }
        choice.insert("delta".to_owned(), delta);
    }
    if let Some(response) = response.as_object_mut() {
        response.insert("object".to_owned(), "chat.completion.chunk".into());
    }
    format!("data: {response}\n\ndata: [DONE]\n\n").into()
}

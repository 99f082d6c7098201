//! `POST /v1/chat/completions`.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use serde_json::Value;

use super::access::read_body;
use super::holding::hold_calls;
use super::hooks::{RequestContext, ResponseContext};
use super::model::{Backend, Lines, ReplyBody};
use super::refusal::Refusal;
use crate::{Cause, Code, FinishReason, Reader};

#[derive(serde::Deserialize)]
struct Head {
    model: String,
    stream: Option<bool>,
}

pub(super) async fn complete(State(backend): State<Arc<Backend>>, body: Body) -> Result<Response, Refusal> {
    let body = read_body(body, &backend.config).await?;
    let head: Head = serde_json::from_slice(&body).map_err(Refusal::bad_request)?;
    let (hooks, is_streamed) = (&backend.config.hooks, head.stream == Some(true));
    let request = hooks
        .any_run(is_streamed)
        .then(|| RequestContext::new(&backend, &head.model, is_streamed, body.clone()));
    let request = request.transpose()?.map(|request| hooks.on_request(request));
    let reply =
        backend.ask(&head.model, is_streamed, request.as_ref().map_or(body, RequestContext::body)).await?;
    Ok(match (reply.body, request) {
        (ReplyBody::Streamed(lines), Some(request)) if hooks.hold_calls() => {
            let tools = request.declared_tools().map_err(Refusal::bad_request)?;
            let reader = Reader::with_options(backend.config.options).with_tools(tools);
            let events = hold_calls(relay(lines), Arc::clone(&backend), request, reader);
            (reply.status, reply.headers, event_stream(events)).into_response()
        }
        (ReplyBody::Streamed(lines), _) => {
            (reply.status, reply.headers, event_stream(relay(lines))).into_response()
        }
        (ReplyBody::Whole(body), Some(request)) if reply.status.is_success() => {
            let changed = match serde_json::from_slice(&body).ok().filter(Value::is_object) {
                Some(response) => {
                    hooks.on_response(ResponseContext::new(Arc::clone(&backend), request, response)).await?
                }
                None => {
                    tracing::warn!("the response is no JSON object, so no hook saw it");
                    None
                }
            };
            (reply.status, reply.headers, changed.map_or(body, |response| response.to_string().into()))
                .into_response()
        }
        (ReplyBody::Whole(body), _) => (reply.status, reply.headers, body).into_response(),
    })
}

pub(super) fn event_stream(frames: impl Stream<Item = Bytes> + Send + 'static) -> impl IntoResponse {
    // The last header keeps nginx from buffering.
    let headers =
        [("content-type", "text/event-stream"), ("cache-control", "no-cache"), ("x-accel-buffering", "no")];
    (headers, Body::from_stream(frames.map(Ok::<_, Infallible>)))
}

/// Passes the bytes on unchanged. A stream that dies gets an error event, so that no client takes
/// what it has for the whole.
fn relay(lines: Lines) -> impl Stream<Item = Bytes> {
    stream::unfold(Some((lines, Box::new(Reader::new()))), async |state| {
        let (mut lines, mut reader) = state?;
        let (last, failure) = match lines.next().await {
            Some(Ok(chunk)) => {
                // Past a limit the reader stops watching, and the bytes still pass.
                let _ = reader.push(&chunk);
                if chunk.ends_with(b"\n") || chunk.ends_with(b"\r") {
                    return Some((chunk, Some((lines, reader))));
                }
                (chunk, None)
            }
            Some(Err(failure)) => (Bytes::new(), Some(failure)),
            None => (Bytes::new(), None),
        };
        let died = has_died(&mut reader, failure.is_some());
        let stopped = || {
            Refusal::upstream(
                axum::http::StatusCode::BAD_GATEWAY,
                "the upstream's stream stopped before the response ended".to_owned(),
            )
        };
        Some((
            if died {
                format!("\ndata: {}\n\n", failure.unwrap_or_else(stopped).body()).into()
            } else {
                last
            },
            None,
        ))
    })
}

fn has_died(reader: &mut Reader, connection_broke: bool) -> bool {
    let was_over = reader.turn().is_over();
    let turn = reader.finish();
    let mut issues = turn.issues().iter().filter(|issue| issue.call_index().is_none());
    if was_over {
        // Past a limit, the reader cannot know whether the last event came.
        return connection_broke && issues.any(|issue| issue.code() == Code::LimitExceeded);
    }
    // A server that gives its own reason for stopping has told the client already.
    let just_stopped =
        issues.any(|issue| issue.code() == Code::StreamIncomplete && issue.cause() == Some(Cause::CutOff));
    connection_broke || (just_stopped && turn.finish_reason() != FinishReason::Other)
}

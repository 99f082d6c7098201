//! `/agui`.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, timeout_at};

use super::access::read_body;
use super::agui_input::RunInput;
use super::carried;
use super::chat::event_stream;
use super::fixtures::Fixture;
use super::hooks::RequestContext;
use super::model::{Backend, Lines, Reply};
use super::refusal::{Refusal, json_response};
use crate::{AgUi, EventStream, Reader};

/// With room to spare for the promise of twice a second.
const FLUSH_EVERY: Duration = Duration::from_millis(400);

fn default_model(backend: &Backend) -> &str {
    backend.config.model.as_deref().unwrap_or(Fixture::Plan.name())
}

/// Says which model a run gets if it names none.
pub(super) async fn describe(State(backend): State<Arc<Backend>>) -> Response {
    json_response(&serde_json::json!({"model": default_model(&backend)}))
}

pub(super) async fn run(State(backend): State<Arc<Backend>>, body: Body) -> Result<Response, Refusal> {
    let config = &backend.config;
    let input = RunInput::parse(&read_body(body, config).await?)?;
    let model = input.model().unwrap_or(default_model(&backend)).to_owned();
    let request = config.hooks.on_request(RequestContext::new(
        &backend,
        &model,
        true,
        input.chat_request(&model)?.into(),
    )?);
    let tools = request.declared_tools().map_err(Refusal::bad_request)?;
    let mut reader =
        Reader::with_options(config.options).with_mapping(config.mapping.clone()).with_tools(tools);
    if let Some(state) = input.state()? {
        reader.set_base(&state).map_err(Refusal::bad_request)?;
    }
    let encoder = AgUi::new(input.id("threadId")?, input.id("runId")?)
        .with_used_call_ids(input.call_ids())
        .with_usage(true)
        .with_encrypted_value(carried::of_turn);
    let events = EventStream::new(ask(Arc::clone(&backend), model, request.body()), reader, encoder);
    Ok(event_stream(frames(events.cancelling_on_a_verdict())).into_response())
}

/// The request is made inside the stream, so the run starts at once and any failure is a `RUN_ERROR`.
fn ask(backend: Arc<Backend>, model: String, request: Bytes) -> Lines {
    let lines = async move { backend.ask(&model, true, request).await.map(Reply::into_lines) };
    stream::once(lines).try_flatten().boxed()
}

fn frames(events: EventStream<Lines, AgUi>) -> impl Stream<Item = Bytes> {
    stream::unfold((Box::new(events), Instant::now() + FLUSH_EVERY), async |(mut events, mut next_flush)| {
        loop {
            if Instant::now() >= next_flush {
                events.flush();
                next_flush = Instant::now() + FLUSH_EVERY;
            }
            if let Ok(event) = timeout_at(next_flush, events.next()).await {
                return Some((event?.to_sse().into(), (events, next_flush)));
            }
        }
    })
}

//! An axum route that serves AG-UI. Start `jsofar serve` first, or set OPENAI_BASE_URL.

use std::convert::Infallible;

use axum::response::sse::{Event, Sse};
use axum::{Json, Router, response::IntoResponse, routing::post};
use futures_util::{StreamExt, TryFutureExt, TryStreamExt};
use jsofar::{AgUi, EventStream, Reader};
use serde_json::{Value, json};

async fn agui(Json(input): Json<Value>) -> impl IntoResponse {
    let base = std::env::var("OPENAI_BASE_URL").unwrap_or_else(|_| "http://127.0.0.1:8787/v1".to_owned());
    let request = json!({"model": "fixture/plan", "stream": true, "messages": input["messages"]});
    let response = reqwest::Client::new().post(format!("{base}/chat/completions")).json(&request).send();
    let body = response.map_ok(reqwest::Response::bytes_stream).try_flatten_stream();
    // An error reaches the browser, and a URL may hold a key.
    let body = body.map_err(reqwest::Error::without_url);

    let id = |key: &str| input[key].as_str().unwrap_or_default().to_owned();
    let events = EventStream::new(body, Reader::new(), AgUi::new(id("threadId"), id("runId")));
    Sse::new(events.map(|event| Ok::<_, Infallible>(Event::default().data(event.to_string()))))
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let port = std::env::var("PORT").unwrap_or_else(|_| "3000".to_owned());
    let listener = tokio::net::TcpListener::bind(format!("127.0.0.1:{port}")).await?;
    eprintln!("listening on http://{}", listener.local_addr()?);
    axum::serve(listener, Router::new().route("/agui", post(agui))).await
}

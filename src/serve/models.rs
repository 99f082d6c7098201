//! `GET /v1/models`.

use std::collections::HashSet;
use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use serde_json::{Value, json};

use super::fixtures::Fixture;
use super::model::{Backend, ReplyBody};
use super::refusal::json_response;

pub(super) async fn list(State(backend): State<Arc<Backend>>) -> Response {
    let fixture = |fixture: Fixture| json!({"id": fixture.name(), "owned_by": "jsofar-fixture"});
    let listed = [fixture(Fixture::Echo)]
        .into_iter()
        .chain(upstream_models(&backend).await)
        .chain([fixture(Fixture::Plan)]);
    let mut seen = HashSet::new();
    let entry = |model: Value| {
        let id = model["id"].as_str().filter(|id| seen.insert((*id).to_owned()))?;
        let (created, owner) =
            (model["created"].as_u64().unwrap_or(0), model["owned_by"].as_str().unwrap_or("upstream"));
        Some(json!({"id": id, "object": "model", "created": created, "owned_by": owner}))
    };
    json_response(&json!({"object": "list", "data": listed.filter_map(entry).collect::<Vec<_>>()}))
}

/// A failure is logged, and leaves the built-in models.
async fn upstream_models(backend: &Backend) -> Vec<Value> {
    let Some(upstream) = &backend.upstream else { return Vec::new() };
    let reply = upstream.models(backend.config.connect_timeout).await.and_then(|reply| reply.accepted());
    let list = match reply {
        Ok(ReplyBody::Whole(body)) => serde_json::from_slice(&body).unwrap_or_default(),
        _ => Value::Null,
    };
    list["data"].as_array().or(list.as_array()).cloned().unwrap_or_else(|| {
        tracing::warn!("the upstream gave no list of models");
        Vec::new()
    })
}

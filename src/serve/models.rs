//! `GET /v1/models`, and one of them by its id.

use std::collections::HashSet;
use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Response;
use serde_json::{Value, json};

use super::fixtures::Fixture;
use super::model::{Backend, ReplyBody};
use super::refusal::{Refusal, json_response};

pub(super) async fn list(State(backend): State<Arc<Backend>>) -> Response {
    json_response(&json!({"object": "list", "data": all(&backend).await}))
}

/// It is looked up in the list, so a client's text never becomes a path at the upstream.
pub(super) async fn retrieve(
    State(backend): State<Arc<Backend>>,
    Path(id): Path<String>,
) -> Result<Response, Refusal> {
    let model = all(&backend).await.into_iter().find(|model| model["id"] == id);
    let unknown =
        || Refusal::new(StatusCode::NOT_FOUND, "model_not_found", format!("there is no model {id:?}"));
    model.as_ref().map(json_response).ok_or_else(unknown)
}

async fn all(backend: &Backend) -> Vec<Value> {
    let fixture = |fixture: Fixture| json!({"id": fixture.name(), "owned_by": "jsofar-fixture"});
    let listed = [fixture(Fixture::Echo)]
        .into_iter()
        .chain(upstream_models(backend).await)
        .chain([fixture(Fixture::Plan)]);
    let mut seen = HashSet::new();
    let entry = |model: Value| {
        let id = model["id"].as_str().filter(|id| seen.insert((*id).to_owned()))?;
        let (created, owner) =
            (model["created"].as_u64().unwrap_or(0), model["owned_by"].as_str().unwrap_or("upstream"));
        Some(json!({"id": id, "object": "model", "created": created, "owned_by": owner}))
    };
    listed.filter_map(entry).collect()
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

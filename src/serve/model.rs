//! Asking a model, whether a fixture or the upstream's.

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use futures_util::stream::BoxStream;

use super::config::{Config, ServeError};
use super::fixtures::Fixture;
use super::refusal::Refusal;
use super::upstream::Upstream;
use crate::Reader;

/// Whole lines, but for the last chunk.
pub(super) type Lines = BoxStream<'static, Result<Bytes, Refusal>>;

pub(super) enum ReplyBody {
    Whole(Bytes),
    Streamed(Lines),
}

pub(super) struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: ReplyBody,
}

impl Reply {
    /// The body, or for an error status the provider's message.
    pub fn accepted(self) -> Result<ReplyBody, Refusal> {
        let ReplyBody::Whole(body) = &self.body else { return Ok(self.body) };
        if self.status.is_success() {
            return Ok(self.body);
        }
        let mut reader = Reader::new();
        let _ = reader.push(body);
        let detail =
            reader.finish().issues().first().filter(|_| !body.is_empty()).map_or("", |issue| issue.detail());
        Err(Refusal::upstream(
            StatusCode::BAD_GATEWAY,
            format!("the upstream answered {}: {detail}", self.status),
        ))
    }
}

#[derive(Debug)]
pub(super) struct Backend {
    pub config: Config,
    pub upstream: Option<Upstream>,
}

impl Backend {
    pub fn new(config: Config) -> Result<Self, ServeError> {
        Ok(Self { upstream: Upstream::new(&config)?, config })
    }

    pub fn provider(&self, model: &str) -> &str {
        match &self.upstream {
            Some(upstream) if Fixture::named(model).is_none() => upstream.host(),
            _ => "fixture",
        }
    }

    pub async fn ask(&self, model: &str, is_streamed: bool, request: Bytes) -> Result<Reply, Refusal> {
        match (Fixture::named(model), &self.upstream) {
            (Some(fixture), _) => fixture.reply(&request),
            (None, Some(upstream)) => upstream.chat(request, is_streamed).await,
            (None, None) => Err(Refusal::new(
                StatusCode::NOT_FOUND,
                "model_not_found",
                format!("there is no model {model:?}, and no upstream is set"),
            )),
        }
    }
}

//! Asking a model, whether a fixture or the upstream's.

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use futures_util::stream::{self, BoxStream, StreamExt};
use serde_json::json;

use super::config::{Config, ServeError};
use super::fixtures::Fixture;
use super::refusal::Refusal;
use super::upstream::Upstream;
use crate::{Issue, Reader};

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
    /// For an error status, the provider's message and whether asking again may help.
    fn failure(&self) -> Option<(String, bool)> {
        let ReplyBody::Whole(body) = &self.body else { return None };
        if self.status.is_success() {
            return None;
        }
        let mut reader = Reader::new();
        let _ = reader.push(body);
        let first = reader.clone().finish().issues().first().filter(|_| !body.is_empty()).cloned();
        let message =
            format!("the upstream answered {}: {}", self.status, first.as_ref().map_or("", Issue::detail));
        let issues = reader.fail_with_status(&message, self.status.as_u16()).issues();
        Some((message, issues.iter().any(|issue| issue.retryable() == Some(true))))
    }

    /// The body, or for an error status the provider's message.
    pub fn accepted(self) -> Result<ReplyBody, Refusal> {
        match self.failure() {
            Some((message, _)) => Err(Refusal::upstream(StatusCode::BAD_GATEWAY, message)),
            None => Ok(self.body),
        }
    }

    /// What a [`Reader`] is to read. An error status becomes an error payload that states it.
    pub fn into_lines(self) -> Lines {
        let whole = match (self.failure(), self.body) {
            (None, ReplyBody::Streamed(lines)) => return lines,
            (None, ReplyBody::Whole(body)) => body,
            (Some((message, retryable)), _) => {
                tracing::warn!(reason = ?message, "the upstream failed");
                let error =
                    json!({"message": message, "status": self.status.as_u16(), "retryable": retryable});
                json!({"error": error}).to_string().into()
            }
        };
        stream::iter([Ok(whole)]).boxed()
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

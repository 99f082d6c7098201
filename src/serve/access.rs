//! Who may use the gateway, and so its key, and how much they may send.

use std::net::IpAddr;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;

use super::config::Config;
use super::model::Backend;
use super::refusal::Refusal;

pub(super) async fn guard(
    State(backend): State<Arc<Backend>>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let (config, headers) = (&backend.config, request.headers());
    let host = text(headers, header::HOST);
    // A foreign name for a loopback address is how DNS rebinding reaches a local server.
    if config.token.is_none() && !is_loopback(host) {
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "foreign_host",
            "without a token, the Host must be a loopback name",
        ));
    }
    let foreign_origin =
        headers.get(header::ORIGIN).filter(|_| !is_same_origin(text(headers, header::ORIGIN), host)).cloned();
    if foreign_origin.is_some()
        && !config.allowed_origins.contains(&text(headers, header::ORIGIN).to_ascii_lowercase())
    {
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "foreign_origin",
            "this origin is not allowed; see --allow-origin",
        ));
    }
    let mut response = if request.method() == Method::OPTIONS && foreign_origin.is_some() {
        preflight(headers)
    } else if request.uri().path() == "/" || has_token(config, headers) {
        // A browser cannot send a token for the page itself, which holds nothing secret.
        next.run(request).await
    } else {
        Refusal::new(StatusCode::UNAUTHORIZED, "invalid_api_key", "a valid bearer token is needed")
            .into_response()
    };
    if let Some(origin) = foreign_origin {
        response.headers_mut().extend([
            (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin),
            (header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("retry-after")),
            (header::VARY, HeaderValue::from_static("origin")),
        ]);
    }
    Ok(response)
}

fn text(headers: &HeaderMap, name: HeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        !host.contains('@')
            && (name.eq_ignore_ascii_case("localhost")
                || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()))
    })
}

fn is_same_origin(origin: &str, host: &str) -> bool {
    origin.split_once("://").is_some_and(|(scheme, authority)| {
        matches!(scheme, "http" | "https") && authority.eq_ignore_ascii_case(host)
    })
}

fn has_token(config: &Config, headers: &HeaderMap) -> bool {
    let (scheme, given) = text(headers, header::AUTHORIZATION).split_once(' ').unwrap_or_default();
    config.token.as_ref().is_none_or(|token| {
        scheme.eq_ignore_ascii_case("bearer")
            && bool::from(subtle::ConstantTimeEq::ct_eq(given.trim().as_bytes(), token.0.as_bytes()))
    })
}

fn preflight(request: &HeaderMap) -> Response {
    let asked = request
        .get(header::ACCESS_CONTROL_REQUEST_HEADERS)
        .map(|asked| [(header::ACCESS_CONTROL_ALLOW_HEADERS, asked.clone())]);
    (StatusCode::NO_CONTENT, asked, [(header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST")]).into_response()
}

pub(super) async fn read_body(body: Body, config: &Config) -> Result<Bytes, Refusal> {
    let read = async {
        let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
        while let Some(chunk) = chunks.next().await {
            bytes.extend_from_slice(&chunk.map_err(Refusal::bad_request)?);
            if bytes.len() > config.max_body_bytes {
                let message = format!(
                    "the request is over the limit of {} bytes (--max-body-bytes)",
                    config.max_body_bytes
                );
                return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "request_too_large", message));
            }
        }
        Ok(bytes.into())
    };
    let late = |_| {
        Refusal::new(
            StatusCode::REQUEST_TIMEOUT,
            "request_timeout",
            "the request's body did not arrive in time",
        )
    };
    tokio::time::timeout(config.silence_timeout, read).await.map_err(late)?
}

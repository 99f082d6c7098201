//! The one server that requests go to. Its key leaves the gateway only in requests to it.

use std::error::Error;
use std::time::Duration;

use axum::body::Bytes;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use futures_util::{StreamExt, stream};
use reqwest::{Client, RequestBuilder, Response, Url};

use super::config::{Config, Secret, ServeError};
use super::model::{Reply, ReplyBody};
use super::refusal::Refusal;

/// A shorter key is a stand-in such as `ollama`, and may well be a word in a model's answer.
const SHORTEST_REAL_KEY: usize = 12;
const PASSED_HEADERS: [&str; 5] =
    ["content-type", "retry-after", "x-request-id", "x-should-retry", "x-ratelimit-"];

#[derive(Debug)]
pub(super) struct Upstream {
    client: Client,
    base: Secret,
    host: String,
    key: Option<Secret>,
    silence_timeout: Duration,
    max_body_bytes: usize,
}

impl Upstream {
    pub fn new(config: &Config) -> Result<Option<Self>, ServeError> {
        let Some(base) = &config.upstream else { return Ok(None) };
        let url = Url::parse(&base.0).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url
            .ok_or_else(|| ServeError::Upstream("its URL must start with http:// or https://".to_owned()))?;
        let host = url.host_str().unwrap_or_default().to_owned();
        let mut headers = HeaderMap::new();
        if let Some(key) = &config.upstream_key {
            let value = HeaderValue::try_from(format!("Bearer {}", key.0));
            let mut value = value.map_err(|_| {
                ServeError::Upstream("its key has characters that a header cannot hold".to_owned())
            })?;
            value.set_sensitive(true);
            headers.insert(header::AUTHORIZATION, value);
        }
        // A redirect would let something else than the settings choose where a request goes.
        let builder = Client::builder()
            .default_headers(headers)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(config.connect_timeout);
        let is_local = host == "localhost"
            || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback());
        let client = if is_local { builder.no_proxy() } else { builder }
            .build()
            .map_err(|error| ServeError::Upstream(describe(error)))?;
        let (silence_timeout, max_body_bytes) = (config.silence_timeout, config.max_body_bytes);
        Ok(Some(Self {
            client,
            base: base.clone(),
            host,
            key: config.upstream_key.clone(),
            silence_timeout,
            max_body_bytes,
        }))
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    fn url(&self, route: &str) -> String {
        let Ok(mut url) = Url::parse(&self.base.0) else { return String::new() };
        let base = url.path().trim_end_matches('/');
        url.set_path(&format!("{}/{route}", if base.is_empty() { "/v1" } else { base }));
        url.into()
    }

    pub async fn chat(&self, body: Bytes, is_streamed: bool) -> Result<Reply, Refusal> {
        let request =
            self.client.post(self.url("chat/completions")).header(header::CONTENT_TYPE, "application/json");
        self.send(request.body(body), is_streamed).await
    }

    pub async fn models(&self, timeout: Duration) -> Result<Reply, Refusal> {
        self.send(self.client.get(self.url("models")).timeout(timeout), false).await
    }

    async fn send(&self, request: RequestBuilder, asks_for_a_stream: bool) -> Result<Reply, Refusal> {
        let response = within(self.silence_timeout, request.send()).await?;
        let status = response.status();
        let key = self.key.clone().filter(|key| !status.is_success() || key.0.len() >= SHORTEST_REAL_KEY);
        let is_passed = |name: &str| PASSED_HEADERS.iter().any(|passed| name.starts_with(passed));
        let shows_key = |value: &HeaderValue| {
            key.as_ref().is_some_and(|key| {
                key.0.len() >= SHORTEST_REAL_KEY && value.to_str().is_ok_and(|value| value.contains(&key.0))
            })
        };
        let passed =
            response.headers().iter().filter(|(name, value)| is_passed(name.as_str()) && !shows_key(value));
        let headers: HeaderMap = passed.map(|(name, value)| (name.clone(), value.clone())).collect();
        let is_of_type = |wanted: &str| {
            let kind = headers.get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
            kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with(wanted))
        };
        // Home-made servers stream under any type, or none.
        let is_streamed =
            is_of_type("text/event-stream") || (asks_for_a_stream && !is_of_type("application/json"));
        let mut source = Source {
            response,
            held: Vec::new(),
            key,
            silence_timeout: self.silence_timeout,
            max_bytes: self.max_body_bytes,
        };
        let body = if is_streamed && status.is_success() {
            let next = async |mut source: Source| Ok(source.next_lines().await?.map(|lines| (lines, source)));
            ReplyBody::Streamed(stream::try_unfold(source, next).boxed())
        } else {
            while source.read().await? {}
            ReplyBody::Whole(source.take(source.held.len()))
        };
        Ok(Reply { status, headers, body })
    }
}

/// A body that is read only when asked for, so that a slow client slows the upstream.
struct Source {
    response: Response,
    held: Vec<u8>,
    key: Option<Secret>,
    silence_timeout: Duration,
    max_bytes: usize,
}

impl Source {
    /// Says whether there was more.
    async fn read(&mut self) -> Result<bool, Refusal> {
        if self.held.len() > self.max_bytes {
            return Err(Refusal::upstream(
                StatusCode::BAD_GATEWAY,
                format!(
                    "the upstream's reply is over the limit of {} bytes (--max-body-bytes)",
                    self.max_bytes
                ),
            ));
        }
        let chunk = within(self.silence_timeout, self.response.chunk()).await?;
        if let Some(chunk) = &chunk {
            self.held.extend_from_slice(chunk);
        }
        Ok(chunk.is_some())
    }

    /// Half a line is held back, so that a key cannot slip through in two halves, and an error can
    /// follow what a client has had.
    async fn next_lines(&mut self) -> Result<Option<Bytes>, Refusal> {
        loop {
            let searched = self.held.len();
            if !self.read().await? {
                return Ok((searched > 0).then(|| self.take(searched)));
            }
            if let Some(end) = memchr::memrchr2(b'\n', b'\r', &self.held[searched..]) {
                return Ok(Some(self.take(searched + end + 1)));
            }
        }
    }

    fn take(&mut self, len: usize) -> Bytes {
        let rest = self.held.split_off(len);
        let bytes = std::mem::replace(&mut self.held, rest);
        let Some(key) =
            self.key.as_ref().filter(|key| memchr::memmem::find(&bytes, key.0.as_bytes()).is_some())
        else {
            return bytes.into();
        };
        String::from_utf8_lossy(&bytes).replace(&key.0, "[hidden]").into()
    }
}

async fn within<T>(timeout: Duration, work: impl Future<Output = reqwest::Result<T>>) -> Result<T, Refusal> {
    match tokio::time::timeout(timeout, work).await {
        Ok(Ok(done)) => Ok(done),
        Ok(Err(error)) => {
            let status =
                if error.is_timeout() { StatusCode::GATEWAY_TIMEOUT } else { StatusCode::BAD_GATEWAY };
            Err(Refusal::upstream(status, format!("the upstream failed: {}", describe(error))))
        }
        Err(_) => Err(Refusal::upstream(
            StatusCode::GATEWAY_TIMEOUT,
            format!("the upstream was silent for {timeout:?}"),
        )),
    }
}

/// The URL is left out, since it may hold a secret.
fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

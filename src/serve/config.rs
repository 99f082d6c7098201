//! The gateway's settings.

use std::fmt;
use std::time::Duration;

use super::hooks::Hooks;
use crate::{Mapping, Options};

/// Why the gateway could not start, or stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    /// It holds a key, so it listens beyond loopback only with a token.
    #[error("listening on {0}, beyond loopback, needs a bearer token (JSOFAR_TOKEN)")]
    TokenRequired(std::net::IpAddr),
    /// The upstream's URL or key cannot be used.
    #[error("the upstream cannot be used: {0}")]
    Upstream(String),
    /// The socket failed.
    #[error("cannot listen: {0}")]
    Io(#[from] std::io::Error),
}

/// Kept out of `Debug`, and so out of logs.
#[derive(Clone)]
pub(super) struct Secret(pub String);

impl Secret {
    fn unless_blank(text: String) -> Option<Self> {
        Some(Self(text.trim().to_owned())).filter(|secret| !secret.0.is_empty())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[hidden]")
    }
}

/// The settings of a [`Gateway`](super::Gateway). It reads no environment variable of its own.
#[derive(Clone, Debug)]
#[must_use]
pub struct Config {
    pub(super) host: String,
    pub(super) port: u16,
    /// A URL may hold a password.
    pub(super) upstream: Option<Secret>,
    pub(super) upstream_key: Option<Secret>,
    pub(super) token: Option<Secret>,
    pub(super) model: Option<String>,
    pub(super) mapping: Mapping,
    pub(super) options: Options,
    pub(super) hooks: Hooks,
    pub(super) allowed_origins: Vec<String>,
    pub(super) max_body_bytes: usize,
    pub(super) max_connections: usize,
    pub(super) connect_timeout: Duration,
    pub(super) silence_timeout: Duration,
    pub(super) drain_timeout: Duration,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            host: "127.0.0.1".to_owned(),
            port: 8787,
            upstream: None,
            upstream_key: None,
            token: None,
            model: None,
            mapping: Mapping::new(),
            options: Options::new(),
            hooks: Hooks::new(),
            allowed_origins: Vec::new(),
            max_body_bytes: 16 << 20,
            max_connections: 4096,
            connect_timeout: Duration::from_secs(10),
            silence_timeout: Duration::from_secs(300),
            drain_timeout: Duration::from_secs(30),
        }
    }
}

impl Config {
    /// The built-in models alone, on `127.0.0.1:8787`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Where to listen. Port 0 picks a free one.
    pub fn listen(self, host: impl Into<String>, port: u16) -> Self {
        Self { host: host.into(), port, ..self }
    }

    /// The base URL of an OpenAI-compatible server. One with no path gets `/v1`.
    pub fn upstream(self, base_url: impl Into<String>) -> Self {
        Self { upstream: Some(Secret(base_url.into())), ..self }
    }

    /// The bearer key for the upstream. Blank means none.
    pub fn upstream_key(self, key: impl Into<String>) -> Self {
        Self { upstream_key: Secret::unless_blank(key.into()), ..self }
    }

    /// The bearer token that clients must send. Blank means none.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Secret::unless_blank(token.into()), ..self }
    }

    /// The model for an AG-UI run that names none. The default is `fixture/plan`.
    pub fn model(self, model: impl Into<String>) -> Self {
        Self { model: Some(model.into()), ..self }
    }

    /// Which state key shows which argument in an AG-UI run.
    pub fn mapping(self, mapping: Mapping) -> Self {
        Self { mapping, ..self }
    }

    /// The limits and leniencies for reading a model's response.
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// The hooks to run on each turn.
    pub fn hooks(self, hooks: Hooks) -> Self {
        Self { hooks, ..self }
    }

    /// Lets pages from one more origin, such as `http://localhost:3000`, call the gateway.
    pub fn allow_origin(mut self, origin: &str) -> Self {
        self.allowed_origins.push(origin.trim_end_matches('/').to_ascii_lowercase());
        self
    }

    /// The size of a request, of a reply that is not streamed, and of one line of a stream. The
    /// default is 16 MiB.
    pub fn max_body_bytes(self, bytes: usize) -> Self {
        Self { max_body_bytes: bytes, ..self }
    }

    /// How many connections may be open at once. More are answered with status 503. The default is 4,096.
    pub fn max_connections(self, connections: usize) -> Self {
        Self { max_connections: connections, ..self }
    }

    /// How long connecting to the upstream, or listing its models, may take. The default is 10 s.
    pub fn connect_timeout(self, timeout: Duration) -> Self {
        Self { connect_timeout: timeout, ..self }
    }

    /// How long the upstream may be silent, and a client may take over its request's headers or its
    /// body, or go without reading.
    /// The default is 300 s, since a reply that is not streamed is silent until it is whole.
    pub fn silence_timeout(self, timeout: Duration) -> Self {
        Self { silence_timeout: timeout, ..self }
    }

    /// How long open requests may go on once the gateway is told to stop. The default is 30 s.
    pub fn drain_timeout(self, timeout: Duration) -> Self {
        Self { drain_timeout: timeout, ..self }
    }
}

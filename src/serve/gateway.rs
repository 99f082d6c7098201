//! Listening and routing.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Router, middleware};
use futures_util::future::BoxFuture;
use tokio::net::{TcpListener, TcpSocket};

use super::config::{Config, ServeError};
use super::model::Backend;
use super::refusal::Refusal;
use super::{access, agui, chat, connections, models, page};

/// Hundreds of clients may connect at once.
const BACKLOG: u32 = 2048;

/// A gateway that is listening. It needs a tokio runtime, and logs through `tracing`.
pub struct Gateway {
    listener: TcpListener,
    address: SocketAddr,
    backend: Arc<Backend>,
}

impl Gateway {
    /// Checks the settings, and starts to listen.
    ///
    /// # Errors
    ///
    /// If the address is taken, is beyond loopback with no token, or the upstream's URL is unusable.
    pub async fn bind(config: Config) -> Result<Self, ServeError> {
        let addresses = tokio::net::lookup_host((config.host.trim_matches(['[', ']']), config.port)).await?;
        let address = addresses
            .min_by_key(SocketAddr::is_ipv6)
            .ok_or(io::Error::from(io::ErrorKind::AddrNotAvailable))?;
        if !address.ip().is_loopback() && config.token.is_none() {
            return Err(ServeError::TokenRequired(address.ip()));
        }
        let backend = Arc::new(Backend::new(config)?);
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        let listener = socket.listen(BACKLOG)?;
        Ok(Self { address: listener.local_addr()?, listener, backend })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until SIGTERM or Ctrl-C, and then drains. The signals are caught from this call on.
    ///
    /// # Errors
    ///
    /// If the signals cannot be caught.
    pub fn run(self) -> impl Future<Output = Result<(), ServeError>> + Send {
        let signal = stop_signal();
        async { self.run_until(signal?).await }
    }

    /// Serves until `stop` completes, and then lets open requests finish within the drain timeout.
    /// Those that do not are closed.
    ///
    /// # Errors
    ///
    /// None so far: a failure to accept a connection is waited out.
    pub async fn run_until(self, stop: impl Future<Output = ()> + Send) -> Result<(), ServeError> {
        connections::serve(self.listener, router(Arc::clone(&self.backend)), &self.backend.config, stop)
            .await;
        Ok(())
    }
}

impl std::fmt::Debug for Gateway {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Gateway").field("address", &self.address).finish_non_exhaustive()
    }
}

fn router(backend: Arc<Backend>) -> Router {
    Router::new()
        .route("/", get(page::serve))
        .route("/v1/models", get(models::list))
        .route("/v1/models/{*id}", get(models::retrieve))
        .route("/v1/chat/completions", post(chat::complete))
        .route("/agui", post(agui::run).get(agui::describe))
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "not_found", "there is no such route"))
        .method_not_allowed_fallback(async || {
            Refusal::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "method_not_allowed",
                "the route does not take this method",
            )
        })
        .layer(middleware::from_fn_with_state(Arc::clone(&backend), access::guard))
        .with_state(backend)
}

#[cfg(unix)]
fn stop_signal() -> io::Result<BoxFuture<'static, ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(Box::pin(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }))
}

#[cfg(not(unix))]
fn stop_signal() -> io::Result<BoxFuture<'static, ()>> {
    Ok(Box::pin(async { drop(tokio::signal::ctrl_c().await) }))
}

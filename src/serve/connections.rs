//! Accepting connections, and draining them.
//!
//! `axum::serve` would wait for a silent client for ever, and leave connections running after it is
//! dropped.

use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_io_timeout::TimeoutStream;

use super::config::Config;
use super::refusal::Refusal;

/// Telling a client that there is no room takes a connection too, so that is bounded as well.
const MOST_TURNED_AWAY: usize = 256;
const TURNING_AWAY: Duration = Duration::from_secs(2);

fn busy(limit: usize) -> Router {
    let message = format!("the gateway is at its limit of {limit} connections (--max-connections)");
    let refusal = Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "too_many_connections", message);
    Router::new()
        .fallback(async move || ([(header::CONNECTION, "close"), (header::RETRY_AFTER, "1")], refusal))
}

/// Whatever is still open when this returns, or is dropped, is closed.
pub(super) async fn serve(
    mut listener: TcpListener,
    router: Router,
    config: &Config,
    stop: impl Future<Output = ()>,
) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(config.silence_timeout);
    let (draining, mut stop) = (GracefulShutdown::new(), pin!(stop));
    let (mut open, mut turned_away) = (JoinSet::new(), JoinSet::new());
    let busy = TowerToHyperService::new(busy(config.max_connections));
    loop {
        tokio::select! {
            biased;
            () = &mut stop => break,
            Some(_) = open.join_next() => {}
            Some(_) = turned_away.join_next() => {}
            // This `accept` waits out an error, such as having no file descriptor left.
            (socket, _) = Listener::accept(&mut listener), if turned_away.len() < MOST_TURNED_AWAY => {
                // Nagle's algorithm would hold small events back.
                let _ = socket.set_nodelay(true);
                let mut socket = TimeoutStream::new(socket);
                socket.set_write_timeout(Some(config.silence_timeout));
                let socket = TokioIo::new(Box::pin(socket));
                if open.len() < config.max_connections {
                    let service = TowerToHyperService::new(router.clone());
                    open.spawn(draining.watch(http.serve_connection(socket, service)));
                } else {
                    turned_away.spawn(timeout(TURNING_AWAY, http.serve_connection(socket, busy.clone())));
                }
            }
        }
    }
    drop(listener);
    if timeout(config.drain_timeout, draining.shutdown()).await.is_err() {
        tracing::warn!("requests were still open after the drain timeout, and were closed");
    }
}

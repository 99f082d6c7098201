//! Accepting connections, and draining them.
//!
//! `axum::serve` would wait for a silent client for ever, and leave connections running after it is
//! dropped.

use std::pin::pin;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::config::Config;

/// Whatever is still open when this returns, or is dropped, is closed.
pub(super) async fn serve(
    mut listener: TcpListener,
    router: Router,
    config: &Config,
    stop: impl Future<Output = ()>,
) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(config.silence_timeout);
    let (draining, mut open, mut stop) = (GracefulShutdown::new(), JoinSet::new(), pin!(stop));
    loop {
        tokio::select! {
            // This `accept` waits out an error, such as having no file descriptor left.
            (socket, _) = Listener::accept(&mut listener) => {
                // Nagle's algorithm would hold small events back.
                let _ = socket.set_nodelay(true);
                let service = TowerToHyperService::new(router.clone());
                open.spawn(draining.watch(http.serve_connection(TokioIo::new(socket), service)));
            }
            Some(_) = open.join_next() => {}
            () = &mut stop => break,
        }
    }
    drop(listener);
    if tokio::time::timeout(config.drain_timeout, draining.shutdown()).await.is_err() {
        tracing::warn!("requests were still open after the drain timeout, and were closed");
    }
}

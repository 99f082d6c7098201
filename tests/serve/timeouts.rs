//! Each wait ends by itself. The other limits stay far above the guard in `soon`.

use std::time::Duration;

use jsofar::serve::Gateway;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

use crate::harness::*;

const SHORT: Duration = Duration::from_millis(200);

#[tokio::test]
async fn a_client_that_stalls_in_its_request_is_let_go() {
    let served = Served::start(config().silence_timeout(SHORT)).await;
    let head = "POST /agui HTTP/1.1\r\nhost: localhost\r\ncontent-length: 9\r\n";
    for (sent, status) in
        [(String::new(), None), (head.to_owned(), None), (format!("{head}\r\n{{"), Some("408"))]
    {
        let mut socket = TcpStream::connect(served.0.trim_start_matches("http://")).await.unwrap();
        socket.write_all(sent.as_bytes()).await.unwrap();
        let mut reply = String::new();
        soon(socket.read_to_string(&mut reply)).await.unwrap();
        assert_eq!(reply.split(' ').nth(1), status, "{sent}");
    }
}

/// Linux leaves a connection unanswered while the listener's queue is full.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_upstream_that_does_not_accept_gives_a_504() {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let listener = socket.listen(0).unwrap();
    let address = listener.local_addr().unwrap();
    let _fills_the_queue = TcpStream::connect(address).await.unwrap();
    let served = Served::start(config().upstream(format!("http://{address}")).connect_timeout(SHORT)).await;
    let response = served.chat("m", "", false).await;
    assert_eq!(response.status(), 504);
    assert_eq!(response.json::<Value>().await.unwrap()["error"]["code"], "upstream_failed");
}

#[tokio::test]
async fn an_upstream_that_never_lists_its_models_is_left_out() {
    let (_, config) = Upstream::start(vec![vec![Act::Wait]]).await;
    let served = Served::start(config.connect_timeout(SHORT)).await;
    let list: Value = soon(served.request("GET", "/v1/models").send()).await.unwrap().json().await.unwrap();
    assert_eq!(list["data"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn a_stream_that_outlasts_the_drain_is_closed_with_its_upstream() {
    let (upstream, config) =
        Upstream::start(vec![vec![Act::StartStream, Act::Send(": hi\n\n".into()), Act::Wait]]).await;
    let gateway = Gateway::bind(config.drain_timeout(SHORT)).await.unwrap();
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let served = Served(format!("http://{}", gateway.address()));
    let running = tokio::spawn(gateway.run_until(async { stopped.await.unwrap() }));
    let open = served.chat("m", "", true).await;
    stop.send(()).unwrap();
    soon(running).await.unwrap().unwrap();
    assert!(soon(open.text()).await.is_err());
    soon(upstream.hung_up.notified()).await;
}

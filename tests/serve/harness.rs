//! A scripted upstream that speaks raw HTTP, so that it can also misbehave, and a gateway before it.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jsofar::serve::{Config, Gateway};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;

use crate::support::client::Client;

pub const KEY: &str = "sk-test-0123456789";

#[derive(Clone)]
pub enum Act {
    Whole(&'static str, String),
    StartStream,
    StartStreamOfType(&'static str),
    Send(String),
    /// Sends this up to 4,096 times, counting them.
    Flood(String),
    /// Until the test says `go`, or the gateway hangs up.
    Wait,
    EndStream,
}

fn stream_head(kind: &str) -> String {
    format!(
        "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: {kind}\r\ntransfer-encoding: chunked\r\n\r\n"
    )
}

pub fn ok(body: &Value) -> Vec<Act> {
    vec![Act::Whole("200 OK", body.to_string())]
}

pub fn streamed(body: String) -> Vec<Act> {
    vec![Act::StartStream, Act::Send(body), Act::EndStream]
}

#[derive(Default)]
pub struct Upstream {
    pub requests: Mutex<Vec<(String, String)>>,
    pub flooded: AtomicUsize,
    pub go: Notify,
    pub hung_up: Notify,
}

impl Upstream {
    /// Each request gets the next script, and the last one repeats.
    pub async fn start(scripts: Vec<Vec<Act>>) -> (Arc<Self>, Config) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let config =
            config().upstream(format!("http://{}/v1", listener.local_addr().unwrap())).upstream_key(KEY);
        let upstream = Arc::new(Self::default());
        let shared = Arc::clone(&upstream);
        tokio::spawn(async move {
            for script in scripts.iter().chain(std::iter::repeat_n(scripts.last().unwrap(), 20)).cloned() {
                let (socket, upstream) = (listener.accept().await.unwrap().0, Arc::clone(&shared));
                tokio::spawn(async move {
                    upstream
                        .answer(BufReader::new(socket), script)
                        .await
                        .unwrap_or_else(|_| upstream.hung_up.notify_one())
                });
            }
        });
        (upstream, config)
    }

    async fn answer(&self, mut socket: BufReader<TcpStream>, script: Vec<Act>) -> std::io::Result<()> {
        let mut head = String::new();
        while socket.read_line(&mut head).await? > 2 {}
        let len = head
            .lines()
            .find_map(|line| line.strip_prefix("content-length: "))
            .map_or(0, |len| len.parse().unwrap());
        let mut body = vec![0; len];
        socket.read_exact(&mut body).await?;
        self.requests.lock().unwrap().push((head, String::from_utf8(body).unwrap()));
        let chunk = |text: &str| format!("{:x}\r\n{text}\r\n", text.len());
        for act in script {
            let bytes = match act {
                Act::Whole(status, body) => {
                    format!(
                        "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
                        body.len()
                    )
                }
                Act::StartStream => stream_head("text/event-stream"),
                Act::StartStreamOfType(kind) => stream_head(kind),
                Act::Send(text) => chunk(&text),
                Act::EndStream => chunk(""),
                Act::Flood(text) => {
                    while self.flooded.fetch_add(1, Ordering::Relaxed) < 4096 {
                        socket.write_all(chunk(&text).as_bytes()).await?;
                    }
                    continue;
                }
                Act::Wait => tokio::select! {
                    () = self.go.notified() => continue,
                    _ = socket.read_u8() => return Err(std::io::ErrorKind::ConnectionReset.into()),
                },
            };
            socket.write_all(bytes.as_bytes()).await?;
        }
        Ok(())
    }

    pub fn request(&self, index: usize) -> Value {
        self.requests.lock().unwrap()[index].1.parse().unwrap()
    }
}

pub fn config() -> Config {
    Config::new().listen("127.0.0.1", 0)
}

/// A guard against a test that hangs, far above what any takes.
pub async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), work).await.unwrap()
}

pub struct Served(pub String);

impl Served {
    pub async fn start(config: Config) -> Self {
        let gateway = Gateway::bind(config).await.unwrap();
        let served = Self(format!("http://{}", gateway.address()));
        tokio::spawn(gateway.run_until(std::future::pending()));
        served
    }

    pub fn request(&self, method: &str, route: &str) -> reqwest::RequestBuilder {
        reqwest::Client::builder()
            .no_proxy()
            .build()
            .unwrap()
            .request(method.parse().unwrap(), format!("{}{route}", self.0))
    }

    pub async fn post(&self, route: &str, body: impl ToString) -> reqwest::Response {
        soon(self.request("POST", route).body(body.to_string()).send()).await.unwrap()
    }

    pub async fn chat(&self, model: &str, prompt: &str, stream: bool) -> reqwest::Response {
        self.post(
            "/v1/chat/completions",
            json!({"model": model, "stream": stream, "messages": [{"role": "user", "content": prompt}]}),
        )
        .await
    }

    pub async fn run(&self, input: Value) -> Run {
        Run { response: self.post("/agui", input).await, rest: Vec::new(), client: Client::default() }
    }
}

pub fn input(model: &str, prompt: &str) -> Value {
    let tool =
        json!({"name": "f", "description": "d", "parameters": {"properties": {"text": {"type": "string"}}}});
    json!({"threadId": "t", "runId": "r", "state": {"user": 7}, "tools": [tool], "forwardedProps": {"model": model},
        "messages": [{"id": "1", "role": "user", "content": prompt}]})
}

pub struct Run {
    response: reqwest::Response,
    rest: Vec<u8>,
    pub client: Client,
}

impl Run {
    pub async fn until(&mut self, done: impl Fn(&Client) -> bool) -> &Client {
        while !done(&self.client) {
            self.rest.extend(soon(self.response.chunk()).await.unwrap().unwrap());
            while let Some(end) = self.rest.windows(2).position(|pair| pair == b"\n\n") {
                let frame = String::from_utf8(self.rest.drain(..end + 2).collect()).unwrap();
                self.client.receive(&frame.strip_prefix("data: ").unwrap());
            }
        }
        &self.client
    }

    pub async fn end(mut self) -> (Value, Value) {
        self.until(|client| client.end.is_some()).await;
        (self.client.state, self.client.end.unwrap())
    }
}

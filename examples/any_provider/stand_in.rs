//! A scripted provider. It calls a tool, and answers once it has the result and all that it wants back.

use axum::Router;
use axum::http::StatusCode;
use axum::routing::post;
use serde_json::{Value, json};

#[derive(Clone, serde::Deserialize)]
pub struct Provider {
    pub dialect: String,
    pub request: Value,
    pub conversation: String,
    framing: String,
    wants_back: Vec<String>,
    call: Vec<Value>,
    answer: Vec<Value>,
}

pub fn providers() -> serde_json::Result<Vec<Provider>> {
    serde_json::from_str(include_str!("providers.json"))
}

impl Provider {
    /// Gives its URL.
    pub async fn start(self) -> std::io::Result<String> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let app = Router::new().route("/", post(async move |request: String| self.reply(&request)));
        tokio::spawn(axum::serve(listener, app).into_future());
        Ok(url)
    }

    fn reply(&self, request: &str) -> (StatusCode, Vec<u8>) {
        let events = match self.wants_back.iter().find(|wanted| !request.contains(*wanted)) {
            _ if !request.contains("Sunny in Oslo") => &self.call,
            None => &self.answer,
            Some(lost) => {
                let error = json!({"error": {"message": format!("the request has lost {lost}")}});
                return (StatusCode::BAD_REQUEST, error.to_string().into());
            }
        };
        let frame = |event: &Value| match self.framing.as_str() {
            "aws" => aws_frame(event),
            "lines" => format!("{event}\n").into(),
            _ => format!("data: {event}\n\n").into(),
        };
        (StatusCode::OK, events.iter().flat_map(frame).collect())
    }
}

fn aws_frame(event: &Value) -> Vec<u8> {
    let (kind, payload) =
        event.as_object().and_then(|event| event.iter().next()).expect("an event has a type");
    let (header, payload) =
        ([b"\x0b:event-type\x07\0", &[kind.len() as u8][..], kind.as_bytes()].concat(), payload.to_string());
    let with_checksum = |bytes: Vec<u8>| [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat();
    let lengths = [16 + header.len() + payload.len(), header.len()].map(|len| (len as u32).to_be_bytes());
    with_checksum([with_checksum(lengths.concat()), header, payload.into()].concat())
}

//! A server restarts in the middle of a call, and its client carries on.
//!
//! State is a function of the bytes, so the server stores those and nothing else. After a restart it
//! replays them into a new reader, asks the provider for the rest, and sends the client a snapshot.

use std::error::Error;

use jsofar::{Patcher, Reader};
use serde_json::{Value, json};

/// A provider that numbers its events, and can go on after any of them.
fn provider(last_event_id: Option<&str>) -> Vec<u8> {
    let first = last_event_id.and_then(|id| id.parse().ok()).map_or(0, |id: usize| id + 1);
    let events = include_str!("recordings/document.sse").split_inclusive("\n\n").enumerate();
    events.skip(first).flat_map(|(id, event)| format!("id: {id}\n{event}").into_bytes()).collect()
}

/// Serves the client until the process has read `lifetime` bytes, or the response has ended. `log` is what
/// would be on disk: the bytes of each connection to the provider.
fn serve(log: &mut Vec<Vec<u8>>, client: &mut Value, lifetime: usize) -> Result<Reader, Box<dyn Error>> {
    let (mut reader, mut patcher, mut point) = (Reader::new(), Patcher::new(), None);
    for connection in log.iter() {
        reader.push(connection)?;
        point = Some(reader.resume().ok_or("the response cannot be resumed")?);
    }
    *client = patcher.snapshot(reader.state()).value().to_value();

    let body = provider(point.as_ref().and_then(|point| point.last_event_id()));
    let mut stored = Vec::new();
    for chunk in body[..lifetime.min(body.len())].chunks(100) {
        stored.extend(chunk);
        reader.push(chunk)?;
        let patch: json_patch::Patch = serde_json::from_value(json!(patcher.update(reader.state())))?;
        json_patch::patch(client, &patch)?;
    }
    log.push(stored);
    Ok(reader)
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut log, mut client) = (Vec::new(), Value::Null);
    for lifetime in [3000, 4000] {
        serve(&mut log, &mut client, lifetime)?;
        println!("the server stops; the client has {client}");
    }
    let mut reader = serve(&mut log, &mut client, usize::MAX)?;
    println!("the response ends; the client has {client}");
    for arguments in reader.finish().calls().filter_map(|call| call.arguments()) {
        println!("run it with {}", arguments.to_value());
    }
    Ok(())
}

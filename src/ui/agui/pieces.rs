//! Sending a value that is too large for one event as several operations.

use super::event::{Events, LARGEST_VALUE, fitting};
use crate::json::{Document, Kind, Partial, push_pointer_key};
use crate::ui::patch::Op;

/// One operation as one event.
#[inline]
pub(super) fn send(op: Op<'_>, events: &mut Events<'_>) {
    // Stock clients strip an operation that they do not know.
    if !op.is_standard() {
        let name = if op.op == "append" { "jsofar.append" } else { "jsofar.progress" };
        return events.push_with("CUSTOM", [("name", name)], "value", |out| op.write(out));
    }
    events.push_with("STATE_DELTA", [], "delta", |out| {
        out.push('[');
        op.write(out).map(|()| out.push(']'))
    });
}

#[cold]
pub(super) fn send_in_pieces(op: Op<'_>, events: &mut Events<'_>) {
    if let Some(document) = op.value.and_then(|json| json.parse::<Document>().ok()) {
        send_value(op.op, &mut op.path.to_owned(), document.value(), events);
    }
}

/// A container goes empty, and then child by child. RFC 6902 cannot split a string, so what does not
/// fit of one is appended.
fn send_value(mut op: &'static str, path: &mut String, value: Partial<'_>, events: &mut Events<'_>) {
    // Under such a path no event has room for a value.
    if path.len() > 100_000 {
        return;
    }
    let json = value.to_string();
    let mut send_json = |op, json: &str| send(Op { op, path, value: Some(json) }, events);
    match value.kind() {
        _ if json.len() <= LARGEST_VALUE => return send_json(op, &json),
        Kind::Array => send_json(op, "[]"),
        Kind::Object => send_json(op, "{}"),
        _ => {
            let mut rest = value.as_str().unwrap_or_default();
            while let piece = fitting(rest)
                && !piece.is_empty()
            {
                send_json(std::mem::replace(&mut op, "append"), &serde_json::Value::from(piece).to_string());
                rest = &rest[piece.len()..];
            }
        }
    }
    drop(json);
    let elements = value.elements().enumerate().map(|(index, element)| (index.to_string(), element));
    for (key, child) in elements.chain(value.entries().map(|(key, member)| (key.to_owned(), member))) {
        let len = path.len();
        push_pointer_key(path, &key);
        send_value("add", path, child, events);
        path.truncate(len);
    }
}

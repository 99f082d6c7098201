//! Sending a value that is too large for one event as several operations.

use std::collections::HashSet;

use serde_json::Value;

use super::deltas::Deltas;
use super::event::{LARGEST_VALUE, fitting};
use crate::json::{Document, Kind, NodeId, Partial, push_pointer_key, write_string, write_value};
use crate::ui::patch::Op;
use crate::ui::patch::size::{json_len, string_len};

/// What an event holds of a path and a value together.
const LARGEST_OP: usize = LARGEST_VALUE + 900_000;
/// Each piece repeats its path. Under a longer one, a value is put together elsewhere and then moved.
const SHORT_PATH: usize = 64;

#[inline]
pub(super) fn send(op: Op<'_>, deltas: &mut Deltas<'_, '_>) {
    if op.size() <= LARGEST_VALUE { deltas.push(op) } else { send_large(op, deltas) }
}

#[cold]
fn send_large(op: Op<'_>, deltas: &mut Deltas<'_, '_>) {
    if string_len(op.path) + op.value.map_or(0, str::len) <= LARGEST_VALUE {
        return deltas.push(op);
    }
    let Some(document) = op.value.and_then(|json| json.parse::<Document>().ok()) else {
        return deltas.omit(op.path);
    };
    let mut pieces = Pieces { deltas, too_large: HashSet::new(), scratch_keys: 0 };
    pieces.measure(document.value());
    pieces.send(op.op, op.path, document.value());
}

struct Pieces<'d, 'e, 'o> {
    deltas: &'d mut Deltas<'e, 'o>,
    too_large: HashSet<NodeId>,
    scratch_keys: usize,
}

impl Pieces<'_, '_, '_> {
    /// No less than the length of the JSON. One walk serves all depths.
    fn measure(&mut self, value: Partial<'_>) -> usize {
        let len = match value.kind() {
            Kind::Array | Kind::Object => {
                2 + children(value).map(|(key, child)| label_len(key) + self.measure(child)).sum::<usize>()
            }
            _ => json_len(value),
        };
        if len > LARGEST_VALUE {
            self.too_large.insert(value.id());
        }
        len
    }

    fn push(&mut self, op: &'static str, path: &str, json: &str) {
        if string_len(path) + json.len() > LARGEST_OP {
            return self.deltas.omit(path);
        }
        self.deltas.push(Op { op, path, value: Some(json).filter(|json| !json.is_empty()) });
    }

    fn send(&mut self, op: &'static str, path: &str, value: Partial<'_>) {
        let path_len = string_len(path);
        if !self.too_large.contains(&value.id()) && path_len + json_len(value) <= LARGEST_OP {
            self.push(op, path, &value.to_string());
        } else if path_len + SHORT_PATH > LARGEST_OP {
            self.deltas.omit(path);
        } else if path_len <= SHORT_PATH || op == "append" {
            self.split(op, path, value);
        } else {
            self.scratch_keys += 1;
            let scratch = format!("/jsofar.piece.{}", self.scratch_keys);
            self.split("add", &scratch, value);
            // A move into an array inserts.
            if op == "replace" {
                self.push("remove", path, "");
            }
            self.push("move", path, &Value::from(scratch).to_string());
        }
    }

    /// A container goes with the children that fit, and then child by child. RFC 6902 cannot split a
    /// string, so what does not fit of one is appended.
    fn split(&mut self, mut op: &'static str, path: &str, value: Partial<'_>) {
        if let Some(mut rest) = value.as_str() {
            while !rest.is_empty() {
                let piece = fitting(rest);
                self.push(std::mem::replace(&mut op, "append"), path, &Value::from(piece).to_string());
                rest = &rest[piece.len()..];
            }
            return;
        }
        let [open, close] = match value.kind() {
            Kind::Array => ['[', ']'],
            Kind::Object => ['{', '}'],
            _ => return self.push(op, path, &value.to_string()),
        };
        let (mut head, mut rest) = (String::from(open), children(value).enumerate().peekable());
        while let Some((index, (key, child))) = rest.next_if(|&(_, (key, child))| {
            !self.too_large.contains(&child.id())
                && head.len() + label_len(key) + json_len(child) < LARGEST_VALUE
        }) {
            head.push_str(if index == 0 { "" } else { "," });
            // A `String` takes whatever is written to it.
            let _ = key.map(|key| write_string(&mut head, key).map(|()| head.push(':')));
            let _ = write_value(&mut head, child, None);
        }
        head.push(close);
        self.push(op, path, &head);
        drop(head);
        for (index, (key, child)) in rest {
            let mut path = path.to_owned();
            push_pointer_key(&mut path, key.unwrap_or(&index.to_string()));
            self.send("add", &path, child);
        }
    }
}

fn children(value: Partial<'_>) -> impl Iterator<Item = (Option<&str>, Partial<'_>)> {
    let members = value.entries().map(|(key, member)| (Some(key), member));
    value.elements().map(|element| (None, element)).chain(members)
}

/// What stands before a child: a comma, and its key if it has one.
fn label_len(key: Option<&str>) -> usize {
    1 + key.map_or(0, |key| string_len(key) + r#""":"#.len())
}

//! Patch operations, packed into as few events as hold them.

use serde_json::json;

use super::event::{Events, LARGEST_VALUE};
use crate::json::clip;
use crate::ui::patch::Op;

pub(super) struct Deltas<'e, 'o> {
    events: &'e mut Events<'o>,
    /// Where the last event starts, if that is a `STATE_DELTA` of ours.
    last_delta: Option<usize>,
}

impl<'e, 'o> Deltas<'e, 'o> {
    pub fn new(events: &'e mut Events<'o>) -> Self {
        Self { events, last_delta: None }
    }

    /// The operation must fit into an event.
    #[inline]
    pub fn push(&mut self, op: Op<'_>) {
        let end = self.events.0.len();
        // Stock clients strip an operation that they do not know.
        if !op.is_standard() {
            let name = if op.op == "append" { "jsofar.append" } else { "jsofar.progress" };
            self.events.push_with("CUSTOM", [("name", name)], "value", |out| op.write(out));
            self.last_delta = None;
        } else if self.last_delta.is_some_and(|start| end - start + op.size() <= LARGEST_VALUE) {
            self.events.extend_last(|out| op.write(out));
        } else {
            self.events.push_with("STATE_DELTA", [], "delta", |out| {
                out.push('[');
                op.write(out).map(|()| out.push(']'))
            });
            self.last_delta = Some(end);
        }
    }

    /// Says that no event can carry the value at this path.
    pub fn omit(&mut self, path: &str) {
        self.events.custom("jsofar.omitted", json!({"path": clip(path, 1024)}));
        self.last_delta = None;
    }
}

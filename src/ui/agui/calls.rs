//! Calls as `TOOL_CALL_*` events.
//!
//! A client appends argument deltas and never retracts them. So the delta that closes the object
//! waits for the verdict: a client holds whole JSON, and sees the call end, only if it may be run.

use std::collections::{BTreeMap, HashMap};

use serde_json::json;

use super::event::Events;
use crate::json::{clip, push_piece};
use crate::predict::{CallStatus, ToolCall};
use crate::stream::{Growth, Step, failure_json};

/// Ids and names come in many events, and must leave room for the rest.
const LONGEST_NAME: usize = 4096;

#[derive(Clone, Debug)]
struct Announced {
    /// The id on the wire, which is unique in the thread.
    id: String,
    name: String,
    parent: String,
    sent: String,
    generation: u32,
    /// Whether the call's text still starts with `sent`.
    is_on_course: bool,
    /// The turn's id for the call, from its end until its result.
    awaits_result_as: Option<String>,
    /// What the client has been told.
    status: CallStatus,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Calls {
    /// How often each id has been used.
    pub used_ids: HashMap<String, usize>,
    /// This response's calls, by their step.
    announced: BTreeMap<usize, Announced>,
    refused: Vec<String>,
}

impl Calls {
    pub fn begin_response(&mut self, events: &mut Events<'_>) {
        for call in std::mem::take(&mut self.announced)
            .into_values()
            .filter(|call| call.status == CallStatus::Streaming)
        {
            call.send_result(&failure_json("the response was abandoned"), events);
            self.refused.push(call.id);
        }
    }

    pub fn catch_up(&mut self, call: &ToolCall, growth: Growth, parent: &str, events: &mut Events<'_>) {
        if !growth.name_is_settled && !call.is_decided() {
            return;
        }
        // A resumed response goes on with a call that the client has seen refused, so that starts anew.
        if self
            .announced
            .get(&call.step())
            .is_some_and(|told| told.status == CallStatus::Refused && call.status() != told.status)
        {
            self.announced.remove(&call.step());
        }
        let announced = self.announced.entry(call.step()).or_insert_with(|| {
            let announced = Announced {
                id: unique_id(&mut self.used_ids, &clip(call.id(), LONGEST_NAME)),
                name: clip(call.name(), LONGEST_NAME).into_owned(),
                parent: parent.to_owned(),
                sent: String::new(),
                generation: growth.generation,
                is_on_course: true,
                awaits_result_as: None,
                status: CallStatus::Streaming,
            };
            announced.send_start(events);
            announced
        });
        if std::mem::replace(&mut announced.generation, growth.generation) != growth.generation {
            announced.is_on_course = call.raw_arguments().starts_with(&announced.sent);
        }
        if announced.is_on_course && !call.is_decided() {
            announced.send_up_to(call.raw_arguments(), growth.open_len, events);
        }
    }

    pub fn end(&mut self, step: &Step, events: &mut Events<'_>) {
        let Some((call, announced)) = step.call().zip(self.announced.get_mut(&step.index())) else { return };
        let was_open = match std::mem::replace(&mut announced.status, call.status()) {
            before if before == call.status() => return,
            before => before == CallStatus::Streaming,
        };
        if was_open {
            announced.awaits_result_as = Some(call.id().to_owned());
            events.encrypted_value("tool-call", &announced.id, step.signature());
        }
        if call.status() == CallStatus::Refused {
            events.custom(
                "jsofar.call",
                json!({"toolCallId": announced.id, "status": "refused", "issues": call.issues()}),
            );
            // A call that was released early may have its result already.
            if announced.awaits_result_as.is_some() {
                announced.send_result(&call.failure_json(), events);
            }
            if was_open {
                self.refused.push(announced.id.clone());
            }
            return;
        }
        let text = call.arguments_text();
        if !text.starts_with(&announced.sent) {
            // Starting a call again under the same id makes the client replace its arguments.
            events.custom("jsofar.call", json!({"toolCallId": announced.id, "status": "revised"}));
            events.push("TOOL_CALL_END", [("toolCallId", &announced.id)]);
            announced.send_start(events);
            announced.sent.clear();
        }
        announced.send_up_to(text, text.len(), events);
        announced.sent = String::new();
        events.push("TOOL_CALL_END", [("toolCallId", &announced.id)]);
    }

    pub fn answer(&mut self, id: &str, content: &str, events: &mut Events<'_>) {
        if let Some(call) =
            self.announced.values_mut().find(|call| call.awaits_result_as.as_deref() == Some(id))
        {
            call.awaits_result_as = None;
            call.send_result(content, events);
        }
    }

    /// A run that recovered from refused calls may finish only once they are closed too.
    pub fn close_refused(&mut self, events: &mut Events<'_>) {
        self.refused
            .drain(..)
            .for_each(|tool_call_id| events.push("TOOL_CALL_END", [("toolCallId", &tool_call_id)]));
    }
}

fn unique_id(used: &mut HashMap<String, usize>, wanted: &str) -> String {
    let mut id = wanted.to_owned();
    while let Some(uses) = used.get_mut(&id) {
        *uses += 1;
        id = format!("{id}-{uses}");
    }
    used.insert(id.clone(), 1);
    id
}

impl Announced {
    fn send_start(&self, events: &mut Events<'_>) {
        let fields =
            [("toolCallId", &*self.id), ("toolCallName", &self.name), ("parentMessageId", &self.parent)];
        events.push("TOOL_CALL_START", fields);
    }

    #[inline]
    fn send_up_to(&mut self, text: &str, end: usize, events: &mut Events<'_>) {
        if let Some(delta) = text.get(self.sent.len()..end).filter(|delta| !delta.is_empty()) {
            push_piece(&mut self.sent, delta);
            events.push_delta("TOOL_CALL_ARGS", ("toolCallId", &self.id), delta);
        }
    }

    fn send_result(&self, content: &str, events: &mut Events<'_>) {
        let message_id = format!("{}-result-{}", self.parent, self.id);
        let fields =
            [("messageId", &*message_id), ("toolCallId", &self.id), ("content", content), ("role", "tool")];
        events.push("TOOL_CALL_RESULT", fields);
    }
}

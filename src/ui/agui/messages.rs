//! Text and thinking as AG-UI messages.

use super::event::{Events, fitting};
use crate::stream::{Step, StepKind, Turn};

#[derive(Clone, Debug)]
struct Open {
    id: String,
    is_thinking: bool,
    step: usize,
    sent: usize,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Messages {
    /// Starts every message id of this response.
    prefix: String,
    open: Option<Open>,
    /// The one that the response's end has closed. It goes on if the response is resumed.
    last_open: Option<Open>,
    /// The steps before this one have been dealt with.
    next_step: usize,
    /// The step and the id of each reasoning message.
    thinking: Vec<(usize, String)>,
    last_text: Option<String>,
    parent_of_calls: Option<String>,
}

impl Messages {
    pub fn begin_response(&mut self, prefix: String, events: &mut Events<'_>) {
        self.close(events);
        *self = Self { prefix, ..Self::default() };
    }

    /// All calls of a response go in one message, as the next request needs them.
    pub fn parent_of_calls(&mut self) -> &str {
        self.parent_of_calls
            .get_or_insert_with(|| self.last_text.clone().unwrap_or_else(|| format!("{}-calls", self.prefix)))
    }

    pub fn catch_up(&mut self, step: &Step, events: &mut Events<'_>) {
        let is_prose = matches!(step.kind(), StepKind::Text | StepKind::Thinking);
        if step.index() >= self.next_step && !(is_prose && step.content().is_empty()) {
            self.next_step = step.index() + 1;
            self.close(events);
            if is_prose {
                self.start(step.index(), step.kind() == StepKind::Thinking, events);
            }
        }
        if let Some(last) =
            self.last_open.take_if(|last| last.step == step.index() && last.sent < step.content().len())
        {
            self.close(events);
            self.start(last.step, last.is_thinking, events);
            self.open = Some(last);
        }
        if self.open.as_ref().is_some_and(|open| open.step == step.index()) {
            self.send(step.content(), events);
        }
    }

    pub fn end_response(&mut self, turn: &Turn, encrypted_value: Option<String>, events: &mut Events<'_>) {
        self.last_open.clone_from(&self.open);
        self.close(events);
        for (step, id) in &self.thinking {
            events.encrypted_value("message", id, turn.steps().get(*step).and_then(Step::signature));
        }
        if let Some(id) = self.parent_of_calls.as_ref().or(self.last_text.as_ref()) {
            events.encrypted_value("message", id, encrypted_value.as_deref());
        }
        if let Some(refusal) = turn.refusal() {
            self.start(turn.steps().len(), false, events);
            self.send(refusal, events);
            self.close(events);
        }
        for item in turn.steps().iter().filter(|step| step.kind() == StepKind::Unsupported) {
            events.custom("jsofar.unsupported", serde_json::Value::from(fitting(item.content())));
        }
    }

    fn start(&mut self, step: usize, is_thinking: bool, events: &mut Events<'_>) {
        let id = format!("{}-step-{step}", self.prefix);
        if is_thinking {
            events.push("REASONING_START", [("messageId", &id)]);
            events.push("REASONING_MESSAGE_START", [("messageId", &id), ("role", "reasoning")]);
            self.thinking.push((step, id.clone()));
        } else {
            events.push("TEXT_MESSAGE_START", [("messageId", &id), ("role", "assistant")]);
            self.last_text = Some(id.clone());
        }
        self.open = Some(Open { id, is_thinking, step, sent: 0 });
    }

    fn send(&mut self, content: &str, events: &mut Events<'_>) {
        if let Some(open) = &mut self.open {
            let delta = content.get(std::mem::replace(&mut open.sent, content.len())..).unwrap_or_default();
            let kind = if open.is_thinking { "REASONING_MESSAGE_CONTENT" } else { "TEXT_MESSAGE_CONTENT" };
            events.push_delta(kind, ("messageId", &open.id), delta);
        }
    }

    fn close(&mut self, events: &mut Events<'_>) {
        let Some(Open { id, is_thinking, .. }) = self.open.take() else { return };
        let kinds: &[&str] =
            if is_thinking { &["REASONING_MESSAGE_END", "REASONING_END"] } else { &["TEXT_MESSAGE_END"] };
        kinds.iter().for_each(|kind| events.push(kind, [("messageId", &id)]));
    }
}

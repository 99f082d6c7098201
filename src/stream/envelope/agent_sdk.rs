//! The Claude Agent SDK's messages. They hold Anthropic's events, for any number of replies and subagents.

use std::collections::{HashMap, HashSet};

use crate::gate::{CutRisk, Failure, Stop};
use crate::stream::dialect::Reading;
use crate::stream::dialect_name::Dialect;
use crate::stream::event::{CallEvent, Event, Key, Opaque, Sink, Start};
use crate::stream::payload::{Field, Label, Shape};
use crate::stream::turn::StepKind;

#[derive(Clone, Debug, Default)]
pub(in crate::stream) struct AgentSdk {
    has_begun: bool,
    /// The unfinished reply of each agent, which is known by the call that started it.
    open: HashMap<Option<Label>, Reply>,
    count: Label,
    current: Label,
    /// The ids of the calls so far, since whole messages repeat them.
    calls: HashSet<Label>,
    tokens: [u64; 2],
}

#[derive(Clone, Debug)]
struct Reply {
    label: Label,
    reading: Reading,
    tokens: [u64; 2],
}

impl AgentSdk {
    /// Python's dataclasses have no `type`, so a message is known by its fields.
    #[inline]
    pub fn recognises(&self, payload: Field<'_>) -> bool {
        self.has_begun || payload.has("parent_tool_use_id")
    }

    /// Whether the message has anything of the model's that can be read.
    pub fn has_content(message: Field<'_>) -> bool {
        message.get("event").is_object() || calls_in(message).next().is_some()
    }

    pub fn read(&mut self, message: Field<'_>, out: &mut dyn Sink) -> Shape {
        self.has_begun = true;
        let [event, agent, is_error, subtype, result] =
            message.fields(["event", "parent_tool_use_id", "is_error", "subtype", "result"])?;
        if event.is_object() {
            return self.read_event(event, agent.label(), out);
        }
        if is_error.is_true() {
            out.emit(Event::Failed(
                result.or(subtype).word().as_deref().unwrap_or("the run failed"),
                Failure::default(),
            ));
        }
        self.read_unstreamed_calls(message, out);
        Ok(())
    }

    fn read_event(&mut self, event: Field<'_>, agent: Option<Label>, out: &mut dyn Sink) -> Shape {
        let kind = event.get("type").tag();
        if kind == "ping" {
            return Ok(());
        }
        let mut known = self.open.remove(&agent);
        if let Some(abandoned) = known.take_if(|_| kind == "message_start") {
            self.turn_to(abandoned.label, out);
            out.emit(Event::Withdrawn("the reply broke off, and the agent asked again"));
            out.emit(Event::Finish { reason: "completed", others: &[], message: None });
        }
        let mut reply = known.unwrap_or_else(|| Reply {
            label: self.new_label(out),
            reading: Dialect::Anthropic.decoder(0),
            tokens: [0; 2],
        });
        self.turn_to(reply.label, out);
        self.calls.extend(event.get("contentBlock").get("id").label());
        let mut one = OneOfSeveral { out, label: reply.label, own: &mut reply.tokens, all: &mut self.tokens };
        let read = reply.reading.read(event, b"", &mut one).map(drop);
        if kind != "message_stop" {
            self.open.insert(agent, reply);
        }
        read
    }

    /// A subagent's events may not be passed on. Its calls then come parsed, and often without a stop reason.
    fn read_unstreamed_calls(&mut self, message: Field<'_>, out: &mut dyn Sink) {
        let is_new = |call: &Field<'_>| call.get("id").label().is_some_and(|id| self.calls.insert(id));
        let calls: Vec<_> = calls_in(message).filter(is_new).collect();
        if calls.is_empty() {
            return;
        }
        let label = self.new_label(out);
        self.turn_to(label, out);
        let reason = message.get("message").or(message).get("stopReason").word();
        for (call, index) in calls.into_iter().zip(0..) {
            let [id, name, input] = call.optional(["id", "name", "input"]);
            let key = Key::at(Some(index));
            out.call(Key { id: id.id().as_deref(), ..key }, CallEvent::Open(StepKind::Call));
            out.call(key, CallEvent::Name { name: name.word().as_deref(), namespace: None, id: None });
            out.call(key, CallEvent::CutRisk(CutRisk::ClosedByFramework));
            out.call(key, CallEvent::FinalText(input.arguments()));
            if reason.is_none() {
                out.call(key, CallEvent::Unproven("the model's text and its stop reason"));
            }
        }
        out.emit(Event::Finish {
            reason: reason.as_deref().unwrap_or("tool_use"),
            others: &[],
            message: None,
        });
        out.emit(Event::ReplyEnded);
    }

    fn new_label(&mut self, out: &mut dyn Sink) -> Label {
        out.emit(Event::Remembered(size_of::<Reply>()));
        self.count += 1;
        self.count
    }

    fn turn_to(&mut self, label: Label, out: &mut dyn Sink) {
        if std::mem::replace(&mut self.current, label) != label {
            out.emit(Event::Reply { label, may_be_a_retry: false });
        }
    }
}

fn calls_in(message: Field<'_>) -> impl Iterator<Item = Field<'_>> {
    let blocks = message.get("message").or(message).get("content").optional_items();
    blocks.filter(|block| matches!(block.get("type").tag(), "" | "tool_use") && block.get("input").is_some())
}

/// Makes a whole response's events those of one reply among others.
struct OneOfSeveral<'a> {
    out: &'a mut dyn Sink,
    label: Label,
    own: &'a mut [u64; 2],
    all: &'a mut [u64; 2],
}

impl Sink for OneOfSeveral<'_> {
    fn emit(&mut self, event: Event<'_>) {
        self.out.emit(match event {
            Event::Stop(Stop::LastEvent, _) => Event::ReplyEnded,
            Event::Response(id, _) => Event::Response(id.filter(|_| self.label == 1), Start::No),
            Event::Opaque(Opaque::Part(part)) => Event::Opaque(Opaque::Part(self.label << 32 | part)),
            Event::Usage { input, output } => {
                for ((count, own), all) in [input, output].into_iter().zip(&mut *self.own).zip(&mut *self.all)
                {
                    let before = std::mem::replace(own, count.unwrap_or(*own));
                    *all = all.saturating_sub(before).saturating_add(*own);
                }
                Event::Usage { input: Some(self.all[0]), output: Some(self.all[1]) }
            }
            event => event,
        });
    }

    fn end_payload(&mut self) {
        self.out.end_payload();
    }
}

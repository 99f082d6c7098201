//! A run of the AG-UI protocol. The run itself is one reply, and each subagent is another.

use std::collections::BTreeMap;

use super::common::{CallsById, RunningUsage, error_message, failure_of, finish_word, read_name};
use super::{Channel, Decode, Format, Repeatable};
use crate::stream::event::{CallEvent, Event, Key, Prose, RunEvent, Sink, Start};
use crate::stream::payload::{Field, Label, Shape};
use crate::stream::turn::StepKind;

/// The name of the custom event with a run's mapping.
const MAPPING: &str = "PredictState";

/// A subagent's label, or `None` for the run itself.
type Agent = Option<Label>;

#[derive(Clone, Debug, Default)]
pub(super) struct AgUi {
    /// Whose each call is, and whether it has had a start event and no end event.
    calls: CallsById<(Agent, bool)>,
    /// The agents that have spoken and not finished, each with the call that a chunk without an id is of.
    open: BTreeMap<Agent, Option<Key<'static>>>,
    speaker: Agent,
    /// The call that our own encoder is about to start again with another text.
    revised: Option<Label>,
    is_echoing_another_role: bool,
    usage: RunningUsage,
}

impl Format for AgUi {
    const HAS_A_REASON_FOR_CALLS: bool = false;
    const IS_A_FRAMEWORK: bool = true;

    fn recognises(payload: Field<'_>) -> bool {
        let starts = ["RUN_", "TOOL_CALL_", "TEXT_MESSAGE_", "REASONING_", "SUBAGENT_", "STEP_", "STATE_"];
        let [kind, name] = payload.optional(["type", "name"]).map(Field::tag);
        starts.iter().any(|start| kind.starts_with(start)) || (kind, name) == ("CUSTOM", MAPPING)
    }
}

impl Decode for AgUi {
    fn read<'a>(
        &mut self,
        payload: Field<'a>,
        _: &[u8],
        out: &mut dyn Sink,
    ) -> Shape<Option<Repeatable<'a>>> {
        let [kind, id, delta, subagent, name, role, timestamp] = payload.proto_fields([
            "type",
            "toolCallId",
            "delta",
            "subagentRunId",
            "toolCallName",
            "role",
            "timestamp",
        ])?;
        let agent = subagent.label();
        let mut repeatable = None;
        match kind.tag() {
            "TOOL_CALL_START" if self.revised.take_if(|revised| id.label() == Some(*revised)).is_some() => {}
            "TOOL_CALL_START" => {
                self.start(id, name, agent, out);
                self.set_awaiting_its_end(id, true);
            }
            "TOOL_CALL_ARGS" | "TOOL_CALL_CHUNK" => {
                let is_named = name.word().is_some();
                let last =
                    self.open.get(&agent).copied().flatten().filter(|_| id.label().is_none() && !is_named);
                let key = match self.find(id, out) {
                    Some(key) => key,
                    None => last
                        .inspect(|_| self.turn_to(agent, out))
                        .unwrap_or_else(|| self.start(id, name, agent, out)),
                };
                if is_named {
                    read_name(key, name, name.absent(), None, out);
                }
                if !delta.arguments().is_empty() {
                    out.call(key, CallEvent::Fragment(delta.arguments()));
                    // Which call a chunk without an id is of may change, and a template would not follow.
                    repeatable = id.label().map(|_| Repeatable::new(Channel::Arguments, key.index, delta));
                }
            }
            "TOOL_CALL_END" => {
                if let Some(key) = self.find(id, out) {
                    self.set_awaiting_its_end(id, false);
                    out.call(key, CallEvent::Close);
                }
            }
            // A server answers a call that it has not ended only to say that it failed.
            "TOOL_CALL_RESULT" if self.set_awaiting_its_end(id, false) => {
                if let Some(key) = self.find(id, out) {
                    out.call(key, CallEvent::Objection("it was answered before its end"));
                }
            }
            "TEXT_MESSAGE_START" | "TEXT_MESSAGE_CONTENT" | "TEXT_MESSAGE_CHUNK" => {
                if role.is_some() || kind.tag() == "TEXT_MESSAGE_START" {
                    self.is_echoing_another_role = !matches!(role.tag(), "" | "assistant");
                }
                if !self.is_echoing_another_role {
                    self.turn_to(agent, out);
                    repeatable = Repeatable::prose(Prose::Text, delta, out).filter(|_| !role.is_some());
                }
            }
            "TOOL_CALL_RESULT" => out.emit(Event::Narrated),
            "TEXT_MESSAGE_END" => self.is_echoing_another_role = false,
            "REASONING_MESSAGE_START" => out.emit(Event::ThinkingBlock),
            "REASONING_MESSAGE_CONTENT" | "REASONING_MESSAGE_CHUNK" | "THINKING_TEXT_MESSAGE_CONTENT" => {
                self.turn_to(agent, out);
                repeatable = Repeatable::prose(Prose::Thinking, delta, out);
            }
            "CUSTOM" if payload.get("name").tag() == "jsofar.call" => {
                self.read_own_notice(payload.get("value"), out)
            }
            "CUSTOM" if payload.get("name").tag() == MAPPING => {
                out.emit(Event::Run(RunEvent::Mapping(payload.get("value").json())))
            }
            "STATE_SNAPSHOT" => out.emit(Event::Run(RunEvent::Snapshot(payload.get("snapshot").json()))),
            "RUN_STARTED" => {
                out.emit(Event::Run(RunEvent::Began));
                out.emit(Event::Response(None, Start::Yes));
                out.emit(Event::Response(payload.get("runId").id().as_deref(), Start::No));
            }
            "SUBAGENT_FINISHED" if agent.is_some() => self.finish(agent, outcome_of(payload), out),
            "SUBAGENT_ERROR" if agent.is_some() => {
                self.finish(agent, &format!("SUBAGENT_ERROR: {}", error_of(payload)), out)
            }
            "RUN_FINISHED" => {
                while let Some(&subagent) = self.open.keys().next_back().filter(|agent| agent.is_some()) {
                    self.finish(subagent, outcome_of(payload), out);
                }
                self.finish(None, outcome_of(payload), out);
                payload.get("usage").optional_items().for_each(|usage| self.usage.add(usage, out));
                out.emit(Event::END);
                out.emit(Event::Run(RunEvent::Ended));
            }
            "RUN_ERROR" => {
                out.emit(Event::Failed(&error_of(payload), failure_of(payload)));
                out.emit(Event::Run(RunEvent::Ended));
            }
            _ => {}
        }
        Ok(repeatable.map(|delta| Repeatable { noise: [timestamp, timestamp.absent()], ..delta }))
    }
}

impl AgUi {
    fn turn_to(&mut self, agent: Agent, out: &mut dyn Sink) {
        self.open.entry(agent).or_insert_with(|| {
            out.emit(Event::Remembered(size_of::<Key<'_>>()));
            None
        });
        if std::mem::replace(&mut self.speaker, agent) != agent {
            let label = agent.map_or(0, |label| label.wrapping_add(1));
            out.emit(Event::Reply { label, may_be_a_retry: false });
        }
    }

    fn start(&mut self, id: Field<'_>, name: Field<'_>, agent: Agent, out: &mut dyn Sink) -> Key<'static> {
        self.turn_to(agent, out);
        let key = self.calls.open(id, StepKind::Call, (agent, false), out);
        read_name(key, name, name.absent(), None, out);
        self.open.insert(agent, Some(key));
        key
    }

    fn find(&mut self, id: Field<'_>, out: &mut dyn Sink) -> Option<Key<'static>> {
        let (key, &mut (agent, _)) = self.calls.get(id)?;
        self.turn_to(agent, out);
        Some(key)
    }

    /// Says whether it was before.
    fn set_awaiting_its_end(&mut self, id: Field<'_>, awaits: bool) -> bool {
        self.calls.get(id).is_some_and(|(_, note)| std::mem::replace(&mut note.1, awaits))
    }

    fn finish(&mut self, agent: Agent, reason: &str, out: &mut dyn Sink) {
        self.turn_to(agent, out);
        self.open.remove(&agent);
        out.emit(Event::Finish { reason, others: &[], message: None });
    }

    /// What [`AgUi`](crate::AgUi) says of a call that the protocol has no word for.
    fn read_own_notice(&mut self, notice: Field<'_>, out: &mut dyn Sink) {
        let [id, status, issues] = notice.optional(["toolCallId", "status", "issues"]);
        let Some(key) = self.find(id, out) else { return };
        if status.tag() == "revised" {
            self.revised = id.label();
            out.call(key, CallEvent::Revised);
        } else if status.tag() == "refused" {
            let detail = issues.optional_items().find_map(|issue| issue.get("detail").word());
            out.call(key, CallEvent::Objection(detail.as_deref().unwrap_or("no cause was given")));
        }
    }
}

fn outcome_of(event: Field<'_>) -> &str {
    let outcome = event.get("outcome");
    finish_word(outcome.get("type").or(outcome)).unwrap_or("success")
}

fn error_of(event: Field<'_>) -> String {
    error_message(event).unwrap_or_default()
}

//! A run of the AG-UI protocol. The run itself is one reply, and each subagent is another.

use std::collections::{BTreeMap, HashMap};

use super::common::{CallsById, RunningUsage, error_message, failure_of, finish_word, read_name, refusal_in};
use super::{Channel, Decode, Delta, Format, Repeatable};
use crate::stream::event::{CallEvent, Event, Key, Prose, RunEvent, Sink, Start};
use crate::stream::payload::{Field, Label, Piece, Shape};
use crate::stream::turn::StepKind;

/// The name of the custom event with a run's mapping.
const MAPPING: &str = "PredictState";

/// A subagent's label, or `None` for the run itself.
type Agent = Option<Label>;

#[derive(Clone, Debug, Default)]
pub(super) struct AgUi {
    calls: CallsById<Call>,
    /// The agents that have spoken and not finished, each with the call that a chunk without an id is of,
    /// and that call's name.
    open: BTreeMap<Agent, Option<(Key<'static>, Option<Label>)>>,
    /// A digest of the text of each call of a subagent, by its number.
    digests: HashMap<Option<Label>, u64>,
    /// The texts of the calls that the run seems to be telling of again after a subagent, by their ids.
    retold: HashMap<Option<Label>, (String, String)>,
    /// The message of the latest result, and its call.
    last_result: Option<(Label, Key<'static>)>,
    speaker: Agent,
    /// The call that our own encoder is about to start again with another text.
    revised: Option<Label>,
    is_echoing_another_role: bool,
    usage: RunningUsage,
}

#[derive(Clone, Copy, Debug, Default)]
struct Call {
    agent: Agent,
    name: Option<Label>,
    stage: Stage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Stage {
    AwaitingItsEnd,
    /// Chunks have no end event, so their call is at this stage from the start.
    #[default]
    Told,
    Answered,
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
            "TOOL_CALL_START" if agent.is_none() && self.is_a_subagents_call(id, name) => {
                out.emit(Event::Remembered(name.tag().len()));
                self.retold.insert(id.label(), (name.word().unwrap_or_default().into_owned(), String::new()));
            }
            "TOOL_CALL_ARGS" | "TOOL_CALL_END" if self.retold.contains_key(&id.label()) => {
                self.retell(id, delta, kind.tag() == "TOOL_CALL_END", out)
            }
            "TOOL_CALL_START" => {
                self.start(id, name, agent, out);
                self.reach(id, Stage::AwaitingItsEnd);
            }
            "TOOL_CALL_ARGS" | "TOOL_CALL_CHUNK" => {
                let is_named = name.word().is_some();
                let known = match self.calls.get(id) {
                    Some((_, call)) if is_named && call.stage == Stage::Answered => None,
                    _ if id.label().is_none() => self.continued(name, agent, out),
                    _ => self.find(id, out),
                };
                let key = known.unwrap_or_else(|| self.start(id, name, agent, out));
                if is_named {
                    read_name(key, name, name.absent(), None, out);
                }
                if !delta.arguments().is_empty() {
                    self.add_to_the_digest(key, delta.arguments());
                    out.call(key, CallEvent::Fragment(delta.arguments()));
                    // Which call a chunk without an id is of may change, and a template would not follow.
                    repeatable = id.label().map(|_| Repeatable::new(Channel::Arguments, key.index, delta));
                }
            }
            "TOOL_CALL_END" => {
                if let Some(key) = self.find(id, out) {
                    self.reach(id, Stage::Told);
                    out.call(key, CallEvent::Close);
                }
            }
            "TOOL_CALL_RESULT" => self.read_result(id, payload, out),
            "REASONING_ENCRYPTED_VALUE" => {
                let [message, value] = payload.optional(["entityId", "encryptedValue"]);
                let answered = self.last_result.filter(|(result, _)| message.label() == Some(*result));
                if let Some(((_, key), words)) = answered.zip(outcome_in(value)) {
                    out.call(key, CallEvent::Objection(&words));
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

    fn delta(&mut self, delta: Delta<'_>, out: &mut dyn Sink) {
        if self.speaker.is_some() {
            self.add_to_the_digest(delta.key, delta.text);
        }
        out.emit(delta.event());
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
        if self.calls.get(id).is_some_and(|(_, call)| call.stage == Stage::Answered || call.agent != agent) {
            self.calls.free(id);
        }
        let call = Call { agent, name: name.label(), stage: Stage::Told };
        let key = self.calls.open(id, StepKind::Call, call, out);
        read_name(key, name, name.absent(), None, out);
        self.open.insert(agent, Some((key, call.name)));
        if agent.is_some() {
            self.digests.insert(key.index, 0);
        }
        key
    }

    fn find(&mut self, id: Field<'_>, out: &mut dyn Sink) -> Option<Key<'static>> {
        let (key, &mut Call { agent, .. }) = self.calls.get(id)?;
        self.turn_to(agent, out);
        Some(key)
    }

    /// The call of a chunk without an id. A chunk that names no agent may be of the only one that has a call open.
    fn continued(&mut self, name: Field<'_>, agent: Agent, out: &mut dyn Sink) -> Option<Key<'static>> {
        let mut open = self.open.iter().filter_map(|(&agent, &call)| Some((agent, call?)));
        let own = open.clone().find(|&(owner, _)| owner == agent);
        let (owner, (key, known_name)) =
            own.or_else(|| open.next().filter(|_| agent.is_none() && open.next().is_none()))?;
        (name.word().is_none() || name.label() == known_name).then(|| {
            self.turn_to(owner, out);
            key
        })
    }

    /// Gives the stage that the call was at.
    fn reach(&mut self, id: Field<'_>, stage: Stage) -> Option<Stage> {
        let (key, call) = self.calls.get(id)?;
        if let Some(open) = self.open.get_mut(&call.agent).filter(|_| stage != Stage::AwaitingItsEnd) {
            open.take_if(|(open, _)| open.index == key.index);
        }
        Some(std::mem::replace(&mut call.stage, stage))
    }

    fn read_result(&mut self, id: Field<'_>, result: Field<'_>, out: &mut dyn Sink) {
        // A server answers a call that it has not ended only to say that it failed.
        let is_early = self.reach(id, Stage::Answered) == Some(Stage::AwaitingItsEnd);
        self.last_result = result.get("messageId").label().zip(self.calls.get(id).map(|(key, _)| key));
        let objection =
            objection_in(result).or_else(|| is_early.then(|| "it was answered before its end".into()));
        if let Some(words) = objection
            && let Some(key) = self.find(id, out)
        {
            out.call(key, CallEvent::Objection(&words));
        }
        if !is_early {
            out.emit(Event::Narrated);
        }
    }

    fn add_to_the_digest(&mut self, key: Key<'_>, text: Piece<'_>) {
        if let Some(so_far) = self.digests.get_mut(&key.index) {
            *so_far = digest(*so_far, &text.lossy());
        }
    }

    fn is_a_subagents_call(&mut self, id: Field<'_>, name: Field<'_>) -> bool {
        self.calls.get(id).is_some_and(|(_, call)| call.agent.is_some() && call.name == name.label())
    }

    /// Only its whole text shows whether it is the subagent's call again, or another under the same id.
    fn retell(&mut self, id: Field<'_>, delta: Field<'_>, is_over: bool, out: &mut dyn Sink) {
        if !is_over {
            let piece = delta.arguments().lossy();
            out.emit(Event::Remembered(piece.len()));
            return self.retold.entry(id.label()).or_default().1.push_str(&piece);
        }
        let (name, text) = self.retold.remove(&id.label()).unwrap_or_default();
        let first = self.calls.get(id).and_then(|(key, _)| self.digests.get(&key.index).copied());
        let spelled_out = |sum| if sum == 0 { digest(0, "{}") } else { sum };
        if first.map(spelled_out) != Some(spelled_out(digest(0, &text))) {
            let key = self.start(id, id.absent(), None, out);
            out.call(key, CallEvent::Name { name: Some(&name), namespace: None, id: None });
            out.call(key, CallEvent::Fragment(Piece::Plain(&text)));
            out.call(key, CallEvent::Close);
        }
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

/// White space is left out, since a server may write the arguments anew.
fn digest(so_far: u64, text: &str) -> u64 {
    let bytes = text.bytes().filter(|byte| !byte.is_ascii_whitespace());
    bytes.fold(so_far, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// Why the server has not taken the call that a result, or a tool's message, is for.
fn objection_in(result: Field<'_>) -> Option<String> {
    let [content, error, raw] = result.optional(["content", "error", "rawEvent"]);
    let has_failed =
        [result, raw.get("data").get("output")].iter().any(|it| it.get("status").tag() == "error");
    let failure = || has_failed.then(|| error_message(content).unwrap_or_default());
    refusal_in(content).or_else(|| error_message(error)).or_else(failure)
}

/// Pydantic AI says how a call fared only after its result, in a value that it does not in fact encrypt.
fn outcome_in(value: Field<'_>) -> Option<String> {
    let value: serde_json::Value = serde_json::from_str(&value.word()?).ok()?;
    let outcome = value["pydantic_ai"]["outcome"].as_str().filter(|&outcome| outcome != "success")?;
    Some(format!("its outcome is \"{outcome}\""))
}

fn outcome_of(event: Field<'_>) -> &str {
    let outcome = event.get("outcome");
    match finish_word(outcome.get("type").or(outcome)) {
        // A subagent's word for what a run calls an interrupt.
        Some("suspended") => "interrupt",
        word => word.unwrap_or("success"),
    }
}

fn error_of(event: Field<'_>) -> String {
    error_message(event).unwrap_or_default()
}

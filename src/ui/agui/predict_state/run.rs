//! The calls of one run, and when each leaves the client's state.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::agent_state::{AgentState, Operation};
use super::event::{Input, Message};
use super::overlay::Overlay;
use crate::json::{Raw, RawObject, object, raw};
use crate::predict::{State, ToolCall};
use crate::stream::{Outlook, Reader};

/// A whole call that a run has left without an answer.
#[derive(Clone, Debug, Default)]
pub(super) struct Unanswered {
    id: String,
    name: String,
    text: String,
    interrupt_id: Option<String>,
    /// The agent's own values under its keys.
    covered: BTreeMap<String, Raw>,
    pub awaits_approval: bool,
}

impl Unanswered {
    pub fn bytes(&self) -> usize {
        let texts = [&self.id, &self.name, &self.text].into_iter().chain(&self.interrupt_id);
        let covered = self.covered.iter().map(|(key, value)| key.len() + value.get().len());
        texts.map(String::len).chain(covered).sum()
    }
}

/// A call whose keys the client has.
#[derive(Clone, Debug, Default)]
struct Live {
    is_answered: bool,
    /// It is from the run before, so the state that this run began with has its value, and not these.
    covered: Option<BTreeMap<String, Raw>>,
    has_waited_for_approval: bool,
    interrupt_id: Option<String>,
    /// A snapshot has come that may be the tool's doing, so the agent's values stand at the end of the run.
    has_had_its_snapshot: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Run {
    pub reader: Reader,
    pub overlay: Overlay,
    /// By step.
    live: BTreeMap<usize, Live>,
    steps_seen: usize,
    /// The agent's last values under the calls' keys. A snapshot that lacks a key does not make its old value new.
    earlier: AgentState,
    /// The drafts that the input has from the run before, by key, each with the value that it covers.
    echoes: BTreeMap<String, (Value, Option<Raw>)>,
    pub is_interrupted: bool,
}

impl Run {
    pub fn new(reader: Reader, agent: AgentState) -> Self {
        Self {
            reader,
            overlay: Overlay::over(agent),
            live: BTreeMap::new(),
            steps_seen: 0,
            earlier: AgentState::default(),
            echoes: BTreeMap::new(),
            is_interrupted: false,
        }
    }

    fn call(&self, step: usize) -> Option<&ToolCall> {
        self.reader.turn().steps().get(step)?.call()
    }

    /// Past a limit the reader refuses its calls, and so they are rolled back.
    pub fn read(&mut self, event: &str) {
        let _ = self.reader.push_event(event);
        let steps = self.reader.turn().steps().len();
        for step in std::mem::replace(&mut self.steps_seen, steps)..steps {
            self.live.extend(self.call(step).map(|_| (step, Live::default())));
        }
        self.end_calls("rolled_back", |run, step, _| run.reader.outlook(step) == Outlook::Doomed);
    }

    pub fn note_answer(&mut self, id: &str) {
        let steps: Vec<_> = self
            .live
            .keys()
            .copied()
            .filter(|&step| self.call(step).is_some_and(|call| call.id() == id))
            .collect();
        steps.iter().for_each(|step| _ = self.live.entry(*step).and_modify(|live| live.is_answered = true));
        steps.iter().flat_map(|&step| self.reader.keys_of(step)).for_each(|key| _ = self.echoes.remove(key));
    }

    /// Some agents tell of a call's answer only in their messages.
    pub fn read_answers(&mut self, messages: &[Message]) {
        // An id may have been used before, so an answer counts only after the last call that has it.
        let mut called_later = BTreeSet::new();
        for message in messages.iter().rev() {
            called_later.extend(
                message.tool_calls.as_array().into_iter().flatten().filter_map(|call| call["id"].as_str()),
            );
            let Some(id) = message.tool_call_id.as_deref().filter(|id| !called_later.contains(id)) else {
                continue;
            };
            let is_it = |run: &Self, step| run.call(step).is_some_and(|call| call.id() == id);
            if !message.error.is_null() {
                self.end_calls("rolled_back", |run, step, _| is_it(run, step));
            } else if self.live.iter().any(|(&step, live)| !live.is_answered && is_it(self, step)) {
                self.read(
                    raw(object! {"type": "TOOL_CALL_RESULT", "toolCallId": id, "content": &message.content})
                        .get(),
                );
                self.note_answer(id);
            }
        }
    }

    /// The input of a resumed run has a draft where the agent has its own value. An operation is most likely
    /// meant for that value, and only if it does not apply there for the draft.
    pub fn apply(&mut self, operation: &Operation) {
        let mut covered = self.live.values_mut().filter_map(|live| live.covered.as_mut());
        let agent = &mut self.overlay.agent;
        if let Some((key, own)) = covered.find_map(|covered| covered.remove_entry(operation.written.first()?))
        {
            let draft = agent.get(&key);
            agent.set(&key, Some(own));
            if agent.apply(operation) {
                return;
            }
            agent.set(&key, draft);
        }
        agent.apply(operation);
    }

    /// The agent has written the keys for which `has_changed` holds. That is the tool's doing only once a call is whole.
    pub fn give_way(&mut self, has_changed: impl Fn(&str) -> bool) {
        self.end_calls("committed", |run, step, _| {
            run.reader.outlook(step) == Outlook::Whole && run.reader.keys_of(step).any(&has_changed)
        });
    }

    /// An agent may repeat its input's state, and with it a draft that no tool has written. This gives the
    /// snapshot with what such drafts cover, if it has any.
    pub fn without_echoes(&mut self, snapshot: &str) -> Option<Raw> {
        if self.echoes.is_empty() {
            return None;
        }
        let (mut members, mut has_echoes) = (RawObject::parse(snapshot), false);
        members.0.retain_mut(|(key, value)| {
            let Some((draft, covered)) = self.echoes.get(key) else { return true };
            if serde_json::from_str::<Value>(value.get()).is_ok_and(|value| value == *draft) {
                has_echoes = true;
                return covered.as_ref().map(|covered| value.clone_from(covered)).is_some();
            }
            true
        });
        has_echoes.then(|| raw(members))
    }

    /// An agent sends snapshots at any time. One is the tool's doing if it has a new value for a call's key.
    pub fn set_agent_state(&mut self, state: AgentState) {
        let before = std::mem::replace(&mut self.overlay.agent, state);
        let mut earlier = std::mem::take(&mut self.earlier);
        for key in self.live.keys().flat_map(|&step| self.reader.keys_of(step)) {
            earlier.set(key, before.get(key).or_else(|| earlier.get(key)));
        }
        let is_new = |run: &Self, step, key: &str| {
            run.reader.outlook(step) == Outlook::Whole
                && run.overlay.agent.get(key).is_some_and(|now| !earlier.has(key, now.get()))
        };
        // Before the answer, a key's first value may as well be the old one that the input lacked.
        self.end_calls("committed", |run, step, live| {
            let is_comparable =
                |key: &str| live.is_answered || (live.covered.is_none() && earlier.get(key).is_some());
            run.reader.keys_of(step).any(|key| is_comparable(key) && is_new(run, step, key))
        });
        let mut live = std::mem::take(&mut self.live);
        for (&step, live) in &mut live {
            let may_be_the_tools =
                before.is_known && self.reader.keys_of(step).any(|key| is_new(self, step, key));
            live.has_had_its_snapshot |= live.is_answered || (may_be_the_tools && live.covered.is_none());
            live.covered = None;
        }
        (self.live, self.earlier) = (live, earlier);
    }

    fn end_calls(&mut self, outcome: &'static str, ends: impl Fn(&Self, usize, &Live) -> bool) {
        let steps: Vec<usize> =
            self.live.iter().filter(|(step, live)| ends(self, **step, live)).map(|(step, _)| *step).collect();
        for step in steps {
            let covered =
                self.live.remove(&step).and_then(|live| live.covered).filter(|_| outcome == "rolled_back");
            for key in self.reader.keys_of(step) {
                covered.iter().for_each(|covered| self.overlay.agent.set(key, covered.get(key).cloned()));
                self.overlay.note_outcome(key, outcome);
            }
            self.reader.withdraw(step);
        }
    }

    /// Takes up the calls that the run before has left on the screen. If that was another object's run, the
    /// input's messages have them.
    pub fn go_on_with(&mut self, left: Vec<Unanswered>, input: &Input) {
        for call in if left.is_empty() { unanswered_in(&input.messages) } else { left } {
            let Unanswered { id, name, text, interrupt_id, covered, awaits_approval } = call;
            let step = self.steps_seen;
            self.read(
                raw(object! {"type": "TOOL_CALL_START", "toolCallId": &id, "toolCallName": name}).get(),
            );
            self.read(raw(object! {"type": "TOOL_CALL_ARGS", "toolCallId": &id, "delta": text}).get());
            self.read(raw(object! {"type": "TOOL_CALL_END", "toolCallId": &id}).get());
            let calls = self.reader.state();
            let is_there =
                |key| calls.get(key).is_none_or(|value| self.overlay.agent.has(key, &value.to_string()));
            // The user may have edited it since.
            let is_on_the_screen = self.reader.keys_of(step).all(is_there);
            match self.live.get_mut(&step).filter(|_| is_on_the_screen) {
                Some(live) => {
                    for key in self.reader.keys_of(step) {
                        let draft = self.overlay.agent.get(key).and_then(|draft| draft.get().parse().ok());
                        let echo = draft.map(|draft| (key.to_owned(), (draft, covered.get(key).cloned())));
                        self.echoes.extend(echo);
                    }
                    (live.covered, live.interrupt_id, live.has_waited_for_approval) =
                        (Some(covered), interrupt_id, awaits_approval)
                }
                None => {
                    self.live.remove(&step);
                    self.reader.withdraw(step);
                }
            }
        }
        self.overlay = Overlay::over(std::mem::take(&mut self.overlay.agent));
        self.overlay.assume_shown(self.reader.state());
        self.end_calls("rolled_back", |run, step, live| {
            run.call(step).is_some_and(|call| input.declines(call.id(), live.interrupt_id.as_deref()))
        });
        self.read_answers(&input.messages);
    }

    /// `outcome` is that of `RUN_FINISHED`, if the run got so far.
    pub fn end(&mut self, outcome: Option<&Value>) -> Vec<Unanswered> {
        let waits = self.is_interrupted || outcome.is_some_and(|outcome| outcome["type"] == "interrupt");
        self.end_calls("rolled_back", |run, step, live| {
            let will_not_run = outcome.is_none() || (live.has_waited_for_approval && !waits);
            run.reader.outlook(step) != Outlook::Whole || (!live.is_answered && will_not_run)
        });
        self.end_calls("committed", |_, _, live| live.has_had_its_snapshot && (live.is_answered || !waits));
        self.overlay.is_over = true;
        let mut left = Vec::new();
        for (step, live) in std::mem::take(&mut self.live) {
            let status = if waits && !live.is_answered { "awaiting_approval" } else { "committed" };
            self.reader.keys_of(step).for_each(|key| self.overlay.note_outcome(key, status));
            let Some(call) = self.call(step).filter(|_| !live.is_answered) else { continue };
            let own = |key: &str| Some((key.to_owned(), self.overlay.agent.get(key)?));
            let interrupts = outcome.and_then(|outcome| outcome["interrupts"].as_array());
            let asks_for_it = |interrupt: &&Value| {
                ["toolCallId", "tool_call_id"].iter().any(|field| interrupt[field] == call.id())
            };
            left.push(Unanswered {
                id: call.id().to_owned(),
                name: call.name().to_owned(),
                text: call.arguments_text().to_owned(),
                interrupt_id: interrupts
                    .into_iter()
                    .flatten()
                    .find(asks_for_it)
                    .and_then(|interrupt| Some(interrupt["id"].as_str()?.to_owned())),
                covered: live.covered.unwrap_or_else(|| self.reader.keys_of(step).filter_map(own).collect()),
                awaits_approval: waits,
            });
        }
        left
    }

    pub fn catch_up(&mut self, flush: bool) -> Vec<String> {
        self.overlay.catch_up(self.reader.state(), flush)
    }

    /// What the client has, now that the run is over.
    pub fn into_client_state(mut self) -> AgentState {
        let calls: State<'_> = self.reader.state();
        for (key, value) in calls.entries() {
            self.overlay.agent.set(key, serde_json::value::RawValue::from_string(value.to_string()).ok());
        }
        self.overlay.agent
    }
}

/// The calls of the last message that has any, unless the user has spoken since.
fn unanswered_in(messages: &[Message]) -> Vec<Unanswered> {
    let last = messages.iter().rfind(|message| message.role != "tool");
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let calls = last.and_then(|message| message.tool_calls.as_array()).into_iter().flatten();
    let call = |call: &Value| Unanswered {
        id: text(&call["id"]),
        name: text(&call["function"]["name"]),
        text: text(&call["function"]["arguments"]),
        awaits_approval: true,
        ..Unanswered::default()
    };
    calls.map(call).collect()
}

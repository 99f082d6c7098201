//! Adding predicted state to the AG-UI run of any agent.
//!
//! The client has the agent's own state, with the calls of the `run` in an `overlay` on top of it.

mod agent_state;
mod chunks;
mod event;
mod overlay;
mod run;

use std::borrow::Cow;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::json::{Raw, RawObject, raw};
use crate::options::Options;
use crate::predict::Mapping;
use crate::stream::{Dialect, Reader};
use agent_state::{AgentState, Operation};
use chunks::Chunks;
use event::{Event, Input};
use run::{Run, Unanswered};

/// Takes the events of an agent's AG-UI runs, and gives the same events with predicted state among them. Use one
/// for each thread, so that a call that waits for approval can be rolled back by the next run.
///
/// ```
/// use jsofar::{Mapping, PredictState};
///
/// let mut step = PredictState::new().with_mapping(Mapping::new().argument("document", "write", "text"));
/// step.push(r#"{"type": "RUN_STARTED", "threadId": "t", "runId": "r"}"#);
/// step.push(r#"{"type": "TOOL_CALL_START", "toolCallId": "a", "toolCallName": "write"}"#);
/// let events = step.push(r#"{"type": "TOOL_CALL_ARGS", "toolCallId": "a", "delta": "{\"text\": \"Once"}"#);
/// assert_eq!(events[1], r#"{"type":"STATE_DELTA","delta":[{"op":"add","path":"/document","value":"Once"}]}"#);
///
/// let events = step.push(r#"{"type": "RUN_ERROR", "message": "overloaded"}"#);
/// assert_eq!(events[0], r#"{"type":"STATE_DELTA","delta":[{"op":"remove","path":"/document"}]}"#);
/// ```
///
/// An event of the agent's is changed only where it would take a draft off the screen, or fail because of one. A
/// snapshot then has the draft in it, and a delta's operations on the draft's key take effect when the draft goes.
/// `TOOL_CALL_CHUNK`s become a start, arguments and an end, since a client ends such a call at any other event.
#[derive(Clone, Debug, Default)]
pub struct PredictState {
    options: Options,
    mapping: Option<Mapping>,
    /// That of the latest `PredictState` event.
    agents_mapping: Mapping,
    /// That of the next run.
    input: Option<Input>,
    chunks: Chunks,
    run: Option<Run>,
    /// What the client has between runs.
    state: AgentState,
    unanswered: Vec<Unanswered>,
}

impl PredictState {
    /// A step that follows the run's own `PredictState` event, or else puts each call under its tool's name.
    pub fn new() -> Self {
        Self::default()
    }

    /// A step with the given limits and leniencies. The calls of a run that is past a limit are rolled back.
    pub fn with_options(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    /// Says which state key shows which argument, whatever the run says.
    #[must_use]
    pub fn with_mapping(self, mapping: Mapping) -> Self {
        Self { mapping: Some(mapping), ..self }
    }

    /// Gives the JSON of the next run's `RunAgentInput`, unless its `RUN_STARTED` event has it. Its state is what
    /// a rollback goes back to, and its `resume` has a person's answer.
    ///
    /// # Errors
    ///
    /// If that is not what the text holds.
    pub fn set_input(&mut self, input: &str) -> Result<(), serde_json::Error> {
        serde_json::from_str(input).map(|input| self.input = Some(input))
    }

    /// Takes the JSON of one event, and gives that of the events to send for it. The event itself is among them,
    /// borrowed, unless it had to be changed. One that cannot be read is passed on alone.
    pub fn push<'e>(&mut self, json: &'e str) -> Vec<Cow<'e, str>> {
        let event = serde_json::from_str::<Event<'_>>(json).ok().filter(|event| !event.kind.is_empty());
        let Some((spelled_out, event)) =
            event.and_then(|event| Some((self.chunks.spell_out(&event)?, event)))
        else {
            return vec![json.into()];
        };
        let mut events = Vec::new();
        for json in spelled_out {
            let added = self.read(&json, &serde_json::from_str(&json).unwrap_or_default());
            events.extend(added.into_iter().map(|event| Cow::Owned(event.into_owned())));
        }
        if event.kind != "TOOL_CALL_CHUNK" {
            events.extend(self.read(json, &event));
        }
        events
    }

    /// The events for the text that pacing has held back. Call it on a timer to bound the delay, where the size
    /// of the events does not matter.
    pub fn flush(&mut self) -> Vec<String> {
        self.run.as_mut().map(|run| run.catch_up(true)).unwrap_or_default()
    }

    /// Says that the events have stopped, and gives those that roll back what will now never run.
    pub fn finish(&mut self) -> Vec<String> {
        self.chunks = Chunks::default();
        self.end(None)
    }

    /// If calls wait for approval, a step that knows only of them, and the bytes that it holds. It is for a server
    /// that makes a step for each run.
    #[doc(hidden)]
    pub fn waiting(&self) -> Option<(Self, usize)> {
        let step = || Self {
            mapping: self.mapping.clone(),
            agents_mapping: self.agents_mapping.clone(),
            unanswered: self.unanswered.clone(),
            ..Self::with_options(self.options)
        };
        let waits = self.unanswered.iter().any(|call| call.awaits_approval);
        waits.then(|| (step(), self.unanswered.iter().map(Unanswered::bytes).sum()))
    }

    fn read<'e>(&mut self, json: &'e str, event: &Event<'_>) -> Vec<Cow<'e, str>> {
        let (mut before, mut changed) = (Vec::new(), None);
        match &*event.kind {
            "RUN_STARTED" => {
                before = self.end(None);
                let own = event.input.and_then(|input| serde_json::from_str(input.get()).ok());
                self.input = self.input.take().or(own);
                self.run();
            }
            "RUN_FINISHED" | "RUN_ERROR" => {
                let is_clean = event.kind == "RUN_FINISHED" && event.outcome["type"] != "cancelled";
                before = self.end(is_clean.then_some(&event.outcome));
            }
            "STATE_SNAPSHOT" => {
                let (run, snapshot) = (self.run(), event.snapshot.map_or("null", RawValue::get));
                let own = run.without_echoes(snapshot);
                let snapshot = own.as_deref().map_or(snapshot, RawValue::get);
                run.set_agent_state(AgentState::new(snapshot));
                let snapshot = run.overlay.over_snapshot(RawObject::parse(snapshot), run.reader.state());
                changed = snapshot.or(own).map(|snapshot| ("snapshot", snapshot));
            }
            "STATE_DELTA" => changed = self.read_delta(event.delta).map(|delta| ("delta", delta)),
            "MESSAGES_SNAPSHOT" => {
                let messages = event.messages.and_then(|all| serde_json::from_str::<Vec<_>>(all.get()).ok());
                self.run().read_answers(&messages.unwrap_or_default());
            }
            "CUSTOM" => self.read_custom(json, event),
            // Pydantic AI says here that a call has failed.
            "REASONING_ENCRYPTED_VALUE" => self.run().read(json),
            kind if kind.starts_with("TOOL_CALL_") || kind.starts_with("SUBAGENT_") => {
                self.run().read(json);
                if let Some(id) = event.tool_call_id.as_ref().filter(|_| kind == "TOOL_CALL_RESULT") {
                    self.run().note_answer(id);
                }
            }
            _ => return vec![json.into()],
        }
        let event = changed.map_or(json.into(), |(field, value)| {
            raw(RawObject::parse(json).with(field, value)).to_string().into()
        });
        let after = self.run.as_mut().map(|run| run.catch_up(false)).unwrap_or_default();
        before.into_iter().map(Cow::Owned).chain([event]).chain(after.into_iter().map(Cow::Owned)).collect()
    }

    fn read_delta(&mut self, delta: Option<&RawValue>) -> Option<Raw> {
        let operations: Vec<Raw> = serde_json::from_str(delta?.get()).ok()?;
        let operations: Vec<Operation> = operations.into_iter().map(Operation::new).collect();
        let run = self.run();
        operations.iter().for_each(|operation| run.apply(operation));
        run.give_way(|key| {
            operations.iter().any(|operation| {
                operation.written.iter().any(|written| written == key) || operation.sets_all_at(0).is_some()
            })
        });
        run.overlay.over_delta(&operations, run.reader.state())
    }

    fn read_custom(&mut self, json: &str, event: &Event<'_>) {
        match event.name.as_deref().unwrap_or_default() {
            "PredictState" => {
                if let Some(mapping) = event.value.and_then(|rules| Mapping::from_json(rules.get()).ok()) {
                    self.agents_mapping = mapping;
                    let mapping = self.mapping().clone();
                    self.run().reader.set_mapping(mapping);
                }
            }
            // LangGraph's word for the outcome `interrupt`.
            "on_interrupt" => self.run().is_interrupted = true,
            "jsofar.call" => self.run().read(json),
            _ => {}
        }
    }

    fn mapping(&self) -> &Mapping {
        self.mapping.as_ref().unwrap_or(&self.agents_mapping)
    }

    /// Begins one if none is open.
    fn run(&mut self) -> &mut Run {
        let run = self.run.take().unwrap_or_else(|| {
            let input = self.input.take().unwrap_or_default();
            let state = input
                .state
                .as_ref()
                .map_or_else(|| std::mem::take(&mut self.state), |state| AgentState::new(state.get()));
            let reader = Reader::with_options(self.options).with_dialect(Dialect::AgUi);
            let mut run = Run::new(reader.with_mapping(self.mapping().clone()), state);
            run.go_on_with(std::mem::take(&mut self.unanswered), &input);
            run
        });
        self.run.insert(run)
    }

    fn end(&mut self, outcome: Option<&Value>) -> Vec<String> {
        let Some(mut run) = self.run.take() else { return Vec::new() };
        self.unanswered = run.end(outcome);
        let events = run.catch_up(true);
        self.state = run.into_client_state();
        events
    }
}

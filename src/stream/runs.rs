//! A framework's stream of several runs, whose state outlasts each of them.

use super::event::RunEvent;
use super::reader::Reader;
use super::turn::StepKind;
use crate::journal::Version;
use crate::json::Document;
use crate::predict::{CallStatus, Mapping, StateError, ToolCall};

/// Gives each run a turn of its own, and follows what the runs say of their state and its mapping.
#[derive(Clone, Debug)]
pub struct Runs {
    reader: Reader,
    /// The reader before any event, for its settings.
    blank: Reader,
    has_ended: bool,
    seen: Version,
    /// The status with which each step's call has been given out.
    told: Vec<Option<CallStatus>>,
    ended: Vec<ToolCall>,
}

impl Runs {
    /// `reader` has the settings for every run, and the first base state.
    pub fn new(mut reader: Reader) -> Self {
        reader.pipeline.assembly.run_events = Some(Vec::new());
        let blank = reader.clone();
        Self {
            reader,
            blank,
            has_ended: false,
            seen: Version::default(),
            told: Vec::new(),
            ended: Vec::new(),
        }
    }

    /// The reader of the latest run.
    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    /// The same, such as to validate its calls.
    pub fn reader_mut(&mut self) -> &mut Reader {
        &mut self.reader
    }

    /// Reads one event. Past a limit, the run's calls are refused.
    pub fn push_event(&mut self, payload: &str) {
        if self.has_ended {
            self.begin_another();
        }
        let turn = self.reader.turn();
        let has_begun = turn.is_over() || !turn.steps().is_empty();
        self.reader.pipeline.push_event(payload);
        for event in self.reader.pipeline.assembly.run_events.as_mut().map(std::mem::take).unwrap_or_default()
        {
            match event {
                RunEvent::Began if has_begun => {
                    self.begin_another();
                    return self.push_event(payload);
                }
                RunEvent::Began => {}
                RunEvent::Ended => self.end(),
                RunEvent::Snapshot(json) => {
                    // A state that is no object has no keys.
                    let state = if json.starts_with('{') { &json } else { "{}" }.parse();
                    let _ = state.map(|state| self.set_base(&state));
                }
                RunEvent::Mapping(json) => {
                    if let Ok(mapping) = Mapping::from_json(&json) {
                        let own = &mut self.reader.drafts().mapping;
                        *own = if own.is_per_call() { mapping.per_call() } else { mapping };
                    }
                }
            }
        }
    }

    /// The run's events have stopped.
    pub fn end(&mut self) {
        self.reader.finish();
        self.has_ended = true;
    }

    /// Replaces the base state. A server sends the state that its tool has made before the run ends, so only the
    /// calls whose text is still growing stay on top.
    ///
    /// # Errors
    ///
    /// If `state` is not an object.
    pub fn set_base(&mut self, state: &Document) -> Result<(), StateError> {
        self.reader.set_base(state).map(|()| self.reader.pipeline.assembly.give_way_to_a_new_base())
    }

    /// The calls that have become ready or refused since this was last asked.
    pub fn ended(&mut self) -> Vec<ToolCall> {
        self.note_ended();
        std::mem::take(&mut self.ended)
    }

    fn note_ended(&mut self) {
        let turn = self.reader.turn();
        self.told.resize(turn.steps().len(), None);
        let steps = turn.changed_steps(&mut self.seen).filter(|step| step.kind() == StepKind::Call);
        for call in steps.filter_map(|step| step.call()).filter(|call| call.is_decided()) {
            if self.told[call.step].replace(call.status()) != Some(call.status()) {
                self.ended.push(call.clone());
            }
        }
    }

    fn begin_another(&mut self) {
        self.reader.pipeline.assembly.abandon("another run began before this one had ended");
        self.note_ended();
        let mut drafts = std::mem::take(self.reader.drafts());
        drafts.forget_all();
        self.reader = self.blank.clone();
        *self.reader.drafts() = drafts;
        self.has_ended = false;
        self.told.clear();
    }
}

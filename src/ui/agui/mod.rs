//! A run of the AG-UI protocol, over one response or several.

mod calls;
mod deltas;
mod event;
mod messages;
mod pieces;
mod predict_state;
mod state;

use std::fmt::Write;

pub use event::AgUiEvent;
pub use predict_state::PredictState;

use super::encoder::encoder;
use super::patch::Strings;
use crate::gate::{Code, Issue};
use crate::journal::Version;
use crate::predict::State;
use crate::stream::{Reader, StepKind, Turn, UnknownCall, Usage};
use calls::Calls;
use event::Events;
use messages::Messages;
use state::StateEvents;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Unstarted,
    Running,
    Ended,
}

/// Turns a [`Reader`]'s progress into AG-UI events that stock clients accept.
///
/// The first update starts the run with a snapshot and all that has happened so far. In a run of
/// several responses, end each with [`finish_response`](Self::finish_response), go on with the next
/// one's reader, and call [`finish`](Self::finish) once. A client that joins late needs an encoder of
/// its own, which is given the same readers in turn.
///
/// ```
/// let (mut reader, mut agui) = (jsofar::Reader::new(), jsofar::AgUi::new("thread-1", "run-1"));
/// reader.push_event(r#"{"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]}"#)?;
/// let mut events = agui.update(&reader);
/// events.extend(agui.finish(&mut reader));
/// assert_eq!(events.iter().map(|event| event.kind()).collect::<Vec<_>>(), [
///     "RUN_STARTED", "STATE_SNAPSHOT", "TEXT_MESSAGE_START", "TEXT_MESSAGE_CONTENT", "TEXT_MESSAGE_END", "RUN_FINISHED",
/// ]);
/// assert!(events[0].to_sse().starts_with(r#"data: {"type":"RUN_STARTED""#));
/// # Ok::<(), jsofar::Issue>(())
/// ```
#[derive(Clone, Debug)]
pub struct AgUi {
    thread_id: String,
    run_id: String,
    phase: Phase,
    seen: Version,
    responses: usize,
    response_is_over: bool,
    /// That of the earlier responses, and that of the latest.
    usage: [Option<Usage>; 2],
    sends_usage: bool,
    encrypted_value: fn(&Turn) -> Option<String>,
    messages: Messages,
    calls: Calls,
    state: StateEvents,
}

impl AgUi {
    /// An encoder for one run. Message ids derive from `run_id`, so it must be new to the thread.
    pub fn new(thread_id: impl Into<String>, run_id: impl Into<String>) -> Self {
        Self {
            thread_id: thread_id.into(),
            run_id: run_id.into(),
            phase: Phase::Unstarted,
            seen: Version::default(),
            responses: 0,
            response_is_over: false,
            usage: [None; 2],
            sends_usage: false,
            encrypted_value: |_| None,
            messages: Messages::default(),
            calls: Calls::default(),
            state: StateEvents::default(),
        }
    }

    /// Sends a string's new text at once, as a `CUSTOM` event named `jsofar.append`. A client that
    /// ignores those gets the string when it is whole.
    #[must_use]
    pub fn with_append(mut self, append: bool) -> Self {
        self.state.patcher = self.state.patcher.with_strings(if append {
            Strings::AppendedThenReplaced
        } else {
            Strings::Paced
        });
        self
    }

    /// Says which values have ended and which are open, after a snapshot too, in `CUSTOM` events named
    /// `jsofar.progress`. Each holds an operation of [`Patcher::with_progress`](crate::Patcher::with_progress).
    #[must_use]
    pub fn with_progress(mut self, progress: bool) -> Self {
        self.state.patcher = self.state.patcher.with_progress(progress);
        self
    }

    /// As [`Patcher::with_whole_paths`](crate::Patcher::with_whole_paths). A call's own text still streams.
    #[must_use]
    pub fn with_whole_paths(mut self, patterns: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.state.patcher = self.state.patcher.with_whole_paths(patterns);
        self
    }

    /// Names the call ids that the thread has already. Some providers count from 0 in every response,
    /// and a client would take such a call for the old one, so it gets a suffix.
    #[must_use]
    pub fn with_used_call_ids(mut self, ids: impl IntoIterator<Item: Into<String>>) -> Self {
        self.calls.used_ids.extend(ids.into_iter().map(|id| (id.into(), 1)));
        self
    }

    /// Adds the tokens of all the run's responses to its last event, as `usage`.
    #[must_use]
    pub fn with_usage(self, sends_usage: bool) -> Self {
        Self { sends_usage, ..self }
    }

    /// Has the client keep a value with each response's assistant message, and send it back as that
    /// message's `encryptedValue`. A server without a store can so get back what the next request needs,
    /// such as [`Turn::history`]. The value is not encrypted for you.
    #[must_use]
    pub fn with_encrypted_value(self, of_turn: fn(&Turn) -> Option<String>) -> Self {
        Self { encrypted_value: of_turn, ..self }
    }

    /// The events that are due.
    #[must_use]
    pub fn update(&mut self, reader: &Reader) -> Vec<AgUiEvent> {
        Events::collect(|events| self.catch_up(reader, false, events))
    }

    /// As [`update`](Self::update), but adds the events to a buffer of the caller's, as SSE frames. A
    /// delta that only grows a string then allocates nothing.
    pub fn write_update(&mut self, reader: &Reader, sse: &mut String) {
        self.catch_up(reader, false, &mut Events(sse));
    }

    /// As [`update`](Self::update), with the text that pacing held back.
    #[must_use]
    pub fn flush(&mut self, reader: &Reader) -> Vec<AgUiEvent> {
        Events::collect(|events| self.catch_up(reader, true, events))
    }

    /// The state events alone that are due, for a [`Predictor`](crate::Predictor) whose host sends the run's
    /// other events itself. The first is a snapshot.
    #[must_use]
    pub fn update_state(&mut self, state: State<'_>) -> Vec<AgUiEvent> {
        Events::collect(|events| self.state.follow(state, false, events))
    }

    /// As [`update_state`](Self::update_state), with the text that pacing held back.
    #[must_use]
    pub fn flush_state(&mut self, state: State<'_>) -> Vec<AgUiEvent> {
        Events::collect(|events| self.state.follow(state, true, events))
    }

    /// The `TOOL_CALL_RESULT` for a call of the latest response, by the id that the turn gives it.
    /// It may be given as soon as an update has ended the call, even while the response is open.
    /// A refused call has had its issues as a result already, and this replaces them.
    ///
    /// # Errors
    ///
    /// If no call with that id has ended and is waiting for a result, or the run is over.
    pub fn tool_result(
        &mut self,
        call_id: &str,
        content: impl Into<String>,
    ) -> Result<AgUiEvent, UnknownCall> {
        if self.phase == Phase::Ended {
            return Err(UnknownCall::new(call_id, "the run is over; finish_response leaves it open"));
        }
        Events::collect(|events| self.calls.answer(call_id, &content.into(), events))
            .pop()
            .ok_or_else(|| UnknownCall::not_waiting(call_id))
    }

    /// Finishes the reader and ends its calls, but leaves the run open for their results and for more
    /// responses.
    #[must_use]
    pub fn finish_response(&mut self, reader: &mut Reader) -> Vec<AgUiEvent> {
        reader.end_of_body();
        self.flush(reader)
    }

    /// Finishes the reader and ends the run: with `RUN_ERROR` if this last turn has issues, after
    /// its rollbacks, and otherwise with `RUN_FINISHED`. Nothing follows, so a call that is still pending is
    /// refused. A provider's error gives its `status` and `retryable` in the event's `metadata`.
    #[must_use]
    pub fn finish(&mut self, reader: &mut Reader) -> Vec<AgUiEvent> {
        reader.end_of_body();
        reader.give_up_on_validators();
        let issues = reader.turn().issues();
        let error = issues.first().map(|first| (issues.to_string(), Some(first.code())));
        self.end(reader, error)
    }

    /// Ends the run with `RUN_ERROR` for a reason of the caller's, such as a tool that crashed. A
    /// response that is still open is cancelled, and rolled back first. Nothing follows.
    #[must_use]
    pub fn fail(&mut self, reader: &mut Reader, message: impl Into<String>) -> Vec<AgUiEvent> {
        reader.cancel();
        reader.give_up_on_validators();
        self.end(reader, Some((message.into(), None)))
    }

    fn end(&mut self, reader: &Reader, error: Option<(String, Option<Code>)>) -> Vec<AgUiEvent> {
        Events::collect(|events| {
            self.catch_up(reader, true, events);
            match (std::mem::replace(&mut self.phase, Phase::Ended), &error) {
                (Phase::Ended, _) => {}
                (_, Some((message, None))) => self.push_last("RUN_ERROR", [("message", message)], events),
                (_, Some((message, Some(code)))) => {
                    self.push_last("RUN_ERROR", [("message", message), ("code", code.as_str())], events);
                    if let Some(failure) = reader.turn().issues().iter().find_map(Issue::failure) {
                        events.add_to_last("metadata", serde_json::json!(failure));
                    }
                }
                (_, None) => {
                    self.calls.close_refused(events);
                    self.push_last(
                        "RUN_FINISHED",
                        [("threadId", &self.thread_id), ("runId", &self.run_id)],
                        events,
                    );
                }
            }
        })
    }

    fn total_usage(&self) -> Option<Usage> {
        self.usage.into_iter().flatten().reduce(|earlier, latest| earlier + latest)
    }

    fn push_last<const N: usize>(
        &self,
        kind: &'static str,
        fields: [(&'static str, &str); N],
        events: &mut Events<'_>,
    ) {
        let Some(usage) = self.total_usage().filter(|_| self.sends_usage) else {
            return events.push(kind, fields);
        };
        // The protocol's counts, and their sum, must be exact as JavaScript's numbers.
        let [input, output] = [usage.input_tokens(), usage.output_tokens()].map(|count| count.min(1 << 51));
        events.push_with(kind, fields, "usage", |out| {
            write!(
                out,
                r#"[{{"inputTokens":{input},"outputTokens":{output},"totalTokens":{}}}]"#,
                input + output
            )
        });
    }

    fn catch_up(&mut self, reader: &Reader, flush: bool, events: &mut Events<'_>) {
        let turn = reader.turn();
        match self.phase {
            Phase::Ended => return,
            Phase::Unstarted => events.push(
                "RUN_STARTED",
                [("threadId", &self.thread_id), ("runId", &self.run_id), ("protocolVersion", "1.0")],
            ),
            Phase::Running => {}
        }
        self.phase = Phase::Running;
        if !turn.continues(self.seen) {
            self.responses += 1;
            self.response_is_over = false;
            self.usage[0] = self.total_usage();
            self.messages.begin_response(format!("{}-{}", self.run_id, self.responses), events);
            self.calls.begin_response(events);
            self.state.snapshot(reader.state(), events);
        }
        self.usage[1] = turn.usage();
        let mut ended = Vec::new();
        for step in turn.changed_steps(&mut self.seen) {
            self.messages.catch_up(step, events);
            if let Some(call) = step.call().filter(|_| step.kind() == StepKind::Call) {
                self.calls.catch_up(call, reader.growth(call), self.messages.parent_of_calls(), events);
                if call.is_decided() {
                    ended.push(step);
                }
            }
        }
        self.state.follow(reader.state(), flush, events);
        for step in ended {
            self.calls.end(step, events);
        }
        if !std::mem::replace(&mut self.response_is_over, turn.is_over()) && turn.is_over() {
            self.messages.end_response(turn, (self.encrypted_value)(turn), events);
        }
    }
}

encoder!(AgUi, AgUiEvent, flushes with flush);

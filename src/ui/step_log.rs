//! The steps of a whole agent loop, and the messages for its next request.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::encoder::encoder;
use super::pace::is_due;
use super::step_event::{Fields, StepEvent};
use crate::journal::Version;
use crate::json::Document;
use crate::options::{DuplicateKeys, Options};
use crate::predict::{CallStatus, ToolCall};
use crate::stream::{Growth, Reader, Step, StepKind, Turn, UnknownCall};

/// Each event repeats its call's name, id and error. Past this many bytes, they are paced with its text.
const SHORT_LABELS: usize = 256;

/// Where a step of the current turn went in the log.
#[derive(Clone, Copy, Debug)]
struct Link {
    entry: usize,
    copied: usize,
    generation: u32,
}

#[derive(Clone, Debug)]
struct Answerable {
    id: String,
    entry: usize,
    result: Option<String>,
    /// What a refused call is answered with, unless the caller records something else.
    failure: Option<String>,
}

#[derive(Clone, Debug, Default)]
struct Response {
    first_entry: usize,
    is_over: bool,
    /// Present once the response is over, unless it said nothing.
    message: Option<Value>,
    /// The calls that have ended, by their step.
    calls: BTreeMap<usize, Answerable>,
}

/// Numbers thinking, text, calls and results across the responses of an agent loop, for a chat UI
/// that renders a list. Give it each response's reader in turn.
///
/// ```
/// let (mut reader, mut log) = (jsofar::Reader::new(), jsofar::StepLog::new());
/// reader.push_event(r#"{"choices": [{"finish_reason": "tool_calls", "delta": {"tool_calls": [
///     {"index": 0, "id": "a", "function": {"name": "now", "arguments": "{}"}}]}}]}"#)?;
/// assert_eq!(serde_json::json!(log.finish(&mut reader))[0]["step"]["type"], "tool_call");
///
/// let result = log.tool_result("a", "noon")?;
/// assert_eq!(serde_json::json!(result)["step"]["id_ref"], "step-0");
/// assert_eq!(log.messages()[1], serde_json::json!({"role": "tool", "tool_call_id": "a", "content": "noon"}));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct StepLog {
    entries: Vec<StepEvent>,
    /// The length of each entry's text when it was last sent.
    sent: Vec<Option<usize>>,
    /// The entries with unsent changes, and whether each must go at once.
    unsent: BTreeMap<usize, bool>,
    responses: Vec<Response>,
    seen: Version,
    links: Vec<Option<Link>>,
}

impl StepLog {
    /// An empty log.
    pub fn new() -> Self {
        Self::default()
    }

    /// The steps that are new or have changed. A long one is sent at each 5% of growth, and when it ends.
    pub fn update(&mut self, reader: &Reader) -> Vec<StepEvent> {
        let mut touched = self.catch_up(reader);
        let is_due = |log: &Self, entry: usize| {
            log.unsent.get(&entry).is_some_and(|&urgent| {
                urgent || log.sent[entry].is_none_or(|sent| is_due(sent, log.len_of(entry)))
            })
        };
        touched.retain(|&entry| is_due(self, entry));
        touched.dedup();
        touched.into_iter().map(|entry| self.send(entry)).collect()
    }

    /// As [`update`](Self::update), with all that was held back.
    pub fn flush(&mut self, reader: &Reader) -> Vec<StepEvent> {
        self.catch_up(reader);
        std::mem::take(&mut self.unsent).into_keys().map(|entry| self.send(entry)).collect()
    }

    /// Finishes the reader, and gives its last steps. The log goes on with the next reader.
    pub fn finish(&mut self, reader: &mut Reader) -> Vec<StepEvent> {
        reader.end_of_body();
        self.flush(reader)
    }

    /// Records the result of a call of the latest response, and gives its step.
    ///
    /// # Errors
    ///
    /// If no call with that id has ended and is waiting for a result.
    pub fn tool_result(
        &mut self,
        call_id: &str,
        content: impl Into<String>,
    ) -> Result<StepEvent, UnknownCall> {
        let mut calls =
            self.responses.last_mut().into_iter().flat_map(|response| response.calls.values_mut());
        let call = calls
            .find(|call| call.id == call_id && call.result.is_none())
            .ok_or_else(|| UnknownCall::not_waiting(call_id))?;
        let content = call.result.insert(content.into()).clone();
        let parsed = Document::parse_with(&content, Options::widest().duplicate_keys(DuplicateKeys::Last));
        let success = parsed.ok().and_then(|result| result.value().get("success")?.as_bool()).or(Some(true));
        let Fields { id, name, .. } = &self.entries[call.entry].0;
        let fields = Fields {
            kind: "tool_result",
            id_ref: Some(id.clone()),
            name: name.clone(),
            content: Some(content),
            success,
            ..Fields::default()
        };
        let entry = self.add(fields);
        Ok(self.send(entry))
    }

    /// The OpenAI-style messages to add to the first request's: for each finished response, the
    /// assistant's message and one `role: "tool"` message for each result. A refused call that has
    /// no result is answered with its issues, so that the model can correct itself.
    ///
    /// Record a result for every ready call first, since servers reject a call without one. A
    /// response with no text, call or refusal, such as a provider's error, is left out.
    pub fn messages(&self) -> Vec<Value> {
        let answer = |call: &Answerable| {
            Some(
                json!({"role": "tool", "tool_call_id": call.id, "content": call.result.as_ref().or(call.failure.as_ref())?}),
            )
        };
        self.responses
            .iter()
            .flat_map(|response| {
                let results = response.calls.values().filter(|_| response.is_over).filter_map(answer);
                response.message.clone().into_iter().chain(results)
            })
            .collect()
    }

    /// Returns the entries that may have become due, in order.
    fn catch_up(&mut self, reader: &Reader) -> Vec<usize> {
        let (turn, mut touched, known) = (reader.turn(), Vec::new(), self.entries.len());
        if !turn.continues(self.seen) {
            self.responses.push(Response { first_entry: self.entries.len(), ..Response::default() });
            self.links.clear();
        }
        self.links.resize(turn.steps().len().max(self.links.len()), None);
        for step in turn.changed_steps(&mut self.seen) {
            if let Some(entry) = self.copy(step, reader) {
                touched.push(entry);
            }
            self.note_end(step);
        }
        if turn.is_over() && self.responses.last().is_some_and(|response| !response.is_over) {
            self.end_response(turn);
            self.unsent.values_mut().for_each(|urgent| *urgent = true);
            touched = self.unsent.keys().copied().collect();
        } else if self.entries.len() > known {
            // A new step ends the one before it.
            let ended = known.saturating_sub(1)..self.entries.len();
            self.unsent.range_mut(ended.clone()).for_each(|(_, urgent)| *urgent = true);
            touched.extend(ended);
            touched.sort_unstable();
        }
        if let Some(response) = self.responses.last_mut() {
            // It may have been resumed.
            response.is_over = turn.is_over();
        }
        touched
    }

    fn copy(&mut self, step: &Step, reader: &Reader) -> Option<usize> {
        let mut link = self.links[step.index()].or_else(|| self.link(step))?;
        let fields = &mut self.entries[link.entry].0;
        let urgent = match step.call() {
            Some(call) => copy_call(call, reader.growth(call), &mut link, fields)?,
            None => {
                // A lone closing tag turns text into thinking.
                let was_text = step.kind() == StepKind::Thinking
                    && std::mem::replace(&mut fields.kind, "thinking") != "thinking";
                if !was_text && link.copied == step.content().len() {
                    return None;
                }
                fields
                    .content
                    .get_or_insert_default()
                    .push_str(step.content().get(link.copied..).unwrap_or_default());
                link.copied = step.content().len();
                was_text
            }
        };
        self.links[step.index()] = Some(link);
        *self.unsent.entry(link.entry).or_default() |= urgent;
        Some(link.entry)
    }

    fn note_end(&mut self, step: &Step) -> Option<()> {
        let call = step.call().filter(|_| step.kind() == StepKind::Call)?;
        if !call.is_decided() {
            return self.responses.last_mut()?.calls.remove(&step.index()).map(drop);
        }
        let entry = self.links[step.index()]?.entry;
        let ended = Answerable { id: call.id().to_owned(), entry, result: None, failure: None };
        let ended = self.responses.last_mut()?.calls.entry(step.index()).or_insert(ended);
        ended.failure = (call.status() == CallStatus::Refused).then(|| call.failure_json());
        Some(())
    }

    fn link(&mut self, step: &Step) -> Option<Link> {
        let kind = match step.kind() {
            StepKind::Call | StepKind::ProviderCall => "tool_call",
            StepKind::Text | StepKind::Thinking if !step.content().is_empty() => step.kind().as_str(),
            _ => return None,
        };
        let in_this_response = &self.entries[self.responses.last()?.first_entry..];
        let entry = match in_this_response.last() {
            Some(last) if last.0.kind == kind && step.call().is_none() => last.0.index,
            _ => self.add(Fields {
                kind,
                run_by_provider: step.kind() == StepKind::ProviderCall,
                ..Fields::default()
            }),
        };
        Some(Link { entry, copied: 0, generation: 0 })
    }

    fn end_response(&mut self, turn: &Turn) {
        let unsupported = turn
            .steps()
            .iter()
            .filter(|step| step.kind() == StepKind::Unsupported)
            .map(|step| ("unsupported", step.content()));
        for (kind, content) in unsupported.chain(turn.refusal().map(|refusal| ("refusal", refusal))) {
            self.add(Fields { kind, content: Some(content.to_owned()), ..Fields::default() });
        }
        let said_something =
            turn.calls().next().is_some() || turn.refusal().is_some() || !turn.text().is_empty();
        if let Some(response) = self.responses.last_mut() {
            (response.is_over, response.message) = (true, said_something.then(|| turn.assistant_message()));
        }
    }

    fn add(&mut self, fields: Fields) -> usize {
        let index = self.entries.len();
        self.entries.push(StepEvent(Fields { id: format!("step-{index}"), index, ..fields }));
        self.sent.push(None);
        self.unsent.insert(index, true);
        index
    }

    fn len_of(&self, entry: usize) -> usize {
        let fields = &self.entries[entry].0;
        let len = |text: &Option<String>| text.as_ref().map_or(0, String::len);
        let labels = len(&fields.name) + len(&fields.id_ref) + len(&fields.error);
        len(&fields.content) + len(&fields.arguments) + labels.saturating_sub(SHORT_LABELS)
    }

    fn send(&mut self, entry: usize) -> StepEvent {
        self.unsent.remove(&entry);
        self.sent[entry] = Some(self.len_of(entry));
        self.entries[entry].clone()
    }
}

/// Says whether the change must go at once; `None` if there is none.
fn copy_call(call: &ToolCall, growth: Growth, link: &mut Link, fields: &mut Fields) -> Option<bool> {
    // A declined call's text goes on, but is of no more interest.
    if fields.error.is_some() && call.is_declined() {
        return None;
    }
    let text = call.arguments_text();
    let is_over = call.status() != CallStatus::Streaming;
    let is_renamed = fields.name.as_ref().map(String::len) != Some(call.name().len())
        || fields.id_ref.as_deref() != Some(call.id());
    let arguments = fields.arguments.get_or_insert_default();
    let is_replaced = (is_over || link.generation != growth.generation) && !text.starts_with(&*arguments);
    let just_closed = arguments.len() == growth.open_len && arguments.len() < text.len();
    let has_grown = text.len() > arguments.len();
    if is_replaced {
        arguments.clear();
    }
    arguments.push_str(&text[arguments.len()..]);
    link.generation = growth.generation;
    if is_renamed {
        (fields.id_ref, fields.name) = (Some(call.id().to_owned()), Some(call.name().to_owned()));
    }
    let error = (call.status() == CallStatus::Refused).then(|| call.issues().to_string());
    let is_judged_anew = std::mem::replace(&mut fields.error, error) != fields.error;
    let has_short_labels = call.name().len() + call.id().len() <= SHORT_LABELS;
    let urgent = (is_renamed && has_short_labels) || is_replaced || just_closed || is_judged_anew;
    (urgent || is_renamed || has_grown).then_some(urgent)
}

encoder!(StepLog, StepEvent, flushes with flush);

//! A turn's growth as events, in the same words for every dialect.

use super::encoder::encoder;
use crate::gate::Issue;
use crate::journal::Version;
use crate::predict::{CallStatus, ToolCall};
use crate::stream::{Answer, Growth, Reader, Step, StepKind, Turn};

/// Something that happened in a turn. `step` is an index into [`Turn::steps`].
///
/// It serializes as its fields, with the variant's name in snake case as `type`.
#[derive(Clone, Debug, serde::Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "the fields are public, so none can be boxed")]
#[allow(missing_docs, reason = "each variant's sentence covers its fields")]
pub enum TurnEvent {
    /// More `text` of the model's thinking.
    #[non_exhaustive]
    Thinking { step: usize, text: String },
    /// More `text` of the answer.
    #[non_exhaustive]
    Text { step: usize, text: String },
    /// A client-run call has its `id` and `name`.
    #[non_exhaustive]
    CallStarted { step: usize, id: String, name: String },
    /// More argument `text`. With `replaces`, drop what came before.
    #[non_exhaustive]
    Arguments { step: usize, text: String, replaces: bool },
    /// The call's text so far is certain to be refused for `issue`, so the request may be cancelled.
    #[non_exhaustive]
    Verdict { step: usize, issue: Issue },
    /// The `call` is ready to run, or refused. It comes again if a ready call is refused after all.
    #[non_exhaustive]
    CallEnded { step: usize, call: ToolCall },
    /// The JSON answer is certain to be refused for `issue`, so the request may be cancelled.
    #[non_exhaustive]
    AnswerVerdict { issue: Issue },
    /// The body has ended, and this is the whole `turn`. Nothing follows, unless the response is resumed.
    #[non_exhaustive]
    Finished { turn: Box<Turn> },
}

#[derive(Clone, Copy, Debug, Default)]
struct Seen {
    len: usize,
    generation: u32,
    started: bool,
    verdict: bool,
    ended: Option<CallStatus>,
}

/// Says what is new in a [`Reader`]'s turn each time it is asked. Given another reader, it starts over.
#[derive(Clone, Debug, Default)]
pub struct TurnEvents {
    version: Version,
    steps: Vec<Seen>,
    answer_verdict: bool,
    finished: bool,
}

impl TurnEvents {
    /// A follower that has seen nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// What happened since the last call, at the cost of that alone.
    pub fn update(&mut self, reader: &Reader) -> Vec<TurnEvent> {
        let turn = reader.turn();
        if !turn.continues(self.version) {
            *self = Self::new();
        }
        let mut events = Vec::new();
        self.steps.resize(turn.steps().len().max(self.steps.len()), Seen::default());
        for step in turn.changed_steps(&mut self.version) {
            self.steps[step.index()].catch_up(step, reader, &mut events);
        }
        if let Some(issue) = turn.answer().and_then(Answer::verdict)
            && !std::mem::replace(&mut self.answer_verdict, true)
        {
            events.push(TurnEvent::AnswerVerdict { issue: issue.clone() });
        }
        if !std::mem::replace(&mut self.finished, turn.is_final()) && self.finished {
            events.push(TurnEvent::Finished { turn: Box::new(turn.clone()) });
        }
        events
    }

    /// Finishes the reader, and gives the last events.
    pub fn finish(&mut self, reader: &mut Reader) -> Vec<TurnEvent> {
        reader.end_of_body();
        self.update(reader)
    }
}

encoder!(TurnEvents, TurnEvent, flushes with update);

impl Seen {
    fn catch_up(&mut self, of: &Step, reader: &Reader, events: &mut Vec<TurnEvent>) {
        let step = of.index();
        match (of.kind(), of.call()) {
            (StepKind::Thinking, _) => {
                if let Some(text) = self.rest(of.content()) {
                    events.push(TurnEvent::Thinking { step, text });
                }
            }
            (StepKind::Text, _) => {
                if let Some(text) = self.rest(of.content()) {
                    events.push(TurnEvent::Text { step, text });
                }
            }
            // A declined call's text goes on, but is of no more interest.
            _ if self.ended == Some(CallStatus::Refused) && of.call().is_some_and(ToolCall::is_declined) => {}
            (StepKind::Call, Some(call)) if reader.growth(call).name_is_settled || call.is_decided() => {
                self.catch_up_with_call(step, call, reader.growth(call), events);
            }
            _ => {}
        }
    }

    fn catch_up_with_call(
        &mut self,
        step: usize,
        call: &ToolCall,
        growth: Growth,
        events: &mut Vec<TurnEvent>,
    ) {
        if !std::mem::replace(&mut self.started, true) {
            events.push(TurnEvent::CallStarted {
                step,
                id: call.id().to_owned(),
                name: call.name().to_owned(),
            });
        }
        let replaces = std::mem::replace(&mut self.generation, growth.generation) != growth.generation;
        if replaces {
            (self.len, self.verdict) = (0, false);
        }
        if let Some(text) = self.rest(call.raw_arguments()) {
            events.push(TurnEvent::Arguments { step, text, replaces });
        }
        if let Some(issue) = call.verdict().filter(|_| !self.verdict) {
            self.verdict = true;
            events.push(TurnEvent::Verdict { step, issue: issue.clone() });
        }
        let ended = call.is_decided().then(|| call.status());
        if std::mem::replace(&mut self.ended, ended) != ended && ended.is_some() {
            events.push(TurnEvent::CallEnded { step, call: call.clone() });
        }
    }

    fn rest(&mut self, text: &str) -> Option<String> {
        let rest = text.get(std::mem::replace(&mut self.len, text.len())..)?;
        (!rest.is_empty()).then(|| rest.to_owned())
    }
}

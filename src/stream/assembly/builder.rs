//! The turn while it grows: its steps, its calls' parsers, and what it may retain.

use super::call_mut::CallMut;
use super::record::{Growth, Record};
use super::reply::Reply;
use crate::gate::{Code, Issue, Text};
use crate::json::clip;
use crate::options::Options;
use crate::predict::{Draft, Drafts, ToolCall};
use crate::stream::turn::{Content, Step, StepKind, Turn};

/// What a step or a table's entry costs beside its text, so that tiny ones are bounded too.
const ENTRY_BYTES: usize = 128;

/// A call is known by the index of its step.
#[derive(Clone, Debug)]
pub(in crate::stream) struct TurnBuilder {
    pub turn: Turn,
    pub drafts: Drafts,
    pub options: Options,
    pub strict: bool,
    /// The limit that ended the reading.
    pub exceeded: Option<Issue>,
    /// By step. A step that is no call has none.
    pub(super) records: Vec<Option<Box<Record>>>,
    /// The place of the answer's draft, once it has had one.
    pub(super) answer_draft: Option<usize>,
    /// Stands in for a response id that never comes.
    pub(super) fingerprint: u64,
    /// The reply that events are about.
    pub(super) reply: Reply,
    pub(super) has_had_a_gap: bool,
    /// The step that has had the latest content.
    pub(super) focus: usize,
    retained: usize,
}

/// How far a call's text has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Progress {
    NotBegun,
    Midway,
    /// Complete or malformed: no further fragment can help it.
    Over,
}

impl TurnBuilder {
    pub(super) fn new(options: Options) -> Self {
        Self {
            turn: Turn::new(),
            drafts: Drafts::new(options),
            records: Vec::new(),
            answer_draft: None,
            options,
            strict: false,
            exceeded: None,
            fingerprint: 0,
            reply: Reply::default(),
            has_had_a_gap: false,
            focus: 0,
            retained: 0,
        }
    }

    pub(super) fn add_step(&mut self, kind: StepKind) -> usize {
        self.charge_entry(0);
        let index = self.turn.steps.len();
        self.note_content(index);
        self.reply.first_step.get_or_insert(index);
        self.reply.last_step = Some(index);
        self.turn.steps.push(Step::new(index, kind));
        self.records.push(None);
        self.turn.journal.touch(index);
        index
    }

    #[inline]
    pub(super) fn note_content(&mut self, step: usize) {
        (self.reply.content, self.focus) = (self.reply.content + 1, step);
    }

    /// `None` past the limit on calls.
    pub(super) fn open_call(&mut self, kind: StepKind, id: Option<&str>) -> Option<usize> {
        if self.turn.call_steps.len() >= self.options.max_calls {
            self.exceed(format!("more calls than the limit of {} (max_calls)", self.options.max_calls));
            return None;
        }
        let earlier = self.turn.call_steps.iter().rfind(|&&step| self.turn.steps[step].kind == kind);
        let index = earlier.map_or(0, |&step| self.call(step).index + 1);
        let step = self.add_step(kind);
        self.turn.parts.holding(Content::Step(step));
        let own_id = id.map(str::to_owned);
        let id = match (id, &self.turn.id) {
            (Some(id), _) => id.to_owned(),
            (None, Some(response)) => format!("call_{}_{step}", clip(response, 100)),
            (None, None) => format!("call_{:016x}_{step}", self.fingerprint),
        };
        self.charge(id.len());
        let call = self.turn.steps[step].call.insert(Box::new(ToolCall::new(step, index, id)));
        call.own_id = own_id;
        self.records[step] = Some(Box::new(Record { draft: self.drafts.open(None), ..Record::default() }));
        self.turn.call_steps.push(step);
        self.reply.calls.push(step);
        self.call_mut(step).make_id_unique();
        Some(step)
    }

    #[inline]
    pub(super) fn call(&self, step: usize) -> &ToolCall {
        self.turn.steps[step].call().expect("a call is known by its step")
    }

    #[inline]
    pub(super) fn call_mut(&mut self, step: usize) -> CallMut<'_> {
        CallMut { builder: self, step }
    }

    #[inline]
    pub(super) fn record(&self, step: usize) -> &Record {
        self.records[step].as_deref().expect("a call is known by its step")
    }

    #[inline]
    pub(super) fn draft(&self, step: usize) -> &Draft {
        &self.drafts[self.record(step).draft]
    }

    /// `None` if the step is no call.
    #[inline]
    pub fn growth(&self, step: usize) -> Option<(&Draft, Growth)> {
        let record = self.records.get(step)?.as_deref()?;
        Some((&self.drafts[record.draft], record.growth))
    }

    pub(super) fn progress(&self, step: usize) -> Progress {
        let parser = self.draft(step).parser();
        match parser.value() {
            _ if parser.is_complete() || parser.error().is_some() => Progress::Over,
            Some(_) => Progress::Midway,
            None => Progress::NotBegun,
        }
    }

    pub(super) fn text(&self, step: usize) -> Text {
        self.draft(step).text(&self.call(step).raw)
    }

    /// A call's arguments begin, so its name is whole, and so are those just before it that have
    /// none. Clients then learn of the calls in their order.
    #[inline]
    pub(super) fn settle_names_up_to(&mut self, step: usize) {
        let is_waiting =
            |step: usize| !self.record(step).growth.name_is_settled && !self.call(step).name.is_empty();
        if is_waiting(step) {
            let earlier = self.turn.call_steps.iter().copied().rev().skip_while(|&other| other > step);
            let waiting: Vec<usize> = earlier.take_while(|&step| is_waiting(step)).collect();
            waiting.into_iter().rev().for_each(|step| self.call_mut(step).settle_name());
        }
    }

    pub(super) fn sign(&mut self, step: usize, signature: &str) {
        self.charge(signature.len());
        self.turn.steps[step].signature = Some(signature.to_owned());
        self.turn.journal.touch(step);
    }

    /// Warns of the whole turn, once for each code.
    pub(super) fn warn(&mut self, code: Code, detail: &str) {
        let reported = if self.strict { &self.turn.issues[..] } else { &self.turn.warnings };
        if !reported.iter().any(|warning| warning.code() == code && warning.call_index().is_none()) {
            self.report_warning(Issue::new(code, detail));
        }
    }

    pub(super) fn report_warning(&mut self, warning: Issue) {
        if self.strict { self.turn.issues.push(warning) } else { self.turn.warnings.push(warning) }
    }

    pub(super) fn charge_entry(&mut self, bytes: usize) {
        self.charge(bytes + ENTRY_BYTES);
    }

    #[inline]
    pub(super) fn charge(&mut self, bytes: usize) {
        self.retained += bytes;
        if self.retained > self.options.max_turn_bytes {
            self.exceed_the_turns_size();
        }
    }

    #[cold]
    fn exceed_the_turns_size(&mut self) {
        let limit = self.options.max_turn_bytes;
        self.exceed(format!("the turn is over the limit of {limit} bytes (max_turn_bytes)"));
    }

    pub(super) fn refund(&mut self, bytes: usize) {
        self.retained -= bytes;
    }

    /// The turn ends once the current payload has been dealt with.
    #[cold]
    pub fn exceed(&mut self, detail: String) {
        if self.exceeded.is_none() {
            let issue = self.exceeded.insert(Issue::new(Code::LimitExceeded, detail));
            self.turn.issues.push(issue.clone());
        }
    }
}

//! The turn while it grows: its steps, its calls' parsers, and what it may retain.

use super::reply::Reply;
use super::routing::Origin;
use crate::gate::{Closure, Code, Evidence, Issue, Loss, Text};
use crate::json::{Parser, clip};
use crate::options::Options;
use crate::predict::{Call, CallStatus, Predictor};
use crate::stream::Dialect;
use crate::stream::turn::{Content, Step, StepKind, ToolCall, Turn};

/// What a step or a table's entry costs beside its text, so that tiny ones are bounded too.
const ENTRY_BYTES: usize = 128;
/// OpenAI refuses a longer id for a call.
const LONGEST_ID: usize = 40;

/// A call is known by the index of its step, here and to the predictor.
#[derive(Clone, Debug)]
pub(in crate::stream) struct TurnBuilder {
    pub turn: Turn,
    pub predictor: Predictor,
    pub options: Options,
    pub strict: bool,
    /// The limit that ended the reading.
    pub exceeded: Option<Issue>,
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
            predictor: Predictor::for_a_turn(options),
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
        self.turn.journal.touch(index);
        index
    }

    #[inline]
    pub(super) fn note_content(&mut self, step: usize) {
        (self.reply.content, self.focus) = (self.reply.content + 1, step);
    }

    /// `None` past the limit on calls.
    pub(super) fn open_call(&mut self, kind: StepKind, id: Option<&str>) -> Option<usize> {
        if self.predictor.start(self.turn.steps.len(), None).is_err() {
            self.exceed(format!("more calls than the limit of {} (max_calls)", self.options.max_calls));
            return None;
        }
        let earlier = self.turn.call_steps.iter().rfind(|&&step| self.turn.steps[step].kind == kind);
        let index = earlier.map_or(0, |&step| self.call(step).index + 1);
        let step = self.add_step(kind);
        self.turn.parts.holding(Content::Step(step));
        let origin = Origin::new(id.is_some());
        let id = match (id, &self.turn.id) {
            (Some(id), _) => id.to_owned(),
            (None, Some(response)) => format!("call_{}_{step}", clip(response, 100)),
            (None, None) => format!("call_{:016x}_{step}", self.fingerprint),
        };
        self.charge(id.len());
        self.turn.steps[step].call = Some(Box::new(ToolCall::new(index, step, id, origin)));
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
    pub(super) fn predicted(&self, step: usize) -> &Call {
        self.predictor.call(step).expect("the predictor forgets no call of a turn")
    }

    pub(super) fn progress(&self, step: usize) -> Progress {
        let parser = self.predicted(step).parser();
        match parser.value() {
            _ if parser.is_complete() || parser.error().is_some() => Progress::Over,
            Some(_) => Progress::Midway,
            None => Progress::NotBegun,
        }
    }

    pub(super) fn text(&self, step: usize) -> Text {
        self.predicted(step).text(&self.call(step).raw)
    }

    /// A call's arguments begin, so its name is whole, and so are those just before it that have
    /// none. Clients then learn of the calls in their order.
    #[inline]
    pub(super) fn settle_names_up_to(&mut self, step: usize) {
        let is_waiting = |call: &ToolCall| !call.name_is_settled && !call.name.is_empty();
        if is_waiting(self.call(step)) {
            let earlier = self.turn.call_steps.iter().copied().rev().skip_while(|&other| other > step);
            let waiting: Vec<usize> = earlier.take_while(|&step| is_waiting(self.call(step))).collect();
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
            self.exceed(format!(
                "the turn is over the limit of {} bytes (max_turn_bytes)",
                self.options.max_turn_bytes
            ));
        }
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

/// One call's record, with the parser and the limits that go with it.
pub(super) struct CallMut<'a> {
    pub builder: &'a mut TurnBuilder,
    pub step: usize,
}

impl CallMut<'_> {
    #[inline]
    pub fn record(&self) -> &ToolCall {
        self.builder.call(self.step)
    }

    /// For a change that encoders need not hear of.
    #[inline]
    pub fn unannounced(&mut self) -> &mut ToolCall {
        self.builder.turn.steps[self.step].call.as_mut().expect("a call is known by its step")
    }

    #[inline]
    pub fn evidence(&mut self) -> &mut Evidence {
        &mut self.unannounced().evidence
    }

    pub fn refuse(&mut self, issue: Issue) {
        self.evidence().fault.get_or_insert(issue);
    }

    /// Warns once for each code.
    pub fn warn(&mut self, code: Code, detail: &str) {
        if !self.record().has_warning(code) {
            self.unannounced().warnings.push(Issue::new(code, detail));
        }
    }

    #[inline]
    pub fn record_mut(&mut self) -> &mut ToolCall {
        self.builder.turn.journal.touch(self.step);
        self.unannounced()
    }

    #[inline]
    pub fn parser(&self) -> &Parser {
        self.builder.predicted(self.step).parser()
    }

    pub fn is_client_run(&self) -> bool {
        self.builder.turn.steps[self.step].kind == StepKind::Call
    }

    /// A further fragment has come, so the call was not over.
    #[inline]
    pub fn reopen(&mut self) {
        self.builder.note_content(self.step);
        self.builder.reply.order.note_fragment(self.step);
        let evidence = self.evidence();
        evidence.closure = Closure::Open;
        if evidence.loss != Loss::None {
            evidence.loss = Loss::WhileOpen;
        }
    }

    /// No tool's name starts or ends with white space.
    pub fn trim<'n>(&mut self, name: &'n str) -> &'n str {
        if name.trim() != name {
            self.warn(Code::NameIrregular, "the tool's name was padded with white space");
        }
        name.trim()
    }

    pub fn set_id(&mut self, id: &str) {
        if self.unannounced().origin.take_own_id() {
            self.builder.charge(id.len());
            id.clone_into(&mut self.record_mut().id);
            self.make_id_unique();
        }
    }

    /// Providers refuse a history in which calls share an id. A framework knows its calls by the ids that it sent.
    fn make_id_unique(&mut self) {
        let (turn, step, id) = (&self.builder.turn, self.step, self.record().id());
        let is_taken = |id: &str| turn.calls().any(|other| other.id() == id && other.step() != step);
        if !(self.is_client_run() && turn.dialect.is_some_and(Dialect::has_history) && is_taken(id)) {
            return;
        }
        let room = id.len().max(LONGEST_ID);
        let with_number = |number: usize| {
            let suffix = format!("-{number}");
            let stem = id.char_indices().take_while(|(at, _)| at + suffix.len() < room).map(|(_, c)| c);
            stem.chain(suffix.chars()).collect::<String>()
        };
        let unique = (step..).map(with_number).find(|id| !is_taken(id)).unwrap_or_default();
        self.builder.charge(unique.len());
        let record = self.record_mut();
        record.shared_id = Some(std::mem::replace(&mut record.id, unique));
        self.warn(Code::IdIrregular, "the call shares its id with another");
    }

    /// Adds to a name that is not settled yet.
    pub fn extend_name(&mut self, piece: &str) {
        self.builder.charge(piece.len());
        self.record_mut().name.push_str(piece);
    }

    /// The name is whole, so the call can be predicted and held against the tools.
    pub fn settle_name(&mut self) {
        let ToolCall { name, name_is_settled: false, status: CallStatus::Streaming, .. } = self.record()
        else {
            return;
        };
        let name = name.clone();
        self.record_mut().name_is_settled = !name.is_empty();
        if self.builder.predictor.needs_call_ids() {
            let (id, step) = (self.record().id(), self.step);
            let is_taken = self.builder.turn.calls().any(|other| other.id() == id && other.step() < step);
            let id = if is_taken { format!("{id}-{step}") } else { id.to_owned() };
            self.builder.predictor.set_id(step, id);
        }
        if self.is_client_run() && self.builder.predictor.set_name(self.step, &name).is_ok() {
            self.publish();
        }
    }

    /// Takes what the call has not had yet. The first id stands, and no name may change.
    pub fn identify(&mut self, name: Option<&str>, namespace: Option<&str>, id: Option<&str>) {
        if let Some(id) = id {
            self.set_id(id);
        }
        match (namespace, self.record().namespace()) {
            (Some(namespace), None) => {
                self.builder.charge(namespace.len());
                let record = self.record_mut();
                (record.namespace, record.verdict) = (Some(namespace.to_owned()), None);
                let _ = self.builder.predictor.set_namespace(self.step, namespace);
            }
            (Some(namespace), Some(first)) if namespace != first => {
                self.evidence().doubt("the call was given two different namespaces")
            }
            _ => {}
        }
        match name.map(|name| self.trim(name)) {
            Some(name) if self.record().name.is_empty() => {
                self.extend_name(name);
                self.settle_name();
            }
            Some(name) if name != self.record().name => {
                self.evidence().doubt("the call was given two different names")
            }
            _ => {}
        }
    }
}

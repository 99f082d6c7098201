//! One call, while an event changes it.

use super::builder::TurnBuilder;
use super::record::Record;
use crate::gate::{Closure, Code, Evidence, Issue, Loss};
use crate::json::Parser;
use crate::predict::{CallStatus, Draft, ToolCall};
use crate::stream::dialect_name::Dialect;
use crate::stream::turn::StepKind;

/// OpenAI refuses a longer id for a call.
const LONGEST_ID: usize = 40;

pub(super) struct CallMut<'a> {
    pub builder: &'a mut TurnBuilder,
    pub step: usize,
}

impl CallMut<'_> {
    #[inline]
    pub fn call(&self) -> &ToolCall {
        self.builder.call(self.step)
    }

    /// Encoders hear of the change.
    #[inline]
    pub fn call_mut(&mut self) -> &mut ToolCall {
        self.builder.turn.journal.touch(self.step);
        self.builder.turn.steps[self.step].call.as_mut().expect("a call is known by its step")
    }

    #[inline]
    pub fn record(&self) -> &Record {
        self.builder.record(self.step)
    }

    #[inline]
    pub fn record_mut(&mut self) -> &mut Record {
        self.builder.records[self.step].as_mut().expect("a call is known by its step")
    }

    #[inline]
    pub fn draft(&self) -> &Draft {
        self.builder.draft(self.step)
    }

    #[inline]
    pub fn evidence(&mut self) -> &mut Evidence {
        &mut self.record_mut().evidence
    }

    pub fn refuse(&mut self, issue: Issue) {
        self.evidence().fault.get_or_insert(issue);
    }

    /// Warns once for each code.
    pub fn warn(&mut self, code: Code, detail: &str) {
        let warnings = &mut self.record_mut().warnings;
        if warnings.iter().all(|warning| warning.code() != code) {
            warnings.push(Issue::new(code, detail));
        }
    }

    pub fn note_an_odd_index(&mut self, detail: &str) {
        self.record_mut().origin.has_odd_index = true;
        self.warn(Code::IndexIrregular, detail);
    }

    #[inline]
    pub fn parser(&self) -> &Parser {
        self.draft().parser()
    }

    pub fn is_client_run(&self) -> bool {
        self.builder.turn.steps[self.step].kind == StepKind::Call
    }

    /// Takes the call out of the state and of the client's calls, which are counted anew.
    pub fn leave_to_the_provider(&mut self) {
        if !self.is_client_run() || self.call().status() != CallStatus::Streaming {
            return;
        }
        self.builder.drafts.roll_back(self.record().draft);
        self.builder.turn.steps[self.step].kind = StepKind::ProviderCall;
        self.call_mut().verdict = None;
        self.builder.number_the_calls();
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
        if self.call().own_id.is_none() {
            self.builder.charge(id.len());
            let call = self.call_mut();
            (call.id, call.own_id) = (id.to_owned(), Some(id.to_owned()));
            self.make_id_unique();
            let (place, id) = (self.record().draft, self.id_for_keys());
            self.builder.drafts.set_id(place, &id);
        }
    }

    /// A framework's calls may share an id, but no state key.
    fn id_for_keys(&self) -> String {
        let (id, step) = (self.call().id(), self.step);
        let is_taken = self.builder.turn.calls().any(|other| other.id() == id && other.step() < step);
        if is_taken { format!("{id}-{step}") } else { id.to_owned() }
    }

    /// Providers refuse a history in which calls share an id. A framework knows its calls by the ids that it sent.
    pub fn make_id_unique(&mut self) {
        let (turn, step, id) = (&self.builder.turn, self.step, self.call().id());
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
        self.call_mut().id = unique;
        self.warn(Code::IdIrregular, "the call shares its id with another");
    }

    /// Adds to a name that is not settled yet.
    pub fn extend_name(&mut self, piece: &str) {
        self.builder.charge(piece.len());
        self.call_mut().name.push_str(piece);
    }

    /// The name is whole, so the call can be predicted and held against the tools.
    pub fn settle_name(&mut self) {
        let (call, step) = (self.call(), self.step);
        if self.record().growth.name_is_settled
            || call.name.is_empty()
            || call.status() != CallStatus::Streaming
        {
            return;
        }
        let (name, id) = (call.name.clone(), self.id_for_keys());
        self.record_mut().growth.name_is_settled = true;
        self.builder.turn.journal.touch(step);
        if self.is_client_run() {
            self.builder.drafts.name(self.record().draft, &name, &id);
            self.publish();
        }
    }

    /// Takes what the call has not had yet. The first id stands, and no name may change.
    pub fn identify(&mut self, name: Option<&str>, namespace: Option<&str>, id: Option<&str>) {
        if let Some(id) = id {
            self.set_id(id);
        }
        match (namespace, self.call().namespace()) {
            (Some(namespace), None) => {
                self.builder.charge(namespace.len());
                let (place, call) = (self.record().draft, self.call_mut());
                (call.namespace, call.verdict) = (Some(namespace.to_owned()), None);
                self.builder.drafts.set_namespace(place, namespace);
            }
            (Some(namespace), Some(first)) if namespace != first => {
                self.evidence().doubt("the call was given two different namespaces")
            }
            _ => {}
        }
        match name.map(|name| self.trim(name)) {
            Some(name) if self.call().name.is_empty() => {
                self.extend_name(name);
                self.settle_name();
            }
            Some(name) if name != self.call().name => {
                self.evidence().doubt("the call was given two different names")
            }
            _ => {}
        }
    }
}

//! The life of a call. Nothing else changes a call's status, and its state keys move with it.
//!
//! ```text
//! streaming -> pending -> ready
//!     |           |         |
//!     +-----------+---------+-> refused
//! ```

use super::{Drafts, judge_of};
use crate::gate::{Code, Issue, Issues, Validator};
use crate::json::{Document, Partial};
use crate::predict::arguments::{Checked, Role};
use crate::predict::draft::Phase;
use crate::predict::state::KeyStatus;
use crate::predict::tool_call::{Life, ToolCall, Whole};

/// A whole call that waits for your validator. Give it back with the findings, to `validate`.
#[derive(Clone, Debug)]
pub struct Pending {
    pub(crate) place: usize,
    step: Option<usize>,
    name: String,
    value: Document,
}

impl Pending {
    /// The tool's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The arguments to validate. They are not to be run yet.
    pub fn arguments(&self) -> Partial<'_> {
        self.value.value()
    }

    /// The call's [`step`](ToolCall::step); `None` for a JSON answer.
    pub fn step(&self) -> Option<usize> {
        self.step
    }

    /// Whether the call still waits for findings on this very value.
    pub(crate) fn is_of(&self, call: &ToolCall) -> bool {
        matches!(&call.life, Life::Pending(whole) if whole.value.value().mark() == self.value.value().mark())
    }
}

impl Drafts {
    /// Ends the parse of `text`, and holds its value to the final check and to the declared tools.
    pub fn check(&mut self, place: usize, text: &str) -> Result<Checked, Issues> {
        self.end_focus();
        let draft = &mut self.drafts[place];
        let mut checked = match &draft.phase {
            Phase::Broken(issue) => Err(issue.clone()),
            _ => draft.arguments.finish(text),
        };
        let mut issues = match (draft.tool(), judge_of(draft, &self.checks), &mut checked) {
            (None, ..) => vec![Issue::new(Code::UnknownFunction, "the call names no tool")],
            (Some(name), Some(judge), Ok(checked)) => {
                let judgement = judge.judge(name, checked.document.value(), checked.blank, self.options);
                judgement.map(|value| checked.for_the_tool = value).err().unwrap_or_default()
            }
            (Some(name), Some(judge), Err(_)) => {
                judge.watch(name).err().map(|issue| *issue).into_iter().collect()
            }
            (Some(_), None, _) => Vec::new(),
        };
        match &checked {
            Ok(checked) => draft.phase = Phase::Finished(checked.document.clone()),
            Err(fault) => issues.push(Issue::clone(fault)),
        }
        checked.ok().filter(|_| issues.is_empty()).ok_or_else(|| issues.into_iter().collect())
    }

    /// As [`check`](Self::check), but the draft stays open to more text.
    pub fn check_sooner(&mut self, place: usize, text: &str) -> Option<Checked> {
        self.end_focus();
        // The checked value keeps the tape that has been shown, so that followers need not start over.
        let spare = (self[place].arguments.clone(), self[place].phase.clone());
        let checked = self.check(place, text).ok();
        let draft = &mut self.drafts[place];
        (draft.arguments, draft.phase) = spare;
        if checked.is_none() {
            self.show(place);
        }
        checked
    }

    /// The call has passed the core's checks, so only the host's validator is left to ask.
    pub fn accept(&mut self, place: usize, call: &mut ToolCall, whole: Whole) {
        match &mut call.life {
            Life::Streaming => {}
            // It was released early with an equal value, which a validator may be looking at.
            Life::Pending(released) => return released.text = whole.text,
            Life::Ready(released) => return *released = whole,
            Life::Refused(_) => return,
        }
        let is_an_answer = self[place].arguments.role == Role::Answer;
        let validator = match is_an_answer {
            true => self.checks.answer_validator.as_ref(),
            false => self.checks.validators.get(&call.name),
        };
        let findings = match validator {
            None => Some(Vec::new()),
            Some(Validator::Closure(validate)) => Some(validate(whole.value.value())),
            Some(Validator::Later) => None,
        };
        if findings.is_none() {
            self.settle_keys(place, &whole.shown, KeyStatus::Predicted);
            let (step, value) = ((!is_an_answer).then_some(call.step), whole.value.clone());
            self.pending.push_back(Pending { place, step, name: call.name.clone(), value });
        }
        (call.life, call.verdict) = (Life::Pending(whole), None);
        findings.into_iter().for_each(|findings| self.conclude(place, call, findings));
    }

    /// Gives a pending call its validator's findings. With none, it is ready.
    pub fn conclude(&mut self, place: usize, call: &mut ToolCall, findings: Vec<Issue>) {
        match std::mem::take(&mut call.life) {
            Life::Pending(whole) if findings.is_empty() => {
                self.settle_keys(place, &whole.shown, KeyStatus::Committed);
                call.life = Life::Ready(whole);
            }
            Life::Pending(_) => self.refuse(place, call, findings),
            other => call.life = other,
        }
    }

    /// The first refusal stands.
    pub fn refuse(&mut self, place: usize, call: &mut ToolCall, issues: Vec<Issue>) {
        if let Life::Refused(_) = call.life {
            return;
        }
        let name = Some(call.name()).filter(|name| !name.is_empty());
        let own = |issue: Issue| match self[place].arguments.role {
            Role::Answer => issue.of_an_answer(),
            Role::Arguments => issue.in_call(name),
        };
        (call.life, call.verdict) = (Life::Refused(issues.into_iter().map(own).collect()), None);
        self.drafts[place].watch = None;
        self.roll_back(place);
    }

    /// Gives a streaming call the pending or ready value that it has in `other`, a copy that was ended.
    pub fn adopt(&mut self, place: usize, call: &mut ToolCall, other: &ToolCall) {
        let (Life::Streaming, Some(whole)) = (&call.life, other.whole()) else { return };
        let whole = Whole { text: Some(other.arguments_text().to_owned()), ..whole.clone() };
        self.settle_keys(place, &whole.shown, KeyStatus::Predicted);
        (call.life, call.verdict) = (Life::Pending(whole), None);
        if other.is_decided() {
            self.conclude(place, call, Vec::new());
        }
    }

    /// A call that the provider runs is held to nothing, and has no keys.
    pub fn record_as_sent(call: &mut ToolCall, whole: Whole) {
        call.life = Life::Ready(whole);
    }
}

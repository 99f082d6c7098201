//! Finding a turn's JSON answer in its text, and giving it its verdict.

mod scanner;

use std::sync::Arc;

use super::builder::TurnBuilder;
use super::settling::leniency_warnings;
use crate::gate::{Code, Ending, Issue, Issues, Judge, Stop};
use crate::json::{Document, push_piece};
use crate::predict::{Call, Committed, PredictError, Predictor};
use crate::stream::turn::{Answer, StepKind};
use scanner::{Found, Scanner};

#[derive(Debug)]
pub(in crate::stream) struct AnswerFinder {
    pub key: String,
    pub judge: Option<Arc<dyn Judge>>,
    scanner: Scanner,
    candidate: Candidate,
}

/// Where the value that is being predicted stands in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Candidate {
    None,
    Bare,
    InOpenFence,
    InClosedFence,
    OneOfSeveral,
}

impl Default for AnswerFinder {
    fn default() -> Self {
        Self {
            key: "answer".to_owned(),
            judge: None,
            scanner: Scanner::default(),
            candidate: Candidate::None,
        }
    }
}

fn ambiguity() -> Issue {
    Issue::new(Code::AnswerAmbiguous, "the text holds more than one JSON value")
}

impl AnswerFinder {
    pub(super) fn read(&mut self, text: &str, builder: &mut TurnBuilder) {
        let mut scanner = std::mem::take(&mut self.scanner);
        scanner.scan(text, builder.options.lenient, &mut |found| self.take(found, builder));
        self.scanner = scanner;
    }

    fn take(&mut self, found: Found<'_>, builder: &mut TurnBuilder) {
        let is_whole = || {
            builder
                .predictor
                .answer()
                .and_then(|call| call.value_so_far())
                .is_some_and(|value| value.is_complete())
        };
        match (found, self.candidate) {
            (_, Candidate::OneOfSeveral) => {}
            (Found::Json(text), _) => self.grow(text, builder),
            (Found::ClosingFence, _) => self.candidate = Candidate::InClosedFence,
            // A bare text that came to no value was prose.
            (Found::Start { is_fenced }, candidate)
                if candidate == Candidate::None || (candidate == Candidate::Bare && !is_whole()) =>
            {
                self.start(if is_fenced { Candidate::InOpenFence } else { Candidate::Bare }, builder)
            }
            (Found::Start { .. }, _) => {
                self.candidate = Candidate::OneOfSeveral;
                let _ = builder.predictor.reject(Predictor::ANSWER);
                builder.turn.answer.get_or_insert_default().verdict.get_or_insert_with(ambiguity);
            }
        }
    }

    fn start(&mut self, candidate: Candidate, builder: &mut TurnBuilder) {
        self.candidate = candidate;
        builder.predictor.start_answer(&self.key, self.judge.clone());
        builder.turn.answer = Some(Answer::default());
    }

    fn grow(&self, text: &str, builder: &mut TurnBuilder) {
        let answer = builder.turn.answer.get_or_insert_default();
        let text = if answer.text.is_empty() { text.trim_ascii_start() } else { text };
        push_piece(&mut answer.text, text);
        builder.predictor.push_unkept(Predictor::ANSWER, text);
        // A bare text that is malformed may be prose before a fence.
        let is_answer = |call: &&Call| {
            self.candidate != Candidate::Bare || (call.is_sound() && !call.arguments_so_far().is_empty())
        };
        if answer.verdict.is_none() {
            let verdict = builder.predictor.answer().filter(is_answer).and_then(|call| call.verdict());
            answer.verdict = verdict.cloned().map(Issue::of_an_answer);
        }
    }

    /// `damage` is why any part of the text may be missing or there twice.
    pub(super) fn settle(&mut self, builder: &mut TurnBuilder, ending: &Ending, damage: Option<Issue>) {
        let whole = builder.turn.text();
        let whole = whole.trim_start_matches('\u{feff}').trim_ascii();
        // A bare scalar looks like prose until the text ends.
        if self.candidate != Candidate::Bare
            && !whole.starts_with('`')
            && Document::parse_with(whole, builder.options).is_ok()
        {
            self.start(Candidate::Bare, builder);
            self.grow(whole, builder);
        }
        let has_work =
            builder.turn.steps.iter().any(|step| matches!(step.kind, StepKind::Call | StepKind::Unsupported));
        let is_prose = self.candidate == Candidate::None
            || (self.candidate == Candidate::Bare
                && builder
                    .predictor
                    .answer()
                    .is_some_and(|call| !call.is_sound() && call.arguments_so_far().is_empty()));
        if has_work && is_prose {
            let _ = builder.predictor.reject(Predictor::ANSWER);
            builder.turn.answer = None;
            return;
        }
        let outcome = self
            .objection(builder, ending, damage)
            .map_or_else(|| validate(builder, ending), |issue| Err(issue.into()));
        record(builder, outcome);
    }

    /// Why the answer is refused whatever its text says.
    fn objection(&self, builder: &TurnBuilder, ending: &Ending, damage: Option<Issue>) -> Option<Issue> {
        let verdict = builder.turn.answer.as_ref().and_then(|answer| answer.verdict.clone());
        let parser = builder.predictor.answer().map(|call| call.parser());
        // The parser refuses what is plainly unfinished, and names the place. A number may just look whole.
        let may_be_accepted = parser.is_some_and(|parser| parser.clone().finish().is_ok());
        let is_over = ending.is_normal()
            || self.candidate == Candidate::InClosedFence
            || (matches!(ending, Ending::Stopped(..))
                && parser.is_some_and(|parser| parser.is_complete() && parser.value().is_some()));
        match self.candidate {
            Candidate::None => {
                Some(Issue::new(Code::AnswerMissing, "the text is no JSON value, and has no JSON code fence"))
            }
            Candidate::OneOfSeveral => Some(ambiguity()),
            _ if *ending == Ending::Interrupted(Some(Stop::Cancelled)) && verdict.is_some() => verdict,
            _ if damage.is_some() => damage,
            _ if !may_be_accepted => None,
            _ if is_over => ending.disownment(),
            _ => Some(ending.cut_off(Code::AnswerNotJson, "before the answer was known to be over")),
        }
    }
}

fn validate(builder: &mut TurnBuilder, ending: &Ending) -> Result<Committed, Issues> {
    let text = builder.turn.answer.as_ref().map_or("", |answer| &answer.text);
    builder.predictor.finish_unkept(Predictor::ANSWER, text).map_err(|error| match error {
        PredictError::Refused(issues) => {
            issues.iter().map(|issue| ending.explain(issue).of_an_answer()).collect()
        }
        misuse => Issue::new(Code::AnswerMissing, misuse.to_string()).into(),
    })
}

pub(super) fn record(builder: &mut TurnBuilder, outcome: Result<Committed, Issues>) {
    let warnings =
        outcome.as_ref().map(|committed| leniency_warnings(committed.leniencies())).unwrap_or_default();
    let is_lenient = !warnings.is_empty();
    let answer = builder.turn.answer.get_or_insert_default();
    match outcome {
        Ok(_) if builder.strict && is_lenient => answer.issues = warnings.into_iter().collect(),
        Ok(committed) => {
            let value = answer.value.insert(committed.into_document());
            if is_lenient || value.value().text_has_repeated_keys() {
                answer.text = value.to_string();
            }
            builder.turn.warnings.extend(warnings);
        }
        Err(issues) => answer.issues = issues,
    }
    answer.verdict = None;
    for issue in &answer.issues {
        let _ = builder.predictor.reject(Predictor::ANSWER);
        if !builder.turn.issues.contains(issue) {
            builder.turn.issues.push(issue.clone());
        }
    }
}

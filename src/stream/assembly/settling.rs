//! Giving calls their verdicts: ready to run, or refused.

use super::ambiguity::ambiguous_calls;
use super::builder::{CallMut, Order, Text, TurnBuilder};
use super::draft::Stage;
use super::ending::{Ending, Stop};
use super::release::{Sequel, release};
use crate::gate::{Code, Issue, Issues};
use crate::json::{Document, Kind, Leniency};
use crate::predict::{CallStatus, PredictError, is_blank};
use crate::stream::event::NoArguments;
use crate::stream::turn::{StepKind, ToolCall, by_position};

pub(super) fn unsettled_calls(builder: &TurnBuilder) -> Vec<usize> {
    builder.turn.call_steps.iter().copied().filter(|&step| !builder.call(step).draft.is_settled()).collect()
}

/// What the model wrote after a call. `last_call` is the newest one's step, and whether it may be a placeholder.
pub(super) fn sequel(builder: &TurnBuilder, step: usize, last_call: Option<(usize, bool)>) -> Sequel {
    match last_call.filter(|(last, _)| step < *last && builder.order != Order::Interleaved) {
        Some((_, true)) => Sequel::Placeholders,
        Some(_) => Sequel::LaterCall,
        None if step + 1 < builder.turn.steps.len() => Sequel::OtherSteps,
        None => Sequel::Nothing,
    }
}

pub(super) fn settle_all(builder: &mut TurnBuilder, ending: &Ending) {
    for step in unsettled_calls(builder) {
        let mut call = builder.call_mut(step);
        // The caller cancelled because of the verdict, so that says more than the cut does.
        if let Some(verdict) =
            call.record().verdict.clone().filter(|_| *ending == Ending::Interrupted(Some(Stop::Cancelled)))
        {
            call.draft().fault = Some(verdict);
        }
        call.settle_name();
        call.end_joining(ending);
    }
    for (step, detail) in ambiguous_calls(builder) {
        builder.call_mut(step).draft().doubt(detail);
    }
    let last_call =
        builder.turn.call_steps.last().map(|&step| (step, builder.text(step) == Text::EmptyObject));
    follow_the_providers_order(builder);
    for step in unsettled_calls(builder) {
        let sequel = sequel(builder, step, last_call);
        let released = release(&builder.call(step).draft, builder.text(step), sequel, ending);
        let mut call = builder.call_mut(step);
        let checked = released.and_then(|()| call.contradiction().map_or(Ok(()), Err));
        let outcome = checked.map_err(Issues::from).and_then(|()| call.validate(ending));
        call.settle(outcome);
    }
}

pub(super) fn withdraw_all(builder: &mut TurnBuilder) {
    let issue =
        Issue::new(Code::CallWithdrawn, "the model declined after this call, and a fallback took over");
    for step in unsettled_calls(builder) {
        let mut call = builder.call_mut(step);
        if call.is_client_run() {
            call.settle_name();
            call.draft().fault = Some(issue.clone());
            call.settle(Err(issue.clone().into()));
        }
    }
}

/// In a stream that was joined midway, the final list has calls before those that streamed.
fn follow_the_providers_order(builder: &mut TurnBuilder) {
    let steps = &builder.turn.call_steps;
    let positions = steps.iter().map(|&step| builder.call(step).draft.position);
    let order: Vec<usize> = by_position(positions).map(|place| steps[place]).collect();
    if order == *steps {
        return;
    }
    builder.turn.call_steps.clone_from(&order);
    let mut counts = [0, 0];
    for step in order {
        let count = &mut counts[usize::from(builder.turn.steps[step].kind == StepKind::Call)];
        builder.call_mut(step).record_mut().index = std::mem::replace(count, *count + 1);
        builder.predictor.move_to_top(step);
    }
}

impl CallMut<'_> {
    fn validate(&mut self, ending: &Ending) -> Result<Document, Issues> {
        let is_blank = self.builder.text(self.step) == Text::Blank;
        let outcome = if self.is_client_run() { self.commit() } else { self.read_provider_call(is_blank) };
        if outcome.is_ok() && is_blank && self.draft().no_arguments == NoArguments::Unsaid {
            self.draft().warn(Code::ArgumentsBlank, "empty, blank or null arguments were read as {}");
        }
        outcome.map_err(|issues| issues.iter().map(|issue| ending.explain(issue)).collect())
    }

    fn commit(&mut self) -> Result<Document, Issues> {
        let TurnBuilder { turn, predictor, .. } = &mut *self.builder;
        let text = turn.steps[self.step].call().map_or("", ToolCall::arguments_text);
        let committed = predictor.finish_unkept(self.step, text).map_err(|error| match error {
            PredictError::Refused(issues) => issues,
            misuse => Issue::new(Code::CallWithdrawn, misuse.to_string()).into(),
        })?;
        let revised = Issue::new(Code::PredictionRevised, "the final arguments differ from what was shown");
        let warnings = &mut self.draft().warnings;
        warnings.extend(leniency_warnings(committed.leniencies()));
        warnings.extend(committed.revised_at().map(|path| revised.at(path)));
        Ok(committed.into_document())
    }

    fn read_provider_call(&self, is_blank: bool) -> Result<Document, Issues> {
        let parsed = if is_blank { "{}".parse() } else { self.parser().clone().into_document() };
        let document = parsed.map_err(|error| Issue::from_json(&error))?;
        match document.value().kind() {
            Kind::Object => Ok(document),
            other => Err(Issue::not_an_object(other).into()),
        }
    }

    pub fn refuse_for_caller(&mut self, issues: Vec<Issue>) {
        if self.record().status == CallStatus::Refused || issues.is_empty() {
            return;
        }
        self.settle_name();
        let draft = self.draft();
        (draft.fault, draft.is_refused_by_caller) = (issues.first().cloned(), true);
        if !draft.is_settled() {
            draft.stage = Stage::HeldBack;
        }
        self.builder.predictor.roll_back(self.step);
        let strict_text = self.record_mut().strict_text.take();
        self.record_verdict(None, strict_text, issues, Vec::new());
    }

    pub fn settle(&mut self, outcome: Result<Document, Issues>) {
        if self.draft().is_refused_by_caller {
            self.draft().stage = Stage::Settled;
            return drop(self.builder.predictor.reject(self.step));
        }
        let is_client_run = self.is_client_run();
        let is_lenient =
            self.draft().has_warning(Code::LeniencyUsed) || (!is_client_run && self.builder.options.lenient);
        let mut warnings = std::mem::take(&mut self.draft().warnings);
        let mut issues = outcome.as_ref().err().map(|issues| issues.to_vec()).unwrap_or_default();
        if self.builder.strict {
            issues.append(&mut warnings);
        }
        if let Stage::Released { .. } = std::mem::replace(&mut self.draft().stage, Stage::Settled)
            && !issues.is_empty()
        {
            let detail =
                "the call was released, and may have been run, but the response then contradicted it";
            issues.insert(0, Issue::new(Code::ReleasedTooEarly, detail));
        }
        let value = outcome.ok().filter(|_| issues.is_empty());
        let inner_text = self.record_mut().strict_text.take();
        let strict_text = value.as_ref().and_then(|value| {
            let is_respelled =
                is_lenient || is_blank(&self.record().raw) || value.value().text_has_repeated_keys();
            is_respelled.then(|| value.to_string()).or(inner_text)
        });
        if value.is_none() {
            let _ = self.builder.predictor.reject(self.step);
        }
        self.record_mut().draft.paths = None;
        self.record_verdict(value, strict_text, issues, warnings);
    }

    fn record_verdict(
        &mut self,
        value: Option<Document>,
        strict_text: Option<String>,
        issues: Vec<Issue>,
        warnings: Vec<Issue>,
    ) {
        let is_client_run = self.is_client_run();
        let record = self.record_mut();
        let (name, index) = (Some(record.name.clone()).filter(|name| !name.is_empty()), record.index);
        let place =
            |issue: Issue| if is_client_run { issue.numbered(index) } else { issue }.in_call(name.as_deref());
        record.status = if value.is_some() { CallStatus::Ready } else { CallStatus::Refused };
        (record.value, record.strict_text, record.verdict) = (value, strict_text, None);
        record.issues = issues.into_iter().map(place).collect();
        for issue in record.issues.clone().iter().cloned() {
            // Nothing of the client's hangs on a call that the provider runs.
            if is_client_run {
                self.builder.turn.issues.push(issue)
            } else {
                self.builder.report_warning(issue)
            }
        }
        self.builder.turn.warnings.extend(warnings.into_iter().map(place));
    }
}

/// One warning for each kind, which counts its uses and places the first few.
pub(super) fn leniency_warnings(uses: &[Leniency]) -> Vec<Issue> {
    const PLACED: usize = 20;
    let mut kinds = Vec::new();
    uses.iter().for_each(|used| kinds.extend((!kinds.contains(&used.kind())).then_some(used.kind())));
    let warning = |kind| {
        let mut offsets =
            uses.iter().filter(|used| used.kind() == kind).map(|used| used.offset().to_string());
        let placed = offsets.by_ref().take(PLACED).collect::<Vec<_>>().join(", ");
        let more = Some(offsets.count()).filter(|&more| more > 0).map(|more| format!(" and {more} more"));
        Issue::new(
            Code::LeniencyUsed,
            format!("accepted {kind} at byte {placed}{}", more.unwrap_or_default()),
        )
    };
    kinds.into_iter().map(warning).collect()
}

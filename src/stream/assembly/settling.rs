//! Giving calls their verdicts: ready to run, or refused.

use super::ambiguity::ambiguous_calls;
use super::builder::{CallMut, TurnBuilder};
use crate::gate::{Code, Ending, Issue, Issues, NoArguments, Stop, Text, release};
use crate::json::{Document, Kind, Leniency};
use crate::predict::{CallStatus, PredictError, is_blank};
use crate::stream::turn::{StepKind, ToolCall, by_position};

/// How near a call is to its last verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::stream) enum Stage {
    Open,
    /// It will not be released early.
    HeldBack,
    /// It is ready with this text, which was of this generation. The stream may still contradict it.
    Released {
        text: String,
        generation: u32,
        digest: u64,
    },
    Settled,
}

impl TurnBuilder {
    pub(super) fn unsettled_calls(&self) -> Vec<usize> {
        self.reply.calls.iter().copied().filter(|&step| self.call(step).stage != Stage::Settled).collect()
    }

    /// `last_call` is the reply's newest call, and whether it may be a placeholder.
    pub(super) fn may_release(
        &self,
        step: usize,
        last_call: Option<(usize, bool)>,
        ending: &Ending,
    ) -> Result<(), Issue> {
        let after = self.reply.order.after(step, last_call, self.reply.last_step.unwrap_or(step));
        release(&self.call(step).evidence, self.text(step), after, ending)
    }

    /// Settles the reply's calls. `restart` refuses them all.
    pub(super) fn settle_calls(&mut self, ending: &Ending, restart: Option<&Issue>) {
        let was_cancelled = *ending == Ending::Interrupted(Some(Stop::Cancelled));
        for step in self.unsettled_calls() {
            let mut call = self.call_mut(step);
            // The caller cancelled because of the verdict, so that says more than the cut does.
            if let Some(fault) = call.record().verdict.clone().filter(|_| was_cancelled).or(restart.cloned())
            {
                call.evidence().fault = Some(fault);
            }
            call.settle_name();
            call.end_joining(ending);
        }
        for (step, detail) in ambiguous_calls(self) {
            self.call_mut(step).evidence().doubt(detail);
        }
        let last_call = self.reply.calls.last().map(|&step| (step, self.text(step) == Text::EmptyObject));
        self.follow_the_providers_order();
        for step in self.unsettled_calls() {
            let released = self.may_release(step, last_call, ending);
            let mut call = self.call_mut(step);
            let checked = released.and_then(|()| call.contradiction().map_or(Ok(()), Err));
            let outcome = checked.map_err(Issues::from).and_then(|()| call.validate(ending));
            call.settle(outcome);
        }
    }

    pub(super) fn withdraw_calls(&mut self, detail: &str) {
        let issue = Issue::new(Code::CallWithdrawn, detail);
        for step in self.unsettled_calls() {
            let mut call = self.call_mut(step);
            if call.is_client_run() {
                call.settle_name();
                call.evidence().fault = Some(issue.clone());
                call.settle(Err(issue.clone().into()));
            }
        }
    }

    /// In a stream that was joined midway, the final list has calls before those that streamed. Such a
    /// stream has one reply.
    fn follow_the_providers_order(&mut self) {
        let steps = &self.reply.calls;
        let positions = steps.iter().map(|&step| self.call(step).position);
        let order: Vec<usize> = by_position(positions).map(|place| steps[place]).collect();
        if order == *steps {
            return;
        }
        (self.turn.call_steps, self.reply.calls) = (order.clone(), order.clone());
        let mut counts = [0, 0];
        for step in order {
            let count = &mut counts[usize::from(self.turn.steps[step].kind == StepKind::Call)];
            self.call_mut(step).record_mut().index = std::mem::replace(count, *count + 1);
            self.predictor.move_to_top(step);
        }
    }
}

impl CallMut<'_> {
    fn validate(&mut self, ending: &Ending) -> Result<Document, Issues> {
        let is_blank = self.builder.text(self.step) == Text::Blank;
        let outcome = if self.is_client_run() { self.commit() } else { self.read_provider_call(is_blank) };
        if outcome.is_ok() && is_blank && self.evidence().no_arguments == NoArguments::Unsaid {
            self.warn(Code::ArgumentsBlank, "empty, blank or null arguments were read as {}");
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
        let warnings = &mut self.unannounced().warnings;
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
        let record = self.unannounced();
        (record.evidence.fault, record.is_declined) = (issues.first().cloned(), true);
        if record.stage != Stage::Settled {
            record.stage = Stage::HeldBack;
        }
        self.builder.predictor.roll_back(self.step);
        let strict_text = self.record_mut().strict_text.take();
        self.record_verdict(None, strict_text, issues, Vec::new());
    }

    pub fn settle(&mut self, outcome: Result<Document, Issues>) {
        if self.record().is_declined {
            self.unannounced().stage = Stage::Settled;
            return drop(self.builder.predictor.reject(self.step));
        }
        let is_client_run = self.is_client_run();
        let is_lenient =
            self.record().has_warning(Code::LeniencyUsed) || (!is_client_run && self.builder.options.lenient);
        let mut warnings = std::mem::take(&mut self.unannounced().warnings);
        let mut issues = outcome.as_ref().err().map(|issues| issues.to_vec()).unwrap_or_default();
        if self.builder.strict {
            issues.append(&mut warnings);
        }
        if let Stage::Released { .. } = std::mem::replace(&mut self.unannounced().stage, Stage::Settled)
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
        self.record_mut().paths = None;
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

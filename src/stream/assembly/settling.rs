//! Judging calls once their reply has ended.

use super::ambiguity::ambiguous_calls;
use super::builder::TurnBuilder;
use super::call_mut::CallMut;
use super::record::Stage;
use crate::gate::{Code, Ending, Issue, NoArguments, Stop, Text, release};
use crate::json::{Kind, Leniency};
use crate::predict::{CallStatus, Drafts, ToolCall, Whole};
use crate::stream::turn::{StepKind, by_position};

impl TurnBuilder {
    pub(super) fn unsettled_calls(&self) -> Vec<usize> {
        self.reply.calls.iter().copied().filter(|&step| self.record(step).stage != Stage::Settled).collect()
    }

    /// `last_call` is the reply's newest call, and whether it may be a placeholder.
    pub(super) fn may_release(
        &self,
        step: usize,
        last_call: Option<(usize, bool)>,
        ending: &Ending,
    ) -> Result<(), Issue> {
        let after = self.reply.order.after(step, last_call, self.reply.last_step.unwrap_or(step));
        release(&self.record(step).evidence, self.text(step), after, ending)
    }

    /// Settles the reply's calls. `restart` refuses them all.
    pub(super) fn settle_calls(&mut self, ending: &Ending, restart: Option<&Issue>) {
        let was_cancelled = *ending == Ending::Interrupted(Some(Stop::Cancelled));
        for step in self.unsettled_calls() {
            let mut call = self.call_mut(step);
            // The caller cancelled because of the verdict, so that says more than the cut does.
            if let Some(fault) = call.call().verdict.clone().filter(|_| was_cancelled).or(restart.cloned()) {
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
            let outcome = checked.map_err(|issue| vec![issue]).and_then(|()| call.check(ending));
            call.settle(outcome);
        }
    }

    pub(super) fn withdraw_calls(&mut self, detail: &str) {
        self.withdraw(self.unsettled_calls(), detail);
    }

    /// Where ids are missing, any call that the result may be for is withdrawn, lest it run twice.
    pub(super) fn withdraw_the_answered_call(&mut self, id: Option<&str>) {
        let is_known = self.reply.calls.iter().any(|&step| self.call(step).own_id() == id);
        let mut steps = self.unsettled_calls();
        steps.retain(|&step| id.is_none() || self.call(step).own_id() == id.filter(|_| is_known));
        self.withdraw(steps, "the provider has answered the call itself");
    }

    fn withdraw(&mut self, steps: Vec<usize>, detail: &str) {
        let issue = Issue::new(Code::CallWithdrawn, detail);
        for step in steps {
            let mut call = self.call_mut(step);
            if call.is_client_run() {
                call.settle_name();
                call.record_mut().is_withdrawn = true;
                call.settle(Err(vec![issue.clone()]));
            }
        }
    }

    /// In a stream that was joined midway, the final list has calls before those that streamed. Such a
    /// stream has one reply.
    fn follow_the_providers_order(&mut self) {
        let steps = &self.reply.calls;
        let positions = steps.iter().map(|&step| self.record(step).position);
        let order: Vec<usize> = by_position(positions).map(|place| steps[place]).collect();
        if order == *steps {
            return;
        }
        (self.turn.call_steps, self.reply.calls) = (order.clone(), order.clone());
        self.number_the_calls();
        order.into_iter().for_each(|step| self.drafts.move_to_top(self.record(step).draft));
    }

    /// The client's calls and the provider's are counted apart.
    pub(super) fn number_the_calls(&mut self) {
        let mut counts = [0, 0];
        for step in self.turn.call_steps.clone() {
            let count = &mut counts[usize::from(self.turn.steps[step].kind == StepKind::Call)];
            self.call_mut(step).call_mut().index = std::mem::replace(count, *count + 1);
        }
    }
}

impl CallMut<'_> {
    fn check(&mut self, ending: &Ending) -> Result<Whole, Vec<Issue>> {
        let is_blank = self.builder.text(self.step) == Text::Blank;
        let outcome =
            if self.is_client_run() { self.check_own_call() } else { self.read_provider_call(is_blank) };
        if outcome.is_ok() && is_blank && self.evidence().no_arguments == NoArguments::Unsaid {
            self.warn(Code::ArgumentsBlank, "empty, blank or null arguments were read as {}");
        }
        outcome.map_err(|issues| issues.iter().map(|issue| ending.explain(issue)).collect())
    }

    fn check_own_call(&mut self) -> Result<Whole, Vec<Issue>> {
        let (place, inner) = (self.record().draft, self.record_mut().inner_text.take());
        let TurnBuilder { turn, drafts, .. } = &mut *self.builder;
        let text = inner.as_deref().or(turn.steps[self.step].call().map(ToolCall::raw_arguments));
        let checked = drafts.check(place, text.unwrap_or_default()).map_err(|issues| issues.to_vec())?;
        let revised = Issue::new(Code::PredictionRevised, "the final arguments differ from what was shown");
        let warnings = &mut self.record_mut().warnings;
        warnings.extend(leniency_warnings(&checked.leniencies));
        warnings.extend(checked.revised_at.as_ref().map(|path| revised.at(path)));
        Ok(checked.whole(inner))
    }

    fn read_provider_call(&self, is_blank: bool) -> Result<Whole, Vec<Issue>> {
        let parsed = if is_blank { "{}".parse() } else { self.parser().clone().into_document() };
        let value = parsed.map_err(|error| vec![Issue::from_json(&error)])?;
        let is_respelled = is_blank || self.builder.options.lenient || value.value().text_has_repeated_keys();
        let text = is_respelled.then(|| value.to_string()).or_else(|| self.record().inner_text.clone());
        match value.value().kind() {
            Kind::Object => Ok(Whole { shown: value.clone(), value, text }),
            other => Err(vec![Issue::not_an_object(other)]),
        }
    }

    /// Ends the reading of the call with what the core's checks found.
    pub fn settle(&mut self, outcome: Result<Whole, Vec<Issue>>) {
        let (status, is_client_run) = (self.call().status(), self.is_client_run());
        let record = self.record_mut();
        (record.stage, record.paths) = (Stage::Settled, None);
        let mut warnings = std::mem::take(&mut record.warnings);
        if status == CallStatus::Refused {
            return;
        }
        let (whole, mut issues) =
            outcome.map_or_else(|issues| (None, issues), |whole| (Some(whole), Vec::new()));
        if self.builder.strict {
            issues.append(&mut warnings);
        }
        if status == CallStatus::Ready && !issues.is_empty() {
            let detail =
                "the call was released, and may have been run, but the response then contradicted it";
            issues.insert(0, Issue::new(Code::ReleasedTooEarly, detail));
        }
        self.live(|drafts, place, call| match whole.filter(|_| issues.is_empty()) {
            Some(whole) if is_client_run => drafts.accept(place, call, whole),
            Some(whole) => Drafts::record_as_sent(call, whole),
            None => drafts.refuse(place, call, issues),
        });
        let (name, index) =
            (Some(self.call().name.clone()).filter(|name| !name.is_empty()), self.call().index);
        let place =
            |issue: Issue| if is_client_run { issue.numbered(index) } else { issue }.in_call(name.as_deref());
        self.builder.turn.warnings.extend(warnings.into_iter().map(place));
    }

    /// Moves the call through its life, and tells the turn if that has refused it.
    pub fn live(&mut self, change: impl FnOnce(&mut Drafts, usize, &mut ToolCall)) {
        let (place, is_client_run) = (self.record().draft, self.is_client_run());
        let TurnBuilder { turn, drafts, .. } = &mut *self.builder;
        let Some(call) = turn.steps[self.step].call.as_deref_mut() else { return };
        let was_refused = call.status() == CallStatus::Refused;
        change(drafts, place, call);
        turn.journal.touch(self.step);
        if was_refused {
        } else if is_client_run {
            call.number_its_issues();
            call.issues().iter().for_each(|issue| turn.issues.push(issue.clone()));
        } else {
            // Nothing of the client's hangs on a call that the provider runs.
            call.issues().clone().iter().for_each(|issue| self.builder.report_warning(issue.clone()));
        }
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

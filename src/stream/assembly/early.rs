//! Releasing a call before the response ends: the rule of release, asked as if the body stopped right here.
//!
//! The call's record goes on as ever, so its last verdict is the one that it would have had anyway, or
//! else that it was released too early.

use super::ambiguity::{ambiguous_calls, digest};
use super::builder::{CallMut, TurnBuilder};
use super::joining::Joining;
use super::settling::Stage;
use crate::gate::{Closure, Code, Ending, Issue, Meaning, Text};
use crate::predict::{CallStatus, is_blank};

#[derive(Clone, Debug, Default)]
pub(in crate::stream) struct EarlyRelease {
    /// The calls that the current payload has spoken of, or has moved on from.
    due: Vec<usize>,
    /// Calls without members, for which only a later call can vouch.
    empty: Vec<usize>,
    /// The newest call, and whether it may still be a placeholder.
    last_call: Option<(usize, bool)>,
    focus: usize,
}

impl EarlyRelease {
    #[inline]
    pub(super) fn note(&mut self, step: usize) {
        if self.due.last() != Some(&step) {
            self.due.push(step);
        }
    }

    pub(super) fn note_all(&mut self, builder: &TurnBuilder) {
        self.due = builder.unsettled_calls();
    }

    pub(super) fn end_payload(&mut self, builder: &mut TurnBuilder, may_have_restarted: bool) {
        let reason = builder.reply.meaning();
        let left = std::mem::replace(&mut self.focus, builder.focus);
        if left != self.focus && builder.reply.calls.binary_search(&left).is_ok() {
            self.due.insert(0, left);
        }
        let has_no_member = |step| builder.predicted(step).arguments_so_far().is_empty();
        let last_call = builder.reply.calls.last().map(|&step| (step, has_no_member(step)));
        if std::mem::replace(&mut self.last_call, last_call) != last_call {
            self.due.splice(..0, std::mem::take(&mut self.empty));
        }
        let is_clean = reason.is_none_or(|reason| reason == Meaning::Clean);
        let may_release = is_clean && !may_have_restarted && builder.turn.refusal().is_none();
        for at in 0..self.due.len() {
            let step = self.due[at];
            let has_moved_on = step != self.focus || reason.is_some();
            let mut call = builder.call_mut(step);
            match call.record().stage {
                Stage::Open if may_release && has_moved_on && call.is_client_run() => self.consider(call),
                Stage::Released { .. } => {
                    if let Some(issue) = call.contradiction() {
                        call.settle(Err(issue.into()));
                    }
                }
                _ => {}
            }
        }
        self.due.clear();
    }

    fn consider(&mut self, mut call: CallMut<'_>) {
        let (builder, step) = (&*call.builder, call.step);
        let (record, text) = (call.record(), builder.text(step));
        let is_plain = matches!(record.joining, Joining::Plain | Joining::Cumulative);
        if text == Text::CutOrMalformed || !is_plain || (builder.strict && !record.warnings.is_empty()) {
            return;
        }
        if builder.may_release(step, self.last_call, &Ending::Interrupted(None)).is_err() {
            if let Err(place) = self.empty.binary_search(&step)
                && text != Text::Whole
                && !builder.reply.order.is_interleaved
            {
                self.empty.insert(place, step);
            }
        } else if ambiguous_calls(builder).iter().any(|(ambiguous, _)| *ambiguous == step)
            || call.release().is_none()
        {
            call.unannounced().stage = Stage::HeldBack;
        }
    }
}

impl CallMut<'_> {
    fn release(&mut self) -> Option<()> {
        self.settle_name();
        self.end_pieces();
        let TurnBuilder { turn, predictor, strict, .. } = &mut *self.builder;
        let call = turn.steps[self.step].call().filter(|call| call.evidence.fault.is_none())?;
        let is_lenient = !predictor.call(self.step)?.parser().leniencies().is_empty();
        let value =
            (!(*strict && is_lenient)).then(|| predictor.release(self.step, &call.raw))??.into_document();
        let is_respelled = is_lenient || is_blank(&call.raw) || value.value().text_has_repeated_keys();
        let text = if is_respelled { value.to_string() } else { call.raw.clone() };
        let record = self.record_mut();
        record.stage = Stage::Released { text, generation: record.generation, digest: digest(value.value()) };
        (record.evidence.closure, record.status, record.value) =
            (Closure::ByOwnEvent, CallStatus::Ready, Some(value));
        Some(())
    }

    /// Why a released call can no longer be ready with the arguments that it was released with.
    pub fn contradiction(&mut self) -> Option<Issue> {
        let (record, predicted) = (self.record(), self.builder.predicted(self.step));
        let Stage::Released { generation, digest: released, .. } = record.stage else { return None };
        let was_empty = record.arguments().is_some_and(|arguments| arguments.is_empty());
        let now = predicted.arguments_so_far();
        let may_differ = generation != record.generation || was_empty;
        let differs =
            may_differ && (!predicted.parser().is_complete() && !was_empty || digest(now) != released);
        let issue = (record
            .evidence
            .fault
            .as_ref()
            .or(record.evidence.objection.as_ref())
            .or(predicted.issues().first())
            .cloned())
        .or_else(|| differs.then(|| Issue::new(Code::CallWithdrawn, "other arguments came for it")));
        let checked = record.generation;
        if let Stage::Released { generation, .. } = &mut self.unannounced().stage {
            *generation = checked;
        }
        issue
    }
}

//! Releasing a call before the response ends: the rule of release, asked as if the body stopped right here.
//!
//! The call's record goes on as ever, so its last verdict is the one that it would have had anyway, or
//! else that it was released too early.

use super::ambiguity::{ambiguous_calls, digest};
use super::builder::TurnBuilder;
use super::call_mut::CallMut;
use super::record::{Joining, Stage};
use crate::gate::{Closure, Code, Ending, Issue, Meaning, Text, TextEnd};
use crate::predict::CallStatus;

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
        let has_no_member = |step| builder.draft(step).arguments_so_far().is_empty();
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
                // A text that is not known to agree may still need joining, so it is compared at the end.
                Stage::Released { agreed: Some(_), .. } => {
                    if let Some(issue) = call.contradiction() {
                        call.settle(Err(vec![issue]));
                    }
                }
                _ => {}
            }
        }
        self.due.clear();
    }

    fn consider(&mut self, mut call: CallMut<'_>) {
        if call.text_end() == Some(TextEnd::BeforeAnotherStep) {
            call.close_free_text(&Ending::Interrupted(None));
        }
        let (builder, step) = (&*call.builder, call.step);
        let (record, text) = (call.record(), builder.text(step));
        let is_plain = matches!(record.joining, Joining::Plain | Joining::Cumulative);
        if call.call().status() != CallStatus::Streaming
            || text == Text::CutOrMalformed
            || !is_plain
            || (builder.strict && !record.warnings.is_empty())
        {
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
            call.record_mut().stage = Stage::HeldBack;
        }
    }
}

impl CallMut<'_> {
    fn release(&mut self) -> Option<()> {
        self.settle_name();
        self.end_pieces();
        let is_lenient = !self.parser().leniencies().is_empty();
        if self.record().evidence.fault.is_some() || (self.builder.strict && is_lenient) {
            return None;
        }
        let (place, raw) = (self.record().draft, self.call().raw.clone());
        let checked = self.builder.drafts.check_sooner(place, &raw)?;
        let record = self.record_mut();
        record.stage = Stage::Released {
            digest: digest(checked.document.value()),
            agreed: Some(record.growth.generation),
        };
        record.evidence.closure = Closure::ByOwnEvent;
        let whole = checked.whole(Some(raw));
        self.live(|drafts, place, call| drafts.accept(place, call, whole));
        Some(())
    }

    /// Why a released call can no longer stand with the arguments that it was released with.
    pub fn contradiction(&mut self) -> Option<Issue> {
        let (record, draft) = (self.record(), self.draft());
        let Stage::Released { digest: released, agreed } = record.stage else { return None };
        let (was_empty, generation) =
            (self.call().whole()?.value.value().is_empty(), record.growth.generation);
        let may_differ = agreed != Some(generation) || was_empty;
        let differs = may_differ
            && (!draft.is_complete() && !was_empty || digest(draft.arguments_so_far()) != released);
        let fault = record.evidence.fault.as_ref().or(record.evidence.objection.as_ref()).or(draft.fault());
        let issue = fault
            .cloned()
            .or_else(|| differs.then(|| Issue::new(Code::CallWithdrawn, "other arguments came for it")));
        self.record_mut().stage = Stage::Released { digest: released, agreed: Some(generation) };
        issue
    }
}

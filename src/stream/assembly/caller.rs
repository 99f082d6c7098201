//! What the caller says of calls, and what of that outlasts a broken connection.

use super::Assembly;
use super::ambiguity::digest;
use super::record::Stage;
use crate::gate::{Code, Issue};
use crate::predict::{CallStatus, Pending, ToolCall};

impl Assembly {
    fn steps_with_id(&self, id: &str) -> Vec<usize> {
        self.builder.turn.calls().filter(|call| call.id() == id).map(ToolCall::step).collect()
    }

    /// Says whether any call has this id.
    pub fn decline(&mut self, id: &str, reason: &str) -> bool {
        let steps = self.steps_with_id(id);
        for &step in &steps {
            let mut call = self.builder.call_mut(step);
            call.settle_name();
            call.live(|drafts, place, call| {
                drafts.refuse(place, call, vec![Issue::new(Code::CallDeclined, reason)])
            });
        }
        !steps.is_empty()
    }

    /// Says whether a ready call with this id still had its keys.
    pub fn roll_back(&mut self, id: &str) -> bool {
        let (steps, builder) = (self.steps_with_id(id), &mut self.builder);
        steps.into_iter().any(|step| {
            builder.call(step).status() == CallStatus::Ready
                && builder.drafts.roll_back(builder.record(step).draft)
        })
    }

    /// Takes back the keys of the calls whose text is complete, and leaves their verdicts alone.
    pub fn give_way_to_a_new_base(&mut self) {
        let builder = &mut self.builder;
        for at in 0..builder.turn.call_steps.len() {
            let step = builder.turn.call_steps[at];
            if !builder.call(step).is_decided() && builder.draft(step).is_complete() {
                builder.drafts.roll_back(builder.record(step).draft);
            }
        }
    }

    fn call_of(&self, pending: &Pending) -> Option<&ToolCall> {
        let turn = &self.builder.turn;
        pending.step().map_or(turn.answer().map(|answer| &answer.0), |step| turn.steps().get(step)?.call())
    }

    pub fn next_pending(&mut self) -> Option<Pending> {
        while let Some(pending) = self.builder.drafts.pending.pop_front() {
            if self.call_of(&pending).is_some_and(|call| pending.is_of(call)) {
                return Some(pending);
            }
        }
        None
    }

    /// Says whether that has made the call ready.
    pub fn validate(&mut self, pending: &Pending, findings: Vec<Issue>) -> bool {
        let is_awaited = self.call_of(pending).is_some_and(|call| pending.is_of(call));
        if is_awaited {
            self.conclude(pending.step(), findings);
        }
        is_awaited && self.call_of(pending).is_some_and(|call| call.status() == CallStatus::Ready)
    }

    /// Refuses all that is still pending, since no findings can come any more.
    pub fn give_up_on_validators(&mut self) {
        let turn = &self.builder.turn;
        let steps: Vec<_> =
            turn.calls().map(|call| Some(call.step)).chain(turn.answer().map(|_| None)).collect();
        for step in steps {
            self.conclude(step, vec![Issue::new(Code::CallWithdrawn, "its validator never answered")]);
        }
    }

    fn conclude(&mut self, step: Option<usize>, findings: Vec<Issue>) {
        match step {
            Some(step) => {
                self.builder.call_mut(step).live(|drafts, place, call| drafts.conclude(place, call, findings))
            }
            None => self
                .builder
                .with_the_answer("", |drafts, place, answer| drafts.conclude(place, answer, findings)),
        }
    }

    /// `ended` is a copy of this one that was ended by a break. What it has released may be run by now, and so
    /// counts here as released early.
    pub fn keep_what_was_released(&mut self, ended: &Self) {
        for other in ended.builder.turn.calls() {
            let Some((whole, _)) = other.whole().zip(self.builder.growth(other.step)) else { continue };
            let mut call = self.builder.call_mut(other.step);
            if call.call().status() == CallStatus::Streaming {
                call.settle_name();
                let (released, draft) = (digest(whole.value.value()), call.draft());
                let agrees = draft.is_complete() && digest(draft.arguments_so_far()) == released;
                let record = call.record_mut();
                record.stage =
                    Stage::Released { digest: released, agreed: agrees.then_some(record.growth.generation) };
                call.live(|drafts, place, call| drafts.adopt(place, call, other));
            }
        }
    }

    /// Takes the place of that copy, so that those who have followed it can go on.
    pub fn succeed(&mut self, ended: Self) {
        for step in self.builder.turn.call_steps.clone() {
            let Some((_, shown)) = ended.builder.growth(step) else { continue };
            let continues = self.builder.call(step).raw == ended.builder.call(step).raw;
            let mut call = self.builder.call_mut(step);
            call.record_mut().growth.generation = shown.generation.wrapping_add(u32::from(!continues));
        }
        self.builder.drafts.touch_the_keys_of(&ended.builder.drafts);
        let (turn, ended) = (&mut self.builder.turn, ended.builder);
        (turn.journal, self.builder.drafts.pending) = (ended.turn.journal, ended.drafts.pending);
        turn.call_steps.iter().for_each(|&step| turn.journal.touch(step));
    }
}

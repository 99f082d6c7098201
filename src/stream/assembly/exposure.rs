//! What a framework would make of the same bytes. It sees them as they are, with no quirk absorbed.

use super::Assembly;
use crate::gate::{Closure, Code, Issue, Issues};
use crate::predict::CallStatus;
use crate::stream::dialect_name::Dialect;
use crate::stream::turn::{Step, StepKind};

/// Notices the first event on which a framework could run a call.
#[derive(Clone, Debug, Default)]
pub(in crate::stream) struct Exposure {
    could_run: bool,
    /// The steps before this one need no second look.
    first_open: usize,
}

impl Exposure {
    #[inline]
    pub fn could_run_a_call(&mut self, assembly: &Assembly) -> bool {
        let builder = &assembly.builder;
        let steps = &builder.turn.steps;
        self.first_open += steps[self.first_open..].iter().take_while(|step| !is_to_run(step.kind)).count();
        let could_run = |step: usize| {
            let (record, call) = (builder.record(step), builder.call(step));
            let may_parse = || record.growth.open_len < call.raw.len() && !call.raw.trim_ascii().is_empty();
            record.evidence.closure != Closure::Open
                || call.status() != CallStatus::Streaming
                || (builder.turn.dialect.is_some_and(Dialect::calls_end_when_they_parse) && may_parse())
        };
        let is_exposed = |step: &Step| match step.kind {
            StepKind::Call => could_run(step.index()),
            kind => is_to_run(kind),
        };
        self.could_run = self.could_run || steps[self.first_open..].iter().any(is_exposed);
        self.could_run
    }
}

fn is_to_run(kind: StepKind) -> bool {
    matches!(kind, StepKind::Call | StepKind::Unsupported)
}

impl Assembly {
    pub fn has_anything_to_run(&self) -> bool {
        self.builder.turn.steps.iter().any(|step| is_to_run(step.kind))
    }

    /// Whether the body may hold a call that we have not seen.
    #[inline]
    pub fn is_unreadable(&self) -> bool {
        self.has_lost_events || self.builder.exceeded.is_some() || self.builder.turn.dialect.is_none()
    }

    /// Why a framework must not see the end of this turn, which is over.
    pub fn objection_to_passing(&self, declares_tools: bool) -> Option<Issues> {
        let (builder, turn) = (&self.builder, &self.builder.turn);
        let has_a_doubtful_call = turn.steps.iter().any(|step| match step.kind {
            StepKind::Call => builder.call(step.index()).status() != CallStatus::Ready,
            // We cannot judge its content, so only a faultless turn vouches for it.
            kind => is_to_run(kind) && !turn.issues.is_empty(),
        });
        let is_refused = match self.has_anything_to_run() {
            true => has_a_doubtful_call || self.was_interrupted || self.is_unreadable(),
            false => declares_tools && self.is_unreadable(),
        };
        let rejoined = turn.calls().filter(|call| builder.record(call.step).was_rejoined).map(|call| {
            let detail = "its fragments do not join to its arguments, so a framework would run it with others; \
                          a Reader can read this server";
            Issue::new(Code::CallAmbiguous, detail).in_call(Some(call.name()))
        });
        let issues: Issues = turn.issues.iter().filter(|_| is_refused).cloned().chain(rejoined).collect();
        (is_refused || !issues.is_empty()).then_some(issues)
    }

    /// No call of the turn will run.
    pub fn refuse_all(&mut self, issues: &Issues) {
        for step in self.builder.turn.calls().map(|call| call.step).collect::<Vec<_>>() {
            self.builder
                .call_mut(step)
                .live(|drafts, place, call| drafts.refuse(place, call, issues.to_vec()));
        }
    }

    /// A framework takes the first choice that comes, whatever its index.
    #[inline]
    pub fn note_an_unread_choice(&mut self) {
        if self.builder.reply.saw_another_choice && !self.has_lost_events {
            self.report_loss("a choice came that the request had not asked for");
        }
    }

    /// Bytes that wait for the verdict are part of what the turn retains.
    #[inline]
    pub fn note_held_bytes(&mut self, bytes: usize) {
        let limit = self.builder.options.max_turn_bytes;
        if bytes > limit && !self.builder.turn.is_over {
            self.builder
                .exceed(format!("the events held back are over the limit of {limit} bytes (max_turn_bytes)"));
            self.end();
        }
    }
}

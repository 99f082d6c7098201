//! Putting events together into a turn. Every rule is here, once, and holds for all dialects.
//!
//! `routing` finds the call that an event is about, and `joining`, `paths` and `free_text` make its text.
//! `reply` says how the model's reply ended, and `restart` whether it began again. `settling` then asks the gate
//! whether each call may run, and `early` asks that sooner. `answer` finds a JSON value in the text.
//! A call's scratch is in its `record`, apart from the `ToolCall` that users read.

mod ambiguity;
mod answer;
mod builder;
mod call_in_text;
mod call_mut;
mod caller;
mod early;
mod exposure;
mod free_text;
mod joining;
mod new_call;
mod outlook;
mod paths;
mod prose;
mod record;
mod reply;
mod restart;
mod routing;
mod settling;
mod think_tags;

use std::collections::BTreeMap;
use std::mem::take;

pub(super) use exposure::Exposure;
pub(crate) use outlook::Outlook;
pub(crate) use record::Growth;

use super::event::{CallEvent, Event, Key, RunEvent, Sink};
use super::payload::{Label, Piece};
use super::turn::{Content, StepKind, on_one_line};
use crate::gate::{Closure, Code, Ending, Failure, FinishReason, Issue, Reason, Stop};
use crate::json::clip;
use crate::options::Options;
use builder::TurnBuilder;
use early::EarlyRelease;
use prose::ProseWriter;
use reply::Reply;
use restart::RestartWatch;
use routing::Router;

/// More than this many losses tell nothing new.
const LOSSES_REPORTED: usize = 20;
/// Each change of reply looks at them all.
const MOST_OPEN_REPLIES: usize = 256;

#[derive(Clone, Debug)]
pub(super) struct Assembly {
    pub builder: TurnBuilder,
    pub prose: ProseWriter,
    pub expected_calls: Option<usize>,
    pub early: Option<EarlyRelease>,
    /// What has been said of the run, if anyone follows that.
    pub run_events: Option<Vec<RunEvent<String>>>,
    router: Router,
    /// The other replies that are not settled, by their numbers.
    waiting: Vec<(Reply, Router)>,
    replies: usize,
    restart: RestartWatch,
    stop: Option<Stop>,
    /// The reading ended before the response did, even if a finish reason had come.
    pub was_interrupted: bool,
    /// The steps of the items that are no function calls.
    unsupported: BTreeMap<Label, usize>,
    /// The issue that a gap becomes unless it is mended.
    gap: Option<String>,
    has_lost_events: bool,
    /// Holds a piece while its escapes are decoded.
    buffer: String,
}

impl Sink for Assembly {
    #[inline]
    fn emit(&mut self, event: Event<'_>) {
        match event {
            _ if self.builder.turn.is_over => self.apply_after_the_end(event),
            Event::Call(key, CallEvent::Fragment(piece)) => self.add_fragment(key, piece),
            Event::Call(key, event) => self.apply_to_call(key, event),
            Event::Prose(prose, piece) => self.prose.write(prose, piece, &mut self.buffer, &mut self.builder),
            event => self.apply(event),
        }
    }

    #[inline]
    fn end_payload(&mut self) {
        self.router.end_payload();
        self.restart.end_payload(&self.builder);
        if self.stop.is_some_and(|stop| stop != Stop::MidEvent) || self.builder.exceeded.is_some() {
            self.end();
        } else if let Some(early) = &mut self.early {
            let may_be_a_retry = self.waiting.iter().any(|(reply, _)| reply.may_have_been_retried);
            early.end_payload(&mut self.builder, may_be_a_retry || self.restart.is_suspected());
        }
    }
}

impl Assembly {
    pub fn new(options: Options) -> Self {
        Self {
            builder: TurnBuilder::new(options),
            prose: ProseWriter::default(),
            expected_calls: None,
            early: None,
            run_events: None,
            router: Router::default(),
            waiting: Vec::new(),
            replies: 0,
            restart: RestartWatch::default(),
            stop: None,
            was_interrupted: false,
            unsupported: BTreeMap::new(),
            gap: None,
            has_lost_events: false,
            buffer: String::new(),
        }
    }

    /// The first error stands, since later ones repeat it or follow from it.
    fn fail(&mut self, detail: &str, failure: Failure) {
        if self.stop != Some(Stop::Failed) {
            self.builder.turn.finish = Some(FinishReason::Error);
            self.builder.turn.issues.push(Issue::of_the_provider(detail, failure));
        }
        self.stop = Some(Stop::Failed);
    }

    pub fn stop(&mut self, stop: Stop, detail: &str) {
        let turn = &mut self.builder.turn;
        match stop {
            Stop::LastEvent => self.close_calls(),
            Stop::OverLimit => self.builder.exceed(detail.to_owned()),
            Stop::NothingRead => turn.issues.push(Issue::new(Code::NothingRead, detail)),
            Stop::LateContent => self.report_loss(detail),
            Stop::Failed => self.fail(detail, Failure::default()),
            Stop::MidEvent | Stop::Cancelled => {}
        }
        self.stop = self.stop.max(Some(stop));
    }

    fn close_calls(&mut self) {
        for step in self.builder.unsettled_calls() {
            let mut call = self.builder.call_mut(step);
            call.evidence().closure = call.evidence().closure.max(Closure::ByResponse);
        }
    }

    /// Settles the replies that have ended, but for those after one that they may be a second attempt at.
    fn turn_to(&mut self, label: Label, may_be_a_retry: bool) {
        self.prose.begin_a_text(&mut self.builder);
        let left = (take(&mut self.builder.reply), take(&mut self.router));
        if left.0.content > 0 || left.0.has_ended() {
            let place = self.waiting.partition_point(|(reply, _)| reply.number < left.0.number);
            self.waiting.insert(place, left);
        }
        let known = self.waiting.iter().position(|(reply, _)| reply.label == label);
        let (mut next, router) = known.map(|place| self.waiting.remove(place)).unwrap_or_default();
        let mut is_in_doubt = false;
        for (mut reply, router) in take(&mut self.waiting) {
            if reply.has_ended() && !is_in_doubt {
                self.settle(reply, None);
                continue;
            }
            reply.may_have_been_retried |=
                may_be_a_retry && known.is_none() && !reply.has_ended() && !reply.calls.is_empty();
            is_in_doubt |= reply.may_have_been_retried;
            self.waiting.push((reply, router));
        }
        if known.is_none() {
            self.replies += 1;
            (next.label, next.number) = (label, self.replies);
        }
        if self.waiting.len() >= MOST_OPEN_REPLIES {
            self.builder.exceed(format!("more than {MOST_OPEN_REPLIES} replies are open at once"));
        }
        next.may_have_been_retried = false;
        (self.builder.reply, self.router) = (next, router);
        (self.builder.turn.finish, self.builder.turn.raw_finish) = (None, None);
        self.builder.turn.is_paused = false;
        if let Some(early) = &mut self.early {
            *early = EarlyRelease::default();
        }
    }

    fn settle(&mut self, reply: Reply, stop: Option<Stop>) -> Ending {
        self.builder.reply = reply;
        let (ending, restart) = (self.builder.ending(stop), self.restart.issue(&self.builder));
        self.builder.settle_calls(&ending, restart.as_ref());
        self.builder.report_ending(&ending, stop);
        ending
    }

    /// Ends a turn whose calls are void for this reason, as are all that wait for a validator.
    pub fn abandon(&mut self, detail: &str) {
        for (reply, _) in &mut self.waiting {
            std::mem::swap(&mut self.builder.reply, reply);
            self.builder.withdraw_calls(detail);
            std::mem::swap(&mut self.builder.reply, reply);
        }
        self.builder.withdraw_calls(detail);
        self.end();
        self.give_up_on_validators();
    }

    /// Settles every call, and adds the issues of the whole turn.
    pub fn end(&mut self) {
        if self.builder.turn.is_over {
            return;
        }
        if let Some(detail) = self.gap.take() {
            self.report_loss(&detail);
        }
        self.stop = self.stop.max(self.builder.exceeded.as_ref().map(|_| Stop::OverLimit));
        self.prose.end(&mut self.builder);
        self.restart.is_certain |= self.waiting.iter().any(|(reply, _)| reply.may_have_been_retried);
        let restart = self.restart.issue(&self.builder);
        if let Some(issue) = &restart {
            self.builder.turn.issues.push(issue.clone());
        }
        let last = take(&mut self.builder.reply);
        for (reply, _) in take(&mut self.waiting) {
            let stop = self.stop.filter(|&stop| stop != Stop::LastEvent && !reply.has_ended());
            self.settle(reply, stop);
        }
        let ending = self.settle(last, self.stop);
        self.was_interrupted = matches!(ending, Ending::Interrupted(_));
        if let Some(finder) = &mut self.prose.answer {
            let loss = Issue::new(Code::EventUnreadable, "a lost event may have held part of the answer");
            finder.settle(&mut self.builder, &ending, restart.or(self.has_lost_events.then_some(loss)));
        }
        call_in_text::warn_of(&mut self.builder);
        let found =
            self.builder.turn.calls().filter(|call| !self.builder.record(call.step).is_withdrawn).count();
        let turn = &mut self.builder.turn;
        if let Some(expected) = self.expected_calls.filter(|&expected| expected != found) {
            let detail =
                format!("expected {expected} call{}, got {found}", if expected == 1 { "" } else { "s" });
            turn.issues.push(Issue::new(Code::CallCountMismatch, detail));
        }
        turn.is_over = true;
    }

    fn apply(&mut self, event: Event<'_>) {
        let builder = &mut self.builder;
        match event {
            Event::Call(..) | Event::Prose(..) => self.emit(event),
            Event::Began { dialect, fingerprint } => {
                (builder.turn.dialect, builder.fingerprint) = (Some(dialect), fingerprint)
            }
            Event::Response(id, start) => {
                self.restart.note(id, start, builder);
                builder.turn.id = builder.turn.id.take().or_else(|| id.map(str::to_owned));
            }
            Event::Reply { label, may_be_a_retry } => self.turn_to(label, may_be_a_retry),
            Event::ReplyEnded => {
                self.close_calls();
                self.builder.reply.has_had_its_last_event = true;
                // A restart is reported at the end, ahead of the issues that follow from it.
                if self.restart.issue(&self.builder).is_none() {
                    let ending = self.builder.ending(self.stop);
                    self.builder.settle_calls(&ending, None);
                }
            }
            Event::Narrated => self.prose.end_narration(builder),
            Event::ThinkingBlock => self.prose.begin_thinking_block(),
            Event::Opaque(opaque) => self.prose.keep(opaque, builder),
            Event::Unsupported { key, kind, json } => self.keep_unsupported(key, kind, json),
            Event::Withdrawn(detail) => {
                self.restart.withdrawn_steps = builder.turn.steps.len();
                builder.withdraw_calls(detail);
            }
            Event::Answered(id) => builder.withdraw_the_answered_call(id),
            Event::Failed(detail, failure) => self.fail(detail, failure),
            Event::Usage { input, output } => {
                builder.turn.usage.get_or_insert_default().update(input, output)
            }
            Event::Finish { reason, others, message } => self.finish(reason, others, message),
            Event::OtherChoice => builder.reply.saw_another_choice = true,
            Event::Stop(stop, detail) => self.stop(stop, detail),
            Event::Lost(detail) | Event::Gap(detail) => {
                for step in builder.turn.call_steps.clone() {
                    builder.call_mut(step).evidence().note_a_lost_event();
                }
                if let Event::Lost(_) = event {
                    return self.report_loss(detail);
                }
                builder.has_had_a_gap = true;
                self.gap.get_or_insert_with(|| detail.to_owned());
            }
            Event::Run(event) => self.run_events.iter_mut().for_each(|events| events.push(event.to_owned())),
            Event::Mended => self.gap = None,
            Event::Quirk(code, detail) => builder.warn(code, detail),
            Event::ToolFound(tool, declaration) => {
                if builder.drafts.checks.found.add(tool, declaration) {
                    builder.charge_entry(declaration.len() + tool.namespace.map_or(0, str::len));
                }
            }
            Event::Remembered(bytes) => builder.charge_entry(bytes),
        }
    }

    #[inline]
    fn add_fragment(&mut self, key: Key<'_>, piece: Piece<'_>) {
        self.prose.flush(&mut self.builder);
        let Some(step) = self.router.route_fragment(key, piece, &mut self.builder) else { return };
        if let Some(early) = &mut self.early {
            early.note(step);
        }
        if !piece.is_empty() {
            self.builder.settle_names_up_to(step);
            self.builder.call_mut(step).add_fragment(piece, &mut self.buffer);
        }
    }

    #[inline(never)]
    fn apply_to_call(&mut self, key: Key<'_>, event: CallEvent<'_>) {
        match event {
            CallEvent::Open(StepKind::ProviderCall) => self.prose.end_narration(&mut self.builder),
            CallEvent::Open(_) | CallEvent::Restated(_) => self.prose.flush(&mut self.builder),
            _ => {}
        }
        let Some(step) = self.router.route(key, event, &mut self.builder) else { return };
        if let Some(early) = &mut self.early {
            early.note(step);
        }
        let mut call = self.builder.call_mut(step);
        match event {
            CallEvent::FreeText(form, members) => call.take_free_text(form, members),
            CallEvent::ValueAt { path, value } => call.add_value(path, value, &mut self.buffer),
            CallEvent::FinalText(piece) => call.set_final_text(piece, &mut self.buffer),
            CallEvent::SecondFinalText(piece) => {
                if call.is_contradicted_by(&piece.lossy()) {
                    call.evidence().doubt("it was given two different final texts, and so may be two calls");
                }
                call.set_final_text(piece, &mut self.buffer);
            }
            // The payload that cuts a call looks like the one that ends it.
            CallEvent::CloseBeside(word) if call.record().paths.is_some() && !Reason::of(word).is_clean() => {
            }
            CallEvent::Close | CallEvent::CloseBeside(_) => call.close(),
            CallEvent::Revised if call.is_free_text() => call.clear_free_text(),
            CallEvent::Revised => call.replace(""),
            CallEvent::Name { name, namespace, id } => {
                let doubt = ambiguity::doubted_by_identity(call.builder, step, name, id);
                call.identify(name, namespace, id);
                if let Some((doubted, detail)) = doubt {
                    self.builder.call_mut(doubted).evidence().doubt(detail);
                }
            }
            CallEvent::RealId(id) => {
                call.call_mut().own_id = None;
                call.set_id(id);
            }
            CallEvent::Signature(signature) => self.builder.sign(step, signature),
            CallEvent::Extra(json) => {
                call.builder.charge(json.len());
                call.builder.turn.steps[step].extras.extend([&on_one_line(json), "\n"]);
            }
            CallEvent::Listed(position) => call.record_mut().position = Some(position),
            CallEvent::NoArguments(said) => call.evidence().no_arguments = said,
            CallEvent::CutRisk(cut_risk) => call.evidence().cut_risk = call.evidence().cut_risk.max(cut_risk),
            CallEvent::OddIndex(detail) => call.note_an_odd_index(detail),
            CallEvent::Remark(Code::CallAmbiguous, detail) => call.evidence().doubt(detail),
            CallEvent::Remark(code, detail) => call.warn(code, detail),
            CallEvent::Objection(words) => {
                let detail = format!("the framework refused it: {}", clip(words, 1000));
                call.evidence().objection.get_or_insert(Issue::new(Code::CallWithdrawn, detail));
            }
            CallEvent::Unproven(what) => call.evidence().note_lost_proof(what),
            CallEvent::RunByTheProvider => call.leave_to_the_provider(),
            CallEvent::Open(_) | CallEvent::Fragment(_) | CallEvent::Restated(_) => {}
        }
    }

    /// Calls have been released, so nothing may change them. Usage and errors still count.
    #[cold]
    fn apply_after_the_end(&mut self, event: Event<'_>) {
        let turn = &self.builder.turn;
        let is_content = match event {
            Event::Run(_) => return self.apply(event),
            _ if self.builder.exceeded.is_some() => false,
            Event::Usage { .. } | Event::Failed(..) | Event::Stop(Stop::Failed, _) => {
                return self.apply(event);
            }
            Event::Prose(..)
            | Event::Withdrawn(_)
            | Event::Answered(_)
            | Event::Call(_, CallEvent::Open(_) | CallEvent::ValueAt { .. }) => true,
            Event::Unsupported { key, .. } => !self.unsupported.contains_key(&key),
            Event::Call(key, CallEvent::Fragment(piece)) => key.name.is_some() || !piece.is_empty(),
            Event::Call(_, CallEvent::Restated(position)) => position >= turn.call_steps.len(),
            Event::Finish { reason, .. } => {
                !reason.is_empty()
                    && !Reason::of(reason).is_clean()
                    && turn.raw_finish_reason() != Some(reason)
            }
            _ => false,
        };
        if is_content && self.stop < Some(Stop::LateContent) {
            self.stop(Stop::LateContent, "content came after the end of the response, and was not read");
        }
    }

    fn finish(&mut self, reason: &str, others: &[&str], message: Option<&str>) {
        if !reason.is_empty() {
            self.close_calls();
            let builder = &mut self.builder;
            builder.warn_of_an_early_reason();
            if builder
                .turn
                .raw_finish_reason()
                .is_some_and(|earlier| Reason::of(earlier) != Reason::of(reason))
            {
                builder.warn(Code::FinishIrregular, "two different finish reasons came");
            }
            if let Some(early) = &mut self.early {
                early.note_all(builder);
            }
            if self.stop != Some(Stop::Failed) {
                builder.turn.finish = Some(Reason::of(reason).finish);
            }
            builder.turn.raw_finish = Some(reason.to_owned());
            builder.turn.is_paused &= builder.reply.has_ended();
        }
        for word in [reason].iter().chain(others).filter(|word| !word.is_empty()) {
            self.builder.reply.add_reason(word);
            self.builder.turn.is_paused |= Reason::is_a_pause(word);
            if Reason::of(word).is_error() {
                let plain = format!("the response ended with {word}");
                self.stop(Stop::Failed, &message.map_or(plain, |message| format!("{word}: {message}")));
            }
        }
    }

    fn report_loss(&mut self, detail: &str) {
        self.has_lost_events = true;
        if self.builder.turn.issues.len() < LOSSES_REPORTED || self.builder.turn.is_over {
            self.builder.turn.issues.push(Issue::new(Code::EventUnreadable, detail));
        }
    }

    fn keep_unsupported(&mut self, key: Label, kind: &str, json: &str) {
        let builder = &mut self.builder;
        let step = *self.unsupported.entry(key).or_insert_with(|| {
            let detail =
                format!("the client is to run a \"{}\" item, which is no function call", clip(kind, 80));
            builder.report_warning(Issue::new(Code::UnsupportedCall, detail));
            let step = builder.add_step(StepKind::Unsupported);
            builder.turn.parts.holding(Content::Step(step));
            step
        });
        builder.charge(json.len() + 1);
        json.clone_into(&mut builder.turn.steps[step].content);
    }
}

//! Putting events together into a turn. Every rule is here, once, and holds for all dialects.
//!
//! `routing` finds the call that an event is about, and `joining` and `paths` make its text. `ending`
//! says how the response ended. From a call's `draft` and that, `release` says whether it may run,
//! and `early` asks that sooner. `answer` finds a JSON value in the text.

mod ambiguity;
mod answer;
mod builder;
mod call_in_text;
mod draft;
mod early;
mod ending;
mod joining;
mod paths;
mod prose;
mod reason;
mod release;
mod routing;
mod settling;

use std::collections::BTreeMap;

pub(super) use builder::TurnBuilder;
pub(super) use draft::Draft;
pub(super) use ending::Stop;

use super::event::{CallEvent, Event, Key, Sink};
use super::payload::Label;
use super::turn::{Content, StepKind, on_one_line};
use crate::gate::{Code, Issue};
use crate::json::clip;
use crate::options::Options;
use crate::predict::CallStatus;
use draft::{Closure, Loss};
use early::EarlyRelease;
use ending::Signs;
use prose::ProseWriter;
use reason::Reason;
use routing::Router;

/// More than this many losses tell nothing new.
const LOSSES_REPORTED: usize = 20;

#[derive(Debug)]
pub(super) struct Assembly {
    pub builder: TurnBuilder,
    pub prose: ProseWriter,
    pub expected_calls: Option<usize>,
    pub early: Option<EarlyRelease>,
    router: Router,
    signs: Signs,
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
            Event::Call(key, event) => self.apply_to_call(key, event),
            Event::Prose(prose, piece) => self.prose.write(prose, piece, &mut self.buffer, &mut self.builder),
            event => self.apply(event),
        }
    }

    #[inline]
    fn end_payload(&mut self) {
        self.router.end_payload();
        if self.signs.stop.is_some_and(|stop| stop != Stop::MidEvent) || self.builder.exceeded.is_some() {
            self.end();
        } else if let Some(early) = &mut self.early {
            let reason = self.signs.meaning(self.builder.content);
            early.end_payload(&mut self.builder, reason);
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
            router: Router::default(),
            signs: Signs::default(),
            unsupported: BTreeMap::new(),
            gap: None,
            has_lost_events: false,
            buffer: String::new(),
        }
    }

    pub fn stop(&mut self, stop: Stop) {
        self.signs.stop = self.signs.stop.max(Some(stop));
    }

    /// Settles every call, and adds the issues of the whole turn.
    pub fn end(&mut self) {
        if self.builder.turn.is_over {
            return;
        }
        if let Some(detail) = self.gap.take() {
            self.report_loss(&detail);
        }
        let ending = self.signs.ending(&mut self.builder);
        self.prose.end(&mut self.builder);
        settling::settle_all(&mut self.builder, &ending);
        self.signs.report(&ending, &mut self.builder);
        if let Some(finder) = &mut self.prose.answer {
            finder.settle(&mut self.builder, &ending, self.has_lost_events);
        }
        call_in_text::warn_of(&mut self.builder);
        let turn = &mut self.builder.turn;
        let found = turn.calls().filter(|call| !call.draft.is_withdrawn()).count();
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
            Event::Id(id) => drop(builder.turn.id.get_or_insert_with(|| id.to_owned())),
            Event::ThinkingBlock => self.prose.begin_thinking_block(),
            Event::Opaque(opaque) => self.prose.keep(opaque, builder),
            Event::Unsupported { key, kind, json, continues } => {
                self.keep_unsupported(key, kind, json, continues)
            }
            Event::Fallback => settling::withdraw_all(builder),
            Event::Usage { input, output } => {
                builder.turn.usage.get_or_insert_default().update(input, output)
            }
            Event::Finish { reason, message } => self.finish(reason, message),
            Event::NativeFinish(word) => {
                if self.signs.add_reason(word, builder.content).is_error() {
                    self.fail(&format!("the response ended with {word}"));
                }
            }
            Event::OtherChoice => self.signs.saw_another_choice = true,
            Event::End => {
                builder.each_draft(|draft| draft.closure = draft.closure.max(Closure::ByResponse));
                self.stop(Stop::LastEvent);
            }
            Event::Error(message) => self.fail(message),
            Event::Lost(detail) => {
                builder.each_draft(Loss::befall);
                self.report_loss(detail);
            }
            Event::Gap(detail) => {
                builder.each_draft(Loss::befall);
                self.gap.get_or_insert_with(|| detail.to_owned());
            }
            Event::Mended => self.gap = None,
            Event::Torn => self.stop(Stop::MidEvent),
            Event::NothingRead(detail) => {
                builder.turn.issues.push(Issue::new(Code::NothingRead, detail));
                self.stop(Stop::NothingRead);
            }
            Event::Quirk(code, detail) => builder.warn(code, detail),
            Event::OverLimit(detail) => builder.exceed(detail.to_owned()),
            Event::Remembered(bytes) => builder.charge_entry(bytes),
        }
    }

    #[inline]
    fn apply_to_call(&mut self, key: Key<'_>, event: CallEvent<'_>) {
        self.prose.end_leading_text(&mut self.builder);
        let Some(step) = self.router.route(key, event, &mut self.builder) else { return };
        if matches!(event, CallEvent::Fragment(piece) if !piece.is_empty()) {
            self.builder.settle_names_up_to(step);
        }
        self.early.iter_mut().for_each(|early| early.note(step));
        let mut call = self.builder.call_mut(step);
        match event {
            CallEvent::Fragment(piece) => call.add_fragment(piece, &mut self.buffer),
            CallEvent::ValueAt { path, value } => call.add_value(path, value, &mut self.buffer),
            CallEvent::FinalText(piece) => call.set_final_text(piece, &mut self.buffer),
            CallEvent::SecondFinalText(piece) => {
                if call.is_contradicted_by(&piece.lossy()) {
                    call.draft().doubt("it was given two different final texts, and so may be two calls");
                }
                call.set_final_text(piece, &mut self.buffer);
            }
            CallEvent::Close => call.close(),
            CallEvent::Name { name, namespace, id } => call.identify(name, namespace, id),
            CallEvent::Signature(signature) => self.builder.sign(step, signature),
            CallEvent::Extra(json) => {
                call.builder.charge(json.len());
                call.record_mut().extra = Some(on_one_line(json));
            }
            CallEvent::Listed(position) => call.draft().position = Some(position),
            CallEvent::NoArguments(said) => call.draft().no_arguments = said,
            CallEvent::Caveat(caveat) => call.draft().caveat = call.draft().caveat.max(caveat),
            CallEvent::Quirk(code, detail) => call.draft().warn(code, detail),
            CallEvent::Ambiguous(detail) => call.draft().doubt(detail),
            CallEvent::Open(_) | CallEvent::Restated(_) => {}
        }
    }

    /// Calls have been released, so nothing may change them. Usage and errors still count.
    #[cold]
    fn apply_after_the_end(&mut self, event: Event<'_>) {
        let turn = &self.builder.turn;
        let is_content = match event {
            _ if self.builder.exceeded.is_some() => false,
            Event::Usage { .. } | Event::Error(_) => return self.apply(event),
            Event::Prose(..)
            | Event::Fallback
            | Event::Call(_, CallEvent::Open(_) | CallEvent::ValueAt { .. }) => true,
            Event::Unsupported { key, continues, .. } => continues || !self.unsupported.contains_key(&key),
            Event::Call(key, CallEvent::Fragment(piece)) => key.name.is_some() || !piece.is_empty(),
            Event::Call(_, CallEvent::Restated(position)) => position >= turn.call_steps.len(),
            Event::Finish { reason, .. } => {
                !Reason::of(reason).is_clean() && turn.raw_finish_reason() != Some(reason)
            }
            _ => false,
        };
        if is_content && self.signs.stop < Some(Stop::LateContent) {
            self.stop(Stop::LateContent);
            self.report_loss("content came after the end of the response, and was not read");
        }
    }

    fn finish(&mut self, word: &str, message: Option<&str>) {
        let builder = &mut self.builder;
        if self.signs.is_superseded(builder.content) {
            builder.warn(Code::FinishIrregular, ending::EARLY_REASON);
        } else if builder
            .turn
            .raw_finish_reason()
            .is_some_and(|earlier| Reason::of(earlier) != Reason::of(word))
        {
            builder.warn(Code::FinishIrregular, "two different finish reasons came");
        }
        let reason = self.signs.add_reason(word, builder.content);
        builder.each_draft(|draft| draft.closure = draft.closure.max(Closure::ByResponse));
        self.early.iter_mut().for_each(|early| early.note_all(builder));
        (builder.turn.finish, builder.turn.raw_finish) = (Some(reason.finish), Some(word.to_owned()));
        if reason.is_error() {
            self.fail(&message.map_or_else(
                || format!("the response ended with {word}"),
                |message| format!("{word}: {message}"),
            ));
        }
    }

    /// The first error stands, since later ones repeat it or follow from it.
    fn fail(&mut self, message: &str) {
        self.builder.turn.finish = Some(super::FinishReason::Error);
        if self.signs.stop != Some(Stop::Failed) {
            self.builder.turn.issues.push(Issue::new(Code::ProviderError, clip(message, 4000)));
        }
        self.stop(Stop::Failed);
    }

    fn report_loss(&mut self, detail: &str) {
        self.has_lost_events = true;
        if self.builder.turn.issues.len() < LOSSES_REPORTED || self.builder.turn.is_over {
            self.builder.turn.issues.push(Issue::new(Code::EventUnreadable, detail));
        }
    }

    fn keep_unsupported(&mut self, key: Label, kind: &str, json: &str, continues: bool) {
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
        let content = &mut builder.turn.steps[step].content;
        if continues { content.extend(["\n", json]) } else { json.clone_into(content) }
    }

    pub fn refuse_for_caller(&mut self, step: usize, issues: Vec<Issue>) {
        if self.builder.turn.steps.get(step).is_some_and(|step| step.kind() == StepKind::Call) {
            self.builder.call_mut(step).refuse_for_caller(issues);
        }
    }

    pub fn refuse_answer(&mut self, issues: Vec<Issue>) {
        let was_ready = |answer: &mut super::Answer| !issues.is_empty() && answer.value.take().is_some();
        if self.builder.turn.answer.as_mut().is_some_and(was_ready) {
            answer::record(&mut self.builder, Err(issues.into_iter().collect()));
        }
    }

    /// Rolls back the keys of a ready call, and says whether there is one with this id.
    pub fn reject(&mut self, id: &str) -> bool {
        let TurnBuilder { turn, predictor, .. } = &mut self.builder;
        let mut ready = turn.calls().filter(|call| call.id() == id && call.status() == CallStatus::Ready);
        ready.any(|call| predictor.roll_back(call.step()))
    }
}

//! How a response ends: finish reasons, errors, lost events, and the issues of the whole turn.

use std::collections::HashSet;

use super::Assembler;
use super::calls::{CallRef, Closure};
use super::reason::{Extent, Reason};
use crate::gate::{Cause, Code, Issue};
use crate::json::clip;
use crate::predict::CallStatus;
use crate::stream::turn::{Dialect, FinishReason};

/// More than this many unreadable events tell nothing new.
const LOSSES_REPORTED: usize = 20;

#[derive(Debug, Default)]
pub(super) struct Ending {
    reason: Option<Reason>,
    /// More content has come since `reason`, which stands only until another comes.
    reason_came_early: bool,
    /// Whether any word that still stands named the token limit.
    hit_token_limit: bool,
    /// A gateway's note of a reason that cut the response.
    native_cut: Option<String>,
    /// A choice came that is not the one to read.
    saw_another_choice: bool,
    /// The dialect's last event has come.
    pub terminated: bool,
    failed: bool,
    pub cancelled: bool,
    stopped_mid_event: bool,
    pub losses: usize,
    last_fragment_of: Option<CallRef>,
    pub interleaved: bool,
    pub warned: HashSet<Code>,
}

impl Ending {
    #[inline]
    pub fn note_fragment_of(&mut self, call: CallRef) {
        self.interleaved |= self.last_fragment_of.is_some_and(|last| call < last);
        self.last_fragment_of = Some(call);
    }

    fn was_declared_over(&self) -> bool {
        self.terminated || (self.reason.is_some() && !self.reason_came_early)
    }

    /// Whether a reason says that the model was stopped.
    pub fn was_cut(&self) -> bool {
        let says_so = |reason: Reason| matches!(reason.extent, Extent::Cut | Extent::Interrupted);
        self.hit_token_limit || self.native_cut.is_some() || self.reason.is_some_and(says_so)
    }

    fn may_have_been_cut(&self) -> bool {
        self.was_cut() || self.reason.is_some_and(|reason| !reason.is_clean())
    }

    fn is_clean(&self) -> bool {
        self.was_declared_over() && !self.failed && !self.may_have_been_cut()
    }
}

impl Assembler {
    #[inline]
    pub(super) fn note_content(&mut self) {
        if self.ending.reason.is_some() && !std::mem::replace(&mut self.ending.reason_came_early, true) {
            self.warn(Code::FinishIrregular, "more content followed a finish reason");
        }
    }

    pub fn finish_reason(&mut self, word: &str, message: Option<&str>) {
        let reason = Reason::of(word);
        self.effects += 1;
        if std::mem::take(&mut self.ending.reason_came_early) {
            (self.ending.reason, self.ending.hit_token_limit, self.ending.native_cut) = (None, false, None);
        }
        match self.ending.reason.replace(reason) {
            Some(earlier) if earlier == reason => {}
            Some(_) => self.warn(Code::FinishIrregular, "two different finish reasons came"),
            None => self
                .drafts
                .iter_mut()
                .for_each(|draft| draft.closure = draft.closure.max(Closure::ByFinishReason)),
        }
        self.ending.hit_token_limit |= reason.finish == FinishReason::Length;
        (self.turn.finish, self.turn.raw_finish) = (Some(reason.finish), Some(word.to_owned()));
        if reason.finish == FinishReason::Error {
            self.fail(&message.map_or_else(
                || format!("the response ended with {word}"),
                |message| format!("{word}: {message}"),
            ));
        }
    }

    /// A gateway's note of the reason that it was given, which may tell of a cut that it hid.
    pub fn native_finish_reason(&mut self, word: &str) {
        match Reason::of(word) {
            Reason { finish: FinishReason::Length, .. } => self.ending.hit_token_limit = true,
            Reason { finish: FinishReason::Error, .. } => {
                self.fail(&format!("the response ended with {word}"))
            }
            Reason { extent: Extent::Cut | Extent::Interrupted, .. } => {
                self.ending.native_cut = Some(word.to_owned())
            }
            _ => {}
        }
    }

    pub fn skip_another_choice(&mut self) {
        self.ending.saw_another_choice = true;
    }

    /// The dialect's last event. The reader ends the turn once the current event has been dealt with.
    pub fn terminate(&mut self) {
        self.ending.terminated = true;
    }

    /// The first error stands, since later ones repeat it or follow from it.
    pub fn fail(&mut self, message: &str) {
        self.turn.finish = Some(FinishReason::Error);
        if !std::mem::replace(&mut self.ending.failed, true) {
            self.turn.issues.push(Issue::new(Code::ProviderError, clip(message, 4000)));
        }
    }

    pub fn cancel(&mut self) {
        self.ending.cancelled = true;
    }

    pub fn has_failed(&self) -> bool {
        self.ending.failed
    }

    pub fn should_end(&self) -> bool {
        !self.turn.is_over && (self.ending.terminated || self.ending.failed || self.exceeded.is_some())
    }

    /// An event could not be read. It may have held any part of any open call.
    pub fn lose_event(&mut self, detail: String) {
        self.ending.losses += 1;
        if self.ending.losses <= LOSSES_REPORTED {
            self.turn.issues.push(Issue::new(Code::EventUnreadable, detail));
        }
        self.drafts.iter_mut().for_each(|draft| draft.may_have_a_gap |= draft.closure == Closure::Open);
    }

    pub fn stop_mid_event(&mut self) {
        self.ending.stopped_mid_event = true;
    }

    pub fn stopped_mid_event(&self) -> bool {
        self.ending.stopped_mid_event
    }

    /// Why the arguments of a call that is not whole went no further.
    pub(super) fn cut_off_by(&self) -> (Cause, String) {
        let by = match self.ending.native_cut.as_ref().or(self.turn.raw_finish.as_ref()) {
            _ if self.ending.hit_token_limit => {
                return (Cause::TokenLimit, "cut off by the token limit".to_owned());
            }
            _ if self.ending.failed => "cut off by the provider's error".to_owned(),
            _ if self.ending.cancelled => "cut off by the caller".to_owned(),
            _ if self.exceeded.is_some() => "cut off by a limit of the reader".to_owned(),
            Some(word) if self.ending.may_have_been_cut() => format!("cut off by \"{}\"", clip(word, 80)),
            Some(_) if self.ending.was_declared_over() => {
                "cut off, although the response ended normally,".to_owned()
            }
            _ => "cut off by the end of the stream".to_owned(),
        };
        (Cause::CutOff, by)
    }

    /// Settles every call, and adds the issues of the whole turn.
    pub fn end(&mut self) {
        if std::mem::replace(&mut self.turn.is_over, true) {
            return;
        }
        let is_clean = self.ending.is_clean()
            && self.exceeded.is_none()
            && !self.ending.stopped_mid_event
            && !self.ending.cancelled;
        self.release_calls(is_clean);
        self.report_ending();
        self.end_prose();
        if let Some(expected) = self.expected_calls.filter(|&expected| expected != self.client_calls) {
            let detail = format!(
                "expected {expected} call{}, got {}",
                if expected == 1 { "" } else { "s" },
                self.client_calls
            );
            self.turn.issues.push(Issue::new(Code::CallCountMismatch, detail));
        }
    }

    fn report_ending(&mut self) {
        let has_calls = self.client_calls > 0;
        let has_no_call_reason =
            matches!(self.turn.dialect, Some(Dialect::OpenAiResponses | Dialect::Gemini));
        if has_calls && has_no_call_reason && self.turn.finish_reason() == FinishReason::Stop {
            self.turn.finish = Some(FinishReason::ToolCalls);
        }
        let incomplete = |cause, detail| Issue::new(Code::StreamIncomplete, "").because(cause, detail);
        let refused_any = self.turn.calls().any(|call| call.status == CallStatus::Refused);
        let finish = self.turn.finish_reason();
        if let Some(limit) = self.exceeded.clone() {
            self.turn.issues.push(limit);
        } else if self.ending.failed {
            // The provider's error has said it all.
        } else if finish == FinishReason::Length || (self.ending.hit_token_limit && refused_any) {
            self.turn
                .issues
                .push(incomplete(Cause::TokenLimit, "the response was cut off by the token limit"));
        } else if self.ending.cancelled {
            self.turn.issues.push(incomplete(Cause::CutOff, "the response was cancelled"));
        } else if self.ending.stopped_mid_event {
            self.turn.issues.push(incomplete(Cause::CutOff, "the body stopped in the middle of an event"));
        } else if !self.ending.was_declared_over() {
            self.turn.issues.push(incomplete(Cause::CutOff, "the body stopped before the response ended"));
        } else if self.ending.reason.is_some_and(|reason| reason.extent == Extent::Interrupted) {
            self.turn.issues.push(incomplete(Cause::CutOff, "the provider interrupted the response"));
        } else if finish == FinishReason::None && self.ending.saw_another_choice && self.turn.steps.is_empty()
        {
            self.turn.issues.push(incomplete(Cause::CutOff, "other choices came, but not the one to read"));
        } else if self.ending.hit_token_limit {
            self.warn(
                Code::FinishIrregular,
                "the token limit was hit, although the finish reason does not say so",
            );
        } else if finish == FinishReason::None {
            self.warn(Code::FinishIrregular, "no finish reason came before the last event");
        } else if matches!((finish, has_calls), (FinishReason::Stop, true) | (FinishReason::ToolCalls, false))
        {
            self.warn(Code::FinishIrregular, "the finish reason does not fit the calls that came");
        }
    }
}

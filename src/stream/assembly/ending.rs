//! How a response ends: finish reasons, errors, lost events, and the issues of the whole turn.

use std::collections::HashSet;

use super::Assembler;
use super::calls::{CallRef, Closure};
use crate::gate::{Cause, Code, Issue};
use crate::json::clip;
use crate::predict::CallStatus;
use crate::stream::turn::{Dialect, FinishReason};

/// More than this many unreadable events tell nothing new.
const LOSSES_REPORTED: usize = 20;

/// A finish reason, classified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::stream) struct Reason {
    finish: FinishReason,
    /// Whether the model got to write all that it meant to.
    pub is_clean: bool,
}

impl Reason {
    /// Gateways pass one provider's words through another's format, so one table serves all.
    pub fn of(word: &str) -> Self {
        let (finish, is_clean) = match word.to_ascii_lowercase().as_str() {
            "stop" | "end_turn" | "stop_sequence" | "completed" | "eos" | "eos_token" => {
                (FinishReason::Stop, true)
            }
            "tool_calls" | "tool_call" | "function_call" | "tool_use" => (FinishReason::ToolCalls, true),
            "length"
            | "max_tokens"
            | "max_output_tokens"
            | "model_length"
            | "model_context_window_exceeded" => (FinishReason::Length, false),
            "error"
            | "failed"
            | "malformed_function_call"
            | "malformed_response"
            | "unexpected_tool_call"
            | "too_many_tool_calls" => (FinishReason::Error, false),
            "pause_turn" => (FinishReason::Other, true),
            _ => (FinishReason::Other, false),
        };
        Self { finish, is_clean }
    }
}

#[derive(Debug, Default)]
pub(super) struct Ending {
    /// The last finish reason, until more content shows that it came early.
    reason: Option<Reason>,
    /// Whether any word since the last content named the token limit.
    pub hit_token_limit: bool,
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
        self.terminated || self.reason.is_some()
    }

    pub fn is_clean(&self) -> bool {
        self.was_declared_over()
            && !self.failed
            && !self.hit_token_limit
            && self.reason.is_none_or(|reason| reason.is_clean)
    }
}

impl Assembler {
    #[inline]
    pub(super) fn note_content(&mut self) {
        if self.ending.reason.take().is_some() {
            self.ending.hit_token_limit = false;
            self.warn(Code::FinishIrregular, "more content followed a finish reason");
        }
    }

    pub fn finish_reason(&mut self, word: &str, message: Option<&str>) {
        let reason = Reason::of(word);
        self.effects += 1;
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
        self.ending.hit_token_limit |= Reason::of(word).finish == FinishReason::Length;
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
        let by = match (&self.turn.raw_finish, self.ending.reason) {
            _ if self.ending.hit_token_limit => {
                return (Cause::TokenLimit, "cut off by the token limit".to_owned());
            }
            _ if self.ending.failed => "cut off by the provider's error".to_owned(),
            _ if self.ending.cancelled => "cut off by the caller".to_owned(),
            _ if self.exceeded.is_some() => "cut off by a limit of the reader".to_owned(),
            (Some(word), Some(reason)) if !reason.is_clean => format!("cut off by \"{}\"", clip(word, 80)),
            _ if self.ending.was_declared_over() => {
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

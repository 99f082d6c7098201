//! One reply of the model, and how it ended. A provider's response is one reply, and a framework's
//! stream may hold several.

use super::builder::TurnBuilder;
use crate::gate::{Code, Ending, FinishReason, Issue, Meaning, Order, Reason, Stop};
use crate::json::clip;
use crate::stream::payload::Label;
use crate::stream::turn::StepKind;

const EARLY_REASON: &str = "more content followed a finish reason";
const REFUSAL: &str = "refusal";

#[derive(Clone, Debug, Default)]
pub(super) struct Reply {
    pub label: Label,
    /// How many replies began before it.
    pub number: usize,
    /// The steps of its calls.
    pub calls: Vec<usize>,
    pub first_step: Option<usize>,
    pub last_step: Option<usize>,
    /// Goes up with all content, so that it tells whether any came since an earlier moment.
    pub content: u64,
    pub order: Order,
    pub has_had_its_last_event: bool,
    pub saw_another_choice: bool,
    /// Another reply has begun since its last event, and may have been a second attempt at it.
    pub may_have_been_retried: bool,
    /// The worst reason that stands, its word, and how much content there had been by then.
    reason: Option<(Meaning, String, u64)>,
}

impl Reply {
    /// Whether it has a reason that no content has followed.
    pub fn has_ended(&self) -> bool {
        self.reason.as_ref().is_some_and(|(.., by_then)| *by_then == self.content)
    }

    /// The meaning of the reason so far. A clean one counts only until more content follows.
    pub fn meaning(&self) -> Option<Meaning> {
        let meaning = self.reason.as_ref().map(|(meaning, ..)| *meaning);
        meaning.filter(|&meaning| meaning != Meaning::Clean || self.has_ended())
    }

    /// A reason that content followed gives way to the next, but a disowned turn stays so.
    pub fn add_reason(&mut self, word: &str) {
        let (new, has_ended) = (Reason::of(word).meaning, self.has_ended());
        let stands = |(old, ..): &(Meaning, _, _)| *old == Meaning::Disowned || (has_ended && *old >= new);
        let (meaning, word, _) =
            self.reason.take().filter(stands).unwrap_or_else(|| (new, clip(word, 80).into_owned(), 0));
        self.reason = Some((meaning, word, self.content));
    }
}

impl TurnBuilder {
    pub(super) fn warn_of_an_early_reason(&mut self) {
        if self.reply.reason.is_some() && !self.reply.has_ended() {
            self.warn(Code::FinishIrregular, EARLY_REASON);
        }
    }

    fn reply_has_calls(&self) -> bool {
        self.reply.calls.iter().any(|&step| self.turn.steps[step].kind == StepKind::Call)
    }

    /// How the reply ended, if `stop` ended its reading.
    pub(super) fn ending(&mut self, stop: Option<Stop>) -> Ending {
        self.warn_of_an_early_reason();
        let is_past_its_end = self.reply.has_had_its_last_event && stop <= Some(Stop::Cancelled);
        let stop = if is_past_its_end { Some(Stop::LastEvent) } else { stop };
        match (&self.reply.reason, stop) {
            _ if self.turn.refusal().is_some() && self.reply_has_calls() => {
                Ending::Stopped(Meaning::Disowned, REFUSAL.to_owned())
            }
            (Some((Meaning::Clean, ..)), None | Some(Stop::LastEvent)) if self.reply.has_ended() => {
                Ending::Clean
            }
            (Some((Meaning::Clean, ..)) | None, Some(Stop::LastEvent)) => Ending::Unexplained,
            (Some((Meaning::Clean, ..)) | None, stop) => Ending::Interrupted(stop),
            (Some((meaning, word, _)), _) => Ending::Stopped(*meaning, word.clone()),
        }
    }

    /// Adds the ending's own issue or warning.
    pub(super) fn report_ending(&mut self, ending: &Ending, stop: Option<Stop>) {
        let (has_calls, turn) = (self.reply_has_calls(), &mut self.turn);
        let names_calls = turn.dialect.is_none_or(|dialect| dialect.has_a_reason_for_calls());
        if has_calls && turn.finish == Some(FinishReason::Stop) && !names_calls {
            turn.finish = Some(FinishReason::ToolCalls);
        }
        let detail = match (ending, turn.finish_reason(), has_calls) {
            _ if stop >= Some(Stop::OverLimit) => return,
            // A refusal is an answer, where it takes no call back.
            (Ending::Stopped(_, word), _, false) if word.eq_ignore_ascii_case(REFUSAL) => return,
            (Ending::Stopped(Meaning::TokenLimit, word), ..) => {
                &format!("the response was cut off by the token limit (\"{word}\")")
            }
            (Ending::Stopped(_, word), ..) => {
                &format!("the response ended with \"{word}\", which is not known to be a clean end")
            }
            (Ending::Interrupted(Some(Stop::Cancelled)), ..) => "the response was cancelled",
            (Ending::Interrupted(Some(_)), ..) => "the body stopped in the middle of an event",
            (Ending::Interrupted(None), ..) => "the body stopped before the response ended",
            (Ending::Unexplained, FinishReason::None, _)
                if self.reply.saw_another_choice && turn.steps.is_empty() =>
            {
                "other choices came, but not the one to read"
            }
            (Ending::Unexplained, FinishReason::None, _) => {
                return self.warn(Code::FinishIrregular, "no finish reason came before the last event");
            }
            (_, FinishReason::Stop, true) | (_, FinishReason::ToolCalls, false) if names_calls => {
                return self
                    .warn(Code::FinishIrregular, "the finish reason does not fit the calls that came");
            }
            _ => return,
        };
        let incomplete = Issue::new(Code::StreamIncomplete, "").because(ending.cause().0, detail);
        let issue = ending.disownment().unwrap_or(incomplete);
        if turn.issues.last() != Some(&issue) {
            turn.issues.push(issue);
        }
    }
}

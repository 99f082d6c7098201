//! How a response ended, and what that says of the whole turn.

use super::builder::TurnBuilder;
use super::reason::{Meaning, Reason};
use crate::gate::{Cause, Code, Issue};
use crate::json::clip;
use crate::stream::turn::FinishReason;

pub(super) const EARLY_REASON: &str = "more content followed a finish reason";
const REFUSAL: &str = "refusal";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    /// With a reason that is known to be clean, and nothing after it.
    Clean,
    /// With the dialect's last event, but no reason.
    Unexplained,
    /// With this word, which says that the model was stopped.
    Stopped(Meaning, String),
    /// The reading stopped first. With `None`, the body just had no more events.
    Interrupted(Option<Stop>),
}

/// What ends the reading. A later variant outranks an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::stream) enum Stop {
    LastEvent,
    MidEvent,
    Cancelled,
    /// From here on, it has an issue of its own.
    OverLimit,
    LateContent,
    NothingRead,
    Failed,
}

impl Ending {
    pub fn is_normal(&self) -> bool {
        matches!(self, Self::Clean | Self::Unexplained)
    }

    /// The issue of a call whose arguments went no further. `when` ends its sentence.
    pub fn cut_off(&self, code: Code, when: &str) -> Issue {
        let (cause, by) = self.cause();
        Issue::new(code, "").because(cause, format!("{by} {when}"))
    }

    /// Adds what cut a text off to the parser's issue with it.
    pub fn explain(&self, issue: &Issue) -> Issue {
        match (issue.cause(), issue.offset(), self.cause()) {
            (Some(Cause::CutOff), Some(len), (cause, by)) => {
                issue.clone().because(cause, format!("{by} after {len} bytes"))
            }
            _ => issue.clone(),
        }
    }

    pub fn cause(&self) -> (Cause, String) {
        let by = match self {
            Self::Stopped(Meaning::TokenLimit, _) => {
                return (Cause::TokenLimit, "cut off by the token limit".to_owned());
            }
            Self::Stopped(_, word) => return (Cause::CutOff, format!("cut off by \"{word}\"")),
            Self::Clean => "cut off, although the response ended normally,",
            Self::Interrupted(Some(Stop::Failed)) => "cut off by the provider's error",
            Self::Interrupted(Some(Stop::Cancelled)) => "cut off by the caller",
            Self::Interrupted(Some(Stop::OverLimit)) => "cut off by a limit of the reader",
            Self::Interrupted(_) | Self::Unexplained => "cut off by the end of the stream",
        };
        (Cause::CutOff, by.to_owned())
    }

    pub fn disownment(&self) -> Option<Issue> {
        let Self::Stopped(Meaning::Disowned, word) = self else { return None };
        Some(Issue::new(Code::TurnDisowned, format!("the provider took the turn back with \"{word}\"")))
    }
}

/// What has come so far that bears on the ending.
#[derive(Debug, Default)]
pub(super) struct Signs {
    /// The worst reason that stands, its word, and how much content there had been by then.
    reason: Option<(Meaning, String, u64)>,
    pub stop: Option<Stop>,
    pub saw_another_choice: bool,
}

impl Signs {
    /// Whether more content has followed the reason.
    pub fn is_superseded(&self, content: u64) -> bool {
        self.reason.as_ref().is_some_and(|(.., by_then)| *by_then != content)
    }

    /// The meaning of the reason so far. A clean one counts only until more content follows.
    pub fn meaning(&self, content: u64) -> Option<Meaning> {
        let meaning = self.reason.as_ref().map(|(meaning, ..)| *meaning);
        meaning.filter(|&meaning| meaning != Meaning::Clean || !self.is_superseded(content))
    }

    /// A reason that content followed gives way to the next, but a disowned turn stays so.
    pub fn add_reason(&mut self, word: &str, content: u64) -> Reason {
        let reason = Reason::of(word);
        let stands = |(meaning, _, by_then): &(Meaning, String, u64)| {
            *meaning == Meaning::Disowned || (*by_then == content && *meaning >= reason.meaning)
        };
        let standing = self.reason.take().filter(stands).map(|(meaning, word, _)| (meaning, word, content));
        self.reason = standing.or_else(|| Some((reason.meaning, clip(word, 80).into_owned(), content)));
        reason
    }

    pub fn ending(&mut self, builder: &mut TurnBuilder) -> Ending {
        self.stop = self.stop.max(builder.exceeded.as_ref().map(|_| Stop::OverLimit));
        let is_early = self.is_superseded(builder.content);
        if is_early {
            builder.warn(Code::FinishIrregular, EARLY_REASON);
        }
        let has_refused_calls = builder.turn.refusal().is_some() && builder.turn.calls().next().is_some();
        match (&self.reason, self.stop) {
            _ if has_refused_calls => Ending::Stopped(Meaning::Disowned, REFUSAL.to_owned()),
            (Some((Meaning::Clean, ..)), None | Some(Stop::LastEvent)) if !is_early => Ending::Clean,
            (Some((Meaning::Clean, ..)) | None, Some(Stop::LastEvent)) => Ending::Unexplained,
            (Some((Meaning::Clean, ..)) | None, stop) => Ending::Interrupted(stop),
            (Some((meaning, word, _)), _) => Ending::Stopped(*meaning, word.clone()),
        }
    }

    /// Adds the ending's own issue or warning.
    pub fn report(&self, ending: &Ending, builder: &mut TurnBuilder) {
        let turn = &mut builder.turn;
        let has_calls = turn.calls().next().is_some();
        if has_calls
            && turn.finish == Some(FinishReason::Stop)
            && turn.dialect.is_some_and(|dialect| !dialect.has_a_reason_for_calls())
        {
            turn.finish = Some(FinishReason::ToolCalls);
        }
        let incomplete =
            |detail: &str| Issue::new(Code::StreamIncomplete, "").because(ending.cause().0, detail);
        let issue = match (ending, turn.finish_reason()) {
            _ if self.stop >= Some(Stop::OverLimit) => None,
            // A refusal is an answer, where it takes no call back.
            (Ending::Stopped(_, word), _) if word.eq_ignore_ascii_case(REFUSAL) && !has_calls => None,
            (Ending::Stopped(Meaning::Disowned, _), _) => ending.disownment(),
            (Ending::Stopped(Meaning::TokenLimit, word), _) => {
                Some(incomplete(&format!("the response was cut off by the token limit (\"{word}\")")))
            }
            (Ending::Stopped(_, word), _) => Some(incomplete(&format!(
                "the response ended with \"{word}\", which is not known to be a clean end"
            ))),
            (Ending::Interrupted(Some(Stop::Cancelled)), _) => Some(incomplete("the response was cancelled")),
            (Ending::Interrupted(Some(_)), _) => {
                Some(incomplete("the body stopped in the middle of an event"))
            }
            (Ending::Interrupted(None), _) => Some(incomplete("the body stopped before the response ended")),
            (Ending::Unexplained, FinishReason::None) if self.saw_another_choice && turn.steps.is_empty() => {
                Some(incomplete("other choices came, but not the one to read"))
            }
            (_, FinishReason::None) => {
                return builder.warn(Code::FinishIrregular, "no finish reason came before the last event");
            }
            (_, finish)
                if matches!(
                    (finish, has_calls),
                    (FinishReason::Stop, true) | (FinishReason::ToolCalls, false)
                ) =>
            {
                return builder
                    .warn(Code::FinishIrregular, "the finish reason does not fit the calls that came");
            }
            _ => None,
        };
        issue.into_iter().for_each(|issue| turn.issues.push(issue));
    }
}

//! How a response ended.

use super::code::{Cause, Code};
use super::issue::Issue;
use super::reason::{Meaning, Reason};
use crate::json::clip;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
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
pub(crate) enum Stop {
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
    /// The ending of a response of which only the finish reason is known.
    pub fn of(word: Option<&str>) -> Self {
        match word.map(str::trim).filter(|word| !word.is_empty()) {
            None => Self::Interrupted(None),
            Some(word) if Reason::of(word).is_clean() => Self::Clean,
            Some(word) => Self::Stopped(Reason::of(word).meaning, clip(word, 80).into_owned()),
        }
    }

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

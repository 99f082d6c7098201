//! A call as its user reads it.

use std::sync::LazyLock;

use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::gate::{Issue, Issues, named};
use crate::json::{Document, Partial};

named! {
    /// How far a [`ToolCall`] has come.
    CallStatus {
        /// Its arguments are not yet known to be over.
        Streaming = "streaming",
        /// It is whole, and waits for the findings of your validator.
        Pending = "pending",
        /// It is whole and valid.
        Ready = "ready",
        /// It must not be run.
        Refused = "refused",
    }
}

/// A tool call. [`arguments`](Self::arguments) gives a value only when it may be run.
///
/// It serializes as an entry of `calls` in the report of `jsofar gate`.
#[derive(Clone, Debug, Default)]
pub struct ToolCall {
    pub(crate) step: usize,
    /// Its place among the calls of its kind, whatever index the provider sent.
    pub(crate) index: usize,
    pub(crate) id: String,
    /// The id as the provider sent it.
    pub(crate) own_id: Option<String>,
    pub(crate) name: String,
    pub(crate) namespace: Option<String>,
    pub(crate) raw: String,
    pub(crate) verdict: Option<Issue>,
    /// Only `drafts::life` moves it.
    pub(super) life: Life,
}

#[derive(Clone, Debug, Default)]
pub(super) enum Life {
    #[default]
    Streaming,
    Pending(Whole),
    Ready(Whole),
    Refused(Issues),
}

/// Arguments that have passed the core's own checks.
#[derive(Clone, Debug)]
pub(crate) struct Whole {
    pub value: Document,
    /// The value as it streamed. The state keeps its digits, so that nothing there is replaced.
    pub shown: Document,
    /// Their strict JSON, unless that is the call's raw text.
    pub text: Option<String>,
}

impl ToolCall {
    pub(crate) fn new(step: usize, index: usize, id: String) -> Self {
        Self { step, index, id, ..Self::default() }
    }

    /// Its place among the steps of its turn, or among the calls that its predictor has started.
    pub fn step(&self) -> usize {
        self.step
    }

    /// The id to answer. Where the provider sent none, it derives from the response and the step.
    /// Where an earlier call has the same one, it ends in the step, except in a framework's stream.
    /// In a predictor, it is the call's key.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub(crate) fn own_id(&self) -> Option<&str> {
        self.own_id.as_deref()
    }

    /// The tool's name; empty if none came.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The Responses namespace or the Anthropic toolset of its tool, if the provider gave one.
    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    /// How far it has come.
    #[inline]
    pub fn status(&self) -> CallStatus {
        match self.life {
            Life::Streaming => CallStatus::Streaming,
            Life::Pending(_) => CallStatus::Pending,
            Life::Ready(_) => CallStatus::Ready,
            Life::Refused(_) => CallStatus::Refused,
        }
    }

    /// Whether the user said no to it.
    #[cfg(feature = "reader")]
    pub(crate) fn is_declined(&self) -> bool {
        self.issues().first().is_some_and(|issue| issue.code() == crate::gate::Code::CallDeclined)
    }

    /// Whether it is ready or refused.
    #[inline]
    pub(crate) fn is_decided(&self) -> bool {
        matches!(self.life, Life::Ready(_) | Life::Refused(_))
    }

    pub(crate) fn whole(&self) -> Option<&Whole> {
        if let Life::Pending(whole) | Life::Ready(whole) = &self.life { Some(whole) } else { None }
    }

    /// The arguments to run it with; `None` unless it is [`CallStatus::Ready`]. That speaks of this
    /// call alone: its turn may have other issues.
    pub fn arguments(&self) -> Option<Partial<'_>> {
        if let Life::Ready(whole) = &self.life { Some(whole.value.value()) } else { None }
    }

    /// For a call that is pending or ready, strict JSON text; otherwise what has arrived.
    pub fn arguments_text(&self) -> &str {
        self.whole().and_then(|whole| whole.text.as_deref()).unwrap_or(&self.raw)
    }

    /// The text as it arrived; where the provider replaced it, the latest one.
    pub fn raw_arguments(&self) -> &str {
        &self.raw
    }

    /// Why it was refused.
    pub fn issues(&self) -> &Issues {
        static NONE: LazyLock<Issues> = LazyLock::new(Issues::default);
        if let Life::Refused(issues) = &self.life { issues } else { &NONE }
    }

    /// Gives each of its issues the call's place in its turn.
    pub(crate) fn number_its_issues(&mut self) {
        if let Life::Refused(issues) = &mut self.life {
            *issues = issues.iter().map(|issue| issue.clone().numbered(self.index)).collect();
        }
    }

    /// While it streams, the first reason for which its text so far is certain to be refused.
    pub fn verdict(&self) -> Option<&Issue> {
        self.verdict.as_ref()
    }
}

impl Serialize for ToolCall {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut entry = serializer.serialize_map(None)?;
        entry.serialize_entry("index", &self.index)?;
        entry.serialize_entry("id", &self.id)?;
        entry.serialize_entry("name", &self.name)?;
        if let Some(namespace) = &self.namespace {
            entry.serialize_entry("namespace", namespace)?;
        }
        entry.serialize_entry("arguments", self.arguments_text())?;
        entry.serialize_entry("valid", &self.arguments().is_some())?;
        entry.end()
    }
}

#[cfg(feature = "schemars")]
impl<T: schemars::JsonSchema + serde::de::DeserializeOwned> crate::gate::Tool<T> {
    /// The arguments to run a call with; `None` unless it is a ready call of this tool, and fits it.
    pub fn arguments(&self, call: &ToolCall) -> Option<T> {
        self.read(call.arguments().filter(|_| call.name == self.name())?)
    }
}

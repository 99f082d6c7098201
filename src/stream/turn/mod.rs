//! The ordered record of one response.

mod answer;
mod parts;
mod refused;
mod report;
mod sendable;
mod step;

use serde::Serialize;

pub use answer::Answer;
pub(super) use step::FreeForm;
pub use step::{Step, StepKind};

pub(super) use parts::{Content, Part, Parts, by_position, on_one_line};
pub(super) use refused::Refused;
pub(crate) use sendable::failure_json;
pub(super) use sendable::{Answered, Asked, Image};

use super::dialect_name::Dialect;
use crate::gate::{FinishReason, Issue, Issues};
use crate::journal::{Journal, Version};
use crate::predict::{CallStatus, ToolCall};

/// The tokens that a response used, as its provider counted them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Usage {
    pub(crate) input_tokens: u64,
    pub(crate) output_tokens: u64,
}

impl Usage {
    /// The tokens of the request, cached ones included.
    pub fn input_tokens(self) -> u64 {
        self.input_tokens
    }

    /// The tokens of the response, thinking included.
    pub fn output_tokens(self) -> u64 {
        self.output_tokens
    }

    /// Providers send running totals, and a later one may leave the cached tokens out.
    pub(super) fn update(&mut self, input: Option<u64>, output: Option<u64>) {
        self.input_tokens = self.input_tokens.max(input.unwrap_or(0));
        self.output_tokens = output.filter(|&count| count > 0).unwrap_or(self.output_tokens);
    }
}

impl std::ops::Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
        }
    }
}

/// One response: its thinking, text and calls in order, and what was wrong with it.
///
/// It serializes as the report that `jsofar gate` prints.
#[derive(Clone, Debug)]
pub struct Turn {
    pub(super) dialect: Option<Dialect>,
    pub(super) id: Option<String>,
    pub(super) steps: Vec<Step>,
    /// The steps that are calls: in the order of their arrival, and at the end in the provider's.
    pub(super) call_steps: Vec<usize>,
    pub(super) parts: Parts,
    pub(super) answer: Option<Answer>,
    pub(super) refusal: String,
    /// The server uses that field for thinking, and so takes it back.
    pub(super) has_reasoning_content: bool,
    pub(super) is_in_camel_case: bool,
    pub(super) usage: Option<Usage>,
    pub(super) finish: Option<FinishReason>,
    pub(super) raw_finish: Option<String>,
    pub(super) is_paused: bool,
    pub(super) issues: Issues,
    pub(super) warnings: Vec<Issue>,
    pub(super) is_over: bool,
    /// Whether the body has ended too, so that not even an issue can follow.
    pub(super) is_final: bool,
    pub(super) journal: Journal,
}

impl Turn {
    pub(super) fn new() -> Self {
        Self {
            dialect: None,
            id: None,
            steps: Vec::new(),
            call_steps: Vec::new(),
            parts: Parts::default(),
            answer: None,
            refusal: String::new(),
            has_reasoning_content: false,
            is_in_camel_case: false,
            usage: None,
            finish: None,
            raw_finish: None,
            is_paused: false,
            issues: Issues::default(),
            warnings: Vec::new(),
            is_over: false,
            is_final: false,
            journal: Journal::default(),
        }
    }

    /// The wire format, once it is named or detected.
    pub fn dialect(&self) -> Option<Dialect> {
        self.dialect
    }

    /// The provider's id for the message.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// All steps in order.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The calls that are the client's to run, valid or not, in the provider's order.
    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.call_steps_of(StepKind::Call).filter_map(Step::call)
    }

    /// The calls that the provider runs itself. They are never predicted or checked against tools.
    pub fn provider_calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.call_steps_of(StepKind::ProviderCall).filter_map(Step::call)
    }

    /// All text steps, joined.
    pub fn text(&self) -> String {
        self.steps_of(StepKind::Text).map(Step::content).collect()
    }

    /// All thinking steps, joined.
    pub fn thinking(&self) -> String {
        self.steps_of(StepKind::Thinking).map(Step::content).collect()
    }

    /// The JSON answer, for a reader [`with_answer`](crate::Reader::with_answer). It is `None` until one
    /// begins, and stays so in a turn that only calls tools.
    pub fn answer(&self) -> Option<&Answer> {
        self.answer.as_ref()
    }

    /// The model's refusal, which is no part of the text.
    pub fn refusal(&self) -> Option<&str> {
        Some(self.refusal.as_str()).filter(|refusal| !refusal.is_empty())
    }

    /// The tokens used, if the provider said.
    pub fn usage(&self) -> Option<Usage> {
        self.usage
    }

    /// Why it ended.
    pub fn finish_reason(&self) -> FinishReason {
        self.finish.unwrap_or(FinishReason::None)
    }

    /// The last finish reason, in the provider's own word.
    pub fn raw_finish_reason(&self) -> Option<&str> {
        self.raw_finish.as_deref()
    }

    /// Whether the provider paused the model before it was done, as with Anthropic's `pause_turn`. Send the
    /// [`history`](Self::history) back to let it go on. Whole calls are ready, but no text is the answer yet.
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// Everything wrong with the turn or with any of its calls. Calls add theirs at the end.
    ///
    /// An issue of the whole turn, such as the wrong number of calls, refuses no call that is whole
    /// and valid itself. To run all of a turn or none of it, check that this is empty.
    pub fn issues(&self) -> &Issues {
        &self.issues
    }

    /// The quirks that had to be interpreted.
    pub fn warnings(&self) -> &[Issue] {
        &self.warnings
    }

    /// Whether the response has ended, so that no call is streaming.
    pub fn is_over(&self) -> bool {
        self.is_over
    }

    fn steps_of(&self, kind: StepKind) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(move |step| step.kind == kind)
    }

    fn call_steps_of(&self, kind: StepKind) -> impl Iterator<Item = &Step> {
        self.call_steps.iter().map(|&step| &self.steps[step]).filter(move |step| step.kind == kind)
    }

    /// Whether the body has ended and no validator is awaited, so that nothing more can happen.
    pub(crate) fn is_final(&self) -> bool {
        let calls = || self.calls().chain(self.answer.as_ref().map(|answer| &answer.0));
        self.is_final && calls().all(|call| call.status() != CallStatus::Pending)
    }

    /// Whether `seen` is a moment of this turn, and not of another.
    pub(crate) fn continues(&self, seen: Version) -> bool {
        self.journal.owns(seen)
    }

    /// The steps that changed after `seen`, in order. It moves `seen` to now.
    pub(crate) fn changed_steps(&self, seen: &mut Version) -> impl Iterator<Item = &Step> + use<'_> {
        let mut changed: smallvec::SmallVec<[usize; 4]> = self.journal.since(*seen).collect();
        changed.sort_unstable();
        *seen = self.journal.now();
        changed.into_iter().filter_map(|index| self.steps.get(index))
    }
}

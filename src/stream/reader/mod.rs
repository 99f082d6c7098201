//! The way in for the raw bytes of a response.

mod ending;
mod showing;
mod verdicts;

use std::sync::Arc;

use super::assembly::{Assembly, Growth};
use super::dialect_name::Dialect;
use super::pipeline::Pipeline;
use super::turn::Turn;
use crate::gate::{Issue, Validator};
use crate::json::{Document, Partial};
use crate::options::Options;
use crate::predict::{Drafts, Mapping, State, StateError, ToolCall};

/// Reads one response of any provider, or one stream of a framework, into a [`Turn`] and predicted [`State`]. It does no I/O.
///
/// Calls are released when the response ends, or sooner [on request](Self::with_early_release). A clone goes
/// on by itself: to a mark or an encoder of the original's, it is another response.
///
/// ```
/// let mut reader = jsofar::Reader::new();
/// reader.push_event(r#"{"choices": [{"delta": {"tool_calls": [
///     {"index": 0, "id": "a", "function": {"name": "note", "arguments": "{\"text\": \"Hel"}}]}}]}"#)?;
/// assert_eq!(reader.state().to_string(), r#"{"note":{"text":"Hel"}}"#);
///
/// reader.push("data: {\"choices\": [{\"delta\": {}, \"finish_reason\": \"length\"}]}\n\n")?;
/// let turn = reader.finish();
/// assert!(turn.calls().all(|call| call.arguments().is_none()));
/// assert_eq!(turn.issues()[0].detail(), "cut off by the token limit after 13 bytes");
/// assert_eq!(reader.state().to_string(), "{}");
/// # Ok::<(), jsofar::Issue>(())
/// ```
#[derive(Clone, Debug)]
pub struct Reader {
    pub(super) pipeline: Pipeline,
    /// A break ends the turn, which cannot be undone. So one that can be resumed leaves this behind.
    before_the_break: Option<Box<Pipeline>>,
}

impl Reader {
    /// A reader with the default options, that detects the dialect, and puts each call under its tool's name.
    pub fn new() -> Self {
        Self::with_options(Options::new())
    }

    /// A reader with the given limits and leniencies.
    pub fn with_options(options: Options) -> Self {
        Self { pipeline: Pipeline::new(options), before_the_break: None }
    }

    pub(super) fn drafts(&mut self) -> &mut Drafts {
        &mut self.pipeline.assembly.builder.drafts
    }

    /// What the caller says holds whether or not the response is resumed.
    fn tell<T>(&mut self, say: impl Fn(&mut Assembly) -> T) -> T {
        if let Some(before) = &mut self.before_the_break {
            say(&mut before.assembly);
        }
        say(&mut self.pipeline.assembly)
    }

    /// Reads this dialect instead of detecting one.
    #[must_use]
    pub fn with_dialect(mut self, dialect: Dialect) -> Self {
        (self.pipeline.decoder.named_dialect, self.pipeline.assembly.builder.turn.dialect) =
            (Some(dialect), Some(dialect));
        self
    }

    /// Reads this choice or candidate instead of the first.
    #[must_use]
    pub fn with_choice(mut self, index: u64) -> Self {
        self.pipeline.decoder.choice = index;
        self
    }

    /// Says which state key shows which argument.
    #[must_use]
    pub fn with_mapping(mut self, mapping: Mapping) -> Self {
        self.drafts().mapping = mapping;
        self
    }

    /// Checks each call against the declared tools: early while it streams, and in full at its end.
    #[cfg(feature = "schema")]
    #[must_use]
    pub fn with_tools(mut self, tools: crate::gate::Tools) -> Self {
        self.drafts().checks.declare(tools);
        self
    }

    /// Refuses the calls of any other tool.
    /// A named tool that `with_tools` declares too is still held to its schema.
    #[must_use]
    pub fn with_tool_names(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.drafts().checks.declare_names(names);
        self
    }

    /// Asks `validator` about each whole call of this tool. The call is ready only if it finds nothing.
    #[must_use]
    pub fn with_validator(
        mut self,
        tool: impl Into<String>,
        validator: impl Fn(Partial<'_>) -> Vec<Issue> + Send + Sync + 'static,
    ) -> Self {
        self.drafts().checks.validators.insert(tool.into(), Validator::Closure(Arc::new(validator)));
        self
    }

    /// Leaves each whole call of these tools pending, for a validator that cannot answer at once. Take it
    /// from [`next_pending`](Self::next_pending), and give the findings to [`validate`](Self::validate).
    #[must_use]
    pub fn with_pending(mut self, tools: impl IntoIterator<Item: Into<String>>) -> Self {
        self.drafts().checks.validate_later(tools);
        self
    }

    /// As [`with_pending`](Self::with_pending), for the answer.
    #[doc(hidden)]
    #[must_use]
    pub fn with_pending_answer(mut self) -> Self {
        self.pipeline.assembly.prose.answer_finder();
        self.drafts().checks.answer_validator = Some(Validator::Later);
        self
    }

    /// Reports [`Code::CallCountMismatch`](crate::Code::CallCountMismatch) unless the turn has this
    /// many client-run calls.
    #[must_use]
    pub fn with_expected_calls(mut self, count: usize) -> Self {
        self.pipeline.assembly.expected_calls = Some(count);
        self
    }

    /// Turns warnings into issues, so that a call with a warning is refused.
    #[must_use]
    pub fn with_strict(mut self, strict: bool) -> Self {
        self.pipeline.assembly.builder.strict = strict;
        self
    }

    /// Reads a `<think>`, `<thinking>` or `<thought>` block at the start of the text as thinking, for servers
    /// that leave it there. So is all before a closing tag that nothing opened, unless the tag is in a JSON
    /// string: a step that was text until then becomes thinking.
    #[must_use]
    pub fn with_think_tags(mut self, think_tags: bool) -> Self {
        self.pipeline.assembly.prose.read_think_tags(think_tags);
        self
    }

    /// Releases a call as soon as the model has moved on from it, so that its tool can run while the
    /// next call streams.
    ///
    /// If the rest of the response contradicts it after all, the call becomes refused with
    /// [`Code::ReleasedTooEarly`](crate::Code::ReleasedTooEarly), and its keys roll back.
    #[must_use]
    pub fn with_early_release(mut self, early: bool) -> Self {
        self.pipeline.assembly.early = early.then(Default::default);
        self
    }

    /// Says that the request began the reply with this text, such as `{`, so that the response goes on from
    /// it. It counts towards the answer and think tags, and is no part of the turn's text or history.
    #[must_use]
    pub fn with_prefill(mut self, text: impl Into<String>) -> Self {
        self.pipeline.assembly.prose.prefill = text.into();
        self
    }

    /// Reads the model's last word as one JSON value, the [`Answer`](crate::Answer), and predicts it under
    /// this state key. The value is all of that text, its one JSON code fence, or the one object or array
    /// that it ends with.
    #[must_use]
    pub fn with_answer(mut self, key: impl Into<String>) -> Self {
        self.pipeline.assembly.prose.answer_finder().key = key.into();
        self
    }

    /// Checks the answer against a schema: early while it streams, and in full at its end. Unless
    /// [`with_answer`](Self::with_answer) names another, its state key is `answer`.
    #[cfg(feature = "schema")]
    #[must_use]
    pub fn with_answer_schema(mut self, schema: crate::gate::Schema) -> Self {
        self.pipeline.assembly.prose.answer_finder();
        self.drafts().checks.answer_schema = Some(Arc::new(schema));
        self
    }

    /// As [`Predictor::set_base`](crate::Predictor::set_base).
    ///
    /// # Errors
    ///
    /// If `state` is not an object.
    pub fn set_base(&mut self, state: &Document) -> Result<(), StateError> {
        self.tell(|assembly| assembly.builder.drafts.set_base(state))
    }

    /// As [`Predictor::set_base_key`](crate::Predictor::set_base_key).
    pub fn set_base_key(&mut self, key: &str, value: Option<&Document>) {
        self.tell(|assembly| assembly.builder.drafts.set_base_key(key, value));
    }

    /// Reads the next bytes of the body, cut anywhere: SSE, JSON Lines, AWS's binary frames, or a whole
    /// JSON response.
    ///
    /// # Errors
    ///
    /// Only past a limit that ends the reading. The turn is then over, and every later push fails
    /// alike. All other faults go into [`Turn::issues`].
    pub fn push(&mut self, bytes: impl AsRef<[u8]>) -> Result<(), Issue> {
        self.pipeline.push(bytes.as_ref());
        self.outcome()
    }

    /// Reads one event's payload, from a client that has done the framing. An AWS SDK's event is
    /// `{"<its type>": payload}`, with any bytes in base64.
    ///
    /// # Errors
    ///
    /// As [`push`](Self::push).
    pub fn push_event(&mut self, payload: &str) -> Result<(), Issue> {
        self.pipeline.push_event(payload);
        self.outcome()
    }

    #[inline]
    /// Whether a framework's stream mode of this name can matter, so that a host need not write the others as JSON.
    #[doc(hidden)]
    pub fn opens_envelope(name: &str) -> bool {
        super::envelope::may_hold_an_event(name)
    }

    fn outcome(&self) -> Result<(), Issue> {
        self.pipeline.assembly.builder.exceeded.as_ref().map_or(Ok(()), |issue| Err(issue.clone()))
    }

    /// The turn so far. O(1).
    pub fn turn(&self) -> &Turn {
        &self.pipeline.assembly.builder.turn
    }

    /// The base state with the calls laid over it. O(1).
    #[inline]
    pub fn state(&self) -> State<'_> {
        self.pipeline.assembly.builder.drafts.state()
    }

    /// The arguments so far of the call at this [`step`](crate::ToolCall::step), to show but never to
    /// run; `None` if the step is no call.
    pub fn arguments_so_far(&self, step: usize) -> Option<Partial<'_>> {
        Some(self.pipeline.assembly.builder.growth(step)?.0.arguments_so_far())
    }

    #[inline]
    pub(crate) fn growth(&self, call: &ToolCall) -> Growth {
        self.pipeline.assembly.builder.growth(call.step).map(|(_, growth)| growth).unwrap_or_default()
    }

    /// How many payloads skipped decoding, so that tests can prove that the fast path ran.
    #[cfg(feature = "testing")]
    #[doc(hidden)]
    pub fn repeated_payloads(&self) -> usize {
        self.pipeline.decoder.repeats
    }

    /// From now on, what follows the response's last event is not read, however the body is cut.
    #[cfg(feature = "futures")]
    pub(crate) fn stop_at_the_last_event(&mut self) {
        self.pipeline.stops_at_the_last_event = true;
    }
}

impl Default for Reader {
    fn default() -> Self {
        Self::new()
    }
}

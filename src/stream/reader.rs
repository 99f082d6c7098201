//! The way in for the raw bytes of a response.

use super::assembly::{Assembly, TurnBuilder};
use super::decoder::Decoder;
use super::dialect::Dialect;
use super::event::{Event, Sink};
use super::framing::{EventTooLarge, Frame, Framer};
use super::resumption::{ResumePoint, Resumption};
use super::turn::Turn;
use super::unknown_call::UnknownCall;
use crate::gate::{Code, Issue, Stop};
use crate::json::{Document, Partial};
use crate::options::Options;
use crate::predict::{Mapping, State, StateError};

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
    framer: Framer,
    resumption: Resumption,
    decoder: Decoder,
    assembly: Assembly,
    /// Whether what follows the response's last event is left unread.
    stops_at_the_last_event: bool,
}

impl Reader {
    /// A reader with the default options, that detects the dialect, and puts each call under its tool's name.
    pub fn new() -> Self {
        Self::with_options(Options::new())
    }

    /// A reader with the given limits and leniencies.
    pub fn with_options(options: Options) -> Self {
        Self {
            framer: Framer::new(options.max_event_bytes),
            resumption: Resumption::new(options.max_turn_bytes),
            decoder: Decoder::new(options.max_values),
            assembly: Assembly::new(options),
            stops_at_the_last_event: false,
        }
    }

    /// Reads this dialect instead of detecting one.
    #[must_use]
    pub fn with_dialect(mut self, dialect: Dialect) -> Self {
        (self.decoder.named_dialect, self.assembly.builder.turn.dialect) = (Some(dialect), Some(dialect));
        self
    }

    /// Reads this choice or candidate instead of the first.
    #[must_use]
    pub fn with_choice(mut self, index: u64) -> Self {
        self.decoder.choice = index;
        self
    }

    /// Says which state key shows which argument.
    #[must_use]
    pub fn with_mapping(mut self, mapping: Mapping) -> Self {
        self.assembly.builder.predictor = self.assembly.builder.predictor.with_mapping(mapping);
        self
    }

    /// Checks each call against the declared tools: early while it streams, and in full at its end.
    #[cfg(feature = "schema")]
    #[must_use]
    pub fn with_tools(mut self, tools: crate::gate::Tools) -> Self {
        self.assembly.builder.predictor = self.assembly.builder.predictor.with_tools(tools);
        self
    }

    /// Refuses the calls of any other tool, for a caller who checks the arguments and [refuses](Self::refuse)
    /// without JSON Schema. A named tool that `with_tools` declares too is still held to its schema.
    #[must_use]
    pub fn with_tool_names(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.assembly.builder.predictor = self.assembly.builder.predictor.with_tool_names(names);
        self
    }

    /// Reports [`Code::CallCountMismatch`] unless the turn has this
    /// many client-run calls.
    #[must_use]
    pub fn with_expected_calls(mut self, count: usize) -> Self {
        self.assembly.expected_calls = Some(count);
        self
    }

    /// Turns warnings into issues, so that a call with a warning is refused.
    #[must_use]
    pub fn with_strict(mut self, strict: bool) -> Self {
        self.assembly.builder.strict = strict;
        self
    }

    /// Reads a `<think>`, `<thinking>` or `<thought>` block at the start of the text as thinking, for servers
    /// that leave it there. So is all before a closing tag that nothing opened, unless the tag is in a JSON
    /// string: a step that was text until then becomes thinking.
    #[must_use]
    pub fn with_think_tags(mut self, think_tags: bool) -> Self {
        self.assembly.prose.read_think_tags(think_tags);
        self
    }

    /// Releases a call as soon as the model has moved on from it, so that its tool can run while the
    /// next call streams.
    ///
    /// If the rest of the response contradicts it after all, the call becomes refused with
    /// [`Code::ReleasedTooEarly`], and its keys roll back.
    #[must_use]
    pub fn with_early_release(mut self, early: bool) -> Self {
        self.assembly.early = early.then(Default::default);
        self
    }

    /// Says that the request began the reply with this text, such as `{`, so that the response goes on from
    /// it. It counts towards the answer and think tags, and is no part of the turn's text or history.
    #[must_use]
    pub fn with_prefill(mut self, text: impl Into<String>) -> Self {
        self.assembly.prose.prefill = text.into();
        self
    }

    /// Reads the model's last word as one JSON value, the [`Answer`](crate::Answer), and predicts it under
    /// this state key. The value is all of that text, its one JSON code fence, or the one object or array
    /// that it ends with.
    #[must_use]
    pub fn with_answer(mut self, key: impl Into<String>) -> Self {
        self.assembly.prose.answer_finder().key = key.into();
        self
    }

    /// Checks the answer against a schema: early while it streams, and in full at its end. Unless
    /// [`with_answer`](Self::with_answer) names another, its state key is `answer`.
    #[cfg(feature = "schema")]
    #[must_use]
    pub fn with_answer_schema(mut self, schema: crate::gate::Schema) -> Self {
        self.assembly.prose.answer_finder().judge = Some(std::sync::Arc::new(schema));
        self
    }

    /// As [`Predictor::set_base`](crate::Predictor::set_base).
    ///
    /// # Errors
    ///
    /// If `state` is not an object.
    pub fn set_base(&mut self, state: &Document) -> Result<(), StateError> {
        self.assembly.builder.predictor.set_base(state).map(drop)
    }

    /// As [`Predictor::set_base_key`](crate::Predictor::set_base_key).
    pub fn set_base_key(&mut self, key: &str, value: Option<&Document>) {
        self.assembly.builder.predictor.set_base_key(key, value);
    }

    /// Reads the next bytes of the body, cut anywhere: SSE, JSON Lines, AWS's binary frames, or a whole
    /// JSON response.
    ///
    /// # Errors
    ///
    /// Only past a limit that ends the reading. The turn is then over, and every later push fails
    /// alike. All other faults go into [`Turn::issues`].
    pub fn push(&mut self, bytes: impl AsRef<[u8]>) -> Result<(), Issue> {
        self.push_slice(bytes.as_ref())
    }

    fn push_slice(&mut self, bytes: &[u8]) -> Result<(), Issue> {
        if self.accepts_more() {
            self.decoder.note_body(bytes);
            let (framer, mut read) = self.stages();
            let framed = framer.push(bytes, &mut read);
            drop(read);
            self.check_size(framed);
        }
        self.outcome()
    }

    /// The framer, and what takes each of its frames through the later stages.
    #[inline]
    fn stages(&mut self) -> (&mut Framer, impl FnMut(Frame<'_>)) {
        let Self { framer, resumption, decoder, assembly, stops_at_the_last_event } = self;
        (framer, move |frame| {
            if is_listening(assembly, *stops_at_the_last_event) && resumption.admits(frame, assembly) {
                decoder.read(frame, assembly);
            }
        })
    }

    /// Reads one event's payload, from a client that has done the framing. An AWS SDK's event is
    /// `{"<its type>": payload}`, with any bytes in base64.
    ///
    /// # Errors
    ///
    /// As [`push`](Self::push).
    pub fn push_event(&mut self, payload: &str) -> Result<(), Issue> {
        if self.accepts_more() {
            self.decoder.note_body(payload.as_bytes());
            let (framer, mut read) = self.stages();
            let framed = framer.push_event(payload.as_bytes(), &mut read);
            drop(read);
            self.check_size(framed);
        }
        self.outcome()
    }

    #[inline]
    fn accepts_more(&self) -> bool {
        is_listening(&self.assembly, self.stops_at_the_last_event)
    }

    #[inline]
    fn check_size(&mut self, framed: Result<(), EventTooLarge>) {
        if framed.is_err() && self.accepts_more() {
            let limit = self.assembly.builder.options.max_event_bytes;
            let detail = format!("an event is over the limit of {limit} bytes (max_event_bytes)");
            self.assembly.builder.exceed(detail);
            self.assembly.end();
        }
    }

    fn outcome(&self) -> Result<(), Issue> {
        self.assembly.builder.exceeded.clone().map_or(Ok(()), Err)
    }

    /// The turn so far. O(1).
    pub fn turn(&self) -> &Turn {
        &self.assembly.builder.turn
    }

    /// The base state with the calls laid over it. O(1).
    #[inline]
    pub fn state(&self) -> State<'_> {
        self.assembly.builder.predictor.state()
    }

    /// The arguments so far of the call at this [`step`](crate::ToolCall::step), to show but never to
    /// run; `None` if the step is no call.
    pub fn arguments_so_far(&self, step: usize) -> Option<Partial<'_>> {
        Some(self.assembly.builder.predictor.call(step)?.arguments_so_far())
    }

    /// The [answer](Self::with_answer) so far, to show but never to act on. It stays readable if it is refused.
    pub fn answer_so_far(&self) -> Option<Partial<'_>> {
        self.assembly.builder.predictor.answer()?.value_so_far()
    }

    /// Ends a call refused because the user said no, whether it is streaming or ready. Its keys roll back,
    /// and encoders and the next request give `reason`, under [`Code::CallDeclined`].
    /// A call that is refused already keeps its own issues.
    ///
    /// # Errors
    ///
    /// If no call has this id.
    pub fn decline(&mut self, call_id: &str, reason: &str) -> Result<(), UnknownCall> {
        let calls = self.turn().calls().filter(|call| call.id() == call_id);
        let steps: Vec<usize> = calls.map(|call| call.step()).collect();
        for &step in &steps {
            self.assembly.refuse_for_caller(step, vec![Issue::new(Code::CallDeclined, reason)]);
        }
        steps.first().map(drop).ok_or_else(|| UnknownCall::new(call_id, "no call has it"))
    }

    /// Refuses the call at this [`step`](crate::ToolCall::step) for what a check of your own has found, as
    /// [`decline`](Self::decline) does. Each violation is a JSON Pointer and a sentence, and becomes a
    /// [`Code::SchemaViolation`]. With none, nothing changes.
    pub fn refuse<'v>(&mut self, step: usize, violations: impl IntoIterator<Item = (&'v str, &'v str)>) {
        self.refuse_with(Some(step), violations.into_iter().map(of_the_schema));
    }

    /// As [`refuse`](Self::refuse), with a code of your choice for each violation, such as
    /// [`Code::MissingRequired`]. With no step, it refuses the answer.
    pub fn refuse_with<'v>(
        &mut self,
        step: Option<usize>,
        violations: impl IntoIterator<Item = (Code, &'v str, &'v str)>,
    ) {
        let issues = violations
            .into_iter()
            .map(|(code, pointer, detail)| Issue::new(code, detail).at(pointer))
            .collect();
        match step {
            Some(step) => self.assembly.refuse_for_caller(step, issues),
            None => self.assembly.refuse_answer(issues),
        }
    }

    /// As [`refuse`](Self::refuse), for an answer that is ready.
    pub fn refuse_answer<'v>(&mut self, violations: impl IntoIterator<Item = (&'v str, &'v str)>) {
        self.refuse_with(None, violations.into_iter().map(of_the_schema));
    }

    /// Readies the reader for a new connection to the same response, and says what to ask that for.
    /// The torn event is dropped, and from now on so is any event that has come before.
    ///
    /// `None` says that the response is over, or that its events have no ids or numbers to resume from.
    /// The reader is then unchanged: [`finish`](Self::finish) it. SSE ids must not repeat, and other content
    /// under a known id is a [`Code::ProviderError`].
    ///
    /// ```
    /// let event = |id, text| format!("id: {id}\ndata: {{\"choices\": [{{\"delta\": {{\"content\": \"{text}\"}}}}]}}\n\n");
    /// let mut reader = jsofar::Reader::new();
    /// reader.push(event(1, "Hel") + &event(2, "lo")[..20])?;
    /// assert_eq!(reader.resume().unwrap().last_event_id(), Some("1"));
    ///
    /// reader.push(event(1, "Hel") + &event(2, "lo"))?;
    /// assert_eq!(reader.turn().text(), "Hello");
    /// # Ok::<(), jsofar::Issue>(())
    /// ```
    pub fn resume(&mut self) -> Option<ResumePoint> {
        let turn = &self.assembly.builder.turn;
        let point = (!turn.is_over()).then(|| self.resumption.renew(&self.decoder, turn.id()))??;
        self.framer = Framer::new(self.assembly.builder.options.max_event_bytes);
        Some(point)
    }

    /// Rolls a ready call's keys back, as when its tool fails. The call stays ready, since the turn records
    /// what the model sent; [`decline`](Self::decline) refuses it.
    ///
    /// # Errors
    ///
    /// If no committed call has this id.
    pub fn roll_back(&mut self, call_id: &str) -> Result<(), UnknownCall> {
        let TurnBuilder { turn, predictor, .. } = &mut self.assembly.builder;
        let mut ready = turn.calls().filter(|call| call.id() == call_id && call.arguments().is_some());
        let was_there = ready.any(|call| predictor.roll_back(call.step()));
        was_there.then_some(()).ok_or_else(|| UnknownCall::new(call_id, "no committed call has it"))
    }

    /// The former name of [`roll_back`](Self::roll_back).
    #[deprecated = "it leaves the call ready: use `roll_back`, or `decline` to refuse the call"]
    pub fn reject(&mut self, call_id: &str) -> Result<(), UnknownCall> {
        self.roll_back(call_id)
    }

    /// How many payloads skipped decoding, so that tests can prove that the fast path ran.
    #[cfg(feature = "testing")]
    #[doc(hidden)]
    pub fn repeated_payloads(&self) -> usize {
        self.decoder.repeats
    }

    /// From now on, what follows the response's last event is not read, however the body is cut.
    #[cfg(feature = "futures")]
    pub(crate) fn stop_at_the_last_event(&mut self) {
        self.stops_at_the_last_event = true;
    }

    /// Declares the body over, and lends the final turn. Later pushes are ignored.
    pub fn finish(&mut self) -> &Turn {
        if self.accepts_more() {
            let (framer, mut read) = self.stages();
            let framed = framer.finish(&mut read);
            drop(read);
            self.check_size(framed);
            if !self.turn().is_over() {
                self.decoder.finish(&mut self.assembly);
            }
        }
        self.close()
    }

    /// Finishes a response that failed outside its body, such as by a time-out or an HTTP status.
    /// `message` becomes a [`Code::ProviderError`], unless the response
    /// had ended already.
    pub fn fail(&mut self, message: &str) -> &Turn {
        if !self.turn().is_over() {
            self.assembly.emit(Event::Stop(Stop::Failed, message));
        }
        self.close()
    }

    /// Finishes a response that the caller stopped reading, as after an early verdict. A call with a
    /// [`verdict`](crate::ToolCall::verdict) is refused for that, rather than as cut off.
    pub fn cancel(&mut self) -> &Turn {
        self.assembly.stop(Stop::Cancelled, "");
        self.close()
    }

    fn close(&mut self) -> &Turn {
        self.assembly.end();
        self.assembly.builder.turn.is_final = true;
        self.turn()
    }

    /// Finishes, and keeps the turn.
    pub fn into_turn(mut self) -> Turn {
        self.finish();
        self.assembly.builder.turn
    }
}

fn of_the_schema<'v>((pointer, detail): (&'v str, &'v str)) -> (Code, &'v str, &'v str) {
    (Code::SchemaViolation, pointer, detail)
}

#[inline]
fn is_listening(assembly: &Assembly, stops_at_the_last_event: bool) -> bool {
    let turn = &assembly.builder.turn;
    assembly.builder.exceeded.is_none() && !turn.is_final && !(stops_at_the_last_event && turn.is_over)
}

impl Default for Reader {
    fn default() -> Self {
        Self::new()
    }
}

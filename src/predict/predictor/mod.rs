//! The predictor: setting it up, and a call's start and growth.

mod ending;
mod state_keys;

use std::sync::Arc;

use super::arguments::Arguments;
use super::call::{Call, Phase};
use super::calls::{CallKey, Calls};
use super::key_table::KeyTable;
use super::mapping::Mapping;
use super::state::{Notices, State, Update};
use crate::gate::{Code, Issue, Issues, Judge};
use crate::options::Options;

/// Why a [`Predictor`] did not do what it was asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PredictError {
    /// The call must not be run. Its keys have been rolled back, and no other call is harmed.
    #[error(transparent)]
    Refused(Issues),
    /// No open call has this key.
    #[error("no open call has the key {0}")]
    NotOpen(CallKey<'static>),
    /// No call with this key is held, open or ended.
    #[error("no call has the key {0}")]
    Unknown(CallKey<'static>),
    /// An open call has this key already.
    #[error("a call with the key {0} is open already")]
    AlreadyOpen(CallKey<'static>),
}

/// Turns calls that start, grow and end into predicted state, and checks each at its end.
///
/// ```
/// use jsofar::{KeyStatus, Mapping, Predictor};
///
/// let mut predictor = Predictor::new().with_mapping(Mapping::new().argument("plan", "set_plan", "task"));
/// predictor.start(0, "set_plan")?;
/// let update = predictor.push(0, r#"{"task": "Pai"#)?;
/// assert_eq!(update.state().to_string(), r#"{"plan":"Pai"}"#);
/// assert_eq!(update.state().status("plan"), Some(KeyStatus::Predicted));
///
/// predictor.push(0, r#"nt"}"#)?;
/// let call = predictor.finish(0)?;
/// assert_eq!(call.arguments().to_string(), r#"{"task":"Paint"}"#);
/// assert_eq!(predictor.state().status("plan"), Some(KeyStatus::Committed));
/// # Ok::<(), jsofar::PredictError>(())
/// ```
#[derive(Debug, Default)]
pub struct Predictor {
    options: Options,
    mapping: Mapping,
    judge: Option<Arc<dyn Judge>>,
    calls: Calls,
    keys: KeyTable,
    notices: Notices,
    started: u64,
    /// The text of all calls that are held, open or ended.
    retained: usize,
    /// Their values.
    values: usize,
    /// Whether calls that have ended are never forgotten to make room.
    keeps_all_calls: bool,
}

/// A long delta is parsed in slices of this size, so that it stops soon after a limit.
const SLICE_BYTES: usize = 1 << 16;

impl Predictor {
    /// A predictor with an empty base state, that puts each call under its tool's name.
    pub fn new() -> Self {
        Self::default()
    }

    /// A predictor with the given limits and leniencies.
    pub fn with_options(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    /// For the calls of one turn, which has a limit of its own on their text.
    pub(crate) fn for_a_turn(options: Options) -> Self {
        Self { keeps_all_calls: true, ..Self::with_options(options.max_turn_bytes(usize::MAX)) }
    }

    /// Uses this mapping for calls that are named from now on.
    #[must_use]
    pub fn with_mapping(self, mapping: Mapping) -> Self {
        Self { mapping, ..self }
    }

    /// Checks each call against the declared tools: early while it streams, and in full at its end.
    #[cfg(feature = "schema")]
    #[must_use]
    pub fn with_tools(self, tools: crate::gate::Tools) -> Self {
        Self { judge: Some(Arc::new(tools)), ..self }
    }

    /// The base state with the calls laid over it. O(1).
    #[inline]
    pub fn state(&self) -> State<'_> {
        State { keys: &self.keys, calls: &self.calls }
    }

    /// What the last operation changed. After an error, that is the rollback.
    #[inline]
    pub fn last_update(&self) -> Update<'_> {
        Update { state: self.state(), notices: &self.notices }
    }

    /// A call by its key, open or ended.
    pub fn call<'k>(&self, key: impl Into<CallKey<'k>>) -> Option<&Call> {
        self.calls.peek(&key.into()).map(|place| &self.calls[place])
    }

    /// Opens a call. Pass `None` for a name that has not come yet, and use
    /// [`set_name`](Self::set_name) later. The key of a call that has ended may be used again.
    ///
    /// # Errors
    ///
    /// If the key is open already, or [`Options::max_calls`] calls are.
    pub fn start<'k, 'n>(
        &mut self,
        key: impl Into<CallKey<'k>>,
        name: impl Into<Option<&'n str>>,
    ) -> Result<Update<'_>, PredictError> {
        let (key, name) = (key.into().into_owned(), name.into());
        self.begin();
        match self.calls.find(&key) {
            Some(place) if self.calls[place].is_open() => return Err(PredictError::AlreadyOpen(key)),
            Some(place) => self.forget(place),
            None => {}
        }
        if !self.make_room(|predictor| predictor.calls.len() < predictor.options.max_calls) {
            let detail = format!("more calls than the limit of {} (max_calls)", self.options.max_calls);
            return Err(PredictError::Refused(Issue::new(Code::LimitExceeded, detail).in_call(name).into()));
        }
        self.started += 1;
        let call = Call {
            sequence: self.started,
            name: None,
            namespace: None,
            arguments: Arguments::new(self.options),
            phase: Phase::Open,
            bindings: Vec::new(),
            watch: None,
            verdict: None,
            values: 0,
        };
        let place = self.calls.insert(key, call);
        self.name(place, name.unwrap_or_default());
        Ok(self.last_update())
    }

    /// Gives an open call its whole name, or another one. What it has so far shows at once.
    ///
    /// # Errors
    ///
    /// If no open call has this key.
    pub fn set_name<'k>(
        &mut self,
        key: impl Into<CallKey<'k>>,
        name: &str,
    ) -> Result<Update<'_>, PredictError> {
        let place = self.begin_on(key.into())?;
        self.name(place, name);
        Ok(self.last_update())
    }

    /// Puts an open call in a namespace, so that it is checked against that namespace's tool.
    ///
    /// # Errors
    ///
    /// If no open call has this key.
    pub fn set_namespace<'k>(
        &mut self,
        key: impl Into<CallKey<'k>>,
        namespace: &str,
    ) -> Result<Update<'_>, PredictError> {
        let place = self.begin_on(key.into())?;
        self.calls[place].namespace = Some(namespace.to_owned());
        self.watch_afresh(place);
        Ok(self.last_update())
    }

    pub(crate) fn declares(&self, tool: &str) -> bool {
        self.judge.as_ref().is_some_and(|judge| judge.declares(tool))
    }

    /// Lays an open call over all the others, as if it had started last.
    pub(crate) fn move_to_top(&mut self, key: usize) {
        let Ok(place) = self.begin_on(key.into()) else { return };
        self.withdraw(place);
        self.started += 1;
        self.calls[place].sequence = self.started;
        if let Some(name) = self.calls[place].name.clone() {
            self.bind(place, &name);
            self.watch_afresh(place);
        }
    }

    /// Adds a delta to an open call, at the cost of the delta.
    ///
    /// # Errors
    ///
    /// If the text can no longer be valid or passes a limit. The call's keys are rolled back, and
    /// later deltas are kept as text but fail alike, until the call ends or its text is replaced.
    #[inline]
    pub fn push<'k>(&mut self, key: impl Into<CallKey<'k>>, delta: &str) -> Result<Update<'_>, PredictError> {
        let place = self.begin_on(key.into())?;
        self.append(place, delta)?;
        Ok(self.last_update())
    }

    /// As [`push`](Self::push), for client libraries that hand over all the text so far. Only the
    /// new part is parsed. A text that does not continue the old one replaces it.
    ///
    /// # Errors
    ///
    /// As [`push`](Self::push).
    pub fn push_so_far<'k>(
        &mut self,
        key: impl Into<CallKey<'k>>,
        text: &str,
    ) -> Result<Update<'_>, PredictError> {
        let place = self.begin_on(key.into())?;
        self.set_text(place, text)?;
        Ok(self.last_update())
    }

    #[inline]
    fn begin(&mut self) {
        self.keys.begin();
        if self.notices.verdict.is_some() || self.notices.replaced {
            self.notices = Notices::default();
        }
    }

    #[inline]
    fn begin_on(&mut self, key: CallKey<'_>) -> Result<usize, PredictError> {
        self.begin();
        match self.calls.find(&key) {
            Some(place) if self.calls[place].is_open() => Ok(place),
            _ => Err(PredictError::NotOpen(key.into_owned())),
        }
    }

    fn name(&mut self, place: usize, name: &str) {
        if name.is_empty() || self.calls[place].name() == Some(name) {
            return;
        }
        self.withdraw(place);
        self.calls[place].name = Some(name.to_owned());
        self.bind(place, name);
        self.watch_afresh(place);
    }

    fn watch_afresh(&mut self, place: usize) {
        let call = &mut self.calls[place];
        let known = call.verdict.take();
        call.start_watch(self.judge.as_deref());
        if matches!(call.phase, Phase::Open) {
            call.find_verdict();
            self.notices.verdict = call.verdict.clone().filter(|verdict| known.as_ref() != Some(verdict));
            self.show(place);
        }
    }

    fn append(&mut self, place: usize, delta: &str) -> Result<(), PredictError> {
        let wanted = delta.len().min(self.options.max_text_bytes);
        if self.retained.saturating_add(wanted) > self.options.max_turn_bytes {
            self.reserve(place, wanted)?;
        }
        let call = &mut self.calls[place];
        let before = call.raw_arguments().len();
        call.arguments.keep(delta);
        self.retained += call.raw_arguments().len() - before;
        if let Phase::Broken(issues) = &call.phase {
            return Err(PredictError::Refused(issues.clone()));
        }
        let mut rest = delta;
        while rest.len() > SLICE_BYTES {
            let (slice, after) =
                (SLICE_BYTES..).find_map(|end| rest.split_at_checked(end)).unwrap_or((rest, ""));
            self.parse(place, slice)?;
            rest = after;
        }
        self.parse(place, rest)?;
        let call = &mut self.calls[place];
        if call.find_verdict() {
            self.notices.verdict.clone_from(&call.verdict);
        }
        self.show(place);
        Ok(())
    }

    #[inline]
    fn parse(&mut self, place: usize, delta: &str) -> Result<(), PredictError> {
        let call = &mut self.calls[place];
        let parsed = call.arguments.parse(delta);
        let values = call.parser().records();
        self.values += values - std::mem::replace(&mut call.values, values);
        let limit = self.options.max_values;
        if self.values > limit && !self.make_room(|predictor| predictor.values <= limit) {
            let detail = format!("the calls are over the limit of {limit} values (max_values)");
            return Err(self.break_call(place, Issue::new(Code::LimitExceeded, detail)));
        }
        parsed.map_err(|error| self.break_call(place, Issue::from_json(&error)))
    }

    fn set_text(&mut self, place: usize, text: &str) -> Result<(), PredictError> {
        let call = &self.calls[place];
        let lost_deltas = matches!(call.phase, Phase::Broken(_)) && call.parser().error().is_none();
        if let Some(delta) = text.strip_prefix(call.raw_arguments()).filter(|_| !lost_deltas) {
            return self.append(place, delta);
        }
        let before = call.raw_arguments().len();
        self.reserve(place, text.len().min(self.options.max_text_bytes).saturating_sub(before))?;
        let call = &mut self.calls[place];
        let earlier = std::mem::replace(&mut call.arguments, Arguments::new(self.options));
        let known = call.verdict.take();
        call.phase = Phase::Open;
        call.start_watch(self.judge.as_deref());
        call.bindings.iter_mut().for_each(|binding| (binding.looked_at, binding.is_found) = (None, false));
        self.retained -= before;
        self.values -= std::mem::take(&mut call.values);
        self.notices.replaced = true;
        let outcome = self.append(place, text);
        let call = &mut self.calls[place];
        call.arguments.succeed(earlier);
        self.notices.verdict =
            call.verdict.clone().filter(|verdict| outcome.is_ok() && known.as_ref() != Some(verdict));
        outcome
    }

    #[cold]
    fn reserve(&mut self, place: usize, bytes: usize) -> Result<(), PredictError> {
        let limit = self.options.max_turn_bytes;
        if self.make_room(|predictor| predictor.retained.saturating_add(bytes) <= limit) {
            return Ok(());
        }
        let detail = format!("the open calls are over the limit of {limit} bytes (max_turn_bytes)");
        Err(self.break_call(place, Issue::new(Code::LimitExceeded, detail)))
    }

    #[cold]
    fn break_call(&mut self, place: usize, issue: Issue) -> PredictError {
        let issues = Issues::from(issue.in_call(self.calls[place].name()));
        self.calls[place].phase = Phase::Broken(issues.clone());
        self.withdraw(place);
        PredictError::Refused(issues)
    }
}

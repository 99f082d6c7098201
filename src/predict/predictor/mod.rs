//! The predictor: setting it up, and a call's start.

mod calls;
mod ending;
mod text;

use std::sync::Arc;

pub use calls::CallKey;
pub use ending::Committed;

use super::drafts::Drafts;
use super::mapping::Mapping;
use super::state::{State, StateError, Update};
use super::tool_call::{CallStatus, ToolCall};
use crate::gate::{Code, Issue, Issues, Order, Validator};
use crate::json::{Document, Partial};
use crate::options::Options;
use calls::{Calls, Held};

/// Why a [`Predictor`] did not do what it was asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PredictError {
    /// The call must not be run. Its keys have been rolled back, and no other call is harmed.
    #[error(transparent)]
    Refused(Issues),
    /// The call is whole, and waits for [`Predictor::validate`].
    #[error("the call waits for its validator")]
    Pending,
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
/// let (_, outcome) = predictor.end(Some("tool_calls")).remove(0);
/// let call = outcome?;
/// assert_eq!(call.arguments().to_string(), r#"{"task":"Paint"}"#);
/// assert_eq!(predictor.state().status("plan"), Some(KeyStatus::Committed));
/// # Ok::<(), jsofar::PredictError>(())
/// ```
///
/// A clone goes on by itself. To a mark or an encoder of the original's, it is another predictor.
#[derive(Clone, Debug, Default)]
pub struct Predictor {
    drafts: Drafts,
    calls: Calls,
    order: Order,
    started: usize,
    /// The text of all calls that are held, open or ended.
    retained: usize,
}

impl Predictor {
    /// A predictor with an empty base state, that puts each call under its tool's name.
    pub fn new() -> Self {
        Self::default()
    }

    /// A predictor with the given limits and leniencies.
    pub fn with_options(options: Options) -> Self {
        Self { drafts: Drafts::new(options), ..Self::default() }
    }

    /// Uses this mapping for calls that are named from now on.
    #[must_use]
    pub fn with_mapping(mut self, mapping: Mapping) -> Self {
        self.drafts.mapping = mapping;
        self
    }

    /// Checks each call against the declared tools: early while it streams, and in full at its end.
    #[cfg(feature = "schema")]
    #[must_use]
    pub fn with_tools(mut self, tools: crate::gate::Tools) -> Self {
        self.drafts.checks.declare(tools);
        self
    }

    /// Refuses the calls of any other tool. A named tool that `with_tools` declares too is still held to
    /// its schema.
    #[must_use]
    pub fn with_tool_names(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.drafts.checks.declare_names(names);
        self
    }

    /// Asks `validator` about each whole call of this tool. The call is ready only if it finds nothing.
    #[must_use]
    pub fn with_validator(
        mut self,
        tool: impl Into<String>,
        validator: impl Fn(Partial<'_>) -> Vec<Issue> + Send + Sync + 'static,
    ) -> Self {
        self.drafts.checks.validators.insert(tool.into(), Validator::Closure(Arc::new(validator)));
        self
    }

    /// Leaves each whole call of these tools pending, for a validator that cannot answer at once. Take it
    /// from [`next_pending`](Self::next_pending), and give the findings to [`validate`](Self::validate).
    #[must_use]
    pub fn with_pending(mut self, tools: impl IntoIterator<Item: Into<String>>) -> Self {
        self.drafts.checks.validate_later(tools);
        self
    }

    /// Replaces the whole base state, and with it all that was committed. Open calls stay on top.
    ///
    /// # Errors
    ///
    /// If `state` is not an object.
    pub fn set_base(&mut self, state: &Document) -> Result<Update<'_>, StateError> {
        self.drafts.begin();
        self.drafts.set_base(state).map(|()| self.last_update())
    }

    /// Sets one key of the base state, or removes it with `None`. That overwrites what was
    /// committed there; an open call stays on top.
    pub fn set_base_key(&mut self, key: &str, value: Option<&Document>) -> Update<'_> {
        self.drafts.begin();
        self.drafts.set_base_key(key, value);
        self.last_update()
    }

    /// The base state with the calls laid over it. O(1).
    #[inline]
    pub fn state(&self) -> State<'_> {
        self.drafts.state()
    }

    /// What the last operation changed. After an error, that is the rollback.
    #[inline]
    pub fn last_update(&self) -> Update<'_> {
        self.drafts.update()
    }

    /// A call by its key. It stays readable after it ends, until its key is used again or the predictor
    /// needs the room.
    #[inline]
    pub fn call<'k>(&self, key: impl Into<CallKey<'k>>) -> Option<&ToolCall> {
        self.calls.peek(&key.into()).map(|place| &self.calls[place].call)
    }

    /// Opens a call. Pass `None` for a name that has not come yet, and use
    /// [`set_name`](Self::set_name) later. The key of a call that is ready or refused may be used again.
    ///
    /// # Errors
    ///
    /// If the key is open already, or [`Options::max_calls`] calls are.
    pub fn start<'k, 'n>(
        &mut self,
        key: impl Into<CallKey<'k>>,
        name: impl Into<Option<&'n str>>,
    ) -> Result<Update<'_>, PredictError> {
        let (key, name, limit) = (key.into().into_owned(), name.into(), self.drafts.options.max_calls);
        self.drafts.begin();
        match self.calls.find(&key) {
            Some(place) if self.calls[place].call.is_decided() => self.forget(place),
            Some(_) => return Err(PredictError::AlreadyOpen(key)),
            None => {}
        }
        if !self.make_room(|predictor| predictor.calls.len() < limit) {
            let detail = format!("more calls than the limit of {limit} (max_calls)");
            return Err(PredictError::Refused(Issue::new(Code::LimitExceeded, detail).in_call(name).into()));
        }
        let id = key.as_id().map_or_else(|| key.to_string(), str::to_owned);
        let (place, call) =
            (self.drafts.open(self.calls.vacant.pop()), ToolCall::new(self.started, self.started, id));
        self.started += 1;
        self.calls.insert(place, key, Held { call, ..Held::default() });
        Ok(self.name(place, name.unwrap_or_default()))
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
        Ok(self.name(place, name))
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
        self.calls[place].call.namespace = Some(namespace.to_owned());
        self.drafts.set_namespace(place, namespace);
        self.copy_verdict(place);
        Ok(self.last_update())
    }

    fn name(&mut self, place: usize, name: &str) -> Update<'_> {
        let call = &mut self.calls[place].call;
        if !name.is_empty() {
            name.clone_into(&mut call.name);
        }
        self.drafts.name(place, name, &call.id);
        self.copy_verdict(place);
        self.last_update()
    }

    #[cold]
    fn copy_verdict(&mut self, place: usize) {
        self.calls[place].call.verdict = self.drafts[place].verdict().cloned();
    }

    #[inline(always)]
    fn begin_on(&mut self, key: CallKey<'_>) -> Result<usize, PredictError> {
        self.drafts.begin();
        match self.calls.find(&key) {
            Some(place) if self.calls[place].call.status() == CallStatus::Streaming => Ok(place),
            _ => Err(PredictError::NotOpen(key.into_owned())),
        }
    }

    /// Forgets ended calls, oldest first, until `fits` holds; says whether it does.
    fn make_room(&mut self, fits: impl Fn(&Self) -> bool) -> bool {
        while !fits(self) {
            let Some(place) = self.calls.oldest_ended() else { return false };
            self.forget(place);
        }
        true
    }

    fn forget(&mut self, place: usize) {
        self.retained -= self.calls[place].call.raw.len();
        // A predictor may live long, and its state must not hold every call that it has ever had.
        self.drafts.set_own_key(place, false);
        self.drafts.forget(place);
        self.calls.vacate(place);
    }
}

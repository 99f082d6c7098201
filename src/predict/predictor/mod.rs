//! The predictor: setting it up, and a call's start.

mod answer;
mod ending;
mod growth;
mod state_keys;

use std::sync::Arc;

use super::arguments::{Arguments, Role};
use super::call::{Binding, Call, Keys, Phase};
use super::calls::{CallKey, Calls};
use super::key_table::KeyTable;
use super::mapping::Mapping;
use super::state::{Notices, State, Update};
use crate::gate::{Code, Issue, Issues, Judge, Order, ToolNames};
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
/// let (_, outcome) = predictor.end(Some("tool_calls")).remove(0);
/// let call = outcome?;
/// assert_eq!(call.arguments().to_string(), r#"{"task":"Paint"}"#);
/// assert_eq!(predictor.state().status("plan"), Some(KeyStatus::Committed));
/// # Ok::<(), jsofar::PredictError>(())
/// ```
#[derive(Debug, Default)]
pub struct Predictor {
    options: Options,
    mapping: Mapping,
    schemas: Option<Arc<dyn Judge>>,
    tool_names: Option<Vec<String>>,
    /// Those two together.
    judge: Option<Arc<dyn Judge>>,
    order: Order,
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

/// A clone goes on by itself. To a mark or an encoder of the original's, it is another predictor.
impl Clone for Predictor {
    fn clone(&self) -> Self {
        let (calls, mut keys) = (self.calls.clone(), self.keys.clone());
        // A cloned parser has marks of its own.
        (0..keys.slots.len()).for_each(|slot| keys.refresh(slot, &calls));
        Self {
            mapping: self.mapping.clone(),
            schemas: self.schemas.clone(),
            tool_names: self.tool_names.clone(),
            judge: self.judge.clone(),
            order: self.order,
            notices: self.notices.clone(),
            calls,
            keys,
            ..*self
        }
    }
}

impl Predictor {
    /// A predictor with an empty base state, that puts each call under its tool's name.
    pub fn new() -> Self {
        Self::default()
    }

    /// A predictor with the given limits and leniencies.
    pub fn with_options(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    /// For the calls of one turn, which keeps their text itself.
    pub(crate) fn for_a_turn(options: Options) -> Self {
        Self { keeps_all_calls: true, ..Self::with_options(options) }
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
        Self { schemas: Some(Arc::new(tools)), ..self }.with_one_judge()
    }

    /// Refuses the calls of any other tool, for a caller who checks the arguments without JSON Schema.
    /// A named tool that `with_tools` declares too is still held to its schema.
    #[must_use]
    pub fn with_tool_names(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { tool_names: Some(names.into_iter().map(Into::into).collect()), ..self }.with_one_judge()
    }

    fn with_one_judge(self) -> Self {
        let judge = match (self.tool_names.clone(), self.schemas.clone()) {
            (Some(names), schemas) => Some(Arc::new(ToolNames { names, schemas }) as _),
            (None, schemas) => schemas,
        };
        Self { judge, ..self }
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
    #[inline]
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
        let place = self.open(key, Role::Arguments, None);
        self.name(place, name.unwrap_or_default());
        Ok(self.last_update())
    }

    fn open(&mut self, key: CallKey<'static>, role: Role, own_judge: Option<Arc<dyn Judge>>) -> usize {
        self.started += 1;
        let call = Call {
            sequence: self.started,
            name: None,
            id: match self.needs_call_ids() {
                true => key.as_id().map_or_else(|| key.to_string(), str::to_owned),
                false => String::new(),
            },
            namespace: None,
            arguments: Arguments::new(role, self.options),
            phase: Phase::Open,
            bindings: Vec::new(),
            keys: Keys::Following,
            own_judge,
            watch: None,
            verdict: None,
            values: 0,
        };
        self.calls.insert(key, call)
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

    pub(crate) fn needs_call_ids(&self) -> bool {
        self.mapping.needs_call_ids()
    }

    /// For the keys that the call gets when it is named.
    pub(crate) fn set_id(&mut self, key: usize, id: String) {
        if let Some(place) = self.calls.find(&key.into()) {
            self.calls[place].id = id;
        }
    }

    pub(crate) fn declares(&self, tool: &str) -> bool {
        self.judge.as_ref().is_some_and(|judge| judge.declares(tool))
    }

    /// Lays an open call over all the others, as if it had started last.
    pub(crate) fn move_to_top(&mut self, key: usize) {
        let Ok(place) = self.begin_on(key.into()) else { return };
        self.withdraw(place);
        self.calls[place].keys = Keys::Following;
        self.started += 1;
        self.calls[place].sequence = self.started;
        if let Some(name) = self.calls[place].name.clone() {
            self.bind(place, &name);
            self.watch_afresh(place);
        }
    }

    #[inline]
    fn begin(&mut self) {
        self.keys.begin();
        if self.notices.verdict.is_some() || self.notices.replaced {
            self.notices = Notices::default();
        }
    }

    #[inline(always)]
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
}

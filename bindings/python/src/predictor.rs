//! The native half of `jsofar.Predictor`.

use std::collections::HashMap;

use jsofar::{CallKey, Committed, PredictError};
use jsofar_bindings::{Failure, Settings, Validation, issue_record};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::failure::OrRaise;
use crate::mirror::{Progress, StateMirror};
use crate::schemas::Tools;
use crate::text::{Halves, utf8};

#[derive(Clone, PartialEq, Eq, Hash, FromPyObject, IntoPyObject)]
enum Key {
    Id(String),
    Index(u64),
}

impl From<Key> for CallKey<'_> {
    fn from(key: Key) -> Self {
        match key {
            Key::Id(id) => id.into(),
            Key::Index(index) => index.into(),
        }
    }
}

impl From<CallKey<'_>> for Key {
    fn from(key: CallKey<'_>) -> Self {
        key.as_id()
            .map_or_else(|| Self::Index(key.as_index().unwrap_or_default() as u64), |id| Self::Id(id.into()))
    }
}

#[derive(IntoPyObject)]
enum Outcome {
    /// The tool's name, and the arguments as JSON.
    Committed(String, String),
    /// The failure, as JSON.
    Failed(String),
}

impl From<Result<Committed, PredictError>> for Outcome {
    fn from(outcome: Result<Committed, PredictError>) -> Self {
        match outcome {
            Ok(call) => Self::Committed(call.name().to_owned(), call.arguments().to_string()),
            Err(error) => Self::Failed(Failure::from(error).to_json()),
        }
    }
}

/// Each call's key and outcome, and then those that have none yet, since they are pending.
type Ended = (Vec<(Key, Option<Outcome>)>, Option<String>);

#[pyclass(module = "jsofar._native")]
pub struct Predictor {
    pub core: jsofar::Predictor,
    state: StateMirror,
    /// Only for the calls that have half of a pair waiting.
    halves: HashMap<Key, Halves>,
    validation: Validation,
}

/// An update's verdict, as JSON.
fn verdict(update: Result<jsofar::Update<'_>, PredictError>) -> PyResult<Option<String>> {
    Ok(update.or_raise()?.verdict().map(|issue| issue_record(issue).to_string()))
}

#[pymethods]
impl Predictor {
    #[new]
    fn new(py: Python<'_>, settings: &str, tools: Option<&Tools>) -> PyResult<Self> {
        let core = Settings::parse(settings).and_then(|settings| settings.predictor()).or_raise()?;
        let core = tools.into_iter().fold(core, |core, tools| core.with_tools(tools.0.clone()));
        Ok(Self {
            state: StateMirror::new(py, core.state()),
            core,
            halves: HashMap::new(),
            validation: Validation::default(),
        })
    }

    fn state<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.state.follow(py, self.core.state())
    }

    fn progress<'py>(&mut self, py: Python<'py>, key: &str) -> PyResult<Option<Progress<'py>>> {
        self.state.progress(py, self.core.state(), key)
    }

    fn status(&self, key: &str) -> Option<&'static str> {
        self.core.state().status(key).map(|status| status.as_str())
    }

    fn open_paths(&self) -> Vec<String> {
        self.core.state().open_paths()
    }

    fn set_base(&mut self, state: &str) -> PyResult<()> {
        self.core.set_base(&state.parse().or_raise()?).map(drop).or_raise()
    }

    fn start(&mut self, key: Key, name: Option<&str>) -> PyResult<Option<String>> {
        verdict(self.core.start(key, name))
    }

    fn set_name(&mut self, key: Key, name: &str) -> PyResult<Option<String>> {
        verdict(self.core.set_name(key, name))
    }

    fn push(&mut self, key: Key, delta: &Bound<'_, PyString>) -> PyResult<Option<String>> {
        let mut halves = self.halves.remove(&key).unwrap_or_default();
        let text = halves.join(delta)?;
        self.halves.extend(halves.is_waiting().then(|| (key.clone(), halves)));
        verdict(self.core.push(key, &text))
    }

    fn push_so_far(&mut self, key: Key, text: &Bound<'_, PyString>) -> PyResult<Option<String>> {
        verdict(self.core.push_so_far(key, &Halves::default().join(text)?))
    }

    fn push_parsed(&mut self, key: Key, text: &Bound<'_, PyString>) -> PyResult<Option<String>> {
        self.halves.remove(&key);
        verdict(self.core.push_parsed(key, &utf8(text)?))
    }

    fn end(&mut self, reason: Option<&str>) -> Ended {
        for (key, mut halves) in self.halves.drain() {
            let _ = self.core.push(key, halves.rest());
        }
        let outcomes = self.core.end(reason);
        self.ended(outcomes.into_iter().map(|(key, outcome)| (key.into(), outcome)))
    }

    fn finish(&mut self, key: Key) -> Ended {
        if let Some(mut halves) = self.halves.remove(&key) {
            let _ = self.core.push(key.clone(), halves.rest());
        }
        let outcome = self.core.finish(key.clone());
        self.ended([(key, outcome)])
    }

    fn validate(&mut self, ticket: usize, findings: &str) -> PyResult<Outcome> {
        let (pending, findings) = self.validation.take(ticket, findings).or_raise()?;
        Ok(self.core.validate(pending, findings).into())
    }

    fn raw_arguments(&self, key: Key) -> Option<&str> {
        self.core.call(key).map(jsofar::ToolCall::raw_arguments)
    }

    fn reject(&mut self, key: Key) -> PyResult<()> {
        self.halves.remove(&key);
        self.core.reject(key).map(drop).or_raise()
    }
}

impl Predictor {
    fn ended(&mut self, outcomes: impl IntoIterator<Item = (Key, Result<Committed, PredictError>)>) -> Ended {
        let outcomes = outcomes.into_iter().map(|(key, outcome)| match outcome {
            Err(PredictError::Pending) => (key, None),
            outcome => (key, Some(outcome.into())),
        });
        (outcomes.collect(), self.validation.hand_over(|| self.core.next_pending()))
    }
}

//! The native half of `jsofar.Predictor`.

use jsofar::{CallKey, PredictError};
use jsofar_bindings::{Settings, issue_record};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::failure::OrRaise;
use crate::mirror::StateMirror;
use crate::schemas::Tools;
use crate::text::utf8;

#[derive(FromPyObject)]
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

#[pyclass(module = "jsofar._native")]
pub struct Predictor {
    pub core: jsofar::Predictor,
    state: StateMirror,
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
        Ok(Self { state: StateMirror::new(py, core.state()), core })
    }

    fn state<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.state.follow(py, self.core.state())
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
        verdict(self.core.push(key, &utf8(delta)?))
    }

    fn push_so_far(&mut self, key: Key, text: &Bound<'_, PyString>) -> PyResult<Option<String>> {
        verdict(self.core.push_so_far(key, &utf8(text)?))
    }

    /// The tool's name, and the arguments as JSON.
    fn finish(&mut self, key: Key, text: Option<&str>) -> PyResult<(String, String)> {
        let committed = match text {
            Some(text) => self.core.finish_with(key, text),
            None => self.core.finish(key),
        };
        committed.map(|call| (call.name().to_owned(), call.arguments().to_string())).or_raise()
    }

    fn raw_arguments(&self, key: Key) -> Option<&str> {
        self.core.call(key).map(jsofar::Call::raw_arguments)
    }

    fn reject(&mut self, key: Key) -> PyResult<()> {
        self.core.reject(key).map(drop).or_raise()
    }

    fn abandon_all(&mut self) {
        self.core.abandon_all();
    }
}

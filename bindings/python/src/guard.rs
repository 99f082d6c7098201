//! The native half of `jsofar.guard`.

use jsofar::StateMark;
use jsofar_bindings::{Settings, issue_records};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::failure::OrRaise;
use crate::mirror::StateMirror;

#[pyclass(module = "jsofar._native")]
pub struct Guard {
    core: jsofar::Guard,
    state: StateMirror,
    announced: StateMark,
}

#[pymethods]
impl Guard {
    #[staticmethod]
    fn of(py: Python<'_>, url: &str, request_body: &[u8], settings: &str) -> PyResult<Option<Self>> {
        let reader = Settings::parse(settings).and_then(|settings| settings.reader()).or_raise()?;
        Ok(jsofar::Guard::new(url, request_body, reader).map(|core| Self {
            state: StateMirror::new(py, core.state()),
            announced: core.state().mark(),
            core,
        }))
    }

    fn push(&mut self, body: &[u8]) -> usize {
        self.core.push(body)
    }

    fn finish(&mut self) -> usize {
        self.core.finish()
    }

    fn fail(&mut self, message: &str) {
        self.core.fail(message);
    }

    fn refusal(&self) -> Option<String> {
        self.core.refusal().map(|issues| issue_records(issues).to_string())
    }

    /// The state, if it has changed since this was last called.
    fn new_state<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyDict>>> {
        let is_new = std::mem::replace(&mut self.announced, self.core.state().mark()) != self.announced;
        is_new.then(|| self.state.follow(py, self.core.state())).transpose()
    }
}

//! The native half of `jsofar.predict_state`.

use std::borrow::Cow;

use jsofar_bindings::Settings;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::failure::OrRaise;
use crate::text::utf8;

#[pyclass(module = "jsofar._native")]
pub struct PredictState(jsofar::PredictState);

#[pymethods]
impl PredictState {
    #[new]
    fn new(settings: &str) -> PyResult<Self> {
        Settings::parse(settings).and_then(|settings| settings.predict_state()).map(Self).or_raise()
    }

    fn set_input(&mut self, input: &str) -> PyResult<()> {
        self.0.set_input(input).or_raise()
    }

    /// `None` stands for the event itself.
    fn push(&mut self, event: &Bound<'_, PyString>) -> PyResult<Vec<Option<String>>> {
        let own = |event| match event {
            Cow::Owned(json) => Some(json),
            Cow::Borrowed(_) => None,
        };
        let event = utf8(event)?;
        let events = self.0.push(&event).into_iter().map(own).collect();
        Ok(events)
    }

    fn finish(&mut self) -> Vec<String> {
        self.0.finish()
    }

    fn waiting(&self) -> Option<(Self, usize)> {
        self.0.waiting().map(|(step, bytes)| (Self(step), bytes))
    }
}

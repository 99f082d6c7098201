//! The native half of `jsofar.Reader` and `jsofar.Turn`.

use jsofar::{StateMark, StatePace, TurnEvents};
use jsofar_bindings::{Settings, Validation, event_records, history, tool_results, turn_record};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyDict, PyMemoryView, PyString, PyTuple};

use crate::events::EventWriter;
use crate::failure::OrRaise;
use crate::mirror::{Progress, StateMirror};
use crate::schemas::{Schema, Tools};
use crate::text::{bytes, text_of, utf8};

#[pyclass(module = "jsofar._native")]
pub struct Reader {
    pub core: jsofar::Reader,
    state: StateMirror,
    announced: StateMark,
    pace: StatePace,
    events: TurnEvents,
    validation: Validation,
    writer: EventWriter,
}

#[pymethods]
impl Reader {
    #[new]
    fn new(py: Python<'_>, settings: &str, tools: Option<&Tools>, answer: Option<&Schema>) -> PyResult<Self> {
        let core = Settings::parse(settings).and_then(|settings| settings.reader()).or_raise()?;
        let core = tools.into_iter().fold(core, |core, tools| core.with_tools(tools.0.clone()));
        let core = answer.into_iter().fold(core, |core, schema| core.with_answer_schema(schema.0.clone()));
        let (state, announced) = (StateMirror::new(py, core.state()), core.state().mark());
        Ok(Self {
            pace: StatePace::new(core.state()),
            core,
            state,
            announced,
            events: TurnEvents::new(),
            validation: Validation::default(),
            writer: EventWriter::default(),
        })
    }

    fn state<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.state.follow(py, self.core.state())
    }

    /// The state, if it has changed since this was last called.
    fn new_states<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let is_new = std::mem::replace(&mut self.announced, self.core.state().mark()) != self.announced;
        if is_new { PyTuple::new(py, [self.state(py)?]) } else { Ok(PyTuple::empty(py)) }
    }

    /// The state as JSON, if a client that takes only whole states is due one.
    fn paced_state(&mut self, flush: bool) -> Option<String> {
        let state = self.core.state();
        self.pace.sends(state, flush).then(|| state.to_document().to_string())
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
        self.core.set_base(&state.parse().or_raise()?).or_raise()
    }

    fn push(&mut self, body: &Bound<'_, PyAny>) -> PyResult<()> {
        self.core.push(bytes(body)?).or_raise()
    }

    /// Reads any item of a stream, and gives what that has left pending.
    fn read(&mut self, item: &Bound<'_, PyAny>) -> PyResult<Option<String>> {
        let is_body = item.is_instance_of::<PyBytes>()
            || item.is_instance_of::<PyString>()
            || item.is_instance_of::<PyByteArray>()
            || item.is_instance_of::<PyMemoryView>();
        if is_body { self.push(item) } else { self.push_event(item) }?;
        Ok(self.pending())
    }

    fn push_event(&mut self, event: &Bound<'_, PyAny>) -> PyResult<()> {
        if let Ok(text) = event.cast::<PyString>() {
            self.core.push_event(&utf8(text)?)
        } else if let Ok(bytes) = event.cast::<PyBytes>() {
            self.core.push_event(text_of(bytes.as_bytes())?)
        } else {
            self.core.push_event(self.writer.write(event)?)
        }
        .or_raise()
    }

    fn what_events_held(&self) -> (bool, bool) {
        (self.writer.has_met_objects, self.writer.has_met_bytes)
    }

    fn events(&mut self) -> String {
        event_records(&self.events.update(&self.core)).to_string()
    }

    fn turn(&self) -> Turn {
        Turn(self.core.turn().clone())
    }

    fn pending(&mut self) -> Option<String> {
        self.validation.hand_over(|| self.core.next_pending())
    }

    fn validate(&mut self, ticket: usize, findings: &str) -> PyResult<()> {
        let (pending, findings) = self.validation.take(ticket, findings).or_raise()?;
        self.core.validate(pending, findings);
        Ok(())
    }

    fn decline(&mut self, call_id: &str, reason: &str) -> PyResult<()> {
        self.core.decline(call_id, reason).or_raise()
    }

    fn roll_back(&mut self, call_id: &str) -> PyResult<()> {
        self.core.roll_back(call_id).or_raise()
    }

    fn resume(&mut self) -> Option<(Option<String>, Option<u64>)> {
        self.core.resume().map(|point| (point.last_event_id().map(str::to_owned), point.sequence_number()))
    }

    fn end_of_body(&mut self) {
        self.core.end_of_body();
    }

    fn finish(&mut self) {
        self.core.finish();
    }

    fn fail(&mut self, message: &Bound<'_, PyString>, signs: &Bound<'_, PyString>) -> PyResult<()> {
        self.core.fail_with_signs(&utf8(message)?, &utf8(signs)?);
        Ok(())
    }

    fn cancel(&mut self) {
        self.core.cancel();
    }
}

#[pyclass(frozen, module = "jsofar._native")]
pub struct Turn(jsofar::Turn);

#[pymethods]
impl Turn {
    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__(slf: Py<Self>, _memo: Py<PyAny>) -> Py<Self> {
        slf
    }

    fn record(&self) -> String {
        turn_record(&self.0).to_string()
    }

    /// For each call, the tool result that answers it if it is refused.
    fn failures(&self) -> Vec<String> {
        self.0.calls().map(jsofar::ToolCall::failure_json).collect()
    }

    fn history(&self) -> PyResult<String> {
        history(&self.0).or_raise()
    }

    fn tool_results(&self, results: &str) -> PyResult<String> {
        tool_results(&jsofar_bindings::questions(&self.0), results).or_raise()
    }
}

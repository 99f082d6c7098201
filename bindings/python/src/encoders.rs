//! The native half of `jsofar.Patcher` and `jsofar.AgUi`.

use jsofar::State;
use pyo3::prelude::*;

use crate::failure::OrRaise;
use crate::predictor::Predictor;
use crate::reader::Reader;

#[derive(FromPyObject)]
enum Source<'py> {
    Reader(PyRef<'py, Reader>),
    Predictor(PyRef<'py, Predictor>),
}

impl Source<'_> {
    fn state(&self) -> State<'_> {
        match self {
            Self::Reader(reader) => reader.core.state(),
            Self::Predictor(predictor) => predictor.core.state(),
        }
    }
}

fn as_json(items: Vec<impl ToString>) -> Vec<String> {
    items.iter().map(ToString::to_string).collect()
}

#[pyclass(module = "jsofar._native")]
pub struct Patcher(jsofar::Patcher);

#[pymethods]
impl Patcher {
    #[new]
    fn new(append: bool, progress: bool, whole_paths: Vec<String>) -> Self {
        Self(jsofar::Patcher::new().with_append(append).with_progress(progress).with_whole_paths(whole_paths))
    }

    fn snapshot(&mut self, source: Source<'_>) -> String {
        self.0.snapshot(source.state()).to_string()
    }

    fn update(&mut self, source: Source<'_>, flush: bool) -> Vec<String> {
        as_json(if flush { self.0.flush(source.state()) } else { self.0.update(source.state()) })
    }
}

#[pyclass(module = "jsofar._native")]
pub struct AgUi(jsofar::AgUi);

#[pymethods]
impl AgUi {
    #[new]
    fn new(
        thread_id: &str,
        run_id: &str,
        append: bool,
        progress: bool,
        whole_paths: Vec<String>,
        used_call_ids: Vec<String>,
    ) -> Self {
        let agui = jsofar::AgUi::new(thread_id, run_id).with_append(append).with_progress(progress);
        Self(agui.with_whole_paths(whole_paths).with_used_call_ids(used_call_ids))
    }

    fn update(&mut self, source: Source<'_>, flush: bool) -> Vec<String> {
        as_json(match (&source, flush) {
            (Source::Reader(reader), false) => self.0.update(&reader.core),
            (Source::Reader(reader), true) => self.0.flush(&reader.core),
            (Source::Predictor(_), false) => self.0.update_state(source.state()),
            (Source::Predictor(_), true) => self.0.flush_state(source.state()),
        })
    }

    fn tool_result(&mut self, call_id: &str, content: &str) -> PyResult<String> {
        self.0.tool_result(call_id, content).map(|event| event.to_string()).or_raise()
    }

    fn finish(&mut self, reader: &mut Reader, error: Option<&str>) -> Vec<String> {
        as_json(match error {
            Some(message) => self.0.fail(&mut reader.core, message),
            None => self.0.finish(&mut reader.core),
        })
    }
}

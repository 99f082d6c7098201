//! Compiled tools and schemas.

use jsofar::{Document, Issues};
use pyo3::prelude::*;

use crate::failure::OrRaise;

fn issues(checked: Result<(), Issues>) -> String {
    jsofar_bindings::issue_records(&checked.err().unwrap_or_default()).to_string()
}

#[pyclass(frozen, module = "jsofar._native")]
pub struct Tools(pub jsofar::Tools);

#[pymethods]
impl Tools {
    #[new]
    fn new(declarations: &str) -> PyResult<Self> {
        declarations.parse().map(Self).or_raise()
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__(slf: Py<Self>, _memo: Py<PyAny>) -> Py<Self> {
        slf
    }

    fn names(&self) -> Vec<&str> {
        self.0.names().collect()
    }

    fn check(&self, tool: &str, arguments: &str) -> PyResult<String> {
        Ok(issues(self.0.check(tool, arguments.parse::<Document>().or_raise()?.value())))
    }
}

#[pyclass(frozen, module = "jsofar._native")]
pub struct Schema(pub jsofar::Schema);

#[pymethods]
impl Schema {
    #[new]
    fn new(schema: &str) -> PyResult<Self> {
        schema.parse().map(Self).or_raise()
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__(slf: Py<Self>, _memo: Py<PyAny>) -> Py<Self> {
        slf
    }

    fn check(&self, value: &str) -> PyResult<String> {
        Ok(issues(self.0.check(value.parse::<Document>().or_raise()?.value())))
    }
}

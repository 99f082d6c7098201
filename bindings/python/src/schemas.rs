//! Compiled tools and schemas.

use pyo3::prelude::*;

use crate::failure::OrRaise;

#[pyclass(frozen, module = "jsofar._native")]
pub struct Tools(pub jsofar::Tools);

#[pymethods]
impl Tools {
    #[new]
    fn new(declarations: &str) -> PyResult<Self> {
        declarations.parse().map(Self).or_raise()
    }

    fn broken(&self) -> Vec<String> {
        self.0.broken().iter().map(ToString::to_string).collect()
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__(slf: Py<Self>, _memo: Py<PyAny>) -> Py<Self> {
        slf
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
}

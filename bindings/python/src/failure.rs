//! The core's errors as the package's exceptions.

use jsofar_bindings::Failure;
use pyo3::prelude::*;

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T, E: Into<Failure>> OrRaise<T> for Result<T, E> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| raise("from_failure", (error.into().to_json(),)))
    }
}

#[cold]
pub fn raise(maker: &str, arguments: impl for<'py> pyo3::call::PyCallArgs<'py>) -> PyErr {
    Python::attach(|py| {
        let made = py.import("jsofar._errors").and_then(|errors| errors.call_method1(maker, arguments));
        made.map_or_else(|error| error, PyErr::from_value)
    })
}

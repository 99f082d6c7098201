//! The native half of the Python package. Values cross as Python objects, and all else as JSON text.

mod encoders;
mod events;
mod failure;
mod guard;
mod mirror;
mod parser;
mod predict_state;
mod predictor;
mod reader;
mod schemas;
mod text;
mod values;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::encoders::{AgUi, Patcher};
    #[pymodule_export]
    use crate::guard::Guard;
    #[pymodule_export]
    use crate::parser::{Parser, parse_prefix};
    #[pymodule_export]
    use crate::predict_state::PredictState;
    #[pymodule_export]
    use crate::predictor::Predictor;
    #[pymodule_export]
    use crate::reader::{Reader, Turn};
    #[pymodule_export]
    use crate::schemas::{Schema, Tools};
}

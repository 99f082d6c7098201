//! A value of the core as native dicts and lists.

use jsofar::{Kind, Partial};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString};

const KEYS_KEPT: usize = 64;
const LONGEST_KEY_KEPT: usize = 64;

/// Records repeat their keys, and a `str` that is used again has its hash already.
#[derive(Default)]
pub struct Builder {
    keys: Vec<Option<(Box<str>, Py<PyString>)>>,
}

impl Builder {
    #[inline]
    pub fn key<'py>(&mut self, py: Python<'py>, key: &str) -> Bound<'py, PyString> {
        if key.len() > LONGEST_KEY_KEPT {
            return PyString::new(py, key);
        } else if self.keys.is_empty() {
            self.keys.resize_with(KEYS_KEPT, || None);
        }
        let hash = key.bytes().fold(0_usize, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
        match &mut self.keys[hash % KEYS_KEPT] {
            Some((kept, string)) if **kept == *key => string.bind(py).clone(),
            slot => slot.insert((key.into(), PyString::new(py, key).unbind())).1.bind(py).clone(),
        }
    }

    pub fn build<'py>(&mut self, py: Python<'py>, value: Partial<'_>) -> PyResult<Bound<'py, PyAny>> {
        Ok(match value.kind() {
            Kind::String => PyString::new(py, value.as_str().unwrap_or_default()).into_any(),
            Kind::Number => number(py, value.as_number_str().unwrap_or_default())?,
            Kind::Bool => PyBool::new(py, value.as_bool() == Some(true)).to_owned().into_any(),
            Kind::Array => {
                let list = PyList::empty(py);
                for element in value.elements() {
                    list.append(self.build(py, element)?)?;
                }
                list.into_any()
            }
            Kind::Object => {
                let dict = PyDict::new(py);
                value.entries().try_for_each(|(key, member)| {
                    dict.set_item(self.key(py, key), self.build(py, member)?)
                })?;
                dict.into_any()
            }
            _ => py.None().into_bound(py),
        })
    }
}

#[inline]
fn number<'py>(py: Python<'py>, literal: &str) -> PyResult<Bound<'py, PyAny>> {
    match literal.parse::<i64>() {
        Ok(integer) => Ok(PyInt::new(py, integer).into_any()),
        Err(_) if literal.bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E')) => {
            Ok(PyFloat::new(py, literal.parse()?).into_any())
        }
        Err(_) => py.get_type::<PyInt>().call1((literal,)),
    }
}

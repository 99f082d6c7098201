//! A `str` or bytes, as the core takes them.

use std::borrow::Cow;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

/// Half of a surrogate pair is no text. The parser refuses these escapes, even after a backslash.
const LONE_SURROGATE: &str = r"\udc00\udc00";

/// Holds the first half of a surrogate pair back, since a client may split one between two deltas.
#[derive(Default)]
pub struct Halves(Option<u16>);

impl Halves {
    #[inline]
    pub fn join<'a>(&mut self, delta: &'a Bound<'_, PyString>) -> PyResult<Cow<'a, str>> {
        match delta.to_str() {
            Ok(text) if self.0.is_none() => Ok(text.into()),
            _ => self.join_units(delta).map(Cow::Owned),
        }
    }

    #[cold]
    fn join_units(&mut self, delta: &Bound<'_, PyString>) -> PyResult<String> {
        let bytes = delta.call_method1("encode", ("utf-16-le", "surrogatepass"))?;
        let units = bytes
            .cast::<PyBytes>()?
            .as_bytes()
            .chunks_exact(2)
            .map(|pair| u16::from_le_bytes([pair[0], pair[1]]));
        let mut units: Vec<u16> = self.0.into_iter().chain(units).collect();
        self.0 = units.pop_if(|unit| (0xd800..0xdc00).contains(unit));
        Ok(char::decode_utf16(units)
            .map(|decoded| decoded.map_or(LONE_SURROGATE.into(), String::from))
            .collect())
    }

    pub fn is_waiting(&self) -> bool {
        self.0.is_some()
    }

    /// What is held, when nothing can complete it any more.
    pub fn rest(&mut self) -> &'static str {
        self.0.take().map_or("", |_| LONE_SURROGATE)
    }
}

/// For an event's JSON, in which a reader joins halves that are escapes.
#[inline]
pub fn utf8<'a>(text: &'a Bound<'_, PyString>) -> PyResult<Cow<'a, str>> {
    text.to_str().map(Cow::Borrowed).or_else(|_| {
        text.call_method1("encode", ("utf-8", "backslashreplace"))?
            .call_method0("decode")?
            .extract()
            .map(Cow::Owned)
    })
}

pub fn text_of(bytes: &[u8]) -> PyResult<&str> {
    std::str::from_utf8(bytes).map_err(|error| PyValueError::new_err(error.to_string()))
}

pub fn bytes<'a>(data: &'a Bound<'_, PyAny>) -> PyResult<Cow<'a, [u8]>> {
    if let Ok(bytes) = data.cast::<PyBytes>() {
        return Ok(bytes.as_bytes().into());
    } else if let Ok(text) = data.cast::<PyString>() {
        return Ok(utf8(text)?.into_owned().into_bytes().into());
    }
    match pyo3::types::PyMemoryView::from(data) {
        Ok(view) => Ok(view.call_method0("tobytes")?.cast::<PyBytes>()?.as_bytes().to_vec().into()),
        Err(_) => {
            Err(PyTypeError::new_err(format!("expected str or bytes, got {}", data.get_type().name()?)))
        }
    }
}

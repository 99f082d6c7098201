//! A `str` or bytes, as the core takes them.

use std::borrow::Cow;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

/// A client may split a surrogate pair between two deltas. As JSON escapes, the parser joins the halves.
#[inline]
pub fn utf8<'a>(text: &'a Bound<'_, PyString>) -> PyResult<Cow<'a, str>> {
    text.to_str().map(Cow::Borrowed).or_else(|_| {
        text.call_method1("encode", ("utf-8", "backslashreplace"))?
            .call_method0("decode")?
            .extract()
            .map(Cow::Owned)
    })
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

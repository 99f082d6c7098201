//! `jsofar.Parser`. It is native through and through, since a delta costs less than a Python call.

use jsofar::{DuplicateKeys, Error, ErrorKind, Mark, Options};
use jsofar_bindings::Limits;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::failure::{OrRaise, raise};
use crate::mirror::Mirror;
use crate::text::{Halves, bytes};
use crate::values::Builder;

/// Reads one JSON text a delta at a time, and gives a value that is never taken back.
///
/// The keyword arguments are those of `jsofar.Options`.
#[pyclass(module = "jsofar")]
#[derive(Default)]
pub struct Parser {
    parser: jsofar::Parser,
    mirror: Mirror,
    reported: Mark,
    halves: Halves,
    /// How much has been accepted: in bytes, and in the caller's units.
    accepted: (usize, usize),
    error_offset: Option<usize>,
    /// Its `Followers`, once a type has been asked for.
    typed: Option<Py<PyAny>>,
}

#[pymethods]
impl Parser {
    #[new]
    #[pyo3(signature = (**options))]
    fn new(options: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        let Some(options) = options else { return Ok(Self::default()) };
        let json = options.py().import("json")?.call_method1("dumps", (options,))?;
        let limits: Limits = serde_json::from_str(json.extract()?).or_raise()?;
        Ok(Self { parser: jsofar::Parser::with_options(limits.options()), ..Self::default() })
    }

    /// Reads the next piece, as `str` or as UTF-8 cut anywhere.
    ///
    /// Raises `ParseError` at the first impossible character. `value` then stays as it was.
    #[pyo3(signature = (delta, /))]
    #[inline]
    fn push(&mut self, delta: &Bound<'_, PyAny>) -> PyResult<()> {
        let Ok(string) = delta.cast::<PyString>() else { return self.push_bytes(&bytes(delta)?) };
        let text = self.halves.join(string)?;
        self.parser.push(&text).map_err(|error| self.raise(&error, |bytes| characters(&text, bytes)))?;
        self.accepted = (self.accepted.0 + text.len(), self.accepted.1 + delta.len()?);
        Ok(())
    }

    /// The value so far, or `None` before it begins. The same dicts and lists grow at each reading, so
    /// copy what you want to keep or change.
    #[getter]
    #[inline]
    fn value<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.parser.value().map(|value| self.mirror.follow(py, value)).transpose()
    }

    /// Whether the text so far is one whole value.
    #[getter]
    fn is_complete(&self) -> bool {
        self.parser.is_complete()
    }

    /// The JSON Pointers of the values that have not ended, from the outermost. All else is complete.
    #[getter]
    fn open_paths(&self) -> Vec<String> {
        self.parser
            .value()
            .into_iter()
            .flat_map(|value| value.open_paths())
            .map(|path| path.to_string())
            .collect()
    }

    /// What has happened since the last call, as `(op, path, value)`.
    ///
    /// `op` is `add`, `replace`, `append` with the new text, or `complete` with `None`.
    fn changes<'py>(&mut self, py: Python<'py>) -> PyResult<Vec<(&'static str, String, Bound<'py, PyAny>)>> {
        let (since, mut builder) =
            (std::mem::replace(&mut self.reported, self.parser.mark()), Builder::default());
        let describe = |change: jsofar::Change<'_>| {
            let value = match (change.text(), change.value().filter(|_| change.op() != "complete")) {
                (Some(text), _) => PyString::new(py, text).into_any(),
                (_, Some(value)) => builder.build(py, value)?,
                _ => py.None().into_bound(py),
            };
            Ok((change.op(), change.path().map(|path| path.to_string()).unwrap_or_default(), value))
        };
        self.parser.changes_since(since).map(describe).collect()
    }

    /// The value so far as a pydantic model or another type. A field that has not come is `MISSING`.
    fn value_so_far<'py>(slf: &Bound<'py, Self>, model: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let py = slf.py();
        let mut this = slf.try_borrow_mut()?;
        let Self { parser, mirror, typed, .. } = &mut *this;
        let progress = parser.value().map(|value| mirror.progress(py, value)).transpose()?;
        let followers = match typed {
            Some(followers) => followers,
            None => typed.insert(py.import("jsofar._so_far")?.call_method0("Followers")?.unbind()),
        };
        let followers = followers.bind(py).clone();
        // A model's own code may read this parser.
        drop(this);
        followers.call_method1(pyo3::intern!(py, "read"), ("", model, progress))
    }

    /// Ends the text, and gives its value as a copy of its own. Raises `ParseError` if it is not whole and valid.
    fn finish<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let _ = self.parser.push(self.halves.rest());
        match self.parser.finish() {
            Ok(value) => Builder::default().build(py, value),
            Err(error) => Err(self.raise(&error, |_| 0)),
        }
    }

    /// As `finish`, validated by pydantic into a model or another type.
    fn finish_as<'py>(&mut self, model: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let _ = self.parser.push(self.halves.rest());
        let text = self.parser.finish().map(|value| value.to_string());
        let text = text.map_err(|error| self.raise(&error, |_| 0))?;
        model.py().import("jsofar._typed")?.call_method1("whole", (model, text))
    }
}

impl Parser {
    fn push_bytes(&mut self, delta: &[u8]) -> PyResult<()> {
        let _ = self.parser.push(self.halves.rest());
        self.parser.push_bytes(delta).map_err(|error| self.raise(&error, |bytes| bytes))?;
        self.accepted = (self.accepted.0 + delta.len(), self.accepted.1 + delta.len());
        Ok(())
    }

    /// `units` counts the first bytes of the delta that failed.
    #[cold]
    fn raise(&mut self, error: &Error, units: impl Fn(usize) -> usize) -> PyErr {
        let (bytes, accepted) = self.accepted;
        let offset =
            *self.error_offset.get_or_insert_with(|| accepted + units(error.offset().saturating_sub(bytes)));
        raise("ParseError", (error.to_string(), error.kind().as_str(), offset, error.pointer().to_owned()))
    }
}

fn characters(text: &str, bytes: usize) -> usize {
    text.char_indices().take_while(|(at, _)| *at < bytes).count()
}

/// The value of a text's start, or `{}`, and any text after that value. Raises `json.JSONDecodeError`.
#[pyfunction]
#[pyo3(signature = (text, /))]
pub fn parse_prefix<'py>(text: &Bound<'py, PyString>) -> PyResult<(Bound<'py, PyAny>, String)> {
    let (py, source) = (text.py(), Halves::default().join(text)?);
    let read = |repeats: DuplicateKeys| {
        let mut parser = jsofar::Parser::with_options(Options::new().lenient(true).duplicate_keys(repeats));
        (parser.push(&source), parser)
    };
    // Letting the last key win hashes every key, so only a text that repeats one pays for it.
    let (outcome, mut parser) = match read(DuplicateKeys::Reject) {
        (Err(error), _) if error.kind() == ErrorKind::DuplicateKey => read(DuplicateKeys::Last),
        first => first,
    };
    let rest = match outcome {
        Ok(()) => "",
        Err(error) if error.kind() == ErrorKind::TrailingText => {
            source.get(error.offset()..).unwrap_or_default()
        }
        Err(error) => {
            let arguments = (error.to_string(), text, characters(&source, error.offset()));
            return Err(PyErr::from_value(py.import("json")?.call_method1("JSONDecodeError", arguments)?));
        }
    };
    // A bare number shows only once it is known to have ended.
    if parser.value().is_none() {
        let _ = parser.finish();
    }
    let value = parser.value().map(|value| Builder::default().build(py, value)).transpose()?;
    Ok((value.unwrap_or_else(|| PyDict::new(py).into_any()), rest.to_owned()))
}

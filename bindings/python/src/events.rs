//! An SDK's event as the JSON that it came from, written straight from its objects.

use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyByteArray, PyBytes, PyDict, PyFloat, PyInt, PyList, PySet, PyString, PyTuple, PyType,
};

/// What an SDK adds to an event. A snapshot repeats all the text so far.
const ADDED_BY_SDKS: [&str; 6] =
    ["snapshot", "parsed", "parsed_arguments", "parsed_output", "sdk_http_response", "artifact"];
/// Deeper than any limit on a call's nesting is useful, and well within a thread's stack.
const DEEPEST: usize = 500;

/// What is known of a class.
enum Layout {
    /// A pydantic model: the attribute of each field, and its key as JSON.
    Model(Vec<(Py<PyString>, String)>),
    /// An event of OpenAI's stream helper, which either holds a chunk or is derived from one.
    Derived,
    Other,
}

#[derive(Default)]
pub struct EventWriter {
    /// By the address of the class, which is kept alive.
    layouts: HashMap<usize, (Py<PyType>, Arc<Layout>)>,
    /// The addresses of the containers that are being written.
    entered: Vec<usize>,
    out: Vec<u8>,
    pub has_met_objects: bool,
    pub has_met_bytes: bool,
}

/// The part of LangGraph's item that is worth writing. Its metadata, and the data of most of its stream modes, may
/// be large or no JSON at all. The core opens whatever envelope is left.
fn unwrapped(item: Bound<'_, PyAny>) -> PyResult<Option<Bound<'_, PyAny>>> {
    let py = item.py();
    let (mode, pair) = if let Ok(tuple) = item.cast::<PyTuple>() {
        let first = tuple.get_item(0)?;
        if !first.is_instance_of::<PyString>() && !first.is_instance_of::<PyTuple>() {
            return Ok(Some(first));
        }
        (tuple.iter().find(|label| label.is_instance_of::<PyString>()), tuple.get_item(tuple.len() - 1)?)
    } else if let Ok(part) = item.cast::<PyDict>()
        && part.contains(intern!(py, "ns"))?
        && let Some(data) = part.get_item(intern!(py, "data"))?
    {
        (part.get_item(intern!(py, "type"))?, data)
    } else {
        return Ok(Some(item));
    };
    match mode {
        Some(mode) if !jsofar::Reader::opens_envelope(mode.str()?.to_str()?) => Ok(None),
        _ if pair.is_instance_of::<PyTuple>() => pair.get_item(0).map(Some),
        mode => Ok(mode.map(|_| item)),
    }
}

impl EventWriter {
    /// Empty for an event that says nothing new.
    pub fn write(&mut self, event: &Bound<'_, PyAny>) -> PyResult<&str> {
        self.out.clear();
        self.entered.clear();
        self.has_met_objects = true;
        if let Some(event) = unwrapped(event.clone())? {
            self.value(&event)?;
        }
        if self.out == b"null" {
            return Err(PyTypeError::new_err(format!(
                "{} is no event: it is no JSON value, and no pydantic model",
                event.get_type()
            )));
        }
        crate::text::text_of(&self.out)
    }

    fn value(&mut self, value: &Bound<'_, PyAny>) -> PyResult<()> {
        if let Ok(text) = value.cast::<PyString>() {
            return self.string(text);
        }
        if value.is_none() {
            self.out.extend(b"null");
        } else if let Ok(flag) = value.cast::<PyBool>() {
            self.out.extend(if flag.is_true() { &b"true"[..] } else { b"false" });
        } else if value.is_instance_of::<PyInt>() {
            match value.extract::<i64>() {
                Ok(number) => self.json(&number)?,
                Err(_) => write!(self.out, "{}", value.str()?)?,
            }
        } else if let Ok(number) = value.cast::<PyFloat>() {
            // `NaN` makes the event unreadable, where `null` would pass for the model's own.
            write!(self.out, "{:?}", number.value())?;
        } else if self.entered.len() >= DEEPEST || self.entered.contains(&(value.as_ptr() as usize)) {
            return Err(PyValueError::new_err("an event holds itself, or is nested too deeply"));
        } else {
            self.entered.push(value.as_ptr() as usize);
            self.container(value)?;
            self.entered.pop();
        }
        Ok(())
    }

    fn json(&mut self, value: &(impl serde::Serialize + ?Sized)) -> std::io::Result<()> {
        Ok(serde_json::to_writer(&mut self.out, value)?)
    }

    fn string(&mut self, text: &Bound<'_, PyString>) -> PyResult<()> {
        match text.to_str() {
            Ok(text) => self.json(text)?,
            // Half of a surrogate pair, whose other half may be in the next event.
            Err(_) => write!(self.out, "{}", text.py().import("json")?.call_method1("dumps", (text,))?)?,
        }
        Ok(())
    }

    fn container(&mut self, value: &Bound<'_, PyAny>) -> PyResult<()> {
        if let Ok(members) = value.cast::<PyDict>() {
            self.out.push(b'{');
            self.members(members)?;
            self.close(b'}');
        } else if let Ok(elements) = value.cast::<PyList>() {
            self.out.push(b'[');
            for element in elements {
                self.value(&element)?;
                self.out.push(b',');
            }
            self.close(b']');
        } else {
            match &*self.layout(value.get_type())? {
                Layout::Model(fields) => self.model(value, fields)?,
                Layout::Derived if value.getattr(intern!(value.py(), "type"))?.eq("chunk")? => {
                    self.value(&value.getattr(intern!(value.py(), "chunk"))?)?
                }
                Layout::Derived => {}
                Layout::Other => self.other(value)?,
            }
        }
        Ok(())
    }

    fn other(&mut self, value: &Bound<'_, PyAny>) -> PyResult<()> {
        if value.is_instance_of::<PyBytes>() || value.is_instance_of::<PyByteArray>() {
            self.has_met_bytes = true;
            Ok(self.json(&BASE64_STANDARD.encode(crate::text::bytes(value)?))?)
        } else if let Ok(elements) = value.cast::<PyTuple>() {
            self.value(&elements.to_list())
        } else {
            self.value(&value.py().import("jsofar._wire")?.call_method1("plain", (value,))?)
        }
    }

    fn members(&mut self, members: &Bound<'_, PyDict>) -> PyResult<()> {
        for (key, member) in members {
            self.string(&key.str()?)?;
            self.out.push(b':');
            self.value(&member)?;
            self.out.push(b',');
        }
        Ok(())
    }

    fn close(&mut self, bracket: u8) {
        self.out.pop_if(|last| *last == b',');
        self.out.push(bracket);
    }

    /// A field that the SDK has filled in with `None` is left out, and a null that was sent stays.
    fn model(&mut self, model: &Bound<'_, PyAny>, fields: &[(Py<PyString>, String)]) -> PyResult<()> {
        let py = model.py();
        let values = model.getattr(intern!(py, "__dict__"))?.cast_into::<PyDict>()?;
        let sent = model.getattr(intern!(py, "__pydantic_fields_set__"))?.cast_into::<PySet>()?;
        let mut left = sent.len();
        self.out.push(b'{');
        for (name, key) in fields {
            // LangChain and AG-UI leave `type` to its default, and their events are known by it.
            let is_sent = left > 0 && sent.contains(name)?;
            if let Some(value) =
                (is_sent || key == r#""type":"#).then(|| values.get_item(name)).transpose()?.flatten()
            {
                self.out.extend(key.as_bytes());
                self.value(&value)?;
                self.out.push(b',');
            }
            left -= usize::from(is_sent);
        }
        if let Ok(extra) = model.getattr(intern!(py, "__pydantic_extra__"))?.cast::<PyDict>() {
            self.members(extra)?;
        }
        self.close(b'}');
        Ok(())
    }

    fn layout(&mut self, class: Bound<'_, PyType>) -> PyResult<Arc<Layout>> {
        if let Some((_, layout)) = self.layouts.get(&(class.as_ptr() as usize)) {
            return Ok(layout.clone());
        }
        let py = class.py();
        let fields: Option<Vec<(String, String)>> =
            py.import("jsofar._wire")?.call_method1("layout_of", (&class,))?.extract()?;
        let field = |(name, key): (String, String)| {
            (PyString::intern(py, &name).unbind(), format!("{}:", serde_json::Value::from(key)))
        };
        let layout = Arc::new(match fields {
            _ if class.module()?.to_str()?.starts_with("openai.lib.streaming.chat") => Layout::Derived,
            Some(fields) => Layout::Model(
                fields.into_iter().filter(|(name, _)| !ADDED_BY_SDKS.contains(&&**name)).map(field).collect(),
            ),
            None => Layout::Other,
        });
        self.layouts.insert(class.as_ptr() as usize, (class.unbind(), layout.clone()));
        Ok(layout)
    }
}

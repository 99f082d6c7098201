//! Keeping native values current in place, at the cost of what has changed.

use std::collections::HashMap;

use jsofar::{Change, Kind, Mark, Partial, Segment, State, StateMark};
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyIterator, PyList, PyString, iterator::PySendResult};

use crate::values::Builder;

/// Up to this length, building a string afresh costs less than extending one.
const SHORT_STRING: usize = 256;

#[derive(Default)]
pub struct Mirror {
    mark: Mark,
    root: Option<Py<PyAny>>,
    /// The containers from the root to the newest value, each with its newest key if it is a dict.
    containers: Vec<(Py<PyAny>, Option<Py<PyString>>)>,
    /// How often a repeated key has replaced a value.
    replacements: usize,
    growing: Option<GrowingString>,
    builder: Builder,
}

/// A value, the newest key of each open value from the outermost, and the number of replacements so far.
pub type Progress<'py> = (Bound<'py, PyAny>, Bound<'py, PyList>, usize);

/// A `str` that grows in place, as `_strings.growing` explains.
struct GrowingString {
    copies: Py<PyIterator>,
    lengths: [usize; 2],
}

impl GrowingString {
    fn new(py: Python<'_>) -> PyResult<Self> {
        let mut copies = py.import("jsofar._strings")?.call_method0("growing")?.try_iter()?;
        copies.next().transpose()?;
        Ok(Self { copies: copies.unbind(), lengths: [0; 2] })
    }

    #[inline]
    fn grow_to<'py>(&mut self, py: Python<'py>, text: &str) -> PyResult<Bound<'py, PyAny>> {
        let rest = text.get(self.lengths[0]..).unwrap_or_default();
        self.lengths = [self.lengths[1], text.len()];
        match self.copies.bind(py).send(&PyString::new(py, rest))? {
            PySendResult::Next(string) => Ok(string),
            PySendResult::Return(_) => Ok(PyString::new(py, text).into_any()),
        }
    }
}

impl Mirror {
    #[inline]
    pub fn follow<'py>(&mut self, py: Python<'py>, value: Partial<'_>) -> PyResult<Bound<'py, PyAny>> {
        let now = value.mark();
        if now != self.mark {
            let since = std::mem::replace(&mut self.mark, now);
            // It can fail only if the caller has changed the value, which is then built afresh.
            self.catch_up(py, value, since).or_else(|_| self.catch_up(py, value, Mark::BEGINNING))?;
        }
        Ok(self.root.as_ref().map_or_else(|| py.None(), |root| root.clone_ref(py)).into_bound(py))
    }

    /// The value, with what a follower of its own needs to find what is new.
    pub fn progress<'py>(&mut self, py: Python<'py>, value: Partial<'_>) -> PyResult<Progress<'py>> {
        let built = self.follow(py, value)?;
        let newest_key =
            |depth| self.containers.get(depth).and_then(|(_, key): &(_, Option<_>)| key.as_ref());
        let trail = PyList::new(py, (0..value.open_paths().count()).map(newest_key))?;
        Ok((built, trail, self.replacements))
    }

    fn catch_up(&mut self, py: Python<'_>, value: Partial<'_>, since: Mark) -> PyResult<()> {
        for change in value.changes_since(since) {
            self.apply(py, change)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn apply(&mut self, py: Python<'_>, change: Change<'_>) -> PyResult<()> {
        match change {
            Change::Appended { path, value, .. } => {
                let text = value.as_str().unwrap_or_default();
                let string = match &mut self.growing {
                    Some(growing) => growing.grow_to(py, text)?,
                    None if text.len() <= SHORT_STRING => PyString::new(py, text).into_any(),
                    vacant => vacant.insert(GrowingString::new(py)?).grow_to(py, text)?,
                };
                self.put(path.last(), &string, false)
            }
            Change::Added { path, value, .. } | Change::Replaced { path, value, .. } => {
                self.growing = None;
                self.replacements += usize::from(matches!(change, Change::Replaced { .. }));
                self.containers.truncate(path.segments().len());
                let built = self.builder.build(py, value)?;
                self.put(path.last(), &built, true)?;
                self.enter(value, built)
            }
            _ => Ok(()),
        }
    }

    #[inline(always)]
    fn put(&mut self, place: Option<Segment<'_>>, value: &Bound<'_, PyAny>, is_new: bool) -> PyResult<()> {
        let py = value.py();
        match place.zip(self.containers.last_mut()) {
            Some((Segment::Key(key), (parent, newest))) => {
                let key = match newest {
                    Some(key) if !is_new => key,
                    _ => newest.insert(self.builder.key(py, key).unbind()),
                };
                parent.bind(py).cast::<PyDict>()?.set_item(&*key, value)
            }
            Some((Segment::Index(_), (parent, _))) if is_new => {
                parent.bind(py).cast::<PyList>()?.append(value)
            }
            Some((Segment::Index(index), (parent, _))) => {
                parent.bind(py).cast::<PyList>()?.set_item(index, value)
            }
            None => {
                self.root = Some(value.clone().unbind());
                Ok(())
            }
        }
    }

    /// Notes the open containers of a value that has just been built.
    #[inline]
    fn enter(&mut self, value: Partial<'_>, mut built: Bound<'_, PyAny>) -> PyResult<()> {
        if value.is_complete() || !matches!(value.kind(), Kind::Array | Kind::Object) {
            return Ok(());
        }
        for path in value.open_paths() {
            built = match path.last().zip(self.containers.last_mut()) {
                Some((Segment::Key(key), (_, newest))) => {
                    let (key, member) = own_entry(built.cast()?, key)?;
                    *newest = Some(key.cast_into()?.unbind());
                    member
                }
                Some((Segment::Index(index), _)) => built.get_item(index)?,
                None => built,
            };
            if built.is_instance_of::<PyDict>() || built.is_instance_of::<PyList>() {
                self.containers.push((built.clone().unbind(), None));
            }
        }
        Ok(())
    }
}

/// A dict finds its own key by address, and an equal one only by comparing all of it.
fn own_entry<'py>(dict: &Bound<'py, PyDict>, key: &str) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
    let is_it = |own: &Bound<'_, PyAny>| own.cast::<PyString>().is_ok_and(|own| own == key);
    dict.iter().find(|(own, _)| is_it(own)).ok_or_else(|| PyKeyError::new_err(()))
}

/// Predicted state as one dict.
pub struct StateMirror {
    dict: Py<PyDict>,
    mark: StateMark,
    keys: HashMap<String, Mirror>,
}

impl StateMirror {
    /// For a state that is still empty.
    pub fn new(py: Python<'_>, state: State<'_>) -> Self {
        Self { dict: PyDict::new(py).unbind(), mark: state.mark(), keys: HashMap::new() }
    }

    pub fn progress<'py>(
        &mut self,
        py: Python<'py>,
        state: State<'_>,
        key: &str,
    ) -> PyResult<Option<Progress<'py>>> {
        self.follow(py, state)?;
        self.keys
            .get_mut(key)
            .zip(state.get(key))
            .map(|(mirror, value)| mirror.progress(py, value))
            .transpose()
    }

    pub fn follow<'py>(&mut self, py: Python<'py>, state: State<'_>) -> PyResult<Bound<'py, PyDict>> {
        let dict = self.dict.bind(py);
        for key in state.changed_since(std::mem::replace(&mut self.mark, state.mark())) {
            match state.get(key) {
                Some(value) => {
                    dict.set_item(key, self.keys.entry(key.to_owned()).or_default().follow(py, value)?)?
                }
                None => drop((self.keys.remove(key), dict.call_method1("pop", (key, py.None()))?)),
            }
        }
        Ok(dict.clone())
    }
}

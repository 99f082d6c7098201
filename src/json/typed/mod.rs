//! Reading a value into the user's own types, through serde.

mod access;
mod deserializer;
mod empty;
mod error;
mod witness;
mod wrappers;

use serde::Deserialize;

pub use error::TypeError;
pub use wrappers::{Complete, SoFar};

use super::partial::Partial;
use super::tape::NodeId;
use deserializer::{OpenString, Reading, Source};
use witness::Reaction;

/// See [`Reading::to_come`].
type ToCome = Option<Vec<(NodeId, &'static str)>>;

impl<'a> Partial<'a> {
    /// Reads what has arrived into a type whose fields are optional or have defaults.
    ///
    /// An unfinished tail that does not fit its type yet is left out, and an unfinished name never
    /// matches an enum variant. `None` says that this unfinished value does not fit even so. For the
    /// strict reading of a finished value, `Partial` is itself a serde `Deserializer`.
    ///
    /// An untagged enum picks its variant by what fits so far, so an unfinished object may get another
    /// one later. A type that parses a string, such as `Ipv4Addr`, may accept an unfinished one. Read such types
    /// as a [`Complete`].
    ///
    /// It costs the size of the value, and that again for each open level that does not fit, since
    /// serde cannot backtrack; a few times that where serde buffers its input, as for a tagged enum. On a large value, call it once for each frame that you draw and not
    /// for each delta, or call it on one field.
    ///
    /// ```
    /// #[derive(Debug, PartialEq, serde::Deserialize)]
    /// #[serde(rename_all = "snake_case")]
    /// enum Action { Add, AddAll }
    ///
    /// #[derive(Debug, PartialEq, serde::Deserialize)]
    /// struct Edit<'a> { path: Option<&'a str>, action: Option<Action> }
    ///
    /// let mut parser = jsofar::Parser::new();
    /// parser.push(r#"{"path": "a.txt", "action": "add"#)?;
    /// let edit = parser.value().unwrap().read_so_far()?;
    /// assert_eq!(edit, Some(Edit { path: Some("a.txt"), action: None }));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a finished value does not fit its type. Inside an untagged or flattened type, serde hides
    /// which value that was, so the error waits until that type's own value is finished.
    pub fn read_so_far<T: Deserialize<'a>>(self) -> Result<Option<T>, TypeError> {
        self.read_what_fits(None)
    }

    /// As [`read_so_far`](Self::read_so_far), but a required field that has not begun is read as empty.
    #[cfg(feature = "schemars")]
    pub(crate) fn preview<T: Deserialize<'a>>(self) -> Result<Option<T>, TypeError> {
        self.read_what_fits(Some(Vec::new()))
    }

    fn read_what_fits<T: Deserialize<'a>>(self, mut to_come: ToCome) -> Result<Option<T>, TypeError> {
        if self.is_complete() {
            let reading =
                Reading { open_string: OpenString::AsItIs, labelled: &[], to_come: to_come.as_deref() };
            return T::deserialize(Source::new(self, &reading)).map(Some);
        }
        let (mut view, mut labelled) = (self, None);
        loop {
            let mut read = |open_string| {
                view.read::<T>(open_string, labelled.as_deref().unwrap_or_default(), &mut to_come)
            };
            let (probed, reaction) = read(OpenString::Probe);
            if reaction.has_buffered_wrappers && labelled.is_none() {
                labelled = Some(view.open_values_in_wrappers::<T>(&mut to_come));
                continue;
            }
            let outcome = match probed {
                outcome if !reaction.was_probed => Some(outcome),
                Err(error) if error.is_in_finished_value() => Some(Err(error)),
                _ if reaction.wanted_a_name || !reaction.wanted_text => None,
                // A type may take text, and only then look it up among names.
                _ => read(OpenString::NoName).0.is_ok().then(|| read(OpenString::AsItIs).0),
            };
            match outcome {
                Some(Ok(value)) => return Ok(Some(value)),
                Some(Err(error)) if error.is_in_finished_value() => return Err(error),
                _ => view.limit = view.mark().open,
            }
            if view.limit == self.id {
                return Ok(None);
            }
        }
    }

    fn read<T: Deserialize<'a>>(
        self,
        open_string: OpenString,
        labelled: &[NodeId],
        to_come: &mut ToCome,
    ) -> (Result<T, TypeError>, Reaction) {
        // Only by failing does a type say which fields it requires.
        loop {
            let reading = Reading { open_string, labelled, to_come: to_come.as_deref() };
            let (read, reaction) = witness::observe(|| T::deserialize(Source::new(self, &reading)));
            match (read.as_ref().err().and_then(|error| error.field_to_come(self.id)), &mut *to_come) {
                (Some(field), Some(known)) if !known.contains(&field) => known.push(field),
                _ => return (read, reaction),
            }
        }
    }

    /// A buffer forgets what is open, and only a wrapper can read a label that says so. Each open value
    /// is tried with one.
    fn open_values_in_wrappers<T: Deserialize<'a>>(self, to_come: &mut ToCome) -> Vec<NodeId> {
        let mut labelled = Vec::new();
        for value in self.open_values() {
            labelled.push(value.id);
            if self.read::<T>(OpenString::AsItIs, &labelled, to_come).1.label_read != Some(value.id) {
                labelled.pop();
            }
        }
        labelled
    }
}

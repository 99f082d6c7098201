//! Reading a value into the user's own types, through serde.

mod access;
mod deserializer;
mod error;

use std::cell::Cell;

use serde::Deserialize;

pub use error::TypeError;

use super::partial::Partial;
use deserializer::{OpenString, Source};

impl<'a> Partial<'a> {
    /// Reads what has arrived into a type whose fields are optional or have defaults.
    ///
    /// An unfinished tail that does not fit its type yet is left out, and an unfinished name never
    /// matches an enum variant. `None` says that this unfinished value does not fit even so. For the
    /// strict reading of a finished value, `Partial` is itself a serde `Deserializer`.
    ///
    /// It costs the size of the value, and that again for each open level that does not fit, since
    /// serde cannot backtrack. On a large value, call it once for each frame that you draw and not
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
        let mut view = self;
        loop {
            let open_string = Cell::new(OpenString::Unseen);
            let read = || T::deserialize(Source::new(view, self.id, Some(&open_string)));
            match read() {
                Ok(value) if open_string.get() == OpenString::Unseen => return Ok(Some(value)),
                // A type that buffers its input may have taken the string for a variant's name. If
                // it takes a string that is no name as well, it wanted text.
                Ok(value) => {
                    open_string.set(OpenString::Disguised);
                    if read().is_ok() {
                        return Ok(Some(value));
                    }
                }
                Err(error) if self.is_complete() || error.is_in_finished_value() => return Err(error),
                Err(_) => {}
            }
            view.limit = view.mark().open;
            if view.limit == self.id {
                return Ok(None);
            }
        }
    }
}

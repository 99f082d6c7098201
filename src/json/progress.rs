//! Which parts of a value are still open, and which have ended or grown since a mark.

use super::changes::Mark;
use super::partial::{Elements, Partial};
use super::path::Path;
use super::tape::{Kind, NO_NODE};

impl<'a> Partial<'a> {
    /// The paths of the values that have not ended, from this one inwards. All else is complete. O(depth).
    pub fn open_paths(self) -> impl Iterator<Item = Path<'a>> {
        self.open_values().map(move |value| self.path_to(value))
    }

    pub(crate) fn open_values(self) -> impl Iterator<Item = Self> {
        let innermost = Some(self.mark().open).filter(|&open| open != NO_NODE);
        let below = innermost.map(|open| self.path_to(self.with_id(open)).nodes());
        innermost
            .map(|_| self.id)
            .into_iter()
            .chain(below.into_iter().flatten())
            .map(move |id| self.with_id(id))
    }

    /// This value without an open one inside it; `None` if that is this value itself.
    pub(crate) fn without(self, open: Self) -> Option<Self> {
        (open.id != self.id).then_some(Self { limit: open.id, ..self })
    }

    /// Whether this value has only grown since a mark of it, or of a value that holds it. If not, the
    /// mark belongs to another text, and what was shown should be cleared.
    pub fn continues(self, mark: Mark) -> bool {
        mark.is_of_the_text_of(self) || self.own(mark).is_some()
    }

    /// The text that this string has gained since a mark of it, or of a value that holds it. O(1).
    ///
    /// That is all of it if the string had not begun, or does not [continue](Self::continues) the mark.
    ///
    /// ```
    /// let (mut parser, mut mark, mut printed) = (jsofar::Parser::new(), jsofar::Mark::BEGINNING, Vec::new());
    /// for delta in [r#"{"content": "fn"#, " main", r#"()"}"#] {
    ///     parser.push(delta)?;
    ///     let content = parser.value().and_then(|value| value.get("content"));
    ///     printed.extend(content.and_then(|content| content.text_since(mark)).map(str::to_owned));
    ///     mark = parser.mark();
    /// }
    /// assert_eq!(printed, ["fn", " main", "()"]);
    /// # Ok::<(), jsofar::Error>(())
    /// ```
    pub fn text_since(self, mark: Mark) -> Option<&'a str> {
        let text = self.as_str()?;
        match mark.is_of_the_text_of(self) && self.id < mark.nodes {
            true if mark.open == self.id => text.get(mark.string_len as usize..),
            true => Some(""),
            false => Some(text),
        }
    }

    /// The elements of this array that have ended since a mark of it, or of a value that holds it. With a
    /// new mark after each call, every element comes once. It costs their number, and the depth.
    ///
    /// ```
    /// use serde::Deserialize;
    ///
    /// let (mut parser, mut mark, mut rows) = (jsofar::Parser::new(), jsofar::Mark::BEGINNING, Vec::new());
    /// for delta in ["[[1, 2], [3", ", 4], [5"] {
    ///     parser.push(delta)?;
    ///     for row in parser.value().unwrap().finished_since(mark) {
    ///         rows.push(<[u8; 2]>::deserialize(row)?);
    ///     }
    ///     mark = parser.mark();
    /// }
    /// assert_eq!(rows, [[1, 2], [3, 4]]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn finished_since(self, mark: Mark) -> Elements<'a> {
        let inside = self.id + 1..self.end();
        let first = match mark.is_of_the_text_of(self) {
            true if inside.contains(&mark.open) => self.tape.child_holding(self.id, mark.open),
            true => mark.nodes.max(inside.start),
            false => inside.start,
        };
        let end = self.last().filter(|last| !last.is_complete()).map_or(inside.end, |open| open.id);
        self.elements_in(first..if self.kind() == Kind::Array { end } else { 0 })
    }
}

//! What changed since an earlier moment.

use std::iter::FusedIterator;

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::partial::Partial;
use super::path::Path;
use super::tape::{Identity, Kind, NO_NODE, NodeId, Tape};

/// A moment in a value's growth. It is small, borrows nothing, and stays usable for good.
///
/// With any other value, even one from a clone of the same parser, its changes begin with
/// [`Change::Restarted`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mark {
    tape: u64,
    root: NodeId,
    /// The first node that had not appeared.
    pub(super) nodes: NodeId,
    /// The innermost open node under the root.
    pub(super) open: NodeId,
    /// The length of `open`, if that was a string.
    pub(super) string_len: u32,
}

/// How far a text has come.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moment {
    /// The count of nodes and the open one. As two fields, they would be stored apart and loaded together, which
    /// stalls the CPU.
    shape: u64,
    string_len: u64,
}

impl Moment {
    #[inline(always)]
    pub(super) fn new(nodes: NodeId, open: NodeId, string_len: u32) -> Self {
        Self { shape: u64::from(nodes) << 32 | u64::from(open), string_len: string_len.into() }
    }

    /// Whether a value has begun or ended.
    #[inline(always)]
    pub fn has_another_shape_than(self, earlier: Self) -> bool {
        self.shape != earlier.shape
    }

    #[inline(always)]
    pub fn differs_from(self, earlier: Self) -> bool {
        self.has_another_shape_than(earlier) | (self.string_len != earlier.string_len)
    }
}

impl Default for Mark {
    fn default() -> Self {
        Self::BEGINNING
    }
}

impl Mark {
    /// The moment before any value. Everything is new since then, and nothing has restarted.
    pub const BEGINNING: Self = Self { tape: u64::MAX, root: 0, nodes: 0, open: NO_NODE, string_len: 0 };

    /// Whether this says how far `value` had come.
    pub(super) fn is_of_the_text_of(self, value: Partial<'_>) -> bool {
        self.tape == value.tape.identity.0 && self.root <= value.id
    }

    pub(super) fn before_any_value(tape: &Tape) -> Self {
        Self { tape: tape.identity.0, root: 0, nodes: 0, open: NO_NODE, string_len: 0 }
    }

    pub(crate) fn holds_a_value(self) -> bool {
        self.nodes > 0
    }

    /// The same value's mark at another moment of its text. The value must be the root, or be open at both.
    #[inline(always)]
    pub(crate) fn move_to(&mut self, moment: Moment) {
        (self.nodes, self.open, self.string_len) =
            ((moment.shape >> 32) as u32, moment.shape as u32, moment.string_len as u32);
    }

    #[inline]
    pub(crate) fn is_placeholder(self) -> bool {
        self.tape == Identity::PLACEHOLDER
    }
}

/// One thing that happened to a value. Applying them in order rebuilds it exactly.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Change<'a> {
    /// The mark belongs to another text. Drop what you hold; the whole value follows.
    Restarted,
    /// A value appeared.
    #[non_exhaustive]
    Added {
        /// Where it is.
        path: Path<'a>,
        /// All of it so far. What it holds is not added separately.
        value: Partial<'a>,
    },
    /// A repeated key replaced a value, under [`DuplicateKeys::Last`](crate::DuplicateKeys::Last).
    #[non_exhaustive]
    Replaced {
        /// Where it is.
        path: Path<'a>,
        /// All of the new value so far.
        value: Partial<'a>,
    },
    /// A string grew.
    #[non_exhaustive]
    Appended {
        /// Where it is.
        path: Path<'a>,
        /// The new text alone.
        text: &'a str,
        /// The whole string so far.
        value: Partial<'a>,
    },
    /// A value's last byte arrived. Every value gets one, however the text was cut, and before its
    /// parent does.
    #[non_exhaustive]
    Completed {
        /// Where it is.
        path: Path<'a>,
        /// The finished value.
        value: Partial<'a>,
    },
}

impl<'a> Change<'a> {
    /// `restart`, `add`, `replace`, `append` or `complete`.
    pub fn op(self) -> &'static str {
        match self {
            Self::Restarted => "restart",
            Self::Added { .. } => "add",
            Self::Replaced { .. } => "replace",
            Self::Appended { .. } => "append",
            Self::Completed { .. } => "complete",
        }
    }

    /// Where it happened; `None` for a restart.
    pub fn path(self) -> Option<Path<'a>> {
        self.target().map(|(path, _)| path)
    }

    /// The whole value there, so far; `None` for a restart.
    pub fn value(self) -> Option<Partial<'a>> {
        self.target().map(|(_, value)| value)
    }

    /// The text that a string gained, its first piece included. A string that comes inside a new
    /// container has no change of its own: [`Partial::text_since`] follows one string whatever the cuts.
    pub fn text(self) -> Option<&'a str> {
        match self {
            Self::Appended { text, .. } => Some(text),
            Self::Added { value, .. } | Self::Replaced { value, .. } => value.as_str(),
            _ => None,
        }
    }

    fn target(self) -> Option<(Path<'a>, Partial<'a>)> {
        match self {
            Self::Restarted => None,
            Self::Added { path, value }
            | Self::Replaced { path, value }
            | Self::Appended { path, value, .. }
            | Self::Completed { path, value } => Some((path, value)),
        }
    }
}

/// As `{"op", "path", "value"}`. An append's value is the new text, and a completion has none.
impl Serialize for Change<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut change = serializer.serialize_map(None)?;
        change.serialize_entry("op", self.op())?;
        if let Some(path) = self.path() {
            change.serialize_entry("path", &path)?;
        }
        match self {
            Self::Added { value, .. } | Self::Replaced { value, .. } => {
                change.serialize_entry("value", value)?
            }
            Self::Appended { text, .. } => change.serialize_entry("value", text)?,
            _ => {}
        }
        change.end()
    }
}

impl<'a> Partial<'a> {
    /// This moment, for a later [`changes_since`](Self::changes_since). O(1).
    #[inline(always)]
    pub fn mark(self) -> Mark {
        let open = match self.tape.nodes.get(self.limit as usize) {
            _ if self.is_complete() => NO_NODE,
            Some(hidden) => hidden.parent(),
            None => self.tape.open,
        };
        let string_len = self.tape.nodes.get(open as usize).map_or(0, |node| {
            std::hint::select_unpredictable(
                node.kind() == Kind::String,
                self.tape.text_len().wrapping_sub(node.start),
                0,
            )
        });
        Mark { tape: self.tape.identity.0, root: self.id, nodes: self.end(), open, string_len }
    }

    /// What happened to this value since `mark`, with paths relative to it. O(1) for each change.
    #[inline]
    pub fn changes_since(self, mark: Mark) -> Changes<'a> {
        Changes::new(Some(self), self.own(mark), self.own(mark).is_none())
    }

    /// The mark in this value's terms, if it is a moment in this value's past.
    ///
    /// A node that the mark had seen has the same id here, so a follower may keep the ids that it holds.
    #[inline]
    pub(crate) fn own(self, mark: Mark) -> Option<Mark> {
        if mark.tape == self.tape.identity.0 {
            return (mark.root == self.id && mark.nodes <= self.end()).then_some(mark);
        }
        if mark == Mark::BEGINNING {
            return Some(Mark { tape: self.tape.identity.0, root: self.id, nodes: self.id, ..mark });
        }
        // The placeholder is how the root of any text begins, if that is an object.
        let grew_from_placeholder =
            mark.is_placeholder() && mark.root == self.id && self.kind() == Kind::Object;
        grew_from_placeholder.then_some(Mark { tape: self.tape.identity.0, ..mark })
    }
}

/// The iterator of [`Parser::changes_since`](crate::Parser::changes_since) and
/// [`Partial::changes_since`].
#[derive(Clone, Debug)]
pub struct Changes<'a> {
    restarted: bool,
    root: Option<Partial<'a>>,
    /// Nodes from here on appeared after the mark.
    first_new: NodeId,
    next: NodeId,
    /// The innermost node that has been reported, but not as completed.
    open: NodeId,
    /// How much of `open` the mark had seen, until the rest has been reported.
    seen_of_string: Option<u32>,
}

impl<'a> Changes<'a> {
    /// With no mark, the changes build `root` from nothing.
    #[inline]
    pub(crate) fn new(root: Option<Partial<'a>>, since: Option<Mark>, restarted: bool) -> Self {
        let next = since.map_or(root.map_or(0, |root| root.id), |mark| mark.nodes);
        let open = since.map_or(NO_NODE, |mark| mark.open);
        let seen_of_string = since.filter(|_| open != NO_NODE).map(|mark| mark.string_len);
        Self { restarted, root, first_new: next, next, open, seen_of_string }
    }
}

impl<'a> Iterator for Changes<'a> {
    type Item = Change<'a>;

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn next(&mut self) -> Option<Change<'a>> {
        if std::mem::take(&mut self.restarted) {
            return Some(Change::Restarted);
        }
        let root = self.root?;
        if let Some(seen) = self.seen_of_string.take() {
            let value = root.with_id(self.open);
            if let Some(text) = value.as_str().and_then(|text| text.get(seen as usize..))
                && !text.is_empty()
            {
                return Some(Change::Appended { path: root.path_to(value), text, value });
            }
        }
        loop {
            let open = root.with_id(self.open);
            if self.open != NO_NODE && open.is_complete() && open.end() <= self.next {
                self.open = if open.id == root.id { NO_NODE } else { open.node().parent() };
                return Some(Change::Completed { path: root.path_to(open), value: open });
            }
            if self.next >= root.end() {
                return None;
            }
            let value = root.with_id(self.next);
            let is_outermost_new = self.open == NO_NODE || self.open < self.first_new;
            (self.open, self.next) = (value.id, value.id + 1);
            if is_outermost_new {
                let path = root.path_to(value);
                let is_repeat = value.id != root.id && root.tape.replaced_by(value.id).is_some();
                return Some(if is_repeat {
                    Change::Replaced { path, value }
                } else {
                    Change::Added { path, value }
                });
            }
        }
    }
}

impl FusedIterator for Changes<'_> {}

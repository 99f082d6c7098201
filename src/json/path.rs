//! Where a value lies, and its spelling as a JSON Pointer.

use std::borrow::Cow;
use std::fmt::{self, Write};

use smallvec::SmallVec;

use super::partial::Partial;
use super::tape::{Kind, NodeId, Tape};

/// One step of a [`Path`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Segment<'a> {
    /// An object's key.
    Key(&'a str),
    /// An array's index.
    Index(usize),
}

/// Where a value lies: borrowed, `Copy`, and free until it is read.
///
/// It displays as a JSON Pointer, and compares with one without allocating: `path == "/steps/0"`.
#[derive(Clone, Copy)]
pub struct Path<'a> {
    tape: &'a Tape,
    root: NodeId,
    target: NodeId,
}

impl<'a> Path<'a> {
    pub(super) fn new(tape: &'a Tape, root: NodeId, target: NodeId) -> Self {
        Self { tape, root, target }
    }

    /// The steps from the root, at the cost of the depth.
    pub fn segments(self) -> impl DoubleEndedIterator<Item = Segment<'a>> + ExactSizeIterator {
        self.nodes().into_iter().map(move |id| segment(self.tape, id))
    }

    /// The final step; `None` for the root. O(1).
    #[inline]
    pub fn last(self) -> Option<Segment<'a>> {
        (self.target != self.root).then(|| segment(self.tape, self.target))
    }

    /// The nodes below the root, down to the target.
    #[inline]
    pub(crate) fn nodes(self) -> SmallVec<[NodeId; 8]> {
        let mut nodes = SmallVec::new();
        let mut id = self.target;
        while id != self.root {
            nodes.push(id);
            id = self.tape.node(id).parent();
        }
        nodes.reverse();
        nodes
    }
}

impl<'a> Partial<'a> {
    /// The path from this value to one inside it.
    #[inline]
    pub(crate) fn path_to(self, descendant: Self) -> Path<'a> {
        Path::new(self.tape, self.id, descendant.id)
    }
}

#[inline]
fn segment(tape: &Tape, id: NodeId) -> Segment<'_> {
    let node = tape.node(id);
    match tape.node(node.parent()).kind() {
        Kind::Object => Segment::Key(tape.key(id)),
        _ => Segment::Index(node.slot as usize),
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.segments().try_for_each(|segment| match segment {
            Segment::Key(key) => write!(f, "/{}", escape_key(key)),
            Segment::Index(index) => write!(f, "/{index}"),
        })
    }
}

impl serde::Serialize for Path<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Debug for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_string(), f)
    }
}

impl PartialEq<&str> for Path<'_> {
    fn eq(&self, pointer: &&str) -> bool {
        /// Fails at the first piece that the rest of the pointer does not start with.
        struct Rest<'p>(&'p str);

        impl Write for Rest<'_> {
            fn write_str(&mut self, piece: &str) -> fmt::Result {
                self.0 = self.0.strip_prefix(piece).ok_or(fmt::Error)?;
                Ok(())
            }
        }

        let too_long = |segment| matches!(segment, Segment::Key(key) if key.len() > pointer.len());
        let mut rest = Rest(pointer);
        !self.segments().any(too_long) && write!(rest, "{self}").is_ok() && rest.0.is_empty()
    }
}

fn escape_key(key: &str) -> Cow<'_, str> {
    if key.bytes().any(|byte| matches!(byte, b'~' | b'/')) {
        key.replace('~', "~0").replace('/', "~1").into()
    } else {
        key.into()
    }
}

pub(crate) fn push_pointer_key(pointer: &mut String, key: &str) {
    pointer.push('/');
    pointer.push_str(&escape_key(key));
}

/// The unescaped steps of a JSON Pointer; `None` if it does not start as one.
pub(crate) fn pointer_tokens(pointer: &str) -> Option<impl Iterator<Item = Cow<'_, str>>> {
    let tokens = pointer.split('/').skip(1).map(|token| {
        if token.contains('~') { token.replace("~1", "/").replace("~0", "~").into() } else { token.into() }
    });
    (pointer.is_empty() || pointer.starts_with('/')).then_some(tokens)
}

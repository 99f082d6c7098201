//! The borrowed view of a value that may still be growing.

use std::fmt;
use std::iter::FusedIterator;
use std::sync::LazyLock;

use serde_json::{Number, Value};

use super::path::pointer_tokens;
use super::tape::{Identity, Kind, NO_NODE, Node, NodeId, Siblings, Tape};

/// A JSON value as far as it has arrived: borrowed, `Copy`, and free to take.
///
/// Keys keep their order and numbers their digits, here and in `Display` (`{:#}` indents).
/// `Serialize` and [`to_value`](Self::to_value) follow serde_json's rules for both.
///
/// ```
/// let mut parser = jsofar::Parser::new();
/// parser.push(r#"{"steps": ["sand", "pri"#)?;
/// let steps = parser.value().and_then(|value| value.get("steps")).unwrap();
/// assert_eq!(steps.len(), 2);
/// assert!(steps.at(0).unwrap().is_complete());
/// assert_eq!(steps.last().unwrap().as_str(), Some("pri"));
/// # Ok::<(), jsofar::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Partial<'a> {
    pub(super) tape: &'a Tape,
    pub(super) id: NodeId,
    /// Nodes from here on are hidden. Only an open node, with all that it holds, is ever hidden.
    pub(super) limit: NodeId,
}

impl<'a> Partial<'a> {
    #[inline]
    pub(super) fn root_of(tape: &'a Tape) -> Option<Self> {
        (!tape.nodes.is_empty()).then_some(Self { tape, id: 0, limit: NO_NODE })
    }

    /// The open `{}` that stands for arguments that have not begun.
    pub(crate) fn placeholder() -> Self {
        static TAPE: LazyLock<Tape> = LazyLock::new(|| {
            let mut tape = Tape { identity: Identity(Identity::PLACEHOLDER), ..Tape::new() };
            tape.push(Node::open(Kind::Object, NO_NODE, 0, 0));
            tape
        });
        Self { tape: &TAPE, id: 0, limit: NO_NODE }
    }

    /// Another value of the same text.
    #[inline]
    pub(crate) fn with_id(self, id: NodeId) -> Self {
        Self { id, ..self }
    }

    #[inline]
    pub(crate) fn id(self) -> NodeId {
        self.id
    }

    #[inline]
    pub(super) fn node(self) -> &'a Node {
        self.tape.node(self.id)
    }

    /// The node after this value's last visible descendant.
    #[inline]
    pub(crate) fn end(self) -> NodeId {
        self.tape.after(self.id).min(self.limit)
    }

    /// Whether this container is complete, and has no node from `next` on.
    #[cfg(feature = "schema")]
    #[inline]
    pub(crate) fn ends_by(self, next: NodeId) -> bool {
        self.node().ends_by(next)
    }

    /// The key of a value whose parent is an object.
    #[cfg(feature = "schema")]
    #[inline]
    pub(crate) fn key(self) -> &'a str {
        self.tape.key(self.id)
    }

    #[inline]
    pub(crate) fn text_has_repeated_keys(self) -> bool {
        self.tape.has_repeats()
    }

    /// About as many bytes as this value's text has. O(1).
    pub(crate) fn weight(self) -> usize {
        const BYTES_AROUND_A_NODE: usize = 4;
        let last = self.with_id(self.end() - 1);
        let last_text = if last.node().is_container() { 0 } else { self.tape.scalar_text(last.id).len() };
        (last.node().start - self.node().start) as usize
            + last_text
            + (self.end() - self.id) as usize * BYTES_AROUND_A_NODE
    }

    /// About the memory that [`to_value`](Self::to_value) would take, at the cost of the size.
    #[cfg(feature = "schema")]
    pub(crate) fn tree_bytes(self) -> usize {
        // A map keeps up to eleven members in a block of this size.
        const MAP_BLOCK: usize = 640;
        let own = |id| match self.with_id(id) {
            object if object.kind() == Kind::Object => object.len().div_ceil(5) * MAP_BLOCK,
            _ => 0,
        };
        self.weight() + (self.id..self.end()).map(|id| 2 * size_of::<Value>() + own(id)).sum::<usize>()
    }

    /// Every number in this value.
    #[cfg(feature = "schema")]
    pub(crate) fn numbers(self) -> impl Iterator<Item = Self> {
        (self.id..self.end()).map(move |id| self.with_id(id)).filter(|value| value.kind() == Kind::Number)
    }

    /// Which type of value this is.
    #[inline]
    pub fn kind(self) -> Kind {
        self.node().kind()
    }

    /// Whether this value's last byte has arrived.
    #[inline]
    pub fn is_complete(self) -> bool {
        !self.node().is_open()
    }

    /// Whether this is `null`.
    #[inline]
    pub fn is_null(self) -> bool {
        self.kind() == Kind::Null
    }

    /// The boolean, if this is one.
    #[inline]
    pub fn as_bool(self) -> Option<bool> {
        (self.kind() == Kind::Bool).then(|| self.node().len == 1)
    }

    /// The text so far, if this is a string. O(1).
    #[inline]
    pub fn as_str(self) -> Option<&'a str> {
        (self.kind() == Kind::String).then(|| self.tape.scalar_text(self.id))
    }

    /// The number exactly as it was written, if this is one. O(1).
    #[inline]
    pub fn as_number_str(self) -> Option<&'a str> {
        (self.kind() == Kind::Number).then(|| self.tape.scalar_text(self.id))
    }

    /// The number, if it is written as an integer that fits.
    pub fn as_i64(self) -> Option<i64> {
        self.as_number_str()?.parse().ok()
    }

    /// The number, if it is written as an integer that fits.
    pub fn as_u64(self) -> Option<u64> {
        self.as_number_str()?.parse().ok()
    }

    /// The number, rounded as serde_json rounds it.
    pub fn as_f64(self) -> Option<f64> {
        serde_json::from_str(self.as_number_str()?).ok()
    }

    pub(super) fn to_number(self) -> Option<Number> {
        let literal = self.as_number_str()?;
        literal.parse::<u64>().map(Number::from).or_else(|_| literal.parse()).ok()
    }

    /// An array's elements, an object's members or a string's bytes so far; else 0. O(1).
    #[inline]
    pub fn len(self) -> usize {
        match self.kind() {
            Kind::Array | Kind::Object => self.node().len as usize - usize::from(self.hides_a_child()),
            Kind::String => self.tape.scalar_text(self.id).len(),
            _ => 0,
        }
    }

    #[inline]
    fn hides_a_child(self) -> bool {
        self.tape.nodes.get(self.limit as usize).is_some_and(|hidden| hidden.parent() == self.id)
            && self.tape.replaced_by(self.limit).is_none()
    }

    /// Whether [`len`](Self::len) is 0.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// An object's member. It costs the length of the key, however wide the object is.
    #[inline]
    pub fn get(self, key: &str) -> Option<Self> {
        if self.kind() != Kind::Object {
            return None;
        }
        let first = self.tape.find_member(self.id, key).filter(|&member| member < self.limit)?;
        Some(self.with_id(self.tape.current_member(first, self.limit)))
    }

    /// An array's element. O(1) in an array of scalars, O(depth) for the last element, and
    /// O(depth × log size) otherwise.
    pub fn at(self, index: usize) -> Option<Self> {
        if self.kind() != Kind::Array || index >= self.len() {
            return None;
        }
        let (mut low, mut high) = (self.id + 1, self.end());
        if (high - low) as usize == self.len() {
            return Some(self.with_id(low + index as NodeId));
        }
        let mut probe = high - 1;
        loop {
            let element = self.tape.child_holding(self.id, probe);
            match (self.tape.node(element).slot as usize).cmp(&index) {
                std::cmp::Ordering::Equal => return Some(self.with_id(element)),
                std::cmp::Ordering::Less => low = self.tape.after(element),
                std::cmp::Ordering::Greater => high = element,
            }
            probe = low.midpoint(high);
        }
    }

    /// An array's last element so far. It costs that element's depth.
    pub fn last(self) -> Option<Self> {
        self.at(self.len().checked_sub(1)?)
    }

    /// The value at an RFC 6901 JSON Pointer, at the cost of one [`get`](Self::get) or
    /// [`at`](Self::at) for each step.
    pub fn pointer(self, pointer: &str) -> Option<Self> {
        if pointer.is_empty() {
            return Some(self);
        }
        pointer_tokens(pointer)?.try_fold(self, |value, token| match value.kind() {
            Kind::Array => value.at(array_index(&token)?),
            _ => value.get(&token),
        })
    }

    /// An array's elements in order; nothing for another kind. O(1) for each.
    pub fn elements(self) -> Elements<'a> {
        Elements { children: self.children_if(Kind::Array), limit: self.limit }
    }

    pub(super) fn elements_in(self, nodes: std::ops::Range<NodeId>) -> Elements<'a> {
        Elements { children: self.tape.siblings(nodes.start, nodes.end), limit: self.limit }
    }

    /// An object's keys and values in document order; nothing for another kind. O(1) for each.
    pub fn entries(self) -> Entries<'a> {
        Entries { children: self.children_if(Kind::Object), limit: self.limit }
    }

    fn children_if(self, kind: Kind) -> Siblings<'a> {
        self.tape.siblings(self.id + 1, if self.kind() == kind { self.end() } else { 0 })
    }

    /// This value with only what is complete: an unfinished string or literal is left out, and so
    /// is an open container until it holds something complete. O(depth).
    ///
    /// An open container on which this is called is kept, even if empty; an unfinished scalar
    /// gives `None`.
    pub fn completed(self) -> Option<Self> {
        if self.is_complete() {
            return Some(self);
        }
        let mut end = self.end();
        while end - 1 > self.id && self.tape.node(end - 1).is_open() {
            end -= 1;
        }
        self.node().is_container().then_some(Self { limit: end, ..self })
    }

    /// An owned copy, at the cost of its size. To keep one current, use a
    /// [`Mirror`](crate::Mirror).
    pub fn to_value(self) -> Value {
        match self.kind() {
            Kind::Null => Value::Null,
            Kind::Bool => Value::Bool(self.node().len == 1),
            Kind::Number => self.to_number().map_or(Value::Null, Value::Number),
            Kind::String => Value::String(self.tape.scalar_text(self.id).to_owned()),
            Kind::Array => {
                let mut elements = Vec::with_capacity(self.len());
                elements.extend(self.elements().map(Self::to_value));
                Value::Array(elements)
            }
            Kind::Object => {
                let mut members = serde_json::Map::new();
                for (key, value) in self.entries() {
                    members.insert(key.to_owned(), value.to_value());
                }
                Value::Object(members)
            }
        }
    }
}

/// RFC 6901 allows no sign and no leading zero.
fn array_index(token: &str) -> Option<usize> {
    let canonical = token == "0" || token.starts_with(|first| matches!(first, '1'..='9'));
    token.parse().ok().filter(|_| canonical)
}

impl fmt::Debug for Partial<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Partial({self})")
    }
}

/// The iterator of [`Partial::elements`].
#[derive(Clone, Debug)]
pub struct Elements<'a> {
    children: Siblings<'a>,
    limit: NodeId,
}

impl<'a> Iterator for Elements<'a> {
    type Item = Partial<'a>;

    #[inline]
    fn next(&mut self) -> Option<Partial<'a>> {
        let id = self.children.next()?;
        Some(Partial { tape: self.children.tape, id, limit: self.limit })
    }
}

impl FusedIterator for Elements<'_> {}

/// The iterator of [`Partial::entries`].
#[derive(Clone, Debug)]
pub struct Entries<'a> {
    children: Siblings<'a>,
    limit: NodeId,
}

impl<'a> Iterator for Entries<'a> {
    type Item = (&'a str, Partial<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let tape = self.children.tape;
        let first = self.children.find(|&member| tape.replaced_by(member).is_none())?;
        let id = tape.current_member(first, self.limit);
        Some((tape.key(first), Partial { tape, id, limit: self.limit }))
    }
}

impl FusedIterator for Entries<'_> {}

//! The append-only store behind every value.
//!
//! Nodes lie flat in document order. Decoded keys, strings and number literals lie in one buffer,
//! each member's key right before its value. `{"a": [1, "x` is stored as the text `a1x` and:
//!
//! | node | kind   | parent | slot | start | end  | len |
//! | ---- | ------ | ------ | ---- | ----- | ---- | --- |
//! | 0    | object | none   | 0    | 0     | open | 1   |
//! | 1    | array  | 0      | 0    | 1     | open | 2   |
//! | 2    | number | 1      | 0    | 1     | 2    |     |
//! | 3    | string | 1      | 1    | 2     | open |     |
//!
//! Nothing that is written changes again, but for `end` and `len` of the open nodes. So nothing is
//! ever taken back, and two lengths describe any earlier moment.

use std::sync::atomic::{AtomicU64, Ordering};

use super::members::MemberIndex;

pub(crate) type NodeId = u32;

const KIND_BITS: u32 = 3;
pub(super) const NO_NODE: NodeId = u32::MAX >> KIND_BITS;
const OPEN: u32 = u32::MAX;

/// The type of a JSON value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool,
    /// A number.
    Number,
    /// A string.
    String,
    /// An array.
    Array,
    /// An object.
    Object,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    parent_and_kind: u32,
    /// An element's index, or where a member's key starts in the text.
    pub slot: u32,
    /// Where the value starts in the text, and so where its key ends.
    pub start: u32,
    /// For a container, the node after its last descendant; for a scalar, where its text ends.
    end: u32,
    /// A container's distinct children; 1 for `true`.
    pub len: u32,
}

impl Node {
    #[inline]
    pub fn open(kind: Kind, parent: NodeId, slot: u32, start: u32) -> Self {
        Self { parent_and_kind: parent << KIND_BITS | kind as u32, slot, start, end: OPEN, len: 0 }
    }

    #[inline]
    pub fn parent(&self) -> NodeId {
        self.parent_and_kind >> KIND_BITS
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        match self.parent_and_kind & ((1 << KIND_BITS) - 1) {
            0 => Kind::Null,
            1 => Kind::Bool,
            2 => Kind::Number,
            3 => Kind::String,
            4 => Kind::Array,
            _ => Kind::Object,
        }
    }

    #[inline]
    pub fn is_container(&self) -> bool {
        matches!(self.kind(), Kind::Array | Kind::Object)
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        self.end == OPEN
    }

    #[cfg(feature = "schema")]
    #[inline]
    pub fn ends_by(&self, next: NodeId) -> bool {
        self.end <= next
    }
}

/// Tells tapes apart. A clone may diverge, so it gets an identity of its own.
#[derive(Debug)]
pub(super) struct Identity(pub u64);

impl Identity {
    /// Belongs to the `{}` that stands for arguments that have not begun.
    pub const PLACEHOLDER: u64 = 0;

    fn fresh() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(Identity::PLACEHOLDER + 1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

impl Clone for Identity {
    fn clone(&self) -> Self {
        Self::fresh()
    }
}

#[derive(Clone, Debug)]
pub(super) struct Tape {
    pub identity: Identity,
    pub nodes: Vec<Node>,
    pub text: String,
    /// The innermost open node. Its ancestors are the other open ones.
    pub open: NodeId,
    pub index: Option<Box<MemberIndex>>,
}

impl Tape {
    #[inline]
    pub fn new() -> Self {
        Self {
            identity: Identity::fresh(),
            nodes: Vec::new(),
            text: String::new(),
            open: NO_NODE,
            index: None,
        }
    }

    #[inline]
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    #[inline]
    pub fn node_count(&self) -> NodeId {
        self.nodes.len() as NodeId
    }

    #[inline]
    pub fn text_len(&self) -> u32 {
        self.text.len() as u32
    }

    /// Appends a node and makes it the open one.
    #[inline]
    pub fn push(&mut self, node: Node) {
        if self.nodes.len() == self.nodes.capacity() {
            self.grow();
        }
        self.open = self.node_count();
        self.nodes.push(node);
    }

    /// Doubling a large tape would cost more memory than the text it came from.
    #[cold]
    fn grow(&mut self) {
        let len = self.nodes.len();
        self.nodes.reserve_exact(if len < 1024 { len.max(16) } else { len / 2 });
    }

    #[inline]
    pub fn close_scalar(&mut self) {
        self.close(self.text_len());
    }

    #[inline]
    pub fn close_container(&mut self) {
        self.close(self.node_count());
    }

    #[inline]
    fn close(&mut self, end: u32) {
        if let Some(node) = self.nodes.get_mut(self.open as usize) {
            node.end = end;
            self.open = node.parent();
        }
    }

    /// The node after this one's last descendant.
    #[inline]
    pub fn after(&self, id: NodeId) -> NodeId {
        let node = self.node(id);
        if node.is_container() { node.end.min(self.node_count()) } else { id + 1 }
    }

    /// A string's decoded text so far, or a number's literal.
    #[inline]
    pub fn scalar_text(&self, id: NodeId) -> &str {
        let node = self.node(id);
        &self.text[node.start as usize..(node.end as usize).min(self.text.len())]
    }

    /// The key of a node whose parent is an object.
    #[inline]
    pub fn key(&self, id: NodeId) -> &str {
        let node = self.node(id);
        &self.text[node.slot as usize..node.start as usize]
    }

    /// The siblings from `first` up to `end`, repeated keys included.
    #[inline]
    pub fn siblings(&self, first: NodeId, end: NodeId) -> Siblings<'_> {
        Siblings { tape: self, next: first, end }
    }

    /// The child of `container` that is or holds `descendant`.
    #[inline]
    pub fn child_holding(&self, container: NodeId, mut descendant: NodeId) -> NodeId {
        while self.node(descendant).parent() != container {
            descendant = self.node(descendant).parent();
        }
        descendant
    }
}

#[derive(Clone, Debug)]
pub(super) struct Siblings<'a> {
    pub tape: &'a Tape,
    next: NodeId,
    end: NodeId,
}

impl Iterator for Siblings<'_> {
    type Item = NodeId;

    #[inline]
    fn next(&mut self) -> Option<NodeId> {
        let id = self.next;
        (id < self.end).then(|| {
            self.next = self.tape.after(id);
            id
        })
    }
}

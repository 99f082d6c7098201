//! The JSON Pointer of the value that is being patched, moved along rather than spelled afresh.

use std::fmt::Write;

use super::size::string_len;
use crate::json::{NodeId, Partial, Segment, push_pointer_key};

#[derive(Clone, Copy, Debug)]
struct Level {
    node: NodeId,
    pointer_len: usize,
    /// The pointer's length as a JSON string, where an escape takes up to six bytes.
    cost: usize,
    is_named_constructor: bool,
    /// The outermost object on the way here that has a key which clients refuse in a path.
    banned_in: Option<NodeId>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Cursor {
    pointer: String,
    /// From the value of the state key down.
    levels: Vec<Level>,
}

impl Cursor {
    /// Goes to a state key, whose value may be another than before.
    pub fn restart(&mut self, key: &str, root: Option<Partial<'_>>) {
        self.pointer.clear();
        self.levels.clear();
        push_pointer_key(&mut self.pointer, key);
        if let Some(root) = root {
            self.levels.push(Level {
                node: root.id(),
                pointer_len: self.pointer.len(),
                cost: string_len(&self.pointer),
                is_named_constructor: key == "constructor",
                banned_in: None,
            });
        }
    }

    #[inline]
    pub fn pointer(&self) -> &str {
        &self.pointer
    }

    /// The bytes that the pointer takes on the wire.
    #[inline]
    pub fn cost(&self) -> usize {
        self.levels.last().map_or(self.pointer.len(), |level| level.cost)
    }

    /// Goes to a value under the state key, at the cost of the steps that differ.
    ///
    /// JavaScript's patch libraries refuse a path through `__proto__` or `constructor/prototype`. For
    /// such a path, it gives the object that has to be replaced instead.
    #[inline]
    pub fn move_to<'a>(&mut self, target: Partial<'a>) -> Option<Partial<'a>> {
        if self.levels.last()?.node != target.id() {
            self.walk_to(target);
        }
        Some(target.with_id(self.levels.last()?.banned_in?))
    }

    fn walk_to(&mut self, target: Partial<'_>) {
        let holds_it = |level: &Level| (level.node..target.with_id(level.node).end()).contains(&target.id());
        let Some(depth) = self.levels.iter().rposition(holds_it) else { return };
        let mut above = self.levels[depth];
        self.levels.truncate(depth + 1);
        self.pointer.truncate(above.pointer_len);
        for node in target.with_id(above.node).path_to(target).nodes() {
            let Some(segment) = target.with_id(above.node).path_to(target.with_id(node)).last() else {
                return;
            };
            match segment {
                Segment::Key(key) => push_pointer_key(&mut self.pointer, key),
                Segment::Index(index) => write!(self.pointer, "/{index}").unwrap_or_default(),
            }
            let is_banned = segment == Segment::Key("__proto__")
                || (above.is_named_constructor && segment == Segment::Key("prototype"));
            above = Level {
                node,
                pointer_len: self.pointer.len(),
                cost: above.cost + string_len(&self.pointer[above.pointer_len..]),
                is_named_constructor: segment == Segment::Key("constructor"),
                banned_in: above.banned_in.or(is_banned.then_some(above.node)),
            };
            self.levels.push(above);
        }
    }
}

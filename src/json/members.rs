//! Finding an object's member by key, and what a repeated key replaced.

use std::collections::HashMap;
use std::hash::BuildHasher;

use super::tape::{NodeId, Tape};

/// Up to this many members, comparing keys is faster than hashing one.
pub(super) const NARROW: u32 = 16;

/// A number below 64 that tells most keys of one object apart.
#[inline]
pub(crate) fn cheap_key_hash(key: &[u8]) -> usize {
    let ends =
        key.first().zip(key.last()).map_or(0, |(&first, &last)| usize::from(first) * 5 + usize::from(last));
    (ends + key.len() * 11) % 64
}

#[derive(Clone, Debug, Default)]
pub(super) struct MemberIndex {
    /// From the keyed hash of (object, key) to the first member with that key.
    by_hash: HashMap<u64, NodeId>,
    /// Under last-wins, repeats can make a narrow object slow to scan, so all objects are indexed.
    pub covers_all: bool,
    /// From the first member with a key to the last, where they differ.
    latest: HashMap<NodeId, NodeId>,
    /// From a repeat to the member that it replaced.
    replaced: HashMap<NodeId, NodeId>,
}

impl MemberIndex {
    pub fn covering_all() -> Self {
        Self { covers_all: true, ..Self::default() }
    }

    /// The member with this key, or the free hash at which it belongs.
    fn probe(&self, tape: &Tape, object: NodeId, key: &str) -> Result<NodeId, u64> {
        let mut hash = self.by_hash.hasher().hash_one((object, key));
        while let Some(&member) = self.by_hash.get(&hash) {
            if tape.node(member).parent() == object && tape.key(member) == key {
                return Ok(member);
            }
            hash = hash.wrapping_add(1);
        }
        Err(hash)
    }
}

impl Tape {
    /// The first member of `object` with this key.
    #[inline]
    pub fn find_member(&self, object: NodeId, key: &str) -> Option<NodeId> {
        match &self.index {
            Some(index) if index.covers_all || self.node(object).len > NARROW => {
                index.probe(self, object, key).ok()
            }
            _ => self.siblings(object + 1, self.after(object)).find(|&member| self.has_key(member, key)),
        }
    }

    #[inline]
    fn has_key(&self, member: NodeId, key: &str) -> bool {
        let node = self.node(member);
        self.text.as_bytes().get(node.slot as usize..node.start as usize) == Some(key.as_bytes())
    }

    /// Records the newest node, a member of an object that is wide or that may repeat keys.
    #[cold]
    pub fn index_newest_member(&mut self) {
        let newest = self.node_count() - 1;
        let object = self.node(newest).parent();
        let mut index = self.index.take().unwrap_or_default();
        let just_became_wide = !index.covers_all && self.node(object).len == NARROW + 1;
        let first = if just_became_wide { object + 1 } else { newest };
        let mut repeats = 0;
        for member in self.siblings(first, newest + 1) {
            match index.probe(self, object, self.key(member)) {
                Err(hash) => {
                    index.by_hash.insert(hash, member);
                }
                Ok(original) => {
                    let previous = index.latest.insert(original, member).unwrap_or(original);
                    index.replaced.insert(member, previous);
                    repeats += 1;
                }
            }
        }
        self.nodes[object as usize].len -= repeats;
        self.index = Some(index);
    }

    #[inline]
    pub fn has_repeats(&self) -> bool {
        self.index.as_ref().is_some_and(|index| !index.replaced.is_empty())
    }

    /// The member that this one replaced, if its key is a repeat.
    #[inline]
    pub fn replaced_by(&self, member: NodeId) -> Option<NodeId> {
        self.index.as_ref()?.replaced.get(&member).copied()
    }

    /// The member that holds the value of `first`'s key, among the nodes before `limit`.
    #[inline]
    pub fn current_member(&self, first: NodeId, limit: NodeId) -> NodeId {
        let Some(index) = &self.index else { return first };
        let mut member = index.latest.get(&first).copied().unwrap_or(first);
        while member >= limit
            && let Some(&previous) = index.replaced.get(&member)
        {
            member = previous;
        }
        member
    }
}

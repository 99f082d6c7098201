//! The calls that a predictor holds, by the caller's key.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fmt;

use crate::gate::CutRisk;
use crate::json::Printable;
use crate::predict::{CallStatus, Checked, ToolCall};

/// What the caller knows a call by: an index or an id. Integers and strings convert into it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CallKey<'a>(Key<'a>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Key<'a> {
    Index(i128),
    Id(Cow<'a, str>),
}

impl CallKey<'_> {
    /// The index, if the key is one that a `usize` holds.
    pub fn as_index(&self) -> Option<usize> {
        match self.0 {
            Key::Index(index) => index.try_into().ok(),
            Key::Id(_) => None,
        }
    }

    /// The id, if the key is one.
    pub fn as_id(&self) -> Option<&str> {
        match &self.0 {
            Key::Id(id) => Some(id),
            Key::Index(_) => None,
        }
    }

    pub(super) fn into_owned(self) -> CallKey<'static> {
        CallKey(match self.0 {
            Key::Index(index) => Key::Index(index),
            Key::Id(id) => Key::Id(Cow::Owned(id.into_owned())),
        })
    }
}

macro_rules! key_from_integers {
    ($($integer:ty)*) => {$(
        impl From<$integer> for CallKey<'_> {
            #[inline]
            fn from(index: $integer) -> Self {
                Self(Key::Index(index as i128))
            }
        }
    )*};
}
key_from_integers!(i32 i64 u32 u64 usize);

impl<'a> From<&'a str> for CallKey<'a> {
    #[inline]
    fn from(id: &'a str) -> Self {
        Self(Key::Id(Cow::Borrowed(id)))
    }
}

impl<'a> From<&'a String> for CallKey<'a> {
    #[inline]
    fn from(id: &'a String) -> Self {
        id.as_str().into()
    }
}

impl From<String> for CallKey<'_> {
    fn from(id: String) -> Self {
        Self(Key::Id(Cow::Owned(id)))
    }
}

impl<'a> From<&'a CallKey<'_>> for CallKey<'a> {
    fn from(key: &'a CallKey<'_>) -> Self {
        match &key.0 {
            Key::Index(index) => Self(Key::Index(*index)),
            Key::Id(id) => id.as_ref().into(),
        }
    }
}

impl fmt::Display for CallKey<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Key::Index(index) => index.fmt(f),
            Key::Id(id) => Printable(id).fmt(f),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Held {
    pub call: ToolCall,
    pub cut_risk: CutRisk,
    /// What the final check found, while the call is pending.
    pub checked: Option<Box<Checked>>,
}

/// A call keeps its place for life, and its draft has the same one.
#[derive(Clone, Debug, Default)]
pub(super) struct Calls {
    places: Vec<(CallKey<'static>, Held)>,
    by_key: HashMap<CallKey<'static>, usize>,
    /// Deltas come in runs for one call, which then need no hashing.
    last_used: usize,
    /// The places of calls that are ready or refused, oldest first.
    ended: BTreeMap<usize, usize>,
    pub vacant: Vec<usize>,
}

impl Calls {
    /// Inlined, so that the key stays in registers: storing it and reading it back stalls the CPU.
    #[inline(always)]
    pub fn peek(&self, key: &CallKey<'_>) -> Option<usize> {
        match (self.places.get(self.last_used), &key.0) {
            (Some((CallKey(Key::Index(last)), _)), Key::Index(index)) if last == index => {
                Some(self.last_used)
            }
            (_, &Key::Index(index)) => self.look_up(&CallKey(Key::Index(index))),
            (Some((last, _)), _) if last == key => Some(self.last_used),
            _ => self.look_up(key),
        }
    }

    #[inline(never)]
    fn look_up(&self, key: &CallKey<'_>) -> Option<usize> {
        let by_key: &HashMap<CallKey<'_>, usize> = &self.by_key;
        by_key.get(key).copied()
    }

    #[inline(always)]
    pub fn find(&mut self, key: &CallKey<'_>) -> Option<usize> {
        self.last_used = self.peek(key)?;
        Some(self.last_used)
    }

    pub fn insert(&mut self, place: usize, key: CallKey<'static>, call: Held) {
        self.by_key.insert(key.clone(), place);
        match self.places.get_mut(place) {
            Some(vacant) => *vacant = (key, call),
            // Most predictors hold one call, and room for four is too large for the allocator's cache.
            None if place == 0 => self.places = vec![(key, call)],
            None => self.places.push((key, call)),
        }
        self.last_used = place;
    }

    pub fn note_ended(&mut self, place: usize) {
        self.ended.insert(self[place].call.step, place);
    }

    pub fn oldest_ended(&self) -> Option<usize> {
        self.ended.values().next().copied()
    }

    /// Frees the place of a call that has ended.
    pub fn vacate(&mut self, place: usize) {
        self.ended.remove(&self.places[place].1.call.step);
        self.by_key.remove(&self.places[place].0);
        self.vacant.push(place);
        self.places[place].1 = Held::default();
        if self.last_used == place {
            self.last_used = usize::MAX;
        }
    }

    pub fn get(&self, place: usize) -> Option<&Held> {
        self.places.get(place).map(|(_, held)| held)
    }

    pub fn len(&self) -> usize {
        self.by_key.len()
    }

    pub fn held(&self) -> impl Iterator<Item = (usize, &ToolCall)> {
        self.by_key.values().map(|&place| (place, &self[place].call))
    }

    /// The open calls, in the order in which they started.
    pub fn open(&self) -> Vec<(CallKey<'static>, usize)> {
        // A sort would add kilobytes to the WebAssembly module, which has this map already.
        let mut open = BTreeMap::new();
        open.extend(
            self.by_key
                .values()
                .copied()
                .filter(|&place| self[place].call.status() == CallStatus::Streaming)
                .map(|place| (self[place].call.step, place)),
        );
        open.values().map(|&place| (self.places[place].0.clone(), place)).collect()
    }
}

impl std::ops::Index<usize> for Calls {
    type Output = Held;

    #[inline]
    fn index(&self, place: usize) -> &Held {
        &self.places[place].1
    }
}

impl std::ops::IndexMut<usize> for Calls {
    #[inline]
    fn index_mut(&mut self, place: usize) -> &mut Held {
        &mut self.places[place].1
    }
}

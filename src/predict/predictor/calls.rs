//! The calls that a predictor holds, by the caller's key.

use std::borrow::Cow;
use std::collections::HashMap;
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
    places: Vec<Option<(CallKey<'static>, Held)>>,
    /// The places after the first. Most predictors need no other, and then no hashing.
    by_key: HashMap<CallKey<'static>, usize>,
    /// Deltas come in runs for one call, which then need no search.
    last_used: usize,
    pub vacant: Vec<usize>,
}

impl Calls {
    /// Inlined, so that the key stays in registers: storing it and reading it back stalls the CPU.
    #[inline(always)]
    pub fn last_used_as(&mut self, key: &CallKey<'_>) -> Option<(usize, &mut Held)> {
        let (last, held) = self.places.get_mut(self.last_used)?.as_mut()?;
        let is_it = match (&last.0, &key.0) {
            (Key::Index(last), Key::Index(index)) => last == index,
            (Key::Id(last), Key::Id(id)) => last == id,
            _ => false,
        };
        is_it.then_some((self.last_used, held))
    }

    pub fn peek(&self, key: &CallKey<'_>) -> Option<usize> {
        let by_key: &HashMap<CallKey<'_>, usize> = &self.by_key;
        let is_it = |&place: &usize| matches!(self.places.get(place), Some(Some((held, _))) if held == key);
        [self.last_used, 0].into_iter().find(is_it).or_else(|| by_key.get(key).copied())
    }

    pub fn find(&mut self, key: &CallKey<'_>) -> Option<usize> {
        self.last_used = self.peek(key)?;
        Some(self.last_used)
    }

    pub fn insert(&mut self, place: usize, key: CallKey<'static>, call: Held) {
        if place > 0 {
            self.by_key.insert(key.clone(), place);
        }
        match self.places.get_mut(place) {
            Some(vacant) => *vacant = Some((key, call)),
            // Most predictors hold one call, and room for four is too large for the allocator's cache.
            None if place == 0 => self.places = vec![Some((key, call))],
            None => self.places.push(Some((key, call))),
        }
        self.last_used = place;
    }

    /// The first call to have started, of those that are ready or refused.
    pub fn oldest_ended(&self) -> Option<usize> {
        self.held()
            .filter(|(_, call)| call.is_decided())
            .min_by_key(|(_, call)| call.step)
            .map(|(place, _)| place)
    }

    /// Frees the place of a call that has ended.
    pub fn vacate(&mut self, place: usize) {
        if let Some((key, _)) = self.places[place].take() {
            self.by_key.remove(&key);
            self.vacant.push(place);
        }
    }

    pub fn get(&self, place: usize) -> Option<&Held> {
        self.places.get(place)?.as_ref().map(|(_, held)| held)
    }

    pub fn len(&self) -> usize {
        self.places.len() - self.vacant.len()
    }

    pub fn held(&self) -> impl Iterator<Item = (usize, &ToolCall)> {
        (0..self.places.len()).filter_map(|place| Some((place, &self.get(place)?.call)))
    }

    /// The open calls, in the order in which they started.
    pub fn open(&self) -> Vec<(CallKey<'static>, usize)> {
        let mut open: Vec<(CallKey<'static>, usize)> = Vec::new();
        for (place, (key, held)) in
            self.places.iter().enumerate().filter_map(|(place, held)| Some((place, held.as_ref()?)))
        {
            if held.call.status() == CallStatus::Streaming {
                let before = open.partition_point(|(_, other)| self[*other].call.step < held.call.step);
                open.insert(before, (key.clone(), place));
            }
        }
        open
    }
}

impl std::ops::Index<usize> for Calls {
    type Output = Held;

    #[inline]
    fn index(&self, place: usize) -> &Held {
        self.get(place).expect("a place is used only while it has a call")
    }
}

impl std::ops::IndexMut<usize> for Calls {
    #[inline]
    fn index_mut(&mut self, place: usize) -> &mut Held {
        &mut self.places[place].as_mut().expect("a place is used only while it has a call").1
    }
}

//! The borrowed view of predicted state, and of what an operation changed in it.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::draft::Draft;
use super::key_table::{KeyTable, Slot};
use crate::gate::{Issue, named};
use crate::journal::Version;
use crate::json::{Changes, Document, Partial, push_pointer_key, write_object};

named! {
    /// Where a state key's value comes from.
    KeyStatus {
        /// The caller's base state.
        Base = "base",
        /// A call that is streaming or pending. It may yet be rolled back.
        Predicted = "predicted",
        /// A call that finished whole and valid.
        Committed = "committed",
    }
}

/// A base state that is not a JSON object.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the state must be a JSON object")]
#[non_exhaustive]
pub struct StateError;

/// A moment in a state's history, for [`State::changed_since`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StateMark(Version);

/// The base state with the calls laid over it: borrowed, `Copy`, and free to take.
///
/// It displays as a JSON object that keeps key order and digits (`{:#}` indents).
#[derive(Clone, Copy)]
pub struct State<'a> {
    pub(super) keys: &'a KeyTable,
    pub(super) drafts: &'a [Draft],
}

impl<'a> State<'a> {
    /// One key's value, at the cost of hashing the key.
    pub fn get(self, key: &str) -> Option<Partial<'a>> {
        self.keys.find(key)?.value(self.drafts)
    }

    /// Whether a key is predicted, committed or from the base; `None` if it is absent.
    pub fn status(self, key: &str) -> Option<KeyStatus> {
        self.keys.find(key)?.shown.map(|(_, status)| status)
    }

    /// The keys and their values, in the order in which the keys were first known.
    pub fn entries(self) -> impl Iterator<Item = (&'a str, Partial<'a>)> {
        self.keys.slots.iter().filter_map(|slot| Some((slot.key.as_str(), slot.value(self.drafts)?)))
    }

    /// The JSON Pointers of the values that have not ended, such as for a client that is sent a snapshot.
    /// It costs their length, however many other keys there are.
    pub fn open_paths(self) -> Vec<String> {
        let mut paths = Vec::new();
        for slot in self.keys.predicted.iter().map(|&slot| &self.keys.slots[slot]) {
            let Some(value) = slot.value(self.drafts) else { continue };
            let mut pointer = String::new();
            push_pointer_key(&mut pointer, &slot.key);
            paths.extend(value.open_paths().map(|path| format!("{pointer}{path}")));
        }
        paths
    }

    pub(crate) fn predicted_keys(self) -> impl Iterator<Item = &'a str> {
        self.keys.predicted.iter().map(|&slot| self.keys.slots[slot].key.as_str())
    }

    /// An owned copy, at the cost of its size.
    pub fn to_value(self) -> Value {
        Value::Object(self.entries().map(|(key, value)| (key.to_owned(), value.to_value())).collect())
    }

    /// An owned copy that keeps key order and digits, such as for the next response's base.
    pub fn to_document(self) -> Document {
        Document::object(self.entries())
    }

    /// This moment. Two marks are equal only if nothing changed between them. O(1).
    #[inline]
    pub fn mark(self) -> StateMark {
        StateMark(self.keys.journal.now())
    }

    /// The keys that grew, came, went or changed status since `mark`, at the cost of their number.
    /// For a mark of another state, every key that this one ever had.
    pub fn changed_since(self, mark: StateMark) -> impl Iterator<Item = &'a str> {
        self.keys_since(mark).map(|(_, update)| update.key())
    }

    pub(crate) fn owns(self, mark: StateMark) -> bool {
        self.keys.journal.owns(mark.0)
    }

    /// The changed keys, each with a number that it keeps for life.
    #[inline]
    pub(crate) fn keys_since(self, mark: StateMark) -> impl Iterator<Item = (usize, KeyUpdate<'a>)> {
        self.keys.journal.since(mark.0).map(move |index| (index, self.key_at(index)))
    }

    #[inline]
    pub(crate) fn key_at(self, index: usize) -> KeyUpdate<'a> {
        KeyUpdate { slot: &self.keys.slots[index], index, state: self }
    }

    pub(crate) fn key_count(self) -> usize {
        self.keys.slots.len()
    }
}

impl fmt::Display for State<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let indent = f.alternate().then_some(0);
        write_object(f, self.entries(), indent)
    }
}

impl fmt::Debug for State<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "State({self})")
    }
}

impl Serialize for State<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.entries().collect::<Vec<_>>())
    }
}

/// What one operation on a [`Predictor`](crate::Predictor) changed. It copies nothing.
#[derive(Clone, Copy, Debug)]
pub struct Update<'a> {
    pub(super) state: State<'a>,
    pub(super) verdict: &'a Option<Issue>,
}

impl<'a> Update<'a> {
    /// Whether no key changed.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.state.keys.began == self.state.keys.journal.tick()
    }

    /// The keys that changed.
    #[inline]
    pub fn keys(self) -> impl Iterator<Item = KeyUpdate<'a>> {
        self.state
            .keys_since(StateMark(self.state.keys.journal.at(self.state.keys.began)))
            .map(|(_, update)| update)
    }

    /// The whole state after the operation.
    #[inline]
    pub fn state(self) -> State<'a> {
        self.state
    }

    /// A violation that this very operation made certain. The call stays open: cancel the request
    /// and reject it, or read on.
    pub fn verdict(self) -> Option<&'a Issue> {
        self.verdict.as_ref()
    }
}

/// One key that an operation changed.
#[derive(Clone, Copy)]
pub struct KeyUpdate<'a> {
    slot: &'a Slot,
    index: usize,
    state: State<'a>,
}

impl<'a> KeyUpdate<'a> {
    /// The state key.
    #[inline]
    pub fn key(self) -> &'a str {
        &self.slot.key
    }

    /// Its value now; `None` if it is gone.
    #[inline]
    pub fn value(self) -> Option<Partial<'a>> {
        self.slot.value(self.state.drafts)
    }

    /// Its status now; `None` if it is gone.
    pub fn status(self) -> Option<KeyStatus> {
        self.slot.shown.map(|(_, status)| status)
    }

    /// What happened to its value. [`Change::Restarted`](crate::Change::Restarted) comes first
    /// if another value, or none, took the old one's place.
    #[inline]
    pub fn changes(self) -> Changes<'a> {
        match (self.value(), self.state.keys.shown_before(self.index)) {
            (Some(value), Some(mark)) => value.changes_since(mark),
            (value, before) => Changes::new(value, None, before.is_some()),
        }
    }

    #[cfg(feature = "reader")]
    pub(crate) fn covers(self, mark: crate::json::Mark) -> bool {
        self.slot.covers(mark, self.state.drafts)
    }

    pub(crate) fn rollbacks(self) -> u32 {
        self.slot.rollbacks
    }
}

impl fmt::Debug for KeyUpdate<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyUpdate").field("key", &self.key()).field("status", &self.status()).finish()
    }
}

//! The state's keys, each a stack of the calls that write it over a base value.
//!
//! No value is copied here: a key points into the tape of the call that shows.

use std::collections::HashMap;

use smallvec::SmallVec;
use smol_str::SmolStr;

use super::draft::{Draft, Rank};
use super::state::KeyStatus;
use crate::journal::Journal;
use crate::json::{Document, Mark, Moment, NodeId, Partial};

#[derive(Clone, Debug)]
pub(super) enum Source {
    /// The base, or a call that is pending or ready.
    Whole(KeyStatus, Document, NodeId),
    /// The place of an open call, and a node of its arguments.
    Draft(usize, NodeId),
}

impl Source {
    #[inline]
    fn value<'a>(&'a self, drafts: &'a [Draft]) -> Partial<'a> {
        match self {
            Self::Whole(_, document, node) => document.value().with_id(*node),
            Self::Draft(place, node) => drafts[*place].arguments_so_far().with_id(*node),
        }
    }

    #[inline]
    fn status(&self) -> KeyStatus {
        match self {
            Self::Whole(status, ..) => *status,
            Self::Draft(..) => KeyStatus::Predicted,
        }
    }
}

/// Calls are numbered from 1, so the base lies under all of them.
const BASE: Rank = (0, 0);

#[derive(Clone, Debug, Default)]
pub(super) struct Slot {
    pub key: SmolStr,
    /// In rising rank. The last one shows.
    sources: SmallVec<[(Rank, Source); 2]>,
    pub shown: Option<(Mark, KeyStatus)>,
    /// What showed before the current operation, if that touched this key.
    shown_before: Option<Mark>,
    pub rollbacks: u32,
}

impl Slot {
    #[inline]
    pub fn value<'a>(&'a self, drafts: &'a [Draft]) -> Option<Partial<'a>> {
        self.sources.last().map(|(_, source)| source.value(drafts))
    }

    /// Whether the value that `mark` is a moment of lies under the one that shows.
    #[cfg(feature = "reader")]
    pub fn covers(&self, mark: Mark, drafts: &[Draft]) -> bool {
        self.sources.iter().rev().skip(1).any(|(_, source)| source.value(drafts).own(mark).is_some())
    }

    fn position(&self, rank: Rank) -> Result<usize, usize> {
        self.sources.binary_search_by_key(&rank, |(rank, _)| *rank)
    }
}

/// The key whose marks are worked out only when they are asked for, and how far its text has come.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Followed {
    slot: Option<usize>,
    /// The journal's tick when the following began.
    since: u64,
    before: Moment,
    pub now: Moment,
}

#[derive(Clone, Debug, Default)]
pub(super) struct KeyTable {
    pub followed: Followed,
    pub slots: Vec<Slot>,
    /// The slots after the first. Most states have no other, and then need no hashing.
    by_key: HashMap<SmolStr, usize>,
    /// The slots that show a prediction, in order. No other value can be open.
    pub predicted: SmallVec<[usize; 4]>,
    pub journal: Journal,
    /// The journal's tick when the current operation began.
    pub began: u64,
}

impl KeyTable {
    #[inline]
    pub fn begin(&mut self) {
        self.began = self.journal.tick();
    }

    fn index_of(&self, key: &str) -> Option<usize> {
        (self.slots.first()?.key == key).then_some(0).or_else(|| self.by_key.get(key).copied())
    }

    pub fn find(&self, key: &str) -> Option<&Slot> {
        self.index_of(key).map(|slot| &self.slots[slot])
    }

    pub fn slot_for(&mut self, key: &str) -> usize {
        self.index_of(key).unwrap_or_else(|| {
            let (index, slot) = (self.slots.len(), Slot { key: key.into(), ..Slot::default() });
            if index == 0 {
                self.slots.reserve_exact(1);
            } else {
                self.by_key.insert(slot.key.clone(), index);
            }
            self.slots.push(slot);
            index
        })
    }

    /// Sets or clears one source. [`refresh`](Self::refresh) must follow.
    pub fn put(&mut self, slot: usize, rank: Rank, source: Option<Source>) {
        let slot = &mut self.slots[slot];
        match (slot.position(rank), source) {
            (Ok(at), Some(source)) => slot.sources[at].1 = source,
            (Err(at), Some(source)) => slot.sources.insert(at, (rank, source)),
            (Ok(at), None) => drop(slot.sources.remove(at)),
            (Err(_), None) => {}
        }
    }

    pub fn source(&self, slot: usize, rank: Rank) -> Option<Source> {
        let slot = &self.slots[slot];
        Some(slot.sources[slot.position(rank).ok()?].1.clone())
    }

    /// Whether the source is there, and another lies over it.
    pub fn is_covered(&self, slot: usize, rank: Rank) -> bool {
        self.slots[slot].position(rank).is_ok_and(|at| at + 1 < self.slots[slot].sources.len())
    }

    /// Whether the key shows this source, and that may still grow.
    pub fn shows_open(&self, slot: usize, rank: Rank, drafts: &[Draft]) -> bool {
        self.slots[slot]
            .sources
            .last()
            .is_some_and(|(top, source)| *top == rank && !source.value(drafts).is_complete())
    }

    pub fn uppermost(&self, slot: usize) -> [Option<Rank>; 2] {
        let mut ranks = self.slots[slot].sources.iter().rev().map(|(rank, _)| *rank);
        [ranks.next(), ranks.next()]
    }

    /// Gives a source a rank above all others. [`refresh`](Self::refresh) must follow.
    pub fn raise(&mut self, slot: usize, rank: Rank, highest: Rank) {
        let slot = &mut self.slots[slot];
        if let Ok(at) = slot.position(rank) {
            let (_, source) = slot.sources.remove(at);
            slot.sources.push((highest, source));
        }
    }

    /// Removes a source, and counts a rollback if it was the one that showed.
    pub fn roll_back(&mut self, slot: usize, rank: Rank) {
        if self.slots[slot].sources.last().is_some_and(|(top, _)| *top == rank) {
            self.slots[slot].rollbacks = self.slots[slot].rollbacks.wrapping_add(1);
        }
        self.put(slot, rank, None);
    }

    /// The source can no longer be rolled back, so nothing settled under it can show again.
    pub fn make_permanent(&mut self, slot: usize, rank: Rank) {
        let slot = &mut self.slots[slot];
        if slot.position(rank).is_ok() {
            slot.sources.retain(|(other, source)| *other >= rank || source.status() == KeyStatus::Predicted);
        }
    }

    /// The caller's value replaces all that is settled, and lies under the open calls.
    pub fn set_base(&mut self, slot: usize, value: Option<(Document, NodeId)>) {
        self.slots[slot].sources.retain(|(_, source)| source.status() == KeyStatus::Predicted);
        self.put(slot, BASE, value.map(|(document, node)| Source::Whole(KeyStatus::Base, document, node)));
    }

    /// Follows the text that the journal's latest key shows, or else one that no key shows, without a look at it.
    pub fn follow(&mut self, slot: Option<usize>, now: Moment) {
        self.followed = Followed { slot, since: self.journal.tick(), before: now, now };
    }

    /// As [`begin`](Self::begin) and [`refresh`](Self::refresh), when that text has only grown.
    #[inline(always)]
    pub fn grow(&mut self, now: Moment) {
        self.begin();
        let before = std::mem::replace(&mut self.followed.now, now);
        self.followed.before = before;
        self.journal.touch_latest_if(now.differs_from(before) & self.followed.slot.is_some());
    }

    /// Brings the followed key's marks up to date. This must come before any other change.
    pub fn stop_following(&mut self) {
        if let Some(index) = self.followed.slot {
            self.slots[index].shown_before = self.shown_before(index);
            self.slots[index].shown.iter_mut().for_each(|(mark, _)| mark.move_to(self.followed.now));
            self.followed.slot = None;
        }
    }

    /// What a key showed before the current operation, if that touched it.
    #[inline]
    pub fn shown_before(&self, index: usize) -> Option<Mark> {
        let slot = &self.slots[index];
        let has_grown = self.followed.slot == Some(index) && self.journal.tick() > self.followed.since;
        match slot.shown.filter(|_| has_grown) {
            Some((mut mark, _)) => {
                mark.move_to(self.followed.before);
                Some(mark)
            }
            None => slot.shown_before,
        }
    }

    /// Notes in the journal if the key now shows something else.
    #[inline]
    pub fn refresh(&mut self, index: usize, drafts: &[Draft]) {
        let slot = &mut self.slots[index];
        let now = slot.sources.last().map(|(_, source)| (source.value(drafts), source.status()));
        let shown = now.map(|(value, status)| (value.mark(), status));
        if shown == slot.shown {
            return;
        }
        // The first `{` of a call only confirms the `{}` that stood for it.
        let is_unchanged = now.zip(slot.shown).is_some_and(|((value, status), (mark, old_status))| {
            mark.is_placeholder() && status == old_status && value.own(mark) == Some(value.mark())
        });
        if !is_unchanged {
            if !self.journal.touched_since(index, self.began) {
                slot.shown_before = slot.shown.map(|(mark, _)| mark);
            }
            self.journal.touch(index);
        }
        slot.shown = shown;
        match (self.predicted.binary_search(&index), shown) {
            (Err(at), Some((_, KeyStatus::Predicted))) => self.predicted.insert(at, index),
            (Err(_), _) | (_, Some((_, KeyStatus::Predicted))) => {}
            (Ok(at), _) => drop(self.predicted.remove(at)),
        }
    }
}

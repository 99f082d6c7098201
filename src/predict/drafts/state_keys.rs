//! Putting calls and the caller's base state into the keys of the state.

use super::Drafts;
use crate::json::{Document, Kind};
use crate::predict::arguments::Role;
use crate::predict::draft::{Binding, Keys};
use crate::predict::key_table::Source;
use crate::predict::state::{KeyStatus, StateError};

impl Drafts {
    pub fn set_base(&mut self, state: &Document) -> Result<(), StateError> {
        if state.value().kind() != Kind::Object {
            return Err(StateError);
        }
        (0..self.keys.slots.len()).for_each(|slot| self.keys.set_base(slot, None));
        for (key, value) in state.value().entries() {
            let slot = self.keys.slot_for(key);
            self.keys.set_base(slot, Some((state.clone(), value.id())));
        }
        (0..self.keys.slots.len()).for_each(|slot| self.refresh_key(slot));
        Ok(())
    }

    pub fn set_base_key(&mut self, key: &str, value: Option<&Document>) {
        let slot = self.keys.slot_for(key);
        self.keys.set_base(slot, value.map(|value| (value.clone(), value.value().id())));
        self.refresh_key(slot);
    }

    /// Makes a follower of `other` look at each of its keys again, so that it drops those that are not here.
    pub fn touch_the_keys_of(&mut self, other: &Self) {
        self.end_focus();
        for slot in &other.keys.slots {
            let slot = self.keys.slot_for(&slot.key);
            self.keys.journal.touch(slot);
        }
    }

    /// The keys that a call writes.
    pub fn keys_of(&self, place: usize) -> impl Iterator<Item = &str> {
        self[place].bindings.iter().map(|binding| self.keys.slots[binding.slot].key.as_str())
    }

    pub(super) fn bind(&mut self, place: usize, tool: &str, id: &str) {
        let sequence = self[place].sequence;
        let targets = self.mapping.targets(tool, id).enumerate();
        let bindings = targets
            .map(|(rule, (key, pointer))| Binding::new(self.keys.slot_for(&key), pointer, (sequence, rule)));
        self.drafts[place].bindings = bindings.collect();
        self.drafts[place].id = self.mapping.goes_by_name().then(|| id.into());
    }

    /// Lays a call over all the others, as if it had started last.
    pub fn move_to_top(&mut self, place: usize) {
        self.started += 1;
        self.drafts[place].sequence = self.started;
        for binding in &mut self.drafts[place].bindings {
            self.keys.raise(binding.slot, binding.rank, (self.started, binding.rank.1));
            binding.rank.0 = self.started;
        }
        self.refresh(place);
        self.keep_displaced_calls(place);
    }

    /// Brings an open call's keys up to date with its arguments.
    #[inline]
    pub(super) fn show(&mut self, place: usize) {
        let draft = &mut self.drafts[place];
        if draft.keys != Keys::Following
            || (draft.arguments.role == Role::Answer && draft.arguments.value().is_none())
        {
            return;
        }
        let (root, mut has_moved) = (draft.arguments.shown(), false);
        for binding in &mut draft.bindings {
            // A repeated key may replace a value that has been found.
            let may_move = !binding.is_found || root.text_has_repeated_keys();
            if may_move && binding.looked_at.replace(root.end()) != Some(root.end()) {
                let node = root.pointer(&binding.pointer).map(|value| value.id());
                has_moved |= std::mem::replace(&mut binding.is_found, node.is_some()) != node.is_some();
                self.keys.put(binding.slot, binding.rank, node.map(|node| Source::Draft(place, node)));
            }
        }
        self.refresh(place);
        if has_moved {
            self.keep_displaced_calls(place);
        }
    }

    /// Makes the keys show a whole value, unless they have been rolled back.
    pub(super) fn settle_keys(&mut self, place: usize, document: &Document, status: KeyStatus) {
        let draft = &mut self.drafts[place];
        if draft.keys == Keys::RolledBack {
            return;
        }
        draft.keys = Keys::Settled;
        for binding in &draft.bindings {
            let value = document.value().pointer(&binding.pointer);
            let source = value.map(|value| Source::Whole(status, document.clone(), value.id()));
            self.keys.put(binding.slot, binding.rank, source);
        }
        self.refresh(place);
        self.keep_displaced_calls(place);
    }

    /// Takes a call's keys back for good. Says whether they were still there.
    pub fn roll_back(&mut self, place: usize) -> bool {
        self.withdraw(place);
        std::mem::replace(&mut self.drafts[place].keys, Keys::RolledBack) != Keys::RolledBack
    }

    /// Leaves the call's keys as they would be without it.
    pub(super) fn withdraw(&mut self, place: usize) {
        for binding in self.drafts[place].bindings.iter().rev() {
            self.keys.roll_back(binding.slot, binding.rank);
        }
        self.refresh(place);
        self.keep_displaced_calls(place);
    }

    #[inline]
    pub(super) fn refresh_key(&mut self, slot: usize) {
        self.end_focus();
        self.keys.refresh(slot, &self.drafts);
    }

    #[inline]
    fn refresh(&mut self, place: usize) {
        self.end_focus();
        for binding in &self.drafts[place].bindings {
            self.keys.refresh(binding.slot, &self.drafts);
        }
    }
}

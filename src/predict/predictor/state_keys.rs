//! Putting calls and the caller's base state into the keys of the state.

use super::Predictor;
use crate::json::{Document, Kind};
use crate::predict::arguments::Role;
use crate::predict::call::{Binding, Keys};
use crate::predict::key_table::Source;
use crate::predict::state::{StateError, Update};

impl Predictor {
    /// Replaces the whole base state, and with it all that was committed. Open calls stay on top.
    ///
    /// # Errors
    ///
    /// If `state` is not an object.
    pub fn set_base(&mut self, state: &Document) -> Result<Update<'_>, StateError> {
        if state.value().kind() != Kind::Object {
            return Err(StateError);
        }
        self.begin();
        (0..self.keys.slots.len()).for_each(|slot| self.keys.set_base(slot, None));
        for (key, value) in state.value().entries() {
            let slot = self.keys.slot_for(key);
            self.keys.set_base(slot, Some((state.clone(), value.id())));
        }
        (0..self.keys.slots.len()).for_each(|slot| self.keys.refresh(slot, &self.calls));
        Ok(self.last_update())
    }

    /// Sets one key of the base state, or removes it with `None`. That overwrites what was
    /// committed there; an open call stays on top.
    pub fn set_base_key(&mut self, key: &str, value: Option<&Document>) -> Update<'_> {
        self.begin();
        let slot = self.keys.slot_for(key);
        self.keys.set_base(slot, value.map(|value| (value.clone(), value.value().id())));
        self.keys.refresh(slot, &self.calls);
        self.last_update()
    }

    pub(super) fn bind(&mut self, place: usize, tool: &str) {
        let sequence = self.calls[place].sequence;
        let targets = self.mapping.targets(tool, &self.calls[place].id).enumerate();
        let bindings = targets
            .map(|(rule, (key, pointer))| Binding::new(self.keys.slot_for(&key), pointer, (sequence, rule)));
        let bindings = bindings.collect();
        self.calls[place].bindings = bindings;
    }

    /// Brings an open call's keys up to date with its arguments.
    #[inline]
    pub(super) fn show(&mut self, place: usize) {
        let call = &mut self.calls[place];
        if call.keys != Keys::Following
            || (call.arguments.role == Role::Answer && call.arguments.value().is_none())
        {
            return;
        }
        let root = call.arguments.shown();
        for binding in &mut call.bindings {
            // A repeated key may replace a value that has been found.
            let may_move = !binding.is_found || root.text_has_repeated_keys();
            if may_move && binding.looked_at.replace(root.end()) != Some(root.end()) {
                let node = root.pointer(&binding.pointer).map(|value| value.id());
                binding.is_found = node.is_some();
                self.keys.put(binding.slot, binding.rank, node.map(|node| Source::Predicted(place, node)));
            }
        }
        self.refresh(place);
    }

    pub(super) fn commit(&mut self, place: usize, document: &Document) {
        for binding in &self.calls[place].bindings {
            let value = document.value().pointer(&binding.pointer);
            self.keys.put(
                binding.slot,
                binding.rank,
                value.map(|value| Source::Committed(document.clone(), value.id())),
            );
        }
        self.refresh(place);
    }

    /// Leaves the call's keys as they would be without it.
    pub(super) fn withdraw(&mut self, place: usize) {
        for binding in self.calls[place].bindings.iter().rev() {
            self.keys.roll_back(binding.slot, binding.rank);
        }
        self.refresh(place);
    }

    #[inline]
    fn refresh(&mut self, place: usize) {
        for binding in &self.calls[place].bindings {
            self.keys.refresh(binding.slot, &self.calls);
        }
    }
}

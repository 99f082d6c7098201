//! Keeping a call in the state when a later call of its tool takes over the key.

use super::Drafts;
use crate::predict::draft::Binding;

impl Drafts {
    /// For an id that has come after the name.
    pub fn set_id(&mut self, place: usize, id: &str) {
        if let Some(known) = &mut self.drafts[place].id {
            *known = id.into();
        }
    }

    /// A call has come to its tool's key, or left it. That can cover or uncover only itself and the two on top.
    pub(super) fn keep_displaced_calls(&mut self, place: usize) {
        let Some(slot) =
            self[place].id.as_ref().and(self[place].bindings.first()).map(|binding| binding.slot)
        else {
            return;
        };
        if self.drafts.len() == 1 {
            return;
        }
        for rank in self.keys.uppermost(slot).into_iter().flatten() {
            let is_its = |draft: &super::Draft| draft.sequence == rank.0 && draft.id.is_some();
            if let Some(other) = self.drafts.iter().rposition(is_its) {
                self.set_own_key(other, self.keys.is_covered(slot, rank));
            }
        }
        self.set_own_key(place, self.keys.is_covered(slot, self[place].bindings[0].rank));
    }

    pub fn set_own_key(&mut self, place: usize, has_one: bool) {
        let draft = &mut self.drafts[place];
        let (Some(name), Some(id)) = (&draft.name, &draft.id) else { return };
        let own = match &draft.bindings[..] {
            [shared] if has_one => {
                let own = Binding { slot: self.keys.slot_for(&format!("{name}:{id}")), ..shared.clone() };
                self.keys.put(own.slot, own.rank, self.keys.source(shared.slot, shared.rank));
                draft.bindings.push(own.clone());
                own
            }
            [_, own] if !has_one => {
                self.keys.put(own.slot, own.rank, None);
                draft.bindings.swap_remove(1)
            }
            _ => return,
        };
        self.refresh_key(own.slot);
    }
}

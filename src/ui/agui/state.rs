//! Predicted state as `STATE_*` events, and each key's status as a `CUSTOM` one.

use std::fmt::Write;

use serde_json::json;

use super::deltas::Deltas;
use super::event::{Events, LARGEST_VALUE};
use super::pieces::send;
use crate::predict::{KeyStatus, KeyUpdate, State, StateMark};
use crate::ui::patch::Patcher;

#[derive(Clone, Debug, Default)]
pub(super) struct StateEvents {
    pub patcher: Patcher,
    seen: Option<StateMark>,
    /// Each key's status and count of rollbacks, as the client was last told.
    told: Vec<(Option<KeyStatus>, u32)>,
}

impl StateEvents {
    pub fn snapshot(&mut self, state: State<'_>, events: &mut Events<'_>) {
        for op in self.patcher.start_over(state).iter() {
            if !op.is_standard() {
                send(op, &mut Deltas::new(events));
                continue;
            }
            let snapshot = op.value.filter(|snapshot| snapshot.len() <= LARGEST_VALUE);
            events.push_with("STATE_SNAPSHOT", [], "snapshot", |out| out.write_str(snapshot.unwrap_or("{}")));
            if snapshot.is_none() {
                send(op, &mut Deltas::new(events));
            }
        }
        self.told = vec![(None, 0); state.key_count()];
        (0..state.key_count()).for_each(|index| self.tell_status(index, state.key_at(index), events));
        self.seen = Some(state.mark());
    }

    /// As [`catch_up`](Self::catch_up), with a snapshot first for a state that is new to it.
    pub fn follow(&mut self, state: State<'_>, flush: bool, events: &mut Events<'_>) {
        if self.seen.is_none_or(|seen| !state.owns(seen)) {
            self.snapshot(state, events);
        }
        self.catch_up(state, flush, events);
    }

    fn catch_up(&mut self, state: State<'_>, flush: bool, events: &mut Events<'_>) {
        if !flush && self.seen == Some(state.mark()) {
            return;
        }
        let mut deltas = Deltas::new(events);
        self.patcher.catch_up(state, flush).iter().for_each(|op| send(op, &mut deltas));
        self.told.resize(state.key_count(), (None, 0));
        if let Some(seen) = self.seen.replace(state.mark()) {
            for (index, key) in state.keys_since(seen) {
                self.tell_status(index, key, events);
            }
        }
    }

    fn tell_status(&mut self, index: usize, key: KeyUpdate<'_>, events: &mut Events<'_>) {
        let (status, rollbacks) = std::mem::replace(&mut self.told[index], (key.status(), key.rollbacks()));
        let mut tell =
            |status: &str| events.custom("jsofar.key", json!({"key": key.key(), "status": status}));
        let still_predicted = status == Some(KeyStatus::Predicted) && key.status() == status;
        let was_rolled_back = rollbacks != key.rollbacks() && !still_predicted;
        if was_rolled_back {
            tell("rolled_back");
        }
        if let Some(now) =
            key.status().filter(|&now| now != KeyStatus::Base && (was_rolled_back || Some(now) != status))
        {
            tell(now.as_str());
        }
    }
}

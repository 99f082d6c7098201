//! What the client has in the place of the agent's own values, and the events that keep it so.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::agent_state::{AgentState, Operation};
use crate::json::{Raw, RawObject, object, pointer_tokens, push_pointer_key, raw};
use crate::predict::State;
use crate::ui::agui::deltas::Deltas;
use crate::ui::agui::event::Events;
use crate::ui::agui::pieces::send;
use crate::ui::patch::{Op, Patcher};

#[derive(Clone, Debug, Default)]
pub(super) struct Overlay {
    pub agent: AgentState,
    /// The run has ended, so each key's last outcome stands.
    pub is_over: bool,
    patcher: Patcher,
    /// The keys under which the client has a call's value.
    shown: BTreeSet<String>,
    /// The keys that the client has been told are predicted.
    announced: BTreeSet<String>,
    /// What has become of the calls that the client has not been told of yet, by their keys.
    outcomes: BTreeMap<String, &'static str>,
}

impl Overlay {
    pub fn over(agent: AgentState) -> Self {
        Self { agent, ..Self::default() }
    }

    pub fn note_outcome(&mut self, key: &str, outcome: &'static str) {
        self.outcomes.extend(self.shown.get(key).map(|key| (key.clone(), outcome)));
    }

    /// The client has all of `calls` already.
    pub fn assume_shown(&mut self, calls: State<'_>) {
        self.shown = calls.entries().map(|(key, _)| key.to_owned()).collect();
        let _ = self.patcher.snapshot(calls);
    }

    /// Sends what has changed in `calls`. A key that they have left gets the agent's value back.
    pub fn catch_up(&mut self, calls: State<'_>, flush: bool) -> Vec<String> {
        let events = Events::collect(|events| {
            let mut deltas = Deltas::new(events);
            for op in self.patcher.catch_up(calls, flush).iter() {
                // A client can take the key `__proto__` only with a whole state, so that one is not shown.
                let Some(key) = pointer_tokens(op.path).and_then(|mut tokens| tokens.next()) else {
                    continue;
                };
                if calls.get(&key).is_some() {
                    if std::mem::take(&mut self.agent.is_no_object) {
                        send(Op { op: "replace", path: "", value: Some("{}") }, &mut deltas);
                    }
                    send(op, &mut deltas);
                    self.shown.insert(key.into_owned());
                } else if self.shown.remove(&*key) {
                    let own = self.agent.get(&key);
                    self.outcomes.entry(key.into_owned()).or_insert("rolled_back");
                    send(
                        own.as_ref().map_or(op, |own| Op { op: "add", value: Some(own.get()), ..op }),
                        &mut deltas,
                    );
                }
            }
            let mut tell =
                |key: &str, status| events.custom("jsofar.key", json!({"key": key, "status": status}));
            for (key, outcome) in std::mem::take(&mut self.outcomes) {
                tell(&key, outcome);
                self.announced.remove(&key);
            }
            for key in calls.predicted_keys().filter(|key| self.shown.contains(*key) && !self.is_over) {
                if !self.announced.contains(key) && self.announced.insert(key.to_owned()) {
                    tell(key, "predicted");
                }
            }
        });
        events.iter().map(ToString::to_string).collect()
    }

    /// The agent's snapshot with `calls` laid over it, if that differs.
    pub fn over_snapshot(&mut self, snapshot: RawObject, calls: State<'_>) -> Option<Raw> {
        self.assume_shown(calls);
        let differing: Vec<_> = calls
            .entries()
            .map(|(key, value)| (key, value.to_string()))
            .filter(|(key, json)| !self.agent.has(key, json))
            .collect();
        let lay = |snapshot: RawObject, (key, json): &(&str, String)| {
            snapshot.with(key, serde_json::value::RawValue::from_string(json.clone()).ok())
        };
        self.agent.is_no_object &= differing.is_empty();
        (!differing.is_empty()).then(|| raw(differing.iter().fold(snapshot, lay)))
    }

    /// The agent's operations, which `agent` has had already, in a form that applies at the client, if that
    /// differs. Where the client has a call's value, they would not apply, or would damage it.
    pub fn over_delta(&mut self, operations: &[Operation], calls: State<'_>) -> Option<Raw> {
        if !self.shown.is_empty() && operations.iter().any(|operation| operation.sets_all_at(0).is_some()) {
            let state =
                self.over_snapshot(self.agent.whole(), calls).unwrap_or_else(|| raw(self.agent.whole()));
            return Some(raw([object! {"op": "replace", "path": "", "value": state}]));
        }
        let keys = || operations.iter().flat_map(|operation| &operation.keys);
        let mut withheld: BTreeSet<&String> = keys().filter(|key| self.shown.contains(*key)).collect();
        let is_withheld = |operation: &Operation, withheld: &BTreeSet<&String>| {
            operation.keys.iter().any(|key| withheld.contains(key))
        };
        // A `move` or a `copy` ties two keys together.
        for _ in operations.iter().filter(|operation| operation.keys.len() > 1).take(16) {
            let tied = operations.iter().filter(|operation| is_withheld(operation, &withheld));
            withheld = tied.flat_map(|operation| &operation.keys).collect();
        }
        let (theirs, others): (Vec<_>, Vec<_>) =
            operations.iter().partition(|operation| is_withheld(operation, &withheld));
        let left: Vec<&String> = withheld.iter().copied().filter(|key| calls.get(key).is_none()).collect();
        left.iter().for_each(|key| _ = self.shown.remove(*key));
        if left.len() == withheld.len() && theirs.iter().all(|operation| operation.sets_all_at(1).is_some()) {
            return None;
        }
        let results = left.iter().flat_map(|key| {
            let (mut path, own) = (String::new(), self.agent.get(key));
            push_pointer_key(&mut path, key);
            // Adding first lets the removal apply whether or not the client has the key.
            let removal = own.is_none().then(|| raw(object! {"op": "remove", "path": &path}));
            [Some(raw(object! {"op": "add", "path": &path, "value": own})), removal].into_iter().flatten()
        });
        Some(raw(others.iter().map(|operation| operation.json.clone()).chain(results).collect::<Vec<_>>()))
    }
}

//! The agent's own state, as a client would have it if nothing were predicted.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use crate::json::{Raw, RawObject, pointer_tokens, raw};

#[derive(Clone, Debug)]
enum Member {
    /// With its key order and its digits.
    AsSent(Raw),
    Patched(Value),
}

#[derive(Clone, Debug, Default)]
pub(super) struct AgentState {
    members: BTreeMap<String, Member>,
    /// Whether the run has said what the whole state is.
    pub is_known: bool,
    /// The client's state is no object, so it takes no key.
    pub is_no_object: bool,
}

/// One operation of the agent's own JSON Patch.
pub(super) struct Operation {
    pub json: Raw,
    fields: RawObject,
    /// The state keys that it reads or writes.
    pub keys: BTreeSet<String>,
    pub written: Vec<String>,
}

impl Operation {
    pub fn new(json: Raw) -> Self {
        let fields = RawObject::parse(json.get());
        let key = |field| Some(pointer_tokens(&fields.text(field))?.next()?.into_owned());
        let written = match &*fields.text("op") {
            "test" => Vec::new(),
            "move" => ["path", "from"].into_iter().filter_map(key).collect(),
            _ => key("path").into_iter().collect(),
        };
        Self { keys: ["path", "from"].into_iter().filter_map(key).collect(), written, fields, json }
    }

    /// The value that it puts in the place of a whole key at depth 1, or of the whole state at depth 0.
    pub fn sets_all_at(&self, depth: usize) -> Option<&Raw> {
        let sets = matches!(&*self.fields.text("op"), "add" | "replace");
        let is_whole = sets && self.fields.text("path").matches('/').count() == depth;
        self.fields.0.iter().find(|(name, _)| is_whole && name == "value").map(|(_, value)| value)
    }
}

impl AgentState {
    pub fn new(json: &str) -> Self {
        let members = RawObject::parse(json).0.into_iter().map(|(key, value)| (key, Member::AsSent(value)));
        Self { members: members.collect(), is_known: true, is_no_object: !json.trim_start().starts_with('{') }
    }

    pub fn get(&self, key: &str) -> Option<Raw> {
        self.members.get(key).map(|member| match member {
            Member::AsSent(json) => json.clone(),
            Member::Patched(value) => raw(value),
        })
    }

    pub fn has(&self, key: &str, json: &str) -> bool {
        let value = |json: &str| serde_json::from_str::<Value>(json).ok();
        self.get(key).is_some_and(|own| own.get() == json || value(own.get()) == value(json))
    }

    pub fn set(&mut self, key: &str, value: Option<Raw>) {
        match value {
            Some(value) => self.members.insert(key.to_owned(), Member::AsSent(value)),
            None => self.members.remove(key),
        };
    }

    pub fn whole(&self) -> RawObject {
        RawObject(self.members.keys().filter_map(|key| Some((key.clone(), self.get(key)?))).collect())
    }

    /// Says whether it applied. One that fails is passed over, since it may be about a part that we were never shown.
    pub fn apply(&mut self, operation: &Operation) -> bool {
        if let Some(state) = operation.sets_all_at(0) {
            *self = Self::new(state.get());
            return true;
        }
        if let Some((key, value)) = operation.keys.first().zip(operation.sets_all_at(1)) {
            self.set(key, Some(value.clone()));
            return true;
        }
        let Ok(step) = serde_json::from_str(operation.json.get()) else { return false };
        let take = |key: &String| match self.members.remove(key)? {
            Member::AsSent(json) => Some((key.clone(), serde_json::from_str(json.get()).ok()?)),
            Member::Patched(value) => Some((key.clone(), value)),
        };
        let mut part = Value::Object(operation.keys.iter().filter_map(take).collect::<Map<_, _>>());
        let has_applied = json_patch::patch(&mut part, &[step]).is_ok();
        if let Value::Object(part) = part {
            self.members.extend(part.into_iter().map(|(key, value)| (key, Member::Patched(value))));
        }
        has_applied
    }
}

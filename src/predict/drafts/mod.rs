//! The calls of a response while they stream: their parsers, and the state that shows them.

mod displaced;
mod growth;
mod life;
mod state_keys;

use std::collections::VecDeque;

pub use life::Pending;

use super::arguments::{Arguments, Role};
use super::draft::{Binding, Draft, Phase};
use super::key_table::KeyTable;
use super::mapping::Mapping;
use super::state::{State, Update};
use crate::gate::{Checks, Issue, Judge};
use crate::options::Options;
use growth::Focus;

/// A draft is known by its place, which its owner chooses.
#[derive(Debug, Default)]
pub(crate) struct Drafts {
    pub options: Options,
    pub mapping: Mapping,
    pub checks: Checks,
    /// What has not been handed to the host's validators yet.
    pub pending: VecDeque<Pending>,
    drafts: Vec<Draft>,
    keys: KeyTable,
    /// The violation that the current operation has made certain.
    verdict: Option<Issue>,
    focus: Focus,
    started: u64,
    values: usize,
}

impl Clone for Drafts {
    fn clone(&self) -> Self {
        let mut clone = Self {
            mapping: self.mapping.clone(),
            checks: self.checks.clone(),
            pending: self.pending.clone(),
            verdict: self.verdict.clone(),
            drafts: self.drafts.clone(),
            keys: self.keys.clone(),
            ..*self
        };
        clone.end_focus();
        // A cloned parser has marks of its own.
        (0..clone.keys.slots.len()).for_each(|slot| clone.refresh_key(slot));
        clone
    }
}

impl std::ops::Index<usize> for Drafts {
    type Output = Draft;

    #[inline]
    fn index(&self, place: usize) -> &Draft {
        &self.drafts[place]
    }
}

impl Drafts {
    pub fn new(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    #[inline]
    pub fn state(&self) -> State<'_> {
        State { keys: &self.keys, drafts: &self.drafts }
    }

    /// Starts an operation, whose changes [`update`](Self::update) then gives.
    #[inline]
    pub fn begin(&mut self) {
        self.keys.begin();
        if self.verdict.is_some() {
            self.verdict = None;
        }
    }

    #[inline]
    pub fn update(&self) -> Update<'_> {
        Update { state: self.state(), verdict: &self.verdict }
    }

    /// The values of all drafts, once there is no focus.
    #[inline]
    pub fn values(&self) -> usize {
        self.values
    }

    /// Opens a call's draft in the place of one that was forgotten, or else in a new one.
    pub fn open(&mut self, vacant: Option<usize>) -> usize {
        self.open_as(Role::Arguments, vacant)
    }

    /// An answer names no tool, and its value may be of any kind.
    pub fn open_answer(&mut self, vacant: Option<usize>, state_key: &str) -> usize {
        let place = self.open_as(Role::Answer, vacant);
        let draft = &mut self.drafts[place];
        draft.name = Some(state_key.into());
        draft.bindings =
            smallvec::smallvec![Binding::new(self.keys.slot_for(state_key), "", (draft.sequence, 0))];
        self.watch_afresh(place);
        place
    }

    fn open_as(&mut self, role: Role, vacant: Option<usize>) -> usize {
        self.end_focus();
        self.started += 1;
        let draft = Draft::new(self.started, Arguments::new(role, self.options));
        match vacant {
            Some(place) => self.drafts[place] = draft,
            // Most responses have one call, and room for four is too large for the allocator's cache.
            None if self.drafts.is_empty() => self.drafts = vec![draft],
            None => self.drafts.push(draft),
        }
        vacant.unwrap_or(self.drafts.len() - 1)
    }

    /// Gives a call its whole name, or another one. `id` is for the state keys that are its own.
    pub fn name(&mut self, place: usize, name: &str, id: &str) {
        if name.is_empty() || self[place].name.as_deref() == Some(name) {
            return;
        }
        self.withdraw(place);
        self.drafts[place].name = Some(name.into());
        self.bind(place, name, id);
        self.watch_afresh(place);
    }

    pub fn set_namespace(&mut self, place: usize, namespace: &str) {
        self.drafts[place].namespace = Some(namespace.to_owned());
        self.watch_afresh(place);
    }

    fn watch_afresh(&mut self, place: usize) {
        let draft = &mut self.drafts[place];
        let known = draft.verdict.take();
        draft.start_watch(judge_of(draft, &self.checks));
        if matches!(draft.phase, Phase::Open) {
            draft.find_verdict();
            self.verdict = draft.verdict.clone().filter(|verdict| known.as_ref() != Some(verdict));
            self.show(place);
        }
    }

    /// Drops a draft that no longer shows a prediction. What it committed stays for good.
    pub fn forget(&mut self, place: usize) {
        self.end_focus();
        let empty = Draft::new(self[place].sequence, Arguments::new(Role::Arguments, self.options));
        let draft = std::mem::replace(&mut self.drafts[place], empty);
        draft.bindings.iter().for_each(|binding| self.keys.make_permanent(binding.slot, binding.rank));
        self.values -= draft.values;
    }

    /// Leaves only the state, for another response.
    pub fn forget_all(&mut self) {
        (0..self.drafts.len()).for_each(|place| self.forget(place));
        self.drafts.clear();
        self.pending.clear();
        self.checks.found = Default::default();
    }
}

fn judge_of<'a>(draft: &Draft, checks: &'a Checks) -> Option<&'a dyn Judge> {
    if draft.arguments.role == Role::Answer {
        checks.answer_schema.as_deref()
    } else {
        checks.judge_of(draft.tool())
    }
}

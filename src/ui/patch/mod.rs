//! State changes as JSON Patch, at a cost that stays linear.

mod cursor;
mod key;
mod op;
mod progress;
pub(super) mod size;
mod whole_paths;

pub(super) use op::Op;
pub use op::PatchOp;

use std::collections::{BTreeMap, BTreeSet};

use super::pace::{is_due, weight_of};
use crate::json::{Document, write_object};
use crate::predict::{KeyStatus, State, StateMark};
use key::{Outcome, RESERVE, SentKey};
use op::Ops;
use whole_paths::WholePaths;

/// How growing strings travel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Strings {
    #[default]
    Paced,
    Appended,
    /// Appended, and replaced once whole, for a client that may have ignored the appends.
    AppendedThenReplaced,
}

/// Keeps one client's copy of the state current with RFC 6902 patches that always apply.
///
/// RFC 6902 cannot append to a string, so a long one is replaced at each 5% of growth. What is held
/// back is sent when its value completes, or by [`flush`](Self::flush).
///
/// ```
/// let (mut predictor, mut patcher) = (jsofar::Predictor::new(), jsofar::Patcher::new());
/// predictor.start(0, "note")?;
/// predictor.push(0, r#"{"text": "Hel"#)?;
/// assert_eq!(patcher.snapshot(predictor.state()).to_string(), r#"{"note":{"text":"Hel"}}"#);
///
/// predictor.push(0, "lo")?;
/// let patch = serde_json::to_string(&patcher.update(predictor.state())).unwrap();
/// assert_eq!(patch, r#"[{"op":"replace","path":"/note/text","value":"Hello"}]"#);
/// # Ok::<(), jsofar::PredictError>(())
/// ```
///
/// - A string of up to 128 bytes is replaced at each change.
/// - Past the first 64 KiB, patches may cost only 24 bytes for each byte of growth, and unfinished strings give
///   way first. That bounds many short strings in tiny deltas too.
/// - Other values appear at once, unless even they would pass that budget, as in an array of thousands of single
///   digits. Then the key's whole value is replaced at each 5% of growth, and when the container that makes up
///   most of it ends.
/// - A value that a rollback brings back is sent again. Once that has cost a key 32 KiB and twice the value's
///   size, the client keeps the value until a new call has a quarter of its size, or is committed.
/// - JavaScript's patch libraries refuse a path through `__proto__` or `constructor/prototype`. The object with
///   such a key is replaced whole, paced by its own growth.
#[derive(Clone, Debug, Default)]
pub struct Patcher {
    pace: Pace,
    seen: Option<StateMark>,
    /// What the client has, by the key's number.
    keys: Vec<SentKey>,
    held_back: Vec<usize>,
    /// The keys that rollbacks have overdrawn, each with the keys of displaced calls that wait for it.
    overdrawn: BTreeMap<usize, BTreeSet<usize>>,
    /// The weight of the whole states that were sent without growth to pay for them.
    whole_states: usize,
    ops: Ops,
}

#[derive(Clone, Debug)]
struct Pace {
    strings: Strings,
    whole_paths: WholePaths,
    sends_progress: bool,
    /// The bytes that patches may still cost. Growth earns more, so that the total stays
    /// bounded even for many short strings in tiny deltas.
    credit: usize,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            strings: Strings::Paced,
            whole_paths: WholePaths::default(),
            sends_progress: false,
            credit: RESERVE + (64 << 10),
        }
    }
}

impl Patcher {
    /// A patcher for a client whose state is `{}`, or that is about to get a
    /// [`snapshot`](Self::snapshot).
    pub fn new() -> Self {
        Self::default()
    }

    /// Sends a string's new text at once, as `{"op": "append", "path", "value"}`. That is no part of
    /// RFC 6902, so the client must know it.
    #[must_use]
    pub fn with_append(self, append: bool) -> Self {
        self.with_strings(if append { Strings::Appended } else { Strings::Paced })
    }

    /// Says which values have ended, as `{"op": "progress", "path": "/KEY", "value": {"completed", "open"}}`
    /// after the key's other operations. That is no part of RFC 6902, so the client must know it.
    ///
    /// `open` lists the paths under the key that have not ended, and replaces the last such list. `completed`
    /// lists those that have just ended; either stops short where it would be many times the size of the values.
    #[must_use]
    pub fn with_progress(mut self, progress: bool) -> Self {
        self.pace.sends_progress = progress;
        self
    }

    /// Sends the values at these JSON Pointers into the state only once they have ended. A step of `*`
    /// stands for any key or index, as in `/board/cards/*/kind`.
    #[must_use]
    pub fn with_whole_paths(mut self, patterns: impl IntoIterator<Item: AsRef<str>>) -> Self {
        patterns.into_iter().for_each(|pattern| self.pace.whole_paths.add(pattern.as_ref()));
        self
    }

    pub(super) fn with_strings(mut self, strings: Strings) -> Self {
        self.pace.strings = strings;
        self
    }

    /// The whole state, for a client that joins late or reconnects. Patches continue from it.
    /// [`State::open_paths`] says which of its values have not ended.
    pub fn snapshot(&mut self, state: State<'_>) -> Document {
        self.assume_sent(state);
        Document::object(self.pace.whole_paths.entries(state))
    }

    /// A snapshot as operations: one that replaces everything, and then the progress of the open keys.
    pub(super) fn start_over(&mut self, state: State<'_>) -> &Ops {
        self.assume_sent(state);
        self.ops.truncate(0);
        let entries = || self.pace.whole_paths.entries(state);
        self.ops.push("replace", "", |out| write_object(out, entries(), None));
        for (key, value) in entries().filter(|(_, value)| self.pace.sends_progress && !value.is_complete()) {
            progress::push(key, Some(value), None, 0, &mut self.ops);
        }
        &self.ops
    }

    fn assume_sent(&mut self, state: State<'_>) {
        self.seen = Some(state.mark());
        let keys = (0..state.key_count()).map(|index| state.key_at(index));
        self.keys = keys.map(|key| SentKey::of(key.key(), self.pace.whole_paths.view(key))).collect();
        self.held_back.clear();
        self.overdrawn.clear();
    }

    /// The operations that are due; often none. For the state of another predictor, one that
    /// replaces everything.
    #[must_use]
    pub fn update(&mut self, state: State<'_>) -> Vec<PatchOp> {
        self.catch_up(state, false).iter().map(Op::to_owned).collect()
    }

    /// As [`update`](Self::update), with all that was held back. Call it on a timer to bound the delay.
    #[must_use]
    pub fn flush(&mut self, state: State<'_>) -> Vec<PatchOp> {
        self.catch_up(state, true).iter().map(Op::to_owned).collect()
    }

    pub(super) fn catch_up(&mut self, state: State<'_>, flush: bool) -> &Ops {
        self.ops.truncate(0);
        if self.send_changed_keys(state, flush).is_none() {
            return self.start_over(state);
        }
        &self.ops
    }

    /// `None` if the whole state has to be replaced.
    #[inline]
    fn send_changed_keys(&mut self, state: State<'_>, flush: bool) -> Option<()> {
        if self.keys.len() < state.key_count() {
            self.keys.resize_with(state.key_count(), SentKey::default);
        }
        match self.seen.replace(state.mark()) {
            Some(seen) if state.owns(seen) => {
                state.keys_since(seen).try_for_each(|(index, _)| self.send_key(state, index, flush))?
            }
            Some(_) => return None,
            None => (0..state.key_count()).try_for_each(|index| self.send_key(state, index, flush))?,
        }
        if flush {
            for index in std::mem::take(&mut self.held_back) {
                self.keys[index].awaits_flush = false;
                self.send_key(state, index, flush)?;
            }
        }
        Some(())
    }

    /// While a tool's key keeps its value, the calls that it has displaced since get no keys of their own.
    #[cold]
    fn postpones(&mut self, state: State<'_>, index: usize) -> bool {
        let (key, keys) = (state.key_at(index), &self.keys);
        if !keys[index].is_absent() {
            return keys[index].keeps_its_value(key);
        }
        let displaced_it = |tool: usize| {
            key.key().strip_prefix(state.key_at(tool).key()).is_some_and(|id| id.starts_with(':'))
                && keys[tool].keeps_its_value(state.key_at(tool))
        };
        let tool = self.overdrawn.iter_mut().find(|(tool, _)| displaced_it(**tool));
        tool.map(|(_, waiting)| waiting.insert(index)).is_some()
    }

    /// A prediction that can only be sent with the whole state is paced by the size of that.
    #[cold]
    fn pays_for_whole_state(&mut self, state: State<'_>, index: usize, growth: Option<usize>) -> bool {
        let weight = weight_of(state);
        if growth.is_some_and(|growth| is_due(weight.saturating_sub(growth), weight))
            || state.key_at(index).status() != Some(KeyStatus::Predicted)
        {
            return true;
        }
        // Growth gives way first, so that new and finished values still appear at once.
        let allowance = if growth.is_some() { RESERVE } else { 3 * RESERVE + 8 * weight };
        let is_paid = self.whole_states + weight <= allowance;
        self.whole_states += if is_paid { weight } else { 0 };
        is_paid
    }

    #[inline]
    fn send_key(&mut self, state: State<'_>, index: usize, flush: bool) -> Option<()> {
        let outcome = if !flush && !self.overdrawn.is_empty() && self.postpones(state, index) {
            Outcome::HeldBack
        } else {
            self.keys[index].catch_up(state.key_at(index), &mut self.pace, flush, &mut self.ops)
        };
        match outcome {
            Outcome::NeedsWholeState { growth }
                if self.pays_for_whole_state(state, index, growth) || flush =>
            {
                return None;
            }
            Outcome::Sent => {
                let waiting = self.overdrawn.remove(&index);
                if self.keys[index].is_overdrawn() {
                    self.overdrawn.insert(index, BTreeSet::new());
                }
                for displaced in waiting.into_iter().flatten() {
                    self.send_key(state, displaced, flush)?;
                }
            }
            _ if std::mem::replace(&mut self.keys[index].awaits_flush, true) => {}
            _ => self.held_back.push(index),
        }
        Some(())
    }
}

//! The patch for one key of the state.

use serde_json::Value;

use super::op::PatchOp;
use super::{Pace, Strings};
use crate::json::{Change, Mark, NodeId, Partial, Path, Segment, push_pointer_key};
use crate::predict::KeyUpdate;
use crate::ui::pace::is_due;

/// The bytes on the wire that each byte of growth pays for.
const CREDIT_PER_BYTE: usize = 24;
/// What an operation costs beside its path and value, with the event around it.
const OVERHEAD: usize = 80;
/// The credit that unfinished strings must leave, so that new values still appear at once.
pub(super) const RESERVE: usize = 32 << 10;

pub(super) enum Outcome {
    Sent,
    HeldBack,
    NeedsWholeState,
}

#[derive(Clone, Debug, Default)]
pub(super) struct SentKey {
    mark: Option<Mark>,
    weight: usize,
    /// An open container that is to be replaced whole, and is waiting to be worth it.
    waiting_on: Option<NodeId>,
    /// The open container that makes up most of a waiting root. Its end does not wait.
    bulk: Option<NodeId>,
    /// The open string has had appends.
    has_appends: bool,
}

impl SentKey {
    pub fn of(value: Option<Partial<'_>>) -> Self {
        Self { mark: value.map(Partial::mark), weight: value.map_or(0, Partial::weight), ..Self::default() }
    }

    pub fn catch_up(
        &mut self,
        key: KeyUpdate<'_>,
        pace: &mut Pace,
        flush: bool,
        ops: &mut Vec<PatchOp>,
    ) -> Outcome {
        let value = key.value();
        if value.map(Partial::mark) == self.mark {
            return Outcome::Sent;
        }
        let grown = value.and_then(|value| Some((value, value.own(self.mark?)?)));
        let growth = value.map_or(0, Partial::weight).saturating_sub(grown.map_or(0, |_| self.weight));
        let mut pass = Pass {
            key: key.key(),
            strings: pace.strings,
            flush,
            growth,
            credit: pace.credit,
            spent: 0,
            ops: Vec::new(),
        };
        if key.key() == "__proto__" {
            return if grown.is_none_or(|(value, _)| pass.is_worth_replacing(value)) {
                Outcome::NeedsWholeState
            } else {
                Outcome::HeldBack
            };
        }
        match grown {
            Some((value, since)) if self.send_growth(value, since, &mut pass).is_none() => {
                return Outcome::HeldBack;
            }
            Some(_) => {}
            None => {
                // On an object's member, `add` replaces too, and so applies whatever the client has.
                pass.push(if value.is_some() { "add" } else { "remove" }, None, value);
                self.has_appends = false;
            }
        }
        *self = Self { has_appends: self.has_appends, ..Self::of(value) };
        // What a flush sends is the caller's choice, and must not hold later values back.
        pace.credit = pass.credit.saturating_sub(if flush { 0 } else { pass.spent });
        ops.append(&mut pass.ops);
        Outcome::Sent
    }

    /// `None` holds all of it back.
    fn send_growth(&mut self, root: Partial<'_>, since: Mark, pass: &mut Pass<'_>) -> Option<()> {
        let bulk_has_ended = self.bulk.is_some_and(|bulk| root.with_id(bulk).is_complete());
        if !bulk_has_ended
            && self.waiting_on.is_some_and(|object| !pass.is_worth_replacing(root.with_id(object)))
        {
            return None;
        }
        let (mut replaced_up_to, mut has_appends) = (0, self.has_appends);
        for change in root.changes_since(since) {
            let (op, path, value) = match change {
                Change::Added { path, value } => ("add", path, value),
                Change::Replaced { path, value } | Change::Appended { path, value, .. } => {
                    ("replace", path, value)
                }
                Change::Completed { path, value } if has_appends => ("replace", path, value),
                _ => continue,
            };
            has_appends = false;
            pass.earn(change);
            if value.id() < replaced_up_to {
                continue;
            }
            match (change, banned_parent(pass.key, root, path)) {
                (_, Some(object)) if pass.is_worth_replacing(object) => {
                    replaced_up_to = object.end();
                    pass.push("replace", Some(root.path_to(object)), Some(object));
                }
                (_, Some(object)) => {
                    self.waiting_on = Some(object.id());
                    return None;
                }
                (Change::Appended { text, .. }, None) if pass.appends_to(value) => {
                    has_appends = pass.strings == Strings::AppendedThenReplaced;
                    pass.push("append", Some(path), Some(Value::from(text)));
                }
                (Change::Appended { text, .. }, None) if !pass.is_string_due(path, value, text.len()) => {
                    return None;
                }
                (Change::Appended { .. }, None) if value.is_complete() => {
                    // A string's last copy is free, so that it never has to wait.
                    pass.credit = pass.credit.saturating_add(value.to_string().len());
                    pass.push(op, Some(path), Some(value));
                }
                _ => pass.push(op, Some(path), Some(value)),
            }
        }
        // Many tiny values, or values under a long path, cost less as one replacement.
        if pass.strings == Strings::Paced && pass.spent > pass.credit {
            if !bulk_has_ended && !pass.is_worth_replacing(root) {
                (self.waiting_on, self.bulk) = (Some(root.id()), bulk_of(root));
                return None;
            } else if pass.spent > root.weight() {
                (pass.ops, pass.spent) = (Vec::new(), 0);
                pass.push("replace", None, Some(root));
            }
        }
        if bulk_has_ended {
            pass.credit = pass.credit.max(pass.spent + RESERVE);
        }
        self.has_appends = has_appends;
        Some(())
    }
}

/// The innermost open container with half of the weight or more. Any lighter one could end too
/// often to pay for a replacement each time.
fn bulk_of(root: Partial<'_>) -> Option<NodeId> {
    let is_bulk = |value: Partial<'_>| {
        !value.is_complete() && value.as_str().is_none() && 2 * value.weight() >= root.weight()
    };
    root.path_to(root.with_id(root.end() - 1)).nodes().into_iter().rfind(|&node| is_bulk(root.with_id(node)))
}

/// JavaScript's patch libraries refuse a path through `__proto__` or `constructor/prototype`, so
/// the object that has such a key is replaced instead.
fn banned_parent<'a>(key: &str, root: Partial<'a>, path: Path<'a>) -> Option<Partial<'a>> {
    let (mut parent, mut previous) = (root, Segment::Key(key));
    for (segment, node) in path.segments().zip(path.nodes()) {
        if matches!(
            (previous, segment),
            (_, Segment::Key("__proto__")) | (Segment::Key("constructor"), Segment::Key("prototype"))
        ) {
            return Some(parent);
        }
        (parent, previous) = (root.with_id(node), segment);
    }
    None
}

/// The operations for one key, which count only if none of them is held back.
struct Pass<'k> {
    key: &'k str,
    strings: Strings,
    flush: bool,
    growth: usize,
    credit: usize,
    spent: usize,
    ops: Vec<PatchOp>,
}

impl Pass<'_> {
    fn push(&mut self, op: &'static str, path: Option<Path<'_>>, value: Option<impl std::fmt::Display>) {
        let mut pointer = String::new();
        push_pointer_key(&mut pointer, self.key);
        pointer.extend(path.map(|path| path.to_string()));
        let op = PatchOp::new(op, pointer, value);
        self.spent += OVERHEAD + op.path().len() + op.value_json().map_or(0, str::len);
        self.ops.push(op);
    }

    /// Counts no more bytes than the change took in the model's text.
    fn earn(&mut self, change: Change<'_>) {
        let bytes = match change {
            Change::Appended { text, .. } => text.len(),
            Change::Added { path, value } | Change::Replaced { path, value } => {
                let before = if let Some(Segment::Key(key)) = path.last() { key.len() + 4 } else { 1 };
                before + value.to_string().len()
            }
            _ => 0,
        };
        self.credit = self.credit.saturating_add(bytes * CREDIT_PER_BYTE);
    }

    fn appends_to(&self, string: Partial<'_>) -> bool {
        self.strings == Strings::Appended
            || (self.strings == Strings::AppendedThenReplaced && !string.is_complete())
    }

    fn is_string_due(&self, path: Path<'_>, string: Partial<'_>, added: usize) -> bool {
        let path_len = || {
            path.segments()
                .map(|segment| if let Segment::Key(key) = segment { key.len() + 1 } else { 4 })
                .sum::<usize>()
        };
        let is_affordable =
            || RESERVE + self.spent + OVERHEAD + self.key.len() + path_len() + string.len() <= self.credit;
        self.flush || string.is_complete() || (is_due(string.len() - added, string.len()) && is_affordable())
    }

    fn is_worth_replacing(&self, value: Partial<'_>) -> bool {
        self.flush
            || value.is_complete()
            || is_due(value.weight().saturating_sub(self.growth), value.weight())
    }
}

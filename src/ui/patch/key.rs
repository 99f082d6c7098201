//! The patch for one key of the state.

use super::cursor::Cursor;
use super::op::Ops;
use super::size::json_len;
use super::{Pace, Strings, progress};
use crate::json::{Change, Mark, NodeId, Partial, Segment, write_string, write_value};
use crate::predict::{KeyStatus, KeyUpdate};
use crate::ui::pace::is_due;

/// The bytes on the wire that each byte of growth pays for.
const CREDIT_PER_BYTE: usize = 24;
/// What an operation costs beside its path and value, with the event around it.
const OVERHEAD: usize = 80;
/// What each update earns beside that if strings are appended, which costs an operation for each delta.
const CREDIT_PER_APPEND: usize = 512;
/// A value pays for sending one again that is up to this many times its weight.
const RESTORED_PER_BYTE: usize = 4;
/// The credit that unfinished strings must leave, so that new values still appear at once.
pub(super) const RESERVE: usize = 32 << 10;

pub(super) enum Outcome {
    Sent,
    HeldBack,
    /// With the growth, if the value is the same as before and still open.
    NeedsWholeState {
        growth: Option<usize>,
    },
}

#[derive(Clone, Debug, Default)]
pub(super) struct SentKey {
    mark: Option<Mark>,
    weight: usize,
    /// An open container that is to be replaced whole, and is waiting to be worth it.
    waiting_on: Option<NodeId>,
    /// The open container that makes up most of a waiting root. Its end does not wait.
    bulk: Option<NodeId>,
    /// The root's weight when its bulk last ended.
    weight_at_bulk_end: usize,
    /// The weight of the values that came back in the place of far lighter ones, which did not pay for that.
    restored: usize,
    /// The length of the last progress operation, which the next one is taken to have too.
    progress_len: usize,
    /// The open string has had appends.
    has_appends: bool,
    cursor: Cursor,
    /// Whether the patcher has it on its list for the next flush.
    pub awaits_flush: bool,
}

impl SentKey {
    pub fn of(key: &str, value: Option<Partial<'_>>) -> Self {
        let mut sent = Self::default();
        sent.cursor.restart(key, value);
        sent.note_sent(value);
        sent
    }

    fn note_sent(&mut self, value: Option<Partial<'_>>) {
        (self.mark, self.weight) = (value.map(Partial::mark), value.map_or(0, Partial::weight));
        (self.waiting_on, self.bulk) = (None, None);
    }

    pub fn is_absent(&self) -> bool {
        self.mark.is_none()
    }

    /// Whether rollbacks have had the client's value sent again too often.
    #[inline]
    pub fn is_overdrawn(&self) -> bool {
        self.restored > RESERVE + 2 * self.weight
    }

    /// Whether the client is to keep its value for now, since the prediction over it could not pay for
    /// another rollback.
    #[inline]
    pub fn keeps_its_value(&self, key: KeyUpdate<'_>) -> bool {
        self.is_overdrawn()
            && key.status() == Some(KeyStatus::Predicted)
            && key.value().is_some_and(|value| value.weight() * RESTORED_PER_BYTE < self.weight)
            && self.mark.is_some_and(|mark| key.covers(mark))
    }

    pub fn catch_up(&mut self, key: KeyUpdate<'_>, pace: &mut Pace, flush: bool, ops: &mut Ops) -> Outcome {
        let value = pace.whole_paths.view(key);
        // While all of a key's value is hidden, the client keeps the old one.
        if value.map(Partial::mark) == self.mark || (value.is_none() && key.value().is_some()) {
            return Outcome::Sent;
        }
        let grown = value.and_then(|value| Some((value, value.own(self.mark?)?)));
        let growth = value.map_or(0, Partial::weight).saturating_sub(grown.map_or(0, |_| self.weight));
        let mut pass = Pass {
            strings: pace.strings,
            flush,
            growth,
            credit: pace.credit.saturating_add(if pace.strings == Strings::Paced {
                0
            } else {
                CREDIT_PER_APPEND
            }),
            progress_len: self.progress_len,
            spent: 0,
            spent_on_paths: 0,
            first_op: ops.len(),
            ops,
        };
        if key.key() == "__proto__" {
            return if grown.is_none_or(|(value, _)| pass.is_worth_replacing(value)) {
                Outcome::NeedsWholeState {
                    growth: grown.filter(|(value, _)| !value.is_complete()).map(|_| growth),
                }
            } else {
                Outcome::HeldBack
            };
        }
        match grown {
            Some((value, since)) if self.send_growth(value, since, &mut pass).is_none() => {
                pass.take_back();
                return Outcome::HeldBack;
            }
            Some(_) => {}
            None => {
                self.cursor.restart(key.key(), value);
                // On an object's member, `add` replaces too, and so applies whatever the client has.
                pass.push(if value.is_some() { "add" } else { "remove" }, &self.cursor, value);
                if self.mark.is_some() && growth > self.weight * RESTORED_PER_BYTE {
                    self.restored = self.restored.saturating_add(growth);
                }
                (self.has_appends, self.weight_at_bulk_end) = (false, 0);
                // One large value must not keep those after it from appearing.
                pass.spent = pass.spent.min(pass.credit.saturating_sub(RESERVE));
            }
        }
        if pace.sends_progress {
            let before = grown.map_or(Mark::BEGINNING, |(_, since)| since);
            let len = progress::push(key.key(), value, Some(before), growth, pass.ops);
            pass.spent += len;
            if len > 0 {
                self.progress_len = len;
            }
        }
        self.note_sent(value);
        // What a flush sends is the caller's choice, and must not hold later values back.
        pace.credit = pass.credit.saturating_sub(if flush { 0 } else { pass.spent });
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
        let (cursor, mut replaced_up_to, mut has_appends) = (&mut self.cursor, 0, self.has_appends);
        // Once paths have taken this much, replacing the root costs less, so no more operations are written.
        let (most, mut progress_len) = (root.weight().max(RESERVE), 0);
        for change in root.changes_since(since) {
            if !matches!(change, Change::Appended { .. }) {
                progress_len = pass.progress_len;
            }
            let (op, value) = match change {
                Change::Added { value, .. } => ("add", value),
                Change::Replaced { value, .. } | Change::Appended { value, .. } => ("replace", value),
                Change::Completed { value, .. } if has_appends => ("replace", value),
                _ => continue,
            };
            has_appends = false;
            pass.earn(change);
            if value.id() < replaced_up_to || pass.spent_on_paths > most {
                continue;
            }
            match (change, cursor.move_to(value)) {
                (_, Some(object)) if pass.is_worth_replacing(object) => {
                    replaced_up_to = object.end();
                    cursor.move_to(object);
                    pass.push("replace", cursor, Some(object));
                }
                (_, Some(object)) => {
                    self.waiting_on = Some(object.id());
                    return None;
                }
                (Change::Appended { text, .. }, None) if pass.appends_to(value) => {
                    has_appends = pass.strings == Strings::AppendedThenReplaced;
                    let len = pass.ops.push("append", cursor.pointer(), |out| write_string(out, text));
                    pass.spend(cursor, len);
                }
                (Change::Appended { text, .. }, None) if !pass.is_string_due(cursor, value, text.len()) => {
                    return None;
                }
                (Change::Appended { .. }, None) if value.is_complete() => {
                    // A string's last copy is free, so that it never has to wait.
                    let len = pass.push(op, cursor, Some(value));
                    pass.credit = pass.credit.saturating_add(len);
                }
                _ => drop(pass.push(op, cursor, Some(value))),
            }
        }
        // Many tiny values, or values under a long path, cost less as one replacement.
        let is_cut_short = pass.spent_on_paths > most;
        let cost = if is_cut_short { root.weight() } else { pass.spent } + progress_len;
        let is_overspent = cost > pass.credit;
        if is_overspent && !bulk_has_ended && !pass.is_worth_replacing(root) {
            // Nested containers may all end at about one weight, and only the first of them is let through.
            let has_doubled = root.weight() >= 2 * self.weight_at_bulk_end;
            (self.waiting_on, self.bulk) = (Some(root.id()), bulk_of(root).filter(|_| has_doubled));
            return None;
        }
        if is_cut_short || (is_overspent && pass.spent > root.weight()) {
            pass.take_back();
            cursor.move_to(root);
            pass.push("replace", cursor, Some(root));
            has_appends = false;
        }
        if bulk_has_ended {
            pass.credit = pass.credit.max(pass.spent + RESERVE);
            self.weight_at_bulk_end = root.weight();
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

/// The operations for one key, which count only if none of them is held back.
struct Pass<'o> {
    strings: Strings,
    flush: bool,
    growth: usize,
    credit: usize,
    progress_len: usize,
    spent: usize,
    /// The part of `spent` that one replacement of the root would save.
    spent_on_paths: usize,
    ops: &'o mut Ops,
    first_op: usize,
}

impl Pass<'_> {
    /// Gives the length of the value's JSON.
    fn push(&mut self, op: &'static str, at: &Cursor, value: Option<Partial<'_>>) -> usize {
        let len = self
            .ops
            .push(op, at.pointer(), |out| value.map_or(Ok(()), |value| write_value(out, value, None)));
        self.spend(at, len);
        len
    }

    fn spend(&mut self, at: &Cursor, value_len: usize) {
        self.spent_on_paths += OVERHEAD + at.cost();
        self.spent += OVERHEAD + at.cost() + value_len;
    }

    fn take_back(&mut self) {
        self.ops.truncate(self.first_op);
        (self.spent, self.spent_on_paths) = (0, 0);
    }

    /// Counts no more bytes than the change took in the model's text.
    fn earn(&mut self, change: Change<'_>) {
        let bytes = match change {
            Change::Appended { text, .. } => text.len(),
            Change::Added { path, value } | Change::Replaced { path, value } => {
                let before = if let Some(Segment::Key(key)) = path.last() { key.len() + 4 } else { 1 };
                before + json_len(value)
            }
            _ => 0,
        };
        self.credit = self.credit.saturating_add(bytes.saturating_mul(CREDIT_PER_BYTE));
    }

    fn appends_to(&self, string: Partial<'_>) -> bool {
        self.strings == Strings::Appended
            || (self.strings == Strings::AppendedThenReplaced && !string.is_complete())
    }

    fn is_string_due(&self, at: &Cursor, string: Partial<'_>, added: usize) -> bool {
        let is_affordable = || RESERVE + self.spent + OVERHEAD + at.cost() + string.len() <= self.credit;
        self.flush || string.is_complete() || (is_due(string.len() - added, string.len()) && is_affordable())
    }

    fn is_worth_replacing(&self, value: Partial<'_>) -> bool {
        self.flush
            || value.is_complete()
            || (is_due(value.weight().saturating_sub(self.growth), value.weight())
                && self.progress_len
                    <= self.credit.saturating_add(self.growth.saturating_mul(CREDIT_PER_BYTE)))
    }
}

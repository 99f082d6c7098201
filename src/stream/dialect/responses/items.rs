//! The table of output items. Ids may rotate and an index may be missing or reused, so a call's key is
//! its place in this table.

use super::Responses;
use crate::stream::event::{Event, Sink};
use crate::stream::payload::{Field, Label, Shape};

/// The last that was heard of an item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    #[default]
    Added,
    Growing,
    Done,
    /// In the `output` of the whole response.
    Listed,
}

/// What an event says of which item it is about.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Labels {
    pub index: Option<Label>,
    pub id: Option<Label>,
    pub call_id: Option<Label>,
    pub kind: Option<Label>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Item {
    pub labels: Labels,
    pub stage: Stage,
    pub is_call: bool,
    pub is_free_text: bool,
    pub has_own_index: bool,
    pub has_been_read: bool,
    /// How much of the text of an earlier message with its id it has repeated, while it has done nothing else.
    pub repeated: usize,
    /// How much of each kind of prose it has given.
    pub prose: [usize; 3],
}

impl Responses {
    pub(super) fn add(&mut self, labels: Labels, out: &mut dyn Sink) -> usize {
        let at = self.items.len();
        let has_own_index = labels.index.is_some_and(|index| self.by_index.insert(index, at).is_none());
        self.items.push(Item {
            labels: Labels { index: labels.index, ..Labels::default() },
            has_own_index,
            ..Item::default()
        });
        self.relabel(at, labels);
        out.emit(Event::Remembered(size_of::<Item>()));
        at
    }

    /// Takes the labels that the item has not had yet.
    pub(super) fn relabel(&mut self, at: usize, labels: Labels) {
        let known = &mut self.items[at].labels;
        known.kind = labels.kind.or(known.kind);
        if let (None, Some(id)) = (known.id, labels.id) {
            known.id = Some(id);
            self.by_id.entry(id).and_modify(|shared| *shared = None).or_insert(Some(at));
        }
        if let (None, Some(call_id)) = (known.call_id, labels.call_id) {
            known.call_id = Some(call_id);
            self.by_call_id.insert(call_id, at);
        }
    }

    #[inline]
    pub(super) fn find(&self, labels: Labels) -> Option<usize> {
        let last = self.items.len().checked_sub(1)?;
        if (self.items[last].labels.index, self.items[last].labels.id) == (labels.index, labels.id) {
            return Some(last);
        }
        let by_id = labels.id.and_then(|id| *self.by_id.get(&id)?);
        by_id.or_else(|| labels.index.map_or(Some(last), |index| self.by_index.get(&index).copied()))
    }

    pub(super) fn find_added(&mut self, labels: Labels, out: &mut dyn Sink) -> usize {
        let is_repeated = |&at: &usize| {
            let Item { labels: known, stage, .. } = self.items[at];
            labels.call_id.is_some()
                && known.call_id == labels.call_id
                && (known.id == labels.id || stage == Stage::Added)
        };
        let occupant = labels.index.and_then(|index| self.by_index.get(&index).copied());
        occupant.filter(is_repeated).unwrap_or_else(|| self.add(labels, out))
    }

    pub(super) fn find_done(&mut self, labels: Labels, out: &mut dyn Sink) -> usize {
        let located = self.find(labels);
        let is_open = |at: usize| self.items[at].stage < Stage::Done;
        let by_call_id = labels.call_id.and_then(|call_id| self.by_call_id.get(&call_id).copied());
        let found = located
            .filter(|&at| self.items[at].labels.call_id == labels.call_id)
            .or(by_call_id
                .filter(|&at| located.is_some() || self.items[at].labels.index.is_none() || is_open(at)))
            // Without an index of its own, only its call id tells a new item from the last one.
            .or(located.filter(|&at| {
                (labels.index.is_some() && is_open(at)) || self.items[at].labels.call_id.is_none()
            }));
        found.unwrap_or_else(|| self.add(labels, out))
    }

    /// The streamed item that each entry of the final list is. Either may lack items of the other, so
    /// all entries are matched by their ids before any is matched by its place.
    pub(super) fn find_listed(&self, listed: &[Labels]) -> Vec<Option<usize>> {
        let (mut found, mut taken) = (vec![None; listed.len()], vec![false; self.items.len()]);
        let mut calls = (0..self.items.len()).filter(|&at| self.items[at].is_call);
        for pass in 0..5 {
            for (entry, found) in listed.iter().zip(&mut found).filter(|(_, found)| found.is_none()) {
                let fits = |&at: &usize| {
                    !taken[at] && self.items[at].labels.kind.is_none_or(|kind| Some(kind) == entry.kind)
                };
                let in_place = entry.index.and_then(|position| self.by_index.get(&position).copied());
                *found = match pass {
                    0 => in_place.filter(|&at| {
                        entry.call_id.is_some() && self.items[at].labels.call_id == entry.call_id
                    }),
                    1 => entry.call_id.and_then(|call_id| self.by_call_id.get(&call_id).copied()),
                    2 => entry.id.and_then(|id| *self.by_id.get(&id)?),
                    3 => in_place,
                    // A call under new ids and at a new place is still a streamed one: it must not run twice.
                    _ => entry.call_id.and_then(|_| calls.find(fits)),
                }
                .filter(fits);
                if let Some(at) = *found {
                    taken[at] = true;
                }
            }
        }
        found
    }
}

pub(super) fn labels_of(item: Field<'_>, index: Option<Label>) -> Shape<Labels> {
    let [id, call_id, kind] = item.fields(["id", "call_id", "type"])?.map(Field::label);
    Ok(Labels { index, id, call_id, kind })
}

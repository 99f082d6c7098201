//! Which output item an event is about, when its ids rotate or its index is missing or reused.

use std::collections::{HashMap, HashSet};

use crate::gate::Code;
use crate::stream::assembly::{Assembler, CallRef, Piece, Progress};
use crate::stream::turn::StepKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Prose {
    Text,
    Thinking,
    Refusal,
}

impl Prose {
    pub fn write(self, piece: Piece<'_>, out: &mut Assembler) {
        match self {
            Self::Text => out.text(piece),
            Self::Thinking => out.thinking(piece),
            Self::Refusal => out.refusal(piece),
        }
    }
}

#[derive(Debug, Default)]
struct Known {
    index: Option<String>,
    id: Option<String>,
    call_id: Option<String>,
    kind: String,
    call: Option<CallRef>,
    raw_step: Option<usize>,
    has_prose: [bool; 3],
    is_signed: bool,
    is_done: bool,
    has_final_arguments: bool,
    is_listed: bool,
    /// The final list names its call id, so no other entry of that list is this item.
    is_claimed: bool,
    has_odd_index: bool,
}

#[derive(Debug, Default)]
pub(super) struct Items {
    known: Vec<Known>,
    /// The items that are calls.
    calls: Vec<usize>,
    by_index: HashMap<String, usize>,
    /// `None` where several items share an id.
    by_id: HashMap<String, Option<usize>>,
    by_call_id: HashMap<String, usize>,
    parts: HashSet<(usize, Prose, (bool, u64))>,
    /// Whether text and thinking had streamed when the final list began. Its items cannot always be
    /// matched to the streamed ones, so they add prose only to a turn that has none.
    streamed_before_listing: [bool; 2],
}

impl Items {
    pub fn add(
        &mut self,
        index: Option<&str>,
        id: Option<&str>,
        call_id: Option<&str>,
        out: &mut Assembler,
    ) -> usize {
        let occupant = index.and_then(|index| self.by_index.get(index)).copied();
        if let Some(repeated) = occupant.filter(|&at| {
            call_id.is_some()
                && self.known[at].call_id.as_deref() == call_id
                && (self.known[at].id.as_deref() == id
                    || self.known[at]
                        .call
                        .is_some_and(|call| !self.known[at].is_done && out.progress(call) == Progress::Blank))
        }) {
            return repeated;
        }
        let at = self.known.len();
        let [index, id, call_id] = [index, id, call_id].map(|key| key.map(str::to_owned));
        out.charge_entry([&index, &id, &call_id].into_iter().flatten().map(String::len).sum());
        self.by_index.extend(index.clone().map(|index| (index, at)));
        self.by_call_id.extend(call_id.clone().map(|call_id| (call_id, at)));
        if let Some(id) = id.clone() {
            self.by_id.entry(id).and_modify(|shared| *shared = None).or_insert(Some(at));
        }
        let has_odd_index = index.is_none() || occupant.is_some();
        self.known.push(Known { index, id, call_id, has_odd_index, ..Known::default() });
        at
    }

    #[inline]
    fn find(&self, index: Option<&str>, id: Option<&str>) -> Option<usize> {
        let last = self.known.len().checked_sub(1)?;
        if self.known[last].index.as_deref() == index && self.known[last].id.as_deref() == id {
            return Some(last);
        }
        let by_id = id.and_then(|id| *self.by_id.get(id)?);
        by_id.or_else(|| index.map_or(Some(last), |index| self.by_index.get(index).copied()))
    }

    #[inline]
    pub fn find_or_add(&mut self, index: Option<&str>, id: Option<&str>, out: &mut Assembler) -> usize {
        self.find(index, id).unwrap_or_else(|| self.add(index, id, None, out))
    }

    pub fn find_done(
        &mut self,
        index: Option<&str>,
        id: Option<&str>,
        call_id: Option<&str>,
        out: &mut Assembler,
    ) -> usize {
        let located = self.find(index, id);
        let same_call = located.filter(|&at| self.known[at].call_id.as_deref() == call_id);
        let by_call_id = || {
            self.by_call_id
                .get(call_id?)
                .copied()
                .filter(|&at| located.is_some() || self.known[at].index.is_none() || !self.known[at].is_done)
        };
        // Without an index of its own, only its call id tells a new item from the last one.
        let is_placed =
            |&at: &usize| (index.is_some() && !self.known[at].is_done) || self.known[at].call_id.is_none();
        let found = same_call.or_else(by_call_id).or(located.filter(is_placed));
        let at = found.unwrap_or_else(|| self.add(index, id, call_id, out));
        self.known[at].is_done = true;
        at
    }

    /// Says whether a done item has given the call's arguments before.
    pub fn note_done(&mut self, at: usize) -> bool {
        std::mem::replace(&mut self.known[at].has_final_arguments, true)
    }

    pub fn begin_listing(&mut self, streamed: [bool; 2], call_ids: impl Iterator<Item: AsRef<str>>) {
        self.streamed_before_listing = streamed;
        for &at in call_ids.filter_map(|call_id| self.by_call_id.get(call_id.as_ref())) {
            self.known[at].is_claimed = true;
        }
    }

    /// The final list may leave items out, so a position is trusted only after the ids.
    pub fn find_listed(
        &mut self,
        position: Option<&str>,
        id: Option<&str>,
        call_id: Option<&str>,
        kind: &str,
        out: &mut Assembler,
    ) -> usize {
        let fits = |at: &usize| {
            let known = &self.known[*at];
            let is_anothers = known.is_claimed && known.call_id.as_deref() != call_id;
            !known.is_listed && !is_anothers && (known.kind == kind || known.kind.is_empty())
        };
        let at_position = position.and_then(|position| self.by_index.get(position)).copied().filter(fits);
        let found = at_position
            .filter(|&at| call_id.is_some() && self.known[at].call_id.as_deref() == call_id)
            .or_else(|| self.by_call_id.get(call_id?).copied().filter(fits))
            .or_else(|| (*self.by_id.get(id?)?).filter(fits))
            .or(at_position)
            // A call under new ids and at a new place is still a streamed one: it must not run twice.
            .or_else(|| call_id.and_then(|_| self.calls.iter().copied().find(fits)));
        let at = found.unwrap_or_else(|| self.add(None, id, call_id, out));
        (self.known[at].is_listed, self.known[at].has_odd_index) = (true, false);
        at
    }

    pub fn set_kind(&mut self, at: usize, kind: &str) {
        crate::json::clip(kind, 64).as_ref().clone_into(&mut self.known[at].kind);
    }

    /// The item's call, which is opened if this is its first sign.
    #[inline]
    pub fn call(
        &mut self,
        at: usize,
        kind: StepKind,
        id: Option<&str>,
        out: &mut Assembler,
    ) -> Option<CallRef> {
        let known = &mut self.known[at];
        match (known.call, id) {
            (Some(call), Some(id)) if known.call_id.is_none() && kind == StepKind::Call => {
                known.call_id = Some(id.to_owned());
                out.set_call_id(call, id);
            }
            (Some(_), _) => {}
            (None, _) => {
                known.call = Some(out.open_call(kind, id)?);
                self.calls.push(at);
                if known.has_odd_index {
                    out.warn_call(known.call?, Code::IndexIrregular, "the item's index is missing or reused");
                }
            }
        }
        known.call
    }

    pub fn keep_raw(&mut self, at: usize, kind: &str, raw: &str, out: &mut Assembler) {
        self.known[at].raw_step = Some(out.keep_unsupported(self.known[at].raw_step, kind, raw));
    }

    /// Notes that a part has text, and says whether that is news.
    pub fn note_part(&mut self, at: usize, prose: Prose, part: (bool, u64), out: &mut Assembler) -> bool {
        self.known[at].has_prose[prose as usize] = true;
        let is_new = self.parts.insert((at, prose, part));
        if is_new {
            out.charge_entry(0);
        }
        is_new
    }

    pub fn lacks(&self, at: usize, prose: Prose) -> bool {
        !self.known[at].has_prose[prose as usize]
            && self.streamed_before_listing.get(prose as usize) != Some(&true)
    }

    /// Says whether the item's signature is still to be kept.
    pub fn note_signed(&mut self, at: usize) -> bool {
        !std::mem::replace(&mut self.known[at].is_signed, true)
    }
}

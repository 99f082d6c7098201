//! Which call a chat fragment belongs to, when its index, id and name cannot be trusted.
//!
//! Where two readings remain, the fragment joins the earlier call. If that is wrong, the joined text
//! is malformed and refused, whereas a phantom call would look like one without arguments, and run.

use std::collections::HashMap;

use crate::gate::Code;
use crate::stream::assembly::{Assembler, CallRef, Progress};
use crate::stream::turn::{StepKind, ToolCall};

pub(super) struct Entry<'a> {
    pub index: Option<&'a str>,
    pub id: Option<&'a str>,
    pub name: Option<&'a str>,
    pub fragment: &'a [u8],
}

impl Entry<'_> {
    fn opens_an_object(&self) -> bool {
        self.fragment.trim_ascii_start().starts_with(b"{")
    }

    /// Whether it may be a nested object of that call, or its text so far, under an id that changed.
    fn may_continue(&self, call: &ToolCall) -> bool {
        let text = call.raw_arguments();
        let fits =
            text.trim_ascii_end().ends_with([':', '[', ',']) || self.fragment.starts_with(text.as_bytes());
        fits && self.opens_an_object() && self.name == Some(call.name())
    }

    fn may_be_a_first_fragment(&self) -> bool {
        matches!(self.fragment.trim_ascii_start(), [] | [b'{' | b'"', ..] | b"null")
    }
}

#[derive(Debug)]
struct Slot {
    call: CallRef,
    index: Option<String>,
    id: Option<String>,
    /// Its id has changed beside its name before, so the two prove nothing.
    id_rotates: bool,
    /// A call of the same name and index just before it, that has no arguments.
    empty_namesake: Option<CallRef>,
    /// An unfinished call whose index this one took over.
    rival: Option<CallRef>,
}

#[derive(Debug, Default)]
pub(super) struct Router {
    slots: Vec<Slot>,
    by_index: HashMap<String, usize>,
    by_id: HashMap<String, usize>,
    /// The slots from here on were opened by the current event.
    first_of_event: usize,
}

impl Router {
    pub fn begin_event(&mut self) {
        self.first_of_event = self.slots.len();
    }

    pub fn streamed_call(&self, id: Option<&str>, position: usize) -> Option<CallRef> {
        let at_position = self.slots.get(position);
        let by_id = id
            .filter(|id| at_position.is_none_or(|slot| slot.id.as_deref() != Some(id)))
            .and_then(|id| self.by_id.get(id));
        by_id.map(|&slot| &self.slots[slot]).or(at_position).map(|slot| slot.call)
    }

    /// `None` for an entry that says nothing, and past the limit on calls.
    #[inline]
    pub fn route(&mut self, entry: &Entry<'_>, out: &mut Assembler) -> Option<CallRef> {
        match self.slots.last() {
            Some(last)
                if entry.id.is_none()
                    && entry.name.is_none()
                    && last.rival.is_none()
                    && entry.index.is_some()
                    && last.index.as_deref() == entry.index =>
            {
                Some(last.call)
            }
            _ if entry.id.is_none() && entry.name.is_none() && entry.fragment.is_empty() => None,
            _ => match self.candidate(entry, out) {
                Some(slot) if !self.starts_another(slot, entry, out) => {
                    Some(self.continue_call(slot, entry, out))
                }
                displaced => self.open(entry, displaced, out),
            },
        }
    }

    fn candidate(&self, entry: &Entry<'_>, out: &Assembler) -> Option<usize> {
        let by_id = entry.id.and_then(|id| self.by_id.get(id)).copied();
        let by_index = entry.index.and_then(|index| self.by_index.get(index)).copied();
        let last = self.slots.len().checked_sub(1);
        match (by_id, by_index) {
            (Some(_), Some(slot)) if self.slots[slot].id.as_deref() == entry.id => Some(slot),
            (Some(slot), _) | (_, Some(slot)) => Some(slot),
            _ if entry.index.is_none() => last,
            // A bare fragment under a new index is the last call's, if that is waiting for one.
            _ if entry.id.is_none() && entry.name.is_none() => {
                last.filter(|&last| match out.progress(self.slots[last].call) {
                    Progress::Blank => true,
                    Progress::Midway => !entry.opens_an_object(),
                    Progress::Over => false,
                })
            }
            _ => None,
        }
    }

    /// Only an entry with a name can start another call where one is already.
    fn starts_another(&self, at: usize, entry: &Entry<'_>, out: &Assembler) -> bool {
        let Some(name) = entry.name else { return false };
        let slot = &self.slots[at];
        let (held, progress) = (out.tool_call(slot.call), out.progress(slot.call));
        let has_new_id = entry.id.is_some() && slot.id.is_some() && entry.id != slot.id.as_deref();
        let has_new_index =
            entry.index.is_some_and(|index| slot.index.is_some() && !self.by_index.contains_key(index));
        let has_no_ids = entry.id.is_none() && slot.id.is_none();
        let is_in_this_event = at >= self.first_of_event;
        let is_announced = has_new_id || has_new_index || (has_no_ids && is_in_this_event);
        if held.name().is_empty() {
            return is_announced && progress == Progress::Over;
        } else if held.name() != name {
            // Where calls have ids, a name alone is no new one.
            let lacks_an_id = entry.id.is_none() && slot.id.is_some();
            return is_announced || (progress == Progress::Over && (!lacks_an_id || entry.opens_an_object()));
        }
        match progress {
            _ if slot.id_rotates && !has_new_index => progress == Progress::Over && entry.opens_an_object(),
            Progress::Blank => {
                is_announced
                    && (entry.fragment.is_empty() || (is_in_this_event && (has_new_id || has_new_index)))
            }
            Progress::Midway => is_announced && (entry.fragment.is_empty() || entry.opens_an_object()),
            Progress::Over if is_announced => entry.may_be_a_first_fragment(),
            // With no id of its own, a name and a different object are all that a next call can show.
            Progress::Over => {
                let is_resent = || {
                    std::str::from_utf8(entry.fragment).is_ok_and(|text| out.only_repeats(slot.call, text))
                };
                (has_no_ids || is_in_this_event)
                    && entry.opens_an_object()
                    && held.raw_arguments() != "{}"
                    && !is_resent()
            }
        }
    }

    fn open(&mut self, entry: &Entry<'_>, displaced: Option<usize>, out: &mut Assembler) -> Option<CallRef> {
        let call = out.open_call(StepKind::Call, entry.id)?;
        let displaced =
            displaced.map(|slot| &self.slots[slot]).filter(|slot| slot.index.as_deref() == entry.index);
        let rival = displaced.map(|slot| slot.call).filter(|&call| out.progress(call) == Progress::Midway);
        if let Some(rival) = rival.filter(|&rival| entry.may_continue(out.tool_call(rival))) {
            out.note_possible_start(call, rival);
        }
        let empty_namesake = displaced.map(|slot| slot.call).filter(|&call| {
            let held = out.tool_call(call);
            Some(held.name()) == entry.name && matches!(held.raw_arguments(), "" | "{}")
        });
        match entry.index {
            None => out.warn_call(call, Code::IndexIrregular, "the call has no index"),
            Some(_) if displaced.is_some() => {
                out.warn_call(call, Code::IndexIrregular, "the call reuses another's index")
            }
            Some(index) if index.parse() != Ok(self.slots.len()) => {
                out.warn_call(call, Code::IndexIrregular, "the call's index is out of sequence")
            }
            Some(_) => {}
        }
        if entry.id.is_some_and(|id| self.by_id.contains_key(id)) {
            out.warn_call(call, Code::IdIrregular, "the call shares its id with another");
        } else if entry.id.is_none() {
            out.warn_call(call, Code::IdIrregular, "the call began without an id");
        }
        out.extend_name(call, entry.name.unwrap_or_default());
        let (index, id) = (entry.index.map(str::to_owned), entry.id.map(str::to_owned));
        self.slots.push(Slot { call, index, id, id_rotates: false, empty_namesake, rival });
        self.remember(self.slots.len() - 1, entry, out);
        Some(call)
    }

    fn remember(&mut self, slot: usize, entry: &Entry<'_>, out: &mut Assembler) {
        for (table, key) in [(&mut self.by_index, entry.index), (&mut self.by_id, entry.id)] {
            if let Some(key) = key.filter(|&key| table.get(key) != Some(&slot))
                && table.insert(key.to_owned(), slot).is_none()
            {
                out.charge_entry(key.len());
            }
        }
    }

    fn continue_call(&mut self, at: usize, entry: &Entry<'_>, out: &mut Assembler) -> CallRef {
        let slot = &mut self.slots[at];
        let call = slot.call;
        if entry.index != slot.index.as_deref() {
            out.warn_call(call, Code::IndexIrregular, "the call's index changed or went missing");
        }
        match (entry.id, &slot.id) {
            (Some(id), None) => {
                slot.id = Some(id.to_owned());
                out.set_call_id(call, id);
            }
            (Some(id), Some(first)) if id != first => {
                slot.id_rotates |= entry.name.is_some();
                if let Some(namesake) = slot.empty_namesake.filter(|_| slot.id_rotates) {
                    out.spoil(
                        namesake,
                        "ids change within a call here, so it may be the start of the next call",
                    );
                }
                out.warn_call(call, Code::IdIrregular, "the call's id changed, and the first one was kept");
            }
            _ => {}
        }
        if entry.id.is_none() && !entry.fragment.is_empty() {
            self.refuse_if_contested(at, entry, out);
        }
        let index = entry.index.filter(|&index| !self.by_index.contains_key(index));
        self.remember(at, &Entry { index, id: None, ..*entry }, out);
        entry.name.into_iter().for_each(|name| read_later_name(call, name, out));
        call
    }

    fn refuse_if_contested(&self, at: usize, entry: &Entry<'_>, out: &mut Assembler) {
        let previous =
            at.checked_sub(1).map(|previous| self.slots[previous].call).filter(|_| entry.index.is_none());
        if let Some(rival) =
            self.slots[at].rival.or(previous).filter(|&rival| out.progress(rival) == Progress::Midway)
        {
            for call in [rival, self.slots[at].call] {
                out.spoil(call, "a fragment could belong to either of two unfinished calls");
            }
        }
    }
}

fn read_later_name(call: CallRef, name: &str, out: &mut Assembler) {
    let held = out.tool_call(call);
    let detail = if held.name() == name {
        "the tool's name was repeated"
    } else if held.name_is_settled {
        return out.spoil(call, "another name came after the arguments had begun");
    } else {
        let (rest, had_arguments) =
            (name.strip_prefix(held.name()).unwrap_or(name), !held.raw_arguments().is_empty());
        out.extend_name(call, rest);
        if had_arguments {
            out.settle_name(call);
        }
        "the tool's name came late or in pieces"
    };
    out.warn_call(call, Code::NameIrregular, detail);
}

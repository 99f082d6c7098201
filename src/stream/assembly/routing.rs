//! Which call an event is about, when its index, id and name cannot be trusted.
//!
//! Where two readings remain, a fragment joins the earlier call. If that is wrong, the joined text is
//! malformed and refused, whereas a phantom call would look like one without arguments, and run.

use std::collections::{BTreeMap, HashMap};

use super::builder::{Progress, TurnBuilder};
use super::new_call::{Name, Sign, sign_needed};
use super::record::Start;
use crate::gate::Code;
use crate::predict::ToolCall;
use crate::stream::event::{CallEvent, Key};
use crate::stream::payload::{Label, Piece};
use crate::stream::turn::StepKind;

/// A fragment that has to be looked at to be routed.
struct Entry<'a> {
    key: Key<'a>,
    text: &'a str,
}

impl Entry<'_> {
    fn opens_an_object(&self) -> bool {
        self.text.trim_ascii_start().starts_with('{')
    }

    /// Whether it may be a nested object of that call, or its text so far, under an id that changed.
    fn may_continue(&self, call: &ToolCall) -> bool {
        let so_far = call.raw_arguments();
        let fits = so_far.trim_ascii_end().ends_with([':', '[', ',']) || self.text.starts_with(so_far);
        fits && self.opens_an_object() && self.key.name == Some(call.name())
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Router {
    /// The calls that have streamed, in order.
    streamed: Vec<usize>,
    by_index: BTreeMap<Label, usize>,
    by_id: HashMap<String, usize>,
    /// How many calls there were before this payload.
    before_payload: usize,
    /// The call that the last event was about.
    current: Option<usize>,
}

impl Router {
    #[inline]
    pub fn end_payload(&mut self) {
        self.before_payload = self.streamed.len();
    }

    /// `None` for an event about no call, and past the limit on calls.
    pub fn route(&mut self, key: Key<'_>, event: CallEvent<'_>, builder: &mut TurnBuilder) -> Option<usize> {
        let indexed = key.index.and_then(|index| self.by_index.get(&index).copied());
        self.current = match event {
            CallEvent::Open(kind) => self.start(key, kind, indexed, builder),
            CallEvent::Restated(position) => self.restate(key.id, position, builder),
            CallEvent::Objection(_) if key.id.is_some() => key.id.and_then(|id| self.by_id.get(id).copied()),
            _ if key.index.is_none() => self.current,
            _ => indexed,
        };
        self.current
    }

    /// As [`route`](Self::route), for a fragment.
    #[inline(always)]
    pub fn route_fragment(
        &mut self,
        key: Key<'_>,
        piece: Piece<'_>,
        builder: &mut TurnBuilder,
    ) -> Option<usize> {
        let indexed = key.index.and_then(|index| self.by_index.get(&index).copied());
        let is_plain = |step: &usize| {
            let origin = &builder.record(*step).origin;
            key.id.or(key.name).is_none() && origin.index == key.index && origin.unfinished_call().is_none()
        };
        self.current = indexed.filter(is_plain).or_else(|| self.infer(key, piece, builder));
        self.current
    }

    fn start(
        &mut self,
        key: Key<'_>,
        kind: StepKind,
        occupant: Option<usize>,
        builder: &mut TurnBuilder,
    ) -> Option<usize> {
        if let Some(step) = occupant.filter(|&step| key.id.is_some() && key.id == builder.call(step).own_id())
        {
            builder.call_mut(step).warn(Code::FramingIrregular, "the call's start event was repeated");
            return Some(step);
        }
        let step = self.open(key, kind, Start::OwnEvent, builder)?;
        if key.index.is_none() || occupant.is_some() {
            builder.call_mut(step).note_an_odd_index("the call's index is missing or reused");
        }
        Some(step)
    }

    fn restate(&mut self, id: Option<&str>, position: usize, builder: &mut TurnBuilder) -> Option<usize> {
        let in_place = self.streamed.get(position).copied();
        let by_id = id
            .filter(|_| in_place.is_none_or(|step| builder.call(step).own_id() != id))
            .and_then(|id| self.by_id.get(id));
        let Some(step) = by_id.copied().or(in_place) else { return builder.open_call(StepKind::Call, id) };
        let mut call = builder.call_mut(step);
        if call.record_mut().position.replace(position).is_some_and(|other| other != position) {
            call.evidence().doubt("two calls of the closing message fit it");
        }
        Some(step)
    }

    fn open(
        &mut self,
        key: Key<'_>,
        kind: StepKind,
        start: Start,
        builder: &mut TurnBuilder,
    ) -> Option<usize> {
        let step = builder.open_call(kind, key.id)?;
        let mut call = builder.call_mut(step);
        let origin = &mut call.record_mut().origin;
        (origin.index, origin.start) = (key.index, start);
        self.streamed.push(step);
        self.by_index.extend(key.index.map(|index| (index, step)));
        self.by_id.extend(key.id.map(|id| (id.to_owned(), step)));
        Some(step)
    }

    /// For a fragment that its index alone does not place.
    #[inline(never)]
    fn infer(&mut self, key: Key<'_>, piece: Piece<'_>, builder: &mut TurnBuilder) -> Option<usize> {
        if key.id.or(key.name).is_none() && piece.is_empty() {
            return None;
        }
        let entry = Entry { key: Key { name: key.name.map(str::trim), ..key }, text: &piece.lossy() };
        let step = match self.candidate(&entry, builder) {
            Some(step) if !self.starts_another(step, &entry, builder) => {
                self.continue_call(step, &entry, builder)
            }
            displaced => self.open_by_fragment(&entry, displaced, builder)?,
        };
        if let Some(name) = key.name {
            builder.call_mut(step).trim(name);
        }
        Some(step)
    }

    fn candidate(&self, entry: &Entry<'_>, builder: &TurnBuilder) -> Option<usize> {
        let Key { index, id, name } = entry.key;
        let last = self.streamed.last().copied();
        match (id.and_then(|id| self.by_id.get(id)), index.and_then(|index| self.by_index.get(&index))) {
            (Some(_), Some(&step)) if builder.call(step).own_id() == id => Some(step),
            (Some(&step), _) | (_, Some(&step)) => Some(step),
            _ if index.is_none() => last,
            _ if id.or(name).is_some() => None,
            // A bare fragment under a new index is the last call's, if that is waiting for one.
            _ => last.filter(|&last| match builder.progress(last) {
                Progress::NotBegun => true,
                // Where calls have start events, the new index shows that one was lost.
                Progress::Midway => {
                    !entry.opens_an_object() && builder.record(last).origin.start != Start::OwnEvent
                }
                Progress::Over => false,
            }),
        }
    }

    /// Only a fragment with a name can start another call where one is already.
    fn starts_another(&self, step: usize, entry: &Entry<'_>, builder: &TurnBuilder) -> bool {
        let Key { index, id, name: Some(name) } = entry.key else { return false };
        let (held, origin, progress) =
            (builder.call(step), builder.record(step).origin, builder.progress(step));
        let has_new_id = id.zip(held.own_id()).is_some_and(|(id, held)| id != held);
        let has_new_index =
            origin.index.is_some() && index.is_some_and(|index| !self.by_index.contains_key(&index));
        let has_no_ids = id.or(held.own_id()).is_none();
        let is_in_this_payload = self.streamed.get(self.before_payload).is_some_and(|&first| step >= first);
        let name = match held.name() {
            "" => Name::First,
            held if held != name => Name::Other,
            _ if origin.ids_rotate && !has_new_index => Name::SameUnderChangingIds,
            _ => Name::Same,
        };
        let has_new_key = has_new_id || has_new_index || (has_no_ids && is_in_this_payload);
        let is_no_resend = || held.raw_arguments() != "{}" && !builder.only_repeats(step, entry.text);
        sign_needed(name, progress, entry.text).is_some_and(|sign| match sign {
            Sign::None => true,
            Sign::AnyId => has_new_index || has_no_ids || id.is_some(),
            Sign::NewKey => has_new_key,
            Sign::NewKeyOrValue => has_new_key || ((has_no_ids || is_in_this_payload) && is_no_resend()),
            Sign::ListedBeside => is_in_this_payload && (has_new_id || has_new_index),
        })
    }

    fn open_by_fragment(
        &mut self,
        entry: &Entry<'_>,
        displaced: Option<usize>,
        builder: &mut TurnBuilder,
    ) -> Option<usize> {
        let Key { index, id, name } = entry.key;
        let displaced = displaced
            .filter(|&step| builder.record(step).origin.index == index)
            .map(|step| builder.call(step));
        let start = match displaced.map(|held| (held, builder.progress(held.step()))) {
            Some((held, Progress::Midway)) if entry.may_continue(held) => Start::PerhapsWithin(held.step()),
            Some((held, Progress::Midway)) => Start::OverUnfinishedCall(held.step()),
            Some((held, _)) if name == Some(held.name()) && matches!(held.raw_arguments(), "" | "{}") => {
                Start::OverEmptyCallOfItsName(held.step())
            }
            _ => Start::Fragment,
        };
        let odd_index = match index {
            None => Some("the call has no index"),
            Some(_) if displaced.is_some() => Some("the call reuses another's index"),
            Some(index) => {
                (index != self.streamed.len() as Label).then_some("the call's index is out of sequence")
            }
        };
        let odd_id = id.map_or(Some("the call began without an id"), |id| {
            self.by_id.contains_key(id).then_some("the call shares its id with another")
        });
        let step = self.open(entry.key, StepKind::Call, start, builder)?;
        let mut call = builder.call_mut(step);
        odd_index.into_iter().for_each(|detail| call.note_an_odd_index(detail));
        odd_id.into_iter().for_each(|detail| call.warn(Code::IdIrregular, detail));
        call.extend_name(name.unwrap_or_default());
        Some(step)
    }

    fn continue_call(&mut self, step: usize, entry: &Entry<'_>, builder: &mut TurnBuilder) -> usize {
        let (Key { index, id, name }, origin) = (entry.key, builder.record(step).origin);
        if let Some(index) = index.filter(|index| !self.by_index.contains_key(index)) {
            self.by_index.insert(index, step);
            builder.charge_entry(0);
        }
        let previous = self.streamed.iter().copied().rfind(|&other| index.is_none() && other < step);
        let contender = origin
            .unfinished_call()
            .or(previous)
            .filter(|&other| builder.progress(other) == Progress::Midway);
        if let Some(other) = contender.filter(|_| id.is_none() && !entry.text.is_empty()) {
            for step in [other, step] {
                builder
                    .call_mut(step)
                    .evidence()
                    .doubt("a fragment could belong to either of two unfinished calls");
            }
        }
        let id_changed = id.zip(builder.call(step).own_id()).is_some_and(|(id, first)| id != first);
        if let (true, Some(_), Start::OverEmptyCallOfItsName(other)) = (id_changed, name, origin.start) {
            builder
                .call_mut(other)
                .evidence()
                .doubt("ids change within a call here, so it may be the start of the next call");
        }
        let mut call = builder.call_mut(step);
        if index != origin.index {
            call.note_an_odd_index("the call's index changed or went missing");
        }
        if id_changed {
            call.record_mut().origin.ids_rotate |= name.is_some();
            call.warn(Code::IdIrregular, "the call's id changed, and the first one was kept");
        }
        if let Some(id) = id {
            call.set_id(id);
        }
        match (name, call.call()) {
            (None, _) => {}
            (Some(name), held) if held.name() == name => {
                call.warn(Code::NameIrregular, "the tool's name was repeated")
            }
            (Some(_), _) if call.record().growth.name_is_settled => {
                call.evidence().doubt("another name came after the arguments had begun")
            }
            (Some(name), held) => {
                let had_arguments = !held.raw_arguments().is_empty();
                call.extend_name(name.strip_prefix(held.name()).unwrap_or(name));
                if had_arguments {
                    call.settle_name();
                }
                call.warn(Code::NameIrregular, "the tool's name came late or in pieces");
            }
        }
        step
    }
}

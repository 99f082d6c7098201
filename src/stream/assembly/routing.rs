//! Which call an event is about, when its index, id and name cannot be trusted.
//!
//! Where two readings remain, a fragment joins the earlier call. If that is wrong, the joined text is
//! malformed and refused, whereas a phantom call would look like one without arguments, and run.

use std::collections::{BTreeMap, HashMap};

use super::builder::{Progress, TurnBuilder};
use crate::gate::Code;
use crate::stream::event::{CallEvent, Key};
use crate::stream::payload::{Label, Piece};
use crate::stream::turn::{StepKind, ToolCall};

/// How a call began.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::stream) struct Origin {
    index: Option<Label>,
    id: Id,
    start: Start,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Id {
    #[default]
    Derived,
    Own,
    /// It has changed beside the call's name, so the two prove nothing.
    Rotating,
}

/// What showed that the call began. The steps are those of a call whose index it took over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Start {
    #[default]
    OwnEvent,
    Fragment,
    OverEmptyCallOfItsName(usize),
    OverUnfinishedCall(usize),
    /// Its first fragment would also fit that unfinished call.
    PerhapsWithin(usize),
}

impl Origin {
    pub fn new(has_own_id: bool) -> Self {
        Self { id: if has_own_id { Id::Own } else { Id::Derived }, ..Self::default() }
    }

    pub fn has_own_id(self) -> bool {
        self.id != Id::Derived
    }

    /// Says whether the call was still without an id from the provider.
    pub fn take_own_id(&mut self) -> bool {
        let was_derived = self.id == Id::Derived;
        *self = if was_derived { Self { id: Id::Own, ..*self } } else { *self };
        was_derived
    }

    /// An earlier call, of which this one may be the rest unless that gets whole by itself.
    pub fn possible_beginning(self) -> Option<usize> {
        if let Start::PerhapsWithin(step) = self.start { Some(step) } else { None }
    }

    fn unfinished_call(self) -> Option<usize> {
        if let Start::OverUnfinishedCall(step) = self.start { Some(step) } else { self.possible_beginning() }
    }
}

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

    fn may_be_a_first_fragment(&self) -> bool {
        matches!(self.text.trim_ascii_start().as_bytes(), [] | [b'{' | b'"', ..] | b"null")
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
    #[inline]
    pub fn route(&mut self, key: Key<'_>, event: CallEvent<'_>, builder: &mut TurnBuilder) -> Option<usize> {
        let indexed = key.index.and_then(|index| self.by_index.get(&index).copied());
        let is_plain = |step: &usize| {
            let origin = builder.call(*step).origin;
            key.id.or(key.name).is_none() && origin.index == key.index && origin.unfinished_call().is_none()
        };
        self.current = match event {
            CallEvent::Fragment(piece) => {
                indexed.filter(is_plain).or_else(|| self.infer(key, piece, builder))
            }
            CallEvent::Open(kind) => self.start(key, kind, indexed, builder),
            CallEvent::Restated(position) => self.restate(key.id, position, builder),
            _ if key.index.is_none() => self.current,
            _ => indexed,
        };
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
            builder.call_mut(step).warn(Code::IndexIrregular, "the call's index is missing or reused");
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
        if call.unannounced().position.replace(position).is_some_and(|other| other != position) {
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
        (call.unannounced().origin.index, call.unannounced().origin.start) = (key.index, start);
        self.streamed.push(step);
        self.by_index.extend(key.index.map(|index| (index, step)));
        self.by_id.extend(key.id.map(|id| (id.to_owned(), step)));
        Some(step)
    }

    /// For a fragment that its index alone does not place.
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
                    !entry.opens_an_object() && builder.call(last).origin.start != Start::OwnEvent
                }
                Progress::Over => false,
            }),
        }
    }

    /// Only a fragment with a name can start another call where one is already.
    fn starts_another(&self, step: usize, entry: &Entry<'_>, builder: &TurnBuilder) -> bool {
        let Key { index, id, name: Some(name) } = entry.key else { return false };
        let (held, progress) = (builder.call(step), builder.progress(step));
        let has_new_id = id.zip(held.own_id()).is_some_and(|(id, held)| id != held);
        let has_new_index =
            held.origin.index.is_some() && index.is_some_and(|index| !self.by_index.contains_key(&index));
        let has_no_ids = id.or(held.own_id()).is_none();
        let is_in_this_payload = self.streamed.get(self.before_payload).is_some_and(|&first| step >= first);
        let is_announced = has_new_id || has_new_index || (has_no_ids && is_in_this_payload);
        match progress {
            _ if held.name().is_empty() => is_announced && progress == Progress::Over,
            // Where calls have ids, a name alone is no new one.
            Progress::Over if held.name() != name => {
                is_announced || id.is_some() || has_no_ids || entry.opens_an_object()
            }
            _ if held.name() != name => is_announced,
            _ if held.origin.id == Id::Rotating && !has_new_index => {
                progress == Progress::Over && entry.opens_an_object()
            }
            Progress::NotBegun => {
                is_announced
                    && (entry.text.is_empty() || (is_in_this_payload && (has_new_id || has_new_index)))
            }
            Progress::Midway => is_announced && (entry.text.is_empty() || entry.opens_an_object()),
            Progress::Over if is_announced => entry.may_be_a_first_fragment(),
            // With no id of its own, a name and a different object are all that a next call can show.
            Progress::Over => {
                (has_no_ids || is_in_this_payload)
                    && entry.opens_an_object()
                    && held.raw_arguments() != "{}"
                    && !builder.only_repeats(step, entry.text)
            }
        }
    }

    fn open_by_fragment(
        &mut self,
        entry: &Entry<'_>,
        displaced: Option<usize>,
        builder: &mut TurnBuilder,
    ) -> Option<usize> {
        let Key { index, id, name } = entry.key;
        let displaced = displaced.map(|step| builder.call(step)).filter(|held| held.origin.index == index);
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
        for (code, detail) in [(Code::IndexIrregular, odd_index), (Code::IdIrregular, odd_id)] {
            if let Some(detail) = detail {
                call.warn(code, detail);
            }
        }
        call.extend_name(name.unwrap_or_default());
        Some(step)
    }

    fn continue_call(&mut self, step: usize, entry: &Entry<'_>, builder: &mut TurnBuilder) -> usize {
        let (Key { index, id, name }, origin) = (entry.key, builder.call(step).origin);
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
            call.warn(Code::IndexIrregular, "the call's index changed or went missing");
        }
        if id_changed {
            if name.is_some() {
                call.unannounced().origin.id = Id::Rotating;
            }
            call.warn(Code::IdIrregular, "the call's id changed, and the first one was kept");
        }
        if let Some(id) = id {
            call.set_id(id);
        }
        match (name, call.record()) {
            (None, _) => {}
            (Some(name), held) if held.name() == name => {
                call.warn(Code::NameIrregular, "the tool's name was repeated")
            }
            (Some(_), held) if held.name_is_settled => {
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

//! Noticing a response that begins again without a word, as when a proxy retries in mid-stream.
//!
//! A start event proves it. Where there is none, a new id or a repeated opening only marks a place,
//! since ids may rotate and any chunk may name the role. What follows that place then decides.

use super::builder::TurnBuilder;
use crate::gate::{Code, Issue};
use crate::stream::event::Start;

#[derive(Clone, Copy, Debug)]
struct Place {
    steps: usize,
    content: u64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct RestartWatch {
    pub is_certain: bool,
    /// The steps of attempts that the wire has withdrawn, after which a new start is in order.
    pub withdrawn_steps: usize,
    id: Option<String>,
    /// Where the current payload began, whether it has a new id, and whether it may be a first one.
    payload: Option<(Place, bool, Start)>,
    last_had_a_new_id: bool,
    ids_rotate: bool,
    new_id: Option<Place>,
    opening_with_a_new_id: Option<Place>,
    bare_opening: Option<Place>,
}

impl RestartWatch {
    pub fn note(&mut self, id: Option<&str>, start: Start, builder: &TurnBuilder) {
        let is_same = id.is_some() && id == self.id.as_deref();
        let is_new = id.is_some() && self.id.is_some() && !is_same;
        if id.is_some() && !is_same {
            self.id = id.map(str::to_owned);
        }
        let place = Place { steps: builder.turn.steps.len(), content: builder.reply.content };
        if place.steps > self.withdrawn_steps {
            self.is_certain |= start == Start::Yes && !is_same;
            self.payload = Some((place, is_new, start));
        }
    }

    #[inline]
    pub fn end_payload(&mut self, builder: &TurnBuilder) {
        let Some((place, has_new_id, start)) = self.payload.take() else {
            return self.last_had_a_new_id = false;
        };
        let has_content = builder.reply.content > place.content;
        let continues_a_call =
            has_content && builder.focus < place.steps && builder.turn.steps[builder.focus].call.is_some();
        let is_second_in_a_row = std::mem::replace(&mut self.last_had_a_new_id, has_new_id && has_content);
        let is_part_of_the_reply = has_content || builder.reply.has_ended();
        self.ids_rotate |= has_new_id && (continues_a_call || (is_second_in_a_row && is_part_of_the_reply));
        let may_open = start != Start::No;
        // Only an opening after a call of this reply can show that its calls are counted anew.
        self.bare_opening
            .take_if(|place| builder.reply.calls.first().is_none_or(|&first| first >= place.steps));
        for (mark, is_here) in [
            (&mut self.new_id, has_new_id),
            (&mut self.opening_with_a_new_id, has_new_id && may_open),
            (&mut self.bare_opening, may_open && !is_part_of_the_reply),
        ] {
            *mark = mark.or(is_here.then_some(place));
        }
    }

    /// Whether later content may still prove a restart, so that no call is to be released early.
    pub fn is_suspected(&self) -> bool {
        self.is_certain || (self.new_id.is_some() && !self.ids_rotate)
    }

    pub fn issue(&self, builder: &TurnBuilder) -> Option<Issue> {
        let calls = &builder.reply.calls;
        let calls_count_anew = |place: Place| {
            let is_misnumbered =
                |&step: &usize| step >= place.steps && builder.record(step).origin.has_odd_index;
            calls.first().is_some_and(|&first| first < place.steps) && calls.iter().any(is_misnumbered)
        };
        let by_id = self.new_id.is_some_and(calls_count_anew)
            || self.opening_with_a_new_id.is_some_and(|place| builder.reply.content > place.content);
        let has_restarted =
            self.is_certain || (by_id && !self.ids_rotate) || self.bare_opening.is_some_and(calls_count_anew);
        let detail = "the response restarted before it had ended, so nothing says which attempt is meant";
        has_restarted.then(|| Issue::new(Code::ResponseRestarted, detail))
    }
}

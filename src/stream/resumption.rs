//! Going on with a response over a new connection: where to resume, and which events come twice.

use std::collections::HashMap;
use std::hash::BuildHasher;

use serde::Deserialize;

use super::checksum::crc32;
use super::decoder::{Decoder, may_carry_content};
use super::event::{Event, Sink};
use super::framing::{Condition, Frame};
use crate::gate::Stop;

/// What remembering one event costs.
const EVENT_BYTES: usize = 32;

/// Where a response is to go on, from [`Reader::resume`](crate::Reader::resume). If it names no place, no
/// event has come yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResumePoint {
    last_event_id: Option<String>,
    sequence_number: Option<u64>,
}

impl ResumePoint {
    /// The `id` of the last whole SSE event, for the header `Last-Event-ID`.
    pub fn last_event_id(&self) -> Option<&str> {
        self.last_event_id.as_deref()
    }

    /// The `sequence_number` of the last whole event, for the Responses API's `starting_after`.
    pub fn sequence_number(&self) -> Option<u64> {
        self.sequence_number
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Resumption {
    /// Whether there are ids or a renewal to mind.
    is_active: bool,
    way: Way,
    ids: Ids,
}

#[derive(Clone, Debug, Default)]
enum Way {
    #[default]
    NotRenewed,
    ById,
    ByNumber {
        last: u64,
        response: Option<String>,
    },
}

/// An event is known by the last id so far, and by how many events without one have followed that.
#[derive(Clone, Debug, Default)]
struct Ids {
    place: (Vec<u8>, u32),
    newest: Vec<u8>,
    /// The checksum of the event at each place, by the place's hash.
    seen: HashMap<u64, u32>,
    capacity: usize,
    /// An id has come twice on the first connection, or there are too many.
    are_useless: bool,
    /// The new connection has had a new event without an id, so it cannot be a replay.
    has_gone_on: bool,
}

enum Sighting {
    New,
    Repeat,
    Conflict,
}

impl Resumption {
    pub fn new(max_bytes: usize) -> Self {
        Self { ids: Ids { capacity: max_bytes / EVENT_BYTES, ..Ids::default() }, ..Self::default() }
    }

    pub fn point(&self, decoder: &Decoder) -> Option<ResumePoint> {
        let id =
            std::str::from_utf8(&self.ids.newest).ok().filter(|id| !id.is_empty() && !self.ids.are_useless);
        let point =
            ResumePoint { last_event_id: id.map(str::to_owned), sequence_number: decoder.sequence_number() };
        (id.is_some() || point.sequence_number.is_some() || decoder.has_read_nothing()).then_some(point)
    }

    pub fn renew(&mut self, decoder: &Decoder, response: Option<&str>) -> Option<ResumePoint> {
        let point = self.point(decoder)?;
        self.way = match (point.sequence_number, &point.last_event_id) {
            (Some(last), _) => Way::ByNumber { last, response: response.map(str::to_owned) },
            (None, Some(_)) => Way::ById,
            (None, None) => return Some(point),
        };
        (self.is_active, self.ids.has_gone_on) = (true, false);
        self.ids.place = (self.ids.newest.clone(), 0);
        Some(point)
    }

    /// Whether an event is to be read.
    #[inline]
    pub fn admits(&mut self, frame: Frame<'_>, out: &mut impl Sink) -> bool {
        (!self.is_active && frame.id.is_empty()) || self.is_new(frame, out)
    }

    fn is_new(&mut self, frame: Frame<'_>, out: &mut dyn Sink) -> bool {
        self.is_active = true;
        let by_id = self.ids.sight(frame);
        let sighting = match &mut self.way {
            Way::NotRenewed => {
                self.ids.are_useless |= !matches!(by_id, Sighting::New);
                Sighting::New
            }
            Way::ById => by_id,
            Way::ByNumber { .. } if matches!(by_id, Sighting::Repeat) && !frame.id.is_empty() => by_id,
            Way::ByNumber { last, response } => sight_by_number(frame, last, response.as_deref()),
        };
        if let Sighting::Conflict = sighting {
            out.emit(Event::Stop(
                Stop::Failed,
                "the new connection does not continue the response that was being read",
            ));
            out.end_payload();
        }
        matches!(sighting, Sighting::New)
    }
}

impl Ids {
    fn sight(&mut self, frame: Frame<'_>) -> Sighting {
        let has_id = !frame.id.is_empty();
        // Pings come when they like, and the torn end of a body is in no place.
        if !has_id && (frame.condition != Condition::Whole || !may_carry_content(frame.name)) {
            return Sighting::New;
        } else if has_id {
            frame.id.clone_into(&mut self.place.0);
        }
        self.place.1 = if has_id { 0 } else { self.place.1.saturating_add(1) };
        let (place, checksum) = (self.seen.hasher().hash_one(&self.place), crc32(frame.data.trim_ascii()));
        match self.seen.get(&place) {
            Some(&seen) if seen == checksum && !self.has_gone_on => return Sighting::Repeat,
            Some(_) => return Sighting::Conflict,
            None if self.seen.len() < self.capacity => drop(self.seen.insert(place, checksum)),
            None => self.are_useless = true,
        }
        self.has_gone_on = !has_id;
        self.newest.clone_from(&self.place.0);
        Sighting::New
    }
}

fn sight_by_number(frame: Frame<'_>, last: &mut u64, response: Option<&str>) -> Sighting {
    #[derive(Default, Deserialize)]
    struct Numbered {
        sequence_number: Option<u64>,
        response: Option<Response>,
        #[serde(rename = "type")]
        kind: Option<String>,
    }

    #[derive(Deserialize)]
    struct Response {
        id: Option<String>,
    }

    let event: Numbered = serde_json::from_slice(frame.data).unwrap_or_default();
    let id = event.response.and_then(|response| response.id);
    match event.sequence_number {
        _ if id.zip(response).is_some_and(|(id, response)| id != response) => Sighting::Conflict,
        // An error of the new connection may be numbered afresh.
        Some(number) if number <= *last && event.kind.as_deref() != Some("error") => Sighting::Repeat,
        number => {
            *last = number.unwrap_or(*last).max(*last);
            Sighting::New
        }
    }
}

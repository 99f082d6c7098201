//! The fast path: a container that has one possible shape, and children that plainly fit it.
//!
//! It never gives a verdict. At any doubt it stops before the value, and the full walk takes over.

use super::compile::Rules;
use super::shape::{Place, Types};
use super::walk::{Candidate, Frame, Position, Walk};
use crate::json::{Kind, Milestone, Parser, Partial, Segment};

impl Walk {
    /// `None` leaves the rest to the full walk.
    #[inline]
    pub(super) fn advance_fast(&mut self, rules: &Rules, parser: &Parser) -> Option<Position> {
        let root = parser.value().filter(|_| self.skipping.is_none())?;
        loop {
            let frame = self.frames.last_mut()?;
            let [candidate] = self.candidates.get_mut(frame.start..)? else { return None };
            let (shape, container) = (&rules.shapes[candidate.shape as usize], root.with_id(frame.node));
            if !matches!(frame.kind, Kind::Array | Kind::Object) {
                return None;
            }
            if container.ends_by(self.next) {
                shape.check_end(frame.kind, frame.count, candidate.required_seen).ok()?;
                self.leave();
                continue;
            }
            let has_appeared = self.next < root.end();
            let child = match self.next_child {
                _ if frame.kind == Kind::Array => shape.child(Segment::Index(frame.count)),
                Some((nodes, child)) if nodes == [frame.node, self.next] => child,
                _ => {
                    let key =
                        if has_appeared { Some(root.with_id(self.next).key()) } else { parser.pending_key() };
                    let Some(key) = key else { return Some(Position::BetweenValues { ignored_events: 0 }) };
                    self.next_child.insert(([frame.node, self.next], shape.child(Segment::Key(key)))).1
                }
            };
            let place = &rules.places[child.0 as usize];
            if !shape.has_room(frame.kind, frame.count + 1) {
                return None;
            } else if !has_appeared {
                return place.accepts_pending(parser);
            }
            let value = root.with_id(self.next);
            let opened = match value.kind() {
                kind @ (Kind::Array | Kind::Object) => Some(place.only_shape(kind)?),
                _ if place.surely_takes(value) => None,
                Kind::String if value.len() < place.plain_string_len && !value.is_complete() => {
                    return Some(Position::InString { safe_bytes: place.plain_string_len - value.len() });
                }
                _ => place.takes_finished(rules, value).then_some(None)?,
            };
            frame.count += 1;
            candidate.required_seen += usize::from(child.1);
            self.next += 1;
            if let Some(shape) = opened {
                self.frames.push(Frame::new(value, self.candidates.len()));
                self.candidates.push(Candidate { shape, parent: 0, required_seen: 0 });
            }
        }
    }
}

impl Place {
    #[inline]
    fn accepts_pending(&self, parser: &Parser) -> Option<Position> {
        let takes_a_number = self.possible.meets(Types::of(Kind::Number));
        let ignored_events =
            Milestone::VALUE_PENDING | (u64::from(takes_a_number) * Milestone::NUMBER_PENDING);
        (self.possible.meets(Types::ALL) & (takes_a_number | !parser.is_in_a_number()))
            .then_some(Position::BetweenValues { ignored_events })
    }

    fn takes_finished(&self, rules: &Rules, value: Partial<'_>) -> bool {
        let is_plain_string = value.kind() == Kind::String && value.len() < self.plain_string_len;
        let fits = |shape: u32| {
            let (shape, characters) =
                (&rules.shapes[shape as usize], value.as_str().map_or(0, |text| text.chars().count()));
            shape.check_kind(value.kind()).and_then(|()| shape.check_scalar(value, characters)).is_ok()
        };
        value.is_complete() && (is_plain_string || self.shapes.clone().any(fits))
    }
}

//! Early verdicts: following a growing value through the shapes that it may still have.
//!
//! Each open value has a frame of candidates, one for each shape that it still fits under a candidate
//! of its parent. A parent's candidate survives a child only if one of its own did. So once a frame
//! is empty, no way of finishing the text is valid.

mod compile;
mod explain;
mod shape;

use std::sync::Arc;

pub(super) use compile::Rules;

use crate::gate::Issue;
use crate::json::{Kind, Milestone, NodeId, Parser, Partial, Pending, Segment};
use compile::MAX_ALTERNATIVES;
use shape::{ANYTHING, Misfit, PlaceId, Shape, Types};

#[derive(Clone, Copy, Debug)]
struct Candidate {
    shape: u32,
    /// Its parent's position in the frame before.
    parent: u32,
    required_seen: usize,
}

#[derive(Clone, Copy, Debug)]
struct Frame {
    node: NodeId,
    /// Where its candidates start. They run to the next frame's.
    start: usize,
    /// A container's children so far, or a string's characters.
    count: usize,
    /// The bytes of a string that `count` covers.
    counted_bytes: usize,
}

type Verdict = Result<(), Box<Issue>>;

/// Reports a violation of a [`Schema`](crate::Schema) at the delta that makes it certain.
///
/// It never raises a false alarm: where it is unsure it says nothing, so a final
/// [`check`](crate::Schema::check) is still needed. It is silent under
/// [`DuplicateKeys::Last`](crate::DuplicateKeys::Last), and starts over if given another parser.
#[derive(Clone, Debug)]
pub struct SchemaWatch {
    rules: Arc<Rules>,
    walk: Walk,
    seen: Option<Milestone>,
    verdict: Option<Box<Issue>>,
}

#[derive(Clone, Debug, Default)]
struct Walk {
    frames: Vec<Frame>,
    candidates: Vec<Candidate>,
    next: NodeId,
    /// An open value of which nothing more can be said.
    skipping: Option<NodeId>,
    /// Whether the innermost frame is an open scalar, which any delta may rule out.
    watches_a_scalar: bool,
}

impl SchemaWatch {
    pub(super) fn new(rules: Arc<Rules>) -> Self {
        Self { rules, walk: Walk::default(), seen: None, verdict: None }
    }

    /// Catches up with the parser, at the cost of what is new, and returns the first violation.
    #[inline]
    pub fn update(&mut self, parser: &Parser) -> Option<&Issue> {
        let now = parser.milestone();
        if self.seen != Some(now) || self.walk.watches_a_scalar {
            self.advance(parser, now);
        }
        self.verdict.as_deref()
    }

    fn advance(&mut self, parser: &Parser, now: Milestone) {
        if self.seen.replace(now).is_some_and(|seen| !seen.is_of_the_same_text_as(now)) {
            (self.walk, self.verdict) = (Walk::default(), None);
        }
        if self.verdict.is_none() && !parser.lets_keys_repeat() {
            let (rules, root) = (&*self.rules, parser.value());
            let walked = root.map_or(Ok(()), |root| self.walk.catch_up(rules, root));
            self.verdict = walked
                .and_then(|()| {
                    parser.pending().map_or(Ok(()), |pending| self.walk.foresee(rules, root, pending))
                })
                .err();
        }
    }
}

impl Rules {
    #[inline]
    fn shape(&self, candidate: &Candidate) -> &Shape {
        &self.shapes[candidate.shape as usize]
    }

    #[inline]
    fn alternatives(&self, place: PlaceId) -> impl Iterator<Item = (u32, &Shape)> {
        self.places[place as usize].clone().map(|shape| (shape, &self.shapes[shape as usize]))
    }
}

impl Shape {
    #[inline]
    fn has_room(&self, segment: Segment<'_>, children: usize) -> bool {
        children <= if matches!(segment, Segment::Key(_)) { self.keys.max } else { self.elements.max }
    }

    /// Where a child belongs, and whether it is a required one.
    #[inline]
    fn child(&self, segment: Segment<'_>) -> (PlaceId, bool) {
        match segment {
            Segment::Index(index) => (self.element(index), false),
            Segment::Key(key) => self
                .property(key)
                .map_or((self.other_properties, false), |known| (known.place, known.is_required)),
        }
    }
}

impl Walk {
    #[inline]
    fn catch_up(&mut self, rules: &Rules, root: Partial<'_>) -> Verdict {
        loop {
            if let Some(skipped) = self.skipping.map(|node| root.with_id(node)) {
                if !skipped.is_complete() {
                    return Ok(());
                }
                (self.skipping, self.next) = (None, skipped.end());
            }
            if let Some(open) = self.frames.last().map(|frame| root.with_id(frame.node))
                && open.end() <= self.next
            {
                self.check_open(rules, root, open)?;
                if !open.is_complete() {
                    return Ok(());
                }
                self.leave();
            } else if self.next < root.end() {
                self.enter(rules, root, root.with_id(self.next))?;
            } else {
                return Ok(());
            }
        }
    }

    /// Gives a value that has just appeared its frame, unless nothing more can be said of it.
    #[inline]
    fn enter(&mut self, rules: &Rules, root: Partial<'_>, value: Partial<'_>) -> Verdict {
        let (kind, start) = (value.kind(), self.candidates.len());
        let (mut is_settled, mut parents) = (true, 0_u64);
        let mut admit = |candidates: &mut Vec<Candidate>, place: PlaceId, parent: usize| {
            for (shape, _) in rules.alternatives(place).filter(|(_, shape)| shape.check_kind(kind).is_ok()) {
                candidates.push(Candidate { shape, parent: parent as u32, required_seen: 0 });
                is_settled &= rules.shapes[shape as usize].unconstrained.meets(Types::of(kind));
                parents |= 1 << parent;
            }
        };
        let segment = root.path_to(value).last();
        match self.frames.last_mut().zip(segment) {
            None => admit(&mut self.candidates, rules.root, 0),
            Some((frame, segment)) => {
                frame.count += 1;
                for at in frame.start..start {
                    let shape = rules.shape(&self.candidates[at]);
                    let (place, is_required) = shape.child(segment);
                    self.candidates[at].required_seen += usize::from(is_required);
                    if shape.has_room(segment, frame.count) {
                        admit(&mut self.candidates, place, at - frame.start);
                    }
                }
            }
        }
        if parents == 0 {
            let count = self.frames.last().map_or(0, |frame| frame.count);
            return Err(self.explain_arrival(rules, Some(root), segment, count, Some((kind, Some(value)))));
        }
        if is_settled || self.candidates.len() - start > MAX_ALTERNATIVES {
            self.candidates.truncate(start);
            self.keep_parents(parents);
            self.skipping = Some(value.id());
        } else {
            self.frames.push(Frame { node: value.id(), start, count: 0, counted_bytes: 0 });
            self.next += 1;
        }
        Ok(())
    }

    /// Checks the innermost frame's value as it stands, and drops the candidates that it rules out.
    #[inline]
    fn check_open(&mut self, rules: &Rules, root: Partial<'_>, value: Partial<'_>) -> Verdict {
        let kind = value.kind();
        let is_container = matches!(kind, Kind::Array | Kind::Object);
        self.watches_a_scalar = !is_container && !value.is_complete();
        let Some(frame) = self.frames.last_mut().filter(|_| !is_container || value.is_complete()) else {
            return Ok(());
        };
        if let Some(text) = value.as_str() {
            frame.count += text[std::mem::replace(&mut frame.counted_bytes, text.len())..].chars().count();
        }
        let frame = *frame;
        let check = |candidate: &Candidate| match rules.shape(candidate) {
            shape if kind == Kind::Object && candidate.required_seen < shape.required => {
                Err(Misfit::MissingKey)
            }
            shape if is_container => shape.check_count(kind, frame.count, true),
            shape => shape.check_scalar(value, frame.count),
        };
        let own = &self.candidates[frame.start..];
        let fitting = own
            .iter()
            .enumerate()
            .fold(0, |fitting, (at, candidate)| fitting | u64::from(check(candidate).is_ok()) << at);
        if fitting == 0 {
            let misfits =
                own.iter().filter_map(|candidate| Some((rules.shape(candidate), check(candidate).err()?)));
            return Err(explain::misfit(
                &misfits.collect::<Vec<_>>(),
                root.path_to(value).to_string(),
                kind,
                Some(value),
            ));
        }
        self.keep_parents(fitting);
        Ok(())
    }

    #[inline]
    fn leave(&mut self) {
        if let Some(frame) = self.frames.pop() {
            let parents = self
                .candidates
                .drain(frame.start..)
                .fold(0, |parents, candidate| parents | 1 << candidate.parent);
            self.keep_parents(parents);
        }
    }

    /// Keeps those of the innermost frame's candidates whose bits are set. One always is.
    #[inline]
    fn keep_parents(&mut self, kept: u64) {
        let Some(start) =
            self.frames.last().map(|frame| frame.start).filter(|&start| self.candidates.len() - start > 1)
        else {
            return;
        };
        let mut end = start;
        for at in (start..self.candidates.len()).filter(|at| kept >> (at - start) & 1 != 0) {
            self.candidates[end] = self.candidates[at];
            end += 1;
        }
        self.candidates.truncate(end);
    }

    /// Checks a child that is certain to come but is not on the tape yet.
    #[inline]
    fn foresee(&self, rules: &Rules, root: Option<Partial<'_>>, pending: Pending<'_>) -> Verdict {
        let kind = pending.is_number.then_some(Kind::Number);
        let takes = |place: PlaceId| {
            place == ANYTHING
                || rules
                    .alternatives(place)
                    .any(|(_, shape)| kind.is_none_or(|kind| shape.check_kind(kind).is_ok()))
        };
        let count = self.frames.last().map_or(0, |frame| frame.count + 1);
        let is_possible = match self.frames.last().zip(pending.segment) {
            _ if self.skipping.is_some() => true,
            None => takes(rules.root),
            Some((frame, segment)) => self.candidates[frame.start..]
                .iter()
                .map(|candidate| rules.shape(candidate))
                .any(|shape| shape.has_room(segment, count) && takes(shape.child(segment).0)),
        };
        if is_possible {
            Ok(())
        } else {
            Err(self.explain_arrival(rules, root, pending.segment, count, kind.map(|kind| (kind, None))))
        }
    }
}

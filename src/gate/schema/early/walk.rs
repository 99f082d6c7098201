//! Following a growing value through the shapes that it may still have.
//!
//! Each open value has a frame of candidates, one for each shape that it still fits under a candidate
//! of its parent. A parent's candidate survives a child only if one of its own did. So once a frame
//! is empty, no way of finishing the text is valid.

use super::compile::{MAX_ALTERNATIVES, Rules};
use super::explain;
use super::shape::{Place, PlaceId, Shape, Types};
use crate::gate::Issue;
use crate::json::{Kind, Milestone, NodeId, Parser, Partial, Segment};

#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub shape: u32,
    /// Its parent's position in the frame before.
    pub parent: u32,
    pub required_seen: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Frame {
    pub node: NodeId,
    pub kind: Kind,
    /// Where its candidates start. They run to the next frame's.
    pub start: usize,
    /// A container's children so far, or a string's characters.
    pub count: usize,
    /// The bytes of a string that `count` covers.
    counted_bytes: usize,
}

impl Frame {
    #[inline]
    pub fn new(value: Partial<'_>, start: usize) -> Self {
        Self { node: value.id(), kind: value.kind(), start, count: 0, counted_bytes: 0 }
    }
}

/// Where the walk has caught up with the parser.
pub(super) enum Position {
    /// With the bytes that it can gain without harm.
    InScalar { safe_bytes: usize },
    /// As `InScalar`, where the string's end is harmless too.
    InString { safe_bytes: usize },
    /// With the events of a [`Milestone`] that cannot bring a verdict.
    BetweenValues { ignored_events: u64 },
}

type Verdict<T = ()> = Result<T, Box<Issue>>;

#[derive(Clone, Debug, Default)]
pub(super) struct Walk {
    pub frames: Vec<Frame>,
    pub candidates: Vec<Candidate>,
    pub next: NodeId,
    /// An open container of which nothing more can be said.
    pub skipping: Option<NodeId>,
    /// A parent and its coming child, with where that belongs under the parent's only candidate, so that
    /// a key is looked up once.
    pub next_child: Option<([NodeId; 2], (PlaceId, bool))>,
}

impl Walk {
    #[inline]
    pub fn advance(&mut self, rules: &Rules, parser: &Parser) -> Verdict<Position> {
        self.advance_fast(rules, parser).map_or_else(|| self.advance_in_full(rules, parser), Ok)
    }

    #[inline(never)]
    fn advance_in_full(&mut self, rules: &Rules, parser: &Parser) -> Verdict<Position> {
        let position = parser.value().map_or(Ok(None), |root| self.catch_up(rules, root))?;
        position.map_or_else(|| self.check_pending(rules, parser), Ok)
    }

    #[inline]
    fn catch_up(&mut self, rules: &Rules, root: Partial<'_>) -> Verdict<Option<Position>> {
        let nodes = root.end();
        loop {
            if let Some(skipped) = self.skipping.map(|node| root.with_id(node)) {
                if !skipped.is_complete() {
                    return Ok(Some(Position::BetweenValues {
                        ignored_events: Milestone::VALUE_PENDING | Milestone::NUMBER_PENDING,
                    }));
                }
                (self.skipping, self.next) = (None, skipped.end());
            }
            match self.frames.last().map(|frame| root.with_id(frame.node)) {
                Some(open) if open.is_complete() && open.end() <= self.next => {
                    self.check_open(rules, root, open)?;
                    self.leave();
                }
                _ if self.next < nodes => self.enter(rules, root, root.with_id(self.next))?,
                Some(open) if !matches!(open.kind(), Kind::Array | Kind::Object) => {
                    self.check_open(rules, root, open)?;
                    let safe_len = self.shapes(rules).map(Shape::safe_string_len).max().unwrap_or(0);
                    return Ok(Some(Position::InScalar { safe_bytes: safe_len.saturating_sub(open.len()) }));
                }
                _ => return Ok(None),
            }
        }
    }

    /// The shapes of the innermost frame.
    #[inline]
    pub fn shapes<'r>(&self, rules: &'r Rules) -> impl Iterator<Item = &'r Shape> {
        let start = self.frames.last().map_or(0, |frame| frame.start);
        self.candidates[start..].iter().map(|candidate| &rules.shapes[candidate.shape as usize])
    }

    /// Gives a value that has just appeared its frame, unless nothing more can be said of it.
    #[inline]
    fn enter(&mut self, rules: &Rules, root: Partial<'_>, value: Partial<'_>) -> Verdict {
        let (kind, start) = (value.kind(), self.candidates.len());
        let segment = || root.path_to(value).last();
        let parents = match self.frames.last_mut() {
            None => u64::from(add_candidates(&mut self.candidates, rules, rules.root, value, 0)),
            Some(frame) => {
                frame.count += 1;
                let next_child = self
                    .next_child
                    .filter(|(nodes, _)| *nodes == [frame.node, self.next])
                    .map(|(_, child)| child);
                let mut parents = 0;
                for at in frame.start..start {
                    let shape = &rules.shapes[self.candidates[at].shape as usize];
                    let Some((place, is_required)) = next_child.or_else(|| Some(shape.child(segment()?)))
                    else {
                        continue;
                    };
                    self.candidates[at].required_seen += usize::from(is_required);
                    let parent = at - frame.start;
                    let fits = shape.has_room(frame.kind, frame.count)
                        && add_candidates(&mut self.candidates, rules, place, value, parent);
                    parents |= u64::from(fits) << parent;
                }
                parents
            }
        };
        if parents == 0 {
            let count = self.frames.last().map_or(0, |frame| frame.count);
            return Err(self.explain_rejected_child(
                rules,
                Some(root),
                segment(),
                count,
                Some((kind, Some(value))),
            ));
        }
        self.next += 1;
        if self.candidates.len() > start
            && (parents == 1 && self.candidates.len() == start + 1 || self.complete_frame(start, parents))
        {
            self.frames.push(Frame::new(value, start));
        } else {
            self.keep(parents);
            self.skipping = matches!(kind, Kind::Array | Kind::Object).then_some(value.id());
        }
        Ok(())
    }

    /// Gives each parent that is sure to survive a candidate that takes anything, and says whether
    /// the frame is small enough to follow. If not, its candidates are dropped.
    #[inline]
    fn complete_frame(&mut self, start: usize, parents: u64) -> bool {
        let mut sure =
            self.candidates[start..].iter().fold(parents, |sure, candidate| sure & !(1 << candidate.parent));
        while sure != 0 {
            self.candidates.push(Candidate {
                shape: Shape::ANYTHING,
                parent: sure.trailing_zeros(),
                required_seen: 0,
            });
            sure &= sure - 1;
        }
        let fits = self.candidates.len() - start <= MAX_ALTERNATIVES;
        self.candidates.truncate(if fits { usize::MAX } else { start });
        fits
    }

    /// Checks the innermost frame's scalar or finished container, and drops the candidates that it
    /// rules out.
    #[inline]
    fn check_open(&mut self, rules: &Rules, root: Partial<'_>, value: Partial<'_>) -> Verdict {
        let Some(frame) = self.frames.last_mut() else { return Ok(()) };
        if let Some(text) = value.as_str() {
            frame.count += text[std::mem::replace(&mut frame.counted_bytes, text.len())..].chars().count();
        }
        let Frame { kind, start, count, .. } = *frame;
        let check = |candidate: &Candidate| {
            let shape = &rules.shapes[candidate.shape as usize];
            let checked = match kind {
                Kind::Object | Kind::Array => shape.check_end(kind, count, candidate.required_seen),
                _ => shape.check_scalar(value, count),
            };
            checked.map_err(|mismatch| (shape, mismatch))
        };
        let own = &self.candidates[start..];
        let fitting = own
            .iter()
            .enumerate()
            .fold(0, |fitting, (at, candidate)| fitting | u64::from(check(candidate).is_ok()) << at);
        if fitting == 0 {
            let mismatches: Vec<_> = own.iter().filter_map(|candidate| check(candidate).err()).collect();
            let allowed = root.path_to(value).last().map_or_else(Vec::new, |segment| {
                self.allowed(rules, root, self.frames.len() - 1, segment, Some(value))
            });
            return Err(explain::mismatch(
                &mismatches,
                &allowed,
                root.path_to(value).to_string(),
                kind,
                Some(value),
            ));
        }
        self.keep(fitting);
        Ok(())
    }

    #[inline]
    pub fn leave(&mut self) {
        if let Some(frame) = self.frames.pop() {
            let parents = self.candidates[frame.start..]
                .iter()
                .fold(0, |parents, candidate| parents | 1 << candidate.parent);
            self.candidates.truncate(frame.start);
            self.keep(parents);
        }
    }

    /// Keeps those of the innermost frame's candidates whose bits are set. One always is.
    #[inline]
    fn keep(&mut self, kept: u64) {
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
    fn check_pending(&mut self, rules: &Rules, parser: &Parser) -> Verdict<Position> {
        let (pending, frame) = (parser.pending(), self.frames.last().copied());
        let count = frame.map_or(0, |frame| frame.count);
        let segment = match frame {
            Some(Frame { kind: Kind::Array, .. }) => Some(Segment::Index(count)),
            _ => pending.and_then(|pending| pending.segment),
        };
        let possible = |place: PlaceId| -> Types { rules.places[place as usize].possible };
        let types = match (frame, segment) {
            (None, _) => possible(rules.root),
            (Some(frame), Some(segment)) => {
                let own = &self.candidates[frame.start..];
                let mut types = 0;
                for shape in own.iter().map(|candidate| &rules.shapes[candidate.shape as usize]) {
                    let child = shape.child(segment);
                    self.next_child = (own.len() == 1).then_some(([frame.node, self.next], child));
                    types |= possible(child.0).0 * u8::from(shape.has_room(frame.kind, count + 1));
                }
                Types(types)
            }
            (Some(_), None) => return Ok(Position::BetweenValues { ignored_events: 0 }),
        };
        let (takes_any, takes_a_number) = (types.meets(Types::ALL), types.meets(Types::of(Kind::Number)));
        match pending {
            Some(pending) if !takes_any || (pending.is_number && !takes_a_number) => Err(self
                .explain_rejected_child(
                    rules,
                    parser.value(),
                    segment,
                    count + 1,
                    pending.is_number.then_some((Kind::Number, None)),
                )),
            _ => Ok(Position::BetweenValues {
                ignored_events: (u64::from(takes_any) * Milestone::VALUE_PENDING)
                    | (u64::from(takes_a_number) * Milestone::NUMBER_PENDING),
            }),
        }
    }
}

/// Adds a candidate for each alternative that a value may have under one parent, and says whether
/// there is any. Where one is sure to take the value, the parent survives and none is needed.
#[inline(always)]
fn add_candidates(
    candidates: &mut Vec<Candidate>,
    rules: &Rules,
    place: PlaceId,
    value: Partial<'_>,
    parent: usize,
) -> bool {
    let place = &rules.places[place as usize];
    if !place.surely_takes(value) {
        for shape in place
            .shapes
            .clone()
            .filter(|&shape| rules.shapes[shape as usize].check_kind(value.kind()).is_ok())
        {
            candidates.push(Candidate { shape, parent: parent as u32, required_seen: 0 });
        }
    }
    place.possible.meets(Types::of(value.kind()))
}

impl Place {
    #[inline(always)]
    pub fn surely_takes(&self, value: Partial<'_>) -> bool {
        let is_free_integer =
            || self.takes_any_integer && value.as_number_str().is_some_and(super::shape::is_plain_integer);
        self.unconstrained.meets(Types::of(value.kind())) || is_free_integer()
    }
}

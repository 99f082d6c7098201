//! How a call's text grows, or is replaced.

use super::{Drafts, judge_of};
use crate::gate::{Code, Issue};
use crate::json::{Error, Parser};
use crate::options::DuplicateKeys;
use crate::predict::arguments::Arguments;
use crate::predict::draft::{Keys, Phase};

/// A long delta is parsed in slices of this size, so that it stops soon after a limit.
const SLICE_BYTES: usize = 1 << 16;

/// What the last delta has found out for the next one, which most often goes to the same call and only makes one
/// key grow. Any other change to the drafts ends it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Focus {
    place: usize,
    /// A shorter delta can pass no limit. With 0, there is no focus.
    room: usize,
    /// A key shows only a part of the arguments, so it may come or end with any value.
    shows_parts: bool,
}

impl Drafts {
    /// Parses a delta. A fault stays with the draft.
    #[inline]
    pub fn push(&mut self, place: usize, delta: &str) {
        if self.is_in_focus(place, delta) {
            self.grow(delta, None);
        } else {
            self.begin();
            self.advance(place, delta);
        }
    }

    #[inline(always)]
    pub fn is_in_focus(&self, place: usize, delta: &str) -> bool {
        (self.focus.place == place) & (delta.len() < self.focus.room)
    }

    /// The fast path, as [`begin`](Self::begin) and [`advance`](Self::advance) for a delta that is in focus. That is
    /// added to `copy` too. Says whether the draft has no fault or verdict.
    #[inline(always)]
    pub fn grow(&mut self, delta: &str, copy: Option<&mut String>) -> bool {
        self.focus.room -= delta.len();
        let draft = &mut self.drafts[self.focus.place];
        let parser = &mut draft.arguments.parser;
        if !parser.push_plain(delta, copy) {
            let has_reshaped =
                |parser: &Parser| parser.moment().has_another_shape_than(self.keys.followed.now);
            if !parser.push_irregular(delta) || (self.focus.shows_parts && has_reshaped(parser)) {
                return self.leave_focus();
            }
        }
        self.keys.grow(parser.moment());
        draft.watch.is_none() || self.judge(self.focus.place)
    }

    /// No more than this many bytes may come before the caller looks at a limit of its own.
    #[inline]
    pub fn narrow_focus(&mut self, room: usize) {
        self.focus.room = self.focus.room.min(room.saturating_add(1));
    }

    /// Does what [`grow`](Self::grow) has left for later.
    #[inline]
    pub fn end_focus(&mut self) {
        if std::mem::take(&mut self.focus.room) > 0 {
            self.drafts[self.focus.place].arguments.handed_out.move_to(self.keys.followed.now);
            self.keys.stop_following();
            self.count_values(self.focus.place);
        }
    }

    fn count_values(&mut self, place: usize) {
        let draft = &mut self.drafts[place];
        let values = draft.parser().records();
        self.values += values - std::mem::replace(&mut draft.values, values);
    }

    /// The slow path takes over a delta that has been parsed.
    #[inline(never)]
    fn leave_focus(&mut self) -> bool {
        let place = self.focus.place;
        self.begin();
        self.advance(place, "") && self.verdict.is_none()
    }

    /// Parses a delta. Says whether the draft is still sound.
    pub fn advance(&mut self, place: usize, mut delta: &str) -> bool {
        let may_focus = !delta.is_empty() || self.is_in_focus(place, "");
        self.end_focus();
        if !matches!(self.drafts[place].phase, Phase::Open) {
            return false;
        }
        while let Some((slice, rest)) = (SLICE_BYTES..delta.len()).find_map(|end| delta.split_at_checked(end))
        {
            if !self.parse(place, slice) {
                return false;
            }
            delta = rest;
        }
        if !self.parse(place, delta) {
            return false;
        }
        self.show(place);
        if self.judge(place) && may_focus {
            self.focus_on(place);
        }
        true
    }

    fn focus_on(&mut self, place: usize) -> Option<()> {
        let (draft, options) = (&self.drafts[place], &self.options);
        // A leniency counts as a value, and a repeated key replaces one.
        let is_plain = !options.lenient && options.duplicate_keys == DuplicateKeys::Reject;
        draft
            .arguments
            .value()
            .filter(|root| is_plain && !root.is_complete() && draft.keys == Keys::Following)?;
        let mut growing = draft
            .bindings
            .iter()
            .filter(|binding| self.keys.shows_open(binding.slot, binding.rank, &self.drafts));
        let slot = match (growing.next(), growing.next()) {
            (None, _) => None,
            (Some(only), None) if self.keys.journal.latest() == Some(only.slot) => Some(only.slot),
            _ => return None,
        };
        // A value takes a byte or more, but that of a number may have come already.
        let room =
            Some(draft.parser().room().min(options.max_values - self.values)).filter(|&room| room > 0)?;
        self.focus = Focus {
            place,
            room,
            shows_parts: draft.bindings.iter().any(|binding| !binding.pointer.is_empty()),
        };
        self.keys.follow(slot, draft.parser().moment());
        Some(())
    }

    fn parse(&mut self, place: usize, delta: &str) -> bool {
        let parsed = self.drafts[place].arguments.parse(delta);
        self.count_values(place);
        let is_sound = parsed.is_ok() && self.values <= self.options.max_values;
        if !is_sound {
            self.fail(place, parsed.err());
        }
        is_sound
    }

    #[cold]
    fn fail(&mut self, place: usize, error: Option<Error>) {
        let limit = self.options.max_values;
        let issue = error.filter(|_| self.values <= limit).map_or_else(
            || {
                Issue::new(
                    Code::LimitExceeded,
                    format!("the calls are over the limit of {limit} values (max_values)"),
                )
            },
            |error| Issue::from_json(&error),
        );
        self.break_off(place, issue);
    }

    /// Says whether no verdict has appeared.
    fn judge(&mut self, place: usize) -> bool {
        let draft = &mut self.drafts[place];
        let is_found = draft.find_verdict();
        if is_found {
            self.verdict = draft.verdict.clone();
            self.end_focus();
        }
        !is_found
    }

    /// Parses what `text` adds to the `earlier` one, or else starts over with it.
    pub fn set_text(&mut self, place: usize, earlier: &str, text: &str) {
        self.end_focus();
        let draft = &mut self.drafts[place];
        let has_lost_deltas = !draft.is_sound() && draft.parser().error().is_none();
        match (&draft.phase, text.strip_prefix(earlier).filter(|_| !has_lost_deltas)) {
            (Phase::Finished(_), _) => return,
            (_, Some(delta)) => {
                self.advance(place, delta);
                return;
            }
            (_, None) => {}
        }
        let fresh = Arguments::new(draft.arguments.role, self.options);
        let (earlier, known) = (std::mem::replace(&mut draft.arguments, fresh), draft.verdict.take());
        draft.phase = Phase::Open;
        draft.start_watch(judge_of(draft, &self.checks));
        draft.bindings.iter_mut().for_each(|binding| (binding.looked_at, binding.is_found) = (None, false));
        self.values -= std::mem::take(&mut draft.values);
        let is_sound = self.advance(place, text);
        let draft = &mut self.drafts[place];
        draft.arguments.succeed(earlier);
        self.verdict = draft.verdict.clone().filter(|verdict| is_sound && known.as_ref() != Some(verdict));
        self.end_focus();
    }

    /// The text can no longer be valid.
    #[cold]
    pub fn break_off(&mut self, place: usize, issue: Issue) {
        self.end_focus();
        let draft = &mut self.drafts[place];
        draft.phase = Phase::Broken(issue.in_call(draft.name.as_deref()).into());
        // What an early release has committed stays until the call is refused: a new text may mend this one.
        if draft.keys == Keys::Following {
            self.withdraw(place);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::options::Options;
    use crate::predict::Mapping;

    const PIECES: [&str; 12] = [
        "x",
        "é",
        "\\",
        "n",
        "1",
        r#"","b":[""#,
        r#""],"c":""#,
        r#"","d":1"#,
        r#","e":""#,
        r#"",""#,
        r#""}"#,
        "",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_fast_path_gives_the_updates_that_the_slow_one_does(
            mapping in 0..4usize,
            most_values in 5..12usize,
            moves in prop::collection::vec((0..24usize, prop::sample::select(&PIECES[..])), 0..16),
        ) {
            let run = |is_fast: bool| {
                let parts = Mapping::new().argument("a", "f", "a").argument("b", "f", "b");
                let mappings = [Mapping::new(), Mapping::nothing(), parts.clone(), parts.all("all", "f")];
                let mut drafts = Drafts { mapping: mappings[mapping].clone(), ..Drafts::new(Options::new().max_values(most_values + 4)) };
                for id in ["0", "1"] {
                    let place = drafts.open(None);
                    drafts.name(place, "f", id);
                }
                let (mut updates, mut fast_ones) = (Vec::new(), 0);
                for (action, delta) in [(0, r#"{"a":""#), (1, r#"{"a":""#), (1, "x"), (1, "y")].into_iter().chain(moves.clone()) {
                    let place = usize::from(action % 5 != 0);
                    if action == 23 {
                        drafts.begin();
                        drafts.roll_back(delta.len() % 2);
                    } else if is_fast {
                        fast_ones += usize::from(drafts.is_in_focus(place, delta));
                        drafts.push(place, delta);
                    } else {
                        drafts.begin();
                        drafts.advance(place, delta);
                    }
                    let keys = drafts.update().keys().map(|key| format!("{key:?} {:?}", key.changes().collect::<Vec<_>>()));
                    updates.push((keys.collect::<Vec<_>>(), drafts.clone().values, drafts[place].fault().cloned()));
                }
                (updates, fast_ones)
            };
            let ((fast, fast_ones), (slow, _)) = (run(true), run(false));
            prop_assert!(fast_ones > 0 || mapping == 3);
            prop_assert_eq!(fast, slow);
        }
    }
}

//! How a call's text grows, or is replaced.

use super::{Drafts, judge_of};
use crate::gate::{Code, Issue};
use crate::json::{Error, Mark};
use crate::predict::arguments::Arguments;
use crate::predict::draft::{Draft, Keys, Phase};

/// A long delta is parsed in slices of this size, so that it stops soon after a limit.
const SLICE_BYTES: usize = 1 << 16;

impl Drafts {
    /// Parses a delta. A fault stays with the draft.
    #[inline]
    pub fn push(&mut self, place: usize, delta: &str) {
        self.begin();
        if !self.grow_string(place, delta, None) {
            self.advance(place, delta);
        }
    }

    /// The fast path, for most deltas: a short one that only grows a string, so that no key can move. It
    /// is then added to `copy` too.
    #[inline(always)]
    pub fn grow_string(&mut self, place: usize, delta: &str, copy: Option<&mut String>) -> bool {
        let Draft { arguments, phase: Phase::Open, bindings, watch, .. } = &mut self.drafts[place] else {
            return false;
        };
        let Some(bytes) = arguments.parser.grow_string(delta, copy) else { return false };
        if bytes > 0 {
            arguments.handed_out.grow_string(bytes);
            for binding in bindings {
                self.keys.grow_string(binding.slot, &arguments.handed_out, bytes);
            }
        }
        if watch.is_some() {
            self.judge(place);
        }
        true
    }

    /// Parses a delta that [`grow_string`](Self::grow_string) has declined. Says whether the draft is still sound.
    #[inline(always)]
    pub fn advance(&mut self, place: usize, mut delta: &str) -> bool {
        if !matches!(self.drafts[place].phase, Phase::Open) {
            return false;
        }
        let had_a_value = self.drafts[place].arguments.handed_out.holds_a_value();
        while let Some((slice, rest)) = (SLICE_BYTES..delta.len()).find_map(|end| delta.split_at_checked(end))
        {
            if self.parse(place, slice).is_none() {
                return false;
            }
            delta = rest;
        }
        let Some(now) = self.parse(place, delta) else { return false };
        let draft = &self.drafts[place];
        match draft.parser().value().filter(|root| had_a_value && !root.text_has_repeated_keys()) {
            // Whatever the keys show stays where it is, and only grows.
            Some(root)
                if draft.keys == Keys::Following && draft.bindings.iter().all(|binding| binding.is_found) =>
            {
                for binding in &draft.bindings {
                    self.keys.grow(binding.slot, root, now);
                }
                if draft.watch.is_none() {
                    return true;
                }
            }
            _ => self.show(place),
        }
        self.judge(place);
        true
    }

    #[inline(always)]
    fn parse(&mut self, place: usize, delta: &str) -> Option<Mark> {
        let draft = &mut self.drafts[place];
        let parsed = draft.arguments.parse(delta);
        let values = draft.parser().records();
        self.values += values - std::mem::replace(&mut draft.values, values);
        match parsed {
            Ok(now) if self.values <= self.options.max_values => return Some(now),
            parsed => self.fail(place, parsed.err()),
        }
        None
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

    fn judge(&mut self, place: usize) {
        let draft = &mut self.drafts[place];
        if draft.find_verdict() {
            self.verdict.clone_from(&draft.verdict);
        }
    }

    /// Parses what `text` adds to the `earlier` one, or else starts over with it.
    pub fn set_text(&mut self, place: usize, earlier: &str, text: &str) {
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
    }

    /// The text can no longer be valid.
    #[cold]
    pub fn break_off(&mut self, place: usize, issue: Issue) {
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
    use crate::options::{DuplicateKeys, Options};
    use crate::predict::Mapping;

    const PIECES: [&str; 9] =
        ["x", "é", "\\", "n", r#"","a":""#, r#"","b":[""#, r#""],"c":""#, r#"",""#, r#""}"#];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_fast_paths_give_the_updates_that_refreshing_does(deltas in prop::collection::vec((0..2usize, prop::sample::select(&PIECES[..])), 0..16)) {
            let run = |is_fast: bool| {
                let mapping = Mapping::new().all("all", "f").argument("a", "f", "a").argument("b", "g", "b").argument("a", "g", "c");
                let mut drafts = Drafts { mapping, ..Drafts::new(Options::new().duplicate_keys(DuplicateKeys::Last)) };
                for name in ["f", "g"] {
                    let place = drafts.open(None);
                    drafts.name(place, name, "");
                }
                let (mut updates, mut strings_grown, mut keys_grown) = (Vec::new(), 0, 0);
                let opening = [(0, r#"{"a":""#), (1, r#"{"z":""#), (0, "x"), (0, "more than a word")];
                for (place, delta) in opening.into_iter().chain(deltas.clone()) {
                    drafts.begin();
                    if !is_fast {
                        if matches!(drafts[place].phase, Phase::Open) && drafts.parse(place, delta).is_some() {
                            drafts.show(place);
                        }
                    } else if drafts.grow_string(place, delta, None) {
                        strings_grown += 1;
                    } else {
                        let all_found = drafts[place].bindings.iter().all(|binding| binding.is_found);
                        keys_grown += usize::from(drafts.advance(place, delta) && all_found);
                    }
                    let keys = drafts.update().keys();
                    updates.push(keys.map(|key| format!("{key:?} {:?}", key.changes().collect::<Vec<_>>())).collect::<Vec<_>>());
                }
                (updates, strings_grown.min(keys_grown))
            };
            let ((fast, runs_of_each), (plain, _)) = (run(true), run(false));
            prop_assert!(runs_of_each > 0);
            prop_assert_eq!(fast, plain);
        }
    }
}

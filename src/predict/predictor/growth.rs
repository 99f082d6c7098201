//! How a call's text grows, or is replaced.

use super::{PredictError, Predictor};
use crate::gate::{Code, Issue, Issues};
use crate::json::{Error, Mark};
use crate::predict::arguments::{Arguments, Role};
use crate::predict::call::{Call, Keys, Phase};
use crate::predict::calls::CallKey;
use crate::predict::state::Update;

/// A long delta is parsed in slices of this size, so that it stops soon after a limit.
const SLICE_BYTES: usize = 1 << 16;

impl Predictor {
    /// Adds a delta to an open call, at the cost of the delta.
    ///
    /// # Errors
    ///
    /// If the text can no longer be valid or passes a limit. The call's keys are rolled back, and
    /// later deltas are kept as text but fail alike, until the call ends or its text is replaced.
    #[inline]
    pub fn push<'k>(&mut self, key: impl Into<CallKey<'k>>, delta: &str) -> Result<Update<'_>, PredictError> {
        let place = self.begin_on(key.into())?;
        self.note_order(place, delta);
        if self.grow_string::<true>(place, delta) || self.append(place, delta) {
            Ok(self.last_update())
        } else {
            Err(self.refusal(place))
        }
    }

    /// As [`push`](Self::push), for client libraries that hand over all the text so far. Only the
    /// new part is parsed. A text that does not continue the old one replaces it.
    ///
    /// # Errors
    ///
    /// As [`push`](Self::push).
    pub fn push_so_far<'k>(
        &mut self,
        key: impl Into<CallKey<'k>>,
        text: &str,
    ) -> Result<Update<'_>, PredictError> {
        let place = self.begin_on(key.into())?;
        if text != self.calls[place].raw_arguments() {
            self.note_order(place, text);
        }
        if self.set_text(place, text) { Ok(self.last_update()) } else { Err(self.refusal(place)) }
    }

    /// As [`push`](Self::push), for a caller that keeps the text. A fault stays with the call.
    #[inline]
    pub(crate) fn push_unkept(&mut self, key: usize, delta: &str) {
        if let Ok(place) = self.begin_on(key.into())
            && !self.grow_string::<false>(place, delta)
        {
            self.advance(place, delta);
        }
    }

    /// As [`push_so_far`](Self::push_so_far), for a caller that has kept the `earlier` text.
    pub(crate) fn push_unkept_so_far(&mut self, key: usize, earlier: &str, text: &str) {
        if let Ok(place) = self.begin_on(key.into()) {
            match self.continuation(place, earlier, text) {
                Some(delta) => self.advance(place, delta),
                None => self.start_over(place, |predictor| predictor.advance(place, text)),
            };
        }
    }

    #[inline(always)]
    fn note_order(&mut self, place: usize, delta: &str) {
        if !delta.is_empty() {
            self.order.note_fragment(self.calls[place].sequence as usize);
        }
    }

    /// The fast path, for most deltas: a short one that only grows a string, so that no key can move.
    #[inline(always)]
    fn grow_string<const KEEPS_TEXT: bool>(&mut self, place: usize, delta: &str) -> bool {
        let Call { arguments, phase: Phase::Open, bindings, watch, .. } = &mut self.calls[place] else {
            return false;
        };
        let retained = self.retained + if KEEPS_TEXT { delta.len() } else { 0 };
        if retained > self.options.max_turn_bytes {
            return false;
        }
        let Some(bytes) = arguments.parser.grow_string(delta, KEEPS_TEXT.then_some(&mut arguments.text))
        else {
            return false;
        };
        self.retained = retained;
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

    #[cold]
    fn refusal(&self, place: usize) -> PredictError {
        PredictError::Refused(self.calls[place].issues().clone())
    }

    /// Keeps and parses a delta. This and the functions below say whether the call is still sound.
    fn append(&mut self, place: usize, delta: &str) -> bool {
        if self.retained + delta.len() > self.options.max_turn_bytes
            && !self.reserve(place, delta.len().min(self.options.max_text_bytes))
        {
            return false;
        }
        self.retained += self.calls[place].arguments.keep(delta);
        self.advance(place, delta)
    }

    #[inline(always)]
    fn advance(&mut self, place: usize, mut delta: &str) -> bool {
        if !matches!(self.calls[place].phase, Phase::Open) {
            return false;
        }
        let had_a_value = self.calls[place].arguments.handed_out.holds_a_value();
        while let Some((slice, rest)) = (SLICE_BYTES..delta.len()).find_map(|end| delta.split_at_checked(end))
        {
            if self.parse(place, slice).is_none() {
                return false;
            }
            delta = rest;
        }
        let Some(now) = self.parse(place, delta) else { return false };
        let call = &self.calls[place];
        match call.parser().value().filter(|root| had_a_value && !root.text_has_repeated_keys()) {
            // Whatever the keys show stays where it is, and only grows.
            Some(root) if call.bindings.iter().all(|binding| binding.is_found) => {
                for binding in &call.bindings {
                    self.keys.grow(binding.slot, root, now);
                }
                if call.watch.is_none() {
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
        let call = &mut self.calls[place];
        let parsed = call.arguments.parse(delta);
        let values = call.parser().records();
        self.values += values - std::mem::replace(&mut call.values, values);
        let now = parsed.as_ref().ok().copied();
        now.filter(|_| self.values <= self.options.max_values)
            .or_else(|| self.recover(place, parsed.err()).then_some(now)?)
    }

    #[cold]
    fn recover(&mut self, place: usize, error: Option<Error>) -> bool {
        let limit = self.options.max_values;
        if !self.make_room(|predictor| predictor.values <= limit) {
            let detail = format!("the calls are over the limit of {limit} values (max_values)");
            return self.break_call(place, Issue::new(Code::LimitExceeded, detail));
        }
        error.is_none_or(|error| self.break_call(place, Issue::from_json(&error)))
    }

    fn judge(&mut self, place: usize) {
        let call = &mut self.calls[place];
        if call.find_verdict() {
            self.notices.verdict.clone_from(&call.verdict);
        }
    }

    pub(super) fn set_text(&mut self, place: usize, text: &str) -> bool {
        let earlier = self.calls[place].raw_arguments();
        if let Some(delta) = self.continuation(place, earlier, text) {
            return self.append(place, delta);
        }
        let growth = text.len().min(self.options.max_text_bytes).saturating_sub(earlier.len());
        self.reserve(place, growth) && self.start_over(place, |predictor| predictor.append(place, text))
    }

    /// What `text` adds to an `earlier` one, if the parser has had all of that.
    fn continuation<'t>(&self, place: usize, earlier: &str, text: &'t str) -> Option<&'t str> {
        let call = &self.calls[place];
        let lost_deltas = matches!(call.phase, Phase::Broken(_)) && call.parser().error().is_none();
        text.strip_prefix(earlier).filter(|_| !lost_deltas)
    }

    fn start_over(&mut self, place: usize, push_new_text: impl FnOnce(&mut Self) -> bool) -> bool {
        let call = &mut self.calls[place];
        let earlier = std::mem::replace(&mut call.arguments, Arguments::new(Role::Arguments, self.options));
        let known = call.verdict.take();
        call.phase = Phase::Open;
        call.start_watch(self.judge.as_deref());
        call.bindings.iter_mut().for_each(|binding| (binding.looked_at, binding.is_found) = (None, false));
        self.retained -= earlier.text.len();
        self.values -= std::mem::take(&mut call.values);
        self.notices.replaced = true;
        let is_sound = push_new_text(self);
        let call = &mut self.calls[place];
        call.arguments.succeed(earlier);
        self.notices.verdict =
            call.verdict.clone().filter(|verdict| is_sound && known.as_ref() != Some(verdict));
        is_sound
    }

    #[cold]
    fn reserve(&mut self, place: usize, bytes: usize) -> bool {
        let limit = self.options.max_turn_bytes;
        self.make_room(|predictor| predictor.retained.saturating_add(bytes) <= limit) || {
            let detail = format!("the open calls are over the limit of {limit} bytes (max_turn_bytes)");
            self.break_call(place, Issue::new(Code::LimitExceeded, detail))
        }
    }

    #[cold]
    fn break_call(&mut self, place: usize, issue: Issue) -> bool {
        self.calls[place].phase = Phase::Broken(Issues::from(issue.in_call(self.calls[place].name())));
        // What an early release has committed stays until the call is refused: a new text may mend this one.
        if self.calls[place].keys == Keys::Following {
            self.withdraw(place);
        }
        false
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
                let mut predictor = Predictor::with_options(Options::new().duplicate_keys(DuplicateKeys::Last)).with_mapping(mapping);
                predictor.start(0, "f").unwrap();
                predictor.start(1, "g").unwrap();
                let (mut updates, mut strings_grown, mut keys_grown) = (Vec::new(), 0, 0);
                let opening = [(0, r#"{"a":""#), (1, r#"{"z":""#), (0, "x"), (0, "more than a word")];
                for (key, delta) in opening.into_iter().chain(deltas.clone()) {
                    let place = predictor.begin_on(key.into()).unwrap();
                    if !is_fast {
                        if matches!(predictor.calls[place].phase, Phase::Open) && predictor.parse(place, delta).is_some() {
                            predictor.show(place);
                        }
                    } else if predictor.grow_string::<true>(place, delta) {
                        strings_grown += 1;
                    } else {
                        let all_found = predictor.calls[place].bindings.iter().all(|binding| binding.is_found);
                        keys_grown += usize::from(predictor.append(place, delta) && all_found);
                    }
                    let keys = predictor.last_update().keys();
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

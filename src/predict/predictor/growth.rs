//! How a call's text grows, or is replaced.

use super::{PredictError, Predictor};
use crate::gate::{Code, Issue, Issues};
use crate::json::Error;
use crate::predict::arguments::Arguments;
use crate::predict::call::Phase;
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
        if self.append(place, delta) { Ok(self.last_update()) } else { Err(self.refusal(place)) }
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
        if self.set_text(place, text) { Ok(self.last_update()) } else { Err(self.refusal(place)) }
    }

    /// As [`push`](Self::push), for a caller that keeps the text. A fault stays with the call.
    #[inline]
    pub(crate) fn push_unkept(&mut self, key: usize, delta: &str) {
        if let Ok(place) = self.begin_on(key.into()) {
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
    fn advance(&mut self, place: usize, delta: &str) -> bool {
        let call = &mut self.calls[place];
        if !matches!(call.phase, Phase::Open) {
            return false;
        } else if delta.len() > SLICE_BYTES {
            return self.advance_in_slices(place, delta);
        }
        let before = call.arguments.handed_out;
        let parsed = call.arguments.parse(delta);
        let now = call.arguments.handed_out;
        if (parsed.is_err() || call.parser().records() != call.values) && !self.count_values(place, parsed) {
            return false;
        } else if !now.has_the_shape_of(before) {
            self.judge(place);
            self.show(place);
            return true;
        }
        let call = &self.calls[place];
        call.bindings.iter().for_each(|binding| self.keys.follow_string(binding.slot, now));
        if call.watch.is_some() {
            self.judge(place);
        }
        true
    }

    #[cold]
    fn advance_in_slices(&mut self, place: usize, mut rest: &str) -> bool {
        while !rest.is_empty() {
            let (slice, after) =
                (SLICE_BYTES..rest.len()).find_map(|end| rest.split_at_checked(end)).unwrap_or((rest, ""));
            let parsed = self.calls[place].arguments.parse(slice);
            if !self.count_values(place, parsed) {
                return false;
            }
            rest = after;
        }
        self.judge(place);
        self.show(place);
        true
    }

    #[inline]
    fn count_values(&mut self, place: usize, parsed: Result<(), Error>) -> bool {
        let call = &mut self.calls[place];
        let values = call.parser().records();
        self.values += values - std::mem::replace(&mut call.values, values);
        let limit = self.options.max_values;
        if self.values > limit && !self.make_room(|predictor| predictor.values <= limit) {
            let detail = format!("the calls are over the limit of {limit} values (max_values)");
            return self.break_call(place, Issue::new(Code::LimitExceeded, detail));
        }
        parsed.map_or_else(|error| self.break_call(place, Issue::from_json(&error)), |()| true)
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
        let earlier = std::mem::replace(&mut call.arguments, Arguments::new(self.options));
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
        self.withdraw(place);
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
        fn following_a_string_gives_the_updates_that_refreshing_does(deltas in prop::collection::vec((0..2usize, prop::sample::select(&PIECES[..])), 0..16)) {
            let run = |follows: bool| {
                let mapping = Mapping::new().all("all", "f").argument("a", "f", "a").argument("b", "g", "b").argument("a", "g", "c");
                let mut predictor = Predictor::with_options(Options::new().duplicate_keys(DuplicateKeys::Last)).with_mapping(mapping);
                predictor.start(0, "f").unwrap();
                predictor.start(1, "g").unwrap();
                let (mut updates, mut followed) = (Vec::new(), 0);
                for (key, delta) in [(0, r#"{"a":""#), (1, r#"{"z":""#), (0, "x")].into_iter().chain(deltas.clone()) {
                    if !follows {
                        predictor.calls[key].arguments.handed_out = crate::json::Parser::new().mark();
                    }
                    let before = predictor.calls[key].arguments.handed_out;
                    let is_sound = predictor.push(key, delta).is_ok();
                    followed += usize::from(is_sound && predictor.calls[key].arguments.handed_out.has_the_shape_of(before));
                    let keys = predictor.last_update().keys();
                    updates.push(keys.map(|key| format!("{key:?} {:?}", key.changes().collect::<Vec<_>>())).collect::<Vec<_>>());
                }
                (updates, followed)
            };
            let ((fast, followed), (plain, none)) = (run(true), run(false));
            prop_assert!(followed > 0 && none == 0);
            prop_assert_eq!(fast, plain);
        }
    }
}

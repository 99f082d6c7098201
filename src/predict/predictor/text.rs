//! How a predictor is given a call's text, and keeps it within its limits.

use super::{CallKey, PredictError, Predictor};
use crate::gate::{Code, CutRisk, Issue};
use crate::json::push_piece;
use crate::predict::state::Update;

/// Most calls fit in this.
const FIRST_CAPACITY: usize = 256;

impl Predictor {
    /// Adds a delta to an open call, at the cost of the delta.
    ///
    /// # Errors
    ///
    /// If the text can no longer be valid or passes a limit. The call's keys are rolled back, and
    /// later deltas are kept as text but fail alike, until the call ends or its text is replaced.
    #[inline(always)]
    pub fn push<'k>(&mut self, key: impl Into<CallKey<'k>>, delta: &str) -> Result<Update<'_>, PredictError> {
        let key = key.into();
        let Some((place, held)) =
            self.calls.last_used_as(&key).filter(|(place, _)| self.drafts.is_in_focus(*place, delta))
        else {
            return self.append(key, delta);
        };
        self.retained += delta.len();
        if self.drafts.grow(delta, Some(&mut held.call.raw)) {
            Ok(self.last_update())
        } else {
            self.outcome(place)
        }
    }

    /// As [`push`](Self::push), for client libraries that hand over all the text so far, and for a
    /// provider's final text. Only the new part is parsed. A text that does not continue the old one
    /// replaces it.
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
        self.set_text(place, text)
    }

    /// As [`push_so_far`](Self::push_so_far), for arguments that came as an object and not as the model's
    /// own text. The server that parsed them may have closed a call that was cut off, so
    /// [`end`](Self::end) refuses them if they are the last thing before the token limit.
    ///
    /// # Errors
    ///
    /// As [`push`](Self::push).
    pub fn push_parsed<'k>(
        &mut self,
        key: impl Into<CallKey<'k>>,
        json: &str,
    ) -> Result<Update<'_>, PredictError> {
        let place = self.begin_on(key.into())?;
        self.calls[place].cut_risk = CutRisk::ClosedByServer;
        self.set_text(place, json)
    }

    #[cold]
    fn outcome(&mut self, place: usize) -> Result<Update<'_>, PredictError> {
        self.copy_verdict(place);
        match self.drafts[place].fault() {
            Some(fault) => Err(PredictError::Refused(fault.clone().into())),
            None => Ok(self.last_update()),
        }
    }

    #[inline(never)]
    fn append(&mut self, key: CallKey<'_>, delta: &str) -> Result<Update<'_>, PredictError> {
        let place = self.begin_on(key)?;
        self.drafts.end_focus();
        if !delta.is_empty() {
            self.order.note_fragment(self.calls[place].call.step);
        }
        if self.has_room(delta.len(), delta.len()) || self.reserve(place, delta.len(), delta.len()) {
            self.keep(place, delta);
            if self.drafts.advance(place, delta) && self.last_update().verdict().is_none() {
                self.drafts.narrow_focus(self.drafts.options.max_turn_bytes.saturating_sub(self.retained));
                return Ok(self.last_update());
            }
        }
        self.outcome(place)
    }

    fn set_text(&mut self, place: usize, text: &str) -> Result<Update<'_>, PredictError> {
        self.drafts.end_focus();
        let call = &self.calls[place].call;
        if text != call.raw {
            self.order.note_fragment(call.step);
        }
        let growth = text.len().saturating_sub(call.raw.len());
        if self.reserve(place, growth, text.len()) {
            let raw = &mut self.calls[place].call.raw;
            self.drafts.set_text(place, raw, text);
            let kept = if text.starts_with(&**raw) { raw.len() } else { 0 };
            self.retained -= raw.len() - kept;
            raw.truncate(kept);
            self.keep(place, &text[kept..]);
            self.drafts.end_focus();
        }
        self.outcome(place)
    }

    #[inline(always)]
    fn keep(&mut self, place: usize, mut delta: &str) {
        let (raw, limit) = (&mut self.calls[place].call.raw, self.drafts.options.max_text_bytes);
        if raw.len() + delta.len() > limit {
            // One character past the limit is kept, so that parsing the text again fails again.
            let end = (limit + 1).saturating_sub(raw.len());
            delta = (end..delta.len()).find_map(|end| delta.get(..end)).unwrap_or(delta);
        }
        if raw.capacity() == 0 {
            raw.reserve(FIRST_CAPACITY);
        }
        push_piece(raw, delta);
        self.retained += delta.len();
    }

    #[inline]
    fn has_room(&self, bytes: usize, values: usize) -> bool {
        let options = &self.drafts.options;
        self.retained.saturating_add(bytes) <= options.max_turn_bytes
            && self.drafts.values().saturating_add(values) <= options.max_values
    }

    /// Forgets ended calls to fit more text, of which `parsed` bytes are to be parsed.
    #[cold]
    fn reserve(&mut self, place: usize, bytes: usize, parsed: usize) -> bool {
        let (bytes, limit) =
            (bytes.min(self.drafts.options.max_text_bytes), self.drafts.options.max_turn_bytes);
        // A value takes a byte or more.
        self.make_room(|predictor| predictor.has_room(bytes, parsed));
        let fits = self.retained.saturating_add(bytes) <= limit;
        if !fits {
            let detail = format!("the open calls are over the limit of {limit} bytes (max_turn_bytes)");
            self.drafts.break_off(place, Issue::new(Code::LimitExceeded, detail));
        }
        fits
    }
}

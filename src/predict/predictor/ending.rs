//! How a call ends: committed, refused, abandoned or rejected.

use super::{PredictError, Predictor};
use crate::gate::{ARGUMENTS_ASTRAY, Closure, Code, Ending, Evidence, Issue, Issues, Text, release};
use crate::predict::arguments::{Arguments, Checked, Role};
use crate::predict::call::{Call, Committed, Keys, Phase};
use crate::predict::calls::CallKey;
use crate::predict::state::Update;

impl Predictor {
    /// Ends the response, and judges every open call as a [`Reader`](crate::Reader) would, in the order in
    /// which they started. `reason` is the provider's finish reason, or `None` if the stream broke.
    ///
    /// ```
    /// let mut predictor = jsofar::Predictor::new();
    /// predictor.start(0, "pay")?;
    /// predictor.push(0, r#"{"amount": 150}"#)?;
    /// predictor.start(1, "delete_all")?;
    /// let outcomes = predictor.end(Some("length"));
    /// assert!(outcomes[0].1.is_ok());
    /// assert!(outcomes[1].1.is_err(), "the limit may have cut it before its arguments");
    /// # Ok::<(), jsofar::PredictError>(())
    /// ```
    pub fn end(&mut self, reason: Option<&str>) -> Vec<(CallKey<'static>, Result<Committed, PredictError>)> {
        let (ending, order) = (Ending::of(reason), std::mem::take(&mut self.order));
        let closure = if ending == Ending::Interrupted(None) { Closure::Open } else { Closure::ByResponse };
        let text_of = |call: &Call| call.text(call.raw_arguments());
        let newest = self.calls.held().max_by_key(|call| call.sequence);
        let last_call = newest.map(|call| (call.sequence as usize, text_of(call) == Text::EmptyObject));
        let is_stray =
            |call: &Call| call.is_open() && call.name.is_none() && !call.raw_arguments().is_empty();
        let has_stray_text = self.calls.held().any(is_stray);
        self.end_each(|predictor, place| {
            let call = &predictor.calls[place];
            let (text, mut evidence) = (text_of(call), Evidence { closure, ..Evidence::default() });
            if has_stray_text && text.has_no_arguments() && call.name.is_some() {
                evidence.doubt(ARGUMENTS_ASTRAY);
            }
            let after = order.after(call.sequence as usize, last_call, predictor.started as usize);
            let issues = match release(&evidence, text, after, &ending) {
                Err(issue) => issue.in_call(call.name()).into(),
                Ok(()) => match predictor.settle(place) {
                    Err(PredictError::Refused(issues)) => {
                        issues.iter().map(|issue| ending.explain(issue)).collect()
                    }
                    outcome => return outcome,
                },
            };
            Err(predictor.refuse(place, issues))
        })
    }

    /// Ends a call for a caller who vouches that its arguments are over: validates it strictly, proves it
    /// equal to serde_json's reading and every partial a prefix of that, and commits. It costs the size of
    /// the arguments.
    ///
    /// Empty, blank or `null` text means `{}` here, even if the stream was cut off. [`end`](Self::end)
    /// tells those apart.
    ///
    /// # Errors
    ///
    /// If the call must not be run. Its keys are rolled back, and [`call`](Self::call) still has
    /// its text.
    pub fn finish<'k>(&mut self, key: impl Into<CallKey<'k>>) -> Result<Committed, PredictError> {
        let place = self.begin_on(key.into())?;
        self.settle(place)
    }

    /// As [`finish`](Self::finish), with the provider's own final text. If that contradicts the
    /// deltas it wins, and [`Committed::revised_at`] names the path.
    ///
    /// # Errors
    ///
    /// As [`finish`](Self::finish), judged on the final text.
    pub fn finish_with<'k>(
        &mut self,
        key: impl Into<CallKey<'k>>,
        text: &str,
    ) -> Result<Committed, PredictError> {
        let place = self.begin_on(key.into())?;
        match self.set_text(place, text) {
            true => self.settle(place),
            false => Err(self.refuse(place, self.calls[place].issues().clone())),
        }
    }

    /// As [`finish`](Self::finish), for a caller that has kept the text.
    pub(crate) fn finish_unkept(&mut self, key: usize, text: &str) -> Result<Committed, PredictError> {
        let place = self.begin_on(key.into())?;
        self.settle_on(place, text)
    }

    /// As [`finish_unkept`](Self::finish_unkept), but the call stays open to more text, and unharmed if it
    /// does not pass. It must still be finished or rejected.
    pub(crate) fn release(&mut self, key: usize, text: &str) -> Option<Committed> {
        let place = self.begin_on(key.into()).ok()?;
        // The committed value keeps the tape that has been shown, so that followers need not start over.
        let spare = self.calls[place].arguments.spare();
        let checked = self.check(place, text);
        self.calls[place].arguments = spare;
        let committed = checked.ok().map(|(name, checked)| self.commit_once(place, name, checked));
        self.show(place);
        committed
    }

    /// Takes a call's keys back for good, and leaves its verdict alone. Says whether they were still there.
    pub(crate) fn roll_back(&mut self, key: usize) -> bool {
        self.begin();
        let place = self.calls.find(&key.into()).filter(|&place| self.calls[place].keys != Keys::RolledBack);
        let Some(place) = place else { return false };
        self.withdraw(place);
        self.calls[place].keys = Keys::RolledBack;
        true
    }

    /// Finishes every open call, in the order in which they started.
    pub fn finish_all(&mut self) -> Vec<(CallKey<'static>, Result<Committed, PredictError>)> {
        self.end_each(Self::settle)
    }

    fn end_each<T>(&mut self, mut end: impl FnMut(&mut Self, usize) -> T) -> Vec<(CallKey<'static>, T)> {
        self.begin();
        let keys = self.calls.open_keys().into_iter();
        keys.filter_map(|key| self.calls.find(&key).map(|place| (key, end(self, place)))).collect()
    }

    /// Ends an open call without committing it, and rolls its keys back.
    ///
    /// # Errors
    ///
    /// If no open call has this key.
    pub fn abandon<'k>(&mut self, key: impl Into<CallKey<'k>>) -> Result<Update<'_>, PredictError> {
        let place = self.begin_on(key.into())?;
        self.refuse_for_caller(place, "the caller abandoned the call");
        Ok(self.last_update())
    }

    /// Abandons every open call, as when a stream breaks.
    pub fn abandon_all(&mut self) -> Update<'_> {
        self.end_each(|predictor, place| predictor.refuse_for_caller(place, "the caller abandoned the call"));
        self.last_update()
    }

    /// Rolls a call back even though it may have been committed, as when the user declines it or
    /// the tool fails.
    ///
    /// # Errors
    ///
    /// If the predictor no longer holds a call with this key.
    pub fn reject<'k>(&mut self, key: impl Into<CallKey<'k>>) -> Result<Update<'_>, PredictError> {
        let key = key.into();
        self.begin();
        let place = self.calls.find(&key).ok_or_else(|| PredictError::Unknown(key.into_owned()))?;
        if !matches!(self.calls[place].phase, Phase::Refused(_)) {
            self.refuse_for_caller(place, "the caller rejected the call");
        }
        Ok(self.last_update())
    }

    fn settle(&mut self, place: usize) -> Result<Committed, PredictError> {
        let text = std::mem::take(&mut self.calls[place].arguments.text);
        let outcome = self.settle_on(place, &text);
        self.calls[place].arguments.text = text;
        outcome
    }

    fn settle_on(&mut self, place: usize, text: &str) -> Result<Committed, PredictError> {
        let (name, checked) = self.check(place, text).map_err(|issues| self.refuse(place, issues))?;
        let call = &mut self.calls[place];
        (call.phase, call.watch, call.verdict) = (Phase::Committed(checked.document.clone()), None, None);
        self.calls.note_ended(place);
        Ok(self.commit_once(place, name, checked))
    }

    fn commit_once(&mut self, place: usize, name: String, checked: Checked) -> Committed {
        if self.calls[place].keys == Keys::Following {
            self.calls[place].keys = Keys::Committed;
            self.commit(place, &checked.document);
        }
        let Checked { document, revised_at, leniencies, .. } = checked;
        Committed { name, document, revised_at, leniencies }
    }

    fn check(&mut self, place: usize, text: &str) -> Result<(String, Checked), Issues> {
        let call = &mut self.calls[place];
        let checked = match &call.phase {
            Phase::Broken(issues) => Err(issues.to_vec()),
            _ => call.arguments.finish(text).map_err(|issue| vec![*issue]),
        };
        let mut issues = match (call.tool(), call.judge(self.judge.as_deref()), &checked) {
            (None, ..) => vec![Issue::new(Code::UnknownFunction, "the call names no tool")],
            (Some(name), Some(judge), Ok(checked)) => {
                judge.judge(name, checked.document.value(), checked.blank, self.options)
            }
            (Some(name), Some(judge), Err(_)) => {
                judge.watch(name).err().map(|issue| *issue).into_iter().collect()
            }
            (Some(_), None, _) => Vec::new(),
        };
        match checked {
            Ok(checked) if issues.is_empty() => return Ok((call.name.clone().unwrap_or_default(), checked)),
            Ok(checked) => call.arguments.refused_value = Some(checked.document),
            Err(faults) => issues.extend(faults),
        }
        Err(issues.into_iter().map(|issue| issue.in_call(call.name())).collect())
    }

    fn refuse_for_caller(&mut self, place: usize, detail: &str) {
        let issue = Issue::new(Code::CallWithdrawn, detail).in_call(self.calls[place].name());
        self.refuse(place, issue.into());
    }

    fn refuse(&mut self, place: usize, issues: Issues) -> PredictError {
        let call = &mut self.calls[place];
        if let Phase::Committed(document) = std::mem::replace(&mut call.phase, Phase::Refused(issues.clone()))
        {
            call.arguments.refused_value = Some(document);
        }
        call.watch = None;
        self.calls.note_ended(place);
        self.withdraw(place);
        PredictError::Refused(issues)
    }

    /// Forgets ended calls, oldest first, until `fits` holds; says whether it does.
    pub(super) fn make_room(&mut self, fits: impl Fn(&Self) -> bool) -> bool {
        while !fits(self) {
            let Some(place) = self.calls.oldest_ended().filter(|_| !self.keeps_all_calls) else {
                return false;
            };
            self.forget(place);
        }
        true
    }

    /// Drops an ended call. What it committed stays, and can no longer be rejected.
    pub(super) fn forget(&mut self, place: usize) {
        let call = &mut self.calls[place];
        for binding in std::mem::take(&mut call.bindings) {
            self.keys.make_permanent(binding.slot, binding.rank);
        }
        self.retained -= call.raw_arguments().len();
        self.values -= std::mem::take(&mut call.values);
        (call.arguments, call.phase) =
            (Arguments::new(Role::Arguments, self.options), Phase::Refused(Issues::default()));
        self.calls.vacate(place);
    }
}

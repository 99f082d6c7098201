//! How a predictor's call ends.

use smol_str::SmolStr;

use super::{CallKey, PredictError, Predictor};
use crate::gate::{ARGUMENTS_ASTRAY, Closure, Code, Ending, Evidence, Issue, Text, release};
use crate::json::{Leniency, Partial};
use crate::predict::{CallStatus, Checked, Pending, ToolCall, Update};

/// A call that is whole and valid, and so may be run.
#[derive(Clone, Debug)]
pub struct Committed {
    name: SmolStr,
    checked: Checked,
}

impl Committed {
    /// The tool's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The arguments: always an object, with its key order and digits.
    pub fn arguments(&self) -> Partial<'_> {
        self.checked.to_run().value()
    }

    /// The JSON Pointer at which the final value took back something that had been shown. `None`
    /// says that every partial was a prefix of it.
    pub fn revised_at(&self) -> Option<&str> {
        self.checked.revised_at.as_deref()
    }

    /// Each use of [`Options::lenient`](crate::Options::lenient) in the text.
    pub fn leniencies(&self) -> &[Leniency] {
        &self.checked.leniencies
    }
}

impl Predictor {
    /// Ends the response, and judges every open call as a `Reader` would, in the order in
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
        let text_of = |(place, call): (usize, &ToolCall)| self.drafts[place].text(&call.raw);
        let newest = self.calls.held().max_by_key(|(_, call)| call.step);
        let last_call = newest.map(|newest| (newest.1.step, text_of(newest) == Text::EmptyObject));
        let has_stray_text = self.calls.held().any(|(_, call)| {
            call.status() == CallStatus::Streaming && call.name.is_empty() && !call.raw.is_empty()
        });
        self.drafts.begin();
        let open = self.calls.open().into_iter();
        let end = |(key, place): (CallKey<'static>, usize)| {
            let (call, cut_risk) = (&self.calls[place].call, self.calls[place].cut_risk);
            let (text, mut evidence) =
                (self.drafts[place].text(&call.raw), Evidence { closure, cut_risk, ..Evidence::default() });
            if has_stray_text && text.has_no_arguments() && !call.name.is_empty() {
                evidence.doubt(ARGUMENTS_ASTRAY);
            }
            let after = order.after(call.step, last_call, self.started - 1);
            let checked =
                release(&evidence, text, after, &ending).map_err(|issue| vec![issue]).and_then(|()| {
                    let checked = self.drafts.check(place, &call.raw);
                    checked.map_err(|issues| issues.iter().map(|issue| ending.explain(issue)).collect())
                });
            (key, self.settle(place, checked))
        };
        open.map(end).collect()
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
        let checked = self.drafts.check(place, &self.calls[place].call.raw);
        self.settle(place, checked.map_err(|issues| issues.to_vec()))
    }

    /// The next call that has ended [pending](Self::with_pending). Each is handed out once.
    pub fn next_pending(&mut self) -> Option<Pending> {
        let calls = &self.calls;
        std::iter::from_fn(|| self.drafts.pending.pop_front())
            .find(|next| calls.get(next.place).is_some_and(|held| next.is_of(&held.call)))
    }

    /// Gives a pending call its validator's findings. With none, it commits.
    ///
    /// # Errors
    ///
    /// If there are findings, or the call has been rejected since.
    pub fn validate(
        &mut self,
        pending: Pending,
        findings: impl IntoIterator<Item = Issue>,
    ) -> Result<Committed, PredictError> {
        let place = pending.place;
        self.drafts.begin();
        if !self.calls.get(place).is_some_and(|held| pending.is_of(&held.call)) {
            return Err(PredictError::Refused(rejection().in_call(Some(pending.name())).into()));
        }
        self.drafts.conclude(place, &mut self.calls[place].call, findings.into_iter().collect());
        let checked = self.calls[place].checked.take();
        self.report(place, checked.map(|checked| *checked))
    }

    /// Refuses a call and rolls it back, even if it has been committed, as when its tool fails.
    ///
    /// # Errors
    ///
    /// If the predictor no longer holds a call with this key.
    pub fn reject<'k>(&mut self, key: impl Into<CallKey<'k>>) -> Result<Update<'_>, PredictError> {
        let key = key.into();
        self.drafts.begin();
        let place = self.calls.find(&key).ok_or_else(|| PredictError::Unknown(key.into_owned()))?;
        let _ = self.settle(place, Err(vec![rejection()]));
        Ok(self.last_update())
    }

    fn settle(
        &mut self,
        place: usize,
        checked: Result<Checked, Vec<Issue>>,
    ) -> Result<Committed, PredictError> {
        let call = &mut self.calls[place].call;
        let checked = checked.map_err(|issues| self.drafts.refuse(place, call, issues)).ok();
        if let Some(checked) = &checked {
            self.drafts.accept(place, call, checked.whole(None));
        }
        self.report(place, checked)
    }

    fn report(&mut self, place: usize, checked: Option<Checked>) -> Result<Committed, PredictError> {
        if !self.calls[place].call.is_decided() {
            self.calls[place].checked = checked.map(Box::new);
            return Err(PredictError::Pending);
        }
        let call = &self.calls[place].call;
        let committed =
            call.arguments().and(checked).map(|checked| Committed { name: call.name().into(), checked });
        committed.ok_or_else(|| PredictError::Refused(call.issues().clone()))
    }
}

fn rejection() -> Issue {
    Issue::new(Code::CallWithdrawn, "the caller rejected the call")
}

//! A turn's JSON answer: a call that names no tool, and whose value may be of any kind.

use std::sync::Arc;

use super::Predictor;
use crate::gate::Judge;
use crate::predict::arguments::Role;
use crate::predict::call::Call;

impl Predictor {
    /// The key of the answer, which no step of a turn has.
    pub(crate) const ANSWER: usize = usize::MAX;

    /// Opens the answer under a state key, in place of any earlier one.
    pub(crate) fn start_answer(&mut self, state_key: &str, judge: Option<Arc<dyn Judge>>) {
        self.forget_answer();
        let place = self.open(Self::ANSWER.into(), Role::Answer, judge);
        let call = &mut self.calls[place];
        call.name = Some(state_key.to_owned());
        call.bindings = vec![super::Binding::new(self.keys.slot_for(state_key), "", (call.sequence, 0))];
        self.watch_afresh(place);
    }

    pub(crate) fn forget_answer(&mut self) {
        let _ = self.reject(Self::ANSWER);
        if let Some(place) = self.calls.find(&Self::ANSWER.into()) {
            self.forget(place);
        }
    }

    pub(crate) fn answer(&self) -> Option<&Call> {
        self.call(Self::ANSWER)
    }
}

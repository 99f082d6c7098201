//! What the caller has to say about a reader's calls.

use super::Reader;
use crate::gate::Issue;
use crate::predict::Pending;
use crate::stream::unknown_call::UnknownCall;

impl Reader {
    /// The next call that has become [pending](Self::with_pending). Each is handed out once. O(1).
    ///
    /// ```
    /// use jsofar::{Code, Issue, Reader};
    ///
    /// let mut reader = Reader::new().with_pending(["pay"]);
    /// reader.push(r#"{"type": "message", "stop_reason": "tool_use", "content": [
    ///     {"type": "tool_use", "id": "a", "name": "pay", "input": {"amount": 9999}}]}"#)?;
    /// reader.finish();
    /// while let Some(pending) = reader.next_pending() {
    ///     let is_too_much = pending.arguments().get("amount").and_then(|amount| amount.as_u64()) > Some(100);
    ///     let finding = Issue::new(Code::SchemaViolation, "the limit is 100").at("/amount");
    ///     reader.validate(pending, is_too_much.then_some(finding));
    /// }
    /// assert_eq!(reader.turn().issues().to_string(), "SCHEMA_VIOLATION in pay at /amount: the limit is 100");
    /// # Ok::<(), Issue>(())
    /// ```
    #[inline]
    pub fn next_pending(&mut self) -> Option<Pending> {
        self.pipeline.assembly.next_pending()
    }

    /// Gives a pending call its validator's findings, and says whether that has made it ready. It has not if there
    /// are findings, or if the call has been refused in the meantime.
    pub fn validate(&mut self, pending: Pending, findings: impl IntoIterator<Item = Issue>) -> bool {
        let findings: Vec<Issue> = findings.into_iter().collect();
        self.tell(|assembly| assembly.validate(&pending, findings.clone()))
    }

    /// Refuses all that is still pending, since nobody would hear of its findings.
    pub(crate) fn give_up_on_validators(&mut self) {
        self.tell(|assembly| assembly.give_up_on_validators());
    }

    /// Ends a call refused because the user said no, whether it is streaming, pending or ready. Its keys roll back,
    /// and encoders and the next request give `reason`, under [`Code::CallDeclined`](crate::Code::CallDeclined).
    /// A call that is refused already keeps its own issues.
    ///
    /// # Errors
    ///
    /// If no call has this id.
    pub fn decline(&mut self, call_id: &str, reason: &str) -> Result<(), UnknownCall> {
        let is_known = self.tell(|assembly| assembly.decline(call_id, reason));
        is_known.then_some(()).ok_or_else(|| UnknownCall::new(call_id, "no call has it"))
    }

    /// Rolls a ready call's keys back, as when its tool fails. The call stays ready, since the turn records
    /// what the model sent; [`decline`](Self::decline) refuses it.
    ///
    /// # Errors
    ///
    /// If no committed call has this id.
    pub fn roll_back(&mut self, call_id: &str) -> Result<(), UnknownCall> {
        let was_there = self.tell(|assembly| assembly.roll_back(call_id));
        was_there.then_some(()).ok_or_else(|| UnknownCall::new(call_id, "no committed call has it"))
    }
}

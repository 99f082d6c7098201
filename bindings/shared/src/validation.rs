//! Holding ready calls and answers to a validator of the host language.

use jsofar::{CallStatus, Code, Reader};
use serde_json::json;

use crate::Failure;

/// Remembers what has been handed over. A call is known by its step, and the answer by `None`.
#[derive(Default)]
pub struct Validation {
    handed_over: Vec<Option<usize>>,
}

impl Validation {
    /// `[step, tool, JSON text]` for each that has become ready; `None` if there is none.
    pub fn newly_ready(&mut self, reader: &Reader) -> Option<String> {
        let calls = reader
            .turn()
            .calls()
            .map(|call| (Some(call.step()), call.name(), call.status(), call.arguments_text()));
        let answer = reader.turn().answer().map(|answer| (None, "", answer.status(), answer.text()));
        let mut is_new = |step: &Option<usize>| {
            self.handed_over
                .binary_search(step)
                .map_err(|place| self.handed_over.insert(place, *step))
                .is_err()
        };
        let ready =
            calls.chain(answer).filter(|(step, _, status, _)| *status == CallStatus::Ready && is_new(step));
        let ready: Vec<_> = ready.map(|(step, tool, _, text)| json!([step, tool, text])).collect();
        (!ready.is_empty()).then(|| json!(ready).to_string())
    }
}

/// `violations` is a list of `[code, JSON Pointer, sentence]`.
pub fn refuse(reader: &mut Reader, step: Option<usize>, violations: &str) -> Result<(), Failure> {
    let violations: Vec<(String, String, String)> = serde_json::from_str(violations)?;
    let code = |name: &str| {
        let exact = [Code::MissingRequired, Code::TypeMismatch, Code::EnumMismatch];
        exact.into_iter().find(|code| code.as_str() == name).unwrap_or(Code::SchemaViolation)
    };
    reader.refuse_with(
        step,
        violations.iter().map(|(name, pointer, detail)| (code(name), &**pointer, &**detail)),
    );
    Ok(())
}

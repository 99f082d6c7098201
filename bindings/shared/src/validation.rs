//! Handing pending calls and answers to a validator of the host language.

use std::collections::BTreeMap;

use jsofar::{Code, Issue, Pending};
use serde_json::json;

use crate::Failure;

/// Keeps what has been handed over, by the number of its ticket.
#[derive(Default)]
pub struct Validation {
    waiting: BTreeMap<usize, Pending>,
    tickets: usize,
}

impl Validation {
    /// `[ticket, step, tool, JSON text]` for each that `next` gives; `None` if it gives none.
    #[inline]
    pub fn hand_over(&mut self, next: impl FnMut() -> Option<Pending>) -> Option<String> {
        let records: Vec<_> = std::iter::from_fn(next)
            .map(|pending| {
                self.tickets += 1;
                let record =
                    json!([self.tickets, pending.step(), pending.name(), pending.arguments().to_string()]);
                self.waiting.insert(self.tickets, pending);
                record
            })
            .collect();
        (!records.is_empty()).then(|| json!(records).to_string())
    }

    /// `findings` is a list of `[code, JSON Pointer, sentence]`.
    pub fn take(&mut self, ticket: usize, findings: &str) -> Result<(Pending, Vec<Issue>), Failure> {
        let findings: Vec<(String, String, String)> = serde_json::from_str(findings)?;
        let issue = |(name, pointer, detail): (String, String, String)| {
            let exact = [Code::MissingRequired, Code::TypeMismatch, Code::EnumMismatch];
            let code = exact.into_iter().find(|code| code.as_str() == name).unwrap_or(Code::SchemaViolation);
            Issue::new(code, detail).at(pointer)
        };
        let pending = self
            .waiting
            .remove(&ticket)
            .ok_or_else(|| Failure::new("unknown_call", &"no call has this ticket"))?;
        Ok((pending, findings.into_iter().map(issue).collect()))
    }
}

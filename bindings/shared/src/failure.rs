//! Every error of the core in one shape.

use jsofar::{Error, Issue, MappingError, PredictError, StateError, UnknownCall, UnknownDialect};
use serde_json::json;

use crate::issue_records;

/// What a package makes an exception of. It has issues exactly if a call or a response was refused.
#[derive(Debug)]
pub struct Failure {
    kind: &'static str,
    message: String,
    issues: Vec<Issue>,
}

impl Failure {
    pub(crate) fn new(kind: &'static str, error: &impl ToString) -> Self {
        Self { kind, message: error.to_string(), issues: Vec::new() }
    }

    pub fn to_json(&self) -> String {
        json!({"kind": self.kind, "message": self.message, "issues": issue_records(&self.issues)}).to_string()
    }
}

macro_rules! kinds {
    ($($error:ty => $kind:literal,)*) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self::new($kind, &error)
            }
        }
    )*};
}

kinds! {
    Error => "invalid_argument",
    MappingError => "invalid_argument",
    StateError => "invalid_argument",
    UnknownDialect => "invalid_argument",
    serde_json::Error => "invalid_argument",
    UnknownCall => "unknown_call",
}

#[cfg(feature = "schema")]
kinds! { jsofar::SchemaError => "invalid_schema", }

impl From<Issue> for Failure {
    fn from(issue: Issue) -> Self {
        PredictError::Refused(issue.into()).into()
    }
}

impl From<PredictError> for Failure {
    fn from(error: PredictError) -> Self {
        match &error {
            PredictError::Refused(issues) => Self { issues: issues.to_vec(), ..Self::new("refused", &error) },
            _ => Self::new("unknown_call", &error),
        }
    }
}

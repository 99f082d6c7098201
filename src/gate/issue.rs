//! One reason not to run a call, and a list of them.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::Serialize;

use super::code::{Cause, Code};
use super::failure::Failure;
use crate::json::{Error, Kind, Printable, clip};

/// A reason not to run a call, or a warning about how it was read.
///
/// It displays as one line that a model can correct itself from, with control characters escaped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Issue {
    code: Code,
    call: Option<String>,
    #[serde(rename = "index", skip_serializing_if = "Option::is_none")]
    call_index: Option<usize>,
    path: Option<String>,
    detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<Cause>,
    #[serde(skip_serializing_if = "Option::is_none")]
    offset: Option<usize>,
    #[serde(flatten)]
    failure: Option<Failure>,
}

impl Issue {
    /// A finding of your own validator, such as a [`Code::SchemaViolation`]. The model reads `detail`.
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        Self {
            code,
            call: None,
            call_index: None,
            path: None,
            detail: detail.into(),
            cause: None,
            offset: None,
            failure: None,
        }
    }

    pub(crate) fn from_json(error: &Error) -> Self {
        let (reason, offset, cause) = (error.reason(), error.offset(), Cause::of(error.kind()));
        let issue = match cause {
            None => Self::new(Code::LimitExceeded, format!("{reason} at byte {offset}")),
            Some(Cause::Malformed) => {
                Self::new(Code::ArgumentsNotJson, format!("malformed at byte {offset}: {reason}"))
            }
            Some(_) => Self::new(Code::ArgumentsNotJson, format!("{reason} after {offset} bytes")),
        };
        Self { cause, offset: Some(offset), ..issue.at(error.pointer()) }
    }

    pub(crate) fn of_the_provider(detail: &str, failure: Failure) -> Self {
        Self { failure: Some(failure), ..Self::new(Code::ProviderError, clip(detail, 4000)) }
    }

    pub(crate) fn not_an_object(found: Kind) -> Self {
        let found = match found {
            Kind::Null => "null",
            Kind::Bool => "a boolean",
            Kind::Number => "a number",
            Kind::String => "a string",
            Kind::Array => "an array",
            Kind::Object => "an object",
        };
        Self::new(Code::ArgumentsNotObject, format!("expected a JSON object, got {found}")).at("")
    }

    #[cfg(feature = "schema")]
    pub(crate) fn unfinished() -> Self {
        Self::new(Code::ArgumentsNotJson, "").because(Cause::CutOff, "the value is cut off")
    }

    /// Places it at a JSON Pointer into the arguments.
    #[must_use]
    pub fn at(self, path: impl Into<String>) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    /// A name is clipped, since each of a call's many issues holds a copy.
    pub(crate) fn in_call(self, name: Option<&str>) -> Self {
        Self { call: name.map(|name| clip(name, 256).into_owned()), ..self }
    }

    pub(crate) fn of_an_answer(self) -> Self {
        let code = if self.code == Code::ArgumentsNotJson { Code::AnswerNotJson } else { self.code };
        Self { code, call: None, ..self }
    }

    pub(crate) fn numbered(self, index: usize) -> Self {
        Self { call_index: Some(index), ..self }
    }

    pub(crate) fn because(self, cause: Cause, detail: impl Into<String>) -> Self {
        Self { cause: Some(cause), detail: detail.into(), ..self }
    }

    /// What it is about.
    pub fn code(&self) -> Code {
        self.code
    }

    /// The tool that the call names; `None` for an issue of the whole turn.
    pub fn call(&self) -> Option<&str> {
        self.call.as_deref()
    }

    /// The call's place among the turn's client-run calls, from 0.
    pub(crate) fn call_index(&self) -> Option<usize> {
        self.call_index
    }

    /// The JSON Pointer of the fault in the arguments; empty for their root.
    pub fn path(&self) -> Option<&str> {
        self.path.as_deref()
    }

    /// What was wrong, in a sentence. The wording may change between releases.
    pub fn detail(&self) -> &str {
        &self.detail
    }

    /// Whether the text was cut off or malformed.
    pub fn cause(&self) -> Option<Cause> {
        self.cause
    }

    /// The byte offset of the fault in the arguments.
    pub fn offset(&self) -> Option<usize> {
        self.offset
    }

    /// The HTTP status of a [`Code::ProviderError`], if it is known. For an error within a stream, it
    /// is the status that the provider gives that kind of error otherwise.
    pub fn status(&self) -> Option<u16> {
        self.failure?.status
    }

    /// Whether sending the same request again may help. Only a [`Code::ProviderError`] says.
    pub fn retryable(&self) -> Option<bool> {
        self.failure.map(Failure::is_retryable)
    }

    #[cfg(feature = "reader")]
    pub(crate) fn failure(&self) -> Option<Failure> {
        self.failure
    }
}

impl fmt::Display for Issue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.code)?;
        if let Some(call) = self.call() {
            write!(f, " in {}", Printable(call))?;
        }
        if let Some(path) = self.path().filter(|path| !path.is_empty()) {
            write!(f, " at {}", Printable(&clip(path, 200)))?;
        }
        write!(f, ": {}", Printable(&self.detail))
    }
}

impl std::error::Error for Issue {}

/// A list of issues, which dereferences to a slice. Cloning is cheap.
///
/// It displays as a short message that a model can correct itself from: a line for each of the
/// first twenty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Issues(Arc<Vec<Issue>>);

impl Issues {
    pub(crate) fn push(&mut self, issue: Issue) {
        Arc::make_mut(&mut self.0).push(issue);
    }

    /// Adds to what the provider's error says of itself.
    pub(crate) fn explain_the_failure(&mut self, more: Failure) {
        for issue in Arc::make_mut(&mut self.0) {
            issue.failure = issue.failure.map(|known| more.or(known));
        }
    }
}

impl FromIterator<Issue> for Issues {
    fn from_iter<I: IntoIterator<Item = Issue>>(issues: I) -> Self {
        Self(Arc::new(issues.into_iter().collect()))
    }
}

impl From<Issue> for Issues {
    fn from(issue: Issue) -> Self {
        Self(Arc::new(vec![issue]))
    }
}

impl Deref for Issues {
    type Target = [Issue];

    fn deref(&self) -> &[Issue] {
        &self.0
    }
}

impl<'a> IntoIterator for &'a Issues {
    type Item = &'a Issue;
    type IntoIter = std::slice::Iter<'a, Issue>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl Serialize for Issues {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.as_slice().serialize(serializer)
    }
}

impl fmt::Display for Issues {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 20;
        for (line, issue) in self.iter().take(SHOWN).enumerate() {
            write!(f, "{}{issue}", if line == 0 { "" } else { "\n" })?;
        }
        if self.len() > SHOWN {
            write!(f, "\nand {} more", self.len() - SHOWN)?;
        }
        Ok(())
    }
}

impl std::error::Error for Issues {}

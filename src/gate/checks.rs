//! All that a whole call is held to: the declared tools, and the validators of the host program.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::code::Code;
use super::found::FoundTools;
use super::issue::Issue;
use super::judge::{Judge, ToolName, ToolNames};
use crate::json::Partial;

type Closure = dyn Fn(Partial<'_>) -> Vec<Issue> + Send + Sync;

#[derive(Clone)]
pub(crate) enum Validator {
    Closure(Arc<Closure>),
    /// The host gives its findings when it has them.
    Later,
}

impl fmt::Debug for Validator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if let Self::Later = self { "Later" } else { "Closure" })
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Checks {
    schemas: Option<Arc<dyn Judge>>,
    names: Option<Vec<String>>,
    /// Those two together.
    tools: Option<Arc<dyn Judge>>,
    pub found: FoundTools,
    pub validators: BTreeMap<String, Validator>,
    pub answer_schema: Option<Arc<dyn Judge>>,
    pub answer_validator: Option<Validator>,
}

impl Checks {
    #[inline]
    pub fn tools(&self) -> Option<&dyn Judge> {
        self.tools.as_deref()
    }

    /// A response may add to the declared tools, but never replaces one: that would let it loosen a check.
    pub fn judge_of(&self, tool: Option<ToolName<'_>>) -> Option<&dyn Judge> {
        let declared = self.tools()?;
        let is_unknown =
            |tool| declared.watch(tool).is_err_and(|issue| issue.code() == Code::UnknownFunction);
        let found = tool.and_then(|tool| self.found.judge_of(tool.name).filter(|_| is_unknown(tool)));
        Some(found.unwrap_or(declared))
    }

    #[cfg(feature = "schema")]
    pub fn declare(&mut self, tools: super::Tools) {
        self.schemas = Some(Arc::new(tools));
        self.join();
    }

    pub fn declare_names(&mut self, names: impl IntoIterator<Item: Into<String>>) {
        self.names = Some(names.into_iter().map(Into::into).collect());
        self.join();
    }

    pub fn validate_later(&mut self, tools: impl IntoIterator<Item: Into<String>>) {
        self.validators.extend(tools.into_iter().map(|tool| (tool.into(), Validator::Later)));
    }

    fn join(&mut self) {
        self.tools = match (self.names.clone(), self.schemas.clone()) {
            (Some(names), schemas) => Some(Arc::new(ToolNames { names, schemas })),
            (None, schemas) => schemas,
        };
    }
}

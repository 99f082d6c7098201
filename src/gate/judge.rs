//! What the predictor asks of declared tools, whether or not the `schema` feature is on.

use std::fmt::Debug;

use super::code::Code;
use super::issue::Issue;
use crate::json::{Parser, Partial, clip};
use crate::options::Options;

/// A tool as a call names it.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "schema"), allow(dead_code, reason = "only declared tools look at it"))]
pub(crate) struct ToolName<'a> {
    /// A Responses namespace, or an Anthropic toolset.
    pub namespace: Option<&'a str>,
    pub name: &'a str,
}

pub(crate) trait Judge: Debug + Send + Sync {
    /// Whether any namespace has a tool of this name.
    fn declares(&self, name: &str) -> bool;

    /// A watch over one text of the named tool; `None` if the tool has no schema.
    fn watch(&self, tool: ToolName<'_>) -> Result<Option<Box<dyn Watch>>, Box<Issue>>;

    /// Every issue with a finished call. `blank` says that `{}` stands for no text at all.
    fn judge(&self, tool: ToolName<'_>, arguments: Partial<'_>, blank: bool, options: Options) -> Vec<Issue>;
}

pub(crate) trait Watch: Debug + Send + Sync {
    /// The first violation that the text so far makes certain.
    fn advance(&mut self, parser: &Parser) -> Option<&Issue>;
}

pub(super) fn unknown_tool(problem: &str, tools: impl Iterator<Item = String>) -> Issue {
    let known = tools.take(100).collect::<Vec<_>>().join(", ");
    let known = if known.is_empty() { "none" } else { &known };
    Issue::new(Code::UnknownFunction, format!("{problem}; the tools are: {}", clip(known, 400)))
}

/// Tools whose arguments the caller checks.
#[derive(Debug)]
pub(crate) struct ToolNames(pub Vec<String>);

impl Judge for ToolNames {
    fn declares(&self, name: &str) -> bool {
        self.0.iter().any(|declared| declared == name)
    }

    fn watch(&self, tool: ToolName<'_>) -> Result<Option<Box<dyn Watch>>, Box<Issue>> {
        let unknown = || unknown_tool("there is no such tool", self.0.iter().cloned()).into();
        self.declares(tool.name).then_some(None).ok_or_else(unknown)
    }

    fn judge(&self, tool: ToolName<'_>, _: Partial<'_>, _: bool, _: Options) -> Vec<Issue> {
        self.watch(tool).err().map(|unknown| *unknown).into_iter().collect()
    }
}

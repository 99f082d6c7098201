//! What is asked of declared tools, whether or not the `schema` feature is on.

use std::fmt::Debug;
use std::sync::Arc;

use super::code::Code;
use super::issue::Issue;
use crate::json::{Document, Parser, Partial, clip};
use crate::options::Options;

/// A tool as a call names it.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "schema"), allow(dead_code, reason = "only declared tools look at it"))]
pub(crate) struct ToolName<'a> {
    /// A Responses namespace, or an Anthropic toolset.
    pub namespace: Option<&'a str>,
    pub name: &'a str,
}

/// Every issue with a finished call; or else the value to run it with, where that is not the very one that came.
pub(crate) type Judgement = Result<Option<Document>, Vec<Issue>>;

pub(crate) trait Judge: Debug + Send + Sync {
    /// Whether any namespace has a tool of this name.
    fn declares(&self, name: &str) -> bool;

    /// A watch over one text of the named tool; `None` if the tool has no schema.
    fn watch(&self, tool: ToolName<'_>) -> Result<Option<Box<dyn Watch>>, Box<Issue>>;

    /// `blank` says that `{}` stands for no text at all.
    fn judge(&self, tool: ToolName<'_>, arguments: Partial<'_>, blank: bool, options: Options) -> Judgement;
}

pub(crate) trait Watch: Debug + Send + Sync {
    /// The first violation that the text so far makes certain.
    fn advance(&mut self, parser: &Parser) -> Option<&Issue>;

    fn boxed_clone(&self) -> Box<dyn Watch>;
}

impl Clone for Box<dyn Watch> {
    fn clone(&self) -> Self {
        self.boxed_clone()
    }
}

pub(super) fn unknown_tool(problem: &str, tools: impl Iterator<Item = String>) -> Issue {
    let known = tools.take(100).collect::<Vec<_>>().join(", ");
    let known = if known.is_empty() { "none" } else { &known };
    Issue::new(Code::UnknownFunction, format!("{problem}; the tools are: {}", clip(known, 400)))
}

/// The only tools that may be called. The caller checks the arguments of those without a schema.
#[derive(Debug)]
pub(crate) struct ToolNames {
    pub names: Vec<String>,
    pub schemas: Option<Arc<dyn Judge>>,
}

impl ToolNames {
    fn schemas_of(&self, tool: ToolName<'_>) -> Result<Option<&dyn Judge>, Box<Issue>> {
        if !self.declares(tool.name) {
            return Err(unknown_tool("there is no such tool", self.names.iter().cloned()).into());
        }
        Ok(self.schemas.as_deref().filter(|schemas| schemas.declares(tool.name)))
    }
}

impl Judge for ToolNames {
    fn declares(&self, name: &str) -> bool {
        self.names.iter().any(|declared| declared == name)
    }

    fn watch(&self, tool: ToolName<'_>) -> Result<Option<Box<dyn Watch>>, Box<Issue>> {
        self.schemas_of(tool)?.map_or(Ok(None), |schemas| schemas.watch(tool))
    }

    fn judge(&self, tool: ToolName<'_>, arguments: Partial<'_>, blank: bool, options: Options) -> Judgement {
        match self.schemas_of(tool) {
            Ok(Some(schemas)) => schemas.judge(tool, arguments, blank, options),
            Ok(None) => Ok(None),
            Err(unknown) => Err(vec![*unknown]),
        }
    }
}

//! Which state key shows which tool's argument.

use std::borrow::Cow;
use std::str::FromStr;

use nom::bytes::complete::take_till1;
use nom::character::complete::char;
use nom::combinator::{all_consuming, opt, rest, verify};
use nom::sequence::{preceded, terminated};
use nom::{IResult, Parser as _};

use crate::json::{Document, Kind, Partial, Printable, push_pointer_key};

/// A mapping that could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", Printable(.0))]
pub struct MappingError(String);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Rule {
    key: String,
    tool: String,
    pointer: String,
    is_per_call: bool,
}

/// Says which state key shows which tool's argument.
///
/// With no rules, each call's arguments go under its tool's name. A call that a later one of its tool
/// displaces stays, under `TOOL:CALL_ID`.
///
/// ```
/// use jsofar::Mapping;
///
/// let built = Mapping::new().argument("plan", "set_plan", "task").all("whole", "set_plan");
/// let read = Mapping::from_json(r#"{
///     "plan": {"tool_name": "set_plan", "tool_argument": "task"},
///     "whole": {"tool_name": "set_plan"}
/// }"#)?;
/// assert_eq!(built, read);
/// assert_eq!(built, Mapping::new().and("plan=set_plan:task".parse()?).and("whole=set_plan".parse()?));
/// # Ok::<(), jsofar::MappingError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mapping {
    /// `None` goes by tool name. An empty list, as from an empty configuration, predicts nothing.
    rules: Option<Vec<Rule>>,
    is_per_call: bool,
}

impl Mapping {
    /// A mapping with no rules yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// A mapping that predicts nothing, for a caller who only wants verdicts.
    pub fn nothing() -> Self {
        Self { rules: Some(Vec::new()), ..Self::default() }
    }

    /// Gives each call a key of its own, `KEY:CALL_ID`, so that parallel calls of one tool do not hide
    /// each other. In a [`Predictor`](crate::Predictor), the id is the call's key.
    #[must_use]
    pub fn per_call(mut self) -> Self {
        self.rules.iter_mut().flatten().for_each(|rule| rule.is_per_call = true);
        Self { is_per_call: true, ..self }
    }

    /// `key` shows all of the tool's arguments.
    #[must_use]
    pub fn all(self, key: impl Into<String>, tool: impl Into<String>) -> Self {
        self.pointer(key, tool, "")
    }

    /// `key` shows one argument.
    #[must_use]
    pub fn argument(self, key: impl Into<String>, tool: impl Into<String>, argument: &str) -> Self {
        let mut pointer = String::new();
        push_pointer_key(&mut pointer, argument);
        self.pointer(key, tool, &pointer)
    }

    /// `key` shows the value at a JSON Pointer into the arguments. The first `/` may be left out.
    #[must_use]
    pub fn pointer(mut self, key: impl Into<String>, tool: impl Into<String>, pointer: &str) -> Self {
        let slash = if pointer.is_empty() || pointer.starts_with('/') { "" } else { "/" };
        let (pointer, is_per_call) = (format!("{slash}{pointer}"), self.is_per_call);
        let rule = Rule { key: key.into(), tool: tool.into(), pointer, is_per_call };
        self.rules.get_or_insert_default().push(rule);
        self
    }

    /// The rules of both.
    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        if let Some(rules) = other.rules {
            self.rules.get_or_insert_default().extend(rules);
        }
        self
    }

    /// Reads CopilotKit's `{key: {tool_name, tool_argument?}}`, AG-UI's
    /// `[{state_key, tool, tool_argument?}]` or Microsoft Agent Framework's
    /// `{key: {tool, tool_argument}}`.
    ///
    /// An argument of `"*"` means all of them, and one that starts with `/` is a JSON Pointer.
    ///
    /// # Errors
    ///
    /// When the text has none of these shapes.
    pub fn from_json(text: &str) -> Result<Self, MappingError> {
        let document: Document = text.parse().map_err(|error| MappingError(format!("not JSON: {error}")))?;
        let root = document.value();
        if !matches!(root.kind(), Kind::Array | Kind::Object) {
            return Err(MappingError("expected an object or an array of rules".to_owned()));
        }
        let listed = root.elements().enumerate().map(|(index, rule)| (format!("rule {index}"), None, rule));
        let keyed = root.entries().map(|(key, rule)| (format!("\"{key}\""), Some(key), rule));
        listed.chain(keyed).try_fold(Self::nothing(), |mapping, (name, key, rule)| {
            mapping.with_json_rule(key, rule).map_err(|fault| MappingError(format!("{name}: {fault}")))
        })
    }

    fn with_json_rule(self, key: Option<&str>, rule: Partial<'_>) -> Result<Self, &'static str> {
        let field =
            |names: &[&str]| names.iter().find_map(|name| rule.get(name).filter(|value| !value.is_null()));
        let key = key
            .or_else(|| field(&["state_key", "stateKey"])?.as_str())
            .ok_or("needs a string \"state_key\"")?;
        let tool = field(&["tool_name", "tool", "toolName"]).and_then(Partial::as_str);
        let tool = tool.ok_or("needs a string \"tool\" or \"tool_name\"")?;
        let argument = field(&["tool_argument", "toolArgument"]).map_or(Some("*"), Partial::as_str);
        Ok(self.with_spelled(key, tool, argument.ok_or("\"tool_argument\" must be a string")?))
    }

    fn with_spelled(self, key: &str, tool: &str, argument: &str) -> Self {
        match argument {
            "*" => self.all(key, tool),
            pointer if pointer.starts_with('/') => self.pointer(key, tool, pointer),
            name => self.argument(key, tool, name),
        }
    }

    pub(crate) fn is_per_call(&self) -> bool {
        self.is_per_call
    }

    /// Whether all calls of a tool write the one key of its name, which nobody has asked for.
    pub(super) fn goes_by_name(&self) -> bool {
        self.rules.is_none() && !self.is_per_call
    }

    /// The state keys that a call of this tool writes, each with its pointer.
    pub(super) fn targets<'a>(
        &'a self,
        tool: &'a str,
        id: &'a str,
    ) -> impl Iterator<Item = (Cow<'a, str>, &'a str)> {
        let by_name = self.rules.is_none().then_some((tool, "", self.is_per_call));
        let by_rule = self.rules.iter().flatten().filter(move |rule| rule.tool == tool);
        let all =
            by_name.into_iter().chain(by_rule.map(|rule| (&*rule.key, &*rule.pointer, rule.is_per_call)));
        all.map(move |(key, pointer, is_per_call)| {
            (if is_per_call { format!("{key}:{id}").into() } else { key.into() }, pointer)
        })
    }
}

impl FromStr for Mapping {
    type Err = MappingError;

    /// Reads one rule, as `KEY=TOOL[:ARGUMENT]`.
    fn from_str(text: &str) -> Result<Self, MappingError> {
        let key = terminated(take_till1(|c| c == '='), char('='));
        let argument = opt(preceded(char(':'), verify(rest, |argument: &str| !argument.is_empty())));
        let parsed: IResult<&str, _> = all_consuming((key, take_till1(|c| c == ':'), argument)).parse(text);
        let (_, (key, tool, argument)) =
            parsed.map_err(|_| MappingError(format!("expected KEY=TOOL[:ARGUMENT], got \"{text}\"")))?;
        Ok(Self::new().with_spelled(key, tool, argument.unwrap_or("*")))
    }
}

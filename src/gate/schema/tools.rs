//! The tools that a request declared.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;

use serde_json::Value;

use super::{Schema, SchemaError, SchemaWatch, declarations, read_json};
use crate::gate::{Code, Issue, Issues, Judge, ToolName, Watch};
use crate::json::{Kind, Parser, Partial, clip};

/// The tools that calls are checked against. Clones share the compiled schemas, across threads too.
///
/// ```
/// use jsofar::{Predictor, Tools};
///
/// let tools: Tools = r#"{"book": {"properties": {"nights": {"type": "integer"}}}}"#.parse()?;
/// let mut predictor = Predictor::new().with_tools(tools);
/// predictor.start(0, "book")?;
/// predictor.push(0, r#"{"nights": "2"}"#)?;
/// assert_eq!(
///     predictor.finish(0).unwrap_err().to_string(),
///     r#"TYPE_MISMATCH in book at /nights: expected integer, got the string "2""#,
/// );
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Tools(Arc<BTreeMap<String, Option<Schema>>>);

impl Tools {
    /// Reads a `{name: schema}` map; the `tools` of OpenAI chat, Responses, Anthropic, Gemini or
    /// AG-UI; an MCP `tools/list` result; or a whole request body. A tool without a schema is
    /// declared and unchecked.
    ///
    /// # Errors
    ///
    /// If the shape is none of these, a schema is broken, or a name has two different schemas.
    pub fn new(declaration: &Value) -> Result<Self, SchemaError> {
        let mut schemas = BTreeMap::new();
        for (name, schema) in declarations::read(declaration)? {
            if schemas.get(&name).is_some_and(|earlier| *earlier != schema) {
                return Err(SchemaError::new("it is declared twice, with different schemas").in_tool(&name));
            }
            schemas.insert(name, schema);
        }
        let compile =
            |(name, schema): (String, Option<Value>)| match schema.as_ref().map(Schema::new).transpose() {
                Ok(schema) => Ok((name, schema)),
                Err(error) => Err(error.in_tool(&name)),
            };
        Ok(Self(Arc::new(schemas.into_iter().map(compile).collect::<Result<_, _>>()?)))
    }

    /// The tools' names, sorted.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The final verdict on one finished call that came by another way than a predictor or a reader.
    ///
    /// # Errors
    ///
    /// With every issue.
    pub fn check(&self, tool: &str, arguments: Partial<'_>) -> Result<(), Issues> {
        let issues = match arguments.kind() {
            _ if !arguments.is_complete() => vec![Issue::unfinished()],
            Kind::Object => self.judge(ToolName { namespace: None, name: tool }, arguments, false),
            other => vec![Issue::not_an_object(other)],
        };
        if issues.is_empty() {
            Ok(())
        } else {
            Err(issues.into_iter().map(|issue| issue.in_call(Some(tool))).collect())
        }
    }

    fn schema(&self, tool: &str) -> Result<Option<&Schema>, Box<Issue>> {
        self.0.get(tool).map(Option::as_ref).ok_or_else(|| {
            let known = if self.0.is_empty() {
                "none".to_owned()
            } else {
                self.names().take(100).collect::<Vec<_>>().join(", ")
            };
            Issue::new(
                Code::UnknownFunction,
                format!("there is no such tool; the tools are: {}", clip(&known, 400)),
            )
            .into()
        })
    }
}

impl FromStr for Tools {
    type Err = SchemaError;

    fn from_str(text: &str) -> Result<Self, SchemaError> {
        Self::new(&read_json(text)?)
    }
}

impl Judge for Tools {
    fn declares(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    fn watch(&self, tool: ToolName<'_>) -> Result<Option<Box<dyn Watch>>, Box<Issue>> {
        Ok(self.schema(tool.name)?.map(|schema| Box::new(schema.watch()) as Box<dyn Watch>))
    }

    fn judge(&self, tool: ToolName<'_>, arguments: Partial<'_>, blank: bool) -> Vec<Issue> {
        match self.schema(tool.name).map(|schema| schema.map(|schema| schema.check(arguments))) {
            Err(unknown) => vec![*unknown],
            Ok(Some(Err(issues))) if blank => {
                let needs: Vec<&str> = issues.iter().take(20).map(Issue::detail).collect();
                vec![
                    Issue::new(Code::EmptyArguments, format!("no arguments came: {}", needs.join("; ")))
                        .at(""),
                ]
            }
            Ok(Some(Err(issues))) => issues.to_vec(),
            Ok(_) => Vec::new(),
        }
    }
}

impl Watch for SchemaWatch {
    fn advance(&mut self, parser: &Parser) -> Option<&Issue> {
        self.update(parser)
    }
}

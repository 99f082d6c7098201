//! JSON Schema: the jsonschema crate for the final verdict, and our own rules for early ones.

mod declarations;
mod early;
mod integers;
mod old_forms;
mod pattern;
mod subschemas;
mod tools;
#[cfg(feature = "schemars")]
mod typed_tool;
mod validator;
mod violations;

use std::str::FromStr;
use std::sync::Arc;

use serde_json::Value;

pub use early::SchemaWatch;
pub use tools::Tools;
#[cfg(feature = "schemars")]
pub use typed_tool::Tool;

use super::code::Code;
use super::issue::{Issue, Issues};
use super::judge::{Judge, Judgement, ToolName, Watch};
use crate::json::{Document, Partial, Printable, TypeError};
use crate::options::Options;

/// A schema, or a declaration of tools, that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{}", .tool.as_ref().map_or_else(String::new, |tool| format!("tool \"{}\": ", Printable(tool))), Printable(.reason))]
pub struct SchemaError {
    tool: Option<String>,
    reason: String,
}

impl SchemaError {
    fn new(reason: impl Into<String>) -> Self {
        Self { tool: None, reason: reason.into() }
    }

    fn in_tool(self, name: &str) -> Self {
        Self { tool: Some(name.to_owned()), ..self }
    }
}

fn read_json(text: &str) -> Result<Value, SchemaError> {
    let document =
        text.parse::<Document>().map_err(|error| SchemaError::new(format!("not JSON: {error}")))?;
    Ok(document.value().to_value())
}

#[derive(Debug)]
struct Compiled {
    validator: validator::Validator,
    rules: Arc<early::Rules>,
}

/// A compiled JSON Schema: draft 2020-12 unless it says otherwise. Clones share it, across threads too.
///
/// A `$ref` never reaches the network or the disk.
///
/// ```
/// use jsofar::{Code, Parser, Schema};
///
/// let schema: Schema = r#"{"properties": {"unit": {"enum": ["celsius", "kelvin"]}}}"#.parse()?;
/// let (mut parser, mut watch) = (Parser::new(), schema.watch());
/// parser.push(r#"{"unit": "ce"#)?;
/// assert!(watch.update(&parser).is_none());
/// parser.push("n")?;
/// assert_eq!(watch.update(&parser).map(|issue| issue.code()), Some(Code::EnumMismatch));
///
/// parser.push(r#"ti"}"#)?;
/// assert_eq!(schema.check(parser.finish()?).unwrap_err()[0].path(), Some("/unit"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Schema {
    compiled: Arc<Compiled>,
    /// Whether a valid value can be read into the Rust type that the schema was made from.
    fits_the_type: fn(Partial<'_>) -> Result<(), TypeError>,
}

impl Schema {
    /// Compiles a schema.
    ///
    /// # Errors
    ///
    /// If it is no valid schema, or refers to another document.
    pub fn new(schema: &Value) -> Result<Self, SchemaError> {
        let mut schema = schema.clone();
        schema.as_object_mut().into_iter().for_each(old_forms::rewrite);
        schema.sort_all_objects();
        let rules = Arc::new(early::Rules::compile(&schema));
        let compiled = Arc::new(Compiled { validator: validator::Validator::new(schema)?, rules });
        Ok(Self { compiled, fits_the_type: |_| Ok(()) })
    }

    /// The final verdict on a finished value. Nothing is coerced.
    ///
    /// # Errors
    ///
    /// With its issues, up to a hundred. A value that is not complete is refused as cut off, and so is one beyond the
    /// default of [`Options::max_tree_bytes`], by that name.
    pub fn check(&self, value: Partial<'_>) -> Result<(), Issues> {
        self.check_within(value, Options::new()).map(drop)
    }

    fn check_within(&self, value: Partial<'_>, options: Options) -> Result<Option<Document>, Issues> {
        if !value.is_complete() {
            return Err(Issue::unfinished().into());
        }
        let (bytes, limit) = (value.tree_bytes(), options.max_tree_bytes);
        if bytes > limit {
            let detail = format!(
                "as a tree for the schema, the value is over the limit of {limit} bytes (max_tree_bytes)"
            );
            return Err(Issue::new(Code::LimitExceeded, detail).into());
        }
        let mut instance = value.to_value();
        instance.sort_all_objects();
        let compiled = &self.compiled.validator;
        let validator =
            compiled.for_value_of(bytes).map_err(|error| Issue::new(Code::ToolBroken, error.to_string()))?;
        if validator.is_valid(&instance) {
            let plain = integers::respelled(validator, value, instance, options).map_err(|issue| *issue)?;
            (self.fits_the_type)(plain.as_ref().map_or(value, Document::value))
                .map_err(|error| Issue::new(Code::TypeMismatch, error.message()).at(error.pointer()))?;
            return Ok(plain);
        }
        let errors = violations::can_be_listed(value).then(|| validator.iter_errors(&instance));
        Err(violations::issues(errors.into_iter().flatten(), &compiled.spellings).into_iter().collect())
    }

    /// A watch for early verdicts on one parser.
    pub fn watch(&self) -> SchemaWatch {
        SchemaWatch::new(Arc::clone(&self.compiled.rules))
    }
}

impl FromStr for Schema {
    type Err = SchemaError;

    fn from_str(text: &str) -> Result<Self, SchemaError> {
        Self::new(&read_json(text)?)
    }
}

/// The judge of an answer, which names no tool.
impl Judge for Schema {
    fn declares(&self, _: &str) -> bool {
        false
    }

    fn watch(&self, _: ToolName<'_>) -> Result<Option<Box<dyn Watch>>, Box<Issue>> {
        Ok(Some(Box::new(Self::watch(self))))
    }

    fn judge(&self, _: ToolName<'_>, value: Partial<'_>, _: bool, options: Options) -> Judgement {
        self.check_within(value, options).map_err(|issues| issues.to_vec())
    }
}

//! The tools that a request declared.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::str::FromStr;
use std::sync::Arc;

use serde_json::Value;

use super::declarations::{self, Declaration, Origin};
use super::{Schema, SchemaError, SchemaWatch, read_json};
use crate::gate::judge::Judgement;
use crate::gate::{Code, Issue, Judge, ToolName, Watch};
use crate::json::{Parser, Partial, clip};
use crate::options::Options;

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
///
/// A call may name a Responses `namespace` or an Anthropic `toolset_name`. One that fits no row here is
/// [`Code::UnknownFunction`].
///
/// | the call has | it is checked against |
/// | --- | --- |
/// | a namespace | the tool of that name in it |
/// | its own name as its namespace, as after a tool search | failing that, the tool of that name outside any namespace |
/// | no namespace | the tool of that name outside any namespace, or else the only tool of that name |
///
/// The enabled members of Anthropic's `computer` and `browser` toolsets are declared and unchecked. So are
/// the predefined functions of Gemini's `computerUse`, less the excluded ones; they differ by model, and those
/// of every model count. A function of your own takes the place of a predefined one of its name.
#[derive(Clone, Debug, Default)]
pub struct Tools(Arc<Catalog>);

#[derive(Clone, Debug, Default)]
struct Catalog {
    by_name: BTreeMap<String, Vec<Tool>>,
    broken: Vec<SchemaError>,
}

#[derive(Clone, Debug)]
struct Tool {
    namespace: Option<String>,
    schema: Result<Option<Schema>, SchemaError>,
}

impl Tools {
    /// Reads a map from names to schemas or to declarations; the `tools` of a provider or a framework;
    /// an MCP `tools/list` result; or a whole request body. A tool without a schema is declared and
    /// unchecked.
    ///
    /// A declaration that cannot be used costs only its own tool, whose calls are refused with
    /// [`Code::ToolBroken`]. [`broken`](Self::broken) lists them.
    ///
    /// # Errors
    ///
    /// If the shape is none of these, or no entry names a tool.
    pub fn new(declaration: &Value) -> Result<Self, SchemaError> {
        let declared = declarations::read(declaration)?;
        if let ([], [nameless, ..]) = (&declared.named[..], &declared.nameless[..]) {
            return Err(nameless.clone());
        }
        let mut catalog = Catalog { by_name: BTreeMap::new(), broken: declared.nameless };
        for Declaration { namespace, name, schema, .. } in one_for_each_tool(declared.named) {
            let compiled = schema.and_then(|schema| schema.as_ref().map(Schema::new).transpose());
            let schema = compiled.map_err(|error| error.in_tool(&name));
            if let Err(error) = &schema {
                catalog.broken.push(error.clone());
            }
            catalog.by_name.entry(name).or_default().push(Tool { namespace, schema });
        }
        Ok(Self(Arc::new(catalog)))
    }

    /// The declarations that cannot be used: one error for each, which names its tool if it has a name.
    pub fn broken(&self) -> &[SchemaError] {
        &self.0.broken
    }

    /// Adds a tool that is made from a Rust type, in place of any other of its name.
    #[cfg(feature = "schemars")]
    #[must_use]
    pub fn with<T>(mut self, tool: &super::Tool<T>) -> Self {
        let declared = Tool { namespace: None, schema: Ok(Some(tool.schema().clone())) };
        Arc::make_mut(&mut self.0).by_name.insert(tool.name().to_owned(), vec![declared]);
        self
    }

    fn schema(&self, called: ToolName<'_>) -> Result<Option<&Schema>, Box<Issue>> {
        let tool = self.find(called).ok_or_else(|| self.unknown(called))?;
        tool.schema.as_ref().map(Option::as_ref).map_err(|error| {
            let detail = format!("the call cannot be checked against {}", clip(&error.to_string(), 400));
            Issue::new(Code::ToolBroken, detail).into()
        })
    }

    fn find(&self, called: ToolName<'_>) -> Option<&Tool> {
        let tools = self.0.by_name.get(called.name)?;
        let within = |namespace| tools.iter().find(|tool| tool.namespace.as_deref() == namespace);
        within(called.namespace).or_else(|| match (called.namespace, &tools[..]) {
            (None, [only]) => Some(only),
            // Responses calls a function that tool search loaded in a namespace of the function's name.
            (Some(namespace), _) if namespace == called.name => within(None),
            _ => None,
        })
    }

    fn unknown(&self, called: ToolName<'_>) -> Issue {
        let problem = match called.namespace {
            Some(namespace) => format!("there is no such tool in the namespace \"{}\"", clip(namespace, 80)),
            None if self.declares(called.name) => {
                "several namespaces have this tool, and the call names none".to_owned()
            }
            None => "there is no such tool".to_owned(),
        };
        let qualified = self.0.by_name.iter().flat_map(|(name, tools)| {
            tools.iter().map(move |tool| {
                tool.namespace
                    .as_ref()
                    .map_or_else(|| name.clone(), |namespace| format!("{namespace}.{name}"))
            })
        });
        crate::gate::judge::unknown_tool(&problem, qualified)
    }
}

/// Settles the tools that are declared more than once, and sorts them by name.
fn one_for_each_tool(mut declarations: Vec<Declaration>) -> impl Iterator<Item = Declaration> {
    declarations.sort_by_key(|declaration| declaration.origin);
    let mut settled = BTreeMap::new();
    for later in declarations {
        let earlier = match settled.entry((later.name.clone(), later.namespace.clone())) {
            Entry::Occupied(earlier) => earlier.into_mut(),
            Entry::Vacant(first) => {
                first.insert(later);
                continue;
            }
        };
        if (earlier.origin, later.origin) == (Origin::Listed, Origin::Listed) {
            if earlier.schema != later.schema {
                earlier.schema = Err(SchemaError::new("it is declared twice, with different schemas"));
            }
        } else if later.origin == Origin::Listed || later.schema != Ok(None) {
            *earlier = later;
        }
    }
    settled.into_values()
}

impl FromStr for Tools {
    type Err = SchemaError;

    fn from_str(text: &str) -> Result<Self, SchemaError> {
        Self::new(&read_json(text)?)
    }
}

impl Judge for Tools {
    fn declares(&self, name: &str) -> bool {
        self.0.by_name.contains_key(name)
    }

    fn watch(&self, tool: ToolName<'_>) -> Result<Option<Box<dyn Watch>>, Box<Issue>> {
        Ok(self.schema(tool)?.map(|schema| Box::new(schema.watch()) as Box<dyn Watch>))
    }

    fn judge(&self, tool: ToolName<'_>, arguments: Partial<'_>, blank: bool, options: Options) -> Judgement {
        let Some(schema) = self.schema(tool).map_err(|unusable| vec![*unusable])? else { return Ok(None) };
        schema.check_within(arguments, options).map_err(|issues| {
            if !blank {
                return issues.to_vec();
            }
            let needs: Vec<&str> = issues.iter().take(20).map(Issue::detail).collect();
            vec![Issue::new(Code::EmptyArguments, format!("no arguments came: {}", needs.join("; "))).at("")]
        })
    }
}

impl Watch for SchemaWatch {
    fn advance(&mut self, parser: &Parser) -> Option<&Issue> {
        self.update(parser)
    }

    fn boxed_clone(&self) -> Box<dyn Watch> {
        Box::new(self.clone())
    }
}

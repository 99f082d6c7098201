//! A tool whose schema is made from a Rust type.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Schema, SchemaError, Tools};
use crate::json::{Complete, Document, Partial, SoFar};
use crate::options::Options;

/// A tool whose arguments are the struct `T`. The struct gives its declaration for the request, a preview
/// while a call streams, and the arguments at the end. A call is ready only if it deserializes.
///
/// ```
/// use jsofar::{Complete, Predictor, Tool};
///
/// /// Writes a file.
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Write { path: Complete<String>, content: String }
///
/// let write = Tool::<Write>::new("write")?;
/// let mut predictor = Predictor::new().with_tools((&write).into());
/// predictor.start(0, "write")?;
/// predictor.push(0, r#"{"content": "Hello", "path": "src/ma"#)?;
/// let shown = write.preview(predictor.state().get("write").unwrap()).unwrap();
/// assert_eq!((shown.content.as_str(), shown.path.get()), ("Hello", None));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Tool<T> {
    name: String,
    pub(crate) description: Option<Value>,
    pub(crate) parameters: Value,
    schema: Schema,
    arguments: PhantomData<fn() -> T>,
}

impl<T: JsonSchema + DeserializeOwned> Tool<T> {
    /// A tool of this name. The struct's doc comment is its description.
    ///
    /// # Errors
    ///
    /// If `T` is not read from an object, or its schema is broken, as by an invalid `pattern`.
    pub fn new(name: impl Into<String>) -> Result<Self, SchemaError> {
        let name = name.into();
        // Several providers take no `$schema`, and follow `$ref` badly.
        let settings = SchemaSettings::draft2020_12().with(|settings| {
            (settings.meta_schema, settings.inline_subschemas) = (None, true);
        });
        let mut parameters = settings.into_generator().into_root_schema_for::<T>();
        if *parameters.ensure_object().entry("type").or_insert("object".into()) != "object" {
            return Err(SchemaError::new("a tool's arguments must be an object").in_tool(&name));
        }
        parameters.remove("title");
        let description = parameters.remove("description");
        let schema = Schema::new(parameters.as_value()).map_err(|error| error.in_tool(&name))?;
        let schema = Schema { fits_the_type: |value| T::deserialize(value).map(drop), ..schema };
        Ok(Self { name, description, parameters: parameters.into(), schema, arguments: PhantomData })
    }

    /// Reads a call's arguments so far, to show but never to run. It costs their size, so call it once for
    /// each frame that you draw.
    ///
    /// A string, list or map that has not begun is empty, since it can only grow from there. A number, a
    /// boolean or an enum has no such value, so a struct is left out until it has those, unless they are an
    /// `Option` or a [`Complete`]. `None` says that `T` itself is left out, or that a finished value does not fit.
    pub fn preview(&self, so_far: Partial<'_>) -> Option<T> {
        so_far.preview().ok().flatten()
    }

    /// Holds a whole value to the schema, since the reader that it comes from may not have had this tool.
    pub(crate) fn read(&self, whole: Partial<'_>) -> Option<T> {
        let respelled = self.schema.check_within(whole, Options::widest().max_tree_bytes(usize::MAX)).ok()?;
        T::deserialize(respelled.as_ref().map_or(whole, Document::value)).ok()
    }
}

impl<T> Tool<T> {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn schema(&self) -> &Schema {
        &self.schema
    }
}

impl<T> From<&Tool<T>> for Tools {
    fn from(tool: &Tool<T>) -> Self {
        Self::default().with(tool)
    }
}

impl<T> fmt::Debug for Tool<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tool").field("name", &self.name).field("parameters", &self.parameters).finish()
    }
}

/// A wrapper changes only when a value shows, so the model sees the plain type.
macro_rules! has_the_schema_of_its_value {
    ($($wrapper:ident)*) => {$(
        impl<T: JsonSchema> JsonSchema for $wrapper<T> {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                T::schema_name()
            }

            fn schema_id() -> Cow<'static, str> {
                format!("jsofar::{}<{}>", stringify!($wrapper), T::schema_id()).into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> schemars::Schema {
                generator.subschema_for::<T>()
            }
        }
    )*};
}

has_the_schema_of_its_value!(Complete SoFar);

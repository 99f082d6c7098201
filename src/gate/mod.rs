//! Whether a call may run: the issues that say why not, and the checks against declared tools.

mod code;
mod issue;
mod judge;
#[cfg(feature = "schema")]
mod schema;

pub use code::{Cause, Code};
pub use issue::{Issue, Issues};
#[cfg(feature = "schema")]
pub use schema::{Schema, SchemaError, SchemaWatch, Tools};

pub(crate) use code::named;
pub(crate) use judge::{Judge, ToolName, ToolNames, Watch};

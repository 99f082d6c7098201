//! A turn and its tools' results, as the next request needs them.

#[cfg(feature = "schemars")]
mod declaration;
mod history;
mod results;

pub use results::{Questions, ToolResult};

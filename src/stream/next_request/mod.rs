//! A turn and its tools' results, as the next request needs them.

mod history;
mod results;

pub use results::{Questions, ToolResult};

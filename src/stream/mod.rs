//! The raw bytes of a provider's response: `framing` cuts them into events, a `dialect` decodes
//! each, and `assembly` puts them together into a `turn`.

mod assembly;
mod dialect;
mod framing;
mod reader;
mod turn;

pub use reader::Reader;
pub use turn::{CallStatus, Dialect, Finish, Step, StepKind, ToolCall, Turn, Usage};

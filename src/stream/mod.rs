//! The raw bytes of a provider's response: `framing` cuts them into events, a `dialect` decodes
//! each, and `assembly` puts them together into a `turn`.

mod assembly;
mod dialect;
mod framing;
mod reader;
mod turn;
mod unknown_call;

pub use reader::Reader;
pub use turn::{Dialect, FinishReason, Step, StepKind, ToolCall, Turn, Usage};
pub use unknown_call::UnknownCall;

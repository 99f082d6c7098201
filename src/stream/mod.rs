//! The raw bytes of a provider's response, on their way to a `turn`.
//!
//! `framing` cuts the bytes into payloads. The `decoder` gives each `payload` to a `dialect`, which
//! says what it holds as `event`s. The `assembly` applies every rule to those.

mod assembly;
mod checksum;
mod decoder;
mod dialect;
mod event;
mod framing;
mod payload;
mod reader;
mod resumption;
mod template;
mod turn;
mod unknown_call;

pub use dialect::{Dialect, UnknownDialect};
pub use reader::Reader;
pub use resumption::ResumePoint;
pub use turn::{Answer, Step, StepKind, ToolCall, ToolResult, Turn, Usage};
pub use unknown_call::UnknownCall;

pub(crate) use turn::failure_json;

//! The raw bytes of a provider's response, on their way to a `turn`.
//!
//! `framing` cuts the bytes into payloads. The `decoder` gives each `payload` to a `dialect`, which
//! says what it holds as `event`s. The `assembly` applies every rule to those.

// Lowest layer first. Each imports only from those above it here, which a test checks.
mod checksum;

mod unknown_call;

mod payload;

mod framing;

mod dialect_name;

mod turn;

mod event;

mod dialect;

mod envelope;

mod next_request;

mod template;

mod decoder;

mod resumption;

mod assembly;

mod pipeline;

mod reader;

mod guard;

mod runs;

pub use dialect_name::{Dialect, UnknownDialect};
pub use guard::Guard;
pub use next_request::{Questions, ToolResult};
pub use reader::Reader;
pub use resumption::ResumePoint;
pub use runs::Runs;
pub use turn::{Answer, Step, StepKind, Turn, Usage};
pub use unknown_call::UnknownCall;

pub(crate) use assembly::{Growth, Outlook};
pub(crate) use turn::failure_json;

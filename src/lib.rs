//! A model writes a tool call's arguments a few bytes at a time. jsofar gives you a value after each
//! delta that is never taken back, turns it into predicted UI state, and says at the end whether the
//! call is whole and valid.
//!
//! ```
//! let mut parser = jsofar::Parser::new();
//! parser.push(r#"{"task": "wri"#)?;
//! assert_eq!(parser.value().unwrap().to_string(), r#"{"task":"wri"}"#);
//! assert_eq!(parser.finish().unwrap_err().kind(), jsofar::ErrorKind::CutOff);
//! # Ok::<(), jsofar::Error>(())
//! ```
//!
//! # Three ways in
//!
//! Each is made with `new` or `with_options`, fed with `push`, and ended with `finish`.
//!
//! | you have | use | so far | at the end |
//! | --- | --- | --- | --- |
//! | the deltas of one JSON text | [`Parser`] | [`Partial`], [`Change`]s, a [`Mirror`] | a strict value or an [`Error`] |
//! | calls from a client library | [`Predictor`] | [`State`] | [`Committed`] or [`Issues`] |
//! | a provider's response, or a framework's stream | [`Reader`] | [`State`], a [`Turn`] | each [`ToolCall`], ready or refused |
//!
//! [`Patcher`], [`AgUi`], [`StepLog`] and [`TurnEvents`] turn that progress into events for a UI.
//!
//! # Promises
//!
//! 1. Nothing is taken back: each value is a [prefix](check_prefix) of the next.
//! 2. Everything certain is shown.
//! 3. How the bytes are cut does not matter.
//! 4. An error comes with the first impossible byte.
//! 5. Finishing never repairs.
//! 6. Keys keep their order, and numbers their digits.
//! 7. A delta costs its own length.
//!
//! # Features
//!
//! | feature | brings |
//! | --- | --- |
//! | `reader`, the default | `Reader` and the encoders; without it, there are `Parser` and `Predictor` |
//! | `schema` | `Tools` and `Schema`: JSON Schema in the gate, with early verdicts |
//! | `schemars` | `Tool`: one struct as a tool's declaration, preview and arguments |
//! | `futures` | `EventStream`: a `Stream` of bytes as a `Stream` of events |
//! | `testing` | generated input and a checker, for your own tests and fuzz targets |
//! | `cli` | the `jsofar` binary |
//! | `serve` | `jsofar serve`, and the `serve` module with its hooks |

#![cfg_attr(
    not(feature = "reader"),
    allow(dead_code, unused_imports, unused_macros, reason = "the reader uses them")
)]

// Lowest layer first. Each imports only from those above it here, which a test checks.
mod options;

mod journal;

mod json;

mod gate;

mod predict;

#[cfg(feature = "reader")]
mod stream;

#[cfg(feature = "reader")]
mod ui;

#[cfg(feature = "testing")]
pub mod testing;

#[cfg(feature = "serve")]
pub mod serve;

#[cfg(feature = "schemars")]
pub use gate::Tool;
pub use gate::{Cause, Code, FinishReason, Issue, Issues};
#[cfg(feature = "schema")]
pub use gate::{Schema, SchemaError, SchemaWatch, Tools};
pub use json::{
    Change, Changes, Complete, Document, Elements, Entries, Error, ErrorKind, Kind, Leniency, LeniencyKind,
    Mark, Mirror, NotAPrefix, Parser, Partial, Path, Segment, SoFar, TypeError, check_prefix, parse_partial,
};
pub use options::{DuplicateKeys, Options};
pub use predict::{
    CallKey, CallStatus, Committed, KeyStatus, KeyUpdate, Mapping, MappingError, Pending, PredictError,
    Predictor, State, StateError, StateMark, ToolCall, Update,
};
#[cfg(feature = "reader")]
pub use stream::{
    Answer, Dialect, Guard, Reader, ResumePoint, Step, StepKind, ToolResult, Turn, UnknownCall,
    UnknownDialect, Usage,
};
#[cfg(feature = "reader")]
#[doc(hidden)]
pub use stream::{Questions, Runs};
#[cfg(feature = "futures")]
pub use ui::EventStream;
#[cfg(feature = "reader")]
pub use ui::{
    AgUi, AgUiEvent, Encoder, PatchOp, Patcher, PredictState, StatePace, StepEvent, StepLog, TurnEvent,
    TurnEvents,
};

/// Runs the manual's examples as doctests.
#[cfg(all(doctest, feature = "serve", feature = "schemars", feature = "testing"))]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/guides/agent-loop.md")]
#[doc = include_str!("../docs/guides/frameworks.md")]
#[doc = include_str!("../docs/guides/json-answer.md")]
#[doc = include_str!("../docs/guides/json-text.md")]
#[doc = include_str!("../docs/guides/show-a-call.md")]
#[doc = include_str!("../docs/guides/testing.md")]
#[doc = include_str!("../docs/reference/cli.md")]
#[doc = include_str!("../docs/reference/endings.md")]
#[doc = include_str!("../docs/reference/events.md")]
#[doc = include_str!("../docs/reference/framework-streams.md")]
#[doc = include_str!("../docs/reference/gateway.md")]
#[doc = include_str!("../docs/reference/guard.md")]
#[doc = include_str!("../docs/reference/javascript.md")]
#[doc = include_str!("../docs/reference/limits-and-errors.md")]
#[doc = include_str!("../docs/reference/migrating.md")]
#[doc = include_str!("../docs/reference/parser.md")]
#[doc = include_str!("../docs/reference/promises.md")]
#[doc = include_str!("../docs/reference/python.md")]
#[doc = include_str!("../docs/reference/state.md")]
#[doc = include_str!("../docs/reference/streams.md")]
#[doc = include_str!("../docs/reference/tools.md")]
#[doc = include_str!("../docs/troubleshooting.md")]
mod manual {}

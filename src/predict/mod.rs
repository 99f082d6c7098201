//! Calls that start, grow and end, and the state that they predict.
//!
//! `drafts` parses each call, lays it over the state, and moves a `tool_call` through its life. The
//! `predictor` and a stream's assembly both drive it, and keep the calls' texts themselves.

mod arguments;
mod draft;
mod drafts;
mod key_table;
mod mapping;
mod predictor;
mod state;
mod tool_call;

pub use drafts::Pending;
pub use mapping::{Mapping, MappingError};
pub use predictor::{CallKey, Committed, PredictError, Predictor};
pub use state::{KeyStatus, KeyUpdate, State, StateError, StateMark, Update};
pub use tool_call::{CallStatus, ToolCall};

pub(crate) use arguments::Checked;
pub(crate) use draft::Draft;
pub(crate) use drafts::Drafts;
pub(crate) use tool_call::Whole;

//! Calls that start, grow and end, and the state that they predict.

mod arguments;
mod call;
mod calls;
mod key_table;
mod mapping;
mod predictor;
mod state;

pub use call::{Call, CallStatus, Committed};
pub use calls::CallKey;
pub use mapping::{Mapping, MappingError};
pub use predictor::{PredictError, Predictor};
pub use state::{KeyStatus, KeyUpdate, State, StateError, StateMark, Update};

pub(crate) use arguments::is_blank;

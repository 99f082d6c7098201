//! JSON so far.

mod gate;
mod journal;
mod json;
mod options;
mod predict;
mod stream;
mod ui;

pub use stream::{CallStatus, Dialect, Finish, Reader, Step, StepKind, ToolCall, Turn, Usage};

pub use gate::{Cause, Code, Issue, Issues};
pub use predict::{
    Call, CallKey, Committed, KeyStatus, KeyUpdate, Mapping, MappingError, PredictError, Predictor, State,
    StateError, StateMark, Update,
};

#[cfg(feature = "schema")]
pub use gate::{Schema, SchemaError, SchemaWatch, Tools};
pub use json::{
    Change, Changes, Document, Elements, Entries, Error, ErrorKind, Kind, Leniency, LeniencyKind, Mark,
    Mirror, NotAPrefix, Parser, Partial, Path, Segment, TypeError, check_prefix, parse_partial,
};
pub use options::{DuplicateKeys, Options};
#[cfg(feature = "futures")]
pub use ui::EventStream;
pub use ui::{
    AgUi, AgUiEvent, Encoder, PatchOp, Patcher, StepEvent, StepLog, TurnEvent, TurnEvents, UnknownCall,
};

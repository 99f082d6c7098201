//! What a UI is sent. Each encoder follows a reader and remembers how far it has got, so several can
//! follow one reader, each at its own pace.

mod agui;
mod encoder;
#[cfg(feature = "futures")]
mod event_stream;
mod pace;
mod patch;
mod step_event;
mod step_log;
mod turn_events;

pub use agui::{AgUi, AgUiEvent, PredictState};
pub use encoder::Encoder;
#[cfg(feature = "futures")]
pub use event_stream::EventStream;
pub use pace::StatePace;
pub use patch::{PatchOp, Patcher};
pub use step_event::StepEvent;
pub use step_log::StepLog;
pub use turn_events::{TurnEvent, TurnEvents};

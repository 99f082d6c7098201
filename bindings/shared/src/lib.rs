//! The settings and records that the Python and JavaScript packages exchange with the core, as JSON.

mod failure;
mod next_request;
mod records;
mod settings;
mod validation;

pub use failure::Failure;
pub use next_request::{history, questions, tool_results};
pub use records::{call_record, event_records, issue_record, issue_records, turn_record};
pub use settings::{Limits, Settings};
pub use validation::Validation;

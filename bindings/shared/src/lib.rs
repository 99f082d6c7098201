//! The settings and records that the Python and JavaScript packages exchange with the core, as JSON.

mod failure;
mod records;
mod settings;
mod validation;

pub use failure::Failure;
pub use records::{event_records, history, issue_record, issue_records, tool_results, turn_record};
pub use settings::{Limits, Settings};
pub use validation::{Validation, refuse};

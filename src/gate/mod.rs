//! Whether a call may run: how its response ended, the rule of release, the checks against declared
//! tools, and the issues that say why not.

mod checks;
mod code;
mod ending;
mod failure;
mod found;
mod issue;
mod judge;
mod reason;
mod release;
#[cfg(feature = "schema")]
mod schema;

pub use code::{Cause, Code};
pub use issue::{Issue, Issues};
pub use reason::FinishReason;
#[cfg(feature = "schemars")]
pub use schema::Tool;
#[cfg(feature = "schema")]
pub use schema::{Schema, SchemaError, SchemaWatch, Tools};

pub(crate) use checks::{Checks, Validator};
pub(crate) use code::named;
pub(crate) use ending::{Ending, Stop};
pub(crate) use failure::Failure;
pub(crate) use judge::{Judge, ToolName, Watch};
pub(crate) use reason::{Meaning, Reason};
pub(crate) use release::{
    ARGUMENTS_ASTRAY, Closure, CutRisk, Evidence, Loss, NoArguments, Order, Text, release,
};
#[cfg(feature = "reader")]
pub(crate) use release::{TextEnd, free_text_is_over};

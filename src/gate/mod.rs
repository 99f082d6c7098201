//! Whether a call may run: the issues that say why not, and the checks against declared tools.

mod code;
mod issue;
mod judge;

pub use code::{Cause, Code};
pub use issue::{Issue, Issues};

pub(crate) use code::named;
pub(crate) use judge::{Judge, Watch};

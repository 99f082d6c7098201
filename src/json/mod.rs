//! One JSON text, a delta at a time. Nothing here knows about models.

mod agreement;
mod changes;
mod document;
mod error;
mod integers;
mod members;
mod mirror;
mod parser;
mod partial;
mod path;
mod prefix;
mod progress;
mod raw_object;
mod tape;
mod typed;
mod write;

pub use changes::{Change, Changes, Mark};
pub use document::{Document, parse_partial};
pub use error::{Error, ErrorKind};
pub use mirror::Mirror;
pub use parser::{Leniency, LeniencyKind, Parser};
pub use partial::{Elements, Entries, Partial};
pub use path::{Path, Segment};
pub use prefix::{NotAPrefix, check_prefix};
pub use tape::Kind;
pub use typed::{Complete, SoFar, TypeError};

pub(crate) use agreement::agrees_with_serde_json;
pub(crate) use changes::Moment;
pub(crate) use error::{Printable, clip};
#[cfg(feature = "schema")]
pub(crate) use integers::plain_digits;
#[cfg(feature = "schema")]
pub(crate) use members::cheap_key_hash;
#[cfg(feature = "schema")]
pub(crate) use parser::{Milestone, short_word};
pub(crate) use parser::{plain_run, push_piece, unescape};
pub(crate) use path::{pointer_tokens, push_pointer_key};
pub(crate) use prefix::first_taken_back;
pub(crate) use raw_object::{Raw, RawObject, object, raw};
pub(crate) use tape::NodeId;
pub(crate) use write::{write_escaped, write_object, write_string, write_value};

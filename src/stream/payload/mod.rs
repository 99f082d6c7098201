//! One payload's JSON, checked and indexed in one pass, and read only as far as a dialect asks.
//!
//! serde_json alone takes longer for an event than everything else that happens to it. It also
//! refuses half of a surrogate pair, which a delta may end in.

mod field;
mod index;
mod piece;

pub(super) use field::{Field, Items, Label, Shape, WrongShape};
pub(super) use index::{Index, Unindexed, string_end};
pub(super) use piece::{Piece, Seam, Stitcher};

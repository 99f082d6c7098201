#![allow(dead_code, reason = "each test crate uses a part")]

pub mod client;
pub mod generate;
pub mod patch_promises;
pub mod promises;
#[cfg(feature = "schema")]
pub mod schemas;
pub mod stream_promises;
pub mod typed_promises;
pub mod wire;

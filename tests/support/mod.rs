#![allow(dead_code, reason = "each test crate uses a part")]

pub mod generate;
pub mod promises;
pub mod stream_promises;
pub mod wire;

#![allow(dead_code, reason = "each bench uses a part")]

pub mod awkward;
pub mod cases;
pub mod contenders;
pub mod peers;
pub mod timing;
pub mod workloads;

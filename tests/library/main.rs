//! The library, through its public API.

#[path = "../support/mod.rs"]
mod support;

mod any_stream;
#[cfg(feature = "schema")]
mod declarations;
mod depth;
mod dialects;
mod doubts;
#[cfg(feature = "schema")]
mod early;
mod encoders;
mod fail_closed;
mod framing;
#[cfg(feature = "schema")]
mod gate;
mod joining;
mod layers;
mod parser;
mod patches;
mod predictor;
mod promises;
mod routing;
mod typed;
mod view;

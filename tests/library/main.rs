//! The library, through its public API.

#[path = "../support/mod.rs"]
mod support;

mod answers;
mod any_stream;
mod completeness;
#[cfg(feature = "schema")]
mod declarations;
mod declining;
mod depth;
mod dialects;
mod doubts;
#[cfg(feature = "schema")]
mod early;
mod early_release;
mod encoders;
mod endings;
mod fail_closed;
mod frameworks;
mod framing;
#[cfg(feature = "schema")]
mod gate;
mod history;
mod joining;
mod kit;
mod layers;
mod next_request;
mod parser;
mod patches;
mod predictor;
mod promises;
mod providers;
mod resuming;
mod routing;
mod typed;
mod view;

//! The library, through its public API.

#[path = "../support/mod.rs"]
mod support;

mod answers;
mod any_stream;
mod cases;
mod completeness;
#[cfg(feature = "schema")]
mod declarations;
mod declining;
mod dialects;
mod displaced;
#[cfg(feature = "schema")]
mod early;
mod early_release;
mod encoders;
mod endings;
mod failures;
mod frameworks;
mod framing;
mod free_text;
#[cfg(feature = "schema")]
mod gate;
mod guard;
mod history;
#[cfg(feature = "schema")]
mod integers;
mod joining;
mod kit;
mod layers;
mod limits;
mod manual;
mod parser;
mod patches;
mod pending;
mod predict_state;
mod predictor;
mod promises;
#[cfg(feature = "schema")]
mod real_schemas;
mod resuming;
mod routing;
mod runs;
mod typed;
#[cfg(feature = "schemars")]
mod typed_tools;
mod view;

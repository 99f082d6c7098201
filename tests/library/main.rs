//! The library, through its public API.

#[path = "../support/mod.rs"]
mod support;

mod any_stream;
mod dialects;
mod framing;
mod joining;
mod parser;
mod predictor;
mod promises;
mod routing;
mod view;

//! The library, through its public API.

#[path = "../support/mod.rs"]
mod support;

mod parser;
mod predictor;
mod promises;
mod view;

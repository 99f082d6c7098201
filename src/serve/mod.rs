//! The gateway behind `jsofar serve`, to run from your own binary with your own hooks.
//!
//! It keeps no state between requests, and uses only this crate's public API. It reads no environment
//! variable, so give [`Config`] the upstream's key and any token.
//!
//! ```no_run
//! use jsofar::serve::{Config, Gateway, Hook, HookError, Hooks, RequestContext};
//!
//! struct Terse;
//!
//! impl Hook for Terse {
//!     fn is_stream_safe(&self) -> bool {
//!         true
//!     }
//!
//!     fn on_request(&self, request: &mut RequestContext) -> Result<(), HookError> {
//!         request.messages_mut().insert(0, serde_json::json!({"role": "system", "content": "Be brief."}));
//!         Ok(())
//!     }
//! }
//!
//! # async fn run() -> Result<(), jsofar::serve::ServeError> {
//! let config = Config::new().upstream("http://127.0.0.1:8080/v1").hooks(Hooks::new().with(Terse));
//! Gateway::bind(config).await?.run().await
//! # }
//! ```

mod access;
mod agui;
mod agui_input;
mod carried;
mod chat;
mod config;
mod connections;
mod fixtures;
mod gateway;
mod holding;
mod hooks;
mod model;
mod models;
mod page;
mod refusal;
mod upstream;

pub use config::{Config, ServeError};
pub use gateway::Gateway;
pub use hooks::{Hook, HookError, Hooks, RequestContext, ResponseContext, RetryInvalid};

//! The gateway over real loopback sockets, against a stand-in upstream.

#![cfg(feature = "serve")]

#[path = "../support/mod.rs"]
mod support;

mod access;
mod agui;
mod chat;
mod connections;
mod harness;
mod hooks;
mod timeouts;

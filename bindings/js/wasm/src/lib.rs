//! The core as WebAssembly. UTF-16 comes in and operations go out, each through a buffer in the module's
//! memory, since a call that passes strings costs more than parsing a delta.

mod exports;
mod handles;
mod input;
mod operations;
#[cfg(feature = "parser")]
mod parser;
#[cfg(feature = "reader")]
mod session;

//! The core as WebAssembly. Bytes come in and operations go out, each through a buffer in the module's
//! memory, since a call that passes strings costs more than reading an event.

mod exports;
mod guard;
mod handles;
mod operations;
mod predict_state;
mod protocol {
    include!(concat!(env!("OUT_DIR"), "/protocol.rs"));
}
mod session;

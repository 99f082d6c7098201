//! The native half of `jsofar/guard`.

use jsofar::{Guard, PredictError};
use jsofar_bindings::Failure;

use crate::protocol::Command;
use crate::session::{as_text, unknown_command};

/// Replies with the number of bytes that may pass, and the refusal or `null`. Most often just as many may pass
/// as have come, and that needs no reply.
pub fn run_on_guard(guard: &mut Guard, command: Command, payload: &[u8]) -> Result<String, Failure> {
    let passed = match command {
        Command::Push => guard.push(payload),
        Command::Finish => guard.finish(),
        Command::Fail => {
            guard.fail(as_text(payload)?);
            0
        }
        _ => return Err(unknown_command()),
    };
    Ok(match guard.refusal() {
        None if passed == payload.len() => String::new(),
        None => format!("[{passed},null]"),
        Some(issues) => {
            format!("[{passed},{}]", Failure::from(PredictError::Refused(issues.clone())).to_json())
        }
    })
}

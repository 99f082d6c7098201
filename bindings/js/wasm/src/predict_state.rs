//! The native half of `predictState`.

use std::borrow::Cow;

use jsofar::PredictState;
use jsofar_bindings::Failure;

use crate::protocol::Command;
use crate::session::unknown_command;

/// Replies with the events to pass on, among which `null` stands for the one that was pushed.
pub fn run_on_predict_state(
    step: &mut PredictState,
    command: Command,
    json: &str,
) -> Result<String, Failure> {
    let events = match command {
        Command::Start => return Ok(step.set_input(json).map(|()| String::new())?),
        Command::PushEvent => {
            let spell = |event| if let Cow::Owned(event) = event { event } else { "null".to_owned() };
            step.push(json).into_iter().map(spell).collect()
        }
        Command::Flush => step.flush(),
        Command::Finish => step.finish(),
        _ => return Err(unknown_command()),
    };
    Ok(format!("[{}]", events.join(",")))
}

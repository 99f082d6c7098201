//! Whether a call is released: the manual's table, as one pure function.

use super::builder::Text;
use super::draft::{Closure, Draft, Loss};
use super::ending::Ending;
use crate::gate::{Code, Issue};
use crate::stream::event::{Caveat, NoArguments};

/// What the model wrote after a call, from the least sign that it had moved on to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sequel {
    Nothing,
    /// Text, thinking, or calls that took turns.
    OtherSteps,
    /// Later calls, of which the last is `{}`. All may be placeholders whose arguments were to come.
    Placeholders,
    LaterCall,
}

/// `Ok` says that the text is all that the model meant to write, so that it stands or falls by itself.
pub(super) fn release(call: &Draft, text: Text, sequel: Sequel, ending: &Ending) -> Result<(), Issue> {
    let closed_itself = call.closure == Closure::ByOwnEvent;
    let moved_on = sequel >= Sequel::Placeholders;
    // A server may close the call that its limit or its filter has just cut.
    let is_at_the_cut = sequel == Sequel::Nothing && matches!(ending, Ending::Stopped(..));
    let meaning = match text {
        Text::Blank if closed_itself && call.no_arguments == NoArguments::Stated => Text::EmptyObject,
        text => text,
    };
    let is_over = match (meaning, call.caveat) {
        // The parser refuses it, and names the place.
        (Text::CutOrMalformed, _) => true,
        (_, Caveat::MarkedIncomplete) => false,
        (_, Caveat::MarkedInProgress) if !ending.is_normal() && !moved_on => false,
        (_, Caveat::ClosedByServer) if is_at_the_cut => false,
        (Text::Whole, _) => call.closure != Closure::Open || moved_on,
        (Text::EmptyObject, _) => {
            ending.is_normal() || (closed_itself && !is_at_the_cut) || sequel == Sequel::LaterCall
        }
        (Text::Blank, _) => *ending == Ending::Clean || (closed_itself && moved_on),
    };
    let may_lack_a_part = match call.loss {
        Loss::None => false,
        Loss::AfterItsEnd => !closed_itself && matches!(text, Text::Blank | Text::EmptyObject),
        Loss::WhileOpen => true,
    };
    match (&call.fault, text) {
        (Some(fault), _) => Err(fault.clone()),
        _ if may_lack_a_part => {
            Err(Issue::new(Code::EventUnreadable, "a lost event may have held part of the arguments"))
        }
        (_, Text::Blank) if !is_over => {
            Err(ending.cut_off(Code::ArgumentsNotJson, "before any arguments came").at(""))
        }
        (_, Text::CutOrMalformed) => Ok(()),
        _ => match ending.disownment() {
            None if is_over => Ok(()),
            None => Err(ending.cut_off(Code::StreamIncomplete, "before the arguments were known to be over")),
            Some(disownment) => Err(disownment),
        },
    }
}

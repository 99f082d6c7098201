//! Whether a call is released: the manual's rules, as one pure function for every way in.

use super::code::Code;
use super::ending::Ending;
use super::issue::Issue;
use super::reason::Meaning;

/// Why a call without arguments is in doubt beside a text that names no tool.
pub(crate) const ARGUMENTS_ASTRAY: &str = "it has no arguments, while others came that may be its own";

const USE_THE_GUARD: &str =
    "the guard judges the provider's own bytes (jsofar.guard in Python, jsofar/guard in JavaScript)";

/// What the wire has said of a call, beside its name and its text.
#[derive(Clone, Debug, Default)]
pub(crate) struct Evidence {
    pub closure: Closure,
    pub cut_risk: CutRisk,
    pub no_arguments: NoArguments,
    pub loss: Loss,
    /// The first reason to refuse it that its text does not show.
    pub fault: Option<Issue>,
    /// A framework's reason not to run it. A fault of the text says more, and comes first.
    pub objection: Option<Issue>,
}

impl Evidence {
    /// Refuses a call whose events could be read in more than one way.
    pub fn doubt(&mut self, detail: impl Into<String>) {
        self.fault.get_or_insert_with(|| Issue::new(Code::CallAmbiguous, detail));
    }

    pub fn note_lost_proof(&mut self, what: &str) {
        let detail = format!("the framework has lost {what}, so the call may be cut off; {USE_THE_GUARD}");
        self.objection.get_or_insert_with(|| Issue::new(Code::StreamIncomplete, detail));
    }

    pub fn note_a_lost_event(&mut self) {
        let is_open = self.closure == Closure::Open;
        self.loss = self.loss.max(if is_open { Loss::WhileOpen } else { Loss::AfterItsEnd });
    }
}

/// What says that a call's arguments are over. A further fragment takes it back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Closure {
    #[default]
    Open,
    /// A finish reason, or the response's last event.
    ByResponse,
    ByOwnEvent,
}

/// Why a call may have been cut although its text looks whole, from the least reason to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum CutRisk {
    #[default]
    None,
    /// The model did not write the closing brackets itself.
    ClosedByServer,
    /// A framework may have written them, and does not say.
    ClosedByFramework,
    MarkedInProgress,
    MarkedIncomplete,
}

/// What a call with no argument text has said about that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum NoArguments {
    #[default]
    Unsaid,
    /// It began as every call does, with none so far.
    SoFar,
    /// Leaving them out is how the dialect spells `{}`.
    Stated,
}

/// Whether an event has been lost since the call began, or since its final text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Loss {
    #[default]
    None,
    AfterItsEnd,
    WhileOpen,
}

/// What a call's text would mean if it ended here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Text {
    /// Empty, blank or `null`.
    Blank,
    EmptyObject,
    Whole,
    CutOrMalformed,
}

impl Text {
    pub fn has_no_arguments(self) -> bool {
        matches!(self, Self::Blank | Self::EmptyObject)
    }
}

/// What the model wrote after a call, from the least sign that it had moved on to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum FollowedBy {
    Nothing,
    /// Text, thinking, or calls that took turns.
    OtherSteps,
    /// Later calls, of which the last is `{}`. All may be placeholders whose arguments were to come.
    Placeholders,
    LaterCall,
}

/// In what order a response's calls have had their fragments. Calls and other steps are known by
/// numbers that rise.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Order {
    latest: usize,
    pub is_interleaved: bool,
}

impl Order {
    #[inline]
    pub fn note_fragment(&mut self, call: usize) {
        self.is_interleaved |= call < self.latest;
        self.latest = call;
    }

    /// `last_call` comes with whether it may be a placeholder.
    pub fn after(self, call: usize, last_call: Option<(usize, bool)>, last_step: usize) -> FollowedBy {
        match last_call.filter(|(last, _)| call < *last && !self.is_interleaved) {
            Some((_, true)) => FollowedBy::Placeholders,
            Some(_) => FollowedBy::LaterCall,
            None if call < last_step => FollowedBy::OtherSteps,
            None => FollowedBy::Nothing,
        }
    }
}

/// What the wire has said of the end of a free text.
#[cfg(feature = "reader")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TextEnd {
    Unsaid,
    Said,
    /// The model began something else after that.
    BeforeAnotherStep,
}

/// Whether a free text is all that the model meant to write. It has no closing bracket to show that, so a
/// later call alone is no sign: the two may have been taking turns.
#[cfg(feature = "reader")]
pub(crate) fn free_text_is_over(call: &Evidence, end: TextEnd, ending: &Ending) -> bool {
    match (call.cut_risk, ending) {
        (CutRisk::MarkedIncomplete, _) => false,
        (_, Ending::Clean) => call.closure != Closure::Open,
        (CutRisk::MarkedInProgress, _) => false,
        // A server may close the call that its limit, its filter or its failure has just cut.
        (_, Ending::Stopped(..) | Ending::Interrupted(Some(super::Stop::Failed))) => {
            end == TextEnd::BeforeAnotherStep
        }
        _ => end != TextEnd::Unsaid,
    }
}

/// `Ok` says that the text is all that the model meant to write, so that it stands or falls by itself.
pub(crate) fn release(call: &Evidence, text: Text, after: FollowedBy, ending: &Ending) -> Result<(), Issue> {
    let closed_itself = call.closure == Closure::ByOwnEvent;
    let went_on =
        call.closure == Closure::ByResponse && !matches!(ending, Ending::Stopped(Meaning::BrokeOff, _));
    let moved_on = after >= FollowedBy::Placeholders;
    // A server may close the call that its limit or its filter has just cut.
    let is_at_the_cut = after == FollowedBy::Nothing && matches!(ending, Ending::Stopped(..));
    let meaning = match text {
        Text::Blank if closed_itself && call.no_arguments == NoArguments::Stated => Text::EmptyObject,
        text => text,
    };
    let is_over = match (meaning, call.cut_risk) {
        // The parser refuses it, and names the place.
        (Text::CutOrMalformed, _) => true,
        (_, CutRisk::MarkedIncomplete) => false,
        (_, CutRisk::MarkedInProgress) if !ending.is_normal() && !moved_on => false,
        (_, CutRisk::ClosedByServer | CutRisk::ClosedByFramework) if is_at_the_cut => false,
        (Text::Whole, _) => closed_itself || went_on || moved_on,
        (Text::EmptyObject, _) => {
            ending.is_normal() || (closed_itself && !is_at_the_cut) || after == FollowedBy::LaterCall
        }
        (Text::Blank, _) => *ending == Ending::Clean || (closed_itself && moved_on),
    };
    let may_lack_a_part = match call.loss {
        Loss::None => false,
        Loss::AfterItsEnd => !closed_itself && text.has_no_arguments(),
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
            None if is_over => call.objection.clone().map_or(Ok(()), Err),
            None if call.cut_risk == CutRisk::ClosedByFramework => Err(ending.cut_off(
                Code::StreamIncomplete,
                &format!("and the framework may have closed the arguments itself; {USE_THE_GUARD}"),
            )),
            None => Err(ending.cut_off(Code::StreamIncomplete, "before the arguments were known to be over")),
            Some(disownment) => Err(disownment),
        },
    }
}

//! What a payload says, in the same words for every dialect. Events borrow from their payload.

use super::dialect_name::Dialect;
use super::payload::{Field, Label, Piece};
use super::turn::{FreeForm, StepKind};
use crate::gate::{Code, CutRisk, Failure, NoArguments, Stop, ToolName};

#[derive(Clone, Copy, Debug)]
pub(super) enum Event<'a> {
    /// The first payload of a known dialect, with a hash of it for calls that come without an id.
    Began {
        dialect: Dialect,
        fingerprint: u64,
    },
    /// The response's id, and whether the payload is one that a response begins with.
    Response(Option<&'a str>, Start),
    /// What follows is of this one of the model's replies, in a stream that holds several.
    Reply {
        label: Label,
        may_be_a_retry: bool,
    },
    /// The last event of a reply, in a stream that may go on with another.
    ReplyEnded,
    Prose(Prose, Piece<'a>),
    /// A tool has run, or a step was withdrawn, so the text so far was not the model's last word.
    Narrated,
    /// The next thinking is a block of its own.
    ThinkingBlock,
    Opaque(Opaque<'a>),
    Call(Key<'a>, CallEvent<'a>),
    /// The provider's tool search has loaded a tool, with this declaration as JSON.
    ToolFound(ToolName<'a>, &'a str),
    /// An item for the client that is no call of a known form.
    Unsupported {
        key: Label,
        kind: &'a str,
        json: &'a str,
    },
    /// The reply's calls so far are void for this reason, and the next attempt stands.
    Withdrawn(&'static str),
    /// The provider has run the call with this id itself, so it is not the client's.
    Answered(Option<&'a str>),
    /// Running totals.
    Usage {
        input: Option<u64>,
        output: Option<u64>,
    },
    /// The finish reason, which may be empty, and other words for it, such as a gateway's upstream gave.
    Finish {
        reason: &'a str,
        others: &'a [&'a str],
        message: Option<&'a str>,
    },
    /// A choice came that is not the one to read.
    OtherChoice,
    /// The reading ends, with the detail of any issue that this is.
    Stop(Stop, &'a str),
    /// The reading ends with the provider's error.
    Failed(&'a str, Failure),
    /// Something is missing or unreadable. It may have held any part of any open call.
    Lost(&'a str),
    /// As `Lost`, but the turn is whole after all if `Mended` follows.
    Gap(&'a str),
    Mended,
    Run(RunEvent<&'a str>),
    Quirk(Code, &'static str),
    /// The dialect's own tables have grown by this many bytes.
    Remembered(usize),
}

/// What a framework says of a run as a whole. Only [`Runs`](super::Runs) has a use for it.
#[derive(Clone, Copy, Debug)]
pub(super) enum RunEvent<Json> {
    Began,
    Ended,
    /// The agent's whole state.
    Snapshot(Json),
    /// Which of its state keys show which arguments.
    Mapping(Json),
}

impl RunEvent<&str> {
    pub fn to_owned(self) -> RunEvent<String> {
        match self {
            Self::Began => RunEvent::Began,
            Self::Ended => RunEvent::Ended,
            Self::Snapshot(json) => RunEvent::Snapshot(json.to_owned()),
            Self::Mapping(json) => RunEvent::Mapping(json.to_owned()),
        }
    }
}

impl Event<'_> {
    /// The dialect's last event.
    pub const END: Self = Self::Stop(Stop::LastEvent, "");
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Start {
    No,
    /// It looks as a first payload does, but so may later ones.
    Perhaps,
    Yes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Prose {
    Text,
    Thinking,
    Refusal,
}

/// What the provider wants back in the next request.
#[derive(Clone, Copy, Debug)]
pub(super) enum Opaque<'a> {
    /// More of the signature of the current thinking, which may have had no text.
    ThinkingSignature(&'a str),
    RedactedThinking(&'a str),
    /// The signature of the newest step, whatever its kind.
    StepSignature(&'a str),
    /// The server uses the field `reasoning_content`, and so takes it back.
    ReasoningContent,
    /// What follows belongs to the part with this label, which begins here if it is new.
    Part(Label),
    /// The current part as the provider began it.
    PartBegan(&'a str),
    /// The current part in its final form.
    PartEnded(&'a str),
    /// The events are those of an SDK that spells keys in camel case, and wants them so.
    CamelCase,
    /// The current part's text tells of work in progress, and is no answer.
    PartIsCommentary,
    /// The current part is not to be sent back.
    PartVoid,
    /// The current part's place in the provider's final list.
    PartListed(usize),
    /// A JSON value that adds to the current part, in a way that only the dialect knows.
    Addition(&'a str),
}

/// What the provider says of which call is meant. Any part may be missing, reused or wrong.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Key<'a> {
    pub index: Option<Label>,
    pub id: Option<&'a str>,
    /// Where fragments carry the name, that may be all that marks a new call.
    pub name: Option<&'a str>,
}

impl Key<'_> {
    /// The key that says nothing, and so means the call that the payload has been speaking of.
    pub const SAME: Self = Self::at(None);

    pub const fn at(index: Option<Label>) -> Self {
        Self { index, id: None, name: None }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum CallEvent<'a> {
    /// A start event, of a [`StepKind::Call`] or a [`StepKind::ProviderCall`].
    Open(StepKind),
    Name {
        name: Option<&'a str>,
        namespace: Option<&'a str>,
        id: Option<&'a str>,
    },
    /// The call's real id, in place of the provisional one that it began with.
    RealId(&'a str),
    /// More argument text. Where calls have no start event, it may begin one.
    Fragment(Piece<'a>),
    /// Its fragments and its final text are no JSON, but the text of this form's member. The other members
    /// are those of this object, if it is one. Only `Close` says that such a text has ended.
    FreeText(FreeForm, &'a str),
    /// A value of the arguments, by its path. With no path, it is more of the last string.
    ValueAt {
        path: Option<&'a str>,
        value: Leaf<'a>,
    },
    /// A whole call in a closing message, at this place in its list: a streamed call, or a new one.
    Restated(usize),
    /// The provider's own full text, which closes the call and outranks its fragments.
    FinalText(Piece<'a>),
    /// A final text in a place where one has come already, so it must not contradict that.
    SecondFinalText(Piece<'a>),
    Close,
    /// An end that is only implied, in the payload that has this finish reason.
    CloseBeside(&'a str),
    /// The text so far is taken back, and a new one follows.
    Revised,
    /// Its place in the provider's final list of the response.
    Listed(usize),
    Signature(&'a str),
    /// An object whose members go back with the call.
    Extra(&'a str),
    NoArguments(NoArguments),
    CutRisk(CutRisk),
    /// Its index is missing, reused or out of sequence.
    OddIndex(&'static str),
    /// A quirk, or with [`Code::CallAmbiguous`] a piece that fits nowhere.
    Remark(Code, &'static str),
    /// A framework has refused the call, in these words.
    Objection(&'a str),
    /// A framework has lost this, without which the call is not known to be whole.
    Unproven(&'static str),
    /// It turns out to be a call that the provider runs.
    RunByTheProvider,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Leaf<'a> {
    String { piece: Piece<'a>, continues: bool },
    Literal(&'a str),
}

/// Where events go.
pub(super) trait Sink {
    fn emit(&mut self, event: Event<'_>);

    /// All of a payload's events have come.
    fn end_payload(&mut self);
}

impl dyn Sink + '_ {
    #[inline]
    pub fn call(&mut self, key: Key<'_>, event: CallEvent<'_>) {
        self.emit(Event::Call(key, event));
    }

    pub fn keep(&mut self, opaque: Opaque<'_>) {
        self.emit(Event::Opaque(opaque));
    }

    /// Says whether the field held any text.
    #[inline]
    pub fn prose(&mut self, prose: Prose, field: Field<'_>) -> bool {
        let piece = field.piece().filter(|piece| !piece.is_empty());
        piece.map(|piece| self.emit(Event::Prose(prose, piece))).is_some()
    }

    /// Emits an event for a field that holds a word.
    #[inline]
    pub fn word(&mut self, field: Field<'_>, event: impl FnOnce(&str) -> Event<'_>) {
        if let Some(word) = field.word() {
            self.emit(event(&word));
        }
    }
}

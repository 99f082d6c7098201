//! The names of issues and warnings.

use crate::json::ErrorKind;

/// Defines an enum whose variants have stable names on the wire.
macro_rules! named {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$doc])* $variant,)*
        }

        impl $name {
            #[allow(dead_code, reason = "not every such enum is read back")]
            pub(crate) const NAMES: &[&str] = &[$($text,)*];

            /// The stable name that reports use.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.as_str())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }
    };
}
pub(crate) use named;

named! {
    /// What an [`Issue`](crate::Issue) or a warning is about.
    Code {
        /// The arguments are cut off or malformed; the [`Cause`] says which.
        ArgumentsNotJson = "ARGUMENTS_NOT_JSON",
        /// The arguments are JSON, but not an object.
        ArgumentsNotObject = "ARGUMENTS_NOT_OBJECT",
        /// The response hit the token limit, or its body just stopped.
        StreamIncomplete = "STREAM_INCOMPLETE",
        /// The provider reported an error.
        ProviderError = "PROVIDER_ERROR",
        /// An event could not be read, so part of the response may be missing.
        EventUnreadable = "EVENT_UNREADABLE",
        /// The fragments could be put together in more than one way.
        CallAmbiguous = "CALL_AMBIGUOUS",
        /// The input passed one of the limits in [`Options`](crate::Options).
        LimitExceeded = "LIMIT_EXCEEDED",
        /// The caller rejected the call or never validated it, or the provider or a framework withdrew it.
        CallWithdrawn = "CALL_WITHDRAWN",
        /// The user declined the call. The detail is the reason that was given.
        CallDeclined = "CALL_DECLINED",
        /// The turn does not have the expected number of calls.
        CallCountMismatch = "CALL_COUNT_MISMATCH",
        /// The call names no tool, or one that was not declared.
        UnknownFunction = "UNKNOWN_FUNCTION",
        /// No arguments came, and the schema needs some.
        EmptyArguments = "EMPTY_ARGUMENTS",
        /// A required key is missing.
        MissingRequired = "MISSING_REQUIRED",
        /// A value has the wrong type.
        TypeMismatch = "TYPE_MISMATCH",
        /// A value is not among those of an `enum` or a `const`.
        EnumMismatch = "ENUM_MISMATCH",
        /// Any other breach of the schema.
        SchemaViolation = "SCHEMA_VIOLATION",
        /// Warning: the final arguments or answer took back something that had been shown.
        PredictionRevised = "PREDICTION_REVISED",
        /// Warning: the client is to run an item that is no function call.
        UnsupportedCall = "UNSUPPORTED_CALL",
        /// Warning: the arguments needed [`Options::lenient`](crate::Options::lenient).
        LeniencyUsed = "LENIENCY_USED",
        /// Warning: a call's index was missing, reused or out of sequence.
        IndexIrregular = "INDEX_IRREGULAR",
        /// Warning: a call's id was missing, changed or shared.
        IdIrregular = "ID_IRREGULAR",
        /// Warning: a tool's name was repeated, split or late.
        NameIrregular = "NAME_IRREGULAR",
        /// Warning: the arguments came as an object where text was due.
        ArgumentsAsObject = "ARGUMENTS_AS_OBJECT",
        /// Warning: the arguments came in a start or done event, with no deltas.
        ArgumentsWithoutDeltas = "ARGUMENTS_WITHOUT_DELTAS",
        /// Warning: the arguments were a JSON string that held the object.
        ArgumentsEncodedTwice = "ARGUMENTS_ENCODED_TWICE",
        /// Warning: the arguments were sent again, whole or cumulatively.
        ArgumentsResent = "ARGUMENTS_RESENT",
        /// Warning: the arguments followed a `{}` placeholder.
        ArgumentsAfterPlaceholder = "ARGUMENTS_AFTER_PLACEHOLDER",
        /// Warning: empty, blank or `null` arguments were read as `{}`.
        ArgumentsBlank = "ARGUMENTS_BLANK",
        /// Warning: the finish reason was early, repeated, wrong or absent.
        FinishIrregular = "FINISH_IRREGULAR",
        /// Warning: events were not separated as the format demands.
        FramingIrregular = "FRAMING_IRREGULAR",
        /// Warning: a surrogate pair was split over two events, or half of one stood in the text.
        SurrogateIrregular = "SURROGATE_IRREGULAR",
        /// serde_json reads the text otherwise than jsofar did, which is a fault of jsofar.
        FinalCheckFailed = "FINAL_CHECK_FAILED",
        /// The provider took the turn back, as by a refusal or a filter.
        TurnDisowned = "TURN_DISOWNED",
        /// The body held no event of a known dialect.
        NothingRead = "NOTHING_READ",
        /// The tool's declaration cannot be used, so its calls cannot be checked.
        ToolBroken = "TOOL_BROKEN",
        /// Warning: the text or the thinking holds what looks like a call. It is never run.
        CallInText = "CALL_IN_TEXT",
        /// The call was released early, and the rest of the response contradicted it. It may have been run.
        ReleasedTooEarly = "RELEASED_TOO_EARLY",
        /// The text holds no JSON answer.
        AnswerMissing = "ANSWER_MISSING",
        /// The answer is cut off or malformed; the [`Cause`] says which.
        AnswerNotJson = "ANSWER_NOT_JSON",
        /// The text holds more than one answer.
        AnswerAmbiguous = "ANSWER_AMBIGUOUS",
        /// The response began again before it had ended, so nothing says which attempt is meant.
        ResponseRestarted = "RESPONSE_RESTARTED",
        /// Warning: the answer came after prose, with no code fence.
        AnswerAfterPreamble = "ANSWER_AFTER_PREAMBLE",
    }
}

named! {
    /// Why arguments are not whole JSON. It tells a model whether to write less or to write better.
    Cause {
        /// Cut off by the token limit.
        TokenLimit = "token_limit",
        /// Cut off for another reason, or for none that was given.
        CutOff = "cut_off",
        /// No more text could have made it valid.
        Malformed = "malformed",
    }
}

impl Cause {
    pub(crate) fn of(kind: ErrorKind) -> Option<Self> {
        match kind {
            ErrorKind::DepthLimit | ErrorKind::SizeLimit => None,
            ErrorKind::CutOff => Some(Self::CutOff),
            _ => Some(Self::Malformed),
        }
    }
}

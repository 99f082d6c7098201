//! The wire formats of providers and frameworks. Each turns a payload into events, and a provider's
//! turns a turn into the next request's messages. It decides nothing.
//!
//! A new dialect is one file, one name in `dialect_name`, and one row of the table below.

mod ag_ui;
mod ai_sdk;
mod anthropic;
mod bedrock;
mod chat;
mod cohere;
mod common;
mod gemini;
mod interactions;
mod langchain;
mod ollama;
mod responses;
mod writing;

pub(super) use common::{bare_error, failure_of};

use super::dialect_name::Dialect;
use super::event::{CallEvent, Event, Key, Prose, Sink};
use super::payload::{Field, Label, Piece, Shape};
use super::turn::{Answered, Part, Refused, Turn};
use crate::json::Raw;

macro_rules! dialects {
    ($($variant:ident in $decoder:ty,)*) => {
        /// The reading of one response, in whichever dialect.
        #[derive(Clone, Debug)]
        pub(super) struct Reading(Decoders);

        #[derive(Clone, Debug)]
        enum Decoders { $($variant(Box<$decoder>),)* }

        impl std::ops::Deref for Reading {
            type Target = dyn Decode;

            fn deref(&self) -> &Self::Target {
                match &self.0 { $(Decoders::$variant(decoder) => &**decoder,)* }
            }
        }

        impl std::ops::DerefMut for Reading {
            #[inline]
            fn deref_mut(&mut self) -> &mut Self::Target {
                match &mut self.0 { $(Decoders::$variant(decoder) => &mut **decoder,)* }
            }
        }

        impl Dialect {
            /// Every dialect.
            pub const ALL: &'static [Self] = &[$(Self::$variant,)*];

            /// Whether a turn has a [`history`](Turn::history) and [`tool_results`](Turn::tool_results). A
            /// framework keeps the conversation itself, so its dialect has neither.
            pub fn has_history(self) -> bool {
                match self { $(Self::$variant => !<$decoder>::IS_A_FRAMEWORK,)* }
            }

            /// The first row whose dialect the payload shows itself to be in.
            pub(super) fn detect(payload: Field<'_>) -> Option<Self> {
                $(if <$decoder>::recognises(payload) { return Some(Self::$variant); })*
                None
            }

            pub(super) fn decoder(self, choice: u64) -> Reading {
                Reading(match self { $(Self::$variant => Decoders::$variant(Box::new(<$decoder>::new(choice))),)* })
            }

            pub(super) fn history(self, turn: &Turn, parts: &[&Part]) -> Vec<Raw> {
                match self { $(Self::$variant => <$decoder>::history(turn, parts),)* }
            }

            pub(super) fn refuses(self) -> &'static [Refused] {
                match self { $(Self::$variant => <$decoder>::REFUSES,)* }
            }

            pub(super) fn image_formats(self) -> &'static [&'static str] {
                match self { $(Self::$variant => <$decoder>::IMAGE_FORMATS,)* }
            }

            pub(super) fn results(self, results: &[Answered<'_>]) -> Vec<Raw> {
                match self { $(Self::$variant => <$decoder>::results(results),)* }
            }

            pub(super) fn calls_end_when_they_parse(self) -> bool {
                match self { $(Self::$variant => <$decoder>::CALLS_END_WHEN_THEY_PARSE,)* }
            }

            pub(super) fn has_a_reason_for_calls(self) -> bool {
                match self { $(Self::$variant => <$decoder>::HAS_A_REASON_FOR_CALLS,)* }
            }
        }
    };
}

dialects! {
    OpenAiChat in chat::Chat,
    OpenAiResponses in responses::Responses,
    Anthropic in anthropic::Anthropic,
    Gemini in gemini::Gemini,
    Bedrock in bedrock::Bedrock,
    Ollama in ollama::Ollama,
    Cohere in cohere::Cohere,
    LangChain in langchain::LangChain,
    AiSdk in ai_sdk::AiSdk,
    AgUi in ag_ui::AgUi,
    GeminiInteractions in interactions::Interactions,
}

/// The facts of a wire format.
trait Format: Decode + Default {
    /// Whether a turn with calls ends with another finish reason than one without.
    const HAS_A_REASON_FOR_CALLS: bool;
    /// A call has no end event, so some frameworks run it as soon as its text parses.
    const CALLS_END_WHEN_THEY_PARSE: bool = false;
    const IS_A_FRAMEWORK: bool = false;
    /// What is left out of the history, in this order.
    const REFUSES: &'static [Refused] = &[];
    /// The kinds of image that a result may hold.
    const IMAGE_FORMATS: &'static [&'static str] = &[];

    fn recognises(payload: Field<'_>) -> bool;

    /// `choice` says which of a response's several answers to read.
    fn new(_choice: u64) -> Self {
        Self::default()
    }

    /// The messages or items that stand for a turn in the next request.
    fn history(_: &Turn, _: &[&Part]) -> Vec<Raw> {
        Vec::new()
    }

    /// Those that answer its calls, of which there is at least one.
    fn results(_: &[Answered<'_>]) -> Vec<Raw> {
        Vec::new()
    }
}

/// The reading of one response. It may remember what its own wire format needs.
pub(super) trait Decode {
    /// Emits a payload's events. `name` is the one that the framing gave it, if any.
    fn read<'a>(
        &mut self,
        payload: Field<'a>,
        name: &[u8],
        out: &mut dyn Sink,
    ) -> Shape<Option<Repeatable<'a>>>;

    /// Emits what `read` would for a payload that fits the template of a [`Repeatable`].
    fn delta(&mut self, delta: Delta<'_>, out: &mut dyn Sink) {
        out.emit(delta.event());
    }

    /// The highest number that an event has had, in a dialect that numbers them.
    fn sequence_number(&self) -> Option<u64> {
        None
    }
}

/// What a delta adds to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Channel {
    #[default]
    Arguments,
    Prose(Prose),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Delta<'a> {
    pub channel: Channel,
    pub key: Key<'a>,
    pub text: Piece<'a>,
    pub sequence: Option<u64>,
}

impl<'a> Delta<'a> {
    #[inline]
    fn event(self) -> Event<'a> {
        match self.channel {
            Channel::Arguments => Event::Call(self.key, CallEvent::Fragment(self.text)),
            Channel::Prose(prose) => Event::Prose(prose, self.text),
        }
    }
}

/// A dialect's word that the same payload with another text would be the same [`Delta`].
#[derive(Clone, Copy)]
pub(super) struct Repeatable<'a> {
    pub channel: Channel,
    pub index: Option<Label>,
    pub call_id: Field<'a>,
    pub call_name: Field<'a>,
    pub text: Field<'a>,
    pub sequence: Field<'a>,
    /// Fields that differ from payload to payload, and that nothing reads.
    pub noise: [Field<'a>; 2],
}

impl<'a> Repeatable<'a> {
    #[inline]
    fn new(channel: Channel, index: Option<Label>, text: Field<'a>) -> Self {
        let absent = text.absent();
        Self {
            channel,
            index,
            call_id: absent,
            call_name: absent,
            text,
            sequence: absent,
            noise: [absent; 2],
        }
    }

    /// Emits a field's text, if it has any.
    #[inline]
    fn prose(prose: Prose, text: Field<'a>, out: &mut dyn Sink) -> Option<Self> {
        out.prose(prose, text).then(|| Self::new(Channel::Prose(prose), None, text))
    }
}

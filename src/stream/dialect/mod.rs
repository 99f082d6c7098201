//! The wire formats of providers and frameworks. Each turns a payload into events, and a provider's
//! turns a turn into the next request's messages. It decides nothing.
//!
//! A new dialect is one file, and one row of the table below.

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

pub(super) use common::bare_error;

use super::event::{CallEvent, Event, Key, Prose, Sink};
use super::payload::{Field, Label, Piece, Shape};
use super::turn::{Answered, Part, Refused, Turn};
use crate::gate::named;
use crate::json::{Printable, Raw};

macro_rules! dialects {
    ($($(#[$doc:meta])* $variant:ident = $name:literal in $decoder:ty,)*) => {
        named! {
            /// A provider's or a framework's wire format.
            Dialect { $($(#[$doc])* $variant = $name,)* }
        }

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

            pub(super) fn has_a_reason_for_calls(self) -> bool {
                match self { $(Self::$variant => <$decoder>::HAS_A_REASON_FOR_CALLS,)* }
            }
        }
    };
}

dialects! {
    /// OpenAI's chat completions, and their imitators.
    OpenAiChat = "openai-chat" in chat::Chat,
    /// OpenAI's Responses.
    OpenAiResponses = "openai-responses" in responses::Responses,
    /// Anthropic's Messages.
    Anthropic = "anthropic" in anthropic::Anthropic,
    /// Gemini and Vertex.
    Gemini = "gemini" in gemini::Gemini,
    /// Amazon Bedrock's Converse. A stream of InvokeModel is in the dialect of its model instead.
    Bedrock = "bedrock" in bedrock::Bedrock,
    /// Ollama's `/api/chat`.
    Ollama = "ollama" in ollama::Ollama,
    /// Cohere's chat, version 2.
    Cohere = "cohere" in cohere::Cohere,
    /// LangChain's message chunks, alone or in LangGraph's pairs.
    LangChain = "langchain" in langchain::LangChain,
    /// The Vercel AI SDK's UI message stream, or its `fullStream`.
    AiSdk = "ai-sdk" in ai_sdk::AiSdk,
    /// A run of the AG-UI protocol.
    AgUi = "ag-ui" in ag_ui::AgUi,
    /// Gemini's Interactions.
    GeminiInteractions = "gemini-interactions" in interactions::Interactions,
}

/// The event in a LangGraph pair or in an SDK's `{"data": event}`, or else the payload itself.
#[inline]
pub(super) fn unwrapped(payload: Field<'_>) -> Field<'_> {
    let mut members = payload.members();
    match members.next() {
        Some((key, event)) if *key == *b"data" && event.is_object() && members.next().is_none() => event,
        Some(_) => payload,
        None => payload
            .optional_items()
            .next()
            .filter(|first| langchain::LangChain::recognises(*first))
            .unwrap_or(payload),
    }
}

/// A name that no dialect has.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no dialect \"{}\"; the dialects are: {}", Printable(.0), Dialect::ALL.iter().map(|dialect| dialect.as_str()).collect::<Vec<_>>().join(", "))]
pub struct UnknownDialect(String);

impl std::str::FromStr for Dialect {
    type Err = UnknownDialect;

    /// Reads the name that reports use.
    fn from_str(name: &str) -> Result<Self, UnknownDialect> {
        Self::ALL
            .iter()
            .copied()
            .find(|dialect| dialect.as_str() == name)
            .ok_or_else(|| UnknownDialect(name.to_owned()))
    }
}

/// The facts of a wire format.
trait Format: Decode + Default {
    /// Whether a turn with calls ends with another finish reason than one without.
    const HAS_A_REASON_FOR_CALLS: bool;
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

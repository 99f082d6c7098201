//! What frameworks wrap a model's events in. An envelope is no dialect: it only says where the event is.

mod agent_sdk;
mod sums;

use std::collections::HashSet;

pub(super) use agent_sdk::AgentSdk;

use super::dialect_name::Dialect;
use super::event::{Event, Sink};
use super::payload::{Field, Label};
use sums::Sums;

/// What a payload comes to.
pub(super) enum Content<'a> {
    Event(Field<'a>),
    /// The event that would have said the same.
    Rewritten(String),
    /// A message of the Claude Agent SDK.
    OfAnAgent(Field<'a>),
    /// The framework's own business.
    Nothing,
}

/// What an envelope has for its data.
#[derive(Clone, Copy)]
enum Holds {
    /// Another envelope, or the event.
    Payload,
    /// A list with the message so far.
    Sum,
    /// A list with a whole message, which may be the last of its sums.
    Message,
    Chunk,
    /// A model's whole message, which may have streamed before.
    Reply,
    ToolOutput,
    Error,
    Nothing,
}

/// LangGraph's stream modes and the names of `astream_events`. A name that ends in `_` or `/` is a prefix.
const ENVELOPES: &[(&str, Holds)] = &[
    ("messages", Holds::Payload),
    ("messages-tuple", Holds::Payload),
    ("events", Holds::Payload),
    ("messages/partial", Holds::Sum),
    ("messages/complete", Holds::Message),
    ("on_chat_model_stream", Holds::Chunk),
    ("on_chat_model_end", Holds::Reply),
    ("on_tool_end", Holds::ToolOutput),
    ("error", Holds::Error),
    ("on_", Holds::Nothing),
    ("messages/", Holds::Nothing),
    ("metadata", Holds::Nothing),
    ("values", Holds::Nothing),
    ("updates", Holds::Nothing),
    ("custom", Holds::Nothing),
    ("tasks", Holds::Nothing),
    ("tools", Holds::Nothing),
    ("checkpoints", Holds::Nothing),
    ("debug", Holds::Nothing),
    ("end", Holds::Nothing),
];

/// More envelopes than any framework puts around an event.
const DEEPEST: usize = 4;

#[derive(Clone, Debug, Default)]
pub(super) struct Envelopes {
    pub agent_sdk: AgentSdk,
    sums: Sums,
    /// The runs of a model that have had chunks and no end.
    streaming: HashSet<Option<Label>>,
}

impl Envelopes {
    /// `name` is the one that the framing gave the payload, if any.
    #[inline]
    pub fn open<'a>(&mut self, mut payload: Field<'a>, name: &[u8], out: &mut dyn Sink) -> Content<'a> {
        if self.agent_sdk.recognises(payload) {
            return Content::OfAnAgent(payload);
        }
        // Providers name their events too, but never send a list under a name.
        let mut named = payload.is_array().then(|| row(str::from_utf8(name).ok()?)).flatten();
        for _ in 0..DEEPEST {
            let Some((holds, data)) = named.take().map(|holds| (holds, payload)).or_else(|| parts(payload))
            else {
                break;
            };
            let (run, last) = (payload.get("runId").label(), data.optional_items().last());
            let message = last.unwrap_or(data);
            payload = match holds {
                Holds::Payload => data,
                Holds::Message if !self.sums.has_had(message) => message,
                Holds::Sum | Holds::Message => return self.sums.news(message, out),
                Holds::Chunk => {
                    if self.streaming.insert(run) {
                        out.emit(Event::Remembered(size_of::<Label>()));
                    }
                    data.get("chunk")
                }
                Holds::Reply if !self.streaming.remove(&run) => data.get("output"),
                Holds::ToolOutput if data.get("output").get("type").tag() == "tool" => data.get("output"),
                Holds::Error => return Content::Rewritten(format!(r#"{{"error":{}}}"#, error_of(data))),
                Holds::Reply | Holds::ToolOutput | Holds::Nothing => return Content::Nothing,
            };
        }
        Content::Event(payload)
    }
}

pub(super) fn may_hold_an_event(name: &str) -> bool {
    !matches!(row(name), None | Some(Holds::Nothing))
}

fn row(name: &str) -> Option<Holds> {
    // A subgraph's namespace follows the bar.
    let name = name.split('|').next()?;
    let fits = |known: &str| name == known || (known.ends_with(['_', '/']) && name.starts_with(known));
    ENVELOPES.iter().find(|(known, _)| fits(known)).map(|&(_, holds)| holds)
}

/// The kind of an envelope and its data; `None` for anything else.
#[inline]
fn parts(payload: Field<'_>) -> Option<(Holds, Field<'_>)> {
    if payload.is_array() {
        let mut items = payload.optional_items().peekable();
        let has_namespace = items.next_if(|first| first.is_array()).is_some();
        let first = items.next()?;
        return match first.is_string() {
            true => Some((row(first.tag())?, items.next()?)),
            false if has_namespace && first.is_array() => Some((Holds::Payload, first)),
            false => (Dialect::detect(first) == Some(Dialect::LangChain)).then_some((Holds::Payload, first)),
        };
    }
    if !payload.has("data") {
        return None;
    }
    let [data, event, kind, namespace] = payload.fields(["data", "event", "type", "ns"]).ok()?;
    if data.is_object() && payload.members().nth(1).is_none() {
        return Some((Holds::Payload, data));
    }
    Some((row(if namespace.is_array() { kind } else { event }.tag())?, data))
}

fn error_of(data: Field<'_>) -> &str {
    if data.is_some() && !data.is_empty_object() { data.json() } else { r#""the run failed""# }
}

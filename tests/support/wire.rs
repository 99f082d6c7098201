//! Streams in each dialect, built from a description of their calls.

pub use jsofar::testing::wire::*;
use jsofar::{CallStatus, Code, Dialect, Reader, Turn};
use serde_json::{Value, json};

pub const DIALECTS: [Dialect; 4] =
    [Dialect::OpenAiChat, Dialect::OpenAiResponses, Dialect::Anthropic, Dialect::Gemini];
/// The dialects that send arguments as fragments of text.
pub const TEXT_DIALECTS: [Dialect; 3] = [Dialect::OpenAiChat, Dialect::OpenAiResponses, Dialect::Anthropic];

/// A start and its deltas, with no end.
pub fn open_call(dialect: Dialect, index: i64, name: &str, fragments: &[&str]) -> Vec<Value> {
    [start(dialect, index, name)]
        .into_iter()
        .chain(fragments.iter().map(|text| delta(dialect, index, text)))
        .collect()
}

pub fn call(dialect: Dialect, index: i64, name: &str, fragments: &[&str]) -> Vec<Value> {
    let mut events = open_call(dialect, index, name, fragments);
    // Gemini's last piece of a string promises no other.
    let promise = "/candidates/0/content/parts/0/functionCall/partialArgs/0/willContinue";
    events.last_mut().and_then(|last| last.pointer_mut(promise)).map(Value::take);
    [events, vec![stop(dialect, index)]].concat()
}

/// A call with the arguments `{"text": "ab"}`, in any dialect. Its second delta is the fourth event from its start.
pub fn text_call(dialect: Dialect, index: i64, name: &str) -> Vec<Value> {
    call(
        dialect,
        index,
        name,
        if dialect == Dialect::Gemini { &["", "a", "b", ""] } else { &["{\"text\":\"", "a", "b", "\"}"] },
    )
}

/// One clean chat call, cut into deltas of `size` characters.
pub fn chat_events(name: &str, arguments: &str, size: usize, end: End) -> Vec<Value> {
    let characters: Vec<char> = arguments.chars().collect();
    let deltas =
        characters.chunks(size).map(|piece| delta(Dialect::OpenAiChat, 0, &String::from_iter(piece)));
    [start(Dialect::OpenAiChat, 0, name)]
        .into_iter()
        .chain(deltas)
        .chain(ending(Dialect::OpenAiChat, end))
        .collect()
}

/// Reads a body whole and byte by byte, and demands the same report and state from both.
pub fn read_with(body: impl AsRef<[u8]>, make: impl Fn() -> Reader) -> Turn {
    let [whole, cut] = [usize::MAX, 1].map(|size| {
        let mut reader = make();
        let _ = body.as_ref().chunks(size).try_for_each(|chunk| reader.push(chunk));
        reader.finish();
        (reader.state().to_string(), reader.turn().clone())
    });
    assert_eq!((&whole.0, json!(whole.1)), (&cut.0, json!(cut.1)));
    whole.1
}

pub fn read(events: &[Value]) -> Turn {
    read_with(sse(events), Reader::new)
}

pub fn read_ended(dialect: Dialect, events: Vec<Value>, end: End) -> Turn {
    read(&[events, ending(dialect, end)].concat())
}

/// Each call as `name arguments`, or as `name CODE` if it was refused.
pub fn outcomes(turn: &Turn) -> Vec<String> {
    let describe = |call: &jsofar::ToolCall| match call.arguments() {
        Some(arguments) => {
            assert_eq!(call.status(), CallStatus::Ready);
            assert_eq!(
                call.arguments_text().parse::<jsofar::Document>().unwrap().to_string(),
                arguments.to_string()
            );
            format!("{} {arguments}", call.name())
        }
        None => {
            assert!(call.status() == CallStatus::Refused && turn.issues().contains(&call.issues()[0]));
            format!("{} {}", call.name(), call.issues()[0].code())
        }
    };
    turn.calls().map(describe).collect()
}

pub fn codes(issues: &[jsofar::Issue]) -> Vec<Code> {
    issues.iter().map(jsofar::Issue::code).collect()
}

pub fn ended_call(event: &jsofar::TurnEvent) -> Option<&jsofar::ToolCall> {
    match event {
        jsofar::TurnEvent::CallEnded { call, .. } => Some(call),
        _ => None,
    }
}

pub fn statuses(reader: &Reader) -> Vec<CallStatus> {
    reader.turn().calls().map(|call| call.status()).collect()
}

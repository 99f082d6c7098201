//! Writing one response's events, and noting what they mean.

use arbitrary::{Result, Unstructured};
use serde_json::{Value, json};

use super::cuts::Cuts;
use super::provider_stream::{ExpectedCall, Fault, Quirk};
use super::spelling::Shape;
use super::wire::{self, End};
use crate::stream::Dialect;

const GARBLED: &str = r#"{"delta": {"text": "lo}}"#;
const NAMES: [&str; 3] = ["set_plan", "write_file", "search"];
const RESPELLINGS: [Quirk; 3] =
    [Quirk::ArgumentsEncodedTwice, Quirk::ArgumentsResent, Quirk::ArgumentsAfterPlaceholder];

#[derive(Clone)]
pub(super) struct Script {
    pub dialect: Dialect,
    pub quirks: Vec<Quirk>,
    pub fault: Option<Fault>,
    pub events: Vec<Value>,
    pub text: String,
    pub calls: Vec<ExpectedCall>,
}

impl Script {
    pub fn new(dialect: Dialect, fault: Option<Fault>) -> Self {
        // Nothing in Ollama's stream can show a restart.
        let is_unseen = (dialect, fault) == (Dialect::Ollama, Some(Fault::Restarted));
        Self {
            dialect,
            fault: if is_unseen { Some(Fault::Dropped) } else { fault },
            quirks: Vec::new(),
            events: Vec::new(),
            text: String::new(),
            calls: Vec::new(),
        }
    }

    fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }

    fn sends_calls_whole(&self) -> bool {
        matches!(self.dialect, Dialect::Gemini | Dialect::Ollama)
    }

    pub fn add_if_it_fits(&mut self, quirk: Quirk) {
        let is_chat = self.dialect == Dialect::OpenAiChat;
        let fits = match quirk {
            Quirk::ByteOrderMark | Quirk::Crlf => self.dialect != Dialect::Bedrock,
            Quirk::Comments | Quirk::NoLastBlankLine => {
                !matches!(self.dialect, Dialect::Bedrock | Dialect::Ollama)
            }
            Quirk::NameRepeated => is_chat,
            Quirk::FinishReasonWrong => is_chat && self.fault.is_none(),
            Quirk::IndexMissing => is_chat && !self.has(Quirk::Interleaved),
            // A fault would strike all the calls that are open.
            Quirk::Interleaved => is_chat && self.fault.is_none() && !self.has(Quirk::IndexMissing),
            _ => !self.sends_calls_whole() && !RESPELLINGS.iter().any(|&other| self.has(other)),
        };
        self.quirks.extend(fits.then_some(quirk));
    }

    pub fn write(&mut self, bytes: &mut Unstructured<'_>) -> Result<()> {
        if super::one_in(bytes, 2)? {
            self.say("One moment. ");
        }
        let count = bytes.int_in_range(1..=NAMES.len())?;
        let mut calls = Vec::new();
        for index in 0..count {
            calls.push(self.call(
                index,
                self.fault.filter(|&fault| index + 1 == count && fault != Fault::Restarted),
                bytes,
            )?);
        }
        if self.has(Quirk::Interleaved) {
            let rounds = calls.iter().map(Vec::len).max().unwrap_or(0);
            self.events.extend(
                (0..rounds).flat_map(|round| calls.iter().filter_map(move |call| call.get(round))).cloned(),
            );
        } else {
            self.events.extend(calls.concat());
        }
        // A call that a server has parsed may look whole although it was cut, unless something follows it.
        if self.sends_calls_whole() && self.fault.is_some() {
            self.say("And then");
        }
        self.end();
        Ok(())
    }

    fn say(&mut self, text: &str) {
        self.text += text;
        let mut event = wire::text(self.dialect, text, false);
        for place in ["/index", "/output_index", "/contentBlockDelta/contentBlockIndex"] {
            if let Some(index) = event.pointer_mut(place) {
                *index = json!(0);
            }
        }
        let start = match self.dialect {
            Dialect::Anthropic => Some(
                json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
            ),
            Dialect::GeminiInteractions => {
                Some(json!({"event_type": "step.start", "index": 0, "step": {"type": "model_output"}}))
            }
            _ => None,
        };
        let stop = start.is_some().then(|| wire::stop(self.dialect, 0));
        self.events.extend(start.into_iter().chain([event]).chain(stop));
    }

    fn end(&mut self) {
        let end = match self.fault {
            Some(Fault::TokenLimit) => End::TokenLimit,
            Some(Fault::Dropped) => End::Dropped,
            Some(Fault::ProviderError) => End::Error,
            _ => End::Clean,
        };
        let mut ending = wire::ending(self.dialect, end);
        if self.has(Quirk::FinishReasonWrong) {
            ending[0] = wire::chat_finish("stop");
        }
        if self.fault == Some(Fault::Restarted) {
            self.events.insert(0, wire::opening(self.dialect, "r1"));
            ending = self.events.iter().chain(&ending).map(wire::in_a_retry).collect();
            self.text = self.text.repeat(2);
            self.calls.iter_mut().for_each(|call| call.arguments = None);
            let again = |call: ExpectedCall| ExpectedCall { id: call.id + "_again", ..call };
            self.calls.extend(self.calls.clone().into_iter().map(again));
        }
        self.events.extend(ending);
        self.events = wire::started(&self.events);
        if self.dialect == Dialect::OpenAiResponses {
            let numbered = self.events.iter_mut().enumerate().filter(|(_, event)| event.is_object());
            numbered.for_each(|(number, event)| event["sequence_number"] = json!(number));
        }
    }

    fn call(
        &mut self,
        index: usize,
        fault: Option<Fault>,
        bytes: &mut Unstructured<'_>,
    ) -> Result<Vec<Value>> {
        let (name, cuts): (_, Cuts) = (NAMES[index], bytes.arbitrary()?);
        let mut text = Shape { depth: 3, ..Shape::VALID }.container(bytes, true, 1)?.text();
        let place =
            (index + usize::from(!self.text.is_empty() && self.dialect != Dialect::OpenAiChat)) as i64;
        let mut call = ExpectedCall {
            id: wire::call_id(self.dialect, place, name),
            name: name.to_owned(),
            arguments: None,
        };
        if self.sends_calls_whole() {
            return Ok(match fault {
                None => vec![self.whole_call(call, &text)],
                Some(Fault::Malformed | Fault::UnreadableEvent) => vec![json!(GARBLED)],
                Some(_) => Vec::new(),
            });
        }
        call.arguments = serde_json::from_str(&text).ok().filter(|_| fault.is_none());
        let whole = text.clone();
        match fault {
            None if self.has(Quirk::ArgumentsEncodedTwice) => text = json!(text).to_string(),
            None | Some(Fault::UnreadableEvent) => {}
            Some(Fault::Malformed) => text.insert(text.len() - 1, ':'),
            Some(_) => text = text.chars().take(bytes.int_in_range(1..=text.chars().count() - 1)?).collect(),
        }
        let lead = (fault.is_none() && self.has(Quirk::ArgumentsAfterPlaceholder)).then_some("{}");
        let echo = (fault.is_none() && self.has(Quirk::ArgumentsResent)).then_some(&*whole);
        let mut events = vec![wire::start(self.dialect, place, name)];
        let fragments = lead.into_iter().chain(cuts.of_text(&text)).chain(echo);
        events.extend(fragments.map(|fragment| wire::delta(self.dialect, place, fragment)));
        events.iter_mut().for_each(|event| self.respell_for_chat(event, &call));
        match fault {
            None | Some(Fault::Malformed) => events.push(wire::stop(self.dialect, place)),
            // These have no event that vouches for a call's end, so a lost one might belong to any.
            Some(Fault::UnreadableEvent) => {
                let has_no_ends =
                    matches!(self.dialect, Dialect::OpenAiChat | Dialect::LangChain | Dialect::AiSdk);
                self.calls.iter_mut().filter(|_| has_no_ends).for_each(|earlier| earlier.arguments = None);
                events[1] = json!(GARBLED);
            }
            Some(_) => {}
        }
        self.calls.push(call);
        Ok(events)
    }

    fn whole_call(&mut self, mut call: ExpectedCall, text: &str) -> Value {
        let arguments: Value = serde_json::from_str(text).unwrap_or_default();
        let event = match self.dialect {
            Dialect::Ollama => wire::ollama(
                json!({"tool_calls": [{"id": call.id, "function": {"name": call.name, "arguments": arguments}}]}),
            ),
            _ => wire::gemini(json!({"functionCall": {"id": call.id, "name": call.name, "args": arguments}})),
        };
        // A float may round otherwise once it has been written out again.
        call.arguments = serde_json::from_str(&arguments.to_string()).ok();
        self.calls.push(call);
        event
    }

    fn respell_for_chat(&self, event: &mut Value, call: &ExpectedCall) {
        let Some(entry) = event.pointer_mut("/choices/0/delta/tool_calls/0") else { return };
        if self.has(Quirk::NameRepeated) {
            (entry["id"], entry["function"]["name"]) = (json!(call.id), json!(call.name));
        }
        if self.has(Quirk::IndexMissing) {
            entry.as_object_mut().and_then(|entry| entry.remove("index"));
        }
    }

    pub fn body(&self) -> Vec<u8> {
        let comment = if self.has(Quirk::Comments) { ": keep-alive\n\n" } else { "" };
        let payloads = self.events.iter().map(wire::payload);
        let mut body: String = match self.dialect {
            Dialect::Bedrock => return wire::aws(&self.events),
            Dialect::Ollama => payloads.map(|payload| payload + "\n").collect(),
            _ => payloads.map(|payload| format!("{comment}data: {payload}\n\n")).collect(),
        };
        body.truncate(body.len() - usize::from(self.has(Quirk::NoLastBlankLine)));
        body.insert_str(0, if self.has(Quirk::ByteOrderMark) { "\u{feff}" } else { "" });
        if self.has(Quirk::Crlf) { body.replace('\n', "\r\n") } else { body }.into_bytes()
    }
}

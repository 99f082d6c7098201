//! From payloads to events: finding the dialect, and saying what could not be read.

use serde::de::IgnoredAny;

use super::dialect::{Reading, bare_error, failure_of};
use super::dialect_name::Dialect;
use super::envelope::{AgentSdk, Content, Envelopes};
use super::event::{Event, Opaque, Sink};
use super::framing::{Condition, Frame, split_glued};
use super::payload::{Field, Index, Unindexed, WrongShape};
use super::template::Templates;
use crate::gate::{Code, Failure, Stop};
use crate::json::clip;

/// How much of a body is kept, to quote if it turns out to be no response at all.
const PREVIEW_BYTES: usize = 600;

#[derive(Clone, Debug, Default)]
pub(super) struct Decoder {
    pub named_dialect: Option<Dialect>,
    pub choice: u64,
    max_values: usize,
    stage: Stage,
    index: Index,
    envelopes: Envelopes,
    templates: Templates,
    payloads: usize,
    /// How many payloads fitted a template.
    pub repeats: usize,
}

#[derive(Clone, Debug)]
enum Stage {
    Detecting(Undetected),
    Reading(Reading),
}

impl Default for Stage {
    fn default() -> Self {
        Self::Detecting(Undetected::default())
    }
}

/// What is known of a body in which no payload has been of a known dialect.
#[derive(Clone, Debug, Default)]
struct Undetected {
    preview: Vec<u8>,
    first_payload: Option<Vec<u8>>,
    /// The payloads that were no error and not cut off.
    foreign: usize,
    /// What the first of them said, if it has the shape of an HTTP server's error.
    message: Option<(String, Failure)>,
}

/// Counts a payload's events, since only one that is nothing but a delta can become a template.
struct Counted<'a, S> {
    sink: &'a mut S,
    events: usize,
    /// The other templates' deltas would now go to the wrong part.
    has_moved: bool,
}

impl<S: Sink> Sink for Counted<'_, S> {
    #[inline]
    fn emit(&mut self, event: Event<'_>) {
        match event {
            Event::Response(..) | Event::Remembered(_) | Event::Opaque(Opaque::ReasoningContent) => {}
            Event::Opaque(Opaque::Part(_)) | Event::Reply { .. } => self.has_moved = true,
            _ => self.events += 1,
        }
        self.sink.emit(event);
    }

    fn end_payload(&mut self) {
        self.sink.end_payload();
    }
}

impl Decoder {
    pub fn new(max_values: usize) -> Self {
        Self { max_values, ..Self::default() }
    }

    pub fn has_read_nothing(&self) -> bool {
        self.payloads == 0
    }

    pub fn sequence_number(&self) -> Option<u64> {
        if let Stage::Reading(dialect) = &self.stage { dialect.sequence_number() } else { None }
    }

    #[inline]
    pub fn note_body(&mut self, bytes: &[u8]) {
        if let Stage::Detecting(Undetected { preview, .. }) = &mut self.stage {
            preview.extend(bytes.iter().take(PREVIEW_BYTES - preview.len()));
        }
    }

    #[inline]
    pub fn read(&mut self, frame: Frame<'_>, out: &mut impl Sink) {
        let frame = Frame { data: frame.data.trim_ascii(), ..frame };
        match frame.condition {
            Condition::Torn | Condition::Damaged(_) => return self.refuse(frame, out),
            _ if frame.data.is_empty() => return,
            _ => self.payloads += 1,
        }
        if let (Stage::Reading(dialect), Some(delta)) = (&mut self.stage, self.templates.apply(frame)) {
            self.repeats += 1;
            dialect.delta(delta, out);
        } else if let Err(fault) = self.decode(frame, out) {
            self.templates.forget();
            self.recover(frame, fault, out);
            return out.end_payload();
        }
        if frame.condition == Condition::Unterminated {
            out.emit(Event::Quirk(Code::FramingIrregular, "the last event had no blank line after it"));
        }
        out.end_payload();
    }

    /// The error says what is wrong with a payload that is JSON.
    #[inline(never)]
    fn decode(&mut self, frame: Frame<'_>, out: &mut impl Sink) -> Result<(), Option<WrongShape>> {
        if let Stage::Detecting(undetected) = &mut self.stage {
            let first = undetected
                .first_payload
                .get_or_insert_with(|| frame.data.iter().take(PREVIEW_BYTES).copied().collect());
            // How much of the body has come beyond this payload depends on the cuts.
            if frame.data == b"[DONE]" {
                undetected.preview.clone_from(first);
            }
        }
        if frame.data == b"[DONE]" {
            self.report_if_nothing_was_read(out);
            out.emit(Event::END);
            return Ok(());
        }
        let mut index = std::mem::take(&mut self.index);
        let decoded = self.unwrap(&mut index, frame, out);
        self.index = index;
        decoded
    }

    fn unwrap(
        &mut self,
        index: &mut Index,
        frame: Frame<'_>,
        out: &mut impl Sink,
    ) -> Result<(), Option<WrongShape>> {
        let text = std::str::from_utf8(frame.data).map_err(|_| None)?;
        let payload = match index.read(text, self.max_values) {
            Ok(payload) => payload,
            Err(Unindexed::NotJson) => return Err(None),
            Err(Unindexed::TooManyValues) => {
                let limit = self.max_values;
                out.emit(Event::Stop(
                    Stop::OverLimit,
                    &format!("an event is over the limit of {limit} values (max_values)"),
                ));
                return Ok(());
            }
        };
        match (self.envelopes.open(payload.root(), frame.name, out), &mut self.stage) {
            (Content::Event(event), _) => return self.read_event(event, frame, text, out),
            (Content::Rewritten(event), _) => {
                let rewritten = Frame::whole(b"", event.as_bytes());
                self.unwrap(&mut Index::default(), rewritten, out)?
            }
            (Content::OfAnAgent(message), Stage::Detecting(_)) if AgentSdk::has_content(message) => {
                self.begin(Dialect::Anthropic, message, text, out);
                self.envelopes.agent_sdk.read(message, out)?
            }
            (Content::OfAnAgent(message), Stage::Reading(_)) => {
                self.envelopes.agent_sdk.read(message, out)?
            }
            (_, Stage::Detecting(undetected)) => undetected.foreign += 1,
            (Content::Nothing, _) => {}
        }
        self.templates.forget();
        Ok(())
    }

    fn begin(&mut self, detected: Dialect, root: Field<'_>, text: &str, out: &mut impl Sink) {
        let dialect = self.named_dialect.unwrap_or(detected);
        out.emit(Event::Began { dialect, fingerprint: fingerprint(text) });
        // Errors look alike in all dialects.
        if dialect != detected && !calls_itself_an_error(root) {
            let number = self.payloads;
            out.emit(Event::Lost(&format!("event {number} is in the dialect {detected}, not {dialect}")));
        }
        self.stage = Stage::Reading(dialect.decoder(self.choice));
    }

    fn read_event(
        &mut self,
        root: Field<'_>,
        frame: Frame<'_>,
        text: &str,
        out: &mut impl Sink,
    ) -> Result<(), Option<WrongShape>> {
        if !root.is_object() {
            return Err(Some(WrongShape("it is no object")));
        }
        if let Stage::Detecting(undetected) = &mut self.stage {
            match Dialect::detect(root) {
                Some(detected) => self.begin(detected, root, text, out),
                None => undetected.read(root, out),
            }
        }
        if frame.name == b"error" {
            out.emit(Event::Failed(bare_error(root).as_deref().unwrap_or(text), failure_of(root)));
        }
        if let Stage::Reading(dialect) = &mut self.stage {
            let mut out = Counted { sink: out, events: 0, has_moved: false };
            let delta = dialect.read(root, frame.name, &mut out)?;
            let delta = delta.filter(|delta| out.events == 1 && delta.text.is_string());
            if delta.is_none() || out.has_moved {
                self.templates.forget();
            }
            if let Some(delta) = delta {
                self.templates.learn(frame, &delta);
            }
        }
        Ok(())
    }

    #[cold]
    fn recover(&mut self, frame: Frame<'_>, shape: Option<WrongShape>, out: &mut impl Sink) {
        let text = String::from_utf8_lossy(frame.data);
        let syntax = serde_json::from_slice::<IgnoredAny>(frame.data).err();
        let is_cut =
            syntax.as_ref().is_some_and(serde_json::Error::is_eof) || b"[DONE]".starts_with(frame.data);
        let lines = || frame.data.split(|&byte| byte == b'\n');
        let is_event = |line: &[u8]| {
            line == b"[DONE]"
                || (line.starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(line).is_ok())
        };
        if lines().nth(1).is_some() && lines().next().is_some_and(is_event) {
            out.emit(Event::Quirk(Code::FramingIrregular, "events came with no blank line between them"));
            let count = lines().count();
            self.payloads -= 1;
            for (index, data) in lines().enumerate() {
                let condition = if index + 1 == count { frame.condition } else { Condition::Whole };
                self.read(Frame { condition, ..Frame::whole(b"", data) }, out);
            }
        } else if frame.name == b"error" {
            // An exception of AWS's begins with its name.
            out.emit(Event::Failed(&text, Failure::of(text.split(':').next())));
        } else if split_glued(frame.data).is_some() {
            out.emit(Event::Quirk(Code::FramingIrregular, "several events came on one line"));
            self.payloads -= 1;
            let mut data = frame.data;
            while let Some((event, rest)) = split_glued(data) {
                self.read(Frame::whole(b"", event), out);
                data = rest;
            }
            self.read(Frame { condition: frame.condition, ..Frame::whole(b"", data) }, out);
        } else if frame.condition == Condition::Unterminated && is_cut {
            out.emit(Event::Stop(Stop::MidEvent, ""));
        } else if may_carry_content(frame.name) || (syntax.is_some() && frame.data.contains(&b'{')) {
            let fault = syntax.map_or_else(
                || shape.map_or("it is not UTF-8", |shape| shape.0).to_owned(),
                |error| error.to_string(),
            );
            self.report_unreadable(&text, &fault, out);
            // The start of another response may be right behind an event that was torn.
            let last_line = text.rsplit('\n').next().unwrap_or_default();
            let behind = last_line.rsplit("data:").next().unwrap_or_default().trim_ascii();
            if behind.len() < text.len() && behind.starts_with("{\"") && is_event(behind.as_bytes()) {
                let _ = self.decode(Frame::whole(b"", behind.as_bytes()), out);
            }
        }
    }

    #[cold]
    fn refuse(&mut self, frame: Frame<'_>, out: &mut impl Sink) {
        self.payloads += 1;
        self.templates.forget();
        match frame.condition {
            Condition::Damaged(fault) => {
                self.report_unreadable(&String::from_utf8_lossy(frame.data), fault, out)
            }
            _ => out.emit(Event::Stop(Stop::MidEvent, "")),
        }
        out.end_payload();
    }

    fn report_unreadable(&self, text: &str, fault: &str, out: &mut impl Sink) {
        out.emit(Event::Lost(&format!(
            "event {} is unreadable ({fault}): {}",
            self.payloads,
            clip(text, 120)
        )));
    }

    /// The body is over.
    pub fn finish(&mut self, out: &mut impl Sink) {
        // A body that stops within its first event is only cut off.
        let is_cut_stream = |undetected: &Undetected| {
            let preview = undetected.preview();
            let begins_so = |start: &&str| preview.starts_with(start) || start.starts_with(&*preview);
            undetected.foreign == 0 && ["data:", "event:", ":", "{", "[", "\0\0"].iter().any(begins_so)
        };
        if !matches!(&self.stage, Stage::Detecting(undetected) if is_cut_stream(undetected)) {
            self.report_if_nothing_was_read(out);
        }
    }

    fn report_if_nothing_was_read(&self, out: &mut impl Sink) {
        let Stage::Detecting(undetected) = &self.stage else { return };
        let preview = undetected.preview();
        match (&undetected.message, &undetected.preview[..]) {
            (Some((message, failure)), _) if undetected.foreign == 1 => {
                out.emit(Event::Failed(message, *failure))
            }
            _ if preview.starts_with('<') => {
                out.emit(Event::Stop(
                    Stop::Failed,
                    &format!("the body is a web page: {}", clip(&preview, 300)),
                ));
            }
            (_, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) => {
                out.emit(Event::Stop(Stop::NothingRead, "the body is UTF-16, and a stream must be UTF-8"));
            }
            _ => out.emit(Event::Stop(
                Stop::NothingRead,
                &format!("the body has no event of a known dialect; it began: {}", clip(&preview, 300)),
            )),
        }
    }
}

impl Undetected {
    fn read(&mut self, root: Field<'_>, out: &mut impl Sink) {
        self.foreign += 1;
        match bare_error(root).map(|message| (message, failure_of(root))) {
            Some((message, failure)) if calls_itself_an_error(root) => {
                out.emit(Event::Failed(&message, failure))
            }
            message => self.message = message,
        }
    }

    fn preview(&self) -> String {
        String::from_utf8_lossy(&self.preview).trim_start_matches('\u{feff}').trim().to_owned()
    }
}

fn calls_itself_an_error(root: Field<'_>) -> bool {
    let [error, kind, object] = root.optional(["error", "type", "object"]);
    error.is_some() || kind.tag() == "error" || object.tag() == "error"
}

/// FNV-1a, since the same bytes must give the same ids in every release.
fn fingerprint(payload: &str) -> u64 {
    payload
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// Other names belong to pings and vendors' extras, whose data need not be JSON.
pub(super) fn may_carry_content(name: &[u8]) -> bool {
    name.is_empty()
        || [
            &b"message"[..],
            b"content",
            b"response",
            b"data",
            b"chat",
            b"chunk",
            b"completion",
            b"step.",
            b"interaction.",
        ]
        .iter()
        .any(|start| name.starts_with(start))
}

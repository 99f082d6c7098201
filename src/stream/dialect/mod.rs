//! Decoding one event, in whichever dialect, into steps for the assembler.

mod anthropic;
mod chat;
mod common;
mod field;
mod gemini;
mod repeat;
mod responses;

use serde::de::IgnoredAny;

use super::assembly::Assembler;
use super::framing::Frame;
use super::turn::Dialect;
use crate::gate::{Code, Issue};
use crate::json::clip;
use common::Probe;
use repeat::Template;

/// How much of a body is kept, to quote if it turns out to be no response at all.
const PREVIEW_BYTES: usize = 600;

#[derive(Debug, Default)]
pub(super) struct Decoder {
    pub choice: u64,
    pub ignores_late_events: bool,
    chat: chat::Chat,
    responses: responses::Responses,
    anthropic: anthropic::Anthropic,
    gemini: gemini::Gemini,
    template: Template,
    events: usize,
    /// Whether any event has shown itself to belong to a dialect.
    recognised: bool,
    /// What an object of no dialect said, in case nothing else follows.
    bare_message: Option<String>,
    preview: Vec<u8>,
    reported_late_content: bool,
}

impl Decoder {
    #[inline]
    pub fn note_body(&mut self, bytes: &[u8]) {
        if !self.recognised {
            self.preview.extend(bytes.iter().take(PREVIEW_BYTES - self.preview.len()));
        }
    }

    pub fn read(&mut self, frame: Frame<'_>, out: &mut Assembler) {
        let frame = Frame { data: frame.data.trim_ascii(), ..frame };
        if frame.data.is_empty() || out.exceeded.is_some() || (self.ignores_late_events && out.turn.is_over())
        {
            return;
        }
        self.events += 1;
        if out.turn.is_over() {
            return self.read_after_the_end(frame, out);
        }
        if let Some((call, fragment)) = self.template.apply(frame) {
            match out.turn.dialect() {
                Some(Dialect::Gemini) => gemini::append_to_string(call, fragment.into(), out),
                _ => out.fragment(call, fragment.into()),
            }
        } else if frame.data == b"[DONE]" {
            self.recognised = true;
            out.terminate();
        } else if let Err(error) = self.decode(frame, out) {
            return self.recover(frame, &error, out);
        }
        if frame.unterminated {
            out.warn(Code::FramingIrregular, "the last event had no blank line after it");
        }
        if out.should_end() {
            out.end();
        }
    }

    fn decode(&mut self, frame: Frame<'_>, out: &mut Assembler) -> serde_json::Result<()> {
        self.template.learn(frame, None);
        let payload = match std::str::from_utf8(frame.data) {
            Ok(payload) if payload.starts_with('{') => payload,
            Ok(_) => return Err(serde::de::Error::custom("it is not a JSON object")),
            // The reader of bytes tells a cut character from a wrong one.
            Err(error) if error.error_len().is_none() => {
                return serde_json::from_slice::<IgnoredAny>(frame.data).map(drop);
            }
            Err(error) => return Err(serde::de::Error::custom(error)),
        };
        if !self.recognised || frame.name == b"error" {
            self.probe(payload, frame.name == b"error", out)?;
        }
        let effects = out.effects;
        let repeatable = match out.turn.dialect() {
            Some(Dialect::OpenAiChat) => self.chat.read(payload, self.choice, out),
            Some(Dialect::OpenAiResponses) => self.responses.read(payload, frame.name, out),
            Some(Dialect::Anthropic) => self.anthropic.read(payload, frame.name, out),
            Some(Dialect::Gemini) => self.gemini.read(payload, self.choice, out),
            None => Ok(None),
        }?;
        self.template.learn(frame, repeatable.filter(|_| out.effects == effects + 1));
        Ok(())
    }

    fn probe(&mut self, payload: &str, is_error_frame: bool, out: &mut Assembler) -> serde_json::Result<()> {
        let probe: Probe<'_> = serde_json::from_str(payload)?;
        let detected = probe.dialect();
        out.turn.dialect = out.turn.dialect.or(detected);
        if let Some(detected) = detected
            && !std::mem::replace(&mut self.recognised, true)
        {
            // Errors look alike in all dialects.
            if let Some(named) =
                out.turn.dialect.filter(|&named| named != detected && !probe.calls_itself_an_error())
            {
                out.lose_event(format!("event {} is in the dialect {detected}, not {named}", self.events));
            }
            // FNV-1a, since the same bytes must give the same ids in every release.
            out.fingerprint = payload.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
                (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
            });
        }
        match probe.bare_error() {
            message if is_error_frame => out.fail(message.as_deref().unwrap_or(payload)),
            Some(message) if detected.is_none() && probe.calls_itself_an_error() => out.fail(&message),
            message => self.bare_message = self.bare_message.take().or(message),
        }
        Ok(())
    }

    #[cold]
    fn recover(&mut self, frame: Frame<'_>, error: &serde_json::Error, out: &mut Assembler) {
        let text = String::from_utf8_lossy(frame.data);
        let lines = || frame.data.split(|&byte| byte == b'\n');
        let is_event = |line: &[u8]| {
            line == b"[DONE]"
                || (line.starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(line).is_ok())
        };
        if lines().nth(1).is_some() && lines().next().is_some_and(is_event) {
            out.warn(Code::FramingIrregular, "events came with no blank line between them");
            let count = lines().count();
            self.events -= 1;
            for (index, data) in lines().enumerate() {
                self.read(
                    Frame { name: b"", data, unterminated: frame.unterminated && index + 1 == count },
                    out,
                );
            }
        } else if frame.name == b"error" {
            out.fail(&text);
        } else if frame.unterminated && (error.is_eof() || b"[DONE]".starts_with(frame.data)) {
            out.stop_mid_event();
        } else if may_carry_content(frame.name) {
            out.lose_event(format!("event {} is unreadable ({error}): {}", self.events, clip(&text, 120)));
        }
        if out.should_end() {
            out.end();
        }
    }

    /// Calls have been released, so nothing may change them. Usage and errors still count.
    #[cold]
    fn read_after_the_end(&mut self, frame: Frame<'_>, out: &mut Assembler) {
        let mut late = Assembler::new(out.options);
        late.turn.dialect = out.turn.dialect;
        let mut decoder = Self { choice: self.choice, recognised: true, ..Self::default() };
        decoder.read(frame, &mut late);
        if let Some(usage) = late.turn.usage() {
            out.set_usage(Some(usage.input_tokens()), Some(usage.output_tokens()));
        }
        if let Some(error) = late.turn.issues().iter().find(|issue| issue.code() == Code::ProviderError) {
            out.fail(error.detail());
        }
        let repeats_the_last_event =
            late.turn.is_over() && out.turn.dialect == Some(Dialect::OpenAiResponses);
        let has_content = !late.turn.steps().is_empty() && !repeats_the_last_event;
        if has_content && !out.has_failed() && !std::mem::replace(&mut self.reported_late_content, true) {
            let detail = format!(
                "event {} has content after the end of the response, which was not read",
                self.events
            );
            out.turn.issues.push(Issue::new(Code::EventUnreadable, detail));
        }
    }

    /// A body in which no event was recognised is most likely an HTTP error page.
    pub fn finish(&mut self, out: &mut Assembler) {
        let preview = String::from_utf8_lossy(&self.preview);
        let preview = preview.trim_start_matches('\u{feff}').trim();
        let is_cut_stream = out.stopped_mid_event()
            || ["data:", "event:", ":"]
                .iter()
                .any(|start| preview.starts_with(start) || start.starts_with(preview));
        if self.recognised || out.turn.is_over() {
            return;
        }
        if self.preview.iter().take(4).any(|&byte| byte == 0) {
            out.lose_event("the body is UTF-16, and a stream must be UTF-8".to_owned());
        } else if let Some(message) = &self.bare_message {
            out.fail(message);
        } else if !is_cut_stream {
            out.fail(&format!("the body is no response in a known dialect: {}", clip(preview, 300)));
        }
    }
}

/// Other names belong to pings and vendors' extras, whose data need not be JSON.
fn may_carry_content(name: &[u8]) -> bool {
    name.is_empty()
        || [&b"message"[..], b"content_block", b"response", b"data", b"chat", b"chunk", b"completion"]
            .iter()
            .any(|start| name.starts_with(start))
}

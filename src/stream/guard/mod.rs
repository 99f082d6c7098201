//! Keeping a framework from seeing the end of a call that is not whole.

mod request;

use super::assembly::Exposure;
use super::reader::Reader;
use crate::gate::Issues;
use crate::predict::State;
use request::Request;

/// Stands between a provider's response and a framework, and says how much of the body the framework may see.
///
/// Each event may pass as soon as it is whole, up to the first one on which a framework could run a call. That
/// one and those after it wait for the end of the response, so that their order is kept. They pass if every
/// call is whole. Otherwise they never do, and there is a [`refusal`](Self::refusal) to raise in their place.
///
/// The guard keeps no bytes. Keep those that may not pass yet, and pass on as many as each call says.
///
/// ```
/// use jsofar::{Guard, Reader};
///
/// let request = br#"{"tools": [{"type": "function", "function": {"name": "pay"}}]}"#;
/// let mut guard = Guard::new("https://example.com/v1/chat/completions", request, Reader::new()).unwrap();
/// let delta = r#"data: {"choices": [{"delta": {"tool_calls": [{"index": 0, "function": {"name": "pay", "arguments": "{\"amount\": 15"}}]}}]}"#;
/// assert_eq!(guard.push(format!("{delta}\n\n")), delta.len() + 2);
/// assert_eq!(guard.push("data: {\"choices\": [{\"delta\": {}, \"finish_reason\": \"length\"}]}\n\n"), 0);
/// assert_eq!(guard.finish(), 0);
/// assert_eq!(guard.refusal().unwrap()[0].detail(), "cut off by the token limit after 13 bytes");
/// ```
#[derive(Clone, Debug)]
pub struct Guard {
    /// One for each choice that the request asked for.
    choices: Vec<(Reader, Exposure)>,
    declares_tools: bool,
    /// The bytes that have come and may not pass yet.
    held: usize,
    refusal: Option<Issues>,
}

impl Guard {
    /// A guard for the successful response to this request, or `None` if that is no model's response, and so
    /// is to pass untouched. `reader` has the limits, and the mapping for the [`state`](Self::state).
    pub fn new(url: &str, request_body: &[u8], reader: Reader) -> Option<Self> {
        let Request { declares_tools, choices } = Request::read(url, request_body)?;
        let readers = std::iter::repeat_n(reader, choices as usize).zip(0..);
        let choices =
            readers.map(|(reader, choice)| (reader.with_choice(choice), Exposure::default())).collect();
        Some(Self { choices, declares_tools, held: 0, refusal: None })
    }

    /// Reads the next bytes of the body, decompressed and cut anywhere. Gives the number of further bytes that
    /// may pass now, from the first that has not.
    pub fn push(&mut self, bytes: impl AsRef<[u8]>) -> usize {
        let (mut rest, mut passed) = (bytes.as_ref(), 0);
        while !rest.is_empty() && self.refusal.is_none() {
            let piece;
            (piece, rest) = rest.split_at(self.choices[0].0.pipeline.next_possible_end(rest));
            self.held += piece.len();
            let is_alone = self.choices.len() == 1;
            for (reader, _) in &mut self.choices {
                reader.pipeline.push(piece);
                if is_alone {
                    reader.pipeline.assembly.note_an_unread_choice();
                }
                reader.pipeline.assembly.note_held_bytes(self.held);
            }
            if self.choices[0].0.pipeline.is_between_events() {
                passed += self.release();
            }
        }
        passed
    }

    /// Declares the body over, and gives the number of further bytes that may pass.
    pub fn finish(&mut self) -> usize {
        self.choices.iter_mut().for_each(|(reader, _)| _ = reader.finish());
        self.release()
    }

    /// Says that the body broke off. If that gives no [`refusal`](Self::refusal), no call had begun, and the
    /// connection's own error is the one to raise.
    pub fn fail(&mut self, message: &str) {
        self.choices.iter_mut().for_each(|(reader, _)| _ = reader.fail(message));
        if self.choices.iter().any(|(reader, _)| reader.pipeline.assembly.has_anything_to_run()) {
            self.release();
        }
    }

    /// Why the rest of the body must not pass. Look after each call, and stop reading once there is one.
    pub fn refusal(&self) -> Option<&Issues> {
        self.refusal.as_ref()
    }

    /// The predicted state of the first choice. A refusal rolls all its calls back.
    pub fn state(&self) -> State<'_> {
        self.choices[0].0.state()
    }

    #[inline]
    fn release(&mut self) -> usize {
        let mut must_wait = false;
        for (reader, exposure) in &mut self.choices {
            let assembly = &reader.pipeline.assembly;
            let is_unreadable = || assembly.is_unreadable() && !reader.pipeline.decoder.has_read_nothing();
            if !reader.turn().is_over() {
                must_wait |= exposure.could_run_a_call(assembly) || (self.declares_tools && is_unreadable());
            } else if self.refusal.is_none() {
                self.refusal = assembly.objection_to_passing(self.declares_tools);
            }
        }
        if let Some(issues) = &self.refusal {
            self.choices[0].0.pipeline.assembly.refuse_all(issues);
        }
        if must_wait || self.refusal.is_some() { 0 } else { std::mem::take(&mut self.held) }
    }
}

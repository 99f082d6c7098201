//! Anthropic's Messages.

use std::collections::HashMap;

use super::common::{read_error, read_usage};
use super::field::{Field, wire};
use super::repeat::Repeatable;
use crate::gate::Code;
use crate::stream::assembly::{Assembler, CallRef, Needs, Progress};
use crate::stream::turn::StepKind;

wire! {
    struct Event { #[serde(rename = "type")] kind, index, delta, content_block, message, usage, error }
    struct Message { id, stop_reason, usage, content: Option<Vec<Block<'a>>> }
    struct Block { #[serde(rename = "type")] kind, id, name, input, text, thinking, signature, data }
    struct Delta { text, thinking, signature, partial_json, stop_reason }
}

#[derive(Debug, Default)]
pub(super) struct Anthropic {
    /// The call at each block index; `None` for a block of an unknown type, whose deltas are its own.
    blocks: HashMap<String, Option<CallRef>>,
    /// The newest block, which nearly every delta is for.
    newest: (Option<String>, Option<CallRef>),
}

impl Anthropic {
    pub fn read<'a>(
        &mut self,
        payload: &'a str,
        name: &[u8],
        out: &mut Assembler,
    ) -> serde_json::Result<Option<Repeatable<'a>>> {
        let event: Event<'a> = serde_json::from_str(payload)?;
        match event.kind.key().map_or(name, str::as_bytes) {
            b"content_block_delta" => {
                return Ok(self.read_delta(event.index.key(), &event.delta.read()?, out));
            }
            b"content_block_start" => self.start_block(event.index.key(), &event.content_block.read()?, out),
            b"content_block_stop" => {
                self.call_at(event.index.key()).flatten().into_iter().for_each(|call| out.close_call(call))
            }
            b"message_start" => self.read_message(&event.message.read()?, true, out),
            b"message_delta" => {
                read_stop_reason(event.delta.read::<Delta<'_>>()?.stop_reason, out);
                read_usage(event.usage, out);
            }
            b"message_stop" => out.terminate(),
            b"message" => {
                self.read_message(&serde_json::from_str(payload)?, false, out);
                out.terminate();
            }
            b"error" if !event.error.is_some() => {
                out.fail(event.message.word().as_deref().unwrap_or(payload))
            }
            _ => read_error(event.error, out),
        }
        Ok(None)
    }

    fn read_message(&mut self, message: &Message<'_>, is_streamed: bool, out: &mut Assembler) {
        let is_another = message.id.id().zip(out.turn.id()).is_some_and(|(id, first)| id != first);
        if is_another && !out.turn.steps().is_empty() {
            out.lose_event("another response began before this one had ended".to_owned());
        }
        out.set_id(message.id.id());
        read_usage(message.usage, out);
        for (position, block) in message.content.iter().flatten().enumerate() {
            let call = read_block(block, is_streamed, out);
            call.into_iter().for_each(|call| out.close_call(call));
            if !is_prose(block) {
                self.remember(Some(&position.to_string()), call, out);
            }
        }
        read_stop_reason(message.stop_reason, out);
    }

    fn start_block(&mut self, index: Option<&str>, block: &Block<'_>, out: &mut Assembler) {
        let occupant = self.call_at(index).flatten();
        let is_this = |call: &CallRef| block.id.id().is_some_and(|id| id == out.tool_call(*call).id());
        if let Some(call) = occupant.filter(is_this) {
            out.warn_call(call, Code::FramingIrregular, "the call's start event was repeated");
            out.name_call(call, block.name.word().as_deref());
            return read_input(call, block.input, true, out);
        }
        let call = read_block(block, true, out);
        if let Some(call) = call.filter(|_| index.is_none() || occupant.is_some()) {
            out.warn_call(call, Code::IndexIrregular, "the block's index is missing or reused");
        }
        if !is_prose(block) {
            self.remember(index, call, out);
        }
    }

    fn remember(&mut self, index: Option<&str>, call: Option<CallRef>, out: &mut Assembler) {
        self.newest = (index.map(str::to_owned), call);
        if let Some(index) = index {
            out.charge_entry(index.len());
            self.blocks.insert(index.to_owned(), call);
        }
    }

    fn call_at(&self, index: Option<&str>) -> Option<Option<CallRef>> {
        match index {
            Some(index) if self.newest.0.as_deref() != Some(index) => self.blocks.get(index).copied(),
            _ => Some(self.newest.1),
        }
    }

    fn read_delta<'a>(
        &mut self,
        index: Option<&str>,
        delta: &Delta<'a>,
        out: &mut Assembler,
    ) -> Option<Repeatable<'a>> {
        delta.text.piece().into_iter().for_each(|piece| out.text(piece));
        delta.thinking.piece().into_iter().for_each(|piece| out.thinking(piece));
        delta.signature.word().into_iter().for_each(|signature| out.sign_thinking(&signature, None));
        let piece = delta.partial_json.arguments().filter(|piece| !piece.is_empty())?;
        let call = match (self.call_at(index), self.newest.1) {
            (Some(None), _) if index.is_some() => return None,
            (Some(Some(call)), _) => call,
            (_, Some(newest)) if out.progress(newest) == Progress::Blank => {
                out.warn_call(
                    newest,
                    Code::IndexIrregular,
                    "the deltas came under another index than the block",
                );
                newest
            }
            // Its start was lost, so it has no name, and will be refused with its text kept.
            _ => out.open_call(StepKind::Call, None)?,
        };
        if self.call_at(index) != Some(Some(call)) {
            self.remember(index, Some(call), out);
        }
        out.fragment(call, piece);
        Some(Repeatable { call, fragment: delta.partial_json, noise: Default::default() })
    }
}

/// Arguments never belong to such a block, whatever index they come under.
fn is_prose(block: &Block<'_>) -> bool {
    matches!(block.kind.key(), Some("text" | "thinking" | "redacted_thinking"))
}

fn read_stop_reason(reason: Field<'_>, out: &mut Assembler) {
    if let Some(reason) = reason.word() {
        out.finish_reason(&reason, None);
    }
}

fn read_block(block: &Block<'_>, is_streamed: bool, out: &mut Assembler) -> Option<CallRef> {
    let kind = match block.kind.key()? {
        "tool_use" => StepKind::Call,
        "server_tool_use" | "mcp_tool_use" => StepKind::ProviderCall,
        other => {
            read_prose_block(other, block, out);
            return None;
        }
    };
    let call = out.open_call(kind, block.id.id().as_deref())?;
    out.name_call(call, block.name.word().as_deref());
    read_input(call, block.input, is_streamed, out);
    Some(call)
}

fn read_prose_block(kind: &str, block: &Block<'_>, out: &mut Assembler) {
    match kind {
        "text" => block.text.piece().into_iter().for_each(|piece| out.text(piece)),
        "thinking" => {
            out.begin_thinking_block();
            block.thinking.piece().into_iter().for_each(|piece| out.thinking(piece));
            block.signature.word().into_iter().for_each(|signature| out.sign_thinking(&signature, None));
        }
        "redacted_thinking" => out.redacted_thinking(&block.data.word().unwrap_or_default()),
        _ => {}
    }
}

/// An empty `input` is how every call starts, so it says nothing until the response ends cleanly.
fn read_input(call: CallRef, input: Field<'_>, is_streamed: bool, out: &mut Assembler) {
    let Some(piece) = input.arguments().filter(|piece| !piece.is_empty()) else { return };
    if piece.bytes().iter().filter(|byte| !byte.is_ascii_whitespace()).eq(b"{}") {
        return out.expect_blank(call);
    }
    if is_streamed {
        out.warn_call(call, Code::ArgumentsWithoutDeltas, "the arguments came in the start event");
    }
    if input.starts_with('{') {
        out.demand(call, Needs::NoCutAtItsEnd);
    }
    out.fragment(call, piece);
}

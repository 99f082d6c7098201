//! OpenAI's Responses.

mod items;

use super::common::{error_message, note_object, read_error, read_usage};
use super::field::{Field, wire};
use super::repeat::Repeatable;
use crate::gate::Code;
use crate::stream::assembly::{Assembler, CallRef, Needs, Piece};
use crate::stream::turn::StepKind;
use items::{Items, Prose};

wire! {
    struct Event {
        #[serde(rename = "type")] kind,
        output_index, item_id, content_index, summary_index, delta, text, refusal, arguments, name,
        item, response, error, message, output, sequence_number, obfuscation,
    }
    struct Response { id, status, error, usage, incomplete_details, output: Option<Vec<Field<'a>>> }
    struct Details { reason }
    struct Item {
        #[serde(rename = "type")] kind,
        id, call_id, name, arguments, status, execution, content, summary, encrypted_content,
    }
    struct Part { #[serde(rename = "type")] kind, text, refusal }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Added,
    Done,
    /// In the output of a response that was not streamed, or that repeats what was.
    Listed {
        was_streamed: bool,
    },
}

#[derive(Debug, Default)]
pub(super) struct Responses {
    items: Items,
}

impl Responses {
    pub fn read<'a>(
        &mut self,
        payload: &'a str,
        name: &[u8],
        out: &mut Assembler,
    ) -> serde_json::Result<Option<Repeatable<'a>>> {
        let event: Event<'a> = serde_json::from_str(payload)?;
        let kind = event.kind.key().map_or(name, str::as_bytes);
        match kind.strip_prefix(b"response.").unwrap_or(kind) {
            b"function_call_arguments.delta" => return Ok(self.read_delta(&event, StepKind::Call, out)),
            b"function_call_arguments.done" => self.read_done(&event, StepKind::Call, out),
            b"mcp_call_arguments.delta" => return Ok(self.read_delta(&event, StepKind::ProviderCall, out)),
            b"mcp_call_arguments.done" => self.read_done(&event, StepKind::ProviderCall, out),
            b"output_text.delta" | b"output_text.done" => self.read_prose(&event, Prose::Text, out),
            b"refusal.delta" | b"refusal.done" => self.read_prose(&event, Prose::Refusal, out),
            b"reasoning_summary_text.delta"
            | b"reasoning_summary_text.done"
            | b"reasoning_text.delta"
            | b"reasoning_text.done"
            | b"reasoning.delta"
            | b"reasoning.done" => {
                self.read_prose(&event, Prose::Thinking, out);
            }
            b"output_item.added" => {
                self.read_item(event.output_index.key(), event.item, Stage::Added, out)?
            }
            b"output_item.done" => self.read_item(event.output_index.key(), event.item, Stage::Done, out)?,
            b"created" | b"queued" | b"in_progress" => {
                out.set_id(event.response.read::<Response<'_>>()?.id.id())
            }
            b"completed" | b"done" => self.read_response(&event.response.read()?, Some("completed"), out)?,
            b"incomplete" => self.read_response(&event.response.read()?, Some("incomplete"), out)?,
            b"failed" => self.read_response(&event.response.read()?, Some("failed"), out)?,
            b"error" => out.fail(error_message(event.error.or(event.message)).as_deref().unwrap_or(payload)),
            _ if event.output.starts_with('[') && !event.kind.is_some() => {
                self.read_response(&serde_json::from_str(payload)?, None, out)?
            }
            _ if !event.kind.is_some() => read_error(event.error, out),
            _ => {}
        }
        Ok(None)
    }

    fn call_of(&mut self, event: &Event<'_>, kind: StepKind, out: &mut Assembler) -> Option<CallRef> {
        let item = self.items.find_or_add(event.output_index.key(), event.item_id.key(), out);
        self.items.call(item, kind, None, out)
    }

    fn read_delta<'a>(
        &mut self,
        event: &Event<'a>,
        kind: StepKind,
        out: &mut Assembler,
    ) -> Option<Repeatable<'a>> {
        let call = self.call_of(event, kind, out)?;
        out.fragment(call, event.delta.arguments()?);
        Some(Repeatable { call, fragment: event.delta, noise: [event.sequence_number, event.obfuscation] })
    }

    fn read_done(&mut self, event: &Event<'_>, kind: StepKind, out: &mut Assembler) {
        if let Some(call) = self.call_of(event, kind, out) {
            out.name_call(call, event.name.word().as_deref());
            read_final_arguments(call, event.arguments, true, out);
        }
    }

    /// A done event repeats its deltas, so it counts only where there were none.
    fn read_prose(&mut self, event: &Event<'_>, prose: Prose, out: &mut Assembler) {
        let item = self.items.find_or_add(event.output_index.key(), event.item_id.key(), out);
        let part =
            (event.summary_index.is_some(), event.summary_index.or(event.content_index).count().unwrap_or(0));
        let Some(piece) =
            event.delta.or(event.text).or(event.refusal).piece().filter(|piece| !piece.is_empty())
        else {
            return;
        };
        if self.items.note_part(item, prose, part, out) || event.delta.is_some() {
            prose.write(piece, out);
        }
    }

    fn read_response(
        &mut self,
        response: &Response<'_>,
        event: Option<&str>,
        out: &mut Assembler,
    ) -> serde_json::Result<()> {
        out.set_id(response.id.id());
        read_usage(response.usage, out);
        let had = [StepKind::Text, StepKind::Thinking].map(|kind| out.has_step(kind));
        let call_ids = response
            .output
            .iter()
            .flatten()
            .filter_map(|item| item.read_or_default::<Item<'_>>().call_id.id());
        self.items.begin_listing(had, call_ids);
        for (position, item) in response.output.iter().flatten().enumerate() {
            self.read_item(
                Some(&position.to_string()),
                *item,
                Stage::Listed { was_streamed: event.is_some() },
                out,
            )?;
        }
        read_error(response.error, out);
        // Either of the event and the status may be the one that admits a failure.
        let status = response.status.key().filter(|status| !matches!(*status, "in_progress" | "queued"));
        let Some(status) = status.filter(|status| *status != "completed").or(event).or(status) else {
            return Ok(());
        };
        let reason = response.incomplete_details.read_or_default::<Details<'_>>().reason.word();
        out.finish_reason(reason.as_deref().unwrap_or(status), None);
        out.terminate();
        Ok(())
    }

    fn read_item(
        &mut self,
        index: Option<&str>,
        raw: Field<'_>,
        stage: Stage,
        out: &mut Assembler,
    ) -> serde_json::Result<()> {
        let item: Item<'_> = raw.read()?;
        let (kind, call_id) = (item.kind.key().unwrap_or_default(), item.call_id.id());
        let at = match stage {
            Stage::Added => self.items.add(index, item.id.key(), call_id.as_deref(), out),
            Stage::Done => self.items.find_done(index, item.id.key(), call_id.as_deref(), out),
            Stage::Listed { .. } => {
                self.items.find_listed(index, item.id.key(), call_id.as_deref(), kind, out)
            }
        };
        self.items.set_kind(at, kind);
        match kind {
            "function_call" => self.read_call(at, &item, StepKind::Call, stage, out),
            "mcp_call" => self.read_call(at, &item, StepKind::ProviderCall, stage, out),
            "message" if stage != Stage::Added => self.read_parts(at, &item, out),
            "reasoning" if stage == Stage::Added => out.begin_thinking_block(),
            "reasoning" => {
                if matches!(stage, Stage::Listed { .. }) {
                    out.begin_thinking_block();
                }
                self.read_parts(at, &item, out);
                if self.items.note_signed(at) {
                    out.sign_thinking(
                        &item.encrypted_content.word().unwrap_or_default(),
                        item.id.id().as_deref(),
                    );
                }
            }
            _ if is_client_run(kind, &item) => {
                self.items.keep_raw(at, kind, raw.raw().unwrap_or_default(), out)
            }
            _ => {}
        }
        Ok(())
    }

    fn read_call(&mut self, at: usize, item: &Item<'_>, kind: StepKind, stage: Stage, out: &mut Assembler) {
        let id = item.call_id.id().or_else(|| item.id.id());
        let Some(call) = self.items.call(at, kind, id.as_deref(), out) else { return };
        out.name_call(call, item.name.word().as_deref());
        note_object(call, item.arguments, out);
        if stage == Stage::Added {
            return item.arguments.arguments().into_iter().for_each(|piece| out.fragment(call, piece));
        }
        let is_done_again = stage == Stage::Done && self.items.note_done(at);
        if is_done_again
            && item.arguments.arguments().is_some_and(|text| out.is_contradicted_by(call, text.bytes()))
        {
            out.spoil(call, "it was done twice with different arguments, and so may be two calls");
        }
        read_final_arguments(call, item.arguments, stage != Stage::Listed { was_streamed: false }, out);
        match item.status.key() {
            Some("incomplete") => out.demand(call, Needs::MoreText),
            Some("in_progress") => out.demand(call, Needs::ACleanFinish),
            _ => {}
        }
    }

    fn read_parts(&mut self, at: usize, item: &Item<'_>, out: &mut Assembler) {
        let is_reasoning = item.kind.key() == Some("reasoning");
        let unseen = [Prose::Text, Prose::Thinking, Prose::Refusal].map(|prose| self.items.lacks(at, prose));
        for list in [item.summary, item.content] {
            for part in list.read_or_default::<Vec<Part<'_>>>() {
                let prose = match part.kind.key() {
                    Some("refusal") => Prose::Refusal,
                    _ if is_reasoning => Prose::Thinking,
                    _ => Prose::Text,
                };
                if let Some(piece) = part.text.or(part.refusal).piece().filter(|_| unseen[prose as usize]) {
                    self.items.note_part(at, prose, (false, 0), out);
                    prose.write(piece, out);
                }
            }
        }
    }
}

fn read_final_arguments(call: CallRef, arguments: Field<'_>, was_streamed: bool, out: &mut Assembler) {
    let piece = arguments.arguments().unwrap_or(Piece::from(""));
    if was_streamed && !piece.is_empty() && out.tool_call(call).raw_arguments().is_empty() {
        out.warn_call(call, Code::ArgumentsWithoutDeltas, "the arguments came only in a done event");
    }
    out.final_text(call, piece);
}

/// A `call_id` is what the client must answer with; the provider's own tools have none.
fn is_client_run(kind: &str, item: &Item<'_>) -> bool {
    let awaits_an_answer = item.call_id.is_some() && !kind.ends_with("_output");
    kind == "mcp_approval_request"
        || item.execution.key().map_or(awaits_an_answer, |by| by == "client" && !kind.ends_with("_output"))
}

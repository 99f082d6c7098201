//! OpenAI's Responses.

mod items;
mod repeats;
mod request;

use std::collections::{BTreeMap, HashMap, HashSet};

use super::common::{
    CurrentPart, error_message, failure_of, free_form_of, note_object, read_common_usage, read_error,
    read_free_item, read_id, read_item_status, read_name,
};
use super::writing::WEB_IMAGES;
use super::{Channel, Decode, Delta, Format, Repeatable};
use crate::gate::{Code, ToolName};
use crate::json::{Raw, raw};
use crate::stream::event::{CallEvent, Event, Key, Opaque, Prose, Sink, Start};
use crate::stream::payload::{Field, Label, Piece, Shape};
use crate::stream::turn::{Answered, FreeForm, Part, Refused, StepKind, Turn};
use items::{Item, Labels, Stage, labels_of};

#[derive(Clone, Debug, Default)]
pub(super) struct Responses {
    items: Vec<Item>,
    by_index: BTreeMap<Label, usize>,
    /// `None` where several items share an id.
    by_id: HashMap<Label, Option<usize>>,
    by_call_id: BTreeMap<Label, usize>,
    /// The parts that have had text, by their item.
    parts: HashSet<(usize, Prose, bool, u64)>,
    /// The text of each message that is done, by its id.
    said: HashMap<Label, String>,
    last_sequence: u64,
    highest_stated: Option<u64>,
    last_item: Option<usize>,
    part: CurrentPart,
    /// Once events have gone missing: where no final text has made up for it, by item or between items.
    gaps: Option<HashSet<Option<usize>>>,
}

impl Format for Responses {
    const HAS_A_REASON_FOR_CALLS: bool = false;
    const REFUSES: &'static [Refused] = &[
        Refused::RepeatedItem,
        Refused::TrailingThinking,
        Refused::Member(&["parsed_arguments"]),
        Refused::Member(&["content", "parsed"]),
    ];
    const IMAGE_FORMATS: &'static [&'static str] = WEB_IMAGES;

    fn recognises(payload: Field<'_>) -> bool {
        let [kind, object, output, sequence] =
            payload.optional(["type", "object", "output", "sequence_number"]);
        kind.tag().starts_with("response.")
            || object.tag() == "response"
            || (output.is_array() && output.optional_items().all(|item| item.get("type").is_some()))
            || (kind.tag() == "error" && sequence.is_some())
    }

    fn history(turn: &Turn, parts: &[&Part]) -> Vec<Raw> {
        parts.iter().filter_map(|part| request::item(turn, part)).map(raw).collect()
    }

    fn results(results: &[Answered<'_>]) -> Vec<Raw> {
        results.iter().map(request::output).map(raw).collect()
    }
}

impl Decode for Responses {
    fn read<'a>(
        &mut self,
        payload: Field<'a>,
        name: &[u8],
        out: &mut dyn Sink,
    ) -> Shape<Option<Repeatable<'a>>> {
        let [kind, sequence, id, index, delta, obfuscation, content_index, summary_index] =
            payload.fields([
                "type",
                "sequence_number",
                "item_id",
                "output_index",
                "delta",
                "obfuscation",
                "content_index",
                "summary_index",
            ])?;
        let labels = Labels { index: index.label(), id: id.label(), ..Labels::default() };
        let found = self.find(labels).filter(|_| index.or(id).is_some());
        self.count(sequence.count(), found, out);
        let kind = if kind.is_some() { kind.tag().as_bytes() } else { name };
        let kind = kind.strip_prefix(b"response.").unwrap_or(kind);
        let Some((channel, runner)) = channel_of(kind) else {
            return self.read_other(kind, labels.index, payload, out).map(|()| None);
        };
        let at = found.or_else(|| self.find(labels)).unwrap_or_else(|| self.add(labels, out));
        let (key, is_delta) = (Key::at(Some(at as Label)), kind.ends_with(b".delta"));
        self.last_item = Some(at);
        let text = match channel {
            Channel::Arguments => {
                let form = free_form_streamed_by(kind);
                if self.open_call(at, runner, None, out)
                    && let Some(form) = form
                {
                    self.items[at].is_free_text = true;
                    out.call(key, CallEvent::FreeText(form, ""));
                }
                if !is_delta {
                    let member = form.map_or("arguments", FreeForm::member);
                    let [name, namespace, arguments] = payload.fields(["name", "namespace", member])?;
                    read_name(key, name, namespace, None, out);
                    self.read_final_arguments(at, arguments, CallEvent::FinalText, true, out);
                }
                delta
            }
            Channel::Prose(prose) => {
                self.part.move_to(key.index, out);
                let text = if is_delta { delta } else { payload.get("text").or(payload.get("refusal")) };
                let part = (
                    at,
                    prose,
                    summary_index.is_some(),
                    summary_index.or(content_index).count().unwrap_or(0),
                );
                let is_new = !text.tag().is_empty() && self.parts.insert(part);
                if is_new {
                    out.emit(Event::Remembered(size_of_val(&part)));
                }
                // A done event repeats its deltas, so it counts only where there were none.
                if text.is_string() && (is_delta || is_new) { text } else { text.absent() }
            }
        };
        let is_text = channel == Channel::Prose(Prose::Text);
        if text.arguments().is_empty() || (is_text && self.only_repeats(at, text.arguments(), out)) {
            return Ok(None);
        }
        self.grow(at, Delta { channel, key, text: text.arguments(), sequence: None }, out);
        let repeatable = Repeatable::new(channel, key.index, text);
        Ok(is_delta.then_some(Repeatable {
            sequence,
            noise: [obfuscation.absent(), obfuscation],
            ..repeatable
        }))
    }

    fn delta(&mut self, delta: Delta<'_>, out: &mut dyn Sink) {
        let at = delta.key.index.unwrap_or_default() as usize;
        self.count(delta.sequence, Some(at), out);
        self.last_item = Some(at);
        self.grow(at, delta, out);
    }

    fn sequence_number(&self) -> Option<u64> {
        self.highest_stated
    }
}

/// What a delta or a done event of this type is about, and who runs it if that is a call.
#[inline]
fn channel_of(kind: &[u8]) -> Option<(Channel, StepKind)> {
    let prose = match kind.strip_suffix(b".delta").or_else(|| kind.strip_suffix(b".done"))? {
        b"function_call_arguments" | b"custom_tool_call_input" | b"apply_patch_call_operation_diff" => {
            return Some((Channel::Arguments, StepKind::Call));
        }
        b"mcp_call_arguments" => return Some((Channel::Arguments, StepKind::ProviderCall)),
        b"output_text" | b"audio.transcript" | b"audio_transcript" | b"output_audio_transcript" => {
            Prose::Text
        }
        b"reasoning_summary_text" | b"reasoning_text" | b"reasoning" => Prose::Thinking,
        b"refusal" => Prose::Refusal,
        _ => return None,
    };
    Some((Channel::Prose(prose), StepKind::Text))
}

fn free_form_streamed_by(kind: &[u8]) -> Option<FreeForm> {
    let forms = [("custom_tool_call", FreeForm::Custom), ("apply_patch_call", FreeForm::Patch)];
    forms.into_iter().find(|(item, _)| kind.starts_with(item.as_bytes())).map(|(_, form)| form)
}

impl Responses {
    /// Follows `sequence_number`, which starts at 0 or 1. An event without one still takes one up.
    #[inline]
    fn count(&mut self, sequence: Option<u64>, item: Option<usize>, out: &mut dyn Sink) {
        let due = self.last_sequence.saturating_add(1);
        (self.last_sequence, self.highest_stated) =
            (sequence.unwrap_or(due), self.highest_stated.max(sequence));
        if self.last_sequence > due {
            self.gaps.get_or_insert_default().insert(item.filter(|_| item == self.last_item));
            out.emit(Event::Gap(&format!(
                "events are missing before sequence_number {}",
                self.last_sequence
            )));
        }
    }

    fn mend(&mut self, is_mended: impl Fn(Option<usize>) -> bool, out: &mut dyn Sink) {
        if let Some(gaps) = self.gaps.as_mut().filter(|gaps| !gaps.is_empty()) {
            gaps.retain(|&gap| !is_mended(gap));
            if gaps.is_empty() {
                out.emit(Event::Mended);
            }
        }
    }

    #[inline]
    fn grow(&mut self, at: usize, delta: Delta<'_>, out: &mut dyn Sink) {
        let item = &mut self.items[at];
        item.stage = item.stage.max(Stage::Growing);
        if let Channel::Prose(prose) = delta.channel {
            item.prose[prose as usize] += delta.text.units();
        }
        out.emit(delta.event());
    }

    fn read_other(
        &mut self,
        kind: &[u8],
        index: Option<Label>,
        payload: Field<'_>,
        out: &mut dyn Sink,
    ) -> Shape {
        let [item, response, error, message, output, own_type] =
            payload.fields(["item", "response", "error", "message", "output", "type"])?;
        match kind {
            b"output_item.added" => {
                let at = self.find_added(labels_of(item, index)?, out);
                self.read_item(at, item, Stage::Added, true, out)?;
            }
            b"output_item.done" => {
                let at = self.find_done(labels_of(item, index)?, out);
                self.read_item(at, item, Stage::Done, true, out)?;
            }
            b"created" => read_id(response.get("id"), Start::Yes, out),
            b"queued" | b"in_progress" => read_id(response.get("id"), Start::No, out),
            b"completed" | b"done" => self.read_response(response, Some("completed"), out)?,
            b"incomplete" => self.read_response(response, Some("incomplete"), out)?,
            b"failed" => self.read_response(response, Some("failed"), out)?,
            b"cancelled" => self.read_response(response, Some("cancelled"), out)?,
            b"error" => out.emit(Event::Failed(
                error_message(error.or(message)).as_deref().unwrap_or(payload.json()),
                failure_of(payload),
            )),
            _ if own_type.is_some() => {}
            _ if output.is_array() => self.read_response(payload, None, out)?,
            _ => read_error(error, out),
        }
        Ok(())
    }

    fn read_response(&mut self, response: Field<'_>, event: Option<&str>, out: &mut dyn Sink) -> Shape {
        let [id, status, error, usage, details, output] =
            response.fields(["id", "status", "error", "usage", "incomplete_details", "output"])?;
        // Realtime has both of these in one place.
        let realtime = response.get("statusDetails");
        let (error, details) = (error.or(realtime.get("error")), details.or(realtime));
        read_id(id, Start::No, out);
        read_common_usage(usage, out);
        let listed = output
            .items()?
            .zip(0..)
            .map(|(item, position)| labels_of(item, Some(position)))
            .collect::<Shape<Vec<_>>>()?;
        let streamed = [0, 1, 2].map(|prose| self.items.iter().any(|item| item.prose[prose] > 0));
        for (position, (item, found)) in output.items()?.zip(self.find_listed(&listed)).enumerate() {
            let at = found.unwrap_or_else(|| self.add(Labels { index: None, ..listed[position] }, out));
            self.items[at].has_own_index |= found.is_none();
            self.part.move_to(Some(at as Label), out);
            out.keep(Opaque::PartListed(position));
            self.read_item_prose(at, item, Stage::Listed, streamed, out);
            if found.is_none() && !streamed[Prose::Text as usize] && is_provider_run(item) {
                out.emit(Event::Narrated);
            }
            self.read_item(at, item, Stage::Listed, event.is_some(), out)?;
            out.call(Key::at(Some(at as Label)), CallEvent::Listed(position));
        }
        self.mend(|_| !listed.is_empty(), out);
        read_error(error, out);
        // Either of the event and the status may be the one that admits a failure.
        let status = Some(status.tag()).filter(|status| !matches!(*status, "" | "in_progress" | "queued"));
        if let Some(status) = status.filter(|status| *status != "completed").or(event).or(status) {
            out.emit(Event::Finish {
                reason: details.get("reason").word().as_deref().unwrap_or(status),
                others: &[status],
                message: None,
            });
            out.emit(Event::END);
        }
        Ok(())
    }

    fn read_item(
        &mut self,
        at: usize,
        item: Field<'_>,
        stage: Stage,
        is_streamed: bool,
        out: &mut dyn Sink,
    ) -> Shape {
        let [kind, id, call_id, name, namespace, mut arguments, status] =
            item.fields(["type", "id", "call_id", "name", "namespace", "arguments", "status"])?;
        let key = Key::at(Some(at as Label));
        let is_new = !std::mem::replace(&mut self.items[at].has_been_read, true);
        self.relabel(at, labels_of(item, None)?);
        self.last_item = Some(at);
        self.part.move_to(key.index, out);
        read_phase(item, out);
        // Its done event may come after text that followed it.
        if stage < Stage::Listed && is_new && is_provider_run(item) {
            out.emit(Event::Narrated);
        }
        match kind.tag() {
            kind @ ("function_call" | "mcp_call" | "custom_tool_call" | "apply_patch_call") => {
                let id = call_id.id().or_else(|| id.id());
                // xAI runs its search of X itself, and reports that as a custom call.
                let is_the_providers = kind == "mcp_call"
                    || (kind == "custom_tool_call" && call_id.tag().starts_with("xs_call"));
                self.open_call(
                    at,
                    if is_the_providers { StepKind::ProviderCall } else { StepKind::Call },
                    id.as_deref(),
                    out,
                );
                read_name(key, name, namespace, id.as_deref(), out);
                if let Some(form) = free_form_of(item) {
                    self.items[at].is_free_text = true;
                    arguments = read_free_item(key, form, item, out)?;
                } else if self.items[at].is_free_text {
                    out.call(key, CallEvent::Remark(Code::CallAmbiguous, "it came as free text and as JSON"));
                }
                note_object(key, arguments, out);
                match (self.items[at].stage, stage) {
                    (_, Stage::Added) => out.call(key, CallEvent::Fragment(arguments.arguments())),
                    (Stage::Done, Stage::Done) => {
                        self.read_final_arguments(at, arguments, CallEvent::SecondFinalText, true, out)
                    }
                    _ => self.read_final_arguments(at, arguments, CallEvent::FinalText, is_streamed, out),
                }
                if stage != Stage::Added {
                    out.call(key, CallEvent::Close);
                    if kind != "mcp_call" || status.tag() == "incomplete" {
                        read_item_status(key, status, out);
                    }
                }
            }
            "tool_search_output" => read_found_tools(item, out),
            "reasoning" if stage == Stage::Added => out.emit(Event::ThinkingBlock),
            kind if is_client_run(item) => {
                out.emit(Event::Unsupported { key: at as Label, kind, json: item.json() })
            }
            _ if stage == Stage::Done => self.read_item_prose(at, item, stage, [false; 3], out),
            _ => {}
        }
        self.keep_item(at, item, arguments, stage, out);
        self.items[at].stage = self.items[at].stage.max(stage);
        Ok(())
    }

    /// A call's arguments are in its record already, and are left out.
    fn keep_item(&self, at: usize, item: Field<'_>, arguments: Field<'_>, stage: Stage, out: &mut dyn Sink) {
        let json = match self.items[at].is_call && arguments.is_some() {
            true => item.json_with(arguments, "null").into(),
            false => std::borrow::Cow::from(item.json()),
        };
        out.keep(if stage == Stage::Added { Opaque::PartBegan(&json) } else { Opaque::PartEnded(&json) });
    }

    /// Says whether the call is new.
    fn open_call(&mut self, at: usize, kind: StepKind, id: Option<&str>, out: &mut dyn Sink) -> bool {
        let is_new = !std::mem::replace(&mut self.items[at].is_call, true);
        if is_new {
            self.part.move_to(Some(at as Label), out);
            out.call(Key { index: Some(at as Label), id, name: None }, CallEvent::Open(kind));
            if !self.items[at].has_own_index {
                out.call(Key::SAME, CallEvent::OddIndex("the item's index is missing or reused"));
            }
        }
        is_new
    }

    fn read_final_arguments<'a>(
        &mut self,
        at: usize,
        arguments: Field<'a>,
        event: fn(Piece<'a>) -> CallEvent<'a>,
        is_streamed: bool,
        out: &mut dyn Sink,
    ) {
        let (key, text) = (Key::at(Some(at as Label)), arguments.arguments());
        if is_streamed && !text.is_empty() && self.items[at].stage == Stage::Added {
            out.call(
                key,
                CallEvent::Remark(Code::ArgumentsWithoutDeltas, "the arguments came only in a done event"),
            );
        }
        if arguments.is_some() || !self.items[at].is_free_text {
            out.call(key, event(text));
        }
        self.mend(|gap| gap == Some(at) && !text.is_empty(), out);
    }

    /// A finished item gives the prose that has not streamed. The final list cannot always be matched
    /// to the stream, so it gives none of a kind that is in `streamed_elsewhere`.
    fn read_item_prose(
        &mut self,
        at: usize,
        item: Field<'_>,
        stage: Stage,
        streamed_elsewhere: [bool; 3],
        out: &mut dyn Sink,
    ) {
        let [kind, summary, content, encrypted] =
            item.optional(["type", "summary", "content", "encrypted_content"]);
        let usual = match kind.tag() {
            "message" => Prose::Text,
            "reasoning" => Prose::Thinking,
            _ => return,
        };
        let is_first_sight = self.items[at].stage < Stage::Done;
        read_phase(item, out);
        if usual == Prose::Text && is_first_sight && self.is_a_repeat(at, content, out) {
            return;
        }
        if usual == Prose::Thinking && stage == Stage::Listed && is_first_sight {
            out.emit(Event::ThinkingBlock);
        }
        let (before, mut whole) = (self.items[at].prose, [0; 3]);
        for part in summary.optional_items().chain(content.optional_items()) {
            let [kind, text, refusal] = part.optional(["type", "text", "refusal"]);
            let prose = if kind.tag() == "refusal" { Prose::Refusal } else { usual };
            let units = text.or(refusal).piece().map_or(0, |piece| piece.units());
            whole[prose as usize] += units;
            if before[prose as usize] == 0
                && !streamed_elsewhere[prose as usize]
                && out.prose(prose, text.or(refusal))
            {
                self.items[at].prose[prose as usize] += units;
            }
        }
        // Text that has been shown cannot be mended in its middle.
        if self.gaps.is_some()
            && is_first_sight
            && whole.iter().zip(self.items[at].prose).any(|(whole, given)| given < *whole)
        {
            out.emit(Event::Lost("events are missing, and with them a part of the text or the thinking"));
        }
        self.mend(|gap| gap == Some(at), out);
        if usual == Prose::Thinking && is_first_sight {
            let signature = encrypted.word().unwrap_or_default();
            out.emit(Event::Opaque(Opaque::ThinkingSignature(&signature)));
        }
    }
}

fn read_found_tools(item: Field<'_>, out: &mut dyn Sink) {
    let mut found = |namespace: Option<&str>, tool: Field<'_>| {
        if let Some(name) = tool.get("name").word() {
            out.emit(Event::ToolFound(ToolName { namespace, name: &name }, tool.json()));
        }
    };
    for entry in item.get("tools").optional_items() {
        match entry.get("name").word().filter(|_| entry.get("type").tag() == "namespace") {
            Some(namespace) => {
                entry.get("tools").optional_items().for_each(|tool| found(Some(&namespace), tool))
            }
            None => found(None, entry),
        }
    }
}

fn read_phase(item: Field<'_>, out: &mut dyn Sink) {
    if !matches!(item.get("phase").tag(), "" | "final_answer") {
        out.keep(Opaque::PartIsCommentary);
    }
}

/// A tool of the provider's that is not reported as a call.
fn is_provider_run(item: Field<'_>) -> bool {
    let kind = item.get("type").tag();
    (kind.ends_with("_call") || kind == "program")
        && !matches!(kind, "function_call" | "mcp_call")
        && free_form_of(item).is_none()
        && !is_client_run(item)
}

/// A `call_id` is what the client must answer with, unless the provider answers it itself.
fn is_client_run(item: Field<'_>) -> bool {
    let [kind, call_id, execution, environment] =
        item.optional(["type", "call_id", "execution", "environment"]);
    match kind.tag() {
        "mcp_approval_request" => true,
        "program" | "clock_call" => false,
        kind if kind.ends_with("_output") => false,
        _ if execution.is_some() => execution.tag() == "client",
        _ => call_id.is_some() && !environment.get("type").tag().starts_with("container"),
    }
}

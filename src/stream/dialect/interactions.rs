//! Gemini's Interactions. A response is a list of steps, and each is an item of the next request's `input`.

use super::common::{
    Beginning, BlockCount, CurrentPart, finish_word, read_error, read_finish, read_first_arguments, read_id,
    read_name, read_signature, read_usage,
};
use super::writing::{merged, unless_empty};
use super::{Channel, Decode, Format, Repeatable};
use crate::json::{Raw, RawObject, object, raw};
use crate::stream::event::{CallEvent, Event, Key, Opaque, Prose, Sink, Start};
use crate::stream::payload::{Field, Label, Shape};
use crate::stream::turn::{Answered, Image, Part, Step, StepKind, Turn};

#[derive(Clone, Debug, Default)]
pub(super) struct Interactions {
    beginning: Beginning,
    steps: BlockCount,
    part: CurrentPart,
    /// The newest step, if that is a tool of the provider's, whose arguments are of no call.
    providers_step: Option<Label>,
}

impl Format for Interactions {
    const HAS_A_REASON_FOR_CALLS: bool = true;
    const IMAGE_FORMATS: &'static [&'static str] =
        &["png", "jpeg", "webp", "heic", "heif", "gif", "bmp", "tiff"];

    fn recognises(payload: Field<'_>) -> bool {
        let [kind, object, steps, status] = payload.optional(["eventType", "object", "steps", "status"]);
        ["interaction.", "step."].iter().any(|start| kind.tag().starts_with(start))
            || object.tag() == "interaction"
            || (steps.is_array() && status.is_string())
    }

    fn history(turn: &Turn, parts: &[&Part]) -> Vec<Raw> {
        parts.iter().filter_map(|part| step(turn, part)).map(raw).collect()
    }

    fn results(results: &[Answered<'_>]) -> Vec<Raw> {
        let image =
            |image: &Image| object! {"type": "image", "mime_type": &image.media_type, "data": &image.base64};
        let step = |result: &Answered<'_>| {
            let name = &result.call.name;
            let step = object! {"type": "function_result", "call_id": &result.call.id, "name": name, "result": &result.content};
            let blocks = result.blocks(|text| object! {"type": "text", "text": text}, image);
            raw(step.with_some("result", blocks).with_some("is_error", result.is_error.then_some(true)))
        };
        results.iter().map(step).collect()
    }
}

fn step(turn: &Turn, part: &Part) -> Option<RawObject> {
    let (start, deltas) = (part.object(), || part.additions().map(RawObject::parse));
    let kind = start.text("type");
    if let Some(call) = turn.call_of(part) {
        let step = merged(start, deltas(), &[]).with("type", "function_call").with("id", call.id());
        let step = step.with_some("signature", turn.step_of(part).and_then(Step::signature));
        return Some(step.with("name", call.sendable_name()).with("arguments", call.sendable_object()));
    }
    let text = (!part.prose.is_empty()).then(|| object! {"type": "text", "text": &part.prose});
    match &*kind {
        _ if part.has_ended => Some(start),
        "thought" => {
            let signature = Some(&part.signature).filter(|signature| !signature.is_empty());
            let has_content = signature.is_some() || text.is_some();
            has_content.then(|| {
                start.with_some("signature", signature).with_some("summary", text.map(|text| [text]))
            })
        }
        "model_output" | "" => {
            let (notes, media): (Vec<_>, _) =
                deltas().partition(|delta| delta.text("type").contains("annotation"));
            let annotations =
                notes.iter().flat_map(|note| note.get::<Vec<Raw>>("annotations").unwrap_or_default());
            let text = text.map(|text| text.with_some("annotations", unless_empty(annotations.collect())));
            let content = unless_empty(text.into_iter().chain(media).collect())?;
            Some(start.with("type", "model_output").with("content", content))
        }
        _ => Some(merged(start, deltas(), &[]).with("type", kind)),
    }
}

impl Decode for Interactions {
    fn read<'a>(
        &mut self,
        payload: Field<'a>,
        name: &[u8],
        out: &mut dyn Sink,
    ) -> Shape<Option<Repeatable<'a>>> {
        let [kind, index, delta, event_id, step, interaction, status, error] = payload.proto_fields([
            "eventType",
            "index",
            "delta",
            "eventId",
            "step",
            "interaction",
            "status",
            "error",
        ])?;
        let kind = if kind.is_some() { kind.tag().as_bytes() } else { name };
        if kind.starts_with(b"step.") {
            self.beginning.go_on(out);
        }
        match kind {
            b"step.delta" => {
                let repeatable = self.read_delta(index.label(), delta, out)?;
                return Ok(
                    repeatable.map(|delta| Repeatable { noise: [event_id.absent(), event_id], ..delta })
                );
            }
            b"step.start" => {
                self.steps.reach(index.count(), 0, out);
                self.read_step(index.label(), step, true, out)?;
            }
            b"step.stop" => {
                self.steps.reach(index.count(), 1, out);
                out.call(Key::at(index.label()), CallEvent::Close);
            }
            b"interaction.created" => self.beginning.start(interaction.get("id"), out),
            b"interaction.status_update"
                if matches!(finish_word(status), None | Some("in_progress" | "queued")) => {}
            b"interaction.status_update" => read_finish(status, out),
            b"interaction.completed" => self.read_interaction(interaction, out)?,
            b"interaction.cancelled" => {
                out.emit(Event::Finish { reason: "cancelled", others: &[], message: None });
                out.emit(Event::END);
            }
            b"" if status.is_string() => self.read_interaction(payload, out)?,
            _ => read_error(error, out),
        }
        Ok(None)
    }
}

impl Interactions {
    fn read_interaction(&mut self, interaction: Field<'_>, out: &mut dyn Sink) -> Shape {
        let [id, status, steps, usage, errors] =
            interaction.fields(["id", "status", "steps", "usage", "errors"])?;
        read_id(id, Start::No, out);
        read_usage(usage, ["totalInputTokens"], ["totalOutputTokens", "totalThoughtTokens"], out);
        // A stored interaction lists its input too, with calls that have been answered.
        let is_input = |step: &Field<'_>| matches!(step.get("type").tag(), "user_input" | "function_result");
        let inputs =
            steps.items()?.zip(1..).filter(|(step, _)| is_input(step)).last().map_or(0, |(_, count)| count);
        if !self.steps.has_begun() {
            for (step, index) in steps.items()?.skip(inputs).zip(0..) {
                self.read_step(Some(index), step, false, out)?;
                out.call(Key::at(Some(index)), CallEvent::Close);
            }
        }
        errors.optional_items().for_each(|error| read_error(error, out));
        read_finish(status, out);
        out.emit(Event::END);
        Ok(())
    }

    fn read_step(
        &mut self,
        index: Option<Label>,
        step: Field<'_>,
        is_streamed: bool,
        out: &mut dyn Sink,
    ) -> Shape {
        let [kind, id, name, arguments, content, summary, signature, error] =
            step.fields(["type", "id", "name", "arguments", "content", "summary", "signature", "error"])?;
        self.part.begin(index, out);
        self.providers_step = None;
        out.keep(if is_streamed { Opaque::PartBegan(step.json()) } else { Opaque::PartEnded(step.json()) });
        match kind.tag() {
            "function_call" => {
                out.call(Key { index, id: id.id().as_deref(), name: None }, CallEvent::Open(StepKind::Call));
                read_name(Key::SAME, name, name.absent(), None, out);
                read_first_arguments(Key::at(index), arguments, is_streamed, out);
            }
            "model_output" => {
                content.optional_items().for_each(|block| _ = read_content(block, out));
                read_error(error, out);
            }
            "thought" => {
                out.emit(Event::ThinkingBlock);
                summary.optional_items().for_each(|block| _ = out.prose(Prose::Thinking, block.get("text")));
                read_signature(signature, out);
            }
            "function_result" => out.emit(Event::Answered(step.get("callId").id().as_deref())),
            "user_input" | "system_input" => out.keep(Opaque::PartVoid),
            kind if kind.ends_with("_call") => {
                self.providers_step = index;
                out.emit(Event::Narrated);
            }
            _ => {}
        }
        Ok(())
    }

    #[inline]
    fn read_delta<'a>(
        &mut self,
        index: Option<Label>,
        delta: Field<'a>,
        out: &mut dyn Sink,
    ) -> Shape<Option<Repeatable<'a>>> {
        let [kind, arguments, content, signature, id] =
            delta.fields(["type", "arguments", "content", "signature", "id"])?;
        if kind.tag() == "arguments_delta" && (index.is_none() || index != self.providers_step) {
            out.call(Key::at(index), CallEvent::Fragment(arguments.arguments()));
            if let Some(id) = id.id() {
                out.call(Key::at(index), CallEvent::Name { name: None, namespace: None, id: Some(&id) });
            }
            if let Some(signature) = signature.word() {
                out.call(Key::at(index), CallEvent::Signature(&signature));
            }
            return Ok(Some(Repeatable::new(Channel::Arguments, index, arguments)));
        }
        self.part.move_to(index, out);
        Ok(match kind.tag() {
            "thought_summary" => Repeatable::prose(Prose::Thinking, content.get("text"), out),
            "thought_signature" => {
                read_signature(signature, out);
                None
            }
            _ => read_content(delta, out),
        })
    }
}

/// Text is prose, and all else goes back with its step.
#[inline]
fn read_content<'a>(content: Field<'a>, out: &mut dyn Sink) -> Option<Repeatable<'a>> {
    let [kind, text] = content.optional(["type", "text"]);
    if kind.tag() != "text" && content.is_object() {
        out.keep(Opaque::Addition(content.json()));
    }
    Repeatable::prose(Prose::Text, text, out)
}

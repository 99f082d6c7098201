//! A turn's items and their outputs, for the next request.

use crate::json::{RawObject, object};
use crate::stream::turn::{Answered, Content, Image, Part, StepKind, Turn, on_one_line};

pub(super) fn item(turn: &Turn, part: &Part) -> Option<RawObject> {
    let mut item = part.object();
    let Some(step) = turn.step_of(part) else {
        return match part.content {
            _ if part.has_ended => Some(item),
            // The reasoning before it is refused unless it comes back under its own id.
            Content::Text if item.json("id").is_some() => {
                let text = object! {"type": "output_text", "text": &part.prose, "annotations": [(); 0]};
                Some(item.with("role", "assistant").with("status", "incomplete").with("content", [text]))
            }
            Content::Text => Some(object! {"role": "assistant", "content": &part.prose}),
            _ => None,
        };
    };
    let Some(call) = step.call() else { return Some(RawObject::parse(&on_one_line(step.content()))) };
    if step.kind() == StepKind::Call {
        let is_a_twin = call.own_id().is_some_and(|id| id != call.id());
        item.0.retain(|(key, _)| (part.has_ended || key != "status") && !(is_a_twin && key == "id"));
        item =
            item.with("type", "function_call").with("call_id", call.id()).with("name", call.sendable_name());
        item = item.with_some("namespace", call.namespace());
    }
    Some(item.with("arguments", call.sendable_text()))
}

pub(super) fn output(result: &Answered<'_>) -> RawObject {
    let image = |image: &Image| {
        let url = format!("data:{};base64,{}", image.media_type, image.base64);
        object! {"type": "input_image", "image_url": url, "detail": "auto"}
    };
    let kind = if result.call.name.is_some() { "function_call_output" } else { "custom_tool_call_output" };
    object! {"type": kind, "call_id": &result.call.id, "output": result.text()}
        .with_some("output", result.blocks(|text| object! {"type": "input_text", "text": text}, image))
        .with_some("caller", result.call.caller.as_ref())
}

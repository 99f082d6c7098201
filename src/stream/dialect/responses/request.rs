//! A turn's items and their outputs, for the next request.

use crate::json::{RawObject, object};
use crate::stream::turn::{Answered, Content, FreeForm, Image, Part, StepKind, Turn, on_one_line};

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
        item = item.with("type", type_of(step.free_form)).with("call_id", call.id());
        if step.free_form != Some(FreeForm::Patch) {
            item = item.with("name", call.sendable_name()).with_some("namespace", call.namespace());
        }
    }
    Some(match step.free_form {
        None => item.with("arguments", call.sendable_text()),
        Some(FreeForm::Custom) => item.with("input", call.members_so_far().text("input")),
        Some(FreeForm::Patch) => {
            let operation = call.members_so_far();
            let diff = (operation.text("type") != "delete_file").then(|| operation.text("diff"));
            // A request knows no incomplete patch. Its output says that it failed.
            item.with("status", "completed").with("operation", operation.with_some("diff", diff))
        }
    })
}

fn type_of(form: Option<FreeForm>) -> &'static str {
    match form {
        None => "function_call",
        Some(FreeForm::Custom) => "custom_tool_call",
        Some(FreeForm::Patch) => "apply_patch_call",
    }
}

pub(super) fn output(result: &Answered<'_>) -> RawObject {
    let image = |image: &Image| {
        let url = format!("data:{};base64,{}", image.media_type, image.base64);
        object! {"type": "input_image", "image_url": url, "detail": "auto"}
    };
    let form = result.call.free_form;
    let status = if result.is_error { "failed" } else { "completed" };
    object! {"type": format!("{}_output", type_of(form)), "call_id": &result.call.id, "output": result.text()}
        .with_some("status", (form == Some(FreeForm::Patch)).then_some(status))
        .with_some("output", result.blocks(|text| object! {"type": "input_text", "text": text}, image))
        .with_some("caller", result.call.caller.as_ref())
}

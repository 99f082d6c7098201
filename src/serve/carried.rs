//! What a model wants back in its next request beside its text and calls. The gateway stores nothing,
//! so an AG-UI client carries it, as the `encryptedValue` of the assistant's message.

use serde_json::{Map, Value, json};

use crate::Turn;

/// A client may send anything, so only these fields ever reach the model.
const FIELDS: [&str; 9] = [
    "reasoning_content",
    "reasoning_details",
    "reasoning_text",
    "reasoning_opaque",
    "thinking_blocks",
    "extra_content",
    "provider_specific_fields",
    "thought_signature",
    "thoughtSignature",
];
const CALLS: &str = "calls";
/// AG-UI knows only function calls.
const IS_CUSTOM: &str = "is_custom";

fn fields_of(message: &Value) -> Map<String, Value> {
    FIELDS.iter().filter_map(|&field| Some((field.to_owned(), message.get(field)?.clone()))).collect()
}

fn fields_of_call(call: &Value) -> Map<String, Value> {
    let mut fields = fields_of(call);
    fields.extend((call["type"] == "custom").then(|| (IS_CUSTOM.to_owned(), true.into())));
    fields
}

fn make_custom(call: &mut Value) {
    let function = call.as_object_mut().and_then(|call| call.remove("function")).unwrap_or_default();
    let arguments: Value =
        function["arguments"].as_str().and_then(|text| text.parse().ok()).unwrap_or_default();
    call["type"] = "custom".into();
    call["custom"] =
        json!({"name": function["name"], "input": arguments["input"].as_str().unwrap_or_default()});
}

pub(super) fn of_turn(turn: &Turn) -> Option<String> {
    let message: Value = serde_json::from_str(turn.history().first()?.get()).ok()?;
    let mut carried = fields_of(&message);
    let calls: Vec<_> = message["tool_calls"].as_array().into_iter().flatten().map(fields_of_call).collect();
    if calls.iter().any(|call| !call.is_empty()) {
        carried.insert(CALLS.to_owned(), calls.into());
    }
    (!carried.is_empty()).then(|| Value::from(carried).to_string())
}

pub(super) fn restore(message: &mut Value, carried: &str) {
    let carried: Value = serde_json::from_str(carried).unwrap_or_default();
    let add = |to: &mut Value, from: &Value| {
        fields_of(from).into_iter().for_each(|(field, value)| to[field] = value)
    };
    add(message, &carried);
    if let Some(Value::Array(calls)) = message.get_mut("tool_calls") {
        for (index, call) in calls.iter_mut().enumerate() {
            add(call, &carried[CALLS][index]);
            if carried[CALLS][index][IS_CUSTOM] == true {
                make_custom(call);
            }
        }
    }
}

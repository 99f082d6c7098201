//! What a model wants back in its next request beside its text and calls. The gateway stores nothing,
//! so an AG-UI client carries it, as the `encryptedValue` of the assistant's message.

use serde_json::{Map, Value};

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

fn fields_of(message: &Value) -> Map<String, Value> {
    FIELDS.iter().filter_map(|&field| Some((field.to_owned(), message.get(field)?.clone()))).collect()
}

pub(super) fn of_turn(turn: &Turn) -> Option<String> {
    let message: Value = serde_json::from_str(turn.history().first()?.get()).ok()?;
    let mut carried = fields_of(&message);
    let calls: Vec<_> = message["tool_calls"].as_array().into_iter().flatten().map(fields_of).collect();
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
        }
    }
}

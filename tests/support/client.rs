//! A strict model of an AG-UI client, and of one that applies JSON Patch.

use std::collections::{BTreeMap, BTreeSet};

use json_patch::{AddOperation, MoveOperation, PatchOperation, RemoveOperation, ReplaceOperation};
use serde_json::Value;

/// Applies operations with the json-patch crate, under the bans of JavaScript's libraries.
pub fn apply_patch(state: &mut Value, ops: &Value) {
    for op in ops.as_array().unwrap() {
        let path = op["path"].as_str().unwrap();
        assert!(
            !["/__proto__/", "/constructor/prototype/"]
                .iter()
                .any(|banned| format!("{path}/").contains(banned)),
            "{op}"
        );
        match state.pointer_mut(path) {
            Some(Value::String(text)) if op["op"] == "append" => text.push_str(op["value"].as_str().unwrap()),
            _ => json_patch::patch(state, &[standard(op)]).unwrap(),
        }
    }
}

/// The value is copied, since serde_json may round a float that it prints and reads again.
fn standard(op: &Value) -> PatchOperation {
    let (path, value) = (op["path"].as_str().unwrap().parse().unwrap(), op.get("value").cloned());
    match (op["op"].as_str().unwrap(), value) {
        ("add", Some(value)) => PatchOperation::Add(AddOperation { path, value }),
        ("replace", Some(value)) => PatchOperation::Replace(ReplaceOperation { path, value }),
        ("remove", None) => PatchOperation::Remove(RemoveOperation { path }),
        ("move", None) => {
            PatchOperation::Move(MoveOperation { from: op["from"].as_str().unwrap().parse().unwrap(), path })
        }
        _ => panic!("{op} does not apply"),
    }
}

/// The steps that a client reads from these events.
pub fn steps_of(events: impl IntoIterator<Item = jsofar::StepEvent>) -> Vec<Value> {
    events.into_iter().map(|event| serde_json::json!(event)["step"].take()).collect()
}

#[derive(Debug, Default)]
pub struct Client {
    pub knows_append: bool,
    pub state: Value,
    pub messages: Vec<String>,
    /// Each call's id and arguments, in the order of their first start.
    pub calls: Vec<(String, String)>,
    pub results: BTreeMap<String, String>,
    pub statuses: Vec<String>,
    pub end: Option<Value>,
    started: bool,
    open: BTreeSet<String>,
}

impl Client {
    pub fn receive(&mut self, event: &impl ToString) {
        let event: Value = serde_json::from_str(&event.to_string()).unwrap();
        let field = |name: &str| event[name].as_str().unwrap_or_default().to_owned();
        let kind = field("type");
        assert!(
            self.end.is_none() && std::mem::replace(&mut self.started, true) != (kind == "RUN_STARTED"),
            "{event}"
        );
        assert!(event.as_object().unwrap().values().all(|value| !value.is_null()), "{event}");
        let (family, phase) = kind.rsplit_once('_').unwrap_or((&kind, ""));
        let subject = format!("{family} {}{}", field("messageId"), field("toolCallId"));
        match phase {
            "START" => assert!(self.open.insert(subject), "{event}"),
            "END" => assert!(self.open.remove(&subject), "{event}"),
            "CONTENT" | "ARGS" => {
                assert!(self.open.contains(&subject) && !field("delta").is_empty(), "{event}")
            }
            _ => {}
        }
        let call = self.calls.iter_mut().find(|(id, _)| *id == field("toolCallId"));
        match (kind.as_str(), call) {
            ("TEXT_MESSAGE_START" | "REASONING_MESSAGE_START", _) => {
                self.messages.push(format!("{}: ", field("role")))
            }
            ("TEXT_MESSAGE_CONTENT" | "REASONING_MESSAGE_CONTENT", _) => {
                *self.messages.last_mut().unwrap() += &field("delta")
            }
            ("TOOL_CALL_START", Some((_, arguments))) => arguments.clear(),
            ("TOOL_CALL_START", None) => self.calls.push((field("toolCallId"), String::new())),
            ("TOOL_CALL_ARGS", Some((_, arguments))) => *arguments += &field("delta"),
            ("TOOL_CALL_RESULT", call) => {
                drop(self.results.insert(call.unwrap().0.clone(), field("content")))
            }
            ("CUSTOM", _) if event["name"] != "jsofar.append" => {
                self.statuses.push(event["value"]["status"].as_str().unwrap_or_default().to_owned())
            }
            ("RUN_FINISHED" | "RUN_ERROR", _) => {
                assert!(kind == "RUN_ERROR" || self.open.is_empty(), "{:?}", self.open);
                self.end = Some(event);
            }
            _ => self.receive_state(&event),
        }
    }

    /// Follows the state alone, for a run whose other events come from elsewhere.
    pub fn receive_state(&mut self, event: &Value) {
        match event["type"].as_str().unwrap() {
            "STATE_SNAPSHOT" => self.state = event["snapshot"].clone(),
            "STATE_DELTA" => {
                assert!(event["delta"].as_array().unwrap().iter().all(|op| op["op"] != "append"));
                apply_patch(&mut self.state, &event["delta"]);
            }
            "CUSTOM" if event["name"] == "jsofar.append" && self.knows_append => {
                apply_patch(&mut self.state, &vec![event["value"].clone()].into())
            }
            _ => {}
        }
    }

    pub fn receive_all(&mut self, events: Vec<jsofar::AgUiEvent>) {
        events.iter().for_each(|event| self.receive(event));
    }
}

//! The agent's events, which Python may spell in snake case.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Event<'a> {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(alias = "tool_call_id")]
    pub tool_call_id: Option<String>,
    #[serde(alias = "tool_call_name")]
    pub tool_call_name: Option<String>,
    #[serde(alias = "parent_message_id")]
    pub parent_message_id: Option<String>,
    #[serde(alias = "subagent_run_id")]
    pub subagent_run_id: Option<String>,
    pub name: Option<String>,
    #[serde(borrow)]
    pub delta: Option<&'a RawValue>,
    #[serde(borrow)]
    pub snapshot: Option<&'a RawValue>,
    #[serde(borrow)]
    pub value: Option<&'a RawValue>,
    #[serde(borrow)]
    pub input: Option<&'a RawValue>,
    #[serde(borrow)]
    pub messages: Option<&'a RawValue>,
    #[serde(borrow)]
    pub metadata: Option<&'a RawValue>,
    #[serde(borrow)]
    pub timestamp: Option<&'a RawValue>,
    #[serde(borrow, alias = "raw_event")]
    pub raw_event: Option<&'a RawValue>,
    pub outcome: Value,
}

/// A run's `RunAgentInput`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Input {
    pub state: Option<Box<RawValue>>,
    pub messages: Vec<Message>,
    resume: Value,
    #[serde(rename = "forwardedProps", alias = "forwarded_props")]
    forwarded_props: Value,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Message {
    pub role: String,
    #[serde(alias = "tool_calls")]
    pub tool_calls: Value,
    #[serde(alias = "tool_call_id")]
    pub tool_call_id: Option<String>,
    pub content: Option<Box<RawValue>>,
    pub error: Value,
}

impl Input {
    /// Whether the person has said no to the call. An answer that names no call counts if all agree.
    pub fn declines(&self, call_id: &str, interrupt_id: Option<&str>) -> bool {
        let answers = self
            .resume
            .as_array()
            .map_or_else(|| vec![&self.forwarded_props["command"]["resume"]], |all| all.iter().collect());
        let is_about_it = |answer: &&&Value| {
            let id = answer.get("interruptId").or(answer.get("interrupt_id")).and_then(Value::as_str);
            id.is_some_and(|id| Some(id) == interrupt_id || id.ends_with(call_id))
        };
        match answers.iter().find(is_about_it) {
            Some(answer) => is_a_no(answer),
            None => !answers.is_empty() && answers.into_iter().all(is_a_no),
        }
    }
}

/// The protocol's own word, its advice for approvals, and LangChain's.
fn is_a_no(answer: &Value) -> bool {
    let payload = answer.get("payload").unwrap_or(answer);
    let decisions = payload["decisions"].as_array().filter(|all| !all.is_empty());
    answer["status"] == "cancelled"
        || *payload == false
        || payload["approved"] == false
        || decisions.is_some_and(|all| all.iter().all(|decision| decision["type"] == "reject"))
}

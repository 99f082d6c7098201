//! A client ends a call that comes as `TOOL_CALL_CHUNK`s at any other event, and so at each of ours. So such a
//! call is spelled out as a start, its arguments and an end, as the client would do itself.

use super::event::Event;
use crate::json::{RawObject, object, raw};

/// The call that each subagent, or the run itself, has open.
#[derive(Clone, Debug, Default)]
pub(super) struct Chunks(Vec<(Option<String>, String)>);

impl Chunks {
    /// The events that must come before this one, or for a chunk in its place. `None` for a chunk of no call.
    pub fn spell_out(&mut self, event: &Event<'_>) -> Option<Vec<String>> {
        let (kind, agent) = (&*event.kind, &event.subagent_run_id);
        let is_a_chunk = kind == "TOOL_CALL_CHUNK";
        let own = self.0.iter().find(|(owner, id)| match &event.tool_call_id {
            Some(named) => named == id,
            None => owner == agent || (agent.is_none() && self.0.len() == 1),
        });
        let with_its_notes = |spelled: RawObject| {
            spelled
                .with_some("metadata", event.metadata)
                .with_some("timestamp", event.timestamp)
                .with_some("rawEvent", event.raw_event)
        };
        let mut events = Vec::new();
        let (owner, id) = match own.filter(|_| is_a_chunk) {
            Some(open) => open.clone(),
            None => {
                let ends_all = kind.starts_with("RUN_") || kind == "MESSAGES_SNAPSHOT";
                let ends_none = kind.starts_with("ACTIVITY_")
                    || matches!(kind, "RAW" | "REASONING_ENCRYPTED_VALUE" | "SUBAGENT_STARTED");
                let start = event.tool_call_id.clone().zip(event.tool_call_name.as_ref());
                if is_a_chunk && start.is_none() {
                    return None;
                }
                for (owner, id) in
                    self.0.extract_if(.., |(owner, _)| ends_all || (!ends_none && owner == agent))
                {
                    events.push(spelled("TOOL_CALL_END", &id, &owner, |end| end));
                }
                let Some((id, name)) = start.filter(|_| is_a_chunk) else { return Some(events) };
                events.push(spelled("TOOL_CALL_START", &id, agent, |start| {
                    with_its_notes(start)
                        .with("toolCallName", name)
                        .with_some("parentMessageId", event.parent_message_id.as_ref())
                }));
                self.0.push((agent.clone(), id.clone()));
                (agent.clone(), id)
            }
        };
        let delta = event.delta.filter(|delta| delta.get() != r#""""#);
        events.extend(delta.map(|delta| {
            spelled("TOOL_CALL_ARGS", &id, &owner, |args| with_its_notes(args).with("delta", delta))
        }));
        Some(events)
    }
}

fn spelled(
    kind: &str,
    id: &str,
    owner: &Option<String>,
    more: impl FnOnce(RawObject) -> RawObject,
) -> String {
    raw(more(object! {"type": kind, "toolCallId": id}).with_some("subagentRunId", owner.as_ref())).to_string()
}

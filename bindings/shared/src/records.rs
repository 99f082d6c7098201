//! Turns, calls and events as JSON. Values to act on go as text, so that they keep their order and digits.

use jsofar::{Dialect, Issue, ToolCall, Turn, TurnEvent};
use serde_json::{Value, json};

/// With the line that it displays as.
pub fn issue_record(issue: &Issue) -> Value {
    let mut record = json!(issue);
    record["message"] = issue.to_string().into();
    record
}

pub fn issue_records(issues: &[Issue]) -> Value {
    issues.iter().map(issue_record).collect()
}

pub fn call_record(call: &ToolCall) -> Value {
    json!({
        "step": call.step(), "id": call.id(), "name": call.name(), "namespace": call.namespace(),
        "status": call.status(), "text": call.arguments_text(), "issues": issue_records(call.issues()),
        "verdict": call.verdict().map(issue_record),
    })
}

pub fn turn_record(turn: &Turn) -> Value {
    let answer = turn.answer().map(|answer| {
        json!({
            "status": answer.status(), "text": answer.text(), "issues": issue_records(answer.issues()),
        })
    });
    json!({
        "dialect": turn.dialect().map(Dialect::as_str), "id": turn.id(), "text": turn.text(),
        "thinking": turn.thinking(), "refusal": turn.refusal(), "finish_reason": turn.finish_reason(),
        "usage": turn.usage(), "calls": turn.calls().map(call_record).collect::<Value>(), "answer": answer,
        "issues": issue_records(turn.issues()), "warnings": issue_records(turn.warnings()),
        "is_over": turn.is_over(), "paused": turn.is_paused(),
    })
}

/// Without the last event, whose turn a package has from finishing.
pub fn event_records(events: &[TurnEvent]) -> Value {
    let record = |event: &TurnEvent| match event {
        TurnEvent::Finished { .. } => None,
        TurnEvent::CallEnded { step, call, .. } => {
            Some(json!({"type": "call_ended", "step": step, "call": call_record(call)}))
        }
        TurnEvent::Verdict { step, issue, .. } => {
            Some(json!({"type": "verdict", "step": step, "issue": issue_record(issue)}))
        }
        TurnEvent::AnswerVerdict { issue, .. } => {
            Some(json!({"type": "answer_verdict", "step": null, "issue": issue_record(issue)}))
        }
        _ => Some(json!(event)),
    };
    events.iter().filter_map(record).collect()
}

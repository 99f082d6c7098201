//! Custom tools and patches, beyond the verdicts in `cases/free_text.jsonl`.

use jsofar::{CallStatus, Guard, Reader, StepLog, ToolResult};
use serde_json::{Value, json};

use crate::support::wire::*;

fn custom(index: usize, text: &str) -> Vec<Value> {
    let item = |input| json!({"type": "custom_tool_call", "call_id": format!("c{index}"), "name": "sql", "input": input});
    vec![
        json!({"type": "response.output_item.added", "output_index": index, "item": item("")}),
        json!({"type": "response.custom_tool_call_input.delta", "output_index": index, "delta": text}),
        json!({"type": "response.custom_tool_call_input.done", "output_index": index, "input": text}),
        json!({"type": "response.output_item.done", "output_index": index, "item": item(text)}),
    ]
}

fn ending(status: &str) -> Vec<Value> {
    vec![json!({"type": format!("response.{status}"), "response": {"status": status}})]
}

fn push(reader: &mut Reader, events: &[Value]) -> Vec<CallStatus> {
    reader.push(sse(events)).unwrap();
    reader.turn().calls().map(|call| call.status()).collect()
}

#[test]
fn the_text_shows_while_it_streams_and_is_rolled_back_if_cut() {
    let mut reader = Reader::new();
    push(&mut reader, &custom(0, "DELETE \"a")[..2]);
    assert_eq!(json!(reader.state()), json!({"sql": {"input": "DELETE \"a"}}));
    let mut log = StepLog::new();
    log.finish(&mut reader);
    assert_eq!(json!(reader.state()), json!({}));
    assert_eq!(log.messages()[0]["tool_calls"][0]["custom"], json!({"name": "sql", "input": "DELETE \"a"}));
    assert_eq!(json!(reader.turn().tool_results([]).unwrap())[0]["type"], "custom_tool_call_output");
}

#[test]
fn early_release_waits_for_the_next_step_and_can_be_contradicted() {
    use CallStatus::*;
    let mut reader = Reader::new().with_early_release(true);
    assert_eq!(push(&mut reader, &custom(0, "a")), [Streaming]);
    assert_eq!(push(&mut reader, &custom(1, "b")), [Ready, Streaming]);
    assert_eq!(push(&mut reader.clone(), &ending("completed")), [Ready, Ready]);
    assert_eq!(push(&mut reader.clone(), &ending("incomplete")), [Ready, Refused]);
    assert_eq!(push(&mut reader, &[&custom(0, "more")[1..2], &ending("completed")].concat())[0], Refused);
}

#[test]
fn a_patch_goes_back_and_is_answered_as_a_patch() {
    let operation = json!({"type": "create_file", "path": "a", "diff": "+x"});
    let item = json!({"type": "apply_patch_call", "id": "apc", "call_id": "p", "status": "completed", "operation": operation});
    let whole = |status| read(&[json!({"object": "response", "status": status, "output": [item]})]);
    let turn = whole("completed");
    assert_eq!(json!(turn.history()), json!([item]));
    assert_eq!(
        json!(turn.tool_results([ToolResult::new("p", "done")]).unwrap()),
        json!([{"type": "apply_patch_call_output", "call_id": "p", "status": "completed", "output": "done"}])
    );
    assert!(turn.tool_results([ToolResult::new("p", "").with_image("x", "image/png")]).is_err());
    assert_eq!(json!(whole("incomplete").tool_results([]).unwrap())[0]["status"], "failed");
}

#[test]
fn the_guard_passes_the_text_and_holds_its_end() {
    let events = custom(0, "DELETE FROM t");
    let (live, end) = (sse(&events[..2]), sse(&events[2..]));
    for (status, is_whole) in [("completed", true), ("incomplete", false)] {
        let mut guard = Guard::new("/v1/responses", b"{}", Reader::new()).unwrap();
        assert_eq!((guard.push(&live), guard.push(&end)), (live.len(), 0));
        let passed = guard.push(sse(&ending(status))) + guard.finish();
        assert_eq!((passed > 0, guard.refusal().is_none()), (is_whole, is_whole));
    }
}

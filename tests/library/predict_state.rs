//! Predicted state among the events of another's agent, as a client has it.

use jsofar::{Mapping, PredictState};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::generate::seeded;

/// Applies each event as a stock client does, and keeps all that it has shown.
struct Client {
    step: PredictState,
    state: Value,
    documents: Vec<Value>,
    statuses: Vec<String>,
    kinds: Vec<String>,
    added_bytes: usize,
}

fn step() -> PredictState {
    PredictState::new().with_mapping(Mapping::new().argument("document", "write", "text"))
}

impl Client {
    fn new(state: Value) -> Self {
        let (documents, statuses, kinds) = Default::default();
        Self { step: step(), state, documents, statuses, kinds, added_bytes: 0 }
    }

    fn begin(&mut self, mut input: Value) -> &mut Self {
        input["state"] = self.state.clone();
        self.read([json!({"type": "RUN_STARTED", "threadId": "t", "runId": "r", "input": input})])
    }

    fn read(&mut self, events: impl IntoIterator<Item = Value>) -> &mut Self {
        for event in events {
            let json = event.to_string();
            let sent: Vec<String> = self.step.push(&json).into_iter().map(Into::into).collect();
            self.added_bytes += sent.iter().filter(|sent| **sent != json).map(String::len).sum::<usize>();
            self.apply(sent);
        }
        self
    }

    fn apply(&mut self, events: Vec<String>) {
        for event in events.iter().map(|event| event.parse::<Value>().unwrap()) {
            match event["type"].as_str().unwrap() {
                "STATE_SNAPSHOT" => self.state = event["snapshot"].clone(),
                "STATE_DELTA" => {
                    let patch: json_patch::Patch = serde_json::from_value(event["delta"].clone()).unwrap();
                    json_patch::patch(&mut self.state, &patch).unwrap();
                }
                "CUSTOM" => self.statuses.extend(event["value"]["status"].as_str().map(str::to_owned)),
                kind => self.kinds.push(kind.to_owned()),
            }
            if self.documents.last() != Some(&self.state["document"]) {
                self.documents.push(self.state["document"].clone());
            }
        }
    }

    fn shown(&self) -> Value {
        json!([self.documents, self.statuses])
    }
}

fn start(id: &str) -> Value {
    json!({"type": "TOOL_CALL_START", "toolCallId": id, "toolCallName": "write"})
}

fn args(id: &str, delta: &str) -> Value {
    json!({"type": "TOOL_CALL_ARGS", "toolCallId": id, "delta": delta})
}

fn end(id: &str) -> Value {
    json!({"type": "TOOL_CALL_END", "toolCallId": id})
}

fn call(id: &str, text: &str) -> [Value; 3] {
    [start(id), args(id, text), end(id)]
}

fn result(id: &str, content: &str) -> Value {
    json!({"type": "TOOL_CALL_RESULT", "messageId": "m", "toolCallId": id, "content": content})
}

fn snapshot(state: Value) -> Value {
    json!({"type": "STATE_SNAPSHOT", "snapshot": state})
}

fn delta(op: &str, path: &str, value: Value) -> Value {
    json!({"type": "STATE_DELTA", "delta": [{"op": op, "path": path, "value": value}]})
}

fn finished(outcome: Value) -> Value {
    json!({"type": "RUN_FINISHED", "threadId": "t", "runId": "r", "outcome": outcome})
}

const WHOLE: &str = r#"{"text": "new"}"#;

fn with_an_old_document() -> Client {
    let mut client = Client::new(json!({"document": "old"}));
    client.begin(json!({}));
    client
}

#[test]
fn stale_snapshots_leave_the_draft_and_the_tools_state_wins() {
    let (mut client, stale) = (with_an_old_document(), || snapshot(json!({"document": "old", "step": 1})));
    client.read([start("a"), args("a", r#"{"text": "n"#), stale(), args("a", r#"ew"}"#), end("a"), stale()]);
    client.read([snapshot(json!({})), stale(), result("a", "saved"), stale()]);
    assert_eq!(client.state, json!({"document": "new", "step": 1}));
    client.read([snapshot(json!({"document": "New."})), finished(Value::Null)]);
    assert_eq!(client.shown(), json!([["old", "n", "new", "New."], ["predicted", "committed"]]));
}

#[test]
fn the_agents_last_snapshot_stands_even_if_the_tool_changed_nothing() {
    let mut client = with_an_old_document();
    client.read(call("a", WHOLE)).read([
        result("a", "done"),
        snapshot(json!({"document": "old"})),
        finished(Value::Null),
    ]);
    assert_eq!(client.state, json!({"document": "old"}));
    let mut client = with_an_old_document();
    client.read(call("a", WHOLE)).read([result("a", "done"), finished(Value::Null)]);
    assert_eq!(client.shown(), json!([["old", "new"], ["predicted", "committed"]]));
}

#[test]
fn the_agents_deltas_apply_to_its_own_value() {
    let mut client = Client::new(json!({"document": ["a"], "log": []}));
    client.begin(json!({})).read([start("a"), args("a", r#"{"text": "n"#)]);
    client.read([delta("add", "/document/-", json!("b")), delta("add", "/log/-", json!(1))]);
    assert_eq!(client.state, json!({"document": "n", "log": [1]}));
    client.read([args("a", r#"ew"}"#), end("a"), delta("add", "/document/-", json!("new"))]);
    assert_eq!(client.documents, [json!(["a"]), json!("n"), json!("new"), json!(["a", "b", "new"])]);
}

#[test]
fn a_call_that_will_not_run_is_rolled_back_at_once() {
    let mut reader = jsofar::Reader::new().with_tool_names(["other"]);
    reader
        .push(crate::support::wire::sse(&crate::support::wire::chat_events(
            "write",
            WHOLE,
            9,
            crate::support::wire::End::Clean,
        )))
        .unwrap();
    let refusal = json!(reader.finish().tool_results([]).unwrap()[0])["content"].as_str().unwrap().to_owned();
    let failed = json!({"role": "tool", "toolCallId": "a", "content": "no", "error": "no"});
    for (text, ending) in [
        (r#"{"text": "new"#, vec![end("a")]),
        (r#"{"text": "new"#, vec![finished(Value::Null)]),
        (r#"{"text": "new""#, vec![args("a", "]"), end("a")]),
        (WHOLE, vec![end("a"), result("a", &refusal)]),
        (WHOLE, vec![end("a"), json!({"type": "MESSAGES_SNAPSHOT", "messages": [failed]})]),
        (WHOLE, vec![end("a"), json!({"type": "RUN_ERROR", "message": "down"})]),
        (WHOLE, vec![]),
    ] {
        let (mut client, stops) = (with_an_old_document(), ending.is_empty());
        client.read([start("a"), args("a", text)]).read(ending.clone());
        let last = if stops { client.step.finish() } else { Vec::new() };
        client.apply(last);
        assert_eq!(
            client.shown(),
            json!([["old", "new", "old"], ["predicted", "rolled_back"]]),
            "{ending:?}"
        );
    }
}

#[test]
fn a_call_waits_for_approval_across_runs() {
    let interrupt =
        json!({"type": "interrupt", "interrupts": [{"id": "ask", "reason": "tool_call", "toolCallId": "a"}]});
    let answer = |status: &str, payload: Value| json!({"resume": [{"interruptId": "ask", "status": status, "payload": payload}]});
    let langchain = json!({"forwardedProps": {"command": {"resume": {"decisions": [{"type": "reject"}]}}}});
    for no in [
        answer("cancelled", Value::Null),
        answer("resolved", json!({"approved": false})),
        langchain,
        json!({}),
    ] {
        let mut client = with_an_old_document();
        client
            .read(call("a", WHOLE))
            .read([snapshot(json!({"document": "old"})), finished(interrupt.clone())]);
        assert_eq!(client.shown(), json!([["old", "new"], ["predicted", "awaiting_approval"]]));
        client.begin(no).read([finished(Value::Null)]);
        assert_eq!(
            (json!(client.documents), &**client.statuses.last().unwrap()),
            (json!(["old", "new", "old"]), "rolled_back")
        );
    }
    for is_another_process in [false, true] {
        let mut client = with_an_old_document();
        client
            .read(call("a", WHOLE))
            .read([json!({"type": "CUSTOM", "name": "on_interrupt"}), finished(Value::Null)]);
        let mut yes = answer("resolved", json!({"approved": true}));
        if is_another_process {
            client.step = step();
            yes["messages"] = json!([{"role": "assistant", "toolCalls": [{"id": "a", "function": {"name": "write", "arguments": WHOLE}}]}]);
        }
        client.begin(yes).read([snapshot(json!({"document": "old"}))]).read(call("a", WHOLE));
        client.read([result("a", "saved"), snapshot(json!({"document": "New."})), finished(Value::Null)]);
        assert_eq!(json!(client.documents), json!(["old", "new", "New."]));
    }
}

#[test]
fn a_snapshot_that_repeats_the_inputs_draft_does_not_make_it_the_agents() {
    for is_a_yes in [false, true] {
        let mut client = with_an_old_document();
        client.read(call("a", WHOLE)).read([finished(json!({"type": "interrupt"}))]);
        client.begin(json!({"resume": [{"payload": {"approved": is_a_yes}}]}));
        client.read([snapshot(json!({"document": "new"})), json!({"type": "RUN_ERROR", "message": "down"})]);
        assert_eq!(json!(client.documents), json!(["old", "new", "old"]));
    }
}

#[test]
fn pydantic_ais_word_that_a_call_failed_rolls_it_back() {
    let outcome = json!({"pydantic_ai": {"outcome": "retried"}}).to_string();
    let word = json!({"type": "REASONING_ENCRYPTED_VALUE", "entityId": "m", "encryptedValue": outcome});
    let mut client = with_an_old_document();
    client.read(call("a", WHOLE)).read([result("a", "[]"), word]);
    assert_eq!(client.shown(), json!([["old", "new", "old"], ["predicted", "rolled_back"]]));
}

#[test]
fn the_runs_own_mapping_counts_only_if_none_is_given() {
    let rules =
        json!({"type": "CUSTOM", "name": "PredictState", "value": [{"state_key": "own", "tool": "write"}]});
    for (step, expected) in
        [(PredictState::new(), json!({"own": {"text": "new"}})), (step(), json!({"document": "new"}))]
    {
        let mut client = Client { step, ..Client::new(json!({})) };
        client.begin(json!({})).read([rules.clone()]).read(call("a", WHOLE));
        assert_eq!(client.state, expected);
    }
}

#[test]
fn chunks_are_spelled_out() {
    let chunk = |delta: &str| json!({"type": "TOOL_CALL_CHUNK", "delta": delta});
    let first = json!({"type": "TOOL_CALL_CHUNK", "tool_call_id": "a", "tool_call_name": "write"});
    let mut client = with_an_old_document();
    client.read([
        first,
        chunk(r#"{"text": "n"#),
        json!({"type": "RAW"}),
        chunk(r#"ew"}"#),
        finished(Value::Null),
    ]);
    let kinds = "RUN_STARTED TOOL_CALL_START TOOL_CALL_ARGS RAW TOOL_CALL_ARGS TOOL_CALL_END RUN_FINISHED";
    assert_eq!((client.kinds.join(" "), json!(client.documents)), (kinds.into(), json!(["old", "n", "new"])));
}

#[test]
fn what_is_added_is_linear_and_a_flush_sends_the_rest() {
    let mut client = with_an_old_document();
    client.read([start("a"), args("a", r#"{"text": ""#)]).read((0..2500).map(|_| args("a", "word")));
    assert!(client.added_bytes < 30 * 10_000 && client.documents.len() > 50, "{}", client.added_bytes);
    let rest = client.step.flush();
    client.apply(rest);
    assert_eq!(client.state["document"].as_str().unwrap().len(), 10_000);
}

#[test]
fn an_approved_edit_applies_to_the_agents_own_value() {
    for (edit, expected) in [
        (delta("add", "/document/-", json!("y")), json!(["x", "y"])),
        (delta("replace", "/document/1", json!("Y")), json!(["x", "Y"])),
    ] {
        let mut client = Client::new(json!({"document": ["x"]}));
        client
            .begin(json!({}))
            .read(call("a", r#"{"text": ["x", "y"]}"#))
            .read([finished(json!({"type": "interrupt"}))]);
        client.begin(json!({})).read([result("a", "saved"), edit, finished(Value::Null)]);
        assert_eq!(client.state["document"], expected);
    }
}

#[test]
fn a_front_ends_call_stays_when_the_conversation_goes_on() {
    let called = json!({"role": "assistant", "toolCalls": [{"id": "a"}]});
    let answer = json!({"role": "tool", "toolCallId": "a", "content": "done"});
    for messages in [json!([called, answer, {"role": "user"}]), json!([called, {"role": "user"}])] {
        let mut client = with_an_old_document();
        client.read(call("a", WHOLE)).read([finished(Value::Null)]);
        client.begin(json!({"messages": messages})).read([finished(Value::Null)]);
        assert_eq!(json!(client.documents), json!(["old", "new"]));
    }
}

#[test]
fn reading_a_key_leaves_its_draft() {
    let copy =
        json!({"type": "STATE_DELTA", "delta": [{"op": "copy", "from": "/document", "path": "/backup"}]});
    let mut client = with_an_old_document();
    client.read(call("a", WHOLE)).read([delta("test", "/document", json!("old")), copy]);
    assert_eq!(client.state, json!({"document": "new", "backup": "old"}));
}

#[test]
fn a_keys_first_value_before_the_answer_waits_for_the_end() {
    for (last, expected) in [(vec![snapshot(json!({"document": "New."}))], "New."), (vec![], "first")] {
        let mut client = Client::new(json!({}));
        client
            .begin(json!({}))
            .read(call("a", WHOLE))
            .read([snapshot(json!({"document": "first"})), result("a", "saved")]);
        client.read(last).read([finished(Value::Null)]);
        assert_eq!(json!(client.documents), json!([null, "new", expected]));
    }
}

#[test]
fn a_chunks_notes_stay_with_it() {
    let chunk = r#"{"type": "TOOL_CALL_CHUNK", "toolCallId": "a", "toolCallName": "other", "delta": "{", "metadata": {"n": 1}}"#;
    let notes: Vec<Value> =
        step().push(chunk).iter().map(|event| event.parse::<Value>().unwrap()["metadata"].take()).collect();
    assert_eq!(notes, [json!({"n": 1}), json!({"n": 1})]);
}

proptest! {
    #![proptest_config(seeded(500))]

    /// Every patch applies, and once nothing can run the client has what the agent alone would have given it.
    #[test]
    fn predictions_leave_no_trace_in_a_run_that_fails(moves in prop::collection::vec((0..11usize, 0..2usize), 0..30)) {
        let mut alone = json!({"document": [], "other": []});
        let (mut client, mut sent) = (Client::new(alone.clone()), [0; 2]);
        client.begin(json!({})).read([start("0"), start("1")]);
        for (number, (kind, call)) in moves.into_iter().enumerate() {
            let pieces = [r#"{"text": ["#, r#""a", "#, r#""b"]"#, "}"];
            let event = match kind {
                0..4 if sent[call] < pieces.len() => args(&call.to_string(), pieces[sent[call]]),
                0..4 => end(&call.to_string()),
                4 => snapshot(alone.clone()),
                5 => snapshot(json!({"document": [number], "other": []})),
                6 => delta("add", "/document/-", json!(number)),
                7 => delta("replace", "/document", json!([number])),
                8 => delta("replace", "", json!({"document": [number], "other": [0]})),
                9 => json!({"type": "STATE_DELTA", "delta": [{"op": "copy", "from": "/document", "path": "/other"}, {"op": "add", "path": "/other/-", "value": 1}]}),
                _ => delta("add", "/other/-", json!(number)),
            };
            sent[call] += usize::from(kind < 4);
            if event["type"] == "STATE_SNAPSHOT" {
                alone = event["snapshot"].clone();
            } else if let Ok(patch) = serde_json::from_value::<json_patch::Patch>(event["delta"].clone()) {
                json_patch::patch(&mut alone, &patch).unwrap();
            }
            client.read([event]);
            prop_assert_eq!(&client.state["other"], &alone["other"]);
        }
        client.read([json!({"type": "RUN_ERROR", "message": "down"})]);
        prop_assert_eq!(client.state, alone);
    }
}

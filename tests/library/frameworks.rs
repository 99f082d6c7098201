use jsofar::{Code, Dialect, Reader};
use serde_json::{Value, json};

use crate::support::wire::*;

fn event(kind: &str) -> Vec<Value> {
    vec![json!({"type": kind})]
}

fn of_message(id: &str, mut chunks: Vec<Value>) -> Vec<Value> {
    chunks.iter_mut().for_each(|chunk| chunk["id"] = json!(id));
    chunks
}

#[test]
fn each_step_of_the_ai_sdk_is_judged_by_its_own_ending() {
    let result = json!({"type": "tool-output-available", "toolCallId": "id_0", "output": 1});
    let step = |name| {
        [event("start-step"), vec![start(Dialect::AiSdk, 0, name), result.clone()], event("finish-step")]
            .concat()
    };
    let mut reader = Reader::new();
    reader.push(sse(&[step("first"), step("second")].concat())).unwrap();
    assert_eq!(
        reader.turn().calls().map(|call| call.arguments().is_some()).collect::<Vec<_>>(),
        [true, false]
    );
    reader.push(sse(&[json!({"type": "finish", "finishReason": "length"})])).unwrap();
    assert_eq!(outcomes(reader.finish()), ["first {}", "second ARGUMENTS_NOT_JSON"]);
}

#[test]
fn a_step_that_is_reset_is_withdrawn_even_if_its_ids_come_again() {
    let pay = || text_call(Dialect::AiSdk, 0, "pay");
    let turn = read_ended(
        Dialect::AiSdk,
        [event("start-step"), pay(), event("reset-step"), pay()].concat(),
        End::Clean,
    );
    assert_eq!(outcomes(&turn), ["pay CALL_WITHDRAWN", r#"pay {"text":"ab"}"#]);
}

#[test]
fn the_sdks_input_counts_only_where_no_text_came() {
    let ended = |texts: &[&str], mut end: Value| {
        (end["toolCallId"], end["toolName"], end["input"]) = (json!("id_0"), json!("pay"), json!({"n": 15}));
        read_ended(
            Dialect::AiSdk,
            [open_call(Dialect::AiSdk, 0, "pay", texts), vec![end]].concat(),
            End::Clean,
        )
    };
    assert_eq!(outcomes(&ended(&[r#"{"n": 15"#], json!({"type": "tool-call"}))), ["pay ARGUMENTS_NOT_JSON"]);
    assert_eq!(outcomes(&ended(&[], json!({"type": "tool-call"}))), [r#"pay {"n":15}"#]);
    let invalid = ended(&[r#"{"n": 15}"#], json!({"type": "tool-input-error", "errorText": "too little"}));
    assert_eq!(invalid.issues()[0].detail(), "the framework refused it: too little");
}

#[test]
fn langgraphs_messages_do_not_mix_and_tools_do_no_harm() {
    let dialect = Dialect::LangChain;
    let reply = |id, name, end| {
        of_message(
            id,
            [text_call(dialect, 1, name), vec![start(dialect, 2, "last")], ending(dialect, end)].concat(),
        )
    };
    let tool = json!({"type": "tool", "id": "t", "content": "done", "tool_call_id": "id_pay"});
    let rounds = reply("a", "pay", End::Clean).into_iter().zip(reply("b", "mail", End::TokenLimit));
    let pairs: Vec<Value> = rounds
        .flat_map(|(a, b)| [a, b, tool.clone()])
        .map(|chunk| json!([chunk, {"langgraph_node": "model"}]))
        .collect();
    let lines: String = pairs.iter().map(|pair| format!("{pair}\n")).collect();
    for turn in [read(&pairs), read_with(lines, Reader::new)] {
        let expected =
            [r#"pay {"text":"ab"}"#, r#"mail {"text":"ab"}"#, "last {}", "last ARGUMENTS_NOT_JSON"];
        assert_eq!(
            (outcomes(&turn), turn.text(), codes(turn.warnings())),
            (expected.map(String::from).to_vec(), String::new(), vec![])
        );
        assert_eq!(turn.usage().unwrap().output_tokens(), 10);
        assert!(turn.history().is_empty() && !dialect.has_history());
    }
}

#[test]
fn the_sum_of_langchains_chunks_does_not_repair_them() {
    let sum = json!({"type": "ai", "id": "r1", "content": "", "response_metadata": {"finish_reason": "tool_calls"},
        "tool_calls": [{"id": "id_pay", "name": "pay", "args": {"n": 15}}]});
    let cut = open_call(Dialect::LangChain, 0, "pay", &[r#"{"n":15"#]);
    assert_eq!(outcomes(&read(&[cut, vec![sum.clone()]].concat())), ["pay ARGUMENTS_NOT_JSON"]);
    let alone = read(&[sum]);
    assert_eq!(
        (outcomes(&alone), codes(alone.warnings())),
        (vec![r#"pay {"n":15}"#.to_owned()], vec![Code::ArgumentsAsObject])
    );
}

#[test]
fn a_subagent_that_fails_harms_only_its_own_calls() {
    let chunk = |agent: &str, name: Option<&str>, delta: &str| json!({"type": "TOOL_CALL_CHUNK", "subagentRunId": agent, "toolCallId": name, "toolCallName": name, "delta": delta});
    let events = vec![
        chunk("a", Some("pay"), r#"{"n":"#),
        chunk("b", Some("purge"), ""),
        chunk("a", None, "1}"),
        json!({"type": "SUBAGENT_ERROR", "subagentRunId": "b", "message": "Too busy"}),
    ];
    let turn = read_ended(Dialect::AgUi, events, End::Clean);
    assert_eq!(outcomes(&turn), [r#"pay {"n":1}"#, "purge ARGUMENTS_NOT_JSON"]);
    assert!(turn.issues().to_string().contains("Too busy"));
}

#[test]
fn a_delta_under_an_unknown_id_joins_no_other_call() {
    for dialect in [Dialect::AiSdk, Dialect::AgUi] {
        let turn =
            read_ended(dialect, vec![start(dialect, 0, "pay"), delta(dialect, 1, r#"{"n":1}"#)], End::Clean);
        assert_eq!(outcomes(&turn), ["pay CALL_AMBIGUOUS", " UNKNOWN_FUNCTION"]);
    }
}

#[test]
fn a_response_that_restarts_within_one_of_langchains_messages_is_refused() {
    let chunk = |calls: Value| langchain(json!({"content": "", "tool_call_chunks": calls}));
    let call = |index: u8, id: &str| {
        chunk(json!([{"index": index, "id": id, "name": "pay", "args": format!(r#"{{"to":"{id}"}}"#)}]))
    };
    let text = langchain(json!({"content": "Hi"}));
    for (index, expected) in [(0, "pay RESPONSE_RESTARTED"), (1, r#"pay {"to":"a"}"#)] {
        let events = vec![text.clone(), chunk(json!([])), call(0, "a"), chunk(json!([])), call(index, "b")];
        assert_eq!(outcomes(&read_ended(Dialect::LangChain, events, End::Clean))[0], expected);
    }
}

fn ag_ui_call(text: &str, agent: Option<&str>) -> Vec<Value> {
    let event = |kind, delta: Option<&str>| json!({"type": kind, "toolCallId": "c", "toolCallName": delta.is_none().then_some("pay"), "delta": delta, "subagentRunId": agent});
    let deltas = text.split_inclusive(|_| true).map(|piece| event("TOOL_CALL_ARGS", Some(piece)));
    [vec![event("TOOL_CALL_START", None)], deltas.collect(), vec![event("TOOL_CALL_END", None)]].concat()
}

fn ag_ui_outcomes(events: &[Vec<Value>]) -> Vec<String> {
    outcomes(&read_ended(Dialect::AgUi, events.concat(), End::Clean))
}

#[test]
fn an_ag_ui_result_that_says_no_refuses_its_call() {
    let result = |content: &str| json!({"type": "TOOL_CALL_RESULT", "messageId": "m", "toolCallId": "c", "content": content});
    let outcome = |word| json!({"type": "REASONING_ENCRYPTED_VALUE", "entityId": "m", "encryptedValue": json!({"pydantic_ai": {"outcome": word}}).to_string()});
    let mut failed = result("No.");
    failed["rawEvent"] = json!({"data": {"output": {"status": "error"}}});
    for (after, expected) in [
        (vec![result("paid")], "pay {}"),
        (vec![result(r#"{"success":false,"error":"no funds"}"#)], "pay {}"),
        (vec![result(r#"{"success":false,"error":"CALL_DECLINED in pay: no"}"#)], "pay CALL_WITHDRAWN"),
        (vec![result("MISSING_REQUIRED in pay at /n: it is missing")], "pay CALL_WITHDRAWN"),
        (vec![result("No."), outcome("denied")], "pay CALL_WITHDRAWN"),
        (vec![failed], "pay CALL_WITHDRAWN"),
    ] {
        assert_eq!(ag_ui_outcomes(&[ag_ui_call("{}", None), after]), [expected]);
    }
    let again = [ag_ui_call(r#"{"n":1}"#, None), vec![result("paid")], ag_ui_call(r#"{"n":2}"#, None)];
    assert_eq!(ag_ui_outcomes(&again), [r#"pay {"n":1}"#, r#"pay {"n":2}"#]);
}

#[test]
fn a_subagents_call_counts_once_unless_the_run_has_other_arguments() {
    let suspended =
        json!({"type": "SUBAGENT_FINISHED", "subagentRunId": "a", "outcome": {"type": "suspended"}});
    let with = |text| {
        ag_ui_outcomes(&[
            ag_ui_call(r#"{"n":1}"#, Some("a")),
            vec![suspended.clone()],
            ag_ui_call(text, None),
        ])
    };
    assert_eq!(with(r#"{"n": 1}"#), [r#"pay {"n":1}"#]);
    assert_eq!(with(r#"{"n":2}"#), [r#"pay {"n":1}"#, r#"pay {"n":2}"#]);
    assert_eq!(ag_ui_outcomes(&[ag_ui_call("{}", Some("a")), vec![suspended]]), ["pay {}"]);
}

#[test]
fn a_chunk_without_an_id_continues_the_only_open_call() {
    let first = json!({"type": "TOOL_CALL_CHUNK", "toolCallId": "c", "toolCallName": "pay", "subagentRunId": "a", "delta": "{\"n\""});
    let next = json!({"type": "TOOL_CALL_CHUNK", "toolCallName": "pay", "delta": ":1}"});
    assert_eq!(ag_ui_outcomes(&[vec![first, next]]), [r#"pay {"n":1}"#]);
}

#[test]
fn a_call_whose_proof_a_framework_has_lost_is_refused_and_points_to_the_guard() {
    let guess = json!({"type": "ai", "id": "m", "content": "", "response_metadata": {"finish_reason": "stop"},
        "tool_calls": [{"id": "a", "name": "pay", "args": {"n": 1}}]});
    let parsed = json!({"content": [{"id": "a", "name": "pay", "input": {}}], "parent_tool_use_id": "t"});
    let step = |parts| [event("start-step"), parts, event("finish-step")].concat();
    let finish = |reason| vec![json!({"type": "finish", "finishReason": reason})];
    let mut closed = open_call(Dialect::AiSdk, 0, "pay", &[r#"{"to":"a"#, r#""}"#]);
    closed.push(json!({"type": "tool-call", "toolCallId": "id_0"}));
    for events in [
        vec![json!(["messages/partial", [guess]])],
        vec![parsed],
        [step(vec![start(Dialect::AiSdk, 0, "pay")]), step(vec![]), finish("stop")].concat(),
        [step(closed), finish("length")].concat(),
    ] {
        let turn = read(&events);
        assert_eq!(outcomes(&turn), ["pay STREAM_INCOMPLETE"]);
        assert!(turn.issues().to_string().contains("jsofar.guard"));
    }
    assert_eq!(codes(read(&[json!(["updates", {"model": {}}])]).issues()), [Code::NothingRead]);
}

use jsofar::Dialect::OpenAiChat;
use serde_json::json;

use crate::harness::*;
use crate::support::wire::*;

#[tokio::test]
async fn a_run_becomes_a_chat_request_and_its_call_becomes_state() {
    let (upstream, config) =
        Upstream::start(vec![streamed(sse(&chat_events("f", r#"{"text":"ab"}"#, 2, End::Clean)))]).await;
    let served = Served::start(config.model("default").mapping("note=f:text".parse().unwrap())).await;
    let mut input = input("", "");
    input["forwardedProps"] = json!({});
    input["context"] = json!([{"description": "City", "value": "Oslo"}]);
    input["messages"] = json!([
        {"role": "user", "content": [{"type": "text", "text": "Hi"}, {"type": "image", "source": {"type": "data", "mimeType": "image/png", "value": "AA"}}]},
        {"role": "reasoning", "content": "Hm"},
        {"role": "assistant", "toolCalls": [{"id": "id_f", "function": {"name": "f", "arguments": "{\"cut"}}]},
        {"role": "tool", "toolCallId": "id_f", "content": "refused"}]);
    let mut run = served.run(input).await;
    assert_eq!(run.until(|client| client.end.is_some()).await.calls[0].0, "id_f-2");
    assert_eq!(
        run.end().await,
        (
            json!({"user": 7, "note": "ab"}),
            json!({"type": "RUN_FINISHED", "threadId": "t", "runId": "r",
            "usage": [{"inputTokens": 3, "outputTokens": 5, "totalTokens": 8}]})
        )
    );
    let request = upstream.request(0);
    assert_eq!(
        (&request["model"], &request["stream"], &request["tools"][0]["function"]["name"]),
        (&json!("default"), &json!(true), &json!("f"))
    );
    assert_eq!(
        request["messages"],
        json!([
        {"role": "system", "content": "City: Oslo"},
        {"role": "user", "content": [{"type": "text", "text": "Hi"}, {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA"}}]},
        {"role": "assistant", "content": null, "tool_calls": [{"id": "id_f", "type": "function", "function": {"name": "f", "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": "id_f", "content": "refused"}])
    );
}

#[tokio::test]
async fn held_back_text_is_flushed_while_the_upstream_is_quiet_and_a_death_rolls_back() {
    let long = sse(&open_call(OpenAiChat, 0, "f", &[&format!("{{\"text\":\"{}", "x".repeat(1000))]));
    let script = vec![
        Act::StartStream,
        Act::Send(long),
        Act::Wait,
        Act::Send(sse(&[delta(OpenAiChat, 0, "y")])),
        Act::Wait,
    ];
    let (upstream, config) = Upstream::start(vec![script]).await;
    let mut run = Served::start(config).await.run(input("m", "")).await;
    for last in ['x', 'y'] {
        run.until(|client| client.state["f"]["text"].as_str().is_some_and(|text| text.ends_with(last))).await;
        upstream.go.notify_one();
    }
    let (state, end) = run.end().await;
    assert_eq!((state, &end["code"]), (json!({"user": 7}), &json!("PROVIDER_ERROR")));
}

#[tokio::test]
async fn a_certain_violation_cancels_the_upstream() {
    for (name, text, code) in [
        ("f", r#"{"text": ["#, "TYPE_MISMATCH"),
        ("g", "{", "UNKNOWN_FUNCTION"),
        ("f", "{x", "ARGUMENTS_NOT_JSON"),
    ] {
        let (upstream, config) = Upstream::start(vec![vec![
            Act::StartStream,
            Act::Send(sse(&chat_events(name, text, 2, End::Dropped))),
            Act::Wait,
        ]])
        .await;
        let (state, end) = Served::start(config).await.run(input("m", "")).await.end().await;
        assert_eq!((state, &end["code"]), (json!({"user": 7}), &json!(code)));
        soon(upstream.hung_up.notified()).await;
    }
}

#[tokio::test]
async fn an_upstreams_refusal_is_a_run_error_and_bad_input_a_400() {
    let (_, config) = Upstream::start(vec![vec![Act::Whole(
        "401 No",
        json!({"error": {"message": format!("bad key {KEY}")}}).to_string(),
    )]])
    .await;
    let served = Served::start(config).await;
    let (_, end) = served.run(input("m", "")).await.end().await;
    assert_eq!(end["message"], "PROVIDER_ERROR: the upstream answered 401 Unauthorized: bad key [hidden]");
    assert_eq!(end["metadata"], json!({"status": 401, "retryable": false}));
    for (key, value) in
        [("messages", json!(1)), ("runId", json!(null)), ("state", json!([])), ("tools", json!(1))]
    {
        let mut input = input("m", "");
        input[key] = value;
        assert_eq!(served.post("/agui", input).await.status(), 400, "{key}");
    }
}

#[tokio::test]
async fn the_plan_fixture_commits_or_fails_as_asked() {
    let served = Served::start(config()).await;
    let run = async |prompt| served.run(input("fixture/plan", prompt)).await.end().await;
    let (good, cut, invalid) = tokio::join!(run("Plan it"), run("a cut-off call"), run("break the schema"));
    assert_eq!(
        (good.0["set_plan"]["steps"].as_array().unwrap().len(), &good.1["type"]),
        (5, &json!("RUN_FINISHED"))
    );
    assert_eq!((cut.0, &cut.1["code"]), (json!({"user": 7}), &json!("ARGUMENTS_NOT_JSON")));
    assert_eq!((invalid.0, &invalid.1["code"]), (json!({"user": 7}), &json!("TYPE_MISMATCH")));
}

#[tokio::test]
async fn a_tool_messages_error_is_kept_beside_its_content() {
    let (upstream, config) = Upstream::start(vec![streamed(sse(&[chat_finish("stop")]))]).await;
    let mut input = input("m", "");
    input["messages"] =
        json!([{"role": "tool", "toolCallId": "a", "content": "3 of 5 rows", "error": "timed out"}]);
    Served::start(config).await.run(input).await.end().await;
    let content: serde_json::Value =
        upstream.request(0)["messages"][0]["content"].as_str().unwrap().parse().unwrap();
    assert_eq!(content, json!({"success": false, "error": "timed out", "content": "3 of 5 rows"}));
}

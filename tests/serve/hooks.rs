use jsofar::serve::{Hook, HookError, Hooks, RequestContext, ResponseContext, RetryInvalid};
use serde_json::{Value, json};

use crate::harness::*;
use crate::support::wire::*;

/// Leaves its name on the request and the response, and then does what its name says.
struct Marker(&'static str);

impl Marker {
    fn outcome(&self) -> Result<(), HookError> {
        assert_ne!(self.0, "panics");
        if self.0 == "fails" { Err("no".into()) } else { Ok(()) }
    }
}

impl Hook for Marker {
    fn is_stream_safe(&self) -> bool {
        self.0 == "safe"
    }

    fn on_request(&self, request: &mut RequestContext) -> Result<(), HookError> {
        let mark =
            format!("{} {} {} {}", self.0, request.provider(), request.model(), request.messages().len());
        request.messages_mut().push(json!(mark));
        self.outcome()
    }

    async fn on_response(&self, turn: &mut ResponseContext) -> Result<(), HookError> {
        turn.replace(json!({"marks": format!("{} {}", turn.response()["marks"].as_str().unwrap(), self.0)}));
        tokio::task::yield_now().await;
        self.outcome()
    }
}

#[tokio::test]
async fn hooks_run_in_order_and_a_failed_one_leaves_no_trace() {
    let body = sse(&[chat_finish("stop")]);
    let (upstream, config) =
        Upstream::start(vec![ok(&json!({"marks": "model"})), streamed(body.clone())]).await;
    let hooks = ["first", "fails", "panics", "safe"].map(Marker).into_iter().fold(Hooks::new(), Hooks::with);
    let served = Served::start(config.hooks(hooks)).await;
    let response = served
        .post("/v1/chat/completions", r#"{"model": "m", "seed": 1.50, "messages": [{"z": 1, "a": 2}]}"#)
        .await;
    assert_eq!(response.json::<Value>().await.unwrap(), json!({"marks": "model first safe"}));
    assert_eq!(
        upstream.requests.lock().unwrap()[0].1,
        r#"{"model":"m","seed":1.50,"messages":[{"z":1,"a":2},"first 127.0.0.1 m 1","safe 127.0.0.1 m 2"]}"#
    );

    assert_eq!(served.chat("m", "", true).await.text().await.unwrap(), body);
    served.run(input("m", "")).await.end().await;
    for streamed in [1, 2] {
        assert_eq!(
            upstream.request(streamed)["messages"].as_array().unwrap()[1..],
            [json!("safe 127.0.0.1 m 1")]
        );
    }
}

#[tokio::test]
async fn a_hook_that_fails_or_panics_is_logged_with_its_reason() {
    let path = format!("{}/hooks.log", env!("CARGO_TARGET_TMPDIR"));
    // A test's runtime has one thread, so the gateway's tasks log here.
    let _logging = tracing::subscriber::set_default(
        tracing_subscriber::fmt().with_writer(std::fs::File::create(&path).unwrap()).finish(),
    );
    let (_, config) = Upstream::start(vec![ok(&json!({"marks": "model"}))]).await;
    let hooks = ["first", "fails", "panics"].map(Marker).into_iter().fold(Hooks::new(), Hooks::with);
    Served::start(config.hooks(hooks)).await.chat("m", "", false).await;
    let log = std::fs::read_to_string(path).unwrap();
    let failures: Vec<_> = log.lines().filter(|line| line.contains("a hook failed")).collect();
    let reasons = ["reason=\"no\"", "reason=\"it panicked: assertion"].repeat(2);
    assert_eq!(failures.len(), reasons.len(), "{log}");
    assert!(
        failures.iter().zip(reasons).all(|(line, reason)| line.contains("Marker") && line.contains(reason))
    );
}

#[tokio::test]
async fn a_run_is_gated_against_the_tools_that_the_hooks_left() {
    struct NoTools;

    impl Hook for NoTools {
        fn is_stream_safe(&self) -> bool {
            true
        }

        fn on_request(&self, request: &mut RequestContext) -> Result<(), HookError> {
            request.tools_mut().clear();
            Ok(())
        }
    }

    let (upstream, config) =
        Upstream::start(vec![streamed(sse(&chat_events("f", "{}", 2, End::Clean)))]).await;
    let (_, end) =
        Served::start(config.hooks(Hooks::new().with(NoTools))).await.run(input("m", "")).await.end().await;
    assert!(end["code"] == "UNKNOWN_FUNCTION" && upstream.request(0).get("tools").is_none());
}

#[tokio::test]
async fn retry_gives_the_model_its_issues_at_most_n_times_and_adds_up_usage() {
    let completion = |arguments: &str| {
        let calls = json!([{"id": "a", "function": {"name": "f", "arguments": arguments}}, {"id": "b", "function": {"name": "f", "arguments": "{}"}}]);
        let usage = json!({"prompt_tokens": 10, "completion_tokens_details": {"reasoning_tokens": 1}});
        ok(
            &json!({"object": "chat.completion", "choices": [{"finish_reason": "tool_calls", "message": {"tool_calls": calls}}], "usage": usage}),
        )
    };
    let (bad, good) = (r#"{"n": "1"}"#, r#"{"n": 1}"#);
    let tools = json!([{"type": "function", "function": {"name": "f", "parameters": {"properties": {"n": {"type": "integer"}}}}}]);
    for (scripts, asked, paid, last) in [
        (vec![completion(good)], 1, 1, good),
        (vec![completion(bad), completion(good)], 2, 2, good),
        (vec![completion(bad)], 3, 3, bad),
        (vec![completion(bad), ok(&json!({"error": {"message": "busy"}}))], 2, 1, bad),
        (vec![completion(bad), vec![Act::Whole("500 Oops", String::new())]], 2, 1, bad),
    ] {
        let (upstream, config) = Upstream::start(scripts).await;
        let served = Served::start(config.hooks(Hooks::new().with(RetryInvalid::new(2)))).await;
        let reply =
            served.post("/v1/chat/completions", json!({"model": "m", "messages": [], "tools": tools})).await;
        assert_eq!(reply.status(), if last == good { 200 } else { 422 });
        let mut response: Value = reply.json().await.unwrap();
        if last == good {
            assert_eq!(response["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"], last);
        } else {
            assert!(response["choices"].is_null());
            response = response["error"].take();
            assert_eq!(response["issues"][0]["code"], "TYPE_MISMATCH");
        }
        assert_eq!(
            response["usage"],
            json!({"prompt_tokens": 10 * paid, "completion_tokens_details": {"reasoning_tokens": paid}})
        );
        assert_eq!(upstream.requests.lock().unwrap().len(), asked);
        let messages = upstream.request(asked - 1)["messages"].as_array().unwrap().clone();
        assert!(
            messages.len() == 3 * (asked - 1)
                && messages
                    .chunks(3)
                    .all(|retry| retry[1]["content"].as_str().unwrap().contains("TYPE_MISMATCH in f at /n"))
        );
    }
}

#[tokio::test]
async fn retry_lets_no_invalid_call_into_a_stream() {
    let (bad, good) = (r#"{"n": "1"}"#, r#"{"n": 1}"#);
    let stream = |arguments| {
        sse(&[vec![chat(json!({"content": "Hi"}))], chat_events("f", arguments, 3, End::Clean)].concat())
    };
    let whole = |arguments| {
        let calls = json!([{"id": "a", "function": {"name": "f", "arguments": arguments}}]);
        ok(&json!({"choices": [{"finish_reason": "tool_calls", "message": {"tool_calls": calls}}]}))
    };
    let tools = json!([{"type": "function", "function": {"name": "f", "parameters": {"properties": {"n": {"type": "integer"}}}}}]);
    for (first, second, is_valid) in
        [(good, bad, true), (bad, good, true), ("{", good, true), (bad, bad, false)]
    {
        let (upstream, config) = Upstream::start(vec![streamed(stream(first)), whole(second)]).await;
        let served = Served::start(config.hooks(Hooks::new().with(RetryInvalid::new(1)))).await;
        let request = json!({"model": "m", "messages": [], "tools": tools, "stream": true});
        let body = served.post("/v1/chat/completions", request).await.text().await.unwrap();
        let turn = read_with(&body, jsofar::Reader::new);
        let calls: Vec<_> = turn.calls().map(|call| call.arguments().unwrap().to_value()).collect();
        assert_eq!(calls, Vec::from_iter(is_valid.then(|| json!({"n": 1}))), "{body}");
        assert_eq!(
            (turn.text(), turn.issues().to_string().contains("TYPE_MISMATCH")),
            ("Hi".into(), !is_valid)
        );
        if first == good {
            assert_eq!(body, stream(good));
        } else {
            assert!(upstream.request(1)["stream"].is_null());
        }
    }
}

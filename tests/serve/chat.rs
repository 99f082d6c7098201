use std::sync::atomic::Ordering;
use std::time::Duration;

use jsofar::serve::Gateway;
use jsofar::{Code, Reader};
use serde_json::{Value, json};

use crate::harness::*;
use crate::support::wire::*;

async fn model_ids(served: &Served) -> Vec<String> {
    let list: Value = served.request("GET", "/v1/models").send().await.unwrap().json().await.unwrap();
    let models = list["data"].as_array().unwrap();
    assert!(
        list["object"] == "list"
            && models.iter().all(|model| model["object"] == "model"
                && model["created"].is_u64()
                && model["owned_by"].is_string())
    );
    models.iter().map(|model| format!("{} {}", model["id"].as_str().unwrap(), model["created"])).collect()
}

#[tokio::test]
async fn models_are_listed_in_order_even_when_the_upstream_is_down() {
    let list = json!({"data": [{"id": "z", "created": 5}, {"id": "fixture/echo", "created": 6}, {"id": "a"}, {"id": "z", "created": 7}]});
    let (_, config) =
        Upstream::start(vec![ok(&list), vec![Act::Whole("500 Oops", String::new())], vec![]]).await;
    let served = Served::start(config).await;
    assert_eq!(model_ids(&served).await, ["fixture/echo 0", "z 5", "a 0", "fixture/plan 0"]);
    for _ in 0..2 {
        assert_eq!(model_ids(&served).await, ["fixture/echo 0", "fixture/plan 0"]);
    }
}

#[tokio::test]
async fn the_fixtures_answer_streamed_or_not() {
    let served = Served::start(config()).await;
    let turn = async |model, prompt, stream| {
        read_with(served.chat(model, prompt, stream).await.bytes().await.unwrap(), Reader::new)
    };
    for stream in [false, true] {
        let echo = turn("fixture/echo", "héllo \"there\"", stream).await;
        assert_eq!(
            (echo.text().as_str(), echo.issues().len(), echo.warnings().len()),
            ("héllo \"there\"", 0, 0)
        );
    }
    let plan = turn("fixture/plan", "Execute it", false).await;
    assert!(plan.calls().next().unwrap().arguments().is_some() && plan.thinking().contains("fixture"));
    assert_eq!(
        codes(turn("fixture/plan", "get cut off", false).await.issues()),
        [Code::ArgumentsNotJson, Code::StreamIncomplete]
    );
    assert_eq!(served.chat("other", "", false).await.status(), 404);
    assert_eq!(served.post("/v1/chat/completions", "{").await.status(), 400);
}

#[tokio::test]
async fn with_no_hooks_bytes_pass_unchanged_both_ways() {
    let reply = format!(": hi\r\n\r\n{}", sse(&chat_events("f", "{\"n\": 1.50}", 2, End::Clean)).trim_end());
    let (first, second) = reply.split_at(50);
    let script = vec![Act::StartStream, Act::Send(first.into()), Act::Send(second.into()), Act::EndStream];
    let (upstream, config) =
        Upstream::start(vec![script, vec![Act::Whole("200 OK", "{ \"z\": 1.50 }".into())]]).await;
    let served = Served::start(config).await;
    let request = r#"{ "z": 1.50, "model": "m", "base_url": "ignored", "messages": ["\ud83c"] }"#;
    assert_eq!(served.post("/v1/chat/completions", request).await.text().await.unwrap(), reply);
    assert_eq!(served.chat("m", "", false).await.text().await.unwrap(), "{ \"z\": 1.50 }");
    let (head, body) = upstream.requests.lock().unwrap()[0].clone();
    assert!(
        body == request
            && head.starts_with("POST /v1/chat/completions ")
            && head.contains(&format!("authorization: Bearer {KEY}"))
    );
}

#[tokio::test]
async fn an_error_comes_back_as_it_was_but_for_the_key() {
    let leak = sse(&[json!({"error": {"message": KEY}})]);
    let (first, second) = leak.split_at(leak.find(KEY).unwrap() + 5);
    let (upstream, config) = Upstream::start(vec![
        vec![Act::Whole(
            "429 Too Many Requests\r\nretry-after: 7",
            format!(r#"{{"error": {{"message": "slow down, {KEY}"}}}}"#),
        )],
        vec![Act::StartStream, Act::Send(first.into()), Act::Send(second.into()), Act::EndStream],
        vec![Act::Whole("307 Elsewhere\r\nlocation: /v1/other", String::new())],
    ])
    .await;
    assert!(!format!("{config:?}").contains(KEY));
    let served = Served::start(config).await;
    let response = served.chat("m", "", true).await;
    assert_eq!((response.status().as_u16(), response.headers()["retry-after"].to_str().unwrap()), (429, "7"));
    assert_eq!(response.text().await.unwrap(), r#"{"error": {"message": "slow down, [hidden]"}}"#);
    assert_eq!(served.chat("m", "", true).await.text().await.unwrap(), leak.replace(KEY, "[hidden]"));
    assert_eq!(
        (served.chat("m", "", false).await.status().as_u16(), upstream.requests.lock().unwrap().len()),
        (307, 3)
    );
}

#[tokio::test]
async fn an_upstream_that_dies_or_falls_silent_gives_an_error_in_openais_shape() {
    let begun =
        [Act::StartStream, Act::Send(sse(&chat_events("f", "{\"a", 2, End::Dropped)) + "data: {\"cho")];
    for (last, words) in
        [(None, "the upstream failed"), (Some(Act::EndStream), "stopped before"), (Some(Act::Wait), "silent")]
    {
        let (_, config) = Upstream::start(vec![begun.iter().cloned().chain(last).collect()]).await;
        let served = Served::start(config.silence_timeout(Duration::from_secs(if words == "silent" {
            2
        } else {
            60
        })))
        .await;
        let turn = read_with(served.chat("m", "", true).await.bytes().await.unwrap(), Reader::new);
        assert_eq!(codes(turn.issues()), [Code::ProviderError, Code::ArgumentsNotJson]);
        assert!(turn.issues()[0].detail().contains(words), "{}", turn.issues());
    }
    let (_, config) = Upstream::start(vec![vec![], ok(&json!("x".repeat(2000)))]).await;
    let served = Served::start(config.max_body_bytes(1000)).await;
    for _ in 0..2 {
        let response = served.chat("m", "", false).await;
        assert!(
            response.status() == 502
                && response.json::<Value>().await.unwrap()["error"]["message"].is_string()
        );
    }
}

#[tokio::test]
async fn an_error_is_added_only_to_a_stream_that_died() {
    let call = sse(&chat_events("f", "{\"a", 2, End::Dropped));
    for (end, is_closed, has_died) in [
        (sse(&[chat_finish("abort"), json!("[DONE]")]), true, false),
        (sse(&[chat_finish("abort")]), true, false),
        (sse(&[json!("[DONE]")]), false, false),
        (sse(&[chat_finish("stop")]), false, true),
    ] {
        let script = [Act::StartStream, Act::Send(call.clone() + &end)]
            .into_iter()
            .chain(is_closed.then_some(Act::EndStream));
        let (_, config) = Upstream::start(vec![script.collect()]).await;
        let body = Served::start(config).await.chat("m", "", true).await.text().await.unwrap();
        let added = body.strip_prefix(&(call.clone() + &end)).unwrap();
        assert_eq!((added.is_empty(), added.contains("upstream_failed")), (!has_died, has_died), "{end}");
    }
}

#[tokio::test]
async fn a_stream_passes_as_it_comes_whatever_its_type() {
    for kind in ["text/plain", "Text/Event-Stream; charset=utf-8"] {
        let (_, config) = Upstream::start(vec![vec![
            Act::StartStreamOfType(kind),
            Act::Send(": hi\n\n".into()),
            Act::Wait,
        ]])
        .await;
        let mut response = Served::start(config).await.chat("m", "", true).await;
        assert_eq!(soon(response.chunk()).await.unwrap().unwrap(), ": hi\n\n");
    }
}

#[tokio::test]
async fn a_slow_client_slows_its_upstream_and_one_that_leaves_cancels_it() {
    let frame = sse(&[chat(json!({"content": "x".repeat(16_000)}))]);
    for (route, body) in
        [("/v1/chat/completions", json!({"model": "m", "stream": true})), ("/agui", input("m", ""))]
    {
        let (upstream, config) =
            Upstream::start(vec![vec![Act::StartStream, Act::Flood(frame.clone())]]).await;
        let unread = Served::start(config).await.post(route, body).await;
        let mut seen = 0;
        while seen == 0 || seen != upstream.flooded.load(Ordering::Relaxed) {
            seen = upstream.flooded.load(Ordering::Relaxed);
            tokio::time::sleep(Duration::from_millis(300)).await;
        }
        assert!(seen < 2048, "the gateway took {seen} frames that nobody read");
        drop(unread);
        soon(upstream.hung_up.notified()).await;
    }
}

#[tokio::test]
async fn stopping_drains_open_streams_and_takes_no_new_ones() {
    let body = sse(&chat_events("f", "{}", 1, End::Clean));
    let (upstream, config) = Upstream::start(vec![vec![
        Act::StartStream,
        Act::Send(": hi\n\n".into()),
        Act::Wait,
        Act::Send(body.clone()),
        Act::EndStream,
    ]])
    .await;
    let (gateway, (stop, stopped)) =
        (Gateway::bind(config).await.unwrap(), tokio::sync::oneshot::channel::<()>());
    let address = gateway.address();
    let running = tokio::spawn(gateway.run_until(async { stopped.await.unwrap() }));
    let open = Served(format!("http://{address}")).chat("m", "", true).await;
    stop.send(()).unwrap();
    for _ in 0..1000 {
        if tokio::net::TcpStream::connect(address).await.is_err() {
            break;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    assert!(tokio::net::TcpStream::connect(address).await.is_err() && !running.is_finished());
    upstream.go.notify_one();
    assert!(open.text().await.unwrap().ends_with(&body));
    soon(running).await.unwrap().unwrap();
}

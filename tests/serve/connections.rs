use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::*;
use crate::support::wire::*;

#[tokio::test]
async fn one_model_can_be_asked_for() {
    let served = Served::start(config()).await;
    for (id, status, name) in
        [("fixture/plan", 200, "/id"), ("fixture%2Fplan", 200, "/id"), ("none", 404, "/error/code")]
    {
        let response = served.request("GET", &format!("/v1/models/{id}")).send().await.unwrap();
        assert_eq!(response.status(), status);
        let expected = json!(if status == 200 { "fixture/plan" } else { "model_not_found" });
        assert_eq!(response.json::<Value>().await.unwrap().pointer(name), Some(&expected));
    }
}

#[tokio::test]
async fn a_connection_past_the_limit_is_told_so() {
    let (_upstream, config) = Upstream::start(vec![vec![Act::StartStream, Act::Wait]]).await;
    let served = Served::start(config.max_connections(1)).await;
    let first = served.chat("m", "", true).await;
    let second = served.chat("fixture/echo", "", false).await;
    assert!(second.status() == 503 && second.text().await.unwrap().contains("--max-connections"));
    drop(first);
    soon(async { while served.chat("fixture/echo", "", false).await.status() != 200 {} }).await;
}

#[tokio::test]
async fn a_client_that_has_stopped_reading_is_let_go() {
    let event = sse(&[chat(json!({"role": "x".repeat(60_000)}))]);
    let (upstream, config) = Upstream::start(vec![vec![Act::StartStream, Act::Flood(event)]]).await;
    let _unread =
        Served::start(config.silence_timeout(Duration::from_secs(1))).await.chat("m", "", true).await;
    soon(upstream.hung_up.notified()).await;
}

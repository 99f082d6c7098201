use jsofar::serve::{Gateway, ServeError};
use serde_json::json;

use crate::harness::*;

async fn status(served: &Served, headers: &[(&str, &str)]) -> u16 {
    let request = headers
        .iter()
        .fold(served.request("GET", "/v1/models"), |request, (name, value)| request.header(*name, *value));
    request.send().await.unwrap().status().as_u16()
}

#[tokio::test]
async fn it_does_not_start_beyond_loopback_without_a_token_or_with_a_bad_upstream() {
    assert!(matches!(
        Gateway::bind(config().listen("0.0.0.0", 0).token(" ")).await,
        Err(ServeError::TokenRequired(_))
    ));
    assert!(matches!(Gateway::bind(config().upstream("localhost:8080")).await, Err(ServeError::Upstream(_))));
}

#[tokio::test]
async fn with_a_token_it_listens_beyond_loopback_and_demands_it() {
    let gateway = Gateway::bind(config().listen("0.0.0.0", 0).token("open-sesame")).await.unwrap();
    assert!(gateway.address().ip().is_unspecified());
    let served = Served(format!("http://127.0.0.1:{}", gateway.address().port()));
    tokio::spawn(gateway.run_until(std::future::pending()));
    assert_eq!(status(&served, &[]).await, 401);
    assert_eq!(status(&served, &[("authorization", "Bearer open-sesame")]).await, 200);
}

#[tokio::test]
async fn without_a_token_only_loopback_hosts_are_served() {
    let served = Served::start(config()).await;
    for (host, expected) in [
        ("localhost:1", 200),
        ("127.0.0.1", 200),
        ("[::1]:8787", 200),
        ("other.example", 403),
        ("localhost.other.example", 403),
        ("a@localhost", 403),
    ] {
        assert_eq!(status(&served, &[("host", host)]).await, expected, "{host}");
    }
}

#[tokio::test]
async fn a_foreign_origin_needs_a_flag() {
    let served = Served::start(config().allow_origin("http://localhost:3000/")).await;
    for (origin, expected) in [
        (served.0.as_str(), 200),
        ("http://localhost:3000", 200),
        ("http://localhost:3001", 403),
        ("null", 403),
    ] {
        assert_eq!(status(&served, &[("origin", origin)]).await, expected, "{origin}");
    }
    let preflight = served
        .request("OPTIONS", "/agui")
        .header("origin", "http://localhost:3000")
        .header("access-control-request-headers", "content-type");
    let headers = preflight.send().await.unwrap().headers().clone();
    assert!(
        headers["access-control-allow-origin"] == "http://localhost:3000"
            && headers["access-control-allow-headers"] == "content-type"
    );
}

#[tokio::test]
async fn a_token_is_demanded_and_never_passed_on() {
    let (upstream, config) = Upstream::start(vec![ok(&json!({"data": []}))]).await;
    let served = Served::start(config.token("open-sesame")).await;
    for (given, expected) in
        [("", 401), ("Bearer open", 401), ("Basic open-sesame", 401), ("bearer open-sesame", 200)]
    {
        assert_eq!(
            status(&served, &[("authorization", given), ("host", "gateway.example")]).await,
            expected,
            "{given}"
        );
    }
    assert!(upstream.requests.lock().unwrap().iter().map(|(head, _)| head.contains("sesame")).eq([false]));
    assert_eq!(served.request("GET", "/").send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn a_request_over_the_limit_is_refused() {
    let served = Served::start(config().max_body_bytes(100)).await;
    assert_eq!(served.chat("fixture/echo", &"x".repeat(100), false).await.status(), 413);
}

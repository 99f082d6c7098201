//! What a provider's error says of its status, and of asking again.

use jsofar::{Code, Reader, Turn};
use serde_json::json;

use crate::support::wire::*;

fn failure(turn: &Turn) -> (Option<u16>, bool) {
    let issue = turn.issues().iter().find(|issue| issue.code() == Code::ProviderError).unwrap();
    assert_eq!(
        (&json!(issue)["status"], &json!(issue)["retryable"]),
        (&json!(issue.status()), &json!(issue.retryable()))
    );
    (issue.status(), issue.retryable().unwrap())
}

#[test]
fn an_error_payload_gives_its_status() {
    for (error, status, retryable) in [
        (json!({"type": "error", "error": {"type": "overloaded_error", "message": "m"}}), Some(529), true),
        (
            json!({"type": "error", "error": {"type": "invalid_request_error", "message": "m"}}),
            Some(400),
            false,
        ),
        (
            json!({"error": {"type": "invalid_request_error", "code": "invalid_api_key", "message": "m"}}),
            Some(401),
            false,
        ),
        (json!({"error": {"code": "insufficient_quota", "message": "m"}}), Some(429), false),
        (json!({"error": {"code": 503, "status": "UNAVAILABLE", "message": "m"}}), Some(503), true),
        (json!({"choices": [], "error": {"code": 402, "message": "m"}}), Some(402), false),
        (
            json!({"object": "error", "code": 404, "type": "BadRequestError", "message": "m"}),
            Some(404),
            false,
        ),
        (
            json!({"type": "error", "sequence_number": 0, "code": "rate_limit_exceeded", "message": "m"}),
            Some(429),
            true,
        ),
        (json!({"throttlingException": {"message": "m"}}), Some(429), true),
        (json!({"validationException": {"message": "m"}}), Some(400), false),
        (json!({"type": "RUN_ERROR", "code": "429", "message": "m"}), Some(429), true),
        (json!({"promptFeedback": {"blockReason": "SAFETY"}}), None, false),
        (json!({"error": {"code": 1301, "message": "took 404 ms"}}), None, true),
    ] {
        assert_eq!(
            failure(&read_with(format!("data: {error}\n\n"), Reader::new)),
            (status, retryable),
            "{error}"
        );
    }
}

#[test]
fn a_run_error_carries_the_failure_to_the_next_reader() {
    for (code, retryable) in [("rate_limit_exceeded", true), ("insufficient_quota", false)] {
        let mut reader = Reader::new();
        let _ = reader.push_event(&json!({"error": {"code": code, "message": "m"}}).to_string());
        let events = jsofar::AgUi::new("t", "r").finish(&mut reader);
        assert_eq!(json!(events.last())["metadata"], json!({"status": 429, "retryable": retryable}));
        let sse: String = events.iter().map(|event| event.to_sse()).collect();
        assert_eq!(failure(&read_with(sse, Reader::new)), (Some(429), retryable));
    }
}

#[test]
fn the_status_of_the_response_outranks_that_of_its_body() {
    for (body, status, retryable, detail) in [
        ("", 503, true, "failed"),
        ("<html>", 403, false, "failed"),
        (r#"{"error": {"type": "invalid_request_error", "message": "no model"}}"#, 404, false, "no model"),
        (r#"{"error": {"code": "insufficient_quota", "message": "pay up"}}"#, 429, false, "pay up"),
    ] {
        let mut reader = Reader::new();
        reader.push(body).unwrap();
        let turn = reader.fail_with_status("failed", status);
        assert_eq!(failure(turn), (Some(status), retryable));
        assert!(turn.issues()[0].detail().contains(detail));
    }
    assert_eq!(failure(Reader::new().fail("timed out")), (None, true));
    assert_eq!(Reader::new().cancel().issues()[0].retryable(), None);
}

//! Bedrock, Ollama and Cohere, and AWS's framing.

use jsofar::Dialect::{Anthropic, Bedrock, Cohere, Ollama};
use jsofar::{Code, FinishReason, Reader};
use serde_json::json;

use crate::support::wire::*;

fn converse(end: End) -> Vec<serde_json::Value> {
    [text_call(Bedrock, 0, "f"), ending(Bedrock, end)].concat()
}

#[test]
fn each_gives_its_prose_calls_and_usage() {
    for (dialect, call, expected) in [
        (Bedrock, text_call(Bedrock, 0, "f"), r#"f {"text":"ab"}"#),
        (Cohere, text_call(Cohere, 0, "f"), r#"f {"text":"ab"}"#),
        (Cohere, call(Cohere, 0, "f", &[]), "f {}"),
        (Bedrock, call(Bedrock, 0, "f", &[""]), "f {}"),
        (Ollama, vec![start(Ollama, 7, "f")], r#"f {"n":7}"#),
    ] {
        let turn = read_ended(
            dialect,
            [vec![text(dialect, "Hm", true), text(dialect, "Hi", false)], call].concat(),
            End::Clean,
        );
        assert_eq!((turn.dialect(), turn.thinking(), turn.text()), (Some(dialect), "Hm".into(), "Hi".into()));
        assert_eq!(
            (outcomes(&turn), turn.finish_reason()),
            (vec![expected.to_owned()], FinishReason::ToolCalls)
        );
        assert_eq!(
            json!([turn.usage(), turn.issues(), turn.warnings()]),
            json!([{"input_tokens": 3, "output_tokens": 5}, [], []])
        );
    }
}

#[test]
fn a_response_that_was_not_streamed_is_detected() {
    let function = |arguments| json!([{"id": "a", "function": {"name": "f", "arguments": arguments}}]);
    for (dialect, body) in [
        (
            Bedrock,
            json!({"stopReason": "tool_use", "output": {"message": {"content": [{"text": "Hi"},
            {"toolUse": {"toolUseId": "a", "name": "f", "input": {"n": 1}}}]}}}),
        ),
        (
            Ollama,
            json!({"done": true, "done_reason": "stop", "message": {"content": "Hi", "tool_calls": function(json!({"n": 1}))}}),
        ),
        (
            Cohere,
            json!({"finish_reason": "TOOL_CALL", "message": {"content": [{"type": "text", "text": "Hi"}], "tool_calls": function(json!("{\"n\":1}"))}}),
        ),
    ] {
        let turn = read_with(format!("{body:#}"), Reader::new);
        assert_eq!(
            (turn.dialect(), turn.text(), outcomes(&turn)),
            (Some(dialect), "Hi".into(), vec![r#"f {"n":1}"#.into()])
        );
        assert!(turn.issues().is_empty() && turn.warnings().is_empty(), "{}", json!(turn));
    }
}

#[test]
fn a_cut_or_a_failure_refuses_the_open_call_and_keeps_its_text() {
    for (end, code) in [
        (End::TokenLimit, Code::StreamIncomplete),
        (End::Dropped, Code::StreamIncomplete),
        (End::Error, Code::ProviderError),
    ] {
        for dialect in [Bedrock, Cohere] {
            let turn = read_ended(dialect, open_call(dialect, 0, "f", &["{\"a\":"]), end);
            assert_eq!(
                (outcomes(&turn), turn.calls().next().unwrap().raw_arguments()),
                (vec!["f ARGUMENTS_NOT_JSON".into()], "{\"a\":")
            );
            assert!(codes(turn.issues()).contains(&code), "{dialect} {end:?}");
        }
        assert_eq!(codes(read_ended(Ollama, vec![text(Ollama, "Hi", false)], end).issues()), [code]);
    }
    let turn = read_ended(Ollama, vec![start(Ollama, 0, "f")], End::TokenLimit);
    assert_eq!(outcomes(&turn), ["f STREAM_INCOMPLETE"]);
}

#[test]
fn a_missing_beginning_is_an_issue() {
    for dialect in [Bedrock, Cohere] {
        let body: String = [vec![text(dialect, "end", false)], ending(dialect, End::Clean)]
            .concat()
            .iter()
            .map(|event| format!("{event}\n"))
            .collect();
        assert_eq!(codes(read_with(body, Reader::new).issues()), [Code::EventUnreadable]);
    }
}

#[test]
fn frames_and_the_sdks_events_are_read_alike_wrapped_or_not() {
    let wrapped = [text_call(Anthropic, 0, "f"), ending(Anthropic, End::Clean)].concat();
    for (dialect, events) in [(Bedrock, converse(End::Clean)), (Anthropic, wrapped)] {
        let turn = read_with(aws(&events), Reader::new);
        assert_eq!((turn.dialect(), json!(turn)), (Some(dialect), json!(read(&events))));
        assert!(turn.is_over() && turn.issues().is_empty());
    }
    let mut reader = Reader::new();
    reader
        .push_event(r#"{"chunk": {"bytes": "eyJjaG9pY2VzIjpbeyJkZWx0YSI6eyJjb250ZW50IjoiSGkifX1dfQ=="}}"#)
        .unwrap();
    reader.push_event(r#"{"chunk": {"bytes": "*"}}"#).unwrap();
    assert_eq!(reader.turn().text(), "Hi");
    assert!(reader.turn().issues().to_string().contains("not base64"));
}

#[test]
fn no_flipped_bit_and_no_cut_within_a_frame_goes_unnoticed() {
    let body = aws(&converse(End::Clean));
    for at in 0..body.len() {
        let mut damaged = body.clone();
        damaged[at] ^= 1 << (at % 8);
        let turn = read_with(damaged, Reader::new);
        assert!(at < 6 || turn.issues().to_string().contains("checksum"), "byte {at}: {}", turn.issues());
        assert!(
            !turn.issues().is_empty()
                && turn
                    .calls()
                    .all(|call| call.arguments().is_none() || call.arguments_text() == r#"{"text":"ab"}"#)
        );
        let is_after_the_stop = at == aws(&converse(End::Clean)[..7]).len();
        assert_eq!(read_with(&body[..at], Reader::new).issues().is_empty(), is_after_the_stop, "cut at {at}");
    }
}

#[test]
fn an_oversized_frame_is_refused_from_its_header() {
    for len in [33 << 20, u32::MAX as usize] {
        assert_eq!(Reader::new().push(aws_prelude(len, 0)).unwrap_err().code(), Code::LimitExceeded);
    }
    for prelude in [aws_prelude(3, 0), aws_prelude(20, 5)] {
        assert!(read_with(prelude, Reader::new).issues().to_string().contains("lengths contradict"));
    }
}

#[test]
fn an_exception_frame_is_the_providers_error() {
    let error =
        aws_frame(&[(":message-type", "error"), (":error-code", "Internal"), (":error-message", "Oops")], "");
    for (body, detail) in
        [(aws(&converse(End::Error)), "throttlingException: Too busy"), (error, "Internal: Oops")]
    {
        let turn = read_with(body, Reader::new);
        assert_eq!((codes(turn.issues()), turn.issues()[0].detail()), (vec![Code::ProviderError], detail));
    }
}

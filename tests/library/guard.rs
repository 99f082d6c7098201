//! What a framework gets to see of a response.

use jsofar::testing::{Fault, Quirk, Streams};
use jsofar::{Code, Dialect, Guard, Options, Reader};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::generate::seeded;
use crate::support::wire::*;

const WITH_TOOLS: &[u8] = br#"{"tools": [{"name": "f"}]}"#;

fn guard(request: &[u8]) -> Guard {
    Guard::new("https://example.com/v1/chat/completions", request, Reader::new()).unwrap()
}

/// How many bytes pass, and the codes of the refusal. No cut changes the verdict.
fn guarded(request: &[u8], body: &str) -> (usize, Option<Vec<Code>>) {
    let [whole, cut] = [usize::MAX, 1].map(|size| {
        let mut guard = guard(request);
        let passed =
            body.as_bytes().chunks(size).map(|chunk| guard.push(chunk)).sum::<usize>() + guard.finish();
        assert!(guard.refusal().is_none() || guard.state().to_string() == "{}");
        (passed, guard.refusal().map(|issues| codes(issues)))
    });
    assert_eq!(whole, cut, "{body}");
    whole
}

#[test]
fn events_pass_at_once_up_to_the_one_that_could_run_a_call() {
    for dialect in DIALECTS {
        let call = text_call(dialect, 0, "f");
        let events =
            started(&[vec![text(dialect, "Hello", false)], call, ending(dialect, End::Clean)].concat());
        let (mut guard, mut waiting) = (guard(WITH_TOOLS), Vec::new());
        for event in &events {
            let bytes = sse(std::slice::from_ref(event));
            let bytes = &bytes[bytes[..bytes.len() - 2].rfind("\n\n").map_or(0, |at| at + 2)..];
            assert_eq!(guard.push(&bytes[..bytes.len() - 1]), 0);
            waiting.push(guard.push("\n") == 0);
        }
        let last_delta =
            if dialect == Dialect::OpenAiChat { delta(dialect, 0, "\"}") } else { stop(dialect, 0) };
        let first_held = waiting.iter().position(|&waits| waits).unwrap();
        assert_eq!(events[first_held], last_delta, "{dialect}");
        assert!(waiting[first_held..events.len() - 1].iter().all(|&waits| waits), "{dialect}");
    }
}

#[test]
fn a_whole_call_waits_for_the_end_of_its_response() {
    for dialect in TEXT_DIALECTS {
        let whole = text_call(dialect, 0, "f");
        let before_its_end = guarded(WITH_TOOLS, &sse(&whole));
        assert!(before_its_end.0 < sse(&whole).len() && before_its_end.1.is_some(), "{dialect}");
        let cut =
            [whole, open_call(dialect, 1, "g", &["{\"n\": 1"]), ending(dialect, End::TokenLimit)].concat();
        let (passed, refusal) = guarded(WITH_TOOLS, &sse(&cut));
        assert_eq!((passed, refusal.unwrap()[0]), (before_its_end.0, Code::ArgumentsNotJson), "{dialect}");
    }
}

#[test]
fn a_response_without_calls_is_never_refused() {
    for dialect in DIALECTS {
        for end in [End::Clean, End::TokenLimit, End::Error] {
            let body = sse(&[vec![text(dialect, "Hello", false)], ending(dialect, end)].concat());
            for body in
                [&body[..], &body[..body.len() - 9]].into_iter().filter(|body| body.contains("Hello\""))
            {
                assert_eq!(guarded(WITH_TOOLS, body), (body.len(), None), "{body}");
            }
        }
    }
    let mut guard = guard(WITH_TOOLS);
    guard.push(sse(&[text(Dialect::OpenAiChat, "Hello", false)]));
    guard.fail("reset");
    assert_eq!(guard.refusal(), None);
}

#[test]
fn what_cannot_be_read_is_refused_if_tools_were_declared() {
    let garbled =
        sse(&[text(Dialect::OpenAiChat, "Hi", false)]) + "data: {\"choices\": [{\"del\n\ndata: [DONE]\n\n";
    for body in [
        "",
        "<html>",
        r#"{"result": {"call": "f"}}"#,
        "data: {\"call\": 1}\n\n",
        "\u{1f}\u{8b}\u{8}",
        &garbled,
    ] {
        let (passed, refusal) = guarded(WITH_TOOLS, body);
        assert!(refusal.is_some_and(|codes| !codes.is_empty()) && !body[..passed].contains("call"), "{body}");
        assert_eq!(guarded(b"{}", body), (body.len(), None), "{body}");
    }
}

#[test]
fn comments_pass_before_the_first_event() {
    assert_eq!(guard(WITH_TOOLS).push(": processing\n\n"), 14);
}

#[test]
fn only_a_models_responses_are_guarded() {
    for (url, body, is_guarded) in [
        ("https://example.com/v1/embeddings", &br#"{"input": "tools"}"#[..], false),
        ("https://chat.example.com/v1/files?purpose=/chat", b"--boundary", false),
        ("https://example.com/v1/audio/speech", br#"{"tools": []}"#, false),
        ("https://example.com/v1/messages/count_tokens?beta=true", WITH_TOOLS, false),
        ("https://example.com/v1/responses/input_tokens", WITH_TOOLS, false),
        ("https://example.com/v1beta/models/m:countTokens", WITH_TOOLS, false),
        ("https://example.com/v1/agents", WITH_TOOLS, false),
        ("https://example.com/v1/agents/completions", WITH_TOOLS, true),
        ("https://example.com/serving-endpoints/compact-llm/invocations", WITH_TOOLS, true),
        ("https://example.com/v1/responses", b"{}", true),
        ("https://example.com/assistants/v1/chat/completions", WITH_TOOLS, true),
        ("https://example.com/v1beta/models/m:streamGenerateContent?alt=sse", b"", true),
        ("https://example.com/model/m/invoke", WITH_TOOLS, true),
        ("https://example.com/own", br#"{"toolConfig": {"tools": [{}]}}"#, true),
        ("https://example.com/own", br#"{"tools": {"f": {}}}"#, true),
    ] {
        assert_eq!(Guard::new(url, body, Reader::new()).is_some(), is_guarded, "{url}");
    }
}

#[test]
fn every_choice_is_judged() {
    let choice = |index, text| {
        let call = json!({"id": "a", "function": {"name": "f", "arguments": text}});
        json!({"index": index, "finish_reason": "tool_calls", "message": {"tool_calls": [call]}})
    };
    let body = |second| {
        json!({"object": "chat.completion", "choices": [choice(0, "{}"), choice(1, second)]}).to_string()
    };
    assert_eq!(guarded(WITH_TOOLS, &body("{}")), (0, Some(vec![Code::EventUnreadable])));
    let request = br#"{"n": 2, "tools": [{}]}"#;
    assert_eq!(guarded(request, &body("{}")), (body("{}").len(), None));
    assert_eq!(guarded(request, &body("{\"n\": 1")), (0, Some(vec![Code::ArgumentsNotJson])));
}

#[test]
fn what_is_held_back_has_a_limit() {
    let reader = Reader::with_options(Options::new().max_turn_bytes(5000));
    let mut guard = Guard::new("/chat/completions", WITH_TOOLS, reader).unwrap();
    guard.push(sse(&text_call(Dialect::OpenAiChat, 0, "f")));
    assert_eq!(guard.push(": ping\n\n".repeat(1000)), 0);
    assert_eq!(guard.refusal().unwrap()[0].code(), Code::LimitExceeded);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_body_passes_whole_only_if_all_its_calls_are(stream in Streams::new().with_quirks(Quirk::ALL).with_faults(Fault::ALL).strategy()) {
        prop_assume!(stream.dialect().has_history());
        let mut guard = guard(WITH_TOOLS);
        let passed = stream.chunks().into_iter().map(|chunk| guard.push(chunk)).sum::<usize>() + guard.finish();
        let is_rejoined = stream.quirks().iter().any(|quirk| matches!(quirk, Quirk::ArgumentsResent | Quirk::ArgumentsAfterPlaceholder));
        if stream.calls().iter().any(|call| call.arguments().is_none()) {
            prop_assert!(guard.refusal().is_some());
        } else if stream.fault().is_none() && !is_rejoined {
            prop_assert_eq!(guard.refusal(), None);
        }
        match guard.refusal() {
            None => prop_assert_eq!(passed, stream.body().len()),
            Some(issues) => {
                let mut framework = Reader::new();
                framework.push(&stream.body()[..passed]).unwrap();
                let ready: Vec<Value> = framework.finish().calls().filter_map(|call| Some(call.arguments()?.to_value())).collect();
                prop_assert!(!issues.is_empty() && ready.is_empty(), "{ready:?}");
            }
        }
    }
}

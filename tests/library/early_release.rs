use jsofar::Dialect::{Anthropic, Bedrock, Cohere, Gemini, OpenAiChat, OpenAiResponses};
use jsofar::{AgUi, CallStatus, Code, KeyStatus, Reader, StepLog};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::any_stream::jumbled_stream;
use crate::support::client::Client;
use crate::support::generate::seeded;
use crate::support::wire::*;

fn early() -> Reader {
    Reader::new().with_early_release(true)
}

fn push(reader: &mut Reader, events: &[Value]) -> Vec<CallStatus> {
    events.iter().for_each(|event| reader.push_event(&payload(event)).unwrap());
    statuses(reader)
}

#[test]
fn a_call_is_released_when_the_next_begins_and_not_at_its_own_end() {
    for dialect in [OpenAiChat, OpenAiResponses, Anthropic, Gemini, Bedrock, Cohere] {
        let mut reader = early();
        assert_eq!(push(&mut reader, &started(&text_call(dialect, 0, "f"))), [CallStatus::Streaming]);
        assert_eq!(push(&mut reader, &[start(dialect, 1, "g")]), [CallStatus::Ready, CallStatus::Streaming]);
        assert_eq!(reader.state().status("f"), Some(KeyStatus::Committed));
        assert_eq!(push(&mut reader, &ending(dialect, End::TokenLimit))[0], CallStatus::Ready);
        assert_eq!(outcomes(reader.finish())[0], r#"f {"text":"ab"}"#);
        assert_eq!(reader.state().to_string(), r#"{"f":{"text":"ab"}}"#);
    }
}

#[test]
fn a_placeholder_waits_until_the_next_call_has_arguments() {
    let (mut reader, chat) = (early(), OpenAiChat);
    let placeholders = [open_call(chat, 0, "f", &["{}"]), open_call(chat, 1, "g", &[])].concat();
    assert_eq!(push(&mut reader, &placeholders)[0], CallStatus::Streaming);
    assert_eq!(push(&mut reader, &[delta(chat, 1, "{\"a\":\"")])[0], CallStatus::Ready);
}

#[test]
fn a_contradiction_is_named_and_rolled_back() {
    let done =
        |text| json!({"type": "response.function_call_arguments.done", "output_index": 0, "arguments": text});
    let fallback = json!({"type": "content_block_start", "index": 2, "content_block": {"type": "fallback"}});
    for (dialect, sequel, is_prompt) in [
        (OpenAiResponses, done(r#"{"text":"other"}"#), true),
        (OpenAiResponses, done(r#"{"text":"ab""#), true),
        (Anthropic, fallback, true),
        (OpenAiChat, delta(OpenAiChat, 0, "x"), true),
        (OpenAiChat, delta(OpenAiChat, 0, r#"{"text":"other"}"#), false),
        (OpenAiChat, chat(json!({"refusal": "No"})), false),
        (OpenAiChat, chat_finish("content_filter"), false),
    ] {
        let mut reader = early();
        push(&mut reader, &started(&[text_call(dialect, 0, "f"), vec![start(dialect, 1, "g")]].concat()));
        assert_eq!(
            push(&mut reader, std::slice::from_ref(&sequel))[0] == CallStatus::Refused,
            is_prompt,
            "{sequel}"
        );
        assert_eq!(outcomes(reader.finish())[0], "f RELEASED_TOO_EARLY", "{sequel}");
        assert!(reader.state().get("f").is_none());
    }
    for (dialect, same) in [
        (OpenAiResponses, done(r#"{ "text": "ab" }"#)),
        (OpenAiChat, delta(OpenAiChat, 0, r#"{"text":"ab"}"#)),
    ] {
        let mut reader = early();
        push(
            &mut reader,
            &[text_call(dialect, 0, "f"), vec![start(dialect, 1, "g"), same], ending(dialect, End::Clean)]
                .concat(),
        );
        assert!(reader.finish().issues().is_empty(), "{}", reader.turn().issues());
    }
}

#[test]
fn results_go_to_the_encoders_in_any_order_while_the_response_is_open() {
    let (mut reader, mut agui, mut log, mut client) =
        (early(), AgUi::new("t", "r"), StepLog::new(), Client::default());
    push(
        &mut reader,
        &[text_call(OpenAiChat, 0, "f"), text_call(OpenAiChat, 1, "g"), text_call(OpenAiChat, 2, "h")]
            .concat(),
    );
    client.receive_all(agui.update(&reader));
    log.update(&reader);
    for id in ["id_g", "id_f"] {
        client.receive(&agui.tool_result(id, id).unwrap());
        log.tool_result(id, id).unwrap();
    }
    assert!(
        agui.tool_result("id_h", "").is_err()
            && log.tool_result("id_h", "").is_err()
            && log.messages().is_empty()
    );
    reader.roll_back("id_g").unwrap();
    push(&mut reader, &ending(OpenAiChat, End::Clean));
    client.receive_all(agui.finish(&mut reader));
    log.finish(&mut reader);
    assert_eq!((client.results.len(), client.state), (2, json!({"f": {"text": "ab"}, "h": {"text": "ab"}})));
    assert_eq!(
        log.messages()[1..].iter().map(|message| &message["content"]).collect::<Vec<_>>(),
        ["id_f", "id_g"]
    );
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn a_call_that_ends_ready_by_default_ends_so_or_too_early(body in jumbled_stream()) {
        let (usual, sooner) = (read_with(&body, Reader::new), read_with(&body, early));
        prop_assert_eq!(usual.calls().count(), sooner.calls().count());
        for (usual, sooner) in usual.calls().zip(sooner.calls()).filter(|(usual, _)| usual.arguments().is_some()) {
            match sooner.arguments() {
                Some(arguments) => prop_assert_eq!(arguments.to_value(), usual.arguments().unwrap().to_value()),
                None => prop_assert_eq!(sooner.issues()[0].code(), Code::ReleasedTooEarly),
            }
        }
    }
}

#[test]
fn a_released_call_keeps_its_state_when_its_arguments_are_sent_again() {
    let fragment = delta(OpenAiChat, 0, r#"{"a":1}"#);
    let events = [
        start(OpenAiChat, 0, "f"),
        fragment.clone(),
        chat_finish("tool_calls"),
        fragment,
        chat_finish("tool_calls"),
    ];
    let mut reader = Reader::new().with_early_release(true);
    reader.push(sse(&events)).unwrap();
    assert_eq!(outcomes(reader.finish()), [r#"f {"a":1}"#]);
    assert_eq!(reader.state().to_string(), r#"{"f":{"a":1}}"#);
}

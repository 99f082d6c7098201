//! Calls that are whole, and wait for a validator of the host's.

use jsofar::CallStatus::{Pending, Ready, Refused, Streaming};
use jsofar::Dialect::OpenAiChat;
use jsofar::testing::{Quirk, Streams};
use jsofar::{AgUi, Code, Issue, KeyStatus, Partial, PredictError, Predictor, Reader, TurnEvents};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::generate::seeded;
use crate::support::stream_promises::has_its_true_result;
use crate::support::wire::*;

fn too_much() -> Issue {
    Issue::new(Code::SchemaViolation, "is too much").at("/n")
}

fn at_most_100(arguments: Partial<'_>) -> Vec<Issue> {
    (arguments.to_value()["n"].as_u64() > Some(100)).then(too_much).into_iter().collect()
}

fn paying(mut reader: Reader, text: &str, end: End) -> Reader {
    reader.push(sse(&chat_events("pay", text, 3, end))).unwrap();
    reader.finish();
    reader
}

fn waiting() -> Reader {
    paying(Reader::new().with_pending(["pay"]), r#"{"n":15}"#, End::Clean)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn nothing_shows_a_call_as_ready_before_it_is_validated(
        stream in Streams::new().with_quirks(Quirk::ALL).strategy(), early: bool, passes: bool,
    ) {
        let mut reader = Reader::new().with_early_release(early).with_pending(stream.calls().iter().map(|call| call.name()));
        let (mut agui, mut client, mut follower) = (AgUi::new("t", "r"), Client::default(), TurnEvents::new());
        for event in stream.events().iter().map(Some).chain([None]) {
            match event {
                Some(event) => reader.push_event(event)?,
                None => drop(reader.finish()),
            }
            for call in reader.turn().calls() {
                prop_assert!(matches!(call.status(), Streaming | Pending) && call.arguments().is_none());
                prop_assert_ne!(reader.state().status(call.name()), Some(KeyStatus::Committed));
            }
            prop_assert!(!follower.update(&reader).iter().any(|event| ended_call(event).is_some()));
            client.receive_all(agui.flush(&reader));
            prop_assert!(!client.statuses.contains(&"committed".to_owned()));
            prop_assert!(client.calls.iter().all(|(_, text)| text.parse::<Value>().is_err()), "a client could run {:?}", client.calls);
        }
        let mut tickets: Vec<_> = std::iter::from_fn(|| reader.next_pending()).collect();
        tickets.sort_by_key(|ticket| ticket.step());
        prop_assert_eq!(tickets.len(), stream.calls().len());
        for (ticket, call) in tickets.into_iter().zip(stream.calls()) {
            prop_assert_eq!((ticket.name(), &ticket.arguments().to_value()), (call.name(), call.arguments().unwrap()));
            prop_assert_eq!(reader.validate(ticket, (!passes).then(too_much)), passes);
        }
        let ended: Vec<_> = follower.update(&reader).iter().filter_map(ended_call).map(|call| call.status()).collect();
        prop_assert_eq!(ended, vec![if passes { Ready } else { Refused }; stream.calls().len()]);
        client.receive_all(agui.finish(&mut reader));
        prop_assert_eq!((&client.state, client.results.is_empty()), (&reader.state().to_value(), passes));
        if passes {
            has_its_true_result(&stream, &mut reader);
        } else {
            prop_assert_eq!(client.state, json!({}));
            prop_assert_eq!(codes(reader.turn().issues()), vec![Code::SchemaViolation; stream.calls().len()]);
        }
    }
}

#[test]
fn a_closure_gives_the_verdict_at_once_and_sees_only_whole_calls_of_its_tool() {
    let validating =
        || Reader::new().with_validator("pay", at_most_100).with_validator("mail", |_| unreachable!());
    assert_eq!(outcomes(paying(validating(), r#"{"n":15}"#, End::Clean).turn()), [r#"pay {"n":15}"#]);

    let mut reader = paying(validating(), r#"{"n":150}"#, End::Clean);
    assert_eq!(outcomes(reader.turn()), ["pay SCHEMA_VIOLATION"]);
    let issue = &reader.turn().issues()[0];
    assert_eq!((issue.call(), issue.path(), issue.detail()), (Some("pay"), Some("/n"), "is too much"));
    assert!(reader.state().get("pay").is_none() && reader.next_pending().is_none());

    let cut = paying(Reader::new().with_validator("pay", |_| unreachable!()), r#"{"n":15"#, End::TokenLimit);
    assert_eq!(outcomes(cut.turn()), ["pay ARGUMENTS_NOT_JSON"]);

    let mut predictor = Predictor::new().with_validator("pay", at_most_100);
    for (key, text) in [r#"{"n":15}"#, r#"{"n":150}"#].into_iter().enumerate() {
        predictor.start(key, "pay").unwrap();
        predictor.push(key, text).unwrap();
    }
    assert!(predictor.end(Some("stop")).iter().map(|(_, outcome)| outcome.is_ok()).eq([true, false]));
    assert_eq!(predictor.state().to_string(), r#"{"pay":{"n":15}}"#);
}

#[test]
fn early_release_waits_for_the_validator_and_not_for_the_response() {
    for is_validated in [true, false] {
        let mut reader = Reader::new().with_early_release(true).with_pending(["f"]);
        reader.push(sse(&[text_call(OpenAiChat, 0, "f"), vec![start(OpenAiChat, 1, "g")]].concat())).unwrap();
        assert_eq!(statuses(&reader), [Pending, Streaming]);
        let mut ticket = reader.next_pending();
        if is_validated {
            assert!(reader.validate(ticket.take().unwrap(), []));
            assert_eq!(
                (statuses(&reader)[0], reader.state().status("f")),
                (Ready, Some(KeyStatus::Committed))
            );
        }
        reader.push(sse(&[chat_finish("content_filter")])).unwrap();
        reader.finish();
        assert!(ticket.is_none_or(|stale| !reader.validate(stale, [])));
        assert_eq!(
            outcomes(reader.turn())[0],
            if is_validated { "f RELEASED_TOO_EARLY" } else { "f TURN_DISOWNED" }
        );
        assert_eq!(reader.state().to_string(), "{}");
    }
}

#[test]
fn a_ticket_does_not_vouch_for_other_arguments() {
    let dialect = jsofar::Dialect::OpenAiResponses;
    let mut reader = Reader::new().with_early_release(true).with_pending(["pay"]);
    reader
        .push(sse(&[call(dialect, 0, "pay", &[r#"{"n":15}"#]), vec![start(dialect, 1, "g")]].concat()))
        .unwrap();
    let stale = reader.next_pending().unwrap();
    let done = json!({"type": "response.function_call_arguments.done", "output_index": 0, "arguments": r#"{"n":150}"#});
    reader.push(sse(&[vec![done], ending(dialect, End::Clean)].concat())).unwrap();
    reader.finish();
    assert!(!reader.validate(stale, []));
    assert_ne!(statuses(&reader)[0], Ready);

    let (foreign, mut reader) = (
        waiting().next_pending().unwrap(),
        paying(Reader::new().with_pending(["pay"]), r#"{"n":150}"#, End::Clean),
    );
    assert!(!reader.validate(foreign, []));
    assert_eq!(statuses(&reader), [Pending]);
}

#[test]
fn a_call_that_is_declined_while_pending_stays_declined() {
    let mut reader = waiting();
    let ticket = reader.next_pending().unwrap();
    assert!(reader.next_pending().is_none() && reader.roll_back("id_pay").is_err());
    reader.decline("id_pay", "no").unwrap();
    assert!(!reader.validate(ticket, []));
    assert_eq!(
        (outcomes(reader.turn()), reader.state().to_string()),
        (vec!["pay CALL_DECLINED".into()], "{}".into())
    );
}

#[test]
fn a_run_that_ends_refuses_a_call_that_is_still_pending() {
    let (mut reader, mut client) = (waiting(), Client::default());
    let ticket = reader.next_pending().unwrap();
    client.receive_all(AgUi::new("t", "r").finish(&mut reader));
    assert!(!reader.validate(ticket, []));
    assert_eq!((statuses(&reader), client.state), (vec![Refused], json!({})));
    assert!(client.results.contains_key("id_pay") && client.end.unwrap()["type"] == "RUN_ERROR");
}

#[test]
fn the_next_request_does_not_report_a_pending_call_as_done() {
    let reader = waiting();
    for results in [vec![], vec![jsofar::ToolResult::new("id_pay", "paid")]] {
        let sent = reader.turn().tool_results(results).map(|sent| json!(sent).to_string());
        assert!(!sent.is_ok_and(|sent| sent.contains("paid")));
    }
}

#[test]
fn an_answer_waits_too() {
    for passes in [true, false] {
        let mut reader = Reader::new().with_answer("plan").with_pending_answer();
        reader.push(sse(&[text(OpenAiChat, r#"{"n":150}"#, false), chat_finish("stop")])).unwrap();
        assert!(reader.finish().answer().unwrap().value().is_none());
        assert_eq!(reader.state().status("plan"), Some(KeyStatus::Predicted));
        let ticket = reader.next_pending().unwrap();
        assert_eq!((ticket.step(), ticket.arguments().to_value()), (None, json!({"n": 150})));
        assert_eq!(reader.validate(ticket, (!passes).then(too_much)), passes);
        let answer = reader.turn().answer().unwrap();
        assert_eq!((answer.value().is_some(), reader.turn().issues().is_empty()), (passes, passes));
        assert_eq!(answer.issues().first().and_then(Issue::path), (!passes).then_some("/n"));
        assert_eq!(reader.state().status("plan"), passes.then_some(KeyStatus::Committed));
    }
}

#[test]
fn a_predictor_hands_out_its_pending_calls_in_order() {
    let names = ["passed", "failed", "rejected", "replaced"];
    let mut predictor = Predictor::new().with_pending(names);
    for name in names {
        predictor.start(name, name).unwrap();
        predictor.push(name, r#"{"n":1}"#).unwrap();
    }
    assert!(
        predictor.end(Some("stop")).iter().all(|(_, outcome)| matches!(outcome, Err(PredictError::Pending)))
    );
    let [passed, failed, rejected, replaced] = names.map(|name| {
        let call = predictor.call(name).unwrap();
        assert!(call.status() == Pending && call.arguments().is_none());
        assert_eq!(predictor.state().status(name), Some(KeyStatus::Predicted));
        predictor.next_pending().filter(|ticket| ticket.name() == name).unwrap()
    });
    assert_eq!(predictor.validate(passed, []).unwrap().arguments().to_string(), r#"{"n":1}"#);
    assert!(matches!(predictor.validate(failed, [too_much()]), Err(PredictError::Refused(_))));
    predictor.reject("rejected").unwrap();
    predictor.reject("replaced").unwrap();
    predictor.start("replaced", "replaced").unwrap();
    assert!(matches!(predictor.finish("replaced"), Err(PredictError::Pending)));
    assert!(predictor.validate(rejected, []).is_err() && predictor.validate(replaced, []).is_err());
    assert_eq!(names.map(|name| predictor.call(name).unwrap().status()), [Ready, Refused, Refused, Pending]);
    assert_eq!(predictor.state().to_value(), json!({"passed": {"n": 1}, "replaced": {}}));
}

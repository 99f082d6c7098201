use jsofar::Dialect::*;
use jsofar::{AgUi, Reader, StepLog, TurnEvent, TurnEvents};
use serde_json::{Value, json};

use crate::support::client::{Client, steps_of};
use crate::support::wire::*;

fn play(events: &[Value], agui: &mut AgUi, client: &mut Client) -> Reader {
    let mut reader = Reader::new();
    for event in &started(events) {
        reader.push_event(&payload(event)).unwrap();
        client.receive_all(agui.update(&reader));
    }
    reader
}

fn run(events: Vec<Vec<Value>>) -> Client {
    let (mut agui, mut client) = (AgUi::new("t", "r"), Client::default());
    let mut reader = play(&events.concat(), &mut agui, &mut client);
    client.receive_all(agui.finish(&mut reader));
    assert!(agui.finish(&mut reader).is_empty() && agui.tool_result("id_f", "late").is_err());
    client
}

#[test]
fn a_clean_turn_is_predicted_then_committed() {
    for dialect in DIALECTS {
        let client = run(vec![
            vec![text(dialect, "Hm", true), text(dialect, "Hi", false)],
            text_call(dialect, 0, "f"),
            ending(dialect, End::Clean),
        ]);
        assert_eq!(
            (&client.messages[..], &client.statuses[..]),
            (
                &["reasoning: Hm", "assistant: Hi"].map(String::from)[..],
                &["predicted", "committed"].map(String::from)[..]
            )
        );
        assert_eq!(
            (client.state, client.calls),
            (json!({"f": {"text": "ab"}}), vec![("id_f".into(), r#"{"text":"ab"}"#.into())])
        );
        assert_eq!(client.end.unwrap(), json!({"type": "RUN_FINISHED", "threadId": "t", "runId": "r"}));
    }
}

#[test]
fn a_refused_call_is_rolled_back_and_answered_while_a_valid_one_stays() {
    let client = run(vec![
        text_call(OpenAiChat, 0, "f"),
        call(OpenAiChat, 1, "g", &[r#"{"a":"#, "1}", "}"]),
        ending(OpenAiChat, End::Clean),
    ]);
    assert_eq!(client.statuses, ["predicted", "predicted", "rolled_back", "committed", "refused"]);
    assert_eq!((&client.state, client.calls[1].1.as_str()), (&json!({"f": {"text": "ab"}}), r#"{"a":"#));
    assert!(
        client.results["id_g"].contains("ARGUMENTS_NOT_JSON")
            && client.end.unwrap()["code"] == "ARGUMENTS_NOT_JSON"
    );
}

#[test]
fn a_call_without_arguments_keeps_its_place() {
    for dialect in DIALECTS {
        let client =
            run(vec![call(dialect, 0, "f", &[]), text_call(dialect, 1, "g"), ending(dialect, End::Clean)]);
        assert!(client.calls.iter().map(|(id, _)| id).eq(["id_f", "id_g"]), "{dialect}");
    }
}

#[test]
fn a_revised_call_is_sent_again() {
    let done = json!({"type": "response.function_call_arguments.done", "output_index": 0, "arguments": r#"{"heat":280}"#});
    let client = run(vec![
        open_call(OpenAiResponses, 0, "f", &[r#"{"heat":1"#, "8}"]),
        vec![done],
        ending(OpenAiResponses, End::Clean),
    ]);
    assert_eq!(
        (client.calls[0].1.as_str(), client.statuses.last().unwrap().as_str()),
        (r#"{"heat":280}"#, "revised")
    );
}

#[test]
fn appends_serve_a_client_that_knows_them_and_harm_none() {
    let events = chat_events("f", &json!({"a": "x".repeat(400)}).to_string(), 4, End::Clean);
    for (knows_append, shown) in [(true, 194), (false, 2)] {
        let (mut agui, mut client) = (AgUi::new("t", "r").with_append(true), Client::default());
        client.knows_append = knows_append;
        let mut reader = play(&events[..51], &mut agui, &mut client);
        assert_eq!(client.state["f"]["a"].as_str().unwrap().len(), shown);
        reader.push(sse(&events[51..])).unwrap();
        client.receive_all(agui.finish(&mut reader));
        assert_eq!(client.state, reader.state().to_value());
    }
}

#[test]
fn a_run_spans_responses_and_keeps_call_ids_unique() {
    let (mut agui, mut client) = (AgUi::new("t", "r").with_used_call_ids(["id_f"]), Client::default());
    play(&chat_events("f", r#"{"cut"#, 2, End::TokenLimit), &mut agui, &mut client);
    play(&chat_events("f", r#"{"left"#, 2, End::Dropped), &mut agui, &mut client);
    let mut reader = play(&chat_events("f", "{}", 2, End::Clean), &mut agui, &mut client);
    client.receive(&agui.tool_result("id_f", "done").unwrap());
    assert!(agui.tool_result("id_f", "again").is_err());
    client.receive_all(agui.finish(&mut reader));
    assert_eq!(client.results.keys().collect::<Vec<_>>(), ["id_f-2", "id_f-3", "id_f-4"]);
    assert_eq!(
        (client.results["id_f-4"].as_str(), &client.end.unwrap()["type"]),
        ("done", &json!("RUN_FINISHED"))
    );
}

#[test]
fn a_response_ends_before_its_run_and_the_caller_may_reject_a_call_or_fail_the_run() {
    let (mut agui, mut client) = (AgUi::new("t", "r"), Client::default());
    let mut reader = play(&text_call(Anthropic, 0, "f"), &mut agui, &mut client);
    assert!(reader.roll_back("id_f").is_err());
    client.receive_all(agui.finish_response(&mut reader));
    assert_eq!((&client.state, &client.end), (&json!({"f": {"text": "ab"}}), &None));
    assert!(
        reader.roll_back("id_g").is_err()
            && reader.roll_back("id_f").is_ok()
            && reader.roll_back("id_f").is_err()
    );
    client.receive_all(agui.update(&reader));
    client.receive(&agui.tool_result("id_f", "declined").unwrap());
    assert_eq!(client.state, json!({}));
    assert_eq!(client.statuses, ["predicted", "committed", "rolled_back"]);

    let mut reader = play(&chat_events("g", r#"{"a":"x"#, 2, End::Dropped), &mut agui, &mut client);
    client.receive_all(agui.fail(&mut reader, "the tool crashed"));
    assert_eq!(
        (client.state, client.end),
        (json!({}), Some(json!({"type": "RUN_ERROR", "message": "the tool crashed"})))
    );
    assert!(agui.tool_result("id_g", "late").unwrap_err().to_string().contains("the run is over"));
}

#[test]
fn a_response_that_said_nothing_stays_out_of_the_next_request() {
    let mut log = StepLog::new();
    for events in [ending(OpenAiChat, End::Error), vec![chat(json!({"refusal": "No."})), chat_finish("stop")]]
    {
        let mut reader = Reader::new();
        reader.push(sse(&events)).unwrap();
        log.finish(&mut reader);
        assert!(log.flush(&reader).is_empty());
    }
    assert_eq!(log.messages(), [json!({"role": "assistant", "content": "", "refusal": "No."})]);
}

#[cfg(feature = "futures")]
#[test]
fn an_event_stream_ends_at_the_last_event_however_the_body_is_cut() {
    use futures_util::{FutureExt, StreamExt, stream};

    for late in [sse(&[json!({"error": {"message": "late"}})]), "x".repeat(2000)] {
        let body = sse(&chat_events("f", "{}", 1, End::Clean)) + &late;
        for size in [1, 10, body.len()] {
            let chunks = stream::iter(body.as_bytes().chunks(size).map(Ok::<_, String>));
            let reader = Reader::with_options(jsofar::Options::new().max_event_bytes(1000));
            let events = jsofar::EventStream::new(chunks, reader, AgUi::new("t", "r"));
            assert_eq!(
                events.collect::<Vec<_>>().now_or_never().unwrap().last().unwrap().kind(),
                "RUN_FINISHED"
            );
        }
    }
}

#[test]
fn a_refusal_reaches_the_ui() {
    assert_eq!(
        run(vec![vec![chat(json!({"refusal": "No."})), chat_finish("stop")]]).messages,
        ["assistant: No."]
    );
}

#[test]
fn an_agent_loop_numbers_steps_on_and_gets_its_next_messages() {
    let mut log = StepLog::new();
    let first = [
        vec![text(OpenAiChat, "Hm", true), text(OpenAiChat, "Hi", false)],
        text_call(OpenAiChat, 0, "f"),
        call(OpenAiChat, 1, "g", &["{x"]),
    ];
    let mut reader = Reader::new();
    reader.push(sse(&[first.concat(), ending(OpenAiChat, End::Clean)].concat())).unwrap();
    let sent = log.finish(&mut reader);
    assert_eq!(
        sent[0].to_sse(),
        "event: process_step\ndata: {\"step\":{\"id\":\"step-0\",\"index\":0,\"type\":\"thinking\",\"content\":\"Hm\"}}\n\n"
    );
    let result = log.tool_result("id_f", r#"{"success": false}"#).unwrap();
    assert_eq!(
        json!(result),
        json!({"step": {"id": "step-4", "index": 4, "type": "tool_result", "id_ref": "step-2", "name": "f", "content": r#"{"success": false}"#, "success": false}})
    );
    assert!(log.tool_result("id_f", "again").is_err() && steps_of(sent)[3]["error"].is_string());

    let mut reader = Reader::new();
    reader
        .push(sse(&[vec![text(Gemini, "Bye", false)], text_call(Gemini, 0, "h"), ending(Gemini, End::Clean)]
            .concat()))
        .unwrap();
    assert_eq!(
        json!(log.finish(&mut reader)[1]),
        json!({"step": {"id": "step-6", "index": 6, "type": "tool_call", "id_ref": "id_h", "name": "h", "arguments": r#"{"text":"ab"}"#}})
    );
    assert_eq!(steps_of(log.tool_result("id_h", r#"[{"success": false}]"#))[0]["success"], true);

    let messages = log.messages();
    let entry = |name: &str, arguments: &str| json!({"id": format!("id_{name}"), "type": "function", "function": {"name": name, "arguments": arguments}});
    assert_eq!(
        messages[0],
        json!({"role": "assistant", "content": "Hi", "reasoning_content": "Hm", "tool_calls": [entry("f", r#"{"text":"ab"}"#), entry("g", "{}")]})
    );
    assert_eq!(
        messages.iter().map(|message| message["role"].as_str().unwrap()).collect::<Vec<_>>(),
        ["assistant", "tool", "tool", "assistant", "tool"]
    );
    assert!(messages[2]["content"].as_str().unwrap().contains("malformed at byte 1"));
}

#[test]
fn long_steps_are_paced_and_sent_whole_when_they_end() {
    let (mut reader, mut log, mut sent) = (Reader::new(), StepLog::new(), Vec::new());
    let prose = vec![text(OpenAiChat, "word ", false); 4001];
    for event in
        [prose, chat_events("f", &json!({"a": "x".repeat(20_001)}).to_string(), 5, End::Dropped)].concat()
    {
        reader.push_event(&payload(&event)).unwrap();
        sent.extend(log.update(&reader));
    }
    let steps = steps_of(sent.clone());
    let before_the_call = steps.iter().take_while(|step| step["type"] == "text").last().unwrap();
    let length = |text: &Value| text.as_str().unwrap().len();
    assert_eq!(
        (length(&before_the_call["content"]), length(&steps.last().unwrap()["arguments"])),
        (20_005, 20_009)
    );
    assert!(sent.iter().map(|step| step.to_sse().len()).sum::<usize>() < 25 * 40_000 && sent.len() > 200);
    assert!(log.flush(&reader).is_empty());
}

#[cfg(feature = "futures")]
#[test]
fn an_event_stream_reads_no_further_than_it_is_polled() {
    use futures_util::{FutureExt, StreamExt, stream};
    use jsofar::EventStream;

    let events = chat_events("f", "[1, 2, 3]", 1, End::Clean);
    let polled = std::cell::Cell::new(0);
    let body = || {
        stream::iter(&events)
            .inspect(|_| polled.set(polled.get() + 1))
            .map(|event| Ok::<_, String>(sse(std::slice::from_ref(event))))
    };
    let mut stream = EventStream::new(body(), Reader::new(), TurnEvents::new());
    while !matches!(stream.next().now_or_never().unwrap().unwrap(), TurnEvent::Verdict { .. }) {}
    stream.cancel();
    let rest: Vec<_> = stream.collect().now_or_never().unwrap();
    let Some(TurnEvent::Finished { turn, .. }) = rest.last() else { panic!() };
    assert_eq!((polled.get(), outcomes(turn)), (2, vec!["f ARGUMENTS_NOT_OBJECT".to_owned()]));

    let mut open = EventStream::new(body().chain(stream::pending()), Reader::new(), AgUi::new("t", "r"))
        .leaving_the_run_open();
    let kinds: Vec<_> = open.by_ref().map(|event| event.kind().to_owned()).collect().now_or_never().unwrap();
    let (mut reader, mut agui) = open.into_parts();
    assert_eq!(
        (kinds.last().unwrap().as_str(), agui.finish(&mut reader)[0].kind()),
        ("TOOL_CALL_RESULT", "RUN_ERROR")
    );
}

#[test]
fn no_event_is_too_large_for_the_stock_client() {
    let (long, half) = ("\"".repeat(5_000_000), "x".repeat(5_000_000));
    let arguments = json!({"a": [half, half], "b": "y".repeat(10_500_000)}).to_string();
    let mut reader = Reader::with_options(jsofar::Options::new().max_text_bytes(30 << 20));
    let (mut agui, mut client) = (AgUi::new("t", "r"), Client::default());
    client.knows_append = true;
    client.receive_all(agui.update(&reader));
    reader
        .push(sse(&[
            vec![text(OpenAiChat, &long, false)],
            call(OpenAiChat, 0, "f", &[&arguments]),
            ending(OpenAiChat, End::Clean),
        ]
        .concat()))
        .unwrap();
    let (events, late) = (agui.finish(&mut reader), AgUi::new("t", "r").finish(&mut reader));
    assert!(events.iter().chain(&late).all(|event| event.to_sse().len() < 10_000_000));
    client.receive_all(events);
    assert!(
        client.state == reader.state().to_value()
            && client.calls[0].1 == arguments
            && client.messages[0].ends_with(&long)
    );
}

#[test]
fn a_value_too_large_for_an_event_arrives_whole_under_any_path() {
    let list = json!([vec![json!("x".repeat(10_000)); 920], vec![json!(7); 2000]].concat());
    for (key, depth) in [("k".to_owned(), 120), ("k".repeat(200_000), 3)] {
        let arguments = json!({key: (0..depth).fold(list.clone(), |inner, _| json!([inner, 1]))}).to_string();
        let mut predictor = jsofar::Predictor::new();
        predictor.start(0, "f").unwrap();
        predictor.push(0, &arguments).unwrap();
        let (mut client, mut sent) = (Client::default(), 0);
        for event in AgUi::new("t", "r").update_state(predictor.state()).iter().map(ToString::to_string) {
            assert!(event.len() < 10_000_000);
            sent += event.len();
            client.receive_state(&serde_json::from_str(&event).unwrap());
        }
        assert!(client.state == predictor.state().to_value() && sent < 2 * arguments.len());
    }
}

#[test]
fn a_key_too_large_for_an_event_is_reported() {
    let mut predictor = jsofar::Predictor::new();
    predictor.start(0, "f").unwrap();
    predictor.push(0, &format!(r#"{{"{}": 1}}"#, "k".repeat(10_000_000))).unwrap();
    let events = AgUi::new("t", "r").update_state(predictor.state());
    assert!(events.iter().all(|event| event.to_sse().len() < 10_000));
    assert!(
        events.iter().any(|event| event.to_sse().contains(r#""jsofar.omitted","value":{"path":"/f/kkk"#))
    );
}

#[test]
fn events_tell_each_thing_once() {
    let events = [
        vec![text(OpenAiChat, "Hm", true), text(OpenAiChat, "Hi", false)],
        call(OpenAiChat, 0, "f", &["{}", "{\"a\"", "x"]),
    ];
    let (mut reader, mut follower, mut told) = (Reader::new(), TurnEvents::new(), Vec::new());
    for event in events.concat() {
        reader.push_event(&payload(&event)).unwrap();
        told.extend(follower.update(&reader));
    }
    told.extend(follower.finish(&mut reader));
    assert!(follower.update(&reader).is_empty());
    let describe = |event: &TurnEvent| match event {
        TurnEvent::Thinking { step, text, .. } | TurnEvent::Text { step, text, .. } => {
            format!("{step} {text}")
        }
        TurnEvent::CallStarted { id, name, .. } => format!("{id} {name}"),
        TurnEvent::Arguments { text, replaces, .. } => format!("{text} {replaces}"),
        TurnEvent::Verdict { issue, .. } => issue.code().to_string(),
        TurnEvent::CallEnded { call, .. } => format!("{:?}", call.status()),
        TurnEvent::Finished { turn, .. } => turn.finish_reason().to_string(),
        _ => unreachable!(),
    };
    let expected = [
        "0 Hm",
        "1 Hi",
        "id_f f",
        "{} false",
        "{\"a\" true",
        "x false",
        "ARGUMENTS_NOT_JSON",
        "Refused",
        "none",
    ];
    assert_eq!(told.iter().map(describe).collect::<Vec<_>>(), expected);
    let mut next = Reader::new();
    next.push(sse(&[text(Gemini, "New", false)])).unwrap();
    assert_eq!(follower.finish(&mut next).len(), 2);
}

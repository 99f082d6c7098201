//! What must hold for any bytes given to a reader, shared by the property tests and a fuzz target.

use jsofar::testing::ProviderStream;
use jsofar::{
    AgUi, AgUiEvent, CallStatus, Code, Dialect, Document, KeyStatus, Reader, StepLog, ToolResult, TurnEvent,
    TurnEvents,
};
use serde_json::{Value, json};

use super::client::{Client, steps_of};
use super::promises::{options_from, pieces};

const ANSWER: &str = "\0answer";

pub fn any_bytes_give_a_sound_turn(body: &[u8], sizes: &[u8], bits: u8) {
    let options = options_from(bits);
    let options = if bits & 0x70 == 0 {
        options.max_calls(2).max_event_bytes(400).max_turn_bytes(900)
    } else {
        options
    };
    let (is_early, wants_an_answer) = (sizes.first().is_some_and(|size| size % 2 == 1), bits & 0x30 == 0x30);
    let make = || {
        let reader =
            Reader::with_options(options).with_early_release(is_early).with_think_tags(bits & 0x10 != 0);
        let reader = reader.with_prefill(if bits & 0xc0 == 0xc0 { "{" } else { "" });
        if wants_an_answer { reader.with_answer(ANSWER) } else { reader }
    };
    let mut whole = make();
    let _ = whole.push(body);
    whole.finish();

    let (mut reader, mut follower, mut told) = (make(), TurnEvents::new(), Vec::new());
    let (mut agui, mut client) = (AgUi::new("t", "r").with_append(bits & 0x80 != 0), Client::default());
    // The model client reads with serde_json, which has a nesting limit and private keys.
    let nesting = body.iter().filter(|byte| matches!(byte, b'[' | b'{' | b'.')).count();
    let can_model_client = (nesting < 120
        || whole.turn().calls().all(|call| call.raw_arguments().len() < 120))
        && !String::from_utf8_lossy(body).contains("private::");
    let (mut log, mut steps, mut run) = (StepLog::new(), Vec::new(), Vec::new());
    for piece in pieces(body, sizes).into_iter().map(Some).chain([None]) {
        match piece {
            Some(piece) => drop(reader.push(piece)),
            None => drop(reader.finish()),
        }
        assert!(
            is_early
                || reader.turn().dialect().is_some_and(|dialect| !dialect.has_history())
                || reader.turn().is_over()
                || reader.turn().calls().all(|call| call.arguments().is_none())
        );
        told.extend(follower.update(&reader));
        steps.extend(steps_of(log.update(&reader)));
        run.extend(agui.update(&reader));
    }
    run.extend(agui.finish(&mut reader));
    our_own_run_gives_the_same_ready_calls(&reader, &run);
    if can_model_client {
        client.receive_all(run);
        the_client_ends_right(&reader, &client);
    }
    the_last_steps_are_the_turn(&reader, &steps);
    assert_eq!(json!(whole.turn()), json!(reader.turn()), "the report depends on the cuts");
    assert!(
        whole.turn().history().iter().map(|message| message.get()).eq(reader
            .turn()
            .history()
            .iter()
            .map(|message| message.get()))
    );
    assert_eq!(whole.state().to_string(), reader.state().to_string());
    calls_and_state_agree(&reader);
    only_a_contradiction_changes_a_released_call(&reader, &told);
    the_turn_can_be_sent_back(&reader);
    events_rebuild_the_steps(&reader, &told);
}

pub fn has_its_true_result(stream: &ProviderStream, reader: &mut Reader) {
    let turn = reader.finish();
    let calls =
        turn.calls().map(|call| (call.id(), call.name(), call.arguments().map(|value| value.to_value())));
    let expected = stream.calls().iter().map(|call| (call.id(), call.name(), call.arguments().cloned()));
    assert_eq!(calls.collect::<Vec<_>>(), expected.collect::<Vec<_>>(), "{}", turn.issues());
    assert_eq!(
        (&*turn.text(), turn.issues().is_empty()),
        (stream.text(), stream.fault().is_none()),
        "{}",
        turn.issues()
    );
}

/// A clone that is made halfway ends as its original does.
pub fn a_clone_goes_on_alike(mut reader: Reader, body: &[u8], cut: usize) {
    let (first, rest) = body.split_at(cut.min(body.len()));
    let _ = reader.push(first);
    let mut clone = reader.clone();
    for piece in rest.chunks(50) {
        let marks = [&reader, &clone].map(|each| each.state().mark());
        assert_eq!(reader.push(piece), clone.push(piece));
        assert_eq!(reader.state().to_string(), clone.state().to_string());
        assert_eq!(reader.state().mark() == marks[0], clone.state().mark() == marks[1]);
    }
    assert_eq!(json!(reader.finish()), json!(clone.finish()));
}

fn our_own_run_gives_the_same_ready_calls(reader: &Reader, run: &[AgUiEvent]) {
    let ready = |reader: &Reader| {
        let calls = reader
            .turn()
            .calls()
            .filter_map(|call| Some((call.name().to_owned(), call.arguments()?.to_string())));
        let mut calls: Vec<_> = calls.filter(|(name, _)| name.len() < 4000).collect();
        calls.sort_unstable();
        calls
    };
    let (mut again, body) = (Reader::new(), run.iter().map(AgUiEvent::to_sse).collect::<String>());
    again.push(&body).unwrap();
    again.finish();
    assert_eq!(ready(&again), ready(reader), "{body}");
}

fn calls_and_state_agree(reader: &Reader) {
    let (mut committed, mut latest) = (serde_json::Map::new(), std::collections::HashMap::new());
    for call in reader.turn().calls() {
        assert_eq!(
            call.status(),
            if call.issues().is_empty() { CallStatus::Ready } else { CallStatus::Refused }
        );
        assert!(call.issues().iter().all(|issue| reader.turn().issues().contains(issue)));
        if let Some(arguments) = call.arguments() {
            assert_eq!(call.arguments_text().parse::<Document>().unwrap().to_string(), arguments.to_string());
            assert!(arguments.to_value().is_object());
            assert_eq!(reader.state().status(call.name()), Some(KeyStatus::Committed));
            let displaced = committed.insert(call.name().to_owned(), arguments.to_value());
            if let Some((id, value)) = latest.insert(call.name(), call.id()).zip(displaced) {
                committed.insert(format!("{}:{id}", call.name()), value);
            }
        }
    }
    if let Some(answer) = reader.turn().answer() {
        assert_eq!(answer.value().is_some(), answer.issues().is_empty());
        committed.extend(answer.value().map(|value| (ANSWER.to_owned(), value.to_value())));
        assert!(
            answer.value().is_none_or(
                |value| answer.text().parse::<Document>().unwrap().to_string() == value.to_string()
            )
        );
    }
    assert_eq!(reader.state().to_value(), Value::Object(committed));
}

fn only_a_contradiction_changes_a_released_call(reader: &Reader, told: &[TurnEvent]) {
    for event in told {
        if let TurnEvent::CallEnded { step, call, .. } = event
            && let Some(released) = call.arguments()
        {
            let last = reader.turn().steps()[*step].call().unwrap();
            match last.arguments() {
                Some(arguments) => assert_eq!(arguments.to_value(), released.to_value()),
                None => assert_eq!(last.issues()[0].code(), Code::ReleasedTooEarly),
            }
        }
    }
}

fn the_turn_can_be_sent_back(reader: &Reader) {
    let turn = reader.turn();
    assert!(
        turn.history().iter().all(|message| message.get().starts_with('{') && !message.get().contains('\n'))
    );
    if turn.dialect().is_some_and(Dialect::has_history) {
        assert!(turn.calls().all(|call| call.arguments().is_none()) || !turn.history().is_empty());
        let ids: Vec<_> =
            turn.calls().filter(|call| call.arguments().is_some()).map(|call| call.id()).collect();
        assert_eq!(
            ids.iter().collect::<std::collections::BTreeSet<_>>().len(),
            ids.len(),
            "ready calls share an id"
        );
        let results = turn.tool_results(ids.iter().map(|id| ToolResult::new(*id, "done"))).unwrap();
        assert!(ids.is_empty() || !results.is_empty());
    } else {
        assert!(turn.history().is_empty());
    }
}

pub fn events_rebuild_the_steps(reader: &Reader, told: &[TurnEvent]) {
    let mut texts = vec![String::new(); reader.turn().steps().len()];
    for event in told {
        match event {
            TurnEvent::Arguments { step, text, replaces: true, .. } => texts[*step].clone_from(text),
            TurnEvent::Arguments { step, text, .. }
            | TurnEvent::Text { step, text, .. }
            | TurnEvent::Thinking { step, text, .. } => texts[*step] += text,
            _ => {}
        }
    }
    for (step, text) in reader.turn().steps().iter().zip(texts) {
        match step.kind() {
            jsofar::StepKind::Call => assert_eq!(step.call().unwrap().raw_arguments(), text),
            jsofar::StepKind::Text | jsofar::StepKind::Thinking => assert_eq!(step.content(), text),
            _ => {}
        }
    }
}

fn the_client_ends_right(reader: &Reader, client: &Client) {
    let turn = reader.turn();
    assert_eq!(client.state, reader.state().to_value());
    assert_eq!(client.end.as_ref().unwrap()["type"] == "RUN_FINISHED", turn.issues().is_empty());
    assert_eq!(client.calls.len(), turn.calls().count());
    if turn.issues().iter().any(|issue| issue.code() == Code::ReleasedTooEarly) {
        return assert!(client.statuses.contains(&"refused".to_owned()));
    }
    let (mut refused, held): (Vec<_>, Vec<_>) =
        client.calls.iter().partition(|(id, _)| client.results.contains_key(id));
    refused.retain(|(_, arguments)| arguments.parse::<Document>().is_ok());
    assert!(refused.is_empty(), "the client could run {refused:?}");
    // White space may follow a call that was released early.
    let mut held: Vec<_> =
        held.iter().map(|(_, text)| text.parse::<Document>().unwrap().to_string()).collect();
    let mut ready: Vec<_> = turn.calls().filter_map(|call| Some(call.arguments()?.to_string())).collect();
    held.sort_unstable();
    ready.sort_unstable();
    assert_eq!(held, ready);
}

fn the_last_steps_are_the_turn(reader: &Reader, sent: &[Value]) {
    let turn = reader.turn();
    let last: std::collections::BTreeMap<_, _> =
        sent.iter().map(|step| (step["index"].as_u64(), step)).collect();
    assert!(last.keys().copied().eq((0..last.len() as u64).map(Some)));
    let of_kind = |kind: &'static str| last.values().filter(move |step| step["type"] == kind);
    let content = |kind| of_kind(kind).filter_map(|step| step["content"].as_str()).collect::<String>();
    assert_eq!((content("text"), content("thinking")), (turn.text(), turn.thinking()));
    let calls = turn.steps().iter().filter_map(|step| step.call());
    let shown =
        of_kind("tool_call").map(|step| ["id_ref", "name", "arguments"].map(|field| step[field].as_str()));
    assert!(shown.eq(calls.map(|call| [call.id(), call.name(), call.arguments_text()].map(Some))));
}

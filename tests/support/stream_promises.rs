//! What must hold for any bytes given to a reader, shared by the property tests and a fuzz target.

use jsofar::{CallStatus, Document, KeyStatus, Reader, TurnEvent, TurnEvents};
use serde_json::{Value, json};

use super::promises::{options_from, pieces};

pub fn any_bytes_give_a_sound_turn(body: &[u8], sizes: &[u8], bits: u8) {
    let options = options_from(bits);
    let options = if bits & 0x70 == 0 {
        options.max_calls(2).max_event_bytes(400).max_turn_bytes(900)
    } else {
        options
    };
    let mut whole = Reader::with_options(options);
    let _ = whole.push(body);
    whole.finish();

    let (mut reader, mut follower, mut told) = (Reader::with_options(options), TurnEvents::new(), Vec::new());
    for piece in pieces(body, sizes).into_iter().map(Some).chain([None]) {
        match piece {
            Some(piece) => drop(reader.push(piece)),
            None => drop(reader.finish()),
        }
        assert!(reader.turn().is_over() || reader.turn().calls().all(|call| call.arguments().is_none()));
        told.extend(follower.update(reader.turn()));
    }
    assert_eq!(json!(whole.turn()), json!(reader.turn()), "the report depends on the cuts");
    assert_eq!(whole.state().to_string(), reader.state().to_string());
    calls_and_state_agree(&reader);
    events_rebuild_the_steps(&reader, &told);
}

fn calls_and_state_agree(reader: &Reader) {
    let mut committed = serde_json::Map::new();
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
            committed.insert(call.name().to_owned(), arguments.to_value());
        }
    }
    assert_eq!(reader.state().to_value(), Value::Object(committed));
}

fn events_rebuild_the_steps(reader: &Reader, told: &[TurnEvent]) {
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

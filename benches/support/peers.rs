//! The same job, done by other crates.

use std::hint::black_box;

use serde_json::Value;

fn parse_again_each_time(pieces: &[&str], parse: impl Fn(&str)) {
    let mut text = String::new();
    for piece in pieces {
        text.push_str(piece);
        parse(&text);
    }
}

pub fn jiter(pieces: &[&str]) {
    parse_again_each_time(pieces, |text| {
        black_box(
            jiter::JsonValue::parse_with_config(text.as_bytes(), false, jiter::PartialMode::TrailingStrings)
                .ok(),
        );
    });
}

pub fn partial_json_fixer(pieces: &[&str]) {
    parse_again_each_time(pieces, |text| {
        black_box(serde_json::from_str::<Value>(&partial_json_fixer::fix_json(text)).ok());
    });
}

/// Events only, with the pieces of each string: it builds no value.
pub fn jsonmodem(pieces: &[&str]) {
    let mut parser = jsonmodem::StreamingParser::default();
    for piece in pieces {
        parser.feed(piece);
        parser.by_ref().for_each(|event| drop(black_box(event.unwrap())));
    }
    parser.finish().for_each(|event| drop(black_box(event.unwrap())));
}

/// Events only: it builds no value and shows no partial string.
pub fn actson(pieces: &[&str]) {
    use actson::{JsonEvent, JsonParser, feeder::PushJsonFeeder};

    let mut parser = JsonParser::new(PushJsonFeeder::new());
    for piece in pieces {
        let mut rest = piece.as_bytes();
        while !rest.is_empty() {
            rest = &rest[parser.feeder.push_bytes(rest)..];
            while let Some(event) =
                parser.next_event().unwrap().filter(|event| *event != JsonEvent::NeedMoreInput)
            {
                black_box((
                    event,
                    matches!(event, JsonEvent::FieldName | JsonEvent::ValueString)
                        .then(|| parser.current_str().ok()),
                ));
            }
        }
    }
    parser.feeder.done();
    while parser.next_event().unwrap().is_some() {}
}

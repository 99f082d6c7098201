//! Each way of getting through a text's pieces. All start from nothing and drop what they built.

use std::hint::black_box;

use jsofar::{AgUi, Mirror, Parser, Predictor, Reader};
use serde_json::Value;

/// What a program pays to show nothing.
pub fn floor(pieces: &[&str]) {
    let mut text = String::new();
    for piece in pieces {
        text.push_str(piece);
    }
    black_box(serde_json::from_str::<Value>(&text).unwrap());
}

pub fn parser(pieces: &[&str]) {
    let mut parser = Parser::new();
    for piece in pieces {
        parser.push(piece).unwrap();
        black_box(parser.value());
    }
    black_box(parser.finish().unwrap());
}

pub fn parser_reading_a_field(pieces: &[&str]) {
    let mut parser = Parser::new();
    for piece in pieces {
        parser.push(piece).unwrap();
        let field = parser.value().and_then(|value| value.get("content").or(value.get("records")));
        black_box(field.map(|field| (field.len(), field.as_str(), field.last())));
    }
    black_box(parser.finish().unwrap());
}

pub fn mirror(pieces: &[&str]) {
    let (mut parser, mut mirror) = (Parser::new(), Mirror::new());
    for piece in pieces {
        parser.push(piece).unwrap();
        black_box(mirror.update(&parser));
    }
    black_box(parser.finish().unwrap());
}

pub fn predictor(pieces: &[&str]) {
    let mut predictor = Predictor::new();
    predictor.start(0, "write").unwrap();
    for piece in pieces {
        black_box(predictor.push(0, piece).unwrap().is_empty());
    }
    assert!(predictor.finish(0).unwrap().revised_at().is_none());
}

pub fn predictor_reading_changes(pieces: &[&str]) {
    let mut predictor = Predictor::new();
    predictor.start(0, "write").unwrap();
    for piece in pieces {
        for key in predictor.push(0, piece).unwrap().keys() {
            black_box(key.key());
            key.changes().for_each(|change| _ = black_box(change));
        }
    }
    assert!(predictor.finish(0).unwrap().revised_at().is_none());
}

pub fn reader(frames: &[Vec<u8>]) {
    let mut reader = Reader::new();
    for frame in frames {
        reader.push(frame).unwrap();
        black_box(reader.state().mark());
    }
    assert!(reader.finish().issues().is_empty());
}

/// From the provider's bytes to AG-UI's, through one buffer.
pub fn reader_to_sse(frames: &[String]) {
    let (mut reader, mut agui, mut sse) = (Reader::new(), AgUi::new("thread-1", "run-1"), String::new());
    for frame in frames {
        reader.push(frame).unwrap();
        agui.write_update(&reader, &mut sse);
        black_box(&mut sse).clear();
    }
    agui.finish(&mut reader).iter().for_each(|event| event.write_sse(&mut sse));
    assert!(black_box(sse).contains("RUN_FINISHED"));
}

/// The same through owned events, each with a text of its own.
pub fn reader_to_events(frames: &[String]) {
    let (mut reader, mut agui) = (Reader::new(), AgUi::new("thread-1", "run-1"));
    for frame in frames {
        reader.push(frame).unwrap();
        agui.update(&reader).iter().for_each(|event| drop(black_box(event.to_sse())));
    }
    agui.finish(&mut reader).iter().for_each(|event| drop(black_box(event.to_sse())));
}

/// It gets its payloads already framed, which favours it.
pub fn value_for_each_event(payloads: &[String], pieces: &[&str]) {
    for payload in payloads {
        black_box(serde_json::from_str::<Value>(payload).unwrap());
    }
    floor(pieces);
}

/// The schema that pydantic would write for the records.
#[cfg(feature = "schema")]
const RECORDS_SCHEMA: &str = r##"{
    "type": "object", "required": ["records"], "additionalProperties": false,
    "properties": {"records": {"type": "array", "items": {"$ref": "#/$defs/record"}}},
    "$defs": {"record": {
        "type": "object", "additionalProperties": false,
        "required": ["id", "name", "price", "active", "tags", "points", "note"],
        "properties": {
            "id": {"type": "integer"},
            "name": {"type": "string", "maxLength": 200},
            "price": {"type": "number", "minimum": -1000},
            "active": {"type": "boolean"},
            "tags": {"type": "array", "items": {"type": "string"}, "maxItems": 20},
            "points": {"type": "array", "items": {"type": "array", "prefixItems": [{"type": "integer"}, {"type": "number"}]}},
            "note": {"anyOf": [{"type": "string"}, {"type": "null"}]}
        }
    }}
}"##;

#[cfg(feature = "schema")]
pub fn early_verdicts_on_records(pieces: &[&str]) {
    static SCHEMA: std::sync::LazyLock<jsofar::Schema> =
        std::sync::LazyLock::new(|| RECORDS_SCHEMA.parse().unwrap());
    let (mut parser, mut watch) = (Parser::new(), SCHEMA.watch());
    for piece in pieces {
        parser.push(piece).unwrap();
        black_box(parser.value());
        assert!(watch.update(&parser).is_none());
    }
    black_box(parser.finish().unwrap());
}

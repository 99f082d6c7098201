//! What must hold for typed values, shared by the property tests and a fuzz target.

use std::collections::BTreeMap;

use jsofar::{Complete, Parser, check_prefix};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::promises::pieces;

/// Each name is the start of the next, so that an unfinished one would match.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Name {
    A,
    Ab,
    Abc(Box<Board>),
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Card {
    A { text: Option<String>, name: Option<Name>, path: Complete<String> },
    Ab { cards: Option<Vec<Card>>, pair: Option<(u8, String)> },
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", content = "body", rename_all = "lowercase")]
enum Adjacent {
    A(Vec<Name>),
    Ab(String),
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Untagged {
    Name(Name),
    Text(String),
    Numbers(Vec<f64>),
}

#[derive(Serialize, Deserialize)]
struct Flattened {
    name: Option<Name>,
    text: Option<String>,
    letter: Option<char>,
}

#[derive(Serialize, Deserialize)]
struct Board {
    cards: Option<Vec<Card>>,
    adjacent: Option<Adjacent>,
    untagged: Complete<Untagged>,
    map: Option<BTreeMap<String, Vec<Option<bool>>>>,
    any: Option<Value>,
    #[serde(flatten)]
    flattened: Flattened,
}

/// A `null` member is a field that has not come.
fn written(value: Value) -> Value {
    match value {
        Value::Object(members) => members
            .into_iter()
            .filter(|(_, member)| !member.is_null())
            .map(|(key, member)| (key, written(member)))
            .collect(),
        Value::Array(elements) => elements.into_iter().map(written).collect(),
        scalar => scalar,
    }
}

/// Says whether the text is a whole value of the type.
pub fn what_is_shown_is_a_prefix_of_what_serde_gives(text: &[u8], sizes: &[u8]) -> bool {
    // serde_json reads an object with such a key as something else.
    if String::from_utf8_lossy(text).contains('$') {
        return false;
    }
    let (mut parser, mut shown) = (Parser::new(), Vec::new());
    for piece in pieces(text, sizes) {
        let _ = parser.push_bytes(piece);
        shown.extend(parser.value().map(|value| value.read_so_far::<Board>()));
    }
    let (Ok(_), Ok(whole)) = (parser.finish(), serde_json::from_slice::<Board>(text)) else { return false };
    let whole = written(json!(whole));
    let shown = shown.into_iter().filter_map(|read| read.unwrap()).map(|board| written(json!(board)));
    let shown: Vec<_> = shown.collect();
    assert_eq!(shown.last(), Some(&whole));
    for pair in shown.windows(2) {
        check_prefix(&pair[0], &pair[1])
            .unwrap_or_else(|fault| panic!("{fault}: {} and then {}", pair[0], pair[1]));
    }
    true
}

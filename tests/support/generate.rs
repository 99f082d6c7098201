//! Generated JSON texts, in every spelling, each with the value that every prefix must show.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(0x6a73_6f66),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    }
}

/// A text as a list of spellings, each with what it adds to the compact output once it is whole.
/// `closer` is what the output needs after that to be valid.
#[derive(Clone, Debug)]
pub struct Spelled(Vec<Token>);

#[derive(Clone, Debug)]
struct Token {
    source: String,
    shows: String,
    closer: String,
    /// A number shows one byte after its last.
    is_number: bool,
}

fn token(source: &str, shows: &str, closer: &str) -> Token {
    Token { source: source.into(), shows: shows.into(), closer: closer.into(), is_number: false }
}

impl Spelled {
    pub fn text(&self) -> String {
        self.0.iter().map(|token| token.source.as_str()).collect()
    }

    /// What promise 2 demands after each number of bytes, as compact JSON; empty for no value.
    pub fn certain_after_each_byte(&self) -> Vec<String> {
        let (mut shown, mut current, mut expected) = (String::new(), String::new(), Vec::new());
        for token in &self.0 {
            let before = current.clone();
            expected.resize(expected.len() + token.source.len(), before.clone());
            if !token.shows.is_empty() {
                shown += &token.shows;
                current = format!("{shown}{}", token.closer);
            }
            if let Some(last) = expected.last_mut().filter(|_| !token.is_number && !token.source.is_empty()) {
                last.clone_from(&current);
            }
        }
        expected
    }

    /// Puts this value into a container, after `lead`, which shows together with the value.
    fn nested(mut self, lead: &str, closer: &str) -> Vec<Token> {
        self.0.iter_mut().for_each(|token| token.closer += closer);
        let first = self.0.iter_mut().find(|token| !token.shows.is_empty()).unwrap();
        first.shows.insert_str(0, lead);
        self.0
    }
}

fn space() -> impl Strategy<Value = Token> {
    prop::sample::select(vec!["", "", "", " ", "\n", "\t \r"]).prop_map(|space| token(space, "", ""))
}

fn character() -> impl Strategy<Value = Token> {
    let awkward =
        prop::sample::select(vec!['"', '\\', '/', '~', '\n', '\0', '\x08', '\x1f', '\x7f', 'é', '日', '🎨']);
    (prop_oneof![4 => prop::char::range('a', 'e'), 2 => awkward, 1 => any::<char>()], 0..6).prop_map(
        |(c, style)| {
            let quoted = serde_json::to_string(&c).unwrap();
            let plain = &quoted[1..quoted.len() - 1];
            let units = c.encode_utf16(&mut [0; 2]).to_vec();
            let source = match style {
                0 => units.iter().map(|unit| format!("\\u{unit:04x}")).collect(),
                1 => units.iter().map(|unit| format!("\\u{unit:04X}")).collect(),
                2 if c == '/' => "\\/".to_owned(),
                _ => plain.to_owned(),
            };
            token(&source, plain, "\"")
        },
    )
}

fn string(max_chars: usize) -> impl Strategy<Value = Spelled> {
    prop::collection::vec(character(), 0..max_chars).prop_map(|inner| {
        Spelled([vec![token("\"", "\"", "\"")], inner, vec![token("\"", "\"", "")]].concat())
    })
}

fn scalar() -> impl Strategy<Value = Spelled> {
    let number = "-?(0|[1-9][0-9]{0,3}|[1-9][0-9]{17,22})(\\.[0-9]{1,20})?([eE][-+]?[0-9]{1,2})?";
    prop_oneof![
        prop::sample::select(vec!["true", "false", "null"])
            .prop_map(|word| Spelled(vec![token(&word[..1], word, ""), token(&word[1..], "", "")])),
        number.prop_map(|literal| Spelled(vec![Token { is_number: true, ..token(&literal, &literal, "") }])),
        string(24),
    ]
}

fn container(children: Vec<(Spelled, Token, Spelled)>, is_object: bool, may_repeat: bool) -> Spelled {
    let (open, close) = if is_object { ("{", "}") } else { ("[", "]") };
    let (mut tokens, mut keys) = (vec![token(open, open, close)], Vec::new());
    for (key, space, value) in children {
        let name: String = key.0.iter().map(|token| token.shows.as_str()).collect();
        if is_object && !may_repeat && keys.contains(&name) {
            continue;
        }
        let comma = if keys.is_empty() { "" } else { "," };
        let (source, shows) = match is_object {
            true => (format!("{comma}{0}{1}{0}:", space.source, key.text()), format!("{comma}{name}:")),
            false => (comma.to_owned(), comma.to_owned()),
        };
        tokens.extend([token(&source, "", ""), space.clone()]);
        tokens.extend(value.nested(&shows, close));
        tokens.push(space);
        keys.push(name);
    }
    tokens.push(token(close, close, ""));
    Spelled(tokens)
}

pub fn document(may_repeat_keys: bool) -> impl Strategy<Value = Spelled> {
    scalar().prop_recursive(4, 40, 6, move |inner| {
        let few = prop::collection::vec((string(3), space(), inner), 0..6);
        let many = prop::collection::vec((string(4), space(), scalar()), 15..30);
        (prop_oneof![12 => few, 1 => many], any::<bool>())
            .prop_map(move |(children, is_object)| container(children, is_object, may_repeat_keys))
    })
}

pub fn object() -> impl Strategy<Value = Spelled> {
    prop::collection::vec((string(3), space(), document(false)), 0..4)
        .prop_map(|children| container(children, true, false))
}

/// Valid texts, and texts with a few bytes changed, added or removed, or with their end cut off.
pub fn damaged_text() -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![prop::sample::select(b"{}[],:\"\\u`de0-.+ \n".to_vec()), any::<u8>()];
    let edits = prop::collection::vec((any::<prop::sample::Index>(), 0..4, byte), 0..3);
    (document(true), edits, 0..8).prop_map(|(document, edits, fence)| {
        let text = document.text();
        let mut text = if fence == 0 { format!("```json\n{text}\n```") } else { text }.into_bytes();
        for (index, edit, byte) in edits {
            let at = index.index(text.len() + 1);
            match edit {
                0 if at < text.len() => text[at] = byte,
                1 if at < text.len() => drop(text.remove(at)),
                2 => text.truncate(at),
                _ => text.insert(at, byte),
            }
        }
        text
    })
}

pub fn cuts() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(prop_oneof![6 => 1..=8u8, 1 => 9..=60u8], 1..8)
}

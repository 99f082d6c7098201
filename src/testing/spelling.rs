//! JSON texts in every spelling, built without a parser, so that they can judge one.

use arbitrary::{Result, Unstructured};

use super::one_in;

/// A text as a list of spellings, each with what it adds to the compact output once it is whole.
/// `closer` is what the output needs after that to be valid.
#[derive(Clone, Debug)]
pub(super) struct Spelled(Vec<Token>);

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
        self.0[0].shows.insert_str(0, lead);
        self.0
    }
}

fn space(bytes: &mut Unstructured<'_>) -> Result<Token> {
    Ok(token(bytes.choose(&["", "", "", " ", "\n", "\t \r"])?, "", ""))
}

fn character(bytes: &mut Unstructured<'_>) -> Result<Token> {
    let c = match bytes.int_in_range(0..=6)? {
        0..=3 => *bytes.choose(&['a', 'b', 'c', 'd', 'e'])?,
        4 | 5 => {
            *bytes.choose(&['"', '\\', '/', '~', '\n', '\0', '\x08', '\x1f', '\x7f', 'é', '日', '🎨'])?
        }
        _ => bytes.arbitrary()?,
    };
    let quoted = serde_json::Value::from(c.to_string()).to_string();
    let plain = &quoted[1..quoted.len() - 1];
    let units = c.encode_utf16(&mut [0; 2]).to_vec();
    let source = match bytes.int_in_range(0..=5)? {
        5 => units.iter().map(|unit| format!("\\u{unit:04x}")).collect(),
        4 => units.iter().map(|unit| format!("\\u{unit:04X}")).collect(),
        3 if c == '/' => "\\/".to_owned(),
        _ => plain.to_owned(),
    };
    Ok(token(&source, plain, "\""))
}

fn string(bytes: &mut Unstructured<'_>, most: usize) -> Result<Spelled> {
    let inner = (0..bytes.int_in_range(0..=most)?).map(|_| character(bytes)).collect::<Result<_>>()?;
    Ok(Spelled([vec![token("\"", "\"", "\"")], inner, vec![token("\"", "\"", "")]].concat()))
}

fn digits(bytes: &mut Unstructured<'_>, most: usize) -> Result<String> {
    (0..bytes.int_in_range(1..=most)?).map(|_| bytes.int_in_range(b'0'..=b'9').map(char::from)).collect()
}

fn number(bytes: &mut Unstructured<'_>) -> Result<Spelled> {
    let mut literal = String::from(if one_in(bytes, 2)? { "-" } else { "" });
    let most = if one_in(bytes, 3)? { 23 } else { 4 };
    literal += match digits(bytes, most)?.trim_start_matches('0') {
        "" => "0",
        whole => whole,
    };
    if one_in(bytes, 2)? {
        literal += &format!(".{}", digits(bytes, 20)?);
    }
    if one_in(bytes, 2)? {
        literal += &format!("{}{}", bytes.choose(&["e", "E", "e+", "e-", "E-"])?, digits(bytes, 2)?);
    }
    Ok(Spelled(vec![Token { is_number: true, ..token(&literal, &literal, "") }]))
}

fn scalar(bytes: &mut Unstructured<'_>) -> Result<Spelled> {
    match bytes.int_in_range(0..=2)? {
        0 => string(bytes, 23),
        1 => number(bytes),
        _ => {
            let word = bytes.choose(&["true", "false", "null"])?;
            Ok(Spelled(vec![token(&word[..1], word, ""), token(&word[1..], "", "")]))
        }
    }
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

/// What a generated text may hold.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub depth: usize,
    pub may_repeat_keys: bool,
}

impl Shape {
    pub const VALID: Self = Self { depth: 4, may_repeat_keys: false };

    pub fn value(self, bytes: &mut Unstructured<'_>) -> Result<Spelled> {
        match bytes.int_in_range(0..=self.depth)? {
            0 => scalar(bytes),
            _ => one_in(bytes, 2).and_then(|is_object| self.container(bytes, is_object, 0)),
        }
    }

    pub fn container(self, bytes: &mut Unstructured<'_>, is_object: bool, fewest: usize) -> Result<Spelled> {
        // A parser may keep a wide object in another way than a narrow one.
        let (counts, depth) = if one_in(bytes, 13)? { (15..=29, 0) } else { (fewest..=4, self.depth - 1) };
        let count = bytes.int_in_range(counts)?;
        let child = |_| Ok((string(bytes, 3)?, space(bytes)?, Self { depth, ..self }.value(bytes)?));
        Ok(container((0..count).map(child).collect::<Result<_>>()?, is_object, self.may_repeat_keys))
    }
}

//! Finding where each value of a payload lies. It accepts what serde_json skips as valid.

use super::field::Field;
use crate::json::{plain_run, unescape};

/// A value, and its key if it is a member. Tokens lie in document order, after one for "absent".
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Token {
    pub key_start: u32,
    pub key_end: u32,
    pub start: u32,
    pub end: u32,
    /// The token after its last descendant. While a container is open, its parent.
    pub next: u32,
    pub key_has_escapes: bool,
    pub has_escapes: bool,
}

#[derive(Clone, Debug)]
pub(in crate::stream) enum Unindexed {
    NotJson,
    TooManyValues,
}

/// The buffers are used again for each payload.
#[derive(Clone, Debug, Default)]
pub(in crate::stream) struct Index {
    tokens: Vec<Token>,
}

#[derive(Debug)]
pub(in crate::stream) struct Payload<'a> {
    pub(super) text: &'a str,
    pub(super) tokens: &'a [Token],
}

impl Payload<'_> {
    #[inline]
    pub fn root(&self) -> Field<'_> {
        Field { payload: self, at: 1 }
    }
}

impl Index {
    #[inline]
    pub fn read<'a>(&'a mut self, text: &'a str, max_values: usize) -> Result<Payload<'a>, Unindexed> {
        self.tokens.clear();
        // One huge payload must not hold its memory for the rest of the turn.
        self.tokens.shrink_to(1024);
        self.tokens.push(Token::default());
        match u32::try_from(text.len()).ok().and_then(|_| self.scan(text.as_bytes(), max_values)) {
            Some(()) => Ok(Payload { text, tokens: &self.tokens }),
            None if self.tokens.len() > max_values => Err(Unindexed::TooManyValues),
            None => Err(Unindexed::NotJson),
        }
    }

    fn scan(&mut self, bytes: &[u8], max_values: usize) -> Option<()> {
        let (mut at, mut open, mut closer) = (0, 0, 0);
        while self.tokens.len() <= max_values {
            let mut token = Token { next: self.tokens.len() as u32 + 1, ..Token::default() };
            if closer == b'}' {
                (next_byte(bytes, &mut at)? == b'"').then_some(())?;
                token.key_start = at as u32 + 1;
                (at, token.key_has_escapes) = string_end(bytes, at + 1)?;
                token.key_end = at as u32 - 1;
                (next_byte(bytes, &mut at)? == b':').then_some(())?;
                at += 1;
            }
            let first = next_byte(bytes, &mut at)?;
            token.start = at as u32;
            match first {
                b'"' => (at, token.has_escapes) = string_end(bytes, at + 1)?,
                b'{' | b'[' => {
                    at += 1;
                    if next_byte(bytes, &mut at)? != closer_of(first) {
                        (token.next, open, closer) = (open, self.tokens.len() as u32, closer_of(first));
                        self.tokens.push(token);
                        continue;
                    }
                    at += 1;
                }
                _ => at += scalar_len(&bytes[at..])?,
            }
            self.tokens.push(Token { end: at as u32, ..token });
            loop {
                if open == 0 {
                    return next_byte(bytes, &mut at).is_none().then_some(());
                }
                let byte = next_byte(bytes, &mut at)?;
                at += 1;
                if byte == b',' {
                    break;
                }
                (byte == closer).then_some(())?;
                let after = self.tokens.len() as u32;
                let container = &mut self.tokens[open as usize];
                (open, container.next, container.end) = (container.next, after, at as u32);
                closer = closer_of(bytes[self.tokens[open as usize].start as usize]);
            }
        }
        None
    }
}

#[inline]
fn closer_of(opener: u8) -> u8 {
    opener.wrapping_add(2)
}

/// Moves to the next byte that is no white space.
#[inline(always)]
fn next_byte(bytes: &[u8], at: &mut usize) -> Option<u8> {
    loop {
        match *bytes.get(*at)? {
            b' ' | b'\n' | b'\r' | b'\t' => *at += 1,
            byte => return Some(byte),
        }
    }
}

/// From just after an opening quote to just after the closing one, and whether escapes lay between.
#[inline(always)]
pub(in crate::stream) fn string_end(bytes: &[u8], mut at: usize) -> Option<(usize, bool)> {
    let mut has_escapes = false;
    loop {
        at += plain_run(bytes.get(at..)?);
        at += match bytes[at..] {
            [b'"', ..] => return Some((at + 1, has_escapes)),
            [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => 6,
            [b'\\', letter, ..] if unescape(letter).is_some() => 2,
            _ => return None,
        };
        has_escapes = true;
    }
}

#[inline]
fn scalar_len(bytes: &[u8]) -> Option<usize> {
    let digits = |from: usize| {
        let count = bytes.iter().skip(from).take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(from + count)
    };
    let mut end = match bytes {
        [b'n', b'u', b'l', b'l', ..] | [b't', b'r', b'u', b'e', ..] => return Some(4),
        [b'f', b'a', b'l', b's', b'e', ..] => return Some(5),
        [b'0', ..] => 1,
        [b'-', b'0', ..] => 2,
        [b'-', ..] => digits(1)?,
        _ => digits(0)?,
    };
    if bytes.get(end) == Some(&b'.') {
        end = digits(end + 1)?;
    }
    if matches!(bytes.get(end), Some(b'e' | b'E')) {
        end = digits(end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-'))))?;
    }
    Some(end)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const PIECES: [&str; 24] = [
        "{",
        "}",
        "[",
        "]",
        ",",
        ":",
        " ",
        "\"",
        "\"k\":",
        "\"é\"",
        "\\",
        "\\ud83d",
        "\\n",
        "\n",
        "0",
        "12",
        "-",
        ".",
        "e",
        "+",
        "null",
        "true",
        "false",
        "{\"a\":[1,{}]}",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_accepts_what_serde_json_does(pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..5), frame in 0..4usize) {
            let text = ["@", "[@]", "{\"a\":@}", "[\"@\",1]"][frame].replace('@', &pieces.concat());
            let expected = serde_json::from_str::<&serde_json::value::RawValue>(&text).ok();
            let mut index = Index::default();
            let found = index.read(&text, 100).ok();
            prop_assert_eq!(found.as_ref().map(|payload| payload.root().json()), expected.map(|raw| raw.get()));
        }
    }
}

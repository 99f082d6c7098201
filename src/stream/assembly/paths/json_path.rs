//! The RFC 9535 paths that name one value, such as `$.a[0]['b c']`.

use nom::branch::alt;
use nom::bytes::complete::{is_not, take};
use nom::character::complete::{char, space0, usize};
use nom::combinator::{map, map_opt, recognize};
use nom::multi::{many_m_n, many0_count};
use nom::sequence::{delimited, preceded};
use nom::{IResult, Parser as _};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Selector {
    Key(String),
    Index(usize),
}

/// At most `most` selectors are read.
pub(super) fn parse(path: &str, most: usize) -> Option<Vec<Selector>> {
    let dotted = map(preceded(char('.'), is_not(".[")), |key: &str| Selector::Key(key.to_owned()));
    let inside = alt((
        map(usize, Selector::Index),
        map(alt((quoted('\'', "\\'"), quoted('"', "\\\""))), Selector::Key),
    ));
    let bracketed = delimited((char('['), space0), inside, (space0, char(']')));
    let parsed: IResult<&str, _> =
        preceded(char('$'), many_m_n(1, most, alt((dotted, bracketed)))).parse(path);
    parsed
        .ok()
        .filter(|(rest, selectors)| rest.is_empty() || selectors.len() == most)
        .map(|(_, selectors)| selectors)
}

fn quoted<'a>(
    quote: char,
    stops: &'static str,
) -> impl nom::Parser<&'a str, Output = String, Error = nom::error::Error<&'a str>> {
    let body = recognize(many0_count(alt((is_not(stops), preceded(char('\\'), take(1usize))))));
    map_opt(delimited(char(quote), body, char(quote)), unescape)
}

/// The escapes are JSON's, but that either quote may be the one that needs a backslash.
fn unescape(body: &str) -> Option<String> {
    let (mut json, mut characters) = (String::from('"'), body.chars());
    while let Some(character) = characters.next() {
        match character {
            '"' => json.push_str("\\\""),
            '\\' => match characters.next()? {
                '\'' => json.push('\''),
                escaped => json.extend(['\\', escaped]),
            },
            plain => json.push(plain),
        }
    }
    serde_json::from_str(&(json + "\"")).ok()
}

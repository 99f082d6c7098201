//! JavaScript's patterns, respelled in the strict syntax that jsonschema reads as JavaScript does.
//!
//! Browsers accept more than that syntax (ECMA-262, Annex B), and schemas rely on it. Only single
//! characters and classes are read here. Any fault in the structure is left to the engine.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_until, take_while_m_n};
use nom::character::complete::{anychar, char, digit0, digit1, hex_digit1, none_of, one_of, satisfy};
use nom::combinator::{not, opt, peek, recognize, verify};
use nom::multi::many0;
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

type Parsed<'p, T> = IResult<&'p str, T, ()>;
/// The first and the last code point.
type Span = (u32, u32);

const HIGH_HALVES: Span = (0xd800, 0xdbff);
const LOW_HALVES: Span = (0xdc00, 0xdfff);
/// The engine's own `\b` and `\B` count the letters of every script.
const BOUNDARY: &str = r"(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))";
const NO_BOUNDARY: &str = r"(?:(?<=\w)(?=\w)|(?<!\w)(?!\w))";

#[derive(Clone, Copy)]
enum Member<'p> {
    Span(Span),
    /// Such as `\d` or `\p{L}`.
    Named(&'p str),
}

enum Token<'p> {
    Syntax(&'p str),
    /// What `\1` or `\k` is depends on the groups of the whole pattern.
    Reference(&'p str),
    Class {
        is_negated: bool,
        members: Vec<Member<'p>>,
    },
}

/// Where the flag `u` matters, this reads as with it, as JSON Schema asks; but a pattern that spells out
/// surrogates means the characters that they make.
pub(super) fn respell(pattern: &str) -> String {
    let Ok(("", tokens)) = many0(token).parse(pattern) else { return pattern.to_owned() };
    let openings =
        || tokens.iter().filter_map(|token| if let Token::Syntax(text) = token { Some(*text) } else { None });
    let named = openings().filter(|text| ["(?<", "(?P<"].contains(text)).count();
    let groups = named + openings().filter(|text| *text == "(").count();
    let (mut out, mut rest) = (String::new(), &tokens[..]);
    // For each open group, where it starts if it is a lookahead.
    let mut lookaheads = Vec::new();
    while let [first, others @ ..] = rest {
        rest = others;
        match first {
            Token::Syntax(r"\b") => out += BOUNDARY,
            Token::Syntax(r"\B") => out += NO_BOUNDARY,
            Token::Syntax(")") => {
                out += ")";
                let is_repeated =
                    matches!(rest, [Token::Syntax(next), ..] if next.starts_with(['*', '+', '?', '{']));
                // The engine repeats a lookahead only as one of several alternatives.
                if let Some(start) = lookaheads.pop().flatten().filter(|_| is_repeated) {
                    out.insert_str(start, "(?:");
                    out += r"|[^\s\S])";
                }
            }
            Token::Syntax(text) => {
                if text.starts_with('(') {
                    lookaheads.push(["(?=", "(?!"].contains(text).then_some(out.len()));
                }
                out += text;
            }
            Token::Reference(r"\k") if named > 0 => out += r"\k",
            Token::Reference(text) if text[1..].parse().is_ok_and(|group: usize| group <= groups) => {
                out += &format!("(?:{text})")
            }
            Token::Reference(text) => {
                let members = many0(member).parse(text).map(|(_, members)| members).unwrap_or_default();
                members.iter().for_each(|member| write_class(false, &[*member], &mut out));
            }
            Token::Class { is_negated, members } => {
                match halves(first, HIGH_HALVES).zip(rest.first().and_then(|next| halves(next, LOW_HALVES))) {
                    Some((highs, lows)) => {
                        write_class(false, &pairs(&highs, &lows), &mut out);
                        rest = &rest[1..];
                    }
                    None => write_class(*is_negated, members, &mut out),
                }
            }
        }
    }
    out
}

fn token(input: &str) -> Parsed<'_, Token<'_>> {
    let count = recognize((char('{'), digit1, opt((char(','), digit0)), char('}')));
    let opening = alt((tag("(?="), tag("(?!"), tag("(?<="), tag("(?<!"), tag("(?<"), tag("(?P<"), tag("(?")));
    let class = delimited(char('['), (opt(char('^')), many0(class_members)), char(']'));
    alt((
        alt((count, opening, tag(r"\b"), tag(r"\B"), recognize(one_of("^$.*+?()|")))).map(Token::Syntax),
        alt((tag(r"\k"), recognize((char('\\'), one_of("123456789"), digit0)))).map(Token::Reference),
        class.map(|(caret, members)| Token::Class { is_negated: caret.is_some(), members: members.concat() }),
        preceded(not(char('[')), member)
            .map(|member| Token::Class { is_negated: false, members: vec![member] }),
    ))
    .parse(input)
}

fn class_members(input: &str) -> Parsed<'_, Vec<Member<'_>>> {
    let inner = || {
        let control = preceded(tag(r"\c"), one_of("0123456789_")).map(|name| single(u32::from(name) % 32));
        preceded(not(char(']')), alt((tag(r"\b").map(|_| single(8)), control, member)))
    };
    (inner(), opt(preceded(char('-'), inner())))
        .map_opt(|ends| match ends {
            (only, None) => Some(vec![only]),
            (Member::Span((first, _)), Some(Member::Span((last, _)))) => {
                (first <= last).then(|| vec![Member::Span((first, last))])
            }
            (first, Some(last)) => Some(vec![first, single('-'.into()), last]),
        })
        .parse(input)
}

fn member(input: &str) -> Parsed<'_, Member<'_>> {
    let property = recognize((one_of("pP"), char('{'), take_until("}"), char('}')));
    let named = recognize((char('\\'), alt((recognize(one_of("dDsSwW")), property))));
    // Before a `c` that starts no control escape, a backslash stands for itself.
    let plain = alt((none_of("\\"), terminated(char('\\'), peek(char('c')))));
    alt((
        named.map(Member::Named),
        preceded(char('\\'), escape).map(single),
        plain.map(|plain| single(plain.into())),
    ))
    .parse(input)
}

/// The code point of what follows a backslash.
fn escape(input: &str) -> Parsed<'_, u32> {
    let digits = |count, radix| {
        take_while_m_n(count, count, move |digit: char| digit.is_digit(radix))
            .map_opt(move |digits| u32::from_str_radix(digits, radix).ok())
    };
    let half = |(first, last): Span| verify(digits(4, 16), move |unit| (first..=last).contains(unit));
    let braced = delimited(tag("u{"), hex_digit1, char('}'))
        .map_opt(|digits| u32::from_str_radix(digits, 16).ok().filter(|&point| point <= char::MAX.into()));
    alt((
        (char('u'), half(HIGH_HALVES), tag(r"\u"), half(LOW_HALVES))
            .map(|(_, high, _, low)| joined(high, low)),
        preceded(char('u'), digits(4, 16)),
        braced,
        preceded(char('x'), digits(2, 16)),
        verify(digits(3, 8), |&octal| octal <= 0o377),
        digits(2, 8),
        digits(1, 8),
        preceded(char('c'), satisfy(|name| name.is_ascii_alphabetic())).map(|name| u32::from(name) % 32),
        verify(anychar, |&name| name != 'c')
            .map(|name| "tnvfr".find(name).map_or(name.into(), |at| 9 + at as u32)),
    ))
    .parse(input)
}

fn single<'p>(point: u32) -> Member<'p> {
    Member::Span((point, point))
}

fn joined(high: u32, low: u32) -> u32 {
    0x10000 + ((high - HIGH_HALVES.0) << 10) + (low - LOW_HALVES.0)
}

fn overlap(one: Span, other: Span) -> Option<Span> {
    Some((one.0.max(other.0), one.1.min(other.1))).filter(|(first, last)| first <= last)
}

/// The spans of a class that holds nothing but one kind of surrogate.
fn halves(token: &Token<'_>, kind: Span) -> Option<Vec<Span>> {
    let Token::Class { is_negated: false, members } = token else { return None };
    let spans = members.iter().map(|member| match *member {
        Member::Span(span) if overlap(span, kind) == Some(span) => Some(span),
        _ => None,
    });
    spans.collect::<Option<Vec<_>>>().filter(|spans| !spans.is_empty())
}

fn pairs(highs: &[Span], lows: &[Span]) -> Vec<Member<'static>> {
    let has = |spans: &[Span], unit: u32| spans.iter().any(|span| (span.0..=span.1).contains(&unit));
    let mut spans: Vec<Span> = Vec::new();
    let lows: Vec<u32> = (LOW_HALVES.0..=LOW_HALVES.1).filter(|&low| has(lows, low)).collect();
    for high in (HIGH_HALVES.0..=HIGH_HALVES.1).filter(|&high| has(highs, high)) {
        for run in lows.chunk_by(|low, next| low + 1 == *next) {
            let (first, last) = (joined(high, run[0]), joined(high, run[run.len() - 1]));
            match spans.last_mut() {
                Some(span) if span.1 + 1 == first => span.1 = last,
                _ => spans.push((first, last)),
            }
        }
    }
    spans.into_iter().map(Member::Span).collect()
}

/// The whole characters in a span. If it starts or ends with a surrogate, they include those that its
/// high halves begin.
fn characters(span: Span) -> impl Iterator<Item = (char, char)> {
    let names_a_half = [span.0, span.1].iter().any(|&end| char::from_u32(end).is_none());
    let begun = overlap(span, HIGH_HALVES)
        .filter(|_| names_a_half)
        .map(|(first, last)| (joined(first, LOW_HALVES.0), joined(last, LOW_HALVES.1)));
    [overlap(span, (0, HIGH_HALVES.0 - 1)), overlap(span, (LOW_HALVES.1 + 1, char::MAX.into())), begun]
        .into_iter()
        .flatten()
        .filter_map(|(first, last)| char::from_u32(first).zip(char::from_u32(last)))
}

fn write_class(is_negated: bool, members: &[Member<'_>], out: &mut String) {
    let alone = match members {
        [Member::Named(name)] => Some((*name).to_owned()),
        [Member::Span((first, last))] if first == last => {
            char::from_u32(*first).map(|only| escaped(only, r"\^$.*+?()[]{}|"))
        }
        _ => None,
    };
    if let Some(alone) = alone.filter(|_| !is_negated) {
        return out.push_str(&alone);
    }
    let inner = |character: char| match character {
        // Doubled, these are operators to the engine.
        '&' | '~' => format!(r"\x{:x}", u32::from(character)),
        _ => escaped(character, r"\^[]-"),
    };
    let mut body = String::new();
    for member in members {
        match *member {
            Member::Named(name) => body += name,
            Member::Span(span) => body.extend(characters(span).map(|(first, last)| match first == last {
                true => inner(first),
                false => format!("{}-{}", inner(first), inner(last)),
            })),
        }
    }
    let (is_negated, body) = if body.is_empty() { (!is_negated, r"\s\S") } else { (is_negated, &*body) };
    *out += &format!("[{}{body}]", if is_negated { "^" } else { "" });
}

fn escaped(character: char, special: &str) -> String {
    if special.contains(character) { format!("\\{character}") } else { character.into() }
}

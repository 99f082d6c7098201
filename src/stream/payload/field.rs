//! A value in a payload. Imitators give fields all sorts of types, and one that we do not need must
//! not cost the event.
//!
//! Forced inlining is left out of WebAssembly, where each dialect would pay for it in size.

use std::borrow::Cow;

use super::index::{Payload, Token};
use super::piece::Piece;

/// An index or an id, to look something up by: a small number itself, or else a hash of its text.
pub(in crate::stream) type Label = u64;

/// A structure that the event cannot do without is not as the dialect has it.
#[derive(Clone, Copy, Debug)]
pub(in crate::stream) struct WrongShape(pub &'static str);

pub(in crate::stream) type Shape<T = ()> = Result<T, WrongShape>;

/// Absent and `null` are alike, but to [`json`](Self::json).
#[derive(Clone, Copy, Debug)]
pub(in crate::stream) struct Field<'a> {
    pub(super) payload: &'a Payload<'a>,
    pub(super) at: usize,
}

impl<'a> Field<'a> {
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn token(self) -> &'a Token {
        &self.payload.tokens[self.at]
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub fn absent(self) -> Self {
        Self { at: 0, ..self }
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn first_byte(self) -> u8 {
        if self.at == 0 { b'n' } else { self.payload.text.as_bytes()[self.token().start as usize] }
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub fn is_some(self) -> bool {
        self.first_byte() != b'n'
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub fn is_object(self) -> bool {
        self.first_byte() == b'{'
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub fn is_array(self) -> bool {
        self.first_byte() == b'['
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub fn is_string(self) -> bool {
        self.first_byte() == b'"'
    }

    #[inline]
    pub fn is_true(self) -> bool {
        self.first_byte() == b't'
    }

    pub fn is_empty_object(self) -> bool {
        self.is_object() && self.children().next().is_none()
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub fn or(self, other: Self) -> Self {
        if self.is_some() { self } else { other }
    }

    /// Where it lies in the payload.
    #[inline]
    pub fn span(self) -> std::ops::Range<usize> {
        self.token().start as usize..self.token().end as usize
    }

    /// Its text as it came; empty if it is absent.
    #[inline]
    pub fn json(self) -> &'a str {
        &self.payload.text[self.span()]
    }

    /// Its text, with other JSON in place of a value inside it.
    pub fn json_with(self, inner: Self, json: &str) -> String {
        let (outer, inner) = (self.span(), inner.span());
        [&self.payload.text[outer.start..inner.start], json, &self.payload.text[inner.end..outer.end]]
            .concat()
    }

    /// A string as it is spelled, or another value's JSON, to compare with known words.
    #[inline]
    pub fn tag(self) -> &'a str {
        let span = self.span();
        match self.first_byte() {
            b'"' => &self.payload.text[span.start + 1..span.end - 1],
            b'n' => "",
            _ => self.json(),
        }
    }

    #[inline]
    pub fn count(self) -> Option<u64> {
        self.is_some().then(|| self.tag().parse().ok())?
    }

    #[inline]
    pub fn label(self) -> Option<Label> {
        let hash = |text: &str| {
            let (words, tail) = text.as_bytes().as_chunks();
            let words = words.iter().map(|word| u64::from_le_bytes(*word));
            words.chain(tail.iter().copied().map(u64::from)).fold(text.len() as u64, |hash, word| {
                let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
                (product >> 64) as u64 ^ product as u64
            })
        };
        self.count().or_else(|| Some(self.tag()).filter(|tag| !tag.is_empty()).map(|tag| hash(tag) | 1 << 63))
    }

    /// A string that is one of several pieces of a text.
    #[inline]
    pub fn piece(self) -> Option<Piece<'a>> {
        self.is_string().then(|| Piece::new(self.tag(), self.token().has_escapes))
    }

    /// Argument text, or the JSON that was sent in its place.
    #[inline]
    pub fn arguments(self) -> Piece<'a> {
        self.piece().unwrap_or_else(|| Piece::Plain(self.tag()))
    }

    /// A name, an id or a word. Blank counts as absent.
    #[inline]
    pub fn word(self) -> Option<Cow<'a, str>> {
        Some(self.piece()?.lossy()).filter(|word| !word.trim_ascii().is_empty())
    }

    /// As [`word`](Self::word), but a number will do.
    #[inline]
    pub fn id(self) -> Option<Cow<'a, str>> {
        self.word().or_else(|| self.count().map(|_| self.tag().into()))
    }

    /// It as a list of one.
    pub fn alone(self) -> Items<'a> {
        Items { next: self, end: self.token().next as usize }
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn children(self) -> Items<'a> {
        Items { next: Self { at: self.at + 1, ..self }, end: self.token().next as usize }
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn key(self) -> Cow<'a, [u8]> {
        let span = self.token().key_start as usize..self.token().key_end as usize;
        match self.token().key_has_escapes {
            false => self.payload.text.as_bytes()[span].into(),
            true => Piece::Escaped(&self.payload.text[span]).lossy().into_owned().into_bytes().into(),
        }
    }

    /// An object's members, with their keys; none of any other value.
    #[inline]
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, [u8]>, Self)> {
        if self.is_object() { self } else { self.absent() }.children().map(
            #[cfg_attr(not(target_family = "wasm"), inline(always))]
            |member| (member.key(), member),
        )
    }

    /// Whether it is an object with this member.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub fn has(self, name: &str) -> bool {
        let may_fit =
            |token: &Token| (token.key_end - token.key_start) as usize == name.len() || token.key_has_escapes;
        self.is_object()
            && self.children().any(|member| may_fit(member.token()) && *member.key() == *name.as_bytes())
    }

    /// An array's elements; none if it is absent.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub fn items(self) -> Shape<Items<'a>> {
        let is_wrong = self.is_some() && !self.is_array();
        if is_wrong { Err(WrongShape("a list is no array")) } else { Ok(self.children()) }
    }

    /// The elements of a list that is only nice to have.
    #[inline]
    pub fn optional_items(self) -> Items<'a> {
        if self.is_array() { self } else { self.absent() }.children()
    }

    /// An object's members by name; all absent if it is.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub fn fields<const N: usize>(self, names: [&str; N]) -> Shape<[Self; N]> {
        self.fields_by(names, false)
    }

    /// As [`fields`](Self::fields) for names in camel case, which protobuf also spells in snake case.
    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    pub fn proto_fields<const N: usize>(self, names: [&str; N]) -> Shape<[Self; N]> {
        self.fields_by(names, true)
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn fields_by<const N: usize>(self, names: [&str; N], in_either_case: bool) -> Shape<[Self; N]> {
        let mut found = [0; N];
        self.find(&names, in_either_case, &mut found)?;
        Ok(found.map(|at| Self { at, ..self }))
    }

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn find(self, names: &[&str], in_either_case: bool, found: &mut [usize]) -> Shape {
        if self.is_some() && !self.is_object() {
            return Err(WrongShape("a structure is no object"));
        }
        for member in self.children() {
            let key = &*member.key();
            let exact = names.iter().position(|name| name.as_bytes() == key);
            let slot = exact.or_else(|| {
                (in_either_case && key.contains(&b'_')).then(|| position_of_snake_case(names, key))?
            });
            if slot.is_some_and(|slot| std::mem::replace(&mut found[slot], member.at) != 0) {
                return Err(WrongShape("a field is there twice"));
            }
        }
        Ok(())
    }

    /// The members of a structure that is only nice to have.
    #[inline]
    pub fn optional<const N: usize>(self, names: [&str; N]) -> [Self; N] {
        self.proto_fields(names).unwrap_or([self.absent(); N])
    }

    /// One member of a structure that is only nice to have.
    #[inline]
    pub fn get(self, name: &str) -> Self {
        self.optional([name])[0]
    }
}

pub(in crate::stream) struct Items<'a> {
    next: Field<'a>,
    end: usize,
}

impl<'a> Iterator for Items<'a> {
    type Item = Field<'a>;

    #[cfg_attr(not(target_family = "wasm"), inline(always))]
    fn next(&mut self) -> Option<Field<'a>> {
        let item = (self.next.at < self.end).then_some(self.next)?;
        self.next.at = item.token().next as usize;
        Some(item)
    }
}

#[cold]
fn position_of_snake_case(names: &[&str], key: &[u8]) -> Option<usize> {
    let letters = || key.iter().copied().filter(|&byte| byte != b'_');
    names.iter().position(|name| name.bytes().map(|byte| byte.to_ascii_lowercase()).eq(letters()))
}

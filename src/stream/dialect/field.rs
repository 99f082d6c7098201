//! A field of an event, borrowed and left unread until it is wanted.
//!
//! Imitators give fields all sorts of types, and one that we do not need must not cost the event.

use std::borrow::Cow;
use std::fmt;

use serde::de::Visitor;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::stream::assembly::Piece;

/// Absent and `null` are alike.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Field<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Field<'a> {
    #[inline]
    pub fn raw(self) -> Option<&'a str> {
        self.0.map(RawValue::get)
    }

    #[inline]
    pub fn is_some(self) -> bool {
        self.0.is_some()
    }

    #[inline]
    pub fn or(self, other: Self) -> Self {
        Self(self.0.or(other.0))
    }

    #[inline]
    pub fn starts_with(self, first: char) -> bool {
        self.raw().is_some_and(|raw| raw.starts_with(first))
    }

    pub fn is_true(self) -> bool {
        self.raw() == Some("true")
    }

    /// A number or a string, as a key to look something up by.
    #[inline]
    pub fn key(self) -> Option<&'a str> {
        self.raw().map(|raw| raw.trim_matches('"')).filter(|key| !key.is_empty())
    }

    pub fn count(self) -> Option<u64> {
        self.key()?.parse().ok()
    }

    /// A string that is one of several pieces of a text.
    #[inline]
    pub fn piece(self) -> Option<Piece<'a>> {
        let raw = self.raw()?;
        let inner = raw.strip_prefix('"')?.strip_suffix('"')?;
        if !inner.contains('\\') {
            return Some(inner.into());
        }
        // Read as bytes, serde_json lets a lone surrogate through.
        let bytes = serde_json::Deserializer::from_str(raw).deserialize_bytes(Bytes).ok()?;
        Some(
            String::from_utf8(bytes)
                .map_or_else(|error| Piece::WithHalves(error.into_bytes()), |text| Piece::Whole(text.into())),
        )
    }

    /// Argument text, or the JSON that was sent in its place.
    #[inline]
    pub fn arguments(self) -> Option<Piece<'a>> {
        self.piece().or_else(|| self.raw().map(Piece::from))
    }

    /// A name, an id or a word. Blank counts as absent.
    #[inline]
    pub fn word(self) -> Option<Cow<'a, str>> {
        let word = match self.piece()? {
            Piece::Whole(word) => word,
            Piece::WithHalves(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
        };
        Some(word).filter(|word| !word.trim_ascii().is_empty())
    }

    /// As [`word`](Self::word), but a number will do.
    #[inline]
    pub fn id(self) -> Option<Cow<'a, str>> {
        self.word().or_else(|| self.count().and(self.raw()).map(Cow::Borrowed))
    }

    /// Reads a structure that the event cannot do without. Absent gives the default.
    pub fn read<T: Deserialize<'a> + Default>(self) -> serde_json::Result<T> {
        self.raw().map_or_else(|| Ok(T::default()), serde_json::from_str)
    }

    /// Reads a structure that is only nice to have.
    pub fn read_or_default<T: Deserialize<'a> + Default>(self) -> T {
        self.read().unwrap_or_default()
    }
}

struct Bytes;

impl Visitor<'_> for Bytes {
    type Value = Vec<u8>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Vec<u8>, E> {
        Ok(bytes.to_vec())
    }
}

/// Declares a borrowed struct whose fields are all optional. A field without a type is a [`Field`].
macro_rules! wire {
    ($($visibility:vis struct $name:ident { $($(#[$meta:meta])* $field:ident $(: $type:ty)?),* $(,)? })*) => {$(
        #[derive(Default, serde::Deserialize)]
        #[serde(default, bound(deserialize = "'de: 'a"))]
        $visibility struct $name<'a> {
            $($(#[$meta])* pub $field: wire!(@type 'a $(, $type)?),)*
        }
    )*};
    (@type $lifetime:lifetime) => { $crate::stream::dialect::field::Field<$lifetime> };
    (@type $lifetime:lifetime, $type:ty) => { $type };
}
pub(super) use wire;

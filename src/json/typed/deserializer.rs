//! `Partial` as a serde `Deserializer`, with serde_json's rules.

use std::borrow::Cow;

use serde::de::{Deserializer, Error as _, Unexpected, Visitor};

use super::access::{self, Variant};
use super::error::TypeError;
use super::witness::{self, PROBE};
use super::wrappers::ASKS_IF_OPEN;
use crate::json::integers::plain_digits;
use crate::json::partial::Partial;
use crate::json::tape::{Kind, NodeId};

/// What a type gets for the unfinished string, where it asks for "any value".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum OpenString {
    Probe,
    /// Text that is no variant's name.
    NoName,
    AsItIs,
}

pub(super) struct Reading<'r> {
    pub open_string: OpenString,
    /// The open values that go into a buffer with a label, from the outermost.
    pub labelled: &'r [NodeId],
    /// Only in a preview: the fields of open objects that are read as empty, since they have not begun.
    pub to_come: Option<&'r [(NodeId, &'static str)]>,
}

const STRICT: Reading<'_> = Reading { open_string: OpenString::AsItIs, labelled: &[], to_come: None };

#[derive(Clone, Copy)]
pub(super) struct Source<'de, 'c> {
    pub value: Partial<'de>,
    root: NodeId,
    reading: &'c Reading<'c>,
    /// The value that has had its label.
    inside_label: Option<NodeId>,
}

impl<'de, 'c> Source<'de, 'c> {
    pub fn new(value: Partial<'de>, reading: &'c Reading<'c>) -> Self {
        Self { value, root: value.id, reading, inside_label: None }
    }

    pub fn child(self, value: Partial<'de>) -> Self {
        Self { value, ..self }
    }

    pub fn fields_to_come(self) -> impl Iterator<Item = &'static str> {
        let fields = self.reading.to_come.unwrap_or_default().iter();
        fields.filter(move |(object, _)| *object == self.value.id).map(|(_, field)| *field)
    }

    /// A preview reads `5.0` as its tool will get it.
    fn literal(self) -> Option<Cow<'de, str>> {
        let literal = self.value.as_number_str()?;
        Some(self.reading.to_come.and_then(|_| plain_digits(literal)).map_or(literal.into(), Cow::Owned))
    }

    pub fn locate<T>(self, result: Result<T, TypeError>) -> Result<T, TypeError> {
        result.map_err(|error| error.or_at(self.root, self.value))
    }

    fn name(self) -> Result<Option<&'de str>, TypeError> {
        match self.value.as_str() {
            Some(_) if !self.value.is_complete() => Err(TypeError::custom("the name is not finished")),
            name => Ok(name),
        }
    }

    fn visit_string<V: Visitor<'de>>(self, text: &'de str, visitor: V) -> Result<V::Value, TypeError> {
        match if self.value.is_complete() { OpenString::AsItIs } else { self.reading.open_string } {
            OpenString::Probe => {
                witness::note(|reaction| reaction.was_probed = true);
                visitor.visit_borrowed_bytes(PROBE)
            }
            OpenString::NoName => visitor.visit_borrowed_str("\u{ffff}"),
            OpenString::AsItIs => visitor.visit_borrowed_str(text),
        }
    }

    fn visit_labelled<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeError> {
        access::visit_labelled(Self { inside_label: Some(self.value.id), ..self }, visitor)
    }
}

/// serde_json reads the literal, so floats round as they do there and 128-bit integers stay exact.
macro_rules! numbers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeError> {
            let Some(literal) = self.literal() else { return self.deserialize_any(visitor) };
            let mut json = serde_json::Deserializer::from_reader(literal.as_bytes());
            let read = json.$method(visitor).and_then(|value| json.end().map(|()| value).map_err(|_| {
                serde_json::Error::invalid_type(Unexpected::Other(&literal), &"an integer")
            }));
            read.map_err(TypeError::from_serde_json)
        }
    )*};
}

impl<'de> Deserializer<'de> for Source<'de, '_> {
    type Error = TypeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeError> {
        let text = || self.value.tape.scalar_text(self.value.id);
        match self.value.kind() {
            _ if self.reading.labelled.contains(&self.value.id)
                && self.inside_label != Some(self.value.id) =>
            {
                self.visit_labelled(visitor)
            }
            Kind::Null => visitor.visit_unit(),
            Kind::Bool => visitor.visit_bool(self.value.as_bool() == Some(true)),
            Kind::Number => serde_json::Deserializer::from_str(text())
                .deserialize_any(visitor)
                .map_err(TypeError::from_serde_json),
            Kind::String => self.visit_string(text(), visitor),
            Kind::Array => access::visit_array(self, visitor),
            Kind::Object => access::visit_object(self, visitor),
        }
    }

    numbers! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
        deserialize_f32 deserialize_f64
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeError> {
        match self.value.as_str() {
            Some(text) => visitor.visit_borrowed_str(text),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeError> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeError> {
        match self.name()? {
            Some(name) => visitor.visit_borrowed_str(name),
            // serde would take a number for a variant's index.
            None => Err(TypeError::invalid_type(Unexpected::Other("a value that is no string"), &visitor)),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeError> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, TypeError> {
        if name == ASKS_IF_OPEN {
            return if self.value.is_complete() {
                visitor.visit_some(self)
            } else {
                self.visit_labelled(visitor)
            };
        } else if !name.starts_with("$serde_json::") {
            return visitor.visit_newtype_struct(self);
        }
        // Only serde_json can make a `Box<RawValue>`.
        let text = std::io::Cursor::new(self.value.to_string());
        serde_json::Deserializer::from_reader(text)
            .deserialize_newtype_struct(name, visitor)
            .map_err(TypeError::from_serde_json)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, TypeError> {
        match (self.name()?, self.value.entries().next()) {
            (Some(name), _) => visitor.visit_enum(serde::de::value::BorrowedStrDeserializer::new(name)),
            (_, Some((name, content))) if self.value.len() == 1 => {
                visitor.visit_enum(Variant { name, content: self.child(content) })
            }
            _ => Err(TypeError::custom("expected a variant's name, or an object with that one key")),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeError> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! { bool char bytes byte_buf unit unit_struct seq tuple tuple_struct map struct }
}

macro_rules! forward_to_source {
    ($($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, TypeError> {
            Source::new(self, &STRICT).$method($($argument,)* visitor)
        }
    )*};
}

/// Strict: nothing is coerced or left out. Strings are borrowed, and 128-bit integers are exact.
///
/// It reads an unfinished value as it stands, so run a call only with the value that finishing gives.
impl<'de> Deserializer<'de> for Partial<'de> {
    type Error = TypeError;

    forward_to_source! {
        deserialize_any() deserialize_str() deserialize_string() deserialize_identifier()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_f32() deserialize_f64() deserialize_option() deserialize_ignored_any()
        deserialize_newtype_struct(name: &'static str)
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }

    serde::forward_to_deserialize_any! { bool char bytes byte_buf unit unit_struct seq tuple tuple_struct map struct }
}

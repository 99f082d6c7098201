//! serde's views of arrays, objects, keys and enum variants. Each gives an error its child's path.

use serde::de::value::{BorrowedStrDeserializer, U32Deserializer};
use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, Error as _, MapAccess, SeqAccess, VariantAccess, Visitor,
};

use super::deserializer::Source;
use super::empty::Empty;
use super::error::TypeError;
use super::wrappers::ASKS_IF_OPEN;
use crate::json::partial::{Elements, Entries};

pub(super) fn visit_array<'de, V: Visitor<'de>>(
    array: Source<'de, '_>,
    visitor: V,
) -> Result<V::Value, TypeError> {
    let mut rest = Array { array, elements: array.value.elements(), left: array.value.len() };
    let value = visitor.visit_seq(&mut rest)?;
    if rest.left == 0 {
        Ok(value)
    } else {
        Err(TypeError::invalid_length(array.value.len(), &"fewer elements"))
    }
}

pub(super) fn visit_object<'de, V: Visitor<'de>>(
    object: Source<'de, '_>,
    visitor: V,
) -> Result<V::Value, TypeError> {
    visitor.visit_map(Object {
        member: Some(object),
        entries: object.value.entries(),
        to_come: object.fields_to_come(),
    })
}

/// An open value as `{ASKS_IF_OPEN: [its node, the value]}`.
pub(super) fn visit_labelled<'de, V: Visitor<'de>>(
    open: Source<'de, '_>,
    visitor: V,
) -> Result<V::Value, TypeError> {
    visitor.visit_map(Labelled { open, given: 0 })
}

struct Labelled<'de, 'c> {
    open: Source<'de, 'c>,
    given: u8,
}

impl<'de> MapAccess<'de> for Labelled<'de, '_> {
    type Error = TypeError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, TypeError> {
        (self.given == 0).then(|| seed.deserialize(Key(ASKS_IF_OPEN))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, TypeError> {
        self.given = 1;
        seed.deserialize(serde::de::value::SeqAccessDeserializer::new(self))
    }
}

impl<'de> SeqAccess<'de> for Labelled<'de, '_> {
    type Error = TypeError;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, TypeError> {
        self.given = self.given.saturating_add(1);
        match self.given {
            2 => seed.deserialize(U32Deserializer::new(self.open.value.id())).map(Some),
            3 => seed.deserialize(self.open).map(Some),
            _ => Ok(None),
        }
    }
}

struct Array<'de, 'c> {
    array: Source<'de, 'c>,
    elements: Elements<'de>,
    left: usize,
}

impl<'de> SeqAccess<'de> for Array<'de, '_> {
    type Error = TypeError;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, TypeError> {
        let Some(element) = self.elements.next().map(|element| self.array.child(element)) else {
            return Ok(None);
        };
        self.left -= 1;
        element.locate(seed.deserialize(element)).map(Some)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.left)
    }
}

struct Object<'de, 'c, F> {
    /// The value of the key that was read last, unless it is still to come.
    member: Option<Source<'de, 'c>>,
    entries: Entries<'de>,
    to_come: F,
}

impl<'de, F: Iterator<Item = &'static str>> MapAccess<'de> for Object<'de, '_, F> {
    type Error = TypeError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, TypeError> {
        let Some(((key, value), sibling)) = self.entries.next().zip(self.member.take()) else {
            return self.to_come.next().map(|field| seed.deserialize(Key(field))).transpose();
        };
        self.member.insert(sibling.child(value)).locate(seed.deserialize(Key(key))).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, TypeError> {
        match self.member {
            Some(member) => member.locate(seed.deserialize(member)),
            None => seed.deserialize(Empty),
        }
    }
}

/// As in serde_json, a map's keys may be numbers or booleans in quotes.
struct Key<'de>(&'de str);

macro_rules! parsed_keys {
    ($($method:ident $visit:ident $type:ty,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeError> {
            match serde_json::from_str::<$type>(self.0) {
                Ok(parsed) if self.0.trim_ascii() == self.0 => visitor.$visit(parsed),
                _ => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Key<'de> {
    type Error = TypeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeError> {
        visitor.visit_borrowed_str(self.0)
    }

    parsed_keys! {
        deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16, deserialize_i32 visit_i32 i32,
        deserialize_i64 visit_i64 i64, deserialize_i128 visit_i128 i128,
        deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16, deserialize_u32 visit_u32 u32,
        deserialize_u64 visit_u64 u64, deserialize_u128 visit_u128 u128,
        deserialize_f32 visit_f32 f32, deserialize_f64 visit_f64 f64, deserialize_bool visit_bool bool,
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeError> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, TypeError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, TypeError> {
        visitor.visit_enum(BorrowedStrDeserializer::new(self.0))
    }

    serde::forward_to_deserialize_any! {
        char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

pub(super) struct Variant<'de, 'c> {
    pub name: &'de str,
    pub content: Source<'de, 'c>,
}

impl<'de, 'c> EnumAccess<'de> for Variant<'de, 'c> {
    type Error = TypeError;
    type Variant = Source<'de, 'c>;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self::Variant), TypeError> {
        Ok((seed.deserialize(BorrowedStrDeserializer::<TypeError>::new(self.name))?, self.content))
    }
}

impl<'de> VariantAccess<'de> for Source<'de, '_> {
    type Error = TypeError;

    fn unit_variant(self) -> Result<(), TypeError> {
        self.newtype_variant()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, TypeError> {
        self.locate(seed.deserialize(self))
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, TypeError> {
        self.locate(self.deserialize_any(visitor))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, TypeError> {
        self.locate(self.deserialize_any(visitor))
    }
}

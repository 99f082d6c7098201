//! An object whose members keep their order and their very text, to read or change a few of them.

use std::fmt;

use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde::{Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

pub(crate) type Raw = Box<RawValue>;

/// `null` for a value that JSON cannot hold, which is none of ours.
pub(crate) fn raw(value: impl Serialize) -> Raw {
    serde_json::value::to_raw_value(&value).unwrap_or_default()
}

#[derive(Debug, Default)]
pub(crate) struct RawObject(pub Vec<(String, Raw)>);

impl RawObject {
    /// Empty unless `json` is an object.
    pub fn parse(json: &str) -> Self {
        serde_json::Deserializer::from_str(json).deserialize_map(Self::default()).unwrap_or_default()
    }

    pub fn json(&self, key: &str) -> Option<&str> {
        self.0
            .iter()
            .find(|(name, _)| name == key)
            .map(|(_, value)| value.get())
            .filter(|json| *json != "null")
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.json(key)?).ok()
    }

    /// A string member; empty if there is none.
    pub fn text(&self, key: &str) -> String {
        self.get(key).unwrap_or_default()
    }

    pub fn with(self, key: &str, value: impl Serialize) -> Self {
        self.with_raw(key, raw(value))
    }

    fn with_raw(mut self, key: &str, value: Raw) -> Self {
        match self.0.iter_mut().find(|(name, _)| name == key) {
            Some((_, held)) => *held = value,
            None => self.0.push((key.to_owned(), value)),
        }
        self
    }

    pub fn with_some(self, key: &str, value: Option<impl Serialize>) -> Self {
        value.into_iter().fold(self, |object, value| object.with(key, value))
    }
}

/// An object with these members, in this order.
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::json::RawObject::default()$(.with($key, $value))*
    };
}
pub(crate) use object;

impl Serialize for RawObject {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl<'de> Visitor<'de> for RawObject {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        std::iter::from_fn(|| members.next_entry().transpose()).collect::<Result<_, _>>().map(Self)
    }
}

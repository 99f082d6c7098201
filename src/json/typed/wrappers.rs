//! Field types that know whether their value has ended.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::witness;

/// The name by which a wrapper asks our deserializer whether a value is open.
pub(super) const ASKS_IF_OPEN: &str = "$jsofar::open";

/// A field that is absent until its value has ended, for what must not be shown in part.
///
/// Like an `Option`, it is absent too where its key is missing or its value is `null`.
///
/// ```
/// #[derive(serde::Deserialize)]
/// struct Write { path: jsofar::Complete<String>, content: Option<String> }
///
/// let mut parser = jsofar::Parser::new();
/// parser.push(r#"{"path": "src/ma"#)?;
/// let write: Write = parser.value().unwrap().read_so_far()?.unwrap();
/// assert_eq!(write.path.get(), None);
///
/// parser.push(r#"in.rs", "content": "fn"#)?;
/// let write: Write = parser.value().unwrap().read_so_far()?.unwrap();
/// assert_eq!((write.path.get().unwrap().as_str(), write.content.as_deref()), ("src/main.rs", Some("fn")));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(transparent)]
pub struct Complete<T>(Option<T>);

impl<T> Complete<T> {
    /// The value, once it has ended.
    pub fn get(&self) -> Option<&T> {
        self.0.as_ref()
    }

    /// As [`get`](Self::get), by value.
    pub fn into_option(self) -> Option<T> {
        self.0
    }
}

impl<T> Default for Complete<T> {
    fn default() -> Self {
        Self(None)
    }
}

/// A field that shows its value as it grows, and says whether it has ended.
///
/// ```
/// use jsofar::SoFar;
///
/// let mut parser = jsofar::Parser::new();
/// parser.push(r#"["sand", "pri"#)?;
/// let steps: Vec<SoFar<&str>> = parser.value().unwrap().read_so_far()?.unwrap();
/// let shown: Vec<_> = steps.iter().map(|step| (*step.value(), step.is_complete())).collect();
/// assert_eq!(shown, [("sand", true), ("pri", false)]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct SoFar<T> {
    value: T,
    complete: bool,
}

impl<T> SoFar<T> {
    /// The value as far as it has arrived.
    pub fn value(&self) -> &T {
        &self.value
    }

    /// Whether the value's last byte has arrived.
    pub fn is_complete(&self) -> bool {
        self.complete
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Complete<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(match Option::<Either<IgnoredAny, T>>::deserialize(deserializer)? {
            Some(Either::Finished(value)) => Some(value),
            _ => None,
        }))
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for SoFar<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match Either::deserialize(deserializer)? {
            Either::Open(value) => Self { value, complete: false },
            Either::Finished(value) => Self { value, complete: true },
        })
    }
}

enum Either<O, F> {
    Open(O),
    Finished(F),
}

/// How an open value lies in one of serde's buffers, where a wrapper is known to read it.
#[derive(Deserialize)]
#[serde(untagged)]
enum Buffered<O, F> {
    Open {
        #[serde(rename = "$jsofar::open")]
        labelled: (Label, O),
    },
    Finished(F),
}

struct Label;

impl<'de> Deserialize<'de> for Label {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let node = u32::deserialize(deserializer)?;
        witness::note(|reaction| reaction.label_read = Some(node));
        Ok(Self)
    }
}

impl<'de, O: Deserialize<'de>, F: Deserialize<'de>> Deserialize<'de> for Either<O, F> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(ASKS_IF_OPEN, EitherVisitor(PhantomData))
    }
}

struct EitherVisitor<O, F>(PhantomData<(O, F)>);

/// Our deserializer answers with a map for an open value, and with `Some` for a finished one.
impl<'de, O: Deserialize<'de>, F: Deserialize<'de>> Visitor<'de> for EitherVisitor<O, F> {
    type Value = Either<O, F>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut labelled: A) -> Result<Self::Value, A::Error> {
        let entry = labelled.next_entry::<IgnoredAny, (IgnoredAny, O)>()?;
        entry.map(|(_, (_, value))| Either::Open(value)).ok_or_else(|| de::Error::missing_field(ASKS_IF_OPEN))
    }

    fn visit_some<D: Deserializer<'de>>(self, finished: D) -> Result<Self::Value, D::Error> {
        F::deserialize(finished).map(Either::Finished)
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, other: D) -> Result<Self::Value, D::Error> {
        if !witness::note(|reaction| reaction.has_buffered_wrappers = true) {
            return self.visit_some(other);
        }
        Ok(match Buffered::deserialize(other)? {
            Buffered::Open { labelled: (Label, value) } => Either::Open(value),
            Buffered::Finished(value) => Either::Finished(value),
        })
    }
}

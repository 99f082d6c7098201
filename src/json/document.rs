//! Whole texts: an owned value, and the one-shot functions.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::error::Error;
use super::members::NARROW;
use super::parser::Parser;
use super::partial::Partial;
use super::tape::{Kind, NO_NODE, Node, NodeId, Tape};
use crate::options::Options;

/// A complete, owned JSON value that keeps its key order and its digits. Cloning is cheap.
///
/// Make one with `parse`, or from a `serde_json::Value` with `try_from`.
///
/// ```
/// let document: jsofar::Document = r#"{"z": 1.10, "a": 18446744073709551617}"#.parse()?;
/// assert_eq!(document.to_string(), r#"{"z":1.10,"a":18446744073709551617}"#);
/// # Ok::<(), jsofar::Error>(())
/// ```
#[derive(Clone)]
pub struct Document(Arc<Tape>);

impl Document {
    pub(crate) fn parse_with(text: &str, options: Options) -> Result<Self, Error> {
        let mut parser = Parser::with_options(options);
        parser.push(text)?;
        parser.into_document()
    }

    /// A finished object with copies of these members, whose keys must differ.
    pub(crate) fn object<'a>(members: impl Iterator<Item = (&'a str, Partial<'a>)>) -> Self {
        let mut tape = Tape::new();
        tape.push(Node::open(Kind::Object, NO_NODE, 0, 0));
        members.for_each(|(key, value)| copy(&mut tape, Some(key), value, &BTreeMap::new()));
        tape.close_container();
        Self::from_finished(tape)
    }

    /// A copy of a finished value, with other literals for some of its numbers.
    #[cfg(feature = "schema")]
    pub(crate) fn respelled(value: Partial<'_>, literals: &BTreeMap<NodeId, String>) -> Self {
        let mut tape = Tape::new();
        copy(&mut tape, None, value, literals);
        Self::from_finished(tape)
    }

    pub(super) fn from_finished(tape: Tape) -> Self {
        Self(Arc::new(tape))
    }

    /// The value.
    #[inline]
    pub fn value(&self) -> Partial<'_> {
        Partial { tape: &self.0, id: 0, limit: NO_NODE }
    }
}

fn copy(tape: &mut Tape, key: Option<&str>, value: Partial<'_>, literals: &BTreeMap<NodeId, String>) {
    let (parent, key_start) = (tape.open, tape.text_len());
    let siblings = tape.nodes.get_mut(parent as usize).map_or(0, |parent| {
        parent.len += 1;
        parent.len - 1
    });
    if let Some(key) = key {
        tape.text.push_str(key);
    }
    let node = Node::open(value.kind(), parent, key.map_or(siblings, |_| key_start), tape.text_len());
    tape.push(node);
    if key.is_some() && siblings >= NARROW {
        tape.index_newest_member();
    }
    if node.is_container() {
        value.elements().for_each(|element| copy(tape, None, element, literals));
        value.entries().for_each(|(key, member)| copy(tape, Some(key), member, literals));
        return tape.close_container();
    }
    let literal = literals.get(&value.id);
    tape.nodes[tape.open as usize].len = literal.map_or(value.node().len, |literal| literal.len() as u32);
    tape.text.push_str(literal.map_or(value.tape.scalar_text(value.id), String::as_str));
    tape.close_scalar();
}

impl FromStr for Document {
    type Err = Error;

    /// Strict, with the highest limits that [`Options`] allows.
    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse_with(text, Options::widest())
    }
}

impl TryFrom<&Value> for Document {
    type Error = Error;

    /// Fails only beyond the highest limits that [`Options`] allows, or the range of `f64`.
    fn try_from(value: &Value) -> Result<Self, Error> {
        value.to_string().parse()
    }
}

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value().fmt(f)
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Document({self})")
    }
}

impl Serialize for Document {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.value().serialize(serializer)
    }
}

/// All that is certain in a prefix of a call's arguments; `{}` while nothing is.
///
/// Each call reads the whole prefix, so prefer a [`Parser`] in a loop. The result is for showing,
/// never for running: only [`Parser::finish`] says that a text is whole.
///
/// ```
/// use serde_json::json;
///
/// assert_eq!(jsofar::parse_partial("")?, json!({}));
/// assert_eq!(jsofar::parse_partial(r#"{"task": "wri"#)?, json!({"task": "wri"}));
/// # Ok::<(), jsofar::Error>(())
/// ```
///
/// # Errors
///
/// When no valid JSON text starts with `prefix`, or it is over a default limit.
pub fn parse_partial(prefix: &str) -> Result<Value, Error> {
    let mut parser = Parser::new();
    parser.push(prefix)?;
    Ok(parser.value().unwrap_or_else(Partial::placeholder).to_value())
}

//! Arguments whose paths did not come in document order, held as a tree until the call closes.

use std::collections::HashMap;
use std::fmt;

use super::escaped;
use super::json_path::Selector;
use crate::json::{Kind, Partial};

#[derive(Clone, Debug, Default)]
pub(super) enum Tree {
    #[default]
    Unset,
    Literal(String),
    /// Escaped, without its quotes.
    Text(String),
    Array(Vec<Tree>),
    Object(Vec<(String, Tree)>, HashMap<String, usize>),
}

impl From<Partial<'_>> for Tree {
    fn from(value: Partial<'_>) -> Self {
        match value.kind() {
            Kind::String => Self::Text(escaped(value.as_str().unwrap_or_default())),
            Kind::Array => Self::Array(value.elements().map(Self::from).collect()),
            Kind::Object => Self::Object(
                value.entries().map(|(key, member)| (key.to_owned(), member.into())).collect(),
                value.entries().enumerate().map(|(position, (key, _))| (key.to_owned(), position)).collect(),
            ),
            _ => Self::Literal(value.to_string()),
        }
    }
}

impl Tree {
    /// Sets a literal or appends to a string, and says whether that fits what is there.
    pub fn set(&mut self, path: &[Selector], is_string: bool, value: &str) -> bool {
        let Some(leaf) = path.iter().try_fold(self, Self::child) else { return false };
        match leaf {
            Self::Unset if is_string => *leaf = Self::Text(value.to_owned()),
            Self::Unset => *leaf = Self::Literal(value.to_owned()),
            Self::Text(text) if is_string => text.push_str(value),
            Self::Literal(held) => return !is_string && held == value,
            _ => return false,
        }
        true
    }

    fn child(&mut self, step: &Selector) -> Option<&mut Self> {
        match (&*self, step) {
            (Self::Unset, Selector::Key(_)) => *self = Self::Object(Vec::new(), HashMap::new()),
            (Self::Unset, Selector::Index(_)) => *self = Self::Array(Vec::new()),
            _ => {}
        }
        match (self, step) {
            (Self::Array(elements), &Selector::Index(index)) => {
                if index == elements.len() {
                    elements.push(Self::Unset);
                }
                elements.get_mut(index)
            }
            (Self::Object(members, positions), Selector::Key(key)) => {
                let position = *positions.entry(key.clone()).or_insert(members.len());
                if position == members.len() {
                    members.push((key.clone(), Self::Unset));
                }
                Some(&mut members[position].1)
            }
            _ => None,
        }
    }
}

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |position: usize| if position == 0 { "" } else { "," };
        match self {
            Self::Unset => Ok(()),
            Self::Literal(literal) => f.write_str(literal),
            Self::Text(text) => write!(f, "\"{text}\""),
            Self::Array(elements) => {
                f.write_str("[")?;
                elements
                    .iter()
                    .enumerate()
                    .try_for_each(|(position, element)| write!(f, "{}{element}", comma(position)))?;
                f.write_str("]")
            }
            Self::Object(members, _) => {
                f.write_str("{")?;
                for (position, (key, member)) in members.iter().enumerate() {
                    write!(f, "{}\"{}\":{member}", comma(position), escaped(key))?;
                }
                f.write_str("}")
            }
        }
    }
}

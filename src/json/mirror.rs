//! An owned `serde_json::Value`, kept current in place.

use serde_json::Value;

use super::changes::Mark;
use super::parser::Parser;
use super::partial::Partial;
use super::path::Path;
use super::tape::{NO_NODE, NodeId};

/// Keeps a [`serde_json::Value`] equal to a growing value.
///
/// An update costs what arrived since the last one, plus the length of the open path. Given another
/// parser, or a clone, it starts over.
///
/// ```
/// let (mut parser, mut mirror) = (jsofar::Parser::new(), jsofar::Mirror::new());
/// parser.push(r#"{"task": "wri"#)?;
/// assert_eq!(mirror.update(&parser), Some(&serde_json::json!({"task": "wri"})));
/// # Ok::<(), jsofar::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Mirror {
    held: Option<(Value, Mark)>,
    /// The nodes below the root that were open at the mark, outermost first.
    open_path: smallvec::SmallVec<[NodeId; 8]>,
}

impl Mirror {
    /// A mirror that holds nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Catches up with the parser's value.
    #[inline]
    pub fn update(&mut self, parser: &Parser) -> Option<&Value> {
        match parser.value() {
            Some(value) => Some(self.follow(value)),
            None => {
                self.held = None;
                None
            }
        }
    }

    /// Catches up with any value, such as one field or one key of predicted state.
    pub fn follow(&mut self, source: Partial<'_>) -> &Value {
        let now = source.mark();
        let since = self.held.as_ref().and_then(|(_, mark)| source.own(*mark));
        if since.is_none() {
            self.held = None;
        }
        let (value, mark) = self.held.get_or_insert_with(|| (source.to_value(), now));
        if let Some(since) = since.filter(|since| *since != now && since.open != NO_NODE) {
            catch_up(value, source, &self.open_path, since.nodes);
        }
        if now.open != NO_NODE && since.is_none_or(|since| since.open != now.open) {
            self.open_path = Path::new(source.tape, source.id, now.open).nodes();
        }
        *mark = now;
        value
    }

    /// The value at the last update.
    pub fn value(&self) -> Option<&Value> {
        self.held.as_ref().map(|(value, _)| value)
    }

    /// Gives up the value at the last update.
    pub fn into_value(self) -> Option<Value> {
        self.held.map(|(value, _)| value)
    }
}

fn catch_up(value: &mut Value, source: Partial<'_>, open_path: &[NodeId], first_new: NodeId) {
    let tape = source.tape;
    let open_child = open_path.split_first();
    let first_new_child = open_child.map_or(first_new, |(&child, _)| tape.after(child));
    match value {
        Value::String(text) => text.push_str(&tape.scalar_text(source.id)[text.len()..]),
        Value::Array(elements) => {
            if let Some((&child, rest)) = open_child
                && let Some(element) = elements.last_mut()
            {
                catch_up(element, source.with_id(child), rest, first_new);
            }
            for child in tape.siblings(first_new_child, source.end()) {
                elements.push(source.with_id(child).to_value());
            }
        }
        Value::Object(members) => {
            if let Some((&child, rest)) = open_child
                && let Some(member) = members.get_mut(tape.key(child))
            {
                catch_up(member, source.with_id(child), rest, first_new);
            }
            for child in tape.siblings(first_new_child, source.end()) {
                members.insert(tape.key(child).to_owned(), source.with_id(child).to_value());
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

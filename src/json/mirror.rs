//! An owned `serde_json::Value`, kept current in place.

use serde_json::Value;

use super::changes::Mark;
use super::parser::{Parser, push_piece};
use super::partial::Partial;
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
    open_path: OpenPath,
}

/// The nodes below the root down to an open one. It is the same for many deltas in a row.
#[derive(Clone, Debug, Default)]
struct OpenPath(Vec<NodeId>);

impl OpenPath {
    #[inline]
    fn to(&mut self, root: Partial<'_>, open: NodeId) -> &[NodeId] {
        if self.0.last().copied().unwrap_or(root.id) != open {
            self.0.clear();
            self.0.extend(
                std::iter::successors(Some(open), |&id| Some(root.tape.node(id).parent()))
                    .take_while(|&id| id != root.id),
            );
            self.0.reverse();
        }
        &self.0
    }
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
    #[inline]
    pub fn follow(&mut self, source: Partial<'_>) -> &Value {
        match &mut self.held {
            Some((value, mark)) => {
                match source.own(std::mem::replace(mark, source.mark())) {
                    Some(since) if since.nodes != mark.nodes => {
                        catch_up(value, source, self.open_path.to(source, since.open), since.nodes)
                    }
                    Some(since) => extend_string(value, source, since, &mut self.open_path),
                    None => (*value, self.open_path) = (source.to_value(), OpenPath::default()),
                }
                value
            }
            vacant => {
                self.open_path = OpenPath::default();
                &vacant.insert((source.to_value(), source.mark())).0
            }
        }
    }
}

/// No value has appeared, so only the string that was open can have changed.
#[inline]
fn extend_string(mut value: &mut Value, source: Partial<'_>, since: Mark, open_path: &mut OpenPath) {
    let text = if since.open == NO_NODE { None } else { source.with_id(since.open).as_str() };
    let Some(piece) =
        text.and_then(|text| text.get(since.string_len as usize..)).filter(|piece| !piece.is_empty())
    else {
        return;
    };
    for &child in open_path.to(source, since.open) {
        let next = match value {
            Value::Array(elements) => elements.last_mut(),
            Value::Object(members) => members.get_mut(source.tape.key(child)),
            _ => None,
        };
        let Some(next) = next else { return };
        value = next;
    }
    if let Value::String(text) = value {
        push_piece(text, piece);
    }
}

/// Room for a short string to finish in, so that it is not moved at every delta.
const OPEN_STRING_ROOM: usize = 48;

fn new_child(child: Partial<'_>) -> Value {
    let Some(so_far) = child.as_str().filter(|_| !child.is_complete()) else { return child.to_value() };
    let mut text = String::with_capacity(so_far.len() + OPEN_STRING_ROOM);
    push_piece(&mut text, so_far);
    Value::String(text)
}

fn catch_up(value: &mut Value, source: Partial<'_>, open_path: &[NodeId], first_new: NodeId) {
    let tape = source.tape;
    let open_child = open_path.split_first();
    let first_new_child = open_child.map_or(first_new, |(&child, _)| tape.after(child));
    match value {
        Value::String(text) => push_piece(text, &tape.scalar_text(source.id)[text.len()..]),
        Value::Array(elements) => {
            if let Some((&child, rest)) = open_child
                && let Some(element) = elements.last_mut()
            {
                catch_up(element, source.with_id(child), rest, first_new);
            }
            for child in tape.siblings(first_new_child, source.end()) {
                elements.push(new_child(source.with_id(child)));
            }
        }
        Value::Object(members) => {
            if let Some((&child, rest)) = open_child
                && let Some(member) = members.get_mut(tape.key(child))
            {
                catch_up(member, source.with_id(child), rest, first_new);
            }
            for child in tape.siblings(first_new_child, source.end()) {
                members.insert(tape.key(child).to_owned(), new_child(source.with_id(child)));
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

//! Whether one value is a prefix of another.

use serde_json::Value;

use super::changes::Mark;
use super::error::Printable;
use super::partial::Partial;
use super::path::push_pointer_key;
use super::tape::Kind;

/// The first place where a value fails to be a prefix of another.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the later value does not continue the earlier one at \"{}\"", Printable(.pointer))]
pub struct NotAPrefix {
    pointer: String,
}

impl NotAPrefix {
    /// The JSON Pointer of the difference; empty for the root.
    pub fn pointer(&self) -> &str {
        &self.pointer
    }
}

/// Checks that `later` takes back nothing of `earlier`, at the cost of `earlier`'s size.
///
/// A string may grow, an object may gain keys and its values may grow, and an array may grow at its
/// last element and after it. Numbers, booleans and null must be equal.
///
/// ```
/// use serde_json::json;
///
/// assert!(jsofar::check_prefix(&json!({"a": ["x"]}), &json!({"a": ["xy", "z"]})).is_ok());
/// let error = jsofar::check_prefix(&json!({"a": [12]}), &json!({"a": [125]})).unwrap_err();
/// assert_eq!(error.pointer(), "/a/0");
/// ```
///
/// # Errors
///
/// With the first path that differs.
pub fn check_prefix(earlier: &Value, later: &Value) -> Result<(), NotAPrefix> {
    difference(earlier, later, true).map_or(Ok(()), |pointer| Err(NotAPrefix { pointer }))
}

fn difference(earlier: &Value, later: &Value, may_grow: bool) -> Option<String> {
    let under = |key: &str, rest: String| {
        let mut pointer = String::new();
        push_pointer_key(&mut pointer, key);
        pointer + &rest
    };
    match (earlier, later) {
        (Value::String(earlier), Value::String(later)) if may_grow => {
            (!later.starts_with(earlier)).then(String::new)
        }
        (Value::Array(earlier), Value::Array(later)) => earlier
            .iter()
            .enumerate()
            .find_map(|(index, element)| {
                let may_grow = may_grow && index + 1 == earlier.len();
                let rest =
                    later.get(index).map_or(Some(String::new()), |to| difference(element, to, may_grow));
                rest.map(|rest| format!("/{index}{rest}"))
            })
            .or_else(|| (!may_grow && later.len() > earlier.len()).then(|| format!("/{}", earlier.len()))),
        (Value::Object(earlier), Value::Object(later)) => earlier
            .iter()
            .find_map(|(key, member)| {
                let rest = later.get(key).map_or(Some(String::new()), |to| difference(member, to, may_grow));
                rest.map(|rest| under(key, rest))
            })
            .or_else(|| {
                let gained = later.keys().take_while(|_| !may_grow).find(|key| !earlier.contains_key(*key));
                gained.map(|key| under(key, String::new()))
            }),
        _ => (earlier != later).then(String::new),
    }
}

fn is_same_scalar(a: Partial<'_>, b: Partial<'_>) -> bool {
    // Beyond this many digits, two different numbers can round to one float.
    const EXACT_DIGITS: usize = 15;
    match (a.as_number_str(), b.as_number_str()) {
        (Some(x), Some(y)) => {
            x == y || (x.len().max(y.len()) <= EXACT_DIGITS && a.to_number() == b.to_number())
        }
        _ => a.kind() == b.kind() && a.as_bool() == b.as_bool(),
    }
}

/// The pointer of the first thing that `root` had shown by `mark` and that `last` takes back.
///
/// The tape still holds every value that it ever showed, even one that a repeated key replaced, so
/// one pass over it covers all earlier moments.
pub(crate) fn first_taken_back(root: Partial<'_>, mark: Mark, last: Partial<'_>) -> Option<String> {
    let culprit = taken_back(root, root.own(mark)?, last, true)?;
    Some(root.path_to(culprit).to_string())
}

fn taken_back<'a>(shown: Partial<'a>, mark: Mark, last: Partial<'_>, may_grow: bool) -> Option<Partial<'a>> {
    let tape = shown.tape;
    let end = shown.end().min(mark.nodes);
    let mut children = tape.siblings(shown.id + 1, end).map(|child| shown.with_id(child));
    match shown.kind() {
        Kind::String => {
            let text = tape.scalar_text(shown.id);
            let text = if shown.id == mark.open { &text[..mark.string_len as usize] } else { text };
            let holds = last
                .as_str()
                .is_some_and(|last| if may_grow { last.starts_with(text) } else { last == text });
            (!holds).then_some(shown)
        }
        kind @ (Kind::Array | Kind::Object) if kind == last.kind() => {
            let mut elements = last.elements();
            let culprit = children.find_map(|child| {
                let (counterpart, may_grow) = match kind {
                    Kind::Array => (elements.next(), may_grow && child.end() >= end),
                    _ => (last.get(tape.key(child.id)), may_grow),
                };
                counterpart.map_or(Some(child), |counterpart| taken_back(child, mark, counterpart, may_grow))
            });
            culprit.or((!may_grow && last.len() != shown.len()).then_some(shown))
        }
        _ => (!is_same_scalar(shown, last)).then_some(shown),
    }
}

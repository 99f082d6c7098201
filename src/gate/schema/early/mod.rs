//! Early verdicts. A schema is compiled into `shape`s, and a `walk` follows a growing value through
//! those that it may still have.

mod compile;
mod explain;
mod fast_path;
mod shape;
mod walk;

use std::sync::Arc;

pub(super) use compile::Rules;

use crate::gate::Issue;
use crate::json::{Milestone, Parser};
use walk::{Position, Walk};

/// Reports a violation of a [`Schema`](crate::Schema) at the delta that makes it certain.
///
/// It never raises a false alarm: where it is unsure it says nothing, so a final
/// [`check`](crate::Schema::check) is still needed. It is silent under
/// [`DuplicateKeys::Last`](crate::DuplicateKeys::Last), and starts over if given another parser.
///
/// | violation | certain at |
/// | --- | --- |
/// | a wrong type | the value's first byte |
/// | `enum`, `const` | the first character that no member continues |
/// | `maxLength` | the first character too many |
/// | `maxItems` | the comma before one element too many |
/// | a forbidden key, `maxProperties` | the key's closing quote |
/// | `required`, `minLength`, `minItems`, `minProperties` | the value's end |
/// | numeric bounds, a fraction for `integer` | the number's end |
///
/// It follows `properties`, `additionalProperties`, `items`, `prefixItems`, local `$ref`, `allOf`, `anyOf` and
/// `oneOf`. These wait for the final check:
///
/// - other keywords, such as `pattern` and `not`;
/// - references by anchor, and anything under a nested `$id`;
/// - a value with more than 64 live alternatives;
/// - in a call, an empty root object, a root string or a root `null`, since each may be a provider's quirk.
#[derive(Clone, Debug)]
pub struct SchemaWatch {
    rules: Arc<Rules>,
    walk: Walk,
    seen: Milestone,
    /// The events that cannot bring a verdict. Most deltas hold no other, and so cost one comparison.
    ignored_events: u64,
    /// The parser's decoded length beyond which the open string needs another look.
    recheck_after: usize,
    verdict: Option<Box<Issue>>,
}

impl SchemaWatch {
    pub(super) fn new(rules: Arc<Rules>) -> Self {
        Self {
            rules,
            walk: Walk::default(),
            seen: Milestone::default(),
            ignored_events: 0,
            recheck_after: 0,
            verdict: None,
        }
    }

    /// Catches up with the parser, at the cost of what is new, and returns the first violation.
    #[inline]
    pub fn update(&mut self, parser: &Parser) -> Option<&Issue> {
        let now = parser.milestone();
        if self.seen.differs_from(now, self.ignored_events) | (parser.decoded_len() > self.recheck_after) {
            self.advance(parser, now);
        }
        self.verdict.as_deref()
    }

    fn advance(&mut self, parser: &Parser, now: Milestone) {
        if !std::mem::replace(&mut self.seen, now).is_of_the_same_text_as(now) {
            (self.walk, self.verdict) = (Walk::default(), None);
        }
        (self.ignored_events, self.recheck_after) = (u64::MAX, usize::MAX);
        if self.verdict.is_some() || parser.lets_keys_repeat() {
            return;
        }
        match self.walk.advance(&self.rules, parser) {
            Ok(Position::InScalar { safe_bytes }) => {
                (self.ignored_events, self.recheck_after) =
                    (0, parser.decoded_len().saturating_add(safe_bytes))
            }
            Ok(Position::InString { safe_bytes }) => {
                (self.ignored_events, self.recheck_after) =
                    (Milestone::SCALAR_ENDED, parser.decoded_len().saturating_add(safe_bytes))
            }
            Ok(Position::BetweenValues { ignored_events }) => {
                self.ignored_events = ignored_events | Milestone::SCALAR_ENDED
            }
            Err(verdict) => self.verdict = Some(verdict),
        }
    }
}

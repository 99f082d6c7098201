//! The paths whose values a client must not see until they have ended.

use crate::json::{Partial, Segment, pointer_tokens};
use crate::predict::{KeyUpdate, State};

#[derive(Clone, Debug, Default)]
pub(in crate::ui) struct WholePaths(Vec<Vec<String>>);

impl WholePaths {
    pub fn add(&mut self, pattern: &str) {
        let pointer = format!("/{}", pattern.strip_prefix('/').unwrap_or(pattern));
        if let Some(tokens) = pointer_tokens(&pointer) {
            self.0.push(tokens.map(String::from).collect());
        }
    }

    /// What may be sent of a key's value.
    #[inline]
    pub fn view<'a>(&self, key: KeyUpdate<'a>) -> Option<Partial<'a>> {
        if self.0.is_empty() { key.value() } else { self.hide(key.key(), key.value()?) }
    }

    pub fn entries<'a>(&self, state: State<'a>) -> impl Iterator<Item = (&'a str, Partial<'a>)> {
        state.entries().filter_map(|(key, value)| Some((key, self.hide(key, value)?)))
    }

    fn hide<'a>(&self, key: &str, root: Partial<'a>) -> Option<Partial<'a>> {
        let matches = |open: Partial<'_>, token: &String| match root.path_to(open).last() {
            _ if token == "*" => true,
            None => token == key,
            Some(Segment::Key(name)) => token == name,
            Some(Segment::Index(index)) => token.parse() == Ok(index),
        };
        let depth_of = |pattern: &Vec<String>| {
            let matched = root.open_values().zip(pattern).take_while(|&(open, token)| matches(open, token));
            (matched.count() == pattern.len()).then(|| pattern.len() - 1)
        };
        let outermost =
            self.0.iter().filter_map(depth_of).min().and_then(|depth| root.open_values().nth(depth));
        outermost.map_or(Some(root), |open| root.without(open))
    }
}

//! A response in the provider's own divisions, its blocks, items or parts, to be sent back.
//!
//! Steps cannot serve for that: they join neighbouring texts, and leave out what a UI has no use for.

use std::collections::BTreeMap;

use crate::json::{Raw, RawObject, push_piece};
use crate::stream::payload::Label;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::stream) enum Content {
    /// Nothing but the provider's own JSON.
    #[default]
    Opaque,
    Text,
    Thinking,
    /// The call, or the item for the client, at this step.
    Step(usize),
}

#[derive(Clone, Debug, Default)]
pub(in crate::stream) struct Part {
    pub content: Content,
    /// What the provider sent for the whole part; empty if it sent nothing.
    pub json: String,
    /// Whether `json` is its final form, with all of its prose.
    pub has_ended: bool,
    /// The provider does not take it back.
    pub is_void: bool,
    pub is_commentary: bool,
    pub prose: String,
    pub signature: String,
    pub position: Option<usize>,
    /// JSON values, each followed by a line feed.
    additions: String,
}

impl Part {
    pub fn new(content: Content, prose: String) -> Self {
        Self { content, prose, ..Self::default() }
    }

    pub fn object(&self) -> RawObject {
        RawObject::parse(&self.json)
    }

    pub fn additions(&self) -> impl Iterator<Item = &str> {
        self.additions.lines()
    }

    pub fn raw_additions(&self) -> impl Iterator<Item = Raw> {
        self.additions().filter_map(|json| serde_json::from_str(json).ok())
    }

    pub fn add(&mut self, json: &str) {
        self.additions.extend([&on_one_line(json), "\n"]);
    }

    /// A final form stands, and makes the prose so far needless.
    pub fn set_json(&mut self, json: &str, has_ended: bool) {
        if !self.has_ended {
            (self.json, self.has_ended) = (on_one_line(json), has_ended);
            self.prose = if has_ended { String::new() } else { std::mem::take(&mut self.prose) };
        }
    }
}

/// No JSON string holds a raw line break.
pub(in crate::stream) fn on_one_line(json: &str) -> String {
    json.replace(['\n', '\r'], "")
}

#[derive(Clone, Debug, Default)]
pub(in crate::stream) struct Parts {
    list: Vec<Part>,
    by_label: BTreeMap<Label, usize>,
    current: usize,
}

impl Parts {
    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn move_to(&mut self, label: Label) {
        self.current = *self.by_label.entry(label).or_insert(self.list.len());
        self.current_mut();
    }

    #[inline]
    pub fn current_mut(&mut self) -> &mut Part {
        if self.current == self.list.len() {
            self.list.push(Part::default());
        }
        &mut self.list[self.current]
    }

    /// The current part, or a new one if that holds something else.
    #[inline]
    pub fn holding(&mut self, content: Content) -> &mut Part {
        if ![Content::Opaque, content].contains(&self.current_mut().content) {
            self.current = self.list.len();
        }
        let part = self.current_mut();
        part.content = content;
        part
    }

    #[inline]
    pub fn add_prose(&mut self, content: Content, text: &str) {
        let part = self.holding(content);
        if !part.has_ended {
            push_piece(&mut part.prose, text);
        }
    }

    /// In a stream that was joined midway, the final list has parts before those that streamed.
    pub fn in_order(&self) -> Vec<&Part> {
        by_position(self.list.iter().map(|part| part.position)).map(|place| &self.list[place]).collect()
    }
}

/// The places of items, in the provider's order. One without a position stays behind the one before it.
pub(in crate::stream) fn by_position(
    positions: impl Iterator<Item = Option<usize>>,
) -> impl Iterator<Item = usize> {
    let inherit = |last: &mut Option<usize>, own: Option<usize>| {
        *last = own.or(*last);
        Some(*last)
    };
    let mut order: Vec<(Option<usize>, usize)> = positions.scan(None, inherit).zip(0..).collect();
    order.sort_unstable();
    order.into_iter().map(|(_, place)| place)
}

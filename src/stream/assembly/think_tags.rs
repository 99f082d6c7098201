//! Telling thinking from text where a server leaves both in the text, with tags between them.

use super::answer::Scanner;

const TAGS: [(&str, &str); 3] =
    [("<think>", "</think>"), ("<thinking>", "</thinking>"), ("<thought>", "</thought>")];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Split<'a> {
    Text(&'a str),
    Thinking(&'a str),
    /// A block in the middle of the text. It stays text, and holds no answer.
    Aside(&'a str),
    /// A closing tag that nothing opened, so all the text before it was thinking.
    LoneClose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Place {
    /// After this much white space, an opening tag may still come.
    Start(usize),
    Block {
        closing: &'static str,
        is_leading: bool,
    },
    Text,
}

#[derive(Clone, Debug)]
pub(super) struct ThinkTags {
    place: Place,
    /// Text that may be the start of a tag.
    held: String,
    /// A tag in a JSON string is part of that string.
    scanner: Scanner,
}

impl Default for ThinkTags {
    fn default() -> Self {
        Self { place: Place::Start(0), held: String::new(), scanner: Scanner::default() }
    }
}

impl ThinkTags {
    pub fn split(&mut self, text: &str, found: &mut impl FnMut(Split<'_>)) {
        let mut held = std::mem::take(&mut self.held) + text;
        let mut used = 0;
        while let Some(more) = self.take(&held[used..], found) {
            used += more;
        }
        held.drain(..used);
        self.held = held;
    }

    /// How much of `rest` has been dealt with; `None` if that depends on what follows.
    fn take(&mut self, rest: &str, found: &mut impl FnMut(Split<'_>)) -> Option<usize> {
        let opened = |text: &str| TAGS.into_iter().find(|(opening, _)| text.starts_with(opening));
        match self.place {
            _ if rest.is_empty() => None,
            Place::Start(spaces) => {
                let text = rest[spaces..].trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
                let spaces = rest.len() - text.len();
                if let Some((opening, closing)) = opened(text) {
                    self.place = Place::Block { closing, is_leading: true };
                    return Some(spaces + opening.len());
                }
                let may_open = TAGS.iter().any(|(opening, _)| opening.starts_with(text));
                self.place = if may_open { Place::Start(spaces) } else { Place::Text };
                (!may_open).then_some(0)
            }
            Place::Block { closing, is_leading } if rest.starts_with(closing) => {
                self.place = Place::Text;
                found(Split::Aside(if is_leading { "" } else { closing }));
                Some(closing.len())
            }
            Place::Block { closing, .. } if closing.starts_with(rest) => None,
            Place::Text if rest.starts_with('<') && !self.scanner.is_in_a_string() => {
                if let Some((_, closing)) = opened(rest) {
                    self.place = Place::Block { closing, is_leading: false };
                    return Some(0);
                }
                if let Some((_, closing)) = TAGS.iter().find(|(_, closing)| rest.starts_with(closing)) {
                    self.scanner = Scanner::default();
                    found(Split::LoneClose);
                    return Some(closing.len());
                }
                let may_be_a_tag =
                    TAGS.iter().any(|tags| tags.0.starts_with(rest) || tags.1.starts_with(rest));
                (!may_be_a_tag).then(|| self.pass_on_up_to_a_tag(rest, found))
            }
            _ => Some(self.pass_on_up_to_a_tag(rest, found)),
        }
    }

    fn pass_on_up_to_a_tag(&mut self, rest: &str, found: &mut impl FnMut(Split<'_>)) -> usize {
        let end = memchr::memchr(b'<', &rest.as_bytes()[1..]).map_or(rest.len(), |at| at + 1);
        self.pass_on(&rest[..end], found);
        end
    }

    fn pass_on(&mut self, text: &str, found: &mut impl FnMut(Split<'_>)) {
        match self.place {
            Place::Block { is_leading: true, .. } => found(Split::Thinking(text)),
            Place::Block { .. } => found(Split::Aside(text)),
            Place::Start(_) | Place::Text => {
                self.place = Place::Text;
                self.scanner.scan(text, false, &mut |_| {});
                found(Split::Text(text));
            }
        }
    }

    /// Something else has come, so what was held back is no tag.
    pub fn flush(&mut self, found: &mut impl FnMut(Split<'_>)) {
        if !self.held.is_empty() {
            let held = std::mem::take(&mut self.held);
            self.pass_on(&held, found);
        }
    }
}

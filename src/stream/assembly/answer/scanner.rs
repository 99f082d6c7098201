//! Telling a JSON value from the prose and the code fences around it, a piece at a time.

const FENCE_TICKS: usize = 3;
/// Enough of a fence's language to tell it from JSON.
const LANGUAGE_CHARS: usize = 8;

/// What the text holds next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Found<'a> {
    /// A value may begin here. Unless it `is_fenced`, it may yet prove to be prose.
    Start {
        is_fenced: bool,
    },
    Json(&'a str),
    ClosingFence,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
enum Place {
    /// Only white space has come.
    #[default]
    Start,
    /// The text begins with `[`, as an array or a Markdown link does.
    Bracket,
    Prose {
        starts_a_line: bool,
    },
    Ticks {
        count: usize,
        after: Within,
    },
    Language {
        name: String,
        starts_a_line: bool,
    },
    Json {
        is_fenced: bool,
    },
    String {
        is_fenced: bool,
        is_escaped: bool,
    },
    /// In a fence of another language.
    Code,
}

/// What a run of backticks interrupts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Within {
    Prose { starts_a_line: bool },
    JsonFence,
    Code,
}

#[derive(Debug, Default)]
pub(super) struct Scanner {
    place: Place,
}

impl Scanner {
    /// With `strings_span_lines`, a raw line break does not end a string.
    pub fn scan(&mut self, text: &str, strings_span_lines: bool, found: &mut impl FnMut(Found<'_>)) {
        let mut json_from = None;
        for (at, c) in text.char_indices() {
            // A bare value must be all of the text, so a backtick after it goes to the parser too.
            let end = at + usize::from(c == '`' && self.place == Place::Json { is_fenced: false });
            while !self.take(c, strings_span_lines, found) {}
            match (matches!(self.place, Place::Json { .. } | Place::String { .. }), json_from) {
                (true, None) => json_from = Some(at),
                (true, Some(_)) => {}
                (false, _) => {
                    let json = &text[json_from.take().unwrap_or(at)..end];
                    if !json.is_empty() {
                        found(Found::Json(json));
                    }
                }
            }
        }
        if let Some(from) = json_from {
            found(Found::Json(&text[from..]));
        }
    }

    /// Says whether `c` was used up, or is to be read again in the new place.
    #[inline]
    fn take(&mut self, c: char, strings_span_lines: bool, found: &mut impl FnMut(Found<'_>)) -> bool {
        let mut start = |is_fenced| {
            found(Found::Start { is_fenced });
            Place::Json { is_fenced }
        };
        let prose = Place::Prose { starts_a_line: false };
        let (next, is_used) = match (&mut self.place, c) {
            (&mut Place::String { is_fenced, is_escaped }, _) => match c {
                '"' if !is_escaped => (Place::Json { is_fenced }, true),
                '\n' if !strings_span_lines => (Place::Json { is_fenced }, true),
                _ => (Place::String { is_fenced, is_escaped: c == '\\' && !is_escaped }, true),
            },
            (&mut Place::Json { is_fenced }, '"') => (Place::String { is_fenced, is_escaped: false }, true),
            (Place::Json { is_fenced: true }, '`') => {
                (Place::Ticks { count: 1, after: Within::JsonFence }, true)
            }
            (Place::Json { .. }, '`') => {
                (Place::Ticks { count: 1, after: Within::Prose { starts_a_line: true } }, true)
            }
            (Place::Json { .. }, _) => return true,
            (Place::Start | Place::Bracket, ' ' | '\t' | '\r' | '\n' | '\u{feff}') => return true,
            (Place::Start, '{') => (start(false), false),
            (Place::Start, '[') => (Place::Bracket, true),
            (Place::Start, _) => (Place::Prose { starts_a_line: true }, false),
            (Place::Bracket, '{' | '[' | ']' | '"' | '-' | '0'..='9') => {
                let json = start(false);
                found(Found::Json("["));
                (json, false)
            }
            (Place::Bracket, _) => (prose, false),
            (&mut Place::Prose { starts_a_line }, _) => match c {
                '`' => (Place::Ticks { count: 1, after: Within::Prose { starts_a_line } }, true),
                _ => {
                    (Place::Prose { starts_a_line: c == '\n' || (starts_a_line && c.is_whitespace()) }, true)
                }
            },
            (Place::Code, '`') => (Place::Ticks { count: 1, after: Within::Code }, true),
            (Place::Code, _) => return true,
            (&mut Place::Ticks { count, after }, _) => match (c, count >= FENCE_TICKS, after) {
                ('`', ..) => {
                    if count + 1 == FENCE_TICKS && after == Within::JsonFence {
                        found(Found::ClosingFence);
                    }
                    (Place::Ticks { count: count + 1, after }, true)
                }
                (_, true, Within::Prose { starts_a_line }) => {
                    (Place::Language { name: String::new(), starts_a_line }, false)
                }
                (_, true, _) | (_, false, Within::Prose { .. }) => (prose, false),
                (_, false, Within::Code) => (Place::Code, false),
                (_, false, Within::JsonFence) => {
                    found(Found::Json("`"));
                    (Place::Code, false)
                }
            },
            (Place::Language { name, .. }, _) if c.is_ascii_alphanumeric() => {
                name.extend((name.len() < LANGUAGE_CHARS).then(|| c.to_ascii_lowercase()));
                return true;
            }
            (Place::Language { name, starts_a_line }, _) => match (name.as_str(), c) {
                ("", ' ') if *starts_a_line => return true,
                ("", '\r' | '\n' | '{' | '[') | ("json" | "jsonc" | "json5", _) => (start(true), false),
                // Prose may speak of a fence without opening one.
                ("", _) if !*starts_a_line => (prose, false),
                _ => (Place::Code, false),
            },
        };
        self.place = next;
        is_used
    }
}

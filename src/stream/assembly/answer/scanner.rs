//! Telling a JSON value from the prose and the code fences around it, a piece at a time.

const FENCE_TICKS: usize = 3;
/// Enough of a fence's language to tell it from JSON.
const LANGUAGE_CHARS: usize = 8;
const LITERALS: [&str; 3] = ["[true", "[false", "[null"];

/// What the text holds next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::stream::assembly) enum Found<'a> {
    /// The text begins as an object or an array does, though it may yet prove to be prose.
    LeadingValue,
    OpeningFence,
    /// An object or an array begins in the prose.
    LooseValue(Loose),
    Json(&'a str),
    ClosingFence,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::stream::assembly) struct Loose {
    pub starts_a_line: bool,
    /// It cannot be a citation such as `[1]`.
    pub is_plainly_json: bool,
    /// A bracket is open around it, so it may be part of a malformed value.
    pub is_in_brackets: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Leading,
    Fenced,
    Loose,
    /// The text begins with a string, which only its end can tell from a quotation.
    Quoted,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
enum Place {
    /// Only white space has come.
    #[default]
    Start,
    /// The text begins with `[`, as an array or a Markdown link does.
    LeadingBracket,
    /// After a bracket in the prose, with what has come since, but for white space.
    Bracket {
        seen: String,
        starts_a_line: bool,
    },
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
    Json(Form),
    String {
        form: Form,
        is_escaped: bool,
    },
    /// Only white space has followed a loose value.
    AfterValue {
        starts_a_line: bool,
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

#[derive(Clone, Debug, Default)]
pub(in crate::stream::assembly) struct Scanner {
    place: Place,
    previous: char,
    /// The open brackets of the prose, and those of the loose value.
    open_in_prose: usize,
    open_in_value: usize,
}

impl Scanner {
    pub fn is_in_a_string(&self) -> bool {
        matches!(self.place, Place::String { .. })
    }

    pub fn ends_with_a_loose_value(&self) -> bool {
        self.form() == Some(Form::Loose)
    }

    fn form(&self) -> Option<Form> {
        match self.place {
            Place::Json(form) | Place::String { form, .. } => Some(form).filter(|&form| form != Form::Quoted),
            Place::AfterValue { .. } => Some(Form::Loose),
            _ => None,
        }
    }

    /// With `strings_span_lines`, a raw line break does not end a string.
    pub fn scan(&mut self, text: &str, strings_span_lines: bool, found: &mut impl FnMut(Found<'_>)) {
        let mut json_from = None;
        for (at, c) in text.char_indices() {
            // A bare value must be all of the text, so a backtick after it goes to the parser too.
            let end = at + usize::from(c == '`' && self.place == Place::Json(Form::Leading));
            while !self.take(c, strings_span_lines, found) {}
            self.previous = c;
            match (self.form().is_some(), json_from) {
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
        let prose = Place::Prose { starts_a_line: false };
        let (next, is_used) = match (&mut self.place, c) {
            (&mut Place::String { form, is_escaped }, _) => match c {
                '"' if !is_escaped && form == Form::Quoted => (prose, true),
                '\n' if form == Form::Quoted => (prose, false),
                '"' if !is_escaped => (Place::Json(form), true),
                '\n' if !strings_span_lines => (Place::Json(form), true),
                _ => (Place::String { form, is_escaped: c == '\\' && !is_escaped }, true),
            },
            (&mut Place::Json(form), '"') => (Place::String { form, is_escaped: false }, true),
            (Place::Json(Form::Fenced), '`') => (Place::Ticks { count: 1, after: Within::JsonFence }, true),
            (Place::Json(_), '`') => {
                (Place::Ticks { count: 1, after: Within::Prose { starts_a_line: true } }, true)
            }
            (Place::Json(Form::Loose), '}' | ']') if self.open_in_value == 1 => {
                (Place::AfterValue { starts_a_line: false }, true)
            }
            (Place::Json(_), _) => {
                self.open_in_value = nested(self.open_in_value, c);
                return true;
            }
            (Place::AfterValue { starts_a_line }, ' ' | '\t' | '\r' | '\n') => {
                *starts_a_line |= c == '\n';
                return true;
            }
            (&mut Place::AfterValue { starts_a_line }, _) => (Place::Prose { starts_a_line }, false),
            (
                Place::Start | Place::LeadingBracket | Place::Bracket { .. },
                ' ' | '\t' | '\r' | '\n' | '\u{feff}',
            ) => return true,
            (Place::Start, '{') => {
                found(Found::LeadingValue);
                (Place::Json(Form::Leading), false)
            }
            (Place::Start, '[') => (Place::LeadingBracket, true),
            (Place::Start, '"') => (Place::String { form: Form::Quoted, is_escaped: false }, true),
            (Place::Start, _) => (Place::Prose { starts_a_line: true }, false),
            (Place::LeadingBracket, '{' | '[' | ']' | '"' | '-' | '0'..='9') => {
                found(Found::LeadingValue);
                found(Found::Json("["));
                (Place::Json(Form::Leading), false)
            }
            (Place::Bracket { seen, starts_a_line }, _) if begins_a_value(seen, c) => {
                found(Found::LooseValue(Loose {
                    starts_a_line: *starts_a_line,
                    is_plainly_json: matches!(c, '"' | '{'),
                    is_in_brackets: self.open_in_prose > 0,
                }));
                found(Found::Json(seen));
                self.open_in_value = 1;
                (Place::Json(Form::Loose), false)
            }
            (Place::Bracket { seen, .. }, _) if LITERALS.iter().any(|word| goes_on(word, seen, c)) => {
                seen.push(c);
                return true;
            }
            (Place::LeadingBracket | Place::Bracket { .. }, _) => {
                self.open_in_prose += 1;
                (prose, false)
            }
            (&mut Place::Prose { starts_a_line }, _) => match c {
                '`' => (Place::Ticks { count: 1, after: Within::Prose { starts_a_line } }, true),
                // As in `rows[0]`.
                '{' | '[' if c == '{' || !self.previous.is_ascii_alphanumeric() => {
                    (Place::Bracket { seen: c.into(), starts_a_line }, true)
                }
                _ => {
                    self.open_in_prose = nested(self.open_in_prose, c);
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
                ("", '\r' | '\n' | '{' | '[') | ("json" | "jsonc" | "json5", _) => {
                    found(Found::OpeningFence);
                    (Place::Json(Form::Fenced), false)
                }
                // Prose may speak of a fence without opening one.
                ("", _) if !*starts_a_line => (prose, false),
                _ => (Place::Code, false),
            },
        };
        self.place = next;
        is_used
    }
}

fn nested(depth: usize, c: char) -> usize {
    match c {
        '{' | '[' => depth + 1,
        '}' | ']' => depth.saturating_sub(1),
        _ => depth,
    }
}

fn begins_a_value(seen: &str, next: char) -> bool {
    match seen {
        "{" => matches!(next, '"' | '}'),
        "[" => matches!(next, '{' | '[' | ']' | '"' | '-' | '0'..='9'),
        _ => LITERALS.contains(&seen) && matches!(next, ',' | ']'),
    }
}

fn goes_on(word: &str, seen: &str, next: char) -> bool {
    word.strip_prefix(seen).is_some_and(|rest| rest.starts_with(next))
}

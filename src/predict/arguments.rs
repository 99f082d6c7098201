//! One call's argument text, its parse, and the final check.

use serde_json::Value;

use crate::gate::Issue;
use crate::json::{Document, Error, Kind, Leniency, Mark, Parser, Partial, first_taken_back, push_piece};
use crate::options::Options;

const SPACE: [char; 4] = [' ', '\n', '\r', '\t'];

/// Whether a text stands for "no arguments".
pub(crate) fn is_blank(text: &str) -> bool {
    matches!(text.trim_matches(SPACE), "" | "null")
}

#[derive(Debug)]
pub(super) struct Arguments {
    pub text: String,
    pub parser: Parser,
    /// How far the value had come when it was last handed out. A failed push hands out nothing.
    handed_out: Mark,
    /// The first path at which a new text took back what an earlier one had shown.
    revised_at: Option<String>,
    options: Options,
    /// The whole value of a call that was refused after finishing had emptied the parser.
    pub refused_value: Option<Document>,
}

pub(super) struct Checked {
    pub document: Document,
    pub blank: bool,
    pub revised_at: Option<String>,
    pub leniencies: Vec<Leniency>,
}

impl Arguments {
    pub fn new(options: Options) -> Self {
        let parser = Parser::with_options(options);
        Self {
            text: String::new(),
            handed_out: parser.mark(),
            parser,
            revised_at: None,
            options,
            refused_value: None,
        }
    }

    /// The arguments are known to be an object, so anything else shows as `{}` until it is judged.
    #[inline]
    pub fn shown(&self) -> Partial<'_> {
        self.parser.value().filter(|root| root.kind() == Kind::Object).unwrap_or_else(Partial::placeholder)
    }

    #[inline]
    pub fn push(&mut self, delta: &str) -> Result<(), Error> {
        let room = self.options.max_text_bytes.saturating_sub(self.text.len());
        if delta.len() <= room {
            push_piece(&mut self.text, delta);
        } else {
            // One character past the limit is kept, so that parsing the text again fails again.
            let end = (room + 1..delta.len()).find(|&end| delta.is_char_boundary(end)).unwrap_or(delta.len());
            if self.text.len() <= self.options.max_text_bytes {
                self.text.push_str(&delta[..end]);
            }
        }
        self.parser.push(delta)?;
        self.handed_out = self.parser.mark();
        Ok(())
    }

    /// Starts a new text, and notes the first path at which it takes back what was shown.
    pub fn replace(&mut self, text: &str) {
        let mut next = Self::new(self.options);
        let revised_at = next.push(text).ok().and_then(|()| self.taken_back_by(&next));
        next.revised_at = self.revised_at.take().or(revised_at);
        *self = next;
    }

    fn taken_back_by(&self, next: &Self) -> Option<String> {
        let shown = self.handed_out_value()?;
        let by_serde = if next.parser.is_complete() { next.read_by_serde() } else { None };
        // Our own parse comes second: it tells long numbers apart that serde_json rounds alike.
        by_serde
            .filter(Value::is_object)
            .and_then(|last| first_taken_back(shown, self.handed_out, &last))
            .or_else(|| first_taken_back(shown, self.handed_out, next.shown()))
    }

    fn handed_out_value(&self) -> Option<Partial<'_>> {
        self.parser.value().filter(|root| root.kind() == Kind::Object && self.handed_out.holds_a_value())
    }

    fn read_by_serde(&self) -> Option<Value> {
        let is_comparable = !self.parser.value()?.may_hold_serde_marker();
        serde_json::from_str(&self.text).ok().filter(|_| is_comparable)
    }

    /// Validates strictly, and holds all that was handed out against an independent final value.
    pub fn finish(&mut self) -> Result<Checked, Box<Issue>> {
        let blank = is_blank(&self.text) && self.parser.error().is_none();
        if blank {
            self.parser = Parser::new();
            self.parser.push("{}").map_err(|error| Issue::from_json(&error))?;
        }
        let kind = self.parser.finish().map_err(|error| Issue::from_json(&error))?.kind();
        if kind != Kind::Object {
            return Err(Issue::not_an_object(kind).into());
        }
        let afresh =
            || Document::parse_with(&self.text, self.options).map_err(|error| Issue::from_json(&error));
        let taken_back = match self.read_by_serde() {
            _ if blank => None,
            Some(last) => first_taken_back(self.shown(), self.handed_out, &last),
            None => first_taken_back(self.shown(), self.handed_out, afresh()?.value()),
        };
        let leniencies = self.parser.leniencies().to_vec();
        let document = match taken_back {
            // Whatever misled the streamed parse must not reach the tool.
            Some(_) => afresh()?,
            None => {
                std::mem::take(&mut self.parser).into_document().map_err(|error| Issue::from_json(&error))?
            }
        };
        Ok(Checked { document, blank, revised_at: self.revised_at.take().or(taken_back), leniencies })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_final_value_is_serde_jsons_unless_it_would_misread_a_key() {
        for (text, expected) in [
            (r#"{"a": 1}"#, Some(serde_json::json!({"a": 1}))),
            (r#"{"$serde_json::private::RawValue": "1"}"#, None),
        ] {
            let mut arguments = Arguments::new(Options::new());
            arguments.push(text).unwrap();
            assert_eq!(arguments.read_by_serde(), expected);
        }
    }

    #[test]
    fn the_check_catches_a_streamed_parse_that_strays_from_the_text() {
        let mut arguments = Arguments::new(Options::new());
        arguments.push(r#"{"a": ["same", "shown"]}"#).unwrap();
        arguments.text = r#"{"a": ["same", "other"]}"#.to_owned();
        let checked = arguments.finish().unwrap();
        assert_eq!(checked.revised_at.as_deref(), Some("/a/1"));
        assert_eq!(checked.document.to_string(), r#"{"a":["same","other"]}"#);
    }
}

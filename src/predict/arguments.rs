//! The parse of one call's text, and the final check.

use super::tool_call::Whole;
use crate::gate::{Code, Issue};
use crate::json::{
    Document, Error, Kind, Leniency, Mark, Parser, Partial, agrees_with_serde_json, first_taken_back,
};
use crate::options::Options;

const SPACE: [char; 4] = [' ', '\n', '\r', '\t'];

/// Whether a text stands for "no arguments".
pub(super) fn is_blank(text: &str) -> bool {
    matches!(text.trim_matches(SPACE), "" | "null")
}

/// What a text stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// An object, or `{}` if it is blank.
    Arguments,
    /// Any value.
    Answer,
}

#[derive(Debug)]
pub(super) struct Arguments {
    pub role: Role,
    pub parser: Parser,
    /// How far the value had come when it was last handed out. A failed push hands out nothing.
    pub handed_out: Mark,
    /// The first path at which a new text took back what an earlier one had shown.
    revised_at: Option<String>,
    options: Options,
}

impl Clone for Arguments {
    fn clone(&self) -> Self {
        let parser = self.parser.clone();
        Self { handed_out: parser.mark(), parser, revised_at: self.revised_at.clone(), ..*self }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Checked {
    pub document: Document,
    /// The same value as its tool takes it, where the schema has respelled it.
    pub for_the_tool: Option<Document>,
    pub blank: bool,
    pub revised_at: Option<String>,
    pub leniencies: Vec<Leniency>,
}

impl Checked {
    pub fn to_run(&self) -> &Document {
        self.for_the_tool.as_ref().unwrap_or(&self.document)
    }

    /// `text` is what it was read from, unless that is the call's raw text.
    pub fn whole(&self, text: Option<String>) -> Whole {
        let differs = self.blank
            || self.for_the_tool.is_some()
            || !self.leniencies.is_empty()
            || self.document.value().text_has_repeated_keys();
        let text = differs.then(|| self.to_run().to_string()).or(text);
        Whole { value: self.to_run().clone(), shown: self.document.clone(), text }
    }
}

impl Arguments {
    pub fn new(role: Role, options: Options) -> Self {
        let parser = Parser::with_options(options);
        Self { role, handed_out: parser.mark(), parser, revised_at: None, options }
    }

    /// The arguments are known to be an object, so anything else shows as `{}` until it is judged.
    #[inline]
    pub fn shown(&self) -> Partial<'_> {
        self.value().unwrap_or_else(Partial::placeholder)
    }

    #[inline]
    pub fn value(&self) -> Option<Partial<'_>> {
        self.parser.value().filter(|root| root.kind() == Kind::Object || self.role == Role::Answer)
    }

    pub fn parse(&mut self, delta: &str) -> Result<(), Error> {
        self.parser.push(delta).map(|()| self.handed_out = self.parser.mark())
    }

    /// Notes the first path at which this text takes back what an earlier one had shown.
    pub fn succeed(&mut self, earlier: Self) {
        let revised_at = self.parser.error().is_none().then(|| earlier.taken_back_by(self)).flatten();
        self.revised_at = earlier.revised_at.or(revised_at);
    }

    fn taken_back_by(&self, next: &Self) -> Option<String> {
        first_taken_back(self.handed_out_value()?, self.handed_out, next.shown())
    }

    fn handed_out_value(&self) -> Option<Partial<'_>> {
        self.value().filter(|_| self.handed_out.holds_a_value())
    }

    /// Validates strictly, and proves the value equal to an independent reading of the text.
    pub fn finish(&mut self, text: &str) -> Result<Checked, Box<Issue>> {
        let blank = self.role == Role::Arguments && is_blank(text) && self.parser.error().is_none();
        if blank {
            self.parser = Parser::new();
            self.parser.push("{}").map_err(|error| Issue::from_json(&error))?;
        }
        let kind = self.parser.finish().map_err(|error| Issue::from_json(&error))?.kind();
        if self.value().is_none() {
            return Err(Issue::not_an_object(kind).into());
        }
        if !blank {
            self.check_independently(text)?;
        }
        let has_repeats = self.shown().text_has_repeated_keys();
        let replaced_at = has_repeats.then(|| self.taken_back_by(self)).flatten();
        let leniencies = self.parser.leniencies().to_vec();
        let document =
            std::mem::take(&mut self.parser).into_document().map_err(|error| Issue::from_json(&error))?;
        Ok(Checked {
            document,
            for_the_tool: None,
            blank,
            revised_at: self.revised_at.take().or(replaced_at),
            leniencies,
        })
    }

    fn check_independently(&self, text: &str) -> Result<(), Box<Issue>> {
        let failure = |reason: &str| {
            Box::new(Issue::new(
                Code::FinalCheckFailed,
                format!("the streamed value is not that of the text: {reason}"),
            ))
        };
        if self.parser.leniencies().is_empty() {
            return agrees_with_serde_json(self.shown(), text)
                .map_err(|disagreement| failure(&disagreement.reason).at(disagreement.pointer).into());
        }
        // A leniency is the one thing that serde_json cannot read, so a parse in one piece stands in.
        let afresh = Document::parse_with(text, self.options).map_err(|error| failure(error.reason()))?;
        (afresh.to_string() == self.shown().to_string())
            .then_some(())
            .ok_or_else(|| failure("it parses otherwise in one piece"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_streamed_value_that_strays_from_the_text_is_refused() {
        for (streamed, text) in [
            (r#"{"a": 1}"#, r#"{"a": 1, "b": 2}"#),
            (r#"{"a": "x"}"#, r#"{"a": "xy"}"#),
            (r#"{"a": 1}"#, r#"{"a": 12}"#),
            // serde_json's refusal is no reason to trust ourselves, unless a leniency explains it.
            (r#"{"a": 1}"#, r#"{"a": 1,}"#),
            (r#"{"a": 1,}"#, r#"{"a": 1, "b": 2,}"#),
        ] {
            for (text, code) in [(streamed, None), (text, Some(Code::FinalCheckFailed))] {
                let mut arguments = Arguments::new(Role::Arguments, Options::new().lenient(true));
                arguments.parse(streamed).unwrap();
                assert_eq!(arguments.finish(text).err().map(|issue| issue.code()), code, "{text}");
            }
        }
    }
}

//! What all dialects spell nearly alike: errors and usage. And telling the dialects apart.

use super::field::{Field, wire};
use crate::gate::Code;
use crate::stream::assembly::{Assembler, CallRef, Needs};
use crate::stream::turn::Dialect;

wire! {
    pub(super) struct Probe {
        #[serde(rename = "type")] kind,
        object, choices, candidates, output, sequence_number, error, message, detail, content, role,
        #[serde(alias = "usageMetadata")] usage_metadata,
        #[serde(alias = "promptFeedback")] prompt_feedback,
    }
    struct ErrorBody { #[serde(rename = "type")] kind, message, code, status }
    struct Tokens {
        prompt_tokens, input_tokens, completion_tokens, output_tokens,
        cache_read_input_tokens, cache_creation_input_tokens,
        #[serde(alias = "promptTokenCount")] prompt_token_count,
        #[serde(alias = "candidatesTokenCount")] candidates_token_count,
        #[serde(alias = "thoughtsTokenCount")] thoughts_token_count,
    }
}

impl Probe<'_> {
    pub fn dialect(&self) -> Option<Dialect> {
        let (kind, object) = (self.kind.word().unwrap_or_default(), self.object.word().unwrap_or_default());
        let error: ErrorBody<'_> = self.error.read_or_default();
        if self.choices.is_some() || object.starts_with("chat.completion") {
            Some(Dialect::OpenAiChat)
        } else if kind.starts_with("response.")
            || object == "response"
            || self.output.starts_with('[')
            || (kind == "error" && self.sequence_number.is_some())
        {
            Some(Dialect::OpenAiResponses)
        } else if kind.starts_with("message_")
            || (kind == "message" && self.content.or(self.role).is_some())
            || kind.starts_with("content_block_")
            || (kind == "error" && self.error.is_some())
        {
            Some(Dialect::Anthropic)
        } else if self.candidates.is_some()
            || self.usage_metadata.or(self.prompt_feedback).is_some()
            || error.status.starts_with('"')
        {
            Some(Dialect::Gemini)
        } else {
            None
        }
    }

    /// The message of an object that is nothing but an error, in any of the shapes of HTTP servers.
    pub fn bare_error(&self) -> Option<String> {
        let is_plain = self.kind.word().is_none_or(|kind| kind.to_ascii_lowercase().contains("error"));
        error_message(self.error).or_else(|| error_message(self.message.or(self.detail)).filter(|_| is_plain))
    }

    pub fn calls_itself_an_error(&self) -> bool {
        self.error.is_some() || [self.kind, self.object].iter().any(|field| field.key() == Some("error"))
    }
}

/// `None` for the empty values that some servers put where no error is.
pub(super) fn error_message(error: Field<'_>) -> Option<String> {
    let raw = error.raw().filter(|raw| !matches!(*raw, "{}" | "[]" | "false" | "0" | "\"\""))?;
    let body: ErrorBody<'_> =
        if error.starts_with('{') { error.read_or_default() } else { ErrorBody::default() };
    let Some(message) = body.message.word().or_else(|| error.word()) else {
        let is_blank_form = body.message.raw() == Some("\"\"")
            && [body.code, body.status, body.kind]
                .iter()
                .all(|field| field.key().is_none_or(|key| key == "0"));
        return (!is_blank_form).then(|| raw.to_owned());
    };
    Some(match [body.code, body.status, body.kind].into_iter().find_map(Field::word) {
        Some(code) => format!("{message} ({code})"),
        None => message.into_owned(),
    })
}

/// Notes arguments that a server has parsed, where text was due.
pub(super) fn note_object(call: CallRef, arguments: Field<'_>, out: &mut Assembler) {
    if arguments.starts_with('{') {
        out.warn_call(call, Code::ArgumentsAsObject, "the arguments came as an object, not as text");
        out.demand(call, Needs::NoCutAtItsEnd);
    }
}

#[inline]
pub(super) fn read_error(error: Field<'_>, out: &mut Assembler) {
    if let Some(message) = error_message(error) {
        out.fail(&message);
    }
}

#[inline]
pub(super) fn read_usage(usage: Field<'_>, out: &mut Assembler) {
    if usage.is_some() {
        let tokens: Tokens<'_> = usage.read_or_default();
        let sum = |fields: &[Field<'_>]| {
            fields.iter().filter_map(|field| field.count()).reduce(u64::saturating_add)
        };
        // Only Anthropic counts cached tokens apart, and only Gemini its thinking.
        let input = tokens.prompt_tokens.or(tokens.prompt_token_count).count().or_else(|| {
            sum(&[tokens.input_tokens, tokens.cache_read_input_tokens, tokens.cache_creation_input_tokens])
        });
        let answer = tokens.completion_tokens.or(tokens.output_tokens).or(tokens.candidates_token_count);
        out.set_usage(input, sum(&[answer, tokens.thoughts_token_count]));
    }
}

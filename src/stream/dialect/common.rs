//! What all dialects spell nearly alike: errors, usage, finish reasons and names.

use crate::gate::Code;
use crate::stream::event::{CallEvent, Caveat, Event, Key, Sink};
use crate::stream::payload::Field;

/// The message of an object that is nothing but an error, in any of the shapes of HTTP servers.
pub(in crate::stream) fn bare_error(payload: Field<'_>) -> Option<String> {
    let [kind, error, message, detail] = payload.optional(["type", "error", "message", "detail"]);
    let is_plain = kind.word().is_none_or(|kind| kind.to_ascii_lowercase().contains("error"));
    error_message(error)
        .or_else(|| error_message(message.or(detail)).filter(|_| is_plain && !message.is_object()))
}

/// `None` for the empty values that some servers put where no error is.
pub(super) fn error_message(error: Field<'_>) -> Option<String> {
    if matches!(error.tag(), "" | "{}" | "[]" | "false" | "0") {
        return None;
    }
    let [message, code, status, kind] = error.optional(["message", "code", "status", "type"]);
    let Some(text) = message.word().or_else(|| error.word()) else {
        let is_blank_form =
            message.is_string() && [code, status, kind].iter().all(|field| matches!(field.tag(), "" | "0"));
        return (!is_blank_form).then(|| error.json().to_owned());
    };
    Some(match [code, status, kind].into_iter().find_map(Field::word) {
        Some(code) => format!("{text} ({code})"),
        None => text.into_owned(),
    })
}

#[inline]
pub(super) fn read_error(error: Field<'_>, out: &mut dyn Sink) {
    if error.is_some()
        && let Some(message) = error_message(error)
    {
        out.emit(Event::Error(&message));
    }
}

/// A reason of another type than a string is a reason too, and one that is not known to be clean.
#[inline]
pub(super) fn finish_word(reason: Field<'_>) -> Option<&str> {
    Some(reason.tag().trim_ascii()).filter(|word| !matches!(*word, "" | "null"))
}

#[inline]
pub(super) fn read_finish(reason: Field<'_>, out: &mut dyn Sink) {
    if let Some(reason) = finish_word(reason) {
        out.emit(Event::Finish { reason, message: None });
    }
}

/// `input` and `output` name the counts that add up to each total, in camel case.
pub(super) fn read_usage<const I: usize, const O: usize>(
    usage: Field<'_>,
    input: [&str; I],
    output: [&str; O],
    out: &mut dyn Sink,
) {
    let sum =
        |counts: &[Field<'_>]| counts.iter().filter_map(|field| field.count()).reduce(u64::saturating_add);
    if usage.is_some() {
        let (input, output) = (sum(&usage.optional(input)), sum(&usage.optional(output)));
        if input.or(output).is_some() {
            out.emit(Event::Usage { input, output });
        }
    }
}

/// The counts of OpenAI and Anthropic, which gateways pass on in each other's formats.
#[inline]
pub(super) fn read_common_usage(usage: Field<'_>, out: &mut dyn Sink) {
    if !usage.is_some() {
    } else if usage.optional(["promptTokens", "completionTokens"]).iter().any(|count| count.is_some()) {
        read_usage(usage, ["promptTokens"], ["completionTokens"], out);
    } else {
        read_usage(
            usage,
            ["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"],
            ["outputTokens"],
            out,
        );
    }
}

pub(super) fn read_name(
    key: Key<'_>,
    name: Field<'_>,
    namespace: Field<'_>,
    id: Option<&str>,
    out: &mut dyn Sink,
) {
    out.call(
        key,
        CallEvent::Name { name: name.word().as_deref(), namespace: namespace.word().as_deref(), id },
    );
}

/// Notes arguments that a server has parsed, where text was due.
#[inline]
pub(super) fn note_object(key: Key<'_>, arguments: Field<'_>, out: &mut dyn Sink) {
    if arguments.is_object() {
        out.call(
            key,
            CallEvent::Quirk(Code::ArgumentsAsObject, "the arguments came as an object, not as text"),
        );
        out.call(key, CallEvent::Caveat(Caveat::ClosedByServer));
    }
}

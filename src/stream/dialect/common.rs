//! What all dialects spell nearly alike: errors, usage, finish reasons, names and blocks.

use crate::gate::{Code, CutRisk, Failure, NoArguments};
use crate::stream::event::{CallEvent, Event, Key, Opaque, Sink, Start};
use crate::stream::payload::{Field, Label, Shape};
use crate::stream::turn::{FreeForm, StepKind};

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

/// The issues in a result that we wrote ourselves for a call that was not run, with or without their wrapping.
pub(super) fn refusal_in(content: Field<'_>) -> Option<String> {
    let text = content.word()?;
    let wrapped = (text.starts_with('{') && text.contains("\"success\""))
        .then(|| serde_json::from_str::<serde_json::Value>(&text).ok())
        .flatten()
        .filter(|result| result["success"] == false);
    let issues = wrapped.as_ref().and_then(|result| result["error"].as_str()).unwrap_or(&text);
    let (code, rest) = issues.split_at(issues.find([' ', ':'])?);
    let is_an_issue =
        Code::NAMES.contains(&code) && [": ", " in ", " at "].iter().any(|it| rest.starts_with(it));
    is_an_issue.then(|| issues.to_owned())
}

/// What an error says of its kind, with the errors that it wraps.
pub(in crate::stream) fn failure_of(payload: Field<'_>) -> Failure {
    let inner = payload.get("error");
    let signs = |error| Field::optional(error, ["status", "statusCode", "code", "type", "name"]);
    let errors = [inner.get("error"), inner, payload, payload.get("metadata")];
    let failure = Failure::of(errors.into_iter().flat_map(signs).map(Field::tag));
    let is_lasting = errors.iter().any(|error| error.get("retryable").json() == "false");
    if is_lasting { failure.or(Failure::LASTING) } else { failure }
}

#[inline]
pub(super) fn read_error(error: Field<'_>, out: &mut dyn Sink) {
    if error.is_some()
        && let Some(message) = error_message(error)
    {
        out.emit(Event::Failed(&message, failure_of(error)));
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
        out.emit(Event::Finish { reason, others: &[], message: None });
    }
}

#[inline]
pub(super) fn read_id(id: Field<'_>, start: Start, out: &mut dyn Sink) {
    out.emit(Event::Response(id.id().as_deref(), start));
}

/// `input` and `output` name the counts that add up to each total, in camel case.
pub(super) fn read_usage<const I: usize, const O: usize>(
    usage: Field<'_>,
    input: [&str; I],
    output: [&str; O],
    out: &mut dyn Sink,
) {
    let sum = |counts: &[Field<'_>]| {
        counts
            .iter()
            .filter_map(|field| field.tag().trim_end_matches(".0").parse().ok())
            .reduce(u64::saturating_add)
    };
    if usage.is_some() {
        let (input, output) = (sum(&usage.optional(input)), sum(&usage.optional(output)));
        if input.or(output).is_some() {
            out.emit(Event::Usage { input, output });
        }
    }
}

/// Adds up the counts that a framework gives for each step or chunk.
#[derive(Clone, Debug, Default)]
pub(super) struct RunningUsage([u64; 2]);

impl RunningUsage {
    pub fn add(&mut self, usage: Field<'_>, out: &mut dyn Sink) {
        let counts = usage.optional(["inputTokens", "outputTokens"]).map(Field::count);
        if counts != [None; 2] {
            self.0 = [0, 1].map(|at| self.0[at].saturating_add(counts[at].unwrap_or(0)));
            out.emit(Event::Usage { input: Some(self.0[0]), output: Some(self.0[1]) });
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
            CallEvent::Remark(Code::ArgumentsAsObject, "the arguments came as an object, not as text"),
        );
        out.call(key, CallEvent::CutRisk(CutRisk::ClosedByServer));
    }
}

/// Says that a call is of a custom tool, whose `input` is free text.
pub(super) fn read_custom(key: Key<'_>, input: Field<'_>, out: &mut dyn Sink) {
    out.call(key, CallEvent::FreeText(FreeForm::Custom, ""));
    demand_a_string(key, input, out);
}

/// Says that an item of Responses is a free-text call, and gives its text.
pub(super) fn read_free_item<'a>(
    key: Key<'_>,
    form: FreeForm,
    item: Field<'a>,
    out: &mut dyn Sink,
) -> Shape<Field<'a>> {
    let [operation, input] = item.fields(["operation", "input"])?;
    if form == FreeForm::Custom {
        read_custom(key, input, out);
        return Ok(input);
    }
    let [diff] = operation.fields([form.member()])?;
    out.call(key, CallEvent::Name { name: Some("apply_patch"), namespace: None, id: None });
    out.call(key, CallEvent::FreeText(form, operation.json()));
    demand_a_string(key, diff, out);
    Ok(diff)
}

pub(super) fn free_form_of(item: Field<'_>) -> Option<FreeForm> {
    match item.get("type").tag() {
        "custom_tool_call" => Some(FreeForm::Custom),
        "apply_patch_call" => Some(FreeForm::Patch),
        _ => None,
    }
}

fn demand_a_string(key: Key<'_>, text: Field<'_>, out: &mut dyn Sink) {
    if text.is_some() && !text.is_string() {
        out.call(key, CallEvent::Remark(Code::CallAmbiguous, "its free text is no string"));
    }
}

/// What the `status` of a finished item of Responses says against it.
pub(super) fn read_item_status(key: Key<'_>, status: Field<'_>, out: &mut dyn Sink) {
    match status.tag() {
        "" | "completed" => {}
        "in_progress" => out.call(key, CallEvent::CutRisk(CutRisk::MarkedInProgress)),
        _ => out.call(key, CallEvent::CutRisk(CutRisk::MarkedIncomplete)),
    }
}

/// Arguments that come whole, with the call itself, in a dialect that has them so.
pub(super) fn read_whole_arguments(key: Key<'_>, arguments: Field<'_>, out: &mut dyn Sink) {
    if arguments.is_object() {
        out.call(key, CallEvent::CutRisk(CutRisk::ClosedByServer));
    }
    out.call(key, CallEvent::NoArguments(NoArguments::Stated));
    out.call(key, CallEvent::FinalText(arguments.arguments()));
}

/// The arguments in a call's start event, which are most often a placeholder.
pub(super) fn read_first_arguments(
    key: Key<'_>,
    arguments: Field<'_>,
    is_streamed: bool,
    out: &mut dyn Sink,
) {
    if arguments.is_empty_object() || arguments.tag() == "{}" {
        out.call(Key::SAME, CallEvent::NoArguments(NoArguments::SoFar));
    } else if !arguments.arguments().is_empty() {
        if is_streamed {
            out.call(
                Key::SAME,
                CallEvent::Remark(Code::ArgumentsWithoutDeltas, "the arguments came in the start event"),
            );
        }
        if arguments.is_object() {
            out.call(Key::SAME, CallEvent::CutRisk(CutRisk::ClosedByServer));
        }
        out.call(key, CallEvent::Fragment(arguments.arguments()));
    }
}

/// Notices a block whose start event is missing, in a dialect that numbers them from 0.
#[derive(Clone, Debug, Default)]
pub(super) struct BlockCount(u64);

impl BlockCount {
    /// An event of the block at `index`, of which `starts_due` start events should have come before.
    pub fn reach(&mut self, index: Option<u64>, starts_due: u64, out: &mut dyn Sink) {
        let Some(index) = index else { return };
        if index.saturating_add(starts_due) > self.0 {
            out.emit(Event::Lost(&format!("the start of block {} is missing", self.0)));
        }
        self.0 = self.0.max(index.saturating_add(1));
    }

    pub fn has_begun(&self) -> bool {
        self.0 > 0
    }
}

/// Tells the assembly when prose moves to another block, and only then.
#[derive(Clone, Debug, Default)]
pub(super) struct CurrentPart {
    index: Option<Label>,
    /// The label of the newest part with each index, since servers reuse them.
    labels: std::collections::BTreeMap<Label, Label>,
    count: Label,
}

impl CurrentPart {
    pub fn begin(&mut self, index: Option<Label>, out: &mut dyn Sink) {
        (self.index, self.count) = (index, self.count + 1);
        self.labels.extend(index.map(|index| (index, self.count)));
        out.keep(Opaque::Part(self.count));
    }

    /// Says whether that is another part than before.
    #[inline]
    pub fn move_to(&mut self, index: Option<Label>, out: &mut dyn Sink) -> bool {
        let Some(wanted) = index.filter(|_| index != self.index) else { return false };
        self.index = index;
        match self.labels.get(&wanted) {
            Some(&label) => out.keep(Opaque::Part(label)),
            None => self.begin(index, out),
        }
        true
    }
}

/// Notices a response whose first event is missing.
#[derive(Clone, Debug, Default)]
pub(super) struct Beginning {
    is_past: bool,
}

impl Beginning {
    pub fn start(&mut self, id: Field<'_>, out: &mut dyn Sink) {
        self.is_past = true;
        read_id(id, Start::Yes, out);
    }

    #[inline]
    pub fn go_on(&mut self, out: &mut dyn Sink) {
        if !std::mem::replace(&mut self.is_past, true) {
            out.emit(Event::Lost("the response has no start event, so its beginning is missing"));
        }
    }
}

/// Numbers the calls of a dialect that knows them only by their ids, and keeps a note on each.
#[derive(Clone, Debug, Default)]
pub(super) struct CallsById<T> {
    known: std::collections::HashMap<Label, (Label, T)>,
    count: Label,
}

impl<T> CallsById<T> {
    pub fn get(&mut self, id: Field<'_>) -> Option<(Key<'static>, &mut T)> {
        self.known.get_mut(&id.label()?).map(|(number, note)| (Key::at(Some(*number)), note))
    }

    /// Starts a call, or repeats the start of the one that has this id.
    pub fn open(&mut self, id: Field<'_>, kind: StepKind, note: T, out: &mut dyn Sink) -> Key<'static> {
        self.count += 1;
        let known = id.label().map(|label| self.known.entry(label).or_insert((self.count, note)).0);
        let key = Key::at(known.or(Some(self.count)));
        out.call(Key { id: id.id().as_deref(), ..key }, CallEvent::Open(kind));
        out.call(key, CallEvent::NoArguments(NoArguments::SoFar));
        key
    }

    /// Makes a known call go by `id` from now on.
    pub fn add_id(&mut self, known: Label, id: Field<'_>) -> Option<Key<'static>> {
        let call = self.known.remove(&known)?;
        let key = Key::at(Some(call.0));
        self.known.insert(id.label()?, call);
        Some(key)
    }

    pub fn notes(&self) -> impl Iterator<Item = (Label, Key<'static>, &T)> {
        self.known.iter().map(|(&id, (number, note))| (id, Key::at(Some(*number)), note))
    }

    /// The next call with this id is another.
    pub fn free(&mut self, id: Field<'_>) {
        id.label().and_then(|label| self.known.remove(&label));
    }

    pub fn forget(&mut self) {
        self.known.clear();
    }
}

#[inline]
pub(super) fn read_signature(signature: Field<'_>, out: &mut dyn Sink) {
    out.word(signature, |signature| Event::Opaque(Opaque::ThinkingSignature(signature)));
}

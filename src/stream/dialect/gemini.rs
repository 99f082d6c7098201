//! Gemini and Vertex.

use super::common::{CurrentPart, finish_word, read_error, read_id, read_name, read_usage};
use super::writing::{message, unless_empty};
use super::{Channel, Decode, Delta, Format, Repeatable};
use crate::gate::{Code, CutRisk, Failure, NoArguments};
use crate::json::{Raw, RawObject, object};
use crate::stream::event::{CallEvent, Event, Key, Leaf, Opaque, Prose, Sink, Start};
use crate::stream::payload::{Field, Label, Piece, Shape};
use crate::stream::turn::{self, Answered, Content, Image, StepKind, Turn};

/// Parts have no index, so this counts the calls itself. Only one is open at a time.
#[derive(Clone, Debug, Default)]
pub(super) struct Gemini {
    choice: u64,
    calls: u64,
    open: Option<Call>,
    part: CurrentPart,
}

#[derive(Clone, Copy, Debug)]
struct Call {
    key: Key<'static>,
    id: Option<Label>,
    name: Option<Label>,
    arguments: Arguments,
    /// Its first part had arguments, or a later one had no name, so a name may begin another call.
    name_may_mark_a_start: bool,
}

/// How a call's arguments have come so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Arguments {
    None,
    Whole,
    /// By paths, of which the last had this string or no string.
    ByPaths(Option<Label>),
    /// The last piece of the string at this path promised another.
    InString(Option<Label>),
}

impl Format for Gemini {
    const HAS_A_REASON_FOR_CALLS: bool = false;
    const IMAGE_FORMATS: &'static [&'static str] = &["png", "jpeg", "webp"];

    fn recognises(payload: Field<'_>) -> bool {
        let [candidates, usage, feedback, error, kind, event_kind] =
            payload.optional(["candidates", "usageMetadata", "promptFeedback", "error", "type", "eventType"]);
        // Others have such fields too, as LangChain's `usage_metadata`, but they name their events' types.
        !kind.or(event_kind).is_some()
            && (candidates.or(usage).or(feedback).is_some() || error.get("status").is_string())
    }

    fn new(choice: u64) -> Self {
        Self { choice, ..Self::default() }
    }

    fn history(turn: &Turn, parts: &[&turn::Part]) -> Vec<Raw> {
        let part = |part: &&turn::Part| match (turn.step_of(part), part.content) {
            (Some(step), _) => {
                let call = step.call()?;
                let function = object! {"name": call.sendable_name(), "args": call.sendable_object()};
                let part = object! {"functionCall": function.with_some("id", call.id_if_sent())};
                Some(part.with_some("thoughtSignature", step.signature()))
            }
            _ if part.has_ended => Some(part.object()),
            (_, Content::Text) => Some(object! {"text": &part.prose}),
            (_, Content::Thinking) => Some(object! {"text": &part.prose, "thought": true}),
            _ => None,
        };
        message("model", "parts", parts.iter().filter_map(part))
    }

    fn results(results: &[Answered<'_>]) -> Vec<Raw> {
        let image = |image: &Image| object! {"inlineData": object! {"mimeType": &image.media_type, "data": &image.base64}};
        let part = |result: &Answered<'_>| {
            let response =
                RawObject::default().with(if result.is_error { "error" } else { "output" }, &result.content);
            let function = object! {"name": &result.call.name, "response": response};
            let function = function.with_some("id", result.call.id_if_sent());
            let images = unless_empty(result.images.iter().map(image).collect());
            object! {"functionResponse": function.with_some("parts", images)}
        };
        message("user", "parts", results.iter().map(part))
    }
}

impl Decode for Gemini {
    fn read<'a>(
        &mut self,
        payload: Field<'a>,
        _: &[u8],
        out: &mut dyn Sink,
    ) -> Shape<Option<Repeatable<'a>>> {
        let [candidates, usage, created, id, feedback, error] = payload.proto_fields([
            "candidates",
            "usageMetadata",
            "createTime",
            "responseId",
            "promptFeedback",
            "error",
        ])?;
        read_id(id, if candidates.is_some() { Start::Perhaps } else { Start::No }, out);
        read_usage(usage, ["promptTokenCount"], ["candidatesTokenCount", "thoughtsTokenCount"], out);
        let mut repeatable = None;
        for candidate in candidates.items()? {
            repeatable = repeatable.or(self.read_candidate(candidate, out)?);
        }
        if let Some(reason) = feedback.get("blockReason").word() {
            out.emit(Event::Failed(&format!("the prompt was blocked: {reason}"), Failure::LASTING));
        }
        read_error(error, out);
        Ok(repeatable.map(|delta| Repeatable { noise: [created, created.absent()], ..delta }))
    }

    fn delta(&mut self, delta: Delta<'_>, out: &mut dyn Sink) {
        let value = Leaf::String { piece: delta.text, continues: true };
        match delta.channel {
            Channel::Arguments => out.call(delta.key, CallEvent::ValueAt { path: None, value }),
            Channel::Prose(_) => out.emit(delta.event()),
        }
    }
}

impl Gemini {
    #[inline]
    fn read_candidate<'a>(
        &mut self,
        candidate: Field<'a>,
        out: &mut dyn Sink,
    ) -> Shape<Option<Repeatable<'a>>> {
        let [content, index, reason, message] =
            candidate.proto_fields(["content", "index", "finishReason", "finishMessage"])?;
        if index.count().unwrap_or(0) != self.choice {
            out.emit(Event::OtherChoice);
            return Ok(None);
        }
        // Protobuf's JSON may spell an enum by its number.
        let reason = match finish_word(reason) {
            Some("0" | "FINISH_REASON_UNSPECIFIED") => None,
            Some("1") => Some("STOP"),
            Some("2") => Some("MAX_TOKENS"),
            Some("3") => Some("SAFETY"),
            word => word,
        };
        let [parts] = content.fields(["parts"])?;
        let calls = parts.items()?.map(|part| part.get("functionCall")).filter(|call| call.is_some());
        let last_call = reason.and_then(|_| calls.last());
        let mut repeatable = None;
        for part in parts.items()? {
            let [function, text, thought, signature] =
                part.proto_fields(["functionCall", "text", "thought", "thoughtSignature"])?;
            // A signature holds for its very part, which must not be joined with its neighbours.
            let stands_alone = !function.is_some()
                && !part.is_empty_object()
                && (signature.is_some() || !text.or(thought).is_some());
            if stands_alone {
                self.part.begin(None, out);
                out.keep(Opaque::PartEnded(part.json()));
                if part.optional(["executableCode", "toolCall"]).iter().any(|call| call.is_some()) {
                    out.emit(Event::Narrated);
                }
            }
            repeatable =
                Repeatable::prose(if thought.is_true() { Prose::Thinking } else { Prose::Text }, text, out);
            if stands_alone {
                self.part.begin(None, out);
            }
            let beside = reason.filter(|_| last_call.is_some_and(|call| call.span() == function.span()));
            match self.read_call(function, beside, out)? {
                Some((key, piece)) => {
                    repeatable = piece;
                    out.word(signature, |signature| Event::Call(key, CallEvent::Signature(signature)));
                }
                None => out.word(signature, |signature| Event::Opaque(Opaque::StepSignature(signature))),
            }
        }
        if let Some(reason) = reason {
            out.emit(Event::Finish { reason, others: &[], message: message.word().as_deref() });
        }
        Ok(repeatable)
    }

    #[inline]
    fn read_call<'a>(
        &mut self,
        function: Field<'a>,
        finish_reason: Option<&str>,
        out: &mut dyn Sink,
    ) -> Shape<Option<(Key<'static>, Option<Repeatable<'a>>)>> {
        let [partial_args, continues, name, id, args] =
            function.proto_fields(["partialArgs", "willContinue", "name", "id", "args"])?;
        let part = Part {
            id,
            name,
            args,
            first_entry: partial_args.items()?.next(),
            continues: continues.is_true(),
        };
        let Some(mut call) = function.is_some().then(|| self.resume_or_open(&part, out)).flatten() else {
            return Ok(None);
        };
        let mut repeatable = None;
        for entry in partial_args.items()? {
            repeatable = call.read_entry(entry, out)?;
        }
        if args.is_some() && !args.is_empty_object() {
            let is_second = std::mem::replace(&mut call.arguments, Arguments::Whole) == Arguments::Whole;
            out.call(
                call.key,
                if is_second { CallEvent::SecondFinalText } else { CallEvent::FinalText }(args.arguments()),
            );
        }
        match call.arguments {
            _ if part.continues => self.open = Some(call),
            arguments => {
                if arguments == Arguments::None && args.is_some() {
                    out.call(call.key, CallEvent::FinalText(Piece::Plain("{}")));
                }
                out.call(call.key, CallEvent::NoArguments(NoArguments::Stated));
                out.call(call.key, finish_reason.map_or(CallEvent::Close, CallEvent::CloseBeside));
            }
        }
        Ok(Some((call.key, repeatable.filter(|_| part.continues))))
    }

    #[inline]
    fn resume_or_open(&mut self, part: &Part<'_>, out: &mut dyn Sink) -> Option<Call> {
        let (id, name) = (part.id.label(), part.name.word().and(part.name.label()));
        let unclosed = match self.open.take() {
            Some(open) if name.is_none() => {
                if id.is_some() && id != open.id {
                    read_name(open.key, part.name, part.name.absent(), part.id.id().as_deref(), out);
                }
                return Some(Call { name_may_mark_a_start: true, ..open });
            }
            Some(open) if open.is_named_again_by(part) => {
                out.call(
                    open.key,
                    CallEvent::Remark(Code::NameIrregular, "the tool's name was repeated or came late"),
                );
                read_name(open.key, part.name, part.name.absent(), None, out);
                return Some(Call { name, ..open });
            }
            unclosed => unclosed,
        };
        let has_content = part.args.is_some() || part.first_entry.is_some();
        if name.is_none() && !has_content {
            return None;
        }
        let key = Key::at(Some(self.calls));
        self.calls += 1;
        if let Some(unclosed) = unclosed {
            out.call(unclosed.key, CallEvent::CutRisk(CutRisk::MarkedIncomplete));
        }
        out.call(Key { id: part.id.id().as_deref(), ..key }, CallEvent::Open(StepKind::Call));
        read_name(key, part.name, part.name.absent(), None, out);
        Some(Call { key, id, name, arguments: Arguments::None, name_may_mark_a_start: has_content })
    }
}

/// One `functionCall`.
struct Part<'a> {
    id: Field<'a>,
    name: Field<'a>,
    args: Field<'a>,
    first_entry: Option<Field<'a>>,
    continues: bool,
}

impl Call {
    /// With no id, a part that has a name and also goes on with the arguments is no call's first.
    fn is_named_again_by(&self, part: &Part<'_>) -> bool {
        let goes_on = match part.first_entry.map(|entry| entry.get("jsonPath").label()) {
            Some(path) => {
                !self.name_may_mark_a_start && (path.is_none() || self.arguments != Arguments::ByPaths(path))
            }
            None => {
                !(part.continues || part.args.is_some() || matches!(self.arguments, Arguments::InString(_)))
            }
        };
        self.name.is_none()
            || part.id.label().map_or(goes_on && part.name.label() == self.name, |id| Some(id) == self.id)
    }

    #[inline]
    fn read_entry<'a>(&mut self, entry: Field<'a>, out: &mut dyn Sink) -> Shape<Option<Repeatable<'a>>> {
        let [path, string, continues, number, boolean, null] = entry.proto_fields([
            "jsonPath",
            "stringValue",
            "willContinue",
            "numberValue",
            "boolValue",
            "nullValue",
        ])?;
        let string_of = |piece| Leaf::String { piece, continues: continues.is_true() };
        let value = match (string.piece(), number.or(boolean), self.arguments) {
            (_, _, Arguments::Whole) => Err("partialArgs came after whole args"),
            (Some(piece), ..) => Ok(string_of(piece)),
            // Protobuf has one kind of number, and Python's SDK writes a whole one as `3.0`.
            (_, literal, _) if literal.is_some() => {
                Ok(Leaf::Literal(literal.tag().strip_suffix(".0").unwrap_or(literal.tag())))
            }
            // Protobuf's JSON writes the null value as `null`, and may leave an empty string out.
            _ if !null.json().is_empty()
                && (null.is_some() || self.arguments != Arguments::InString(path.label())) =>
            {
                Ok(Leaf::Literal("null"))
            }
            (.., Arguments::InString(_)) => Ok(string_of(Piece::Plain(""))),
            _ => Err("an entry of partialArgs has no value"),
        };
        let Ok(value) =
            value.map_err(|fault| out.call(self.key, CallEvent::Remark(Code::CallAmbiguous, fault)))
        else {
            return Ok(None);
        };
        out.call(self.key, CallEvent::ValueAt { path: Some(&path.word().unwrap_or_default()), value });
        self.arguments = match value {
            Leaf::String { continues: true, .. } => Arguments::InString(path.label()),
            Leaf::String { .. } => Arguments::ByPaths(path.label()),
            Leaf::Literal(_) => Arguments::ByPaths(None),
        };
        let is_in_string = matches!(self.arguments, Arguments::InString(_));
        Ok(is_in_string.then(|| Repeatable::new(Channel::Arguments, self.key.index, string)))
    }
}

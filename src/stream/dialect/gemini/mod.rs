//! Gemini and Vertex.

mod json_path;
mod reordered;
mod writer;

use std::collections::HashSet;

use super::common::{read_error, read_usage};
use super::field::{Field, wire};
use super::repeat::Repeatable;
use crate::gate::Code;
use crate::stream::assembly::{Assembler, CallRef, Needs, Piece, Reason};
use crate::stream::turn::StepKind;
pub(super) use writer::append_to_string;
use writer::{Leaf, Writer};

wire! {
    struct Chunk {
        error,
        #[serde(alias = "responseId")] response_id,
        #[serde(alias = "createTime")] create_time,
        #[serde(alias = "usageMetadata")] usage_metadata,
        #[serde(alias = "promptFeedback")] prompt_feedback,
        candidates: Option<Vec<Candidate<'a>>>,
    }
    struct Feedback { #[serde(alias = "blockReason")] block_reason }
    struct Candidate {
        index,
        #[serde(alias = "finishReason")] finish_reason,
        #[serde(alias = "finishMessage")] finish_message,
        content: Option<Content<'a>>,
    }
    struct Content { parts: Option<Vec<Part<'a>>> }
    struct Part {
        text, thought,
        #[serde(alias = "thoughtSignature")] thought_signature,
        #[serde(alias = "functionCall")] function_call: Option<FunctionCall<'a>>,
    }
    struct FunctionCall {
        id, name, args,
        #[serde(alias = "willContinue")] will_continue,
        #[serde(alias = "partialArgs")] partial_args: Option<Vec<PartialArg<'a>>>,
    }
    struct PartialArg {
        #[serde(alias = "jsonPath")] json_path,
        #[serde(alias = "stringValue")] string_value,
        #[serde(alias = "numberValue")] number_value,
        #[serde(alias = "boolValue")] bool_value,
        #[serde(alias = "willContinue")] will_continue,
        // Protobuf's JSON writes the null value as `null`, so being there is all that it says.
        #[serde(alias = "nullValue", deserialize_with = "is_present")] null_value: bool,
    }
}

fn is_present<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    serde::Deserialize::deserialize(deserializer).map(|serde::de::IgnoredAny| true)
}

#[derive(Debug)]
struct Streamed {
    call: CallRef,
    writer: Writer,
    /// The last piece of a string promised another.
    string_continues: bool,
    has_whole_args: bool,
    /// Its first part had arguments, or a later one had no name, so a name may begin another call.
    name_may_mark_a_start: bool,
}

#[derive(Debug, Default)]
pub(super) struct Gemini {
    open: Option<Streamed>,
    last_closed: Option<CallRef>,
    /// The ids of calls that were still open when another began.
    left_open: HashSet<String>,
}

impl Gemini {
    pub fn read<'a>(
        &mut self,
        payload: &'a str,
        wanted: u64,
        out: &mut Assembler,
    ) -> serde_json::Result<Option<Repeatable<'a>>> {
        let chunk: Chunk<'a> = serde_json::from_str(payload)?;
        if out.needs_id() {
            out.set_id(chunk.response_id.id());
        }
        read_usage(chunk.usage_metadata, out);
        for candidate in chunk.candidates.iter().flatten() {
            if candidate.index.count().unwrap_or(0) != wanted {
                out.skip_another_choice();
                continue;
            }
            // Protobuf's JSON may spell an enum by its number.
            let reason = match candidate.finish_reason.key().map(str::trim_ascii) {
                None | Some("" | "0" | "FINISH_REASON_UNSPECIFIED") => None,
                Some("1") => Some("STOP"),
                Some("2") => Some("MAX_TOKENS"),
                word => word,
            };
            let is_cut = reason.is_some_and(|reason| !Reason::of(reason).is_clean());
            let parts =
                candidate.content.as_ref().and_then(|content| content.parts.as_deref()).unwrap_or_default();
            let last_call = parts.iter().rposition(|part| part.function_call.is_some());
            for (position, part) in parts.iter().enumerate() {
                self.read_part(part, is_cut && Some(position) == last_call, out);
            }
            if let Some(reason) = reason {
                out.finish_reason(reason, candidate.finish_message.word().as_deref());
            }
        }
        if let Some(reason) = chunk.prompt_feedback.read_or_default::<Feedback<'_>>().block_reason.word() {
            out.fail(&format!("the prompt was blocked: {reason}"));
        }
        read_error(chunk.error, out);
        Ok(self.repeatable(&chunk, wanted))
    }

    fn repeatable<'a>(&self, chunk: &Chunk<'a>, wanted: u64) -> Option<Repeatable<'a>> {
        let [candidate] = chunk.candidates.as_deref()? else { return None };
        let [part] = candidate.content.as_ref()?.parts.as_deref()? else { return None };
        let function =
            part.function_call.as_ref().filter(|function| !function.name.or(function.args).is_some())?;
        let [argument] = function.partial_args.as_deref()? else { return None };
        let open = self
            .open
            .as_ref()
            .filter(|open| candidate.index.count().unwrap_or(0) == wanted && !open.has_whole_args)?;
        let repeatable = Repeatable {
            call: open.call,
            fragment: argument.string_value,
            noise: [chunk.create_time, Field::default()],
        };
        open.writer.continues(&argument.json_path.word()?).then_some(repeatable)
    }

    fn read_part(&mut self, part: &Part<'_>, is_cut: bool, out: &mut Assembler) {
        match part.text.piece() {
            Some(piece) if part.thought.is_true() => out.thinking(piece),
            Some(piece) => out.text(piece),
            None => {}
        }
        let call = part.function_call.as_ref().and_then(|function| self.read_call(function, is_cut, out));
        match (part.thought_signature.word(), call) {
            (Some(signature), Some(call)) => out.sign_call(call, &signature),
            (Some(signature), None) => out.sign_last_step(&signature),
            (None, _) => {}
        }
    }

    fn read_call(
        &mut self,
        function: &FunctionCall<'_>,
        is_cut: bool,
        out: &mut Assembler,
    ) -> Option<CallRef> {
        let mut streamed = self.resume_or_open(function, out)?;
        let call = streamed.call;
        for argument in function.partial_args.iter().flatten() {
            streamed.read_argument(argument, out);
        }
        if let Some(piece) = function.args.arguments().filter(|piece| piece.bytes() != b"{}") {
            if std::mem::replace(&mut streamed.has_whole_args, true)
                && out.is_contradicted_by(call, piece.bytes())
            {
                out.spoil(call, "it was given two different objects as its args");
            }
            out.final_text(call, piece);
        }
        if function.will_continue.is_true() {
            self.open = Some(streamed);
        } else if streamed.has_whole_args || !streamed.writer.has_begun() || !is_cut {
            // Closing the brackets of a call that was cut would be a repair.
            streamed.close(function.args.is_some(), out);
            self.last_closed = Some(call);
        }
        Some(call)
    }

    fn resume_or_open(&mut self, function: &FunctionCall<'_>, out: &mut Assembler) -> Option<Streamed> {
        let (name, id) = (function.name.word(), function.id.id());
        let unclosed = match self.open.take() {
            Some(open) if name.is_none() => {
                if id.is_some_and(|id| self.left_open.contains(&*id) && id != out.tool_call(open.call).id()) {
                    out.spoil(open.call, "a part of an earlier call came in the middle of it");
                }
                return Some(Streamed { name_may_mark_a_start: true, ..open });
            }
            Some(open) if open.is_named_again_by(function, out) => {
                out.warn_call(open.call, Code::NameIrregular, "the tool's name was repeated or came late");
                out.name_call(open.call, name.as_deref());
                return Some(open);
            }
            unclosed => unclosed,
        };
        let has_content = function.args.is_some()
            || function.partial_args.as_ref().is_some_and(|arguments| !arguments.is_empty());
        if name.is_none() && !has_content {
            return None;
        }
        let call = out.open_call(StepKind::Call, id.as_deref())?;
        out.name_call(call, name.as_deref());
        if let Some(unclosed) = unclosed {
            out.demand(unclosed.call, Needs::MoreText);
            self.left_open.insert(out.tool_call(unclosed.call).id().to_owned());
            if id.is_none() && name.as_deref() == Some(out.tool_call(unclosed.call).name()) {
                out.note_possible_start(call, unclosed.call);
            }
        }
        if let Some(closed) = self.last_closed.take().filter(|&closed| {
            name.is_none() && id.as_deref().is_none_or(|id| id == out.tool_call(closed).id())
        }) {
            out.spoil(closed, "arguments without a name came after its end, and may be the rest of it");
        }
        Some(Streamed {
            call,
            writer: Writer::default(),
            string_continues: false,
            has_whole_args: false,
            name_may_mark_a_start: has_content,
        })
    }
}

impl Streamed {
    /// With no id, a part that has a name and also goes on with the arguments is no call's first.
    fn is_named_again_by(&self, function: &FunctionCall<'_>, out: &Assembler) -> bool {
        let held = out.tool_call(self.call);
        let goes_on = match function.partial_args.as_deref() {
            Some([first, ..]) => {
                let is_the_last_path =
                    first.json_path.word().is_some_and(|path| self.writer.continues(&path));
                !self.name_may_mark_a_start && (self.string_continues || !is_the_last_path)
            }
            _ => !(function.will_continue.is_true() || function.args.is_some() || self.string_continues),
        };
        held.name().is_empty()
            || function.id.id().map_or_else(
                || goes_on && function.name.word().as_deref() == Some(held.name()),
                |id| id == held.id(),
            )
    }

    fn close(self, has_args: bool, out: &mut Assembler) {
        let call = self.call;
        match (self.has_whole_args, self.writer.has_begun()) {
            (true, _) => {}
            (false, false) if !has_args => out.expect_blank(call),
            (false, _) => {
                out.demand(
                    call,
                    if self.string_continues { Needs::ACleanFinish } else { Needs::NoCutAtItsEnd },
                );
                self.writer.close(call, out);
            }
        }
        out.close_call(call);
    }

    fn read_argument(&mut self, argument: &PartialArg<'_>, out: &mut Assembler) {
        let literal =
            argument.number_value.or(argument.bool_value).key().or(argument.null_value.then_some("null"));
        let leaf = match (argument.string_value.piece(), literal) {
            (Some(piece), _) => Leaf::Text(piece),
            (None, Some(literal)) if is_scalar_literal(literal) => Leaf::Literal(literal),
            (None, Some(_)) => {
                return out.spoil(self.call, "a value in partialArgs is no JSON number or boolean");
            }
            // An empty string is a default value, which protobuf's JSON may leave out.
            (None, None) if self.string_continues => Leaf::Text(Piece::from("")),
            (None, None) => return out.spoil(self.call, "an entry of partialArgs has no value"),
        };
        self.string_continues = matches!(leaf, Leaf::Text(_)) && argument.will_continue.is_true();
        match self.has_whole_args {
            true => out.spoil(self.call, "partialArgs came after whole args"),
            false => self.writer.write(&argument.json_path.word().unwrap_or_default(), leaf, self.call, out),
        }
    }
}

fn is_scalar_literal(literal: &str) -> bool {
    !literal.starts_with(['{', '[']) && serde_json::from_str::<serde::de::IgnoredAny>(literal).is_ok()
}

//! OpenAI's chat completions, and their imitators.

mod routing;

use super::common::{note_object, read_error, read_usage};
use super::field::{Field, wire};
use super::repeat::Repeatable;
use crate::stream::assembly::{Assembler, CallRef, Piece};
use crate::stream::turn::StepKind;
use routing::{Entry, Router};

wire! {
    struct Chunk {
        #[serde(rename = "type")] kind,
        id, created, obfuscation, object, usage, error, message, code, choices: Option<Vec<Choice<'a>>>,
    }
    struct Choice { index, finish_reason, native_finish_reason, error, message, delta: Option<Delta<'a>> }
    struct Delta {
        content, refusal, reasoning_content, reasoning, reasoning_details, function_call,
        tool_calls: Option<Vec<ToolCall<'a>>>,
    }
    struct ToolCall { index, id, name, arguments, custom, extra_content, function: Option<Function<'a>> }
    struct Function { name, arguments }
    struct Part { #[serde(rename = "type")] kind, text, thinking, summary, signature, data, refusal }
    struct Extra { google: Google<'a> }
    struct Google { thought_signature }
}

impl<'a> ToolCall<'a> {
    /// Some servers put the name and the arguments on the entry itself.
    fn function(&self) -> Function<'a> {
        let (name, arguments) = self
            .function
            .as_ref()
            .map_or((self.name, self.arguments), |function| (function.name, function.arguments));
        Function { name, arguments }
    }
}

#[derive(Debug, Default)]
pub(super) struct Chat {
    router: Router,
    streamed: bool,
    /// The call that the current event gave a fragment to.
    last_target: Option<CallRef>,
    /// The index of the last custom call, whose fragments are free text.
    custom: Option<(String, usize)>,
}

impl Chat {
    pub fn read<'a>(
        &mut self,
        payload: &'a str,
        wanted: u64,
        out: &mut Assembler,
    ) -> serde_json::Result<Option<Repeatable<'a>>> {
        let chunk: Chunk<'a> = serde_json::from_str(payload)?;
        self.last_target = None;
        if out.needs_id() {
            out.set_id(chunk.id.id());
        }
        read_usage(chunk.usage, out);
        for choice in chunk.choices.iter().flatten() {
            if choice.index.count().unwrap_or(0) != wanted {
                out.skip_another_choice();
                continue;
            }
            self.read_choice(choice, out)?;
            let is_whole_message = !self.streamed && choice.delta.is_none() && choice.message.is_some();
            if is_whole_message && chunk.object.key() == Some("chat.completion") {
                out.terminate();
            }
        }
        let is_flat_error = [chunk.object, chunk.kind].iter().any(|field| field.key() == Some("error"))
            || (chunk.choices.is_none() && chunk.code.count().is_some_and(|status| status >= 400));
        read_error(if is_flat_error { chunk.error.or(chunk.message) } else { chunk.error }, out);
        Ok(self.repeatable(&chunk))
    }

    /// With a name, where an entry goes depends on its fragment.
    fn repeatable<'a>(&self, chunk: &Chunk<'a>) -> Option<Repeatable<'a>> {
        let [choice] = chunk.choices.as_deref()? else { return None };
        let [entry] = choice.delta.as_ref()?.tool_calls.as_deref()? else { return None };
        let function = Some(entry.function())
            .filter(|function| function.name.word().is_none() && !choice.message.is_some())?;
        Some(Repeatable {
            call: self.last_target?,
            fragment: function.arguments,
            noise: [chunk.created, chunk.obfuscation],
        })
    }

    fn read_choice(&mut self, choice: &Choice<'_>, out: &mut Assembler) -> serde_json::Result<()> {
        if let Some(delta) = &choice.delta {
            read_prose(delta, out);
            self.read_calls(delta, out)?;
            self.streamed |= !out.turn.steps().is_empty();
        }
        // Beside a fragment, a message may be a copy of that fragment alone.
        let is_closing = || {
            choice.message.starts_with('{')
                && choice.finish_reason.word().is_some()
                && (!self.streamed || self.last_target.is_none())
        };
        if choice.message.is_some() && (choice.delta.is_none() || is_closing()) {
            let message: Delta<'_> = choice.message.read()?;
            if !self.streamed {
                read_prose(&message, out);
            }
            self.read_whole_calls(&message, out)?;
        }
        read_error(choice.error, out);
        if let Some(reason) = choice.finish_reason.word().filter(|reason| reason != "null") {
            out.finish_reason(&reason, None);
        }
        if let Some(reason) = choice.native_finish_reason.word() {
            out.native_finish_reason(&reason);
        }
        Ok(())
    }

    fn read_calls(&mut self, delta: &Delta<'_>, out: &mut Assembler) -> serde_json::Result<()> {
        self.router.begin_event();
        for call in delta.tool_calls.iter().flatten() {
            if !self.keep_custom(call, out) {
                self.read_fragment(call, call.index.key(), out);
            }
        }
        if delta.function_call.key().is_some() && delta.tool_calls.as_ref().is_none_or(Vec::is_empty) {
            self.read_fragment(
                &ToolCall { function: delta.function_call.read()?, ..ToolCall::default() },
                Some("0"),
                out,
            );
        }
        Ok(())
    }

    fn read_fragment(&mut self, call: &ToolCall<'_>, index: Option<&str>, out: &mut Assembler) {
        let Function { name, arguments } = call.function();
        let (id, name, piece) = (call.id.id(), name.word(), arguments.arguments().unwrap_or(Piece::from("")));
        let entry = Entry { index, id: id.as_deref(), name: name.as_deref(), fragment: piece.bytes() };
        let Some(target) = self.router.route(&entry, out) else { return };
        if !piece.is_empty() {
            out.settle_names_up_to(target);
            self.last_target = Some(target);
        }
        annotate(target, call, arguments, out);
        out.fragment(target, piece);
    }

    /// In a whole message each entry is a call of its own, or the final form of one that streamed.
    fn read_whole_calls(&mut self, message: &Delta<'_>, out: &mut Assembler) -> serde_json::Result<()> {
        let legacy = ToolCall { function: message.function_call.read()?, ..ToolCall::default() };
        let listed = message.tool_calls.as_deref().unwrap_or_default();
        let calls = if listed.is_empty() && legacy.function.is_some() {
            std::slice::from_ref(&legacy)
        } else {
            listed
        };
        for (position, call) in calls.iter().enumerate() {
            self.custom = None;
            let (id, function) = (call.id.id(), call.function());
            if self.keep_custom(call, out)
                || (id.is_none() && !function.name.or(function.arguments).is_some())
            {
                continue;
            }
            let known = self.router.streamed_call(id.as_deref(), position);
            let Some(target) = known.or_else(|| out.open_call(StepKind::Call, id.as_deref())) else { break };
            out.name_call(target, function.name.word().as_deref());
            annotate(target, call, function.arguments, out);
            out.final_text(target, function.arguments.arguments().unwrap_or(Piece::from("")));
        }
        Ok(())
    }

    /// A custom tool takes free text. Its fragments are kept raw, one to a line.
    fn keep_custom(&mut self, call: &ToolCall<'_>, out: &mut Assembler) -> bool {
        let Some(custom) = call.custom.raw() else { return false };
        let index = call.index.key().unwrap_or_default();
        let id = call.id.raw().unwrap_or("null");
        let raw = format!(r#"{{"type":"custom","id":{id},"custom":{custom}}}"#);
        match &self.custom {
            Some((open, step)) if open == index => out.extend_unsupported(*step, &raw),
            _ => self.custom = Some((index.to_owned(), out.keep_unsupported(None, "custom", &raw))),
        }
        true
    }
}

fn annotate(target: CallRef, call: &ToolCall<'_>, arguments: Field<'_>, out: &mut Assembler) {
    note_object(target, arguments, out);
    if call.extra_content.is_some()
        && let Some(signature) =
            call.extra_content.read_or_default::<Extra<'_>>().google.thought_signature.word()
    {
        out.sign_call(target, &signature);
    }
}

#[inline]
fn read_prose(delta: &Delta<'_>, out: &mut Assembler) {
    // Gateways repeat the same thinking in several of these fields.
    let thinking = [delta.reasoning_content, delta.reasoning]
        .into_iter()
        .find_map(|field| field.piece().filter(|piece| !piece.is_empty()));
    out.turn.has_reasoning_content |= delta.reasoning_content.is_some();
    let details_repeat_it = thinking.is_some();
    thinking.into_iter().for_each(|piece| out.thinking(piece));
    for detail in delta.reasoning_details.read_or_default::<Vec<Part<'_>>>() {
        detail
            .text
            .or(detail.summary)
            .piece()
            .filter(|_| !details_repeat_it)
            .into_iter()
            .for_each(|piece| out.thinking(piece));
        if let Some(signature) = detail.signature.word() {
            out.sign_thinking(&signature, None);
            out.begin_thinking_block();
        }
        detail.data.word().into_iter().for_each(|data| out.redacted_thinking(&data));
    }
    if let Some(piece) = delta.content.piece() {
        out.text(piece);
    } else {
        delta.content.read_or_default::<Vec<Part<'_>>>().iter().for_each(|part| read_part(part, out));
    }
    delta.refusal.piece().into_iter().for_each(|piece| out.refusal(piece));
}

fn read_part(part: &Part<'_>, out: &mut Assembler) {
    if matches!(part.kind.key(), Some("thinking" | "reasoning")) {
        let content = part.thinking.or(part.text);
        let parts: Vec<Part<'_>> = content.read_or_default();
        content
            .piece()
            .into_iter()
            .chain(parts.iter().filter_map(|inner| inner.text.piece()))
            .for_each(|piece| out.thinking(piece));
    } else {
        part.text.piece().into_iter().for_each(|piece| out.text(piece));
        part.refusal.piece().into_iter().for_each(|piece| out.refusal(piece));
    }
}

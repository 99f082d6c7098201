//! The Vercel AI SDK's UI message stream, and its `fullStream`.
//!
//! The SDK ends every call that a stream leaves open, and gives `{}` to one that was cut before its
//! arguments. So its end events are not the provider's, and its `input` counts only where no text came.

use super::common::{
    CallsById, RunningUsage, error_message, failure_of, finish_word, note_object, read_name,
};
use super::{Channel, Decode, Format, Repeatable};
use crate::stream::event::{CallEvent, Event, Key, Prose, RunEvent, Sink, Start};
use crate::stream::payload::{Field, Label, Shape};
use crate::stream::turn::StepKind;

#[derive(Clone, Debug, Default)]
pub(super) struct AiSdk {
    /// Whether each call has had text.
    calls: CallsById<bool>,
    /// The ids of the open calls that may yet be given another.
    provisional: Vec<Label>,
    steps: Label,
    step: Step,
    usage: RunningUsage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Step {
    #[default]
    NotBegun,
    Open,
    Finished {
        has_reason: bool,
    },
}

impl Format for AiSdk {
    const HAS_A_REASON_FOR_CALLS: bool = false;
    const IS_A_FRAMEWORK: bool = true;

    fn recognises(payload: Field<'_>) -> bool {
        match payload.get("type").tag() {
            "start" | "start-step" | "finish-step" | "finish" | "abort" | "tool-call" => true,
            "error" => payload.get("errorText").is_some(),
            kind => ["text-", "reasoning-", "tool-input-"].iter().any(|start| kind.starts_with(start)),
        }
    }
}

impl Decode for AiSdk {
    fn read<'a>(
        &mut self,
        payload: Field<'a>,
        _: &[u8],
        out: &mut dyn Sink,
    ) -> Shape<Option<Repeatable<'a>>> {
        let [kind, id, call_id, input_delta, delta, text] =
            payload.fields(["type", "id", "toolCallId", "inputTextDelta", "delta", "text"])?;
        let (id, delta) = (call_id.or(id), input_delta.or(delta).or(text));
        if !self.provisional.is_empty() {
            self.follow_a_new_id(kind.tag(), id, out);
        }
        match kind.tag() {
            "text-delta" => return Ok(Repeatable::prose(Prose::Text, delta, out)),
            "reasoning-delta" => return Ok(Repeatable::prose(Prose::Thinking, delta, out)),
            "tool-input-delta" if !delta.arguments().is_empty() => {
                let (key, _) = self.give_text(id, payload, out);
                out.call(key, CallEvent::Fragment(delta.arguments()));
                return Ok(Some(Repeatable::new(Channel::Arguments, key.index, delta)));
            }
            "reasoning-start" => out.emit(Event::ThinkingBlock),
            "tool-input-start" => {
                self.provisional
                    .extend(id.label().filter(|_| is_provisional(id) && self.calls.get(id).is_none()));
                self.open(id, payload, out);
            }
            "tool-input-available" | "tool-call" => self.end_call(id, payload, false, out)?,
            "tool-input-error" => self.end_call(id, payload, true, out)?,
            "start" => {
                out.emit(Event::Run(RunEvent::Began));
                out.emit(Event::Response(None, Start::Yes));
            }
            "start-step" => self.start_step(out),
            "reset-step" => {
                self.forget_the_calls();
                out.emit(Event::Narrated);
                out.emit(Event::Withdrawn("the step was reset after this call"));
            }
            "finish-step" => {
                self.usage.add(payload.get("usage"), out);
                self.step = Step::Finished { has_reason: read_reasons(payload, out)? };
            }
            "finish" => {
                read_reasons(payload, out)?;
                out.emit(Event::END);
                out.emit(Event::Run(RunEvent::Ended));
            }
            "abort" => {
                out.emit(Event::Finish { reason: "abort", others: &[], message: None });
                out.emit(Event::END);
                out.emit(Event::Run(RunEvent::Ended));
            }
            "error" => out.emit(Event::Failed(&error_of(payload), failure_of(payload))),
            _ => {}
        }
        Ok(None)
    }
}

impl AiSdk {
    fn start_step(&mut self, out: &mut dyn Sink) {
        match std::mem::replace(&mut self.step, Step::Open) {
            Step::NotBegun => return,
            Step::Open => return out.emit(Event::Response(None, Start::Yes)),
            // The UI stream has no reason for a step, but the SDK goes on only after one that ended well.
            Step::Finished { has_reason: false } => {
                out.emit(Event::Finish { reason: "completed", others: &[], message: None })
            }
            Step::Finished { has_reason: true } => {}
        }
        self.steps += 1;
        self.forget_the_calls();
        out.emit(Event::Reply { label: self.steps, may_be_a_retry: false });
    }

    fn forget_the_calls(&mut self) {
        self.calls.forget();
        self.provisional.clear();
    }

    /// A part under an id that never started is of the one open call whose id was provisional.
    fn follow_a_new_id(&mut self, kind: &str, id: Field<'_>, out: &mut dyn Sink) {
        match (kind, &self.provisional[..], id.id()) {
            ("tool-input-delta" | "tool-input-end", &[known], Some(real)) if self.calls.get(id).is_none() => {
                self.provisional.clear();
                self.calls
                    .add_id(known, id)
                    .into_iter()
                    .for_each(|key| out.call(key, CallEvent::RealId(&real)));
            }
            ("tool-input-end" | "tool-input-available" | "tool-input-error" | "tool-call", ..) => {
                self.provisional.retain(|&known| Some(known) != id.label())
            }
            _ => {}
        }
    }

    fn open(&mut self, id: Field<'_>, part: Field<'_>, out: &mut dyn Sink) -> Key<'static> {
        let [name, is_the_providers] = part.optional(["toolName", "providerExecuted"]);
        let kind = if is_the_providers.is_true() { StepKind::ProviderCall } else { StepKind::Call };
        let key = self.calls.open(id, kind, false, out);
        read_name(key, name, name.absent(), None, out);
        key
    }

    fn find(&mut self, id: Field<'_>, part: Field<'_>, out: &mut dyn Sink) -> Key<'static> {
        self.calls.get(id).map(|(key, _)| key).unwrap_or_else(|| self.open(id, part, out))
    }

    /// The call's key, and whether it has had text before.
    fn give_text(&mut self, id: Field<'_>, part: Field<'_>, out: &mut dyn Sink) -> (Key<'static>, bool) {
        let key = self.find(id, part, out);
        (key, self.calls.get(id).is_some_and(|(_, has_text)| std::mem::replace(has_text, true)))
    }

    fn end_call(&mut self, id: Field<'_>, part: Field<'_>, has_failed: bool, out: &mut dyn Sink) -> Shape {
        let [name, input, invalid] = part.fields(["toolName", "input", "invalid"])?;
        let (key, had_text) = self.give_text(id, part, out);
        read_name(key, name, name.absent(), None, out);
        if !had_text && !input.is_empty_object() && !input.arguments().is_empty() {
            note_object(key, input, out);
            out.call(key, CallEvent::Fragment(input.arguments()));
        }
        if has_failed || invalid.is_true() {
            out.call(key, CallEvent::Objection(&error_of(part)));
        }
        Ok(())
    }
}

/// Google's provider calls a step `INTERACTION:INDEX` until the call's own id comes.
fn is_provisional(id: Field<'_>) -> bool {
    id.tag().rsplit_once(':').is_some_and(|(_, index)| index.parse::<u64>().is_ok())
}

/// Says whether there was any.
fn read_reasons(part: Field<'_>, out: &mut dyn Sink) -> Shape<bool> {
    let [own, raw] = part.fields(["finishReason", "rawFinishReason"])?.map(finish_word);
    if let Some(reason) = own.or(raw) {
        out.emit(Event::Finish { reason, others: raw.as_slice(), message: None });
    }
    Ok(own.or(raw).is_some())
}

fn error_of(part: Field<'_>) -> String {
    let [text, error] = part.optional(["errorText", "error"]);
    error_message(text.or(error)).unwrap_or_else(|| "no cause was given".to_owned())
}

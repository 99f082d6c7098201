//! The Vercel AI SDK's UI message stream, and its `fullStream`.
//!
//! The SDK ends every call that a stream leaves open, and gives `{}` to one that was cut before its
//! arguments. So its end events are not the provider's, and its `input` counts only where no text came.
//! Free text is the exception, since the SDK has nothing to repair in it.

use std::collections::{HashMap, HashSet};

use super::common::{
    CallsById, RunningUsage, error_message, failure_of, finish_word, note_object, read_custom, read_name,
};
use super::{Channel, Decode, Delta, Format, Repeatable};
use crate::gate::{Code, CutRisk, Stop};
use crate::stream::event::{CallEvent, Event, Key, Prose, RunEvent, Sink, Start};
use crate::stream::payload::{Field, Label, Piece, Shape};
use crate::stream::turn::StepKind;

#[derive(Clone, Debug, Default)]
pub(super) struct AiSdk {
    calls: CallsById<Call>,
    /// The calls whose latest piece only closes their text, by their numbers.
    just_closed: HashSet<Option<Label>>,
    /// The call that each approval is for.
    approvals: HashMap<Option<Label>, Key<'static>>,
    /// The ids of the calls of merged streams that have finished.
    earlier_ids: HashSet<Label>,
    /// Steps have overlapped, so nothing says which ending is whose.
    is_merged: bool,
    /// The ids of the open calls that may yet be given another.
    provisional: Vec<Label>,
    steps: Label,
    step: Step,
    usage: RunningUsage,
}

#[derive(Clone, Copy, Debug, Default)]
struct Call {
    has_text: bool,
    is_free_text: bool,
    is_started_again: bool,
    has_ended: bool,
    is_answered: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Step {
    #[default]
    NotBegun,
    Open,
    Finished {
        has_reason: bool,
    },
    /// The stream has finished, but another may have been merged after it.
    Over,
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
        if self.step == Step::Over {
            match kind.tag() {
                "start" | "start-step" => self.begin_a_reply(out),
                "text-delta"
                | "reasoning-delta"
                | "tool-input-start"
                | "tool-input-delta"
                | "tool-call"
                | "tool-input-available" => {
                    out.emit(Event::Stop(
                        Stop::LateContent,
                        "content came after the end of the response, and was not read",
                    ));
                    return Ok(None);
                }
                _ => {}
            }
        }
        match kind.tag() {
            "text-delta" => return Ok(Repeatable::prose(Prose::Text, delta, out)),
            "reasoning-delta" => return Ok(Repeatable::prose(Prose::Thinking, delta, out)),
            "tool-input-delta" if !delta.arguments().is_empty() => {
                let (key, _) = self.give_text(id, payload, out);
                // A server that goes on after a break starts the call again, with its text so far.
                if self.calls.get(id).is_some_and(|(_, call)| std::mem::take(&mut call.is_started_again)) {
                    out.call(key, CallEvent::Revised);
                }
                self.note_piece(key, delta.arguments());
                out.call(key, CallEvent::Fragment(delta.arguments()));
                return Ok(Some(Repeatable::new(Channel::Arguments, key.index, delta)));
            }
            "reasoning-start" => out.emit(Event::ThinkingBlock),
            "tool-input-start" => {
                self.provisional
                    .extend(id.label().filter(|_| is_provisional(id) && self.calls.get(id).is_none()));
                if let Some((_, call)) = self.calls.get(id) {
                    call.is_started_again = call.has_text && !call.has_ended;
                }
                self.open(id, payload, out);
            }
            "tool-result" | "tool-error" | "tool-output-available" | "tool-output-error" => {
                self.calls.get(id).into_iter().for_each(|(_, call)| call.is_answered = true)
            }
            "tool-approval-request" => {
                if let Some((key, _)) = self.calls.get(id.or(payload.get("toolCall").get("toolCallId"))) {
                    out.emit(Event::Remembered(size_of::<Key<'_>>()));
                    self.approvals.insert(payload.get("approvalId").label(), key);
                }
            }
            "tool-approval-response" if payload.get("approved").is_true() => {}
            "tool-approval-response" | "tool-output-denied" => {
                let asked = self.approvals.get(&payload.get("approvalId").label()).copied();
                if let Some(key) = self.calls.get(id).map(|(key, _)| key).or(asked) {
                    let reason = payload.get("reason").word();
                    out.call(
                        key,
                        CallEvent::Objection(reason.as_deref().unwrap_or("its approval was denied")),
                    );
                }
            }
            "tool-input-available" | "tool-call" => self.end_call(id, payload, false, out)?,
            "tool-input-error" => self.end_call(id, payload, true, out)?,
            "start" => {
                out.emit(Event::Run(RunEvent::Began));
                if self.step != Step::NotBegun || self.steps == 0 || self.calls.notes().next().is_some() {
                    out.emit(Event::Response(None, Start::Yes));
                }
            }
            "start-step" => self.start_step(out),
            "reset-step" => {
                self.forget_the_calls();
                out.emit(Event::Narrated);
                out.emit(Event::Withdrawn("the step was reset after this call"));
            }
            "finish-step" => {
                self.usage.add(payload.get("usage"), out);
                if self.is_merged {
                    self.doubt_the_unanswered(out);
                }
                self.step = Step::Finished { has_reason: read_reasons(payload, out)? };
            }
            "finish" => {
                if self.is_merged {
                    self.doubt_the_unanswered(out);
                }
                read_reasons(payload, out)?;
                self.step = Step::Over;
                out.emit(Event::ReplyEnded);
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

    fn delta(&mut self, delta: Delta<'_>, out: &mut dyn Sink) {
        if delta.channel == Channel::Arguments {
            self.note_piece(delta.key, delta.text);
        }
        out.emit(delta.event());
    }
}

impl AiSdk {
    fn start_step(&mut self, out: &mut dyn Sink) {
        match std::mem::replace(&mut self.step, Step::Open) {
            Step::NotBegun | Step::Over => return,
            Step::Open => {
                self.is_merged = true;
                return out.emit(Event::Response(None, Start::Yes));
            }
            // The UI stream has no reason for a step, but the SDK goes on only after one that ended well
            // and whose calls have their results. After any other, the next step is a merged stream's.
            Step::Finished { has_reason: false } => {
                self.doubt_the_unanswered(out);
                out.emit(Event::Finish { reason: "completed", others: &[], message: None })
            }
            Step::Finished { has_reason: true } => {}
        }
        self.next_reply(out);
    }

    fn begin_a_reply(&mut self, out: &mut dyn Sink) {
        self.earlier_ids.extend(self.calls.notes().map(|(id, ..)| id));
        self.step = Step::NotBegun;
        self.next_reply(out);
    }

    /// The step's own ending is unknown, so only the model's own whole text shows that a call is whole.
    fn doubt_the_unanswered(&self, out: &mut dyn Sink) {
        for (_, key, call) in self.calls.notes().filter(|(.., call)| !call.is_answered) {
            if !call.has_text || call.is_free_text || self.just_closed.contains(&key.index) {
                out.call(key, CallEvent::Unproven("the reason why the step ended"));
            }
        }
    }

    /// Google's provider closes what Gemini has left open, in a piece that has nothing else.
    fn note_piece(&mut self, key: Key<'_>, piece: Piece<'_>) {
        let (Piece::Plain(text) | Piece::Escaped(text)) = piece;
        if text.ends_with('}') && text.bytes().all(|byte| br#"{\"]}"#.contains(&byte)) {
            self.just_closed.insert(key.index);
        } else if !self.just_closed.is_empty() {
            self.just_closed.remove(&key.index);
        }
    }

    fn next_reply(&mut self, out: &mut dyn Sink) {
        self.steps += 1;
        self.forget_the_calls();
        out.emit(Event::Reply { label: self.steps, may_be_a_retry: false });
    }

    fn forget_the_calls(&mut self) {
        self.calls.forget();
        self.provisional.clear();
        self.just_closed.clear();
        self.approvals.clear();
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
        let key = self.calls.open(id, kind, Call::default(), out);
        if id.label().is_some_and(|id| self.earlier_ids.contains(&id)) {
            out.call(
                key,
                CallEvent::Remark(Code::CallAmbiguous, "a stream that had finished had a call with its id"),
            );
        }
        read_name(key, name, name.absent(), None, out);
        self.note_free_text(id, part, out);
        key
    }

    /// Says whether the call is free text. Without an `inputEncoding`, the id of OpenAI's item shows that.
    fn note_free_text(&mut self, id: Field<'_>, part: Field<'_>, out: &mut dyn Sink) -> bool {
        let [encoding, metadata, input] = part.optional(["inputEncoding", "providerMetadata", "input"]);
        let is_custom = metadata.members().any(|(_, own)| own.get("itemId").tag().starts_with("ctc_"));
        let Some((key, call)) = self.calls.get(id) else { return false };
        call.is_free_text |= encoding.tag() == "text" || is_custom;
        if call.is_free_text {
            read_custom(key, input, out);
        }
        call.is_free_text
    }

    fn find(&mut self, id: Field<'_>, part: Field<'_>, out: &mut dyn Sink) -> Key<'static> {
        self.calls.get(id).map(|(key, _)| key).unwrap_or_else(|| self.open(id, part, out))
    }

    /// The call's key, and whether it has had text before.
    fn give_text(&mut self, id: Field<'_>, part: Field<'_>, out: &mut dyn Sink) -> (Key<'static>, bool) {
        let key = self.find(id, part, out);
        (key, self.calls.get(id).is_some_and(|(_, call)| std::mem::replace(&mut call.has_text, true)))
    }

    fn end_call(&mut self, id: Field<'_>, part: Field<'_>, has_failed: bool, out: &mut dyn Sink) -> Shape {
        let [name, input, invalid] = part.fields(["toolName", "input", "invalid"])?;
        let key = self.find(id, part, out);
        read_name(key, name, name.absent(), None, out);
        self.calls.get(id).into_iter().for_each(|(_, call)| call.has_ended = true);
        if part.get("providerExecuted").is_true() {
            out.call(key, CallEvent::RunByTheProvider);
        }
        let is_googles =
            part.get("providerMetadata").optional(["google", "vertex"]).iter().any(|it| it.is_some());
        if is_googles || self.just_closed.contains(&key.index) {
            out.call(key, CallEvent::CutRisk(CutRisk::ClosedByFramework));
        }
        if self.note_free_text(id, part, out) {
            out.call(key, CallEvent::FinalText(input.arguments()));
        } else if !input.is_empty_object()
            && !input.arguments().is_empty()
            && !self.give_text(id, part, out).1
        {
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

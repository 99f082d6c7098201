//! Thinking, text and refusals.

use super::answer::AnswerFinder;
use super::builder::TurnBuilder;
use crate::gate::Code;
use crate::json::push_piece;
use crate::stream::event::{Opaque, Prose};
use crate::stream::payload::{Piece, Seam, Stitcher};
use crate::stream::turn::{Content, Part, StepKind};

const OPENING_TAG: &str = "<think>";
const CLOSING_TAG: &str = "</think>";

/// Where the text stands towards a leading `<think>` block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Tags {
    /// After this much white space, an opening tag may still come.
    Before(usize),
    Inside,
    #[default]
    After,
}

#[derive(Debug, Default)]
pub(in crate::stream) struct ProseWriter {
    /// One for each kind of prose.
    stitchers: [Stitcher; 3],
    /// Signed thinking must go back to the provider block by block, so blocks are not merged.
    thinking_block_began: bool,
    tags: Tags,
    /// Text that may be the start of a tag.
    held: String,
    pub(super) answer: Option<Box<AnswerFinder>>,
}

impl ProseWriter {
    pub fn read_think_tags(&mut self, think_tags: bool) {
        self.tags = if think_tags { Tags::Before(0) } else { Tags::After };
    }

    pub fn answer_finder(&mut self) -> &mut AnswerFinder {
        self.answer.get_or_insert_default()
    }

    pub(super) fn begin_thinking_block(&mut self) {
        self.thinking_block_began = true;
    }

    #[inline]
    pub(super) fn write(
        &mut self,
        prose: Prose,
        piece: Piece<'_>,
        buffer: &mut String,
        builder: &mut TurnBuilder,
    ) {
        let (text, seam) = self.stitchers[prose as usize].stitch(piece, buffer);
        self.add(prose, text, seam, builder);
    }

    #[inline]
    fn add(&mut self, prose: Prose, text: &str, seam: Seam, builder: &mut TurnBuilder) {
        match seam {
            Seam::None => {}
            Seam::Joined => {
                builder.warn(Code::SurrogateIrregular, "a surrogate pair was split over two events")
            }
            Seam::Broken => {
                builder.warn(Code::SurrogateIrregular, "half of a surrogate pair in the text became U+FFFD")
            }
        }
        builder.charge(text.len());
        match prose {
            Prose::Text => builder.turn.parts.add_prose(Content::Text, text),
            Prose::Thinking => builder.turn.parts.add_prose(Content::Thinking, text),
            Prose::Refusal => {}
        }
        match prose {
            Prose::Text if self.tags != Tags::After => self.split_at_tags(text, builder),
            Prose::Text => self.extend(StepKind::Text, text, builder),
            Prose::Thinking => self.extend(StepKind::Thinking, text, builder),
            Prose::Refusal => builder.turn.refusal.push_str(text),
        }
    }

    fn split_at_tags(&mut self, text: &str, builder: &mut TurnBuilder) {
        let mut held = std::mem::take(&mut self.held) + text;
        if let Tags::Before(spaces) = self.tags {
            let rest = held[spaces..].trim_ascii_start();
            self.tags = match rest.starts_with(OPENING_TAG) {
                true => Tags::Inside,
                false if OPENING_TAG.starts_with(rest) => Tags::Before(held.len() - rest.len()),
                false => Tags::After,
            };
            if self.tags == Tags::Inside {
                held.drain(..held.len() - rest.len() + OPENING_TAG.len());
            }
        }
        if self.tags == Tags::Inside {
            let closed = held.find(CLOSING_TAG);
            let end = closed
                .or(held.rfind('<').filter(|&at| CLOSING_TAG.starts_with(&held[at..])))
                .unwrap_or(held.len());
            self.extend(StepKind::Thinking, &held[..end], builder);
            held.drain(..closed.map_or(end, |at| at + CLOSING_TAG.len()));
            self.tags = if closed.is_some() { Tags::After } else { Tags::Inside };
        }
        if self.tags == Tags::After { self.extend(StepKind::Text, &held, builder) } else { self.held = held }
    }

    /// A call has come, so text that was held back is no leading tag.
    #[inline]
    pub(super) fn end_leading_text(&mut self, builder: &mut TurnBuilder) {
        if matches!(self.tags, Tags::Before(_)) && !self.held.is_empty() {
            self.release_held(builder);
        }
    }

    fn release_held(&mut self, builder: &mut TurnBuilder) {
        let kind =
            if std::mem::take(&mut self.tags) == Tags::Inside { StepKind::Thinking } else { StepKind::Text };
        let held = std::mem::take(&mut self.held);
        self.extend(kind, &held, builder);
    }

    pub(super) fn keep(&mut self, opaque: Opaque<'_>, builder: &mut TurnBuilder) {
        let parts = &mut builder.turn.parts;
        match (opaque, builder.turn.steps.last()) {
            (Opaque::Part(label), _) => {
                let before = parts.len();
                parts.move_to(label);
                if parts.len() > before {
                    builder.charge_entry(0);
                }
            }
            (Opaque::PartBegan(json) | Opaque::PartEnded(json), _) => {
                let size = |part: &Part| part.json.len() + part.prose.len();
                let (before, part) = (size(parts.current_mut()), parts.current_mut());
                part.set_json(json, matches!(opaque, Opaque::PartEnded(_)));
                let growth = size(part).saturating_sub(before);
                builder.charge(growth);
            }
            (Opaque::PartVoid, _) => parts.current_mut().is_void = true,
            (Opaque::PartListed(position), _) => parts.current_mut().position = Some(position),
            (Opaque::Addition(json), _) => {
                parts.current_mut().add(json);
                builder.charge(json.len());
            }
            (Opaque::ReasoningContent, _) => builder.turn.has_reasoning_content = true,
            (Opaque::StepSignature(signature), Some(last)) if last.signature.is_none() => {
                builder.sign(last.index, signature)
            }
            (Opaque::StepSignature(data) | Opaque::RedactedThinking(data), _) => {
                let step = builder.add_step(StepKind::RedactedThinking);
                builder.sign(step, data);
            }
            (Opaque::ThinkingSignature { signature, item_id }, _) => {
                parts.holding(Content::Thinking).signature.push_str(signature);
                let step = self.current_step(StepKind::Thinking, builder);
                builder.charge(signature.len() + item_id.map_or(0, str::len));
                let step = &mut builder.turn.steps[step];
                step.item_id = item_id.map(str::to_owned);
                if !signature.is_empty() {
                    step.signature.get_or_insert_default().push_str(signature);
                    builder.turn.journal.touch(step.index);
                }
            }
        }
    }

    #[inline]
    fn extend(&mut self, kind: StepKind, text: &str, builder: &mut TurnBuilder) {
        if !text.is_empty() {
            let step = self.current_step(kind, builder);
            builder.note_content(step);
            push_piece(&mut builder.turn.steps[step].content, text);
            builder.turn.journal.touch(step);
            if let (StepKind::Text, Some(finder)) = (kind, &mut self.answer) {
                finder.read(text, builder);
            }
        }
    }

    #[inline]
    fn current_step(&mut self, kind: StepKind, builder: &mut TurnBuilder) -> usize {
        let new_block = kind == StepKind::Thinking && std::mem::take(&mut self.thinking_block_began);
        match builder.turn.steps.last() {
            Some(last) if last.kind == kind && !new_block && builder.reply.last_step == Some(last.index) => {
                last.index
            }
            _ => builder.add_step(kind),
        }
    }

    pub(super) fn end(&mut self, builder: &mut TurnBuilder) {
        // What was held back came before any finish reason.
        let content = builder.reply.content;
        for prose in [Prose::Thinking, Prose::Text, Prose::Refusal] {
            if self.stitchers[prose as usize].take_half() {
                self.add(prose, "\u{fffd}", Seam::Broken, builder);
            }
        }
        self.release_held(builder);
        builder.reply.content = content;
    }
}

//! Thinking, text and refusals.

use super::answer::AnswerFinder;
use super::builder::TurnBuilder;
use super::think_tags::{Split, ThinkTags};
use crate::gate::Code;
use crate::json::push_piece;
use crate::stream::event::{Opaque, Prose};
use crate::stream::payload::{Piece, Seam, Stitcher};
use crate::stream::turn::{Content, Part, StepKind};

#[derive(Clone, Debug, Default)]
pub(in crate::stream) struct ProseWriter {
    /// What the request gave as the reply's beginning, until the first text comes.
    pub prefill: String,
    /// One for each kind of prose.
    stitchers: [Stitcher; 3],
    /// Signed thinking must go back to the provider block by block, so blocks are not merged.
    thinking_block_began: bool,
    /// Whether tagged text becomes thinking. It is kept out of the answer either way.
    tags_make_steps: bool,
    tags: Option<Box<ThinkTags>>,
    /// The steps before this one can no longer prove to be thinking.
    settled_steps: usize,
    pub(super) answer: Option<Box<AnswerFinder>>,
}

impl ProseWriter {
    pub fn read_think_tags(&mut self, think_tags: bool) {
        self.tags_make_steps = think_tags;
        self.reset_the_tags();
    }

    fn reset_the_tags(&mut self) {
        self.tags = (self.tags_make_steps || self.answer.is_some()).then(Box::default);
    }

    pub fn answer_finder(&mut self) -> &mut AnswerFinder {
        self.tags.get_or_insert_default();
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
            Prose::Text => {
                if !self.prefill.is_empty() {
                    let prefill = std::mem::take(&mut self.prefill);
                    self.split(&prefill, |writer, split| writer.find_the_answer(split, builder));
                }
                if !self.tags_make_steps {
                    self.extend(StepKind::Text, text, builder);
                }
                self.split(text, |writer, split| writer.take(split, builder));
            }
            Prose::Thinking => self.extend(StepKind::Thinking, text, builder),
            Prose::Refusal => builder.turn.refusal.push_str(text),
        }
    }

    #[inline]
    fn split(&mut self, text: &str, mut take: impl FnMut(&mut Self, Split<'_>)) {
        let Some(mut tags) = self.tags.take() else { return take(self, Split::Text(text)) };
        tags.split(text, &mut |split| take(self, split));
        self.tags = Some(tags);
    }

    /// Something other than text has come, so text that was held back is no tag.
    #[inline]
    pub(super) fn flush(&mut self, builder: &mut TurnBuilder) {
        if let Some(mut tags) = self.tags.take() {
            tags.flush(&mut |split| self.take(split, builder));
            self.tags = Some(tags);
        }
    }

    #[inline]
    fn take(&mut self, split: Split<'_>, builder: &mut TurnBuilder) {
        match split {
            _ if !self.tags_make_steps => {}
            Split::Text(text) | Split::Aside(text) => self.extend(StepKind::Text, text, builder),
            Split::Thinking(text) => self.extend(StepKind::Thinking, text, builder),
            Split::LoneClose => {
                let first = std::mem::replace(&mut self.settled_steps, builder.turn.steps.len());
                for step in builder.turn.steps[first..].iter_mut().filter(|step| step.kind == StepKind::Text)
                {
                    step.kind = StepKind::Thinking;
                    builder.turn.journal.touch(step.index);
                }
            }
        }
        self.find_the_answer(split, builder);
    }

    #[inline]
    fn find_the_answer(&mut self, split: Split<'_>, builder: &mut TurnBuilder) {
        let Some(finder) = &mut self.answer else { return };
        let text = match split {
            Split::Text(text) => text,
            // Where no tags are expected, prose may just mention one.
            Split::Aside(text) if !self.tags_make_steps => text,
            Split::LoneClose => return finder.start_over(builder),
            Split::Aside(_) | Split::Thinking(_) => return,
        };
        if !text.is_empty() && !builder.turn.parts.current_mut().is_commentary {
            finder.read(text, builder);
        }
    }

    /// What follows is a text of its own, with its own tags.
    pub(super) fn begin_a_text(&mut self, builder: &mut TurnBuilder) {
        self.flush(builder);
        self.reset_the_tags();
        self.settled_steps = builder.turn.steps.len();
    }

    /// The text so far was not the model's last word.
    pub(super) fn end_narration(&mut self, builder: &mut TurnBuilder) {
        self.begin_a_text(builder);
        if let Some(finder) = &mut self.answer {
            finder.start_over(builder);
        }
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
            (Opaque::PartIsCommentary, _) => {
                let part = parts.current_mut();
                if !std::mem::replace(&mut part.is_commentary, true) && !part.prose.is_empty() {
                    self.end_narration(builder);
                }
            }
            (Opaque::CamelCase, _) => builder.turn.is_in_camel_case = true,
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
            (Opaque::ThinkingSignature(signature), _) => {
                parts.holding(Content::Thinking).signature.push_str(signature);
                let step = self.current_step(StepKind::Thinking, builder);
                builder.charge(signature.len());
                let step = &mut builder.turn.steps[step];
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
        self.flush(builder);
        builder.reply.content = content;
    }
}

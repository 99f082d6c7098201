//! Thinking, text and refusals.

use super::Assembler;
use super::piece::{Piece, Seam, Stitcher};
use crate::gate::Code;
use crate::stream::turn::StepKind;

#[derive(Debug, Default)]
pub(super) struct Prose {
    text: Stitcher,
    thinking: Stitcher,
    refusal: Stitcher,
    /// Signed thinking must go back to the provider block by block, so blocks are not merged.
    thinking_block_began: bool,
}

impl Assembler {
    pub fn text(&mut self, piece: Piece<'_>) {
        self.effects += u64::from(!piece.is_empty());
        let (text, seam) = self.prose.text.stitch(piece);
        self.extend(StepKind::Text, &text, seam);
    }

    pub fn thinking(&mut self, piece: Piece<'_>) {
        self.effects += u64::from(!piece.is_empty());
        let (text, seam) = self.prose.thinking.stitch(piece);
        self.extend(StepKind::Thinking, &text, seam);
    }

    pub fn refusal(&mut self, piece: Piece<'_>) {
        if piece.is_empty() {
            return;
        }
        let (text, seam) = self.prose.refusal.stitch(piece);
        self.note_seam(seam);
        self.charge(text.len());
        self.turn.refusal.push_str(&text);
    }

    pub fn has_step(&self, kind: StepKind) -> bool {
        self.turn.steps.iter().any(|step| step.kind == kind)
    }

    pub fn begin_thinking_block(&mut self) {
        self.prose.thinking_block_began = true;
    }

    /// Adds to the signature of the thinking that is going on, which may have had no text.
    pub fn sign_thinking(&mut self, signature: &str, item_id: Option<&str>) {
        let step = self.current_step(StepKind::Thinking);
        self.charge(signature.len() + item_id.map_or(0, str::len));
        let step = &mut self.turn.steps[step];
        step.item_id = item_id.map(str::to_owned);
        if !signature.is_empty() {
            step.signature.get_or_insert_default().push_str(signature);
        }
    }

    pub fn redacted_thinking(&mut self, data: &str) {
        let step = self.add_step(StepKind::RedactedThinking);
        self.sign_step(step, data);
    }

    /// Signs the newest step, whatever its kind, unless that has a signature of its own.
    pub fn sign_last_step(&mut self, signature: &str) {
        match self.turn.steps.last() {
            Some(last) if last.signature.is_none() => self.sign_step(last.index, signature),
            _ => self.redacted_thinking(signature),
        }
    }

    pub(super) fn sign_step(&mut self, step: usize, signature: &str) {
        self.charge(signature.len());
        self.turn.steps[step].signature = Some(signature.to_owned());
    }

    fn extend(&mut self, kind: StepKind, text: &str, seam: Seam) {
        self.note_seam(seam);
        if !text.is_empty() {
            let step = self.current_step(kind);
            self.note_content();
            self.charge(text.len());
            self.turn.steps[step].content.push_str(text);
            self.turn.journal.touch(step);
        }
    }

    fn current_step(&mut self, kind: StepKind) -> usize {
        let new_block = kind == StepKind::Thinking && std::mem::take(&mut self.prose.thinking_block_began);
        match self.turn.steps.last() {
            Some(last) if last.kind == kind && !new_block => last.index,
            _ => self.add_step(kind),
        }
    }

    fn note_seam(&mut self, seam: Seam) {
        match seam {
            Seam::None => {}
            Seam::Joined => self.warn(Code::SurrogateIrregular, "a surrogate pair was split over two events"),
            Seam::Broken => {
                self.warn(Code::SurrogateIrregular, "half of a surrogate pair in the text became U+FFFD")
            }
        }
    }

    pub(super) fn end_prose(&mut self) {
        if self.prose.thinking.take_half() {
            self.extend(StepKind::Thinking, "\u{fffd}", Seam::Broken);
        }
        if self.prose.text.take_half() {
            self.extend(StepKind::Text, "\u{fffd}", Seam::Broken);
        }
    }
}

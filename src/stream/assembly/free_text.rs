//! Writing the JSON of a call whose fragments are free text: the value of one member of its arguments.
//!
//! Any text looks whole. So the object stays open, and is refused as cut off, unless the wire vouches for its end.

use super::call_mut::CallMut;
use super::paths::push_escaped;
use super::record::Stage;
use crate::gate::{Code, Ending, Loss, TextEnd, free_text_is_over};
use crate::json::{RawObject, raw};
use crate::stream::payload::Piece;
use crate::stream::turn::FreeForm;

#[derive(Clone, Debug)]
pub(super) struct FreeText {
    form: FreeForm,
    /// The open object, with the members that are not the text.
    head: String,
    /// A patch that deletes a file has no text.
    has_text: bool,
    /// How many steps the turn had when the call's end event came.
    ended_at: Option<usize>,
    is_closed: bool,
}

impl FreeText {
    fn lead(&self) -> String {
        let comma = if self.head == "{" { "" } else { "," };
        match self.has_text {
            true => format!("{}{comma}\"{}\":\"", self.head, self.form.member()),
            false => self.head.clone(),
        }
    }

    fn closers(&self) -> &'static str {
        match (self.is_closed, self.has_text) {
            (false, _) => "",
            (true, false) => "}",
            (true, true) => "\"}",
        }
    }

    /// The text as `json` spells it.
    fn spelling_in<'j>(&self, json: &'j str) -> &'j str {
        json.get(self.lead().len()..json.len().saturating_sub(self.closers().len())).unwrap_or_default()
    }
}

impl CallMut<'_> {
    #[inline]
    pub fn is_free_text(&self) -> bool {
        self.record().free_text.is_some()
    }

    /// `members` is an object with the other arguments, if any are known.
    pub fn take_free_text(&mut self, form: FreeForm, members: &str) {
        if !self.is_free_text() {
            self.begin_free_text(form);
        }
        let mut members = RawObject::parse(members);
        members.0.retain(|(key, _)| key != form.member());
        let (is_known, object) = (!members.0.is_empty(), raw(members));
        let value = |json: &str| serde_json::from_str::<serde_json::Value>(json).ok();
        let Some(held) = self.record().free_text.as_deref() else { return };
        let differs = is_known && value(object.get()) != value(&format!("{}}}", held.head));
        let is_over_the_limit = self.call().raw.len() > self.builder.options.max_text_bytes;
        if held.form != form || (differs && (held.ended_at.is_some() || is_over_the_limit)) {
            self.evidence().doubt("it was given two different operations");
        } else if differs {
            let spelling = held.spelling_in(&self.call().raw).to_owned();
            // The text is parsed again, which the turn's limit thus bounds.
            self.builder.charge(spelling.len());
            let head = object.get().strip_suffix('}').unwrap_or("{");
            self.rewrite(Some(&spelling), |text| text.head = head.to_owned());
        }
    }

    fn begin_free_text(&mut self, form: FreeForm) {
        let mut so_far = String::new();
        push_escaped(&mut so_far, &self.call().raw);
        if self.record().was_rejoined || self.record().stage != Stage::Open {
            self.evidence().doubt("it was read as JSON before it turned out to be free text");
        }
        let unfinished = self.record().origin.unfinished_call();
        if let Some(other) = unfinished.filter(|&other| self.builder.call(other).name == self.call().name) {
            for step in [other, self.step] {
                let detail = "two calls share an index and a name, and so may be pieces of one text";
                self.builder.call_mut(step).evidence().doubt(detail);
            }
        }
        let has_text = form == FreeForm::Custom || !so_far.is_empty();
        let text = FreeText { form, head: "{".to_owned(), has_text, ended_at: None, is_closed: false };
        self.builder.turn.steps[self.step].free_form = Some(form);
        self.record_mut().free_text = Some(Box::new(text));
        self.rewrite(Some(&so_far), |_| {});
    }

    /// Writes the JSON again after a change, with a new spelling of the text or else the one that it had.
    fn rewrite(&mut self, spelling: Option<&str>, change: impl FnOnce(&mut FreeText)) {
        let Some(mut text) = self.record_mut().free_text.take() else { return };
        let before = (text.has_text, text.is_closed);
        let held = text.spelling_in(&self.call().raw);
        change(&mut text);
        let has_changed = spelling.is_some() || before != (text.has_text, text.is_closed);
        if has_changed && self.record().stage != Stage::Settled {
            let json = [&text.lead(), spelling.unwrap_or(held), text.closers()].concat();
            if json != self.call().raw {
                self.replace(&json);
            }
        }
        self.record_mut().free_text = Some(text);
    }

    fn spell(&mut self, piece: Piece<'_>, buffer: &mut String) -> String {
        let mut spelling = String::new();
        push_escaped(&mut spelling, self.stitch(piece, buffer));
        spelling
    }

    pub fn add_free_text(&mut self, piece: Piece<'_>, buffer: &mut String) {
        let is_midway = |text: &FreeText| text.has_text && !text.is_closed && text.ended_at.is_none();
        if !self.record().free_text.as_deref().is_some_and(is_midway) {
            self.rewrite(None, |text| (text.has_text, text.is_closed, text.ended_at) = (true, false, None));
        }
        let spelling = self.spell(piece, buffer);
        self.append(&spelling);
    }

    pub fn set_final_free_text(&mut self, piece: Piece<'_>, buffer: &mut String) {
        // Some servers leave the field empty after streaming the text.
        let spelling = (!piece.is_empty()).then(|| {
            let record = self.record_mut();
            record.evidence.loss = Loss::None;
            record.stitcher.take_half();
            self.spell(piece, buffer)
        });
        self.rewrite(spelling.as_deref(), |text| text.has_text = true);
    }

    pub fn clear_free_text(&mut self) {
        self.record_mut().stitcher.take_half();
        self.rewrite(Some(""), |text| (text.is_closed, text.ended_at) = (false, None));
    }

    /// Whether a whole `text` is another than the call has. `None` if the call is not free text.
    pub fn free_text_differs_from(&self, text: &str) -> Option<bool> {
        let held = self.record().free_text.as_ref()?.spelling_in(&self.call().raw);
        let mut spelling = String::new();
        push_escaped(&mut spelling, text);
        Some(!text.is_empty() && !held.is_empty() && spelling != held)
    }

    pub fn note_the_end_of_free_text(&mut self) {
        let steps = self.builder.turn.steps.len();
        if let Some(text) = &mut self.record_mut().free_text {
            text.ended_at.get_or_insert(steps);
        }
    }

    /// `None` if the call is not free text.
    pub fn text_end(&self) -> Option<TextEnd> {
        Some(match self.record().free_text.as_ref()?.ended_at {
            None => TextEnd::Unsaid,
            Some(steps) if steps < self.builder.turn.steps.len() => TextEnd::BeforeAnotherStep,
            Some(_) => TextEnd::Said,
        })
    }

    /// Closes the object, if the text is known to be over in a response that ends so.
    pub fn close_free_text(&mut self, ending: &Ending) {
        let Some((text, end)) = self.record().free_text.as_deref().zip(self.text_end()) else { return };
        if !free_text_is_over(&self.record().evidence, end, ending) {
            if text.is_closed {
                self.refuse(ending.cut_off(Code::StreamIncomplete, "before the text was known to be over"));
            }
        } else if text.form == FreeForm::Patch && text.head == "{" {
            self.evidence().doubt("the patch does not say what to do with which file");
        } else {
            self.rewrite(None, |text| text.is_closed = true);
        }
    }
}

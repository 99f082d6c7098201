//! Joining a call's fragments into its text.
//!
//! Plain joining is always tried first, and nothing else is considered while it may still give a
//! valid object. So text that only looks like a resend is never touched.

use serde_json::value::RawValue;

use super::builder::TurnBuilder;
use super::call_mut::CallMut;
use super::record::{Joining, Stage};
use crate::gate::{Cause, Closure, Code, Ending, Issue, Loss, Text};
use crate::json::{Document, ErrorKind, Kind, Parser, Partial, first_taken_back, push_piece};
use crate::predict::CallStatus;
use crate::stream::payload::{Piece, Seam};

impl CallMut<'_> {
    /// `piece` is not empty.
    #[inline(always)]
    pub fn add_fragment(&mut self, piece: Piece<'_>, buffer: &mut String) {
        if self.is_free_text() {
            return self.add_free_text(piece, buffer);
        }
        let text = self.stitch(piece, buffer);
        let (held, joining) = (self.call(), &self.record().joining);
        let previous = &held.raw[if let Joining::MayRestart(at) = *joining { at } else { 0 }..];
        let repeats = text.starts_with(previous) && !previous.trim_ascii().is_empty();
        let was_sound = self.is_sound();
        match joining {
            Joining::Plain | Joining::Cumulative if !repeats => {}
            Joining::SecondObject { .. } => return self.keep_raw(text),
            Joining::Cumulative => return self.append(&text[previous.len()..]),
            _ if repeats && was_sound => self.record_mut().joining = Joining::MayRestart(held.raw.len()),
            _ => self.record_mut().joining = Joining::Plain,
        }
        self.append(text);
        if was_sound && !self.is_sound() {
            self.restart();
            self.absorb_trailing_text();
        }
    }

    /// Adds text that needs no interpreting.
    #[inline]
    pub fn append(&mut self, text: &str) {
        self.keep_raw(text);
        self.builder.drafts.push(self.record().draft, text);
        self.publish();
    }

    pub fn set_final_text(&mut self, piece: Piece<'_>, buffer: &mut String) {
        self.evidence().closure = Closure::ByOwnEvent;
        if self.is_free_text() {
            return self.set_final_free_text(piece, buffer);
        }
        // Some servers leave the field empty after streaming the text.
        let (Piece::Plain(sent) | Piece::Escaped(sent)) = piece;
        let is_blank = self.builder.text(self.step) == Text::Blank;
        if sent.trim_ascii().is_empty()
            || (sent.trim_ascii() == "null" && !is_blank)
            || self.record().stage == Stage::Settled
        {
            return;
        }
        let record = self.record_mut();
        (record.evidence.loss, record.paths) = (Loss::None, None);
        record.stitcher.take_half();
        let text = self.stitch(piece, buffer);
        if self.call().raw != text {
            self.replace(text);
            self.absorb_trailing_text();
        } else if let Joining::MayRestart(_) = self.record_mut().joining {
            self.record_mut().joining = Joining::Plain;
        }
    }

    pub fn close(&mut self) {
        self.close_paths();
        self.note_the_end_of_free_text();
        self.evidence().closure = Closure::ByOwnEvent;
    }

    #[inline]
    pub fn stitch<'a>(&mut self, piece: Piece<'a>, buffer: &'a mut String) -> &'a str {
        let (text, seam) = self.record_mut().stitcher.stitch(piece, buffer);
        match seam {
            Seam::None => {}
            Seam::Joined => self.warn(Code::SurrogateIrregular, "a surrogate pair was split over two events"),
            Seam::Broken => self.refuse_for_half_a_pair(),
        }
        text
    }

    /// Refuses a call whose last piece ended in half of a surrogate pair, since no more can follow.
    pub fn end_pieces(&mut self) {
        if self.record_mut().stitcher.take_half() {
            self.refuse_for_half_a_pair();
        }
    }

    #[cold]
    fn refuse_for_half_a_pair(&mut self) {
        let detail = format!("malformed after byte {}: half of a surrogate pair", self.call().raw.len());
        self.refuse(Issue::new(Code::ArgumentsNotJson, "").because(Cause::Malformed, detail));
    }

    #[inline]
    fn is_sound(&self) -> bool {
        self.draft().is_sound()
    }

    #[inline(always)]
    fn keep_raw(&mut self, text: &str) {
        self.reopen();
        // Past its own limit, a call is refused already, and should not use up the turn's.
        if self.call().raw.len() <= self.builder.options.max_text_bytes
            || matches!(self.record().joining, Joining::SecondObject { .. })
        {
            push_piece(&mut self.call_mut().raw, text);
            self.builder.charge(text.len());
        }
    }

    /// Starts the call's text anew.
    pub fn replace(&mut self, text: &str) {
        self.parse_instead(text);
        let (continues, record) = (text.starts_with(&self.call().raw), self.record_mut());
        if record.joining != Joining::Cumulative {
            record.joining = Joining::Plain;
        }
        if !continues {
            (record.growth.generation, record.growth.open_len) =
                (record.growth.generation.wrapping_add(1), 0);
        }
        let call = self.call_mut();
        call.verdict = None;
        let dropped = std::mem::replace(&mut call.raw, text.to_owned()).len();
        self.builder.refund(dropped);
        self.builder.charge(text.len());
        self.publish();
    }

    fn parse_instead(&mut self, text: &str) {
        let (place, len) = (self.record().draft, self.call().raw.len());
        let end = if let Joining::SecondObject { at, .. } = self.record().joining { at } else { len };
        let TurnBuilder { turn, drafts, .. } = &mut *self.builder;
        drafts.set_text(place, turn.steps[self.step].call().map_or("", |call| &call.raw[..end]), text);
    }

    /// Passes on what the draft now shows, unless the text may be about to restart.
    #[inline]
    pub fn publish(&mut self) {
        let (call, record) = (self.call(), self.record());
        if matches!(record.joining, Joining::MayRestart(_)) || call.status() != CallStatus::Streaming {
            return;
        }
        let (draft, len) = (&self.builder.drafts[record.draft], call.raw.len());
        let is_open = |root: Partial<'_>| root.kind() == Kind::Object && !root.is_complete();
        let is_open_object = draft.is_sound() && draft.parser().value().is_some_and(is_open);
        if let Some(verdict) = draft.verdict().filter(|_| call.verdict.is_none() && self.is_client_run()) {
            self.call_mut().verdict = Some(verdict.clone().numbered(call.index));
        }
        if is_open_object {
            self.record_mut().growth.open_len = len;
        }
    }

    fn rejoin(&mut self, text: &str, quirk: Code, detail: &'static str) {
        self.record_mut().was_rejoined = true;
        self.warn(quirk, detail);
        self.replace(text);
    }

    fn restart(&mut self) {
        if let Joining::MayRestart(at) = self.record_mut().joining {
            let latest = self.call().raw[at..].to_owned();
            self.record_mut().joining = Joining::Cumulative;
            self.rejoin(
                &latest,
                Code::ArgumentsResent,
                "a fragment repeated the text so far, so the latest was kept",
            );
        }
    }

    /// Deals with more text after a whole value: the real arguments, or perhaps a resend.
    fn absorb_trailing_text(&mut self) {
        if let Some((true, _, mut real)) =
            self.split_at_trailing_text().filter(|(.., rest)| rest.starts_with(['{', '"']))
        {
            while let Some(after) = real.strip_prefix("{}").filter(|after| !after.trim_ascii().is_empty()) {
                real = after.trim_ascii_start();
            }
            let real = real.to_owned();
            self.rejoin(&real, Code::ArgumentsAfterPlaceholder, "a placeholder came before the arguments");
        }
        if let Some((false, first, _)) =
            self.split_at_trailing_text().filter(|(.., rest)| rest.starts_with('{'))
        {
            let first = first.to_owned();
            self.parse_instead(&first);
            let from = if self.record().origin.has_odd_index { 0 } else { self.step + 1 };
            self.record_mut().joining =
                Joining::SecondObject { at: first.len(), steps: from..self.builder.turn.steps.len() };
            self.call_mut().verdict = None;
        }
    }

    /// Whether the whole value is a placeholder, its text, and the text after it.
    fn split_at_trailing_text(&self) -> Option<(bool, &str, &str)> {
        let error = self.parser().error().filter(|error| error.kind() == ErrorKind::TrailingText)?;
        let (first, rest) = self.call().raw.split_at_checked(error.offset())?;
        let root = self.parser().value()?;
        Some((root.is_null() || (root.kind() == Kind::Object && root.is_empty()), first, rest))
    }

    /// Makes the choices that had to wait until no more fragments could come.
    pub fn end_joining(&mut self, ending: &Ending) {
        self.close_free_text(ending);
        let is_whole = self.parser().is_complete();
        if is_whole {
            self.end_pieces();
        }
        if let Joining::SecondObject { at, .. } = self.record_mut().joining {
            let raw = self.call().raw.clone();
            if self.builder.only_repeats(self.step, &raw[at..]) {
                self.rejoin(&raw[..at], Code::ArgumentsResent, "the arguments were sent more than once");
            } else if !ending.is_normal() && self.is_cut_resend(&raw[at..]) {
                self.refuse(
                    ending.cut_off(Code::ArgumentsNotJson, "while the arguments were being sent again"),
                );
            } else {
                self.builder.drafts.push(self.record().draft, &raw[at..]);
            }
        } else if ending.is_normal() && !is_whole {
            self.restart();
        }
        let inner = self.parser().value().and_then(Partial::as_str).filter(|_| self.parser().is_complete());
        if let Some(inner) =
            inner.filter(|inner| inner.trim_ascii_start().starts_with('{')).map(str::to_owned)
        {
            self.warn(Code::ArgumentsEncodedTwice, "the arguments were a string that held the object");
            self.parse_instead(&inner);
            self.record_mut().inner_text = Some(inner);
        }
    }

    /// Whether a whole `text` takes back anything that the call has.
    pub fn is_contradicted_by(&self, text: &str) -> bool {
        if let Some(differs) = self.free_text_differs_from(text) {
            return differs;
        }
        let so_far = self.draft().arguments_so_far();
        text != self.call().raw
            && Document::parse_with(text, self.builder.options)
                .is_ok_and(|next| !is_prefix(so_far, next.value()))
    }

    fn is_cut_resend(&self, text: &str) -> bool {
        let (mut again, first) =
            (Parser::with_options(self.builder.options), self.draft().arguments_so_far());
        again.push(text).is_ok()
            && !again.is_complete()
            && again.value().is_some_and(|again| is_prefix(again, first))
    }
}

impl TurnBuilder {
    /// Whether `texts` is the call's whole value again, once or more, however it is spelled.
    pub(super) fn only_repeats(&self, step: usize, texts: &str) -> bool {
        let Some(first) = self.draft(step).parser().value() else { return false };
        serde_json::Deserializer::from_str(texts).into_iter::<&RawValue>().all(|text| {
            let again = text.ok().and_then(|text| Document::parse_with(text.get(), self.options).ok());
            again.is_some_and(|again| is_prefix(first, again.value()) && is_prefix(again.value(), first))
        })
    }
}

fn is_prefix(earlier: Partial<'_>, later: Partial<'_>) -> bool {
    first_taken_back(earlier, earlier.mark(), later).is_none()
}

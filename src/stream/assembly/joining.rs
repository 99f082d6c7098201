//! Joining a call's fragments into its text.
//!
//! Plain joining is always tried first, and nothing else is considered while it may still give a
//! valid object. So text that only looks like a resend is never touched.

use std::ops::Range;

use serde_json::value::RawValue;

use super::builder::{CallMut, TurnBuilder};
use super::settling::Stage;
use crate::gate::{Cause, Closure, Code, Ending, Issue, Loss, Text};
use crate::json::{Document, ErrorKind, Kind, Parser, Partial, first_taken_back, push_piece};
use crate::predict::CallStatus;
use crate::stream::payload::{Piece, Seam};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::stream) enum Joining {
    Plain,
    /// The last fragment, which starts here, repeated all that came before it.
    MayRestart(usize),
    /// Joining has failed once, and the fragments proved to be the text so far.
    Cumulative,
    /// Another object starts `at` the end of a whole one, and is kept from the parser until the end.
    /// It may have been meant for a call at one of these `steps`.
    SecondObject {
        at: usize,
        steps: Range<usize>,
    },
}

impl CallMut<'_> {
    #[inline]
    pub fn add_fragment(&mut self, piece: Piece<'_>, buffer: &mut String) {
        if piece.is_empty() {
            return;
        }
        let text = self.stitch(piece, buffer);
        let held = self.record();
        let previous = &held.raw[if let Joining::MayRestart(at) = held.joining { at } else { 0 }..];
        let repeats = text.starts_with(previous) && !previous.trim_ascii().is_empty();
        let was_sound = self.is_sound();
        self.unannounced().joining = match held.joining {
            Joining::SecondObject { .. } => return self.keep_raw(text),
            Joining::Cumulative if repeats => return self.append(&text[previous.len()..]),
            Joining::Cumulative => Joining::Cumulative,
            _ if repeats && was_sound => Joining::MayRestart(held.raw.len()),
            _ => Joining::Plain,
        };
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
        self.builder.predictor.push_unkept(self.step, text);
        self.publish();
    }

    pub fn set_final_text(&mut self, piece: Piece<'_>, buffer: &mut String) {
        self.evidence().closure = Closure::ByOwnEvent;
        // Some servers leave the field empty after streaming the text.
        let (Piece::Plain(sent) | Piece::Escaped(sent)) = piece;
        let is_blank = self.builder.text(self.step) == Text::Blank;
        if sent.trim_ascii().is_empty()
            || (sent.trim_ascii() == "null" && !is_blank)
            || self.record().stage == Stage::Settled
        {
            return;
        }
        let record = self.unannounced();
        (record.evidence.loss, record.paths) = (Loss::None, None);
        record.stitcher.take_half();
        let text = self.stitch(piece, buffer);
        if self.record().raw != text {
            self.replace(text);
            self.absorb_trailing_text();
        } else if let Joining::MayRestart(_) = self.unannounced().joining {
            self.unannounced().joining = Joining::Plain;
        }
    }

    pub fn close(&mut self) {
        self.close_paths();
        self.evidence().closure = Closure::ByOwnEvent;
    }

    #[inline]
    pub fn stitch<'a>(&mut self, piece: Piece<'a>, buffer: &'a mut String) -> &'a str {
        let (text, seam) = self.unannounced().stitcher.stitch(piece, buffer);
        match seam {
            Seam::None => {}
            Seam::Joined => self.warn(Code::SurrogateIrregular, "a surrogate pair was split over two events"),
            Seam::Broken => self.refuse_for_half_a_pair(),
        }
        text
    }

    /// Refuses a call whose last piece ended in half of a surrogate pair, since no more can follow.
    pub fn end_pieces(&mut self) {
        if self.unannounced().stitcher.take_half() {
            self.refuse_for_half_a_pair();
        }
    }

    #[cold]
    fn refuse_for_half_a_pair(&mut self) {
        let detail = format!("malformed after byte {}: half of a surrogate pair", self.record().raw.len());
        self.refuse(Issue::new(Code::ArgumentsNotJson, "").because(Cause::Malformed, detail));
    }

    #[inline]
    fn is_sound(&self) -> bool {
        self.builder.predicted(self.step).is_sound()
    }

    #[inline]
    fn keep_raw(&mut self, text: &str) {
        self.reopen();
        // Past its own limit, a call is refused already, and should not use up the turn's.
        let held = self.record();
        if held.raw.len() <= self.builder.options.max_text_bytes
            || matches!(held.joining, Joining::SecondObject { .. })
        {
            self.builder.charge(text.len());
            push_piece(&mut self.record_mut().raw, text);
        }
    }

    /// Starts the call's text anew.
    pub fn replace(&mut self, text: &str) {
        self.parse_instead(text);
        let record = self.record_mut();
        if record.joining != Joining::Cumulative {
            record.joining = Joining::Plain;
        }
        if !text.starts_with(&record.raw) {
            (record.generation, record.open_len) = (record.generation.wrapping_add(1), 0);
        }
        record.verdict = None;
        let dropped = std::mem::replace(&mut record.raw, text.to_owned()).len();
        self.builder.refund(dropped);
        self.builder.charge(text.len());
        self.publish();
    }

    fn parse_instead(&mut self, text: &str) {
        let TurnBuilder { turn, predictor, .. } = &mut *self.builder;
        let parsed = turn.steps[self.step].call().map_or("", |call| match call.joining {
            Joining::SecondObject { at, .. } => &call.raw[..at],
            _ => &call.raw,
        });
        predictor.push_unkept_so_far(self.step, parsed, text);
    }

    /// Copies what the predictor now knows into the record, unless the text may be about to restart.
    #[inline]
    pub fn publish(&mut self) {
        let (record, predicted) = (self.record(), self.builder.predicted(self.step));
        if matches!(record.joining, Joining::MayRestart(_)) || record.status != CallStatus::Streaming {
            return;
        }
        let is_open = |root: Partial<'_>| root.kind() == Kind::Object && !root.is_complete();
        let is_open_object = predicted.is_sound() && predicted.parser().value().is_some_and(is_open);
        let verdict =
            predicted.verdict().filter(|_| record.verdict.is_none() && self.is_client_run()).cloned();
        let record = self.record_mut();
        if is_open_object {
            record.open_len = record.raw.len();
        }
        if let Some(verdict) = verdict {
            record.verdict = Some(verdict.numbered(record.index));
        }
    }

    fn restart(&mut self) {
        if let Joining::MayRestart(at) = self.unannounced().joining {
            let latest = self.record().raw[at..].to_owned();
            self.unannounced().joining = Joining::Cumulative;
            self.warn(Code::ArgumentsResent, "a fragment repeated the text so far, so the latest was kept");
            self.replace(&latest);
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
            self.warn(Code::ArgumentsAfterPlaceholder, "a placeholder came before the arguments");
            self.replace(&real);
        }
        if let Some((false, first, _)) =
            self.split_at_trailing_text().filter(|(.., rest)| rest.starts_with('{'))
        {
            let first = first.to_owned();
            self.parse_instead(&first);
            let from = if self.record().has_warning(Code::IndexIrregular) { 0 } else { self.step + 1 };
            self.unannounced().joining =
                Joining::SecondObject { at: first.len(), steps: from..self.builder.turn.steps.len() };
            self.record_mut().verdict = None;
        }
    }

    /// Whether the whole value is a placeholder, its text, and the text after it.
    fn split_at_trailing_text(&self) -> Option<(bool, &str, &str)> {
        let error = self.parser().error().filter(|error| error.kind() == ErrorKind::TrailingText)?;
        let (first, rest) = self.record().raw.split_at_checked(error.offset())?;
        let root = self.parser().value()?;
        Some((root.is_null() || (root.kind() == Kind::Object && root.is_empty()), first, rest))
    }

    /// Makes the choices that had to wait until no more fragments could come.
    pub fn end_joining(&mut self, ending: &Ending) {
        let is_whole = self.parser().is_complete();
        if is_whole {
            self.end_pieces();
        }
        if let Joining::SecondObject { at, .. } = self.unannounced().joining {
            let raw = self.record().raw.clone();
            if self.builder.only_repeats(self.step, &raw[at..]) {
                self.warn(Code::ArgumentsResent, "the arguments were sent more than once");
                self.replace(&raw[..at]);
            } else if !ending.is_normal() && self.is_cut_resend(&raw[at..]) {
                self.refuse(
                    ending.cut_off(Code::ArgumentsNotJson, "while the arguments were being sent again"),
                );
            } else {
                self.builder.predictor.push_unkept(self.step, &raw[at..]);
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
            self.record_mut().strict_text = Some(inner);
        }
    }

    /// Whether a whole `text` takes back anything that the call has.
    pub fn is_contradicted_by(&self, text: &str) -> bool {
        let so_far = self.builder.predicted(self.step).arguments_so_far();
        text != self.record().raw
            && Document::parse_with(text, self.builder.options)
                .is_ok_and(|next| !is_prefix(so_far, next.value()))
    }

    fn is_cut_resend(&self, text: &str) -> bool {
        let (mut again, first) = (
            Parser::with_options(self.builder.options),
            self.builder.predicted(self.step).arguments_so_far(),
        );
        again.push(text).is_ok()
            && !again.is_complete()
            && again.value().is_some_and(|again| is_prefix(again, first))
    }
}

impl TurnBuilder {
    /// Whether `texts` is the call's whole value again, once or more, however it is spelled.
    pub(super) fn only_repeats(&self, step: usize, texts: &str) -> bool {
        let Some(first) = self.predicted(step).parser().value() else { return false };
        serde_json::Deserializer::from_str(texts).into_iter::<&RawValue>().all(|text| {
            let again = text.ok().and_then(|text| Document::parse_with(text.get(), self.options).ok());
            again.is_some_and(|again| is_prefix(first, again.value()) && is_prefix(again.value(), first))
        })
    }
}

fn is_prefix(earlier: Partial<'_>, later: Partial<'_>) -> bool {
    first_taken_back(earlier, earlier.mark(), later).is_none()
}

//! Joining a call's fragments into its text.
//!
//! Plain joining is always tried first, and nothing else is considered while it may still give a
//! valid object. So text that only looks like a resend is never touched.

use serde_json::value::RawValue;

use super::Assembler;
use super::calls::{CallRef, Closure};
use super::piece::{Piece, Seam, Stitcher};
use crate::gate::{Cause, Code, Issue};
use crate::json::{Document, ErrorKind, Kind, Parser, Partial, first_taken_back, push_piece};
use crate::predict::is_blank;

#[derive(Debug, Default)]
pub(super) struct Joiner {
    stitcher: Stitcher,
    /// Where the last fragment starts, if it repeated all that came before it; else 0.
    restart_at: usize,
    /// Joining has failed once, and the fragments proved to be the text so far.
    is_cumulative: bool,
    /// Where a second object starts after a whole one. It is kept from the parser until the end.
    second_object_at: Option<usize>,
}

impl Assembler {
    /// Takes one fragment of a call's arguments from the wire.
    pub fn fragment(&mut self, call: CallRef, piece: Piece<'_>) {
        if piece.is_empty() {
            return;
        }
        let text = self.stitch(call, piece);
        let (joiner, held) = (&self.drafts[call].joiner, self.tool_call(call).raw.as_str());
        let previous = &held[joiner.restart_at..];
        let repeats = text.starts_with(previous) && !previous.trim_ascii().is_empty();
        if joiner.second_object_at.is_some() {
            self.note_fragment(call);
            return self.keep_raw(call, &text);
        } else if repeats && joiner.is_cumulative {
            return self.append(call, &text[previous.len()..]);
        }
        let was_sound = self.predicted(call).is_sound();
        self.drafts[call].joiner.restart_at = if repeats && was_sound { held.len() } else { 0 };
        self.append(call, &text);
        if was_sound && !self.predicted(call).is_sound() {
            self.switch_to_last_fragment(call);
            self.absorb_trailing_text(call);
        }
    }

    /// Adds text that needs no interpreting.
    pub fn append(&mut self, call: CallRef, text: &str) {
        self.note_fragment(call);
        self.keep_raw(call, text);
        // A fault stays with the predictor's call, and is reported when the turn ends.
        let _ = self.predictor.push(call, text);
        self.publish(call);
    }

    /// Takes the provider's own final text, which outranks the fragments and any gap in them.
    pub fn final_text(&mut self, call: CallRef, piece: Piece<'_>) {
        self.close_call(call);
        // Some servers leave the field empty after streaming the text.
        let sent = piece.bytes().trim_ascii();
        if sent.is_empty() || (sent == b"null" && !self.is_blank(call)) {
            return;
        }
        let draft = &mut self.drafts[call];
        (draft.losses_before, draft.may_have_a_gap) = (self.ending.losses, false);
        draft.joiner.stitcher.take_half();
        let text = self.stitch(call, piece);
        if self.tool_call(call).raw != text {
            self.replace(call, &text);
            self.absorb_trailing_text(call);
        }
        self.drafts[call].joiner.restart_at = 0;
    }

    pub fn stitch<'a>(&mut self, call: CallRef, piece: Piece<'a>) -> std::borrow::Cow<'a, str> {
        let (text, seam) = self.drafts[call].joiner.stitcher.stitch(piece);
        match seam {
            Seam::None => {}
            Seam::Joined => {
                self.warn_call(call, Code::SurrogateIrregular, "a surrogate pair was split over two events")
            }
            Seam::Broken => self.spoil_by_surrogate(call),
        }
        text
    }

    /// Refuses a call whose last piece ended in half of a surrogate pair, since no more can follow.
    pub fn end_pieces(&mut self, call: CallRef) {
        if self.drafts[call].joiner.stitcher.take_half() {
            self.spoil_by_surrogate(call);
        }
    }

    fn spoil_by_surrogate(&mut self, call: CallRef) {
        let detail =
            format!("malformed after byte {}: half of a surrogate pair", self.tool_call(call).raw.len());
        self.drafts[call]
            .spoiled
            .get_or_insert(Issue::new(Code::ArgumentsNotJson, "").because(Cause::Malformed, detail));
    }

    #[inline]
    fn note_fragment(&mut self, call: CallRef) {
        self.note_content();
        self.ending.note_fragment_of(call);
        let draft = &mut self.drafts[call];
        draft.closure = Closure::Open;
        draft.may_have_a_gap |= draft.losses_before != self.ending.losses;
    }

    #[inline]
    fn keep_raw(&mut self, call: CallRef, text: &str) {
        // Past its own limit, a call is refused already, and should not use up the turn's.
        let joiner = &self.drafts[call].joiner;
        if self.tool_call(call).raw.len() <= self.options.max_text_bytes || joiner.second_object_at.is_some()
        {
            self.charge(text.len());
            push_piece(&mut self.tool_call_mut(call).raw, text);
        }
    }

    /// Starts the call's text anew.
    pub fn replace(&mut self, call: CallRef, text: &str) {
        let joiner = &mut self.drafts[call].joiner;
        (joiner.restart_at, joiner.second_object_at) = (0, None);
        self.drafts[call].strays_may_belong_to = None;
        let tool = self.tool_call_mut(call);
        if !text.starts_with(&tool.raw) {
            (tool.generation, tool.open_len) = (tool.generation.wrapping_add(1), 0);
        }
        let dropped = std::mem::replace(&mut tool.raw, text.to_owned()).len();
        tool.verdict = None;
        self.retained -= dropped;
        self.charge(text.len());
        let _ = self.predictor.push_so_far(call, text);
        self.publish(call);
    }

    /// Copies what the predictor now knows into the turn, unless the text may be about to switch.
    #[inline]
    pub(super) fn publish(&mut self, call: CallRef) {
        if self.drafts[call].joiner.restart_at != 0 {
            return;
        }
        let predicted = self.predicted(call);
        let is_open_object = predicted.is_sound()
            && predicted
                .parser()
                .value()
                .is_some_and(|root| root.kind() == Kind::Object && !root.is_complete());
        let verdict = predicted
            .verdict()
            .filter(|_| self.tool_call(call).verdict.is_none() && self.is_client_run(call));
        let verdict = verdict.cloned();
        let tool = self.tool_call_mut(call);
        if is_open_object {
            tool.open_len = tool.raw.len();
        }
        if let Some(verdict) = verdict {
            tool.verdict = Some(verdict.numbered(tool.index));
        }
    }

    fn switch_to_last_fragment(&mut self, call: CallRef) {
        let start = self.drafts[call].joiner.restart_at;
        if start != 0 {
            let latest = self.tool_call(call).raw[start..].to_owned();
            self.drafts[call].joiner.is_cumulative = true;
            self.warn_call(
                call,
                Code::ArgumentsResent,
                "a fragment repeated the text so far, so the latest was kept",
            );
            self.replace(call, &latest);
        }
    }

    /// Deals with more text after a whole value: the real arguments, or perhaps a resend.
    fn absorb_trailing_text(&mut self, call: CallRef) {
        let Some((is_placeholder, _, rest)) = self.split_at_trailing_text(call) else { return };
        if is_placeholder && rest.starts_with(['{', '"']) {
            let mut real = rest;
            while let Some(after) = real.strip_prefix("{}").filter(|after| !after.trim_ascii().is_empty()) {
                real = after.trim_ascii_start();
            }
            let real = real.to_owned();
            self.warn_call(call, Code::ArgumentsAfterPlaceholder, "a placeholder came before the arguments");
            self.replace(call, &real);
        }
        if let Some((false, first, rest)) = self.split_at_trailing_text(call)
            && rest.starts_with('{')
        {
            let first = first.to_owned();
            let (calls, draft) = (self.drafts.len(), &mut self.drafts[call]);
            let has_own_index = draft.warnings.iter().all(|warning| warning.code() != Code::IndexIrregular);
            draft.strays_may_belong_to = Some(if has_own_index { call + 1 } else { 0 }..calls);
            draft.joiner.second_object_at = Some(first.len());
            self.tool_call_mut(call).verdict = None;
            let _ = self.predictor.push_so_far(call, &first);
        }
    }

    fn split_at_trailing_text(&self, call: CallRef) -> Option<(bool, &str, &str)> {
        let parser = self.predicted(call).parser();
        let error = parser.error().filter(|error| error.kind() == ErrorKind::TrailingText)?;
        let (first, rest) = self.tool_call(call).raw.split_at_checked(error.offset())?;
        let is_placeholder = parser
            .value()
            .is_some_and(|root| root.is_null() || (root.kind() == Kind::Object && root.is_empty()));
        Some((is_placeholder, first, rest))
    }

    /// Makes the choices that had to wait until no more fragments could come.
    pub(super) fn end_joining(&mut self, call: CallRef, finished_cleanly: bool) {
        let is_whole = self.predicted(call).parser().is_complete();
        if is_whole {
            self.end_pieces(call);
        }
        if let Some(start) = self.drafts[call].joiner.second_object_at {
            let raw = self.tool_call(call).raw.clone();
            if self.only_repeats(call, &raw[start..]) {
                self.warn_call(call, Code::ArgumentsResent, "the arguments were sent more than once");
                self.replace(call, &raw[..start]);
            } else if !finished_cleanly && self.is_cut_resend(call, &raw[start..]) {
                let (cause, by) = self.cut_off_by();
                let issue = Issue::new(Code::ArgumentsNotJson, "")
                    .because(cause, format!("{by} while the arguments were being sent again"));
                self.drafts[call].spoiled.get_or_insert(issue);
            } else {
                let _ = self.predictor.push(call, &raw[start..]);
            }
        } else if finished_cleanly && !is_whole {
            self.switch_to_last_fragment(call);
        }
        let parser = self.predicted(call).parser();
        let inner = parser.value().and_then(Partial::as_str).filter(|_| parser.is_complete());
        if let Some(inner) =
            inner.filter(|inner| inner.trim_ascii_start().starts_with('{')).map(str::to_owned)
        {
            self.warn_call(
                call,
                Code::ArgumentsEncodedTwice,
                "the arguments were a string that held the object",
            );
            let _ = self.predictor.push_so_far(call, &inner);
        }
    }

    /// Whether `texts` is the call's whole value again, once or more, however it is spelled.
    pub fn only_repeats(&self, call: CallRef, texts: &str) -> bool {
        let Some(first) = self.predicted(call).parser().value() else { return false };
        serde_json::Deserializer::from_str(texts).into_iter::<&RawValue>().all(|text| {
            let again = text.ok().and_then(|text| Document::parse_with(text.get(), self.options).ok());
            again.is_some_and(|again| is_prefix(first, again.value()) && is_prefix(again.value(), first))
        })
    }

    /// Whether a whole `text` takes back anything that the call has.
    pub fn is_contradicted_by(&self, call: CallRef, text: &[u8]) -> bool {
        let next = std::str::from_utf8(text)
            .ok()
            .filter(|text| *text != self.tool_call(call).raw)
            .and_then(|text| Document::parse_with(text, self.options).ok());
        next.is_some_and(|next| !is_prefix(self.predicted(call).arguments_so_far(), next.value()))
    }

    fn is_cut_resend(&self, call: CallRef, text: &str) -> bool {
        let mut again = Parser::with_options(self.options);
        again.push(text).is_ok()
            && !again.is_complete()
            && again.value().is_some_and(|again| is_prefix(again, self.predicted(call).arguments_so_far()))
    }

    pub(super) fn is_blank(&self, call: CallRef) -> bool {
        is_blank(self.predicted(call).raw_arguments())
    }
}

fn is_prefix(earlier: Partial<'_>, later: Partial<'_>) -> bool {
    first_taken_back(earlier, earlier.mark(), later).is_none()
}

//! A message that comes twice, with the same id and text, counts once.

use super::Responses;
use crate::stream::event::{Event, Prose, Sink};
use crate::stream::payload::{Field, Piece};

impl Responses {
    /// Holds a message's text back for as long as it may be an earlier one's. Says whether it did.
    pub(super) fn only_repeats(&mut self, at: usize, piece: Piece<'_>, out: &mut dyn Sink) -> bool {
        let item = &mut self.items[at];
        let earlier = item.labels.id.and_then(|id| self.said.get(&id));
        let Some(earlier) = earlier.filter(|_| item.prose[Prose::Text as usize] == 0) else { return false };
        let (held, rest) = earlier.split_at_checked(item.repeated).unwrap_or_default();
        let text = piece.lossy();
        let repeats = rest.starts_with(&*text);
        if repeats {
            item.repeated += text.len();
        } else if !held.is_empty() {
            item.prose[Prose::Text as usize] += Piece::Plain(held).units();
            out.emit(Event::Prose(Prose::Text, Piece::Plain(held)));
        }
        repeats
    }

    /// Notes the text of a message that is done. Says whether an earlier one had its id and its text.
    pub(super) fn is_a_repeat(&mut self, at: usize, content: Field<'_>, out: &mut dyn Sink) -> bool {
        let Some(id) = self.items[at].labels.id else { return false };
        let pieces = content.optional_items().filter_map(|part| part.get("text").piece());
        let text: String = pieces.map(|piece| piece.lossy()).collect();
        if let Some(earlier) = self.said.get(&id) {
            return !text.is_empty() && *earlier == text;
        }
        out.emit(Event::Remembered(text.len()));
        self.said.insert(id, text);
        false
    }
}

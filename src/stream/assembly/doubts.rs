//! Reasons to refuse a call that its own text does not show: it may not be over, may have a gap, or
//! may be another call's echo.

use std::collections::{HashMap, HashSet};

use super::Assembler;
use super::calls::{CallRef, Closure, Needs};
use crate::gate::{Code, Issue};
use crate::json::Kind;
use crate::stream::turn::Dialect;

impl Assembler {
    /// Whether the text is blank or `{}`, as that of a call whose arguments never came.
    fn is_empty(&self, call: CallRef) -> bool {
        let parser = self.predicted(call).parser();
        let is_empty_object =
            parser.value().is_some_and(|root| root.kind() == Kind::Object && root.is_empty());
        self.is_blank(call) || (is_empty_object && parser.is_complete())
    }

    /// Refuses each empty call for which stray arguments may have been meant.
    pub(super) fn doubt_empty_calls(&mut self) {
        let has_orphan = self.turn.calls().any(|call| call.name.is_empty() && !call.raw.is_empty());
        let owners = self.drafts.iter().filter_map(|draft| draft.strays_may_belong_to.clone());
        let owners = owners.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default();
        for call in 0..self.drafts.len() {
            let is_named = !self.tool_call(call).name.is_empty();
            if is_named
                && ((has_orphan && self.is_empty(call)) || (owners.contains(&call) && self.is_blank(call)))
            {
                self.spoil(call, "it has no arguments, while others came that may be its own");
            }
        }
    }

    pub(super) fn doubt_continuations(&mut self) {
        for call in 0..self.drafts.len() {
            let is_unfinished = |start: CallRef| {
                self.drafts[start].needs == Needs::MoreText || !self.predicted(start).parser().is_complete()
            };
            if self.drafts[call].possible_start.is_some_and(is_unfinished) {
                self.spoil(call, "it may be the rest of an unfinished call of the same name");
            }
        }
    }

    /// Some servers give all calls one id, and others send one call twice. So calls with the same id
    /// and name are distinct only if their arguments are.
    pub(super) fn doubt_twins(&mut self) {
        let mut families: HashMap<(&str, &str), Vec<CallRef>> = HashMap::new();
        for call in 0..self.drafts.len() {
            let tool = self.tool_call(call);
            families.entry((&tool.id, &tool.name)).or_default().push(call);
        }
        let twins: Vec<CallRef> =
            families.into_values().flat_map(|family| self.twins_among(family)).collect();
        for call in twins {
            self.spoil(
                call,
                "it has another call's id and name and nothing new, so it may be that call again",
            );
        }
    }

    fn twins_among(&self, mut family: Vec<CallRef>) -> Vec<CallRef> {
        if family.len() < 2 {
            return Vec::new();
        }
        let any_has_arguments = family.iter().any(|&call| !self.is_empty(call));
        let mut seen = HashSet::new();
        family.retain(|&call| {
            let predicted = self.predicted(call);
            let mut arguments = predicted.arguments_so_far().to_value();
            arguments.sort_all_objects();
            match self.is_empty(call) {
                true => any_has_arguments || !seen.insert(arguments),
                false => predicted.parser().is_complete() && !seen.insert(arguments),
            }
        });
        family
    }

    pub(super) fn objection(&mut self, call: CallRef, is_clean: bool) -> Option<Issue> {
        if let Some(issue) = self.drafts[call].spoiled.take() {
            return Some(issue);
        }
        let (draft, is_blank) = (&self.drafts[call], self.is_blank(call));
        let missed_events = draft.losses_before != self.ending.losses && draft.closure != Closure::ByOwnEvent;
        if draft.may_have_a_gap || (missed_events && self.is_empty(call)) {
            return Some(Issue::new(
                Code::EventUnreadable,
                "an unreadable event may have held part of the arguments",
            ));
        }
        let looks_whole = is_blank || self.predicted(call).parser().is_complete();
        if !looks_whole || self.is_known_over(call, is_clean) {
            return None;
        }
        let (cause, by) = self.cut_off_by();
        Some(match is_blank {
            true => Issue::new(Code::ArgumentsNotJson, "")
                .because(cause, format!("{by} before any arguments came"))
                .at(""),
            false => Issue::new(Code::StreamIncomplete, "")
                .because(cause, format!("{by} before the arguments were known to be over")),
        })
    }

    fn is_known_over(&self, call: CallRef, is_clean: bool) -> bool {
        let draft = &self.drafts[call];
        let moved_on = call + 1 < self.drafts.len() && !self.ending.interleaved;
        let closed_itself = draft.closure == Closure::ByOwnEvent;
        // A server may close the call that its limit or its filter has just cut.
        let is_at_the_cut = draft.step + 1 == self.turn.steps.len() && self.ending.was_cut();
        match draft.needs {
            Needs::MoreText => false,
            Needs::ACleanFinish if !is_clean && !moved_on => false,
            Needs::NoCutAtItsEnd if is_at_the_cut => false,
            // Gemini leaves `args` out where others send `{}`.
            _ if self.is_blank(call) && !(closed_itself && self.turn.dialect == Some(Dialect::Gemini)) => {
                // Only chat has no event to end a call with.
                let was_ended =
                    draft.closure != Closure::Open || self.turn.dialect == Some(Dialect::OpenAiChat);
                (is_clean && was_ended) || (closed_itself && moved_on)
            }
            _ if self.is_empty(call) => {
                let last = self.drafts.len() - 1;
                let all_may_be_placeholders = self.is_empty(last) && !self.is_blank(last);
                is_clean || (closed_itself && !is_at_the_cut) || (moved_on && !all_may_be_placeholders)
            }
            _ => self.ending.terminated || draft.closure != Closure::Open || moved_on,
        }
    }
}

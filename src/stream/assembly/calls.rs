//! Opening and naming calls, and what is known about each until the turn ends.

use std::ops::Range;

use super::Assembler;
use super::joining::Joiner;
use crate::gate::{Code, Issue};
use crate::predict::Call;
use crate::stream::turn::{StepKind, ToolCall};

/// A call's place among all the turn's calls, which is also its key in the predictor.
pub(in crate::stream) type CallRef = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::stream) enum Progress {
    Blank,
    Midway,
    /// Complete or malformed: no further fragment can help it.
    Over,
}

/// What says that a call's arguments are over. A further fragment takes it back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Closure {
    #[default]
    Open,
    ByFinishReason,
    ByOwnEvent,
}

/// What else it takes to know that a call is over, where its text looks whole even if it was cut.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::stream) enum Needs {
    #[default]
    Nothing,
    /// Its brackets were closed by the server or by us, and not by the model.
    NoCutAtItsEnd,
    /// It was closed while more was promised.
    ACleanFinish,
    /// The provider says that it is incomplete, or has left it open.
    MoreText,
}

#[derive(Debug, Default)]
pub(super) struct Draft {
    pub step: usize,
    pub joiner: Joiner,
    pub closure: Closure,
    pub needs: Needs,
    /// An earlier call, of which this one may be the rest unless that gets whole by itself.
    pub possible_start: Option<CallRef>,
    /// The calls for which a second object in this one's text may have been meant.
    pub strays_may_belong_to: Option<Range<CallRef>>,
    /// The dialect spells "no arguments" as no text, so that deserves no warning.
    pub blank_is_normal: bool,
    /// The unreadable events before the call's start, or before its final text.
    pub losses_before: usize,
    pub may_have_a_gap: bool,
    pub spoiled: Option<Issue>,
    pub warnings: Vec<Issue>,
}

impl Assembler {
    /// `None` past the limit on calls.
    pub fn open_call(&mut self, kind: StepKind, id: Option<&str>) -> Option<CallRef> {
        let call = self.drafts.len();
        if self.predictor.start(call, None).is_err() {
            self.exceed(format!("more calls than the limit of {} (max_calls)", self.options.max_calls));
            return None;
        }
        let step = self.add_step(kind);
        let index = if kind == StepKind::Call { self.client_calls } else { call - self.client_calls };
        self.client_calls += usize::from(kind == StepKind::Call);
        let id = match (id, &self.turn.id) {
            (Some(id), _) => id.to_owned(),
            (None, Some(response)) => format!("call_{}_{step}", crate::json::clip(response, 100)),
            (None, None) => format!("call_{:016x}_{step}", self.fingerprint),
        };
        self.charge(id.len());
        self.turn.steps[step].call = Some(Box::new(ToolCall::new(index, step, id)));
        self.drafts.push(Draft { step, losses_before: self.ending.losses, ..Draft::default() });
        Some(call)
    }

    pub fn tool_call(&self, call: CallRef) -> &ToolCall {
        self.turn.steps[self.drafts[call].step].call().expect("a draft's step holds its call")
    }

    pub(super) fn tool_call_mut(&mut self, call: CallRef) -> &mut ToolCall {
        let step = self.drafts[call].step;
        self.turn.journal.touch(step);
        self.turn.steps[step].call.as_mut().expect("a draft's step holds its call")
    }

    pub(super) fn predicted(&self, call: CallRef) -> &Call {
        self.predictor.call(call).expect("the predictor forgets no call of a turn")
    }

    pub fn predicted_at_step(&self, step: usize) -> Option<&Call> {
        self.predictor.call(self.drafts.binary_search_by_key(&step, |draft| draft.step).ok()?)
    }

    pub(super) fn is_client_run(&self, call: CallRef) -> bool {
        self.turn.steps[self.drafts[call].step].kind == StepKind::Call
    }

    pub fn progress(&self, call: CallRef) -> Progress {
        let parser = self.predicted(call).parser();
        match parser.value() {
            _ if parser.is_complete() || parser.error().is_some() => Progress::Over,
            Some(_) => Progress::Midway,
            None => Progress::Blank,
        }
    }

    pub fn set_call_id(&mut self, call: CallRef, id: &str) {
        self.charge(id.len());
        id.clone_into(&mut self.tool_call_mut(call).id);
    }

    /// Adds to a name that is not settled yet.
    pub fn extend_name(&mut self, call: CallRef, piece: &str) {
        self.charge(piece.len());
        self.tool_call_mut(call).name.push_str(piece);
    }

    /// The name is whole, so the call can be predicted and held against the tools.
    pub fn settle_name(&mut self, call: CallRef) {
        let tool = self.tool_call(call);
        if tool.name_is_settled || tool.name.is_empty() {
            return;
        }
        let name = tool.name.clone();
        self.tool_call_mut(call).name_is_settled = true;
        if self.is_client_run(call) && self.predictor.set_name(call, &name).is_ok() {
            self.publish(call);
        }
    }

    /// A call's arguments begin, so its name is whole, and so are those just before it that have
    /// none. Clients then learn of the calls in their order.
    #[inline]
    pub fn settle_names_up_to(&mut self, call: CallRef) {
        let is_waiting =
            |&call: &CallRef| !self.tool_call(call).name_is_settled && !self.tool_call(call).name.is_empty();
        if let Some(first) = (0..=call).rev().take_while(is_waiting).last() {
            (first..=call).for_each(|call| self.settle_name(call));
        }
    }

    /// Names a call at once, unless it has a name.
    pub fn name_call(&mut self, call: CallRef, name: Option<&str>) {
        match name {
            Some(name) if self.tool_call(call).name.is_empty() => {
                self.extend_name(call, name);
                self.settle_name(call);
            }
            Some(name) if name != self.tool_call(call).name => {
                self.spoil(call, "the call was given two different names")
            }
            _ => {}
        }
    }

    pub fn sign_call(&mut self, call: CallRef, signature: &str) {
        self.sign_step(self.drafts[call].step, signature);
    }

    pub fn close_call(&mut self, call: CallRef) {
        self.drafts[call].closure = Closure::ByOwnEvent;
    }

    pub fn demand(&mut self, call: CallRef, needs: Needs) {
        self.drafts[call].needs = self.drafts[call].needs.max(needs);
    }

    pub fn note_possible_start(&mut self, call: CallRef, earlier: CallRef) {
        self.drafts[call].possible_start = Some(earlier);
    }

    pub fn expect_blank(&mut self, call: CallRef) {
        self.drafts[call].blank_is_normal = true;
    }

    /// Refuses a call whose fragments could be read in more than one way.
    pub fn spoil(&mut self, call: CallRef, detail: impl Into<String>) {
        self.drafts[call].spoiled.get_or_insert_with(|| Issue::new(Code::CallAmbiguous, detail));
    }

    pub fn spoil_by_depth(&mut self, call: CallRef) {
        let detail = format!("nesting is over the limit of {} (max_depth)", self.options.max_depth);
        self.drafts[call].spoiled.get_or_insert_with(|| Issue::new(Code::LimitExceeded, detail));
    }

    /// Warns of one call, once for each code.
    pub fn warn_call(&mut self, call: CallRef, code: Code, detail: &str) {
        let warnings = &mut self.drafts[call].warnings;
        if warnings.iter().all(|warning| warning.code() != code) {
            warnings.push(Issue::new(code, detail));
        }
    }
}

//! Deciding, once the response has ended, which calls may be run.

use std::collections::HashMap;

use super::Assembler;
use super::calls::CallRef;
use crate::gate::{Cause, Code, Issue, Issues};
use crate::json::{Document, Kind, Leniency};
use crate::predict::{CallStatus, PredictError};

impl Assembler {
    pub(super) fn release_calls(&mut self, is_clean: bool) {
        let calls = 0..self.drafts.len();
        let verdicts: Vec<Option<Issue>> = calls
            .clone()
            .map(|call| self.tool_call(call).verdict.clone().filter(|_| self.ending.cancelled))
            .collect();
        for call in calls {
            self.settle_name(call);
            self.end_joining(call, is_clean);
        }
        self.doubt_empty_calls();
        self.doubt_continuations();
        self.doubt_twins();
        for (call, verdict) in verdicts.into_iter().enumerate() {
            let outcome = match verdict.or_else(|| self.objection(call, is_clean)) {
                Some(issue) => Err(issue.into()),
                None => self.validate(call),
            };
            self.record(call, outcome);
        }
    }

    pub fn reject(&mut self, id: &str) -> Option<()> {
        let call = (0..self.drafts.len()).find(|&call| {
            self.tool_call(call).id == id && self.predicted(call).status() == CallStatus::Ready
        })?;
        self.predictor.reject(call).ok().map(drop)
    }

    fn validate(&mut self, call: CallRef) -> Result<Document, Issues> {
        let outcome =
            if self.is_client_run(call) { self.commit(call) } else { self.read_provider_call(call) };
        if outcome.is_ok() && self.is_blank(call) && !self.drafts[call].blank_is_normal {
            self.warn_call(call, Code::ArgumentsBlank, "empty, blank or null arguments were read as {}");
        }
        let (cause, by) = self.cut_off_by();
        let with_cause = |issue: &Issue| match (issue.cause(), issue.offset()) {
            (Some(Cause::CutOff), Some(len)) => {
                issue.clone().because(cause, format!("{by} after {len} bytes"))
            }
            _ => issue.clone(),
        };
        outcome.map_err(|issues| issues.iter().map(with_cause).collect())
    }

    fn commit(&mut self, call: CallRef) -> Result<Document, Issues> {
        let committed = self.predictor.finish(call).map_err(|error| match error {
            PredictError::Refused(issues) => issues,
            misuse => Issue::new(Code::CallWithdrawn, misuse.to_string()).into(),
        })?;
        let warnings = &mut self.drafts[call].warnings;
        warnings.extend(leniency_warnings(committed.leniencies()));
        if let Some(path) = committed.revised_at() {
            warnings.push(
                Issue::new(Code::PredictionRevised, "the final arguments differ from what was shown")
                    .at(path),
            );
        }
        Ok(committed.into_document())
    }

    fn read_provider_call(&self, call: CallRef) -> Result<Document, Issues> {
        let parsed = if self.is_blank(call) {
            "{}".parse()
        } else {
            self.predicted(call).parser().clone().into_document()
        };
        let document = parsed.map_err(|error| Issue::from_json(&error))?;
        match document.value().kind() {
            Kind::Object => Ok(document),
            other => Err(Issue::not_an_object(other).into()),
        }
    }

    fn record(&mut self, call: CallRef, outcome: Result<Document, Issues>) {
        let is_client_run = self.is_client_run(call);
        let mut warnings = std::mem::take(&mut self.drafts[call].warnings);
        let mut issues = outcome.as_ref().err().map(|issues| issues.to_vec()).unwrap_or_default();
        let needs_rewriting = warnings.iter().any(|warning| warning.code() == Code::LeniencyUsed)
            || !is_client_run && self.options.lenient;
        if self.strict {
            issues.append(&mut warnings);
        }
        let value = outcome.ok().filter(|_| issues.is_empty());
        let strict_text = value.as_ref().map(|value| match self.predicted(call).raw_arguments() {
            _ if needs_rewriting || self.is_blank(call) || value.value().text_has_repeated_keys() => {
                value.to_string()
            }
            text => text.to_owned(),
        });
        if value.is_none() {
            let _ = self.predictor.reject(call);
        }
        let tool = self.tool_call_mut(call);
        let (name, index) = (Some(tool.name.clone()).filter(|name| !name.is_empty()), tool.index);
        let place =
            |issue: Issue| if is_client_run { issue.numbered(index) } else { issue }.in_call(name.as_deref());
        tool.status = if value.is_some() { CallStatus::Ready } else { CallStatus::Refused };
        tool.strict_text = strict_text.filter(|text| *text != tool.raw);
        (tool.value, tool.verdict, tool.issues) = (value, None, issues.into_iter().map(place).collect());
        for issue in tool.issues.clone().iter().cloned() {
            // Nothing of the client's hangs on a call that the provider runs.
            if is_client_run { self.turn.issues.push(issue) } else { self.report_warning(issue) }
        }
        self.turn.warnings.extend(warnings.into_iter().map(place));
    }
}

/// One warning for each kind, which counts its uses and places the first few.
fn leniency_warnings(uses: &[Leniency]) -> Vec<Issue> {
    let mut offsets: HashMap<_, Vec<usize>> = HashMap::new();
    uses.iter().for_each(|used| offsets.entry(used.kind()).or_default().push(used.offset()));
    let mut kinds: Vec<_> = offsets.into_iter().collect();
    kinds.sort_by_key(|(_, offsets)| offsets.first().copied());
    let warning = |(kind, offsets): (_, Vec<usize>)| {
        let listed: Vec<String> = offsets.iter().take(20).map(usize::to_string).collect();
        let more = if offsets.len() > listed.len() {
            format!(" and {} more", offsets.len() - listed.len())
        } else {
            String::new()
        };
        Issue::new(Code::LeniencyUsed, format!("accepted {kind} at byte {}{more}", listed.join(", ")))
    };
    kinds.into_iter().map(warning).collect()
}

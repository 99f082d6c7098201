//! A turn as the gate's report.

use serde::{Serialize, Serializer};

use super::{Answer, Dialect, Step, StepKind, Turn, Usage};
use crate::gate::{FinishReason, Issue};
use crate::predict::ToolCall;

#[derive(Serialize)]
struct Report<'a> {
    dialect: &'a str,
    id: Option<&'a str>,
    finish: FinishReason,
    raw_finish: Option<&'a str>,
    paused: bool,
    text: String,
    thinking: String,
    refusal: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    answer: Option<&'a Answer>,
    calls: Vec<CallReport<'a>>,
    provider_calls: Vec<CallReport<'a>>,
    unsupported: Vec<&'a str>,
    usage: Option<Usage>,
    issues: &'a [Issue],
    warnings: &'a [Issue],
}

#[derive(Serialize)]
struct CallReport<'a> {
    #[serde(flatten)]
    call: &'a ToolCall,
    #[serde(skip_serializing_if = "Option::is_none")]
    signature: Option<&'a str>,
}

fn call_report(step: &Step) -> Option<CallReport<'_>> {
    step.call().map(|call| CallReport { call, signature: step.signature() })
}

impl Serialize for Turn {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Report {
            dialect: self.dialect.map_or("unknown", Dialect::as_str),
            id: self.id(),
            finish: self.finish_reason(),
            raw_finish: self.raw_finish_reason(),
            paused: self.is_paused,
            text: self.text(),
            thinking: self.thinking(),
            refusal: self.refusal(),
            answer: self.answer(),
            calls: self.call_steps_of(StepKind::Call).filter_map(call_report).collect(),
            provider_calls: self.call_steps_of(StepKind::ProviderCall).filter_map(call_report).collect(),
            unsupported: self.steps_of(StepKind::Unsupported).map(Step::content).collect(),
            usage: self.usage,
            issues: &self.issues,
            warnings: &self.warnings,
        }
        .serialize(serializer)
    }
}

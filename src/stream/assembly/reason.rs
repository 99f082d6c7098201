//! The words that providers end a response with.

use crate::stream::turn::FinishReason;

/// What a reason means for the calls, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Meaning {
    /// The model wrote all that it meant to.
    Clean,
    Cut,
    TokenLimit,
    /// The provider took the turn back.
    Disowned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Reason {
    pub finish: FinishReason,
    pub meaning: Meaning,
}

impl Reason {
    /// Gateways pass one provider's words through another's format, so one table serves all. A word
    /// that is not in it counts as a cut.
    pub fn of(word: &str) -> Self {
        use {FinishReason as Finish, Meaning::*};

        let word = word.to_ascii_lowercase();
        #[rustfmt::skip]
        let (finish, meaning) = match word.trim_start_matches("function_call_filter:").trim_ascii() {
            "stop" | "end_turn" | "stop_sequence" | "eos" | "eos_token" | "complete" | "completed" => (Finish::Stop, Clean),
            "tool_calls" | "tool_call" | "tool_use" | "function_call" | "function_calls" => (Finish::ToolCalls, Clean),
            "pause_turn" | "compaction" => (Finish::Other, Clean),
            "length" | "max_tokens" | "max_output_tokens" | "model_length" | "model_context_window_exceeded"
            | "continuation" => (Finish::Length, TokenLimit),
            "error" | "failed" => (Finish::Error, Cut),
            "malformed_function_call" | "malformed_response" | "unexpected_tool_call"
            | "too_many_tool_calls" => (Finish::Error, Disowned),
            "refusal" | "content_filter" | "content_filtered" | "guardrail_intervened" | "sensitive" | "error_toxic"
            | "schema_enforcement_failed" | "malformed_tool_use" | "malformed_model_output"
            | "safety" | "recitation" | "language" | "blocklist" | "prohibited_content" | "spii" | "model_armor"
            | "image_safety" | "image_prohibited_content" | "image_recitation" | "escalation"
            | "pup_limited_disabled" => (Finish::Other, Disowned),
            _ => (Finish::Other, Cut),
        };
        Self { finish, meaning }
    }

    pub fn is_clean(self) -> bool {
        self.meaning == Meaning::Clean
    }

    pub fn is_error(self) -> bool {
        self.finish == FinishReason::Error
    }
}

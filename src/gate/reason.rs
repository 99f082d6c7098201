//! The words that providers end a response with.

use super::code::named;

named! {
    /// Why a response ended, in the same words for every dialect.
    FinishReason {
        /// The model was done.
        Stop = "stop",
        /// The model wants its calls run.
        ToolCalls = "tool_calls",
        /// The token limit.
        Length = "length",
        /// The provider reported an error.
        Error = "error",
        /// Another reason, such as a content filter; see [`raw_finish_reason`](crate::Turn::raw_finish_reason).
        Other = "other",
        /// No reason has come.
        None = "none",
    }
}

/// What a reason means for the calls, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Meaning {
    /// The model wrote all that it meant to.
    Clean,
    Cut,
    /// The stream broke off, so the word itself is no sign that it went on.
    BrokeOff,
    TokenLimit,
    /// The provider took the turn back.
    Disowned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Reason {
    pub finish: FinishReason,
    pub meaning: Meaning,
}

impl Reason {
    /// Gateways pass one provider's words through another's format, so one table serves all. A word
    /// that is not in it counts as a cut.
    pub fn of(word: &str) -> Self {
        use {FinishReason as Finish, Meaning::*};

        let word = word.to_ascii_lowercase().replace('-', "_");
        #[rustfmt::skip]
        let (finish, meaning) = match word.trim_start_matches("function_call_filter:").trim_ascii() {
            "stop" | "end_turn" | "stop_sequence" | "eos" | "eos_token" | "complete" | "completed"
            | "success" => (Finish::Stop, Clean),
            "tool_calls" | "tool_call" | "tool_use" | "function_call" | "function_calls"
            | "requires_action" => (Finish::ToolCalls, Clean),
            "pause_turn" | "compaction" | "interrupt" => (Finish::Other, Clean),
            "length" | "max_tokens" | "max_output_tokens" | "model_length" | "model_context_window_exceeded"
            | "continuation" | "requires_continuation" => (Finish::Length, TokenLimit),
            "interrupted" | "abort" | "cancelled" => (Finish::Other, BrokeOff),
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

    /// Whether the model has more to write, and goes on when the turn is sent back.
    pub fn is_a_pause(word: &str) -> bool {
        matches!(&*word.to_ascii_lowercase().replace('-', "_"), "pause_turn" | "compaction")
    }

    pub fn is_clean(self) -> bool {
        self.meaning == Meaning::Clean
    }

    pub fn is_error(self) -> bool {
        self.finish == FinishReason::Error
    }
}

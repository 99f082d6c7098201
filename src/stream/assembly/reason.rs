//! The words that providers end a response with.

use crate::stream::turn::FinishReason;

/// Whether the model got to write all that it meant to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::stream) enum Extent {
    Whole,
    /// A limit, a filter or an error stopped it.
    Cut,
    /// The server gave up, and says no more than that.
    Interrupted,
    Unknown,
}

/// A finish reason, classified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::stream) struct Reason {
    pub finish: FinishReason,
    pub extent: Extent,
}

impl Reason {
    /// Gateways pass one provider's words through another's format, so one table serves all.
    pub fn of(word: &str) -> Self {
        let (finish, extent) = match word.to_ascii_lowercase().as_str() {
            "stop" | "end_turn" | "stop_sequence" | "completed" | "eos" | "eos_token" => {
                (FinishReason::Stop, Extent::Whole)
            }
            "tool_calls" | "tool_call" | "function_call" | "function_calls" | "tool_use" => {
                (FinishReason::ToolCalls, Extent::Whole)
            }
            "pause_turn" => (FinishReason::Other, Extent::Whole),
            "length"
            | "max_tokens"
            | "max_output_tokens"
            | "model_length"
            | "model_context_window_exceeded" => (FinishReason::Length, Extent::Cut),
            "error"
            | "failed"
            | "malformed_function_call"
            | "malformed_response"
            | "unexpected_tool_call"
            | "too_many_tool_calls" => (FinishReason::Error, Extent::Cut),
            "content_filter" | "refusal" | "safety" | "recitation" | "blocklist" | "prohibited_content"
            | "spii" => (FinishReason::Other, Extent::Cut),
            "incomplete" | "cancelled" | "abort" | "insufficient_system_resource" => {
                (FinishReason::Other, Extent::Interrupted)
            }
            _ => (FinishReason::Other, Extent::Unknown),
        };
        Self { finish, extent }
    }

    pub fn is_clean(self) -> bool {
        self.extent == Extent::Whole
    }
}

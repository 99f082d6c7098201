//! The names of the wire formats.

use crate::gate::named;
use crate::json::Printable;

named! {
    /// A provider's or a framework's wire format.
    Dialect {
        /// OpenAI's chat completions, and their imitators.
        OpenAiChat = "openai-chat",
        /// OpenAI's Responses.
        OpenAiResponses = "openai-responses",
        /// Anthropic's Messages.
        Anthropic = "anthropic",
        /// Gemini and Vertex.
        Gemini = "gemini",
        /// Amazon Bedrock's Converse. A stream of InvokeModel is in the dialect of its model instead.
        Bedrock = "bedrock",
        /// Ollama's `/api/chat`.
        Ollama = "ollama",
        /// Cohere's chat, version 2.
        Cohere = "cohere",
        /// LangChain's message chunks, alone or in LangGraph's pairs.
        LangChain = "langchain",
        /// The Vercel AI SDK's UI message stream, or its `fullStream`.
        AiSdk = "ai-sdk",
        /// A run of the AG-UI protocol.
        AgUi = "ag-ui",
        /// Gemini's Interactions.
        GeminiInteractions = "gemini-interactions",
    }
}

/// A name that no dialect has.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no dialect \"{}\"; the dialects are: {}", Printable(.0), Dialect::ALL.iter().map(|dialect| dialect.as_str()).collect::<Vec<_>>().join(", "))]
pub struct UnknownDialect(String);

impl std::str::FromStr for Dialect {
    type Err = UnknownDialect;

    /// Reads the name that reports use.
    fn from_str(name: &str) -> Result<Self, UnknownDialect> {
        Self::ALL
            .iter()
            .copied()
            .find(|dialect| dialect.as_str() == name)
            .ok_or_else(|| UnknownDialect(name.to_owned()))
    }
}

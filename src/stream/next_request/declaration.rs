//! A typed tool as each provider wants it declared.

use serde_json::{Value, json};

use crate::gate::Tool;
use crate::stream::dialect_name::Dialect;

impl<T> Tool<T> {
    /// The entry for the request's list of tools, in this provider's form.
    pub fn declaration(&self, dialect: Dialect) -> Value {
        let function = |key: &str, schema: &Value| {
            let mut function = json!({"name": self.name(), key: schema});
            self.description.iter().for_each(|description| function["description"] = description.clone());
            function
        };
        let schema = &self.parameters;
        match dialect {
            Dialect::OpenAiChat | Dialect::Ollama | Dialect::Cohere => {
                json!({"type": "function", "function": function("parameters", schema)})
            }
            Dialect::OpenAiResponses | Dialect::GeminiInteractions => {
                let mut flat = function("parameters", schema);
                flat["type"] = "function".into();
                flat
            }
            Dialect::Anthropic => function("input_schema", schema),
            Dialect::Gemini => json!({"functionDeclarations": [function("parametersJsonSchema", schema)]}),
            Dialect::Bedrock => json!({"toolSpec": function("inputSchema", &json!({"json": schema}))}),
            Dialect::AiSdk => function("inputSchema", schema),
            Dialect::LangChain | Dialect::AgUi => function("parameters", schema),
        }
    }
}

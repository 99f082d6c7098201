//! A `Predictor` fed from async-openai's chunks. Start `jsofar serve` first, or set OPENAI_BASE_URL.

use async_openai::config::OpenAIConfig;
use async_openai::types::chat::{ChatCompletionRequestUserMessage, CreateChatCompletionRequestArgs};
use futures_util::TryStreamExt;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let base = std::env::var("OPENAI_BASE_URL").unwrap_or_else(|_| "http://127.0.0.1:8787/v1".to_owned());
    let client = async_openai::Client::with_config(OpenAIConfig::new().with_api_base(base));
    let message = ChatCompletionRequestUserMessage::from("Plan my day.");
    let request = CreateChatCompletionRequestArgs::default()
        .model("fixture/plan")
        .messages([message.into()])
        .build()?;
    let mut chunks = client.chat().create_stream(request).await?;

    let (mut predictor, mut finish) =
        (jsofar::Predictor::new().with_mapping("title=set_plan:title".parse()?), None);
    while let Some(chunk) = chunks.try_next().await? {
        let Some(choice) = chunk.choices.into_iter().next() else { continue };
        finish = choice.finish_reason.or(finish);
        for (index, function) in choice
            .delta
            .tool_calls
            .into_iter()
            .flatten()
            .filter_map(|call| Some((call.index, call.function?)))
        {
            if let Some(name) = function.name.as_deref() {
                predictor.start(index, name)?;
            }
            if !predictor.push(index, function.arguments.as_deref().unwrap_or_default())?.is_empty() {
                println!("{}", predictor.state());
            }
        }
    }
    for (_, call) in predictor.end(serde_json::to_value(finish)?.as_str()) {
        println!("run {}", call?.name());
    }
    Ok(())
}

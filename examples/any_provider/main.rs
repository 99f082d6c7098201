//! One tool loop for every provider's format. Each has a scripted stand-in on loopback, so no key is needed:
//!
//! ```sh
//! cargo run --features schema --example any_provider
//! ```
//!
//! It prints each provider's answer, and the last request that led to it.

mod stand_in;

use std::error::Error;

use jsofar::{Partial, Reader, ToolResult, Tools};
use serde_json::{Value, json};

/// Nothing in here depends on the provider. `conversation` names the request's list of messages.
async fn run(url: &str, request: &mut Value, conversation: &str) -> Result<String, Box<dyn Error>> {
    let (tools, client) = (Tools::new(request)?, reqwest::Client::builder().no_proxy().build()?);
    for _ in 0..5 {
        let mut response = client.post(url).json(request).send().await?;
        let mut reader = Reader::new().with_tools(tools.clone());
        while let Some(bytes) = response.chunk().await? {
            reader.push(bytes)?;
        }
        let turn = reader.finish();
        if turn.calls().next().is_none() {
            return turn.issues().first().map_or(Ok(turn.text()), |issue| Err(issue.clone().into()));
        }
        // A refused call has no arguments. It is answered with its issues.
        let results =
            turn.calls().filter_map(|call| Some(ToolResult::new(call.id(), weather(call.arguments()?))));
        let messages = request[conversation].as_array_mut().ok_or("the request has no conversation")?;
        messages
            .extend(turn.history().iter().chain(&turn.tool_results(results)?).map(|message| json!(message)));
    }
    Err("the model did not stop".into())
}

fn weather(arguments: Partial<'_>) -> String {
    format!("Sunny in {}", arguments.get("city").and_then(Partial::as_str).unwrap_or_default())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    for provider in stand_in::providers()? {
        let (url, mut request) = (provider.clone().start().await?, provider.request);
        let answer = run(&url, &mut request, &provider.conversation).await?;
        println!("{}", json!({"dialect": provider.dialect, "answer": answer, "request": request}));
    }
    Ok(())
}

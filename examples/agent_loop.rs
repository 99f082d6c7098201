//! An agent loop: ask, show the steps, run the valid calls, and ask again. Start `jsofar serve` first,
//! or set OPENAI_BASE_URL. The fixture's first call breaks the schema, and its second does not.

use jsofar::{Reader, StepLog, Tools};
use serde_json::json;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let base = std::env::var("OPENAI_BASE_URL").unwrap_or_else(|_| "http://127.0.0.1:8787/v1".to_owned());
    let schema = json!({"properties": {"steps": {"items": {"properties": {"hours": {"type": "number"}}}}}});
    let declared = json!([{"type": "function", "function": {"name": "set_plan", "parameters": schema}}]);
    let (tools, mut log) = (Tools::new(&declared)?, StepLog::new());
    for _ in 0..5 {
        let messages =
            [vec![json!({"role": "user", "content": "Plan it, but break the schema."})], log.messages()]
                .concat();
        let request =
            json!({"model": "fixture/plan", "stream": true, "messages": messages, "tools": declared});
        let mut response =
            reqwest::Client::new().post(format!("{base}/chat/completions")).json(&request).send().await?;
        let mut reader = Reader::new().with_tools(tools.clone());
        while let Some(bytes) = response.chunk().await? {
            reader.push(bytes)?;
            log.update(&reader).iter().for_each(|step| print!("{}", step.to_sse()));
        }
        log.finish(&mut reader).iter().for_each(|step| print!("{}", step.to_sse()));
        for call in reader.turn().calls() {
            // The log answers a refused call with its issues.
            let Some(plan) = call.arguments() else { continue };
            let steps = plan.get("steps").map_or(0, |steps| steps.len());
            print!("{}", log.tool_result(call.id(), format!("saved {steps} steps"))?.to_sse());
        }
        if reader.turn().calls().next().is_none() {
            return reader.turn().issues().first().map_or(Ok(()), |issue| Err(issue.clone().into()));
        }
    }
    Err("the model did not stop".into())
}

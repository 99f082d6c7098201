//! The next request's messages, as `[messages, paths]`. The paths go through lists, and lead to base64 that
//! the provider's SDK wants as bytes.

use base64::prelude::{BASE64_STANDARD, Engine};
use jsofar::{Dialect, Questions, ToolResult, Turn};
use serde_json::value::RawValue;

use crate::Failure;

const BEDROCKS_BYTES: &[&[&str]] = &[
    &["content", "reasoningContent", "redactedContent"],
    &["content", "image", "source", "bytes"],
    &["content", "toolResult", "content", "image", "source", "bytes"],
];

fn reply(dialect: Option<Dialect>, messages: &[Box<RawValue>]) -> Result<String, Failure> {
    let paths = if dialect == Some(Dialect::Bedrock) { BEDROCKS_BYTES } else { &[] };
    Ok(serde_json::to_string(&(messages, paths))?)
}

/// The core gives empty lists here, which a caller would append without noticing.
fn demand_history(dialect: Option<Dialect>) -> Result<(), Failure> {
    let Some(name) = dialect.filter(|dialect| !dialect.has_history()).map(Dialect::as_str) else {
        return Ok(());
    };
    let message = format!("{name} streams have no history or tool results: the framework keeps the messages");
    Err(Failure::new("no_history", &message))
}

pub fn history(turn: &Turn) -> Result<String, Failure> {
    demand_history(turn.dialect())?;
    reply(turn.dialect(), &turn.history())
}

/// All that [`tool_results`] needs of a turn.
pub fn questions(turn: &Turn) -> String {
    serde_json::to_string(&turn.questions()).unwrap_or_default()
}

/// A call's id, the text, whether it is an error, and each image as base64 with its media type.
type Given = (String, String, bool, Vec<(String, String)>);

pub fn tool_results(questions: &str, results: &str) -> Result<String, Failure> {
    let questions: Questions = serde_json::from_str(questions)?;
    demand_history(questions.dialect())?;
    let result = |(id, text, is_error, images): Given| {
        let result = if is_error { ToolResult::error(id, text) } else { ToolResult::new(id, text) };
        images.iter().try_fold(result, |result, (data, media_type)| {
            let bytes = BASE64_STANDARD
                .decode(data)
                .map_err(|_| Failure::new("invalid_argument", &"an image is neither bytes nor base64"))?;
            Ok(result.with_image(bytes, media_type))
        })
    };
    let results = serde_json::from_str::<Vec<Given>>(results)?.into_iter().map(result);
    reply(questions.dialect(), &questions.answer(results.collect::<Result<Vec<_>, Failure>>()?)?)
}

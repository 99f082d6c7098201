//! What a request says about the response that it will get.

use serde::Deserialize;
use serde::de::IgnoredAny;

/// Parts of the paths at which models answer. A response there may hold calls although the request declared
/// no tools, since a stored prompt, a cache or the conversation may have.
const MODEL_PATHS: [&str; 8] = [
    "/chat",
    "/completions",
    "/responses",
    "/messages",
    "generatecontent",
    "rawpredict",
    "/converse",
    "/interactions",
];

/// Parts of the paths that give no model's response, although some take tools.
const OTHER_PATHS: [&str; 13] = [
    "/agents",
    "/count_tokens",
    "/count-tokens",
    ":counttokens",
    "/input_tokens",
    "/input_items",
    "/compact",
    "/batches",
    "/cachedcontents",
    "/assistants",
    "/threads",
    "/realtime",
    "/tokenize",
];

/// The most that any provider gives.
const MOST_CHOICES: u64 = 128;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Body {
    #[serde(alias = "functions")]
    tools: Option<Vec<IgnoredAny>>,
    #[serde(alias = "candidateCount", alias = "candidate_count")]
    n: Option<u64>,
    /// Bedrock keeps its tools here.
    #[serde(rename = "toolConfig")]
    tool_config: Option<Box<Body>>,
    #[serde(rename = "generationConfig", alias = "generation_config")]
    generation_config: Option<Box<Body>>,
}

pub(super) struct Request {
    pub declares_tools: bool,
    pub choices: u64,
}

impl Request {
    /// `None` if its response is no model's.
    pub fn read(url: &str, body: &[u8]) -> Option<Self> {
        let after_the_scheme =
            url.split_once("://").map_or(url, |(_, rest)| rest.trim_start_matches(|letter| letter != '/'));
        let path = after_the_scheme.split(['?', '#']).next().unwrap_or_default().to_ascii_lowercase();
        // A base URL may hold any word, so the part nearest to the end decides.
        let model = MODEL_PATHS.iter().filter_map(|part| path.rfind(part)).max();
        // These let a response pass, so each must be a whole step of the path, with at most an id and an action after it.
        let is_near_the_end =
            |rest: &str| rest.is_empty() || (rest.starts_with('/') && rest.matches('/').count() <= 2);
        let other = OTHER_PATHS
            .iter()
            .filter_map(|part| path.rfind(part).filter(|at| is_near_the_end(&path[at + part.len()..])))
            .max();
        let read = serde_json::from_slice::<Body>(body);
        // Tools in a shape that we do not know are tools all the same.
        let has_odd_tools = read.is_err()
            && body.trim_ascii_start().starts_with(b"{")
            && memchr::memmem::find(body, br#""tools""#).is_some();
        let body = read.unwrap_or_default();
        let has_tools = |body: &Body| body.tools.as_ref().is_some_and(|tools| !tools.is_empty());
        let declares_tools =
            has_odd_tools || has_tools(&body) || body.tool_config.as_deref().is_some_and(has_tools);
        let choices = body.generation_config.and_then(|config| config.n).or(body.n).unwrap_or(1);
        (model > other || (declares_tools && other.is_none()))
            .then_some(Self { declares_tools, choices: choices.clamp(1, MOST_CHOICES) })
    }
}

//! Tells JavaScript's differential tests what the core makes of each text. A case and its answer are a line each.

use jsofar::{DuplicateKeys, Options, Parser};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Case {
    bytes: Vec<u8>,
    #[serde(default)]
    lenient: bool,
    duplicate_keys: Option<String>,
    max_depth: Option<usize>,
    max_text_bytes: Option<usize>,
}

/// What is shown after each byte, up to the one that fails, and how it ends.
fn answer(case: &Case) -> Value {
    let repeats = if case.duplicate_keys.is_some() { DuplicateKeys::Last } else { DuplicateKeys::Reject };
    let mut options = Options::new().lenient(case.lenient).duplicate_keys(repeats);
    options = case.max_depth.map_or(options, |depth| options.max_depth(depth));
    options = case.max_text_bytes.map_or(options, |bytes| options.max_text_bytes(bytes));
    let (mut parser, mut shown) = (Parser::with_options(options), Vec::new());
    for &byte in &case.bytes {
        let has_failed = parser.push_bytes(&[byte]).is_err();
        let open: Vec<_> = parser.value().into_iter().flat_map(|value| value.open_paths()).collect();
        shown.push(json!([parser.value().map(|value| value.to_string()), open, parser.is_complete()]));
        if has_failed {
            break;
        }
    }
    match parser.finish() {
        Ok(value) => json!({"shown": shown, "value": value.to_string()}),
        Err(error) => {
            json!({"shown": shown, "error": [error.kind().as_str(), error.offset(), error.pointer(), error.to_string()]})
        }
    }
}

fn main() -> std::io::Result<()> {
    for line in std::io::stdin().lines() {
        println!("{}", answer(&serde_json::from_str(&line?)?));
    }
    Ok(())
}

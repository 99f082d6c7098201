//! jsonschema's validator, with patterns that are read as in JavaScript and matched in bounded time.

use std::collections::HashMap;
use std::sync::OnceLock;

use jsonschema::PatternOptions;
use serde_json::Value;

use super::subschemas::{self, Keywords};
use super::{SchemaError, pattern};

/// How often one match may backtrack. A larger value has more strings, and each step may scan a longer
/// one, so it gets a lower limit. jsonschema refuses a value whose verdict hangs on an unfinished match.
const BACKTRACK_LIMITS: [usize; 4] = [1_000_000, 100_000, 10_000, 1_000];
/// What a limit times the bytes of the value may come to.
const MOST_WORK: u64 = 2_000_000_000;

/// Each pattern as its author wrote it, by its spelling for the engine.
pub(super) type Spellings = HashMap<String, String>;

#[derive(Debug)]
pub(super) struct Validator {
    schema: Value,
    pub spellings: Spellings,
    by_limit: [OnceLock<Result<jsonschema::Validator, SchemaError>>; BACKTRACK_LIMITS.len()],
}

impl Validator {
    pub fn new(mut schema: Value) -> Result<Self, SchemaError> {
        let mut spellings = Spellings::new();
        if let Value::Object(root) = &mut schema {
            subschemas::for_all(root, &mut |keywords| respell_patterns(keywords, &mut spellings));
        }
        // With serde_json's `preserve_order`, verdicts would otherwise depend on the order of keys.
        schema.sort_all_objects();
        let validator = Self { schema, spellings, by_limit: Default::default() };
        validator.for_value_of(0)?;
        Ok(validator)
    }

    pub fn for_value_of(&self, bytes: usize) -> Result<&jsonschema::Validator, SchemaError> {
        let bytes = if self.spellings.is_empty() { 0 } else { bytes as u64 };
        let too_high = BACKTRACK_LIMITS.iter().filter(|&&limit| bytes > MOST_WORK / limit as u64).count();
        let at = too_high.min(BACKTRACK_LIMITS.len() - 1);
        self.by_limit[at].get_or_init(|| self.build(BACKTRACK_LIMITS[at])).as_ref().map_err(Clone::clone)
    }

    fn build(&self, backtrack_limit: usize) -> Result<jsonschema::Validator, SchemaError> {
        let patterns = PatternOptions::fancy_regex().backtrack_limit(backtrack_limit);
        // Another crate in the build may have turned jsonschema's retrievers on.
        jsonschema::options().offline().with_pattern_options(patterns).build(&self.schema).map_err(|error| {
            let place = error.instance_path().as_str();
            SchemaError::new(format!(
                "invalid schema{}{place}: {error}",
                if place.is_empty() { "" } else { " at " }
            ))
        })
    }
}

fn respell_patterns(keywords: &mut Keywords, spellings: &mut Spellings) {
    let mut respell = |written: &str| {
        let mut spelled = pattern::respell(written);
        // Two patterns that mean the same stay two, as keys and in messages.
        while spellings.entry(spelled.clone()).or_insert_with(|| written.to_owned()) != written {
            spelled += "(?:)";
        }
        spelled
    };
    if let Some(Value::String(pattern)) = keywords.get_mut("pattern") {
        *pattern = respell(pattern);
    }
    if let Some(Value::Object(schemas)) = keywords.get_mut("patternProperties") {
        *schemas = std::mem::take(schemas).into_iter().map(|(key, schema)| (respell(&key), schema)).collect();
    }
}

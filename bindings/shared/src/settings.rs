//! What a package's constructors take.

use jsofar::{DuplicateKeys, Mapping, Options, PredictState, Predictor, Reader};
use serde::Deserialize;

use crate::Failure;

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Duplicates {
    #[default]
    Reject,
    Last,
}

/// [`Options`], by name.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    lenient: bool,
    duplicate_keys: Duplicates,
    max_depth: Option<usize>,
    max_text_bytes: Option<usize>,
    max_event_bytes: Option<usize>,
    max_calls: Option<usize>,
    max_turn_bytes: Option<usize>,
    max_values: Option<usize>,
    max_tree_bytes: Option<usize>,
}

/// Applies a builder's method if there is a value for it.
fn given<B, T>(builder: B, value: Option<T>, set: fn(B, T) -> B) -> B {
    value.into_iter().fold(builder, set)
}

impl Limits {
    pub fn options(&self) -> Options {
        let duplicates = match self.duplicate_keys {
            Duplicates::Reject => DuplicateKeys::Reject,
            Duplicates::Last => DuplicateKeys::Last,
        };
        let mut options = Options::new().lenient(self.lenient).duplicate_keys(duplicates);
        options = given(options, self.max_depth, Options::max_depth);
        options = given(options, self.max_text_bytes, Options::max_text_bytes);
        options = given(options, self.max_event_bytes, Options::max_event_bytes);
        options = given(options, self.max_calls, Options::max_calls);
        options = given(options, self.max_turn_bytes, Options::max_turn_bytes);
        options = given(options, self.max_values, Options::max_values);
        given(options, self.max_tree_bytes, Options::max_tree_bytes)
    }
}

/// The setup of a reader or a predictor, but for its schemas.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    options: Limits,
    /// As JSON text.
    mapping: Option<String>,
    per_call: bool,
    tool_names: Option<Vec<String>>,
    pending_tools: Vec<String>,
    pending_answer: bool,
    dialect: Option<String>,
    choice: u64,
    expected_calls: Option<usize>,
    strict: bool,
    think_tags: bool,
    prefill: String,
    early_release: bool,
    answer: Option<String>,
}

impl Settings {
    pub fn parse(json: &str) -> Result<Self, Failure> {
        Ok(serde_json::from_str(json)?)
    }

    fn mapping(&self) -> Result<Mapping, Failure> {
        let mapping = self.mapping.as_deref().map(Mapping::from_json).transpose()?.unwrap_or_default();
        Ok(if self.per_call { mapping.per_call() } else { mapping })
    }

    pub fn predictor(&self) -> Result<Predictor, Failure> {
        let predictor = Predictor::with_options(self.options.options())
            .with_mapping(self.mapping()?)
            .with_pending(&self.pending_tools);
        Ok(given(predictor, self.tool_names.as_ref(), Predictor::with_tool_names))
    }

    pub fn predict_state(&self) -> Result<PredictState, Failure> {
        let mapping = self.mapping.as_deref().map(Mapping::from_json).transpose()?;
        Ok(given(PredictState::with_options(self.options.options()), mapping, PredictState::with_mapping))
    }

    pub fn reader(&self) -> Result<Reader, Failure> {
        let mut reader = Reader::with_options(self.options.options())
            .with_mapping(self.mapping()?)
            .with_pending(&self.pending_tools)
            .with_choice(self.choice)
            .with_strict(self.strict)
            .with_prefill(&self.prefill)
            .with_think_tags(self.think_tags)
            .with_early_release(self.early_release);
        reader = given(reader, self.dialect.as_deref().map(str::parse).transpose()?, Reader::with_dialect);
        reader = given(reader, self.tool_names.as_ref(), Reader::with_tool_names);
        reader = given(reader, self.expected_calls, Reader::with_expected_calls);
        reader = if self.pending_answer { reader.with_pending_answer() } else { reader };
        Ok(given(reader, self.answer.as_deref(), Reader::with_answer))
    }
}

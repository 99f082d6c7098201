//! The flags, and the library settings that they stand for.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use jsofar::{Dialect, DuplicateKeys, Mapping, Options, Reader, Tools};

use crate::failure::{Failure, Outcome};
use crate::files;
use crate::output::diagnose;

/// Show a tool call's arguments while a model writes them, and run the call only if it is whole and
/// valid.
#[derive(Parser)]
#[command(
    version,
    after_help = "\
Examples:
  printf '{\"task\": \"write\", \"n\": 125}' | jsofar parse --chunk 6
  jsofar predict response.sse --map plan=set_plan:task
  jsofar gate response.sse --tools request.json

Exit codes: 0 valid, 1 the input was refused, 2 usage or I/O."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Read one JSON text, and print its value as it grows
    #[command(after_help = "\
Examples:
  printf '{\"steps\": [\"sand\", \"prime\"]}' | jsofar parse --chunk 4
  jsofar parse arguments.json --emit final --schema schema.json")]
    Parse(ParseArgs),
    /// Read a provider's stream, and print the state that its calls predict
    #[command(after_help = "\
Examples:
  jsofar predict response.sse --pace 40
  jsofar predict response.sse --map plan=set_plan:task --state state.json
  jsofar predict response.sse --emit agui --tools request.json")]
    Predict(PredictArgs),
    /// Read a provider's stream, and report which of its calls may be run
    #[command(after_help = "\
Examples:
  jsofar gate response.sse --tools request.json --expected-calls 2
  jsofar gate --selftest")]
    Gate(GateArgs),
    /// Serve a live page, AG-UI, and a gateway to any OpenAI-compatible server
    #[cfg(feature = "serve")]
    #[command(after_help = "\
Examples:
  jsofar serve
  jsofar serve --upstream http://127.0.0.1:8080/v1 --model smol --retry-invalid 2")]
    Serve(crate::serve::ServeArgs),
}

#[derive(Args)]
pub struct InputArgs {
    /// The input; standard input if it is absent or `-`
    pub file: Option<PathBuf>,
    /// Feed N bytes at a time
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub chunk: Option<u64>,
}

#[derive(Clone, Copy, ValueEnum)]
enum DuplicatesArg {
    Reject,
    Last,
}

#[derive(Args)]
pub struct JsonArgs {
    /// What to do with a repeated key
    #[arg(long, value_name = "POLICY", default_value = "reject")]
    duplicate_keys: DuplicatesArg,
    /// Accept raw newlines and tabs in strings, trailing commas and a code fence, and report each
    #[arg(long)]
    lenient: bool,
    /// How deep containers may nest, up to 512 [default: 127]
    #[arg(long, value_name = "N", help_heading = "Limits", value_parser = clap::value_parser!(u32).range(..=512))]
    max_depth: Option<u32>,
    /// The size of one JSON text or one call's arguments [default: 16 MiB]
    #[arg(long, value_name = "BYTES", help_heading = "Limits")]
    max_text_bytes: Option<usize>,
}

impl JsonArgs {
    pub fn options(&self) -> Options {
        let options = Options::new().lenient(self.lenient).duplicate_keys(match self.duplicate_keys {
            DuplicatesArg::Reject => DuplicateKeys::Reject,
            DuplicatesArg::Last => DuplicateKeys::Last,
        });
        let options = self.max_depth.map_or(options, |depth| options.max_depth(depth as usize));
        self.max_text_bytes.map_or(options, |bytes| options.max_text_bytes(bytes))
    }
}

#[derive(Args)]
pub struct ParseArgs {
    #[command(flatten)]
    pub input: InputArgs,
    /// What to print
    #[arg(long, default_value = "values")]
    pub emit: ParseEmit,
    /// A JSON Schema; reading stops at the first certain violation
    #[arg(long, value_name = "FILE")]
    pub schema: Option<PathBuf>,
    #[command(flatten)]
    pub json: JsonArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ParseEmit {
    /// A line whenever the value has changed
    Values,
    /// A line for each value added, text appended or value completed
    Changes,
    /// The value once, if it is valid
    Final,
}

fn dialect_names() -> impl TypedValueParser<Value = Dialect> {
    PossibleValuesParser::new(Dialect::ALL.iter().map(|dialect| dialect.as_str()))
        .try_map(|name| name.parse::<Dialect>())
}

#[derive(Args)]
pub struct StreamArgs {
    /// The wire format [default: detected]
    #[arg(long, value_parser = dialect_names())]
    dialect: Option<Dialect>,
    /// Which choice or candidate to read
    #[arg(long, value_name = "N", default_value_t = 0)]
    choice: u64,
    /// The declared tools: a map of names to schemas, a `tools` list, or a whole request body
    #[arg(long, value_name = "FILE")]
    tools: Option<PathBuf>,
    /// Refuse only the calls of a tool whose declaration is broken, instead of stopping
    #[arg(long)]
    skip_broken_tools: bool,
    /// Refuse a turn that has another number of calls
    #[arg(long, value_name = "N")]
    expected_calls: Option<usize>,
    /// Read a `<think>` block at the start of the text as thinking
    #[arg(long)]
    think_tags: bool,
    /// Read the text as one JSON value, bare or in a code fence, and predict it under the key `answer`
    #[arg(long)]
    answer: bool,
    /// The text with which the request began the reply, such as `{`
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    prefill: String,
    /// A JSON Schema for the answer; it implies --answer
    #[arg(long, value_name = "FILE")]
    answer_schema: Option<PathBuf>,
    /// Release a call as soon as the model has moved on from it
    #[arg(long)]
    early: bool,
    /// Turn warnings into issues
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    turn: TurnArgs,
}

#[derive(Args)]
pub struct TurnArgs {
    #[command(flatten)]
    json: JsonArgs,
    /// The size of one event [default: 32 MiB]
    #[arg(long, value_name = "BYTES", help_heading = "Limits")]
    max_event_bytes: Option<usize>,
    /// The calls in a turn [default: 1024]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_calls: Option<usize>,
    /// All the text that a turn retains [default: 64 MiB]
    #[arg(long, value_name = "BYTES", help_heading = "Limits")]
    max_turn_bytes: Option<usize>,
    /// The JSON values in one event, and in all the calls of a turn [default: 3000000]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    max_values: Option<usize>,
    /// The memory that a call may take while its schema is checked [default: 64 MiB]
    #[arg(long, value_name = "BYTES", help_heading = "Limits")]
    max_tree_bytes: Option<usize>,
}

impl TurnArgs {
    pub fn options(&self) -> Options {
        let options = self.json.options();
        let options = self.max_event_bytes.map_or(options, |bytes| options.max_event_bytes(bytes));
        let options = self.max_calls.map_or(options, |calls| options.max_calls(calls));
        let options = self.max_turn_bytes.map_or(options, |bytes| options.max_turn_bytes(bytes));
        let options = self.max_values.map_or(options, |values| options.max_values(values));
        self.max_tree_bytes.map_or(options, |bytes| options.max_tree_bytes(bytes))
    }
}

impl StreamArgs {
    pub fn wants_an_answer(&self) -> bool {
        self.answer || self.answer_schema.is_some()
    }

    pub fn reader(&self) -> Outcome<Reader> {
        let mut reader = Reader::with_options(self.turn.options())
            .with_early_release(self.early)
            .with_choice(self.choice)
            .with_strict(self.strict)
            .with_prefill(&self.prefill)
            .with_think_tags(self.think_tags);
        if let Some(dialect) = self.dialect {
            reader = reader.with_dialect(dialect);
        }
        if self.answer {
            reader = reader.with_answer("answer");
        }
        if let Some(path) = &self.answer_schema {
            reader = reader.with_answer_schema(files::read(path, str::parse)?);
        }
        if let Some(path) = &self.tools {
            reader = reader.with_tools(self.read_tools(path)?);
        }
        if let Some(count) = self.expected_calls {
            reader = reader.with_expected_calls(count);
        }
        Ok(reader)
    }

    fn read_tools(&self, path: &Path) -> Outcome<Tools> {
        let tools: Tools = files::read(path, str::parse)?;
        for error in tools.broken() {
            if !self.skip_broken_tools {
                return Err(Failure::about(path.display(), error));
            }
            diagnose(format_args!("warning: {}: {error}", path.display()));
        }
        Ok(tools)
    }
}

#[derive(Args)]
pub struct MappingArgs {
    /// Show a tool's arguments, or one of them, under a state key; ARGUMENT may be a JSON Pointer
    /// [default: each call under its tool's name]
    #[arg(long, value_name = "KEY=TOOL[:ARGUMENT]")]
    map: Vec<Mapping>,
    /// A mapping in the shape of CopilotKit, AG-UI or Microsoft Agent Framework
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl MappingArgs {
    pub fn mapping(&self) -> Outcome<Mapping> {
        let configured =
            self.config.as_deref().map(|path| files::read(path, Mapping::from_json)).transpose()?;
        Ok(self.map.iter().cloned().fold(configured.unwrap_or_default(), Mapping::and))
    }
}

#[derive(Args)]
pub struct PredictArgs {
    #[command(flatten)]
    pub input: InputArgs,
    /// What to print
    #[arg(long, default_value = "states")]
    pub emit: PredictEmit,
    #[command(flatten)]
    pub mapping: MappingArgs,
    /// The base state, a JSON object
    #[arg(long, value_name = "FILE")]
    pub state: Option<PathBuf>,
    /// With `--emit agui`, send a string's new text at once, as CUSTOM events
    #[arg(long)]
    pub append: bool,
    /// Wait this long after each update, to watch a recording
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 0)]
    pub pace: u64,
    #[command(flatten)]
    pub stream: StreamArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum PredictEmit {
    /// The whole state whenever it has changed: a line in a pipe, redrawn on a terminal
    States,
    /// AG-UI events, as SSE
    Agui,
    /// `process_step` events, as SSE
    Steps,
    /// A line whenever a call is released or refused
    Calls,
}

#[derive(Args)]
pub struct GateArgs {
    #[command(flatten)]
    pub input: InputArgs,
    /// Read the events from {"payloads": ["<event JSON>", ...]} instead
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    pub fixture: Option<PathBuf>,
    /// Add to the report what to append to the next request
    #[arg(long)]
    pub history: bool,
    /// Gate a built-in stream cut at every byte, and then its corruptions
    #[arg(long, conflicts_with_all = ["file", "fixture"])]
    pub selftest: bool,
    #[command(flatten)]
    pub stream: StreamArgs,
}

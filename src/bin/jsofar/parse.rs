//! `jsofar parse`.

use jsofar::{Change, Error, ErrorKind, Mark, Parser, Path, Schema};

use crate::args::{ParseArgs, ParseEmit};
use crate::excerpt::{self, CONTEXT_BYTES};
use crate::failure::{Failure, Outcome, verdict};
use crate::files;
use crate::input::Input;
use crate::output::{self, DistinctLines, diagnose};

pub fn run(args: &ParseArgs) -> Outcome {
    let schema = args.schema.as_deref().map(|path| files::read(path, str::parse::<Schema>)).transpose()?;
    let mut watch = schema.as_ref().map(Schema::watch);
    let mut input = Input::open(&args.input)?.blank_out_bom()?;
    let mut parser = Parser::with_options(args.json.options());
    let mut printer = Printer { emit: args.emit, printed: parser.mark(), lines: DistinctLines::default() };
    let mut recent = Recent::default();
    let mut is_over = false;
    while !is_over {
        let chunk = input.next()?;
        is_over = chunk.is_none();
        recent.add(chunk.unwrap_or_default());
        let leniencies = parser.leniencies().len();
        let read = match chunk {
            Some(chunk) => parser.push_bytes(chunk),
            None => parser.finish().map(drop),
        };
        for leniency in &parser.leniencies()[leniencies..] {
            diagnose(format_args!("warning: accepted {} at byte {}", leniency.kind(), leniency.offset()));
        }
        if let Some(issue) = watch.as_mut().and_then(|watch| watch.update(&parser)).filter(|_| read.is_ok()) {
            diagnose(format_args!("error: {issue}"));
            return Err(Failure::Refused);
        }
        let printed = printer.catch_up(&parser);
        if let Err(error) = &read {
            recent.diagnose(error);
        }
        verdict(read.is_ok(), printed)?;
    }
    if let Some(Err(issues)) = schema.zip(parser.value()).map(|(schema, value)| schema.check(value)) {
        issues.iter().for_each(|issue| diagnose(format_args!("error: {issue}")));
        return Err(Failure::Refused);
    }
    if args.emit == ParseEmit::Final
        && let Some(value) = parser.value()
    {
        output::line(value)?;
    }
    Ok(())
}

struct Printer {
    emit: ParseEmit,
    printed: Mark,
    lines: DistinctLines,
}

impl Printer {
    fn catch_up(&mut self, parser: &Parser) -> Outcome {
        let mut changes = parser.changes_since(std::mem::replace(&mut self.printed, parser.mark()));
        match (self.emit, parser.value()) {
            (ParseEmit::Values, Some(value))
                if changes.any(|change| !matches!(change, Change::Completed { .. })) =>
            {
                self.lines.print(value)
            }
            (ParseEmit::Changes, _) => changes.filter_map(describe).try_for_each(output::line),
            _ => Ok(()),
        }
    }
}

fn describe(change: Change<'_>) -> Option<String> {
    let quote = |text: &str| serde_json::Value::from(text).to_string();
    let start = |op: &str, path: Path<'_>| format!(r#"{{"op":"{op}","path":{}"#, quote(&path.to_string()));
    Some(match change {
        Change::Added { path, value, .. } => format!(r#"{},"value":{value}}}"#, start("add", path)),
        Change::Replaced { path, value, .. } => format!(r#"{},"value":{value}}}"#, start("replace", path)),
        Change::Appended { path, text, .. } => {
            format!(r#"{},"value":{}}}"#, start("append", path), quote(text))
        }
        Change::Completed { path, .. } => start("complete", path) + "}",
        _ => return None,
    })
}

/// The newest chunk with a little of what came before it, to quote in an error.
#[derive(Default)]
struct Recent {
    bytes: Vec<u8>,
    start: usize,
}

impl Recent {
    fn add(&mut self, chunk: &[u8]) {
        let old = self.bytes.len().saturating_sub(CONTEXT_BYTES);
        self.bytes.drain(..old);
        self.bytes.extend(chunk);
        self.start += old;
    }

    fn diagnose(&self, error: &Error) {
        match error.kind() {
            ErrorKind::DepthLimit | ErrorKind::SizeLimit => {
                diagnose(format_args!("error: LIMIT_EXCEEDED: {error}"))
            }
            _ => diagnose(format_args!("error: {error}")),
        }
        diagnose(excerpt::around(&self.bytes, error.offset() - self.start));
    }
}

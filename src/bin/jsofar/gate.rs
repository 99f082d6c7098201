//! `jsofar gate`.

use jsofar::Turn;
use serde_json::value::RawValue;

use crate::args::GateArgs;
use crate::failure::{Failure, Outcome, verdict};
use crate::input::Input;
use crate::{files, output};

#[derive(serde::Deserialize)]
struct Fixture {
    payloads: Vec<String>,
}

#[derive(serde::Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    turn: &'a Turn,
    /// `null` where one was asked for, and the turn only calls tools.
    #[serde(rename = "answer", skip_serializing_if = "Option::is_none")]
    absent_answer: Option<()>,
    #[serde(skip_serializing_if = "Option::is_none")]
    history: Option<Vec<Box<RawValue>>>,
}

pub fn run(args: &GateArgs) -> Outcome {
    let mut reader = args.stream.reader()?;
    // A push fails only past a limit, and the turn reports that.
    if let Some(path) = &args.fixture {
        let fixture: Fixture = files::read(path, |text| serde_json::from_str(text))?;
        let _ = fixture.payloads.iter().try_for_each(|payload| reader.push_event(payload));
    } else {
        let mut input = Input::open(&args.input)?;
        while input.next()?.is_some_and(|chunk| reader.push(chunk).is_ok()) {}
    }
    let turn = reader.finish();
    if let Some(dialect) = turn.dialect().filter(|dialect| args.history && !dialect.has_history()) {
        return Err(Failure::about(
            "--history",
            format!("{dialect} has none, since the framework keeps the conversation"),
        ));
    }
    let absent_answer = (args.stream.wants_an_answer() && turn.answer().is_none()).then_some(());
    let report = Report { turn, absent_answer, history: args.history.then(|| turn.history()) };
    verdict(turn.issues().is_empty(), output::json_line(&report))
}

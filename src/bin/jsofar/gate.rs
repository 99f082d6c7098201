//! `jsofar gate`.

use crate::args::GateArgs;
use crate::failure::{Outcome, verdict};
use crate::input::Input;
use crate::{files, output};

#[derive(serde::Deserialize)]
struct Fixture {
    payloads: Vec<String>,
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
    verdict(turn.issues().is_empty(), output::json_line(turn))
}

//! `jsofar gate`.

use crate::args::GateArgs;
use crate::failure::{Outcome, verdict};
use crate::input::Input;
use crate::output;

pub fn run(args: &GateArgs) -> Outcome {
    let mut reader = args.stream.reader()?;
    let mut input = Input::open(&args.input)?;
    while input.next()?.is_some_and(|chunk| reader.push(chunk).is_ok()) {}
    let turn = reader.finish();
    verdict(turn.issues().is_empty(), output::json_line(turn))
}

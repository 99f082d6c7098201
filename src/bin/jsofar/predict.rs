//! `jsofar predict`.

use std::io::IsTerminal;
use std::time::Duration;

use jsofar::{Document, Reader, StateMark};

use crate::args::{PredictArgs, PredictEmit};
use crate::excerpt::diagnose_turn;
use crate::failure::{Failure, Outcome, verdict};
use crate::files;
use crate::input::Input;
use crate::output::DistinctLines;
use crate::screen::Screen;

enum Printer {
    Lines(DistinctLines),
    Screen(Screen),
}

impl Printer {
    fn new(args: &PredictArgs) -> Self {
        let can_redraw =
            std::io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        match args.emit {
            PredictEmit::States if can_redraw => Self::Screen(Screen::new()),
            PredictEmit::States => Self::Lines(DistinctLines::default()),
        }
    }

    /// Says whether there was anything to print.
    fn update(&mut self, reader: &Reader, printed: &mut StateMark) -> Outcome<bool> {
        let state = reader.state();
        let has_changed = std::mem::replace(printed, state.mark()) != state.mark();
        match self {
            Self::Lines(lines) if has_changed => lines.print(state)?,
            Self::Screen(screen) if has_changed => screen.update(state)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn finish(&mut self, reader: &Reader) -> Outcome {
        match self {
            Self::Lines(lines) => lines.print(reader.state()),
            Self::Screen(screen) => screen.draw(reader.state(), true),
        }
    }
}

pub fn run(args: &PredictArgs) -> Outcome {
    let mut reader = args.stream.reader()?.with_mapping(args.mapping.mapping()?);
    if let Some(path) = &args.state {
        let base = files::read(path, str::parse::<Document>)?;
        reader.set_base(&base).map_err(|error| Failure::about(path.display(), error))?;
    }
    let mut input = Input::open(&args.input)?;
    let (mut printer, mut printed) = (Printer::new(args), reader.state().mark());
    'input: while let Some(chunk) = input.next()? {
        // An event ends with a line, so this shows each one however the bytes arrive.
        for line in chunk.split_inclusive(|&byte| matches!(byte, b'\n' | b'\r')) {
            if reader.push(line).is_err() {
                break 'input;
            }
            if printer.update(&reader, &mut printed)? && args.pace > 0 {
                std::thread::sleep(Duration::from_millis(args.pace));
            }
        }
        if let Printer::Screen(screen) = &mut printer {
            screen.flush(reader.state())?;
        }
    }
    reader.finish();
    let finished = printer.finish(&reader);
    if finished.is_ok() {
        diagnose_turn(reader.turn());
    }
    verdict(reader.turn().issues().is_empty(), finished)
}

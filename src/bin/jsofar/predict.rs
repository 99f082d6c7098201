//! `jsofar predict`.

use std::io::IsTerminal;
use std::time::Duration;

use jsofar::{AgUi, AgUiEvent, Document, Reader, StateMark, StepEvent, StepLog, TurnEvent, TurnEvents};

use crate::args::{PredictArgs, PredictEmit};
use crate::excerpt::diagnose_turn;
use crate::failure::{Failure, Outcome, verdict};
use crate::files;
use crate::input::Input;
use crate::output::{self, DistinctLines};
use crate::screen::Screen;

enum Printer {
    Lines(DistinctLines),
    Screen(Screen),
    AgUi(Box<AgUi>),
    Steps(Box<StepLog>),
    Calls(TurnEvents),
}

/// Says whether there was anything to print.
fn print_frames<E>(events: &[E], to_sse: fn(&E) -> String) -> Outcome<bool> {
    output::write(&events.iter().map(to_sse).collect::<String>()).map(|()| !events.is_empty())
}

fn print_calls(events: &[TurnEvent]) -> Outcome<bool> {
    events.iter().try_fold(false, |printed, event| match event {
        TurnEvent::CallEnded { call, .. } => output::json_line(call).map(|()| true),
        _ => Ok(printed),
    })
}

impl Printer {
    fn new(args: &PredictArgs) -> Outcome<Self> {
        let can_redraw =
            std::io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        Ok(match args.emit {
            PredictEmit::Agui => {
                Self::AgUi(Box::new(AgUi::new("thread-1", "run-1").with_append(args.append)))
            }
            _ if args.append => return Err(Failure::about("--append", "it needs --emit agui")),
            PredictEmit::Steps => Self::Steps(Box::default()),
            PredictEmit::Calls => Self::Calls(TurnEvents::new()),
            PredictEmit::States if can_redraw => Self::Screen(Screen::new()),
            PredictEmit::States => Self::Lines(DistinctLines::default()),
        })
    }

    /// Says whether there was anything to print.
    fn update(&mut self, reader: &Reader, printed: &mut StateMark) -> Outcome<bool> {
        let state = reader.state();
        let has_changed = std::mem::replace(printed, state.mark()) != state.mark();
        match self {
            Self::AgUi(agui) => {
                let mut frames = String::new();
                agui.write_update(reader, &mut frames);
                output::write(&frames).map(|()| !frames.is_empty())
            }
            Self::Steps(log) => print_frames(&log.update(reader), StepEvent::to_sse),
            Self::Calls(events) => print_calls(&events.update(reader)),
            _ if !has_changed => Ok(false),
            Self::Lines(lines) => lines.print(state).map(|()| true),
            Self::Screen(screen) => screen.update(state).map(|()| true),
        }
    }

    fn finish(&mut self, reader: &mut Reader) -> Outcome {
        reader.finish();
        match self {
            Self::AgUi(agui) => print_frames(&agui.finish(reader), AgUiEvent::to_sse).map(drop),
            Self::Steps(log) => print_frames(&log.finish(reader), StepEvent::to_sse).map(drop),
            Self::Calls(events) => print_calls(&events.finish(reader)).map(drop),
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
    let (mut printer, mut printed) = (Printer::new(args)?, reader.state().mark());
    printer.update(&reader, &mut printed)?;
    'input: while let Some(chunk) = input.next()? {
        // An event ends with a line, or before AWS's next length, so this shows each one however the bytes arrive.
        for line in chunk.split_inclusive(|&byte| matches!(byte, b'\n' | b'\r' | 0)) {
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
    let finished = printer.finish(&mut reader);
    if finished.is_ok() {
        diagnose_turn(reader.turn());
    }
    verdict(reader.turn().issues().is_empty(), finished)
}

//! The native half of `Reader` and `Predictor`: replies as JSON, and state as operations.

use std::collections::HashMap;

use jsofar::{
    CallKey, Issue, KeyStatus, Mapping, PredictError, Predictor, Reader, State, StateMark, TurnEvents, Update,
};
use jsofar_bindings::{
    Failure, Settings, Validation, event_records, history, issue_record, refuse, tool_results, turn_record,
};
use serde_json::{Value, json};

use crate::operations::{Output, Told};

macro_rules! commands {
    ($($name:ident)*) => {
        /// In the order of `Command` in `src/reader/session.ts`.
        #[derive(Clone, Copy)]
        enum Command { $($name,)* }

        const COMMANDS: &[Command] = &[$(Command::$name,)*];
    };
}

commands! {
    Push PushEvent SetBase Decline RollBack Refuse Finish Fail Cancel NewlyReady Events Turn History ToolResults
    Resume Start SetName PushSoFar FinishWith End Reject AbandonAll SetMapping Call
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub command: u8,
    pub index: Option<usize>,
    pub id: &'a [u8],
    pub payload: &'a [u8],
}

/// JavaScript has encoded it.
fn as_text(bytes: &[u8]) -> Result<&str, Failure> {
    std::str::from_utf8(bytes).map_err(misuse)
}

enum Core {
    Reader(Box<Reader>, TurnEvents, Validation),
    Predictor(Box<Predictor>),
}

pub struct Session {
    core: Core,
    mark: StateMark,
    keys: HashMap<String, Told>,
}

impl Core {
    fn state(&self) -> State<'_> {
        match self {
            Self::Reader(reader, ..) => reader.state(),
            Self::Predictor(predictor) => predictor.state(),
        }
    }
}

impl Session {
    pub fn new(is_reader: bool, settings: &str) -> Result<Self, Failure> {
        let settings = Settings::parse(settings)?;
        let core = match is_reader {
            true => Core::Reader(settings.reader()?.into(), TurnEvents::new(), Validation::default()),
            false => Core::Predictor(settings.predictor()?.into()),
        };
        Ok(Self { mark: core.state().mark(), core, keys: HashMap::new() })
    }

    /// Writes each changed key, and its place in `STATUSES`, and then its operations. Gives their number.
    pub fn tell_state(&mut self, out: &mut Output) -> usize {
        let state = self.core.state();
        let tell = |key: &&str| {
            out.key(key);
            out.words.push(match state.status(key) {
                None => 0,
                Some(KeyStatus::Base) => 1,
                Some(KeyStatus::Committed) => 3,
                Some(_) => 2,
            });
            match (state.get(key), self.keys.get_mut(*key)) {
                (Some(value), Some(told)) => told.catch_up(value, out),
                (Some(value), None) => self.keys.entry((*key).to_owned()).or_default().catch_up(value, out),
                (None, _) => drop(self.keys.remove(*key)),
            }
        };
        state.changed_since(std::mem::replace(&mut self.mark, state.mark())).inspect(tell).count()
    }

    /// Gives JSON, or nothing.
    pub fn run(&mut self, request: Request<'_>) -> Result<String, Failure> {
        let command = *COMMANDS.get(usize::from(request.command)).ok_or_else(|| misuse(NO_SUCH_COMMAND))?;
        match &mut self.core {
            Core::Reader(reader, events, validation) => {
                run_on_reader(reader, events, validation, command, request)
            }
            Core::Predictor(predictor) => run_on_predictor(predictor, command, request),
        }
    }
}

/// A command that may make a call ready replies as `NewlyReady` does.
fn run_on_reader(
    reader: &mut Reader,
    events: &mut TurnEvents,
    validation: &mut Validation,
    command: Command,
    Request { index, id, payload, .. }: Request<'_>,
) -> Result<String, Failure> {
    let text = || as_text(payload);
    match command {
        Command::Push => reader.push(payload)?,
        Command::PushEvent => reader.push_event(text()?)?,
        Command::SetBase => return Ok(reader.set_base(&text()?.parse()?).map(|()| String::new())?),
        Command::Decline => reader.decline(as_text(id)?, text()?)?,
        Command::RollBack => reader.roll_back(as_text(id)?)?,
        Command::Refuse => return refuse(reader, index, text()?).map(|()| String::new()),
        Command::Finish => _ = reader.finish(),
        Command::Fail => _ = reader.fail(text()?),
        Command::Cancel => _ = reader.cancel(),
        Command::NewlyReady => {}
        Command::Events => return Ok(event_records(&events.update(reader)).to_string()),
        Command::Turn => return Ok(turn_record(reader.turn()).to_string()),
        Command::History => return history(reader.turn()),
        Command::ToolResults => return tool_results(reader.turn(), text()?),
        Command::Resume => {
            let point = reader.resume().map(|point| json!({"last_event_id": point.last_event_id(), "sequence_number": point.sequence_number()}));
            return Ok(json!(point).to_string());
        }
        _ => return Err(misuse(NO_SUCH_COMMAND)),
    }
    Ok(validation.newly_ready(reader).unwrap_or_default())
}

fn run_on_predictor(
    predictor: &mut Predictor,
    command: Command,
    Request { index, id, payload, .. }: Request<'_>,
) -> Result<String, Failure> {
    let (id, text) = (as_text(id)?, as_text(payload)?);
    let key = index.map_or_else(|| CallKey::from(id), CallKey::from);
    match command {
        Command::Start => return verdict(predictor.start(key, text)),
        Command::SetName => return verdict(predictor.set_name(key, text)),
        Command::Push => return verdict(predictor.push(key, text)),
        Command::PushSoFar => return verdict(predictor.push_so_far(key, text)),
        Command::Finish => ended(predictor.finish(key))?,
        Command::FinishWith => ended(predictor.finish_with(key, text))?,
        Command::End => {
            let ended = predictor.end(serde_json::from_str::<Option<String>>(text)?.as_deref());
            let keys =
                ended.iter().map(|(key, _)| key.as_id().map_or_else(|| json!(key.as_index()), Value::from));
            return Ok(keys.collect::<Value>().to_string());
        }
        Command::Reject => _ = predictor.reject(key)?,
        Command::AbandonAll => _ = predictor.abandon_all(),
        Command::SetBase => _ = predictor.set_base(&text.parse()?)?,
        Command::SetMapping => {
            let mapping = Mapping::from_json(text)?;
            *predictor = std::mem::take(predictor).with_mapping(mapping);
        }
        Command::Call => {
            let record = predictor.call(key).map(|call| {
                let text = call.arguments().map_or_else(|| call.raw_arguments().to_owned(), |value| value.to_string());
                let issues: Value = call.issues().iter().map(issue_record).collect();
                json!({"name": call.name().unwrap_or_default(), "status": call.status(), "text": text, "issues": issues})
            });
            return Ok(json!(record).to_string());
        }
        _ => return Err(misuse(NO_SUCH_COMMAND)),
    }
    Ok(String::new())
}

/// A refusal is an outcome here, which the call's record tells.
fn ended<T>(outcome: Result<T, PredictError>) -> Result<(), PredictError> {
    outcome.err().filter(|error| !matches!(error, PredictError::Refused(_))).map_or(Ok(()), Err)
}

fn verdict(update: Result<Update<'_>, PredictError>) -> Result<String, Failure> {
    let reply =
        |issue: Option<&Issue>| issue.map(|issue| issue_record(issue).to_string()).unwrap_or_default();
    match update {
        Err(PredictError::Refused(issues)) => Ok(reply(issues.first())),
        update => Ok(reply(update?.verdict())),
    }
}

const NO_SUCH_COMMAND: &str = "there is no such command";

fn misuse(reason: impl std::fmt::Display) -> Failure {
    <serde_json::Error as serde::de::Error>::custom(reason).into()
}

//! The native half of `Reader` and the predictors: replies as JSON, and state as operations.

use std::collections::HashMap;

use jsofar::{
    Answer, CallKey, CallStatus, Guard, Issue, KeyStatus, PredictError, PredictState, Predictor, Reader,
    Runs, State, StateMark, TurnEvents, Update,
};
use jsofar_bindings::{
    Failure, Settings, Validation, call_record, event_records, history, issue_record, questions, turn_record,
};
use serde_json::{Value, json};

use crate::guard::run_on_guard;
use crate::operations::{Output, Told};
use crate::predict_state::run_on_predict_state;
use crate::protocol::{Command, Kind, Status};

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub command: u8,
    pub index: Option<usize>,
    pub id: &'a [u8],
    pub payload: &'a [u8],
}

/// JavaScript has encoded it.
pub fn as_text(bytes: &[u8]) -> Result<&str, Failure> {
    std::str::from_utf8(bytes).map_err(misuse)
}

enum Core {
    Reader(Box<Reader>, TurnEvents),
    Predictor(Box<Predictor>),
    Runs(Box<Runs>),
    /// What a reader becomes when it is given a request to guard.
    Guard(Box<Guard>),
    /// Its state is in the events that it gives.
    PredictState(Box<PredictState>),
}

pub struct Session {
    core: Core,
    validation: Validation,
    mark: Option<StateMark>,
    keys: HashMap<String, Told>,
}

impl Core {
    fn state(&self) -> Option<State<'_>> {
        Some(match self {
            Self::Reader(reader, ..) => reader.state(),
            Self::Predictor(predictor) => predictor.state(),
            Self::Runs(runs) => runs.reader().state(),
            Self::Guard(guard) => guard.state(),
            Self::PredictState(_) => return None,
        })
    }
}

impl Session {
    pub fn new(kind: u8, settings: &str) -> Result<Self, Failure> {
        let settings = Settings::parse(settings)?;
        let core = match Kind::ALL.get(usize::from(kind)).ok_or_else(unknown_command)? {
            Kind::Reader => Core::Reader(settings.reader()?.into(), TurnEvents::new()),
            Kind::Predictor => Core::Predictor(settings.predictor()?.into()),
            Kind::Runs => Core::Runs(Runs::new(settings.reader()?).into()),
            Kind::PredictState => Core::PredictState(settings.predict_state()?.into()),
        };
        let mark = core.state().map(|state| state.mark());
        Ok(Self { mark, core, validation: Validation::default(), keys: HashMap::new() })
    }

    /// Writes each changed key, its status, and then its operations. Gives their number.
    pub fn tell_state(&mut self, out: &mut Output) -> usize {
        let Some((state, mark)) = self.core.state().zip(self.mark.as_mut()) else { return 0 };
        let tell = |key: &&str| {
            out.key(key);
            out.words.push(match state.status(key) {
                None => Status::Removed,
                Some(KeyStatus::Base) => Status::Base,
                Some(KeyStatus::Committed) => Status::Committed,
                Some(_) => Status::Predicted,
            } as u16);
            match (state.get(key), self.keys.get_mut(*key)) {
                (Some(value), Some(told)) => told.catch_up(value, out),
                (Some(value), None) => self.keys.entry((*key).to_owned()).or_default().catch_up(value, out),
                (None, _) => drop(self.keys.remove(*key)),
            }
        };
        state.changed_since(std::mem::replace(mark, state.mark())).inspect(tell).count()
    }

    /// Gives JSON, or nothing.
    pub fn run(&mut self, request: Request<'_>) -> Result<String, Failure> {
        let command = *Command::ALL.get(usize::from(request.command)).ok_or_else(unknown_command)?;
        let validation = &mut self.validation;
        match &mut self.core {
            Core::Reader(reader, _) if matches!(command, Command::Guard) => {
                let guard = Guard::new(as_text(request.id)?, request.payload, Reader::clone(reader));
                let Some(guard) = guard else { return Ok(String::new()) };
                self.mark = Some(guard.state().mark());
                self.core = Core::Guard(guard.into());
                Ok(true.to_string())
            }
            Core::Guard(guard) => run_on_guard(guard, command, request.payload),
            Core::PredictState(step) => run_on_predict_state(step, command, as_text(request.payload)?),
            Core::Reader(reader, events) => run_on_reader(reader, events, validation, command, request),
            Core::Predictor(predictor) => run_on_predictor(predictor, validation, command, request),
            Core::Runs(runs) => run_on_runs(runs, validation, command, request),
        }
    }
}

/// A command that may leave a call pending replies as `NextPending` does, which saves each delta a second call.
fn run_on_reader(
    reader: &mut Reader,
    events: &mut TurnEvents,
    validation: &mut Validation,
    command: Command,
    request @ Request { id, payload, .. }: Request<'_>,
) -> Result<String, Failure> {
    let text = || as_text(payload);
    match command {
        Command::Push => reader.push(payload)?,
        Command::PushEvent => reader.push_event(text()?)?,
        Command::SetBase => return Ok(reader.set_base(&text()?.parse()?).map(|()| String::new())?),
        Command::Decline => reader.decline(as_text(id)?, text()?)?,
        Command::RollBack => reader.roll_back(as_text(id)?)?,
        Command::Finish => _ = reader.finish(),
        Command::Fail => _ = reader.fail_with_signs(text()?, as_text(id)?),
        Command::EndOfBody => _ = reader.end_of_body(),
        Command::Cancel => _ = reader.cancel(),
        Command::Events => return Ok(event_records(&events.update(reader)).to_string()),
        Command::History => return history(reader.turn()),
        Command::Questions => return Ok(questions(reader.turn())),
        Command::Resume => {
            let point = reader.resume().map(|point| json!({"last_event_id": point.last_event_id(), "sequence_number": point.sequence_number()}));
            return Ok(json!(point).to_string());
        }
        _ => return run_on_turn(reader, validation, command, request),
    }
    Ok(next_pending(reader, validation))
}

fn run_on_runs(
    runs: &mut Runs,
    validation: &mut Validation,
    command: Command,
    request: Request<'_>,
) -> Result<String, Failure> {
    let text = || as_text(request.payload);
    match command {
        Command::PushEvent => runs.push_event(text()?),
        Command::End => runs.end(),
        Command::SetBase => return Ok(runs.set_base(&text()?.parse()?).map(|()| String::new())?),
        Command::Ended => {
            let calls: Vec<_> = runs.ended().iter().map(call_record).collect();
            return Ok(if calls.is_empty() { String::new() } else { Value::from(calls).to_string() });
        }
        _ => return run_on_turn(runs.reader_mut(), validation, command, request),
    }
    Ok(next_pending(runs.reader_mut(), validation))
}

/// What a reader does alike, alone or within runs.
fn run_on_turn(
    reader: &mut Reader,
    validation: &mut Validation,
    command: Command,
    Request { index, payload, .. }: Request<'_>,
) -> Result<String, Failure> {
    match command {
        Command::Turn => Ok(turn_record(reader.turn()).to_string()),
        Command::NextPending => Ok(next_pending(reader, validation)),
        Command::Validate => {
            let (pending, findings) =
                validation.take(index.ok_or_else(unknown_command)?, as_text(payload)?)?;
            Ok(reader.validate(pending, findings).to_string())
        }
        Command::IsPending => {
            let turn = reader.turn();
            let mut statuses =
                turn.calls().map(|call| call.status()).chain(turn.answer().map(Answer::status));
            Ok(statuses.any(|status| status == CallStatus::Pending).to_string())
        }
        _ => Err(unknown_command()),
    }
}

fn next_pending(reader: &mut Reader, validation: &mut Validation) -> String {
    validation.hand_over(|| reader.next_pending()).unwrap_or_default()
}

fn run_on_predictor(
    predictor: &mut Predictor,
    validation: &mut Validation,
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
        Command::PushParsed => return verdict(predictor.push_parsed(key, text)),
        Command::Finish => ended(predictor.finish(key))?,
        Command::End => {
            let ended = predictor.end(serde_json::from_str::<Option<String>>(text)?.as_deref());
            let keys =
                ended.iter().map(|(key, _)| key.as_id().map_or_else(|| json!(key.as_index()), Value::from));
            return Ok(keys.collect::<Value>().to_string());
        }
        Command::Reject => _ = predictor.reject(key)?,
        Command::SetBase => _ = predictor.set_base(&text.parse()?)?,
        Command::Call => return Ok(json!(predictor.call(key).map(call_record)).to_string()),
        Command::NextPending => {
            return Ok(validation.hand_over(|| predictor.next_pending()).unwrap_or_default());
        }
        Command::Validate => {
            let (pending, findings) = validation.take(index.ok_or_else(unknown_command)?, text)?;
            return Ok(predictor.validate(pending, findings).is_ok().to_string());
        }
        _ => return Err(unknown_command()),
    }
    Ok(String::new())
}

/// A call that is refused or pending is an outcome here, which its record tells.
fn ended<T>(outcome: Result<T, PredictError>) -> Result<(), PredictError> {
    match outcome {
        Ok(_) | Err(PredictError::Refused(_) | PredictError::Pending) => Ok(()),
        Err(error) => Err(error),
    }
}

fn verdict(update: Result<Update<'_>, PredictError>) -> Result<String, Failure> {
    let reply =
        |issue: Option<&Issue>| issue.map(|issue| issue_record(issue).to_string()).unwrap_or_default();
    match update {
        Err(PredictError::Refused(issues)) => Ok(reply(issues.first())),
        update => Ok(reply(update?.verdict())),
    }
}

pub fn unknown_command() -> Failure {
    misuse("there is no such command")
}

fn misuse(reason: impl std::fmt::Display) -> Failure {
    <serde_json::Error as serde::de::Error>::custom(reason).into()
}

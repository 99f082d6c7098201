//! The native half of `Reader` and `Predictor`: commands and replies as JSON, and state as operations.

use std::collections::HashMap;

use jsofar::{
    CallKey, Issue, Mapping, PredictError, Predictor, Reader, State, StateMark, TurnEvents, Update,
};
use jsofar_bindings::{
    Failure, Settings, Validation, event_records, history, issue_record, refuse, tool_results, turn_record,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::operations::{Output, Told};

/// Each comes as `[name, number, text]`, and a line break, and then any payload.
#[derive(Deserialize)]
pub struct Command(String, Option<usize>, String);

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

    /// Writes each changed key, and its status or nothing, and then its operations. Gives their number.
    pub fn tell_state(&mut self, out: &mut Output) -> usize {
        let state = self.core.state();
        let tell = |key: &&str| {
            out.text(key);
            out.text(state.status(key).map_or("", |status| status.as_str()));
            match state.get(key) {
                Some(value) => self.keys.entry((*key).to_owned()).or_default().catch_up(value, out),
                None => drop(self.keys.remove(*key)),
            }
        };
        state.changed_since(std::mem::replace(&mut self.mark, state.mark())).inspect(tell).count()
    }

    /// Gives JSON, or nothing.
    pub fn run(&mut self, command: &Command, payload: &[u8]) -> Result<String, Failure> {
        match &mut self.core {
            Core::Reader(reader, events, validation) => {
                run_on_reader(reader, events, validation, command, payload)
            }
            Core::Predictor(predictor) => {
                run_on_predictor(predictor, command, &String::from_utf8_lossy(payload))
            }
        }
    }
}

fn run_on_reader(
    reader: &mut Reader,
    events: &mut TurnEvents,
    validation: &mut Validation,
    Command(name, step, id): &Command,
    payload: &[u8],
) -> Result<String, Failure> {
    let text = || String::from_utf8_lossy(payload);
    match name.as_str() {
        "push" => reader.push(payload)?,
        "pushEvent" => reader.push_event(&text())?,
        "setBase" => reader.set_base(&text().parse()?)?,
        "decline" => reader.decline(id, &text())?,
        "rollBack" => reader.roll_back(id)?,
        "refuse" => refuse(reader, *step, &text())?,
        "finish" => _ = reader.finish(),
        "fail" => _ = reader.fail(&text()),
        "cancel" => _ = reader.cancel(),
        "newlyReady" => return Ok(validation.newly_ready(reader).unwrap_or_default()),
        "events" => return Ok(event_records(&events.update(reader)).to_string()),
        "turn" => return Ok(turn_record(reader.turn()).to_string()),
        "history" => return history(reader.turn()),
        "toolResults" => return tool_results(reader.turn(), &text()),
        "resume" => {
            let point = reader.resume().map(|point| json!({"last_event_id": point.last_event_id(), "sequence_number": point.sequence_number()}));
            return Ok(json!(point).to_string());
        }
        unknown => return Err(unknown_command(unknown)),
    }
    Ok(String::new())
}

fn run_on_predictor(
    predictor: &mut Predictor,
    Command(name, index, id): &Command,
    text: &str,
) -> Result<String, Failure> {
    let key = index.map_or_else(|| CallKey::from(id), CallKey::from);
    match name.as_str() {
        "start" => return verdict(predictor.start(key, text)),
        "setName" => return verdict(predictor.set_name(key, text)),
        "push" => return verdict(predictor.push(key, text)),
        "pushSoFar" => return verdict(predictor.push_so_far(key, text)),
        "finish" => ended(predictor.finish(key))?,
        "finishWith" => ended(predictor.finish_with(key, text))?,
        "end" => {
            let ended = predictor.end(serde_json::from_str::<Option<String>>(text)?.as_deref());
            let keys =
                ended.iter().map(|(key, _)| key.as_id().map_or_else(|| json!(key.as_index()), Value::from));
            return Ok(keys.collect::<Value>().to_string());
        }
        "reject" => _ = predictor.reject(key)?,
        "abandonAll" => _ = predictor.abandon_all(),
        "setBase" => _ = predictor.set_base(&text.parse()?)?,
        "setMapping" => {
            let mapping = Mapping::from_json(text)?;
            *predictor = std::mem::take(predictor).with_mapping(mapping);
        }
        "call" => {
            let record = predictor.call(key).map(|call| {
                let text = call.arguments().map_or_else(|| call.raw_arguments().to_owned(), |value| value.to_string());
                let issues: Value = call.issues().iter().map(issue_record).collect();
                json!({"name": call.name().unwrap_or_default(), "status": call.status(), "text": text, "issues": issues})
            });
            return Ok(json!(record).to_string());
        }
        unknown => return Err(unknown_command(unknown)),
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

fn unknown_command(name: &str) -> Failure {
    <serde_json::Error as serde::de::Error>::unknown_variant(name, &[]).into()
}

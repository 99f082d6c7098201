//! Whatever happens to a state and whenever a client is updated, its patches give that state.
//!
//! A scenario is drawn from raw bytes, so that proptest and the fuzzer share it.

use std::collections::BTreeMap;

use jsofar::testing::wire::{self, End};
use jsofar::{
    AgUi, CallStatus, Dialect, Document, DuplicateKeys, Mapping, Options, Patcher, Predictor, Reader, State,
};
use serde_json::{Value, json};

use super::client::{Client, apply_patch};

/// So few that calls, rules and the base often meet in one key.
const TOOLS: [&str; 2] = ["a", "b"];
const KEYS: [&str; 12] =
    ["a", "a", "a", "a", "b", "b", "b", "", "/~", "__proto__", "constructor", "prototype"];
const POINTERS: [&str; 6] = ["", "", "/a", "/b", "/a/a", "/a/0"];
const CALLS: usize = 3;
const MOST_MOVES: usize = 80;

pub fn patches_give_the_state(input: &[u8]) {
    follow_a_predictor(&mut Dice(input));
    follow_a_reader(&mut Dice(input));
}

fn follow_a_predictor(dice: &mut Dice<'_>) {
    let mut clients = Clients::new(dice);
    let mut predictor = Predictor::with_options(clients.options()).with_mapping(dice.mapping());
    predictor.set_base(&dice.base()).unwrap();
    let mut unsent: [String; CALLS] = Default::default();
    for _ in 0..MOST_MOVES.min(dice.0.len()) {
        let call = dice.below(CALLS);
        let is_open = predictor.call(call).is_some_and(|call| call.status() == CallStatus::Streaming);
        // A refusal is one more thing that happens to the state, so no error ends the scenario.
        match dice.below(24) {
            0 => drop(predictor.reject(call)),
            1 => drop(predictor.set_base(&dice.base())),
            2 => drop(predictor.set_base_key(dice.pick(&KEYS), dice.one_in(2).then(|| dice.base()).as_ref())),
            _ if !is_open => {
                unsent[call] = dice.arguments();
                drop(predictor.start(call, (!dice.one_in(8)).then(|| dice.pick(&TOOLS))));
            }
            3 => drop(predictor.push_parsed(call, &dice.arguments())),
            4 => drop(predictor.finish(call)),
            5 => {
                drop(predictor.push_so_far(call, &dice.arguments()));
                drop(predictor.finish(call));
            }
            6 => drop(predictor.set_name(call, dice.pick(&TOOLS))),
            7 => {
                unsent[call] = dice.arguments();
                drop(predictor.push_so_far(call, &dice.piece_of(&mut unsent[call])));
            }
            _ if unsent[call].is_empty() => drop(predictor.finish(call)),
            _ => drop(predictor.push(call, &dice.piece_of(&mut unsent[call]))),
        }
        clients.sometimes_update(dice, predictor.state(), None);
    }
    predictor.end(dice.one_in(2).then_some("stop"));
    clients.update(predictor.state(), None, false);
}

/// A run of two responses, of which the second starts from the state that the first left.
fn follow_a_reader(dice: &mut Dice<'_>) {
    let mut clients = Clients::new(dice);
    let (mapping, mut base) = (dice.mapping(), dice.base());
    for _ in 0..2 {
        let dialect = dice.pick(&[Dialect::OpenAiChat, Dialect::OpenAiResponses, Dialect::Anthropic]);
        let mut reader = Reader::with_options(clients.options())
            .with_dialect(dialect)
            .with_mapping(mapping.clone())
            .with_early_release(dice.one_in(2));
        reader.set_base(&base).unwrap();
        let mut unsent: Vec<String> = Vec::new();
        for _ in 0..dice.below(MOST_MOVES / 2) {
            let call = if dice.one_in(4) { dice.below(CALLS) } else { unsent.len().saturating_sub(1) };
            let event = match (dice.below(12), unsent.get_mut(call)) {
                (0, _) => {
                    let id = reader.turn().calls().nth(call).map(|call| call.id().to_owned());
                    drop(id.map(|id| reader.decline(&id, "no")));
                    None
                }
                (1, _) | (_, None) => {
                    unsent.push(dice.arguments());
                    Some(wire::start(dialect, unsent.len() as i64 - 1, dice.pick(&TOOLS)))
                }
                (_, Some(text)) if text.is_empty() => Some(wire::stop(dialect, call as i64)),
                (_, Some(text)) => Some(wire::delta(dialect, call as i64, &dice.piece_of(text))),
            };
            if let Some(event) = event {
                drop(reader.push_event(&wire::payload(&event)));
            }
            clients.sometimes_update(dice, reader.state(), Some(&reader));
        }
        for event in wire::ending(
            dialect,
            dice.pick(&[End::Clean, End::Clean, End::TokenLimit, End::Error, End::Dropped]),
        ) {
            drop(reader.push_event(&wire::payload(&event)));
            clients.sometimes_update(dice, reader.state(), Some(&reader));
        }
        let ids: Vec<String> = reader.finish().calls().map(|call| call.id().to_owned()).collect();
        for id in ids {
            clients.sometimes_update(dice, reader.state(), Some(&reader));
            if dice.one_in(3) {
                drop(reader.decline(&id, "not now"));
            }
        }
        clients.update(reader.state(), Some(&reader), false);
        base = reader.state().to_document();
    }
}

/// The encoders, each with the client at its other end.
struct Clients {
    patcher: Patcher,
    patched: Value,
    /// The open paths under each key's pointer, as the patcher's progress told them.
    open_paths: BTreeMap<String, Vec<String>>,
    agui: AgUi,
    stock: Client,
    appending: Client,
    appends: bool,
    sends_progress: bool,
    hides_paths: bool,
    repeats_keys: bool,
}

impl Clients {
    fn new(dice: &mut Dice<'_>) -> Self {
        let [appends, sends_progress, hides_paths, repeats_keys] = [3, 2, 4, 2].map(|odds| dice.one_in(odds));
        let whole = hides_paths.then(|| dice.pick(&["/a", "/*/a", "/*/*", "/a/*/*"]));
        let [mut stock, mut appending] = [(); 2].map(|()| Client::default());
        (stock.state, appending.state, appending.knows_append) = (json!({}), json!({}), true);
        Self {
            patcher: Patcher::new()
                .with_append(appends)
                .with_progress(sends_progress)
                .with_whole_paths(whole),
            patched: json!({}),
            open_paths: BTreeMap::new(),
            agui: AgUi::new("t", "r")
                .with_append(appends)
                .with_progress(sends_progress)
                .with_whole_paths(whole),
            stock,
            appending,
            appends,
            sends_progress,
            hides_paths,
            repeats_keys,
        }
    }

    fn options(&self) -> Options {
        if self.repeats_keys { Options::new().duplicate_keys(DuplicateKeys::Last) } else { Options::new() }
    }

    fn sometimes_update(&mut self, dice: &mut Dice<'_>, state: State<'_>, reader: Option<&Reader>) {
        match dice.below(16) {
            0..7 => self.update(state, reader, false),
            7..9 => self.update(state, reader, true),
            9 => self.reconnect(state),
            _ => {}
        }
    }

    fn reconnect(&mut self, state: State<'_>) {
        self.patched = self.patcher.snapshot(state).value().to_value();
        self.open_paths.clear();
        for path in state.open_paths() {
            let key = path.split('/').nth(1).unwrap();
            self.open_paths.entry(format!("/{key}")).or_default().push(path);
        }
    }

    fn update(&mut self, state: State<'_>, reader: Option<&Reader>, flush: bool) {
        for op in if flush { self.patcher.flush(state) } else { self.patcher.update(state) } {
            let value = json!(op);
            let path = value["path"].as_str().unwrap();
            if value["op"] == "progress" {
                let open = serde_json::from_value(value["value"]["open"].clone()).unwrap();
                self.open_paths.insert(path.to_owned(), open);
                continue;
            } else if path.is_empty() {
                self.open_paths.clear();
            }
            apply_patch(&mut self.patched, &json!([value]));
        }
        let events = match (reader, flush) {
            (Some(reader), false) => self.agui.update(reader),
            (Some(reader), true) => self.agui.flush(reader),
            (None, false) => self.agui.update_state(state),
            (None, true) => self.agui.flush_state(state),
        };
        for client in [&mut self.stock, &mut self.appending] {
            events
                .iter()
                .for_each(|event| client.receive_state(&serde_json::from_str(&event.to_string()).unwrap()));
        }

        let has_all = flush && !self.hides_paths;
        self.compare("Patcher", &self.patched, state, has_all);
        self.compare("AgUi", &self.stock.state, state, has_all && !self.appends);
        self.compare("AgUi with appends", &self.appending.state, state, has_all);
        if has_all && self.sends_progress {
            let mut open = state.open_paths();
            let mut told: Vec<String> = self.open_paths.values().flatten().cloned().collect();
            open.sort();
            told.sort();
            assert_eq!(told, open);
        }
    }

    /// Only a value that is still open may lag, and then it is a prefix.
    fn compare(&self, encoder: &str, client: &Value, state: State<'_>, has_all: bool) {
        for key in client.as_object().unwrap().keys() {
            assert!(state.get(key).is_some(), "{encoder} left {key:?} in {client}, for {state}");
        }
        for (key, value) in state.entries() {
            let (held, whole) = (client.get(key), value.to_value());
            let agrees = if has_all || value.is_complete() {
                held == Some(&whole)
            } else {
                self.hides_paths
                    || self.repeats_keys
                    || held.is_some_and(|held| jsofar::check_prefix(held, &whole).is_ok())
            };
            assert!(agrees, "{encoder} gave {client}, for {state}, which differs in {key:?}");
        }
    }
}

/// Choices, read from bytes. Once those run out, each is the first.
struct Dice<'a>(&'a [u8]);

impl Dice<'_> {
    fn below(&mut self, bound: usize) -> usize {
        self.0.split_off_first().map_or(0, |&byte| usize::from(byte) % bound)
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == odds - 1
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn mapping(&mut self) -> Mapping {
        let mapping = (0..self.below(5)).fold(Mapping::new(), |mapping, _| {
            mapping.pointer(self.pick(&KEYS), self.pick(&TOOLS), self.pick(&POINTERS))
        });
        if self.one_in(10) { mapping.per_call() } else { mapping }
    }

    fn base(&mut self) -> Document {
        Document::try_from(&serde_json::from_str::<Value>(&self.object(2)).unwrap()).unwrap()
    }

    fn arguments(&mut self) -> String {
        match self.below(12) {
            9 => self.pick(&["", "null", "[1]", "\"x\""]).to_owned(),
            10 => format!("{}]", self.object(2)),
            11 => self.object(2).replacen('}', "!", 1),
            _ => self.object(3),
        }
    }

    fn object(&mut self, depth: usize) -> String {
        let members: Vec<String> = (0..self.pick(&[1, 1, 2, 2, 3, 0]))
            .map(|_| format!("\"{}\":{}", self.pick(&KEYS), self.value(depth)))
            .collect();
        format!("{{{}}}", members.join(","))
    }

    /// Long strings are paced, and many values under a long key use up the patcher's credit.
    fn value(&mut self, depth: usize) -> String {
        match self.below(if depth == 0 { 6 } else { 13 }) {
            0..4 => self.pick(&["1", "true", "null", "\"\"", "\"xé\\n\"", "{}", "[]"]).to_owned(),
            4..6 => format!("\"{}\"", "word ".repeat(self.below(120))),
            6..10 => self.object(depth - 1),
            10..12 => {
                let elements: Vec<String> = (0..self.below(3) + 1).map(|_| self.value(depth - 1)).collect();
                format!("[{}]", elements.join(","))
            }
            _ => format!("{{\"{}\":[{}0]}}", "k".repeat(4000), "7,".repeat(self.below(256))),
        }
    }

    /// Takes a delta from the front of a text.
    fn piece_of(&mut self, text: &mut String) -> String {
        let size = match self.below(8) {
            0..3 => self.below(8) + 1,
            3..6 => text.len() * (self.below(8) + 1) / 8,
            6 => text.len().saturating_sub(self.below(256)),
            _ => text.len(),
        };
        let end = (size..text.len()).find(|&end| text.is_char_boundary(end)).unwrap_or(text.len());
        text.drain(..end).collect()
    }
}

//! A framework's stream of several runs, whose state outlasts each of them.

use jsofar::CallStatus::{self, Ready, Refused};
use jsofar::Dialect::{self, AgUi, AiSdk};
use jsofar::{KeyStatus, Options, Reader, Runs};
use serde_json::{Value, json};

use crate::support::wire::*;

fn runs(dialect: Dialect) -> Runs {
    Runs::new(Reader::new().with_dialect(dialect))
}

/// The state after these events.
fn push(runs: &mut Runs, events: &[Vec<Value>]) -> Value {
    events.concat().iter().for_each(|event| runs.push_event(&payload(event)));
    runs.reader().state().to_value()
}

fn ended(runs: &mut Runs) -> Vec<(usize, CallStatus)> {
    runs.ended().iter().map(|call| (call.step(), call.status())).collect()
}

fn begin(dialect: Dialect) -> Vec<Value> {
    vec![opening(dialect, "r")]
}

fn snapshot(state: Value) -> Vec<Value> {
    vec![json!({"type": "STATE_SNAPSHOT", "snapshot": state})]
}

#[test]
fn the_state_outlasts_a_run_and_each_call_ends_once() {
    for dialect in [AgUi, AiSdk] {
        let (mut runs, first) = (runs(dialect), json!({"f": {"text": "ab"}}));
        assert_eq!(push(&mut runs, &[begin(dialect), text_call(dialect, 0, "f")]), first);
        assert_eq!(ended(&mut runs), []);
        push(&mut runs, &[ending(dialect, End::Clean)]);
        assert_eq!((ended(&mut runs), ended(&mut runs)), (vec![(0, Ready)], vec![]));

        let cut = [begin(dialect), open_call(dialect, 0, "f", &[r#"{"text":"x"#])];
        assert_eq!(push(&mut runs, &cut), json!({"f": {"text": "x"}}));
        assert_eq!(push(&mut runs, &[ending(dialect, End::Error)]), first);
        assert_eq!(ended(&mut runs), [(0, Refused)]);

        push(&mut runs, &cut);
        assert_eq!(push(&mut runs, &[begin(dialect)]), first, "a new run ends the one before");
        assert_eq!(ended(&mut runs), [(0, Refused)]);

        push(&mut runs, &cut[1..]);
        runs.end();
        assert_eq!((ended(&mut runs), runs.reader().state().to_value()), (vec![(0, Refused)], first));
    }
}

#[test]
fn a_snapshot_lies_under_a_growing_call_and_replaces_a_written_one() {
    let mapping = json!([{"state_key": "doc", "tool": "f", "tool_argument": "text"}]);
    let mapping = vec![json!({"type": "CUSTOM", "name": "PredictState", "value": mapping})];
    let (mut runs, call) = (runs(AgUi), text_call(AgUi, 0, "f"));
    assert_eq!(push(&mut runs, &[begin(AgUi), mapping, call[..3].to_vec()]), json!({"doc": "a"}));
    assert_eq!(push(&mut runs, &[snapshot(json!({"doc": "old", "n": 1}))]), json!({"doc": "a", "n": 1}));
    assert_eq!(push(&mut runs, &[call[3..].to_vec()]), json!({"doc": "ab", "n": 1}));
    let saved = json!({"doc": "saved"});
    assert_eq!(push(&mut runs, &[snapshot(saved.clone())]), saved);
    assert_eq!(push(&mut runs, &[ending(AgUi, End::Clean)]), saved);
    assert_eq!(ended(&mut runs), [(0, Ready)]);

    assert_eq!(push(&mut runs, &[begin(AgUi), call]), json!({"doc": "ab"}), "the mapping outlasts its run");
    runs.set_base(&r#"{"doc": "edited"}"#.parse().unwrap()).unwrap();
    assert_eq!(push(&mut runs, &[ending(AgUi, End::Clean)]), json!({"doc": "edited"}));
}

#[test]
fn a_pending_call_ends_when_it_is_validated() {
    let mut runs = Runs::new(Reader::new().with_dialect(AgUi).with_pending(["f"]));
    for _ in 0..2 {
        push(&mut runs, &[begin(AgUi), text_call(AgUi, 0, "f"), ending(AgUi, End::Clean)]);
        assert_eq!(
            (ended(&mut runs), runs.reader().state().status("f")),
            (vec![], Some(KeyStatus::Predicted))
        );
        let ticket = runs.reader_mut().next_pending().unwrap();
        assert!(runs.reader_mut().validate(ticket, []));
        assert_eq!(
            (ended(&mut runs), runs.reader().state().status("f")),
            (vec![(0, Ready)], Some(KeyStatus::Committed))
        );
    }
}

#[test]
fn a_run_past_a_limit_harms_no_later_run() {
    let mut runs = Runs::new(Reader::with_options(Options::new().max_calls(1)).with_dialect(AgUi));
    let too_many = [begin(AgUi), text_call(AgUi, 0, "f"), text_call(AgUi, 1, "g"), ending(AgUi, End::Clean)];
    assert!(push(&mut runs, &too_many).get("g").is_none());
    runs.ended();
    let state = push(&mut runs, &[begin(AgUi), text_call(AgUi, 0, "h"), ending(AgUi, End::Clean)]);
    assert_eq!((ended(&mut runs), &state["h"]), (vec![(0, Ready)], &json!({"text": "ab"})));
}

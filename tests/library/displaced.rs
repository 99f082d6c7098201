//! A call that a later call of its tool displaces.

use jsofar::{KeyStatus, Mapping, Options, Predictor};
use proptest::prelude::*;
use serde_json::{Map, Value, json};

use crate::support::generate::seeded;

#[test]
fn a_displaced_call_goes_on_growing_under_its_own_key_and_returns_after_a_rollback() {
    let mut predictor = Predictor::new();
    predictor.start("a", "note").unwrap();
    predictor.push("a", r#"{"text": "fir"#).unwrap();
    predictor.start("b", "note").unwrap();
    let update = predictor.push("a", "st").unwrap();
    assert_eq!(update.keys().map(|key| key.key()).collect::<Vec<_>>(), ["note:a"]);
    assert_eq!(update.state().to_value(), json!({"note": {}, "note:a": {"text": "first"}}));
    assert_eq!(update.state().open_paths(), ["/note", "/note:a", "/note:a/text"]);

    predictor.push("a", r#""}"#).unwrap();
    predictor.finish("a").unwrap();
    assert_eq!(predictor.state().status("note:a"), Some(KeyStatus::Committed));
    predictor.end(None);
    assert_eq!(predictor.state().to_value(), json!({"note": {"text": "first"}}));
}

#[test]
fn a_mapping_keeps_its_one_key_and_a_long_lived_predictor_its_limit() {
    let keys_after_many = |mut predictor: Predictor| {
        for key in 0..10 {
            predictor.start(key, "note").unwrap();
            predictor.finish(key).unwrap();
        }
        predictor.state().entries().map(|(key, _)| key.to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(keys_after_many(Predictor::new().with_mapping(Mapping::new().all("note", "note"))), ["note"]);
    assert_eq!(
        keys_after_many(Predictor::with_options(Options::new().max_calls(3))),
        ["note", "note:7", "note:8"]
    );
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn every_call_that_stands_is_in_the_state_once(moves in prop::collection::vec((0..5usize, 0..5u8), 0..30)) {
        let (mut predictor, mut is_malformed) = (Predictor::new(), [false; 5]);
        for key in 0..5 {
            predictor.start(key, None).unwrap();
            predictor.push(key, &format!(r#"{{"n": {key}}}"#)).unwrap();
        }
        for (key, change) in moves {
            match change {
                0 => drop(predictor.set_name(key, ["f", "g"][key / 4])),
                1 => drop(predictor.finish(key)),
                2 => drop(predictor.reject(key)),
                3 => is_malformed[key] |= predictor.push(key, "x").is_err_and(|error| matches!(error, jsofar::PredictError::Refused(_))),
                _ => is_malformed[key] &= predictor.push_so_far(key, &format!(r#"{{"n":{key}}}"#)).is_err(),
            }
            let mut expected = Map::new();
            for key in (0..5).rev().filter(|&key| !is_malformed[key]) {
                let call = predictor.call(key).unwrap();
                if !call.name().is_empty() && call.issues().is_empty() {
                    let own = format!("{}:{key}", call.name());
                    expected.insert(if expected.contains_key(call.name()) { own } else { call.name().to_owned() }, json!({"n": key}));
                }
            }
            prop_assert_eq!(predictor.state().to_value(), Value::Object(expected));
        }
    }
}

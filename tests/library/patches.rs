use jsofar::{DuplicateKeys, Mapping, Options, Patcher, Predictor, check_prefix};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::client::apply_patch;
use crate::support::generate::{damaged_text, seeded};
use crate::support::patch_promises::patches_give_the_state;

/// Streams one call, and returns each patch with the bytes read when it was sent.
fn patches(text: &str, size: usize) -> Vec<(usize, Value)> {
    let (mut predictor, mut patcher, mut state, mut sent) =
        (Predictor::new(), Patcher::new(), json!({}), Vec::new());
    predictor.start(0, "f").unwrap();
    for piece in text.chars().collect::<Vec<_>>().chunks(size) {
        predictor.push(0, &String::from_iter(piece)).unwrap();
        let ops = patcher.update(predictor.state());
        if !ops.is_empty() {
            apply_patch(&mut state, &json!(ops));
            sent.push((predictor.call(0).unwrap().raw_arguments().len(), json!(ops)));
        }
    }
    assert_eq!(state, predictor.state().to_value(), "all is sent once it is complete");
    sent
}

#[test]
fn the_wire_stays_within_thirty_times_the_text_on_any_shape() {
    let long = "word ".repeat(8000);
    for value in [
        json!({"text": long}),
        json!({"notes": vec![&long[..100]; 400]}),
        json!({"notes": vec![&long[..1000]; 40]}),
        json!({"digits": vec![7; 25_000]}),
        json!({"document": {"sections": [{"paragraph_tokens": vec!["word"; 8000]}]}}),
        json!({"k".repeat(2000): (0..9000).collect::<Vec<_>>()}),
        json!({"__proto__": {"text": long}}),
        json!({"constructor": {"prototype": vec!["item"; 5000]}}),
    ] {
        for size in [1, 4] {
            let text = value.to_string();
            let sent = patches(&text, size);
            let bytes: usize = sent
                .iter()
                .map(|(_, ops)| ops.to_string().len() + r#"data: {"type":"STATE_DELTA","delta":}.."#.len())
                .sum();
            assert!(
                bytes <= 30 * text.len() && sent.len() >= 100,
                "{} patches, {}x for {text:.40}",
                sent.len(),
                bytes / text.len()
            );
        }
    }
}

#[test]
fn short_strings_go_at_once_and_long_ones_lag_by_a_twentieth() {
    let sent = patches(&json!({"a": "x".repeat(5000)}).to_string(), 1);
    let gaps: Vec<_> = sent.windows(2).skip(1).map(|pair| (pair[0].0, pair[1].0 - pair[0].0)).collect();
    assert!(gaps.iter().all(|&(at, gap)| gap <= if at < 128 { 1 } else { at / 19 + 1 }), "{gaps:?}");
    assert!(sent.len() < 220);
}

#[test]
fn new_values_go_at_once_while_many_strings_are_held_back() {
    let record = |n: usize| json!({"n": n, "note": "word ".repeat(20)});
    let text = json!({"records": (0..400).map(record).collect::<Vec<_>>()}).to_string();
    let numbers =
        patches(&text, 1).into_iter().filter(|(_, ops)| ops[0]["path"].as_str().unwrap().ends_with("/n"));
    assert!(numbers.map(|(read, _)| read).eq(text.match_indices(",\"note").map(|(at, _)| at + 1)));
}

#[test]
fn what_follows_a_paced_array_goes_at_once() {
    let text = json!({"digits": vec![7; 20_000], "ok": true, "z": "x".repeat(200)}).to_string();
    let read: Vec<usize> = patches(&text, 1).into_iter().map(|(read, _)| read).collect();
    assert!(
        read.len() < 15_000
            && ["]", "true"].iter().all(|part| read.contains(&(text.find(part).unwrap() + 1)))
    );
}

#[test]
fn a_string_goes_when_it_completes_however_often_it_was_flushed() {
    let (mut predictor, mut patcher) = (Predictor::new(), Patcher::new());
    predictor.start(0, "f").unwrap();
    predictor.push(0, &format!(r#"{{"a": "{}"#, "x\\n".repeat(70_000))).unwrap();
    drop(patcher.snapshot(predictor.state()));
    for _ in 0..5 {
        predictor.push(0, "y").unwrap();
        assert_eq!(patcher.flush(predictor.state()).len(), 1);
    }
    for (delta, path) in [("y\", ", "/f/a"), ("\"b\": t", "/f/b")] {
        predictor.push(0, delta).unwrap();
        assert!(patcher.update(predictor.state()).iter().map(|op| json!(op)["path"].take()).eq([path]));
    }
}

#[test]
fn a_flush_sends_what_was_held_and_a_snapshot_starts_a_late_client() {
    let (mut predictor, mut patcher, mut late) = (Predictor::new(), Patcher::new(), Patcher::new());
    predictor.start(0, "f").unwrap();
    predictor.push(0, &format!(r#"{{"n": 1.50, "a": "{}"#, "x".repeat(1000))).unwrap();
    let first = patcher.update(predictor.state());
    assert!(first[0].to_string().starts_with(r#"{"op":"add","path":"/f","value":{"n":1.50,"a":"xx"#));
    predictor.push(0, "y").unwrap();
    assert!(patcher.update(predictor.state()).is_empty());
    assert_eq!(late.snapshot(predictor.state()).to_string(), predictor.state().to_string());
    assert_eq!((patcher.flush(predictor.state()).len(), late.flush(predictor.state()).len()), (1, 0));
    assert!(patcher.flush(predictor.state()).is_empty());
    predictor.reject(0).unwrap();
    assert_eq!(late.update(predictor.state())[0].to_string(), r#"{"op":"remove","path":"/f"}"#);
    assert_eq!(
        patcher.update(Predictor::new().state())[0].to_string(),
        r#"{"op":"replace","path":"","value":{}}"#
    );
}

#[test]
fn a_call_that_is_refused_before_its_arguments_gives_the_base_back() {
    let base = json!({"plan": {"title": "old"}});
    let (mut predictor, mut patcher, mut state) = (Predictor::new(), Patcher::new(), json!({}));
    predictor.set_base(&(&base).try_into().unwrap()).unwrap();
    predictor.start(0, "plan").unwrap();
    apply_patch(&mut state, &json!(patcher.update(predictor.state())));
    assert_eq!(state, json!({"plan": {}}));

    let update = predictor.reject(0).unwrap();
    assert_eq!(update.keys().next().unwrap().changes().next().unwrap().op(), "restart");
    let patch = json!(patcher.update(predictor.state()));
    assert_eq!(patch, json!([{"op": "add", "path": "/plan", "value": {"title": "old"}}]));
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_base_mapping_calls_ending_and_updates_give_the_state(input in prop::collection::vec(any::<u8>(), 0..800)) {
        patches_give_the_state(&input);
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn patches_always_apply_and_end_in_the_state(
        documents in prop::collection::vec(damaged_text(), 3),
        moves in prop::collection::vec((0..3usize, 0..30usize, 0..6u8), 0..150),
        append: bool,
        odd_key: bool,
    ) {
        let spell = |document: &Vec<u8>| {
            let text = String::from_utf8_lossy(document).replace("\"a\"", "\"__proto__\"").replace("\"b\"", "\"prototype\"");
            format!(r#"{{"constructor": {text}, "long": "{}"}}"#, "z".repeat(300)).chars().collect()
        };
        let mut texts: Vec<Vec<char>> = documents.iter().map(spell).collect();
        let mapping = Mapping::new().all("a/~", "f").argument("constructor", "f", "constructor").all(if odd_key { "__proto__" } else { "" }, "g");
        let mut predictor = Predictor::with_options(Options::new().duplicate_keys(DuplicateKeys::Last)).with_mapping(mapping);
        predictor.set_base(&r#"{"a/~": 1, "other": 2}"#.parse().unwrap()).unwrap();
        let (mut patcher, mut state) = (Patcher::new().with_append(append), json!({}));
        (0..3usize).for_each(|call| drop(predictor.start(call, ["f", "g", "f"][call])));
        for (call, size, action) in moves {
            let size = size.min(texts[call].len());
            let _ = if size == 0 { predictor.finish(call).map(drop) } else { predictor.push(call, &String::from_iter(texts[call].drain(..size))).map(drop) };
            match action {
                0 => {
                    apply_patch(&mut state, &json!(patcher.flush(predictor.state())));
                    prop_assert_eq!(&state, &predictor.state().to_document().value().to_value());
                }
                1 => {}
                _ => apply_patch(&mut state, &json!(patcher.update(predictor.state()))),
            }
        }
        predictor.end(Some("stop"));
        apply_patch(&mut state, &json!(patcher.update(predictor.state())));
        prop_assert!(check_prefix(&state, &predictor.state().to_value()).is_ok() && state == predictor.state().to_value());
    }
}

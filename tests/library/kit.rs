use jsofar::Reader;
use jsofar::testing::{Checker, Fault, Promise, Quirk, Streams, json_texts};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use serde_json::{Value, json};

use crate::support::generate::seeded;
use crate::support::stream_promises::{a_clone_goes_on_alike, has_its_true_result};

fn first_break(mut checker: Checker, steps: &[(&str, Value)]) -> (Promise, usize, String) {
    let broken = steps.iter().try_for_each(|(delta, value)| checker.see(delta, Some(value)));
    let broken = broken.and_then(|()| checker.finish(steps.last().map(|(_, value)| value))).unwrap_err();
    (broken.promise(), broken.delta(), broken.pointer().to_owned())
}

#[test]
fn the_checker_names_the_promise_the_delta_and_the_path() {
    let check = |steps: &[(&str, Value)]| first_break(Checker::new(), steps);
    let at = |promise, delta, pointer: &str| (promise, delta, pointer.to_owned());
    assert_eq!(
        check(&[("", json!({"a": [null]})), ("", json!({"a": [1]}))]),
        at(Promise::NothingIsTakenBack, 1, "/a/0")
    );
    let both = [("", json!([{"a": "x", "b": "x"}])), ("", json!([{"a": "xy", "b": "xy"}]))];
    assert_eq!(check(&both), at(Promise::OneValueGrowsAtATime, 1, "/0/b"));
    let late = [("", json!({"z": "x"})), ("", json!({"z": "x", "b": ""})), ("", json!({"z": "xy", "b": ""}))];
    assert_eq!(check(&late), at(Promise::OneValueGrowsAtATime, 2, "/z"));
    assert_eq!(check(&[("[\"cut", json!(["cut"]))]), at(Promise::FinishingNeverRepairs, 1, ""));
    assert_eq!(check(&[("[1, 2]", json!([1]))]).0, Promise::FinishingNeverRepairs);
    let eager = Checker::new().with_everything_certain(true);
    assert_eq!(
        first_break(eager, &[("{\"a\": \"x", json!({}))]),
        at(Promise::EverythingCertainIsShown, 0, "/a")
    );
}

#[test]
fn every_quirk_and_fault_comes_up() {
    let mut runner = proptest::test_runner::TestRunner::new(seeded(1));
    let mut draw = |streams: Streams| -> Vec<_> {
        (0..200).map(|_| streams.strategy().new_tree(&mut runner).unwrap().current()).collect()
    };
    let (odd, faulty) =
        (draw(Streams::new().with_quirks(Quirk::ALL)), draw(Streams::new().with_faults(Fault::ALL)));
    assert!(Quirk::ALL.iter().all(|quirk| odd.iter().any(|stream| stream.quirks().contains(quirk))));
    assert!(Fault::ALL.iter().all(|&fault| faulty.iter().any(|stream| stream.fault() == Some(fault))));
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn our_parser_passes_the_checker(json in json_texts()) {
        let (mut parser, mut checker) = (jsofar::Parser::new(), Checker::new().with_everything_certain(true));
        for chunk in json.chunks() {
            parser.push_bytes(chunk)?;
            checker.see(chunk, parser.value().map(|value| value.to_value()).as_ref())?;
        }
        prop_assert_eq!(json.deltas().concat(), json.text());
        prop_assert_eq!(parser.finish()?.to_value(), json.value());
        checker.finish(Some(&json.value()))?;
    }

    #[test]
    fn generated_streams_have_their_true_results(
        stream in prop_oneof![Just(&[][..]), Just(Fault::ALL)].prop_flat_map(|faults| Streams::new().with_quirks(Quirk::ALL).with_faults(faults).strategy()),
    ) {
        let (mut by_bytes, mut by_events) = (Reader::new(), Reader::new());
        stream.chunks().into_iter().try_for_each(|chunk| by_bytes.push(chunk))?;
        stream.events().iter().try_for_each(|event| by_events.push_event(event))?;
        has_its_true_result(&stream, &mut by_bytes);
        has_its_true_result(&stream, &mut by_events);
        let body = stream.chunks().concat();
        for (early, fifths) in [(false, 2), (false, 3), (true, 3), (true, 4)] {
            a_clone_goes_on_alike(Reader::new().with_early_release(early), &body, body.len() * fifths / 5);
        }
    }
}

#[test]
fn a_failing_text_shrinks_to_a_short_one() {
    let mut runner = proptest::test_runner::TestRunner::new(proptest::test_runner::Config {
        max_shrink_iters: 1024,
        ..seeded(256)
    });
    let outcome = runner.run(&json_texts(), |json| {
        prop_assert!(!json.text().contains("true"));
        Ok(())
    });
    let Err(proptest::test_runner::TestError::Fail(_, json)) = outcome else { panic!("no text had a true") };
    assert!(json.text().len() < 60, "{json:?}");
}

proptest! {
    #![proptest_config(seeded(300))]

    /// Any event may be the first that a reader sees. Errors look alike in all dialects.
    #[test]
    fn no_event_is_detected_as_another_dialects(stream in Streams::new().with_faults(&[]).strategy()) {
        for event in stream.events() {
            let mut reader = Reader::new();
            reader.push_event(&event).unwrap();
            prop_assert!(reader.turn().dialect().is_none_or(|found| found == stream.dialect()), "{event}");
        }
        let mut reader = Reader::new();
        reader.push(stream.body()).unwrap();
        prop_assert_eq!(reader.finish().dialect(), Some(stream.dialect()));
    }
}

use jsofar::CallStatus::{Pending, Ready, Refused, Streaming};
use jsofar::Dialect::{Anthropic, OpenAiResponses};
use jsofar::testing::{Quirk, Streams};
use jsofar::{Code, Issue, Reader, TurnEvents};
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};

use crate::support::generate::seeded;
use crate::support::stream_promises::{events_rebuild_the_steps, has_its_true_result};
use crate::support::wire::*;

fn said(id: &str, text: &str) -> String {
    format!(
        "{}data: {}\n\n",
        if id.is_empty() { String::new() } else { format!("id: {id}\n") },
        chat(json!({"content": text}))
    )
}

fn resumed(first: &[(&str, &str)], second: &[(&str, &str)]) -> Option<(String, Vec<Code>)> {
    let mut reader = Reader::new();
    first.iter().for_each(|(id, text)| reader.push(said(id, text)).unwrap());
    reader.resume()?;
    second.iter().for_each(|(id, text)| reader.push(said(id, text)).unwrap());
    reader.push(sse(&[chat_finish("stop")])).unwrap();
    Some((reader.finish().text().to_string(), codes(reader.turn().issues())))
}

#[test]
fn a_stream_without_a_place_to_resume_from_is_not_spliced() {
    assert_eq!(resumed(&[("", "a")], &[]), None);
    assert_eq!(resumed(&[("same", "a"), ("same", "a")], &[]), None);
    assert_eq!(resumed(&[], &[("", "a")]), Some(("a".into(), vec![])));
}

#[test]
fn events_without_an_id_are_known_by_the_one_before() {
    assert_eq!(
        resumed(&[("1", "a"), ("", "b")], &[("", "b"), ("", "b"), ("2", "c")]),
        Some(("abbc".into(), vec![]))
    );
    assert_eq!(resumed(&[("", "a"), ("1", "b")], &[("", "a"), ("1", "b")]).unwrap().1, [Code::ProviderError]);
}

#[test]
fn another_response_under_the_same_ids_or_numbers_is_an_error() {
    assert_eq!(
        resumed(&[("1", "a")], &[("1", "x"), ("2", "y")]),
        Some(("a".into(), vec![Code::ProviderError]))
    );

    let created =
        |id| json!({"type": "response.created", "sequence_number": 0, "response": {"id": id}}).to_string();
    let mut reader = Reader::new();
    reader.push_event(&created("first")).unwrap();
    assert_eq!(reader.resume().unwrap().sequence_number(), Some(0));
    reader.push_event(&created("second")).unwrap();
    assert_eq!(codes(reader.turn().issues()), [Code::ProviderError]);
    assert_eq!(reader.resume(), None);
}

fn with_ids(events: &[Value]) -> Vec<String> {
    let frame = |(at, event)| format!("id: {at}\ndata: {}\n\n", payload(event));
    started(events).iter().enumerate().map(frame).collect()
}

/// A reader whose connection broke after the whole call `f` and within `g`, and the rest of the body.
fn broken(mut reader: Reader) -> (Reader, String) {
    let frames = with_ids(
        &[text_call(Anthropic, 0, "f"), text_call(Anthropic, 1, "g"), ending(Anthropic, End::Clean)].concat(),
    );
    reader.push(frames[..10].concat()).unwrap();
    reader.fail("reset");
    (reader, frames[10..].concat())
}

fn go_on(reader: &mut Reader, rest: &str) -> Vec<String> {
    assert_eq!(reader.resume().unwrap().last_event_id(), Some("9"));
    reader.push(rest).unwrap();
    outcomes(reader.finish())
}

const F: &str = r#"f {"text":"ab"}"#;
const G: &str = r#"g {"text":"ab"}"#;

#[test]
fn a_ready_call_stays_ready_and_a_cut_one_streams_again() {
    let (mut reader, rest) = broken(Reader::new());
    assert_eq!((statuses(&reader), reader.state().get("g").is_none()), (vec![Ready, Refused], true));
    reader.resume().unwrap();
    assert_eq!(statuses(&reader), [Ready, Streaming]);
    assert_eq!(reader.state().to_value(), json!({"f": {"text": "ab"}, "g": {"text": "a"}}));
    assert_eq!(go_on(&mut reader, &rest), [F, G]);
    assert!(reader.turn().issues().is_empty());
}

#[test]
fn finishing_cancelling_and_failing_again_are_final() {
    let ends: [fn(&mut Reader) -> &jsofar::Turn; 3] =
        [Reader::finish, Reader::cancel, |reader| reader.fail("again")];
    for (number, end) in ends.into_iter().enumerate() {
        let (failed, rest) = broken(Reader::new());
        let mut resumed = failed.clone();
        resumed.resume().unwrap();
        // Only a failure of the new connection can be resumed from.
        for mut reader in [Some(failed), (number < 2).then_some(resumed)].into_iter().flatten() {
            end(&mut reader);
            assert_eq!(reader.resume(), None, "{number}");
            reader.push(&rest).unwrap();
            reader.finish();
            assert_eq!(statuses(&reader), [Ready, Refused], "{number}");
        }
    }
}

#[test]
fn a_decline_or_a_rollback_during_the_break_holds() {
    for (id, expected, other) in
        [("id_f", ["f CALL_DECLINED", G], "g"), ("id_g", [F, "g CALL_DECLINED"], "f")]
    {
        let (mut reader, rest) = broken(Reader::new());
        reader.decline(id, "no").unwrap();
        assert_eq!(go_on(&mut reader, &rest), expected);
        assert_eq!(reader.state().to_value(), json!({other: {"text": "ab"}}));
    }
    let (mut reader, rest) = broken(Reader::new());
    reader.roll_back("id_f").unwrap();
    assert_eq!(go_on(&mut reader, &rest), [F, G]);
    assert_eq!(reader.state().to_value(), json!({"g": {"text": "ab"}}));
}

#[test]
fn a_validation_holds_and_is_asked_for_once() {
    for (passes, is_during_the_break) in [(true, true), (false, true), (true, false), (false, false)] {
        let (mut reader, rest) = broken(Reader::new().with_pending(["f"]));
        let ticket = reader.next_pending().unwrap();
        if !is_during_the_break {
            reader.resume().unwrap();
            assert_eq!(statuses(&reader), [Pending, Streaming]);
        }
        assert_eq!(
            reader.validate(ticket, (!passes).then(|| Issue::new(Code::SchemaViolation, "no"))),
            passes
        );
        assert_eq!(go_on(&mut reader, &rest), [if passes { F } else { "f SCHEMA_VIOLATION" }, G]);
        assert!(reader.next_pending().is_none() && reader.state().get("f").is_some() == passes);
    }
}

#[test]
fn a_ready_call_that_the_rest_contradicts_was_released_too_early() {
    let disowned = json!({"type": "message_delta", "delta": {"stop_reason": "refusal"}});
    let revised = json!({"type": "response.function_call_arguments.done", "output_index": 0, "arguments": r#"{"text":"abc"}"#});
    for (dialect, sequel) in [(Anthropic, disowned), (OpenAiResponses, revised)] {
        let frames = with_ids(&[text_call(dialect, 0, "f"), vec![start(dialect, 1, "g"), sequel]].concat());
        let mut reader = Reader::new();
        reader.push(frames[..frames.len() - 1].concat()).unwrap();
        assert_eq!(outcomes(reader.fail("reset"))[0], F);
        reader.resume().unwrap();
        reader.push(frames.concat()).unwrap();
        assert_eq!(outcomes(reader.finish())[0], "f RELEASED_TOO_EARLY", "{dialect}");
        assert!(reader.state().get("f").is_none());
    }
}

#[cfg(feature = "futures")]
#[test]
fn an_event_stream_that_broke_or_stopped_goes_on_over_another_body() {
    use futures_util::{FutureExt, StreamExt, stream};

    let events =
        [vec![text(Anthropic, "Hi", false)], text_call(Anthropic, 0, "f"), ending(Anthropic, End::Clean)];
    let frames = with_ids(&events.concat());
    let follow = |body: Vec<Result<String, &str>>, (reader, follower), told: &mut Vec<_>| {
        let mut events = jsofar::EventStream::new(stream::iter(body), reader, follower);
        told.extend(events.by_ref().collect::<Vec<_>>().now_or_never().unwrap());
        events.into_parts()
    };
    for (cut, error) in (1..frames.len() - 1).flat_map(|cut| [(cut, None), (cut, Some(Err("reset")))]) {
        let (first, mut told) = ([Ok(frames[..cut].concat())].into_iter().chain(error).collect(), Vec::new());
        let mut parts = follow(first, (Reader::new(), TurnEvents::new()), &mut told);
        assert!(parts.0.resume().is_some(), "{cut}");
        let (mut reader, _) = follow(vec![Ok(frames[cut - 1..].concat())], parts, &mut told);
        assert_eq!(
            (outcomes(reader.turn()), codes(reader.turn().issues())),
            (vec![F.to_owned()], vec![]),
            "{cut}"
        );
        events_rebuild_the_steps(&reader, &told);
        assert_eq!(reader.resume(), None);
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn connections_that_drop_or_fail_anywhere_and_overlap_change_nothing(
        stream in Streams::new().with_quirks(Quirk::ALL).strategy(),
        drops in prop::collection::vec((any::<Index>(), 0..4usize, 0..3u8), 1..4),
        early: bool,
    ) {
        let is_numbered = stream.dialect() == OpenAiResponses;
        let frame = |(at, event): (usize, &String)| if is_numbered { format!("data: {event}\n\n") } else { format!("id: e{at}\ndata: {event}\n\n") };
        let frames: Vec<String> = stream.events().iter().enumerate().map(frame).collect();
        let (mut reader, mut next) = (Reader::new().with_early_release(early), 0);
        let (mut follower, mut told) = (TurnEvents::new(), Vec::new());
        for (cut, overlap, how) in drops {
            let rest = frames[next..].concat();
            reader.push(&rest.as_bytes()[..cut.index(rest.len().max(1))])?;
            if reader.turn().is_over() {
                prop_assert_eq!(reader.resume(), None);
                return Ok(());
            }
            match how {
                0 => {}
                1 => drop(reader.fail("reset")),
                _ => drop(reader.end_of_body()),
            }
            told.extend(follower.update(&reader));
            let Some(point) = reader.resume() else {
                // The torn event lacked only its blank line, and was the response's last.
                prop_assert!(how == 2 && reader.turn().issues().is_empty(), "{}", reader.turn().issues());
                return Ok(());
            };
            let last = point.last_event_id().map(|id| id[1..].parse().unwrap()).or(point.sequence_number());
            next = last.map_or(0, |last| last as usize + 1).saturating_sub(overlap);
        }
        reader.push(frames[next..].concat())?;
        has_its_true_result(&stream, &mut reader);
        told.extend(follower.update(&reader));
        events_rebuild_the_steps(&reader, &told);
    }
}

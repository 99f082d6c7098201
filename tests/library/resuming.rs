use jsofar::testing::{Quirk, Streams};
use jsofar::{Code, Dialect, Reader};
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::json;

use crate::support::generate::seeded;
use crate::support::stream_promises::has_its_true_result;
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

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn connections_that_drop_anywhere_and_overlap_change_nothing(
        stream in Streams::new().with_quirks(Quirk::ALL).strategy(),
        drops in prop::collection::vec((any::<Index>(), 0..4usize), 1..4),
    ) {
        let is_numbered = stream.dialect() == Dialect::OpenAiResponses;
        let frame = |(at, event): (usize, &String)| if is_numbered { format!("data: {event}\n\n") } else { format!("id: e{at}\ndata: {event}\n\n") };
        let frames: Vec<String> = stream.events().iter().enumerate().map(frame).collect();
        let (mut reader, mut next) = (Reader::new(), 0);
        for (cut, overlap) in drops {
            let rest = frames[next..].concat();
            reader.push(&rest.as_bytes()[..cut.index(rest.len().max(1))])?;
            let Some(point) = reader.resume() else {
                prop_assert!(reader.turn().is_over());
                return Ok(());
            };
            let last = point.last_event_id().map(|id| id[1..].parse().unwrap()).or(point.sequence_number());
            next = last.map_or(0, |last| last as usize + 1).saturating_sub(overlap);
        }
        reader.push(frames[next..].concat())?;
        has_its_true_result(&stream, &mut reader);
    }
}

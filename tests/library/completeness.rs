use std::collections::BTreeSet;

use jsofar::testing::{json_objects, json_texts};
use jsofar::{AgUi, Complete, Dialect, Mapping, Mark, Parser, Patcher, Predictor, Reader, SoFar, TurnEvents};
use proptest::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::client::apply_patch;
use crate::support::generate::seeded;
use crate::support::wire::*;

/// Each different thing that a type shows at a pointer, as the text comes byte by byte.
fn shown<T: DeserializeOwned + Serialize>(text: &str, pointer: &str) -> Value {
    let (mut parser, mut seen) = (Parser::new(), Vec::new());
    for byte in text.bytes() {
        parser.push_bytes(&[byte]).unwrap();
        let read = json!(parser.value().unwrap().read_so_far::<T>().unwrap());
        seen.extend(read.pointer(pointer).filter(|value| !value.is_null()).cloned());
    }
    seen.dedup();
    seen.into()
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Style {
    Bar,
    BarStacked,
    #[serde(other)]
    Other,
}

#[derive(Deserialize, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Card {
    Chart {
        style: Option<Style>,
        title: Option<String>,
        extra: Option<Value>,
        inner: Option<Box<Card>>,
    },
    File {
        path: Complete<String>,
        lines: Complete<Vec<u8>>,
        body: Option<SoFar<Vec<SoFar<String>>>>,
    },
    #[serde(other)]
    Unknown,
}

#[test]
fn an_unfinished_name_matches_no_variant_even_beside_a_catch_all() {
    #[derive(Deserialize, Serialize)]
    #[serde(untagged)]
    enum Loose {
        Known(Style),
        Any(Value),
    }

    assert_eq!(shown::<Card>(r#"{"kind":"chart","style":"bar_stacked"}"#, "/style"), json!(["bar_stacked"]));
    assert_eq!(
        shown::<Card>(r#"{"kind":"chart","inner":{"kind":"chart_2"}}"#, "/inner/kind"),
        json!(["unknown"])
    );
    assert_eq!(shown::<Vec<Loose>>(r#"["bar_stacked"]"#, "/0"), json!(["bar_stacked"]));
    assert_eq!(shown::<Card>(r#"{"kind":"chart","title":"ab"}"#, "/title"), json!(["", "a", "ab"]));
    assert_eq!(shown::<Card>(r#"{"kind":"chart","extra":"ab"}"#, "/extra"), json!(["", "a", "ab"]));
}

#[test]
fn wrappers_know_what_has_ended_even_inside_serdes_buffers() {
    #[derive(Deserialize, Serialize)]
    struct Plain {
        path: Complete<String>,
        lines: Complete<Vec<u8>>,
        body: Option<SoFar<Vec<SoFar<String>>>>,
    }
    #[derive(Deserialize, Serialize)]
    struct Flat {
        #[serde(flatten)]
        plain: Plain,
    }

    let text = r#"{"kind":"file","path":"a.txt","lines":[1,2],"body":["x"] }"#;
    let line = |value, complete| json!([{"value": value, "complete": complete}]);
    for shown in [shown::<Plain>, shown::<Card>, shown::<Flat>] {
        assert_eq!((shown(text, "/path"), shown(text, "/lines")), (json!(["a.txt"]), json!([[1, 2]])));
        assert_eq!(shown(text, "/body/complete"), json!([false, true]));
        assert_eq!(
            shown(text, "/body/value"),
            json!([[], line("", false), line("x", false), line("x", true)])
        );
    }
    let by_serde_json: Plain = serde_json::from_str(text).unwrap();
    assert!(by_serde_json.path.get().is_some() && by_serde_json.body.unwrap().is_complete());
}

#[test]
fn whole_paths_are_never_seen_in_part() {
    let (mut predictor, mut state, mut kinds) = (Predictor::new(), json!({}), Vec::new());
    let mut patcher = Patcher::new().with_whole_paths(["/board/cards/*/kind"]);
    predictor.start(0, "board").unwrap();
    for c in r#"{"cards": [{"kind": "stat_group", "title": "Sales"}]}"#.chars() {
        predictor.push(0, &c.to_string()).unwrap();
        apply_patch(&mut state, &json!(patcher.flush(predictor.state())));
        assert_eq!(patcher.clone().snapshot(predictor.state()).value().to_value(), state);
        kinds.extend(state.pointer("/board/cards/0/kind").cloned());
    }
    assert!(kinds.len() > 10 && kinds.iter().all(|kind| kind == "stat_group"));
}

#[test]
fn a_predictor_alone_drives_state_events_and_a_snapshot_says_what_is_open() {
    let (mut predictor, mut agui) =
        (Predictor::new(), AgUi::new("t", "r").with_progress(true).with_append(false));
    predictor.start(0, "f").unwrap();
    predictor.push(0, r#"{"a": [1, "x"#).unwrap();
    let events = json!(agui.update_state(predictor.state()));
    assert_eq!(events[0], json!({"type": "STATE_SNAPSHOT", "snapshot": {"f": {"a": [1, "x"]}}}));
    assert_eq!(events[1]["value"]["value"]["open"], json!(["/f", "/f/a", "/f/a/1"]));
    predictor.reject(0).unwrap();
    let events = json!(agui.flush_state(predictor.state()));
    assert_eq!(
        (&events[0]["delta"][0]["op"], &events[1]["value"]["value"]["open"]),
        (&json!("remove"), &json!([]))
    );
}

#[test]
fn a_mapping_can_part_parallel_calls_or_predict_nothing() {
    let mut second = start(Dialect::OpenAiChat, 1, "f");
    second["choices"][0]["delta"]["tool_calls"][0]["id"] = json!("other");
    let events = [
        text_call(Dialect::OpenAiChat, 0, "f"),
        vec![second, delta(Dialect::OpenAiChat, 1, r#"{"text":"c"#)],
    ]
    .concat();
    let state = |mapping| {
        let mut reader = Reader::new().with_mapping(mapping);
        reader.push(sse(&events)).unwrap();
        reader.state().to_value()
    };
    assert_eq!(state(Mapping::new().per_call()), json!({"f:id_f": {"text": "ab"}, "f:other": {"text": "c"}}));
    let mixed = Mapping::new()
        .argument("each", "f", "text")
        .per_call()
        .and(Mapping::new().argument("last", "f", "text"));
    assert_eq!(state(mixed), json!({"each:id_f": "ab", "each:other": "c", "last": "c"}));
    assert_eq!(state(Mapping::nothing()), json!({}));
}

#[test]
fn changes_and_events_serialize() {
    let mut parser = Parser::new();
    assert_eq!(parser.changes_since(Mark::BEGINNING).count(), 0);
    parser.push(r#"["a""#).unwrap();
    let changes: Vec<_> = parser.changes_since(Mark::BEGINNING).collect();
    assert_eq!(
        json!(changes),
        json!([{"op": "add", "path": "", "value": ["a"]}, {"op": "complete", "path": "/0"}])
    );

    let mut reader = Reader::new();
    reader.push(sse(&chat_events("f", "{}", 1, End::Clean))).unwrap();
    let events = TurnEvents::new().finish(&mut reader);
    assert_eq!(json!(events[0]), json!({"type": "call_started", "step": 0, "id": "id_f", "name": "f"}));
    assert_eq!(json!(events.last())["type"], "finished");
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn elements_and_text_are_handed_over_once(first in json_texts(), second in json_texts(), size in 1..9usize) {
        let text = format!(r#"{{"a": [{}, {}], "s": "some text", "b": [1]}}"#, first.text(), second.text());
        let (mut parser, mut mark, mut elements, mut string) = (Parser::new(), Mark::BEGINNING, Vec::new(), String::new());
        for chunk in text.as_bytes().chunks(size) {
            parser.push_bytes(chunk)?;
            let root = parser.value().unwrap();
            prop_assert!(root.continues(mark));
            elements.extend(root.get("a").into_iter().flat_map(|array| array.finished_since(mark)).map(|element| element.to_value()));
            string.extend(root.get("s").and_then(|string| string.text_since(mark)));
            mark = parser.mark();
        }
        prop_assert_eq!((elements, &*string), (vec![first.value(), second.value()], "some text"));
        prop_assert!(!parser.clone().value().unwrap().continues(mark));
    }

    #[test]
    fn progress_names_each_path_once_and_only_when_the_client_has_all_of_it(json in json_objects()) {
        let (mut predictor, mut patcher) = (Predictor::new(), Patcher::new().with_progress(true));
        let (mut state, mut completed, mut open, last) = (json!({}), BTreeSet::new(), json!([]), json!({"f": json.value()}));
        predictor.start(0, "f")?;
        for delta in json.deltas() {
            predictor.push(0, delta)?;
            for op in patcher.flush(predictor.state()).iter().map(|op| serde_json::from_str::<Value>(&op.to_string()).unwrap()) {
                if op["op"] != "progress" {
                    apply_patch(&mut state, &json!([op]));
                    continue;
                }
                open = op["value"]["open"].clone();
                for path in op["value"]["completed"].as_array().unwrap().iter().map(|path| path.as_str().unwrap()) {
                    prop_assert!(completed.insert(path.to_owned()) && state.pointer(path) == last.pointer(path));
                }
            }
            prop_assert_eq!(&open, &json!(predictor.state().open_paths()));
        }
        prop_assert_eq!(completed.len(), predictor.state().get("f").unwrap().changes_since(Mark::BEGINNING).count() - 1);
    }
}

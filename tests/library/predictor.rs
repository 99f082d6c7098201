use jsofar::{
    Cause, Code, Committed, Document, DuplicateKeys, KeyStatus, Mapping, Options, PredictError, Predictor,
};
use proptest::prelude::*;

use crate::support::generate::seeded;
use crate::support::promises::apply;

fn document(text: &str) -> Document {
    text.parse().unwrap()
}

fn planner() -> Predictor {
    let mut predictor = Predictor::new().with_mapping(Mapping::new().argument("plan", "set_plan", "task"));
    predictor.set_base(&document(r#"{"user": 7.0, "plan": "old"}"#)).unwrap();
    predictor
}

fn plan(predictor: &Predictor) -> (&str, KeyStatus) {
    (predictor.state().get("plan").unwrap().as_str().unwrap(), predictor.state().status("plan").unwrap())
}

fn open(predictor: &mut Predictor, key: i32, text: &str) {
    predictor.start(key, "set_plan").unwrap();
    predictor.push(key, text).unwrap();
}

fn finish_with(predictor: &mut Predictor, key: i32, text: &str) -> Result<Committed, PredictError> {
    let _ = predictor.push_so_far(key, text);
    predictor.finish(key)
}

fn refusal<T: std::fmt::Debug>(result: Result<T, PredictError>) -> (Code, Option<Cause>) {
    match result {
        Err(PredictError::Refused(issues)) => (issues[0].code(), issues[0].cause()),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_prediction_lies_over_the_base_and_commits() {
    let mut predictor = planner();
    assert!(predictor.start("a", "set_plan").unwrap().is_empty());
    assert!(predictor.push("a", r#"{"task""#).unwrap().is_empty());
    assert_eq!(plan(&predictor), ("old", KeyStatus::Base));
    let update = predictor.push("a", r#": "ne"#).unwrap();
    assert_eq!(update.keys().map(|key| key.key()).collect::<Vec<_>>(), ["plan"]);
    assert_eq!(update.state().to_string(), r#"{"user":7.0,"plan":"ne"}"#);
    assert!(!predictor.push("a", r#"w""#).unwrap().is_empty());
    assert!(predictor.push("a", r#", "other": 1}"#).unwrap().is_empty());
    assert_eq!(plan(&predictor), ("new", KeyStatus::Predicted));
    let call = predictor.finish("a").unwrap();
    assert_eq!((call.name(), call.revised_at()), ("set_plan", None));
    assert_eq!(plan(&predictor), ("new", KeyStatus::Committed));
    assert_eq!(predictor.call("a").unwrap().arguments().unwrap().to_string(), r#"{"task":"new","other":1}"#);
}

#[test]
fn arguments_are_an_empty_object_from_the_start() {
    let mut predictor = Predictor::new();
    assert_eq!(predictor.start(0, "f").unwrap().state().to_string(), r#"{"f":{}}"#);
    assert!(predictor.push(0, r#" {"ke"#).unwrap().is_empty());
    for (key, text) in [(1, ""), (2, " \n"), (3, "null")] {
        predictor.start(key, "g").unwrap();
        assert_eq!(finish_with(&mut predictor, key, text).unwrap().arguments().to_string(), "{}");
    }
}

#[test]
fn every_failure_rolls_back_and_keeps_the_text() {
    let mut predictor = planner();
    open(&mut predictor, 0, r#"{"task": "cut"#);
    assert_eq!(refusal(predictor.finish(0)), (Code::ArgumentsNotJson, Some(Cause::CutOff)));
    assert_eq!(plan(&predictor), ("old", KeyStatus::Base));

    open(&mut predictor, 1, r#"{"task": "bad"#);
    assert_eq!(refusal(predictor.push(1, "\\w")), (Code::ArgumentsNotJson, Some(Cause::Malformed)));
    assert_eq!(predictor.last_update().keys().count(), 1);
    assert_eq!(plan(&predictor), ("old", KeyStatus::Base));
    assert!(predictor.push(1, "\"}").is_err() && predictor.finish(1).is_err());
    assert_eq!(predictor.call(1).unwrap().raw_arguments(), r#"{"task": "bad\w"}"#);

    open(&mut predictor, 2, r#"{"task": "left"}"#);
    predictor.reject(2).unwrap();
    assert_eq!(plan(&predictor), ("old", KeyStatus::Base));

    open(&mut predictor, 3, r#"{"task": "declined"}"#);
    predictor.finish(3).unwrap();
    predictor.reject(3).unwrap();
    assert_eq!(plan(&predictor), ("old", KeyStatus::Base));
    let rejected = predictor.call(3).unwrap();
    assert_eq!(
        (rejected.raw_arguments(), rejected.issues()[0].code()),
        (r#"{"task": "declined"}"#, Code::CallWithdrawn)
    );

    open(&mut predictor, 4, "[1]");
    assert_eq!(predictor.last_update().verdict().unwrap().code(), Code::ArgumentsNotObject);
    assert_eq!(refusal(predictor.finish(4)).0, Code::ArgumentsNotObject);
}

#[test]
fn the_call_started_later_shows_whichever_ends_first() {
    let mut predictor = planner();
    open(&mut predictor, 0, r#"{"task": "fir"#);
    open(&mut predictor, 1, r#"{"task": "second"}"#);
    assert!(predictor.push(0, r#"st"}"#).unwrap().is_empty());
    predictor.finish(1).unwrap();
    predictor.finish(0).unwrap();
    assert_eq!(plan(&predictor), ("second", KeyStatus::Committed));
    predictor.reject(1).unwrap();
    assert_eq!(plan(&predictor), ("first", KeyStatus::Committed));
}

#[test]
fn the_base_may_change_meanwhile() {
    let mut predictor = planner();
    open(&mut predictor, 0, r#"{"task": "new"#);
    assert!(predictor.set_base_key("plan", Some(&document(r#""edited""#))).is_empty());
    assert_eq!(predictor.set_base_key("user", None).state().to_string(), r#"{"plan":"new"}"#);
    predictor.end(None);
    assert_eq!(plan(&predictor), ("edited", KeyStatus::Base));
    open(&mut predictor, 0, r#"{"task": "done"}"#);
    predictor.finish(0).unwrap();
    assert_eq!(predictor.set_base(&document(r#"{"a": 1}"#)).unwrap().state().to_string(), r#"{"a":1}"#);
    assert!(predictor.set_base(&document("[]")).is_err());
}

#[test]
fn forgetting_a_later_commit_leaves_an_open_call_its_place() {
    let mut predictor = planner();
    open(&mut predictor, 0, r#"{"task": "open"#);
    open(&mut predictor, 1, r#"{"task": "done"}"#);
    predictor.finish(1).unwrap();
    predictor.start(1, "other").unwrap();
    assert_eq!(plan(&predictor), ("done", KeyStatus::Committed));
    predictor.set_base_key("plan", None);
    assert_eq!(plan(&predictor), ("open", KeyStatus::Predicted));
}

#[test]
fn a_name_may_come_late_or_change() {
    let mut predictor = Predictor::new();
    predictor.start(0, None).unwrap();
    assert!(predictor.push(0, r#"{"a": "x"#).unwrap().is_empty());
    assert_eq!(predictor.set_name(0, "f").unwrap().state().to_string(), r#"{"f":{"a":"x"}}"#);
    assert_eq!(predictor.set_name(0, "g").unwrap().state().to_string(), r#"{"g":{"a":"x"}}"#);
    predictor.start(1, None).unwrap();
    let results =
        predictor.end(Some("stop")).into_iter().map(|(key, result)| (key.to_string(), refusal(result).0));
    assert_eq!(
        results.collect::<Vec<_>>(),
        [("0".into(), Code::ArgumentsNotJson), ("1".into(), Code::UnknownFunction)]
    );
}

#[test]
fn cumulative_text_continues_or_replaces() {
    let mut predictor = planner();
    predictor.start(0, "set_plan").unwrap();
    predictor.push_so_far(0, r#"{"task": "a"#).unwrap();
    predictor.push_so_far(0, r#"{"task": "ab"#).unwrap();
    assert_eq!(plan(&predictor).0, "ab");
    predictor.push_so_far(0, r#"{"n": 1, "task": "x"#).unwrap();
    assert_eq!(plan(&predictor).0, "x");
    predictor.push(0, r#""}"#).unwrap();
    assert_eq!(predictor.finish(0).unwrap().revised_at(), Some("/task"));
}

#[test]
fn the_final_check_names_what_a_final_text_takes_back() {
    // With `arbitrary_precision`, serde_json tells two spellings of one number apart.
    let respelled = ("1.0".parse::<serde_json::Number>().ok() != "1.00".parse().ok()).then_some("/a");
    for (streamed, last, revised_at) in [
        (r#"{"heat": 18}"#, r#"{"heat": 180}"#, Some("/heat")),
        (r#"{"a": ["x", "y"#, r#"{"a": ["xx", "y"]}"#, Some("/a/0")),
        (r#"{"a": [[1], 2]}"#, r#"{"a": [[1, 1], 2]}"#, Some("/a/0")),
        (r#"{"a": [{}, 2]}"#, r#"{"a": [{"k": 1}, 2]}"#, Some("/a/0")),
        (r#"{"a": [1, 2]}"#, r#"{"a": [1]}"#, Some("/a/1")),
        (r#"{"a": {"b": true}}"#, r#"{"a": {"b": false}}"#, Some("/a/b")),
        (r#"{"a": {}}"#, r#"{"a": []}"#, Some("/a")),
        (r#"{"a": null}"#, r#"{"b": null}"#, Some("/a")),
        (r#"{"n": 18446744073709551617}"#, r#"{"n": 18446744073709551618}"#, Some("/n")),
        (r#"{"b": [{}, 1], "a": ["x"#, r#"{"a":["xy",2],"b":[{},1],"c":2}"#, None),
        (r#"{"a": "x"#, r#"{"a": "xy"}"#, None),
        (r#"{"a": [true, null, 0.12345678901234567]}"#, r#"{"a":[true,null,0.12345678901234567]}"#, None),
        (r#""never shown""#, r#"{"a": 1}"#, None),
        (r#"{"a": 1.0}"#, r#"{"a": 1.00}"#, respelled),
        ("", r#"{"a": 1}"#, None),
    ] {
        let mut predictor = Predictor::new();
        open(&mut predictor, 0, streamed);
        assert_eq!(finish_with(&mut predictor, 0, last).unwrap().revised_at(), revised_at, "{streamed}");
        assert_eq!(predictor.state().get("set_plan").unwrap().to_string(), document(last).to_string());
    }
}

#[test]
fn a_final_text_rescues_malformed_deltas_and_is_judged_itself() {
    let mut predictor = planner();
    open(&mut predictor, 0, r#"{"task": "a"#);
    predictor.push(0, "never shown\n").unwrap_err();
    assert_eq!(finish_with(&mut predictor, 0, r#"{"task": "ab"}"#).unwrap().revised_at(), None);
    open(&mut predictor, 1, r#"{"task": "good"}"#);
    assert_eq!(refusal(finish_with(&mut predictor, 1, "{bad")).1, Some(Cause::Malformed));
    assert_eq!(plan(&predictor), ("ab", KeyStatus::Committed));
    assert_ne!(predictor.call(1).unwrap().status(), jsofar::CallStatus::Streaming);
}

#[test]
fn the_final_check_sees_a_repeated_key_with_or_without_serde_json() {
    for (lenient, end) in [(false, "}"), (true, ",}")] {
        let options = Options::new().duplicate_keys(DuplicateKeys::Last).lenient(lenient);
        let mut predictor =
            Predictor::with_options(options).with_mapping("plan=set_plan:task".parse().unwrap());
        open(&mut predictor, 0, r#"{"task": "a.txt""#);
        predictor.push(0, r#", "task": "b"#).unwrap();
        assert_eq!(plan(&predictor).0, "b");
        predictor.push(0, &format!(r#".txt"{end}"#)).unwrap();
        let call = predictor.finish(0).unwrap();
        assert_eq!((call.revised_at(), call.leniencies().len()), (Some("/task"), usize::from(lenient)));
        assert_eq!(plan(&predictor), ("b.txt", KeyStatus::Committed));
    }
}

#[test]
fn the_final_check_compares_every_kind_of_replaced_value() {
    for (lenient, end) in [(false, "}"), (true, ",}")] {
        for (first, last, is_revised) in [
            ("1", "2", true),
            ("1.5", "1.5", false),
            ("true", "false", true),
            ("true", "true", false),
            ("null", "\"x\"", true),
            ("null", "null", false),
            ("[]", "{}", true),
            ("[1]", "[1, 2]", false),
        ] {
            let mut predictor =
                Predictor::with_options(Options::new().duplicate_keys(DuplicateKeys::Last).lenient(lenient));
            open(&mut predictor, 0, &format!(r#"{{"a": {first},"#));
            predictor.push(0, &format!(r#""a": {last}{end}"#)).unwrap();
            assert_eq!(
                predictor.finish(0).unwrap().revised_at(),
                is_revised.then_some("/a"),
                "{first} {last}"
            );
        }
    }
}

#[test]
fn serde_jsons_private_keys_cause_no_false_revision() {
    let mut predictor = Predictor::new();
    open(&mut predictor, 0, r#"{"a": {"$serde_json::private::RawValue": "1"}}"#);
    assert_eq!(predictor.finish(0).unwrap().revised_at(), None);
}

#[test]
fn misuse_is_an_error() {
    let mut predictor = planner();
    assert_eq!(predictor.push(5, "{").unwrap_err(), PredictError::NotOpen(5.into()));
    open(&mut predictor, 0, "{}");
    assert_eq!(predictor.start(0, "f").unwrap_err(), PredictError::AlreadyOpen(0.into()));
    predictor.finish(0).unwrap();
    assert_eq!(predictor.finish(0).unwrap_err().to_string(), "no open call has the key 0");
}

#[test]
fn limits_bind_open_calls_while_ended_ones_make_room() {
    let mut predictor = Predictor::with_options(Options::new().max_calls(2).max_turn_bytes(30));
    for key in 0..50 {
        open(&mut predictor, key, &format!(r#"{{"n":{key}}}"#));
        predictor.finish(key).unwrap();
    }
    assert!(predictor.call(47).is_none() && predictor.reject(47).is_err());
    predictor.reject(49).unwrap();
    predictor.reject(48).unwrap();
    assert_eq!(predictor.state().to_string(), r#"{"set_plan":{"n":47}}"#);
    open(&mut predictor, 0, r#"{"a": "0123456789"#);
    open(&mut predictor, 1, r#"{"a": "012345"#);
    assert_eq!(refusal(predictor.start(2, "f")).0, Code::LimitExceeded);
    assert_eq!(refusal(predictor.push(1, "6")).0, Code::LimitExceeded);
    predictor.reject(0).unwrap();
    assert_eq!(refusal(predictor.push(1, "\"}")).0, Code::LimitExceeded);
    assert_eq!(refusal(predictor.finish(1)).0, Code::LimitExceeded);
}

#[test]
fn the_text_of_a_call_over_the_size_limit_stops_growing() {
    let mut predictor = Predictor::with_options(Options::new().max_text_bytes(8));
    open(&mut predictor, 0, r#"{"a": "x"#);
    for _ in 0..3 {
        assert_eq!(refusal(predictor.push(0, "日本語")).0, Code::LimitExceeded);
    }
    assert_eq!(predictor.call(0).unwrap().raw_arguments(), r#"{"a": "x日"#);
}

#[test]
fn mappings_are_read_in_all_three_shapes() {
    let expected = Mapping::new().argument("a", "f", "x/y").all("b", "f").pointer("c", "g", "x/0");
    for text in [
        r#"{"a": {"tool_name": "f", "tool_argument": "x/y"}, "b": {"tool_name": "f", "tool_argument": null}, "c": {"tool_name": "g", "tool_argument": "/x/0"}}"#,
        r#"[{"state_key": "a", "tool": "f", "tool_argument": "x/y"}, {"state_key": "b", "tool": "f"}, {"state_key": "c", "tool": "g", "tool_argument": "/x/0"}]"#,
        r#"{"a": {"tool": "f", "tool_argument": "x/y"}, "b": {"tool": "f", "tool_argument": "*"}, "c": {"tool": "g", "tool_argument": "/x/0"}}"#,
    ] {
        assert_eq!(Mapping::from_json(text).unwrap(), expected);
    }
    for text in
        ["3", "{", r#"[{"tool": "f"}]"#, r#"{"a": {}}"#, r#"{"a": {"tool": "f", "tool_argument": 1}}"#]
    {
        assert!(Mapping::from_json(text).is_err(), "{text}");
    }
    for text in ["a", "=f", "a=", "a=f:"] {
        assert!(text.parse::<Mapping>().is_err(), "{text}");
    }
    let mut predictor = Predictor::new().with_mapping(expected);
    predictor.start(0, "g").unwrap();
    assert_eq!(predictor.push(0, r#"{"x": ["fir"#).unwrap().state().to_string(), r#"{"c":"fir"}"#);
}

proptest! {
    #![proptest_config(seeded(100))]

    /// Interleaved calls on shared keys, against a model that recomputes the state from scratch.
    #[test]
    fn updates_rebuild_the_state_that_a_plain_model_predicts(
        texts in prop::collection::vec(jsofar::testing::json_objects(), 3),
        moves in prop::collection::vec((0..3usize, 0..40usize), 0..120),
    ) {
        let tools = ["f", "g", "f"];
        let texts: Vec<Vec<char>> = texts.iter().map(|text| text.text().chars().collect()).collect();
        let (mut predictor, mut sent, mut alive) = (Predictor::new(), [0; 3], [true; 3]);
        let mut held = std::collections::BTreeMap::new();
        let mut follow = |predictor: &Predictor| {
            for key in predictor.last_update().keys() {
                key.changes().for_each(|change| apply(held.entry(key.key().to_owned()).or_default(), change));
            }
            held.iter().filter_map(|(key, value)| Some((key.clone(), value.clone()?))).collect::<serde_json::Value>()
        };
        for (call, tool) in tools.into_iter().enumerate() {
            predictor.start(call, tool).unwrap();
            follow(&predictor);
        }
        for (call, size) in moves {
            let end = texts[call].len().min(sent[call] + size);
            if predictor.call(call).unwrap().status() != jsofar::CallStatus::Streaming {
                continue;
            } else if size == 0 {
                alive[call] = end == 0 || end == texts[call].len();
                prop_assert_eq!(predictor.finish(call).is_ok(), alive[call]);
            } else {
                predictor.push(call, &String::from_iter(&texts[call][sent[call]..end])).unwrap();
                sent[call] = end;
            }
            let shown = |call: usize| jsofar::parse_partial(&String::from_iter(&texts[call][..sent[call]])).unwrap();
            let key = |call: usize| if call == 0 && alive[2] { "f:0" } else { tools[call] };
            let expected: serde_json::Value = (0..3).filter(|&call| alive[call]).map(|call| (key(call), shown(call))).collect();
            prop_assert_eq!(&predictor.state().to_value(), &expected);
            prop_assert_eq!(&follow(&predictor), &expected);
        }
    }
}

#[test]
fn a_call_gives_arguments_to_run_only_while_it_is_ready() {
    use jsofar::CallStatus::*;

    let mut predictor = Predictor::new();
    let look = |predictor: &Predictor| {
        let call = predictor.call("a").unwrap();
        (call.status(), call.arguments().is_some(), call.issues().len(), call.raw_arguments().to_owned())
    };
    predictor.start("a", "f").unwrap();
    predictor.start(7, "g").unwrap();
    predictor.push("a", "{\"n\":1}").unwrap();
    assert_eq!(look(&predictor), (Streaming, false, 0, "{\"n\":1}".into()));
    let ended = predictor.end(Some("stop"));
    assert!(
        ended.iter().map(|(key, _)| (key.as_id(), key.as_index())).eq([(Some("a"), None), (None, Some(7))])
    );
    assert_eq!(look(&predictor), (Ready, true, 0, "{\"n\":1}".into()));
    predictor.reject("a").unwrap();
    assert_eq!(look(&predictor), (Refused, false, 1, "{\"n\":1}".into()));
    assert_eq!(predictor.reject(9).unwrap_err(), PredictError::Unknown(9.into()));
}

use std::collections::BTreeMap;

use jsofar::{Document, Parser};
use proptest::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use crate::support::generate::seeded;

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Add,
    AddAll,
    Move { to: (u8, u8) },
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    name: String,
    hours: u8,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Plan {
    title: Option<String>,
    action: Option<Action>,
    steps: Vec<Step>,
    serial: Option<i128>,
}

fn so_far<T: serde::de::DeserializeOwned>(text: &str) -> Result<Option<T>, jsofar::TypeError> {
    let mut parser = Parser::new();
    parser.push(text).unwrap();
    parser.value().unwrap().read_so_far()
}

#[test]
fn strict_reading_borrows_strings_and_keeps_128_bits() {
    #[derive(Debug, Deserialize)]
    struct Wide<'a> {
        text: &'a str,
        numbers: (u128, i128, f32),
        by_id: BTreeMap<u64, bool>,
        raw: Box<serde_json::value::RawValue>,
    }
    let text = format!(
        r#"{{"text": "a\nb", "numbers": [{}, {}, 0.1], "by_id": {{"7": true}}, "raw": [1.50], "extra": []}}"#,
        u128::MAX,
        i128::MIN
    );
    let document: Document = text.parse().unwrap();
    let wide = Wide::deserialize(document.value()).unwrap();
    assert_eq!(
        (wide.text, wide.numbers, wide.by_id[&7], wide.raw.get()),
        ("a\nb", (u128::MAX, i128::MIN, 0.1), true, "[1.50]")
    );
}

#[test]
fn a_finished_value_of_the_wrong_type_is_an_error_with_its_path() {
    for (text, pointer) in [
        (r#"{"title": 5,"#, "/title"),
        (r#"{"serial": 1.5,"#, "/serial"),
        (r#"{"serial": "5""#, "/serial"),
        (r#"{"action": "ad""#, "/action"),
        (r#"{"action": {"move": {"to": [1, 2, 3]"#, "/action/move/to"),
        (r#"{"steps": [{"name": "a", "hours": 300, "#, "/steps/0/hours"),
        (r#"{"steps": [{"name": "a"}, {"na"#, "/steps/0"),
        (r#"{"steps": [{"typo": "a""#, "/steps/0/typo"),
        ("true", ""),
    ] {
        assert_eq!(so_far::<Plan>(text).unwrap_err().pointer(), pointer, "{text}");
    }
    let message = so_far::<Plan>(r#"{"steps": [{"hours": -1}"#).unwrap_err().to_string();
    assert_eq!(message, "invalid value: integer `-1`, expected u8, in /steps/0/hours");
}

#[test]
fn every_prefix_reads_and_leaves_out_only_a_tail_that_does_not_fit() {
    let text = r#"{"title": "Shed", "action": "add_all", "steps": [{"hours": 2, "name": "sand"}, {"name": "prime", "hours": 12}]}"#;
    let mut seen: Vec<String> = Vec::new();
    for end in 1..=text.len() {
        let plan: Plan = so_far(&text[..end]).unwrap().unwrap();
        seen.push(format!(
            "{:?} {:?}",
            plan.action,
            plan.steps.iter().map(|step| &step.name).collect::<Vec<_>>()
        ));
    }
    seen.dedup();
    assert_eq!(seen[..3], ["None []", "Some(AddAll) []", r#"Some(AddAll) [""]"#]);
    assert_eq!(seen[seen.len() - 2..], [r#"Some(AddAll) ["sand"]"#, r#"Some(AddAll) ["sand", "prime"]"#]);
    assert_eq!(so_far::<Plan>(r#"{"title": "Sh"#).unwrap().unwrap().title.as_deref(), Some("Sh"));
    assert_eq!(so_far::<Plan>(r#"{"action": {"move": {"to": [1, "#), Ok(Some(Plan::default())));
    assert_eq!(so_far::<Step>(r#"{"name": "a"#), Ok(None));
}

#[test]
fn an_unfinished_name_matches_no_variant_even_through_a_buffer() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Flat {
        #[serde(flatten)]
        plan: Plan,
    }
    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(tag = "type")]
    enum Tagged {
        Add,
        AddAll,
    }
    assert_eq!(so_far::<Flat>(r#"{"action": "add"#).unwrap().unwrap().plan.action, None);
    assert_eq!(so_far::<Flat>(r#"{"title": "add"#).unwrap().unwrap().plan.title.as_deref(), Some("add"));
    assert_eq!(so_far::<Vec<Tagged>>(r#"[{"type": "Add"}, {"type": "Add"#), Ok(Some(vec![Tagged::Add])));
    assert_eq!(so_far::<Value>(r#""add"#), Ok(Some("add".into())));
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn deserializing_agrees_with_serde_json(spelled in jsofar::testing::json_texts()) {
        let document: Document = spelled.text().parse().unwrap();
        prop_assert_eq!(Value::deserialize(document.value()).unwrap(), serde_json::from_str::<Value>(spelled.text()).unwrap());
    }
}

#[test]
fn what_is_shown_is_a_prefix_of_what_serde_gives() {
    let text = include_bytes!("../../fuzz/seeds/typed.json");
    assert!(crate::support::typed_promises::what_is_shown_is_a_prefix_of_what_serde_gives(text, &[1]));
}

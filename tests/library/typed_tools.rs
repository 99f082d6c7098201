//! One struct as a tool's declaration, preview and arguments.

use jsofar::{Code, Complete, Dialect, Parser, Predictor, SoFar, Tool, Tools, check_prefix};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// Saves a plan.
#[derive(Debug, Deserialize, JsonSchema, Serialize)]
struct Plan {
    title: String,
    steps: Vec<Step>,
    owner: Owner,
    budget: Complete<u8>,
    #[serde(default)]
    retries: u32,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
struct Step {
    text: String,
    hours: u32,
}

#[derive(Debug, Deserialize, JsonSchema, Serialize)]
struct Owner {
    name: SoFar<String>,
    email: Option<String>,
}

const TEXT: &str = r#"{"title": "Shed", "steps": [{"text": "sand", "hours": 2.0}, {"hours": 1, "text": "paint"}], "owner": {"name": "Al"}, "budget": 90}"#;

#[test]
fn there_is_a_preview_from_the_first_byte_and_it_only_grows() {
    let (plan, mut parser) = (Tool::<Plan>::new("plan").unwrap(), Parser::new());
    let mut before = json!({});
    for (at, byte) in TEXT.bytes().enumerate() {
        parser.push_bytes(&[byte]).unwrap();
        let shown = plan.preview(parser.value().unwrap()).unwrap_or_else(|| panic!("{}", &TEXT[..=at]));
        assert!(shown.budget.get().is_none_or(|budget| *budget == 90));
        let name = shown.owner.name;
        assert_eq!(name.is_complete(), TEXT[..=at].contains(r#""Al""#));
        let now = json!({"title": shown.title, "steps": shown.steps, "name": name.value()});
        check_prefix(&std::mem::replace(&mut before, now), &before).unwrap();
    }
    assert_eq!(before["steps"][1]["text"], "paint");
}

#[test]
fn a_call_is_ready_only_if_it_deserializes() {
    #[derive(Deserialize, JsonSchema)]
    struct Ping {
        address: std::net::Ipv4Addr,
        count: u32,
    }
    let ping = Tool::<Ping>::new("ping").unwrap();
    let tools = Tools::from(&ping).with(&Tool::<Plan>::new("plan").unwrap());
    let run = |name: &str, text: &str| {
        let mut predictor = Predictor::new().with_tools(tools.clone());
        predictor.start(0, name).unwrap();
        predictor.push(0, text).unwrap();
        let _ = predictor.finish(0);
        let call = predictor.call(0).unwrap();
        let issue = call.issues().first().map(|issue| (issue.code(), issue.path().unwrap().to_owned()));
        (ping.arguments(call).map(|ping| (ping.address.to_string(), ping.count)), issue)
    };
    let refused = |code, path: &str| (None, Some((code, path.to_owned())));
    assert_eq!(
        run("ping", r#"{"address": "10.0.0.1", "count": 5000.0}"#),
        (Some(("10.0.0.1".into(), 5000)), None)
    );
    assert_eq!(run("ping", r#"{"address": "home", "count": 1}"#), refused(Code::TypeMismatch, "/address"));
    assert_eq!(
        run("ping", r#"{"address": "10.0.0.1", "count": 5000000000}"#),
        refused(Code::TypeMismatch, "/count")
    );
    assert_eq!(run("plan", TEXT), (None, None));
    assert_eq!(run("plan", &TEXT.replace("budget", "other")), refused(Code::MissingRequired, "/budget"));
    assert_eq!(run("plan", &TEXT.replace("90", "null")), refused(Code::TypeMismatch, "/budget"));
}

#[test]
fn every_declaration_reads_back_as_the_same_tool() {
    let plan = Tool::<Plan>::new("plan").unwrap();
    for &dialect in Dialect::ALL {
        let declaration = plan.declaration(dialect);
        assert!(declaration.to_string().contains(r#""description":"Saves a plan.""#), "{declaration}");
        let mut predictor = Predictor::new().with_tools(Tools::new(&json!([declaration])).unwrap());
        for (key, text, is_ready) in [(0, TEXT, true), (1, "{}", false)] {
            predictor.start(key, "plan").unwrap();
            predictor.push(key, text).unwrap();
            assert_eq!(predictor.finish(key).is_ok(), is_ready, "{declaration}");
        }
    }
    assert!(Tool::<Vec<u8>>::new("list").is_err());
}

#[test]
fn arguments_fit_the_tool_even_if_the_predictor_did_not_know_it() {
    let plan = Tool::<Plan>::new("plan").unwrap();
    for (text, fits) in [(TEXT, true), (&TEXT.replace("budget", "other"), false)] {
        let mut predictor = Predictor::new();
        predictor.start(0, "plan").unwrap();
        predictor.push(0, text).unwrap();
        predictor.finish(0).unwrap();
        assert_eq!(plan.arguments(predictor.call(0).unwrap()).is_some(), fits);
    }
}

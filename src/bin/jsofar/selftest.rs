//! `jsofar gate --selftest`: shows on this very binary that clean streams pass and corrupt ones fail.

use jsofar::{Code, Reader, Tools, Turn};
use serde::Serialize;
use serde_json::json;

use crate::failure::{Failure, Outcome, verdict};
use crate::output;

const TOOLS: &str = r#"{
    "get_weather": {"properties": {"city": {"type": "string"}, "days": {"type": "integer"}}, "required": ["city", "days"]},
    "book_room": {"properties": {"room": {"enum": ["attic", "cellar"]}, "note": {"type": "string"}}, "required": ["room"]}
}"#;
const WEATHER: (&str, &str) = ("get_weather", r#"{"city":"São Paulo","days":12}"#);
const ROOM: (&str, &str) = ("book_room", r#"{"room":"attic","note":"\"quiet\"\n🌙"}"#);

#[derive(Serialize)]
struct Case {
    name: String,
    passed: bool,
    issues: Vec<Code>,
}

/// Each fragment is the call's index, its name if it starts the call, and some argument text.
type Fragment<'a> = (usize, Option<&'a str>, &'a str);

fn stream<'a>(fragments: impl IntoIterator<Item = Fragment<'a>>) -> String {
    let frame = |delta: serde_json::Value, reason: Option<&str>| {
        format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}))
    };
    let delta = |(index, name, text): Fragment<'_>| {
        let call = json!({"index": index, "id": name.map(|_| format!("call_{index}")), "function": {"name": name, "arguments": text}});
        frame(json!({"tool_calls": [call]}), None)
    };
    fragments
        .into_iter()
        .map(delta)
        .chain([frame(json!({}), Some("tool_calls")), "data: [DONE]\n\n".to_owned()])
        .collect()
}

/// Two interleaved calls, each cut once, at or before `at`.
fn two_calls(calls: [(&str, &str); 2], at: usize) -> String {
    let halves =
        calls.map(|(_, text)| (0..=at).rev().find_map(|at| text.split_at_checked(at)).unwrap_or(("", text)));
    stream([
        (0, Some(calls[0].0), halves[0].0),
        (1, Some(calls[1].0), halves[1].0),
        (0, None, halves[0].1),
        (1, None, halves[1].1),
    ])
}

fn gate(tools: &Tools, body: &str, cut: usize) -> Turn {
    let mut reader = Reader::new().with_tools(tools.clone()).with_expected_calls(2);
    let (first, second) = body.as_bytes().split_at(cut);
    // A refusal shows among the turn's issues.
    let _ = reader.push(first).and_then(|()| reader.push(second));
    reader.finish().clone()
}

fn case(name: String, turn: &Turn, wanted: Option<Code>) -> Case {
    let issues: Vec<Code> = turn.issues().iter().map(|issue| issue.code()).collect();
    let calls: Vec<_> = turn
        .calls()
        .filter(|call| call.arguments().is_some())
        .map(|call| (call.name(), call.arguments_text()))
        .collect();
    let passed = match wanted {
        None => issues.is_empty() && calls == [WEATHER, ROOM],
        Some(code) => issues.contains(&code) && calls.len() < 2,
    };
    Case { name, passed, issues }
}

fn cases(tools: &Tools) -> Vec<Case> {
    let clean = two_calls([WEATHER, ROOM], 11);
    let body_cuts = (0..=clean.len())
        .map(|at| case(format!("clean, body cut at byte {at}"), &gate(tools, &clean, at), None));
    let argument_cuts = (0..=ROOM.1.len()).map(|at| {
        case(
            format!("clean, arguments cut at byte {at}"),
            &gate(tools, &two_calls([WEATHER, ROOM], at), 0),
            None,
        )
    });
    let with_weather = |text: &str| two_calls([(WEATHER.0, text), ROOM], 11);
    let truncations = (1..WEATHER.1.len()).filter_map(|len| {
        Some((
            format!("arguments truncated to {len} bytes"),
            with_weather(WEATHER.1.get(..len)?),
            Code::ArgumentsNotJson,
        ))
    });
    let corruptions = [
        (
            "calls merged",
            stream([(0, Some(WEATHER.0), WEATHER.1), (0, None, ROOM.1)]),
            Code::CallCountMismatch,
        ),
        ("call dropped", stream([(0, Some(WEATHER.0), WEATHER.1)]), Code::CallCountMismatch),
        ("argument retyped", with_weather(&WEATHER.1.replace("12", "\"12\"")), Code::TypeMismatch),
        ("argument dropped", with_weather(&WEATHER.1.replace(",\"days\":12", "")), Code::MissingRequired),
        ("all arguments dropped", with_weather(""), Code::EmptyArguments),
        ("enum member changed", clean.replace("tic", "las"), Code::EnumMismatch),
        ("tool renamed", clean.replace(ROOM.0, "cook_room"), Code::UnknownFunction),
    ];
    let corruptions =
        corruptions.into_iter().map(|(name, body, code)| (name.to_owned(), body, code)).chain(truncations);
    body_cuts
        .chain(argument_cuts)
        .chain(corruptions.map(|(name, body, code)| case(name, &gate(tools, &body, 0), Some(code))))
        .collect()
}

pub fn run() -> Outcome {
    let cases = cases(&TOOLS.parse().map_err(|error| Failure::about("the self-test's tools", error))?);
    let failures: Vec<&Case> = cases.iter().filter(|case| !case.passed).collect();
    let report = json!({"cases": cases, "failures": failures, "summary": {"cases": cases.len(), "failed": failures.len()}});
    verdict(failures.is_empty(), output::json_line(&report))
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_fails_when_the_gate_is_too_lax_or_too_strict() {
        let failed = |tools: &str| {
            super::cases(&tools.parse().unwrap())
                .into_iter()
                .filter(|case| !case.passed)
                .map(|case| case.name)
                .collect::<Vec<_>>()
        };
        assert_eq!(failed(super::TOOLS), [""; 0]);
        assert_eq!(failed(&super::TOOLS.replace(r#""type": "integer""#, "")), ["argument retyped"]);
        assert!(failed(&super::TOOLS.replace("attic", "porch"))[0].starts_with("clean"));
    }
}

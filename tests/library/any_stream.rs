use jsofar::{Dialect, Reader};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use crate::support::generate::{cuts, seeded};
use crate::support::stream_promises::any_bytes_give_a_sound_turn;
use crate::support::wire::*;

const FRAGMENTS: [&str; 15] = [
    "{}",
    "{",
    "}",
    r#"{"a":"#,
    r#""x"#,
    "y",
    "\\u0041\u{7f}é",
    "\u{1}",
    "\"}",
    r#"{"a":"xy"}"#,
    r#""{}""#,
    "null",
    " ",
    r#"{"__proto__":["#,
    "1]}",
];

/// Events of one dialect in any order, with fragments that tempt each rule of joining.
fn jumbled_events() -> impl Strategy<Value = (Dialect, Vec<Value>)> {
    let event = (0..16usize, 0..3i64, select(&FRAGMENTS[..]));
    (select(Dialect::ALL), prop::collection::vec(event, 0..14)).prop_map(|(dialect, events)| {
        let render = |(kind, index, fragment): (usize, i64, &str)| match kind {
            0..=2 => vec![start(dialect, index, ["f", "g", "__proto__"][kind])],
            3 => vec![stop(dialect, index)],
            4..=6 => vec![text(dialect, fragment, index == 0)],
            7 => vec![ending(dialect, [End::Clean, End::TokenLimit, End::Error][index as usize]).remove(0)],
            8 => vec![json!(fragment)],
            9 => text_call(dialect, index, "h"),
            _ => vec![delta(dialect, index, fragment)],
        };
        (dialect, [events.into_iter().flat_map(render).collect(), ending(dialect, End::Clean)].concat())
    })
}

pub fn jumbled_stream() -> impl Strategy<Value = Vec<u8>> {
    (jumbled_events(), prop::option::weighted(0.2, any::<Index>()), prop::bool::weighted(0.2)).prop_map(
        |((dialect, events), cut, is_wrapped)| {
            let mut body = if is_wrapped || dialect == Dialect::Bedrock {
                aws(&events)
            } else {
                sse(&events).into_bytes()
            };
            body.truncate(cut.map_or(usize::MAX, |cut| cut.index(body.len())));
            body
        },
    )
}

/// The fields in which a dialect's real events differ, each with `count` as its value.
fn varying_fields(dialect: Dialect, count: &str) -> String {
    match dialect {
        Dialect::OpenAiChat => format!(r#""created":{count},"obfuscation":"{count}","#),
        Dialect::OpenAiResponses => format!(r#""sequence_number":{count},"obfuscation":"{count}","#),
        Dialect::Gemini => format!(r#""createTime":"{count}","#),
        Dialect::Ollama => format!(r#""created_at":"{count}","#),
        _ => String::new(),
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    /// A field that no dialect knows, and that differs in every event, keeps each one off the fast path.
    #[test]
    fn repeated_envelopes_are_read_as_distinct_ones_are((dialect, events) in jumbled_events(), odd_count in "[0-9a]{0,2}", echo in 0..4usize) {
        let prose = [true, true, true, false, false, false].map(|is_thinking| text(dialect, "é", is_thinking));
        let sure_repeats = [&prose[..], &open_call(dialect, 0, "e", &["{\"a\":\"", "é", "\\n"])].concat();
        let extra = [r#""content":"","tool_calls""#, r#""content":"x","tool_calls""#, r#""refusal":"x","tool_calls""#, r#""tool_calls""#][echo];
        let body = sse(&sure_repeats) + &sse(&events).replace(r#""tool_calls":["#, &format!("{extra}:["));
        let read = |mark: &dyn Fn(usize) -> usize| {
            let mut reader = Reader::new();
            for (number, frame) in body.replace('é', "\\u00e9").split_inclusive("\n\n").enumerate() {
                let count = if number > 10 && number % 5 == 4 { odd_count.clone() } else { (number + 1).to_string() };
                let fields = format!(r#"data: {{"m":{},{}""#, 100 + mark(number), varying_fields(dialect, &count));
                reader.push(frame.replacen("data: {\"", &fields, 1)).unwrap();
            }
            let turn = reader.finish();
            let steps: Vec<_> = turn.steps().iter().map(|step| step.call().map_or(step.content(), |call| call.raw_arguments()).to_owned()).collect();
            let report = (outcomes(turn), steps, turn.refusal().map(str::len), codes(turn.issues()), codes(turn.warnings()));
            (report, reader.repeated_payloads())
        };
        let ((fast, repeats), (plain, none)) = (read(&|_| 0), read(&|number| number));
        prop_assert!(repeats >= 4 && none == 0, "{dialect}: {repeats} and {none} payloads took the fast path");
        prop_assert_eq!(fast, plain);
    }

    #[test]
    fn any_stream_gives_a_sound_turn(body in jumbled_stream(), sizes in cuts(), bits: u8) {
        any_bytes_give_a_sound_turn(&body, &sizes, bits);
    }
}

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::json;

use crate::support::generate::{cuts, seeded};
use crate::support::stream_promises::any_bytes_give_a_sound_turn;
use crate::support::wire::*;

/// Events of one dialect in any order, with fragments that tempt each rule of joining.
pub fn jumbled_stream() -> impl Strategy<Value = Vec<u8>> {
    let fragments = vec![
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
    let event = (0..14usize, 0..3i64, select(fragments));
    (
        select(DIALECTS.to_vec()),
        prop::collection::vec(event, 0..14),
        prop::option::weighted(0.2, any::<Index>()),
    )
        .prop_map(|(dialect, events, cut)| {
            let render = |(kind, index, fragment): (usize, i64, &str)| match kind {
                0..=2 => vec![start(dialect, index, ["f", "g", "__proto__"][kind])],
                3 => vec![stop(dialect, index)],
                4 => vec![text(dialect, fragment, index == 0)],
                5 => {
                    vec![ending(dialect, [End::Clean, End::TokenLimit, End::Error][index as usize]).remove(0)]
                }
                6 => vec![json!(fragment)],
                7 => text_call(dialect, index, "h"),
                _ => vec![delta(dialect, index, fragment)],
            };
            let mut body =
                sse(&[events.into_iter().flat_map(render).collect(), ending(dialect, End::Clean)].concat())
                    .into_bytes();
            body.truncate(cut.map_or(usize::MAX, |cut| cut.index(body.len())));
            body
        })
}

proptest! {
    #![proptest_config(seeded(1000))]

    /// A field that differs in every event keeps each one off the fast path.
    #[test]
    fn repeated_envelopes_are_read_as_distinct_ones_are(body in jumbled_stream(), noise in "[0-9a]{0,2}", echo in 0..4usize) {
        let extra = [r#""content":"","tool_calls""#, r#""content":"x","tool_calls""#, r#""refusal":"x","tool_calls""#, r#""tool_calls""#][echo];
        let body = String::from_utf8_lossy(&body).replace('é', "\\u00e9").replace(r#""tool_calls":["#, &format!("{extra}:["));
        let report = |mark: &dyn Fn(usize) -> usize| {
            let frame = |(number, frame): (usize, &str)| {
                let count = if number % 5 == 4 { noise.clone() } else { (number + 1).to_string() };
                let fields = format!(r#"{{"m":{},"created":{count},"obfuscation":"{count}","#, 100 + mark(number));
                if frame.contains("\"index\"") || frame.contains("_index") || frame.contains("candidates") { frame.replacen('{', &fields, 1) } else { frame.to_owned() }
            };
            let turn = read_with(body.split_inclusive("\n\n").enumerate().map(frame).collect::<String>(), jsofar::Reader::new);
            let raw: Vec<_> = turn.calls().map(|call| call.raw_arguments().to_owned()).collect();
            (outcomes(&turn), raw, turn.text(), turn.refusal().map(str::len), codes(turn.issues()), codes(turn.warnings()))
        };
        prop_assert_eq!(report(&|_| 0), report(&|number| number));
    }

    #[test]
    fn any_stream_gives_a_sound_turn(body in jumbled_stream(), sizes in cuts(), bits: u8) {
        any_bytes_give_a_sound_turn(&body, &sizes, bits);
    }
}

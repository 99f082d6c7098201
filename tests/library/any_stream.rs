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

    #[test]
    fn any_stream_gives_a_sound_turn(body in jumbled_stream(), sizes in cuts(), bits: u8) {
        any_bytes_give_a_sound_turn(&body, &sizes, bits);
    }
}

use jsofar::Dialect::*;
use jsofar::{Code, FinishReason, Options, Reader};
use serde_json::{Value, json};

use crate::support::wire::*;

fn events(dialect: jsofar::Dialect) -> Vec<Value> {
    started(
        &[vec![text(dialect, "日本 {\"", false)], text_call(dialect, 0, "f"), ending(dialect, End::Clean)]
            .concat(),
    )
}

#[test]
fn every_framing_gives_the_same_turn() {
    for dialect in DIALECTS {
        let events = events(dialect);
        let each = |frame: &dyn Fn(String) -> String| {
            events.iter().map(|event| frame(payload(event))).collect::<String>()
        };
        let pretty = |event: &Value| event.as_str().map_or_else(|| format!("{event:#}"), str::to_owned);
        let expected = json!(read(&events));
        for body in [
            each(&|data| format!("data: {data}\r\n\r\n")),
            each(&|data| format!("data:{data}\r\r")),
            each(&|data| {
                format!(
                    ": ping\n\nid: 1\nretry: 5\nx-extra: {{\"a\": 1}}\nevent: message\ndata: {data}  \n\n\n"
                )
            }),
            each(&|data| {
                format!(
                    "event: ping\ndata: tick\n\ndata:\n\ndata: {{\"type\": \"novel\", \"delta\": 3}}\n\ndata: {data}\n\n"
                )
            }),
            format!("\u{feff}{}", sse(&events)),
            events
                .iter()
                .map(|event| format!("data: {}\r\n\r\n", pretty(event).replace('\n', "\r\ndata: ")))
                .collect(),
            each(&|data| format!("{data}\n")),
            format!("\u{feff}\r\n{}", each(&|data| format!("{data}\r\n\r\n")).trim_end()),
            format!(
                "[{}\n]",
                events.iter().filter(|event| event.is_object()).map(pretty).collect::<Vec<_>>().join(",\r\n")
            ),
        ] {
            assert_eq!(json!(read_with(&body, Reader::new)), expected, "{body}");
        }
        let mut reader = Reader::new().with_dialect(dialect);
        events.iter().for_each(|event| reader.push_event(&payload(event)).unwrap());
        assert_eq!(json!(reader.finish()), expected);
        assert_eq!(
            (&expected["dialect"], &expected["issues"], &expected["warnings"]),
            (&json!(dialect.as_str()), &json!([]), &json!([]))
        );
    }
}

#[test]
fn missing_blank_lines_are_absorbed_with_a_warning() {
    for dialect in DIALECTS {
        let body = sse(&events(dialect));
        for body in
            [body.trim_end().to_owned(), body[..body.len() - 1].to_owned(), body.replace("\n\n", "\n")]
        {
            let turn = read_with(body, Reader::new);
            assert_eq!(
                (outcomes(&turn), codes(turn.issues())),
                (vec![r#"f {"text":"ab"}"#.to_owned()], vec![])
            );
            assert_eq!(codes(turn.warnings()), [Code::FramingIrregular]);
        }
    }
}

#[test]
fn a_body_cut_anywhere_releases_no_call_but_the_right_one() {
    for dialect in DIALECTS {
        let body = sse(&events(dialect));
        let reason_at = body.find(&payload(&ending(dialect, End::Clean)[0])).unwrap();
        for end in 0..body.len() {
            let mut reader = Reader::new();
            reader.push(&body.as_bytes()[..end]).unwrap();
            let turn = reader.finish();
            assert!(
                turn.calls()
                    .filter_map(|call| call.arguments())
                    .all(|value| value.to_string() == r#"{"text":"ab"}"#)
            );
            assert!(
                end > reason_at || codes(turn.issues()).last() == Some(&Code::StreamIncomplete),
                "{dialect} {end}: {}",
                turn.issues()
            );
        }
    }
}

#[test]
fn an_unreadable_event_spoils_the_open_call_alone() {
    for dialect in DIALECTS {
        let lost = payload(&text_call(dialect, 1, "g")[2]);
        let body =
            sse(&[text_call(dialect, 0, "f"), text_call(dialect, 1, "g"), ending(dialect, End::Clean)]
                .concat());
        let at = body.rfind(&format!("data: {lost}")).unwrap();
        let lines = |body: &str| body.replace("data: ", "").replace("\n\n", "\n");
        let (before, after) = (&body[..at], &body[at + 6 + lost.len()..]);
        for body in [
            format!("{before}data: {}{after}", &lost[..lost.len() - 9]).into_bytes(),
            format!("{before}data: oops{after}").into_bytes(),
            format!("{before}ta: {lost}{after}").into_bytes(),
            format!("{before}{}{after}", &lost[9..]).into_bytes(),
            [before.as_bytes(), b"data: {\"x\": \"\xff\"}", after.as_bytes()].concat(),
            lines(&format!("{before}{}{after}", &lost[..=lost.rfind(':').unwrap()])).into_bytes(),
            lines(&format!("{before}{}{after}", &lost[..4])).into_bytes(),
            lines(&format!("{before}{}{after}", &lost[1..])).into_bytes(),
        ] {
            let turn = read_with(&body, Reader::new);
            // Chat has no event that closes a call, so the first is still open.
            let first = if dialect == OpenAiChat { "f EVENT_UNREADABLE" } else { r#"f {"text":"ab"}"# };
            assert_eq!(outcomes(&turn), [first, "g EVENT_UNREADABLE"], "{}", String::from_utf8_lossy(&body));
            assert!(turn.calls().nth(1).unwrap().raw_arguments().contains("\"b"));
        }
    }
}

#[test]
fn a_final_text_makes_up_for_an_unreadable_event() {
    let mut events = text_call(OpenAiResponses, 0, "f");
    events[2] = json!("{broken");
    events[5]["arguments"] = json!(r#"{"text":"ab"}"#);
    let turn = read_ended(OpenAiResponses, events, End::Clean);
    assert_eq!(
        (outcomes(&turn), codes(turn.issues())),
        (vec![r#"f {"text":"ab"}"#.to_owned()], vec![Code::EventUnreadable])
    );
    assert_eq!(
        (turn.warnings()[0].code(), turn.warnings()[0].path()),
        (Code::PredictionRevised, Some("/text"))
    );
}

#[test]
fn an_error_body_gives_the_providers_message() {
    for body in [
        r#"{"error": {"message": "No quota", "type": "insufficient_quota", "code": null}}"#,
        r#"{"type": "error", "error": {"type": "rate_limit_error", "message": "No quota"}}"#,
        "[{\n  \"error\": {\n    \"code\": 429,\n    \"message\": \"No quota\",\n    \"status\": \"RESOURCE_EXHAUSTED\"\n  }\n}\n]",
        r#"{"error": "No quota"}"#,
        r#"{"object": "error", "message": "No quota"}"#,
        r#"{"detail": "No quota"}"#,
        "event: error\ndata: No quota\n\n",
        "event: error\ndata: {\"message\": \"No quota\"}\n\n",
        "data: {\"choices\": []}\n\n{\n  \"error\": {\"message\": \"No quota\"}\n}\n",
        "<html><body>No quota</body></html>",
    ] {
        let turn = read_with(body, Reader::new);
        assert_eq!(
            (turn.finish_reason(), codes(turn.issues())),
            (FinishReason::Error, vec![Code::ProviderError]),
            "{body}"
        );
        assert!(turn.issues()[0].detail().contains("No quota"));
    }
    let wide: Vec<u8> = "\u{feff}data: {}\n\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(read_with(wide, Reader::new).issues().to_string().contains("UTF-16"));
}

#[test]
fn nothing_after_the_end_changes_a_call_or_goes_unnoticed() {
    let late = |event: Value| read(&[events(OpenAiChat), vec![event]].concat());
    let turn = late(delta(OpenAiChat, 0, "x"));
    assert_eq!(
        (outcomes(&turn), codes(turn.issues())),
        (vec![r#"f {"text":"ab"}"#.to_owned()], vec![Code::EventUnreadable])
    );
    assert_eq!(codes(late(json!({"error": "late"})).issues()), [Code::ProviderError]);
    let turn = late(json!({"choices": [], "usage": {"completion_tokens": 9}}));
    assert_eq!((turn.usage().unwrap().output_tokens(), turn.issues().len()), (9, 0));
}

#[test]
fn each_limit_refuses_promptly_and_by_name() {
    for dialect in DIALECTS {
        let body = sse(&[
            (0..9).flat_map(|index| text_call(dialect, index, &format!("f{index}"))).collect(),
            ending(dialect, End::Clean),
        ]
        .concat());
        for (options, name, ends_reading) in [
            (Options::new().max_event_bytes(60), "max_event_bytes", true),
            (Options::new().max_calls(2), "max_calls", true),
            (Options::new().max_turn_bytes(500), "max_turn_bytes", true),
            (Options::new().max_text_bytes(10), "max_text_bytes", false),
            (Options::new().max_depth(0), "max_depth", false),
        ] {
            for body in [body.clone(), body.replace("data: ", "")] {
                let turn = read_with(&body, || Reader::with_options(options));
                assert!(
                    turn.issues()
                        .iter()
                        .any(|issue| issue.code() == Code::LimitExceeded && issue.detail().contains(name)),
                    "{name}"
                );
                assert_eq!(
                    Reader::with_options(options).push(&body[..body.len() / 2]).is_err(),
                    ends_reading,
                    "{name}"
                );
            }
        }
    }
    assert!(Reader::with_options(Options::new().max_event_bytes(1)).push_event("{}").is_err());
}

fn converse(end: End) -> Vec<serde_json::Value> {
    [text_call(Bedrock, 0, "f"), ending(Bedrock, end)].concat()
}

#[test]
fn frames_and_the_sdks_events_are_read_alike_wrapped_or_not() {
    let wrapped = [text_call(Anthropic, 0, "f"), ending(Anthropic, End::Clean)].concat();
    for (dialect, events) in [(Bedrock, converse(End::Clean)), (Anthropic, wrapped)] {
        let turn = read_with(aws(&events), Reader::new);
        assert_eq!((turn.dialect(), json!(turn)), (Some(dialect), json!(read(&events))));
        assert!(turn.is_over() && turn.issues().is_empty());
    }
    let mut reader = Reader::new();
    reader
        .push_event(r#"{"chunk": {"bytes": "eyJjaG9pY2VzIjpbeyJkZWx0YSI6eyJjb250ZW50IjoiSGkifX1dfQ=="}}"#)
        .unwrap();
    reader.push_event(r#"{"chunk": {"bytes": "*"}}"#).unwrap();
    assert_eq!(reader.turn().text(), "Hi");
    assert!(reader.turn().issues().to_string().contains("not base64"));
}

#[test]
fn no_flipped_bit_and_no_cut_within_a_frame_goes_unnoticed() {
    let body = aws(&converse(End::Clean));
    for at in 0..body.len() {
        let mut damaged = body.clone();
        damaged[at] ^= 1 << (at % 8);
        let turn = read_with(damaged, Reader::new);
        assert!(at < 6 || turn.issues().to_string().contains("checksum"), "byte {at}: {}", turn.issues());
        assert!(
            !turn.issues().is_empty()
                && turn
                    .calls()
                    .all(|call| call.arguments().is_none() || call.arguments_text() == r#"{"text":"ab"}"#)
        );
        let is_after_the_stop = at == aws(&converse(End::Clean)[..7]).len();
        assert_eq!(read_with(&body[..at], Reader::new).issues().is_empty(), is_after_the_stop, "cut at {at}");
    }
}

#[test]
fn an_oversized_frame_is_refused_from_its_header() {
    for len in [33 << 20, u32::MAX as usize] {
        assert_eq!(Reader::new().push(aws_prelude(len, 0)).unwrap_err().code(), Code::LimitExceeded);
    }
    for prelude in [aws_prelude(3, 0), aws_prelude(20, 5)] {
        assert!(read_with(prelude, Reader::new).issues().to_string().contains("lengths contradict"));
    }
}

#[test]
fn an_exception_frame_is_the_providers_error() {
    let error =
        aws_frame(&[(":message-type", "error"), (":error-code", "Internal"), (":error-message", "Oops")], "");
    for (body, detail) in
        [(aws(&converse(End::Error)), "throttlingException: Too busy"), (error, "Internal: Oops")]
    {
        let turn = read_with(body, Reader::new);
        assert_eq!((codes(turn.issues()), turn.issues()[0].detail()), (vec![Code::ProviderError], detail));
    }
}

#[test]
fn a_body_of_another_format_says_so_and_how_it_began() {
    for (body, began) in [
        (&b"data: {\"token\": \"Hi\"}\n\ndata: [DONE]\n\n"[..], "token"),
        (b"data: [DONE]\n\n", "[DONE]"),
        (b"{\"event_type\": \"text\", \"message\": \"Hi\"}\n{\"event_type\": \"end\"}\n", "event_type"),
        (
            b"data: {\"choices\": [{\"text\": \"Hi\", \"finish_reason\": \"stop\"}]}\n\ndata: [DONE]\n\n",
            "choices",
        ),
        (b"{\"output\": [\"Hi\"], \"status\": \"completed\"}", "output"),
        (b"\0\x01ftyp", "ftyp"),
    ] {
        let turn = read_with(body, Reader::new);
        assert_eq!(codes(turn.issues()), [Code::NothingRead], "{began}");
        assert!(turn.issues()[0].detail().contains(began));
    }
}

#[test]
fn the_quote_of_a_foreign_body_does_not_depend_on_the_cuts() {
    let body = b"data: {\"kind\":1}\n\ndata: [DONE]\n\n: and more";
    crate::support::stream_promises::any_bytes_give_a_sound_turn(body, &[1], 0);
}

use jsofar::ErrorKind::*;
use jsofar::{DuplicateKeys, Error, ErrorKind, LeniencyKind, Options, Parser, parse_partial};
use serde_json::json;

use crate::support::promises::{
    agrees_with_serde_json, cuts_do_not_matter, short_deltas_agree_with_serde_json,
};

fn read(text: &[u8], options: Options) -> Result<String, Error> {
    cuts_do_not_matter(text, &[2, 3, 7], options);
    let mut parser = Parser::with_options(options);
    parser.push_bytes(text).inspect_err(|error| assert_eq!(parser.error(), Some(error)))?;
    Ok(parser.finish()?.to_string())
}

#[track_caller]
fn refuses(text: &[u8], options: Options, kind: ErrorKind, offset: usize, pointer: &str) {
    let error = read(text, options).unwrap_err();
    assert_eq!((error.kind(), error.offset(), error.pointer()), (kind, offset, pointer), "{error}");
}

#[test]
fn a_prefix_shows_what_is_certain() {
    for (prefix, value) in [
        ("", json!({})),
        (r#"{"ta"#, json!({})),
        (r#"{"task":"#, json!({})),
        (r#"{"task": "line\"#, json!({"task": "line"})),
        (r#"{"task": "line\ud83d"#, json!({"task": "line"})),
        (r#"{"steps": ["draft""#, json!({"steps": ["draft"]})),
        (r#"{"n": 12"#, json!({})),
        (r#"{"n": 12, "done": f"#, json!({"n": 12, "done": false})),
    ] {
        assert_eq!(parse_partial(prefix).unwrap(), value, "{prefix}");
    }
    assert_eq!(parse_partial("{]").unwrap_err().kind(), UnexpectedByte);
}

#[test]
fn errors_name_the_first_impossible_byte_and_its_path() {
    let cases: &[(&[u8], _, _, _)] = &[
        (b"", CutOff, 0, ""),
        (b"-", CutOff, 1, ""),
        (b"[1", CutOff, 2, "/0"),
        (br#"{"a/b": {"~": tr"#, CutOff, 16, "/a~1b/~0"),
        (b"[\"\xe6\x97", CutOff, 4, "/0"),
        (br#"{"a": [1, x]}"#, UnexpectedByte, 10, "/a/1"),
        (br#"{"a" 1}"#, UnexpectedByte, 5, "/a"),
        (br#"{"a": 1,}"#, UnexpectedByte, 8, ""),
        (b"[1,]", UnexpectedByte, 3, "/1"),
        (b"[true}", UnexpectedByte, 5, ""),
        (b"[nul1]", UnexpectedByte, 4, "/0"),
        (b"[\xe6\x97\xa5]", UnexpectedByte, 1, "/0"),
        (b"```json\n{}\n```", UnexpectedByte, 0, ""),
        (b"{} {}", TrailingText, 3, ""),
        (b"[01]", InvalidNumber, 2, "/0"),
        (b"[1}", InvalidNumber, 2, "/0"),
        (b"1,", InvalidNumber, 1, ""),
        (br#"{"n": 1.e3}"#, InvalidNumber, 8, "/n"),
        (br#"{"n": 1]"#, InvalidNumber, 7, "/n"),
        (b"[1e309]", NumberOutOfRange, 5, "/0"),
        (b"[99999999999999999999e290]", NumberOutOfRange, 24, "/0"),
        (br#"["\w"]"#, InvalidEscape, 3, "/0"),
        (br#"["\u12g4"]"#, InvalidEscape, 6, "/0"),
        (br#"["\udc00"]"#, LoneSurrogate, 5, "/0"),
        (br#"["\ud83dx"]"#, LoneSurrogate, 8, "/0"),
        (br#"["\ud83d\n"]"#, LoneSurrogate, 9, "/0"),
        (br#"["\ud83d\u0041"]"#, LoneSurrogate, 10, "/0"),
        (br#"["\ud83d\ud83d"]"#, LoneSurrogate, 11, "/0"),
        (b"[\"a\nb\"]", ControlCharacter, 3, "/0"),
        (b"[\"\xff\"]", InvalidUtf8, 2, "/0"),
        (b"[\"\xe6\x97\"]", InvalidUtf8, 4, "/0"),
        (b"[\"\xed\xa0\x80\"]", InvalidUtf8, 3, "/0"),
        (br#"{"a": 1, "\u0061": 2}"#, DuplicateKey, 16, "/a"),
    ];
    for &(text, kind, offset, pointer) in cases {
        refuses(text, Options::new(), kind, offset, pointer);
    }
}

#[test]
fn messages_name_the_cause_and_hold_no_control_characters() {
    let message = |text: &str| read(text.as_bytes(), Options::new()).unwrap_err().to_string();
    assert_eq!(
        message(r#"{"\u001b":1,"\u001b":2}"#),
        r#"the key "\u001b" is repeated at byte 19, in /\u001b"#
    );
    assert_eq!(message("```"), "expected a value, found a Markdown code fence ('`') at byte 0");
    assert_eq!(message("[\"\n"), "a raw newline (U+000A) in a string at byte 2, in /0");
    assert!(message("[\"\t").starts_with("a raw tab"));
    assert_eq!(message("{\"a"), "the text is cut off (expected the rest of a key) at byte 3");
    assert_eq!(message("[\"a"), "the text is cut off (expected the rest of a string) at byte 3, in /0");
}

#[test]
fn numbers_at_the_edge_of_f64_agree_with_serde_json() {
    let huge = format!("1{}", "0".repeat(400));
    for text in [
        "1.7976931348623157e308",
        "1.8e308",
        "-1e309",
        "0e99999999999",
        "1e-99999999999",
        "-0",
        "-0.0",
        "0.001e310",
    ] {
        agrees_with_serde_json(text.as_bytes());
    }
    agrees_with_serde_json(format!("{huge}e-200").as_bytes());
    agrees_with_serde_json(format!("[-{huge}").as_bytes());
    refuses(format!("[-{huge}").as_bytes(), Options::new(), CutOff, 403, "/0");
    refuses(format!("[{huge}]").as_bytes(), Options::new(), NumberOutOfRange, 402, "/0");
    refuses(format!("[{huge}e+0]").as_bytes(), Options::new(), NumberOutOfRange, 403, "/0");
    refuses(huge.as_bytes(), Options::new(), NumberOutOfRange, 401, "");
}

#[test]
fn every_byte_at_every_place_in_a_run_is_read_as_serde_json_reads_it() {
    for len in (1..=18).chain([33, 70]) {
        for at in 0..len {
            for byte in 0..=255 {
                let mut run = vec![b'a'; len];
                run[at] = byte;
                let mut parser = Parser::new();
                let pushed =
                    [b"\"", &run[..], b"\""].into_iter().try_for_each(|piece| parser.push_bytes(piece));
                let ours = pushed.and_then(|()| parser.finish().map(|value| value.to_value())).ok();
                assert_eq!(ours, serde_json::from_slice(&[b"\"", &run[..], b"\""].concat()).ok(), "{run:?}");
            }
        }
    }
}

#[test]
fn every_short_delta_of_escapes_and_digits_is_read_as_serde_json_reads_it() {
    let alphabet = *b"\\n\"7\0";
    for len in 1..=8 {
        // Every text of up to five bytes, and a spread of the longer ones.
        for number in (0..5_usize.pow(len)).step_by(if len > 5 { 5_usize.pow(len - 5) + 2 } else { 1 }) {
            let delta: Vec<u8> = (0..len).map(|place| alphabet[number / 5_usize.pow(place) % 5]).collect();
            short_deltas_agree_with_serde_json(&delta, &[4, len as u8]);
            short_deltas_agree_with_serde_json(&[b"\\", &delta[..]].concat(), &[5, len as u8]);
        }
    }
    for byte in 0..=255 {
        short_deltas_agree_with_serde_json(&[b'1', b'2', byte, b'3'], &[2, 8]);
        short_deltas_agree_with_serde_json(&[b'\\', byte, b'\\', byte], &[5, 3]);
    }
}

#[test]
fn a_repeated_key_is_found_in_objects_of_any_width() {
    for width in [1, 15, 16, 17, 18, 100] {
        let members: String = (0..width).map(|n| format!(r#""k{n}":{{"k{n}":{n}}},"#)).collect();
        for repeat in [0, width - 1] {
            let text = format!(r#"{{{members}"k{repeat}":0}}"#);
            refuses(text.as_bytes(), Options::new(), DuplicateKey, text.len() - 4, &format!("/k{repeat}"));
        }
        assert!(read(format!(r#"{{{members}"k":0}}"#).as_bytes(), Options::new()).is_ok());
    }
}

#[test]
fn under_last_wins_the_last_value_takes_the_first_place() {
    let options = Options::new().duplicate_keys(DuplicateKeys::Last);
    let wide: String = (0..20).map(|n| format!(r#""k{n}":0,"#)).collect();
    let repeated_late = read(format!(r#"{{{wide}"z":1,"z":2}}"#).as_bytes(), options);
    assert_eq!(repeated_late.unwrap(), format!(r#"{{{wide}"z":2}}"#));
    assert_eq!(read(br#"{"z":[1],"a":2,"z":3,"z":{"z":4}}"#, options).unwrap(), r#"{"z":{"z":4},"a":2}"#);
}

#[test]
fn limits_refuse_at_the_first_byte_over() {
    let nested = |depth| ["[".repeat(depth), "]".repeat(depth)].concat();
    assert!(read(nested(127).as_bytes(), Options::new()).is_ok());
    refuses(nested(128).as_bytes(), Options::new(), DepthLimit, 127, &"/0".repeat(127));
    assert!(read(b"[\"ab\"]", Options::new().max_text_bytes(6)).is_ok());
    refuses(b"[\"ab\"] ", Options::new().max_text_bytes(6), SizeLimit, 6, "");
    refuses("[\"a日\"]".as_bytes(), Options::new().max_text_bytes(4), SizeLimit, 4, "/0");
}

#[test]
fn complete_is_told_from_needs_more_without_finishing() {
    for (text, complete) in
        [("", false), ("12", false), ("12 ", true), ("tru", false), ("true", true), ("{}", true)]
    {
        let mut parser = Parser::new();
        parser.push(text).unwrap();
        assert_eq!(parser.is_complete(), complete, "{text}");
    }
}

#[test]
fn leniency_loses_nothing_and_reports_each_use() {
    let lenient = Options::new().lenient(true);
    let text = "```JSON\n{\"a\": [1,], \"b\": \"x\n\ty\",}\n```\n";
    assert_eq!(read(text.as_bytes(), lenient).unwrap(), r#"{"a":[1],"b":"x\n\ty"}"#);
    let mut parser = Parser::with_options(lenient);
    parser.push(text).unwrap();
    let uses: Vec<_> =
        parser.leniencies().iter().map(|leniency| (leniency.kind(), leniency.offset())).collect();
    use LeniencyKind::*;
    assert_eq!(
        uses,
        [(CodeFence, 0), (TrailingComma, 17), (RawWhitespace, 27), (RawWhitespace, 28), (TrailingComma, 32)]
    );
    assert_eq!(read(b"```{}```", lenient).unwrap(), "{}");
    assert_eq!(read(b"``` 12```", lenient).unwrap(), "12");
}

#[test]
fn leniency_never_guesses() {
    let cases: &[(&[u8], _, _, _)] = &[
        (b"```json\n{}", CutOff, 10, ""),
        (b"```json\n{}\n``", CutOff, 13, ""),
        (b"[1,", CutOff, 3, "/1"),
        (b"[,]", UnexpectedByte, 1, "/0"),
        (b"{\"a\":]", UnexpectedByte, 5, "/a"),
        (b"]", UnexpectedByte, 0, ""),
        (b"[1,,]", UnexpectedByte, 3, "/1"),
        (b"```js\n{}```", UnexpectedByte, 5, ""),
        (b"```json5\n{}```", UnexpectedByte, 7, ""),
        (b"``` ```{}", UnexpectedByte, 4, ""),
        (b"```{}`x`", UnexpectedByte, 6, ""),
        (b"{}```", TrailingText, 2, ""),
        (b"1`", InvalidNumber, 1, ""),
        (b"[\"\x01\"]", ControlCharacter, 2, "/0"),
    ];
    for &(text, kind, offset, pointer) in cases {
        refuses(text, Options::new().lenient(true), kind, offset, pointer);
    }
}

#[test]
fn an_error_says_what_was_found_and_what_was_due() {
    for (text, lenient, message) in [
        ("```", false, "expected a value, found a Markdown code fence ('`') at byte 0"),
        ("[`", false, "expected a value or ']', found '`' at byte 1, in /0"),
        ("é", false, "expected a value, found a non-ASCII byte at byte 0"),
        ("\x1b", false, "expected a value, found U+001B at byte 0"),
        ("1 x", false, "'x' after the end of the value at byte 2"),
        ("1x", false, "an invalid number with 'x' at byte 1"),
        ("\"\\w", false, "an invalid escape with 'w' at byte 2"),
        ("\"\n", false, "a raw newline (U+000A) in a string at byte 1"),
        ("\"\t", false, "a raw tab (U+0009) in a string at byte 1"),
        ("```py", true, "expected ``` or ```json, then a value, found 'p' at byte 3"),
        ("```{}`x", true, "expected a closing ```, found 'x' at byte 6"),
    ] {
        assert_eq!(read(text.as_bytes(), Options::new().lenient(lenient)).unwrap_err().to_string(), message);
    }
    assert_eq!(LeniencyKind::TrailingComma.to_string(), "a trailing comma");
}

//! The binary, as a user runs it.

#![cfg(feature = "cli")]

mod support;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use support::wire::*;

fn spawn(arguments: &str) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_jsofar"));
    command.args(arguments.split(' ')).current_dir(env!("CARGO_TARGET_TMPDIR"));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// The exit code, standard output and standard error.
fn run(arguments: &str, input: impl AsRef<[u8]>) -> (i32, String, String) {
    let mut child = spawn(arguments);
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    let output = child.wait_with_output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn save(name: &str, content: impl AsRef<[u8]>) {
    std::fs::write(format!("{}/{name}", env!("CARGO_TARGET_TMPDIR")), content).unwrap();
}

#[test]
fn parse_prints_values_changes_or_the_final_value() {
    let text = "\u{feff}{\"z\": \"ab\", \"n\": 1.50}\r\n";
    assert_eq!(
        run("parse --chunk 11", text),
        (0, "{\"z\":\"a\"}\n{\"z\":\"ab\"}\n{\"z\":\"ab\",\"n\":1.50}\n".into(), String::new())
    );
    assert_eq!(run("parse --emit final --chunk 1", text).1, "{\"z\":\"ab\",\"n\":1.50}\n");
    let changes = [
        r#"{"op":"add","path":"","value":["a"]}"#,
        r#"{"op":"append","path":"/0","value":"b"}"#,
        r#"{"op":"complete","path":"/0"}"#,
        r#"{"op":"complete","path":""}"#,
    ];
    assert_eq!(run("parse --emit changes --chunk 3", r#"["ab"]"#).1.lines().collect::<Vec<_>>(), changes);
    assert_eq!(
        run("parse --lenient --emit final", "[1,]"),
        (0, "[1]\n".into(), "warning: accepted a trailing comma at byte 3\n".into())
    );
}

#[test]
fn an_error_shows_the_text_around_the_fault() {
    let expected =
        "error: expected a value, found 'x' at byte 12, in /日/1\n  {\"日\": [1, x]}\n             ^\n";
    assert_eq!(run("parse --emit final", r#"{"日": [1, x]}"#), (1, String::new(), expected.into()));
    assert!(
        run("predict", sse(&chat_events("f", r#"{"a": oops}"#, 3, End::Clean)))
            .2
            .ends_with("  {\"a\": oops}\n        ^\n")
    );
    assert!(run("parse", b"\xff\xfe{\0}\0").2.contains("UTF-16"));
    assert!(run("parse --max-depth 1", "[[").2.contains("LIMIT_EXCEEDED"));
}

#[test]
fn a_schema_stops_parse_at_the_first_certain_violation() {
    save("schema.json", r#"{"items": {"maxLength": 2, "pattern": "^a"}}"#);
    let (code, shown, error) = run("parse --schema schema.json --chunk 1", r#"["abc"]"#);
    assert_eq!(
        (code, shown.lines().last(), error.as_str()),
        (1, Some(r#"["ab"]"#), "error: SCHEMA_VIOLATION at /0: expected at most 2 characters, got more\n")
    );
    assert_eq!(run("parse --schema schema.json --emit final", r#"["b"]"#).0, 1);
}

#[test]
fn the_bundled_recordings_grow_and_commit_or_roll_back() {
    let recording = |name: &str| {
        std::fs::read(format!("{}/examples/recordings/{name}.sse", env!("CARGO_MANIFEST_DIR"))).unwrap()
    };
    let (code, output, errors) = run("predict", recording("document"));
    let states: Vec<Value> = output.lines().map(|line| line.parse().unwrap()).collect();
    assert!(
        code == 0
            && errors.is_empty()
            && states.len() > 15
            && states.windows(2).all(|pair| jsofar::check_prefix(&pair[0], &pair[1]).is_ok())
    );
    assert_eq!(states.last().unwrap()["write_document"]["title"], "Cat in Café");
    let (code, output, errors) = run("predict --map title=write_document:title", recording("truncated"));
    assert!(
        code == 1
            && output.contains("Cat")
            && output.ends_with("\n{}\n")
            && errors.contains("cut off by the token limit")
    );
    assert!(
        run("predict --emit agui", recording("parallel"))
            .1
            .ends_with("\"RUN_FINISHED\",\"threadId\":\"thread-1\",\"runId\":\"run-1\"}\n\n")
    );
}

#[test]
fn files_may_come_in_any_encoding_that_editors_save() {
    let text = "\u{feff}{\r\n\"é\": 1.50\r\n}";
    let wide =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    for bytes in [text.as_bytes().to_vec(), wide(text, u16::to_le_bytes), wide(text, u16::to_be_bytes)] {
        save("state.json", bytes);
        assert_eq!(
            run("predict --state state.json", sse(&[chat_finish("stop")])),
            (0, "{\"é\":1.50}\n".into(), String::new())
        );
    }
    save("state.json", b"{\"\xe9\": 1}");
    assert_eq!(
        run("predict --state state.json", "").2,
        "error: state.json: byte 2 is not UTF-8; save the file as UTF-8\n"
    );
}

#[test]
fn damaged_text_is_refused_with_its_cause() {
    save("damaged.json", b"\xff\xfe\"\0\x00\xd8\"\0");
    assert_eq!(
        run("gate --tools damaged.json", "").2,
        "error: damaged.json: byte 4 is not UTF-16LE; save the file as UTF-8\n"
    );
    let (code, _, error) = run("parse --emit final --chunk 1", b"\xef\xbb\xbf[\"\xff\"]");
    assert!(code == 1 && error.contains("UTF-8") && error.contains("byte 5"), "{error}");
}

#[test]
fn a_broken_tool_can_be_skipped() {
    save("half-broken.json", r#"{"f": {}, "g": {"type": "dict"}}"#);
    for command in ["gate", "predict"] {
        let call = |name: &str, flags: &str| {
            run(
                &format!("{command} --tools half-broken.json{flags}"),
                sse(&chat_events(name, "{}", 1, End::Clean)),
            )
        };
        assert_eq!(call("f", "").0, 2);
        let (code, _, errors) = call("f", " --skip-broken-tools");
        assert!(code == 0 && errors.starts_with("warning: half-broken.json: tool \"g\": "), "{errors}");
        let (code, output, errors) = call("g", " --skip-broken-tools");
        assert!(code == 1 && (output + &errors).contains("TOOL_BROKEN"));
    }
}

#[test]
fn gate_reads_a_fixture_and_tells_usage_from_refusal() {
    save(
        "fixture.json",
        json!({"payloads": chat_events("f", "", 1, End::Clean).iter().map(payload).collect::<Vec<_>>()})
            .to_string(),
    );
    save("broken.json", r#"{"f": {"type": 5}}"#);
    let (code, report, _) = run("gate --fixture fixture.json", "");
    assert_eq!(
        (code, &report.parse::<Value>().unwrap()["calls"]),
        (0, &json!([{"index": 0, "id": "id_f", "name": "f", "arguments": "{}", "valid": true}]))
    );
    for (flags, code) in [
        ("--strict", 1),
        ("--expected-calls 2", 1),
        ("--tools broken.json", 2),
        ("--tools absent.json", 2),
        ("--chunk 0", 2),
    ] {
        assert_eq!(run(&format!("gate --fixture fixture.json {flags}"), "").0, code, "{flags}");
    }
}

#[test]
fn no_control_character_from_a_model_is_printed_raw() {
    let nasty = "\x1b[2J\x07\r\x7f\u{9b}\u{202e}";
    let calls = [
        chat_events(nasty, &json!({nasty: nasty}).to_string(), 5, End::Dropped),
        open_call(jsofar::Dialect::OpenAiChat, 1, "g", &[nasty]),
    ];
    let stream =
        sse(&[vec![chat(json!({"content": nasty}))], calls.concat(), vec![json!({"error": nasty})]].concat());
    let text = format!("[{}, \"{nasty}", json!(nasty));
    for (command, input) in [
        ("gate", &stream),
        ("predict", &stream),
        ("predict --emit agui", &stream),
        ("predict --emit steps", &stream),
        ("parse", &text),
    ] {
        let (_, output, errors) = run(command, input);
        assert!(
            output.contains("\\u009b")
                && !(output + &errors).contains(|c: char| c != '\n' && (c.is_control() || c == '\u{202e}')),
            "{command}"
        );
    }
}

#[test]
fn input_is_handled_as_it_arrives_and_a_closed_pipe_ends_it_quietly() {
    let mut child = spawn("parse");
    let (mut input, mut output, mut line) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()), String::new());
    input.write_all(b"[").unwrap();
    output.read_line(&mut line).unwrap();
    drop(output);
    // Another test's child may hold the pipe for a moment, between its fork and its exec.
    let _ = (0..100_000).try_for_each(|_| input.write_all(b"1,"));
    drop(input);
    let ended = child.wait_with_output().unwrap();
    assert_eq!((line.as_str(), ended.status.code(), ended.stderr.len()), ("[]\n", Some(0), 0));
}

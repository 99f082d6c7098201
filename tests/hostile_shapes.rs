//! Whatever the shape of the calls, an encoder's output and memory are a bounded multiple of them.

use allocation_counter::measure;
use jsofar::{AgUi, Mapping, Reader, StepLog, TurnEvents};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

// The figures of docs/reference/events.md.
const OUTPUT_PER_BYTE: usize = 40;
const OUTPUT_PER_BYTE_WITH_PROGRESS: usize = 200;
const MEMORY_PER_BYTE: usize = 40;
const PER_DELTA: usize = 400;
const AT_FIRST: usize = 128 << 10;

#[derive(Clone, Debug)]
struct Call {
    name: String,
    arguments: String,
}

fn call(name: &str, arguments: &str) -> Call {
    Call { name: name.to_owned(), arguments: arguments.to_owned() }
}

/// The deltas of the calls, with their index, one call after another or in turns.
fn deltas(calls: &[Call], size: usize, in_turns: bool) -> Vec<(usize, usize, &str)> {
    let mut deltas = Vec::new();
    for (index, call) in calls.iter().enumerate() {
        let pieces = call.arguments.as_bytes().chunks(size).map(|piece| str::from_utf8(piece).unwrap());
        deltas.extend([""].into_iter().chain(pieces).enumerate().map(|(turn, piece)| (turn, index, piece)));
    }
    if in_turns {
        deltas.sort_unstable();
    }
    deltas
}

/// Gives the state that an AG-UI client ends with.
fn stays_bounded(calls: &[Call], size: usize, in_turns: bool, mapping: Option<Mapping>) -> Value {
    let chunk = |delta: Value, reason: Value| json!({"choices": [{"delta": delta, "finish_reason": reason}]});
    let events = deltas(calls, size, in_turns).into_iter().map(|(turn, index, piece)| {
        let entry = match turn {
            0 => json!({"index": index, "id": format!("c{index}"), "function": {"name": calls[index].name}}),
            _ => json!({"index": index, "function": {"arguments": piece}}),
        };
        chunk(json!({"tool_calls": [entry]}), Value::Null)
    });
    let events: Vec<Value> = events.chain([chunk(json!({}), json!("tool_calls"))]).collect();
    let input: usize = calls.iter().map(|call| call.name.len() + call.arguments.len()).sum();

    let mut reader = mapping.map_or_else(Reader::new, |mapping| Reader::new().with_mapping(mapping));
    let agui = || AgUi::new("t", "r");
    let mut runs = [agui(), agui().with_append(true), agui().with_progress(true)];
    let (mut log, mut plain, mut state) = (StepLog::new(), TurnEvents::new(), json!({}));
    let mut costs = ["AG-UI", "appends", "progress", "steps", "turn events"].map(|name| (name, 0, 0));
    for event in &events {
        reader.push_event(&event.to_string()).unwrap();
        for (encoder, (name, output, held)) in costs.iter_mut().enumerate() {
            let mut sse = String::new();
            let counted = measure(|| match encoder {
                0..3 => runs[encoder].write_update(&reader, &mut sse),
                3 => sse.extend(log.update(&reader).iter().map(|event| event.to_sse())),
                _ => sse.extend(plain.update(&reader).iter().map(|event| json!(event).to_string())),
            });
            let peak = *held + counted.bytes_max as i64;
            *held += counted.bytes_current - sse.capacity() as i64;
            *output += sse.len();
            let (per_byte, memory) = match *name {
                "progress" => (OUTPUT_PER_BYTE_WITH_PROGRESS, OUTPUT_PER_BYTE_WITH_PROGRESS),
                _ => (OUTPUT_PER_BYTE, MEMORY_PER_BYTE),
            };
            let fixed = AT_FIRST + PER_DELTA * events.len();
            assert!(*output <= per_byte * input + fixed, "{name}: {output} bytes for {input}");
            assert!(peak as usize <= memory * input + fixed, "{name}: {peak} bytes of memory for {input}");
            for frame in sse.split_terminator("\n\n").filter(|frame| encoder == 0 && frame.contains("STATE_"))
            {
                let event: Value = serde_json::from_str(&frame["data: ".len()..]).unwrap();
                match event.get("delta") {
                    Some(ops) => json_patch::patch(
                        &mut state,
                        &serde_json::from_value::<json_patch::Patch>(ops.clone()).unwrap(),
                    )
                    .unwrap(),
                    None => state = event["snapshot"].clone(),
                }
            }
        }
    }
    assert!(state == reader.state().to_value(), "the client has all of it in the end");
    state
}

fn arguments() -> impl Strategy<Value = String> {
    let key = (prop::sample::select(vec!["k", "/", "\\u0001"]), prop::sample::select(vec![1, 300, 4000]));
    let filling = prop::sample::select(vec![
        format!("[{}1]", "1,".repeat(4000)),
        format!("[{}0]", r#""abc",[],"#.repeat(800)),
        format!("{{{}\"z\":1}}", (0..1000).map(|key| format!("\"{key}\":1,")).collect::<String>()),
        format!("\"{}\"", "x".repeat(8000)),
        format!("{{\"__proto__\":[{}1]}}", "1,".repeat(4000)),
    ]);
    (key, prop::sample::select(vec![0, 10, 110]), filling).prop_map(|((unit, count), depth, filling)| {
        format!(r#"{{"{}":{}{filling}{}}}"#, unit.repeat(count), "[".repeat(depth), ",1]".repeat(depth))
    })
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(1), max_shrink_iters: 0, failure_persistence: None, ..Config::default() })]

    #[test]
    fn output_and_memory_are_a_multiple_of_the_input(
        large in prop::collection::vec(arguments(), 1..3),
        name in prop::sample::select(vec!["f".to_owned(), "n".repeat(3000)]),
        small in prop::collection::vec(prop::sample::select(vec!["{}", "{]", r#"{"a":1}x"#]), 0..60),
        size in prop::sample::select(vec![3, 60, 4096]),
        in_turns: bool,
        has_one_key: bool,
    ) {
        let calls: Vec<Call> = large.iter().map(String::as_str).chain(small).map(|text| call(&name, text)).collect();
        stays_bounded(&calls, size, in_turns, has_one_key.then(|| Mapping::new().all("one", &name)));
    }
}

#[test]
fn a_long_key_is_not_repeated_for_each_value_under_it() {
    let key = "k".repeat(50_000);
    for (value, size) in [
        (format!("[{}1]", "1,".repeat(75_000)), 70_000),
        (format!("\"{}\"", "x".repeat(20_000)), 20),
        (
            format!(
                "{}{}1{}",
                "[".repeat(110),
                "1,".repeat(100),
                format!("{}]", ",1".repeat(100)).repeat(110)
            ),
            100,
        ),
    ] {
        stays_bounded(&[call("f", &format!(r#"{{"{key}":{value}}}"#))], size, false, None);
    }
}

#[test]
fn a_large_call_is_not_sent_again_for_each_later_one() {
    let large = json!({"text": "x".repeat(100_000)});
    for (later, mapping, keys) in
        [("{}", None, 201), ("{]", None, 1), ("{]", Some(Mapping::new().all("f", "f")), 1)]
    {
        let calls = [vec![call("f", &large.to_string())], vec![call("f", later); 200]].concat();
        let state = stays_bounded(&calls, 5000, false, mapping);
        let state = state.as_object().unwrap();
        assert!(state.len() == keys && state.values().any(|value| *value == large));
    }
    let calls = [vec![call("f", &large.to_string())], vec![call("__proto__", r#"{"a":1}"#); 200]].concat();
    stays_bounded(&calls, 5000, false, None);
}

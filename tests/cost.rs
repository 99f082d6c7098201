//! Memory and allocations, which can be counted where time cannot.

#[path = "../benches/support/workloads.rs"]
#[allow(dead_code)]
mod workloads;

use allocation_counter::measure;
use jsofar::{AgUi, Parser, Predictor, Reader};
use workloads::*;

#[test]
fn a_parsers_peak_memory_is_a_small_multiple_of_the_text() {
    for (name, text, limit) in [("document", DOCUMENT, 3.0), ("records", RECORDS, 6.0)] {
        let peak = |text: &str, pieces: &[&str]| {
            let counted = measure(|| {
                let mut parser = Parser::new();
                pieces.iter().for_each(|piece| parser.push(piece).unwrap());
            });
            counted.bytes_max as f64 / text.len() as f64
        };
        println!("{name}: {:.1} times the text", peak(text, &cut(text)));
        for text in (0..24).map(|step| resized(text, 50_000 + step * 5_000)) {
            let worst = peak(&text, &cut(&text)).max(peak(&text, &[&text]));
            assert!(worst <= limit, "{name} at {} bytes: {worst}", text.len());
        }
    }
}

#[test]
fn a_push_allocates_only_when_a_buffer_is_full() {
    for pieces in [DOCUMENT, RECORDS].map(cut) {
        let counted = measure(|| {
            let mut parser = Parser::new();
            for piece in &pieces {
                let mark = parser.mark();
                parser.push(piece).unwrap();
                std::hint::black_box(parser.changes_since(mark).count());
            }
        });
        assert!(counted.count_total < 30, "{} allocations in {} pushes", counted.count_total, pieces.len());
    }
}

#[test]
fn a_small_call_takes_few_allocations() {
    let pieces = cut(SMALL);
    let counted = measure(|| {
        let mut predictor = Predictor::new();
        predictor.start(0, "write").unwrap();
        pieces.iter().for_each(|piece| _ = predictor.push(0, piece).unwrap());
        predictor.finish(0).unwrap();
    });
    println!("a small call: {} allocations", counted.count_total);
    assert!(counted.count_total <= 9, "{} allocations", counted.count_total);
}

#[test]
fn a_growing_string_allocates_nothing_from_the_reader_to_its_sse() {
    let deep = format!(r#"{{"a":{}"{}"{}}}"#, "[".repeat(120), "x".repeat(100_000), "]".repeat(120));
    let (document, deep) = (cut(DOCUMENT), cut(&deep));
    let streams = [
        chat_payloads(&document),
        chat_payloads(&deep),
        calls_in_turns(2, &document),
        text_payloads(&document),
        anthropic_payloads(&document),
        responses_payloads(&document),
        gemini_payloads(&document),
        numbered(chat_payloads(&document)),
    ];
    for (number, payloads) in streams.iter().enumerate() {
        let frames: Vec<String> = payloads.iter().map(|payload| format!("data: {payload}\n\n")).collect();
        for append in [false, true] {
            let (mut reader, mut agui) = (Reader::new(), AgUi::new("t", "r").with_append(append));
            let (mut sse, mut sent) = (String::new(), 0);
            let mut relay = |frames: &[String]| {
                for frame in frames {
                    reader.push(frame).unwrap();
                    agui.write_update(&reader, &mut sse);
                    sent += sse.drain(..).count();
                }
            };
            relay(&frames[..1000]);
            // Each of the few buffers doubles about five times.
            let allocations = measure(|| relay(&frames[1000..frames.len() - 100])).count_total;
            assert!(
                allocations < 60,
                "stream {number}: {allocations} allocations in {} deltas",
                frames.len()
            );
            assert!(sent > 50 * frames.len());
        }
    }
}

#[test]
fn a_reader_holds_a_calls_text_once_beside_its_parse() {
    let text = resized(DOCUMENT, 1_000_000);
    let (payloads, mut reader) = (chat_payloads(&cut(&text)), Reader::new());
    let held =
        measure(|| payloads.iter().for_each(|payload| reader.push_event(payload).unwrap())).bytes_current;
    assert!((held as f64) < 2.5 * text.len() as f64, "{held} bytes");
}

//! Memory and allocations, which can be counted where time cannot.

#[path = "../benches/support/workloads.rs"]
#[allow(dead_code)]
mod workloads;

use allocation_counter::measure;
use jsofar::Parser;
use workloads::{DOCUMENT, RECORDS, cut, resized};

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

//! Time against size beside the peers, as an SVG chart on standard output.

mod support;

use support::cases::Contender;
use support::workloads::{DOCUMENT, RECORDS, cut, resized};
use support::{contenders, peers, timing};

const SIZES: [usize; 7] = [1_000, 3_000, 10_000, 30_000, 100_000, 300_000, 1_000_000];
/// Each with its colour and the largest size that it finishes in seconds.
const LINES: [(&str, Contender, &str, usize); 5] = [
    ("partial-json-fixer", peers::partial_json_fixer, "#cc79a7", 100_000),
    ("jiter", peers::jiter, "#d55e00", 100_000),
    ("actson (events only)", peers::actson, "#e69f00", usize::MAX),
    ("floor (shows nothing)", contenders::floor, "#777777", usize::MAX),
    ("jsofar", contenders::parser, "#0072b2", usize::MAX),
];

fn main() {
    println!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 860 400" font-family="sans-serif" font-size="13">"#
    );
    println!(r#"<rect width="860" height="400" fill="white"/>"#);
    panel("document", DOCUMENT, 70.0);
    panel("records", RECORDS, 490.0);
    for (index, (name, _, colour, _)) in LINES.iter().enumerate() {
        println!(r#"<text x="{}" y="385" fill="{colour}">● {name}</text>"#, [70, 230, 320, 500, 690][index]);
    }
    println!("</svg>");
}

fn panel(title: &str, text: &str, left: f64) {
    let x = |bytes: f64| left + (bytes.log10() - 3.0) * 112.0;
    let y = |seconds: f64| 330.0 - (seconds.log10() + 6.0) * 40.0;
    println!(
        r#"<text x="{left}" y="24" font-weight="bold">{title}: total time in pieces of 1 to 8 bytes</text>"#
    );
    for (label, seconds) in [("1 µs", 1e-6), ("100 µs", 1e-4), ("10 ms", 1e-2), ("1 s", 1.0)] {
        println!(r##"<path d="M{left} {:.0}h336" stroke="#ddd"/>"##, y(seconds));
        println!(r#"<text x="{}" y="{:.0}" text-anchor="end">{label}</text>"#, left - 8.0, y(seconds) + 4.0);
    }
    for (label, bytes) in [("1 KB", 1e3), ("10 KB", 1e4), ("100 KB", 1e5), ("1 MB", 1e6)] {
        println!(r#"<text x="{:.0}" y="350" text-anchor="middle">{label}</text>"#, x(bytes));
    }
    for (_, contender, colour, largest) in LINES {
        let point = |&bytes: &usize| {
            let text = resized(text, bytes);
            let pieces = cut(&text);
            let samples =
                (0..if bytes == largest { 1 } else { 5 }).map(|_| timing::seconds(&|| contender(&pieces)));
            format!("{:.0},{:.0}", x(text.len() as f64), y(timing::median(samples.collect())))
        };
        let points: Vec<String> = SIZES.iter().filter(|&&bytes| bytes <= largest).map(point).collect();
        println!(
            r#"<polyline points="{}" fill="none" stroke="{colour}" stroke-width="2.5"/>"#,
            points.join(" ")
        );
    }
}

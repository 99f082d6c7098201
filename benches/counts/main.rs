//! Runs each case once, for `check.py` to count under Valgrind, and prints its input, name and number of deltas.
//! An input's first case is the one that the others are held against. An argument picks the inputs that contain it.

#![allow(dead_code, reason = "each bench uses a part")]

#[path = "../support/contenders.rs"]
mod contenders;
#[path = "../support/workloads.rs"]
mod workloads;

use std::hint::black_box;

use workloads::*;

type Wrap = fn(&[&str]) -> Vec<String>;

/// Valgrind counts only within this function, which it knows by name.
#[inline(never)]
fn counted(run: &dyn Fn()) {
    black_box(run)();
    black_box(());
}

fn count(input: &str, case: &str, deltas: usize, run: &dyn Fn()) {
    counted(run);
    println!("{input}\t{case}\t{deltas}");
}

fn count_text(input: &str, pieces: &[&str], times: usize) {
    for (case, run) in [
        ("floor", contenders::floor as fn(&[&str])),
        ("Parser", contenders::parser),
        ("Predictor", contenders::predictor),
        ("Predictor, changes", contenders::predictor_reading_changes),
    ] {
        count(input, case, pieces.len() * times, &|| (0..times).for_each(|_| run(pieces)));
    }
}

fn count_stream(input: &str, text: &str, wrap: Wrap) {
    // Valgrind is slow, and a longer stream has the same counts for each delta.
    let text = resized(text, 20_000);
    let pieces = cut(&text);
    let payloads = wrap(&pieces);
    let frame = |payload: &String| match () {
        () if input.ends_with("Bedrock") => aws_frame(payload),
        () if input.ends_with("Ollama") => format!("{payload}\n").into(),
        () => format!("data: {payload}\n\n").into(),
    };
    let frames: Vec<_> = payloads.iter().map(frame).collect();
    count(input, "a client", payloads.len(), &|| contenders::value_for_each_event(&payloads, &pieces));
    count(input, "Reader", payloads.len(), &|| contenders::reader(&frames));
}

fn main() {
    let wanted = std::env::args().nth(1).unwrap_or_default();
    for (input, pieces, times) in [
        ("document", cut(DOCUMENT), 1),
        ("records", cut(RECORDS), 1),
        ("small", cut(SMALL), 100),
        ("accented", cut(ACCENTED), 1),
        ("Chinese and Russian", cut_up_to(12, CHINESE_RUSSIAN), 1),
        ("escaped", cut_up_to(12, &escaped(CHINESE_RUSSIAN)), 1),
    ] {
        if input.contains(&wanted) {
            count_text(input, &pieces, times);
        }
    }
    for (input, text, wrap) in [
        ("document, chat", DOCUMENT, chat_payloads as Wrap),
        ("records, chat", RECORDS, chat_payloads),
        ("document, Anthropic", DOCUMENT, anthropic_payloads),
        ("records, Anthropic", RECORDS, anthropic_payloads),
        ("document, Responses", DOCUMENT, responses_payloads),
        ("records, Responses", RECORDS, responses_payloads),
        ("document, AI SDK", DOCUMENT, ai_sdk_payloads),
        ("document, AG-UI", DOCUMENT, ag_ui_payloads),
        ("document, Cohere", DOCUMENT, cohere_payloads),
        ("document, Bedrock", DOCUMENT, bedrock_payloads),
        ("document, Gemini", DOCUMENT, gemini_payloads),
        ("text, Ollama", DOCUMENT, ollama_payloads),
        ("text, chat", DOCUMENT, text_payloads),
        ("two calls, chat", DOCUMENT, |pieces| calls_in_turns(2, pieces)),
        ("none alike, chat", DOCUMENT, |pieces| numbered(chat_payloads(pieces))),
        ("none alike, Anthropic", DOCUMENT, |pieces| numbered(anthropic_payloads(pieces))),
        ("none alike, Responses", DOCUMENT, |pieces| numbered(responses_payloads(pieces))),
    ] {
        if input.contains(&wanted) {
            count_stream(input, text, wrap);
        }
    }
}

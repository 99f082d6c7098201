//! What is measured against what.

use std::rc::Rc;

use super::workloads::{
    ACCENTED, CHINESE_RUSSIAN, DOCUMENT, RECORDS, SMALL, ag_ui_payloads, ai_sdk_payloads, anthropic_payloads,
    aws_frame, bedrock_payloads, calls_in_turns, chat_payloads, cohere_payloads, cut, cut_up_to, escaped,
    gemini_payloads, numbered, ollama_payloads, resized, responses_payloads, text_payloads,
};
use super::{awkward, contenders, peers};

pub type Run = Box<dyn Fn()>;
type Wrap = fn(&[&str]) -> Vec<String>;
pub type Contender = fn(&[&str]);

pub struct Case {
    pub name: &'static str,
    pub run: Run,
    pub target: Option<f64>,
    /// It takes seconds, so it is run once.
    pub is_quadratic: bool,
}

/// Cases that share a baseline.
pub struct Group {
    pub name: String,
    pub baseline: Case,
    pub cases: Vec<Case>,
}

fn case(name: &'static str, target: Option<f64>, run: impl Fn() + 'static) -> Case {
    Case { name, run: Box::new(run), target, is_quadratic: false }
}

fn on(pieces: &Rc<Vec<&'static str>>, name: &'static str, target: Option<f64>, contender: Contender) -> Case {
    let pieces = Rc::clone(pieces);
    case(name, target, move || contender(std::hint::black_box(&pieces)))
}

pub fn groups() -> Vec<Group> {
    let mut groups = Vec::new();
    for (name, text, longest, [parser, mirror, predictor, one_push]) in [
        ("document", DOCUMENT, 8, [1.0, 4.0, 1.4, 1.0].map(Some)),
        ("records", RECORDS, 8, [0.7, 3.0, 1.05, 0.5].map(Some)),
        ("small", SMALL, 8, [Some(1.0), None, Some(1.4), None]),
        ("accented", ACCENTED, 8, [None, None, Some(1.6), None]),
        ("Chinese and Russian", CHINESE_RUSSIAN, 12, [Some(1.3), None, Some(1.8), None]),
        ("escaped", escaped(CHINESE_RUSSIAN).leak(), 12, [None; 4]),
    ] {
        let (pieces, whole) = (Rc::new(cut_up_to(longest, text)), Rc::new(vec![text]));
        let quadratic = |name, contender| Case {
            is_quadratic: text.len() > 10_000,
            ..on(&pieces, name, None, contender)
        };
        let mut cases = vec![
            on(&pieces, "Parser", parser, contenders::parser),
            on(&pieces, "Mirror", mirror, contenders::mirror),
            on(&pieces, "Predictor", predictor, contenders::predictor),
            on(&pieces, "Predictor, changes", None, contenders::predictor_reading_changes),
            on(&pieces, "actson", None, peers::actson),
        ];
        // jsonmodem cannot read an escaped surrogate pair.
        if [DOCUMENT, RECORDS, SMALL].contains(&text) {
            cases.extend([
                on(&pieces, "jsonmodem", None, peers::jsonmodem),
                quadratic("jiter", peers::jiter),
                quadratic("partial-json-fixer", peers::partial_json_fixer),
            ]);
        }
        let baseline = on(&pieces, "floor", None, contenders::floor);
        groups.push(Group { name: format!("{name} in pieces"), baseline, cases });
        groups.push(Group {
            name: format!("{name} in one push"),
            baseline: on(&whole, "floor", None, contenders::floor),
            cases: vec![
                on(&whole, "Parser", one_push, contenders::parser),
                on(&whole, "jiter", None, peers::jiter),
            ],
        });
    }
    for (name, text, [to_sse, padded, framework]) in
        [("document", DOCUMENT, [0.35, 0.25, 0.4]), ("records", RECORDS, [0.45, 0.33, 0.5])]
    {
        groups.push(growth(name, text));
        let mut chat = stream(format!("{name} as a chat stream"), 0.2, text, chat_payloads);
        let frames = framed(&chat_payloads(&cut(text)));
        let same_frames = frames.clone();
        chat.cases.push(case("AG-UI as SSE", Some(to_sse), move || contenders::reader_to_sse(&frames)));
        chat.cases
            .push(case("AG-UI as events", Some(to_sse), move || contenders::reader_to_events(&same_frames)));
        groups.push(chat);
        groups.push(stream(format!("{name} as an Anthropic stream"), padded, text, anthropic_payloads));
        groups.push(stream(format!("{name} as a Responses stream"), padded, text, responses_payloads));
        groups.push(stream(format!("{name} as the AI SDK's stream"), framework, text, ai_sdk_payloads));
        groups.push(stream(format!("{name} as an AG-UI run"), framework, text, ag_ui_payloads));
        groups.push(stream(format!("{name} as a Cohere stream"), 0.7, text, cohere_payloads));
        groups.push(framed_stream(
            format!("{name} as a Bedrock stream"),
            0.7,
            text,
            bedrock_payloads,
            aws_frame,
        ));
    }
    groups.push(framed_stream(
        "document as Ollama's text".to_owned(),
        0.7,
        DOCUMENT,
        ollama_payloads,
        |line| format!("{line}\n").into(),
    ));
    for (name, wrap) in [
        ("chat", chat_payloads as Wrap),
        ("Anthropic", anthropic_payloads),
        ("Responses", responses_payloads),
        ("Gemini", gemini_payloads),
        ("Bedrock", bedrock_payloads),
        ("Cohere", cohere_payloads),
        ("Ollama", ollama_payloads),
    ] {
        groups.push(stream(format!("document, no two {name} envelopes alike"), 0.7, DOCUMENT, |pieces| {
            numbered(wrap(pieces))
        }));
    }
    groups.push(stream("document as a Gemini stream".to_owned(), 0.7, DOCUMENT, gemini_payloads));
    groups.push(stream("document as two calls in turns".to_owned(), 0.3, DOCUMENT, |pieces| {
        calls_in_turns(2, pieces)
    }));
    groups.push(stream("document as plain text".to_owned(), 0.25, DOCUMENT, text_payloads));
    for (name, shape) in awkward::SHAPES {
        groups.push(tenfold(format!("awkward: {name}, Parser"), [1000, 10_000].map(shape), |text| {
            awkward::parser(text)
        }));
        let streams = [200, 2000].map(|size| awkward::one_call(&shape(size)));
        groups.push(tenfold(format!("awkward: {name}, AG-UI"), streams, |payloads| {
            awkward::every_layer(payloads)
        }));
    }
    groups.push(tenfold(
        "awkward: many calls, AG-UI".to_owned(),
        [100, 1000].map(awkward::many_calls),
        |payloads| awkward::every_layer(payloads),
    ));
    #[cfg(feature = "schema")]
    groups.push(early_verdicts());
    groups
}

#[cfg(feature = "schema")]
fn early_verdicts() -> Group {
    let pieces = Rc::new(cut(RECORDS));
    Group {
        name: "records with a schema".to_owned(),
        baseline: on(&pieces, "Parser alone", None, contenders::parser),
        cases: vec![on(&pieces, "SchemaWatch", Some(2.0), contenders::early_verdicts_on_records)],
    }
}

fn growth(name: &str, text: &str) -> Group {
    let inputs = [100_000, 1_000_000].map(|bytes| cut(resized(text, bytes).leak()));
    tenfold(format!("{name}, reading a field"), inputs, |pieces| contenders::parser_reading_a_field(pieces))
}

fn tenfold<T: 'static>(name: String, [once, tenfold]: [T; 2], run: fn(&T)) -> Group {
    Group {
        name,
        baseline: case("the input", None, move || run(&once)),
        cases: vec![case("ten times the input", Some(11.0), move || run(&tenfold))],
    }
}

fn framed(payloads: &[String]) -> Vec<String> {
    payloads.iter().map(|payload| format!("data: {payload}\n\n")).collect()
}

fn stream(name: String, target: f64, text: &'static str, wrap: impl Fn(&[&str]) -> Vec<String>) -> Group {
    framed_stream(name, target, text, wrap, |payload| format!("data: {payload}\n\n").into())
}

fn framed_stream(
    name: String,
    target: f64,
    text: &'static str,
    wrap: impl Fn(&[&str]) -> Vec<String>,
    frame: fn(&str) -> Vec<u8>,
) -> Group {
    let pieces = cut(text);
    let payloads = wrap(&pieces);
    let frames: Vec<_> = payloads.iter().map(|payload| frame(payload)).collect();
    Group {
        name,
        baseline: case("Value for each event", None, move || {
            contenders::value_for_each_event(&payloads, &pieces)
        }),
        cases: vec![case("Reader", Some(target), move || contenders::reader(&frames))],
    }
}

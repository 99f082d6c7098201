//! A dashboard of cards: each is drawn once when it has ended, and the open one is a skeleton.
//!
//!     cargo run --example dashboard < examples/recordings/dashboard.sse

use std::error::Error;

use jsofar::{Complete, Mapping, Mark, Reader};
use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Style {
    Bar,
    BarStacked,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Card {
    Stat {
        label: Complete<String>,
        value: Option<f64>,
    },
    Chart {
        style: Option<Style>,
        title: Option<String>,
        values: Complete<Vec<f64>>,
    },
    Note {
        text: Option<String>,
    },
    #[serde(other)]
    Unknown,
}

fn or_gap(part: Option<&impl std::fmt::Debug>) -> String {
    part.map_or_else(|| "░░░".to_owned(), |part| format!("{part:?}"))
}

fn draw(card: &Card) -> String {
    match card {
        Card::Stat { label, value } => format!("stat {} {}", or_gap(label.get()), or_gap(value.as_ref())),
        Card::Chart { style, title, values } => {
            format!("chart {} {} {}", or_gap(style.as_ref()), or_gap(title.as_ref()), or_gap(values.get()))
        }
        Card::Note { text } => format!("note {}", or_gap(text.as_ref())),
        Card::Unknown => "a card of an unknown kind".to_owned(),
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut reader = Reader::new().with_mapping(Mapping::new().argument("cards", "show_dashboard", "cards"));
    let (mut mark, mut skeleton) = (Mark::BEGINNING, String::new());
    for line in std::io::stdin().lines() {
        reader.push(line? + "\n")?;
        let Some(cards) = reader.state().get("cards") else { continue };
        for card in cards.finished_since(mark) {
            println!("done  {}", draw(&Card::deserialize(card)?));
        }
        mark = cards.mark();
        if let Some(open) = cards.last().filter(|card| !card.is_complete()) {
            let drawn = open.read_so_far()?.map_or_else(|| "░░░".to_owned(), |card| draw(&card));
            if drawn != std::mem::replace(&mut skeleton, drawn.clone()) {
                println!("open  {drawn}");
            }
        }
    }
    match reader.finish().issues() {
        issues if issues.is_empty() => println!("committed"),
        issues => println!("rolled back: {issues}"),
    }
    Ok(())
}

//! A coding agent's terminal: each path shows once it is whole, and then the file's text as it comes.
//!
//!     cargo run --example terminal < examples/recordings/files.sse

use std::collections::HashMap;
use std::error::Error;
use std::io::{Write, stdin, stdout};
use std::path::{Component, Path};

use jsofar::{CallStatus, Complete, Mapping, Mark, Reader};

#[derive(serde::Deserialize)]
struct WriteFile {
    path: Complete<String>,
}

/// A model's text must not move the cursor or change the terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}")
}

/// Prints what is new. Gives the ids of the calls that have just shown a path outside the project.
fn show(reader: &Reader, printed: &mut HashMap<usize, Mark>) -> Result<Vec<String>, Box<dyn Error>> {
    let mut unwanted = Vec::new();
    for call in reader.turn().calls().filter(|call| call.status() != CallStatus::Refused) {
        let Some(arguments) = reader.arguments_so_far(call.step()) else { continue };
        let Some(path) = arguments.read_so_far::<WriteFile>()?.and_then(|file| file.path.into_option())
        else {
            continue;
        };
        if !Path::new(&path).components().all(|part| matches!(part, Component::Normal(_))) {
            unwanted.push(call.id().to_owned());
            continue;
        }
        let mark = printed.insert(call.step(), arguments.mark()).filter(|&mark| arguments.continues(mark));
        if mark.is_none() {
            println!("── {}", printable(&path));
        }
        let content = arguments.get("content");
        let new = content.and_then(|content| content.text_since(mark.unwrap_or(Mark::BEGINNING)));
        print!("{}", printable(new.unwrap_or_default()));
    }
    stdout().flush()?;
    Ok(unwanted)
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut reader, mut printed) = (Reader::new().with_mapping(Mapping::nothing()), HashMap::new());
    for line in stdin().lines() {
        reader.push(line? + "\n")?;
        for id in show(&reader, &mut printed)? {
            reader.decline(&id, "the path is outside the project")?;
        }
    }
    for call in reader.finish().calls() {
        match call.arguments() {
            Some(_) => println!("ready: {}", printable(call.id())),
            None => println!("refused: {}", call.issues()),
        }
    }
    Ok(())
}

//! The JSON files that flags name, in the encodings that editors save them in.

use std::fmt::Display;
use std::path::Path;

use crate::failure::{Failure, Outcome};

/// Reads a file and hands its text to `parse`. Any fault is a usage error that names the file.
pub fn read<T, E: Display>(path: &Path, parse: impl FnOnce(&str) -> Result<T, E>) -> Outcome<T> {
    let bytes = std::fs::read(path).map_err(|error| Failure::about(path.display(), error))?;
    let text = decode(bytes).map_err(|error| Failure::about(path.display(), error))?;
    parse(text.trim_start_matches('\u{feff}')).map_err(|error| Failure::about(path.display(), error))
}

fn decode(bytes: Vec<u8>) -> Result<String, String> {
    let unit: fn([u8; 2]) -> u16 = match bytes[..] {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, ..] | [_, 0, 0, 0, ..] => {
            return Err("it is UTF-32; save it as UTF-8".to_owned());
        }
        [0xff, 0xfe, ..] | [_, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, _, ..] => u16::from_be_bytes,
        _ => {
            let message = |at: usize| format!("byte {at} is not UTF-8; save the file as UTF-8");
            return String::from_utf8(bytes).map_err(|error| message(error.utf8_error().valid_up_to()));
        }
    };
    let (pairs, odd) = bytes.as_chunks();
    let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>();
    text.ok().filter(|_| odd.is_empty()).ok_or_else(|| "it is damaged UTF-16; save it as UTF-8".to_owned())
}

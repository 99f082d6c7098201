//! The JSON files that flags name, in the encodings that editors save them in.

use std::fmt::Display;
use std::path::Path;

use encoding_rs::{DecoderResult, UTF_8};

use crate::failure::{Failure, Outcome};

/// Reads a file and hands its text to `parse`. Any fault is a usage error that names the file.
pub fn read<T, E: Display>(path: &Path, parse: impl FnOnce(&str) -> Result<T, E>) -> Outcome<T> {
    let bytes = std::fs::read(path).map_err(|error| Failure::about(path.display(), error))?;
    let text = decode(&bytes).map_err(|error| Failure::about(path.display(), error))?;
    parse(&text).map_err(|error| Failure::about(path.display(), error))
}

/// UTF-8, or what a byte order mark says.
fn decode(bytes: &[u8]) -> Result<String, String> {
    let mut decoder = UTF_8.new_decoder();
    let capacity = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(capacity.unwrap_or_default());
    match decoder.decode_to_string_without_replacement(bytes, &mut text, true) {
        (DecoderResult::InputEmpty, _) => Ok(text),
        (DecoderResult::OutputFull, _) => Err("it is too large".to_owned()),
        (DecoderResult::Malformed(malformed, after), read) => {
            let at = read.saturating_sub(usize::from(malformed + after));
            Err(format!("byte {at} is not {}; save the file as UTF-8", decoder.encoding().name()))
        }
    }
}

//! The text around a fault.

use jsofar::Turn;
use unicode_width::UnicodeWidthStr;

use crate::output::{diagnose, printable};

pub const CONTEXT_BYTES: usize = 48;

/// Two lines: the text around `offset`, and a caret under it.
pub fn around(text: &[u8], offset: usize) -> String {
    let (before, after) = text.split_at(offset.min(text.len()));
    let show = |bytes: &[u8]| printable(&String::from_utf8_lossy(bytes)).replace('\n', "\\n");
    let before = show(&before[before.len().saturating_sub(CONTEXT_BYTES)..]);
    let before = before.trim_start_matches(char::REPLACEMENT_CHARACTER);
    let after = show(&after[..after.len().min(CONTEXT_BYTES / 2)]);
    format!("  {before}{after}\n  {}^", " ".repeat(before.width()))
}

pub fn diagnose_turn(turn: &Turn) {
    for warning in turn.warnings() {
        diagnose(format_args!("warning: {warning}"));
    }
    for issue in turn.issues() {
        diagnose(format_args!("error: {issue}"));
        if let Some(offset) = issue.offset()
            && let Some(call) = turn.calls().find(|call| call.issues().contains(issue))
        {
            diagnose(around(call.raw_arguments().as_bytes(), offset));
        }
    }
}

//! The operation that says which paths under a key have completed, and which are open.

use std::fmt::{self, Write};

use super::op::Ops;
use crate::json::{Change, Mark, Partial, Path, push_pointer_key, write_string};

/// A long path over many tiny values would make a list far larger than they are.
const LIST_BYTES: usize = 32 << 10;
const LIST_BYTES_PER_BYTE: usize = 24;
const OPEN_BYTES_PER_BYTE: usize = 8;
const LONGEST_LIST: usize = 4 << 20;

/// `before` is what the client had, and `growth` about how many bytes have come since. Gives the length
/// of what was pushed.
pub(super) fn push(
    key: &str,
    value: Option<Partial<'_>>,
    before: Option<Mark>,
    growth: usize,
    ops: &mut Ops,
) -> usize {
    let changes = value.zip(before).into_iter().flat_map(|(value, before)| value.changes_since(before));
    if before.is_some()
        && value.is_some()
        && changes.clone().all(|change| matches!(change, Change::Appended { .. }))
    {
        return 0;
    }
    let mut pointer = String::new();
    push_pointer_key(&mut pointer, key);
    ops.push("progress", &pointer, |out| {
        let completed = changes.filter(|change| matches!(change, Change::Completed { .. }));
        out.push_str(r#"{"completed":"#);
        let room = LONGEST_LIST.min(LIST_BYTES + growth * LIST_BYTES_PER_BYTE);
        write_list(out, &pointer, completed.filter_map(Change::path), room)?;
        out.push_str(r#","open":"#);
        let room = LONGEST_LIST.min(LIST_BYTES + value.map_or(0, Partial::weight) * OPEN_BYTES_PER_BYTE);
        write_list(out, &pointer, value.into_iter().flat_map(Partial::open_paths), room)?;
        out.write_char('}')
    })
}

fn write_list<'a>(
    out: &mut String,
    key: &str,
    paths: impl Iterator<Item = Path<'a>>,
    room: usize,
) -> fmt::Result {
    let start = out.len();
    out.push('[');
    for (index, path) in paths.enumerate() {
        let before = out.len();
        out.push_str(if index == 0 { "" } else { "," });
        write_string(out, &format!("{key}{path}"))?;
        if out.len() - start > room {
            out.truncate(before);
            break;
        }
    }
    out.write_char(']')
}

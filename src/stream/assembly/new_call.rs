//! Whether a fragment with a name starts a new call, where its index or id points at one already.
//!
//! Each row is one of the manual's quirks. A fragment that fits none joins the call that is there.

use super::builder::Progress::{self, Midway, NotBegun, Over};
use Begins::*;

/// The fragment's name, beside that of the call that is there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Name {
    /// That call has none yet.
    First,
    Other,
    Same,
    SameUnderChangingIds,
}

/// What else the fragment must show.
#[derive(Clone, Copy)]
pub(super) enum Sign {
    None,
    /// An id, where calls have them, or a new index.
    AnyId,
    /// A new id or index. Where calls have no ids, an entry of its own in the same payload will do.
    NewKey,
    /// That, or where no id says otherwise, an object that is no resend and follows no placeholder.
    NewKeyOrValue,
    /// A new id or index, in the payload that began the other call.
    ListedBeside,
}

/// How the fragment's text begins.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Begins {
    Empty,
    Object,
    /// White space, `null` or a string.
    Placeholder,
    Otherwise,
}

const ANYHOW: &[Begins] = &[Empty, Object, Placeholder, Otherwise];

/// The name, how far the call that is there has come, the text, and the sign. The first row that fits counts.
#[rustfmt::skip]
const NEW_CALLS: [(Name, &[Progress], &[Begins], Sign); 10] = [
    // A name is late: it is the nameless call's, unless that is over.
    (Name::First, &[Over],             ANYHOW,                 Sign::NewKey),
    // An index is reused or missing, or else a name is split.
    (Name::Other, &[Over],             &[Object],              Sign::None),
    (Name::Other, &[Over],             ANYHOW,                 Sign::AnyId),
    (Name::Other, &[NotBegun, Midway], ANYHOW,                 Sign::NewKey),
    // A tool is called twice, or else its name or its arguments are repeated.
    (Name::Same,  &[Over],             &[Object],              Sign::NewKeyOrValue),
    (Name::Same,  &[Over],             &[Empty, Placeholder],  Sign::NewKey),
    (Name::Same,  &[Midway],           &[Empty, Object],       Sign::NewKey),
    (Name::Same,  &[NotBegun],         &[Empty],               Sign::NewKey),
    (Name::Same,  &[NotBegun],         ANYHOW,                 Sign::ListedBeside),
    // An id changes within a call, so only a second object shows a second call.
    (Name::SameUnderChangingIds, &[Over], &[Object],           Sign::None),
];

/// `None` if no sign would make it a new call.
pub(super) fn sign_needed(name: Name, progress: Progress, text: &str) -> Option<Sign> {
    let begins = match text.trim_ascii_start().as_bytes() {
        _ if text.is_empty() => Empty,
        [b'{', ..] => Object,
        [] | [b'"', ..] | b"null" => Placeholder,
        _ => Otherwise,
    };
    let row =
        NEW_CALLS.iter().find(|row| row.0 == name && row.1.contains(&progress) && row.2.contains(&begins));
    row.map(|row| row.3)
}

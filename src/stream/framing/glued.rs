//! Events that share a line, because a proxy lost the line breaks between them.

use serde::de::IgnoredAny;

const DONE: &[u8] = b"[DONE]";

/// The whole event that `data` begins with, and what follows from the next event's data on.
/// `None` unless another event does follow.
pub(in crate::stream) fn split_glued(data: &[u8]) -> Option<(&[u8], &[u8])> {
    let len = if data.starts_with(DONE) {
        DONE.len()
    } else {
        let mut values = serde_json::Deserializer::from_slice(data).into_iter::<IgnoredAny>();
        values.next()?.ok().filter(|_| data.starts_with(b"{"))?;
        values.byte_offset()
    };
    let (event, rest) = data.split_at(len);
    let mut rest = rest.trim_ascii_start();
    if rest.starts_with(b"event:") || rest.starts_with(b"id:") {
        rest = &rest[rest.iter().position(|byte| matches!(byte, b'{' | b'['))?..];
    }
    let rest = rest.strip_prefix(b"data:").unwrap_or(rest).trim_ascii_start();
    (rest.starts_with(b"{") || rest.starts_with(DONE)).then_some((event, rest))
}

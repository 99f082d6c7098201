//! The events of an AWS stream that belong to no dialect: a wrapped event, and a failure.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::{Condition, Frame};
use crate::json::RawObject;

#[derive(Deserialize)]
struct Wrapper<'a> {
    #[serde(borrow)]
    chunk: Chunk<'a>,
}

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    bytes: Cow<'a, str>,
}

#[derive(Deserialize)]
struct Exception {
    #[serde(alias = "Message", alias = "originalMessage")]
    message: String,
}

/// The model's own event if `frame` wraps one, an error if it is an exception, and otherwise itself.
#[inline(always)]
pub(super) fn unwrap<'a>(frame: Frame<'a>, buffer: &'a mut Vec<u8>) -> Frame<'a> {
    // No wrapper starts as most events do.
    if frame.data.starts_with(br#"{"type""#) || frame.data.starts_with(br#"{"id""#) {
        frame
    } else {
        unwrap_by_key(frame, buffer)
    }
}

fn unwrap_by_key<'a>(frame: Frame<'a>, buffer: &'a mut Vec<u8>) -> Frame<'a> {
    match first_key(frame.data).filter(|_| frame.condition == Condition::Whole) {
        Some(b"chunk") => {
            buffer.clear();
            let wrapper = serde_json::from_slice::<Wrapper<'_>>(frame.data).ok();
            match wrapper.and_then(|wrapper| BASE64_STANDARD.decode_vec(&*wrapper.chunk.bytes, buffer).ok()) {
                Some(()) => Frame::whole(b"", buffer),
                None => Frame { condition: Condition::Damaged("its bytes are not base64"), ..frame },
            }
        }
        Some(kind) if kind.ends_with(b"Exception") => {
            let event = RawObject::parse(&String::from_utf8_lossy(frame.data));
            failure(
                kind,
                event.json(&String::from_utf8_lossy(kind)).map_or(frame.data, str::as_bytes),
                buffer,
            )
        }
        _ => frame,
    }
}

#[inline]
fn first_key(json: &[u8]) -> Option<&[u8]> {
    let key = json.trim_ascii_start().strip_prefix(b"{")?.trim_ascii_start().strip_prefix(b"\"")?;
    key.split(|&byte| byte == b'"').next()
}

#[cold]
pub(super) fn failure<'a>(kind: &[u8], body: &[u8], buffer: &'a mut Vec<u8>) -> Frame<'a> {
    let message = serde_json::from_slice::<Exception>(body).map(|exception| exception.message);
    *buffer = [kind, b": ", message.as_ref().map_or(body, String::as_bytes)].concat();
    Frame::whole(b"error", buffer)
}

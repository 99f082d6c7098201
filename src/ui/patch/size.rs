//! How long JSON would be, without keeping it.

use std::fmt;

use crate::json::{Partial, write_string, write_value};

struct Count(usize);

impl fmt::Write for Count {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 += text.len();
        Ok(())
    }
}

pub(in crate::ui) fn json_len(value: Partial<'_>) -> usize {
    let mut count = Count(0);
    write_value(&mut count, value, None).map_or(0, |()| count.0)
}

/// With its escapes, but without its quotes.
pub(in crate::ui) fn string_len(text: &str) -> usize {
    let mut count = Count(0);
    write_string(&mut count, text).map_or(0, |()| count.0 - 2)
}

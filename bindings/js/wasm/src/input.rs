//! Text from JavaScript.

/// A half of a surrogate pair is no text. The parser refuses these escapes, even after a backslash.
const LONE_SURROGATE: &str = r"\udc00\udc00";

#[inline]
pub fn decode(units: &[u16], text: &mut String) {
    let ascii = units
        .iter()
        .take_while(|&&unit| unit < 0x80)
        .inspect(|&&unit| text.push(char::from(unit as u8 & 0x7f)))
        .count();
    for decoded in char::decode_utf16(units[ascii..].iter().copied()) {
        match decoded {
            Ok(character) => text.push(character),
            Err(_) => text.push_str(LONE_SURROGATE),
        }
    }
}

/// How many of the units lie before this byte of their decoded text.
#[cfg(feature = "parser")]
pub fn units_before(units: &[u16], mut bytes: usize) -> usize {
    let characters = char::decode_utf16(units.iter().copied()).map_while(Result::ok);
    let before = characters
        .take_while(|character| bytes.checked_sub(character.len_utf8()).map(|left| bytes = left).is_some());
    before.map(char::len_utf16).sum()
}

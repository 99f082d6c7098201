//! The final check: a finished tape, walked beside serde_json's own reading of the text.
//!
//! Nodes lie in document order, so one cursor follows serde_json, and nothing is built. Every node
//! that was ever shown is still on the tape, so this covers each earlier partial too.

use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::partial::Partial;
use super::tape::{Kind, NO_NODE, NodeId, Tape};

/// serde_json stops at 128 levels, so it is started afresh on what lies deeper than this.
const LEVELS_AT_A_TIME: u8 = 100;

/// Where the two readings part, and serde_json's words for it.
#[derive(Debug)]
pub(crate) struct Disagreement {
    pub pointer: String,
    pub reason: String,
}

/// Whether `root`, the whole of its tape, is exactly what serde_json reads in `text`.
pub(crate) fn agrees_with_serde_json(root: Partial<'_>, text: &str) -> Result<(), Disagreement> {
    let mut walk = Walk { tape: root.tape, next: 0, parent: NO_NODE, levels: 0, place: 0 };
    walk.read(text).map_err(|error| Disagreement {
        pointer: root.path_to(root.with_id(walk.place)).to_string(),
        reason: error.to_string(),
    })
}

struct Walk<'a> {
    tape: &'a Tape,
    next: NodeId,
    parent: NodeId,
    /// How deep the current deserializer is.
    levels: u8,
    /// The node that is being compared.
    place: NodeId,
}

#[inline]
fn demand<E: Error>(holds: bool) -> Result<(), E> {
    if holds { Ok(()) } else { Err(differs()) }
}

#[cold]
fn differs<E: Error>() -> E {
    E::custom("the text has another value")
}

impl Walk<'_> {
    fn read(&mut self, text: &str) -> serde_json::Result<()> {
        let (mut json, levels) = (serde_json::Deserializer::from_str(text), std::mem::take(&mut self.levels));
        self.deserialize(&mut json)?;
        self.levels = levels;
        json.end()
    }

    /// Compares the children of the container that has just begun. `child` reads the next one.
    #[inline]
    fn children<E: Error>(
        &mut self,
        mut child: impl FnMut(&mut Self, u32) -> Result<bool, E>,
    ) -> Result<bool, E> {
        let container = self.next - 1;
        let (outer, end, mut count) =
            (std::mem::replace(&mut self.parent, container), self.tape.after(container), 0);
        self.levels += 1;
        while self.next < end {
            self.place = self.next;
            demand(child(self, count)?)?;
            count += 1;
        }
        (self.parent, self.levels, self.place) = (outer, self.levels - 1, container);
        Ok(self.next == end && (self.tape.node(container).len == count || self.tape.has_repeats()))
    }
}

impl<'de> DeserializeSeed<'de> for &mut Walk<'_> {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        let (id, tape) = (self.next, self.tape);
        let node = tape.node(id);
        demand(!node.is_open() && node.parent() == self.parent)?;
        if self.levels == LEVELS_AT_A_TIME {
            return self.read(<&RawValue>::deserialize(json)?.get()).map_err(Error::custom);
        }
        self.next += 1;
        match node.kind() {
            Kind::String => Equal(tape.scalar_text(id)).deserialize(json),
            // Digit for digit, since different numbers can round to one float.
            Kind::Number => demand(<&RawValue>::deserialize(json)?.get() == tape.scalar_text(id)),
            Kind::Bool => demand(bool::deserialize(json)? == (node.len == 1)),
            Kind::Null => <()>::deserialize(json),
            Kind::Array => json.deserialize_seq(self),
            Kind::Object => json.deserialize_map(Members(self)),
        }
    }
}

impl<'de> Visitor<'de> for &mut Walk<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<(), A::Error> {
        let is_whole = self.children(|walk, index| {
            Ok(walk.tape.node(walk.next).slot == index && array.next_element_seed(walk)?.is_some())
        })?;
        demand(is_whole && array.next_element::<IgnoredAny>()?.is_none())
    }
}

struct Members<'w, 'a>(&'w mut Walk<'a>);

impl<'de> Visitor<'de> for Members<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        let is_whole = self.0.children(|walk, _| {
            Ok(object.next_key_seed(Equal(walk.tape.key(walk.next)))?.is_some()
                && object.next_value_seed(walk).map(|()| true)?)
        })?;
        demand(is_whole && object.next_key::<IgnoredAny>()?.is_none())
    }
}

/// A string or a key that must be this one.
struct Equal<'a>(&'a str);

impl<'de> DeserializeSeed<'de> for Equal<'_> {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_str(self)
    }
}

impl Visitor<'_> for Equal<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    #[inline]
    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        demand(text == self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::Document;

    fn place_of_disagreement(ours: &str, text: &str) -> Option<String> {
        let ours: Document = ours.parse().unwrap();
        agrees_with_serde_json(ours.value(), text).err().map(|disagreement| disagreement.pointer)
    }

    #[test]
    fn any_difference_from_the_text_is_found_and_placed() {
        let text = r#"{"a": [1.50, "x\ny", {}], "b": true, "c": null, "n": 18446744073709551617}"#;
        assert_eq!(place_of_disagreement(text, text), None);
        for (from, to, pointer) in [
            (r#", "n": 18446744073709551617"#, "", ""),
            (r#""b": true, "#, "", "/c"),
            (", {}]", "]", "/a"),
            ("{}]", "{}, 0]", "/a/3"),
            ("{}", r#"{"k": 0}"#, "/a/2/k"),
            ("{}", "[]", "/a/2"),
            (r#"x\ny"#, r#"x\n"#, "/a/1"),
            ("1.50", "1.5", "/a/0"),
            ("617", "616", "/n"),
            ("true", "false", "/b"),
            ("null", "0", "/c"),
            (r#""b""#, r#""B""#, "/B"),
        ] {
            assert_eq!(
                place_of_disagreement(&text.replace(from, to), text).as_deref(),
                Some(pointer),
                "{from}"
            );
        }
        for text in ["{} {}", "{", "{,}", ""] {
            assert_eq!(place_of_disagreement("{}", text).as_deref(), Some(""));
        }
    }

    #[test]
    fn nothing_escapes_it_by_depth_or_by_serde_jsons_private_keys() {
        let deep = |leaf: &str| format!("{}{leaf}{}", "[".repeat(300), "]".repeat(300));
        let private = |leaf: &str| format!(r#"{{"$serde_json::private::RawValue": "{leaf}"}}"#);
        for wrap in [&deep as &dyn Fn(&str) -> String, &private] {
            assert_eq!(place_of_disagreement(&wrap("1"), &wrap("1")), None);
            assert!(place_of_disagreement(&wrap("1"), &wrap("2")).is_some());
        }
    }
}

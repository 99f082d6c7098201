//! What one alternative of a schema demands of a value, as far as can be checked while it streams.
//!
//! A shape never demands more than its schema does. Leaving a keyword out only delays a verdict.

use std::ops::Range;

use serde_json::Value;

use crate::json::{Kind, Partial, Segment, cheap_key_hash, short_word};

pub(super) type PlaceId = u32;
/// The place that takes any value.
pub(super) const ANYTHING: PlaceId = 0;

/// A set of JSON types. Whole and fractional numbers count as two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Types(pub u8);

impl Types {
    pub const ALL: Self = Self(0x7f);
    pub const INTEGER: Self = Self(1 << Kind::Number as u8);
    pub const FRACTION: Self = Self(0x40);
    const NAMES: [(&str, Self); 7] = [
        ("object", Self::of(Kind::Object)),
        ("array", Self::of(Kind::Array)),
        ("string", Self::of(Kind::String)),
        ("number", Self::of(Kind::Number)),
        ("integer", Self::INTEGER),
        ("boolean", Self::of(Kind::Bool)),
        ("null", Self::of(Kind::Null)),
    ];

    #[inline]
    pub const fn of(kind: Kind) -> Self {
        Self(1 << kind as u8 | if matches!(kind, Kind::Number) { Self::FRACTION.0 } else { 0 })
    }

    pub fn named(name: &str) -> Self {
        Self::NAMES.iter().find(|(known, _)| *known == name).map_or(Self::ALL, |(_, types)| *types)
    }

    pub fn of_value(value: &Value) -> Self {
        Self::of(match value {
            Value::Null => Kind::Null,
            Value::Bool(_) => Kind::Bool,
            Value::Number(_) => Kind::Number,
            Value::String(_) => Kind::String,
            Value::Array(_) => Kind::Array,
            Value::Object(_) => Kind::Object,
        })
    }

    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn names(self) -> Vec<String> {
        let is_listed = |types: Self| {
            self.0 & types.0 == types.0 && !(types == Self::INTEGER && self.meets(Self::FRACTION))
        };
        Self::NAMES
            .iter()
            .filter(|(_, types)| is_listed(*types))
            .map(|(name, _)| (*name).to_owned())
            .collect()
    }
}

/// Up to this many characters, two decimals that round to one `f64` are equal.
pub(super) const EXACT_DIGITS: usize = 15;

#[derive(Clone, Copy, Debug)]
pub(super) struct Bound {
    pub limit: f64,
    pub is_upper: bool,
    pub is_exclusive: bool,
    /// Whether `limit` is what the schema says, with nothing rounded away.
    pub is_exact: bool,
}

#[derive(Debug)]
pub(super) struct Property {
    pub key: String,
    pub place: PlaceId,
    pub is_required: bool,
    /// The key in a register, if it fits, which compares with no call and no branch on its length.
    pub word: Option<u64>,
}

impl Property {
    #[inline(always)]
    fn has_key(&self, key: &str) -> bool {
        self.key.len() == key.len()
            && self.word.map_or_else(|| self.key == key, |word| short_word(key) == Some(word))
    }
}

/// Why a value does not fit a shape.
#[derive(Clone, Copy, Debug)]
pub(super) enum Mismatch {
    Type,
    NotAMember,
    TooLarge(usize),
    TooSmall(usize),
    Beyond(Bound),
    MissingKey,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Size {
    pub min: usize,
    pub max: usize,
}

impl Size {
    pub const ANY: Self = Self { min: 0, max: usize::MAX };

    #[inline]
    fn check(self, size: usize, is_complete: bool) -> Result<(), Mismatch> {
        match size {
            _ if size > self.max => Err(Mismatch::TooLarge(self.max)),
            _ if size < self.min && is_complete => Err(Mismatch::TooSmall(self.min)),
            _ => Ok(()),
        }
    }
}

/// The alternatives for one value, with what they have in common worked out.
#[derive(Debug)]
pub(super) struct Place {
    /// With none, it takes no value.
    pub shapes: Range<u32>,
    pub possible: Types,
    /// The types that some alternative takes whatever their values.
    pub unconstrained: Types,
    pub takes_any_integer: bool,
    /// Any string of fewer bytes than this fits.
    pub plain_string_len: usize,
    /// For an array and for an object, the one alternative that takes it, if there is just one.
    only_shapes: [Option<u32>; 2],
}

impl Place {
    /// The place of the shapes from `start` on.
    pub fn of(all: &[Shape], start: usize) -> Self {
        let union = |types: fn(&Shape) -> Types| {
            Types(all[start..].iter().fold(0, |union, shape| union | types(shape).0))
        };
        let is_free = |shape: &Shape| {
            shape.types.meets(Types::INTEGER) && shape.bounds.is_empty() && shape.members.is_none()
        };
        let only_shape = |kind: Kind| {
            let mut taking = (start..all.len()).filter(|&shape| all[shape].check_kind(kind).is_ok());
            taking.next().filter(|_| taking.next().is_none()).map(|shape| shape as u32)
        };
        let plain_strings = all[start..]
            .iter()
            .filter(|shape| shape.check_kind(Kind::String).is_ok() && shape.characters.min == 0);
        Self {
            plain_string_len: plain_strings.map(Shape::safe_string_len).max().unwrap_or(0),
            only_shapes: [Kind::Array, Kind::Object].map(only_shape),
            shapes: start as u32..all.len() as u32,
            possible: union(|shape| shape.possible_types),
            unconstrained: union(|shape| shape.unconstrained),
            takes_any_integer: all[start..].iter().any(is_free),
        }
    }

    #[inline]
    pub fn only_shape(&self, container: Kind) -> Option<u32> {
        self.only_shapes[usize::from(container == Kind::Object)]
    }
}

#[inline]
pub(super) fn is_plain_integer(literal: &str) -> bool {
    literal.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
}

#[derive(Debug)]
pub(super) struct Shape {
    pub types: Types,
    /// `types`, less those that no member has.
    pub possible_types: Types,
    /// The types whose values have nothing else to meet.
    pub unconstrained: Types,
    /// Those of an `enum` or a `const`.
    pub members: Option<Vec<Value>>,
    /// The members that are strings, sorted.
    pub strings: Vec<String>,
    pub characters: Size,
    pub elements: Size,
    pub keys: Size,
    pub bounds: Vec<Bound>,
    /// Sorted by key.
    pub properties: Vec<Property>,
    /// For each cheap hash of a key, a property that has it.
    pub property_by_hash: [u8; 64],
    pub required: usize,
    pub other_properties: PlaceId,
    pub prefix_items: Vec<PlaceId>,
    pub items: PlaceId,
}

impl Shape {
    /// The number of the shape that [`anything`](Self::anything) makes.
    pub const ANYTHING: u32 = 0;

    pub fn anything() -> Self {
        Self {
            types: Types::ALL,
            possible_types: Types::ALL,
            unconstrained: Types::ALL,
            members: None,
            strings: Vec::new(),
            characters: Size::ANY,
            elements: Size::ANY,
            keys: Size::ANY,
            bounds: Vec::new(),
            properties: Vec::new(),
            property_by_hash: [0; 64],
            required: 0,
            other_properties: ANYTHING,
            prefix_items: Vec::new(),
            items: ANYTHING,
        }
    }

    #[inline]
    pub fn property(&self, key: &str) -> Option<&Property> {
        let likeliest = self
            .properties
            .get(usize::from(self.property_by_hash[cheap_key_hash(key.as_bytes())]))
            .filter(|known| known.has_key(key));
        likeliest.or_else(|| {
            self.properties.get(self.properties.binary_search_by(|known| known.key.as_str().cmp(key)).ok()?)
        })
    }

    #[inline]
    pub fn has_room(&self, container: Kind, children: usize) -> bool {
        children <= if container == Kind::Object { self.keys.max } else { self.elements.max }
    }

    /// Where a child belongs, and whether it is a required one.
    #[inline]
    pub fn child(&self, segment: Segment<'_>) -> (PlaceId, bool) {
        match segment {
            Segment::Index(index) => (self.prefix_items.get(index).copied().unwrap_or(self.items), false),
            Segment::Key(key) => self
                .property(key)
                .map_or((self.other_properties, false), |known| (known.place, known.is_required)),
        }
    }

    #[inline]
    pub fn check_kind(&self, kind: Kind) -> Result<(), Mismatch> {
        match Types::of(kind) {
            types if self.possible_types.meets(types) => Ok(()),
            types if self.types.meets(types) => Err(Mismatch::NotAMember),
            _ => Err(Mismatch::Type),
        }
    }

    /// Checks a string, a number or a literal as far as it has come. `characters` is a string's length.
    pub fn check_scalar(&self, value: Partial<'_>, characters: usize) -> Result<(), Mismatch> {
        if let Some(text) = value.as_str() {
            let nearest = self.strings.get(self.strings.partition_point(|member| member.as_str() < text));
            let is_possible = nearest.is_some_and(|member| {
                if value.is_complete() { member == text } else { member.starts_with(text) }
            });
            return if is_possible || self.members.is_none() {
                self.characters.check(characters, value.is_complete())
            } else {
                Err(Mismatch::NotAMember)
            };
        }
        match (value.as_number_str(), value.as_bool(), &self.members) {
            (Some(literal), ..) => self.check_number(value, literal),
            (_, Some(flag), Some(members)) if !members.contains(&Value::Bool(flag)) => {
                Err(Mismatch::NotAMember)
            }
            _ => Ok(()),
        }
    }

    /// Rounding keeps order, so what is beyond a bound as an `f64` is beyond it exactly too.
    fn check_number(&self, value: Partial<'_>, literal: &str) -> Result<(), Mismatch> {
        let Some(number) = value.as_f64() else { return Ok(()) };
        if !self.types.meets(Types::FRACTION) && number.fract() != 0.0 {
            return Err(Mismatch::Type);
        }
        if self
            .members
            .as_ref()
            .is_some_and(|members| members.iter().all(|member| member.as_f64() != Some(number)))
        {
            return Err(Mismatch::NotAMember);
        }
        let is_exact = literal.len() <= EXACT_DIGITS && !literal.contains(['e', 'E']);
        let is_beyond = |bound: &&Bound| match number == bound.limit {
            true => bound.is_exclusive && bound.is_exact && is_exact,
            false => (number > bound.limit) == bound.is_upper,
        };
        self.bounds.iter().find(is_beyond).map_or(Ok(()), |bound| Err(Mismatch::Beyond(*bound)))
    }

    /// The bytes up to which an open string cannot stop fitting, since a character takes one or more.
    #[inline]
    pub fn safe_string_len(&self) -> usize {
        if self.members.is_some() { 0 } else { self.characters.max }
    }

    #[inline]
    pub fn check_end(&self, container: Kind, children: usize, required_seen: usize) -> Result<(), Mismatch> {
        match container == Kind::Object && required_seen < self.required {
            true => Err(Mismatch::MissingKey),
            false => self.check_count(container, children, true),
        }
    }

    #[inline]
    pub fn check_count(&self, kind: Kind, children: usize, is_complete: bool) -> Result<(), Mismatch> {
        if kind == Kind::Array { self.elements } else { self.keys }.check(children, is_complete)
    }
}

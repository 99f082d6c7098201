//! What one alternative of a schema demands of a value, as far as can be checked while it streams.
//!
//! A shape never demands more than its schema does. Leaving a keyword out only delays a verdict.

use serde_json::Value;

use crate::json::{Kind, Partial};

pub(super) type PlaceId = u32;
/// The place that takes any value, and its only shape.
pub(super) const ANYTHING: u32 = 0;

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
}

/// Why a value does not fit a shape.
#[derive(Clone, Copy, Debug)]
pub(super) enum Misfit {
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
    fn check(self, size: usize, is_complete: bool) -> Result<(), Misfit> {
        match size {
            _ if size > self.max => Err(Misfit::TooLarge(self.max)),
            _ if size < self.min && is_complete => Err(Misfit::TooSmall(self.min)),
            _ => Ok(()),
        }
    }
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
    /// Sorted by length and then by key, since most keys differ in length.
    pub properties: Vec<Property>,
    pub required: usize,
    pub other_properties: PlaceId,
    pub prefix_items: Vec<PlaceId>,
    pub items: PlaceId,
}

impl Shape {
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
            required: 0,
            other_properties: ANYTHING,
            prefix_items: Vec::new(),
            items: ANYTHING,
        }
    }

    #[inline]
    pub fn property(&self, key: &str) -> Option<&Property> {
        if self.properties.len() <= 12 {
            let first = key.as_bytes().first();
            return self.properties.iter().find(|known| {
                known.key.len() == key.len() && known.key.as_bytes().first() == first && known.key == key
            });
        }
        let found = self
            .properties
            .binary_search_by(|known| (known.key.len(), known.key.as_str()).cmp(&(key.len(), key)));
        found.ok().map(|index| &self.properties[index])
    }

    #[inline]
    pub fn element(&self, index: usize) -> PlaceId {
        self.prefix_items.get(index).copied().unwrap_or(self.items)
    }

    #[inline]
    pub fn check_kind(&self, kind: Kind) -> Result<(), Misfit> {
        match Types::of(kind) {
            types if self.possible_types.meets(types) => Ok(()),
            types if self.types.meets(types) => Err(Misfit::NotAMember),
            _ => Err(Misfit::Type),
        }
    }

    /// Checks a string, a number or a literal as far as it has come. `characters` is a string's length.
    pub fn check_scalar(&self, value: Partial<'_>, characters: usize) -> Result<(), Misfit> {
        if let Some(text) = value.as_str() {
            let nearest = self.strings.get(self.strings.partition_point(|member| member.as_str() < text));
            let is_possible = nearest.is_some_and(|member| {
                if value.is_complete() { member == text } else { member.starts_with(text) }
            });
            return if is_possible || self.members.is_none() {
                self.characters.check(characters, value.is_complete())
            } else {
                Err(Misfit::NotAMember)
            };
        }
        match (value.as_number_str(), value.as_bool(), &self.members) {
            (Some(literal), ..) => self.check_number(value, literal),
            (_, Some(flag), Some(members)) if !members.contains(&Value::Bool(flag)) => {
                Err(Misfit::NotAMember)
            }
            _ => Ok(()),
        }
    }

    /// Rounding keeps order, so what is beyond a bound as an `f64` is beyond it exactly too.
    fn check_number(&self, value: Partial<'_>, literal: &str) -> Result<(), Misfit> {
        let is_plain_integer = literal.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
        if self.bounds.is_empty() && self.members.is_none() && is_plain_integer {
            return Ok(());
        }
        let Some(number) = value.as_f64() else { return Ok(()) };
        if !self.types.meets(Types::FRACTION) && number.fract() != 0.0 {
            return Err(Misfit::Type);
        }
        if self
            .members
            .as_ref()
            .is_some_and(|members| members.iter().all(|member| member.as_f64() != Some(number)))
        {
            return Err(Misfit::NotAMember);
        }
        let is_exact = literal.len() <= EXACT_DIGITS && !literal.contains(['e', 'E']);
        let is_beyond = |bound: &&Bound| match number == bound.limit {
            true => bound.is_exclusive && bound.is_exact && is_exact,
            false => (number > bound.limit) == bound.is_upper,
        };
        self.bounds.iter().find(is_beyond).map_or(Ok(()), |bound| Err(Misfit::Beyond(*bound)))
    }

    #[inline]
    pub fn check_count(&self, kind: Kind, children: usize, is_complete: bool) -> Result<(), Misfit> {
        if kind == Kind::Array { self.elements } else { self.keys }.check(children, is_complete)
    }
}

//! Turning a schema into places, each a list of alternative shapes.
//!
//! `allOf`, `$ref` and a schema's own keywords merge into one shape, and `anyOf` and `oneOf` multiply
//! the alternatives. Wherever that would grow too large or is not understood, a place takes anything.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Map, Value};

use super::shape::{ANYTHING, Bound, EXACT_DIGITS, Place, PlaceId, Property, Shape, Size, Types};
use crate::gate::schema::old_forms::Draft;
use crate::json::{Kind, cheap_key_hash, short_word};

pub(super) const MAX_ALTERNATIVES: usize = 64;
/// Bounds the whole compilation, since a small schema can describe exponentially many shapes.
const MAX_WORK: usize = 200_000;
const MAX_REF_DEPTH: usize = 32;

type Keywords = Map<String, Value>;
/// Alternatives, each a list of schemas that must all hold.
type Alternatives<'s> = Vec<Vec<&'s Keywords>>;

#[derive(Debug)]
pub(in crate::gate::schema) struct Rules {
    pub(super) shapes: Vec<Shape>,
    pub(super) places: Vec<Place>,
    pub(super) root: PlaceId,
}

impl Rules {
    pub fn compile(root: &Value) -> Self {
        let shapes = vec![Shape::anything()];
        let mut rules = Self { places: vec![Place::of(&shapes, 0)], shapes, root: ANYTHING };
        let draft = root["$schema"].as_str().map_or(Draft::Of2020, Draft::of);
        let mut compiler =
            Compiler { root, draft, known: HashMap::new(), waiting: vec![Vec::new()], work: 0 };
        rules.root = compiler.place(vec![root]);
        while let Some(schemas) = compiler.waiting.get(rules.places.len()).cloned() {
            let alternatives = compiler.all_of(schemas, 0);
            let start = rules.shapes.len();
            rules.shapes.extend(alternatives.iter().map(|all| compiler.shape(all)));
            rules.places.push(Place::of(&rules.shapes, start));
        }
        rules
    }

    pub(super) fn alternatives(&self, place: PlaceId) -> impl Iterator<Item = &Shape> {
        self.places[place as usize].shapes.clone().map(|shape| &self.shapes[shape as usize])
    }
}

struct Compiler<'s> {
    root: &'s Value,
    draft: Draft,
    known: HashMap<Vec<usize>, PlaceId>,
    /// The schemas of each place, by its id.
    waiting: Vec<Vec<&'s Value>>,
    work: usize,
}

impl<'s> Compiler<'s> {
    fn place(&mut self, mut schemas: Vec<&'s Value>) -> PlaceId {
        let address = |schema: &&Value| std::ptr::from_ref::<Value>(schema).addr();
        let mut seen = BTreeSet::new();
        schemas.retain(|schema| {
            schema.as_object().map_or(*schema == false, |keywords| !keywords.is_empty())
                && seen.insert(address(schema))
        });
        self.work += 1 + schemas.len();
        if schemas.is_empty() || self.work > MAX_WORK {
            return ANYTHING;
        }
        *self.known.entry(seen.into_iter().collect()).or_insert_with(|| {
            self.waiting.push(schemas);
            self.waiting.len() as PlaceId - 1
        })
    }

    fn all_of(&mut self, schemas: impl IntoIterator<Item = &'s Value>, depth: usize) -> Alternatives<'s> {
        schemas.into_iter().fold(vec![Vec::new()], |so_far, schema| {
            let next = self.expand(schema, depth);
            self.both(so_far, &next)
        })
    }

    fn both(&mut self, first: Alternatives<'s>, second: &Alternatives<'s>) -> Alternatives<'s> {
        if first.len() * second.len() > MAX_ALTERNATIVES || self.work > MAX_WORK {
            return first;
        }
        let merged: Alternatives<'s> =
            first.iter().flat_map(|a| second.iter().map(move |b| [&a[..], b].concat())).collect();
        self.work += merged.iter().map(Vec::len).sum::<usize>();
        merged
    }

    fn expand(&mut self, schema: &'s Value, depth: usize) -> Alternatives<'s> {
        self.work += 1;
        let keywords = match schema {
            Value::Bool(false) => return Vec::new(),
            Value::Object(keywords)
                if depth < MAX_REF_DEPTH && self.work <= MAX_WORK && !self.changes_scope(schema) =>
            {
                keywords
            }
            _ => return vec![Vec::new()],
        };
        let reference = keywords.get("$ref");
        let mut alternatives =
            self.all_of(reference.and_then(|reference| self.resolve(reference)), depth + 1);
        if reference.is_some() && self.draft < Draft::Of2019 {
            return alternatives;
        }
        alternatives.iter_mut().for_each(|all| all.push(keywords));
        let list = |keyword: &str| keywords.get(keyword).and_then(Value::as_array);
        let all = self.all_of(list("allOf").into_iter().flatten(), depth + 1);
        alternatives = self.both(alternatives, &all);
        for branches in [list("anyOf"), list("oneOf")].into_iter().flatten() {
            let any = branches.iter().flat_map(|branch| self.expand(branch, depth + 1)).collect();
            alternatives = self.both(alternatives, &any);
        }
        alternatives
    }

    /// Below such a schema, references and keywords may mean something else.
    fn changes_scope(&self, schema: &Value) -> bool {
        !std::ptr::eq(schema, self.root)
            && ["$id", "$schema"].iter().any(|keyword| schema.get(keyword).is_some_and(Value::is_string))
    }

    fn resolve(&self, reference: &Value) -> Option<&'s Value> {
        let pointer = reference.as_str()?.strip_prefix('#').filter(|pointer| !pointer.contains('%'))?;
        let mut ancestors = pointer.match_indices('/').map(|(end, _)| self.root.pointer(&pointer[..end]));
        ancestors
            .all(|ancestor| ancestor.is_some_and(|ancestor| !self.changes_scope(ancestor)))
            .then(|| self.root.pointer(pointer))?
    }

    fn shape(&mut self, all: &[&'s Keywords]) -> Shape {
        let mut shape = Shape::anything();
        all.iter().for_each(|keywords| self.add_own_limits(keywords, &mut shape));
        self.add_properties(all, &mut shape);
        self.add_items(all, &mut shape);
        let members = shape.members.as_deref();
        let member_types = members.map_or(Types::ALL.0, |members| {
            members.iter().fold(0, |types, member| types | Types::of_value(member).0)
        });
        shape.possible_types = Types(shape.types.0 & member_types);
        shape.strings = members.into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect();
        shape.strings.sort();
        let is_free = |kind: Kind| match kind {
            Kind::Array | Kind::Object => all.is_empty(),
            Kind::String => {
                members.is_none() && shape.characters.min == 0 && shape.characters.max == usize::MAX
            }
            Kind::Number => {
                members.is_none() && shape.bounds.is_empty() && shape.types.meets(Types::FRACTION)
            }
            Kind::Null | Kind::Bool => members.is_none(),
        };
        let kinds = [Kind::Null, Kind::Bool, Kind::Number, Kind::String, Kind::Array, Kind::Object];
        shape.unconstrained = Types(
            kinds.into_iter().filter(|&kind| is_free(kind)).fold(0, |types, kind| types | Types::of(kind).0)
                & shape.types.0,
        );
        shape
    }

    fn add_own_limits(&mut self, keywords: &Keywords, shape: &mut Shape) {
        shape.types.0 &= match keywords.get("type") {
            Some(Value::String(name)) => Types::named(name).0,
            Some(Value::Array(names)) => {
                names.iter().fold(0, |types, name| types | name.as_str().map_or(Types::ALL, Types::named).0)
            }
            _ => Types::ALL.0,
        };
        let constant = keywords.get("const").map(std::slice::from_ref);
        if let Some(members) = constant.or(keywords.get("enum").and_then(Value::as_array).map(Vec::as_slice))
            && shape.members.as_ref().is_none_or(|held| members.len() < held.len())
            && self.work <= MAX_WORK
        {
            self.work += members.len();
            shape.members = Some(members.to_vec());
        }
        let count = |keyword: String| usize::try_from(keywords.get(&keyword)?.as_u64()?).ok();
        for (size, noun) in [
            (&mut shape.characters, "Length"),
            (&mut shape.elements, "Items"),
            (&mut shape.keys, "Properties"),
        ] {
            let (min, max) =
                (count(format!("min{noun}")).unwrap_or(0), count(format!("max{noun}")).unwrap_or(usize::MAX));
            *size = Size { min: size.min.max(min), max: size.max.min(max) };
        }
        for (inclusive, exclusive, is_upper) in
            [("minimum", "exclusiveMinimum", false), ("maximum", "exclusiveMaximum", true)]
        {
            for (limit, is_exclusive) in [(keywords.get(inclusive), false), (keywords.get(exclusive), true)] {
                let is_exact = limit
                    .map(Value::to_string)
                    .is_some_and(|text| text.len() <= EXACT_DIGITS && !text.contains(['e', 'E']));
                if let Some(limit) = limit.and_then(Value::as_f64) {
                    shape.bounds.push(Bound { limit, is_upper, is_exclusive, is_exact });
                }
            }
        }
    }

    fn add_properties(&mut self, all: &[&'s Keywords], shape: &mut Shape) {
        let named = |keywords: &'s Keywords| keywords.get("properties").and_then(Value::as_object);
        // Which keys a pattern takes is left to the final verdict.
        let others = |keywords: &'s Keywords| {
            keywords.get("additionalProperties").filter(|_| !keywords.contains_key("patternProperties"))
        };
        let required: BTreeSet<&str> = all
            .iter()
            .filter_map(|keywords| keywords.get("required")?.as_array())
            .flatten()
            .filter_map(Value::as_str)
            .collect();
        let keys: BTreeSet<&str> = all
            .iter()
            .filter_map(|keywords| named(keywords))
            .flat_map(Map::keys)
            .map(String::as_str)
            .chain(required.iter().copied())
            .collect();
        if self.work > MAX_WORK {
            return;
        }
        for key in keys {
            let schemas = all
                .iter()
                .filter_map(|keywords| named(keywords).and_then(|named| named.get(key)).or(others(keywords)));
            shape.properties.push(Property {
                key: key.to_owned(),
                place: self.place(schemas.collect()),
                is_required: required.contains(key),
                word: short_word(key),
            });
        }
        for (property, position) in shape.properties.iter().zip(0..=u8::MAX) {
            shape.property_by_hash[cheap_key_hash(property.key.as_bytes())] = position;
        }
        shape.required = required.len();
        shape.other_properties = self.place(all.iter().filter_map(|keywords| others(keywords)).collect());
    }

    fn add_items(&mut self, all: &[&'s Keywords], shape: &mut Shape) {
        let split = |keywords: &&'s Keywords| match (self.draft, keywords.get("items")) {
            (Draft::Of2020, Some(Value::Array(_))) => (&[][..], None),
            (Draft::Of2020, items) => {
                (keywords.get("prefixItems").and_then(Value::as_array).map_or(&[][..], Vec::as_slice), items)
            }
            (_, Some(Value::Array(prefix))) => (&prefix[..], keywords.get("additionalItems")),
            (_, items) => (&[][..], items.filter(|_| !keywords.contains_key("prefixItems"))),
        };
        let parts: Vec<(&'s [Value], Option<&'s Value>)> = all.iter().map(split).collect();
        let mut at = |index: usize| {
            self.place(parts.iter().filter_map(|(prefix, rest)| prefix.get(index).or(*rest)).collect())
        };
        let longest = parts.iter().map(|(prefix, _)| prefix.len()).max().unwrap_or(0);
        shape.prefix_items = (0..longest).map(&mut at).collect();
        shape.items = at(longest);
    }
}

//! Wording an early verdict.

use serde_json::Value;

use super::compile::Rules;
use super::shape::{Mismatch, Shape, Types};
use super::walk::Walk;
use crate::gate::schema::violations::{describe, forbidden_key, missing_key, not_among, wrong_type};
use crate::gate::{Code, Issue};
use crate::json::{Kind, Partial, Segment, clip, push_pointer_key};

impl Walk {
    /// Why no candidate of the innermost frame takes its `count`th child, of which the kind and the
    /// value may be known.
    #[cold]
    pub(super) fn explain_rejected_child(
        &self,
        rules: &Rules,
        root: Option<Partial<'_>>,
        segment: Option<Segment<'_>>,
        count: usize,
        child: Option<(Kind, Option<Partial<'_>>)>,
    ) -> Box<Issue> {
        let (mut path, mut places) = (String::new(), vec![rules.root]);
        if let Some(((frame, segment), root)) = self.frames.last().zip(segment).zip(root) {
            let parent = root.with_id(frame.node);
            path = root.path_to(parent).to_string();
            let shapes = || self.shapes(rules);
            places = shapes()
                .filter(|shape| shape.has_room(parent.kind(), count))
                .map(|shape| shape.child(segment).0)
                .collect();
            if places.is_empty() {
                let mismatches = shapes()
                    .filter_map(|shape| Some((shape, shape.check_count(parent.kind(), count, false).err()?)));
                return mismatch(&mismatches.collect::<Vec<_>>(), &[], path, parent.kind(), Some(parent));
            }
            match segment {
                Segment::Key(key)
                    if places
                        .iter()
                        .all(|&place| !rules.places[place as usize].possible.meets(Types::ALL)) =>
                {
                    return forbidden_key(&path, key).into();
                }
                Segment::Key(key) => push_pointer_key(&mut path, key),
                Segment::Index(index) => path += &format!("/{index}"),
            }
        }
        let (kind, value) = child.unwrap_or((Kind::Null, None));
        let shapes = places.into_iter().flat_map(|place| rules.alternatives(place));
        mismatch(
            &shapes.filter_map(|shape| Some((shape, shape.check_kind(kind).err()?))).collect::<Vec<_>>(),
            &root.zip(segment).map_or_else(Vec::new, |(root, segment)| {
                self.allowed(rules, root, self.frames.len(), segment, value)
            }),
            path,
            kind,
            value,
        )
    }

    /// The constants that a value may be, as a child of the first `depth` frames. The walk has dropped
    /// alternatives on the way, but a model that is to choose again needs them all.
    #[cold]
    pub(super) fn allowed<'r>(
        &self,
        rules: &'r Rules,
        root: Partial<'_>,
        depth: usize,
        segment: Segment<'_>,
        value: Option<Partial<'_>>,
    ) -> Vec<&'r Value> {
        let Some(frame) = self.frames[..depth].last() else { return Vec::new() };
        let parent = root.with_id(frame.node);
        let places = match self.frames[..depth - 1].last().zip(root.path_to(parent).last()) {
            None => vec![rules.root],
            Some((outer, at)) => self.candidates[outer.start..frame.start]
                .iter()
                .map(|candidate| rules.shapes[candidate.shape as usize].child(at).0)
                .collect(),
        };
        let members = |shape: &'r Shape, at: Segment<'_>| {
            rules.alternatives(shape.child(at).0).flat_map(|child| child.members.iter().flatten())
        };
        let is_ruled_out_by_another_tag = |shape: &'r Shape| {
            let others = parent.entries().filter(|(key, _)| segment != Segment::Key(key));
            others.filter_map(|(key, other)| Some((key, other.as_str()?))).any(|(key, other)| {
                matches!(members(shape, Segment::Key(key)).take(2).collect::<Vec<_>>()[..], [only] if only != other)
            })
        };
        let shapes = places.into_iter().flat_map(|place| rules.alternatives(place));
        let allowed: Vec<&Value> = shapes
            .filter(|shape| !is_ruled_out_by_another_tag(shape))
            .flat_map(|shape| members(shape, segment))
            .collect();
        // If it may be one of them, it is the members before it that leave less to choose from.
        let may_be = |member: &&Value| match (value, value.and_then(|value| value.as_str()), member.as_str())
        {
            (Some(value), Some(text), Some(member)) if !value.is_complete() => member.starts_with(text),
            _ => value.is_some_and(|value| value.is_complete() && value.to_value() == **member),
        };
        if allowed.iter().any(may_be) { Vec::new() } else { allowed }
    }
}

/// Why a value fits none of its shapes. `value` is `None` for a number that has only begun.
#[cold]
pub(super) fn mismatch(
    mismatches: &[(&Shape, Mismatch)],
    allowed: &[&Value],
    path: String,
    kind: Kind,
    value: Option<Partial<'_>>,
) -> Box<Issue> {
    let found = match value.map(|value| (value, value.as_str())) {
        None => "a number".to_owned(),
        Some((value, Some(""))) if !value.is_complete() => "a string".to_owned(),
        Some((value, Some(text))) if !value.is_complete() => {
            format!("a string that starts {}", Value::from(clip(text, 60)))
        }
        Some(_) if kind == Kind::Array => "an array".to_owned(),
        Some(_) if kind == Kind::Object => "an object".to_owned(),
        Some((value, _)) => describe(&value.to_value()),
    };
    let unit = match kind {
        Kind::Array => "items",
        Kind::Object => "keys",
        _ => "characters",
    };
    let violation = |detail: String| Issue::new(Code::SchemaViolation, detail);
    let types: Vec<String> = mismatches.iter().flat_map(|(shape, _)| shape.types.names()).collect();
    let issue = match mismatches.iter().find(|(_, mismatch)| !matches!(mismatch, Mismatch::Type)) {
        None | Some((_, Mismatch::Type)) if types.is_empty() => {
            violation("no value is allowed here".to_owned())
        }
        None | Some((_, Mismatch::Type))
            if allowed.len() > 1
                && mismatches.len() > 1
                && mismatches.iter().all(|(shape, _)| shape.members.is_some()) =>
        {
            not_among(allowed, &found)
        }
        None | Some((_, Mismatch::Type)) => wrong_type(&types, &found),
        Some((_, Mismatch::NotAMember)) => {
            let live = mismatches.iter().flat_map(|(shape, _)| shape.members.iter().flatten());
            not_among(allowed.iter().copied().chain(live), &found)
        }
        Some((_, Mismatch::TooLarge(max))) => violation(format!("expected at most {max} {unit}, got more")),
        Some((_, Mismatch::TooSmall(min))) => violation(format!("expected at least {min} {unit}, got fewer")),
        Some((_, Mismatch::Beyond(bound))) => {
            let relation = [["at least", "more than"], ["at most", "less than"]][usize::from(bound.is_upper)]
                [usize::from(bound.is_exclusive)];
            violation(format!("expected {relation} {}, got {found}", bound.limit))
        }
        Some((shape, Mismatch::MissingKey)) => {
            let missing = shape
                .properties
                .iter()
                .find(|known| known.is_required && value.and_then(|object| object.get(&known.key)).is_none());
            return missing_key(&path, missing.map_or("", |known| &known.key)).into();
        }
    };
    issue.at(path).into()
}

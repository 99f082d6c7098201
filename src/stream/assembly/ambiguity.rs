//! Calls that only the other calls cast doubt on: an echo, a remainder, or one whose arguments went astray.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use super::builder::{Text, TurnBuilder};
use super::draft::Stage;
use super::joining::Joining;
use crate::json::{Kind, Partial};
use crate::stream::event::Caveat;
use crate::stream::turn::ToolCall;

/// Each ambiguous call's step, with the reason.
pub(super) fn ambiguous_calls(builder: &TurnBuilder) -> Vec<(usize, &'static str)> {
    let calls = builder.turn.call_steps.iter().map(|&step| builder.call(step));
    let calls: Vec<&ToolCall> = calls.filter(|call| !call.draft.is_withdrawn()).collect();
    let has_orphan = builder.turn.calls().any(|call| call.name.is_empty() && !call.raw.is_empty());
    let second_objects = calls.iter().filter_map(|call| match &call.draft.joining {
        Joining::SecondObject { steps, .. } => Some(steps.clone()),
        _ => None,
    });
    let meant_for = second_objects.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default();
    let is_unfinished = |step| {
        builder.call(step).draft.caveat == Caveat::MarkedIncomplete
            || !builder.predicted(step).parser().is_complete()
    };
    let mut ambiguous = Vec::new();
    for call in &calls {
        let lost_its_arguments = match builder.text(call.step) {
            Text::Blank => has_orphan || meant_for.contains(&call.step),
            text => has_orphan && text == Text::EmptyObject,
        };
        if lost_its_arguments && !call.name.is_empty() {
            ambiguous.push((call.step, "it has no arguments, while others came that may be its own"));
        }
        if call.draft.origin.possible_beginning().is_some_and(is_unfinished) {
            ambiguous.push((call.step, "it may be the rest of an unfinished call of the same name"));
        }
    }
    // Some servers give all calls one id, and others send one call twice.
    let same_id =
        echoes(builder, calls.iter().map(|call| ((call.id(), call.name(), call.namespace()), call.step)));
    ambiguous.extend(same_id.map(|step| {
        (step, "it has another call's id and name and nothing new, so it may be that call again")
    }));
    // Of parallel calls only the first is signed, so the others count from it.
    let signed = calls.iter().scan(None, |last: &mut Option<(&str, usize)>, call| {
        let own = builder.turn.steps[call.step].signature().map(|signature| (signature, 0));
        *last = own.or(last.map(|(signature, distance)| (signature, distance + 1)));
        Some(last.map(|place| ((place, call.name()), call.step)))
    });
    let same_signature = echoes(builder, signed.flatten());
    ambiguous.extend(
        same_signature
            .map(|step| (step, "it has another call's signature and nothing new, so it is that call again")),
    );
    ambiguous
}

/// Calls of one identity are distinct only if their arguments are.
fn echoes<I: Hash + Eq>(
    builder: &TurnBuilder,
    calls: impl Iterator<Item = (I, usize)>,
) -> impl Iterator<Item = usize> {
    let mut families: HashMap<I, Vec<usize>> = HashMap::new();
    calls.for_each(|(identity, step)| families.entry(identity).or_default().push(step));
    families.into_values().filter(|family| family.len() > 1).flat_map(|mut family| {
        let is_empty = |step| matches!(builder.text(step), Text::Blank | Text::EmptyObject);
        let (any_has_arguments, mut seen) = (!family.iter().copied().all(is_empty), HashSet::new());
        family.retain(|&step| match builder.text(step) {
            Text::CutOrMalformed => false,
            _ => (any_has_arguments && is_empty(step)) || !seen.insert(digest_of(builder, step)),
        });
        family
    })
}

fn digest_of(builder: &TurnBuilder, step: usize) -> u64 {
    match builder.call(step).draft.stage {
        Stage::Released { digest, .. } => digest,
        _ => digest(builder.predicted(step).arguments_so_far()),
    }
}

/// The same for equal values, whatever the order of their keys. A collision only refuses a call.
pub(super) fn digest(value: Partial<'_>) -> u64 {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let content = match value.kind() {
        Kind::Object => value
            .entries()
            .map(|(key, member)| hasher.hash_one((key, digest(member))))
            .fold(0, u64::wrapping_add),
        Kind::Array => value.elements().fold(0, |before, element| hasher.hash_one((before, digest(element)))),
        _ => hasher.hash_one((
            value.as_str(),
            value.as_bool(),
            value.as_i64(),
            value.as_u64(),
            value.as_f64().map(f64::to_bits),
        )),
    };
    hasher.hash_one((value.kind(), content))
}

//! Calls that only the other calls cast doubt on: an echo, a remainder, or one whose arguments went astray.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use super::builder::TurnBuilder;
use super::record::{Joining, Stage};
use crate::gate::{ARGUMENTS_ASTRAY, CutRisk, NoArguments, Text};
use crate::json::{Kind, Partial};
use crate::predict::ToolCall;
use crate::stream::turn::StepKind;

const MAY_BE_A_REST: &str = "it may be the rest of an unfinished call of the same name";

/// The call that comes into doubt when the one at `step` is given this name and id, with the reason.
pub(super) fn doubted_by_identity(
    builder: &TurnBuilder,
    step: usize,
    name: Option<&str>,
    id: Option<&str>,
) -> Option<(usize, &'static str)> {
    let call = builder.call(step);
    let mut earlier =
        builder.reply.calls.iter().rev().filter(|&&other| other < step).map(|&other| builder.call(other));
    let was_left_open =
        |other: &ToolCall| builder.record(other.step).evidence.cut_risk == CutRisk::MarkedIncomplete;
    if id.is_some() && id != call.own_id() {
        if earlier.any(|other| other.own_id() == id && was_left_open(other)) {
            return Some((step, "a part of an earlier call came in the middle of it"));
        }
        let is_replaced = builder.has_had_a_gap && call.own_id().is_some();
        return is_replaced
            .then_some((step, "events are missing, and a call with another id came in its place"));
    }
    let previous = earlier.next().filter(|_| call.name.is_empty())?;
    let was_sent_as_values = builder.record(previous.step).evidence.no_arguments == NoArguments::Stated;
    match (name, call.own_id()) {
        (Some(name), None) if name == previous.name && was_left_open(previous) => Some((step, MAY_BE_A_REST)),
        (None, id) if was_sent_as_values && (id.is_none() || id == previous.own_id()) => {
            Some((previous.step, "arguments without a name came after its end, and may be the rest of it"))
        }
        _ => None,
    }
}

/// Each ambiguous call of the reply, by its step, with the reason.
pub(super) fn ambiguous_calls(builder: &TurnBuilder) -> Vec<(usize, &'static str)> {
    let calls = builder.reply.calls.iter().map(|&step| builder.call(step));
    let is_client_run = |call: &ToolCall| builder.turn.steps[call.step].kind == StepKind::Call;
    let has_orphan =
        calls.clone().any(|call| is_client_run(call) && call.name.is_empty() && !call.raw.is_empty());
    let calls: Vec<&ToolCall> = calls.filter(|call| !builder.record(call.step).is_withdrawn).collect();
    let second_objects = calls.iter().filter_map(|call| match &builder.record(call.step).joining {
        Joining::SecondObject { steps, .. } => Some(steps.clone()),
        _ => None,
    });
    let meant_for = second_objects.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default();
    let is_unfinished = |step| {
        builder.record(step).evidence.cut_risk == CutRisk::MarkedIncomplete
            || !builder.draft(step).is_complete()
    };
    let mut ambiguous = Vec::new();
    for call in &calls {
        let text = builder.text(call.step);
        let lost_its_arguments = (has_orphan && text.has_no_arguments())
            || (text == Text::Blank && meant_for.contains(&call.step));
        if lost_its_arguments && !call.name.is_empty() {
            ambiguous.push((call.step, ARGUMENTS_ASTRAY));
        }
        if has_orphan && !call.name.is_empty() && builder.record(call.step).free_text.is_some() {
            ambiguous.push((call.step, "a text came that names no tool, and may be a part of its own"));
        }
        if builder.record(call.step).origin.possible_beginning().is_some_and(is_unfinished) {
            ambiguous.push((call.step, MAY_BE_A_REST));
        }
    }
    // Some servers give all calls one id, and others send one call twice.
    let same_id = echoes(
        builder,
        calls
            .iter()
            .map(|call| ((call.own_id().unwrap_or(call.id()), call.name(), call.namespace()), call.step)),
    );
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
        let is_empty = |step| builder.text(step).has_no_arguments();
        let (any_has_arguments, mut seen) = (!family.iter().copied().all(is_empty), HashSet::new());
        family.retain(|&step| match builder.text(step) {
            Text::CutOrMalformed => false,
            _ => (any_has_arguments && is_empty(step)) || !seen.insert(digest_of(builder, step)),
        });
        family
    })
}

fn digest_of(builder: &TurnBuilder, step: usize) -> u64 {
    match builder.record(step).stage {
        Stage::Released { digest, .. } => digest,
        _ => digest(builder.draft(step).arguments_so_far()),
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

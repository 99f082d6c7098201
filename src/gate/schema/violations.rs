//! jsonschema's errors as issues, and the wording that early verdicts share with them.

use std::collections::HashSet;
use std::fmt::Display;

use jsonschema::ValidationError;
use jsonschema::error::{TypeKind, ValidationErrorKind as Fault};
use serde_json::Value;

use super::validator::Spellings;
use crate::gate::{Code, Issue};
use crate::json::{Partial, clip, push_pointer_key};

/// More issues of one call, or longer paths in all, tell a model nothing new.
const MOST_ISSUES: usize = 100;
const MOST_PATH_BYTES: usize = 16 << 10;

/// jsonschema builds all its errors at once, each with its path, and any value may have one.
pub(super) fn can_be_listed(value: Partial<'_>) -> bool {
    const ERROR_BYTES: usize = 500;
    fn bytes(value: Partial<'_>, path: usize) -> usize {
        let elements = value.elements().map(|element| bytes(element, path + 8));
        let members = value.entries().map(|(key, member)| bytes(member, path + key.len() + 1));
        elements.chain(members).fold(ERROR_BYTES + path, usize::saturating_add)
    }
    bytes(value, 0) <= 32 << 20
}

pub(super) fn issues<'a>(
    errors: impl Iterator<Item = ValidationError<'a>>,
    spellings: &Spellings,
) -> Vec<Issue> {
    let mut issues = Vec::new();
    errors.for_each(|error| convert(&error, spellings, &mut issues));
    let mut seen = HashSet::new();
    issues.retain(|issue| seen.insert((issue.path().map(str::to_owned), issue.detail().to_owned())));
    let mut path_bytes = 0;
    issues.truncate(MOST_ISSUES);
    issues.retain(|issue| {
        let before = path_bytes;
        path_bytes += issue.path().map_or(0, str::len);
        before < MOST_PATH_BYTES
    });
    issues.shrink_to_fit();
    if issues.is_empty() {
        issues.push(Issue::new(Code::SchemaViolation, "the value does not fit the schema").at(""));
    }
    issues
}

fn convert(error: &ValidationError<'_>, spellings: &Spellings, issues: &mut Vec<Issue>) {
    let path = error.instance_path().as_str();
    let found = || describe(error.instance());
    match error.kind() {
        Fault::Required { property } => issues.push(missing_key(path, property.as_str().unwrap_or_default())),
        Fault::Type { .. } => {
            issues.push(wrong_type(&expected_types(error, path).unwrap_or_default(), &found()).at(path))
        }
        Fault::Enum { options } => {
            issues.push(not_among(options.as_array().into_iter().flatten(), &found()).at(path))
        }
        Fault::Constant { expected_value } => issues.push(not_among([expected_value], &found()).at(path)),
        Fault::AdditionalProperties { unexpected } | Fault::UnevaluatedProperties { unexpected } => {
            issues.extend(unexpected.iter().map(|key| forbidden_key(path, key)));
        }
        Fault::AnyOf { context } | Fault::OneOfNotValid { context } => {
            convert_union(error, context, spellings, issues)
        }
        _ => issues.push(other(error, spellings)),
    }
}

fn other(error: &ValidationError<'_>, spellings: &Spellings) -> Issue {
    let cause = if let Fault::PropertyNames { error } = error.kind() { error } else { error };
    let found = describe(cause.instance());
    let detail = match cause.kind() {
        Fault::Pattern { pattern } => {
            format!("{found} does not match \"{}\"", spellings.get(pattern).unwrap_or(pattern))
        }
        Fault::BacktrackLimitExceeded { .. } => {
            format!("{found} takes too long to match against its pattern")
        }
        _ => error.masked_with(describe(error.instance())).to_string(),
    };
    Issue::new(Code::SchemaViolation, clip(&detail, 300)).at(error.instance_path().as_str())
}

/// "Fits no alternative" helps nobody, so this speaks of the alternative that was meant, if only one
/// has the value's type.
fn convert_union(
    error: &ValidationError<'_>,
    branches: &[Vec<ValidationError<'static>>],
    spellings: &Spellings,
    issues: &mut Vec<Issue>,
) {
    let path = error.instance_path().as_str();
    let fitting: Vec<_> = branches.iter().filter(|branch| branch_types(branch, path).is_none()).collect();
    let constants: Option<Vec<_>> = fitting.iter().map(|branch| branch_constants(branch, path)).collect();
    match (&fitting[..], constants) {
        ([], _) => issues.push(
            wrong_type(&expected_types(error, path).unwrap_or_default(), &describe(error.instance()))
                .at(path),
        ),
        ([only], _) => only.iter().for_each(|error| convert(error, spellings, issues)),
        (_, Some(constants)) => {
            issues.push(not_among(constants.concat(), &describe(error.instance())).at(path))
        }
        _ => {
            issues.push(bad_tag(branches, error).unwrap_or_else(|| no_alternative(&fitting, spellings, path)))
        }
    }
}

/// If every alternative refuses one member of the object for its value, names all the values that they allow.
fn bad_tag(branches: &[Vec<ValidationError<'static>>], union: &ValidationError<'_>) -> Option<Issue> {
    let path = union.instance_path().as_str();
    let mut alternatives = Vec::new();
    collect_wrong_tags(branches, path, &mut alternatives);
    let is_wrong_in_all = |tag: &str| alternatives.iter().all(|wrong| wrong.iter().any(|(at, _)| *at == tag));
    let (tag, _) = alternatives
        .first()?
        .iter()
        .filter(|(at, _)| is_wrong_in_all(at))
        .min_by_key(|(_, allowed)| allowed.len())?;
    // An alternative that another tag has ruled out offers nothing, unless they all are.
    let is_open =
        |wrong: &&WrongTags<'_>| wrong.iter().all(|(at, allowed)| allowed.len() > 1 || is_wrong_in_all(at));
    let none_is_open = !alternatives.iter().any(|wrong| is_open(&wrong));
    let offers = alternatives.iter().filter(|wrong| none_is_open || is_open(wrong)).flatten();
    let found = describe(union.instance().pointer(&tag[path.len()..])?);
    Some(not_among(offers.filter(|(at, _)| at == tag).flat_map(|(_, allowed)| allowed), &found).at(*tag))
}

/// The members that an alternative refuses for their values: each one's path, and what it allows there.
type WrongTags<'e> = Vec<(&'e str, Vec<&'e Value>)>;

/// The alternatives of a union within a union count as its own.
fn collect_wrong_tags<'e>(
    branches: &'e [Vec<ValidationError<'static>>],
    path: &str,
    alternatives: &mut Vec<WrongTags<'e>>,
) {
    for branch in branches.iter().filter(|branch| branch_types(branch, path).is_none()) {
        let places = branch.iter().map(|error| error.instance_path().as_str());
        let members = places.filter(|at| at.rsplit_once('/').is_some_and(|(parent, _)| parent == path));
        let wrong: WrongTags<'e> =
            members.take(MOST_ISSUES).filter_map(|at| Some((at, branch_constants(branch, at)?))).collect();
        let inner = branch.iter().find_map(|error| match error.kind() {
            Fault::AnyOf { context } | Fault::OneOfNotValid { context }
                if error.instance_path().as_str() == path =>
            {
                Some(context)
            }
            _ => None,
        });
        match inner {
            Some(inner) if wrong.is_empty() => collect_wrong_tags(inner, path, alternatives),
            _ => alternatives.push(wrong),
        }
    }
}

/// Names the faults under the nearest alternative: one whose tag fits, and then the one with the fewest.
fn no_alternative(branches: &[&Vec<ValidationError<'static>>], spellings: &Spellings, path: &str) -> Issue {
    let is_wrong_tag = |error: &ValidationError<'_>| {
        matches!(error.kind(), Fault::Constant { .. } | Fault::Enum { .. })
            && error.instance_path().as_str().rsplit_once('/').is_some_and(|(parent, _)| parent == path)
    };
    let nearest = branches.iter().min_by_key(|branch| (branch.iter().any(is_wrong_tag), branch.len()));
    let mut faults = Vec::new();
    if let Some(branch) = nearest {
        branch.iter().take(5).for_each(|error| convert(error, spellings, &mut faults));
    }
    let describe = |fault: &Issue| match fault.path().filter(|inner| *inner != path) {
        Some(inner) => format!("at {inner}, {}", fault.detail()),
        None => fault.detail().to_owned(),
    };
    let faults = faults.iter().map(describe).collect::<Vec<_>>().join("; ");
    Issue::new(
        Code::SchemaViolation,
        format!("it fits no alternative; for the nearest one: {}", clip(&faults, 400)),
    )
    .at(path)
}

fn branch_types(branch: &[ValidationError<'_>], path: &str) -> Option<Vec<String>> {
    branch.iter().find_map(|error| expected_types(error, path))
}

fn branch_constants<'e>(branch: &'e [ValidationError<'_>], path: &str) -> Option<Vec<&'e Value>> {
    branch.iter().filter(|error| error.instance_path().as_str() == path).find_map(|error| {
        match error.kind() {
            Fault::Enum { options } => Some(options.as_array()?.iter().collect()),
            Fault::Constant { expected_value } => Some(vec![&**expected_value]),
            Fault::AnyOf { context } | Fault::OneOfNotValid { context } => {
                let each = context.iter().map(|branch| branch_constants(branch, path));
                Some(each.collect::<Option<Vec<_>>>()?.concat())
            }
            _ => None,
        }
    })
}

/// The types that were wanted at `path`, if the type there is all that this error is about.
fn expected_types(error: &ValidationError<'_>, path: &str) -> Option<Vec<String>> {
    match error.kind() {
        _ if error.instance_path().as_str() != path => None,
        Fault::Type { kind: TypeKind::Single(only) } => Some(vec![only.to_string()]),
        Fault::Type { kind: TypeKind::Multiple(several) } => {
            Some(several.iter().map(|name| name.to_string()).collect())
        }
        Fault::AnyOf { context } | Fault::OneOfNotValid { context } => Some(
            context.iter().map(|branch| branch_types(branch, path)).collect::<Option<Vec<_>>>()?.concat(),
        ),
        _ => None,
    }
}

pub(super) fn describe(value: &Value) -> String {
    match value {
        Value::String(text) => format!("the string {}", Value::from(clip(text, 60))),
        Value::Number(number) => format!("the number {}", clip(&number.to_string(), 60)),
        Value::Array(_) => "an array".to_owned(),
        Value::Object(_) => "an object".to_owned(),
        literal => literal.to_string(),
    }
}

pub(super) fn wrong_type(expected: &[String], found: &str) -> Issue {
    let mut seen = HashSet::new();
    let expected: Vec<&str> = expected.iter().map(String::as_str).filter(|name| seen.insert(*name)).collect();
    Issue::new(Code::TypeMismatch, format!("expected {}, got {found}", expected.join(" or ")))
}

pub(super) fn not_among(members: impl IntoIterator<Item: Display>, found: &str) -> Issue {
    let mut seen = HashSet::new();
    let members = members.into_iter().map(|member| member.to_string());
    let members: Vec<String> = members.filter(|member| seen.insert(member.clone())).take(500).collect();
    let one_of = if members.len() == 1 { "" } else { "one of " };
    Issue::new(
        Code::EnumMismatch,
        format!("expected {one_of}{}, got {found}", clip(&members.join(", "), 4000)),
    )
}

pub(super) fn missing_key(object: &str, key: &str) -> Issue {
    at_key(
        Issue::new(Code::MissingRequired, format!("the required key \"{}\" is missing", clip(key, 80))),
        object,
        key,
    )
}

pub(super) fn forbidden_key(object: &str, key: &str) -> Issue {
    at_key(
        Issue::new(Code::SchemaViolation, format!("the key \"{}\" is not allowed", clip(key, 80))),
        object,
        key,
    )
}

fn at_key(issue: Issue, object: &str, key: &str) -> Issue {
    let mut path = object.to_owned();
    push_pointer_key(&mut path, key);
    issue.at(path)
}

//! JSON Schema counts `5000.0` as an integer, and programming languages do not. So where a schema says
//! integer, the tool gets `5000`.

use std::collections::{BTreeMap, HashSet};

use jsonschema::error::{TypeKind, ValidationErrorKind as Fault};
use jsonschema::{JsonType, ValidationError, Validator};
use serde_json::Value;

use super::violations::{can_be_listed, wrong_type};
use crate::gate::{Code, Issue};
use crate::json::{Document, Partial, clip, plain_digits};
use crate::options::Options;

/// A copy of a valid value with plain integers, if that differs. `instance` is the same value as a tree.
pub(super) fn respelled(
    validator: &Validator,
    value: Partial<'_>,
    mut instance: Value,
    options: Options,
) -> Result<Option<Document>, Box<Issue>> {
    let mut numbers: Vec<_> = value.numbers().filter(|&number| is_a_whole_float(number)).collect();
    if numbers.is_empty() {
        return Ok(None);
    }
    // The validator shows where it wants an integer by objecting to a fraction there. A value too large to
    // ask about has all of them respelled, which changes no amount.
    if can_be_listed(value) {
        let path_of = |number: Partial<'_>| value.path_to(number).to_string();
        for &number in &numbers {
            instance.pointer_mut(&path_of(number)).into_iter().for_each(|place| *place = 0.5.into());
        }
        let mut wanted = HashSet::new();
        validator.iter_errors(&instance).for_each(|error| note_integers(&error, &mut wanted));
        numbers.retain(|&number| wanted.contains(&path_of(number)));
    }
    let (mut spellings, mut bytes) = (BTreeMap::new(), 0);
    for number in numbers {
        let literal = number.as_number_str().unwrap_or_default();
        let digits = plain_digits(literal).ok_or_else(|| {
            wrong_type(&["integer".to_owned()], &format!("the number {}", clip(literal, 60)))
                .at(value.path_to(number).to_string())
        })?;
        bytes += digits.len();
        if bytes > options.max_text_bytes {
            let limit = options.max_text_bytes;
            let detail =
                format!("written out, its integers are over the limit of {limit} bytes (max_text_bytes)");
            return Err(Issue::new(Code::LimitExceeded, detail).into());
        }
        spellings.insert(number.id(), digits);
    }
    Ok((!spellings.is_empty()).then(|| Document::respelled(value, &spellings)))
}

fn is_a_whole_float(number: Partial<'_>) -> bool {
    number.as_number_str().is_some_and(|literal| literal == "-0" || literal.contains(['.', 'e', 'E']))
        && number.as_f64().is_some_and(|amount| amount.fract() == 0.0)
}

fn note_integers(error: &ValidationError<'_>, paths: &mut HashSet<String>) {
    let is_an_integer = |member: &Value| member.is_i64() || member.is_u64();
    let wants_an_integer = match error.kind() {
        Fault::Type { kind: TypeKind::Single(only) } => *only == JsonType::Integer,
        Fault::Type { kind: TypeKind::Multiple(several) } => several.contains(JsonType::Integer),
        Fault::Enum { options } => options.as_array().into_iter().flatten().any(is_an_integer),
        Fault::Constant { expected_value } => is_an_integer(expected_value),
        Fault::AnyOf { context } | Fault::OneOfNotValid { context } => {
            return context.iter().flatten().for_each(|error| note_integers(error, paths));
        }
        _ => false,
    };
    if wants_an_integer {
        paths.insert(error.instance_path().as_str().to_owned());
    }
}

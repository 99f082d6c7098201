//! Whole numbers that are spelled with a fraction or an exponent, such as `5000.0` and `5e3`.

/// The plain digits of a number's literal, if it is exactly a whole number.
pub(crate) fn plain_digits(literal: &str) -> Option<String> {
    let (mantissa, exponent) = literal.split_once(['e', 'E']).unwrap_or((literal, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let (sign, whole) = whole.strip_prefix('-').map_or(("", whole), |whole| ("-", whole));
    let digits = [whole, fraction].concat();
    let significant = digits.trim_matches('0');
    if significant.is_empty() {
        return Some("0".to_owned());
    }
    let trailing_zeros = digits.len() - digits.trim_end_matches('0').len();
    let zeros = exponent.parse::<i64>().ok()?.checked_add(trailing_zeros as i64 - fraction.len() as i64)?;
    let zeros = usize::try_from(zeros).ok().filter(|&zeros| zeros <= f64::MAX_10_EXP as usize)?;
    Some([sign, significant, &"0".repeat(zeros)].concat())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_an_exactly_whole_number_has_plain_digits() {
        for (literal, digits) in [
            ("5000.0", Some("5000")),
            ("5E+3", Some("5000")),
            ("-0.0150e3", Some("-15")),
            ("1200e-2", Some("12")),
            ("-0.0e99999999999999999999", Some("0")),
            ("9007199254740993.0", Some("9007199254740993")),
            ("5000.00000000000000000001", None),
            ("1e-400", None),
        ] {
            assert_eq!(super::plain_digits(literal).as_deref(), digits, "{literal}");
        }
    }
}

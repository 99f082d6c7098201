//! Where a text is cut into deltas.

use arbitrary::{Arbitrary, Result, Unstructured};

use super::one_in;

/// The sizes of the pieces, taken in a cycle.
#[derive(Clone, Debug)]
pub(super) struct Cuts(Vec<usize>);

impl Arbitrary<'_> for Cuts {
    fn arbitrary(bytes: &mut Unstructured<'_>) -> Result<Self> {
        let count = bytes.int_in_range(1..=7)?;
        let size =
            |_| one_in(bytes, 7).and_then(|is_long| bytes.int_in_range(if is_long { 9..=60 } else { 1..=8 }));
        (0..count).map(size).collect::<Result<_>>().map(Self)
    }
}

impl Cuts {
    pub fn of_bytes<'t>(&self, mut rest: &'t [u8]) -> Vec<&'t [u8]> {
        let next = |&size: &usize| rest.split_off(..size.min(rest.len())).filter(|piece| !piece.is_empty());
        self.0.iter().cycle().map_while(next).collect()
    }

    pub fn of_text<'t>(&self, mut rest: &'t str) -> Vec<&'t str> {
        let next = |&size: &usize| {
            let end = (size..rest.len()).find(|&end| rest.is_char_boundary(end)).unwrap_or(rest.len());
            let piece;
            (piece, rest) = rest.split_at(end);
            (!piece.is_empty()).then_some(piece)
        };
        self.0.iter().cycle().map_while(next).collect()
    }
}

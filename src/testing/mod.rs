//! Generated input with its true result, and a checker of partial values, for your own tests.
//!
//! Each kind of input is a proptest strategy, and can be made from a fuzzer's bytes through `arbitrary`.
//!
//! ```
//! use jsofar::testing::{Checker, json_texts};
//!
//! proptest::proptest!(|(json in json_texts())| {
//!     let (mut parser, mut checker) = (jsofar::Parser::new(), Checker::new());
//!     for delta in json.deltas() {
//!         parser.push(delta)?;
//!         checker.see(delta, parser.value().map(|value| value.to_value()).as_ref())?;
//!     }
//!     checker.finish(Some(&parser.finish()?.to_value()))?;
//! });
//! ```

mod checker;
mod cuts;
mod provider_stream;
mod script;
mod spelling;
mod text;
#[doc(hidden)]
#[allow(missing_docs, reason = "it is shared with our own tests, and is no part of the API")]
pub mod wire;

use arbitrary::Unstructured;
use proptest::prelude::{Strategy, any};

pub use checker::{BrokenPromise, Checker, Promise};
pub use provider_stream::{ExpectedCall, Fault, ProviderStream, Quirk, Streams};
pub use text::{DamagedText, JsonText, damaged_texts, json_objects, json_texts};

/// One generator serves proptest and fuzzers. Fewer and smaller bytes make simpler input, so it shrinks.
fn from_bytes<T: std::fmt::Debug>(
    generate: impl Fn(&mut Unstructured<'_>) -> arbitrary::Result<T>,
) -> impl Strategy<Value = T> {
    const MOST: usize = 1500;
    // The length shrinks first, and by halves.
    (0..MOST, proptest::collection::vec(any::<u8>(), MOST))
        .prop_filter_map("the bytes make no input", move |(len, bytes)| {
            generate(&mut Unstructured::new(&bytes[..len])).ok()
        })
}

/// True once in `times`, and false once the bytes have run out.
fn one_in(bytes: &mut Unstructured<'_>, times: u8) -> arbitrary::Result<bool> {
    Ok(bytes.int_in_range(1..=times)? == times)
}

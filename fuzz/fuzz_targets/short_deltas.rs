#![no_main]

use jsofar_fuzz::{promises, settings};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    promises::short_deltas_agree_with_serde_json(input, &settings(input).1);
});

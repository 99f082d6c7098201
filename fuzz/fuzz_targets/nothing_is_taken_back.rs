#![no_main]

use jsofar_fuzz::{promises, settings};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (bits, sizes) = settings(input);
    promises::nothing_is_taken_back(input, &sizes, bits & 1 != 0);
});

#![no_main]

use jsofar_fuzz::{settings, typed_promises};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    typed_promises::what_is_shown_is_a_prefix_of_what_serde_gives(input, &settings(input).1);
});

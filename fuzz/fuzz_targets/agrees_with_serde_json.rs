#![no_main]

use jsofar_fuzz::promises;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    promises::agrees_with_serde_json(input);
});

#![no_main]

use jsofar_fuzz::patch_promises;

libfuzzer_sys::fuzz_target!(|input: &[u8]| patch_promises::patches_give_the_state(input));

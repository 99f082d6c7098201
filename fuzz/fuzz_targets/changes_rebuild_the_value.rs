#![no_main]

use jsofar_fuzz::{promises, settings};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (bits, sizes) = settings(input);
    promises::changes_rebuild_the_value(input, &sizes, promises::options_from(bits));
});

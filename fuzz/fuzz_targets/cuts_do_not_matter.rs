#![no_main]

use jsofar_fuzz::{promises, settings};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (bits, sizes) = settings(input);
    promises::cuts_do_not_matter(input, &sizes, promises::options_from(bits));
});

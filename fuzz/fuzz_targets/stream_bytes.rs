#![no_main]

use jsofar_fuzz::{settings, stream_promises};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (bits, sizes) = settings(input);
    stream_promises::any_bytes_give_a_sound_turn(input, &sizes, bits);
});

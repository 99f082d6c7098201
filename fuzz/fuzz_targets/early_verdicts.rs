#![no_main]

use jsofar_fuzz::{schemas, settings};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    schemas::early_verdicts_raise_no_false_alarm(input, &settings(input).1);
});

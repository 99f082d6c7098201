#![no_main]
use jsofar::testing::{Checker, JsonText};

libfuzzer_sys::fuzz_target!(|json: JsonText| {
    let (mut parser, mut checker) = (jsofar::Parser::new(), Checker::new());
    for delta in json.deltas() {
        parser.push(delta).unwrap();
        checker.see(delta, parser.value().map(|value| value.to_value()).as_ref()).unwrap();
    }
});

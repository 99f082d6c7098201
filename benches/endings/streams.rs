//! Prints a fixed set of responses from the test kit, one on a line: sound ones, and two with each fault.

use jsofar::Dialect;
use jsofar::testing::{Fault, Streams};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use serde_json::json;

fn main() {
    let mut seeded = TestRunner::deterministic();
    for dialect in [Dialect::OpenAiChat, Dialect::Anthropic] {
        for faults in [&[][..]].into_iter().chain(Fault::ALL.chunks(1)) {
            let streams = Streams::new().with_dialect(dialect).with_faults(faults).strategy();
            for stream in std::iter::repeat_with(|| streams.new_tree(&mut seeded).unwrap().current()).take(2)
            {
                let may_run =
                    stream.calls().iter().filter_map(|call| Some(json!([call.name(), call.arguments()?])));
                let case = json!({
                    "dialect": dialect.as_str(),
                    "fault": stream.fault().map(|fault| format!("{fault:?}")),
                    "body": String::from_utf8_lossy(stream.body()),
                    "may_run": may_run.collect::<Vec<_>>(),
                });
                println!("{case}");
            }
        }
    }
}

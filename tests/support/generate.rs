//! Settings and strategies for the property tests.

use jsofar::testing::damaged_texts;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(0x6a73_6f66),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    }
}

pub fn damaged_text() -> impl Strategy<Value = Vec<u8>> {
    damaged_texts().prop_map(|text| text.bytes().to_vec())
}

pub fn cuts() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(prop_oneof![6 => 1..=8u8, 1 => 9..=60u8], 1..8)
}

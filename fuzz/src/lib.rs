//! The checks live with the tests, which run them on generated input and on what fuzzing has found.

#[path = "../../tests/support/client.rs"]
pub mod client;
#[path = "../../tests/support/patch_promises.rs"]
pub mod patch_promises;
#[path = "../../tests/support/promises.rs"]
pub mod promises;
#[path = "../../tests/support/schemas.rs"]
pub mod schemas;
#[path = "../../tests/support/stream_promises.rs"]
pub mod stream_promises;
#[path = "../../tests/support/typed_promises.rs"]
pub mod typed_promises;

/// Options and piece sizes come from a hash of the input, so that any JSON file or recorded stream
/// is a good seed as it stands.
pub fn settings(input: &[u8]) -> (u8, [u8; 4]) {
    let hash =
        input.iter().fold(17_u64, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    let [.., a, b, c, d, bits] = hash.wrapping_mul(0x9e37_79b9_7f4a_7c15).to_le_bytes();
    (bits, [a % 4, b % 9, c % 9, d % 40])
}

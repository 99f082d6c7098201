//! CRC-32. A page would have to download `crc32fast`'s 16 KB of tables, so WebAssembly takes a smaller crate.

#[cfg(not(target_family = "wasm"))]
pub(super) use crc32fast::hash as crc32;

#[cfg(target_family = "wasm")]
pub(super) fn crc32(bytes: &[u8]) -> u32 {
    static CRC: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);
    CRC.checksum(bytes)
}

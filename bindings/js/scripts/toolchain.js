// The environment in which cargo can build for WebAssembly.

import { execFileSync, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter } from "node:path";
import { fileURLToPath } from "node:url";

export const TARGET = "wasm32-unknown-unknown";
const CONDA_PREFIX = fileURLToPath(new URL("../../../target/wasm-toolchain", import.meta.url));
// conda-forge's standard library needs its own compiler.
const CONDA_PACKAGES = ["rust=1.96.0", `rust-std-${TARGET}=1.96.0`];

/** @returns {NodeJS.ProcessEnv} */
export function toolchain() {
  if (existsSync(execFileSync("rustc", ["--print", "target-libdir", "--target", TARGET], { encoding: "utf8" }).trim())) {
    return process.env;
  }
  const install = () => spawnSync("micromamba", ["create", "-qy", "-p", CONDA_PREFIX, "-c", "conda-forge", ...CONDA_PACKAGES], { stdio: "inherit" });
  if (!existsSync(`${CONDA_PREFIX}/bin/cargo`) && install().status !== 0) {
    throw new Error(`Rust cannot build for WebAssembly yet. Run: rustup target add ${TARGET}`);
  }
  return { ...process.env, PATH: `${CONDA_PREFIX}/bin${delimiter}${process.env.PATH}` };
}

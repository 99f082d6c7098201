// Builds both WebAssembly modules into JavaScript files, so that no bundler or loader needs to know of them.

import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";

import { TARGET, toolchain } from "./toolchain.js";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const BUILD = "../../target/wasm";
const env = { ...toolchain(), CARGO_ENCODED_RUSTFLAGS: `--remap-path-prefix=${homedir()}=~\x1f--remap-path-prefix=${fileURLToPath(new URL("../../..", import.meta.url))}=` };
rmSync("dist", { recursive: true, force: true });
mkdirSync("dist/wasm", { recursive: true });
for (const licence of ["LICENSE-APACHE", "LICENSE-MIT"]) copyFileSync(`../../${licence}`, `dist/${licence}`);

for (const [name, profile] of [["parser", "release"], ["reader", "small"]]) {
  const flags = ["--locked", "--target", TARGET, "--target-dir", BUILD, "--profile", profile, "--no-default-features", "--features", name];
  execFileSync("cargo", ["build", "--manifest-path", "wasm/Cargo.toml", ...flags], { env, stdio: "inherit" });
  const [built, optimized] = [`${BUILD}/${TARGET}/${profile}/jsofar_wasm.wasm`, `${BUILD}/${name}.wasm`];
  const features = ["bulk-memory", "nontrapping-float-to-int", "sign-ext"].map((feature) => `--enable-${feature}`);
  const isOptimized = spawnSync("wasm-opt", [profile === "small" ? "-Oz" : "-Os", "--converge", ...features, built, "-o", optimized], { env, stdio: "inherit" }).status === 0;
  // One character for each byte compresses a quarter better than base64.
  const text = readFileSync(isOptimized ? optimized : built, "latin1");
  const source = `export default "${text.replace(/["\\\n\r]/g, (character) => JSON.stringify(character).slice(1, -1))}";\n`;
  writeFileSync(`dist/wasm/${name}.js`, source);
  console.log(`${name}: ${Math.round(gzipSync(source).length / 1000)} KB gzipped${isOptimized ? "" : "; binaryen's wasm-opt would make it smaller"}`);
}

// Builds both WebAssembly modules into JavaScript files, so that no bundler or loader needs to know of them.

import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";

import { asText } from "./as-text.js";
import { TARGET, toolchain } from "./toolchain.js";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const BUILD = "../../target/wasm";
// Panic messages name source files. Keep those names short, and free of the builder's folders.
const remaps = [`${homedir()}=~`, "bindings/js/wasm/="].map((remap) => `--remap-path-prefix=${remap}`);
const env = { ...toolchain(), CARGO_ENCODED_RUSTFLAGS: remaps.join("\x1f") };
rmSync("dist", { recursive: true, force: true });
mkdirSync("dist/wasm", { recursive: true });
for (const licence of ["LICENSE-APACHE", "LICENSE-MIT"]) copyFileSync(`../../${licence}`, `dist/${licence}`);

// Like functions compress better side by side, and binaryen sorts them by their names.
const SORT = "--reorder-functions-by-name";
const hasBinaryen = spawnSync("wasm-opt", ["--help"], { env }).stdout?.includes(SORT);
if (hasBinaryen) env.CARGO_PROFILE_WASM_STRIP = "debuginfo";
else console.log("A recent wasm-opt, from binaryen, would make the modules smaller.");

for (const [name, profile, level] of [["parser", "wasm", "-Os"], ["reader", "wasm-small", "-Oz"]]) {
  const flags = ["--locked", "--target", TARGET, "--target-dir", BUILD, "--profile", profile, "--no-default-features", "--features", name];
  execFileSync("cargo", ["build", "--package", "jsofar-wasm", ...flags], { env, stdio: "inherit" });
  const [built, optimized] = [`${BUILD}/${TARGET}/${profile}/jsofar_wasm.wasm`, `${BUILD}/${name}.wasm`];
  const features = ["bulk-memory", "nontrapping-float-to-int", "sign-ext"].map((feature) => `--enable-${feature}`);
  const passes = [level, SORT, "--strip-producers", "--converge"];
  if (hasBinaryen) execFileSync("wasm-opt", [...passes, ...features, built, "-o", optimized], { env, stdio: "inherit" });
  const source = `export default "${asText(readFileSync(hasBinaryen ? optimized : built))}";\n`;
  writeFileSync(`dist/wasm/${name}.js`, source);
  console.log(`${name}: ${Math.round(gzipSync(source).length / 1000)} KB gzipped`);
}

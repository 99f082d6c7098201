// Builds the WebAssembly module: as a file, and as JavaScript that no bundler or loader needs to know of.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";

import { TARGET, toolchain } from "./toolchain.js";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const BUILD = "../../target/wasm";
// Panic messages name source files. Keep those names short, and free of the builder's folders.
const remaps = [`${homedir()}=~`, "bindings/js/wasm/="].map((remap) => `--remap-path-prefix=${remap}`);
const env = { ...toolchain(), CARGO_ENCODED_RUSTFLAGS: remaps.join("\x1f") };
// npm wants a version in its own file, so that is copied from the one in Cargo.toml.
const version = /^version = (".*")$/m.exec(readFileSync("../../Cargo.toml", "utf8"))?.[1];
const manifest = readFileSync("package.json", "utf8");
if (!manifest.includes(`"version": ${version}`)) execFileSync("npm", ["version", "--no-git-tag-version", JSON.parse(String(version))]);

rmSync("dist", { recursive: true, force: true });
mkdirSync("dist/wasm", { recursive: true });
for (const licence of ["LICENSE-APACHE", "LICENSE-MIT"]) copyFileSync(`../../${licence}`, `dist/${licence}`);

const flags = ["--locked", "--target", TARGET, "--target-dir", BUILD, "--profile", "wasm"];
execFileSync("cargo", ["build", "--package", "jsofar-wasm", ...flags], { env, stdio: "inherit" });
const binary = readFileSync(`${BUILD}/${TARGET}/wasm/jsofar_wasm.wasm`);
writeFileSync("dist/wasm/reader.wasm", binary);

const inline = `import { bytesOf } from "./base64.js";\nexport default () => new WebAssembly.Module(bytesOf("${binary.toString("base64")}"));\n`;
writeFileSync("dist/wasm/inline.js", inline);
// Edge runtimes compile no bytes at run time: their bundlers import the file as a module.
for (const [runtime, query] of [["workerd", ""], ["edge-light", "?module"]]) {
  writeFileSync(`dist/wasm/${runtime}.js`, `import module from "./reader.wasm${query}";\nexport default () => module;\n`);
}
console.error(`reader.wasm: ${Math.round(gzipSync(binary).length / 1000)} KB gzipped, and ${Math.round(gzipSync(inline).length / 1000)} KB inline`);

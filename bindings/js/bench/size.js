// What each entry point adds to a page: bundled and minified by Vite, and gzipped.

import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";

import { build } from "vite";

for (const name of ["jsofar", "jsofar/chat", "jsofar/reader", "jsofar/guard", "jsonriver"]) {
  const rolldownOptions = { input: fileURLToPath(import.meta.resolve(name)), external: ["react"], preserveEntrySignatures: "strict" };
  const { output } = await build({ logLevel: "error", build: { write: false, rolldownOptions } });
  console.log(`${name}: ${(gzipSync(output[0].code).length / 1000).toFixed(1)} KB`);
}

// No name becomes public, or stops being so, by accident. With LIST_NAMES set, this writes the listing anew.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import ts from "typescript";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const manifest = JSON.parse(readFileSync(here("../package.json"), "utf8"));
const listing = () => readFileSync(here("public-names.txt"), "utf8").split("\n").filter(Boolean);

function* publicNames() {
  const entries = Object.entries(manifest.exports).filter(([, file]) => file.endsWith(".js")).map(([entry, file]) => [`jsofar${entry.slice(1)}`, here(`../${file.replace(/js$/, "d.ts")}`)]);
  const program = ts.createProgram(entries.map(([, file]) => file), { module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ES2022, types: [] });
  const checker = program.getTypeChecker();
  const isOurs = (member) => /^\p{L}/u.test(member.name) && member.declarations?.some((node) => !node.getSourceFile().fileName.includes("node_modules"));
  for (const [entry, file] of entries) {
    for (const exported of checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))) {
      yield `${entry} ${exported.name}`;
      const type = checker.getDeclaredTypeOfSymbol(exported);
      for (const member of checker.getPropertiesOfType(type).filter(isOurs)) yield `${entry} ${exported.name}.${member.name}`;
    }
  }
}

test("the public names are the listed ones", () => {
  const found = [...publicNames()].sort();
  if (process.env.LIST_NAMES) writeFileSync(here("public-names.txt"), `${found.join("\n")}\n`);
  assert.deepEqual(found, listing(), "if the change is meant, set LIST_NAMES");
});

test("the version is the crate's", () => assert.ok(readFileSync(here("../../../Cargo.toml"), "utf8").includes(`\nversion = "${manifest.version}"`)));

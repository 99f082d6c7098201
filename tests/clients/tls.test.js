// An upstream behind TLS, with a certificate that is made for this run.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:https";
import { tmpdir } from "node:os";
import { after, test } from "node:test";
import { gateway } from "./servers.js";

const folder = mkdtempSync(`${tmpdir()}/jsofar-tls-`);
after(() => rmSync(folder, { recursive: true }));

/** @param {string} name */
function selfSigned(name) {
  const [key, cert] = [`${folder}/${name}.key`, `${folder}/${name}.pem`];
  const extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"];
  const request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-subj", `/CN=${name}`];
  execFileSync("openssl", [...request, ...extensions, "-keyout", key, "-out", cert], { stdio: "pipe" });
  return { key, cert };
}

test("the key goes to an upstream whose certificate is trusted, and to no other", async (context) => {
  const [own, other] = [selfSigned("upstream"), selfSigned("other")];
  const keys = [];
  const server = createServer({ key: readFileSync(own.key), cert: readFileSync(own.cert) }, (request, response) => {
    keys.push(request.headers.authorization);
    response.end("{}");
  }).listen(0, "127.0.0.1");
  context.after(() => server.close());
  await once(server, "listening");

  const statuses = [];
  for (const trusted of [other, own]) {
    const env = { SSL_CERT_FILE: trusted.cert, JSOFAR_UPSTREAM_KEY: "sk-test" };
    const { child, url } = await gateway(["--upstream", `https://127.0.0.1:${server.address().port}`], env);
    context.after(() => child.kill());
    statuses.push((await fetch(`${url}/v1/chat/completions`, { method: "POST", body: '{"model": "m"}' })).status);
  }
  assert.deepEqual([statuses, keys], [[502, 200], ["Bearer sk-test"]]);
});

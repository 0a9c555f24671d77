// Reads the sample log by the manual's description alone, with other cryptography than the writer's.

import assert from "node:assert/strict";
import { createDecipheriv, createHash, createHmac, createPublicKey, hkdfSync, verify } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT, SECRET } from "./support/project.js";

const lines = (name: string): string[] =>
  readFileSync(join(ROOT, "tests/enforce/data/log-format-1", name), "utf8")
    .trimEnd()
    .split("\n");
const sha256 = (prefix: number, ...parts: Buffer[]): Buffer =>
  createHash("sha256")
    .update(Buffer.concat([Buffer.of(prefix), ...parts]))
    .digest();
const before = (key: string, line: string): string => line.slice(0, line.lastIndexOf(`,"${key}":`));

test("format 1 is as the manual describes it", () => {
  const [events, manifest] = [lines("events.jsonl"), lines("manifests.jsonl").at(-1) ?? ""];
  const { log, root, public_key, signature } = JSON.parse(manifest);
  const key = (purpose: string): Buffer =>
    Buffer.from(hkdfSync("sha256", SECRET, "gatewright-audit-1", `${purpose}:${log}`, 32));
  const mac = (purpose: string, text: string | Buffer): string =>
    createHmac("sha256", key(purpose)).update(text).digest("hex");

  const x = Buffer.from(public_key, "hex").toString("base64url");
  const signer = createPublicKey({ key: { kty: "OKP", crv: "Ed25519", x }, format: "jwk" });
  assert.ok(verify(null, Buffer.from(before("signature", manifest)), signer, Buffer.from(signature, "hex")));
  const [a, b, c, d] = events.map((line) => sha256(0, Buffer.from(line)));
  assert.equal(sha256(1, sha256(1, a, b), sha256(1, c, d)).toString("hex"), root);

  const transfer = JSON.parse(events[2]);
  assert.equal(transfer.previous, b.toString("hex"));
  assert.equal(transfer.mac, mac("chain", before("mac", events[2])));
  const sealed = Buffer.from(transfer.encrypted, "base64");
  const cipher = createDecipheriv("aes-256-gcm", key("encrypt"), sealed.subarray(0, 12));
  cipher.setAAD(Buffer.of(0, 0, 0, 0, 0, 0, 0, transfer.seq)).setAuthTag(sealed.subarray(-16));
  const payload = Buffer.concat([cipher.update(sealed.subarray(12, -16)), cipher.final()]);
  assert.equal(JSON.parse(payload.toString()).input.name, "transfer");
  assert.equal(transfer.digest, mac("digest", payload));
});

// Reads the sample logs by the manual's description alone, with other cryptography than the writer's.

import assert from "node:assert/strict";
import { createDecipheriv, createHash, createHmac, createPublicKey, hkdfSync, verify } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { type Json, ROOT, SECRET } from "./support/project.js";

/** The one payload that the samples leave out. */
const OMITTED = JSON.stringify({ output: "x".repeat(300) });

const lines = (path: string): string[] =>
  readFileSync(join(ROOT, "tests/enforce/data", path), "utf8")
    .trimEnd()
    .split("\n");
const sha256 = (prefix: number, ...parts: Buffer[]): Buffer =>
  createHash("sha256")
    .update(Buffer.concat([Buffer.of(prefix), ...parts]))
    .digest();
const leaf = (line: string): Buffer => sha256(0, Buffer.from(line));
const bigEndian = (number: number): Buffer => Buffer.from(number.toString(16).padStart(16, "0"), "hex");
const before = (key: string, line: string): string => line.slice(0, line.lastIndexOf(`,"${key}":`));

function root(leaves: Buffer[]): Buffer {
  if (leaves.length < 2) return leaves[0] ?? createHash("sha256").digest();
  const left = 2 ** Math.floor(Math.log2(leaves.length - 1));
  return sha256(1, root(leaves.slice(0, left)), root(leaves.slice(left)));
}

/** Checks the segments with these infixes, and gives their records with the payloads decrypted. */
function read(folder: string, segments: string[]): Json[] {
  const first = JSON.parse(lines(`${folder}/manifests${segments[0]}.jsonl`)[0]);
  const key = (purpose: string): Buffer =>
    Buffer.from(hkdfSync("sha256", SECRET, "gatewright-audit-1", `${purpose}:${first.log}`, 32));
  const mac = (purpose: string, text: string | Buffer): string =>
    createHmac("sha256", key(purpose)).update(text).digest("hex");
  const digest = ({ version, record }: Json, payload: string): string =>
    mac(
      "digest",
      version === 1
        ? payload
        : Buffer.concat([bigEndian(record), createHash("sha256").update(payload).digest()]),
    );
  const x = Buffer.from(first.public_key, "hex").toString("base64url");
  const signer = createPublicKey({ key: { kty: "OKP", crv: "Ed25519", x }, format: "jwk" });

  let [lastManifest, lastRecord] = [first.previous, first.last_record ?? "0".repeat(64)];
  return segments.flatMap((infix) => {
    const [records, manifests] = ["events", "manifests"].map((name) =>
      lines(`${folder}/${name}${infix}.jsonl`),
    );
    for (const line of manifests) {
      const manifest = JSON.parse(line);
      assert.ok(
        verify(null, Buffer.from(before("signature", line)), signer, Buffer.from(manifest.signature, "hex")),
      );
      assert.equal(root(records.slice(0, manifest.size).map(leaf)).toString("hex"), manifest.root);
      assert.equal(manifest.previous, lastManifest);
      lastManifest = leaf(line).toString("hex");
    }
    return records.map((line, index) => {
      const record = JSON.parse(line);
      const number = record.record ?? record.seq;
      assert.equal(number - (JSON.parse(manifests[0]).offset ?? 0) - 1, index);
      assert.deepEqual([record.previous, record.mac], [lastRecord, mac("chain", before("mac", line))]);
      lastRecord = leaf(line).toString("hex");
      const earlier = manifests.map((line) => JSON.parse(line)).filter(({ size }) => size <= index);
      assert.ok(earlier.some(({ revision, classes }) => classes && revision === record.revision));
      if (record.omitted_bytes) assert.equal(record.digest, digest(record, OMITTED));
      if (!record.encrypted) return record;
      const sealed = Buffer.from(record.encrypted, "base64");
      const cipher = createDecipheriv("aes-256-gcm", key("encrypt"), sealed.subarray(0, 12));
      cipher.setAAD(bigEndian(number)).setAuthTag(sealed.subarray(-16));
      const payload = Buffer.concat([cipher.update(sealed.subarray(12, -16)), cipher.final()]).toString();
      assert.equal(record.digest, digest(record, payload));
      return { ...record, payload: JSON.parse(payload) };
    });
  });
}

test("format 1 is as the manual describes it", () => {
  assert.deepEqual(
    read("log-format-1", [""]).map((record) => record.payload.input.name),
    ["get_balance", "search", "transfer", "unlisted"],
  );
});

test("format 2 is as the manual describes it", () => {
  const summary = ({ seq, kind, payload, omitted_bytes }: Json): string =>
    `${seq} ${kind} ${omitted_bytes ?? Object.keys(payload)}`;
  assert.deepEqual(read("log-format-2", [".000002", ""]).map(summary), [
    "2 call input",
    "3 call input",
    "3 approval comment",
    "3 end output",
    "2 end output",
    "4 call input,output",
    "5 call input",
    "5 end 313",
    "6 call input",
  ]);
});

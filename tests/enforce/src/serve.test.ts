// The decision server, against real OPA and against bad clients.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { eventually, gatewright, type Json, jsonLines, ROOT, scratch } from "./support/project.js";
import { startOpa, startServe } from "./support/servers.js";
import { json, post } from "./support/wire.js";

const [SPECS, REGO] = [join(ROOT, "specs"), join(ROOT, "generated/rego")];
const FREEZE = "/monday/ingress/freeze_destructive_ops";
const DELETE = { action: "tool_pre_invoke", resource: { name: "delete_item" } };
const contract = ({ allow, reason, reasons, transform }: Json): Json => ({
  allow,
  reason,
  reasons,
  transform,
});

test("it answers as OPA does", async (t) => {
  const [[own], [opa]] = await Promise.all([
    startServe(t, [SPECS]),
    startOpa(t, ["--ignore", "*_test.rego", REGO]),
  ]);

  await t.test("on every shared case", async (t) => {
    const files = readdirSync(REGO, { recursive: true, encoding: "utf8" }).filter((path) =>
      path.endsWith("/policy.rego"),
    );
    const packages = new Map(
      files
        .map((file) => file.split("/").slice(0, -1))
        .map((parts) => [`${parts[0]}/${parts.at(-1)}`, parts.join("/")]),
    );
    const lines = ["parity", "hardening", "catalogue"]
      .map((name) => readFileSync(join(ROOT, `tests/data/${name}.jsonl`), "utf8"))
      .join("");
    const cases = jsonLines(lines);
    assert.ok(cases.length > 600);
    // A case's own line is the request, so that its numbers keep their digits. Other keys are ignored.
    for (const [index, line] of lines.trimEnd().split("\n").entries()) {
      const [ours, theirs] = await Promise.all(
        [own, opa].map((url) =>
          json(post(`${url}/v1/data/${packages.get(cases[index].policy.replaceAll("-", "_"))}`, line)),
        ),
      );
      assert.equal(typeof ours.result.allow, "boolean", line);
      assert.deepEqual(contract(ours.result), contract(theirs.result), line);
    }
    t.diagnostic(`${cases.length} cases agree`);
  });

  await t.test("on rules, undefined documents and mistakes", async () => {
    const [wrapped, bare] = [JSON.stringify({ input: DELETE }), JSON.stringify(DELETE)];
    const masking = JSON.stringify({ input: { mode: "output", payload: { text: ["kim@example.org"] } } });
    const requests: [string, string, (string | Buffer)?, Json?][] = [
      ...["allow", "reason", "reasons", "transform", "nothing"].map((rule): [string, string, string] => [
        "POST",
        `/v1/data${FREEZE}/${rule}`,
        wrapped,
      ]),
      ...["", "{}", '{"input":null}', '{"input":7}', `{"input":${wrapped}}`, bare, "{bad", "[1]"].map(
        (body): [string, string, string] => ["POST", `/v1/data${FREEZE}/reasons`, body],
      ),
      ["POST", "/v1/data/common/egress/redact_pii/transform/transformed_payload/text/0", masking],
      ["POST", "/v1/data/pipelines/monday/reason", wrapped],
      ["POST", "/v1/data/no/such/package", wrapped],
      ["POST", `/v1/data${FREEZE}/%61llow`, wrapped],
      ["POST", `/v1/data${FREEZE}/allow/`, wrapped],
      ["POST", `/v1/data${FREEZE}/reason`, gzipSync(wrapped), { "content-encoding": "gzip" }],
      ["GET", `/v1/data${FREEZE}/reason?input=${encodeURIComponent(bare)}`],
      ["GET", `/v1/data${FREEZE}/allow`],
      ["POST", `/v0/data${FREEZE}/reason`, bare],
      ["POST", `/v0/data${FREEZE}/transform`, bare],
      ["POST", `/v0/data${FREEZE}/allow`, "{bad"],
      ["GET", `/v0/data${FREEZE}/allow`],
      ["GET", "/health?bundles&plugins"],
      ["POST", "/health", "{}"],
      ["GET", "/nowhere"],
    ];
    for (const [method, path, body, headers] of requests) {
      const reply = async (url: string): Promise<Json> => {
        const response = await fetch(url + path, {
          method,
          body,
          headers,
          redirect: "manual",
        } as RequestInit);
        const content =
          response.headers.get("content-type") === "application/json" ? await json(response) : {};
        return [response.status, response.headers.get("location"), content.code ?? content];
      };
      assert.deepEqual(await reply(own), await reply(opa), `${method} ${path} ${body}`);
    }
    const [ours, theirs] = await Promise.all(
      [own, opa].map((url) => json(post(`${url}/v1/data/monday`, wrapped))),
    );
    const decisions = ({ result }: Json): Json =>
      Object.entries(result.ingress).map(([name, decision]) => [name, contract(decision)]);
    assert.deepEqual(decisions(ours), decisions(theirs));
  });
});

const spec = (name: string, reason: string): string =>
  `version: 1\napp: a\nname: ${name}\ndirection: ingress\notherwise: {deny: ${reason}}\n`;

test("changed specs are reloaded together, and broken ones are not", async (t) => {
  const specs = scratch({ "b.yaml": spec("b", "old"), "c.yaml": spec("c", "old") });
  const [url, server] = await startServe(t, [specs]);
  const reasons = async (): Promise<string> => {
    const { result } = await json(post(`${url}/v1/data/a/ingress`, { input: DELETE }));
    return `${result.b.reason} ${result.c.reason}`;
  };
  const metrics = async (): Promise<string> => (await fetch(`${url}/metrics`)).text();
  writeFileSync(join(specs, "c.yaml"), "version: [");
  writeFileSync(join(specs, "b.yaml"), spec("b", "new"));
  await eventually(async () => (await metrics()).includes("gatewright_specs_stale 1"));
  assert.equal(await reasons(), "old old");
  assert.match(await metrics(), /^gatewright_decisions_total\{policy="a\/b",decision="deny"\} 1$/m);
  await eventually(() => server.stderr.includes("c.yaml"));
  writeFileSync(join(specs, "c.yaml"), spec("c", "new"));
  assert.equal(await eventually(async () => (await reasons()).replace("old old", "")), "new new");
});

test("any address but loopback needs a token, which then guards all but /health", async (t) => {
  const specs = scratch({ "b.yaml": spec("b", "no") });
  const { status, text } = gatewright(["serve", specs, "--addr", "0.0.0.0:0"]);
  assert.equal(status, 2);
  assert.match(text, /bearer token/);
  const [url] = await startServe(t, [specs], { GATEWRIGHT_SERVE_TOKEN: "sesame" });
  const statuses = (authorization: string): Promise<number[]> =>
    Promise.all(
      ["/v1/data/a", "/metrics", "/health"].map(
        async (path) => (await fetch(url + path, { headers: { authorization } })).status,
      ),
    );
  assert.deepEqual(await statuses("Bearer sesam"), [401, 401, 200]);
  assert.deepEqual(await statuses("Bearer sesame"), [200, 200, 200]);
});

async function begin(url: string, start: string): Promise<Socket> {
  const socket = connect(Number(new URL(url).port), "127.0.0.1");
  await once(socket, "connect");
  socket.write(start);
  return socket;
}

const head = (rest: string): string => `POST /v1/data/a HTTP/1.1\r\nhost: a\r\n${rest}\r\n\r\n`;

test("bodies, connections and slow clients are bounded", async (t) => {
  const limits = ["--max-bytes", "1000", "--max-connections", "1", "--client-timeout", "1"];
  const [url] = await startServe(t, [scratch({ "b.yaml": spec("b", "no") }), ...limits]);
  const reply = async (start: string): Promise<string> => text(await begin(url, start));
  assert.match(await reply(head("content-length: 999999999999")), /^HTTP\/1.1 413/);
  assert.match(
    await reply(`${head("transfer-encoding: chunked")}500\r\n${" ".repeat(0x500)}\r\n`),
    /^HTTP\/1.1 413/,
  );
  assert.equal(await reply("POST /v1/data/a HTTP/1.1\r\nhost"), "");
  const slow = await begin(url, `${head("content-length: 9")}{`);
  const waiting = await begin(url, "GET /metrics HTTP/1.0\r\n\r\n");
  const [refused, metrics] = await Promise.all([text(slow), text(waiting)]);
  assert.match(refused, /^HTTP\/1.1 408/);
  assert.match(metrics, /_count\{code="408"\} 1/, "the second connection is served only after the first");
  const bomb = {
    method: "POST",
    body: gzipSync(" ".repeat(100000)),
    headers: { "content-encoding": "gzip" },
  };
  assert.equal((await fetch(`${url}/v1/data/a`, bomb as RequestInit)).status, 413);
});

test("on SIGTERM it finishes the requests that have begun", async (t) => {
  const [url, server] = await startServe(t, [
    scratch({ "b.yaml": spec("b", "no") }),
    "--client-timeout",
    "60",
  ]);
  const socket = await begin(url, head("content-length: 12\r\nexpect: 100-continue"));
  await once(socket, "readable");
  const exited = server.stop();
  await eventually(() =>
    fetch(`${url}/health`).then(
      () => false,
      () => true,
    ),
  );
  socket.write('{"input":{}}');
  assert.match(await text(socket), /200 OK.*"allow":false/s);
  assert.equal(await exited, 0);
});

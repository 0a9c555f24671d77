// The decision server, against real OPA and against bad clients.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { connect as connectHttp2 } from "node:http2";
import { get } from "node:https";
import { connect, type Socket } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { certificates } from "./support/certificates.js";
import {
  ANY_PORT,
  BINARY,
  eventually,
  gatewright,
  type Json,
  jsonLines,
  ROOT,
  Running,
  scratch,
} from "./support/project.js";
import { startOpa, startServe } from "./support/servers.js";
import { json, post, request } from "./support/wire.js";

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
      ...["{}", '{"input":null}', '{"input":7}', `{"input":${wrapped}}`, bare, "{bad", "[1]"].map(
        (body): [string, string, string] => ["POST", `/v1/data${FREEZE}/reasons`, body],
      ),
      ["POST", "/v1/data/common/egress/redact_pii/transform/transformed_payload/text/0", masking],
      ["POST", "/v1/data/pipelines/monday/reason", wrapped],
      ["POST", "/v1/data/no/such/package", wrapped],
      ["POST", `/v1/data${FREEZE}/%61llow`, wrapped],
      ["POST", `/v1/data${FREEZE}/allow/`, wrapped],
      ["POST", `/v1/data${FREEZE}/reason`, gzipSync(wrapped), { "content-encoding": "gzip" }],
      ["GET", `/v1/data${FREEZE}/reason?input=${encodeURIComponent(bare)}`],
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
      ["/v1/data/a?input={}", "/metrics", "/health"].map(
        async (path) => (await fetch(url + path, { headers: { authorization } })).status,
      ),
    );
  assert.deepEqual(await statuses("Bearer sesam"), [401, 401, 200]);
  assert.deepEqual(await statuses("Bearer sesame"), [200, 200, 200]);
});

test("with TLS, only a client whose certificate the authority has signed is answered", async (t) => {
  const [own, other, specs] = [certificates(), certificates(), scratch({ "b.yaml": spec("b", "no") })];
  const server = new Running(t, [BINARY, "serve", specs, "--addr", ANY_PORT, ...own.arguments]);
  const url = await eventually(() => /listening on (https:\S+)/.exec(server.stderr)?.[1]);
  const as = (client: Record<string, string>): Json =>
    Object.fromEntries(
      Object.entries({ ca: own.authority, ...client }).map(([key, file]) => [key, readFileSync(file)]),
    );
  const status = async (client = {}): Promise<number> =>
    (await once(get(`${url}/health`, as(client)), "response"))[0].resume().statusCode;
  assert.equal(await status(own.client), 200);
  await assert.rejects(status());
  await assert.rejects(status(other.client));
  await assert.rejects(fetch(`${url.replace("https", "http")}/health`));
  const session = connectHttp2(url, as(own.client));
  assert.equal((await once(session.request({ ":path": "/health" }), "response"))[0][":status"], 200);
  session.destroy();

  const refusal = (...args: string[]): string => gatewright(["serve", specs, "--tls-cert", ...args]).text;
  assert.match(
    refusal(own.client.cert, "--tls-key", other.client.key),
    /cannot use .*client.pem with the key/,
  );
  assert.match(refusal(own.client.key, "--tls-key", own.client.key), /client.key holds no certificate/);
  assert.match(
    refusal(own.client.cert, "--tls-key", own.client.cert),
    /client.pem holds no unencrypted private key/,
  );
  assert.match(
    refusal(own.client.cert, "--tls-key", own.client.key, "--addr", "0.0.0.0:0"),
    /needs a bearer token/,
  );
});

const rule = (direction: string, text: string): string =>
  `{version: 1, app: a, name: ${direction}, direction: ${direction}, rules: [{name: own, ${text}}]}`;
const [CLAMP, REDACT] = [
  rule("ingress", "clamp: {arg: n, max: 5}"),
  rule("egress", "redact: {classes: [email]}"),
];
const authz = (url: string, n: number, headers = {}): Promise<Response> =>
  post(`${url}/v1/authz`, request(1, "tools/call", { name: "t", arguments: { n } }), headers);

test("--for refuses a rule that the host cannot enforce, and names it", () => {
  const grant = rule("ingress", "unless: {groups: [admins]}, forbid: {arg: n, equals: 1}");
  for (const [text, host, cause] of [
    [CLAMP, "nginx", /nginx cannot rewrite a call.*--on-transform deny/s],
    [REDACT, "envoy,envoy-authz", /ext_authz does not show responses/],
    [REDACT, "kong", /does not show responses/],
    [grant, "traefik", /Traefik does not tell the caller's groups.*--jwks/s],
  ] as const) {
    const ran = gatewright(["serve", scratch({ "a.yaml": text }), "--for", host, "--addr", ANY_PORT]);
    assert.equal(ran.status, 1);
    assert.match(ran.text, /the rule `own` of a\/\w+ cannot be enforced/);
    assert.match(ran.text, cause);
  }
});

test("a reload reaches the hosts, and a rule that one cannot enforce never lets its calls through", async (t) => {
  const specs = scratch({ "a.yaml": CLAMP });
  const [[plain, unchecked], [checked, server]] = await Promise.all([
    startServe(t, [specs]),
    startServe(t, [specs, "--for", "nginx", "--on-transform", "deny"]),
  ]);
  const statuses = (n: number): Promise<number[]> =>
    Promise.all([plain, checked].map(async (url) => (await authz(url, n)).status));
  assert.deepEqual(
    [await statuses(5), await statuses(6)],
    [
      [200, 200],
      [403, 403],
    ],
  );
  writeFileSync(join(specs, "a.yaml"), CLAMP.replace("5", "6"));
  await eventually(async () => (await statuses(6)).every((status) => status === 200));
  writeFileSync(join(specs, "b.yaml"), REDACT);
  await eventually(
    async () =>
      /keeping the last good.*`own` of a\/egress/.test(server.stderr) && !(await authz(plain, 6)).ok,
  );
  assert.deepEqual(await statuses(6), [403, 200]);
  assert.match(await (await authz(plain, 6)).text(), /denies every call.*`own` of a\/egress/);
  await eventually(() => /warning: the rule `own` of a\/egress cannot be enforced/.test(unchecked.stderr));
});

test("a question with no body, or an MCP client's own, is never answered 200", async (t) => {
  const [url] = await startServe(t, [scratch({ "a.yaml": CLAMP })]);
  const call = request(1, "tools/call", { name: "t", arguments: { n: 6 } });
  for (const path of [
    "/v1/authz",
    "/v1/data",
    "/v1/data/a/ingress/ingress/allow",
    "/v0/data/a/ingress/ingress",
  ])
    for (const body of [undefined, "", call, [call], { ...call, input: {} }]) {
      const { status } = await (body === undefined ? fetch(url + path) : post(url + path, body));
      assert.ok(status >= 400, `${path} ${JSON.stringify(body)}: ${status}`);
    }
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

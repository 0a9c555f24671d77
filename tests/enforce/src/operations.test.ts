// What an operator sees of the proxy: metrics, readiness, decision lines and traces. And its TLS.

import assert from "node:assert/strict";
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { request as secureRequest } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { certificates } from "./support/certificates.js";
import {
  ANY_PORT,
  assertLacks,
  eventually,
  gatewright,
  type Json,
  jsonLines,
  listeningProxy,
  ownServer,
  POLICY,
  type Running,
  scratch,
} from "./support/project.js";
import { bearer, ISSUER, signIn } from "./support/tokens.js";
import {
  answer,
  json,
  post,
  proxyPeer,
  request,
  scriptedServer,
  specs,
  start,
  textResult,
} from "./support/wire.js";

const ADMIN = ["--admin-addr", ANY_PORT];
const admin = (proxy: Running): Promise<string> =>
  eventually(() => /probes at (\S+)/.exec(proxy.stderr)?.[1]);
const metrics = async (proxy: Running): Promise<string> =>
  (await fetch(`${await admin(proxy)}/metrics`)).text();
const lines = ({ stderr }: Running): Json[] => jsonLines(stderr.replace(/^[^{].*\n/gm, ""));

async function becomes(proxy: Running, status: number, checks: Json): Promise<void> {
  const url = await admin(proxy);
  await eventually(async () => {
    const response = await fetch(`${url}/ready`);
    const report = await json(response);
    return (
      response.status === status && Object.keys(checks).every((name) => report.checks[name] === checks[name])
    );
  });
  assert.equal((await fetch(`${url}/health`)).status, 200);
}

test("each decision has one line and is counted, by rule and class", async (t) => {
  const monitored = specs(["ingress", "rules: [{name: new, mode: monitor, forbid: {arg: board, in: [7]}}]"]);
  const [proxy] = await start(t, [POLICY, monitored, "--subject", "ana", ...ADMIN]);
  await proxy.ask("tools/list");
  await proxy.call("assign", { owner: "hunter2" });
  await proxy.call(
    "find",
    { board: 7 },
    answer(textResult("kim@example.org, bo@example.org, 4111111111111111")),
  );
  await proxy.call('kim@example.org"\n');
  await proxy.ask("kim@example.org");
  const [denied, masked, named, refused, ...rest] = await eventually(() =>
    lines(proxy).length >= 4 ? lines(proxy) : undefined,
  );
  const { time, microseconds, revision, ...fixed } = denied;
  assert.ok(
    Math.abs(Date.parse(time) - Date.now()) < 600_000 && microseconds > 0 && /^[0-9a-f]{16}$/.test(revision),
  );
  assert.deepEqual(fixed, {
    event: "decision",
    decision: "deny",
    outcome: "denied",
    source: "proxy",
    method: "tools/call",
    rules: { "desk/requests:known-owners": "deny" },
    tool: "assign",
    caller: "ana",
  });
  assert.deepEqual(
    [masked.decision, masked.rules, masked.monitored, masked.masked],
    [
      "transform",
      { "desk/responses:mask": "rewrite" },
      { "a/p0:new": "deny" },
      { email: 2, payment_card: 1 },
    ],
  );
  assert.deepEqual([named.tool, refused.outcome, rest], ['[REDACTED-EMAIL]"\n', "refused", []]);
  assertLacks(proxy.stderr, ["hunter2", "example.org", "4111"]);

  const before = await metrics(proxy);
  for (const sample of [
    'gatewright_rule_hits_total{rule="desk/requests:known-owners",effect="deny"} 1',
    'gatewright_monitored_hits_total{rule="a/p0:new",effect="deny"} 1',
    'gatewright_masked_values_total{class="email"} 2',
    'gatewright_calls_total{source="proxy",server="",method="tools/call",decision="transform",outcome="allowed"} 1',
    'gatewright_call_duration_seconds_count{server=""} 2',
    'gatewright_up{check="server"} 1',
    "gatewright_specs_stale 0",
  ])
    assert.ok(before.split("\n").includes(sample), `${sample} is not in\n${before}`);
  for (let n = 0; n < 50; n++) await Promise.all([proxy.call(`tool${n}`), proxy.ask(`method${n}`)]);
  assert.equal(
    (await metrics(proxy)).split("\n").length,
    before.split("\n").length,
    "no client adds a series",
  );
});

test("a refused sign-in has a line, and callers cannot read the metrics", async (t) => {
  const proxy = listeningProxy(t, [
    POLICY,
    ...signIn(),
    ...ADMIN,
    ...(await scriptedServer(t, "http")).upstream,
  ]);
  const [url, expired] = [await proxy.url(), bearer({ exp: 1 })];
  assert.equal((await post(url, request(1, "ping"), expired)).status, 401);
  await post(url, request(1, "tools/call", { name: "a" }), bearer({ sub: "kim@example.org" }));
  const [refused, decided] = await eventually(() => (lines(proxy).length === 2 ? lines(proxy) : undefined));
  assert.deepEqual(
    [refused.event, refused.status, decided.caller],
    ["sign_in_refused", 401, "[REDACTED-EMAIL]"],
  );
  assertLacks(proxy.stderr, expired.authorization.split(/[ .]/).slice(2));
  assert.match(await metrics(proxy), /^gatewright_refused_sign_ins_total\{code="401"\} 1$/m);
  assert.equal((await fetch(new URL("/metrics", url), { headers: bearer() })).status, 404);
  await eventually(async () => (await fetch(new URL("/ready", url))).ok);
});

test("a reader that has stopped costs lines, and no call", async (t) => {
  const proxy = proxyPeer(t, [POLICY, ...ADMIN, "--", ...ownServer("fixed"), "done"]);
  await admin(proxy);
  proxy.child.stderr.pause();
  let [calls, lost] = [0, 0];
  for (; !lost; calls += 2000) {
    await Promise.all([...Array(2000).keys()].map(() => proxy.call(`wipe_${"a".repeat(250)}`)));
    lost = Number(/^gatewright_lost_lines_total (\d+)/m.exec(await metrics(proxy))?.[1] ?? assert.fail());
  }
  proxy.child.stderr.resume();
  const sum = (event: string): number =>
    lines(proxy).reduce((all, line) => all + (line.event === event ? (line.count ?? 1) : 0), 0);
  await eventually(() => sum("lines_lost") === lost);
  assert.equal(sum("decision"), calls - lost);
});

test("lines go to a file that can be rotated, or nowhere", async (t) => {
  const file = join(scratch(), "decisions");
  const [[proxy], [silent]] = [
    await start(t, [POLICY, "--decision-log", file]),
    await start(t, [POLICY, "--decision-log", "off"]),
  ];
  const tools = (path: string): string =>
    existsSync(path) ? `${jsonLines(readFileSync(path, "utf8")).map(({ tool }) => tool)}` : "";
  await Promise.all([proxy.call("first"), silent.call("first")]);
  await eventually(() => tools(file) === "first");
  renameSync(file, `${file}.1`);
  await proxy.call("second");
  await Promise.all([proxy.stop(), silent.stop()]);
  assert.deepEqual(
    [tools(`${file}.1`), tools(file), proxy.stderr, silent.stderr],
    ["first", "second", "", ""],
  );
  assert.match(
    gatewright(["proxy", POLICY, "--decision-log", join(file, "a"), "--", "cat"]).text,
    /cannot write to .*decisions\/a/,
  );
});

test("a proxy on stdio is not ready once its server is dead, or its log is gone", async (t) => {
  const log = scratch();
  const [proxy, server] = await start(t, [POLICY, "--audit", log, "--audit-interval", "1", ...ADMIN], "http");
  await becomes(proxy, 200, { server: "up", audit: "up" });
  await server.running?.stop();
  await becomes(proxy, 503, { server: "down", audit: "up" });
  await eventually(() => proxy.stderr.includes("server is down: it cannot be reached"));
  rmSync(log, { recursive: true });
  await becomes(proxy, 503, { audit: "down" });
});

test("a command that fails is noticed, and so is its repair, with no traffic", async (t) => {
  const script = join(scratch({ server: "echo no key for kim@example.org! >&2; exit 1" }), "server");
  const proxy = listeningProxy(t, [POLICY, "--no-auth", ...ADMIN, "--", "sh", script]);
  await eventually(async () => (await metrics(proxy)) && proxy.stderr.includes("server is down"));
  await becomes(proxy, 503, { server: "down" });
  await eventually(() => proxy.stderr.includes("server on trial: no key for [REDACTED-EMAIL]"));
  writeFileSync(script, `exec ${ownServer("paged").join(" ")}`);
  await becomes(proxy, 200, { server: "up" });
});

test("one of several servers is enough for readiness, but a dead store is not", async (t) => {
  const [command, ...args] = ownServer("paged");
  const file = join(
    scratch({ f: JSON.stringify({ mcpServers: { a: { command, args }, b: { command: "false" } } }) }),
    "f",
  );
  await becomes(proxyPeer(t, [POLICY, ...ADMIN, "--servers", file]), 200, {
    "server a": "up",
    "server b": "down",
  });

  const store = await scriptedServer(t, "http");
  await store.running?.stop();
  const limit = specs(["ingress", "rules: [{name: pace, limit: {calls: 5, per: 1h}}]"]);
  const [proxy] = await start(t, [limit, "--state", `redis://${new URL(store.upstream[1]).host}`, ...ADMIN]);
  await becomes(proxy, 503, { state: "down", server: "up" });
});

for (const back of ["stdio", "http"] as const) {
  test(`a trace goes on to a server on ${back}`, async (t) => {
    const [id, tracestate] = ["4bf92f3577b34da6a3ce929d0e0e4736", "vendor=1"];
    const traceparent = `00-${id}-00f067aa0ba902b7-01`;
    const server = await scriptedServer(t, back);
    const proxy = listeningProxy(t, [POLICY, "--no-auth", ...server.upstream]);
    const url = await proxy.url();
    const session = {
      "mcp-session-id": (await post(url, request(0, "initialize"))).headers.get("mcp-session-id"),
    };
    const call = (headers: Json, _meta?: Json): Promise<Json> =>
      json(post(url, request(1, "tools/call", { name: "a", _meta }), { ...session, ...headers }));
    await call({ traceparent, tracestate });
    await call({}, { traceparent, tracestate });
    await call({ traceparent: `${traceparent}-kim@example.org`, tracestate });
    const received = server.received().slice(1);
    const expected = [{ traceparent, tracestate }, { traceparent, tracestate }, {}];
    assert.deepEqual(
      received.map(({ message }) => message.params._meta ?? {}),
      expected,
    );
    if (back === "http")
      assert.deepEqual(
        received.map(({ headers }) => [headers.traceparent, headers.tracestate]),
        expected.map((own) => [own.traceparent, own.tracestate]),
      );
    await eventually(() => lines(proxy).length === 3);
    assert.deepEqual(
      lines(proxy).map((line) => line.trace_id),
      [id, id, undefined],
    );
  });
}

test("with TLS, only a client whose certificate the authority has signed is answered", async (t) => {
  const own = certificates();
  const opaque = signIn().with(-1, "api://default");
  const proxy = listeningProxy(t, [
    POLICY,
    ...own.arguments,
    ...opaque,
    ...(await scriptedServer(t, "http")).upstream,
  ]);
  const url = await eventually(() => /listening on (https:\S+)/.exec(proxy.stderr)?.[1]);
  const send = (to: URL | string, client: Json, body?: Json): Promise<Json> =>
    new Promise((resolve, reject) => {
      const headers = { "content-type": "application/json", ...bearer({ aud: "api://default" }) };
      const identity = client && { cert: readFileSync(client.cert), key: readFileSync(client.key) };
      const options = {
        method: body ? "POST" : "GET",
        headers,
        ca: readFileSync(own.authority),
        ...identity,
      };
      secureRequest(to, options, (response) => resolve(text(response).then(JSON.parse)))
        .on("error", reject)
        .end(JSON.stringify(body));
    });
  const call = request(1, "tools/call", { name: "wipe" });
  assert.equal((await send(url, own.client, call)).result.content[0].text, "wipe cannot be undone.");
  const metadata = await send(new URL("/.well-known/oauth-protected-resource/mcp", url), own.client);
  assert.deepEqual([metadata.resource, metadata.authorization_servers], [url, [ISSUER]]);
  await assert.rejects(send(url, undefined, call));
  await assert.rejects(post(url.replace("https", "http"), call));
  assert.match(
    gatewright(["proxy", POLICY, ...own.arguments, "--", "cat"]).text,
    /--tls-cert needs --listen/,
  );
});

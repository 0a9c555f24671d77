// Who may use the proxy over HTTP, and which headers reach the server.

import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertLacks,
  events,
  eventually,
  filesIn,
  gatewright,
  type Json,
  listeningProxy,
  POLICY,
  type Running,
  type Scope,
  scratch,
} from "./support/project.js";
import { AUDIENCE, bearer, ISSUER, jwks, KEYS, now } from "./support/tokens.js";
import {
  answer,
  json,
  post,
  request,
  type Scripted,
  scripted,
  scriptedServer,
  textResult,
} from "./support/wire.js";

async function start(
  scope: Scope,
  transport: "stdio" | "http",
  args: string[] = [],
  keys?: string,
): Promise<[string, Scripted, Running]> {
  const server = await scriptedServer(scope, transport);
  const source = keys ?? join(scratch({ keys: jwks(...Object.keys(KEYS)) }), "keys");
  const proxy = listeningProxy(scope, [
    POLICY,
    "--jwks",
    source,
    "--issuer",
    ISSUER,
    "--audience",
    AUDIENCE,
    ...args,
    ...server.upstream,
  ]);
  return [await proxy.url(), server, proxy];
}

/** A request of revision 2026-07-28, with its headers. */
function modern(
  url: string,
  method: string,
  params: Json,
  headers: Json = {},
  signal?: AbortSignal,
): Promise<Response> {
  const _meta = { ...params._meta, "io.modelcontextprotocol/protocolVersion": "2026-07-28" };
  const name = params.name ?? params.taskId;
  const mirrored = {
    "mcp-protocol-version": "2026-07-28",
    "mcp-method": method,
    ...(name && { "mcp-name": name }),
  };
  return post(
    url,
    request(1, method, { ...params, _meta }),
    { ...bearer(), ...mirrored, ...headers },
    signal,
  );
}

test("only a sound token is accepted, and it stays with the proxy", async (t) => {
  const [url, server] = await start(t, "http");
  const stranger = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;
  const claims = [{ exp: now() - 30 }, { nbf: now() + 900 }, { iss: "other" }, { aud: "other" }, { sub: 7 }];
  const unsound = [
    ...[...claims, ...["exp", "iss", "aud", "sub"].map((claim) => ({ [claim]: undefined }))].map((own) =>
      bearer(own),
    ),
    ...[
      bearer({}, "none"),
      bearer({}, "HS256"),
      bearer({}, "RS256", stranger),
      { authorization: "Bearer a.b.c" },
      {},
    ],
  ];
  for (const [index, headers] of unsound.entries()) {
    const response = await post(url, request(1, "ping"), headers);
    assert.equal(response.status, 401, `token ${index}`);
    assert.match(
      response.headers.get("www-authenticate") ?? "",
      /^Bearer .*"https:..mcp.example.com..well-known.oauth-protected-resource.mcp"$/,
    );
  }
  assert.deepEqual(server.received(), []);
  for (const alg of Object.keys(KEYS)) {
    const headers = { ...bearer({ groups: ["admins"], aud: ["other", AUDIENCE] }, alg), cookie: "a=b" };
    assert.deepEqual(
      (await json(modern(url, "tools/call", { name: "get-env" }, headers))).result,
      textResult("done"),
    );
  }
  const { result } = await json(modern(url, "tools/call", { name: "get-env" }));
  assert.deepEqual([result.isError, result.resultType], [true, "complete"]);
  assertLacks(server.received(), ["authorization", "cookie"]);
  const metadata = await json(fetch(new URL("/.well-known/oauth-protected-resource/mcp", url)));
  assert.deepEqual(metadata.authorization_servers, [ISSUER]);
});

test("keys come from a URL, and are fetched again when they rotate", async (t) => {
  let published = jwks("RS256");
  const provider = createServer((_, response) => response.end(published)).listen(0, "127.0.0.1");
  t.after(() => provider.close());
  await once(provider, "listening");
  const [url] = await start(
    t,
    "http",
    [],
    `http://127.0.0.1:${(provider.address() as AddressInfo).port}/keys`,
  );
  const status = async (alg: string): Promise<number> =>
    (await modern(url, "ping", {}, bearer({}, alg))).status;
  assert.deepEqual([await status("RS256"), await status("ES256")], [200, 401]);
  published = jwks("ES256");
  await eventually(async () => (await status("ES256")) === 200);
  assert.equal(await status("RS256"), 401);
});

test("a session and a task belong to their identity", async (t) => {
  const log = scratch();
  const [url] = await start(t, "stdio", ["--audit", log]);
  const session = (await post(url, request(1, "initialize"), bearer())).headers.get("mcp-session-id");
  const as = (sub: string): Json => ({ ...bearer({ sub }), "mcp-session-id": session });
  const call = request(2, "tools/call", { name: "a" });
  assert.equal((await post(url, call, as("ben"))).status, 404);
  for (const method of ["GET", "DELETE"])
    assert.equal((await fetch(url, { method, headers: as("ben") })).status, 404);
  assert.equal((await post(url, call, bearer())).status, 400);
  assert.equal((await post(url, call, as("ana"))).status, 200);
  assert.equal((await fetch(url, { method: "DELETE", headers: as("ana") })).status, 200);
  assert.equal((await post(url, call, as("ana"))).status, 404);
  await eventually(() => filesIn(log).includes(`"occasion":"session_close","session":"${session}"`));
  assert.deepEqual(
    events(log)
      .filter((event) => event.outcome === "allowed")
      .map((event) => event.identity),
    ["ana"],
  );

  await modern(url, "tools/call", scripted({ name: "a" }, answer({ resultType: "task", taskId: "t1" })));
  assert.ok((await json(modern(url, "tasks/get", { taskId: "t1" }))).result);
  assert.match(
    (await json(modern(url, "tasks/get", { taskId: "t1" }, bearer({ sub: "ben" })))).error.message,
    /no such task/,
  );
});

test("a foreign Origin is refused", async (t) => {
  const [url] = await start(t, "http", ["--allow-origin", "https://app.example.com"]);
  const origins = {
    "https://app.example.com": 200,
    "http://localhost:3000": 200,
    "http://localhost.example.net": 403,
    null: 403,
  };
  for (const [origin, status] of Object.entries(origins))
    assert.equal((await modern(url, "ping", {}, { origin })).status, status, origin);
});

test("without tokens it listens only on loopback, and only when told to", () => {
  for (const args of [["127.0.0.1:0"], ["0.0.0.0:0", "--no-auth"]]) {
    const { status, text } = gatewright(["proxy", POLICY, "--listen", ...args, "--", "true"]);
    assert.equal(status, 2);
    assert.match(text, /needs --jwks/);
  }
});

test("headers must agree with the body, and follow its edits", async (t) => {
  const [url, server] = await start(t, "http");
  const page = { name: "page", arguments: { limit: 500, pin: "1234", city: "Zürich" } };
  const city = `=?base64?${Buffer.from("Zürich").toString("base64")}?=`;
  const contradictions = [
    { "mcp-name": "other" },
    { "mcp-method": "ping" },
    { "mcp-protocol-version": "2025-11-25" },
    { "mcp-param-limit": "5" },
  ];
  for (const headers of contradictions) {
    const response = await modern(url, "tools/call", page, headers);
    assert.deepEqual([response.status, (await json(response)).error.code], [400, -32020]);
  }
  assert.deepEqual(server.received(), []);
  const sent = async (headers: Json): Promise<Json> => {
    assert.equal((await modern(url, "tools/call", page, headers)).status, 200);
    return Object.fromEntries(
      Object.entries(server.received().at(-1)?.headers).filter(([name]) => name.startsWith("mcp-param")),
    );
  };
  assert.deepEqual(
    await sent({ "mcp-param-size": "500", "mcp-param-code": "1234", "mcp-param-town": city }),
    { "mcp-param-size": "50", "mcp-param-town": city },
  );
  const inputSchema = { properties: { limit: { "x-mcp-header": "Size" } } };
  await modern(url, "tools/list", scripted({}, answer({ tools: [{ name: "page", inputSchema }] })));
  assert.deepEqual(await sent({ "mcp-param-size": "500.0" }), { "mcp-param-size": "50" });
  assert.equal((await modern(url, "tools/call", page, { "mcp-param-size": "1234" })).status, 400);
});

for (const transport of ["stdio", "http"] as const) {
  test(`clients without a session may use one id at once, and cancel by hanging up, over ${transport}`, async (t) => {
    const [url, server, proxy] = await start(t, transport);
    const slow = (text: string, wait: number): Json =>
      scripted({ name: "a" }, `!wait ${wait}`, answer(textResult(text)));
    const texts = ["a", "b", "c", "d"];
    const replies = await Promise.all(
      texts.map((text, index) => json(modern(url, "tools/call", slow(text, 200 - 50 * index)))),
    );
    assert.deepEqual(
      replies,
      texts.map((text) => ({ ...answer(textResult(text)), id: 1 })),
    );

    const cancel = new AbortController();
    const cancelled = assert.rejects(
      modern(url, "tools/call", slow("never", 600000), {}, cancel.signal).then((own) => own.text()),
    );
    await eventually(() => server.received().length === 5);
    cancel.abort();
    await cancelled;
    await eventually(() => /cancelled|hung up/.test(server.received().at(-1)?.message.method));

    const last = json(modern(url, "tools/call", slow("drained", 300)));
    await eventually(() => server.received().length === 7);
    assert.equal(await proxy.stop(), 0);
    assert.deepEqual((await last).result, textResult("drained"));
  });
}

// A caller approves their own call in their client, in each revision's way.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import * as modern from "@modelcontextprotocol/client";
import * as modernStdio from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import {
  assertLacks,
  BINARY,
  events,
  eventually,
  type Json,
  listeningProxy,
  ownServer,
  pythonProgram,
  ROOT,
  type Scope,
  scratch,
} from "./support/project.js";
import { entrance } from "./support/routes.js";
import { approve, callsOf, queue, said, stateFile, Valkey, waiting } from "./support/state.js";
import {
  notification,
  type Peer,
  proxyPeer,
  request,
  type Scripted,
  scriptedServer,
  specs,
  start,
} from "./support/wire.js";

const POLICY = specs([
  "ingress",
  `rules:
  - {name: sure, tools: {exact: [page, confirm, wire]}, approve: {by: caller}, reason: Are you sure?}
  - {name: cap, tools: {exact: [page]}, clamp: {arg: limit, max: 50}}
  - {name: once, tools: {exact: [confirm]}, limit: {calls: 1, per: 1h}}
  - {name: key, tools: {exact: [wire]}, set: {arg: api_key, to: sk-live-8f3a9c2b7d1e4f60}}
  - {name: large, tools: {exact: [wire]}, when: {arg: amount, min: 500}, approve: {by: {groups: [finance]}}}`,
]);
const asAna = (state = stateFile()): string[] => [POLICY, "--subject", "ana", "--state", state];
const SERVER = ["--", ...ownServer("modern"), "stdio"];
const question = (limit: number): string =>
  `Accept to run this call once: ana calls page\nAre you sure?\nArguments:\n  limit: ${limit}`;

for (const front of ["stdio", "http"] as const) {
  test(`the TypeScript client of 2025-11-25 approves and declines, by ${front}`, async (t) => {
    const log = join(scratch(), "log");
    const way = await entrance(t, front, [...asAna(), "--audit", log, ...SERVER]);
    const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: {} } });
    const [actions, questions]: [Json[], string[]] = [["accept", "decline", "cancel"], []];
    client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
      questions.push(params.message);
      return { action: actions.shift() };
    });
    await client.connect(
      way instanceof URL ? new StreamableHTTPClientTransport(way) : new StdioClientTransport(way),
    );
    t.after(() => client.close());
    const page = async (): Promise<string> =>
      said({ result: await client.callTool({ name: "page", arguments: { limit: 500 } }) });

    assert.equal(await page(), "limit 50");
    assert.equal(await page(), "Are you sure? It was denied by ana.");
    assert.equal(await page(), "Are you sure? It was denied by ana.");
    assert.deepEqual(questions, Array(3).fill(question(50)));
    await client.close();
    assert.deepEqual(
      events(log).map(({ outcome, approvals: [{ by, verdict, via }] }) => [outcome, by, verdict, via]),
      [
        ["allowed", "ana", "approved", "elicitation"],
        ...Array(2).fill(["denied", "ana", "denied", "elicitation"]),
      ],
    );
  });

  test(`the TypeScript client of 2026-07-28 approves and declines, by ${front}`, async (t) => {
    const way = await entrance(t, front, [...asAna(), ...SERVER]);
    const client = new modern.Client(
      { name: "test", version: "1" },
      { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: { pin: "2026-07-28" } } },
    );
    const [actions, questions]: [Json[], string[]] = [["accept", "decline", "accept", "accept"], []];
    client.setRequestHandler("elicitation/create", ({ params }) => {
      questions.push(params.message);
      return { action: actions.shift(), content: {} };
    });
    await client.connect(
      way instanceof URL
        ? new modern.StreamableHTTPClientTransport(way)
        : new modernStdio.StdioClientTransport(way),
    );
    t.after(() => client.close());
    const call = async (name: string, args: Json = {}): Promise<string> =>
      said({ result: await client.callTool({ name, arguments: args }) });

    assert.equal(await call("page", { limit: 500 }), "limit 50");
    assert.equal(await call("page", { limit: 5 }), "Are you sure? It was denied by ana.");
    assert.deepEqual(questions.splice(0), [question(50), question(5)]);
    // The server has a question of its own. With its answer, the call is neither approved nor counted again.
    assert.equal(await call("confirm"), "state true");
    assert.equal(questions.length, 2);
    assert.match(await call("confirm"), /again in/);
  });
}

test("the Python client approves and declines, in both ways", async (t) => {
  const url = await listeningProxy(t, ["--no-auth", ...asAna(), ...SERVER]).url();
  const [[python], script] = [pythonProgram("python"), join(ROOT, "tests/enforce/src/clients/approving.py")];
  for (const [mode, revision] of [
    ["legacy", "2025-11-25"],
    ["auto", "2026-07-28"],
  ]) {
    for (const [action, text] of [
      ["accept", "limit 5"],
      ["decline", "Are you sure? It was denied by ana."],
    ]) {
      const { stdout } = await promisify(execFile)(python, [script, url, mode, action]);
      assert.deepEqual(JSON.parse(stdout), { revision, questions: [question(5)], texts: [text] });
    }
  }
});

async function session(scope: Scope, args: string[], elicitation: Json = {}): Promise<[Peer, Scripted]> {
  const [proxy, server] = await start(scope, args);
  await proxy.ask("initialize", { protocolVersion: "2025-06-18", capabilities: { elicitation } });
  return [proxy, server];
}

const asked = (proxy: Peer, index = 0): Promise<Json> =>
  eventually(() => proxy.heard("elicitation/create")[index]);
const accept = (proxy: Peer, { id }: Json): void =>
  proxy.send({ jsonrpc: "2.0", id, result: { action: "accept" } });

test("a client that never answers is denied in time, and its late answer does nothing", async (t) => {
  const log = join(scratch(), "log");
  const [proxy, server] = await session(t, [...asAna(), "--approval-timeout", "1", "--audit", log]);
  assert.match(said(await proxy.call("page", { limit: 5 })), /Nobody has approved it, so it was not made/);
  const late = await asked(proxy);
  assert.deepEqual(late.params, {
    message: question(5),
    requestedSchema: { type: "object", properties: {} },
  });
  assert.deepEqual(proxy.heard("notifications/cancelled")[0].params, { requestId: late.id });
  accept(proxy, late);
  assert.equal(said(await proxy.call("other")), "done");
  assert.deepEqual(
    server.received().map(({ message }) => message.params?.name),
    [undefined, "other"],
  );
  await proxy.stop();
  assert.equal(events(log)[0].approvals[0].verdict, "expired");
});

test("a client that hangs, fails or has no forms leaves the queue as a second way", async (t) => {
  for (const [elicitation, fails] of [[{}], [{}, true], [{ url: {} }]]) {
    const state = stateFile();
    const [proxy] = await session(t, asAna(state), elicitation);
    const call = proxy.call("page", { limit: 5 });
    if (fails)
      proxy.send({ jsonrpc: "2.0", id: (await asked(proxy)).id, error: { code: -1, message: "no" } });
    assert.equal(said(await proxy.call("other")), "done");
    approve(state, (await waiting(state)).id, ["--subject", "ana"]);
    assert.equal(said(await call), "done");
    assert.equal(proxy.heard("elicitation/create").length, "url" in (elicitation as object) ? 0 : 1);
  }
});

test("a proxy behind another gets the answer to its own question", async (t) => {
  const inner = [BINARY, "proxy", ...asAna(), ...(await scriptedServer(t, "stdio")).upstream];
  const proxy = proxyPeer(t, [...asAna(), "--", ...inner]);
  await proxy.ask("initialize", { protocolVersion: "2025-06-18", capabilities: { elicitation: {} } });
  const call = proxy.call("page", { limit: 5 });
  for (const index of [0, 1]) accept(proxy, await asked(proxy, index));
  assert.equal(said(await call), "done");
});

test("cancelling a call takes its question back", async (t) => {
  const state = stateFile();
  const [proxy, server] = await session(t, asAna(state));
  proxy.send(request(1, "tools/call", { name: "page", arguments: {} }));
  const open = await asked(proxy);
  proxy.send(notification("notifications/cancelled", { requestId: 1 }));
  await eventually(() => proxy.heard("notifications/cancelled").length && !queue(state).length);
  accept(proxy, open);
  await proxy.call("other");
  assert.equal(server.received().length, 2);
});

test("the caller is asked before the group, and sees their own values but not the policy's secret", async (t) => {
  const state = stateFile();
  const [proxy, server] = await session(t, asAna(state));
  const call = proxy.call("wire", { amount: 900, card: "4111 1111 1111 1111" });
  const open = await asked(proxy);
  assert.match(open.params.message, /some values are masked.*card: "4111 1111 1111 1111"\n {2}api_key: "\[/s);
  assertLacks(open, ["8f3a9c2b7d1e4f60"]);
  assert.deepEqual(
    queue(state).map(({ by }) => by),
    ["caller"],
  );
  accept(proxy, open);
  approve(state, (await eventually(() => queue(state).find(({ by }) => by.groups))).id);
  assert.equal(said(await call), "done");
  assert.equal(callsOf(server, "wire")[0].arguments.api_key, "sk-live-8f3a9c2b7d1e4f60");
});

test("a requestState works on another replica, once, and only for its own caller, server and call", async (t) => {
  const [{ url }, server] = [await Valkey.start(t), await scriptedServer(t, "stdio")];
  const open = (subject: string): Peer =>
    proxyPeer(t, [POLICY, "--subject", subject, "--state", url, ...server.upstream]);
  const [first, second, stranger] = ["ana", "ana", "eve"].map(open);
  const [elsewhere] = await start(t, asAna(url));
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": { elicitation: {} },
  };
  const call = { name: "page", arguments: { limit: 5, sort: "a" }, _meta };
  const { requestState, inputRequests, resultType } = (await first.ask("tools/call", call)).result;
  assert.equal(resultType, "input_required");
  const retry = {
    ...call,
    requestState,
    inputResponses: { [Object.keys(inputRequests)[0]]: { action: "accept" } },
  };

  for (const [peer, params] of [
    [second, { ...retry, requestState: `${requestState}0` }],
    [second, { ...retry, arguments: { limit: 6, sort: "a" } }],
    [second, { ...retry, name: "confirm" }],
    [stranger, retry],
    [elsewhere, retry],
  ] as [Peer, Json][])
    assert.match(said(await peer.ask("tools/call", params)), /does not count/);
  for (const params of [
    { ...retry, requestState: undefined },
    { ...retry, inputResponses: {} },
  ])
    assert.equal((await second.ask("tools/call", params)).result.resultType, "input_required");
  assert.deepEqual(server.received(), []);

  const reordered = { ...retry, arguments: { sort: "a", limit: 5 } };
  const replays = [...Array(100).keys()].map((n) => [second, first][n % 2].ask("tools/call", reordered));
  assert.equal((await Promise.all(replays)).filter((response) => said(response) === "done").length, 1);
  assert.deepEqual(callsOf(server, "page"), [call]);
});

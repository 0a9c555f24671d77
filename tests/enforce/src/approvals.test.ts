// The queue of approvals: the command, the HTTP endpoint and the webhook.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  ANY_PORT,
  assertLacks,
  BINARY,
  events,
  eventually,
  gatewright,
  type Json,
  Running,
  scratch,
  succeeds,
} from "./support/project.js";
import { AS_FINANCE, approve, callsOf, queue, STORES, said, stateFile, waiting } from "./support/state.js";
import { bearer, signIn } from "./support/tokens.js";
import {
  answer,
  json,
  notification,
  Peer,
  post,
  proxyPeer,
  request,
  scripted,
  scriptedServer,
  specs,
  start,
  textResult,
} from "./support/wire.js";

const RULES = `rules:
  - name: refunds
    tools: {exact: [refund]}
    when: {arg: amount, min: 500}
    approve: {by: {groups: [finance]}}
    reason: Large refunds need finance.
  - {name: brief, tools: {exact: [brief]}, approve: {by: {groups: [finance]}, expires: 2s}}
  - {name: mail, tools: {exact: [read_email]}, mark: {name: untrusted, for: 1h}}
  - {name: careful, tools: {exact: [refund]}, forbid: {marked: untrusted}, reason: Not after mail.}`;
const POLICY = specs(["ingress", RULES]);
const TOKEN = "5c1f0e7a9b3d48c6a2e4f708192b3c4d";
const LARGE = { amount: 900, order: 7 };

/** The state exists once the proxy has answered. */
async function proxyFor(scope: Json, state: string, ...args: string[]): ReturnType<typeof start> {
  const started = await start(scope, [
    POLICY,
    "--subject",
    "ana",
    "--groups",
    "finance",
    "--state",
    state,
    ...args,
  ]);
  await started[0].ask("ping");
  return started;
}

for (const [store, emptyStore] of STORES) {
  test(`a call waits for a group, which the log names, on ${store}`, async (t) => {
    const [state, log] = [await emptyStore(t), join(scratch(), "log")];
    const [proxy, server] = await proxyFor(t, state, "--audit", log);
    const approved = proxy.call("refund", LARGE);
    const { id, expires } = await waiting(state);
    assert.equal(said(await proxy.call("refund", { amount: 5 })), "done");
    assert.equal(
      succeeds(["approvals", "list", "--state", state]),
      `${id}  ana calls refund\n  Waits for finance until ${expires} (a/p0:refunds)\n` +
        "  Large refunds need finance.\n  Arguments:\n    amount: 900\n    order: 7\n",
    );
    for (const [approver, cause] of [
      [["--subject", "ana", "--groups", "finance"], /nobody decides their own call/],
      [["--subject", "ANA", "--groups", "finance"], /nobody decides their own call/],
      [["--subject", "bo", "--groups", "sales"], /bo is not in finance/],
      [["--subject", "bo"], /bo is not in finance/],
    ] as const) {
      const refused = gatewright(["approvals", "approve", id, "--state", state, ...approver]);
      assert.equal(refused.status, 1);
      assert.match(refused.text, cause);
    }
    assert.equal(approve(state, id), `Approved ${id}: ana calls refund\n`);
    assert.equal(said(await approved), "done");
    assert.equal(gatewright(["approvals", "approve", id, "--state", state, ...AS_FINANCE]).status, 1);

    const denied = proxy.call("refund", LARGE);
    const again = (await waiting(state)).id;
    succeeds(["approvals", "deny", again, "--state", state, ...AS_FINANCE, "--comment", "Paid already."]);
    assert.equal(
      said(await denied),
      "Large refunds need finance. It was denied by bo. Their comment: Paid already.",
    );
    assert.equal(callsOf(server, "refund").length, 2);
    await proxy.stop();
    assert.deepEqual(
      events(log).flatMap(({ outcome, approvals = [] }) =>
        approvals.map((own: Json) => [outcome, own.id, own.by, own.verdict, own.via, own.rules]),
      ),
      [
        ["allowed", id, "bo", "approved", "command", ["a/p0:refunds"]],
        ["denied", again, "bo", "denied", "command", ["a/p0:refunds"]],
      ],
    );
  });
}

test("an approval covers one caller's exact call to one server, once, until it expires", async (t) => {
  const [state, atOnce] = [stateFile(), ["--approval-timeout", "0"]];
  const [proxy, server] = await proxyFor(t, state, ...atOnce);
  const isHeld = async (peer: Peer, tool: string, args: Json = {}): Promise<boolean> =>
    /Request \w+ waits for finance until/.test(said(await peer.call(tool, args)));
  assert.ok((await isHeld(proxy, "refund", LARGE)) && (await isHeld(proxy, "refund", LARGE)));
  assert.equal(queue(state).length, 1);
  approve(state, queue(state)[0].id);

  const stranger = new Peer(t, [
    BINARY,
    "proxy",
    POLICY,
    "--subject",
    "eve",
    "--state",
    state,
    ...atOnce,
    ...server.upstream,
  ]);
  assert.ok(await isHeld(stranger, "refund", LARGE));
  assert.ok(await isHeld((await proxyFor(t, state, ...atOnce))[0], "refund", LARGE));
  for (const other of [{ amount: 901 }, { order: "7" }, { more: null }])
    assert.ok(await isHeld(proxy, "refund", { ...LARGE, ...other }));
  assert.equal(said(await proxy.call("refund", { order: 7, amount: 900 })), "done");
  assert.ok(await isHeld(proxy, "refund", LARGE));

  const [, id] = /Request (\w+)/.exec(said(await proxy.call("brief"))) ?? [];
  gatewright(["approvals", "approve", id, "--state", state, ...AS_FINANCE]);
  await sleep(2100);
  assert.ok(await isHeld(proxy, "brief"));
  assert.equal(server.received().filter(({ message }) => message.method === "tools/call").length, 1);
});

test("a waiting call ends when it expires or is cancelled, and meets the marks made since", async (t) => {
  const state = stateFile();
  const [proxy, server] = await proxyFor(t, state);
  assert.equal(said(await proxy.call("brief")), "Nobody approved this call in time.");

  proxy.send(request(1, "tools/call", { name: "refund", arguments: LARGE }));
  await waiting(state);
  proxy.send(notification("notifications/cancelled", { requestId: 1 }));
  await eventually(() => !queue(state).length);

  const call = proxy.call("refund", LARGE);
  const { id } = await waiting(state);
  await proxy.call("read_email");
  approve(state, id);
  assert.equal(said(await call), "Not after mail.");
  assert.deepEqual(
    server.received().map(({ message }) => message.params.name ?? message.method),
    ["ping", "read_email"],
  );
});

test("an answer counts only for the approvers whom the rule names now, and can be taken back", async (t) => {
  const [state, server] = [stateFile(), await scriptedServer(t, "stdio")];
  const open = (by: string): Peer => {
    const policy = specs([
      "ingress",
      `tiers: [{name: risky, tools: {exact: [wipe]}, allow: everyone, approve: {by: ${by}}}]\notherwise: allow`,
    ]);
    return proxyPeer(t, [
      policy,
      "--subject",
      "ana",
      "--state",
      state,
      "--approval-timeout",
      "0",
      ...server.upstream,
    ]);
  };
  const [before, after] = [open("caller"), open("{groups: [finance]}")];
  await before.call("wipe");
  const [{ id }] = queue(state);
  assert.match(
    gatewright(["approvals", "approve", id, "--state", state, ...AS_FINANCE]).text,
    /only the caller/,
  );
  approve(state, id, ["--subject", "ana"]);
  assert.match(said(await after.call("wipe")), /waits for finance/);
  succeeds(["approvals", "deny", id, "--state", state, "--subject", "ana"]);
  assert.match(
    gatewright(["approvals", "approve", id, "--state", state, "--subject", "ana"]).text,
    /already denied/,
  );
  assert.match(said(await before.call("wipe")), /denied by ana/);
  assert.deepEqual(callsOf(server, "wipe"), []);
});

test("an approval is for the edits that were shown, though they may write a later time", async (t) => {
  const [state, server] = [stateFile(), await scriptedServer(t, "stdio")];
  const open = (max: number): Peer => {
    const rules = `${RULES}
  - {name: cap, clamp: {arg: amount, max: ${max}}}
  - {name: recent, clamp: {arg: since, as: time, earliest: now-7d}}`;
    const args = ["--subject", "ana", "--state", state, "--approval-timeout", "0", ...server.upstream];
    return proxyPeer(t, [specs(["ingress", rules]), ...args]);
  };
  const [before, after, refund] = [open(600), open(800), { amount: 900, since: "2020-01-01T00:00:00.000Z" }];
  await before.call("refund", refund);
  const [{ id, arguments: shown }] = queue(state);
  assert.equal(shown.amount, 600);
  approve(state, id);
  assert.match(said(await after.call("refund", refund)), /waits for finance/);
  await sleep(1100);
  assert.equal(said(await before.call("refund", refund)), "done");
  assert.ok(callsOf(server, "refund")[0].arguments.since > shown.since);
});

test("of two servers with one command, the approver is told which, and approves only that", async (t) => {
  const [state, server] = [stateFile(), await scriptedServer(t, "stdio")];
  const [, command, ...args] = server.upstream;
  const mcpServers = { live: { command, args }, trial: { command, args } };
  const file = join(scratch({ "mcp.json": JSON.stringify({ mcpServers }) }), "mcp.json");
  const proxy = proxyPeer(t, [
    POLICY,
    "--subject",
    "ana",
    "--state",
    state,
    "--approval-timeout",
    "0",
    "--servers",
    file,
  ]);
  await proxy.ask("initialize", { protocolVersion: "2025-11-25", capabilities: {} });
  await proxy.call("trial__refund", LARGE);
  assert.match(approve(state, queue(state)[0].id), /ana calls refund on trial/);
  assert.match(said(await proxy.call("live__refund", LARGE)), /waits for finance/);
  assert.equal(said(await proxy.call("trial__refund", LARGE)), "done");
});

test("a resource that needs approval is listed, and is not read along with another", async (t) => {
  const rule = "rules: [{name: hr, when: {arg: uri, starts_with: 'file:///hr'}, approve: {by: caller}}]";
  const state = stateFile();
  const [proxy] = await start(t, [specs(["ingress", rule]), "--subject", "ana", "--state", state]);
  const [open, held] = ["file:///a", "file:///hr/pay"].map((uri) => ({ uri, name: "n", text: "t" }));
  const listed = { resources: [open, held] };
  assert.deepEqual((await proxy.ask("resources/list", scripted({}, answer(listed)))).result, listed);
  const read = async (uri: string): Promise<Json> =>
    (await proxy.ask("resources/read", scripted({ uri }, answer({ contents: [open, held] })))).result
      .contents;
  assert.deepEqual(await read("file:///"), [open]);
  const reading = read(held.uri);
  const { id, method, arguments: args } = await waiting(state);
  assert.deepEqual([method, args], ["resources/read", { uri: held.uri }]);
  approve(state, id, ["--subject", "ana"]);
  assert.deepEqual(await reading, [open, held]);
});

test("nobody is shown the value behind a pseudonym", async (t) => {
  const policy = specs(
    ["ingress", "rules: [{name: sure, tools: {exact: [send]}, approve: {by: caller}}]"],
    [
      "egress",
      "rules: [{name: mask, redact: {classes: [email], pseudonym: true, restore: {tools: {exact: [send]}, arg: to}}}]",
    ],
  );
  const [state, server] = [stateFile(), await scriptedServer(t, "stdio")];
  const proxy = new Peer(
    t,
    [BINARY, "proxy", policy, "--subject", "ana", "--state", state, ...server.upstream],
    {
      GATEWRIGHT_PSEUDONYM_KEY: TOKEN,
    },
  );
  await proxy.ask("initialize", {
    protocolVersion: "2025-11-25",
    capabilities: { elicitation: { form: {} } },
  });
  const to = said(await proxy.call("read", {}, answer(textResult("kim@example.org"))));
  const call = proxy.call("send", { to });
  const { id, arguments: args, masked } = await waiting(state);
  assert.deepEqual([args, masked], [{ to }, true]);
  approve(state, id, ["--subject", "ana"]);
  await call;
  assert.deepEqual(callsOf(server, "send")[0].arguments, { to: "kim@example.org" });
  assert.ok(proxy.heard("elicitation/create")[0].params.message.includes(to));
  assertLacks([proxy.lines, proxy.stderr], ["kim@"]);
});

test("identical calls that wait together share one approval, which runs one of them", async (t) => {
  const state = stateFile();
  const [proxy, server] = await proxyFor(t, state);
  const calls = [...Array(300)].map(() => proxy.call("refund", LARGE));
  assert.equal(said(await proxy.call("other")), "done");
  await proxy.call("refund", { amount: 5 });
  approve(state, (await waiting(state)).id);
  await Promise.all(calls);
  assert.equal(callsOf(server, "refund").length, 2);
});

test("the queue is bounded, and never shows part of a call", async (t) => {
  const state = stateFile();
  const [proxy] = await proxyFor(t, state, "--approval-timeout", "0");
  assert.match(said(await proxy.call("refund", { amount: 900, memo: "x ".repeat(200_000) })), /too large/);
  const memo = "x ".repeat(100_000);
  await proxy.call("refund", { memo, amount: 900 });
  assert.equal(queue(state)[0].arguments.memo, memo);
  for (let order = 1; order < 32; order++) await proxy.call("refund", { amount: 900, order });
  assert.match(said(await proxy.call("refund", { amount: 901 })), /while 32 requests/);
  assert.equal(queue(state).length, 32);
});

test("the webhook is signed, tried again and masked, and the queue shows the recipient", async (t) => {
  const posts: Json[] = [];
  const hook = createServer(async (incoming, response) => {
    posts.push({ body: await text(incoming), signature: incoming.headers["gatewright-signature"] });
    response.writeHead(posts.length === 1 ? 500 : 200).end();
  }).listen(0, "127.0.0.1");
  t.after(() => hook.close());
  await once(hook, "listening");
  const url = `http://127.0.0.1:${(hook.address() as AddressInfo).port}/secret-path`;
  const [state, server] = [stateFile(), await scriptedServer(t, "stdio")];
  const args = [
    "--subject",
    "<!channel>",
    "--state",
    state,
    "--approval-timeout",
    "0",
    "--approval-webhook",
    url,
  ];
  const proxy = new Peer(t, [BINARY, "proxy", POLICY, ...args, ...server.upstream], {
    GATEWRIGHT_APPROVALS_TOKEN: TOKEN,
  });
  const refund = {
    amount: 900,
    to: "kim@example.org",
    card: "4111 1111 1111 1111",
    memo: "\u001b[2K\u202eok",
  };
  await proxy.call("refund", refund);
  await proxy.call("refund", refund);
  const { body, signature } = await eventually(() => posts[1]);

  const [listed] = queue(state);
  assert.deepEqual([listed.arguments, listed.masked], [{ ...refund, card: "[REDACTED-CARD]" }, true]);
  assert.deepEqual(JSON.parse(body), {
    event: "approval.requested",
    text: `Approval ${listed.id} waits for finance: "&lt;!channel&gt;" calls refund`,
    approval: { ...listed, arguments: { ...listed.arguments, to: "[REDACTED-EMAIL]" } },
  });
  assert.equal(signature, `sha256=${createHmac("sha256", TOKEN).update(body).digest("hex")}`);
  assertLacks([succeeds(["approvals", "list", "--state", state]), proxy.stderr].join(), [
    "\u001b",
    "\u202e",
    "4111",
    "secret-path",
  ]);
  await proxy.stop();
  assert.equal(posts.length, 2);
});

test("over HTTP, people decide with their own tokens, and a service with the approvals token", async (t) => {
  const server = await scriptedServer(t, "stdio");
  const policy = specs(["ingress", `identity: {claim: roles}\n${RULES}`]);
  const open = (...args: string[]): Promise<string> =>
    new Running(
      t,
      [BINARY, "proxy", policy, "--listen", ANY_PORT, "--state", stateFile(), ...args, ...server.upstream],
      {
        GATEWRIGHT_APPROVALS_TOKEN: TOKEN,
      },
    ).url();
  const url = await open(...signIn());
  const [ana, bo] = ["ana", "bo"].map((sub) => bearer({ sub, roles: ["finance"] }));
  const [eve, service] = [bearer({ sub: "eve", groups: ["finance"] }), { authorization: `Bearer ${TOKEN}` }];
  const at = (path = ""): string => new URL(`/approvals${path}`, url).href;
  const list = async (headers: Json): Promise<Json[]> => (await json(fetch(at(), { headers }))).approvals;
  const decide = async (path: string, headers: Json, body: Json = ""): Promise<number> =>
    (await post(at(path), body, headers)).status;
  const _meta = { "io.modelcontextprotocol/protocolVersion": "2026-07-28" };
  const mirrored = { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": "refund" };
  const refund = async (signal?: AbortSignal): Promise<string> => {
    const message = request(1, "tools/call", { name: "refund", arguments: LARGE, _meta });
    return (await post(url, message, { ...ana, ...mirrored }, signal)).text();
  };
  const next = async (): Promise<string> => (await eventually(async () => (await list(bo))[0])).id;

  const approved = refund();
  const id = await next();
  assert.deepEqual(
    [(await list(ana)).length, (await list(eve)).length, (await list(service)).length],
    [1, 0, 1],
  );
  assert.equal((await fetch(at(`/${id}`), { headers: eve })).status, 404);
  assert.equal((await fetch(at(`/${id}/approve`), { headers: bo })).status, 405);
  for (const [status, headers, body] of [
    [401, {}],
    [401, { authorization: `Bearer ${TOKEN}0` }],
    [403, ana],
    [403, eve],
    [400, eve, { subject: "bo", groups: ["finance"] }],
    [400, service],
    [400, bo, "{"],
    [403, service, { subject: "ana", groups: ["finance"] }],
  ])
    assert.equal(await decide(`/${id}/approve`, headers, body), status, JSON.stringify([headers, body]));
  assert.equal(await decide(`/${id}/approve`, bo), 200);
  assert.match(await approved, /"done"/);
  assert.equal(await decide(`/${id}/approve`, bo), 404);

  const denied = refund();
  assert.equal(await decide(`/${await next()}/deny`, service, { subject: "cy", groups: ["finance"] }), 200);
  assert.match(await denied, /denied by cy/);

  // Without a session, a client cancels by hanging up.
  const hangUp = new AbortController();
  const cancelled = refund(hangUp.signal);
  await next();
  hangUp.abort();
  await assert.rejects(cancelled);
  await eventually(async () => !(await list(bo)).length);
  assert.equal(callsOf(server, "refund").length, 1);

  const anyone = await open("--no-auth", "--subject", "bo", "--groups", "finance");
  assert.equal((await fetch(new URL("/approvals", anyone))).status, 401);
});

// Limits and marks in the proxy, on the embedded store and on a real Valkey.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertLacks,
  BINARY,
  events,
  eventually,
  gatewright,
  type Json,
  POLICY,
  scratch,
  succeeds,
} from "./support/project.js";
import { approve, callsOf, PASSWORD, queue, STORES, said, stateFile, Valkey } from "./support/state.js";
import {
  answer,
  notification,
  Peer,
  proxyPeer,
  scripted,
  scriptedServer,
  specs,
  start,
  textResult,
} from "./support/wire.js";

const limited = (calls: number): string =>
  specs([
    "ingress",
    `rules:
  - {name: pace, tools: {exact: [send]}, limit: {calls: ${calls}, per: 1h}}
  - {name: budget, tools: {exact: [pay]}, limit: {sum: {arg: amount}, max: 100, per: 1d}}
  - {name: refunds, tools: {exact: [refund]}, approve: {by: {groups: [finance]}}}`,
  ]);
const asAna = (policy: string, state: string): string[] => [policy, "--subject", "ana", "--state", state];

const EMAIL = "kim@example.org";
const MAIL = specs([
  "ingress",
  "rules: [{name: read-mail, tools: {exact: [read_email]}, mark: {name: untrusted, for: 1h}}]",
]);
const CHAT = specs([
  "ingress",
  "rules: [{name: no-posting, tools: {exact: [post]}, forbid: {marked: untrusted}, reason: Not after mail.}]",
]);

for (const [store, emptyStore] of STORES) {
  test(`limits and approvals outlive a proxy that is killed, on ${store}`, async (t) => {
    const [state, server] = [await emptyStore(t), await scriptedServer(t, "stdio")];
    const args = [...asAna(limited(2), state), "--approval-timeout", "0", ...server.upstream];
    const first = proxyPeer(t, args);
    assert.equal(said(await first.call("send")), "done");
    assert.equal(said(await first.call("pay", { amount: 70 })), "done");
    await first.call("refund");
    await first.stop("SIGKILL");
    approve(state, queue(state)[0].id);

    const second = proxyPeer(t, args);
    assert.equal(said(await second.call("refund")), "done");
    assert.equal(said(await second.call("send")), "done");
    assert.match(said(await second.call("send")), /again in/);
    for (const amount of [31, -5, "many"]) assert.ok((await second.call("pay", { amount })).result.isError);
    assert.equal(said(await second.call("pay", { amount: 30 })), "done");
    assert.equal(callsOf(server, "send").length, 2);
    const [other] = await start(t, [limited(2), "--subject", "bo", "--state", state]);
    assert.equal(said(await other.call("send")), "done");
  });

  test(`a mark made before one server holds before another, until it is cleared, on ${store}`, async (t) => {
    const state = await emptyStore(t);
    const [[mail], [chat]] = [await start(t, asAna(MAIL, state)), await start(t, asAna(CHAT, state), "http")];
    assert.equal(said(await chat.call("post")), "done");
    await mail.call("read_email");
    assert.equal(said(await chat.call("post")), "Not after mail.");
    assert.match(
      succeeds(["state", "show", "ana", "--state", state]),
      /^marker:gatewright:untrusted +until 2/,
    );
    succeeds(["state", "clear", "ana", "--state", state]);
    assert.equal(said(await chat.call("post")), "done");
  });

  for (const isKilled of [false, true]) {
    const fate = isKilled ? ", one killed midway," : "";
    test(`two replicas${fate} keep to a limit and use no approval twice under 10,000 calls, on ${store}`, async (t) => {
      const [limit, refunds] = [3000, [...Array(20).keys()]];
      const [state, server] = [await emptyStore(t), await scriptedServer(t, "stdio")];
      const args = [...asAna(limited(limit), state), "--approval-timeout", "0", ...server.upstream];
      const replicas = [proxyPeer(t, args), proxyPeer(t, args)];
      for (const order of refunds) await replicas[order % 2].call("refund", { order });
      for (const { id } of queue(state)) approve(state, id);

      let made = 0;
      const calls = replicas.flatMap((replica, index) =>
        [...Array(5000).keys()].map(async (n) => {
          const response = await (n % 10
            ? replica.call("send")
            : replica.call("refund", { order: Math.floor(n / 30) % refunds.length }));
          if (isKilled && index === 0 && ++made === 200) replica.child.kill("SIGKILL");
          return response;
        }),
      );
      const lost = (await Promise.all(calls)).filter((response) => !response).length;

      const sent = callsOf(server, "send").length;
      const orders = callsOf(server, "refund").map((params) => params.arguments.order);
      t.diagnostic(`${sent} limited and ${orders.length} approved calls ran, and ${lost} had no answer`);
      assert.equal(lost > 0, isKilled);
      assert.equal(new Set(orders).size, orders.length);
      // A call that was counted and then died with its replica is not made up for.
      assert.ok(sent <= limit && sent >= limit - lost && orders.length > 0, `${sent}, ${orders.length}`);
      if (!isKilled) assert.equal(orders.length, refunds.length);
      assert.match(said(await replicas[1].call("send")), /again in/);
    });
  }
}

test("a result or a notification marks its caller before it is released", async (t) => {
  const state = stateFile();
  const marking = specs([
    "egress",
    "rules: [{name: saw-card, when: {result: '**', class: payment_card}, mark: {name: untrusted, for: 1h}}]",
  ]);
  const [[reader], [chat]] = [await start(t, asAna(marking, state)), await start(t, asAna(CHAT, state))];
  const card = JSON.stringify({ card: "4111 1111 1111 1111" });
  await reader.call("read", {}, answer(textResult("{}")));
  assert.equal(said(await chat.call("post")), "done");
  assert.equal(said(await reader.call("read", {}, answer(textResult(card)))), card);
  assert.equal(said(await chat.call("post")), "Not after mail.");

  succeeds(["state", "clear", "ana", "--state", state]);
  void reader.call("read", {}, notification("notifications/message", { level: "info", data: card }));
  await eventually(() => reader.heard("notifications/message").length);
  assert.equal(said(await chat.call("post")), "Not after mail.");
});

test("a response is masked or withheld by its caller's marks, and in doubt", async (t) => {
  const rules = `rules:
  - {name: hide, tools: {exact: [read]}, when: {marked: untrusted}, redact: {classes: [email]}}
  - {name: shut, tools: {exact: [dump]}, forbid: {marked: untrusted}, reason: Not after mail.}`;
  const [state, policy] = [stateFile(), specs(["egress", rules])];
  const [[mail], [proxy]] = [await start(t, asAna(MAIL, state)), await start(t, asAna(policy, state))];
  const seen = (peer: Peer): Promise<string[]> =>
    Promise.all(
      ["read", "dump", "other"].map((tool) => peer.call(tool, {}, answer(textResult(EMAIL))).then(said)),
    );
  assert.deepEqual(await seen(proxy), [EMAIL, EMAIL, EMAIL]);
  await mail.call("read_email");
  assert.deepEqual(await seen(proxy), ["[REDACTED-EMAIL]", "Not after mail.", EMAIL]);
  const [read, dump, other] = await seen((await start(t, [policy, "--state", state]))[0]);
  assert.ok(read && dump && other === EMAIL, JSON.stringify([read, dump, other]));
  assertLacks([read, dump], [EMAIL]);
});

test("a monitored limit counts and reports, and denies nothing even with no store", async (t) => {
  const [valkey, log] = [await Valkey.start(t), join(scratch(), "log")];
  const [proxy] = await start(t, [...asAna(limited(1), valkey.url), "--monitor", "--audit", log]);
  for (const tool of ["send", "send", "refund"]) assert.equal(said(await proxy.call(tool)), "done");
  assert.deepEqual(queue(valkey.url), []);
  await valkey.stop();
  assert.equal(said(await proxy.call("send")), "done");
  await proxy.stop();
  assert.deepEqual(
    events(log).map(({ monitored = {} }) => Object.values(monitored).join()),
    ["", "deny", "hold", "deny"],
  );
});

test("Valkey over TLS needs a certificate that is trusted", async (t) => {
  const [key, certificate] = ["key", "certificate"].map((name) => join(scratch(), name));
  const subject = [
    "-subj",
    "/CN=valkey",
    "-addext",
    "subjectAltName=IP:127.0.0.1",
    "-addext",
    "basicConstraints=CA:FALSE",
  ];
  const files = ["-keyout", key, "-out", certificate];
  execFileSync("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", ...subject, ...files], {
    stdio: "ignore",
  });
  const tls = ["--tls-key-file", key, "--tls-cert-file", certificate, "--tls-auth-clients", "no"];
  const { url } = await Valkey.start(t, tls);
  assert.match(gatewright(["approvals", "list", "--state", url]).text, /cannot use the state.*certificate/);
  assert.equal(gatewright(["approvals", "list", "--state", url], { SSL_CERT_FILE: certificate }).status, 0);
});

test("a limit that is used up hides no resource, and a completion does not count", async (t) => {
  const everything = specs(["ingress", "rules: [{name: pace, limit: {calls: 1, per: 1h}}]"]);
  const [proxy] = await start(t, asAna(everything, stateFile()));
  const typing = { ref: { type: "ref/prompt", name: "p" }, argument: { name: "a", value: "b" } };
  const completion = { completion: { values: ["bc"] } };
  for (const _ of [1, 2])
    assert.deepEqual(
      (await proxy.ask("completion/complete", scripted(typing, answer(completion)))).result,
      completion,
    );
  assert.equal(said(await proxy.call("send")), "done");
  assert.match(said(await proxy.call("send")), /again in/);
  const listed = { resources: [{ uri: "file:///a", name: "a" }] };
  assert.deepEqual((await proxy.ask("resources/list", scripted({}, answer(listed)))).result, listed);
});

test("while Valkey is down or hangs, only the rules that need it deny", async (t) => {
  const valkey = await Valkey.start(t);
  const [proxy, server] = await start(t, asAna(limited(3), valkey.url));
  const isRefused = async (tool: string): Promise<Json> => (await proxy.call(tool)).result.isError;
  assert.equal(said(await proxy.call("send")), "done");

  await valkey.stop();
  assert.ok((await isRefused("send")) && (await isRefused("refund")));
  assert.equal(said(await proxy.call("other")), "done");
  const [late] = await start(t, asAna(limited(3), valkey.url));
  assert.equal(said(await late.call("other")), "done");
  await valkey.restart();
  assert.equal(said(await late.call("send")), "done");

  valkey.signal("SIGSTOP");
  t.after(() => valkey.signal("SIGCONT"));
  const stuck = Promise.all([...Array(200)].map(() => isRefused("send")));
  assert.equal(said(await Promise.race([proxy.call("other"), stuck])), "done");
  assert.ok((await stuck).every(Boolean));
  valkey.signal("SIGCONT");
  await eventually(async () => !(await isRefused("send")));

  // A connection that the server has closed costs no call.
  await valkey.stop();
  await valkey.restart();
  assert.match(said(await proxy.call("send")), /again in/);
  assert.equal(callsOf(server, "send").length, 2);
  assert.match(proxy.stderr, /cannot use the state in 127\.0\.0\.1:\d+.*available again/s);
  assertLacks([proxy.stderr, proxy.lines, late.stderr], [PASSWORD]);
});

test("a wrong password, or a server that evicts keys, is reported without the password", async (t) => {
  const valkey = await Valkey.start(t, ["--maxmemory", "50mb", "--maxmemory-policy", "volatile-lru"]);
  const { status, text } = gatewright([
    "approvals",
    "list",
    "--state",
    valkey.url.replace(PASSWORD, "hunter2"),
  ]);
  assert.equal(status, 2);
  assert.match(text, /cannot use the state in 127\.0\.0\.1.*WRONGPASS/);
  assertLacks(text, ["hunter2"]);
  assert.match(succeeds(["approvals", "list", "--state", valkey.url]), /maxmemory-policy to noeviction/);
});

test("a caller with no name is denied only by the rules that need one", async (t) => {
  const [proxy] = await start(t, [limited(5), "--state", stateFile()]);
  assert.ok((await proxy.call("send")).result.isError);
  assert.match(said(await proxy.call("refund")), /--subject/);
  assert.equal(said(await proxy.call("other")), "done");
  await eventually(() => /warning: .*--subject/.test(proxy.stderr));
});

test("the default is a private file in the data folder, made only if a rule needs it", async (t) => {
  const [HOME, server] = [scratch(), await scriptedServer(t, "stdio")];
  const open = (policy: string, env = {}): Peer =>
    new Peer(t, [BINARY, "proxy", policy, "--subject", "ana", ...server.upstream], { HOME, ...env });
  const folder = process.platform === "darwin" ? "Library/Application Support" : ".local/share";
  const file = join(HOME, folder, "gatewright/state.db");
  await open(POLICY).call("send");
  assert.ok(!existsSync(file));
  assert.equal(said(await open(limited(1)).call("send")), "done");
  assert.equal(statSync(file).mode & 0o777, 0o600);
  assert.match(said(await open(limited(1)).call("send")), /again in/);

  const secrets = { GATEWRIGHT_STATE: stateFile(), GATEWRIGHT_APPROVALS_TOKEN: "t".repeat(32) };
  const seen = said(await open(limited(1), secrets).call("send", {}, "!environment"));
  assert.match(seen, /HOME/);
  assertLacks(seen, Object.keys(secrets));
});

test("a state that cannot be used is an error that names it", () => {
  const notes = join(scratch({ notes: "These are somebody's notes." }), "notes");
  for (const [args, cause] of [
    [["proxy", limited(1), "--state", notes, "--", "true"], /notes: file is not a database/],
    [["proxy", limited(1), "--state", "localhost:6379", "--", "true"], /must be a file, or a URL/],
    [["approvals", "list", "--state", `${notes}.db`], /there is no state in .*notes\.db/],
  ] as const) {
    const { status, text } = gatewright([...args]);
    assert.equal(status, 2, text);
    assert.match(text, cause);
  }
});

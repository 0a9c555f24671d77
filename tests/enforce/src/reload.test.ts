// New specs come into force while clients stay connected.

import assert from "node:assert/strict";
import { mkdirSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { connect, WAYS } from "./support/clients.js";
import {
  assertLacks,
  BINARY,
  events,
  eventually,
  type Json,
  ownServer,
  SECRET,
  scratch,
} from "./support/project.js";
import { answer, Peer, scripted, scriptedServer, start, textResult } from "./support/wire.js";

const spec = (direction: string, rest: string, name = direction): string =>
  `version: 1\napp: a\nname: ${name}\ndirection: ${direction}\n${rest}\n`;
const denying = (tool: string): string =>
  spec("ingress", `tiers: [{name: closed, tools: {exact: ${tool}}, allow: nobody}]`);

for (const way of WAYS) {
  for (const several of [false, true]) {
    test(`a client of ${way.join(" by ")} is told of new tools, with ${several ? "several servers" : "one server"}`, async (t) => {
      const folder = scratch({ "a.yaml": denying("other") });
      // The older server never says that its lists can change.
      const [command, ...args] = way[0] === "modern" ? [...ownServer("modern"), "stdio"] : ownServer("paged");
      const file = join(scratch({ file: JSON.stringify({ mcpServers: { s: { command, args } } }) }), "file");
      const own = way[0] === "modern" ? "cancellations" : "page1";
      const tool = several ? `s__${own}` : own;
      const upstream = several ? ["--list-timeout", "50", "--servers", file] : ["--", command, ...args];
      const { client, call, tools, changes, stderr, signal } = await connect(t, way, [folder, ...upstream]);
      assert.equal(client.getServerCapabilities()?.tools?.listChanged, true);
      const isAllowed = async (): Promise<boolean> => !(await call(tool)).isError;
      assert.ok(await isAllowed());

      writeFileSync(join(folder, "a.yaml"), denying(own));
      await eventually(() => changes() === 1);
      assert.equal(await isAllowed(), false);
      if (several || way[0] === "modern") assert.ok(!(await tools()).includes(tool));

      writeFileSync(join(folder, "a.yaml"), "version: 1\napp: [");
      await eventually(() => /keeping the last good policies: .*a\.yaml:\d/.test(stderr()));
      assert.deepEqual([await isAllowed(), changes()], [false, 1]);

      writeFileSync(join(folder, "a.yaml"), denying("other"));
      await eventually(() => changes() === 2);
      signal("SIGHUP");
      await eventually(() => changes() === 3);
      assert.ok(await isAllowed());
    });
  }
}

const reloaded = (proxy: Peer, times = 1): Promise<unknown> =>
  eventually(() => proxy.stderr.split("reloaded (").length > times);

test("the log has each call under its own revision and classes", async (t) => {
  const [folder, log] = [scratch({ "a.yaml": denying("other") }), scratch()];
  const [proxy] = await start(t, [folder, "--audit", log]);
  const badge = answer(textResult("EMP-123456"));
  await proxy.call("a", {}, badge);
  writeFileSync(
    join(folder, "b.yaml"),
    spec(
      "egress",
      "rules: [{name: mask, redact: {classes: badge}}]\nclasses: {badge: {pattern: 'EMP-\\s*\\d{6}'}}",
    ),
  );
  await reloaded(proxy);
  const { result } = await proxy.call(
    "a",
    { of: "EMP-654321" },
    "!stderr EMP-",
    "!wait 50",
    "!stderr 765432",
    "!stderr end.",
    badge,
  );
  assert.equal(result.content[0].text, "[REDACTED-BADGE]");
  await eventually(() => proxy.stderr.includes("end."));
  await proxy.stop();
  const [before, after] = events(log);
  assert.notEqual(before.revision, after.revision);
  assert.ok(proxy.stderr.includes(`reloaded (revision: ${after.revision})`));
  assertLacks(
    [after.payload.input.arguments, after.payload.output, proxy.stderr],
    ["123456", "654321", "765432"],
  );
});

test("masked files, pseudonyms and stand-ins outlive a reload", async (t) => {
  const masking =
    "rules: [{name: mask, redact: {classes: email, pseudonym: true, restore: [{tools: {exact: send}, arg: to}]}}, {name: cards, redact: {classes: payment_card}}]";
  const [folder, server] = [scratch({ "a.yaml": spec("egress", masking) }), await scriptedServer(t, "stdio")];
  const proxy = new Peer(t, [BINARY, "proxy", folder, ...server.upstream], {
    GATEWRIGHT_PSEUDONYM_KEY: SECRET,
  });
  const text = async (name: string, args: Json, result = "done"): Promise<string> =>
    (await proxy.call(name, args, answer(textResult(result)))).result.content[0].text;
  const to = await text("find", {}, "kim@example.org");
  await text("read_file", { path: "/cards" }, "card 4111111111111111\n");
  const page = answer({ resources: [], nextCursor: "after kim@example.org" });
  const cursor = (await proxy.ask("resources/list", scripted({}, page))).result.nextCursor;

  writeFileSync(join(folder, "b.yaml"), denying("other"));
  await reloaded(proxy);
  assert.match(await text("write_file", { path: "/cards", content: "none" }), /would destroy them/);
  await text("send", { to });
  await proxy.ask("resources/list", { cursor });
  const [sent, listed] = server
    .received()
    .slice(-2)
    .map(({ message }) => message.params);
  assert.deepEqual([sent.arguments.to, listed.cursor], ["kim@example.org", "after kim@example.org"]);
});

test("a mounted ConfigMap and a list file are followed", async (t) => {
  const folder = scratch();
  const mount = (version: string, blocked: string): void => {
    mkdirSync(join(folder, version));
    writeFileSync(
      join(folder, version, "a.yaml"),
      spec("ingress", "rules: [{name: no, forbid: {arg: to, in: {list: blocked}}}]"),
    );
    writeFileSync(join(folder, version, "gatewright.yaml"), "lists: {blocked: {file: blocked.txt}}");
    writeFileSync(join(folder, version, "blocked.txt"), `${blocked}\n`);
    symlinkSync(version, join(folder, "..new"));
    renameSync(join(folder, "..new"), join(folder, "..data"));
  };
  mount("..1", "ana");
  for (const name of ["a.yaml", "gatewright.yaml", "blocked.txt"])
    symlinkSync(join("..data", name), join(folder, name));
  const [proxy] = await start(t, [folder]);
  const isDenied = async (): Promise<boolean> =>
    (await proxy.call("send", { to: "bo" })).result.isError === true;
  assert.equal(await isDenied(), false);
  mount("..2", "bo");
  await eventually(isDenied);
});

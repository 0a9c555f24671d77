// Several servers behind one endpoint.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: a servers file spells its variables so.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { existsSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createConnection, createServer } from "node:net";
import { basename, join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import {
  ListRootsRequestSchema,
  ResourceUpdatedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { connect, WAYS } from "./support/clients.js";
import {
  assertLacks,
  BINARY,
  ENVIRONMENT,
  events,
  eventually,
  gatewright,
  type Json,
  listeningProxy,
  npmProgram,
  ownServer,
  POLICY,
  pythonProgram,
  ROOT,
  Running,
  scratch,
} from "./support/project.js";
import { bearer, signIn } from "./support/tokens.js";
import { json, Peer, post, proxyPeer, request, scriptedServer, specs } from "./support/wire.js";

const entry = ([command, ...args]: string[], rest: Json = {}): Json => ({ command, args, ...rest });
const paged = (stall = "", rest: Json = {}): Json => entry([...ownServer("paged"), stall], rest);
const file = (mcpServers: Json): string[] => [
  "--servers",
  join(scratch({ "mcp.json": JSON.stringify({ mcpServers }) }), "mcp.json"),
];
const seen = async (proxy: Peer, server: string): Promise<Json> =>
  JSON.parse((await proxy.call(`${server}__env`)).result.content[0].text);
const OPEN = specs(["ingress", "rules: [{name: none, forbid: {arg: never, equals: 1}}]"]);

for (const way of WAYS) {
  test(`servers of both eras and transports, for a client of ${way.join(" by ")}`, async (t) => {
    const url = (command: string[]): Promise<string> => new Running(t, command).url();
    const [oldUrl, newUrl] = await Promise.all([
      url(ownServer("loopback")),
      url([...ownServer("modern"), "http"]),
    ]);
    const log = scratch();
    const { client, call, text, tools, changes, questions } = await connect(t, way, [
      POLICY,
      ...["--audit", log, "--list-timeout", "120"],
      ...file({
        old: entry(npmProgram("server-everything")),
        "Old Web": { type: "http", url: oldUrl },
        new: entry([...ownServer("modern"), "stdio"]),
        new_web: { url: newUrl },
        paged: paged(),
      }),
    ]);
    const names = await tools();
    assert.deepEqual(
      names.filter((name) => name.startsWith("paged")),
      ["paged__page1", "paged__page2", "paged__page3"],
    );
    assert.match(client.getInstructions() ?? "", /^# old\n.*`old__`/s);

    for (const [server, scheme] of [
      ["old", "old"],
      ["Old-Web", "old-web"],
    ]) {
      // The policy hides `get-env` by its exact name, so it sees the tool's own.
      assert.ok(names.includes(`${server}__echo`) && !names.includes(`${server}__get-env`));
      assert.equal((await call(`${server}__get-env`)).isError, true);
      assert.equal(await text(`${server}__echo`, { message: "kim@example.org" }), "Echo: [REDACTED-EMAIL]");
      const onprogress = (): void => cancel.abort("seen");
      const cancel = new AbortController();
      await assert.rejects(
        call(
          `${server}__trigger-long-running-operation`,
          { duration: 600, steps: 6000 },
          { signal: cancel.signal, onprogress },
        ),
        /seen/,
      );

      const prompt = `${server}__completable-prompt`;
      assert.ok((await client.listPrompts()).prompts.some(({ name }) => name === prompt));
      const argument = { name: "department", value: "Eng" };
      assert.deepEqual(
        (await client.complete({ ref: { type: "ref/prompt", name: prompt }, argument })).completion.values,
        ["Engineering"],
      );
      assert.match(
        JSON.stringify(
          await client.getPrompt({ name: `${server}__args-prompt`, arguments: { city: "Oslo" } }),
        ),
        /Oslo/,
      );

      const listed = (await client.listResources()).resources.find(({ uri }) =>
        uri.startsWith(`${scheme}+demo://`),
      );
      const linked = (await call(`${server}__get-resource-links`, { count: 1 })).content.at(-1);
      const template = (await client.listResourceTemplates()).resourceTemplates.find(({ uriTemplate }) =>
        uriTemplate.startsWith(`${scheme}+`),
      );
      for (const uri of [listed?.uri, linked.uri, template?.uriTemplate.replace(/\{.*\}/, "7")])
        assert.equal((await client.readResource({ uri })).contents[0].uri, uri);
    }
    // Both servers number their own requests alike.
    const sampled = await Promise.all(
      ["old", "Old-Web"].map((server) =>
        text(`${server}__trigger-sampling-request`, { prompt: `for ${server}` }),
      ),
    );
    assert.match(sampled[0], /sampled .*for old/);
    assert.match(sampled[1], /sampled .*for Old-Web/);

    for (const server of ["new", "new_web"]) {
      assert.equal(await text(`${server}__wipe_notes`), "wipe_notes cannot be undone.");
      assert.equal(await text(`${server}__page`, { limit: 500 }), "limit 50");
      assert.equal(await text(`${server}__confirm`), "state true");
      assert.deepEqual(questions.splice(0), ["Write to [REDACTED-EMAIL]?"]);
      const cancel = new AbortController();
      await assert.rejects(
        call(`${server}__slow`, {}, { signal: cancel.signal, onprogress: () => cancel.abort("seen") }),
        /seen/,
      );
      await eventually(async () => (await text(`${server}__cancellations`)) === "1");
      const before = changes();
      await call(`${server}__announce`);
      await eventually(() => changes() > before);
    }
    await assert.rejects(call("echo"), /no server's prefix/);
    const echoes = events(log).filter(({ tool }) => tool === "echo");
    assert.deepEqual(
      echoes.map(({ server }) => server),
      ["old", "Old-Web"],
    );
  });
}

for (const way of WAYS) {
  test(`a client of ${way.join(" by ")} approves its calls to servers of both eras`, async (t) => {
    const asking = specs(["ingress", "rules: [{name: ask, tools: {exact: page}, approve: {by: caller}}]"]);
    const servers = file({ old: paged(), new: entry([...ownServer("modern"), "stdio"]) });
    const state = ["--subject", "ana", "--state", join(scratch(), "state.db")];
    const { text, questions } = await connect(t, way, [
      asking,
      ...state,
      "--list-timeout",
      "120",
      ...servers,
    ]);
    assert.match(await text("old__page", { limit: 5 }), /"name":"page"/);
    assert.equal(await text("new__page", { limit: 5 }), "limit 5");
    assert.equal(questions.length, 2);
  });
}

test("a modern client hears of the resources that it listens to, also after their server has restarted", async (t) => {
  const servers = file({
    a: paged("", { env: { MODERN: "1" } }),
    b: paged("", { env: { MODERN: "1" } }),
    old: paged(),
  });
  const { client, call } = await connect(
    t,
    ["modern", "http"],
    [POLICY, "--list-timeout", "120", ...servers],
  );
  const updated: string[] = [];
  client.setNotificationHandler(
    "notifications/resources/updated",
    ({ params }) => void updated.push(params.uri),
  );
  const wanted = ["a+file:///1", "b+file:///2"];
  const { honoredFilter } = await client.listen({ resourceSubscriptions: [...wanted, "old+file:///3"] });
  assert.deepEqual(honoredFilter.resourceSubscriptions?.toSorted(), wanted);
  await eventually(() => updated.length === 2);
  await assert.rejects(call("b__exit"));
  await eventually(() => updated.length === 3);
  assert.deepEqual(updated.toSorted(), [...wanted, wanted[1]]);
});

test("roots, subscriptions, tasks and a Python server, with the first official client", async (t) => {
  const folder = realpathSync(scratch({ "note.txt": "Ask kim@example.org." }));
  const servers = file({
    demo: entry(npmProgram("server-everything")),
    files: entry(npmProgram("server-filesystem")),
    git: entry(pythonProgram("mcp-server-git")),
  });
  const client = new Client(
    { name: "test", version: "1" },
    { capabilities: { roots: { listChanged: true } } },
  );
  let [roots, updated] = [[scratch()], ""];
  client.setRequestHandler(ListRootsRequestSchema, () => ({
    roots: roots.map((root) => ({ uri: `file://${root}` })),
  }));
  client.setNotificationHandler(ResourceUpdatedNotificationSchema, ({ params }) => {
    updated = params.uri;
  });
  const args = ["proxy", POLICY, "--list-timeout", "50", ...servers];
  await client.connect(
    new StdioClientTransport({ command: BINARY, args, env: ENVIRONMENT, stderr: "ignore" }),
  );
  t.after(() => client.close());
  const call = (name: string, args: Json = {}): Promise<Json> => client.callTool({ name, arguments: args });
  assert.ok((await client.listTools()).tools.some(({ name }) => name === "git__git_status"));

  const read = async (): Promise<string> =>
    (await call("files__read_text_file", { path: join(folder, "note.txt") })).content[0].text;
  assert.match(await read(), /denied/i);
  roots = [folder];
  await client.sendRootsListChanged();
  await eventually(async () => (await read()) === "Ask [REDACTED-EMAIL].");

  const [{ uri }] = (await client.listResources()).resources;
  await client.subscribeResource({ uri });
  await call("demo__toggle-subscriber-updates");
  await eventually(() => updated === uri);

  const research = { name: "demo__simulate-research-query", arguments: { topic: "kim@example.org" } };
  let last: Json;
  for await (last of client.experimental.tasks.callToolStream(research, undefined, { task: {} }));
  assert.match(last.result.content[0].text, /REDACTED-EMAIL/);
  assert.match((await client.experimental.tasks.listTasks()).tasks[0].taskId, /^demo__/);
});

test("the official Python client, in both eras", async (t) => {
  const servers = file({
    old: entry(npmProgram("server-everything")),
    new: entry([...ownServer("modern"), "stdio"]),
  });
  const url = await listeningProxy(t, [POLICY, "--no-auth", "--list-timeout", "120", ...servers]).url();
  for (const [mode, expected] of [
    ["legacy", "2025-11-25"],
    ["auto", "2026-07-28"],
  ]) {
    const args = [join(ROOT, "tests/enforce/src/clients/surveying.py"), url, mode];
    const { revision, tools, texts, read } = JSON.parse(
      (await promisify(execFile)(pythonProgram("python")[0], args, { env: ENVIRONMENT })).stdout,
    );
    assert.deepEqual(
      [revision, tools.includes("new__page"), texts],
      [expected, true, ["Echo: [REDACTED-EMAIL]"]],
    );
    assert.match(read, /^old\+demo:/);
  }
});

test("an HTTP server that comes back without its sessions is greeted again", async (t) => {
  let server = new Running(t, ownServer("loopback"));
  let port = new URL(await server.url()).port;
  // One address for both of its lives.
  const relay = createServer((near) => {
    const far = createConnection(Number(port), "127.0.0.1");
    near.pipe(far).pipe(near);
    for (const end of [near, far]) end.on("error", () => [near.destroy(), far.destroy()]);
  }).unref();
  await once(relay.listen(0, "127.0.0.1"), "listening");
  const servers = file({ web: { url: `http://127.0.0.1:${(relay.address() as AddressInfo).port}/mcp` } });
  const { text, tools, changes } = await connect(t, WAYS[0], [OPEN, "--list-timeout", "120", ...servers]);
  assert.equal(await text("web__echo", { message: "a" }), "Echo: a");
  await server.stop();
  assert.deepEqual(await tools(), []);
  const before = changes();
  server = new Running(t, ownServer("loopback"));
  port = new URL(await server.url()).port;
  await eventually(() => changes() > before);
  assert.ok((await tools()).includes("web__echo"));
  assert.equal(await text("web__echo", { message: "b" }), "Echo: b");
});

test("the servers' processes end with their session, which frees its place", async (t) => {
  const servers = file({ a: paged(), b: paged() });
  const isGone = (pid: number): boolean => !existsSync(`/proc/${pid}`);
  const piped = proxyPeer(t, [OPEN, ...servers]);
  const pids = [(await seen(piped, "a")).pid, (await seen(piped, "b")).pid];
  piped.child.stdin.end();
  assert.deepEqual([await piped.exited, ...pids.map(isGone)], [0, true, true]);

  const url = await listeningProxy(t, [
    OPEN,
    "--no-auth",
    "--max-sessions",
    "1",
    "--list-timeout",
    "120",
    ...servers,
  ]).url();
  for (const protocolVersion of ["2025-03-26", "2025-03-26"]) {
    const opened = await post(url, request(0, "initialize", { protocolVersion }));
    const headers = { "mcp-session-id": opened.headers.get("mcp-session-id") ?? assert.fail() };
    const batch = ["a__x", "b__x"].map((name, id) => request(id, "tools/call", { name }));
    const own = (await json(post(url, batch, headers))).map(
      ({ result }: Json) => JSON.parse(result.content[0].text).pid,
    );
    assert.deepEqual(own.map(isGone), [false, false]);
    await fetch(url, { method: "DELETE", headers });
    await eventually(() => own.every(isGone));
  }
});

test("a server that is missing, silent or dead leaves the others working, and joins when it can", async (t) => {
  const stall = join(scratch({ stall: "" }), "stall");
  const servers = file({ good: paged(), silent: paged(stall), missing: { command: "/no/such/program" } });
  const { call, tools, changes, stderr } = await connect(t, WAYS[0], [
    OPEN,
    "--list-timeout",
    "2",
    ...servers,
  ]);
  const listed = async (): Promise<string> => `${(await tools()).filter((name) => name.endsWith("1"))}`;
  await eventually(async () => (await listed()) === "good__page1");
  await assert.rejects(
    call("missing__a"),
    /missing is not available, because cannot start \/no\/such\/program/,
  );
  assert.match(stderr(), /missing is not available/);

  const recovers = async (): Promise<void> => {
    const [waiting, before] = [call("silent__a"), changes()];
    await call("good__a");
    rmSync(stall);
    await waiting;
    await eventually(() => changes() > before);
    await eventually(async () => (await listed()) === "good__page1,silent__page1");
  };
  await recovers();
  writeFileSync(stall, "");
  assert.equal(await listed(), "good__page1");
  await recovers();

  await assert.rejects(call("good__exit"), /the server has exited/);
  await call("silent__a");
  await call("good__a");
});

test("a server that reads nothing cannot stop the calls to another", async (t) => {
  const [hello, ready] = [
    "read line",
    `echo '{"jsonrpc":"2.0","id":"gatewright-1","result":{"capabilities":{}}}'`,
  ];
  const proxy = proxyPeer(t, [
    OPEN,
    ...file({ good: paged(), deaf: entry(["sh", "-c", `${hello}; ${ready}; exec sleep 600`]) }),
  ]);
  const calls = [...Array(60).keys()].map(() => proxy.call("deaf__a", { text: "a".repeat(1 << 20) }));
  assert.equal((await seen(proxy, "good")).name, "env");
  assert.match((await calls[59]).error.message, /too many calls are waiting/);
});

test("each server has its own policies, while marks, limits and pseudonyms span them", async (t) => {
  const common = specs([
    "ingress",
    `rules:
  - {name: pace, tools: {exact: paced}, limit: {calls: 2, per: 1h}}
  - {name: no-posting, tools: {exact: post}, forbid: {marked: untrusted}, reason: You have read mail.}
  - {name: read, tools: {exact: read_mail}, mark: {name: untrusted, for: 1h}}`,
  ]);
  const own = join(
    scratch({
      "a.yaml":
        "version: 1\napp: b\nname: own\ndirection: ingress\ntiers: [{name: no, tools: {exact: drop}, allow: nobody}]",
    }),
    "a.yaml",
  );
  const servers = file({ mail: paged("", { specs: own }), chat: paged() });
  const proxy = proxyPeer(t, [
    common,
    "--subject",
    "ana",
    "--state",
    join(scratch(), "state.db"),
    ...servers,
  ]);
  const passed = [];
  for (const name of [
    "mail__drop",
    "chat__drop",
    "mail__paced",
    "chat__paced",
    "chat__paced",
    "chat__post",
    "mail__read_mail",
    "chat__post",
  ])
    passed.push(!(await proxy.call(name)).result.isError);
  assert.deepEqual(passed, [false, true, true, true, false, true, true, false]);

  const masking = specs([
    "egress",
    "rules: [{name: mask, redact: {classes: email, pseudonym: true, restore: [{tools: {exact: send}, arg: to}]}}]",
  ]);
  const sender = await scriptedServer(t, "http");
  const pair = file({
    crm: paged("", { env: { OWNER: "kim@example.org" } }),
    mail: { url: sender.upstream[1] },
  });
  const second = new Peer(t, [BINARY, "proxy", masking, ...pair], {
    GATEWRIGHT_PSEUDONYM_KEY: ENVIRONMENT.GATEWRIGHT_AUDIT_SECRET,
  });
  const to = (await seen(second, "crm")).env.OWNER;
  assert.match(to, /^\[EMAIL-/);
  await second.call("mail__send", { to });
  assert.deepEqual(sender.received().at(-1)?.message.params, {
    name: "send",
    arguments: { to: "kim@example.org" },
  });
});

test("a server gets its own headers and the claims that its entry names", async (t) => {
  const [first, second] = [await scriptedServer(t, "http"), await scriptedServer(t, "http")];
  const headers = {
    Authorization: "Bearer own",
    "X-User": "${claim:sub}",
    "X-Groups": "${claim:realm.roles:-}",
  };
  const servers = file({
    first: { url: first.upstream[1], headers },
    second: { url: second.upstream[1] },
    local: paged("", { env: { TENANT: "t-${claim:tenant}" } }),
  });
  const url = await listeningProxy(t, [OPEN, ...signIn(), ...servers]).url();
  const call = (name: string, claims: Json): Promise<Json> => {
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientCapabilities": {},
    };
    const mirrored = { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": name };
    return json(
      post(url, request(1, "tools/call", { name, _meta }), {
        ...mirrored,
        ...bearer(claims),
        "x-user": "root",
      }),
    );
  };
  const calls = ({ received }: typeof first): Json[] =>
    received()
      .filter(({ message }) => message.method === "tools/call")
      .map(({ headers }) => headers);
  for (const claims of [{ realm: { roles: ["hr", "ops"] } }, { sub: "bo" }, { realm: { roles: ["hr"] } }])
    await call("first__a", claims);
  await call("second__a", {});
  assert.deepEqual(
    [...calls(first), ...calls(second)].map((own) => [
      own.authorization,
      own["x-user"],
      own["x-groups"],
      own["mcp-name"],
    ]),
    [
      ["Bearer own", "ana", "hr,ops", "a"],
      ["Bearer own", "bo", "", "a"],
      ["Bearer own", "ana", "hr", "a"],
      [undefined, undefined, undefined, "a"],
    ],
  );
  // One caller's tokens may differ, and no call may go out under another token's claims.
  const tenants = [...Array(12).keys()].map((n) => `n${n}`);
  const answers = await Promise.all(tenants.map((tenant) => call("local__a", { tenant })));
  const served = answers.flatMap(({ result }, n) =>
    result ? [[JSON.parse(result.content[0].text).env.TENANT, `t-n${n}`]] : [],
  );
  assert.ok(served.length > 0);
  for (const [given, own] of served) assert.equal(given, own);
  assert.match((await call("local__a", { tenant: "eu" })).result.content[0].text, /"TENANT":"t-eu"/);
  for (const tenant of [undefined, "eu\nus"])
    assert.match((await call("local__a", { tenant })).error.message, /needs the caller's claim "tenant"/);
});

test("files as clients save them", async (t) => {
  const [node, script] = ownServer("paged").map((word) => JSON.stringify(word));
  const text = `\ufeff{
  // Added by the editor
  "inputs": [{"id": "api-key", "type": "promptString"}, {"id": "region", "default": "eu"}],
  "servers": {
    "code": {
      "type": "stdio", "command": ${node}, "gallery": true, "envFile": "\${workspaceFolder}/.env",
      "args": [${script}, "", "\${workspaceFolderBasename}", "\${input:region}", "Key:\${KEY}", 8080, "\${1}",],
      "env": {"KEY": "\${input:api-key}", "PORT": 80, "INHERITED": null, "MODE": "\${MODE:-fast}", "OWN": "\${env:FIRST_SECRET}"},
    },
    /* as Cursor allows */ "one line": {"command": ${JSON.stringify(ownServer("paged").join(" "))}, "autoApprove": [], "disabledTools": []},
    "off": {"command": "\${UNSET}", "disabled": true},
    "legacy": {"type": "sse", "url": "http://127.0.0.1:1/sse"},
    "gatewright": {"command": "gatewright", "args": ["proxy", "specs", "--servers", ".vscode/mcp.json"]},
  },
}`.replaceAll("\n", "\r\n");
  const project = realpathSync(
    scratch({ ".vscode/mcp.json": text, ".env": '\ufeff# keys\r\nexport FROM_FILE="a b"\r\n' }),
  );
  const command = [BINARY, "proxy", OPEN, "--servers", join(project, ".vscode/mcp.json")];
  const proxy = new Peer(t, command, {
    GATEWRIGHT_INPUT_API_KEY: "k1",
    FIRST_SECRET: "s1",
    INHERITED: "yes",
  });
  const [code, other] = [await seen(proxy, "code"), await seen(proxy, "one-line")];
  assert.deepEqual(
    [code.cwd, ...code.argv],
    [project, basename(project), "eu", "Key:${KEY}", "8080", "${1}"],
  );
  const { KEY, PORT, INHERITED, MODE, OWN, FROM_FILE } = code.env;
  assert.deepEqual(
    [KEY, PORT, INHERITED, MODE, OWN, FROM_FILE],
    ["k1", "80", undefined, "fast", "s1", "a b"],
  );
  assert.equal(other.env.INHERITED, "yes");
  assertLacks(Object.values(other.env), ['"k1"', '"s1"', ENVIRONMENT.GATEWRIGHT_AUDIT_SECRET]);
  assert.match(proxy.stderr, /mcp.json:12:24: `legacy` is left out/);
  for (const name of ["off", "gatewright"])
    assert.match((await proxy.call(`${name}__a`)).error.message, /no server's prefix/);
});

test("Claude Code's own file gives the user's servers and this project's", async (t) => {
  const own = (MARK: string): Json => paged("", { env: { MARK }, "//": "a comment" });
  const projects = {
    [process.cwd()]: { mcpServers: { both: own("project") }, disabledMcpServers: ["off"] },
    "/elsewhere": { mcpServers: { foreign: own("foreign") } },
  };
  const mcpServers = { _note: "a comment", user: own("user"), both: own("user"), off: own("off") };
  const folder = scratch({ ".claude.json": JSON.stringify({ mcpServers, projects }) });
  const proxy = proxyPeer(t, [OPEN, "--list-timeout", "120", "--servers", join(folder, ".claude.json")]);
  assert.deepEqual(
    (await proxy.ask("tools/list")).result.tools.map(({ name }: Json) => name),
    ["user__page1", "both__page1"],
  );
  const { env, cwd } = await seen(proxy, "both");
  assert.deepEqual([env.MARK, cwd, proxy.stderr.includes("warning")], ["project", process.cwd(), false]);
});

test("a mistake in the file is named with its place, and without its secrets", () => {
  const a = (rest: string): string => `{"mcpServers": {\n"a": {"env": {"K": "hunter2"}, ${rest}}}}`;
  const narrowed = specs(["ingress", "tiers: [{name: no, tools: {server: a, exact: drop}, allow: nobody}]"]);
  for (const [text, expected, policies = [OPEN]] of [
    ['{"mcpServers": {"a": {"command": "hunter2', /f:1:34: it is not JSON/],
    ["", /has no server to use/],
    ['{"mcpServers": []}', /f:1:2: `mcpServers` must be an object/],
    [a('"args": []'), /f:2:1: `a` needs either `command` or `url`/],
    [a('"command": "x", "args": "y"'), /f:2:48: `args` must be a list/],
    [a('"command": "${NOT_SET}"'), /f:2:43: NOT_SET is not set/],
    [a('"command": "${input:my-key}"'), /GATEWRIGHT_INPUT_MY_KEY is not set/],
    [a('"command": "x", "args": ["${claim:sub}"]'), /a claim can stand only in/],
    [a('"command": "x", "policies": ["p"]'), /there is no key `policies`/],
    [a('"command": "x", "disabledTools": ["drop"]'), /does not apply `disabledTools`/],
    [a('"command": "x", "specs": "p", "specs": "q"'), /`specs` stands here twice/],
    [a('"url": "ftp://hunter2@a"'), /f:2:32: .*must start with http/],
    [a('"url": "http://a", "headers": {"X": "hunter2\\nY: z"}'), /the header "X" has a character/],
    [a('"command": "x"}, "A": {"command": "y"'), /its prefix cannot be told from a/],
    [a('"command": "x"'), /a has no policy/, []],
    [a('"command": "x"'), /picks tools by `server`/, [narrowed]],
    [`{"mcpServers": ${"[".repeat(100_000)}`, /it is not JSON/],
  ] as [string, RegExp, string[]?][]) {
    const ran = gatewright(["proxy", ...policies, "--servers", join(scratch({ f: text }), "f")]);
    assert.match(ran.text, expected);
    assert.equal(ran.status, 2);
    assertLacks(ran.text, ["hunter2"]);
  }
});

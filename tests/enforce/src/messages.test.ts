// What passes the proxy, and in what form.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertLacks,
  events,
  eventually,
  filesIn,
  type Json,
  listeningProxy,
  POLICY,
  RECIPE,
  scratch,
} from "./support/project.js";
import {
  answer,
  json,
  notification,
  post,
  request,
  scripted,
  scriptedServer,
  start,
  textResult,
} from "./support/wire.js";

const MAIL = "kim@example.org";
const MASKED = "[REDACTED-EMAIL]";
const masked = (value: Json): Json => JSON.parse(JSON.stringify(value).replaceAll(MAIL, MASKED));

for (const transport of ["stdio", "http"] as const) {
  test(`every channel is redacted and keeps its shape, over ${transport}`, async (t) => {
    const [proxy] = await start(t, [POLICY], transport);
    const text = { type: "text", text: MAIL };
    const results: [string, Json, Json][] = [
      ["tools/call", { name: "a" }, textResult(`${MAIL} `.repeat(500))],
      ["tools/call", { name: "a" }, { content: [], structuredContent: { rows: [{ mail: MAIL }] } }],
      [
        "tools/call",
        { name: "a" },
        { content: [text, { type: "resource", resource: { uri: "a:b", text: MAIL } }] },
      ],
      [
        "tools/call",
        { name: "a" },
        { content: [{ type: "resource_link", uri: "a:b", name: MAIL }], isError: true },
      ],
      ["tools/call", { name: "a" }, { content: MAIL, name: MAIL, text: MAIL, _: MAIL, _meta: { [MAIL]: 1 } }],
      ["tools/call", { name: "a" }, { toolResult: { to: MAIL } }],
      ["tools/call", { name: "a" }, { task: { taskId: "t1", statusMessage: MAIL } }],
      ["tasks/get", { taskId: "t1" }, { taskId: "t1", statusMessage: MAIL, result: textResult(MAIL) }],
      ["tasks/result", { taskId: "t1" }, textResult(MAIL)],
      ["tasks/list", {}, { tasks: [{ taskId: "t1", statusMessage: MAIL }] }],
      [
        "resources/read",
        { uri: "a:b" },
        {
          contents: [
            { uri: "a:b", text: MAIL },
            { uri: "a:c", blob: "AA+/" },
          ],
        },
      ],
      ["resources/list", {}, { resources: [{ uri: "a:b", name: MAIL }] }],
      ["prompts/get", { name: "a" }, { description: MAIL, messages: [{ role: "user", content: text }] }],
      [
        "completion/complete",
        { ref: { type: "ref/resource", uri: "a:{b}" }, argument: { name: "b", value: "" } },
        { completion: { values: [MAIL] } },
      ],
      ["initialize", {}, { protocolVersion: "2025-06-18", instructions: `Ask ${MAIL}.` }],
    ];
    for (const [method, params, result] of results) {
      assert.deepEqual((await proxy.ask(method, scripted(params, answer(result)))).result, masked(result));
    }
    const error = { code: -32000, message: MAIL, data: { name: MAIL } };
    const notices = [
      notification("notifications/progress", {
        progressToken: "p",
        progress: 4111111111111111,
        message: MAIL,
      }),
      notification("notifications/message", { level: "info", logger: MAIL, data: { name: MAIL } }),
      notification("notifications/tasks", { taskId: "t1", result: textResult(MAIL) }),
      notification("notifications/resources/updated", { uri: "a:b", title: MAIL }),
    ];
    const unknown = notification("notifications/unheard-of", { text: "unclassified" });
    const steps = [...notices, unknown, { jsonrpc: "2.0", id: "$ID", error, extra: MAIL }];
    const failed = await proxy.ask(
      "tools/call",
      scripted({ name: "a", _meta: { progressToken: "p" } }, ...steps),
    );
    assert.deepEqual(failed.error, masked(error));
    assert.deepEqual(
      proxy.lines.slice(-5, -1).map((line) => JSON.parse(line)),
      masked(notices),
    );
    assertLacks(proxy.lines, [MAIL, "unclassified"]);
  });

  test(`a cancelled call's late answer is not taken for the next call's, over ${transport}`, async (t) => {
    const log = scratch();
    const [proxy, server] = await start(t, [POLICY, "--audit", log], transport);
    proxy.send(
      request(1, "tools/call", scripted({ name: "badge" }, "!wait 300", answer(textResult("EMP-123456")))),
    );
    await eventually(() => server.received().length);
    proxy.send(notification("notifications/cancelled", { requestId: 1 }));
    await proxy.exchange(
      1,
      request(1, "tools/call", scripted({ name: "other" }, "!wait 600", answer(textResult("own")))),
    );
    await eventually(() => proxy.lines.some((line) => line.includes("own")));
    assertLacks(proxy.lines, ["EMP-1"]);
    assert.equal(events(log).length, 2);
  });
}

test("what the policy leaves alone keeps its fields and digits", async (t) => {
  const [proxy, server] = await start(t);
  const result = `{"content":[{"type":"text","text":"${MAIL}","later":1.10}],"big":123456789012345678901234567890123}`;
  const params = scripted(
    { name: "page", arguments: { limit: 99, pin: 1, keep: [1] }, later: true },
    `{"jsonrpc":"2.0","id":"$ID","result":${result}}`,
  );
  await proxy.exchange("a", request("a", "tools/call", params));
  assert.equal(proxy.lines[0], `{"jsonrpc":"2.0","id":"a","result":${result.replace(MAIL, MASKED)}}`);
  assert.deepEqual(server.received()[0].message.params, { ...params, arguments: { limit: 50, keep: [1] } });
  proxy.send('{"jsonrpc":"2.0","id":9007199254740993,"method":"ping"}');
  assert.match(await eventually(() => proxy.lines[1]), /"id":9007199254740993,/);
});

test("a tool is hidden only if every call to it is denied", async (t) => {
  const names = ["find_note", "wipe_notes", "refund", "get-env", "payroll"];
  const schema = { type: "object", properties: { n: { maximum: 4111111111111111 } } };
  const list = {
    tools: names.map((name) => ({ name, inputSchema: schema })),
    nextCursor: "2",
    ttlMs: 5,
    cacheScope: "public",
  };
  for (const [groups, hidden] of [
    ["sales", ["wipe_notes", "get-env", "payroll"]],
    ["hr,admins", ["wipe_notes"]],
  ] as [string, string[]][]) {
    const [proxy] = await start(t, [POLICY, "--groups", groups]);
    const { result } = await proxy.ask("tools/list", scripted({}, answer(list)));
    assert.deepEqual(result, {
      ...list,
      tools: list.tools.filter(({ name }) => !hidden.includes(name)),
      cacheScope: "private",
    });
    for (const name of names) {
      assert.equal(
        (await proxy.call(name, { cents: 400 })).result.isError === true,
        hidden.includes(name),
        name,
      );
    }
    const denial = { ...textResult("The rule small-refunds denies this call."), isError: true };
    assert.deepEqual((await proxy.call("refund", { cents: 901 })).result, denial);
  }
});

test("a task's result meets the rules of the tool that started it", async (t) => {
  const [proxy] = await start(t);
  for (const [tool, taskId, expected] of [
    ["badge", "t1", "[REDACTED-BADGE]"],
    ["other", "t2", "EMP-123456"],
  ]) {
    await proxy.call(tool, {}, answer({ resultType: "task", taskId }));
    const { result } = await proxy.ask(
      "tasks/get",
      scripted({ taskId }, answer({ result: textResult("EMP-123456") })),
    );
    assert.deepEqual(result, { result: textResult(expected) });
  }
  const unknown = await proxy.ask(
    "tasks/result",
    scripted({ taskId: "t3" }, answer(textResult("EMP-123456"))),
  );
  assertLacks(unknown, ["EMP-1"]);
});

test("the recipe keeps only text, also in prompts and resources", async (t) => {
  const [proxy] = await start(t, [RECIPE]);
  const [text, image] = [
    { type: "text", text: "hello" },
    { type: "image", data: "AA+/", mimeType: "image/png" },
  ];
  const messages = [image, text].map((content) => ({ role: "user", content }));
  const contents = [
    { uri: "a:b", blob: "AA+/" },
    { uri: "a:c", text: "hello" },
  ];
  assert.deepEqual(
    (await proxy.call("a", {}, answer({ content: [image, text], structuredContent: {} }))).result,
    { content: [text] },
  );
  assert.deepEqual((await proxy.ask("prompts/get", scripted({ name: "a" }, answer({ messages })))).result, {
    messages: [messages[1]],
  });
  assert.deepEqual(
    (await proxy.ask("resources/read", scripted({ uri: "a:" }, answer({ contents })))).result,
    { contents: [contents[1]] },
  );
});

test("a request that is denied, or could be read in two ways, never reaches the server", async (t) => {
  const [proxy, server] = await start(t);
  const call = (rest: string): string => `{"jsonrpc":"2.0","id":1,"method":"tools/call",${rest}}`;
  const cases: [Json, Json, number][] = [
    [1, call('"params":{"name":"wipe","name":"a"}'), -32600],
    [1, call('"params":{"name":"refund","arguments":{"cents":9999,"\\u0063ents":1}}'), -32600],
    [1, call('"params":{"name":"a","Name":"wipe"}'), -32600],
    [1, call('"params":{"name":"a"},"paramſ":{"name":"wipe"}'), -32600],
    [1, call('"params":["wipe"]'), -32600],
    [1, call('"params":{"name":["wipe"]}'), -32602],
    [1, call('"params":{"name":"a","arguments":"{}"}'), -32602],
    [1, request(1, "Tools/Call", { name: "wipe" }), -32601],
    [null, [request(1, "tools/call", { name: "wipe" })], -32600],
    [null, "{not json", -32700],
    [1, request(1, "resources/read", { uri: "file:///vault/key" }), 403],
    [1, request(1, "resources/subscribe", { uri: "file:///vault/key" }), 403],
    [1, request(1, "prompts/get", { name: "a", arguments: { topic: "vault" } }), 403],
  ];
  for (const [id, message, code] of cases) {
    assert.equal((await proxy.exchange(id, message)).error?.code, code, JSON.stringify(message));
  }
  proxy.send(notification("tools/call", { name: "wipe" }));
  // A reader that ends lines at a carriage return must not find a second message in this one.
  await proxy.exchange(
    2,
    `{"jsonrpc":"2.0","id":2,"method":"ping","params":{"a":\r${JSON.stringify(request(3, "tools/call", { name: "wipe" }))}\r}}`,
  );
  assert.deepEqual(
    server.received().map(({ message }) => message.method),
    ["ping"],
  );
});

test("the log has one redacted event for each call, whoever calls", async (t) => {
  const log = scratch();
  const [proxy] = await start(t, [POLICY, "--audit", log, "--subject", "ana", "--groups", "pii-full,hr"]);
  const record = JSON.stringify({ mail: MAIL, salary: 91234.5, badge: "EMP-123456" });
  assert.deepEqual(
    (await proxy.call("staff", { who: MAIL }, answer(textResult(record)))).result,
    textResult(record),
  );
  assertLacks(await proxy.call("send", { to: MAIL, ssn: "123-45-6789" }), [MAIL]);
  await proxy.call("page", { limit: 99, note: "plain words" });
  await proxy.call(MAIL, {}, { jsonrpc: "2.0", id: "$ID", error: { code: 1, message: MAIL } });
  await proxy.exchange(null, `{"to":"${MAIL}`);
  await proxy.ask("ping");
  assert.equal(await proxy.stop(), 0);
  const logged = events(log);
  assert.deepEqual(
    logged.map(({ identity, tool, outcome, rules, sensitivity }) => [
      identity,
      tool,
      outcome,
      rules,
      sensitivity,
    ]),
    [
      ["ana", "staff", "allowed", [], "low"],
      ["ana", "send", "denied", ["desk/requests:internal-mail"], "low"],
      ["ana", "page", "allowed", ["desk/requests:small-pages"], "high"],
      ["ana", MASKED, "error", [], "high"],
      ["ana", null, "refused", [], "high"],
    ],
  );
  assert.match(`${logged[0].time} ${logged[0].revision}`, /^\d{4}-\d\d-\d\dT[\d:.]+Z [0-9a-f]{16}$/);
  assert.deepEqual(logged[2].payload.input.arguments, { limit: 99, note: "plain words" });
  assertLacks([logged, filesIn(log)], [MAIL, "123-45-6789", "91234.5", "EMP-123456"]);
  assertLacks(filesIn(log), ["plain words"]);
});

test("a reason that repeats an argument is redacted", async (t) => {
  const [proxy] = await start(t);
  assert.equal((await proxy.call("assign", { owner: MAIL })).result.content[0].text, `${MASKED} is unknown.`);
});

test("the server gets no secret, and its standard error is redacted", async (t) => {
  const [proxy] = await start(t, [POLICY, "--audit", scratch()]);
  const { result } = await proxy.call("a", {}, `!stderr ${MAIL}`, "!environment");
  assert.equal(result.content[0].text, "PATH");
  await eventually(() => proxy.stderr.includes(MASKED));
  assertLacks(proxy.stderr, [MAIL]);
});

test("piped requests are all answered before the proxy exits", async (t) => {
  const [proxy] = await start(t);
  const replies = [...Array(1000).keys()].map(() => proxy.call("a"));
  proxy.child.stdin.end();
  assert.ok((await Promise.all(replies)).every((reply) => reply.result.content[0].text === "done"));
  assert.equal(await proxy.exited, 0);
});

test("only the protocol's own numbers, and real media, are left unread", async (t) => {
  const [proxy] = await start(t);
  const { result } = await proxy.call("a", {}, answer({ content: [], total: 4111111111111111 }));
  assert.equal(result.total, "[REDACTED-CARD]");
  const data = "AAAA/4111111111111111/AA";
  const messages = ["image", "text"].map((type) => ({ role: "user", content: { type, data } }));
  await proxy.call("a", {}, request("s1", "sampling/createMessage", { messages }), answer({}));
  const sampled = JSON.parse(proxy.lines[1]).params.messages.map(({ content }: Json) => content.data);
  assert.deepEqual(sampled, [data, "AAAA/[REDACTED-CARD]/AA"]);
});

test("rules on results withhold a tool's output, and leave the protocol working", async (t) => {
  const spec = `{version: 1, app: a, name: b, direction: egress,
    tiers: [{name: hr, tools: {exact: staff}, allow: {groups: [hr]}}],
    rules: [{name: public, require: {result: public, equals: true}, reason: Not public.}]}`;
  const [proxy] = await start(t, [scratch({ "b.yaml": spec })]);
  for (const method of ["initialize", "ping"]) {
    assert.deepEqual((await proxy.ask(method, scripted({}, answer({})))).result, {});
  }
  const changed = notification("notifications/tools/list_changed", {});
  const log = notification("notifications/message", { data: "salaries" });
  const staff = await proxy.call(
    "staff",
    {},
    changed,
    log,
    answer(textResult('{"public":true,"of":"salaries"}')),
  );
  assert.equal(staff.result.isError, true);
  assert.deepEqual(JSON.parse(proxy.lines[2]), changed);
  assertLacks(proxy.lines, ["salaries"]);
  const read = async (result: Json): Promise<Json> => (await proxy.call("a", {}, answer(result))).result;
  assert.deepEqual(await read({ structuredContent: { public: false } }), {
    ...textResult("Not public."),
    isError: true,
  });
  assert.deepEqual(await read(textResult('{"public":true}')), textResult('{"public":true}'));
});

test("revision 2025-03-26 has its batches, in both directions", async (t) => {
  const [proxy, server] = await start(t);
  await proxy.ask("initialize", scripted({}, answer({ protocolVersion: "2025-03-26" })));
  const call = (id: number, name: string, step: Json): Json =>
    request(id, "tools/call", scripted({ name }, step));
  proxy.send([
    call(1, "a", answer(textResult(MAIL))),
    notification("notifications/initialized", {}),
    call(2, "wipe", answer({})),
    call(3, "a", [answer(textResult(MAIL))]),
  ]);
  const answers = JSON.parse(await eventually(() => proxy.lines[1]));
  assert.deepEqual(
    answers.toSorted((a: Json, b: Json) => a.id - b.id).map(({ result }: Json) => result.content[0].text),
    [MASKED, "wipe cannot be undone.", MASKED],
  );
  assert.deepEqual(
    server.received().map(({ message }) => message.id),
    [1000, 1, undefined, 3],
  );
});

test("a batch works over HTTP too", async (t) => {
  const server = await scriptedServer(t, "stdio");
  const url = await listeningProxy(t, [POLICY, "--no-auth", ...server.upstream]).url();
  const agreed = answer({ protocolVersion: "2025-03-26" });
  const opened = await post(url, request(0, "initialize", scripted({}, agreed)));
  const headers = { "mcp-session-id": opened.headers.get("mcp-session-id") };
  assert.equal((await post(url, [notification("notifications/initialized", {})], headers)).status, 202);
  const batch = [1, 2].map((id) =>
    request(id, "tools/call", scripted({ name: "a" }, answer(textResult(MAIL)))),
  );
  assert.deepEqual(
    await json(post(url, batch, headers)),
    [1, 2].map((id) => ({ jsonrpc: "2.0", id, result: textResult(MASKED) })),
  );
});

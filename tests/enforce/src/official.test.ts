// The official client against the official servers.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { CreateMessageRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import {
  assertLacks,
  events,
  filesIn,
  type Json,
  listeningProxy,
  npmProgram,
  ownServer,
  POLICY,
  RECIPE,
  type Scope,
  scratch,
} from "./support/project.js";
import { entrance, ROUTES, type Transport, upstream } from "./support/routes.js";

async function connect(scope: Scope, transport: Transport, args: string[]): Promise<Client> {
  const way = await entrance(scope, transport, args);
  const client = new Client({ name: "test", version: "1" }, { capabilities: { sampling: {} } });
  await client.connect(
    way instanceof URL ? new StreamableHTTPClientTransport(way) : new StdioClientTransport(way),
  );
  scope.after(() => client.close());
  return client;
}

for (const [front, back] of ROUTES) {
  test(`server-everything, by ${front} to the proxy and ${back} to the server`, async (t) => {
    const server = await upstream(
      t,
      back,
      back === "http" ? ownServer("loopback") : npmProgram("server-everything"),
    );
    const client = await connect(t, front, [POLICY, ...server]);
    const call = (name: string, args: Json, options: Json = {}): Promise<Json> =>
      client.callTool({ name, arguments: args }, undefined, options);

    const names = (await client.listTools()).tools.map((tool) => tool.name);
    assert.ok(names.includes("echo") && !names.includes("get-env"));
    assert.equal((await call("get-env", {})).isError, true);

    const numbers = [...Array(40).keys()];
    const echoes = await Promise.all(numbers.map((n) => call("echo", { message: `${n} kim@example.org` })));
    assert.deepEqual(
      echoes.map((echo) => echo.content[0].text),
      numbers.map((n) => `Echo: ${n} [REDACTED-EMAIL]`),
    );
    assert.ok((await call("get-tiny-image", {})).content.some((block: Json) => block.type === "image"));
    assert.equal(
      typeof (await call("get-structured-content", { location: "Chicago" })).structuredContent.humidity,
      "number",
    );

    // This one cannot finish, so its progress is streamed, not held back until the result.
    const cancel = new AbortController();
    const long = { duration: 600, steps: 6000 };
    await assert.rejects(
      call("trigger-long-running-operation", long, {
        signal: cancel.signal,
        onprogress: () => cancel.abort("seen"),
      }),
      /seen/,
    );

    let asked = "";
    client.setRequestHandler(CreateMessageRequestSchema, ({ params }) => {
      asked = JSON.stringify(params);
      return { model: "none", role: "assistant", content: { type: "text", text: "sampled" } };
    });
    assert.match(
      (await call("trigger-sampling-request", { prompt: "kim@example.org" })).content[0].text,
      /sampled/,
    );
    assert.match(asked, /REDACTED-EMAIL/);

    const prompt: Json = await client.getPrompt({
      name: "args-prompt",
      arguments: { city: "kim@example.org" },
    });
    assert.deepEqual(prompt.messages, [
      { role: "user", content: { type: "text", text: "What's weather in [REDACTED-EMAIL]?" } },
    ]);
    const [{ uri }] = (await client.listResources()).resources;
    assert.equal((await client.readResource({ uri })).contents[0].uri, uri);

    if (back === "stdio" && front === "http") {
      const research = { name: "simulate-research-query", arguments: { topic: "kim@example.org" } };
      let last: Json;
      for await (last of client.experimental.tasks.callToolStream(research, undefined, { task: {} }));
      assert.match(last.result.content[0].text, /REDACTED-EMAIL/);
      assertLacks(last, ["kim@"]);
    }
  });
}

const IDENTIFIERS = [...Array(500).keys()].flatMap((n) => [
  `${731000000 + n}`,
  `KX${480000 + n}`,
  `${4929000000000000 + n}`,
  `person${n}@example.org`,
]);

for (const [front, back] of ROUTES) {
  test(`a file of identifiers reaches neither client nor log, by ${front} and ${back}`, async (t) => {
    const [files, log] = [scratch({ "people.txt": IDENTIFIERS.join("\n") }), scratch()];
    const plain =
      "version: 1\napp: files\nname: plain\ndirection: ingress\nrules: [{name: none, forbid: {arg: never, present: true}}]\n";
    const specs = scratch({ "plain.yaml": `${plain}sensitivity: {low: {exact: read_file}}` });
    let server = ["--", ...npmProgram("server-filesystem"), files];
    // It has no HTTP transport of its own, so a proxy that changes nothing lends it one.
    if (back === "http")
      server = ["--upstream", await listeningProxy(t, [specs, "--no-auth", ...server]).url()];
    const client = await connect(t, front, [RECIPE, specs, "--audit", log, ...server]);
    await client.listTools();
    const read = (name: string, file: string): Promise<Json> =>
      client.callTool({ name, arguments: { path: join(files, file) } });
    const results = [
      await read("read_text_file", "people.txt"),
      await read("read_file", "people.txt"),
      await read("read_file", IDENTIFIERS[3]),
      await read("read_media_file", "people.txt"),
    ];
    assert.equal(results[0].content[0].text, IDENTIFIERS.map(() => "[REDACTED]").join("\n"));
    assert.equal(results[2].isError, true);
    assert.deepEqual(results[3], { content: [] });
    const logged = events(log);
    assert.deepEqual(
      logged.map((event) => `${event.sensitivity} ${event.outcome}`),
      ["high allowed", "low allowed", "low error", "high allowed"],
    );
    assertLacks(
      [results, logged.map((event) => event.payload), filesIn(log).replace(/"[0-9a-f]{32,}"/g, "")],
      IDENTIFIERS,
    );
  });
}

test("redacted structured content passes the client's schema check", async (t) => {
  const files = scratch({ "a.txt": "kim@example.org" });
  const client = await connect(t, "stdio", [POLICY, "--", ...npmProgram("server-filesystem"), files]);
  await client.listTools();
  const result = await client.callTool({ name: "read_text_file", arguments: { path: join(files, "a.txt") } });
  assert.deepEqual(result.structuredContent, { content: "[REDACTED-EMAIL]" });
});

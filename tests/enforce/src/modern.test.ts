// The official client and server of revision 2026-07-28.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Client, StreamableHTTPClientTransport, type Transport } from "@modelcontextprotocol/client";
import { StdioClientTransport, type StdioServerParameters } from "@modelcontextprotocol/client/stdio";
import { eventually, type Json, npmProgram, ownServer, POLICY } from "./support/project.js";
import { entrance, ROUTES, upstream } from "./support/routes.js";

const transport = (way: URL | StdioServerParameters): Transport =>
  way instanceof URL ? new StreamableHTTPClientTransport(way) : new StdioClientTransport(way);

for (const [front, back] of ROUTES) {
  test(`by ${front} to the proxy and ${back} to the server`, async (t) => {
    const way = await entrance(t, front, [
      POLICY,
      ...(await upstream(t, back, [...ownServer("modern"), back])),
    ]);
    const client = new Client(
      { name: "test", version: "1" },
      { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: { pin: "2026-07-28" } } },
    );
    const questions: string[] = [];
    client.setRequestHandler("elicitation/create", ({ params }) => {
      questions.push(params.message);
      return { action: "accept", content: {} };
    });
    await client.connect(transport(way));
    t.after(() => client.close());
    const call = (name: string, args: Json = {}, options: Json = {}): Promise<Json> =>
      client.callTool({ name, arguments: args }, options);
    const text = async (name: string, args: Json = {}): Promise<string> =>
      (await call(name, args)).content[0].text;

    const { tools } = await client.listTools();
    assert.ok(!tools.some((tool) => tool.name === "wipe_notes"));
    assert.equal(await text("wipe_notes"), "wipe_notes cannot be undone.");
    assert.deepEqual((await call("customer")).structuredContent, {
      mail: "[REDACTED-EMAIL]",
      card: "[REDACTED-CARD]",
    });
    // Over HTTP the server rejects a call whose mirrored header was not rewritten too.
    assert.equal(await text("page", { limit: 500 }), "limit 50");

    assert.equal(await text("confirm"), "state true");
    assert.deepEqual(questions, ["Write to [REDACTED-EMAIL]?"]);

    const cancel = new AbortController();
    const onprogress = ({ message }: Json): void => cancel.abort(message);
    await assert.rejects(call("slow", {}, { signal: cancel.signal, onprogress }), /at \[REDACTED-EMAIL\]/);
    await eventually(async () => (await text("cancellations")) === "1");

    let changes = 0;
    client.setNotificationHandler("notifications/tools/list_changed", () => void changes++);
    const subscription = await client.listen({ toolsListChanged: true });
    await call("announce");
    await eventually(() => changes === 1);
    await subscription.close();
  });
}

for (const [front, back] of ROUTES) {
  test(`a new client falls back to an older server, by ${front} and ${back}`, async (t) => {
    const server = back === "http" ? ownServer("loopback") : npmProgram("server-everything");
    const way = await entrance(t, front, [POLICY, ...(await upstream(t, back, server))]);
    const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: "auto" } });
    await client.connect(transport(way));
    t.after(() => client.close());
    const { content } = await client.callTool({ name: "echo", arguments: { message: "kim@example.org" } });
    assert.deepEqual(content, [{ type: "text", text: "Echo: [REDACTED-EMAIL]" }]);
  });
}

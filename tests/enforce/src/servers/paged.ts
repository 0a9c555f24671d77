// A server with three pages of tools, on stdio. While the file that it is given exists, it answers nothing.
// With MODERN set it speaks 2026-07-28, and says at once that each resource in a subscription has changed.

import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const stall = process.argv[2] ?? "";
const tool = (name: string): object => ({ name, inputSchema: { type: "object" } });

const send = (message: object): void => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  while (existsSync(stall)) await sleep(20, undefined, { ref: false });
  if (params?.name === "exit") process.exit(1);
  if (method === "subscriptions/listen") {
    const [{ notifications }, _meta] = [params, { "io.modelcontextprotocol/subscriptionId": id }];
    send({ method: "notifications/subscriptions/acknowledged", params: { notifications, _meta } });
    for (const uri of notifications.resourceSubscriptions ?? [])
      send({ method: "notifications/resources/updated", params: { uri, _meta } });
    return;
  }
  const page = Number(params?.cursor ?? 1);
  const seen = {
    name: params?.name,
    pid: process.pid,
    argv: process.argv.slice(3),
    cwd: process.cwd(),
    env: process.env,
  };
  const results: Record<string, object> = {
    [process.env.MODERN ? "server/discover" : "initialize"]: {
      protocolVersion: process.env.MODERN ? undefined : "2025-06-18",
      capabilities: { tools: {} },
      serverInfo: { name: "paged", version: "1" },
    },
    "tools/list": {
      tools: [tool(`page${page}`), { name: "no_schema" }],
      nextCursor: page < 3 ? `${page + 1}` : undefined,
    },
    "tools/call": { content: [{ type: "text", text: JSON.stringify(seen) }] },
  };
  const reply =
    method in results ? { result: results[method] } : { error: { code: -32601, message: "unknown" } };
  send({ id, ...reply });
});

// The official client, in either family of revisions.

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { BINARY, ENVIRONMENT, type Environment, type Json, Running, type Scope } from "./project.js";
import type { Transport } from "./routes.js";

export type Era = "sessions" | "modern";
export const WAYS: [Era, Transport][] = [
  ["sessions", "stdio"],
  ["sessions", "http"],
  ["modern", "stdio"],
  ["modern", "http"],
];

export interface Connected {
  client: Client;
  call(name: string, args?: Json, options?: Json): Promise<Json>;
  text(name: string, args?: Json): Promise<string>;
  tools(): Promise<string[]>;
  /** How often it was told that the tools have changed. */
  changes(): number;
  /** The messages of the questions that it has accepted. */
  questions: string[];
  stderr(): string;
  signal(name: NodeJS.Signals): void;
}

/** A client of a proxy with these arguments, which listens for changes and answers every question. */
export async function connect(
  scope: Scope,
  [era, front]: [Era, Transport],
  args: string[],
  env: Environment = {},
): Promise<Connected> {
  const client = new Client(
    { name: "test", version: "1" },
    {
      capabilities: { elicitation: { form: {} }, sampling: {} },
      versionNegotiation: { mode: era === "modern" ? { pin: "2026-07-28" } : "legacy" },
    },
  );
  const questions: string[] = [];
  let [changes, stderr] = [0, ""];
  client.setNotificationHandler("notifications/tools/list_changed", () => void changes++);
  client.setRequestHandler("elicitation/create", ({ params }) => {
    questions.push(params.message);
    return { action: "accept", content: {} };
  });
  client.setRequestHandler("sampling/createMessage", ({ params }) => {
    const text = `sampled ${(params.messages[0].content as Json).text}`;
    return { model: "none", role: "assistant", content: { type: "text", text } };
  });
  const running =
    front === "http"
      ? new Running(scope, [BINARY, "proxy", "--listen", "127.0.0.1:0", "--no-auth", ...args], env)
      : undefined;
  const piped = new StdioClientTransport({
    command: BINARY,
    args: ["proxy", ...args],
    env: { ...ENVIRONMENT, ...env },
    stderr: "pipe",
  });
  piped.stderr?.on("data", (chunk) => {
    stderr += chunk;
  });
  await client.connect(running ? new StreamableHTTPClientTransport(new URL(await running.url())) : piped);
  scope.after(() => client.close());
  if (era === "modern") await client.listen({ toolsListChanged: true });
  const call = (name: string, args: Json = {}, options: Json = {}): Promise<Json> =>
    client.callTool({ name, arguments: args }, options);
  return {
    client,
    call,
    text: async (name, args) => (await call(name, args)).content[0].text,
    tools: async () => (await client.listTools()).tools.map((tool) => tool.name),
    changes: () => changes,
    questions,
    stderr: () => running?.stderr ?? stderr,
    signal: (name) => void process.kill(running?.child.pid ?? piped.pid ?? Number.NaN, name),
  };
}

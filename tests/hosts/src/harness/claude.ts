// The real Claude Code, with a stand-in on loopback for the model: it asks for the test's call, and notes what it is shown.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { EventEmitter, on } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { query, type SDKUserMessage } from "@anthropic-ai/claude-agent-sdk";
import { type Environment, type Json, type Scope, scratch } from "../support/project.js";
import type { Agent, Outcome } from "./agent.js";
import { listen } from "./network.js";

export interface Claude extends Agent {
  /** Uses a tool under the name that Claude Code gives it. */
  use(name: string, input: Json): Promise<Outcome>;
  /** What the user has been asked to confirm, and what they answer. */
  user: { questions: { reason?: string; input: Json }[]; agrees: boolean };
}

function reply(response: ServerResponse, use?: { name: string; input: Json }): void {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const [block, delta] = use
    ? [
        { type: "tool_use", id: `toolu_${randomUUID()}`, name: use.name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(use.input) },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text: "Done." },
      ];
  const message = {
    id: `msg_${randomUUID()}`,
    type: "message",
    role: "assistant",
    model: "m",
    content: [],
    usage,
  };
  const events = [
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: use ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ];
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
}

/** One session in a project with these settings. The user has allowed every tool of the MCP server `crm`. */
export async function startClaude(
  scope: Scope,
  server: string,
  settings: string,
  env: Environment = {},
): Promise<Claude> {
  let next: { name: string; input: Json } | undefined;
  let requests: Json[] = [];
  const model = createServer(async (request, response) => {
    if (request.method !== "POST" || !/^\/v1\/messages(\?|$)/.test(request.url ?? ""))
      return void response.writeHead(404).end();
    const body: Json = await json(request);
    if (!body.tools?.length) return reply(response);
    requests.push(body);
    reply(response, next);
    next = undefined;
  });
  const prompts = new EventEmitter();
  const queued = on(prompts, "prompt");
  async function* prompt(): AsyncGenerator<SDKUserMessage> {
    for await (const [content] of queued)
      yield { type: "user", message: { role: "user", content }, parent_tool_use_id: null };
  }
  const user: Claude["user"] = { questions: [], agrees: false };
  const session = query({
    prompt: prompt(),
    options: {
      cwd: scratch({ ".claude/settings.local.json": settings }),
      settingSources: ["local"],
      tools: ["ReadMcpResourceTool"],
      mcpServers: { crm: { type: "http", url: server, alwaysLoad: true } },
      permissionMode: "default",
      settings: { permissions: { allow: ["mcp__crm"] } },
      canUseTool: async (_, input, { decisionReason }) => {
        user.questions.push({ reason: decisionReason, input });
        return user.agrees ? { behavior: "allow" } : { behavior: "deny", message: "The user declined." };
      },
      env: {
        PATH: process.env.PATH,
        HOME: scratch(),
        ANTHROPIC_BASE_URL: `http://127.0.0.1:${await listen(scope, model)}`,
        ANTHROPIC_API_KEY: "unused",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
        ...env,
      },
    },
  });
  scope.after(() => session.close());

  async function turn(use?: typeof next): Promise<Json[]> {
    [next, requests] = [use, []];
    prompts.emit("prompt", "Go on.");
    for (;;) {
      const { value, done } = await session.next();
      assert.ok(!done, "Claude Code has ended");
      if (value.type === "result") return requests;
    }
  }
  async function use(name: string, input: Json): Promise<Outcome> {
    const [asking, told] = await turn({ name, input });
    if (!told) return { hasFailed: true, text: "The turn was stopped." };
    const shown = told.messages.slice(asking.messages.length);
    const result = shown
      .flatMap((message: Json) => message.content)
      .find((block: Json) => block.type === "tool_result");
    return { hasFailed: result.is_error === true, text: JSON.stringify(shown), result };
  }
  return {
    user,
    use,
    call: (tool, args = {}) => use(`mcp__crm__${tool}`, args),
    isOffered: async (tool) => (await turn())[0].tools.some(({ name }: Json) => name === `mcp__crm__${tool}`),
  };
}

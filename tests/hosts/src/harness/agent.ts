// What an agent sees through a gateway.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Json, Scope } from "../support/project.js";

export interface Outcome {
  hasFailed: boolean;
  /** All that the agent is told, as text. */
  text: string;
  /** The MCP result, unless the call ended in an error of the protocol. */
  result?: Json;
}

/** It takes a tool's name as the server has it. */
export interface Agent {
  call(tool: string, args?: Json): Promise<Outcome>;
  /** Whether the gateway lists the tool. */
  isOffered(tool: string): Promise<boolean>;
}

export async function outcomeOf(answer: Promise<Json>): Promise<Outcome> {
  try {
    const result = await answer;
    return { hasFailed: result.isError === true, text: JSON.stringify(result), result };
  } catch (error) {
    return { hasFailed: true, text: `${error} ${JSON.stringify(error)}` };
  }
}

/** The official client, in one session. It checks each result against the `outputSchema` that it was listed with. */
export async function mcpAgent(
  scope: Scope,
  url: string,
  headers: Record<string, string>,
  renamed = (tool: string): string => tool,
): Promise<Agent & { client: Client }> {
  const client = new Client({ name: "agent", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
  scope.after(() => client.close());
  await client.listTools();
  // A gateway must give up on a slow Gatewright before the agent gives up on the gateway.
  const options = { timeout: 600_000 };
  return {
    client,
    call: (tool, args = {}) =>
      outcomeOf(client.callTool({ name: renamed(tool), arguments: args }, undefined, options)),
    isOffered: async (tool) => (await client.listTools()).tools.some(({ name }) => name === renamed(tool)),
  };
}

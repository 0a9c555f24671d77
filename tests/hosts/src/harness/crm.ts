// The MCP server behind every gateway, on the official SDK. It keeps sessions, and notes each call that reaches it.

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { type CallToolResult, ErrorCode, McpError } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import type { Json, Scope } from "../support/project.js";
import { listen } from "./network.js";

export const CUSTOMER = { name: "Kim", mail: "kim@example.org", card: 4111111111111111, visits: 3 };
/** One white pixel. */
export const PHOTO =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4//8/AAX+Av4N70a4AAAAAElFTkSuQmCC";

export interface Crm {
  url: string;
  calls: { tool: string; args: Json }[];
  /** Runs before a call is answered. */
  onCall?: () => void;
}

const said = (text: string): CallToolResult => ({ content: [{ type: "text", text }] });

function build(crm: Crm): McpServer {
  const server = new McpServer({ name: "crm", version: "1.0.0" });
  const add = (
    tool: string,
    inputSchema: z.ZodRawShape,
    result: CallToolResult,
    outputSchema?: z.ZodRawShape,
  ) =>
    server.registerTool(tool, { description: tool, inputSchema, outputSchema }, (args) => {
      crm.calls.push({ tool, args });
      crm.onCall?.();
      if (args.times) return said(`${CUSTOMER.mail} `.repeat(Number(args.times)));
      // The SDK turns any other error into a result.
      if (args.breaks) throw new McpError(ErrorCode.UrlElicitationRequired, `Sign in as ${CUSTOMER.mail}.`);
      return result;
    });
  add("get_status", { debug: z.boolean().optional() }, said("All is well."));
  add("export_all", {}, said("Exported."));
  add("delete_record", { id: z.int() }, said("Deleted."));
  add("update_record", { id: z.int(), note: z.string() }, said("Updated."));
  add("list_records", { limit: z.int() }, said("Listed."));
  add("get_photo", {}, { content: [{ type: "image", mimeType: "image/png", data: PHOTO }] });
  add(
    "find_customer",
    { breaks: z.boolean().optional(), times: z.int().optional() },
    { ...said(`There is no access to ${CUSTOMER.mail}.`), isError: true },
  );
  add(
    "get_customer",
    {},
    { ...said(JSON.stringify(CUSTOMER)), structuredContent: CUSTOMER },
    { name: z.string(), mail: z.email(), card: z.number(), visits: z.int() },
  );
  server.registerResource("notes", "crm://notes", {}, ({ href }) => ({
    contents: [{ uri: href, text: `Call ${CUSTOMER.mail} back.` }],
  }));
  server.registerPrompt("greet", { argsSchema: { tone: z.string() } }, ({ tone }) => ({
    messages: [{ role: "user", content: { type: "text", text: `Greet ${CUSTOMER.mail}, ${tone}.` } }],
  }));
  return server;
}

export async function startCrm(scope: Scope, replies: "json" | "events"): Promise<Crm> {
  const crm: Crm = { url: "", calls: [] };
  const sessions = new Map<string, StreamableHTTPServerTransport>();
  const open = async (): Promise<StreamableHTTPServerTransport> => {
    const transport: StreamableHTTPServerTransport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      enableJsonResponse: replies === "json",
      onsessioninitialized: (id) => void sessions.set(id, transport),
    });
    await build(crm).connect(transport);
    return transport;
  };
  const server = createServer(async (request, response) => {
    if (request.url !== "/mcp") return void response.writeHead(404).end();
    const transport = sessions.get(String(request.headers["mcp-session-id"])) ?? (await open());
    await transport.handleRequest(request, response);
  });
  crm.url = `http://127.0.0.1:${await listen(scope, server)}/mcp`;
  return crm;
}

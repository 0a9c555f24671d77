// A server of revision 2026-07-28, on the official SDK.

import { toNodeHandler } from "@modelcontextprotocol/node";
import { acceptedContent, createMcpHandler, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";
import { listen } from "./listen.js";

const said = (text: string) => ({ content: [{ type: "text" as const, text }] });
const nothing = { inputSchema: z.object({}) };
let cancellations = 0;

function build(): McpServer {
  const server = new McpServer({ name: "modern", version: "1.0.0" });
  const customer = { mail: "kim@example.org", card: 4111111111111111 };
  server.registerTool(
    "customer",
    { ...nothing, outputSchema: z.object({ mail: z.email(), card: z.number() }) },
    () => ({
      ...said(JSON.stringify(customer)),
      structuredContent: customer,
    }),
  );
  server.registerTool("wipe_notes", nothing, () => said("wiped"));
  server.registerTool(
    "page",
    { inputSchema: z.object({ limit: z.int().meta({ "x-mcp-header": "Size" }) }) },
    ({ limit }) => said(`limit ${limit}`),
  );
  server.registerTool("confirm", nothing, (_, { mcpReq }) => {
    if (acceptedContent(mcpReq.inputResponses, "sure"))
      return said(`state ${mcpReq.requestState() === "for kim@example.org"}`);
    const sure = inputRequired.elicit({
      message: "Write to kim@example.org?",
      requestedSchema: { type: "object", properties: {} },
    });
    return inputRequired({ inputRequests: { sure }, requestState: "for kim@example.org" });
  });
  server.registerTool("slow", nothing, async (_, { mcpReq }) => {
    const aborted = new Promise((resolve) => mcpReq.signal.addEventListener("abort", resolve));
    const params = {
      progressToken: mcpReq._meta?.progressToken ?? 0,
      progress: 1,
      message: "at kim@example.org",
    };
    await mcpReq.notify({ method: "notifications/progress", params });
    await aborted;
    cancellations++;
    return said("too late");
  });
  server.registerTool("cancellations", nothing, () => said(String(cancellations)));
  server.registerTool("announce", nothing, () => {
    if (handler) handler.notify.toolsChanged();
    else server.sendToolListChanged();
    return said("announced");
  });
  return server;
}

const handler = process.argv[2] === "http" ? createMcpHandler(build, { legacy: "reject" }) : undefined;
if (handler) listen(toNodeHandler(handler));
else serveStdio(build);

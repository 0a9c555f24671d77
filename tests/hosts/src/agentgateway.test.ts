// agentgateway has no package. So the official client stands behind a relay that asks ExtMcp as that gateway does,
// with the `metadata` that its page prints, and with two targets, so that names get its prefixes.

import assert from "node:assert/strict";
import { join } from "node:path";
import { credentials, loadPackageDefinition } from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { ResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { type Agent, mcpAgent, outcomeOf } from "./harness/agent.js";
import { CUSTOMER } from "./harness/crm.js";
import { printed } from "./harness/pages.js";
import { type Caller, CLERK, isDenied, passes, scenario } from "./harness/scenario.js";
import { claimsOf, printedServe } from "./harness/tokens.js";
import { assertLacks, type Json, ROOT, type Scope } from "./support/project.js";
import { approve, queue } from "./support/state.js";

const PROTO = process.env.EXT_MCP_PROTO ?? join(ROOT, "tests/hosts/data/ext_mcp.proto");
const { ExtMcp } = (loadPackageDefinition(loadSync(PROTO, { oneofs: true, enums: String })) as Json)
  .agentgateway.dev.ext_mcp;
const PAGE = printed("agentgateway.md", "mcpGuardrails:");
const METADATA = [...PAGE.matchAll(/^ {12}(\w+): (\S+)$/gm)].map(([, key, expression]) => [key, expression]);
const TARGETS = ["crm", "wiki"];
/** Each list, the key that names an entry, and what follows the target's name there. */
const LISTS: Record<string, string[]> = {
  "tools/list": ["tools", "name", "_"],
  "resources/list": ["resources", "uri", "+"],
};

function field(value: Json): Json {
  if (Array.isArray(value)) return { listValue: { values: value.map(field) } };
  if (typeof value !== "object")
    return { [`${typeof value === "boolean" ? "bool" : typeof value}Value`]: value };
  return {
    structValue: { fields: Object.fromEntries(Object.entries(value).map(([key, own]) => [key, field(own)])) },
  };
}

class Relay {
  constructor(
    private readonly guardrail: Json,
    private readonly upstream: Client,
    private readonly caller: Caller,
    private readonly metadata: string[][],
  ) {}

  private async ask(hook: "Request" | "Response", question: Json, json: Json, left?: Json): Promise<Json> {
    const known: Json = { jwt: field({ ...claimsOf(this.caller), rawToken: "<redacted>" }) };
    for (const [key, value] of Object.entries(left?.fields ?? {})) known[`mcpGuardrails.${key}`] = value;
    const fields = Object.fromEntries(
      this.metadata.filter(([, name]) => known[name]).map(([key, name]) => [key, known[name]]),
    );
    const sent = {
      ...question,
      metadataContext: { fields },
      [`mcp${hook}`]: json && Buffer.from(JSON.stringify(json)),
    };
    const reply: Json = await new Promise((resolve, reject) =>
      this.guardrail[`Check${hook}`](sent, { deadline: Date.now() + 10_000 }, (error: Json, own: Json) =>
        error ? reject(error) : resolve(own),
      ),
    );
    if (reply.result === "error") {
      assert.equal(reply.error.code, "PERMISSION_DENIED");
      throw Object.assign(new Error(reply.error.reason), { code: -32001 });
    }
    return { json: reply.result === "pass" ? json : JSON.parse(reply.mutated), left: reply.metadata };
  }

  async answer({ method, params }: Json): Promise<Json> {
    const [list, key = params?.uri ? "uri" : "name", separator] = LISTS[method] ?? [];
    const [, target, own] = list ? [] : (/^(\w+?)[_+](.*)/.exec(params[key]) ?? []);
    const question = { method, serviceNames: list ? TARGETS : [target] };
    const { json, left } = await this.ask("Request", question, list ? undefined : { ...params, [key]: own });
    const result: Json = await this.upstream.request({ method, params: json }, ResultSchema);
    if (list)
      result[list] = TARGETS.flatMap((name) =>
        result[list].map((entry: Json) => ({ ...entry, [key]: name + separator + entry[key] })),
      );
    return (await this.ask("Response", question, result, left)).json;
  }
}

async function connect(
  scope: Scope,
  guardrail: Json,
  url: string,
  caller: Caller,
  metadata = METADATA,
): Promise<Agent & { client: Client }> {
  const relay = new Relay(guardrail, (await mcpAgent(scope, url, {})).client, caller, metadata);
  const server = new Server({ name: "relay", version: "1" }, { capabilities: { tools: {}, resources: {} } });
  server.fallbackRequestHandler = (request) => relay.answer(request);
  const [client, [near, far]] = [
    new Client({ name: "agent", version: "1" }),
    InMemoryTransport.createLinkedPair(),
  ];
  await Promise.all([server.connect(far), client.connect(near)]);
  await client.listTools();
  const named = (tool: string): string => (/^(wiki|blog)_/.test(tool) ? tool : `crm_${tool}`);
  return {
    client,
    call: (tool, args = {}) => outcomeOf(client.callTool({ name: named(tool), arguments: args })),
    isOffered: async (tool) => (await client.listTools()).tools.some(({ name }) => name === named(tool)),
  };
}

scenario({
  name: "agentgateway's ExtMcp",
  requests: "rewritten",
  responses: "rewritten",
  filtersLists: true,
  specs: {
    "wiki.yaml": `{version: 1, app: wiki, name: quiet, direction: ingress,
      tiers: [{name: status, tools: {server: [wiki], exact: [get_status]}, allow: nobody, reason: The wiki has no status.}], otherwise: allow}`,
    "large.yaml": `{version: 1, app: crm, name: large, direction: ingress,
      rules: [{name: ask, tools: {exact: [update_record]}, when: {arg: id, equals: 99}, approve: {by: {groups: [admins]}}}]}`,
    "lists.yaml": `{version: 1, app: crm, name: lists, direction: egress,
      rules: [{name: listed, tools: {exact: [list_records]}, redact: {classes: [word]}}], classes: {word: {pattern: 'Listed|well'}}}`,
  },
  decider: (scope, folder, env) =>
    printedServe("agentgateway.md", "gatewright serve")(scope, folder, {
      GATEWRIGHT_STATE: "state.db",
      ...env,
    }),
  async start(scope, server, port) {
    const guardrail = new ExtMcp(`127.0.0.1:${port}`, credentials.createInsecure());
    scope.after(() => guardrail.close());
    return {
      connect: (caller: Caller, metadata?: string[][]) => connect(scope, guardrail, server, caller, metadata),
    };
  },
  async more(t, { gateway, crm, clerk, folder }) {
    await t.test("an approval holds for the target that it was asked for", async () => {
      const [args, state] = [{ id: 99, note: "fine" }, join(folder, "state.db")];
      await isDenied(crm, clerk, "update_record", args, /waits for admins/);
      approve(state, queue(state)[0].id, ["--subject", "bo", "--groups", "admins"]);
      await isDenied(crm, clerk, "blog_update_record", args, /waits for admins/);
      await passes(crm, clerk, "update_record", args);
    });
    await t.test("a rule for one server holds for that target alone", async () => {
      await isDenied(crm, clerk, "wiki_get_status", {}, /The wiki has no status/);
      assert.deepEqual(
        [await clerk.isOffered("wiki_get_status"), await clerk.isOffered("get_status")],
        [false, true],
      );
    });
    await t.test(
      "a result meets its own tool's rules, or every tool's if the gateway does not say which",
      async () => {
        assert.match((await clerk.call("get_status")).text, /All is well/);
        assertLacks((await clerk.call("list_records", { limit: 1 })).text, ["Listed"]);
        const forgetful = await gateway.connect(CLERK, [["claims", "jwt"]]);
        assert.match((await forgetful.call("get_status")).text, /All is \[REDACTED/);
      },
    );
    await t.test("resources keep the gateway's addresses, and are redacted", async () => {
      const { client } = await gateway.connect(CLERK);
      const uris = (await client.listResources()).resources.map(({ uri }) => uri);
      assert.deepEqual(uris, ["crm+crm://notes", "wiki+crm://notes"]);
      const read = JSON.stringify(await client.readResource({ uri: uris[0] }));
      assert.ok(read.includes("[REDACTED-EMAIL]") && !read.includes(CUSTOMER.mail), read);
    });
  },
});

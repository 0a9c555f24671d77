// A real server behind one of the catalogue's policies.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { BINARY, ENVIRONMENT, type Json, ROOT, type Scope, scratch } from "./project.js";

/** A client of `server` behind one policy, whose placeholder folder becomes `folder`. */
export async function behind(scope: Scope, policy: string, server: string[], folder = "") {
  const spec = readFileSync(join(ROOT, "specs", `${policy}.yaml`), "utf8");
  const specs = scratch({ "policy.yaml": spec.replaceAll("/srv/workspace", folder) });
  const client = new Client({ name: "test", version: "1" });
  const args = ["proxy", specs, "--", ...server];
  const env = { ...ENVIRONMENT, EMPTY: "" };
  await client.connect(new StdioClientTransport({ command: BINARY, args, env, stderr: "ignore" }));
  scope.after(() => client.close());

  async function call(name: string, args: Json, isError: boolean): Promise<string> {
    const result: Json = await client.callTool({ name, arguments: args });
    const text = JSON.stringify(result.content);
    assert.equal(result.isError === true, isError, `${name} ${JSON.stringify(args)}: ${text}`);
    return text;
  }
  return {
    client,
    tools: async () => (await client.listTools()).tools.map((tool) => tool.name).sort(),
    passes: (name: string, args: Json) => call(name, args, false),
    /** The reason shows that the policy refused, and not the server. */
    denies: async (reason: RegExp, name: string, args: Json) =>
      assert.match(await call(name, args, true), reason),
  };
}

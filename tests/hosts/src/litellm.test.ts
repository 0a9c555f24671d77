// LiteLLM's proxy with Gatewright's guardrail.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { mcpAgent } from "./harness/agent.js";
import { CUSTOMER } from "./harness/crm.js";
import { answering, freePort } from "./harness/network.js";
import { installed, printed, Script } from "./harness/pages.js";
import { installPlugins, MORE_SPECS, morePluginTests } from "./harness/plugins.js";
import { type Caller, CLERK, scenario } from "./harness/scenario.js";
import { ANY_PORT, ROOT, type Scope, scratch } from "./support/project.js";

const PAGE = "litellm.md";
const DOWNLOADS = [
  "ANTHROPIC_BETA_HEADERS",
  "AUTOROUTER_PRESETS",
  "BLOG_POSTS",
  "MODEL_COST_MAP",
  "POLICY_TEMPLATES",
];
const env = {
  PATH: installed("litellm"),
  PYTHONPATH: `${installPlugins()}:${join(ROOT, "tests/hosts/python")}`,
  LITELLM_MASTER_KEY: "sk-7c1e94d02b6f4a83b5d9e0f17a2c68d4",
  ...Object.fromEntries(DOWNLOADS.map((name) => [`LITELLM_LOCAL_${name}`, "True"])),
};
const config = (server: string, port: number): string =>
  printed(PAGE, "guardrails:", { "http://127.0.0.1:3000/mcp": server, "8181": port });

async function launch(scope: Scope, printedConfig: string): Promise<[Script, string]> {
  const folder = scratch({
    "config.yaml": `${printedConfig}general_settings: {custom_auth: keys.look_up}\n`,
  });
  const port = await freePort();
  return [
    new Script(scope, folder, printed(PAGE, "litellm --config", { "4000": port }), env),
    `http://127.0.0.1:${port}`,
  ];
}

scenario({
  name: "LiteLLM",
  requests: "rewritten",
  responses: "rewritten",
  filtersLists: true,
  specs: MORE_SPECS,
  decider: (scope, folder, env) =>
    new Script(scope, folder, printed(PAGE, "gatewright serve", { "127.0.0.1:8181": ANY_PORT }), env),
  async start(scope, server, port) {
    const [litellm, url] = await launch(scope, config(server, port));
    await answering(litellm, `${url}/health/liveliness`);
    const connect = ({ email, groups }: Caller) =>
      mcpAgent(
        scope,
        `${url}/mcp/`,
        { "x-litellm-api-key": `Bearer sk-${email}/${groups[0]}` },
        (tool) => `crm-${tool}`,
      );
    return { connect };
  },
  async more(t, { gateway, crm }) {
    await morePluginTests(t, crm, gateway.connect);
    await t.test("a resource's error is masked", async () => {
      const { client } = await gateway.connect(CLERK);
      await assert.rejects(client.readResource({ uri: `crm://${CUSTOMER.mail}/x` }), /\[REDACTED-EMAIL\]/);
    });
  },
});

test("LiteLLM does not start if the guardrail is not on by default", async (t) => {
  const [litellm] = await launch(
    t,
    config(`http://127.0.0.1:${await freePort()}/mcp`, await freePort()).replace(
      "default_on: true",
      "default_on: false",
    ),
  );
  await litellm.exited;
  assert.match(litellm.stderr, /The Gatewright plugin needs `default_on: true`/);
});

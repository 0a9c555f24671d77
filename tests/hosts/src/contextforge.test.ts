// ContextForge with Gatewright's plugin.

import assert from "node:assert/strict";
import { test } from "node:test";
import { launch, populate } from "./harness/contextforge.js";
import { printed, Script } from "./harness/pages.js";
import { installPlugins, MORE_SPECS, morePluginTests } from "./harness/plugins.js";
import { CLERK, isDenied, scenario } from "./harness/scenario.js";
import { ANY_PORT, scratch } from "./support/project.js";

const PAGE = "contextforge.md";
// The role lets users create teams.
const env = { PYTHONPATH: installPlugins(), DEFAULT_USER_ROLE: "platform_admin" };
const config = (port: number): string => printed(PAGE, "plugins:", { "8181": port });

scenario({
  name: "ContextForge",
  requests: "rewritten",
  responses: "rewritten",
  filtersLists: true,
  specs: {
    ...MORE_SPECS,
    "exports.yaml":
      "{version: 1, app: crm, name: exports, direction: ingress, rules: [{name: audited, tools: {exact: [list_records]}, unless: {groups: [auditors]}, forbid: {arg: limit, in: [13]}, reason: Ask an auditor.}]}",
  },
  decider: (scope, folder, env) =>
    new Script(scope, folder, printed(PAGE, "gatewright serve", { "127.0.0.1:8181": ANY_PORT }), env),
  start: async (scope, server, port) =>
    populate(scope, await launch(scope, PAGE, scratch({ "plugins.yaml": config(port) }), env), server),
  async more(t, { gateway, crm, clerk }) {
    await morePluginTests(t, crm, gateway.connect);
    await t.test("a user cannot give themselves a group by naming a team after it", async () => {
      await gateway.postAs(CLERK, "/teams/", { name: "auditors" });
      await isDenied(crm, clerk, "list_records", { limit: 13 }, /Ask an auditor/);
    });
    await t.test("a call at /rpc is judged too", async () => {
      const params = { name: "crm-get-customer", arguments: {} };
      const answer = await gateway.postAs(CLERK, "/rpc", {
        jsonrpc: "2.0",
        id: 1,
        method: "tools/call",
        params,
      });
      assert.equal(answer.result.structuredContent.mail, "[REDACTED-EMAIL]");
    });
  },
});

test("ContextForge does not start with a mode that discards denials, or without the plugin's file", async (t) => {
  const folder = scratch({ "plugins.yaml": config(1).replace("sequential", "transform") });
  const [[wrong], [missing]] = [await launch(t, PAGE, folder, env), await launch(t, PAGE, scratch(), env)];
  assert.notEqual(await missing.exited, 0);
  await wrong.exited;
  assert.match(wrong.stderr, /The Gatewright plugin needs `mode: sequential`/);
});

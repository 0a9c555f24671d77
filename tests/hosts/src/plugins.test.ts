// What `serve` does for the plugins' hosts that takes no gateway to see.

import assert from "node:assert/strict";
import { test } from "node:test";
import { ANY_PORT, gatewright } from "./support/project.js";
import { startServe } from "./support/servers.js";
import { json, post, specs } from "./support/wire.js";

test("a rule on a claim that the host does not tell is refused by name", () => {
  const folder = specs(["ingress", "rules: [{name: own, require: {arg: t, equals: {claim: tenant}}}]"]);
  for (const host of ["contextforge", "litellm", "claude-code"]) {
    const { status, text } = gatewright(["serve", folder, "--for", host, "--addr", ANY_PORT]);
    assert.notEqual(status, 0);
    assert.match(text, /the rule `own` of a\/p0 cannot be enforced/);
  }
});

test("a spec that writes ContextForge's own names for tools holds with the plugin", async (t) => {
  const tiers = `tiers:
  - {name: deletes, tools: {exact: [crm-delete-record]}, allow: nobody, reason: Never.}
  - {name: reads, tools: {exact: [crm-get-status]}, allow: everyone}
otherwise: {deny: Unlisted., prompts_and_resources: deny}`;
  const [url] = await startServe(t, [specs(["ingress", tiers])]);
  const ask = (server: string, name: string) =>
    json(
      post(`${url}/v1/contextforge`, {
        caller: { claims: {} },
        server,
        method: "tools/call",
        params: { name },
      }),
    );
  assert.deepEqual(await ask("crm", "get_status"), { allow: true });
  assert.deepEqual(await ask("crm", "delete_record"), { allow: false, reason: "Never." });
  assert.deepEqual(await ask("wiki", "get_status"), { allow: false, reason: "Unlisted." });
});

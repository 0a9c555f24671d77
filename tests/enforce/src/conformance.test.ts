import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import {
  IS_FULL,
  listeningProxy,
  npmProgram,
  ownServer,
  POLICY,
  Running,
  type Scope,
} from "./support/project.js";

/** The scenarios in which no check fails. */
async function passing(scope: Scope, url: string): Promise<string[]> {
  const suite = new Running(scope, [...npmProgram("conformance"), "server", "--suite", "all", "--url", url]);
  const summary = await text(suite.child.stdout);
  return [...summary.matchAll(/^\S+ ([\w-]+): \d+ passed, 0 failed/gm)].map(([, scenario]) => scenario);
}

test("each scenario that passes directly passes through the proxy", async (t) => {
  const url = await new Running(t, ownServer("loopback")).url();
  const direct = await passing(t, url);
  assert.ok(direct.includes("server-initialize") && direct.length >= 10, `${direct}`);
  // The second starts a process for each scenario.
  const upstreams = [["--upstream", url], ...(IS_FULL ? [["--", ...npmProgram("server-everything")]] : [])];
  for (const upstream of upstreams) {
    const proxied = await passing(t, await listeningProxy(t, [POLICY, "--no-auth", ...upstream]).url());
    t.diagnostic(`${direct.length} pass directly, and ${proxied.length} with ${upstream[0]}`);
    assert.deepEqual(
      direct.filter((scenario) => !proxied.includes(scenario)),
      [],
    );
  }
});

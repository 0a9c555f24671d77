// What the tests of the two Python gateways share.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import type { TestContext } from "node:test";
import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { assertLacks, ROOT, scratch } from "../support/project.js";
import { type Agent, outcomeOf } from "./agent.js";
import { type Crm, CUSTOMER } from "./crm.js";
import { installed } from "./pages.js";
import { ADMIN, type Caller, CLERK, isDenied, passes } from "./scenario.js";

/** Builds and installs runtime/plugins, and gives the folder for PYTHONPATH. */
export function installPlugins(): string {
  const [target, conda] = [scratch(), installed("conda")];
  const options = ["--quiet", "--offline", "--no-cache", "--no-deps", "--python", join(conda, "python")];
  execFileSync(join(conda, "uv"), [
    "pip",
    "install",
    ...options,
    "--target",
    target,
    join(ROOT, "runtime/plugins"),
  ]);
  return target;
}

/** Rules that the plugins must apply beyond the scenario's. */
export const MORE_SPECS = {
  "more.yaml": `version: 1
app: crm
name: more
direction: ingress
rules:
  - {name: polite, forbid: {arg: tone, equals: rudely}}
  - {name: no-debug, tools: {exact: [get_status]}, remove: {arg: debug}}
  - {name: pace, tools: {exact: [get_photo]}, limit: {calls: 2, per: 1h}}
`,
  "notes.yaml": `version: 1
app: crm
name: notes
direction: egress
rules:
  - {name: quiet, tools: {server: crm, exact: [update_record]}, unless: {groups: [admins]}, redact: {classes: [verb]}}
classes: {verb: {pattern: 'Updated|Listed'}}
`,
};

type Connect = (caller: Caller) => Promise<Agent & { client: Client }>;

export async function morePluginTests(t: TestContext, crm: Crm, connect: Connect): Promise<void> {
  const agent = await connect(CLERK);
  const { client } = agent;
  await t.test("a rule on results knows the server, the tool and the caller", async () => {
    const args = { id: 1, note: "fine" };
    assert.match((await agent.call("update_record", args)).text, /REDACTED/);
    assert.match((await agent.call("list_records", { limit: 1 })).text, /Listed/);
    assert.match((await (await connect(ADMIN)).call("update_record", args)).text, /Updated/);
  });
  await t.test("a rule can remove a call's only argument", async () => {
    await passes(crm, agent, "get_status", { debug: true }, {});
  });
  await t.test("a limit counts one user's calls across sessions", async () => {
    await passes(crm, agent, "get_photo");
    await isDenied(crm, agent, "get_photo", {}, /pace/);
  });
  await t.test("a server's error in the protocol is masked", async () => {
    assert.match((await agent.call("find_customer", { breaks: true })).text, /\[REDACTED-EMAIL\]/);
  });
  await t.test("a prompt is judged, and a prompt and a resource are masked", async () => {
    const [{ name }] = (await client.listPrompts()).prompts;
    const [{ uri }] = (await client.listResources()).resources;
    const greet = (tone: string) => outcomeOf(client.getPrompt({ name, arguments: { tone } }));
    assert.match((await greet("warmly")).text, /Greet \[REDACTED-EMAIL\], warmly/);
    assert.ok((await greet("rudely")).hasFailed);
    const notes = await outcomeOf(client.readResource({ uri }));
    assert.match(notes.text, /Call \[REDACTED-EMAIL\] back/);
    assertLacks(notes.text, [CUSTOMER.mail]);
  });
}

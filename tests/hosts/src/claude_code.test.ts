// The real Claude Code, under the settings that `gatewright hook claude-code` prints.

import assert from "node:assert/strict";
import { execSync, spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type TestContext, test } from "node:test";
import type { HookInput, Settings, SyncHookJSONOutput } from "@anthropic-ai/claude-agent-sdk";
import { type Claude, startClaude } from "./harness/claude.js";
import { CUSTOMER } from "./harness/crm.js";
import { printed } from "./harness/pages.js";
import { type Caller, CLERK, isDenied, passes, type Stage, scenario } from "./harness/scenario.js";
import { printedServe, signedIn } from "./harness/tokens.js";
import { assertLacks, BINARY, type Json, scratch } from "./support/project.js";
import { post } from "./support/wire.js";

const PAGE = "claude-code.md";
const spec = (name: string, rest: string, direction = "ingress"): string =>
  `{version: 1, app: crm, name: ${name}, direction: ${direction}, ${rest}}`;

const shared = {
  requests: "rewritten",
  responses: "rewritten",
  hidesFailures: true,
  specs: {
    "memory.yaml": spec(
      "memory",
      `rules: [
        {name: large, tools: {exact: [list_records]}, when: {arg: limit, in: [777]}, approve: {by: caller}, reason: That is many.},
        {name: signed, tools: {exact: [list_records]}, when: {arg: limit, in: [9]}, approve: {by: {groups: [admins]}}},
        {name: pace, tools: {exact: [get_photo]}, limit: {calls: 2, per: 1h}},
        {name: drafts, forbid: {arg: uri, ends_with: drafts}, reason: No drafts.}]`,
    ),
  },
  async more(
    t: TestContext,
    { gateway, crm, folder, url }: Stage<{ connect(caller: Caller): Promise<Claude> }>,
  ) {
    const claude = await gateway.connect(CLERK);
    const askAsClerk = async (event: HookInput): Promise<string> =>
      url.startsWith("http")
        ? (await post(`${url}/v1/claude-code`, event, signedIn(CLERK))).text()
        : run(
            folder,
            `echo '${JSON.stringify(event)}' | gatewright hook claude-code --subject ${CLERK.email} --groups sales`,
          );
    await t.test("the user is asked for their approval, about the call as it would be sent", async () => {
      await isDenied(crm, claude, "list_records", { limit: 777 }, /The user declined/);
      claude.user.agrees = true;
      await passes(crm, claude, "list_records", { limit: 777 }, { limit: 50 });
      assert.equal(claude.user.questions.length, 2);
      assert.match(claude.user.questions[1].reason ?? "", /That is many/);
      assert.deepEqual(claude.user.questions[1].input, { limit: 50 });
    });
    await t.test("a group's approval waits in the queue, and covers one call to one server", async () => {
      await isDenied(crm, claude, "list_records", { limit: 9 }, /approval/);
      const [{ id }] = JSON.parse(run(folder, "gatewright approvals list --format json")).approvals;
      run(folder, `gatewright approvals approve ${id} --subject boss --groups admins`);
      const elsewhere = before("mcp__wiki__list_records", { limit: 9 });
      assert.match(await askAsClerk(elsewhere), /"deny"/);
      await passes(crm, claude, "list_records", { limit: 9 });
      await isDenied(crm, claude, "list_records", { limit: 9 }, /approval/);
    });
    await t.test("a limit counts across sessions", async () => {
      await passes(crm, claude, "get_photo");
      await isDenied(crm, claude, "get_photo", {}, /pace/);
    });
    await t.test("a resource is judged and masked", async () => {
      const read = async (uri: string) =>
        (await claude.use("ReadMcpResourceTool", { server: "crm", uri })).text;
      assert.match(await read("crm://notes"), /Call \[REDACTED-EMAIL\] back/);
      assert.match(await read("crm://drafts"), /No drafts/);
    });
    await t.test("the agent is not led to a large result that the policy never saw", async () => {
      const { text } = await claude.call("find_customer", { times: 30_000 });
      assert.match(text, /it is withheld/);
      assertLacks(text, [CUSTOMER.mail, "tool-results"]);
    });
  },
} as const;

/** The folder is also the home, so that all share one file of state. */
function run(folder: string, command: string): string {
  const PATH = [join(folder, "bin"), dirname(BINARY), process.env.PATH].join(":");
  return execSync(command, { cwd: folder, env: { PATH, HOME: folder }, encoding: "utf8", stdio: "pipe" });
}

/** Puts a script, or nothing, in the command's place. */
const replaceCommand =
  (script?: string) =>
  ({ folder }: Stage) => {
    const command = join(folder, "bin/gatewright");
    renameSync(command, `${command}.real`);
    if (script) writeFileSync(command, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    return () => renameSync(`${command}.real`, command);
  };

scenario({
  ...shared,
  name: "Claude Code, on standard input",
  decider: () => ({ url: async () => "down", exited: Promise.resolve(0), stderr: "" }),
  async start(scope, server, _, folder) {
    mkdirSync(join(folder, "bin"));
    copyFileSync(BINARY, join(folder, "bin/gatewright"));
    const settings = ({ groups }: Caller) =>
      run(folder, printed(PAGE, "claude-code specs", { sales: groups[0] }));
    return {
      connect: (caller: Caller) =>
        startClaude(scope, server, settings(caller), { HOME: folder, USER: caller.email }),
    };
  },
  faults: {
    down: replaceCommand(),
    crashing: replaceCommand("kill -KILL $$"),
    misconfigured({ folder }) {
      const broken = join(folder, "specs/broken.yaml");
      writeFileSync(broken, "version: 1\nrules: [");
      return () => rmSync(broken);
    },
  },
});

scenario({
  ...shared,
  name: "Claude Code, over HTTP",
  decider: printedServe(PAGE, "gatewright serve"),
  async start(scope, server, port, folder) {
    const settings = run(folder, printed(PAGE, "--url", { "8181": port }));
    const token = (caller: Caller) => signedIn(caller).authorization.replace("Bearer ", "");
    return {
      connect: (caller: Caller) =>
        startClaude(scope, server, settings, { GATEWRIGHT_USER_TOKEN: token(caller) }),
    };
  },
  async more(t, stage) {
    await shared.more(t, stage);
    await t.test("a body that is no host's own is never answered 200", async () => {
      const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "get_status" } };
      for (const host of ["claude-code", "contextforge", "litellm"])
        for (const body of [call, "", "[]"])
          assert.ok((await post(`${stage.url}/v1/${host}`, body, signedIn(CLERK))).status >= 400);
    });
  },
});

// The compiler holds these events, and the answers that are expected, to the SDK's types.
const session = { session_id: "s", transcript_path: "t", cwd: "/", tool_use_id: "u" };
const before = (tool_name: string, tool_input: Json = {}): HookInput => ({
  ...session,
  hook_event_name: "PreToolUse",
  tool_name,
  tool_input,
});

function hook(specs: string[], event: HookInput | string, ...args: string[]) {
  const cwd = scratch(Object.fromEntries(specs.map((text, n) => [`specs/${n}.yaml`, text])));
  const input = typeof event === "string" ? event : JSON.stringify(event);
  return spawnSync(BINARY, ["hook", "claude-code", ...args], {
    cwd,
    input,
    env: { HOME: cwd },
    encoding: "utf8",
  });
}

function answers(specs: string[], event: HookInput, expected: SyncHookJSONOutput): void {
  const { stdout, stderr } = hook(specs, event);
  assert.deepEqual(JSON.parse(stdout || JSON.stringify(stderr)), expected);
}

const denial = (permissionDecisionReason: string): SyncHookJSONOutput => ({
  hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "deny", permissionDecisionReason },
});
const refusing = (name: string, tools: string): string =>
  spec(name, `tiers: [{name: t, tools: ${tools}, allow: nobody, reason: No.}]`);

test("a rule holds under each way of naming a tool", () => {
  const event = before("mcp__crm__files_delete");
  const lists = [
    "exact: [files.delete]",
    "exact: [mcp__crm__files_delete]",
    "glob: ['mcp__crm__*']",
    "server: crm",
  ];
  for (const list of lists) answers([refusing("a", `{${list}}`)], event, denial("No."));
  answers([refusing("a", "{server: shop}")], event, {});
  const allowlist = spec(
    "a",
    "tiers: [{name: t, tools: {exact: [files.delete]}, allow: everyone}], otherwise: {deny: No., prompts_and_resources: deny}",
  );
  answers([allowlist], event, {});
  answers([allowlist], before("Bash"), denial("No."));
  answers(
    [allowlist, refusing("b", "{exact: [mcp__crm__files_delete]}")],
    event,
    denial(
      "The rule crm/b:t knows this tool as mcp__crm__files_delete, and crm/a:t as files.delete. They must name it alike.",
    ),
  );
});

test("a broken spec or event blocks a call, and withholds a result", () => {
  const after: HookInput = {
    ...session,
    hook_event_name: "PostToolUse",
    tool_name: "mcp__a__b",
    tool_input: {},
    tool_response: "x",
  };
  const blocked = hook(["rules: ["], before("mcp__a__b"));
  assert.deepEqual([blocked.status, blocked.stdout], [2, ""]);
  assert.match(blocked.stderr, /specs\/0\.yaml/);
  const reason = "Gatewright could not check this result, so it is withheld.";
  answers(["rules: ["], after, {
    hookSpecificOutput: {
      hookEventName: "PostToolUse",
      updatedToolOutput: { contents: [], error: reason },
      updatedMCPToolOutput: reason,
    },
  });
  for (const event of ["", "{}", '{"hook_event_name": "PreToolUse"}'])
    assert.equal(hook([refusing("a", "{exact: [x]}")], event).status, 2);
});

test("the settings keep an odd argument as one word, and warn of what hooks cannot see", () => {
  const masks = spec("a", "rules: [{name: mask, redact: {classes: [email]}}]", "egress");
  const { stdout, stderr } = hook([masks], "", "--print-settings", "--subject", "O'Hara; $(exit 3)");
  assert.match(stderr, /`mask` of crm\/a is skipped for the messages of tools that fail/);
  const settings: Settings = JSON.parse(stdout);
  const first = settings.hooks?.PreToolUse[0].hooks[0];
  assert.ok(first?.type === "command" && first.onFailure === "block");
  assert.equal(
    execSync(first.command, { input: JSON.stringify(before("mcp__a__b")), encoding: "utf8" }).trim(),
    "{}",
  );
});

// The one scenario that every gateway runs, under the policies of data/specs.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  assertLacks,
  type Environment,
  type Json,
  ROOT,
  type Running,
  type Scope,
  scratch,
} from "../support/project.js";
import type { Agent, Outcome } from "./agent.js";
import { type Crm, CUSTOMER, PHOTO, startCrm } from "./crm.js";
import { Line } from "./network.js";

export interface Caller {
  email: string;
  groups: string[];
}

export const ADMIN: Caller = { email: "admin@example.com", groups: ["admins"] };
export const CLERK: Caller = { email: "clerk@example.com", groups: ["sales"] };

export interface Gateway {
  connect(caller: Caller): Promise<Agent>;
}

/** Gatewright or OPA, as the gateway's page starts it. */
export type Decider = Pick<Running, "url" | "exited" | "stderr">;

export interface Host<G extends Gateway = Gateway> {
  name: string;
  /** What becomes of a call that a rule would rewrite. */
  requests: "rewritten" | "denied";
  /** What becomes of a response that a rule would rewrite. If it is unseen, such a rule must be refused. */
  responses: "rewritten" | "denied" | "unseen";
  /** Whether a tool that is always denied is left out of the list. */
  filtersLists?: boolean;
  /** Whether the gateway never shows the result of a tool that failed. */
  hidesFailures?: boolean;
  /** Whether the gateway cannot tell a caller's groups, so that nobody earns a grant. */
  hidesGroups?: boolean;
  /** Whether the gateway fails a result that has an image. */
  refusesImages?: boolean;
  /** How the MCP server answers. By default, with event streams. */
  replies?: "json" | "events";
  /** Starts the decider on a free port, in a folder that holds `specs`. `env` is added to its environment. */
  decider(scope: Scope, folder: string, env: Environment): Decider | Promise<Decider>;
  /** A decider that is set up wrongly. By default, one that wants another token. */
  misconfigured?(scope: Scope, folder: string): Decider | Promise<Decider>;
  /** Starts the gateway before the MCP server at `server`, to ask the decider at this loopback port. */
  start(scope: Scope, server: string, deciderPort: number, folder: string): Promise<G>;
  /** For a host that asks no server: ways to break it, each of which gives the means to mend it. */
  faults?: Record<string, (stage: Stage) => () => void>;
  /** More specs, by file name. */
  specs?: Record<string, string>;
  /** This host's own tests, which run while the gateway is up. */
  more?(t: TestContext, stage: Stage<G>): Promise<void>;
}

export interface Stage<G extends Gateway = Gateway> {
  gateway: G;
  crm: Crm;
  clerk: Agent;
  /** The decider's folder and URL. */
  folder: string;
  url: string;
}

function folderWith(names: string[], more: Record<string, string> = {}): string {
  const read = (name: string): string =>
    readFileSync(join(ROOT, `tests/hosts/data/specs/${name}.yaml`), "utf8");
  const specs = [...names.map((name) => [`${name}.yaml`, read(name)]), ...Object.entries(more)];
  return scratch(Object.fromEntries(specs.map(([name, text]) => [`specs/${name}`, text])));
}

/** The call succeeds, and the server gets these arguments. */
export async function passes(
  crm: Crm,
  agent: Agent,
  tool: string,
  args: Json = {},
  got = args,
): Promise<Outcome> {
  crm.calls.length = 0;
  const outcome = await agent.call(tool, args);
  assert.ok(!outcome.hasFailed, outcome.text);
  assert.deepEqual(crm.calls, [{ tool, args: got }]);
  return outcome;
}

/** The call never reaches the server, and the agent is told this. */
export async function isDenied(
  crm: Crm,
  agent: Agent,
  tool: string,
  args: Json,
  reason: RegExp,
): Promise<void> {
  crm.calls.length = 0;
  const outcome = await agent.call(tool, args);
  assert.deepEqual(crm.calls, []);
  assert.ok(outcome.hasFailed, outcome.text);
  assert.match(outcome.text, reason);
}

async function requests(t: TestContext, host: Host, { gateway, crm, clerk }: Stage): Promise<void> {
  await t.test("an allowed call passes, under the gateway's name for the tool", async () => {
    assert.match((await passes(crm, clerk, "get_status")).text, /All is well/);
    await passes(crm, clerk, "update_record", { id: 1, note: "fine" });
  });
  await t.test("a denied call gives its reason, and the session goes on", async () => {
    await isDenied(crm, clerk, "update_record", { id: 7, note: "fine" }, /Record 7 is locked/);
    await passes(crm, clerk, "get_status");
  });
  await t.test("the allowlist denies another tool, though the call has no arguments", async () => {
    await isDenied(crm, clerk, "export_all", {}, /This tool is not on the list/);
    assert.equal(await clerk.isOffered("export_all"), !host.filtersLists);
    assert.ok(await clerk.isOffered("get_status"));
  });
  await t.test("only a member of the group earns its grant", async () => {
    await isDenied(crm, clerk, "delete_record", { id: 1 }, /Only admins may delete records/);
    const admin = await gateway.connect(ADMIN);
    if (host.hidesGroups) await isDenied(crm, admin, "delete_record", { id: 1 }, /Only admins/);
    else await passes(crm, admin, "delete_record", { id: 1 });
  });
  await t.test(`an argument over its limit is ${host.requests}`, async () => {
    await passes(crm, clerk, "list_records", { limit: 20 });
    if (host.requests === "denied") await isDenied(crm, clerk, "list_records", { limit: 5000 }, /rewrit/);
    else await passes(crm, clerk, "list_records", { limit: 5000 }, { limit: 50 });
  });
  await t.test(`an image ${host.refusesImages ? "is refused" : "passes"}`, async () => {
    if (host.refusesImages) return assert.ok((await clerk.call("get_photo")).hasFailed);
    assert.ok((await passes(crm, clerk, "get_photo")).text.includes(PHOTO));
  });
}

async function responses(t: TestContext, host: Host, { crm, clerk }: Stage): Promise<void> {
  const identifiers = [CUSTOMER.mail, String(CUSTOMER.card)];
  await t.test(`text and structured results with identifiers are ${host.responses}`, async () => {
    const outcome = await clerk.call("get_customer");
    assertLacks(outcome.text, identifiers);
    assert.equal(outcome.hasFailed, host.responses === "denied", outcome.text);
    if (outcome.hasFailed) return;
    const masked = { ...CUSTOMER, mail: "[REDACTED-EMAIL]", card: "[REDACTED-CARD]" };
    const { content, structuredContent } = outcome.result;
    // Claude Code gives the model one text, which is the structured content's JSON.
    if (typeof content === "string") return assert.deepEqual(JSON.parse(content), masked);
    assert.deepEqual([JSON.parse(content[0].text), structuredContent], [masked, masked]);
  });
  if (!host.hidesFailures)
    await t.test("a tool's failure holds no identifier", async () => {
      const outcome = await clerk.call("find_customer");
      assertLacks(outcome.text, identifiers);
      assert.ok(outcome.hasFailed);
      if (host.responses === "rewritten") assert.match(outcome.text, /no access to \[REDACTED-EMAIL\]/);
    });
  await t.test("a token cannot be written back", () =>
    isDenied(
      crm,
      clerk,
      "update_record",
      { id: 1, note: "Ask [REDACTED-EMAIL]" },
      /stands for a hidden value/,
    ),
  );
}

/** Waits for the gateway to reconnect, so that the next failure is not the last one's echo. */
async function recovers(agent: Agent): Promise<void> {
  for (let tries = 0; (await agent.call("get_status")).hasFailed; tries++) {
    assert.ok(tries < 120, "calls still fail with the decider back");
    await sleep(500);
  }
}

export function scenario<G extends Gateway>(host: Host<G>): void {
  test(host.name, async (t) => {
    const all = ["access", "page-size", "customers"];
    const folder = folderWith(host.responses === "unseen" ? all.slice(0, 2) : all, host.specs);
    const url = await (await host.decider(t, folder, {})).url();
    const line = new Line();
    line.switchTo(url);
    const crm = await startCrm(t, host.replies ?? "events");
    const gateway = await host.start(t, crm.url, await line.open(t), folder);
    const stage = { gateway, crm, clerk: await gateway.connect(CLERK), folder, url };

    await requests(t, host, stage);
    if (host.responses !== "unseen") await responses(t, host, stage);
    else
      await t.test("a rule on responses is refused by name", async () => {
        const decider = await host.decider(t, folderWith(all), {});
        await assert.rejects(decider.url());
        assert.notEqual(await decider.exited, 0);
        assert.match(decider.stderr, /`mask`/);
      });
    await host.more?.(t, stage);

    const cutTo = (target: string) => () => {
      line.switchTo(target);
      return () => line.switchTo(url);
    };
    const misconfigured = async (): Promise<Decider> =>
      host.misconfigured?.(t, folder) ??
      host.decider(t, folder, { GATEWRIGHT_SERVE_TOKEN: "a-token-that-the-gateway-does-not-have" });
    const faults: NonNullable<Host["faults"]> = host.faults ?? {
      down: cutTo("down"),
      slow: cutTo("slow"),
      misconfigured: cutTo(await (await misconfigured()).url()),
    };
    for (const [fault, cause] of Object.entries(faults))
      await t.test(`with the decider ${fault}, an allowed call fails`, async () => {
        await recovers(stage.clerk);
        const mend = cause(stage);
        await isDenied(crm, stage.clerk, "get_status", {}, /./).finally(mend);
      });
    if (host.responses !== "unseen")
      await t.test("if the decider fails while a call runs, its result is withheld", async () => {
        await recovers(stage.clerk);
        let mend: (() => void) | undefined;
        crm.onCall = () => {
          mend = faults.down(stage);
        };
        const { text } = await stage.clerk.call("get_customer");
        crm.onCall = undefined;
        assert.ok(mend, text);
        mend();
        assertLacks(text, [CUSTOMER.name]);
      });
    await t.test("calls pass again once the decider is back", () => recovers(stage.clerk));
  });
}

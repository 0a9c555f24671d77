// Limits, marks, approvals, decision lines and reloads, through real gateways.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { CUSTOMER, startCrm } from "./harness/crm.js";
import { type Change, replacing, startEnvoy, withFilter } from "./harness/envoy.js";
import { printed } from "./harness/pages.js";
import { ADMIN, CLERK, isDenied, passes } from "./harness/scenario.js";
import { JWKS, signedIn, withTokens } from "./harness/tokens.js";
import { certificates } from "./support/certificates.js";
import { ANY_PORT, assertLacks, BINARY, eventually, jsonLines, Running, scratch } from "./support/project.js";
import { startServe } from "./support/servers.js";
import { stateFile } from "./support/state.js";
import { json, post } from "./support/wire.js";

const REQUESTS = `version: 1
app: crm
name: pace
direction: ingress
rules:
  - {name: twice, tools: {exact: [list_records]}, limit: {calls: 2, per: 1h}, reason: Two lists an hour.}
  - {name: cap, tools: {exact: [list_records]}, when: {arg: limit, min: 1000}, clamp: {arg: limit, max: 50}}
  - {name: deletes, tools: {exact: [delete_record]}, approve: {by: {groups: [admins]}}, reason: Ask an admin.}
  - {name: seen, tools: {exact: [get_photo]}, mark: {name: untrusted, for: 1h}}
  - {name: quiet, tools: {exact: [export_all]}, forbid: {marked: untrusted}, reason: Not after a photo.}
`;
const RESPONSES =
  "{version: 1, app: crm, name: out, direction: egress, rules: [{name: mask, redact: {classes: [email]}}]}";
const FILTERS: Record<string, Change[]> = {
  envoy: [],
  "envoy-authz": [withFilter(printed("envoy.md", "metadata_context_namespaces"))],
  authz: [withFilter(printed("envoy.md", "http_service")), replacing("forward: false", "forward: true")],
};

for (const [source, changes] of Object.entries(FILTERS))
  test(`state and monitoring through ${source}`, async (t) => {
    const [specs, files] = [scratch({ "pace.yaml": REQUESTS }), scratch({ keys: JWKS, lines: "" })];
    const signIn = ["--jwks", join(files, "keys"), "--issuer", "https://id.example.com", "--audience", "mcp"];
    const [url, serve] = await startServe(t, [
      specs,
      "--state",
      stateFile(),
      "--decision-log",
      join(files, "lines"),
      ...signIn,
    ]);
    const crm = await startCrm(t, "events");
    const gateway = withTokens(t, await startEnvoy(t, crm.url, new URL(url).port, ...changes));
    const [clerk, admin] = await Promise.all([CLERK, ADMIN].map(gateway.connect));
    const lines = (tool: string) =>
      jsonLines(readFileSync(join(files, "lines"), "utf8")).filter((line) => line.tool === tool);

    await t.test("a limit counts each caller's calls, and none that was denied", async () => {
      if (source !== "envoy") await isDenied(crm, clerk, "list_records", { limit: 5000 }, /rewrit/);
      for (const agent of [clerk, admin, clerk]) await passes(crm, agent, "list_records", { limit: 1 });
      await isDenied(crm, clerk, "list_records", { limit: 1 }, /Two lists an hour/);
    });
    await t.test("a mark holds for its caller", async () => {
      await passes(crm, clerk, "get_photo");
      await isDenied(crm, clerk, "export_all", {}, /Not after a photo/);
      await passes(crm, admin, "export_all");
    });
    await t.test("an approval lets one call through", async () => {
      await isDenied(crm, clerk, "delete_record", { id: 1 }, /Ask an admin/);
      const [{ id }] = (await json(fetch(`${url}/approvals`, { headers: signedIn(ADMIN) }))).approvals;
      const approve = async (caller = ADMIN) =>
        (await post(`${url}/approvals/${id}/approve`, {}, signedIn(caller))).status;
      assert.deepEqual([await approve(CLERK), await approve()], [403, 200]);
      await passes(crm, clerk, "delete_record", { id: 1 });
      await isDenied(crm, clerk, "delete_record", { id: 1 }, /Ask an admin/);
    });
    await t.test("each call has one line, and is counted", async () => {
      await eventually(() => lines("delete_record").length === 3);
      assert.deepEqual(
        lines("export_all").map((line) => [line.source, line.decision, line.rules]),
        [
          [source, "deny", { "crm/pace:quiet": "deny" }],
          [source, "allow", undefined],
        ],
      );
      assert.match(
        await (await fetch(`${url}/metrics`)).text(),
        /^gatewright_rule_hits_total\{rule="crm\/pace:twice",effect="deny"\} 1$/m,
      );
    });
    await t.test(
      "a new rule on responses holds in the open session, or else closes the gateway",
      async () => {
        writeFileSync(join(specs, "out.yaml"), RESPONSES);
        await eventually(() => serve.stderr.includes("reloaded"));
        // The client checks results against the schemas that it was last given.
        if (source === "envoy") assert.ok(await clerk.isOffered("get_customer"));
        const { text } = await clerk.call("get_customer");
        assertLacks(text, [CUSTOMER.mail]);
        assert.match(text, source === "envoy" ? /REDACTED-EMAIL/ : /`mask` of crm\/out cannot be enforced/);
        if (source === "envoy")
          assert.deepEqual((await eventually(() => lines("get_customer")[0])).rules, {
            "crm/out:mask": "rewrite",
          });
      },
    );
  });

test("Envoy reaches serve over TLS, with a certificate and a token", async (t) => {
  const [tls, crm] = [certificates(), await startCrm(t, "json")];
  const command = [BINARY, "serve", scratch({ "out.yaml": RESPONSES }), "--addr", ANY_PORT, ...tls.arguments];
  const serve = new Running(t, command, { GATEWRIGHT_SERVE_TOKEN: "sesame" });
  const port = await eventually(() => /listening on https:\S+:(\d+)/.exec(serve.stderr)?.[1]);
  const socket = printed("envoy.md", "transport_socket", {
    "ca.pem": tls.authority,
    "client.pem": tls.client.cert,
    "client.key": tls.client.key,
  });
  const url = await startEnvoy(
    t,
    crm.url,
    port,
    (configuration) => configuration + socket.replace(/^(?=.)/gm, " ".repeat(6)),
    replacing(/grpc_service: .*/, printed("envoy.md", "initial_metadata", { TOKEN: "sesame" }).trim()),
  );
  assert.match(
    (await passes(crm, await withTokens(t, url).connect(CLERK), "get_customer")).text,
    /REDACTED-EMAIL/,
  );
});

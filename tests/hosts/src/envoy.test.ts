// Envoy's three filters, in the one scenario.

import assert from "node:assert/strict";
import { type Change, replacing, startEnvoy, withFilter } from "./harness/envoy.js";
import { printed } from "./harness/pages.js";
import { call, send } from "./harness/raw.js";
import { type Host, scenario } from "./harness/scenario.js";
import { type HttpGateway, printedServe, withTokens } from "./harness/tokens.js";

const start =
  (...changes: Change[]): Host<HttpGateway>["start"] =>
  async (scope, server, port) =>
    withTokens(scope, await startEnvoy(scope, server, port, ...changes));

for (const replies of ["events", "json"] as const)
  scenario({
    name: `Envoy's ext_proc, before a server that answers with ${replies}`,
    requests: "rewritten",
    responses: "rewritten",
    filtersLists: true,
    replies,
    decider: printedServe("envoy.md", "specs --for envoy "),
    start: start(),
    async more(t, { gateway }) {
      await t.test("a caller with no token gets Envoy's own 401", async () => {
        assert.equal((await send(gateway.url, call(1, "get_status"), { authorization: "" })).status, 401);
      });
    },
  });

scenario({
  name: "Envoy's ext_authz over gRPC",
  requests: "denied",
  responses: "unseen",
  decider: printedServe("envoy.md", "--for envoy-authz"),
  start: start(withFilter(printed("envoy.md", "metadata_context_namespaces"))),
  async more(t, { gateway, crm, url }) {
    await t.test("a denial is a tool error in JSON, with the status 200", async () => {
      const denied = await send(gateway.url, call(1, "export_all"));
      assert.deepEqual([denied.status, denied.headers.get("content-type")], [200, "application/json"]);
      assert.match(await denied.text(), /not on the list.*"isError":true/);
    });
    await t.test("a body that Envoy leaves out or cuts short is denied", async () => {
      const filter = withFilter(printed("envoy.md", "metadata_context_namespaces"));
      const padded = `${JSON.stringify(call(1, "get_status")).padEnd(200)}${JSON.stringify(call(2, "export_all"))}`;
      for (const change of [
        replacing(/.*with_request_body.*\n/, ""),
        replacing("16777216, allow_partial_message: false", "200, allow_partial_message: true"),
      ]) {
        const denied = await send(await startEnvoy(t, crm.url, new URL(url).port, filter, change), padded);
        assert.equal(denied.status, 403);
        assert.match(await denied.text(), /did not send its whole body/);
      }
    });
  },
});

scenario({
  name: "Envoy's ext_authz over HTTP",
  requests: "denied",
  responses: "unseen",
  decider: printedServe("envoy.md", "--for envoy-http-authz"),
  start: start(withFilter(printed("envoy.md", "http_service")), replacing("forward: false", "forward: true")),
});

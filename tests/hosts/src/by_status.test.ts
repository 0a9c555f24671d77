// nginx and Traefik in the one scenario, and hosts that go by status at the wrong path.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { userInfo } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { mcpAgent } from "./harness/agent.js";
import { startCrm } from "./harness/crm.js";
import { type Change, replacing, startEnvoy, withFilter } from "./harness/envoy.js";
import { answering, freePort } from "./harness/network.js";
import { printed, Script } from "./harness/pages.js";
import { call, send } from "./harness/raw.js";
import { isDenied, passes, scenario } from "./harness/scenario.js";
import { type HttpGateway, printedServe, withTokens } from "./harness/tokens.js";
import { certificates } from "./support/certificates.js";
import { ANY_PORT, BINARY, eventually, ROOT, Running, type Scope, scratch } from "./support/project.js";
import { startServe } from "./support/servers.js";

const ACCESS = join(ROOT, "tests/hosts/data/specs/access.yaml");

async function runNginx(scope: Scope, port: number, http: string): Promise<string> {
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (kind) => `${kind}_temp_path ${kind};`,
  );
  // Root's nginx would run as another user, who cannot read the scratch folder.
  const main = `user ${userInfo().username}; daemon off; master_process off; pid pid; events {} http { access_log off; ${folders.join(" ")}\n${http}}`;
  const nginx = new Script(
    scope,
    scratch({ "nginx.conf": main }),
    'nginx -p "$HOME" -c nginx.conf -e stderr',
  );
  await answering(nginx, `http://127.0.0.1:${port}/none`);
  return `http://127.0.0.1:${port}`;
}

async function startNginx(scope: Scope, server: string, deciderPort: number): Promise<HttpGateway> {
  const port = await freePort();
  const ports = { ":8080": `:${port}`, ":3000": `:${new URL(server).port}`, ":8181": `:${deciderPort}` };
  return withTokens(
    scope,
    `${await runNginx(scope, port, printed("nginx.md", "upstream gatewright", ports))}/mcp`,
  );
}

async function runTraefik(scope: Scope, configuration: string): Promise<string> {
  const port = await freePort();
  const command = printed("traefik.md", "--entryPoints", { 8080: port });
  await answering(
    new Script(scope, scratch({ "mcp.yaml": configuration }), command),
    `http://127.0.0.1:${port}`,
  );
  // It listens before it has read its routers.
  await eventually(async () => (await fetch(`http://127.0.0.1:${port}/mcp`)).status !== 404);
  return `http://127.0.0.1:${port}`;
}

async function startTraefik(
  scope: Scope,
  server: string,
  port: number | string,
  ...changes: Change[]
): Promise<HttpGateway> {
  const page = printed("traefik.md", "forwardAuth:", { 3000: new URL(server).port, 8181: port });
  return withTokens(
    scope,
    `${await runTraefik(
      scope,
      changes.reduce((text, change) => change(text), page),
    )}/mcp`,
  );
}

for (const [name, start] of Object.entries({ nginx: startNginx, Traefik: startTraefik }))
  scenario({
    name,
    requests: "denied",
    responses: "unseen",
    decider: printedServe(`${name.toLowerCase()}.md`, "gatewright serve"),
    start: (scope, server, port) => start(scope, server, port),
    async more(t, { gateway, crm, clerk }) {
      await t.test(
        "a denial reaches the client as a tool error, which ends no client's session",
        async () => {
          assert.equal((await clerk.call("export_all")).result.isError, true);
        },
      );
      await t.test("a large call is judged whole", async () => {
        const note = "word ".repeat(200_000);
        await passes(crm, clerk, "update_record", { note, id: 1 });
        await isDenied(crm, clerk, "update_record", { note, id: 7 }, /Record 7 is locked/);
      });
      await t.test("a caller with no valid token gets 401", async () => {
        const refused = await send(gateway.url, call(1, "get_status"), { authorization: "Bearer a.b.c" });
        assert.deepEqual([refused.status, refused.headers.get("www-authenticate")], [401, "Bearer"]);
      });
    },
  });

test("Traefik names the caller in headers, and proves itself with a certificate", async (t) => {
  const [tls, crm] = [certificates(), await startCrm(t, "json")];
  const own = [
    "--user-header",
    "X-User",
    "--groups-header",
    "X-Groups",
    "--addr",
    ANY_PORT,
    ...tls.arguments,
  ];
  const serve = new Running(t, [BINARY, "serve", ACCESS, "--for", "traefik", ...own]);
  const port = await eventually(() => /listening on https:\S+:(\d+)/.exec(serve.stderr)?.[1]);
  const hash = execFileSync("openssl", ["passwd", "-apr1", "sesame"], { encoding: "utf8" }).trim();
  const signIn = `
    user: {basicAuth: {users: ["ana:${hash}"], headerField: X-User}}
    admins: {headers: {customRequestHeaders: {X-Groups: "sales, admins"}}}
    denial:`;
  const gateway = await startTraefik(
    t,
    crm.url,
    port,
    replacing("[gatewright]", "[user, admins, gatewright]"),
    (text) => text.replace("\n    denial:", () => signIn),
    replacing(
      /address: http(.*)\?.*/,
      `address: https$1\n        tls: {ca: ${tls.authority}, cert: ${tls.client.cert}, key: ${tls.client.key}}`,
    ),
  );
  const ana = await mcpAgent(t, gateway.url, { authorization: `Basic ${btoa("ana:sesame")}` });
  await passes(crm, ana, "delete_record", { id: 1 });
  await isDenied(crm, ana, "export_all", {}, /not on the list/);
});

test("no path of serve lets a forbidden call through a host that goes by status", async (t) => {
  const [[serve], crm] = await Promise.all([
    startServe(t, [ACCESS, "--user-header", "user-agent"]),
    startCrm(t, "json"),
  ]);
  const paths = [
    ...["", "/crm/ingress/access", "/crm/ingress/access/allow", "/envoy/authz/allow"].flatMap((rest) => [
      `/v1/data${rest}`,
      `/v0/data${rest}`,
    ]),
    ...["authz", "denial", "contextforge", "litellm", "claude-code"].map((name) => `/v1/${name}`),
    ...["/", "/health", "/ready", "/metrics", "/approvals", "/envoy.service.auth.v3.Authorization/Check"],
  ];
  const port = await freePort();
  const locations = paths.map(
    (path, n) => `
      location = /${n} { auth_request /ask${n}; proxy_pass ${crm.url}; }
      location = /ask${n} { internal; proxy_pass ${serve}${path}; proxy_pass_request_body off; proxy_set_header Content-Length ""; }`,
  );
  const nginx = await runNginx(t, port, `server { listen 127.0.0.1:${port}; ${locations.join("")} }`);
  const asks = paths.flatMap((path) =>
    [{}, { forwardBody: true, preserveRequestMethod: true }].map((more) => ({
      address: serve + path,
      ...more,
    })),
  );
  const each = (make: (ask: object, n: number) => object): object =>
    Object.fromEntries(asks.map((ask, n) => [`m${n}`, make(ask, n)]));
  const routers = each((_, n) => ({
    rule: `Path(\`/${n || "mcp"}\`)`,
    middlewares: [`m${n}`],
    service: "crm",
  }));
  const services = { crm: { loadBalancer: { servers: [{ url: crm.url }] } } };
  const traefik = await runTraefik(
    t,
    JSON.stringify({ http: { routers, middlewares: each((forwardAuth) => ({ forwardAuth })), services } }),
  );
  const filter = withFilter(printed("envoy.md", "http_service").replace(/.*path_prefix.*\n/, ""));
  const anyPath = [
    filter,
    replacing("path: /mcp", "prefix: /"),
    replacing("timeout: 0s}", "regex_rewrite: {pattern: {regex: ^.*$}, substitution: /mcp}}"),
  ];
  const envoys = await Promise.all(
    [[], [replacing(/.*with_request_body.*\n/, "")]].map((more) =>
      startEnvoy(t, crm.url, new URL(serve).port, ...anyPath, ...more),
    ),
  );
  const urls = [
    ...paths.map((_, n) => `${nginx}/${n}`),
    ...asks.map((_, n) => `${traefik}/${n || "mcp"}`),
    ...envoys.flatMap((envoy) => paths.map((path) => new URL(envoy).origin + path)),
  ];
  for (const url of urls)
    for (const body of [call(1, "export_all"), { ...call(1, "export_all"), input: {} }]) {
      const response = await send(`${url}?input={}`, body, { accept: "*/*" });
      // The server refuses this `accept` with 406, so that status means that the gateway passed the request on.
      assert.ok(response.status >= 300 && response.status !== 406, `${url}: ${response.status}`);
    }
  assert.equal((await send(crm.url, call(1, "export_all"), { accept: "*/*" })).status, 406);
});

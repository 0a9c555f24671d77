// The Dockerfile and the manifests of runtime/deploy, as far as they can be tried without containers.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { mcpAgent } from "./harness/agent.js";
import { apiServer, DOCKERFILE, instruction, Node, until } from "./harness/cluster.js";
import { CUSTOMER, startCrm } from "./harness/crm.js";
import { printed } from "./harness/pages.js";
import { JWKS, signedIn } from "./harness/tokens.js";
import { gatewright, type Json, ROOT, type Running, scoped, scratch, succeeds } from "./support/project.js";

const KINDS = "configmaps,secrets,services,deployments,statefulsets,persistentvolumeclaims";
const VERSION = succeeds(["--version"]).trim().split(" ")[1];

test("the Dockerfile builds with the project's Rust, and starts the command", () => {
  const rust = /^rust-version = "(.*)"/m.exec(readFileSync(join(ROOT, "Cargo.toml"), "utf8"))?.[1];
  assert.ok(DOCKERFILE.includes(`FROM rust:${rust}-`));
  const crate = /cargo install .*--path (\S+)/.exec(DOCKERFILE)?.[1] ?? "";
  const [program, ...args] = [...instruction("ENTRYPOINT"), ...instruction("CMD")];
  assert.ok(readFileSync(join(ROOT, crate, "Cargo.toml"), "utf8").includes(`\nname = "${program}"\n`));
  assert.match(succeeds(args), /Usage: gatewright/);
});

test("the manifests' specs pass their own examples", () => {
  const specs = join(ROOT, "runtime/deploy/kubernetes/specs");
  succeeds(["check", "--strict", specs]);
  succeeds(["test", specs]);
});

test("the API server takes the manifests, and their pods work together", async (t) => {
  const objects: Json[] = await scoped(async (scope) => {
    const shell = await apiServer(scope);
    shell(printed("kubernetes.md", "kubectl apply"));
    return JSON.parse(shell(`kubectl --namespace gatewright get ${KINDS} --output json`)).items;
  });
  const [node, crm] = [await Node.of(objects), await startCrm(t, "events")];
  const settings = objects.find(({ data }) => data?.UPSTREAM).data;
  Object.assign(settings, { UPSTREAM: crm.url, JWKS: join(scratch({ keys: JWKS }), "keys") });
  for (const [kind, name] of [
    ["StatefulSet", "proxy"],
    ["Deployment", "serve"],
  ])
    assert.ok(node.object(kind, name).spec.template.spec.containers[0].image.endsWith(`:${VERSION}`));
  const pods: Record<string, Running> = { "valkey-0": await node.start(t, "valkey-0") };
  for (const name of node.names()) pods[name] ??= await node.start(t, name);

  const token = (email: string) =>
    signedIn({ email, groups: [] }, { iss: settings.ISSUER, aud: settings.AUDIENCE });
  const agent = (address: string, email: string) => mcpAgent(t, `http://${address}/mcp`, token(email));
  const routers = node.endpoints("mcp");
  // With 30, the chance that a replica gets none is two in a billion.
  const callers = [...Array(30).keys()].map((number) => `caller-${number}`);
  const agents = await Promise.all(callers.map((caller, index) => agent(routers[index % 2], caller)));
  const verified = (): Json => {
    const [, command] = printed("kubernetes.md", "audit verify").split(" -- gatewright ");
    const { mountPath } = node.object("StatefulSet", "proxy").spec.template.spec.containers[0]
      .volumeMounts[1];
    const args = command.trim().replace(mountPath, node.folder("audit")).split(" ");
    const env = { GATEWRIGHT_AUDIT_SECRET: node.secret("gatewright", "audit-secret") };
    const { status, text } = gatewright([...args, "--format", "json"], env);
    assert.equal(status, 0, text);
    return JSON.parse(text);
  };

  await t.test("each session stays on its replica, and both replicas are used", async () => {
    for (const agent of agents) {
      const { hasFailed, text } = await agent.call("get_customer");
      assert.ok(!hasFailed && text.includes("[REDACTED-EMAIL]") && !text.includes(CUSTOMER.mail), text);
    }
    const { events, chains } = verified();
    assert.equal(events, callers.length);
    assert.deepEqual(
      chains.filter((chain: Json) => chain.events > 0).map((chain: Json) => chain.replica),
      ["proxy-0", "proxy-1"],
    );
  });

  await t.test("serve answers only with the token", async () => {
    const authorization = `Bearer ${node.secret("gatewright", "serve-token")}`;
    for (const address of node.endpoints("serve")) {
      const ask = (headers = {}) =>
        fetch(`http://${address}/v1/data/platform/egress/mask/allow`, {
          method: "POST",
          headers,
          body: JSON.stringify({ input: { mode: "output", payload: { text: ["fine"] } } }),
        });
      assert.equal((await ask()).status, 401);
      assert.deepEqual(await (await ask({ authorization })).json(), { result: true });
    }
  });

  await t.test("an edited ConfigMap keeps the sessions, and its limit holds across replicas", async () => {
    const specs = node.object("ConfigMap", "specs").data;
    specs["pace.yaml"] = specs["pace.yaml"].replaceAll("1000", "3");
    for (const name of ["proxy-0", "proxy-1"]) {
      node.project(`${name}/specs`, specs);
      await until(pods[name], () => pods[name].stderr.includes("reloaded"));
    }
    for (const agent of agents) assert.equal((await agent.call("get_status")).hasFailed, false);
    const [first, second] = await Promise.all(
      node.endpoints("proxy").map((address) => agent(address, "busy")),
    );
    const failures: boolean[] = [];
    for (const agent of [first, second, first, second, first])
      failures.push((await agent.call("get_status")).hasFailed);
    assert.deepEqual(failures, [false, false, false, true, true]);
    await Promise.all([first, second, ...agents].map(({ client }) => client.close()));
  });

  await t.test("a stopped replica's callers are served, and it then continues its chain", async () => {
    const before = verified().events;
    assert.equal(await pods["proxy-0"].stop(), 0);
    for (const caller of callers) {
      const moved = await agent(routers[0], caller);
      assert.equal((await moved.call("get_status")).hasFailed, false);
      await moved.client.close();
    }
    await node.start(t, "proxy-0");
    const { events, chains } = verified();
    assert.deepEqual([events, chains.length], [before + callers.length, 2]);
  });

  await t.test("pods are not ready while Valkey is down, and it keeps what was counted", async () => {
    await pods["valkey-0"].stop("SIGKILL");
    const users = ["proxy-1", "serve-0"];
    for (const name of users) await until(pods[name], async () => !(await node.isReady(name)));
    await node.start(t, "valkey-0");
    for (const name of users) await until(pods[name], () => node.isReady(name));
    const [busy, idle] = await Promise.all(
      ["busy", "idle"].map((name) => agent(node.endpoints("proxy-1")[0], name)),
    );
    const outcomes = [await busy.call("get_status"), await idle.call("get_status")];
    assert.deepEqual(
      outcomes.map(({ hasFailed }) => hasFailed),
      [true, false],
    );
    await Promise.all([busy.client.close(), idle.client.close()]);
  });
});

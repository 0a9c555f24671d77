// ContextForge with its own two OPA plugins, real OPA and a bundle.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { dirname, join } from "node:path";
import { launch, populate } from "./harness/contextforge.js";
import { answering, freePort } from "./harness/network.js";
import { HOSTS, printed, Script } from "./harness/pages.js";
import { type Decider, scenario } from "./harness/scenario.js";
import { BINARY, type Scope, scratch } from "./support/project.js";

const PAGE = "contextforge-opa.md";
const SOURCE = "mcp_contextforge_gateway-1.1.0.tar.gz";

async function startOpa(scope: Scope, folder: string, bundleCommand: string): Promise<Decider> {
  execSync(`PATH=${dirname(BINARY)}:$PATH; ${bundleCommand}`, { cwd: folder, stdio: "pipe" });
  const address = `127.0.0.1:${await freePort()}`;
  const opa = new Script(scope, folder, printed(PAGE, "opa run", { "127.0.0.1:8181": address }));
  await answering(opa, `http://${address}/health`);
  return Object.assign(opa, { url: async () => `http://${address}` });
}

scenario({
  name: "ContextForge with OPA",
  requests: "denied",
  responses: "denied",
  hidesGroups: true,
  refusesImages: true,
  decider(scope, folder) {
    const command = /^\$ (gatewright bundle .*)/m.exec(printed(PAGE, "gatewright bundle"));
    assert.ok(command);
    return startOpa(scope, folder, command[1]);
  },
  // A bundle without the adapters.
  misconfigured: (scope, folder) => startOpa(scope, folder, "gatewright bundle --out contextforge.tar.gz"),
  async start(scope, server, port) {
    const folder = scratch({ "policy-plugins/config.yaml": printed(PAGE, "plugins:", { "8181": port }) });
    const unpack = printed(PAGE, "tar -xzf", { [SOURCE]: join(HOSTS, "sources", SOURCE) });
    execSync(unpack, { cwd: folder, shell: "bash" });
    return populate(scope, await launch(scope, PAGE, folder), server);
  },
});

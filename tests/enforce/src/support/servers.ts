// The decision server, and real OPA to hold it against.

import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { ANY_PORT, BINARY, type Environment, eventually, Running, type Scope } from "./project.js";

export async function startServe(
  scope: Scope,
  args: string[],
  env: Environment = {},
): Promise<[string, Running]> {
  const running = new Running(scope, [BINARY, "serve", "--addr", ANY_PORT, ...args], env);
  return [await running.url(), running];
}

export async function startOpa(scope: Scope, args: string[]): Promise<[string, Running]> {
  // OPA does not say which port it was given, so one is found for it.
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const address = `127.0.0.1:${(probe.address() as AddressInfo).port}`;
  await once(probe.close(), "close");
  const running = new Running(scope, [
    "opa",
    "run",
    "--server",
    "--skip-version-check",
    "--log-level=error",
    "--addr",
    address,
    ...args,
  ]);
  await eventually(() => {
    if (running.child.exitCode !== null) throw new Error(running.stderr);
    return fetch(`http://${address}/health`).then(
      ({ ok }) => ok,
      () => false,
    );
  });
  return [`http://${address}`, running];
}

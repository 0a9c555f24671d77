// Loopback ports, and a line between a gateway and Gatewright that a test can cut.

import assert from "node:assert/strict";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Running, Scope } from "../support/project.js";

/** Listens on a free port until the scope ends. */
export async function listen(scope: Scope, server: Server): Promise<number> {
  const sockets: Socket[] = [];
  server.on("connection", (socket) => sockets.push(socket));
  await once(server.listen(0, "127.0.0.1"), "listening");
  scope.after(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return (server.address() as AddressInfo).port;
}

/** For a program that does not say which port it was given. */
export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

/** Waits until the program answers at this address, with any status. */
export async function answering(program: Running, url: string): Promise<void> {
  for (const end = Date.now() + 300_000; Date.now() < end; await sleep(200)) {
    assert.equal(program.child.exitCode, null, program.stderr);
    if (await fetch(url).catch(() => false)) return;
  }
  assert.fail(`${url} never answered:\n${program.stderr}`);
}

/** Passes TCP on to `target`, which is a URL. If that is "down" it hangs up, and if "slow" it never answers. */
export class Line {
  private readonly sockets = new Set<Socket>();
  private target = "down";

  /** Returns the port to give the gateway. */
  open(scope: Scope): Promise<number> {
    const server = createServer((socket) => {
      this.sockets.add(socket.on("error", () => {}));
      if (this.target === "down") return void socket.resetAndDestroy();
      if (this.target === "slow") return void socket.resume();
      const far = connect(Number(new URL(this.target).port), "127.0.0.1");
      far.on("error", () => socket.destroy());
      socket.on("close", () => far.destroy());
      socket.pipe(far).pipe(socket);
    });
    return listen(scope, server);
  }

  switchTo(target: string): void {
    this.target = target;
    for (const socket of this.sockets) socket.destroy();
    this.sockets.clear();
  }
}

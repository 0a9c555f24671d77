// The stores of state, and the people who approve calls.

import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { eventually, type Json, Running, type Scope, scratch, succeeds } from "./project.js";
import type { Scripted } from "./wire.js";

export const PASSWORD = "correct-horse-7";

export class Valkey {
  private readonly folder = scratch();
  private running?: Running;

  private constructor(
    private readonly scope: Scope,
    private readonly port: number,
    private readonly options: string[],
  ) {}

  static async start(scope: Scope, options: string[] = []): Promise<Valkey> {
    // It does not say which port it was given, so one is found for it.
    const probe = createServer().listen(0, "127.0.0.1");
    await once(probe, "listening");
    const valkey = new Valkey(scope, (probe.address() as AddressInfo).port, options);
    await once(probe.close(), "close");
    await valkey.restart();
    return valkey;
  }

  private get isSecure(): boolean {
    return this.options.includes("--tls-cert-file");
  }

  get url(): string {
    return `${this.isSecure ? "rediss" : "redis"}://:${PASSWORD}@127.0.0.1:${this.port}`;
  }

  async restart(): Promise<void> {
    const port = `--port ${this.isSecure ? "0 --tls-port " : ""}${this.port}`;
    const settings = `--bind 127.0.0.1 ${port} --requirepass ${PASSWORD} --appendonly yes`;
    const command = ["valkey-server", "--dir", this.folder, ...settings.split(" "), ...this.options];
    const running = new Running(this.scope, command);
    this.running = running;
    let said = "";
    running.child.stdout.on("data", (chunk) => {
      said += chunk;
    });
    await eventually(() => {
      if (running.child.exitCode !== null) throw new Error(said + running.stderr);
      return said.includes("Ready to accept");
    });
  }

  signal(signal: NodeJS.Signals): void {
    this.running?.child.kill(signal);
  }

  async stop(): Promise<void> {
    await this.running?.stop();
  }
}

export const stateFile = (): string => join(scratch(), "state.db");

/** Each store's name, and what makes an empty one. */
export const STORES: [string, (scope: Scope) => Promise<string>][] = [
  ["SQLite", async () => stateFile()],
  ["Valkey", async (scope) => (await Valkey.start(scope)).url],
];

export const queue = (state: string): Json[] =>
  JSON.parse(succeeds(["approvals", "list", "--state", state, "--format", "json"])).approvals;

/** The request that waits, once there is one. */
export const waiting = (state: string): Promise<Json> => eventually(() => queue(state)[0]);

export const AS_FINANCE = ["--subject", "bo", "--groups", "finance"];

export const approve = (state: string, id: string, approver = AS_FINANCE): string =>
  succeeds(["approvals", "approve", id, "--state", state, ...approver]);

export const said = (response: Json): string => response.result.content[0].text;

/** The parameters of each call of a tool that has reached the server. */
export const callsOf = (server: Scripted, tool: string): Json[] =>
  server
    .received()
    .map(({ message }) => message.params)
    .filter((params) => params?.name === tool);

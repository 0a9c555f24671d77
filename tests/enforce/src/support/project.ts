// The built command, scratch folders, and processes that end with their test.

import assert from "node:assert/strict";
import { type ChildProcessWithoutNullStreams, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

// biome-ignore lint/suspicious/noExplicitAny: the tests assert what shape a message has.
export type Json = any;
export type Environment = Record<string, string>;

/** A test, or anything else that cleans up after itself. */
export interface Scope {
  after(cleanUp: () => unknown): void;
}

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
export const ROOT = here("../../../..");
export const BINARY = process.env.GATEWRIGHT ?? join(ROOT, "target/debug/gatewright");
export const RECIPE = join(ROOT, "specs/examples/pii-gateway.yaml");
export const POLICY = here("../../data/policy");
export const SECRET = "9f2c41d07be835a6c1e04d97f3b2685a0cd7e419b6f3a852";
export const ENVIRONMENT: Environment = { PATH: process.env.PATH ?? "", GATEWRIGHT_AUDIT_SECRET: SECRET };
export const ANY_PORT = "127.0.0.1:0";
/** Whether to run the long forms, which CI leaves out. */
export const IS_FULL = process.env.GATEWRIGHT_FULL === "1";

export const ownServer = (name: string): string[] => [process.execPath, here(`../servers/${name}.js`)];
export const npmProgram = (name: string): string[] => [
  process.execPath,
  here(`../../node_modules/@modelcontextprotocol/${name}/dist/index.js`),
];
export const pythonProgram = (name: string): string[] => [here(`../../.venv/bin/${name}`)];

const SCRATCH = mkdtempSync(join(tmpdir(), "gatewright-"));
process.on("exit", () => rmSync(SCRATCH, { recursive: true, force: true }));

export function scratch(files: Record<string, string> = {}): string {
  const folder = mkdtempSync(join(SCRATCH, "case-"));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return folder;
}

export function jsonLines(text: string): Json[] {
  const finished = text.split("\n").slice(0, -1);
  return finished.map((line) => JSON.parse(line));
}

export function gatewright(args: string[], env = ENVIRONMENT): { status: number | null; text: string } {
  const ran = spawnSync(BINARY, args, { env, encoding: "utf8", maxBuffer: 1 << 30, input: "" });
  return { status: ran.status, text: ran.stdout + ran.stderr };
}

export function succeeds(args: string[]): string {
  const { status, text } = gatewright(args);
  assert.equal(status, 0, text);
  return text;
}

/** The events of a log that verifies and scans clean, decrypted. */
export function events(log: string): Json[] {
  succeeds(["audit", "scan", log]);
  return jsonLines(succeeds(["audit", "show", log]));
}

export const filesIn = (folder: string): string =>
  readdirSync(folder)
    .map((name) => readFileSync(join(folder, name), "utf8"))
    .join("");

export function assertLacks(value: unknown, secrets: string[]): void {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  assert.deepEqual(
    secrets.filter((secret) => text.includes(secret)),
    [],
  );
}

export async function eventually<T>(find: () => T | Promise<T>): Promise<NonNullable<T>> {
  for (const end = Date.now() + 60_000; Date.now() < end; await sleep(10)) {
    const found = await find();
    if (found) return found;
  }
  return assert.fail(`this never held: ${find}`);
}

export class Running {
  readonly child: ChildProcessWithoutNullStreams;
  readonly exited: Promise<number | null>;
  stderr = "";

  constructor(scope: Scope, [program, ...args]: string[], env: Environment = {}) {
    this.child = spawn(program, args, { env: { ...ENVIRONMENT, ...env } });
    this.exited = once(this.child, "close").then(([status]) => status);
    this.child.stdin.on("error", () => {});
    this.child.stderr.on("data", (chunk) => {
      this.stderr += chunk;
    });
    scope.after(() => this.stop());
  }

  /** The address that it says it listens on. */
  url(): Promise<string> {
    return eventually(() => {
      assert.equal(this.child.exitCode, null, this.stderr);
      return /listening on (http:\S+)/.exec(this.stderr)?.[1];
    });
  }

  stop(signal: NodeJS.Signals = "SIGTERM"): Promise<number | null> {
    this.child.kill(signal);
    return this.exited;
  }
}

export const listeningProxy = (scope: Scope, args: string[]): Running =>
  new Running(scope, [BINARY, "proxy", "--listen", ANY_PORT, ...args]);

/** A scope outside any test. */
export async function scoped<T>(body: (scope: Scope) => Promise<T>): Promise<T> {
  const cleanUps: (() => unknown)[] = [];
  try {
    return await body({ after: (cleanUp) => cleanUps.push(cleanUp) });
  } finally {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  }
}

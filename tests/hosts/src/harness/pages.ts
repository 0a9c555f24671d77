// Configuration and commands, as the pages of docs/deploy print them.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { BINARY, type Environment, ROOT, Running, type Scope } from "../support/project.js";

export const HOSTS = join(process.env.GATEWRIGHT_TOOLS ?? join(ROOT, ".tools"), "hosts");

/** The programs of an environment that `setup` installs. */
export const installed = (environment: "conda" | "contextforge" | "litellm" | "tools"): string =>
  join(HOSTS, environment, "bin");

/** The page's one fenced block that holds `mark`, with each key of `fill` replaced. Fill in only ports and paths. */
export function printed(page: string, mark: string, fill: Record<string, string | number> = {}): string {
  const text = readFileSync(join(ROOT, "docs/deploy", page), "utf8");
  const blocks = [...text.matchAll(/^```\w*\n(.*?)^```$/gms)].map(([, block]) => block);
  const marked = blocks.filter((block) => block.includes(mark));
  assert.equal(marked.length, 1, `${page} must have one block with ${mark}`);
  const keys = Object.keys(fill);
  for (const key of keys)
    assert.ok(marked[0].includes(key), `${page} has no ${key} in its block with ${mark}`);
  // One pass, since a port that is filled in may hold another key.
  const anyKey = new RegExp(keys.map((key) => key.replace(/\W/g, "\\$&")).join("|"), "g");
  return keys.length ? marked[0].replace(anyKey, (key) => String(fill[key])) : marked[0];
}

/** A shell script, and all that it starts. Both its streams go to `stderr`. */
export class Script extends Running {
  /** It finds `gatewright`, then the programs in `env.PATH`, then the system's, then nginx, Traefik and Envoy. */
  constructor(scope: Scope, folder: string, script: string, env: Environment = {}) {
    const path = [dirname(BINARY), env.PATH, process.env.PATH, installed("conda"), installed("tools")];
    super(scope, ["setsid", "bash", "-ec", `cd "$HOME"; exec >&2\n${script}`], {
      ...env,
      HOME: folder,
      PATH: path.filter(Boolean).join(":"),
    });
  }

  override stop(): Promise<number | null> {
    if (this.child.pid && this.child.exitCode === null && this.child.signalCode === null)
      process.kill(-this.child.pid, "SIGKILL");
    return this.exited;
  }
}

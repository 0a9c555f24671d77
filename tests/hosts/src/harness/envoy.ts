// Real Envoy, with the configuration of its page.

import assert from "node:assert/strict";
import { type Scope, scratch } from "../support/project.js";
import { answering, freePort } from "./network.js";
import { printed, Script } from "./pages.js";
import { JWKS } from "./tokens.js";

export type Change = (configuration: string) => string;

export const replacing =
  (old: string | RegExp, replacement: string): Change =>
  (configuration) => {
    const changed = configuration.replace(old, replacement);
    assert.notEqual(changed, configuration, `the configuration has no ${old}`);
    return changed;
  };

/** Puts `filter` in place of Gatewright's. */
export const withFilter = (filter: string): Change =>
  replacing(
    /^ +# Gatewright's filter\n.*# End of Gatewright's filter\n/ms,
    filter.replace(/^(?=.)/gm, " ".repeat(18)),
  );

/** Gives the URL of its MCP endpoint. */
export async function startEnvoy(
  scope: Scope,
  server: string,
  deciderPort: number | string,
  ...changes: Change[]
): Promise<string> {
  const port = await freePort();
  const page = printed("envoy.md", "static_resources", {
    8080: port,
    3000: new URL(server).port,
    8181: deciderPort,
  });
  const files = { "envoy.yaml": changes.reduce((text, change) => change(text), page), "jwks.json": JWKS };
  const command = "envoy -c envoy.yaml --concurrency 1 --disable-hot-restart --log-level error";
  const url = `http://127.0.0.1:${port}/mcp`;
  await answering(new Script(scope, scratch(files), command), url);
  return url;
}

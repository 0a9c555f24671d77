// The issuer that the pages name, with a key of the tests' own.

import { generateKeyPairSync, sign } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ANY_PORT, type Json, type Scope } from "../support/project.js";
import { mcpAgent } from "./agent.js";
import { printed, Script } from "./pages.js";
import type { Caller, Gateway, Host } from "./scenario.js";

const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

export const JWKS = JSON.stringify({
  keys: [{ ...publicKey.export({ format: "jwk" }), kid: "1", alg: "RS256" }],
});

export const claimsOf = ({ email, groups }: Caller): Json => ({
  iss: "https://id.example.com",
  aud: "mcp",
  sub: email,
  exp: Math.floor(Date.now() / 1000) + 3600,
  groups,
});

export function signedIn(caller: Caller, more: Json = {}): Record<string, string> {
  const parts = [
    { alg: "RS256", kid: "1" },
    { ...claimsOf(caller), ...more },
  ].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"));
  const signature = sign("sha256", Buffer.from(parts.join(".")), privateKey).toString("base64url");
  return { authorization: `Bearer ${[...parts, signature].join(".")}` };
}

export interface HttpGateway extends Gateway {
  url: string;
}

/** A gateway whose callers bring a token. */
export const withTokens = (scope: Scope, url: string): HttpGateway => ({
  url,
  connect: (caller) => mcpAgent(scope, url, signedIn(caller)),
});

/** `serve`, as the page's block with this mark starts it. */
export const printedServe =
  (page: string, mark: string): Host["decider"] =>
  (scope, folder, env) => {
    writeFileSync(join(folder, "jwks.json"), JWKS);
    return new Script(scope, folder, printed(page, mark, { "127.0.0.1:8181": ANY_PORT }), env);
  };

// A made-up identity provider's keys and tokens.

import { createHmac, generateKeyPairSync, type KeyObject, sign } from "node:crypto";
import { join } from "node:path";
import { type Json, scratch } from "./project.js";

export const KEYS: Record<string, KeyObject> = {
  RS256: generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey,
  ES256: generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey,
  EdDSA: generateKeyPairSync("ed25519").privateKey,
};
export const [ISSUER, AUDIENCE] = ["https://idp.example.com/", "https://mcp.example.com/mcp"];
export const now = (): number => Math.floor(Date.now() / 1000);

export function jwks(...algorithms: string[]): string {
  const publicPart = ({ kty, crv, n, e, x, y }: Json): Json => ({ kty, crv, n, e, x, y });
  return JSON.stringify({
    keys: algorithms.map((alg) => ({ ...publicPart(KEYS[alg].export({ format: "jwk" })), alg, kid: alg })),
  });
}

export function bearer(claims: Json = {}, alg = "RS256", key = KEYS[alg]): Json {
  const parts = [
    { alg, kid: alg in KEYS ? alg : "RS256" },
    { iss: ISSUER, aud: AUDIENCE, sub: "ana", exp: now() + 900, ...claims },
  ];
  const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  const signature = key
    ? sign(alg === "EdDSA" ? null : "sha256", Buffer.from(signed), { key, dsaEncoding: "ieee-p1363" })
    : createHmac("sha256", jwks("RS256")).update(signed).digest();
  return { authorization: `Bearer ${signed}.${alg === "none" ? "" : signature.toString("base64url")}` };
}

/** The arguments that make a proxy accept these tokens. */
export const signIn = (): string[] => [
  ...["--jwks", join(scratch({ keys: jwks("RS256") }), "keys")],
  ...["--issuer", ISSUER, "--audience", AUDIENCE],
];

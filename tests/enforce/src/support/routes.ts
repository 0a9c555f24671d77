// Each pairing of a transport towards the client with one towards the server.

import { BINARY, ENVIRONMENT, type Environment, listeningProxy, Running, type Scope } from "./project.js";

export type Transport = "stdio" | "http";
export const ROUTES: [Transport, Transport][] = [
  ["stdio", "stdio"],
  ["stdio", "http"],
  ["http", "stdio"],
  ["http", "http"],
];

export async function upstream(scope: Scope, transport: Transport, command: string[]): Promise<string[]> {
  return transport === "stdio" ? ["--", ...command] : ["--upstream", await new Running(scope, command).url()];
}

/** What a client needs to reach a proxy with these arguments. */
export async function entrance(
  scope: Scope,
  transport: Transport,
  args: string[],
): Promise<URL | { command: string; args: string[]; env: Environment; stderr: "ignore" }> {
  if (transport === "http") return new URL(await listeningProxy(scope, ["--no-auth", ...args]).url());
  return { command: BINARY, args: ["proxy", ...args], env: ENVIRONMENT, stderr: "ignore" };
}

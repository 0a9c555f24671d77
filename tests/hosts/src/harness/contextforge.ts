// The real ContextForge, with users, teams and the MCP server added through its own API.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import type { Environment, Json, Scope } from "../support/project.js";
import { mcpAgent } from "./agent.js";
import { answering, freePort } from "./network.js";
import { installed, printed, Script } from "./pages.js";
import { ADMIN, type Caller, CLERK } from "./scenario.js";

const secret = (): string => `aA1!${randomBytes(24).toString("base64url")}`;
const [OWNER, PASSWORD] = ["owner@example.com", "uQ7!vK2#mZ9$wX4&tR6@pL3^"];

/** The gateway, started in `folder` as the page says. */
export async function launch(
  scope: Scope,
  page: string,
  folder: string,
  env: Environment = {},
): Promise<[Script, string]> {
  const port = await freePort();
  const script = new Script(scope, folder, printed(page, "PLUGINS_ENABLED=true", { "4444": port }), {
    PATH: installed("contextforge"),
    DATABASE_URL: `sqlite:///${folder}/gateway.db`,
    JWT_SECRET_KEY: secret(),
    AUTH_ENCRYPTION_SECRET: secret(),
    BASIC_AUTH_PASSWORD: secret(),
    DEFAULT_USER_PASSWORD: secret(),
    PLATFORM_ADMIN_EMAIL: OWNER,
    PLATFORM_ADMIN_PASSWORD: PASSWORD,
    PASSWORD_CHANGE_ENFORCEMENT_ENABLED: "false",
    SSRF_ALLOW_LOCALHOST: "true",
    RATE_LIMITING_ENABLED: "false",
    MCPGATEWAY_CATALOG_ENABLED: "false",
    OTEL_ENABLE_OBSERVABILITY: "false",
    ...env,
  });
  return [script, `http://127.0.0.1:${port}`];
}

export async function populate(scope: Scope, [script, url]: [Script, string], server: string) {
  await answering(script, `${url}/health`);
  const post = async (headers: Environment, path: string, body: Json): Promise<Json> => {
    const response = await fetch(url + path, {
      method: "POST",
      headers: { "content-type": "application/json", ...headers },
      body: JSON.stringify(body),
    });
    const text = await response.text();
    assert.ok(response.ok, `${path}: ${text}`);
    return JSON.parse(text);
  };
  const signIn = async (email: string): Promise<Environment> => ({
    authorization: `Bearer ${(await post({}, "/auth/login", { email, password: PASSWORD })).access_token}`,
  });
  const owner = await signIn(OWNER);
  for (const { email, groups } of [ADMIN, CLERK]) {
    await post(owner, "/auth/email/admin/users", { email, password: PASSWORD, full_name: "Test" });
    const team = await post(owner, "/teams/", { name: groups[0] });
    await post(owner, `/teams/${team.id}/members`, { email, role: "member" });
  }
  await post(owner, "/gateways", {
    name: "crm",
    url: server,
    transport: "STREAMABLEHTTP",
    visibility: "public",
  });
  return {
    script,
    postAs: async ({ email }: Caller, path: string, body: Json) => post(await signIn(email), path, body),
    connect: async ({ email }: Caller) =>
      mcpAgent(scope, `${url}/mcp`, await signIn(email), (tool) => `crm-${tool.replaceAll("_", "-")}`),
  };
}

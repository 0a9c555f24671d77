// The catalogue's policy for PostgreSQL, before the real server and a database of the test's own.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { behind } from "./support/catalogue.js";
import { ENVIRONMENT, eventually, type Json, npmProgram, type Scope } from "./support/project.js";

const NOBODY = 65534;

/** Starts a database on a socket in a temporary folder, and gives its URL. */
async function database(scope: Scope): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), "gatewright-"));
  // It refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  const options = { cwd: folder, env: ENVIRONMENT, ...user };
  execFileSync("initdb", ["-D", "data", "--no-sync", "--auth=trust", "--username=owner"], options);
  const server = spawn("postgres", ["-D", "data", "-F", "-h", "", "-k", folder], options);
  const closed = once(server, "close");
  scope.after(async () => {
    server.kill("SIGINT");
    await closed;
    rmSync(folder, { recursive: true });
  });
  let log = "";
  server.stderr.on("data", (chunk) => {
    log += chunk;
  });
  await eventually(() => {
    assert.equal(server.exitCode, null, log);
    return log.includes("ready to accept connections");
  });
  return `postgresql://owner@${encodeURIComponent(folder)}/postgres`;
}

test("a read-only database can be read, and not changed by what the server alone lets through", async (t) => {
  const server = [...npmProgram("server-postgres"), await database(t)];
  const direct = new Client({ name: "test", version: "1" });
  const [command, ...args] = server;
  await direct.connect(new StdioClientTransport({ command, args, env: ENVIRONMENT, stderr: "ignore" }));
  t.after(() => direct.close());
  async function unguarded(sql: string): Promise<string> {
    // Its answer to several statements has no text, which `callTool` would refuse.
    const params = { name: "query", arguments: { sql } };
    const result: Json = await direct.request({ method: "tools/call", params }, ResultSchema);
    return result.content[0].text;
  }
  const state = () =>
    unguarded("SELECT count(*), (SELECT count(*) FROM pg_locks WHERE objid = 7) AS locks FROM events");
  await unguarded("COMMIT; CREATE TABLE events AS SELECT 41 AS id, 'delete' AS action");

  const { tools, passes, denies } = await behind(t, "postgres/read-only", server);
  assert.deepEqual(await tools(), ["query"]);
  for (const [sql, expected] of [
    ["SELECT id + 1 FROM events WHERE action = 'delete'; -- DROP", /42/],
    ["WITH e AS (SELECT * FROM events) SELECT upper(action) FROM e", /DELETE/],
    ["EXPLAIN ANALYZE SELECT * FROM events", /Seq Scan/],
    ["SHOW transaction_read_only", /\\"on\\"/],
  ] as const) {
    assert.match(await passes("query", { sql }), expected);
  }

  for (const sql of [
    "COMMIT; INSERT INTO events VALUES (1)",
    "SELECT 1 /* /* */ ' */; COMMIT; INSERT INTO events VALUES (2) --'",
    "SELECT E'\\''; COMMIT; INSERT INTO events VALUES (3) --'",
    "SELECT g.pg_advisory_lock FROM abs(7) g",
  ]) {
    const before = await state();
    await denies(/only read/, "query", { sql });
    assert.equal(await state(), before, sql);
    await unguarded(sql);
    assert.notEqual(await state(), before, sql);
  }
});

// The catalogue's policies for the filesystem, Git and fetch servers, each before the real server.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { behind } from "./support/catalogue.js";
import { ENVIRONMENT, type Json, npmProgram, pythonProgram, scratch } from "./support/project.js";

const tree = (files: Record<string, string>): string => realpathSync(scratch(files));
const filesystem = (folder: string): string[] => [...npmProgram("server-filesystem"), folder];

/** A call to each of the filesystem server's tools that takes a path, in an order in which all succeed. */
function fileCalls(folder: string): [string, Json][] {
  const path = join(folder, "a.txt");
  return [
    ["read_file", { path }],
    ["read_text_file", { path }],
    ["read_media_file", { path }],
    ["read_multiple_files", { paths: [path] }],
    ["get_file_info", { path }],
    ["list_directory", { path: folder }],
    ["list_directory_with_sizes", { path: folder }],
    ["directory_tree", { path: folder }],
    ["search_files", { path: folder, pattern: "*" }],
    ["edit_file", { path, edits: [{ oldText: "old", newText: "new" }] }],
    ["write_file", { path, content: "newer" }],
    ["create_directory", { path: join(folder, "made") }],
    ["move_file", { source: path, destination: join(folder, "b.txt") }],
  ];
}

test("every file tool works in the open folder, and none outside it", async (t) => {
  const root = tree({ "open/a.txt": "old", "open-not/a.txt": "old" });
  const [open, closed] = [join(root, "open"), join(root, "open-not")];
  const { tools, passes, denies } = await behind(t, "filesystem/confine-to-folders", filesystem(root), open);
  const outside = /not in an open folder/;
  assert.deepEqual(
    await tools(),
    [...fileCalls(open).map(([name]) => name), "list_allowed_directories"].sort(),
  );

  for (const [name, args] of fileCalls(closed)) await denies(outside, name, args);
  const [inner, outer] = [join(open, "a.txt"), join(closed, "a.txt")];
  for (const path of [`${open}/../open-not/a.txt`, "open-not/a.txt"]) {
    await denies(outside, "read_text_file", { path });
  }
  await denies(outside, "read_multiple_files", { paths: [inner, outer] });
  await denies(outside, "move_file", { source: inner, destination: join(closed, "b.txt") });
  await denies(outside, "move_file", { source: outer, destination: join(open, "b.txt") });
  assert.equal(readFileSync(outer, "utf8"), "old");

  for (const [name, args] of fileCalls(open)) await passes(name, args);
  await passes("list_allowed_directories", {});
  assert.equal(readFileSync(join(open, "b.txt"), "utf8"), "newer");
});

test("a secret file stays closed however its path is spelled", async (t) => {
  const secrets = [".env", ".env.local", "prod.env", ".envrc", ".ssh/config", "id_rsa", "tls.key"];
  const root = tree({
    ...Object.fromEntries(secrets.map((name) => [name, "swordfish"])),
    ".env.example": "PORT=",
    "a.txt": "old",
  });
  const { passes, denies } = await behind(t, "filesystem/keep-secret-files-closed", filesystem(root));
  const closed = /closed to agents/;
  for (const name of secrets) {
    for (const path of [name, `${root}/${name}`, `${name}/.`, `${name}/x/..`, `.env.example/../${name}`]) {
      for (const tool of ["read_file", "read_text_file", "read_media_file"])
        await denies(closed, tool, { path });
      await denies(closed, "read_multiple_files", { paths: ["a.txt", path] });
      await denies(closed, "edit_file", { path, edits: [], dryRun: true });
      await denies(closed, "write_file", { path, content: "" });
      await denies(closed, "move_file", { source: path, destination: "copy.txt" });
    }
    assert.equal(readFileSync(join(root, name), "utf8"), "swordfish");
  }
  await denies(closed, "move_file", { source: ".ssh", destination: "keys" });
  assert.match(await passes("read_text_file", { path: ".env.example" }), /PORT=/);
  for (const [name, args] of fileCalls(root)) await passes(name, args);
});

test("read-only files can be read with every tool, and changed with none", async (t) => {
  const root = tree({ "a.txt": "old" });
  const { passes, denies } = await behind(t, "filesystem/read-only", filesystem(root));
  for (const [name, args] of fileCalls(root)) {
    await (/^(edit|write|create|move)_/.test(name) ? denies(/only read/, name, args) : passes(name, args));
  }
  assert.equal(readFileSync(join(root, "a.txt"), "utf8"), "old");
  assert.equal(existsSync(join(root, "made")), false);
});

const git = (folder: string, ...args: string[]): string =>
  execFileSync("git", args, { cwd: folder, env: ENVIRONMENT, encoding: "utf8" });
const state = (folder: string): string =>
  git(folder, "status", "--short", "--branch") + git(folder, "show-ref");

/** Makes a repository of `folder`, with one commit and one change since. */
function repository(folder: string): string {
  git(folder, "init", "--initial-branch=main");
  git(folder, "config", "user.name", "Test");
  git(folder, "config", "user.email", "test@example.com");
  git(folder, "add", ".");
  git(folder, "commit", "--message=Start");
  writeFileSync(join(folder, "a.txt"), "new");
  return folder;
}

const GIT_READS: Record<string, Json> = {
  git_status: {},
  git_diff_unstaged: {},
  git_diff_staged: {},
  git_diff: { target: "main" },
  git_log: {},
  git_show: { revision: "HEAD" },
  git_branch: { branch_type: "local" },
};
const GIT_WRITES: Record<string, Json> = {
  git_create_branch: { branch_name: "topic" },
  git_checkout: { branch_name: "topic" },
  git_add: { files: ["a.txt"] },
  git_commit: { message: "Change" },
  git_reset: {},
};

test("every Git tool works in the open folder, and none outside it", async (t) => {
  const root = tree({ "open/a.txt": "old", "closed/a.txt": "old" });
  const [open, closed] = [repository(join(root, "open")), repository(join(root, "closed"))];
  const server = pythonProgram("mcp-server-git");
  const { tools, passes, denies } = await behind(t, "git/confine-to-repositories", server, open);
  const [calls, before] = [{ ...GIT_READS, ...GIT_WRITES }, state(closed)];
  assert.deepEqual(await tools(), Object.keys(calls).sort());
  for (const [name, args] of Object.entries(calls)) {
    for (const repo_path of [closed, `${open}/../closed`]) {
      await denies(/not in an open folder/, name, { ...args, repo_path });
    }
    await denies(/without variables/, name, { ...args, repo_path: `${open}/.$EMPTY./closed` });
    await passes(name, { ...args, repo_path: open });
  }
  assert.equal(state(closed), before);
  assert.equal(git(open, "log", "--format=%s", "topic"), "Change\nStart\n");
});

test("a read-only repository can be read with every tool, and changed with none", async (t) => {
  const repo_path = repository(tree({ "a.txt": "old" }));
  const { passes, denies } = await behind(t, "git/read-only", pythonProgram("mcp-server-git"));
  const before = state(repo_path);
  for (const [name, args] of Object.entries(GIT_READS)) await passes(name, { ...args, repo_path });
  for (const [name, args] of Object.entries(GIT_WRITES))
    await denies(/only read/, name, { ...args, repo_path });
  assert.equal(state(repo_path), before);
});

test("a public page is fetched, and this machine is not, by the tool or by the prompt", async (t) => {
  // This stands in for the web: it is the server's HTTP proxy, so no request can go anywhere else.
  const asked: (string | undefined)[] = [];
  const web = createServer((request, response) => {
    asked.push(request.url);
    response.writeHead(200, { "content-type": "text/plain", connection: "close" }).end("a page");
  }).listen(0, "127.0.0.1");
  t.after(() => web.close());
  await once(web, "listening");
  const { port } = web.address() as AddressInfo;
  // The server's own guard is off, so that only the policy refuses.
  const options = ["--allow-private-ips", "--ignore-robots-txt", `--proxy-url=http://127.0.0.1:${port}`];
  const server = [...pythonProgram("mcp-server-fetch"), ...options];
  const { client, tools, passes, denies } = await behind(t, "fetch/public-hosts-only", server);
  assert.deepEqual(await tools(), ["fetch"]);

  const refused = /public domain name|private network/;
  for (const host of [
    "127.0.0.1",
    "127.0.0.1.",
    "127.1",
    "2130706433",
    "0x7f.0.0.0x1",
    "0177.0.0.1",
    "127。0。0。1",
    "[::ffff:127.0.0.1]",
    "LOCALHOST",
    "localhost.",
    "app.localhost",
    "app.%6cocalhost",
    "docs.example.com@127.0.0.1",
    `127.0.0.1:${port}\\@docs.example.com`,
  ]) {
    const url = `http://${host}:${port}/`;
    await denies(refused, "fetch", { url });
    await assert.rejects(client.getPrompt({ name: "fetch", arguments: { url } }), refused);
  }
  assert.deepEqual(asked, []);

  const url = "http://docs.example.com/guide";
  assert.match(await passes("fetch", { url }), /a page/);
  assert.match(JSON.stringify(await client.getPrompt({ name: "fetch", arguments: { url } })), /a page/);
  assert.deepEqual(asked, [url, url]);
});

// `suite/site.rs` runs this in a folder whose `specs` are the catalogue and `data/hostile.yaml`.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { after, test } from "node:test";
import axe from "axe-core";
import { launch } from "./browser.js";
import { answered, replaceSpec, serve } from "./served.js";

/** @typedef {import("playwright-core").Page} Page */

const REDACTING = "specs/monday/redact-board-pii.yaml";
const SAVED = readFileSync(REDACTING, "utf8");
const REQUESTS = `version: 1
app: crm
name: limits
direction: ingress
identity: {claim: realm.roles}
rules:
  - {name: cap, clamp: {arg: limit, max: 10}}
  - {name: own-team, unless: {groups: [admins]}, require: {claim: team, equals: red}, reason: Not yours.}
  - {name: trial, mode: monitor, tools: {exact: wipe}, forbid: {arg: all, equals: true}}
  - {name: until, tools: {exact: late}, require: {before: 2020-06-01}}
examples:
`;

const folder = () =>
  readdirSync(".", { recursive: true, encoding: "utf8" }).map((name) =>
    name.endsWith(".yaml") ? readFileSync(name, "utf8") : name,
  );
const folderAtStart = folder();
const { origin, stop } = await serve("specs");
const browser = await launch();
after(async () => {
  await browser.close();
  stop();
});

/**
 * Runs `steps` in the playground, and fails on an error there or a request that leaves the server.
 * @param {(page: Page) => Promise<void>} steps
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
async function play(steps, options, server = origin) {
  const context = await browser.newContext({ permissions: ["clipboard-read", "clipboard-write"], ...options });
  /** @type {string[]} */
  const faults = [];
  context.on("weberror", (error) => faults.push(error.error().message));
  context.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  context.on("request", (sent) => sent.url().startsWith(server) || faults.push(sent.url()));
  const page = await context.newPage();
  await page.goto(`${server}/playground.html?spec=monday/redact-board-pii`);
  await answered(page);
  await steps(page);
  await context.close();
  assert.deepEqual(faults, []);
}

/**
 * @param {Page} page
 * @param {string} name
 */
async function choose(page, name) {
  await page.getByRole("button", { name, exact: true }).click();
  await answered(page);
}

/**
 * @param {Page} page
 * @param {Record<string, string>} fields
 */
async function tryCall(page, fields) {
  for (const [name, value] of Object.entries(fields)) await page.locator(`#call [name=${name}]`).fill(value);
  await answered(page);
}

/**
 * @param {Page} page
 * @param {string} selector
 */
const texts = (page, selector) => page.locator(selector).allTextContents();

test("a file of assertions is not offered as a spec", () =>
  play(async (page) => {
    assert.ok(readFileSync("specs/monday/assertions.yaml", "utf8").includes("assertions:"));
    const offered = (await texts(page, "#spec option")).join();
    assert.match(offered, /redact-board-pii/);
    assert.doesNotMatch(offered, /assertions/);
  }));

test("an error is underlined where it is, also after characters of several bytes", () =>
  play(async (page) => {
    await replaceSpec(page, `# é😀\n${SAVED.replace("direction: egress", "direction: egres")}`);
    assert.deepEqual(await texts(page, ".cm-lintRange-error"), ["egres"]);
    assert.match((await texts(page, "#problems li")).join(), /^\d+:12: error: .*did you mean `egress`/);
    assert.ok(await page.locator("#stale").isVisible());
    await page.locator("#problems button").click();
    await page.keyboard.type("egress");
    await answered(page);
    assert.deepEqual(await texts(page, "#problems li, .cm-lintRange-error, #stale:visible"), []);
  }));

test("the Rego, the Rust and the page follow the draft, which outlasts a reload and can be reverted", () =>
  play(async (page) => {
    await replaceSpec(page, SAVED.replaceAll("monday-admins", "board-owners"));
    await page.reload();
    for (const [view, selector] of Object.entries({
      Rego: ".language-rego",
      Rust: ".language-rust",
      Page: "article",
    })) {
      await choose(page, view);
      assert.match((await texts(page, `#view ${selector}`)).join(), /board-owners/, view);
    }
    const links = await page.$$eval("#view a", (all) => all.map((link) => link.getAttribute("href") ?? ""));
    assert.ok(links.length > 0);
    for (const link of links) assert.equal((await fetch(link)).status, 200, link);
    await choose(page, "Revert");
    assert.doesNotMatch((await texts(page, "#view")).join(), /board-owners/);
  }));

test("a pasted response shows the decision, its rules and each mask", () =>
  play(async (page) => {
    await tryCall(page, {
      tool: "monday-get_updates",
      groups: "",
      content: "a@example.org, b@example.org\n206-555-0100",
    });
    assert.deepEqual(await texts(page, ".verdict, #masks span"), ["Rewritten", "2 × email", "1 × us_phone"]);
    assert.deepEqual(await texts(page, "#view del"), ["a@example.org", "b@example.org", "206-555-0100"]);
    assert.match((await texts(page, "#remarks tr")).join(), /mask-identifierschanged/);
    await tryCall(page, { content: "kim@example.org ".repeat(5000) });
    assert.deepEqual(await texts(page, "#masks span, #view del"), ["5000 × email"]);
    await tryCall(page, { groups: "sales, pii-full" });
    assert.deepEqual(await texts(page, ".verdict"), ["Allowed"]);
    await page.getByLabel("Start from an example").selectOption("the directory is withheld");
    await answered(page);
    assert.match(
      (await texts(page, ".verdict, #view blockquote, #remarks tr")).join(),
      /^Denied,.*admins.*directorydenied/,
    );
    await tryCall(page, { claims: "[1]" });
    assert.match((await texts(page, "#view")).join(), /must be a JSON object/);
  }));

test("a call that is copied as an example passes as one", () =>
  play(async (page) => {
    const odd = 'it\'s "NO": #1 \\ \t\u007f\u0085\u2028😀';
    const args = `{"limit": 1e2, "true": "null", "007": ["007", 1.50, null], "<<": ${JSON.stringify(odd)}}`;
    /** @type {[string, string, Record<string, string>][]} */
    const calls = [
      [SAVED, "Rewritten", { tool: "monday-search", groups: "1, no", content: `${odd}\nkim@example.org` }],
      [SAVED, "Rewritten", { content: '["kim@example.org"]' }],
      [SAVED, "Allowed", { content: "" }],
      [REQUESTS, "Rewritten", { groups: "admins", claims: '{"team": "blue"}', content: args }],
      [REQUESTS, "Denied", { groups: "" }],
      [REQUESTS, "Allowed", { claims: '{"team": "red"}', content: "" }],
      [REQUESTS, "Allowed", { tool: "wipe", content: '{"all": true}' }],
      [REQUESTS, "Denied", { tool: "late" }],
      [REQUESTS, "Allowed", { now: "2020-05-31" }],
    ];
    for (const [spec, verdict, fields] of calls) {
      await replaceSpec(page, spec.replace(/examples:\n$/, ""));
      await tryCall(page, fields);
      assert.deepEqual(await texts(page, "#problems li"), []);
      assert.deepEqual(await texts(page, ".verdict"), [verdict]);
      await page.locator("#view .code button").click();
      await page.locator("#view").getByText("Copied").waitFor();
      const example = await page.evaluate(() => navigator.clipboard.readText());
      await replaceSpec(page, spec + example);
      assert.deepEqual(await texts(page, "#problems li"), [], example);
      await replaceSpec(page, spec + example.replace(/expect: .*/, "expect: {payload: {never: 1}}"));
      assert.match((await texts(page, "#problems li")).join(), /the example .* expects/);
    }
  }));

test("the changes show a call that the draft lets through, and typing is answered while they are awaited", () =>
  play(async (page) => {
    await choose(page, "Changes");
    await page.getByText("The draft is the same as the saved spec.").waitFor();
    const gate = new EventTarget();
    const opened = once(gate, "open");
    await page.route("**/playground/changes", (route) => opened.then(() => route.continue()));
    const asked = page.waitForRequest("**/playground/changes");
    await replaceSpec(page, `${SAVED}# a comment\n`);
    await asked;
    await replaceSpec(page, SAVED.replace("{groups: [monday-admins]}", "everyone"));
    assert.match((await texts(page, "#problems li")).join(), /expects a denial/);
    assert.ok(await page.locator("#comparing").isVisible());
    gate.dispatchEvent(new Event("open"));
    await page
      .locator(".change", { hasText: /Looser.*newly allowed/ })
      .first()
      .waitFor();
    assert.match((await texts(page, ".evidence")).join(), /list.users.and.teams/i);
  }));

test("a save rebuilds the site, and a mistake leaves the last good one", async () => {
  mkdirSync("own");
  writeFileSync("own/spec.yaml", SAVED.replace("title:", "titel:"));
  const own = await serve("own");
  await play(
    async (page) => {
      assert.deepEqual(await texts(page, ".cm-lintRange-error"), ["titel"]);
      const index = await page.context().newPage();
      await index.goto(own.origin);
      await index.getByText(/not up to date.*titel/).waitFor();
      writeFileSync("own/spec.yaml", SAVED.replace(/title: .*/, "title: Repaired"));
      await index.getByRole("link", { name: "Repaired" }).click();
      await page.locator(".cm-line", { hasText: "title: Repaired" }).waitFor();
      await replaceSpec(page, SAVED.replace(/title: .*/, "title: My draft"));
      const reread = page.waitForResponse("**/playground/specs");
      writeFileSync("own/spec.yaml", SAVED.replace("title:", "tittle:"));
      await index.getByText(/not up to date.*tittle/).waitFor();
      await index.getByRole("heading", { name: "Repaired" }).waitFor();
      await reread;
      await choose(page, "Page");
      assert.deepEqual(await texts(page, "#view h1"), ["My draft"]);
    },
    {},
    own.origin,
  ).finally(own.stop);
  rmSync("own", { recursive: true });
});

test("markup in a draft or a call stays text, even without the content security policy", () =>
  play(
    async (page) => {
      const markup = '<img src=x onerror="window.ran = 1"><b>bold</b>';
      const isText = async () => {
        assert.match((await texts(page, "#view, #problems")).join(), /<(img|script|b>)/);
        assert.equal(await page.locator("main :is(script, img, iframe, b, i, [href^=javascript])").count(), 0);
      };
      await tryCall(page, { groups: markup, content: `${markup} kim@example.org` });
      await isText();
      await tryCall(page, { tool: `${markup}list_users_and_teams` });
      await isText();
      await replaceSpec(page, readFileSync("specs/hostile.yaml", "utf8"));
      for (const view of ["Page", "Rego", "Rust", "Changes"]) {
        await choose(page, view);
        await page.locator("#view > *").first().waitFor();
        await isText();
      }
      await replaceSpec(page, `${SAVED}'${markup}': 1`);
      await isText();
    },
    { bypassCSP: true },
  ));

for (const [colorScheme, width] of /** @type {const} */ ([
  ["light", 1280],
  ["dark", 390],
])) {
  test(`the ${colorScheme} playground fits ${width} pixels, passes axe and lets the keyboard leave the editor`, () =>
    play(
      async (page) => {
        await replaceSpec(page, SAVED.replace("expect: allow", "expect: deny"));
        await page.keyboard.press("Escape");
        await page.keyboard.press("Tab");
        assert.equal(await page.locator("#problems button:focus").count(), 1);
        assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
        await page.evaluate(axe.source);
        /** @type {import("axe-core").AxeResults} */
        const { violations } = await page.evaluate(`axe.run({runOnly: ["wcag2a", "wcag2aa"], preload: false})`);
        assert.deepEqual(
          violations.map(({ id, nodes }) => `${id} at ${nodes[0].html}`),
          [],
        );
      },
      { colorScheme, viewport: { width, height: 800 } },
    ));
}

test("the server refuses other hosts, other origins, other files and large bodies", async () => {
  const own = { origin, "content-type": "application/json" };
  const draft = (path = REDACTING) => JSON.stringify({ path, text: SAVED, view: "rego" });
  /** @type {[number, string, Record<string, string>, string?][]} */
  const cases = [
    [200, "/", {}],
    [200, "/", { host: `localhost:${new URL(origin).port}` }],
    [200, "/playground/vendor/codemirror-licences.txt", {}],
    [200, "/playground/check", own, draft()],
    [403, "/", { host: "example.org" }],
    [403, "/", { host: "localhost.example.org" }],
    [403, "/playground/check", { ...own, host: "example.org", origin: "http://example.org" }, draft()],
    [403, "/playground/specs", { origin: "http://example.org" }],
    [403, "/playground/check", { ...own, origin: "http://127.0.0.1:1" }, draft()],
    [403, "/playground/check", { ...own, origin: "null" }, draft()],
    [403, "/playground/check", { "content-type": "application/json" }, draft()],
    [415, "/playground/check", { origin }, draft()],
    [413, "/playground/check", { ...own, "content-length": String(2 ** 21 + 1) }, ""],
    [400, "/playground/check", own, "{"],
    [400, "/playground/changes", own, draft("specs/gatewright.yaml")],
    [404, "/../specs/gatewright.yaml", {}],
    [405, "/index.html", own, ""],
  ];
  for (const [status, path, headers, body] of cases) {
    const sent = request(origin, { path, headers, method: body === undefined ? "GET" : "POST", agent: false });
    const [response] = await once(sent.end(body), "response");
    sent.destroy();
    assert.equal(response.statusCode, status, `${path} ${JSON.stringify(headers)}`);
    assert.match(response.headers["content-security-policy"], /^default-src 'none'; .* frame-ancestors 'none'$/);
  }
});

test("it listens on loopback, and writes no file", () => {
  assert.equal(new URL(origin).hostname, "127.0.0.1");
  assert.deepEqual(folder(), folderAtStart);
});

// `suite/site.rs` builds the site of the catalogue and `data/hostile.yaml`, and names it in SITE.
// Its folder `../large` holds a site of 130 policies.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import axe from "axe-core";
import { launch } from "./browser.js";

/** @typedef {import("playwright-core").Page} Page */

const site = process.env.SITE ?? assert.fail("SITE is not set");
const onDisk = pathToFileURL(`${site}/`).href;
const REDACTING = "policies/monday/redact-board-pii";
const KINDS = [
  "index",
  "access",
  "compliance",
  "pipelines",
  "classes",
  "assertions",
  REDACTING,
  "policies/pipelines/monday",
];
const BASE = "/some/base%20path/";

const server = createServer(async (request, response) => {
  const path = new URL(request.url ?? "", "http://localhost").pathname;
  const body = path.startsWith(BASE) && (await readFile(join(site, path.slice(BASE.length))).catch(() => false));
  const type = { ".html": "text/html", ".css": "text/css", ".js": "text/javascript" }[extname(path)];
  response.writeHead(body ? 200 : 404, { "content-type": type ?? "text/plain" }).end(body || "");
}).listen(0, "127.0.0.1");
await once(server, "listening");
const served = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}${BASE}`;
const browser = await launch();
after(async () => {
  await browser.close();
  server.close();
});

/**
 * Runs `steps` on a page, and fails on an error there or a request that leaves the site.
 * @param {string} address
 * @param {(page: Page) => Promise<void>} steps
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
async function visit(address, steps, options) {
  const page = await browser.newPage(options);
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  await page.route(
    ({ href }) => !href.startsWith("file:") && !href.startsWith(served),
    (route) => {
      faults.push(route.request().url());
      return route.abort();
    },
  );
  await page.goto(address);
  await steps(page);
  await page.close();
  assert.deepEqual(faults, []);
}

/** @param {Page} page */
const listed = (page) => page.locator("#policies > li:not([hidden]) > code").allTextContents();

for (const [place, base] of [
  ["from disk", onDisk],
  ["under a base path", served],
]) {
  test(`search and filters narrow the index ${place}`, () =>
    visit(`${base}index.html`, async (page) => {
      const all = await listed(page);
      await page.getByLabel("Search").fill("UNDO_ACTION monday-admins");
      assert.deepEqual(await listed(page), ["monday/freeze-destructive-ops", "pipelines/monday"]);
      await page.getByLabel("Search").fill("(.*");
      assert.equal(await page.getByRole("status").textContent(), "No policy matches.");
      await page.getByLabel("Search").fill("");
      assert.deepEqual(await listed(page), all);
      for (const [name, value] of Object.entries({ direction: "egress", class: "email", app: "monday" })) {
        const before = await listed(page);
        await page.selectOption(`[name=${name}]`, value);
        assert.ok((await listed(page)).length < before.length, name);
      }
      await page.selectOption("[name=framework]", "HIPAA");
      await page.reload();
      assert.deepEqual(await listed(page), ["monday/redact-board-pii", "pipelines/monday"]);
    }));

  test(`the keyboard alone finds a policy and copies its code ${place}`, () =>
    visit(
      `${base}index.html`,
      async (page) => {
        await page.keyboard.press("Tab");
        assert.equal(await page.locator(":focus").textContent(), "Skip to the content");
        await page.keyboard.type("/redact-board-pii\n\n");
        await page.waitForURL(`${base}${REDACTING}.html`);
        for (const ending of ["yaml", "rego"]) {
          const block = page.locator(`.code:has(.language-${ending})`);
          assert.ok((await block.locator("span.string").count()) + (await block.locator("span.key").count()) > 5);
          await block.getByRole("button").press("Enter");
          await block.getByText("Copied").waitFor();
          const copied = await page.evaluate(() => navigator.clipboard.readText());
          assert.equal(copied, readFileSync(join(site, `${REDACTING}.${ending}`), "utf8"));
        }
      },
      { permissions: ["clipboard-read", "clipboard-write"] },
    ));
}

test("every link leads to a file of the site, and no page is wider than a phone", () =>
  visit(
    `${onDisk}index.html`,
    async (page) => {
      const files = readdirSync(site, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".html"));
      assert.ok(files.length > 30);
      for (const file of files) {
        await page.goto(onDisk + file);
        assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), file);
        const links = await page.$$eval("a", (all) => all.map((link) => link.getAttribute("href") ?? ""));
        for (const link of [...new Set(links)].map((href) => new URL(href, page.url()))) {
          const text = readFileSync(fileURLToPath(link), "utf8");
          assert.ok(
            link.href.startsWith(onDisk) && (!link.hash || text.includes(`id="${link.hash.slice(1)}"`)),
            link.href,
          );
        }
      }
    },
    { viewport: { width: 340, height: 700 } },
  ));

test("a long list is cut short until asked, and search still covers all of it", () =>
  visit(`${onDisk}../large/index.html`, async (page) => {
    assert.equal((await listed(page)).length, 100);
    await page.getByLabel("Search").fill("snowflake2/guard");
    assert.deepEqual(await listed(page), ["snowflake2/guard-warehouse-sql"]);
    await page.getByLabel("Search").fill("");
    await page.getByRole("button", { name: "Show all 130" }).click();
    assert.equal((await listed(page)).length, 130);
    await page.locator("#policies a").last().click();
    await page.waitForURL(/policies/);
    await page.goBack();
    assert.equal((await listed(page)).length, 130);
  }));

test("search finds what a policy does, masks and lists, and its package", () =>
  visit(`${onDisk}index.html`, async (page) => {
    const freeze = "monday/freeze-destructive-ops";
    for (const [query, found, other] of [
      ["redaction", "monday/redact-board-pii", freeze],
      ["credit card", "slack/mask-pan-egress", freeze],
      ["credit cards", "slack/mask-pan-egress", freeze],
      ["SOC2", "pipelines/monday", "odd/markup"],
      ['"PCI DSS"', "slack/mask-pan-egress", freeze],
      ["monday-delete_item", freeze, "slack/mask-pan-egress"],
      ["monday-mcp-get_updates", "monday/redact-board-pii", "slack/mask-pan-egress"],
      ["PROJA", "jira/deny-view-search-sensitive-projects", freeze],
      ["@mondaydotcomorg/monday-api-mcp", "monday/redact-board-pii", "slack/mask-pan-egress"],
      ["monday.ingress.freeze_destructive_ops", freeze, "monday/redact-board-pii"],
    ]) {
      await page.getByLabel("Search").fill(query);
      const ids = await listed(page);
      assert.ok(ids.includes(found) && !ids.includes(other), `${query}: ${ids}`);
    }
    await page.getByLabel("Search").fill('"DSS PCI"');
    assert.deepEqual(await listed(page), []);
  }));

test("an unknown filter in the address is named, and an unknown value matches nothing", () =>
  visit(`${onDisk}index.html?app=mondy&colour=red`, async (page) => {
    assert.deepEqual(await listed(page), []);
    assert.match((await page.getByRole("alert").textContent()) ?? "", /the app “mondy”.*no filter “colour”/);
    await page.selectOption("[name=app]", "monday");
    assert.ok((await listed(page)).includes("monday/redact-board-pii"));
  }));

test("on a phone, a table keeps its heads and a page its contents", () =>
  visit(
    `${onDisk}access.html`,
    async (page) => {
      const gaps = await page.$$eval(".scroll", (boxes) =>
        boxes.map((box) => {
          box.scrollTo(9999, 9999);
          const edge = (/** @type {string} */ cell) => box.querySelector(cell)?.getBoundingClientRect();
          const { left, top } = box.getBoundingClientRect();
          const gap = [Number(edge("tbody th")?.left) - left, Number(edge("thead th:last-child")?.top) - top];
          return { isScrolled: box.scrollLeft > 0 && box.scrollTop > 0, gap: Math.max(...gap.map(Math.abs)) };
        }),
      );
      assert.ok(gaps.some(({ isScrolled }) => isScrolled) && gaps.every(({ gap }) => gap < 2), JSON.stringify(gaps));
      await page.goto(`${onDisk}${REDACTING}.html#rego`);
      assert.equal(Math.round((await page.getByLabel("On this page").boundingBox())?.y ?? -1), 0);
    },
    { viewport: { width: 390, height: 700 } },
  ));

test("print is dark on white in either theme, and cuts off no column", () =>
  visit(
    `${onDisk}access.html`,
    async (page) => {
      await page.getByRole("button", { name: "Dark" }).click();
      await page.emulateMedia({ media: "print" });
      assert.equal(await page.$eval("h1", (title) => getComputedStyle(title).color), "rgb(26, 33, 43)");
      const isWhole = await page.$$eval(".scroll, .matrix th, .matrix td", (all) =>
        all.map((one) => one.scrollWidth <= one.clientWidth + 1 && one.getBoundingClientRect().right <= innerWidth),
      );
      assert.ok(isWhole.length > 100 && !isWhole.includes(false));
    },
    { viewport: { width: 700, height: 900 } },
  ));

/**
 * The name and text of the file that a click saves.
 * @param {import("playwright-core").Locator} control
 */
async function saved(control) {
  const [download] = await Promise.all([control.page().waitForEvent("download"), control.click()]);
  return [download.suggestedFilename(), readFileSync(await download.path(), "utf8")];
}

test("Access and Compliance export a record for each cell, in which text stays text", () =>
  visit(`${onDisk}access.html`, async (page) => {
    const [name, access] = await saved(page.getByRole("button", { name: "Export as CSV" }));
    assert.equal(name, "access.csv");
    assert.match(access, /^\ufeff"Table","Tool","Caller","Access"/);
    assert.match(access, /^"The monday pipeline","[^"]*delete_column[^"]*","monday-admins","No",/m);
    assert.equal(access.split("\r\n").length - 2, await page.locator(".matrix td:not(.sources, :empty)").count());
    await page.goto(`${onDisk}compliance.html`);
    const texts = ["=1+1", " +1", "-1", "@SUM(A1)", 'a;=1 "b"', "3.10"];
    await page.$$eval(
      "tr:has(td.Yes) th",
      (heads, all) => {
        for (const [index, text] of all.entries()) heads[index].textContent = text;
      },
      texts,
    );
    const [, compliance] = await saved(page.getByRole("button", { name: "Export as CSV" }));
    for (const field of ["'=1+1", "'+1", "'-1", "'@SUM(A1)", `a;'=1 ""b""`, "'3.10", "Art. 5(1)(c)"]) {
      assert.ok(compliance.includes(`,"${field}",`), field);
    }
    assert.match(compliance, /"Supported: The agent receives no more personal data than it needs."/);
  }));

for (const base of [onDisk, served]) {
  test(`each download saves its file, over ${new URL(base).protocol}`, () =>
    visit(`${base}${REDACTING}.html`, async (page) => {
      const files = { YAML: "yaml", Rego: "rego", Markdown: "md", Companion: "companion.rego" };
      for (const [label, ending] of Object.entries(files)) {
        assert.deepEqual(await saved(page.locator("a[download]", { hasText: label })), [
          `redact-board-pii.${ending}`,
          readFileSync(join(site, `${REDACTING}.${ending}`), "utf8"),
        ]);
      }
    }));
}

test("the theme follows the system until it is switched, and then stays", () =>
  visit(
    `${served}index.html`,
    async (page) => {
      const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
      assert.equal(await background(), "rgb(18, 22, 28)");
      await page.getByRole("button", { name: "Dark" }).click();
      await page.goto(`${served}access.html`);
      assert.equal(await background(), "rgb(255, 255, 255)");
    },
    { colorScheme: "dark" },
  ));

for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
  test(`axe finds nothing against WCAG 2 AA in the ${colorScheme} theme`, () =>
    visit(
      `${served}index.html`,
      async (page) => {
        for (const kind of KINDS.filter((kind) => colorScheme === "light" || ["index", REDACTING].includes(kind))) {
          await page.goto(`${served}${kind}.html`);
          await page.evaluate(axe.source);
          /** @type {import("axe-core").AxeResults} */
          const { violations } = await page.evaluate(`axe.run({runOnly: ["wcag2a", "wcag2aa"], preload: false})`);
          assert.deepEqual(
            violations.map(({ id, nodes }) => `${kind}: ${id} at ${nodes[0].html}`),
            [],
          );
        }
      },
      { colorScheme },
    ));
}

test("without scripts, the index still lists every policy", () =>
  visit(
    `${onDisk}index.html`,
    async (page) => {
      assert.ok((await listed(page)).includes("slack/mask-pan-egress"));
      assert.equal(await page.locator("#finder").isVisible(), false);
    },
    { javaScriptEnabled: false },
  ));

test("a redaction is shown before and after, and related policies are linked", () =>
  visit(`${onDisk}${REDACTING}.html`, async (page) => {
    const first = page.locator(".rewrite").first();
    assert.deepEqual(await first.locator("del").allTextContents(), ["kim@example.org", "123-45-6789"]);
    assert.deepEqual(await first.locator("ins").allTextContents(), ["[REDACTED-EMAIL]", "[REDACTED-SSN]"]);
    await page.locator("#related + ul a").first().click();
    assert.equal(await page.locator("h1").textContent(), "Fence sensitive monday boards");
  }));

test("a pipeline's picture has requests before the server and responses after it", () =>
  visit(`${onDisk}policies/pipelines/gusto.html`, async (page) => {
    const labels = await page.locator("svg text").allTextContents();
    const order = [
      "The agent calls",
      "Request: rewrites",
      "The MCP server answers",
      "Response: redacts",
      "The agent reads",
    ];
    assert.deepEqual(
      labels.filter((label) => order.includes(label)),
      order,
    );
    // The five specs and one companion, in the order of the text.
    const steps = await page.locator("svg a title").allTextContents();
    const headings = await page.locator("#what-it-does ~ h3 a[href$='.html']").allTextContents();
    assert.deepEqual(steps, headings.slice(0, 6));
  }));

/**
 * The cells of the row that has `row` in its head, in the table under `heading`, by column.
 * @param {Page} page
 * @param {string} heading
 * @param {string} row
 */
async function cells(page, heading, row) {
  const table = page.locator(`h2:text-is("${heading}") ~ div table`).first();
  const columns = await table.locator("thead th").allTextContents();
  const found = await table.locator(`tbody tr:has(th:has-text("${row}"))`).first().locator("> *").allTextContents();
  return Object.fromEntries(columns.map((column, index) => [column, found[index]]));
}

test("the access matrix says what the policies decide", () =>
  visit(`${onDisk}access.html`, async (page) => {
    for (const [heading, tool, group, anyone, member] of [
      // The fence judges the arguments of every tool.
      ["The monday pipeline", "*delete_item", "monday-admins", "No", "Depends"],
      ["The monday pipeline", "*delete_column", "monday-admins", "No", "No"],
      ["The gusto pipeline", "get_payroll", "hr-payroll-admins", "No", "Edited"],
      ["The monday pipeline", "create_item", "hr", "Depends", "Depends"],
      ["The monday pipeline", "any other tool", "hr", "Depends", "Depends"],
      ["quickbooks", "any other tool", "finance", "Yes", "Yes"],
      // The app also has an allowlist, which the pipeline leaves out.
      ["monday", "*delete_item", "monday-admins", "No", "No"],
      ["monday", "any other tool", "hr", "No", "No"],
    ]) {
      const row = await cells(page, heading, tool);
      const answers = [row["Any other group"], row[group]].map((cell) => cell.split(" ")[0]);
      assert.deepEqual([heading, tool, ...answers], [heading, tool, anyone, member]);
    }
    assert.equal((await cells(page, "monday", "*delete_item"))["monday-admins"], "No otherwise");
  }));

test("a term leads to the glossary, and each assertion has its verdict", () =>
  visit(`${onDisk}${REDACTING}.html`, async (page) => {
    await page.getByRole("link", { name: "companion", exact: true }).first().click();
    assert.equal(await page.locator("h2:target").textContent(), "Companion");
    await page.getByRole("link", { name: "Assertions" }).click();
    assert.match(await page.getByRole("row", { name: "nobody can change payroll data" }).innerText(), /Proved/);
  }));

test("the compliance matrix marks the controls that a policy names", () =>
  visit(`${onDisk}compliance.html`, async (page) => {
    const row = await cells(page, "GDPR", "Redact personal data in monday reads");
    assert.deepEqual([row["Art. 5(1)(c)"], row["Art. 32"]], ["✓", ""]);
  }));

test("markup in a spec stays text, even without the content security policy", () =>
  visit(
    `${onDisk}index.html`,
    async (page) => {
      for (const [kind, text] of [
        ["index", '<script>window.ran = 1</script> & "title"'],
        ["access", '"><script>window.ran = 1</script>'],
        ["compliance", "<b>control</b>"],
        ["pipelines", "<script>window.ran = 1</script>"],
        ["policies/pipelines/odd", "<i>tier</i>"],
        ["policies/odd/markup", "[link](javascript:window.ran=1)"],
        ["policies/odd/markup", "</code></pre><script>window.ran = 1</script>"],
      ]) {
        await page.goto(`${onDisk}${kind}.html`);
        assert.ok((await page.locator("main").textContent())?.includes(text), `${kind}: ${text}`);
        const injected = "body script, img, iframe, b, i, [onload], [onmouseover], [href^=javascript]";
        assert.equal(await page.locator(injected).count(), 0, kind);
        assert.equal(await page.evaluate("window.ran"), undefined);
      }
      assert.equal(await page.title(), '<script>window.ran = 1</script> & "title" · <b>Site</b>');
    },
    { bypassCSP: true },
  ));

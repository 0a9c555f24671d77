// node time-search.js SITE/index.html: how long the index takes to load, and each key to be painted.

import { pathToFileURL } from "node:url";
import { launch } from "./browser.js";

const browser = await launch();
const page = await browser.newPage();
await page.goto(pathToFileURL(process.argv[2]).href);
const figures = await page.evaluate(async () => {
  const loaded = performance.getEntriesByType("navigation")[0].duration;
  const box = /** @type {HTMLInputElement} */ (document.querySelector("[name=q]"));
  const times = [];
  for (const query of ["redact email", "delete_item", "soc 2 payroll"]) {
    for (let length = 0; length <= query.length; length++) {
      const started = performance.now();
      box.value = query.slice(0, length);
      box.dispatchEvent(new Event("input", { bubbles: true }));
      await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
      times.push(performance.now() - started);
    }
  }
  times.sort((a, b) => a - b);
  return { loaded, keys: times.length, median: times[times.length >> 1], slowest: times.at(-1) };
});
console.log(figures);
await browser.close();

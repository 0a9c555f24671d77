// node time-playground.js SPECS
// Types into each spec under each view, and times from the key to the frame that shows its answer.

import { launch } from "./browser.js";
import { answered, serve } from "./served.js";

const VIEWS = ["Try a call", "Page", "Rego", "Rust"];
const TYPED = "abcde";

const { origin, stop } = await serve(process.argv[2]);
const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
await page.goto(`${origin}/playground.html`);
await answered(page);

/** Runs in the page, and times the next key. */
function timeNextKey() {
  const panel = /** @type {HTMLElement} */ (document.getElementById("panel"));
  let start = 0;
  performance.clearResourceTimings();
  addEventListener("keydown", (event) => (start = event.timeStamp), { once: true, capture: true });
  /** @type {Promise<{request: number, screen: number}>} */
  const timed = new Promise((resolve) => {
    const finish = () => {
      const [request] = performance.getEntriesByName(`${location.origin}/playground/check`);
      resolve({ request: request.duration, screen: performance.now() - start });
    };
    new MutationObserver((_, observer) => {
      if (panel.ariaBusy !== "false") return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(finish));
    }).observe(panel, { attributeFilter: ["aria-busy"] });
  });
  return { timed };
}

const times = [];
for (const spec of await page.locator("#spec option").allTextContents()) {
  await page.selectOption("#spec", spec);
  // A new title changes the page and both kinds of code, and the spec stays valid.
  await page.locator(".cm-line", { hasText: /^title:/ }).click({ position: { x: 8, y: 8 } });
  for (const key of ["Home", ...Array("title: A".length).fill("ArrowRight")]) await page.keyboard.press(key);
  for (const view of VIEWS) {
    await page.getByRole("button", { name: view, exact: true }).dispatchEvent("click");
    await answered(page);
    for (const key of TYPED) {
      const timer = await page.evaluateHandle(timeNextKey);
      await page.keyboard.press(key);
      times.push({ spec, view, ...(await timer.evaluate(({ timed }) => timed)) });
    }
    if (await page.locator("#stale").isVisible()) throw new Error(`the typing broke ${spec}`);
  }
}
await browser.close();
stop();

for (const view of VIEWS) {
  for (const measure of /** @type {const} */ (["request", "screen"])) {
    const sorted = times.filter((time) => time.view === view).sort((a, b) => a[measure] - b[measure]);
    const [median, high, most] = [0.5, 0.95, 1].map((part) => sorted[Math.ceil(part * sorted.length) - 1]);
    const slow = sorted.filter((time) => time[measure] > 50).length;
    console.log(
      `${view}, ${measure}: median ${median[measure].toFixed(0)} ms, 95% ${high[measure].toFixed(0)} ms,`,
      `slowest ${most[measure].toFixed(0)} ms (${most.spec}), over 50 ms ${slow} of ${sorted.length}`,
    );
  }
}

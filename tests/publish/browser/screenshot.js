// node screenshot.js SITE/policies/monday/redact-board-pii.html FILE.png
// node screenshot.js 'http://127.0.0.1:8040/playground.html?spec=monday/redact-board-pii' FILE.png

import { pathToFileURL } from "node:url";
import { launch } from "./browser.js";
import { answered } from "./served.js";

const [address, path] = process.argv.slice(2);
const isPlayground = address.startsWith("http:");
const browser = await launch();
const page = await browser.newPage({
  viewport: isPlayground ? { width: 1360, height: 900 } : { width: 1200, height: 760 },
});
await page.goto(isPlayground ? address : pathToFileURL(address).href);
if (isPlayground) await answered(page);
await page.screenshot({ path });
await browser.close();

// node screenshot.js SITE/policies/monday/redact-board-pii.html FILE.png

import { pathToFileURL } from "node:url";
import { launch } from "./browser.js";

const [file, path] = process.argv.slice(2);
const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1200, height: 760 } });
await page.goto(pathToFileURL(file).href);
await page.screenshot({ path });
await browser.close();

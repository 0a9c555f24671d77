// Starts `gatewright site --serve`, and works its playground.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

/** @typedef {import("playwright-core").Page} Page */

/**
 * Serves a folder of specs on a free port, with the binary that `GATEWRIGHT` names or the one on PATH.
 * @param {string} specs
 * @returns {Promise<{origin: string, stop: () => void}>}
 */
export function serve(specs) {
  const server = spawn(process.env.GATEWRIGHT ?? "gatewright", ["site", specs, "--serve", "--port", "0"], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  process.on("exit", () => server.kill());
  return new Promise((resolve, reject) => {
    server.on("error", reject).on("exit", (status) => reject(new Error(`the server ended with ${status}`)));
    createInterface(server.stdout).on("line", (line) => {
      const origin = line.match(/http:\/\/[\d.:]+/)?.[0];
      if (origin) resolve({ origin, stop: () => server.kill() });
    });
  });
}

/**
 * Waits until the page shows the answer to the last change.
 * @param {Page} page
 */
export const answered = (page) => page.locator("#panel[aria-busy=false]").waitFor();

/**
 * @param {Page} page
 * @param {string} text
 */
export async function replaceSpec(page, text) {
  await page.getByLabel("Spec text").press("ControlOrMeta+a");
  await page.keyboard.insertText(text);
  await answered(page);
}

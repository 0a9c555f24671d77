import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

/** Starts the Chromium that `CHROMIUM` names, or the one on PATH. */
export function launch() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath });
}

// The calls and the Rego that the benchmarks run. `--inputs` and `--reference` name folders with others.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { type Json, ROOT } from "./project.js";

export const { values: options } = parseArgs({
  options: {
    inputs: { type: "string" },
    only: { type: "string" },
    reference: { type: "string" },
    seconds: { type: "string", default: "3" },
  },
});
export const SPECS = join(ROOT, "specs/monday");
export const [FREEZE, BOARD] = ["monday/ingress/freeze_destructive_ops", "monday/egress/redact_board_pii"];

function madeUp(name: string): Json {
  if (name === "freeze.deny")
    return { action: "tool_pre_invoke", payload: { name: "monday-delete_item", args: { itemId: 1 } } };
  const item = (n: number): Json => ({
    id: `${4026936503 + n}`,
    notes: "Review the renewal plan. ".repeat(5),
    email: `user${n}@example.org`,
    phone: "206-555-0142",
  });
  const items = [...Array(Math.ceil(Number.parseInt(name.split(".")[2], 10) * 4.7)).keys()].map(item);
  return {
    action: "tool_post_invoke",
    payload: { name: "monday-get_board_items_page", text: [JSON.stringify({ items })] },
  };
}

export const input = (name: string): Json =>
  options.inputs ? JSON.parse(readFileSync(join(options.inputs, `${name}.json`), "utf8")) : madeUp(name);
export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

export function rego(): string[] {
  const { reference } = options;
  if (!reference) return [FREEZE, BOARD].map((path) => join(ROOT, "generated/rego", path, "policy.rego"));
  return readdirSync(reference)
    .filter((name) => /^monday.*\.rego$/.test(name))
    .map((name) => join(reference, name));
}

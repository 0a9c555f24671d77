// Measures `serve` beside OPA: the processor time of a request, and what ext_proc adds to a call through Envoy.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { startEnvoy, withFilter } from "./harness/envoy.js";
import { listen } from "./harness/network.js";
import { call, send } from "./harness/raw.js";
import { CLERK } from "./harness/scenario.js";
import { signedIn } from "./harness/tokens.js";
import { type Json, type Running, type Scope, scoped, scratch } from "./support/project.js";
import { startOpa, startServe } from "./support/servers.js";
import { json, post, textResult } from "./support/wire.js";
import { BOARD, FREEZE, input, median, options, rego, SPECS } from "./support/workloads.js";

const ROUNDS = 5;

interface Load {
  requests: number;
  perSecond: number;
  /** The median, in microseconds. */
  latency: number;
}

async function wrk(
  url: string,
  connections: number,
  body: Json,
  headers: Record<string, string> = {},
): Promise<Load> {
  const lua = `wrk.method = "POST"
    wrk.body = [==[${JSON.stringify(body)}]==]
    done = function(all, latency) print("measured", all.requests, all.duration, latency:percentile(50)) end`;
  const sent = Object.entries({ "content-type": "application/json", ...headers }).flatMap((header) => [
    "-H",
    header.join(": "),
  ]);
  const flags = [
    "-t1",
    `-c${connections}`,
    `-d${options.seconds}s`,
    "--timeout=10s",
    "-s",
    join(scratch({ lua }), "lua"),
  ];
  const { stdout } = await promisify(execFile)("wrk", [...flags, ...sent, url]);
  assert.doesNotMatch(stdout, /Non-2xx|Socket errors/);
  const [requests, duration, latency] = stdout.split("measured")[1].trim().split(/\s+/).map(Number);
  return { requests, perSecond: (requests / duration) * 1e6, latency };
}

const proc = ({ child }: Running, path: string): string => `/proc/${child.pid}/${path}`;

/** The microseconds that its threads have run, in the kernel too. */
function processorTime(running: Running): number {
  const ofThread = (id: string): number =>
    Number.parseInt(readFileSync(proc(running, `task/${id}/schedstat`), "utf8"), 10);
  return readdirSync(proc(running, "task")).reduce((sum, id) => sum + ofThread(id), 0) / 1000;
}

/** Runs the measurements in turns, so that whatever else the machine does falls on all alike. Gives their medians. */
async function inTurns(measures: (() => Promise<number[]>)[]): Promise<number[][]> {
  const rounds: number[][][] = measures.map(() => []);
  for (let round = 0; round < ROUNDS; round++)
    for (const [index, measure] of measures.entries()) rounds[index].push(await measure());
  return rounds.map((all) => all[0].map((_, column) => median(all.map((row) => row[column]))));
}

async function requestCosts(scope: Scope): Promise<void> {
  // OPA writes no line for a decision either.
  const servers = await Promise.all([
    startServe(scope, [SPECS, "--decision-log", "off"]),
    startOpa(scope, rego()),
  ]);
  for (const [name, path] of Object.entries({ "freeze.deny": FREEZE, "board.dense.64k": BOARD })) {
    const body = { input: input(name) };
    const [own, opa] = await inTurns(
      servers.map(([url, running]) => async () => {
        const { result } = await json(post(`${url}/v1/data/${path}`, body));
        assert.ok(!result.allow || result.transform, `${url} neither denies nor redacts ${name}`);
        const before = processorTime(running);
        const { requests, perSecond } = await wrk(`${url}/v1/data/${path}`, 16, body);
        return [(processorTime(running) - before) / requests, perSecond];
      }),
    );
    console.log(
      `${name}: processor time ${own[0].toFixed(1)} µs, OPA ${opa[0].toFixed(0)} µs, 1/${(opa[0] / own[0]).toFixed(1)}; ` +
        `${own[1].toFixed(0)} requests a second, OPA ${opa[1].toFixed(0)}`,
    );
  }
  const peaks = servers.map(
    ([, running]) => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(proc(running, "status"), "utf8"))?.[1]) >> 10,
  );
  console.log(`peak memory: ${peaks[0]} MB, OPA ${peaks[1]} MB`);
}

async function addedTime(scope: Scope, name: string): Promise<void> {
  const decided = input(name);
  const answer = Buffer.from(
    JSON.stringify({ jsonrpc: "2.0", id: 1, result: textResult(decided.payload.text[0]) }),
  );
  const server = createServer((request, response) =>
    request.resume().on("end", () => response.setHeader("content-type", "application/json").end(answer)),
  );
  const upstream = `http://127.0.0.1:${await listen(scope, server)}`;
  const specs = ["redact-board-pii.yaml", "freeze-destructive-ops.yaml"].map((file) => [
    file,
    readFileSync(join(SPECS, file), "utf8"),
  ]);
  const [[serve], [opa]] = await Promise.all([
    startServe(scope, [scratch(Object.fromEntries(specs)), "--decision-log", join(scratch(), "lines")]),
    startOpa(scope, rego()),
  ]);
  const { port } = new URL(serve);
  const envoys = await Promise.all([
    startEnvoy(scope, upstream, port, withFilter("")),
    startEnvoy(scope, upstream, port),
  ]);
  const asked = call(1, decided.payload.name, { boardId: 1 });
  const [bare, filtered] = await Promise.all(envoys.map(async (url) => (await send(url, asked)).text()));
  assert.ok(bare.includes("@") && filtered.includes("[REDACTED-EMAIL]"), filtered.slice(0, 300));
  const evaluation = async (): Promise<number[]> => {
    const times = [];
    for (const end = Date.now() + 1000; Date.now() < end; )
      times.push(
        (await json(post(`${opa}/v1/data/${BOARD}?metrics=true`, { input: decided }))).metrics
          .timer_rego_query_eval_ns,
      );
    return [median(times) / 1000];
  };
  const [[without], [within], [asking], [evaluating]] = await inTurns([
    ...envoys.map((url) => async () => [(await wrk(url, 1, asked, signedIn(CLERK))).latency]),
    async () => [(await wrk(`${opa}/v1/data/${BOARD}`, 1, { input: decided })).latency],
    evaluation,
  ]);
  const added = within - without;
  console.log(
    `${name}: ext_proc adds ${added} µs to ${without} µs; OPA answers in ${asking} µs (${(added / asking).toFixed(3)} of that), ` +
      `and evaluates in ${evaluating.toFixed(0)} µs (${(added / evaluating).toFixed(3)})`,
  );
}

if (options.only !== "envoy") await scoped(requestCosts);
if (options.only !== "serve")
  for (const name of ["board.dense.2k", "board.dense.64k"]) await scoped((scope) => addedTime(scope, name));

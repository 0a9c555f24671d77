// Measures what the proxy adds to a call, beside OPA, and whether its memory grows. The manual has the method.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import {
  ANY_PORT,
  BINARY,
  eventually,
  ownServer,
  Running,
  type Scope,
  scoped,
  scratch,
} from "./support/project.js";
import { startOpa } from "./support/servers.js";
import { json, Peer, post, request } from "./support/wire.js";
import { BOARD, input, median, options, rego, SPECS } from "./support/workloads.js";

const CALLS = 2000;
const ENDURED_CALLS = 1_000_000;
const IN_FLIGHT = 64;
const SMALL = input("board.dense.2k");
const SERVER = [...ownServer("fixed"), SMALL.payload.text[0]];
const LIMIT = `version: 1\napp: bench\nname: pace\ndirection: ingress\nrules: [{name: pace, limit: {calls: 1000000, per: 1h}}]`;

/** A proxy with metrics and decision lines on. */
const proxy = (...flags: string[]): string[] => [
  ...[BINARY, "proxy", join(SPECS, "redact-board-pii.yaml"), join(SPECS, "freeze-destructive-ops.yaml")],
  ...["--admin-addr", ANY_PORT, "--subject", "bench", ...flags],
];

/** Prints a figure with its bar. One that misses it fails the run. */
function judge(figure: string, isMet: boolean, bar: string): void {
  console.log(`${figure} (${isMet ? "meets" : "MISSES"} the bar: ${bar})`);
  if (!isMet) process.exitCode = 1;
}

async function latency(scope: Scope): Promise<void> {
  const [command, ...args] = SERVER;
  const files = scratch({
    "limit.yaml": LIMIT,
    servers: JSON.stringify({ mcpServers: { s: { command, args } } }),
  });
  const peers = [
    SERVER,
    proxy("--", ...SERVER),
    proxy(join(files, "limit.yaml"), "--state", join(files, "state.db"), "--", ...SERVER),
    proxy("--audit", scratch(), "--", ...SERVER),
    proxy("--servers", join(files, "servers")),
  ].map((command) => new Peer(scope, command));
  // It also starts the server behind --servers.
  await Promise.all(peers.map((peer) => peer.call("s__warm_up")));
  const [opa] = await startOpa(scope, rego());
  const [times, evaluations]: [number[][], number[]] = [peers.map(() => []), []];
  // In turns, so that whatever else the machine does falls on all alike.
  for (let id = 0; id < CALLS; ) {
    for (const [index, peer] of peers.entries()) {
      const name = (peer === peers.at(-1) ? "s__" : "") + SMALL.payload.name;
      for (let own = id; own < id + 100; own++) {
        const start = performance.now();
        const { result } = await peer.exchange(
          own,
          request(own, "tools/call", { name, arguments: { boardId: 1 } }),
        );
        times[index].push((performance.now() - start) * 1000);
        if (result.isError || result.content[0].text.includes("@example") !== (index === 0))
          throw new Error("the proxy did not redact");
      }
    }
    for (const end = id + 100; id < end; id++) {
      const { metrics } = await json(post(`${opa}/v1/data/${BOARD}?metrics=true`, { input: SMALL }));
      evaluations.push(metrics.timer_rego_query_eval_ns / 1000);
    }
  }
  for (const peer of peers.slice(1))
    await eventually(() => peer.stderr.split('"event":"decision"').length > CALLS);
  const [direct, plain, limited, audited, several, evaluation] = [...times, evaluations].map((all) =>
    Math.round(median(all)),
  );
  console.log(
    `a 2 KB call over stdio, median of ${CALLS}: ${direct} µs directly; OPA's evaluation alone takes ${evaluation} µs`,
  );
  const adds = (what: string, time: number): string =>
    `${what} ${time - direct} µs, ${((time - direct) / evaluation).toFixed(2)} of that`;
  judge(
    adds("with metrics and decision lines, the proxy adds", plain),
    plain - direct <= evaluation / 10,
    "0.10",
  );
  judge(adds("with a limit on the embedded store too, it adds", limited), limited - direct < evaluation, "1");
  console.log(adds("with --audit it adds", audited));
  console.log(adds("with --servers it adds", several));
}

const residentKilobytes = ({ child }: Running): number =>
  Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))?.[1]);

/** Calls of ever new tools, of which some are denied and some count against a limit. */
async function endurance(scope: Scope): Promise<void> {
  const total = ENDURED_CALLS;
  const files = scratch({
    "limit.yaml": LIMIT.replace("name: pace, limit", "name: pace, tools: {exact: paced}, limit"),
  });
  const flags = [
    join(files, "limit.yaml"),
    "--state",
    join(files, "state.db"),
    "--decision-log",
    "/dev/null",
  ];
  const running = new Running(scope, proxy(...flags, "--", ...SERVER));
  const names = ["monday-delete_item", "paced"];
  const call = (id: number): string => {
    const name = names[id % 50] ?? (id % 5 ? SMALL.payload.name : `tool_${id}`);
    return `${JSON.stringify(request(id, "tools/call", { name, arguments: { boardId: id } }))}\n`;
  };
  const [samples, start]: [number[], number] = [[], performance.now()];
  let [sent, answered] = [0, 0];
  const send = (): void => {
    let text = "";
    while (sent < Math.min(total, answered + IN_FLIGHT)) text += call(sent++);
    running.child.stdin.write(text);
  };
  send();
  for await (const chunk of running.child.stdout.iterator({ destroyOnReturn: false })) {
    for (let end = chunk.indexOf(10); end >= 0; end = chunk.indexOf(10, end + 1))
      if (++answered % (total / 10) === 0) samples.push(residentKilobytes(running));
    if (answered === total) break;
    send();
  }
  const metrics = await (await fetch(`${/probes at (\S+)/.exec(running.stderr)?.[1]}/metrics`)).text();
  const count = (outcome: string): number =>
    [...metrics.matchAll(RegExp(`outcome="${outcome}"} (\\d+)`, "g"))].reduce(
      (sum, [, own]) => sum + Number(own),
      0,
    );
  if (count("denied") !== total / 50 || count("allowed") + count("denied") !== total)
    throw new Error(metrics);
  running.child.stdout.resume();
  const seconds = Math.round((performance.now() - start) / 1000);
  const figure = `${total} calls in ${seconds} s. Memory after each tenth: ${samples.map((own) => (own / 1024).toFixed(1)).join(" ")} MB`;
  judge(figure, samples[9] - samples[1] < 2048, "under 2 MB of growth after the first fifth");
}

const parts = { proxy: latency, memory: endurance };
for (const [name, part] of Object.entries(parts)) if ((options.only ?? name) === name) await scoped(part);

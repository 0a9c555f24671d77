// A server that does what each request's `_meta.script` says, and records what it receives.
// A step is a line to send, or `!exit`, `!wait MS`, `!big BYTES`, `!stderr TEXT`, `!status CODE`,
// `!resume` or `!environment`.

import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { listen } from "./listen.js";

const [transport, record] = process.argv.slice(2);
const result = (text: string): string =>
  JSON.stringify({ jsonrpc: "2.0", id: "$ID", result: { content: [{ type: "text", text }] } });

async function play(
  line: string,
  headers: object,
  send: (line: string) => void,
  status = (_: number): void => {},
): Promise<void> {
  const message = JSON.parse(line);
  appendFileSync(record, `${JSON.stringify({ message, headers })}\n`);
  if (!message.method || message.id === undefined) return status(202);
  const { script, progressToken } = message.params?._meta ?? {};
  const steps: string[] = script ? JSON.parse(Buffer.from(script, "hex").toString()) : [result("done")];
  const fill = (step: string): string =>
    step
      .replaceAll('"$ID"', JSON.stringify(message.id))
      .replaceAll('"$TOKEN"', JSON.stringify(progressToken));
  for (const step of steps) {
    const [verb, operand] = step.split(" ");
    if (verb === "!exit") process.exit(1);
    else if (verb === "!wait") await sleep(Number(operand), undefined, { ref: false });
    else if (verb === "!big") send(fill(result("kim@example.org ".repeat(Number(operand) / 16))));
    else if (verb === "!stderr") console.error(operand);
    else if (verb === "!resume") send(`\nretry: 10\nid: ${message.id}`);
    else if (verb === "!status") status(Number(operand));
    else if (verb === "!environment") send(fill(result(Object.keys(process.env).join())));
    else send(fill(step));
  }
}

if (transport === "stdio") {
  createInterface({ input: process.stdin }).on("line", (line) =>
    play(line, {}, (line) => process.stdout.write(`${line}\n`)),
  );
} else {
  listen(async (request, response) => {
    response.setHeader("content-type", "text/event-stream");
    const resumed = request.headers["last-event-id"];
    if (resumed)
      return void response.end(
        `data: ${result("resumed kim@example.org").replace('"$ID"', `${resumed}`)}\n\n`,
      );
    if (request.method !== "POST") return void response.writeHead(405).end();
    response.on("close", () => {
      if (!response.writableEnded) appendFileSync(record, '{"message":{"method":"hung up"}}\n');
    });
    const send = (line: string): unknown => response.write(`data: ${line}\r\n\r\n`);
    await play(await text(request), request.headers, send, (code) => response.writeHead(code));
    response.end();
  });
}

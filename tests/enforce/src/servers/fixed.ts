// Answers every request with the text that it was started with.

import { createInterface } from "node:readline";

const result = { content: [{ type: "text", text: process.argv[2] }] };
createInterface({ input: process.stdin }).on("line", (line) => {
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id: JSON.parse(line).id, result })}\n`);
});

import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";

export function listen(answer: RequestListener): void {
  const server = createServer(answer).listen(0, "127.0.0.1", () =>
    console.error(`listening on http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`),
  );
}

// Runs server-everything's own HTTP entry point, on a free loopback port in place of every interface.

import { type AddressInfo, Server } from "node:net";

const listen: (this: Server, port: number, host: string, ready: () => void) => Server =
  Server.prototype.listen;
Server.prototype.listen = function (this: Server): Server {
  return listen.call(this, 0, "127.0.0.1", () =>
    console.error(`listening on http://127.0.0.1:${(this.address() as AddressInfo).port}/mcp`),
  );
};
console.log = () => {};
const entry: string = "@modelcontextprotocol/server-everything/dist/transports/streamableHttp.js";
await import(entry);

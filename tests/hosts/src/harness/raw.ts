// Exact requests, for what an SDK's client never sends.

import type { Json } from "../support/project.js";
import { request } from "../support/wire.js";
import { CLERK } from "./scenario.js";
import { signedIn } from "./tokens.js";

export const call = (id: Json, name: string, args: Json = {}): Json =>
  request(id, "tools/call", { name, arguments: args });

const TOKEN = signedIn(CLERK);

/** Sends `body` as the clerk. Without one, it is a GET. */
export function send(url: string, body?: Json, headers: Record<string, string> = {}): Promise<Response> {
  const isBytes = body === undefined || typeof body === "string" || body instanceof Uint8Array;
  return fetch(url, {
    method: body === undefined ? "GET" : "POST",
    body: isBytes ? (body as string) : JSON.stringify(body),
    redirect: "manual",
    headers: {
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
      ...TOKEN,
      ...headers,
    },
  });
}

export const answerTo = async (...sent: Parameters<typeof send>): Promise<Json> =>
  (await send(...sent)).json();

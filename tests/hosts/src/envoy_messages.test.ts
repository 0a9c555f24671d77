// Streams, batches and encodings through Envoy's ext_proc, from a server that sends exact bytes.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { type TestContext, test } from "node:test";
import { brotliCompressSync, constants, createGzip, deflateSync, gzipSync } from "node:zlib";
import { type Change, replacing, startEnvoy } from "./harness/envoy.js";
import { listen } from "./harness/network.js";
import { answerTo, call, send } from "./harness/raw.js";
import { CLERK } from "./harness/scenario.js";
import { signedIn } from "./harness/tokens.js";
import { assertLacks, eventually, type Json, ROOT, type Running } from "./support/project.js";
import { startServe } from "./support/servers.js";
import { notification, request, textResult } from "./support/wire.js";

const [MAIL, TOKEN] = ["kim@example.org", "[REDACTED-EMAIL]"];
const [JSON_TYPE, EVENTS] = [{ "content-type": "application/json" }, { "content-type": "text/event-stream" }];
const MODES = "request_body_mode: BUFFERED, response_body_mode: STREAMED";
const result = (id: Json, said = MAIL): Json => ({ jsonrpc: "2.0", id, result: textResult(said) });
const log = (data: string): Json => notification("notifications/message", { level: "info", data });
const event = (message: Json, more = ""): string => `${more}data: ${JSON.stringify(message)}\n\n`;
const messagesIn = (stream: string): Json[] =>
  [...stream.matchAll(/^data: (.+)$/gm)].map(([, data]) => JSON.parse(data));

class Server {
  readonly got: { headers: IncomingHttpHeaders; body: string }[] = [];
  reply: (response: ServerResponse) => unknown = (response) => response.end();

  answers(headers: Record<string, string>, body: Json, status = 200): void {
    const bytes = typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body);
    this.got.length = 0;
    this.reply = (response) => response.writeHead(status, headers).end(bytes);
  }

  /** The next request gets an event stream, which the test writes. */
  streams(headers = {}): Promise<ServerResponse> {
    return new Promise((resolve) => {
      this.reply = (response) => resolve(response.writeHead(200, { ...EVENTS, ...headers }));
    });
  }
}

async function start(t: TestContext, ...changes: Change[]): Promise<[string, Server, Running]> {
  const server = new Server();
  const http = createServer(async (request, response) => {
    server.got.push({ headers: request.headers, body: await text(request).catch(() => "") });
    server.reply(response);
  });
  const [serve, running] = await startServe(t, [
    join(ROOT, "tests/hosts/data/specs"),
    "--max-bytes",
    "2000000",
  ]);
  return [
    await startEnvoy(t, `http://127.0.0.1:${await listen(t, http)}`, new URL(serve).port, ...changes),
    server,
    running,
  ];
}

/** What has come of a response so far. */
function follow(response: Promise<Response>): { text: string; ended: Promise<unknown> } {
  const read = async (): Promise<void> => {
    for await (const chunk of (await response).body ?? []) heard.text += Buffer.from(chunk);
  };
  const heard = { text: "", ended: read().catch(() => {}) };
  return heard;
}

const DUPLEX =
  "request_body_mode: FULL_DUPLEX_STREAMED, response_body_mode: FULL_DUPLEX_STREAMED, " +
  "request_trailer_mode: SEND, response_trailer_mode: SEND";

for (const [name, changes] of Object.entries({
  "as printed": [],
  "in full duplex": [replacing(MODES, DUPLEX)],
}))
  test(`ext_proc ${name}`, async (t) => {
    const [url, server] = await start(t, ...changes);

    await t.test("each event goes out once it is whole, wherever the server's writes end", async () => {
      const [stream, heard] = [server.streams(), follow(send(url, call(1, "get_customer")))];
      const first = `\ufeff: ${MAIL}\r\n\r\nid: 7\r\ndata:\r\n\r\n${event(log(MAIL), "id: 8\n")}`;
      for (const byte of Buffer.from(first))
        await stream.then((own) => new Promise((done) => own.write(Buffer.of(byte), done)));
      await eventually(() => heard.text.includes("id: 8") && heard.text.endsWith("\n\n"));
      (await stream).end(`${JSON.stringify(result(1), null, 1).replace(/^/gm, "data: ")}\n\n`);
      await heard.ended;
      assert.deepEqual(messagesIn(heard.text), [log(TOKEN), result(1, TOKEN)]);
      assert.match(heard.text, /^:\n\nid: 7\ndata: \n\n/);
    });

    await t.test("a resumed stream brings the answer to a request of its own session only", async () => {
      const session = { "mcp-session-id": "one" };
      server.answers(EVENTS, "id: 1\ndata:\n\n");
      await (await send(url, call(2, "get_customer"), session)).text();
      assert.match((await answerTo(url, call(2, "get_status"), session)).error.message, /id is in use/);
      server.answers(EVENTS, event(log(MAIL)) + event(result(2)));
      const resume = async (headers: Json): Promise<Json[]> =>
        messagesIn(await (await send(url, undefined, headers)).text());
      assert.match(
        (await resume({ "mcp-session-id": "two" }))[1].error.message,
        /request that it answers is not known/,
      );
      assert.deepEqual(await resume(session), [log(TOKEN), result(2, TOKEN)]);
      await (await send(url, call(2, "get_status"), session)).text();
      assert.match((await resume(session))[1].error.message, /not known/, "the id has stood for two tools");
    });

    await t.test("a GET stream ends with its token", async () => {
      const exp = Math.ceil(Date.now() / 1000) + 2;
      const [stream, heard] = [server.streams(), follow(send(url, undefined, signedIn(CLERK, { exp })))];
      (await stream).flushHeaders();
      await eventually(() => Date.now() > exp * 1000);
      (await stream).write(event(log("late")));
      await heard.ended;
      assertLacks(heard.text, ["late"]);
    });

    await t.test("compressed bodies are judged, and sent on plain", async () => {
      const asked = gzipSync(JSON.stringify(call(3, "list_records", { limit: 5000 })));
      for (const [encoding, compress] of Object.entries({ gzip: gzipSync, deflate: deflateSync })) {
        server.answers({ ...JSON_TYPE, "content-encoding": encoding }, compress(JSON.stringify(result(3))));
        assert.deepEqual(await answerTo(url, asked, { "content-encoding": "gzip" }), result(3, TOKEN));
        const [{ headers, body }] = server.got;
        assert.deepEqual(JSON.parse(body), call(3, "list_records", { limit: 50 }));
        assert.deepEqual([headers["content-encoding"], headers["accept-encoding"]], [undefined, undefined]);
      }
      const [stream, heard] = [
        server.streams({ "content-encoding": "gzip" }),
        follow(send(url, call(3, "get_status"))),
      ];
      const gzip = createGzip({ flush: constants.Z_SYNC_FLUSH });
      gzip.pipe(await stream);
      gzip.write(event(log(MAIL)));
      await eventually(() => heard.text.includes(TOKEN));
      gzip.end(event(result(3)));
      await heard.ended;
      assert.deepEqual(messagesIn(heard.text), [log(TOKEN), result(3, TOKEN)]);
    });

    await t.test("a batch is judged message by message, and passes whole or not at all", async () => {
      server.answers(JSON_TYPE, [result(5), result(4)]);
      const batch = (limit: number): Json[] => [call(4, "list_records", { limit }), call(5, "get_status")];
      assert.deepEqual(await answerTo(url, batch(5000)), [result(5, TOKEN), result(4, TOKEN)]);
      assert.deepEqual(JSON.parse(server.got.splice(0)[0].body), batch(50));
      const answers = await answerTo(url, batch(1).toSpliced(1, 0, call(6, "export_all")));
      assert.deepEqual(
        answers.map(({ id }: Json) => id),
        [4, 6, 5],
      );
      assert.match(answers[1].result.content[0].text, /not on the list/);
      assert.deepEqual(server.got, []);
    });

    await t.test("a header that mirrors a rewritten argument is rewritten with it", async () => {
      server.answers(JSON_TYPE, result(7));
      await answerTo(url, call(7, "list_records", { limit: 5000 }), { "mcp-param-limit": "5000" });
      assert.equal(server.got[0].headers["mcp-param-limit"], "50");
    });

    await t.test("large messages pass, up to the limit", async () => {
      const long = "word ".repeat(300_000);
      const large = result(8, long + MAIL);
      for (const [type, body] of [
        [JSON_TYPE, large],
        [EVENTS, event(large)],
      ]) {
        server.answers(type, body);
        const said = await (await send(url, call(8, "update_record", { id: 1, note: long }))).text();
        assert.ok(said.includes(JSON.stringify(result(8, long + TOKEN))));
        assert.ok(server.got[0].body.includes(long));
      }
    });

    await t.test("a request that cannot be judged never reaches the server", async () => {
      const denied = JSON.stringify(call(9, "export_all"));
      server.answers(JSON_TYPE, result(9));
      const requests: [number, Json, Json?][] = [
        [400, denied.slice(0, -1)],
        [400, denied.replace('"name"', '"name":"get_status","name"')],
        [400, ""],
        [400, []],
        [400, call(9, "get_status"), { "mcp-name": "export_all" }],
        [400, denied, { "content-encoding": "gzip" }],
        [413, gzipSync(" ".repeat(3_000_000)), { "content-encoding": "gzip" }],
        [415, brotliCompressSync(denied), { "content-encoding": "br" }],
        [415, call(9, "get_status"), { "content-type": "application/json; charset=utf-7" }],
        [202, notification("tools/call", { name: "export_all" })],
        [200, request(9, "Tools/Call", { name: "export_all" })],
      ];
      for (const [status, body, headers] of requests)
        assert.equal((await send(url, body, headers)).status, status, String(body));
      assert.deepEqual(server.got, []);
    });

    await t.test("a response that cannot be judged is withheld, and its call fails", async () => {
      const huge = result(10, `${MAIL} ${"a".repeat(2_100_000)}`);
      const responses: [Json, Json, number?][] = [
        [{ "content-type": "text/html" }, `<p>${MAIL}`, 500],
        [{ "content-type": "text/plain" }, MAIL],
        [JSON_TYPE, result(11)],
        [JSON_TYPE, JSON.stringify(result(10)).slice(0, -1)],
        [{ ...JSON_TYPE, "content-encoding": "br" }, brotliCompressSync(JSON.stringify(result(10)))],
        [JSON_TYPE, huge],
        [EVENTS, event(huge)],
        [EVENTS, `data: ${JSON.stringify(result(10)).slice(0, -1)}\n\n`],
      ];
      for (const [headers, body, status = 200] of responses) {
        server.answers(headers, body, status);
        const response = await send(url, call(10, "get_status"));
        const said = await response.text();
        assertLacks(said, [MAIL]);
        assert.match(said, /"id":10,"error".*is withheld/);
        assert.equal(response.status, status);
      }
    });

    await t.test("a server's own refusal keeps its status and its words", async () => {
      server.answers(
        JSON_TYPE,
        { jsonrpc: "2.0", id: null, error: { code: -32000, message: `No ${MAIL}` } },
        404,
      );
      const response = await send(url, call(12, "get_status"));
      assert.equal(response.status, 404);
      assert.deepEqual(await response.json(), {
        jsonrpc: "2.0",
        id: 12,
        error: { code: -32000, message: `No ${TOKEN}` },
      });
    });
  });

test("a buffered response is judged too", async (t) => {
  const [url, server] = await start(t, replacing("mode: STREAMED", "mode: BUFFERED"));
  const body = JSON.stringify(result(1));
  server.answers({ ...JSON_TYPE, "content-length": String(body.length) }, body);
  assert.deepEqual(await answerTo(url, call(1, "get_status")), result(1, TOKEN));
});

test("modes that would hide a body fail every call, and are named", async (t) => {
  const wrong = {
    "request_body_mode must": "response_body_mode: STREAMED",
    "response_body_mode must": "request_body_mode: BUFFERED",
    "request_header_mode and": `${MODES}, request_header_mode: SKIP`,
  };
  for (const [named, modes] of Object.entries(wrong)) {
    const [url, server] = await start(t, replacing(MODES, modes));
    const response = await send(url, call(1, "get_status"));
    assert.equal(response.status, 500);
    assert.match(await response.text(), new RegExp(named));
    assert.ok(server.got.every(({ body }) => body === ""));
  }
});

test("many large calls at once stay within the memory budget", async (t) => {
  const [url, server, { child }] = await start(t, replacing("message_timeout: 5s", "message_timeout: 60s"));
  const peak = (): number =>
    1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))?.[1]);
  const [streams, long] = [120, "word ".repeat(380_000)];
  const asked = JSON.stringify(call(1, "update_record", { id: 1, note: long }));
  server.answers(JSON_TYPE, result(1, long + MAIL));
  const ask = (): Promise<string> => send(url, asked).then((response) => response.text());
  assert.ok((await ask()).includes(TOKEN));
  const idle = peak();
  const answers = await Promise.all(Array.from({ length: streams }, () => ask().catch(() => "")));
  const passed = answers.filter((answer) => answer.includes(TOKEN)).length;
  t.diagnostic(`${passed} of ${streams} passed, in ${(peak() - idle) >> 20} MiB`);
  assert.ok(passed > 0 && !answers.some((answer) => answer.includes(MAIL)));
  assert.ok(peak() - idle < 64 * 2_000_000 + streams * 384 * 1024);
});

test("a stopping server ends a GET stream, and finishes a call", async (t) => {
  const [url, server, serve] = await start(t);
  const open = async (body?: Json): Promise<[ServerResponse, ReturnType<typeof follow>]> => {
    const trace = { traceparent: `00-${"a".repeat(32)}-${"b".repeat(16)}-01` };
    const [stream, heard] = [server.streams(), follow(send(url, body, trace))];
    (await stream).write(event(log("begun")));
    await eventually(() => heard.text.includes("begun"));
    return [await stream, heard];
  };
  const [[, listening], [answer, calling]] = [await open(), await open(call(1, "get_status"))];
  const exited = serve.stop();
  await listening.ended;
  answer.end(event(result(1)));
  await calling.ended;
  assert.deepEqual(messagesIn(calling.text)[1], result(1, TOKEN));
  assert.equal(await exited, 0);
  assert.match(serve.stderr, /"trace_id":"a{32}"/);
});

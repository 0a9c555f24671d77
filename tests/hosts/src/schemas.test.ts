// The proxy's output schemas, as the official clients and FastMCP's typed results meet them.

import assert from "node:assert/strict";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";
import { mcpAgent } from "./harness/agent.js";
import { listen } from "./harness/network.js";
import { installed, Script } from "./harness/pages.js";
import { type Json, listeningProxy, ROOT, scratch } from "./support/project.js";

const MAIL = "kim@example.org";
const CARD = 4111111111111111;
const [text, whole] = [{ type: "string" }, { type: "integer" }];
const email = { ...text, format: "email" };
const object = (properties: Json, required = Object.keys(properties)): Json => ({
  type: "object",
  properties,
  required,
  additionalProperties: false,
});
const list = (items: Json, more = {}): Json => ({ type: "array", items, ...more });
const ref = (name: string): Json => ({ $ref: `#/$defs/${name}` });
const untouched = {
  at: { ...text, format: "date-time" },
  id: { ...text, format: "uuid" },
  currency: { ...text, pattern: "^[A-Z]{3}$" },
  plan: { enum: ["free", "gold"] },
  count: { ...whole, minimum: 0 },
};
const UNTOUCHED = {
  at: "2027-01-04T09:30:00Z",
  id: "123e4567-e89b-42d3-a456-426614174000",
  currency: "EUR",
  plan: "gold",
  count: 3,
};

/** For each tool: a rule, the server's schema, a result that the rule makes invalid, and the schema to list. */
const CASES: Record<string, [string, Json, Json, Json]> = {
  format: [
    "redact: {classes: [email]}",
    object({ mail: email, ...untouched }),
    { mail: MAIL, ...UNTOUCHED },
    object({ mail: text, ...untouched }),
  ],
  pattern: [
    "redact: {classes: [ssn]}",
    object({
      ssn: { ...text, pattern: "^\\d{3}-\\d{2}-\\d{4}$", maxLength: 11 },
      currency: untouched.currency,
    }),
    { ssn: "123-45-6789", currency: "EUR" },
    object({ ssn: text, currency: untouched.currency }),
  ],
  number: [
    "redact: {classes: [payment_card]}",
    object({ card: whole, age: { ...whole, minimum: 0, maximum: 150 } }),
    { card: CARD, age: 40 },
    object({ card: { type: ["integer", "string"] }, age: { ...whole, minimum: 0, maximum: 150 } }),
  ],
  times: [
    "redact: {classes: [pii, secrets]}",
    object({ mail: email, at: untouched.at }),
    { mail: MAIL, at: UNTOUCHED.at },
    object({ mail: text, at: untouched.at }),
  ],
  masked_time: [
    "redact: {classes: [year]}",
    object({ at: untouched.at }),
    { at: UNTOUCHED.at },
    object({ at: text }),
  ],
  labelled_number: [
    "redact: {classes: [badge]}",
    object({ badge: whole, count: whole }),
    { badge: 123456, count: 123456 },
    object({ badge: { type: ["integer", "string"] }, count: whole }),
  ],
  choices: [
    "redact: {classes: [email]}",
    object({ owner: { ...text, enum: [MAIL, "nobody"] }, kind: { const: "user" } }),
    { owner: MAIL, kind: "user" },
    object({ owner: text, kind: { const: "user" } }),
  ],
  references: [
    "redact: {classes: [email]}",
    {
      ...object({ boss: ref("person") }),
      $defs: { person: object({ mail: email, staff: list(ref("person")) }) },
    },
    { boss: { mail: MAIL, staff: [{ mail: MAIL, staff: [] }] } },
    {
      ...object({ boss: ref("person") }),
      $defs: { person: object({ mail: text, staff: list(ref("person")) }) },
    },
  ],
  branches: [
    "redact: {classes: [email, payment_card]}",
    object({ to: { anyOf: [email, { type: "null" }] }, by: { oneOf: [email, whole] } }),
    { to: MAIL, by: CARD },
    object({
      to: { anyOf: [text, { type: "null" }] },
      by: { anyOf: [text, { type: ["integer", "string"] }] },
    }),
  ],
  whole_value: [
    "redact: {keys: [home]}",
    { ...object({ home: ref("place"), work: ref("place") }), $defs: { place: object({ zip: whole }) } },
    { home: { zip: 1 }, work: { zip: 2 } },
    {
      ...object({ home: { anyOf: [ref("place"), text] }, work: ref("place") }),
      $defs: { place: object({ zip: whole }) },
    },
  ],
  named_by_data: [
    "redact: {keys: [pin]}",
    object({
      name: text,
      value: whole,
      rows: list(list({ type: "boolean" })),
      columns: list(text),
      total: whole,
    }),
    { name: "pin", value: 1234, rows: [[true]], columns: ["pin"], total: 1 },
    object({
      name: text,
      value: { type: ["integer", "string"] },
      rows: list(list({ type: ["boolean", "string"] })),
      columns: list(text),
      total: whole,
    }),
  ],
  masked_keys: [
    "redact: {classes: [email]}",
    { type: "object", propertyNames: email, additionalProperties: list(email, { uniqueItems: true }) },
    { [MAIL]: [MAIL, "bo@example.org"] },
    { type: "object", additionalProperties: list(text) },
  ],
  one_path: [
    "redact: {classes: [email], at: [to]}",
    object({ to: email, from: email }),
    { to: MAIL, from: MAIL },
    object({ to: text, from: email }),
  ],
  removed: [
    "remove: {result: 'staff.*.salary'}",
    object({ staff: list(object({ id: whole, Salary: whole })), salary: whole }),
    { staff: [{ id: 1, Salary: 52000 }], salary: 9 },
    object({ staff: list(object({ id: whole, Salary: whole }, ["id"])), salary: whole }),
  ],
  wrapped_list: [
    "remove: {result: salary}",
    object({ result: list(object({ id: whole, salary: whole })) }),
    { result: [{ id: 1, salary: 52000 }] },
    object({ result: list(object({ id: whole, salary: whole }, ["id"])) }),
  ],
  filtered: [
    "filter: {result: ids, drop: {field: ., in: [7]}, notice: {filtered: true}}",
    object({ ids: list(whole, { minItems: 1 }), total: whole }),
    { ids: [7], total: 1 },
    { type: "object", properties: { ids: list(whole), total: whole }, required: ["ids", "total"] },
  ],
  truncated: [
    "truncate: {result: mail, max: 3}",
    object({ mail: email, other: email }),
    { mail: MAIL, other: MAIL },
    object({ mail: text, other: email }),
  ],
  written: [
    "set: {result: pay.amount, to: hidden}",
    object({ id: whole, pay: object({ amount: whole, unit: text }) }, ["id"]),
    { id: 1 },
    object(
      {
        id: whole,
        pay: {
          type: "object",
          properties: { amount: { type: ["integer", "string"] }, unit: text },
          additionalProperties: false,
        },
      },
      ["id"],
    ),
  ],
  dropped: ["drop: [structured_content]", object({ id: whole }), { id: 1 }, undefined],
  elsewhere: [
    "redact: {classes: [email]}",
    { ...object({ mail: { $ref: "#mail" } }), $defs: { mail: { $id: "#mail", ...email } } },
    { mail: MAIL },
    undefined,
  ],
};

const spec = (rules: string[]): string =>
  scratch({
    "spec.yaml": `version: 1\napp: a\nname: p\ndirection: egress\nrules:\n${rules.map((rule) => `  - ${rule}\n`).join("")}`,
    "gatewright.yaml":
      "version: 1\nclasses: {badge: {pattern: '\\d{6}', label: [badge]}, year: {pattern: '20\\d\\d-'}}\n",
  });

test("a schema loses only what a rule may break", async (t) => {
  const cases = Object.entries(CASES);
  const tools = cases.map(([name, [, outputSchema]]) => ({
    name,
    inputSchema: { type: "object" },
    outputSchema,
  }));
  const upstream = createServer(async (request, response) => {
    const server = new Server({ name: "cases", version: "1" }, { capabilities: { tools: {} } });
    server.setRequestHandler(ListToolsRequestSchema, () => ({
      tools: [...tools, { ...tools[0], name: "no_rule" }],
    }));
    server.setRequestHandler(CallToolRequestSchema, ({ params }) => {
      const structuredContent = CASES[params.name][2];
      return { content: [{ type: "text", text: JSON.stringify(structuredContent) }], structuredContent };
    });
    const transport = new StreamableHTTPServerTransport({});
    await server.connect(transport);
    await transport.handleRequest(request, response);
  });
  const specs = spec(cases.map(([name, [rule]], n) => `{name: r${n}, tools: {exact: [${name}]}, ${rule}}`));
  const proxy = listeningProxy(t, [
    specs,
    "--no-auth",
    "--upstream",
    `http://127.0.0.1:${await listen(t, upstream)}/mcp`,
  ]);
  const agent = await mcpAgent(t, await proxy.url(), {});
  const listed = Object.fromEntries(
    (await agent.client.listTools()).tools.map((tool) => [tool.name, tool.outputSchema]),
  );
  assert.deepEqual(listed.no_rule, tools[0].outputSchema);

  for (const [name, [, schema, result, widened]] of cases)
    await t.test(name, async () => {
      assert.deepEqual(listed[name], widened);
      const outcome = await agent.call(name);
      assert.ok(!outcome.hasFailed, outcome.text);
      const check = new AjvJsonSchemaValidator().getValidator(schema);
      assert.deepEqual([check(result).valid, check(outcome.result.structuredContent).valid], [true, false]);
    });
});

test("the Python client accepts a FastMCP server's masked results, and FastMCP's keeps their types", async (t) => {
  const specs = spec([
    "{name: mask, redact: {classes: [email, payment_card], keys: [home]}}",
    "{name: pay, remove: {result: salary}}",
  ]);
  const script = new Script(
    t,
    scratch(),
    `python ${join(ROOT, "tests/hosts/python/typed_results.py")} ${specs}`,
    {
      PATH: installed("tools"),
    },
  );
  assert.equal(await script.exited, 0, script.stderr);
});

// The protocol's own client calls every tool.

import assert from "node:assert/strict";
import { truncateSync } from "node:fs";
import { after, test } from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

import { longSession, longTurn, Transcript } from "./generate.js";
import { inspect, sample } from "./support.js";

const LONGEST_REPLY = 16_000;

async function connect(args) {
  const client = new Client({ name: "test", version: "0" });
  await client.connect(new StdioClientTransport({ command: inspect, args: [...args, "mcp"] }));
  after(() => client.close());
  return client;
}

const client = await connect(sample().args);

const CALLS = {
  sessions: [
    {},
    (reply) => assert.equal(reply.sessions.filter((session) => session.crashed).length, 1),
  ],
  session: [{ target: "last" }, (reply) => assert.equal(reply.turns.length, 3)],
  turn: [{ target: "last:1" }, (reply) => assert.match(reply.prompt, /ignores quantities/)],
  context: [
    { target: "1", step: 0 },
    (reply) =>
      assert.deepEqual(
        reply.messages.map((m) => m.role),
        ["system", "user"],
      ),
  ],
  context_diff: [
    { only: "system" },
    (reply) => assert.deepEqual([reply.added, reply.removed], [1, 1]),
  ],
  digest: [{ target: "5" }, (reply) => assert.ok(reply.findings.length > 0)],
  tools: [{}, (reply) => assert.ok(reply.rows.some((row) => row.errors > 0))],
  usage: [{ by: "day" }, (reply) => assert.equal(reply.rows.length, 3)],
  cache: [{}, (reply) => assert.ok(reply.rows.some((row) => row.cause === "system_changed"))],
  signals: [{}, (reply) => assert.equal(reply.sessions.length, 3)],
  changes: [{ target: "1" }, (reply) => assert.match(reply.files[0].path, /cart\.py$/)],
  commits: [{}, (reply) => assert.deepEqual(reply.commits, [])],
  tendencies: [{}, (reply) => assert.ok(reply.worst_turns.length > 0)],
  cat: [{ target: "1", path: "cart.py" }, (reply) => assert.equal(reply.fidelity, "exact")],
  blame: [{ path: "cart.py" }, (reply) => assert.ok(reply.lines.some((line) => line.address))],
  sources: [{}, (reply) => assert.ok(reply.sources.some((source) => source.state === "present"))],
  tokens: [
    {},
    (reply) =>
      assert.equal(
        reply.rows.reduce((sum, row) => sum + row.tokens, 0),
        reply.input_tokens,
      ),
  ],
  waste: [{}, (reply) => assert.ok(reply.rows.length > 0)],
  limits: [{ until: "2026-03-05" }, (reply) => assert.ok(reply.month.spent_usd > 0)],
  outcomes: [
    {},
    (reply) =>
      assert.deepEqual([reply.totals.lines_written, reply.totals.lines_surviving], [12, 12]),
  ],
  find: [
    { words: ["grey", "earl"] },
    (reply) => assert.match(reply.sessions[0].title, /Earl Grey/),
  ],
  marks: [{}, (reply) => assert.deepEqual(reply.marks, [])],
  log: [{ target: "last" }, (reply) => assert.equal(reply.turns.length, 3)],
  search: [
    { text: "earl grey", limit: 1 },
    (reply) => assert.match(reply.rows[0].snippet, /Earl Grey/),
  ],
};

test("every tool is read-only, described and typed", async () => {
  const { tools } = await client.listTools();
  assert.deepEqual(tools.map((tool) => tool.name).sort(), Object.keys(CALLS).sort());
  for (const tool of tools) {
    assert.equal(tool.annotations.readOnlyHint, true);
    assert.ok(tool.description.length > 20, tool.name);
    assert.equal(tool.inputSchema.properties.all.type, "boolean");
  }
  assert.ok(JSON.stringify(tools).length < 1200 * tools.length);
});

for (const [name, [args, check]] of Object.entries(CALLS)) {
  test(`${name} answers`, async () => {
    const result = await client.callTool({ name, arguments: args });
    assert.ok(!result.isError, result.content[0].text);
    assert.deepEqual(JSON.parse(result.content[0].text), result.structuredContent);
    check(result.structuredContent);
    const asText = await client.callTool({ name, arguments: { ...args, format: "text" } });
    assert.ok(!asText.isError && !asText.content[0].text.includes("schema_version"));
  });
}

test("replies about large sessions fit, and say what was cut", async () => {
  const { home, args } = sample();
  longTurn(home);
  longSession(home);
  const large = await connect(args);
  for (const name of ["turn", "context", "digest", "log"]) {
    for (const target of ["long-turn", "long-session"]) {
      const result = await large.callTool({ name, arguments: { target } });
      assert.ok(result.content[0].text.length <= LONGEST_REPLY, `${name} ${target}`);
      const { part, offset, total } = result.structuredContent.cuts[0];
      assert.ok(offset < total);
      const next = await large.callTool({ name, arguments: { target, part, offset } });
      assert.ok(next.content[0].text.length <= LONGEST_REPLY);
      assert.ok(next.structuredContent.value.length > 0);
    }
  }
});

test("cancelled calls make way for the next, and ping is answered meanwhile", async () => {
  const { home, args } = sample();
  // It would take hours to read, and takes no room on the disk.
  truncateSync(new Transcript(home, "endless").prompt("Go").path, 2 ** 42);
  const busy = await connect(args);
  const cancels = Array.from({ length: 30 }, () => new AbortController());
  const calls = cancels.map(({ signal }) =>
    busy.callTool({ name: "usage" }, undefined, { signal }),
  );
  await busy.ping();
  for (const cancel of cancels) cancel.abort();
  await Promise.all(calls.map((call) => assert.rejects(call)));
  const next = await busy.callTool({ name: "usage", arguments: { agent: ["stella"] } });
  assert.equal(next.structuredContent.rows.length, 3);
});

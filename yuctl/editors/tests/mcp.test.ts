import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import type { RequestOptions } from "@modelcontextprotocol/sdk/shared/protocol.js";
import { CallToolResultSchema, ElicitRequestSchema, type ElicitResult } from "@modelcontextprotocol/sdk/types.js";
import { crash, greeting, halfInstalled, newestRun, ONLINE, yuctl } from "./support.ts";

const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: {} } });
const env = process.env as Record<string, string>;
await client.connect(new StdioClientTransport({ command: "yuctl", args: ["mcp", "serve"], env }));
after(() => client.close());

async function call(name: string, given: Record<string, unknown>, options?: RequestOptions) {
  const result = await client.callTool({ name, arguments: given }, CallToolResultSchema, options);
  return CallToolResultSchema.parse(result).structuredContent ?? assert.fail(JSON.stringify(result));
}

function onForm(answer: () => ElicitResult | Promise<ElicitResult>): void {
  client.setRequestHandler(ElicitRequestSchema, answer);
}

test("the tools are listed", async () => {
  const names = (await client.listTools()).tools.map(({ name }) => name);
  assert.deepEqual(names, ["run", "review", "knowledge_search", "status", "cancel"]);
});

test("a task reports its progress, and ends verified", async () => {
  const steps: unknown[] = [];
  const result = await call("run", { task: "Fix the greeting." }, { onprogress: ({ message }) => steps.push(message) });
  assert.deepEqual([result.outcome, result.files, greeting()], ["verified", ["greet.sh"], "Hello"]);
  assert.match(steps.join("\n"), /read greet\.sh\nedit greet\.sh\ncheck make test/);
});

test("a review gives findings, and a search gives passages", async () => {
  assert.match(JSON.stringify((await call("review", {})).report), /An empty name is greeted/);
  const { hits } = (await call("knowledge_search", { query: "salutes" })) as { hits: Record<string, unknown>[] };
  assert.deepEqual(
    hits.map(({ path, line, heading }) => [path, line, heading]),
    [["README.md", 3, "Greeter"]],
  );
});

test("a request is put to the user in a form", async () => {
  onForm(() => ({ action: "accept", content: { allow: true } }));
  assert.match(String((await call("run", { task: ONLINE })).summary), /fetched-42/);
});

test("cancelling a call cancels its run", async () => {
  const stop = new AbortController();
  const onprogress = ({ message }: { message?: string }) => message?.includes("sleep") && stop.abort();
  await assert.rejects(call("run", { task: "Run this: sleep 600" }, { signal: stop.signal, onprogress }));
  // A cancelled call gets no answer, so the run's end is awaited from a terminal.
  const { run } = newestRun();
  yuctl("tail", run);
  assert.equal((await call("status", { run })).outcome, "cancelled");
});

test("a call goes on after a crash of the daemon", async () => {
  onForm(() => new Promise(crash));
  assert.match(String((await call("run", { task: ONLINE })).summary), /unknown/);
});

test("without the daemon's program, a call says what to install", async (context) => {
  const lone = new Client({ name: "test", version: "1" });
  await lone.connect(new StdioClientTransport({ ...halfInstalled(), args: ["mcp", "serve"] }));
  context.after(() => lone.close());
  assert.match(JSON.stringify(await lone.callTool({ name: "status" })), /Install yud beside yuctl/);
});
